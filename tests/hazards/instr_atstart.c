// hazard: with --instr-atstart=no only what runs between the start and stop requests is counted
// build: gcc -O1 -g {src} -o {exe}
// options: --instr-atstart=no
// exit: 0
// absent: outside
// calls: inside leaf 200
// self: leaf 400
#include "hazard.h"

#include <valgrind/callgrind.h>

KEEP void outside(void) {
    CALL_LEAF(5000);
}
KEEP void inside(void) {
    CALL_LEAF(100);
}

int main(void) {
    for (int i = 0; i < 2; i++) {
        outside();
        CALLGRIND_START_INSTRUMENTATION;
        inside();
        CALLGRIND_STOP_INSTRUMENTATION;
    }
    outside();
}
