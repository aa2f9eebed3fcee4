// hazard: calls and tail calls that reach too far go through the linker's veneers, which are no functions
// build: gcc -O2 -g {src} -o {exe} -Wl,--section-start=.beyond=0x18000000
// calls: main beyond 100
// calls: main jumps_beyond 100
// calls: jumps_beyond beyond 100
// calls: beyond leaf 200
// calls: beyond getppid 200
// absent: __beyond_veneer
// absent: __leaf_veneer
// inclusive: beyond leaf 400
#include "../hazard.h"

__attribute__((section(".beyond"))) KEEP long beyond(long x) {
    return leaf(x) + (getppid() < 0);
}

KEEP long jumps_beyond(long x) {
    return beyond(x);
}

int main(void) {
    for (long i = 0; i < 100; i++)
        CHECK(beyond(i) == i + 1 && jumps_beyond(i) == i + 1);
}
