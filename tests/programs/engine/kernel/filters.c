/* Seccomp filters that the program sets. */
#include "cases.h"

#include <linux/filter.h>
#include <linux/seccomp.h>

#define ON(name, action)                                                                           \
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_##name, 0, 1), BPF_STMT(BPF_RET | BPF_K, action)
#define ALLOW(name) ON(name, SECCOMP_RET_ALLOW)
#define REFUSE(name) ON(name, SECCOMP_RET_ERRNO | EDOM)
#define FILTER(otherwise, ...)                                                                     \
    do {                                                                                           \
        struct sock_filter code[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0), __VA_ARGS__,           \
                                     BPF_STMT(BPF_RET | BPF_K, otherwise)};                        \
        struct sock_fprog filter = {sizeof code / sizeof *code, code};                             \
        prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);                                                    \
        NEED(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0);                            \
    } while (0)

#ifdef __x86_64__
#define RESULT(context) ((ucontext_t *)(context))->uc_mcontext.gregs[REG_RAX]
#define UNANSWERED(info) ((info)->si_syscall)
#else
#define RESULT(context) ((ucontext_t *)(context))->uc_mcontext.regs[0]
#define UNANSWERED(info) 0   /* the first argument */
#define SYS_open SYS_openat2 /* the nearest that the C library has no use for */
#define SYS_fork SYS_clone
#endif

static void still_refused(void) {
    FAILS_WITH(syscall(SYS_remap_file_pages, 0, 0, 0, 0, 0), EDOM);
}

static void refusals(void) {
    FILTER(SECCOMP_RET_ALLOW, REFUSE(remap_file_pages), REFUSE(open), REFUSE(mremap),
           REFUSE(madvise), REFUSE(gettid));
    run_threads(3, idle);
    in_child(still_refused);
    become("still_refused");
}

static void short_list(void) {
    FILTER(SECCOMP_RET_KILL_PROCESS, ALLOW(clone), ALLOW(wait4), ALLOW(exit_group));
    long child = syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);
    if (!child)
        _exit(3);
    expect_exit((pid_t)child, 3);
}

static void own_answers(void) {
    char text[64];
    sigset_t mask;
    FILTER(SECCOMP_RET_ALLOW, REFUSE(rt_sigaction), REFUSE(rt_sigprocmask), REFUSE(readlinkat),
           REFUSE(mlockall));
    FAILS_WITH(signal(SIGUSR1, SIG_IGN), EDOM);
    FAILS_WITH(sigprocmask(SIG_BLOCK, NULL, &mask), EDOM);
    FAILS_WITH(readlinkat(AT_FDCWD, "/proc/self/exe", text, sizeof text), EDOM);
    FAILS_WITH(mlockall(MCL_FUTURE), EDOM);
}

static void answer_instead(int number, siginfo_t *info, void *context) {
    CHECK(RESULT(context) == UNANSWERED(info));
    RESULT(context) = 1000 + info->si_syscall;
}

static void traps(void) {
    on_signal(SIGSYS, answer_instead, 0);
    FILTER(SECCOMP_RET_ALLOW, ON(getppid, SECCOMP_RET_TRAP), ON(fork, SECCOMP_RET_TRAP));
    CHECK(syscall(SYS_getppid, 0) == 1000 + SYS_getppid);
    CHECK(syscall(SYS_fork, 0, 0) == 1000 + SYS_fork);
}

static void strict(void) {
    for (int breaks_the_rule = 0, status; breaks_the_rule < 2; breaks_the_rule++) {
        pid_t child = fork();
        if (!child) {
            NEED(prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT) == 0);
            syscall(breaks_the_rule ? SYS_getppid : SYS_write, 1, "", 0);
            syscall(SYS_exit, 0);
        }
        CHECK(waitpid(child, &status, 0) == child);
        NEED(WEXITSTATUS(status) != 77);
        CHECK(status == (breaks_the_rule ? SIGKILL : 0));
    }
}

int main(int argc, char **argv) {
    const struct test_case cases[] = {CASE(refusals),
                                      CASE(still_refused),
                                      CASE(short_list),
                                      CASE(own_answers),
                                      CASE(traps),
                                      CASE(strict),
                                      {0}};
    return run_case(cases, argv);
}
