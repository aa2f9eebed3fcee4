#include "engine/linux/syscalls.h"

#include "engine/count/time/timing.h"
#include "engine/linux/placement.h"
#include "engine/linux/repeatable.h"
#include "engine/runtime/dispatch.h"
#include "engine/runtime/world.h"

#include <fcntl.h>
#include <sys/prctl.h>

enum {
    SET_SYSCALL_USER_DISPATCH = 59,
    SET_SHADOW_STACK_STATUS = 75,
    URING_WAITS = 1,
    URING_MASK_IS_INDIRECT = 8,
    URING_MASK_IS_REGISTERED = 64,
};

struct syscall syscall_of(const struct thread *t) {
    struct syscall call = {(int)arch_syscall_number(&t->registers), {0}};
    for (int i = 0; i < 6; i++)
        call.arguments[i] = syscall_argument(t, i);
    return call;
}

long syscall_run_locked(struct thread *t, const struct syscall *call) {
    timing_enter_kernel(t);
    long result = switch_syscall(call->number, call->arguments, &t->shared->attention);
    timing_leave_kernel(t, call->number);
    return result;
}

long syscall_run(struct thread *t, const struct syscall *call) {
    world_leave(t);
    long result = syscall_run_locked(t, call);
    world_return(t);
    return result;
}

long syscall_pass_on(struct thread *t) {
    struct syscall call = syscall_of(t);
    return syscall_run(t, &call);
}

/* As an older kernel would. A restartable sequence names addresses in the program's own code, and
 * a hardware shadow stack would not match the engine's returns. */
static long lack(struct thread *t) {
    (void)t;
    return -ENOSYS;
}

static long sys_prctl(struct thread *t) {
    int option = (int)syscall_argument(t, 0);
    if (option == PR_SET_SECCOMP)
        return sys_seccomp(t);
    if (option == PRCTL_SET_MDWE || option == PRCTL_GET_MDWE)
        return sys_write_execute_rule(t);
    return option == SET_SYSCALL_USER_DISPATCH || option == SET_SHADOW_STACK_STATUS
               ? -EINVAL
               : syscall_pass_on(t);
}

static bool read_mask(uint64_t *mask, uint64_t address, bool is_indirect) {
    if (is_indirect && (!address || !guest_read(&address, address, 8)))
        return false;
    return address && guest_read(mask, address, 8);
}

/* For a call that has a signal mask of its own while it waits. */
static long run_with_mask(struct thread *t, uint64_t mask_address, bool is_indirect) {
    uint64_t mask;
    bool has_mask = read_mask(&mask, mask_address, is_indirect);
    t->shared->is_deaf = has_mask && (mask & SIGNAL_BIT(SIGSEGV));
    long result = syscall_pass_on(t);
    t->shared->is_deaf = false;
    /* A wait of io_uring's that a signal ends still tells how much was submitted before it. */
    bool is_cut_short = result == -EINTR || (result >= 0 && arch_syscall_number(&t->registers) ==
                                                                NUMBER_IO_URING_ENTER);
    if (has_mask && is_cut_short && t->signals.is_held) {
        t->signals.has_wait_mask = true;
        t->signals.wait_mask = mask;
    }
    return result;
}

static long sys_io_uring_enter(struct thread *t) {
    uint64_t flags = syscall_argument(t, 3);
    bool has_mask = (flags & URING_WAITS) && !(flags & URING_MASK_IS_REGISTERED);
    return run_with_mask(t, has_mask ? syscall_argument(t, 4) : 0, flags & URING_MASK_IS_INDIRECT);
}

static long sys_rt_sigtimedwait(struct thread *t) {
    uint64_t set;
    t->shared->is_deaf =
        read_mask(&set, syscall_argument(t, 0), false) && (set & SIGNAL_BIT(SIGSEGV));
    long result = syscall_pass_on(t);
    t->shared->is_deaf = false;
    return result;
}

