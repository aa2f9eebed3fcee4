// hazard: indirect jumps within a function (a table of 1,024 targets, computed goto) are not calls
// build: gcc -O2 -g {src} -o {exe}
// exit: 0
// self: dispatch 51200
// calls: dispatch dispatch 0
// calls: interpret leaf 3000
// calls: interpret spin 1000
// calls: interpret interpret 0
#include "hazard.h"

long dispatch(long index);
#ifdef __x86_64__
__asm__(R"(
FN dispatch
    lea 1f(%rip), %rax
    lea (%rax,%rdi,8), %rax
    notrack jmp *%rax
    .balign 8
1:  .set index, 0
    .rept 1024
    mov $index * 3, %eax
    ret
    .balign 8
    .set index, index + 1
    .endr
END dispatch
)");
#else
__asm__(R"(
FN dispatch
    adr x1, 1f
    add x1, x1, x0, lsl 3
    br x1
1:  .set index, 0
    .rept 1024
    mov x0, index * 3
    ret
    .set index, index + 1
    .endr
END dispatch
)");
#endif

KEEP long interpret(const unsigned char *code) {
    static void *const handlers[] = {&&halt, &&increment, &&twice};
    long value = 0;
    goto *handlers[*code++];
increment:
    value = leaf(value);
    goto *handlers[*code++];
twice:
    value += spin(value);
    goto *handlers[*code++];
halt:
    return value;
}

int main(void) {
    for (long i = 0; i < 10240; i++)
        CHECK(dispatch(i * 7 % 1024) == i * 7 % 1024 * 3);
    for (int i = 0; i < 1000; i++)
        CHECK(interpret((const unsigned char[]){1, 1, 2, 1, 0}) == 5);
}
