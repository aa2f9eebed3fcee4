// hazard: indirect calls made by overwriting a return address, and returns made through a thunk
// build: gcc -O2 -g {src} -o {exe}
// exit: 0
// calls: main apply 2000
// inclusive: main apply 36000
// calls: finish leaf 10
// apply costs 5 + 3 + 3 and its target: 2 for leaf, 12 for spin(5).
#include "../hazard.h"

long apply(long (*function)(long), long x);
__asm__(R"(
FN call_rax_thunk
    call 2f
1:  pause
    lfence
    jmp 1b
2:  mov %rax, (%rsp)
    ret
END call_rax_thunk

FN return_thunk
    call 2f
1:  pause
    lfence
    jmp 1b
2:  lea 8(%rsp), %rsp
    ret
END return_thunk

FN apply
    mov %rdi, %rax
    mov %rsi, %rdi
    call call_rax_thunk
    add %rax, %rax
    jmp return_thunk
END apply
)");

KEEP void finish(void) {
    CALL_LEAF(10);
}

int main(void) {
    for (int i = 0; i < 1000; i++)
        CHECK(apply(leaf, i) == 2 * i + 2 && apply(spin, 5) == 10);
    finish();
}