/* Arguments count from 1 here, so that 0 is none. */
static const struct syscall_rule {
    syscall_handler *handler;
    uint8_t size_argument; /* of a call that the engine answers: the kernel refuses a 0 there */
    uint8_t mask_argument; /* a signal mask that holds during the call */
    bool is_mask_indirect;
    uint8_t path_argument;  /* a path that is followed through /proc/self/exe ... */
    uint8_t flags_argument; /* ... unless this has `no_follow` */
    uint32_t no_follow;
    bool opens_libraries; /* the dynamic loader does that with it */
} rules[] = {
    [SYS_mmap] = {sys_mmap},
    [SYS_munmap] = {sys_munmap},
    [SYS_mprotect] = {sys_mprotect},
    [SYS_pkey_mprotect] = {sys_mprotect},
    [SYS_mremap] = {sys_mremap},
    [SYS_shmat] = {sys_shmat},
    [SYS_shmdt] = {sys_shmdt},
    [SYS_brk] = {sys_brk},
    [SYS_mlockall] = {sys_mlockall},
    [SYS_munlockall] = {sys_munlockall},
    [SYS_prlimit64] = {sys_prlimit},
    [SYS_getrlimit] = {sys_prlimit},
    [SYS_setrlimit] = {sys_prlimit},

    [SYS_rt_sigaction] = {sys_rt_sigaction, .size_argument = 4},
    [SYS_rt_sigprocmask] = {sys_rt_sigprocmask, .size_argument = 4},
    [SYS_rt_sigreturn] = {sys_rt_sigreturn},
    [SYS_sigaltstack] = {sys_sigaltstack},
    [SYS_rt_sigtimedwait] = {sys_rt_sigtimedwait},
    [NUMBER_IO_URING_ENTER] = {sys_io_uring_enter},
    [SYS_rt_sigsuspend] = {.mask_argument = 1},
    [SYS_ppoll] = {.mask_argument = 4},
    [SYS_epoll_pwait] = {.mask_argument = 5},
    [NUMBER_EPOLL_PWAIT2] = {.mask_argument = 5},
    [SYS_pselect6] = {.mask_argument = 6, .is_mask_indirect = true},
    [SYS_io_pgetevents] = {.mask_argument = 6, .is_mask_indirect = true},

    [SYS_clone] = {sys_clone},
    [NUMBER_CLONE3] = {sys_clone},

    [SYS_execve] = {sys_execve},
    [SYS_execveat] = {sys_execve},
    [SYS_exit] = {sys_exit},
    [SYS_exit_group] = {sys_exit_group},
    [SYS_ptrace] = {sys_ptrace},

    [SYS_readlinkat] = {sys_readlink},

    [SYS_openat] = {.path_argument = 2,
                    .flags_argument = 3,
                    .no_follow = O_NOFOLLOW,
                    .opens_libraries = true},
    [NUMBER_OPENAT2] = {.path_argument = 2},

    [SYS_newfstatat] = {.path_argument = 2, .flags_argument = 4, .no_follow = AT_SYMLINK_NOFOLLOW},
    [SYS_statx] = {.path_argument = 2, .flags_argument = 3, .no_follow = AT_SYMLINK_NOFOLLOW},

    [SYS_faccessat] = {.path_argument = 2},
    [NUMBER_FACCESSAT2] = {.path_argument = 2,
                           .flags_argument = 4,
                           .no_follow = AT_SYMLINK_NOFOLLOW},

    [SYS_prctl] = {sys_prctl},
    [SYS_seccomp] = {sys_seccomp},
    [SYS_rseq] = {lack},
    [NUMBER_MAP_SHADOW_STACK] = {lack},

#ifdef SYS_open /* newer CPUs have only the general forms of these */
    [SYS_fork] = {sys_clone},
    [SYS_vfork] = {sys_clone},
    [SYS_readlink] = {sys_readlink},
    [SYS_open] = {.path_argument = 1, .flags_argument = 2, .no_follow = O_NOFOLLOW},
    [SYS_stat] = {.path_argument = 1},
    [SYS_access] = {.path_argument = 1},
#endif
};

/* Where a path is the second argument, the first is the folder that it starts from. */
static long run_with_path(struct thread *t, const struct syscall_rule *rule) {
    struct syscall call = syscall_of(t);
    uint64_t *path = &call.arguments[rule->path_argument - 1];
    char stand_in[STAND_IN_SIZE];
    if (!(rule->flags_argument && (call.arguments[rule->flags_argument - 1] & rule->no_follow)) &&
        identity_redirect(rule->path_argument == 2 ? (int)call.arguments[0] : AT_FDCWD, *path,
                          stand_in))
        *path = (uint64_t)stand_in;
    long result = syscall_run(t, &call);
    if (rule->opens_libraries)
        placement_note_opened(t->pc, (int)result);
    return result;
}

static long follow_rule(struct thread *t, const struct syscall_rule *rule) {
    long verdict = rule->size_argument ? filters_consult(t, rule->size_argument - 1, 0) : -EINVAL;
    if (verdict != -EINVAL)
        return verdict;
    if (rule->handler)
        return rule->handler(t);
    if (rule->mask_argument)
        return run_with_mask(t, syscall_argument(t, rule->mask_argument - 1),
                             rule->is_mask_indirect);
    if (rule->path_argument)
        return run_with_path(t, rule);
    struct syscall call = syscall_of(t);
    long result = syscall_run(t, &call);
    if (engine.config.repeatable)
        repeatable_after_syscall(t, &call, result);
    return result;
}

long syscalls_carry_out(struct thread *t) {
    uint32_t number = arch_syscall_number(&t->registers);
    const struct syscall_rule own = {.handler = arch_syscall_handler(number)};
    if (t->is_strict)
        filters_enforce_strict_mode(t, number);
    return follow_rule(t, number < COUNT_OF(rules) && !own.handler ? &rules[number] : &own);
}

void syscalls_handle(struct thread *t, uint64_t pc, syscall_handler *carry_out) {
    uint32_t number = arch_syscall_number(&t->registers);
    bool is_timed = timing_watches_syscalls() && number != SYS_rt_sigreturn;
    if (is_timed)
        timing_before_syscall(t);
    long result = carry_out(t);
    if (is_timed)
        timing_after_syscall(t, pc, result != SYSCALL_INTERRUPTED);
    if (result == SYSCALL_INTERRUPTED)
        dispatch_rewind(t, pc);
    else if (result != SYSCALL_NO_RESULT)
        arch_set_syscall_result(t, result);
}
