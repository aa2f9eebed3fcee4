// hazard: a loop goes through its .cold part on every turn, and the shadow stack does not grow
// build: gcc -O2 -g {src} -o {exe}
// calls: main busy 1
// calls: busy busy.cold 1000000
// calls: busy.cold leaf 1000000
// inclusive: main busy 8000003
// Each turn costs 3 in busy, 3 in busy.cold and 2 in leaf.
#include "hazard.h"

void busy(long turns);
#ifdef __x86_64__
__asm__(R"(
FN busy
    sub $4104, %rsp
1:  jmp busy.cold
.Lresume:
    dec %rdi
    jnz 1b
    add $4104, %rsp
    ret
END busy

.pushsection .text.unlikely, "ax", @progbits
.type busy.cold, @function
busy.cold:
    call leaf
    nop
    jmp .Lresume
.size busy.cold, . - busy.cold
.popsection
)");
#else
__asm__(R"(
FN busy
    stp x29, x30, [sp, -496]!
1:  b busy.cold
.Lresume:
    subs x0, x0, 2
    b.ne 1b
    ldp x29, x30, [sp], 496
    ret
END busy

.pushsection .text.unlikely, "ax", @progbits
.type busy.cold, @function
busy.cold:
    bl leaf
    nop
    b .Lresume
.size busy.cold, . - busy.cold
.popsection
)");
#endif

int main(void) {
    IN_CONSTANT_MEMORY(busy(1000000));
}
