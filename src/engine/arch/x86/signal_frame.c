/* Entering and leaving the program's handlers, with frames laid out as the kernel's. */
#include "engine/linux/signals.h"

#include "engine/arch/x86/switch.h"
#include "engine/count/transfer.h"
#include "engine/linux/syscalls.h"

#include <sys/ucontext.h>

enum { RED_ZONE = 128, PLAIN_FLAGS = 0x202, FLAG_RESUME = 0x10000, SETTABLE_FLAGS = 0x50cd5 };
#define USER_SEGMENTS (0x33 | (uint64_t)0x2b << 48)

struct signal_frame {
    uint64_t restorer;
    struct machine_context context;
    siginfo_t info;
};

static const uint8_t context_index[16] = {REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP,
                                          REG_RSI, REG_RDI, REG_R8,  REG_R9,  REG_R10, REG_R11,
                                          REG_R12, REG_R13, REG_R14, REG_R15};

void context_to_thread(struct thread *t, const struct machine_context *context) {
    for (int reg = 0; reg < 16; reg++)
        t->gpr[reg] = context->registers[context_index[reg]];
    t->flags =
        (t->flags & ~(uint64_t)SETTABLE_FLAGS) | (context->registers[REG_EFL] & SETTABLE_FLAGS);
}

void context_from_thread(struct machine_context *context, const struct thread *t) {
    for (int reg = 0; reg < 16; reg++)
        context->registers[context_index[reg]] = t->gpr[reg];
    context->registers[REG_EFL] = t->flags;
    context->registers[REG_RIP] = t->pc;
}

/* Without a vector state the kernel resets it, as it does for a handler. */
static struct machine_context engine_context(const struct thread *t, uint64_t mask,
                                             uint8_t *vector_state) {
    struct machine_context context = {
        .stack = t->signals.engine_stack, .vector_state = vector_state, .mask = mask};
    context.registers[REG_EFL] = PLAIN_FLAGS;
    context.registers[REG_CSGSFS] = USER_SEGMENTS;
    return context;
}

static void release_held(struct thread *t, uint64_t mask, uint8_t *vector_state) {
    static _Atomic uint32_t never;
    struct machine_context context = engine_context(t, kernel_mask(mask), vector_state);
    t->signals.mask = mask;
    t->signals.has_wait_mask = false;
    t->shared->attention &= ~(uint32_t)ATTENTION_SIGNAL;
    t->signals.is_held = false;
    switch_sigreturn(&context, &never);
    signals_send_deferred(t);
}

/* The signal strikes with the program's own registers in place, so a core file shows them. */
static _Noreturn void die(struct thread *t) {
    struct signal_state *s = &t->signals;
    int number = s->held.si_signo;
    process_end(t, 0, number);
    const uint64_t all = UINT64_MAX;
    SYS(rt_sigprocmask, SIG_SETMASK, &all, NULL, 8);
    SYS(rt_sigaction, number, &(struct action){0}, NULL, 8);
    if (t->shared->pid == 1 ||
        SYS(rt_tgsigqueueinfo, t->shared->pid, t->shared->tid, number, &s->held) != 0)
        SYS(tgkill, t->shared->pid, t->shared->tid, number);
    if (t->shared->pid == 1) /* init can only be killed by a real fault */
        SYS(exit_group, 128 + number);
    struct machine_context context = engine_context(t, ~SIGNAL_BIT(number), s->vector_state);
    context_from_thread(&context, t);
    __asm__ volatile("mov %0, %%rsp; jmp switch_handler_restorer" ::"r"(&context) : "memory");
    __builtin_unreachable();
}

