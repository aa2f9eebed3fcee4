// hazard: the linker moves an instruction out of its function, to avoid an erratum of the Cortex-A53
// build: gcc -O2 -g -Wl,--fix-cortex-a53-843419 {src} -o {exe}
// calls: main patched 1000
// self: patched 8000
// inclusive: main patched 8000
#include "../hazard.h"

// The erratum takes an adrp at the end of a page, and data that an adr cannot reach instead.
long patched(long *old);
extern long far_word;
__asm__(R"(
.pushsection .bss
    .balign 8
    .skip 4 << 20
    .globl far_word
    .hidden far_word
far_word:
    .skip 8
.popsection
.text
    .balign 4096
    .skip 4096 - 16
FN patched
    nop
    nop
    adrp x1, far_word
    str xzr, [x0]
    ldr x0, [x1, :lo12:far_word]
    ret
END patched
)");

int main(void) {
    CHECK(((const uint32_t *)patched)[4] >> 26 == 5); // the load has become a jump
    for (long i = 0, old; i < 1000; i++) {
        far_word = i;
        CHECK(patched(&old) == i);
    }
}
