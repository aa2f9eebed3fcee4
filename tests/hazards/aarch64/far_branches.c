// hazard: each branch and address reaches as far as it can both ways, in a program that spans 384 MiB
// build: gcc -O2 -g {src} -o {exe} -Wl,--section-start=.low=0x8000000,--section-start=.high=0xffffffc,--section-start=.beyond=0x18000000
// self: test_bit 600
// self: compare_zero 600
// self: conditional 700
// calls: low high 100
// calls: high low_again 100
// inclusive: main low 600
// self: beyond 200
// calls: main addresses 100
#include "../hazard.h"

typedef long function(long x);
function test_bit, compare_zero, conditional, low, beyond;
void addresses(char *out[4]);
__asm__(R"(
// Jumps forward by all that its reach allows, and from the next word back by all of it.
.macro THERE_AND_BACK name, reach, forward, back, first
FN \name
    \first
    b 1f
1:  \forward 3f
2:  ret
    .skip \reach - 12
3:  add x0, x0, 1
    nop
    \back 2b
END \name
.endm
THERE_AND_BACK test_bit, 1<<15, "tbz x0, 63,", "tbnz x0, 0,", ""
THERE_AND_BACK compare_zero, 1<<20, "cbz x0,", "cbnz w0,", ""
THERE_AND_BACK conditional, 1<<20, "b.eq", "b.cs", "cmp x0, 0"

FN addresses
    adr x1, . + (1 << 20) - 1
    adr x2, . - (1 << 20)
    .inst 0xf07fffe3            // adrp x3, the last page within reach
    .inst 0x90800004            // adrp x4, the first
    stp x1, x2, [x0]
    stp x3, x4, [x0, 16]
    ret
END addresses

.macro FAR section, name, code
    .pushsection \section, "ax"
    .globl \name
    .type \name, @function
\name:
    \code
    .size \name, . - \name
    .popsection
.endm
FAR .low, low, "b high"
FAR .low, low_again, "add x0, x0, 1; ret"
FAR .high, high, "add x0, x0, 1; nop; b low_again"
FAR .beyond, beyond, "add x0, x0, 3; ret"
)");

static char *page_of(char *address) {
    return address - (uintptr_t)address % 4096;
}

int main(void) {
    char *here = (char *)addresses, *found[4];
    function *volatile far = beyond;
    for (long i = 0; i < 100; i++) {
        CHECK(test_bit(0) == 1 && compare_zero(0) == 1 && conditional(0) == 1);
        CHECK(low(i) == i + 2 && far(i) == i + 3);
        addresses(found);
        CHECK(found[0] == here + (1 << 20) - 1 && found[1] == here + 4 - (1 << 20));
        CHECK(found[2] == page_of(here + 8) + (1L << 32) - 4096);
        CHECK(found[3] == page_of(here + 12) - (1L << 32));
    }
}
