// hazard: as in Go, a handler makes a recursion call a function before it has a frame, and that jumps back
// build: gcc -O2 -g {src} -o {exe}
// calls: main descend 10
// calls: descend descend 30
// calls: descend preempt 40
// calls: descend leaf 40
// inclusive: descend preempt 120
// inclusive: descend leaf 80
// inclusive: main descend 510
#include "../hazard.h"

void descend(long depth), preempt(void);
__asm__(R"(
FN descend
    nop
    brk 0
    stp x29, x30, [sp, -16]!
    subs x0, x0, 1
    b.eq 1f
    bl descend
1:  bl leaf
    ldp x29, x30, [sp], 16
    ret
END descend

FN preempt
    mov x9, x30
    ldr x30, [sp], 16
    br x9
END preempt
)");

static void on_trap(int number, siginfo_t *info, void *context) {
    mcontext_t *state = &((ucontext_t *)context)->uc_mcontext;
    *(uint64_t *)(state->sp -= 16) = state->regs[30];
    state->regs[30] = state->pc + 4;
    state->pc = (uintptr_t)preempt;
}

int main(void) {
    static char stack[64 << 10]; // so that the handler's frame is not where the link is pushed
    CHECK(sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL) == 0);
    on_signal(SIGTRAP, on_trap, SA_ONSTACK);
    for (int i = 0; i < 10; i++)
        descend(4);
}
