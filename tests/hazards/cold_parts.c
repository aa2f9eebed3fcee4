// hazard: a function jumps to its .cold part, which calls out and jumps back into the middle
// build: gcc -O2 -g {src} -o {exe}
// exit: 0
// calls: main split 1000
// calls: split split.cold 125
// calls: split.cold leaf 125
// inclusive: main split 4625
// Each call costs 4, and every eighth 3 more in split.cold and 2 in leaf.
#include "hazard.h"

long split(long x);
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

int main(void) {
    for (long i = 0; i < 1000; i++)
        CHECK(split(i) == 2 * (i % 8 ? i : i + 1));
}
