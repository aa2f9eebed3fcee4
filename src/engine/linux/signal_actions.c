/* Dispositions, masks and alternate stacks, as the program sets and sees them. */
#include "engine/linux/syscalls.h"

#define UNBLOCKABLE (SIGNAL_BIT(SIGKILL) | SIGNAL_BIT(SIGSTOP))

static struct actions process_actions;

bool signal_kills_by_default(int number) {
    const uint64_t others = SIGNAL_BIT(SIGCHLD) | SIGNAL_BIT(SIGCONT) | SIGNAL_BIT(SIGURG) |
                            SIGNAL_BIT(SIGWINCH) | SIGNAL_BIT(SIGSTOP) | SIGNAL_BIT(SIGTSTP) |
                            SIGNAL_BIT(SIGTTIN) | SIGNAL_BIT(SIGTTOU);
    return !(others & SIGNAL_BIT(number));
}

static bool is_kept(int number) {
    return number == SIGSEGV || number == SIGTRAP;
}

/* A signal that would kill comes to the engine too, so that the profile is whole by then. */
static bool comes_to_engine(int number, const struct action *wanted) {
    return wanted->handler > (uint64_t)SIG_IGN || is_kept(number) ||
           (wanted->handler == (uint64_t)SIG_DFL && signal_kills_by_default(number));
}

static void install(int number, const struct action *wanted) {
    struct action real = *wanted;
    bool has_handler = wanted->handler > (uint64_t)SIG_IGN;
    if (comes_to_engine(number, wanted)) {
        uint64_t kept_flags =
            wanted->flags & (SA_RESTART | SA_NOCLDSTOP | SA_NOCLDWAIT | ACTION_EXPOSE_TAG_BITS);
        real = (struct action){(uint64_t)signals_handler,
                               SA_SIGINFO | SA_ONSTACK | ACTION_RESTORER |
                                   (has_handler ? kept_flags : SA_RESTART),
                               (uint64_t)switch_handler_restorer, UINT64_MAX};
    }
    SYS(rt_sigaction, number, &real, NULL, 8);
}

void signals_set_action(struct thread *t, int number, struct action action) {
    t->signals.actions->of[number] = action;
    install(number, &action);
}

void signals_start(struct thread *t) {
    const uint64_t all = UINT64_MAX;
    SYS(rt_sigprocmask, SIG_SETMASK, &all, &t->signals.mask, 8);
    t->signals.actions = &process_actions;
    t->signals.alternate_stack.ss_flags = SS_DISABLE;
    for (int number = 1; number <= SIGNAL_COUNT; number++) {
        SYS(rt_sigaction, number, NULL, &process_actions.of[number], 8);
        install(number, &process_actions.of[number]);
    }
}

void signals_inherit(struct thread *child, const struct thread *parent, uint64_t clone_flags) {
    struct signal_state *s = &child->signals;
    s->mask = parent->signals.mask;
    s->is_held = s->is_deferred = s->is_stepping = s->has_wait_mask = false;
    child->shared->attention = 0;
    bool is_beside_parent = (clone_flags & (CLONE_VM | CLONE_VFORK)) == CLONE_VM;
    s->alternate_stack =
        is_beside_parent ? (stack_t){.ss_flags = SS_DISABLE} : parent->signals.alternate_stack;
    s->actions = parent->signals.actions;
    if ((clone_flags & (CLONE_VM | CLONE_SIGHAND)) != CLONE_VM)
        return;
    if (!child->own_actions)
        child->own_actions = heap_alloc(sizeof *child->own_actions);
    *child->own_actions = *s->actions;
    s->actions = child->own_actions;
}

void signals_reset_handlers(struct thread *t) {
    for (int number = 1; number <= SIGNAL_COUNT; number++) {
        bool is_ignored = t->signals.actions->of[number].handler == (uint64_t)SIG_IGN;
        signals_set_action(t, number, (struct action){.handler = is_ignored});
    }
}

static long set_kernel_mask(struct thread *t, uint64_t mask) {
    const uint64_t arguments[6] = {SIG_SETMASK, (uint64_t)&mask, 0, 8, 0, OWN_CALL_MARK};
    return switch_syscall(SYS_rt_sigprocmask, arguments, &t->shared->attention);
}

bool signals_block_all(struct thread *t, uint64_t except) {
    return set_kernel_mask(t, ~except | t->signals.mask) == 0;
}

void signals_restore_mask(struct thread *t) {
    uint64_t mask = t->signals.is_held ? HOLDING_MASK : kernel_mask(t->signals.mask);
    SYS(rt_sigprocmask, SIG_SETMASK, &mask, NULL, 8);
}

void signals_send_deferred(struct thread *t) {
    struct signal_state *s = &t->signals;
    int number = s->deferred.si_signo;
    if (!s->is_deferred || (number == SIGSEGV && (s->mask & SIGNAL_BIT(SIGSEGV))))
        return;
    siginfo_t info = s->deferred;
    s->is_deferred = false;
    SYS(rt_tgsigqueueinfo, t->pid, t->tid, number, &info);
}

void signals_hand_over_actions(const struct thread *t) {
    for (int number = 1; number <= SIGNAL_COUNT; number++) {
        const struct action *action = &t->signals.actions->of[number];
        if (comes_to_engine(number, action))
            SYS(rt_sigaction, number, action, NULL, 8);
    }
}