/* Returns its address, or 0 if the stack cannot take it. */
static uint64_t write_frame(struct thread *t, const struct action *action) {
    struct signal_state *s = &t->signals;
    uint64_t sp = t->gpr[RSP] - RED_ZONE;
    stack_t stack = signals_alternate_stack(t, t->gpr[RSP]);
    bool is_on_alternate = stack.ss_flags & SS_ONSTACK;
    if ((action->flags & SA_ONSTACK) && !(stack.ss_flags & (SS_ONSTACK | SS_DISABLE))) {
        sp = (uint64_t)stack.ss_sp + stack.ss_size;
        is_on_alternate = true;
    }
    uint64_t vector_state = align_down(sp - s->vector_state_size, 64);
    uint64_t address = align_down(vector_state - sizeof(struct signal_frame), 16) - 8;
    if (is_on_alternate && address <= (uint64_t)stack.ss_sp)
        return 0;

    struct signal_frame frame = {action->restorer, s->held_context, s->held};
    context_from_thread(&frame.context, t);
    frame.context.stack = s->alternate_stack;
    frame.context.vector_state = (uint8_t *)vector_state;
    frame.context.registers[REG_OLDMASK] = frame.context.mask = s->mask;
    if (s->held.si_signo == SIGSYS && s->held.si_code > 0)
        frame.info.si_call_addr = (void *)t->pc;
    if (!guest_write(vector_state, s->vector_state, s->vector_state_size) ||
        !guest_write(address, &frame, sizeof frame))
        return 0;
    if (stack.ss_flags & STACK_AUTO_DISARM)
        s->alternate_stack = (stack_t){.ss_flags = SS_DISABLE};
    return address;
}

static void enter_handler(struct thread *t, struct action action, uint64_t frame) {
    struct signal_state *s = &t->signals;
    int number = s->held.si_signo;
    calls_push_barrier(t);
    t->pc = action.handler;
    t->gpr[RSP] = frame;
    t->gpr[RDI] = (uint64_t)number;
    t->gpr[RSI] = frame + offsetof(struct signal_frame, info);
    t->gpr[RDX] = frame + offsetof(struct signal_frame, context);
    t->gpr[RAX] = 0;
    t->flags &= ~(uint64_t)(FLAG_DIRECTION | FLAG_RESUME);
    transfer_start_root(t);
    uint64_t mask = (s->has_wait_mask ? s->wait_mask : s->mask) | action.mask |
                    ((action.flags & SA_NODEFER) ? 0 : SIGNAL_BIT(number));
    if (action.flags & (uint32_t)SA_RESETHAND) {
        action.handler = (uint64_t)SIG_DFL;
        signals_set_action(t, number, action);
    }
    release_held(t, mask, NULL);
}

void signals_deliver(struct thread *t) {
    struct signal_state *s = &t->signals;
    int number = s->held.si_signo;
    struct action action = s->actions->of[number];
    bool has_handler = action.handler > (uint64_t)SIG_IGN;
    if (s->is_fault && (!has_handler || (s->mask & SIGNAL_BIT(number))))
        die(t);
    if (!has_handler) {
        if (action.handler == (uint64_t)SIG_DFL && signal_kills_by_default(number) &&
            t->shared->pid != 1)
            die(t);
        release_held(t, s->mask, s->vector_state);
        return;
    }
    uint64_t frame = write_frame(t, &action);
    if (frame) {
        enter_handler(t, action, frame);
        return;
    }
    s->held = (siginfo_t){.si_signo = SIGSEGV, .si_code = SI_KERNEL};
    s->is_fault = true;
    if (number == SIGSEGV)
        die(t);
}

long sys_rt_sigreturn(struct thread *t) {
    struct machine_context saved;
    if (!guest_read(&saved, t->gpr[RSP], sizeof saved))
        return signals_raise(t, SIGSEGV, SI_KERNEL, 0) ? SYSCALL_NO_RESULT : SYSCALL_INTERRUPTED;
    uint64_t mask = saved.mask & ~(SIGNAL_BIT(SIGKILL) | SIGNAL_BIT(SIGSTOP));
    struct machine_context context = engine_context(t, kernel_mask(mask), saved.vector_state);
    if (!switch_sigreturn(&context, &t->shared->attention))
        return SYSCALL_INTERRUPTED;
    t->signals.mask = mask;
    context_to_thread(t, &saved);
    t->pc = saved.registers[REG_RIP];
    signals_set_alternate_stack(t, saved.stack);
    transfer_leave_handler(t);
    signals_send_deferred(t);
    return SYSCALL_NO_RESULT;
}
