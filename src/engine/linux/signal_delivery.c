/* Entering and leaving the program's handlers, as the kernel would. */
#include "engine/linux/syscalls.h"

#include "engine/count/stacks/transfer.h"
#include "engine/requests/wrapping.h"

static void release_held(struct thread *t, uint64_t mask, bool keeps_vector_state) {
    t->signals.mask = mask;
    t->signals.has_wait_mask = false;
    t->shared->attention &= ~(uint32_t)ATTENTION_SIGNAL;
    t->signals.is_held = false;
    arch_release_signal(t, kernel_mask(mask), keeps_vector_state);
    signals_send_deferred(t);
}

static _Noreturn void die(struct thread *t) {
    struct signal_state *s = &t->signals;
    int number = s->held.si_signo;
    process_end(t, 0, number);
    const uint64_t all = UINT64_MAX;
    SYS(rt_sigprocmask, SIG_SETMASK, &all, NULL, 8);
    SYS(rt_sigaction, number, &(struct action){0}, NULL, 8);
    if (t->pid == 1 || SYS(rt_tgsigqueueinfo, t->pid, t->tid, number, &s->held) != 0)
        SYS(tgkill, t->pid, t->tid, number);
    if (t->pid == 1) /* init can only be killed by a real fault */
        SYS(exit_group, 128 + number);
    arch_die(t, ~SIGNAL_BIT(number));
}

/* Returns its address, or 0 if the stack cannot take it. */
static uint64_t write_frame(struct thread *t, const struct action *action) {
    struct signal_state *s = &t->signals;
    uint64_t top = arch_signal_stack_top(thread_sp(t));
    stack_t stack = signals_alternate_stack(t, thread_sp(t));
    bool is_on_alternate = stack.ss_flags & SS_ONSTACK;
    if ((action->flags & SA_ONSTACK) && !(stack.ss_flags & (SS_ONSTACK | SS_DISABLE))) {
        top = (uint64_t)stack.ss_sp + stack.ss_size;
        is_on_alternate = true;
    }
    if (signals_hold_trapped_call(s))
        s->held.si_call_addr = (void *)t->pc;
    uint64_t low = is_on_alternate ? (uint64_t)stack.ss_sp : 0;
    uint64_t frame = arch_write_signal_frame(t, action, low, top);
    if (frame && (stack.ss_flags & STACK_AUTO_DISARM))
        s->alternate_stack = (stack_t){.ss_flags = SS_DISABLE};
    return frame;
}

static void enter_handler(struct thread *t, struct action action, uint64_t frame) {
    struct signal_state *s = &t->signals;
    int number = s->held.si_signo;
    calls_push_barrier(t);
    t->pc = action.handler;
    wrapping_redirect(t);
    arch_enter_handler(t, &action, frame);
    transfer_start_root(t);
    uint64_t mask = (s->has_wait_mask ? s->wait_mask : s->mask) | action.mask |
                    ((action.flags & SA_NODEFER) ? 0 : SIGNAL_BIT(number));
    if (action.flags & (uint32_t)SA_RESETHAND) {
        action.handler = (uint64_t)SIG_DFL;
        signals_set_action(t, number, action);
    }
    release_held(t, mask, false);
}

void signals_deliver(struct thread *t) {
    struct signal_state *s = &t->signals;
    int number = s->held.si_signo;
    struct action action = s->actions->of[number];
    bool has_handler = action.handler > (uint64_t)SIG_IGN;
    if (s->is_fault && (!has_handler || (s->mask & SIGNAL_BIT(number))))
        die(t);
    if (!has_handler) {
        if (action.handler == (uint64_t)SIG_DFL && signal_kills_by_default(number) && t->pid != 1)
            die(t);
        release_held(t, s->mask, true);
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
    if (!arch_read_signal_frame(t, &saved))
        return signals_raise(t, SIGSEGV, SI_KERNEL, 0) ? SYSCALL_NO_RESULT : SYSCALL_INTERRUPTED;
    uint64_t mask = saved.mask & ~(SIGNAL_BIT(SIGKILL) | SIGNAL_BIT(SIGSTOP));
    if (!arch_leave_handler(t, &saved, kernel_mask(mask)))
        return SYSCALL_INTERRUPTED;
    t->signals.mask = mask;
    arch_context_to_thread(t, &saved);
    t->pc = *arch_context_pc(&saved);
    signals_set_alternate_stack(t, saved.stack);
    transfer_leave_handler(t);
    signals_send_deferred(t);
    return SYSCALL_NO_RESULT;
}
