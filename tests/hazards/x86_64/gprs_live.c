// hazard: every general register stays live across branches, calls and syscalls
// build: gcc -O2 -g {src} -o {exe}
// exit: 0
// calls: with_registers course 1000
// calls: with_registers course_and_syscall 1000
// self: with_registers 88000
// inclusive: with_registers course_and_syscall 22000
// Per call of with_registers: 6 + 15 + 1 + 15 + 6 + 1 = 44.
#include "course.h"

enum { RAX = 0, RCX = 1, R11 = 10, COUNT = 15 };
uint64_t before[COUNT], after[COUNT];
void (*body)(void);
void with_registers(void);
__asm__(R"(
FN with_registers
    SAVE_CALLEE_SAVED
    .set at, 0
    .irp r, rax, rcx, rdx, rbx, rbp, rsi, rdi, r8, r9, r10, r11, r12, r13, r14, r15
    mov before+at(%rip), %\r
    .set at, at + 8
    .endr
    call *body(%rip)
    .set at, 0
    .irp r, rax, rcx, rdx, rbx, rbp, rsi, rdi, r8, r9, r10, r11, r12, r13, r14, r15
    mov %\r, after+at(%rip)
    .set at, at + 8
    .endr
    RESTORE_CALLEE_SAVED
    ret
END with_registers
)");

int main(void) {
    for (int round = 0; round < 2000; round++) {
        for (int r = 0; r < COUNT; r++)
            before[r] = 0x9e3779b97f4a7c15 * (round * COUNT + r + 1);
        body = round % 2 ? course_and_syscall : course;
        with_registers();
        if (body == course_and_syscall) { // the kernel leaves the next rip in rcx
            before[RAX] = getpid();
            before[RCX] = (uint64_t)course_and_syscall + 12;
            before[R11] = after[R11];
        }
        for (int r = 0; r < COUNT; r++)
            CHECK(after[r] == before[r]);
    }
}
