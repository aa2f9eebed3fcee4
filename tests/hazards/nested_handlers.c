// hazard: handlers nest three deep with the right masks, and sigaction reports the program's own handler
// build: gcc -O1 -g {src} -o {exe}
// exit: 0
// calls: outer leaf 200
// calls: inner leaf 200
// calls: main spin 100
// inclusive: main spin 2200
#include "hazard.h"

static volatile long depth, trace;

static int is_blocked(int signal) {
    sigset_t mask;
    CHECK(sigprocmask(SIG_BLOCK, NULL, &mask) == 0);
    return sigismember(&mask, signal);
}

KEEP void inner(int signal, siginfo_t *info, void *context) {
    CHECK(is_blocked(SIGUSR2) && !is_blocked(SIGUSR1) && info->si_pid == getpid());
    trace = trace * 10 + leaf(depth);
}

KEEP void outer(int signal, siginfo_t *info, void *context) {
    depth = leaf(depth);
    if (depth == 1)
        raise(SIGUSR1);
    raise(SIGUSR2);
    depth--;
}

int main(void) {
    struct sigaction installed;
    on_signal(SIGUSR1, outer, SA_NODEFER);
    on_signal(SIGUSR2, inner, 0);
    CHECK(sigaction(SIGUSR1, NULL, &installed) == 0 && installed.sa_sigaction == outer);
    CHECK(sigaction(SIGSEGV, NULL, &installed) == 0 && installed.sa_handler == SIG_DFL);
    for (int i = 0; i < 100; i++) {
        trace = 0;
        raise(SIGUSR1);
        CHECK(trace == 32 && depth == 0 && !is_blocked(SIGUSR2) && spin(10) == 10);
    }
}
