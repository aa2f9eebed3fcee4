// hazard: client requests zero, dump and toggle the counts; RUNNING_ON_VALGRIND is set only when profiled
// build: gcc -O1 -g {src} -o {exe}
// exit: 0
// absent: zeroed
// absent: uncollected
// calls: first_dump leaf 20
// calls: second_dump leaf 300
// calls: at_exit leaf 50000
// calls: main spin 1
// self: leaf 100640
#include "hazard.h"

#include <valgrind/callgrind.h>

KEEP void zeroed(void) {
    CALL_LEAF(1);
}
KEEP void first_dump(void) {
    CALL_LEAF(20);
}
KEEP void second_dump(void) {
    CALL_LEAF(300);
}
KEEP void uncollected(void) {
    CALL_LEAF(4000);
}
KEEP void at_exit(void) {
    CALL_LEAF(50000);
}

int main(void) {
    zeroed();
    CALLGRIND_ZERO_STATS;
    first_dump();
    CALLGRIND_DUMP_STATS;
    second_dump();
    CALLGRIND_DUMP_STATS_AT("second");
    CALLGRIND_ZERO_STATS; // does not take back what was dumped

    char second_file[32];
    snprintf(second_file, sizeof second_file, "out.%d.2", getpid());
    if (RUNNING_ON_VALGRIND)
        CHECK(spin(1) && access(second_file, F_OK) == 0);

    CALLGRIND_TOGGLE_COLLECT;
    uncollected();
    CALLGRIND_TOGGLE_COLLECT;
    at_exit();
}