void signals_hand_over_thread(struct thread *t) {
    struct signal_state *s = &t->signals;
    SYS(sigaltstack, &s->alternate_stack);
    if (s->is_deferred)
        SYS(rt_tgsigqueueinfo, t->pid, t->tid, s->deferred.si_signo, &s->deferred);
    SYS(rt_sigprocmask, SIG_SETMASK, &s->mask, NULL, 8);
}

void signals_prepare_exec(struct thread *t, bool is_preparing) {
    static const int kept[] = {SIGSEGV, SIGTRAP};
    for (size_t i = 0; i < COUNT_OF(kept); i++) {
        const struct action *action = &t->signals.actions->of[kept[i]];
        if (action->handler == (uint64_t)SIG_IGN && is_preparing)
            SYS(rt_sigaction, kept[i], action, NULL, 8);
        else if (action->handler == (uint64_t)SIG_IGN)
            install(kept[i], action);
    }
    uint64_t hidden = t->signals.mask & SIGNAL_BIT(SIGSEGV);
    if (hidden)
        SYS(rt_sigprocmask, is_preparing ? SIG_BLOCK : SIG_UNBLOCK, &hidden, NULL, 8);
}

long sys_rt_sigaction(struct thread *t) {
    const uint64_t known_flags = SA_NOCLDSTOP | SA_NOCLDWAIT | SA_SIGINFO | SA_ONSTACK |
                                 SA_RESTART | SA_NODEFER | (uint32_t)SA_RESETHAND |
                                 ACTION_RESTORER | ACTION_EXPOSE_TAG_BITS;
    int number = (int)syscall_argument(t, 0);
    uint64_t new_at = syscall_argument(t, 1), old_at = syscall_argument(t, 2);
    struct action action;
    if (syscall_argument(t, 3) != 8)
        return -EINVAL;
    if (new_at && !guest_read(&action, new_at, sizeof action))
        return -EFAULT;
    if (number < 1 || number > SIGNAL_COUNT || (new_at && (SIGNAL_BIT(number) & UNBLOCKABLE)))
        return -EINVAL;
    if (new_at && (t->shared->attention & ATTENTION_SIGNAL))
        return SYSCALL_INTERRUPTED;
    struct action old = t->signals.actions->of[number];
    if (new_at) {
        action.flags &= known_flags;
        action.mask &= ~UNBLOCKABLE;
        signals_set_action(t, number, action);
    }
    return !old_at || guest_write(old_at, &old, sizeof old) ? 0 : -EFAULT;
}

long sys_rt_sigprocmask(struct thread *t) {
    int how = (int)syscall_argument(t, 0);
    uint64_t new_at = syscall_argument(t, 1), old_at = syscall_argument(t, 2);
    uint64_t old = t->signals.mask, set;
    if (syscall_argument(t, 3) != 8)
        return -EINVAL;
    if (new_at) {
        if (!guest_read(&set, new_at, sizeof set))
            return -EFAULT;
        if (how != SIG_BLOCK && how != SIG_UNBLOCK && how != SIG_SETMASK)
            return -EINVAL;
        set = (how == SIG_BLOCK ? old | set : how == SIG_UNBLOCK ? old & ~set : set) & ~UNBLOCKABLE;
        if (set_kernel_mask(t, kernel_mask(set)) == SYSCALL_INTERRUPTED)
            return SYSCALL_INTERRUPTED;
        t->signals.mask = set;
        signals_send_deferred(t);
    }
    return !old_at || guest_write(old_at, &old, sizeof old) ? 0 : -EFAULT;
}

stack_t signals_alternate_stack(const struct thread *t, uint64_t sp) {
    stack_t stack = t->signals.alternate_stack;
    uint64_t low = (uint64_t)stack.ss_sp;
    if (!(stack.ss_flags & STACK_AUTO_DISARM) && sp > low && sp - low <= stack.ss_size)
        stack.ss_flags |= SS_ONSTACK;
    return stack;
}

long signals_set_alternate_stack(struct thread *t, stack_t stack) {
    int mode = stack.ss_flags & ~STACK_AUTO_DISARM;
    if (signals_alternate_stack(t, thread_sp(t)).ss_flags & SS_ONSTACK)
        return -EPERM;
    if (mode != 0 && mode != SS_DISABLE && mode != SS_ONSTACK)
        return -EINVAL;
    if (mode != SS_DISABLE && stack.ss_size < ARCH_SMALLEST_SIGNAL_STACK)
        return -ENOMEM;
    stack.ss_flags &= ~SS_ONSTACK;
    t->signals.alternate_stack = mode == SS_DISABLE ? (stack_t){.ss_flags = stack.ss_flags} : stack;
    return 0;
}

long sys_sigaltstack(struct thread *t) {
    uint64_t new_at = syscall_argument(t, 0), old_at = syscall_argument(t, 1);
    stack_t old = signals_alternate_stack(t, thread_sp(t)), stack;
    if (new_at && !guest_read(&stack, new_at, sizeof stack))
        return -EFAULT;
    long result = new_at ? signals_set_alternate_stack(t, stack) : 0;
    return result || !old_at || guest_write(old_at, &old, sizeof old) ? result : -EFAULT;
}
