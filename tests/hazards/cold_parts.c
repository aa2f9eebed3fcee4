// hazard: a function jumps to its .cold part, which calls out and jumps back into the middle
// build: gcc -O2 -g {src} -o {exe}
// exit: 0
// calls: main split 1000
// calls: split split.cold 125
// calls: split.cold leaf 125
// x86_64 inclusive: main split 4625
// aarch64 inclusive: main split 4750
// Each call costs 4, and every eighth 3 more in split.cold (4 on AArch64) and 2 in leaf.
#include "hazard.h"

long split(long x);
#ifdef __x86_64__
__asm__(R"(
FN split
    test $7, %dil
    jz split.cold
.Lresume:
    lea (%rdi,%rdi), %rax
    ret
END split

.pushsection .text.unlikely, "ax", @progbits
.type split.cold, @function
split.cold:
    call leaf
    mov %rax, %rdi
    jmp .Lresume
.size split.cold, . - split.cold
.popsection
)");
#else
__asm__(R"(
FN split
    tst x0, 7
    b.eq split.cold
.Lresume:
    add x0, x0, x0
    ret
END split

.pushsection .text.unlikely, "ax", @progbits
.type split.cold, @function
split.cold:
    str x30, [sp, -16]!
    bl leaf
    ldr x30, [sp], 16
    b .Lresume
.size split.cold, . - split.cold
.popsection
)");
#endif

int main(void) {
    for (long i = 0; i < 1000; i++)
        CHECK(split(i) == 2 * (i % 8 ? i : i + 1));
}
