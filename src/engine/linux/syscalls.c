#include "engine/linux/syscalls.h"

#include "engine/count/timing.h"
#include "engine/linux/repeatable.h"
#include "engine/runtime/dispatch.h"
#include "engine/runtime/warm_start.h"
#include "engine/runtime/world.h"

#include <fcntl.h>
#include <sys/prctl.h>

enum {
    NUMBER_OPENAT2 = 437,
    NUMBER_FACCESSAT2 = 439,
    NUMBER_EPOLL_PWAIT2 = 441,
    NUMBER_MAP_SHADOW_STACK = 453,

    SET_SYSCALL_USER_DISPATCH = 59,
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

/* A filter may kill the process for the system calls that saving its translations takes. */
static long sys_seccomp(struct thread *t) {
    warm_start_forgo();
    return syscall_pass_on(t);
}

static long sys_prctl(struct thread *t) {
    int option = (int)syscall_argument(t, 0);
    if (option == PR_SET_SECCOMP)
        return sys_seccomp(t);
    return option == SET_SYSCALL_USER_DISPATCH ? -EINVAL : syscall_pass_on(t);
}

/* Arguments count from 1 here, so that 0 is none. */
static const struct syscall_rule {
    syscall_handler *handler;
    uint8_t mask_argument; /* a signal mask that holds during the call */
    bool is_mask_indirect;
    uint8_t path_argument;  /* a path that is followed through /proc/self/exe ... */
    uint8_t flags_argument; /* ... unless this has `no_follow` */
    uint32_t no_follow;
} rules[] = {
    [SYS_mmap] = {sys_mmap},
    [SYS_munmap] = {sys_munmap},
    [SYS_mprotect] = {sys_mprotect},
    [SYS_pkey_mprotect] = {sys_mprotect},
    [SYS_mremap] = {sys_mremap},
    [SYS_shmat] = {sys_shmat},
    [SYS_shmdt] = {sys_shmdt},
    [SYS_mlockall] = {sys_mlockall},

    [SYS_rt_sigaction] = {sys_rt_sigaction},
    [SYS_rt_sigprocmask] = {sys_rt_sigprocmask},
    [SYS_rt_sigreturn] = {sys_rt_sigreturn},
    [SYS_sigaltstack] = {sys_sigaltstack},
    [SYS_rt_sigsuspend] = {.mask_argument = 1},
    [SYS_ppoll] = {.mask_argument = 4},
    [SYS_epoll_pwait] = {.mask_argument = 5},
    [NUMBER_EPOLL_PWAIT2] = {.mask_argument = 5},
    [SYS_pselect6] = {.mask_argument = 6, .is_mask_indirect = true},
    [SYS_io_pgetevents] = {.mask_argument = 6, .is_mask_indirect = true},

    [SYS_clone] = {sys_clone},
    [SYS_clone3] = {sys_clone},

    [SYS_execve] = {sys_execve},
    [SYS_execveat] = {sys_execve},
    [SYS_exit] = {sys_exit},
    [SYS_exit_group] = {sys_exit_group},
    [SYS_ptrace] = {sys_ptrace},

    [SYS_readlinkat] = {sys_readlink},

    [SYS_openat] = {.path_argument = 2, .flags_argument = 3, .no_follow = O_NOFOLLOW},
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

static void note_wait_mask(struct thread *t, const struct syscall_rule *rule) {
    uint64_t address = syscall_argument(t, rule->mask_argument - 1);
    if (rule->is_mask_indirect && (!address || !guest_read(&address, address, 8)))
        return;
    t->signals.has_wait_mask = address && guest_read(&t->signals.wait_mask, address, 8);
}

static long follow_rule(struct thread *t, const struct syscall_rule *rule) {
    if (rule->handler)
        return rule->handler(t);
    struct syscall call = syscall_of(t);
    if (rule->path_argument && is_own_executable_link(call.arguments[rule->path_argument - 1]) &&
        !(rule->flags_argument && (call.arguments[rule->flags_argument - 1] & rule->no_follow)))
        call.arguments[rule->path_argument - 1] = (uint64_t)engine.executable;
    long result = syscall_run(t, &call);
    if (result == -EINTR && rule->mask_argument && t->signals.is_held)
        note_wait_mask(t, rule);
    if (engine.config.repeatable)
        repeatable_after_syscall(t, &call, result);
    return result;
}

void syscalls_handle(struct thread *t, uint64_t pc) {
    uint32_t number = arch_syscall_number(&t->registers);
    const struct syscall_rule own = {.handler = arch_syscall_handler(number)};
    bool is_timed = timing_watches_syscalls() && number != SYS_rt_sigreturn;
    if (is_timed)
        timing_before_syscall(t);
    long result = follow_rule(t, number < COUNT_OF(rules) && !own.handler ? &rules[number] : &own);
    if (is_timed)
        timing_after_syscall(t, pc, result != SYSCALL_INTERRUPTED);
    if (result == SYSCALL_INTERRUPTED)
        dispatch_rewind(t, pc);
    else if (result != SYSCALL_NO_RESULT)
        arch_set_syscall_result(t, result);
}
