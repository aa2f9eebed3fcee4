// hazard: masks of sigsuspend, ppoll and pselect, queued real-time signals, sigwait and one-shot handlers
// build: gcc -O1 -g {src} -o {exe}
// calls: on_user leaf 4
// calls: on_queued leaf 100
#include "hazard.h"

#include <poll.h>
#include <sys/select.h>

static volatile long handled, next_value;
static sigset_t in_handler;

static void on_user(int number, siginfo_t *info, void *context) {
    sigprocmask(SIG_BLOCK, NULL, &in_handler);
    handled = leaf(handled);
}

static void on_queued(int number, siginfo_t *info, void *context) {
    CHECK(info->si_code == SI_QUEUE && info->si_value.sival_int == next_value);
    next_value = leaf(next_value);
}

static void check_waits(void) {
    sigset_t while_waiting, now;
    sigemptyset(&while_waiting);
    sigaddset(&while_waiting, SIGHUP);
    for (int way = 0; way < 3; way++) {
        raise(SIGUSR1);
        CHECK(handled == way && sigpending(&now) == 0 && sigismember(&now, SIGUSR1));
        int result = way == 0   ? sigsuspend(&while_waiting)
                     : way == 1 ? ppoll(NULL, 0, NULL, &while_waiting)
                                : pselect(0, NULL, NULL, NULL, NULL, &while_waiting);
        CHECK(result == -1 && errno == EINTR && handled == way + 1);
        CHECK(sigismember(&in_handler, SIGHUP) && !sigismember(&in_handler, SIGTERM));
        sigprocmask(SIG_BLOCK, NULL, &now);
        CHECK(sigismember(&now, SIGTERM) && sigismember(&now, SIGSEGV));
    }
}

int main(void) {
    sigset_t all;
    sigfillset(&all);
    on_signal(SIGUSR1, on_user, SA_RESTART);
    on_signal(SIGRTMIN, on_queued, 0);
    sigprocmask(SIG_BLOCK, &all, NULL);
    check_waits();

    int number;
    raise(SIGTERM);
    CHECK(sigwait(&all, &number) == 0 && number == SIGTERM);
    for (int i = 0; i < 100; i++)
        CHECK(sigqueue(getpid(), SIGRTMIN, (union sigval){i}) == 0);
    sigprocmask(SIG_UNBLOCK, &all, NULL);
    CHECK(next_value == 100);

    on_signal(SIGUSR1, on_user, SA_RESETHAND | SA_NODEFER);
    raise(SIGUSR1);
    CHECK(!sigismember(&in_handler, SIGUSR1) && signal(SIGUSR1, SIG_IGN) == SIG_DFL);
}
