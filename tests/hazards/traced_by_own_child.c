// hazard: a child in the same memory stops its parent with ptrace, as LeakSanitizer does
// build: gcc -O1 -g {src} -o {exe}
// calls: tracer leaf 100
#include "hazard.h"

#include <sched.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>

static volatile int may_start, is_done;

static int tracer(void *unused) {
    while (!may_start)
        usleep(100);
    for (long turn = 0; turn < 100; turn = leaf(turn)) {
        if (ptrace(PTRACE_ATTACH, getppid(), NULL, NULL) != 0)
            continue; // a container may forbid it
        int status;
        while (waitpid(getppid(), &status, __WALL) > 0 && WSTOPSIG(status) != SIGSTOP)
            CHECK(ptrace(PTRACE_CONT, getppid(), NULL, (long)WSTOPSIG(status)) == 0);
        CHECK(ptrace(PTRACE_DETACH, getppid(), NULL, NULL) == 0);
        usleep(100);
    }
    is_done = 1;
    return 0;
}

int main(void) {
    unsigned char *stack = map_pages(16, PROT_READ | PROT_WRITE) + 16 * PAGE;
    pid_t child = clone(tracer, stack, CLONE_VM | CLONE_FILES | CLONE_UNTRACED | SIGCHLD, NULL);
    prctl(PR_SET_PTRACER, child);
    may_start = 1;
    while (!is_done)
        signal(SIGUSR1, SIG_IGN);
    expect_exit(child, 0);
}
