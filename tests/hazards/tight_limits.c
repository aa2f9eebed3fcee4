// hazard: the program locks its memory and uses up its descriptors, then starts threads and children
// build: gcc -O1 -g -pthread {src} -o {exe}
// calls: worker leaf 40
// calls: in_child leaf 3
#include "hazard.h"

#include <sys/resource.h>

static void *worker(void *unused) {
    CALL_LEAF(10);
    return NULL;
}

KEEP static void in_child(void) {
    CALL_LEAF(3);
    _exit(0);
}

int main(void) {
    IN_CONSTANT_MEMORY(mlockall(MCL_CURRENT | MCL_FUTURE));
    munlockall();
    CHECK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, 0}) == 0);
    CHECK(setrlimit(RLIMIT_FSIZE, &(struct rlimit){0, 0}) == 0);
    run_threads(4, worker);
    pid_t child = fork();
    if (child == 0)
        in_child();
    expect_exit(child, 0);
}
