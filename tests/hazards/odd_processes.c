// hazard: fork in a handler and beside a busy thread, exec from a second thread, a first thread that ends first
// build: gcc -O1 -g -pthread {src} -o {exe}
// options: --trace-children=yes
// calls: after_exec leaf 5
// calls: outlive leaf 7
// calls: borrow leaf 9
#include "hazard.h"

#include <sched.h>

static volatile pid_t forked = -1;
static volatile int is_over;
static pthread_t first;

static void fork_here(int number, siginfo_t *info, void *context) {
    forked = fork();
}

static void *busy(void *unused) {
    while (!is_over)
        spin(100);
    return NULL;
}

static void *exec_self(void *unused) {
    execl("/proc/self/exe", "again", "again", NULL);
    _exit(1);
}

KEEP static int after_exec(void) {
    CALL_LEAF(5);
    return 5;
}

static void *outlive(void *unused) {
    CHECK(pthread_join(first, NULL) == 0);
    CALL_LEAF(7);
    pid_t child = fork();
    if (child == 0)
        _exit(4);
    expect_exit(child, 4);
    return NULL;
}

static int borrow(void *result) {
    CALL_LEAF(9);
    return *(int *)result = 9;
}

int main(int argc, char **argv) {
    if (argc > 1)
        return after_exec();
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, busy, NULL) == 0);
    on_signal(SIGUSR1, fork_here, 0);
    raise(SIGUSR1);
    if (forked == 0) {
        CHECK(pthread_create(&thread, NULL, exec_self, NULL) == 0);
        busy(NULL);
    }
    is_over = 1;
    expect_exit(forked, 5);
    CHECK(pthread_join(thread, NULL) == 0);

    static int result;
    unsigned char *stack = map_pages(16, PROT_READ | PROT_WRITE) + 16 * PAGE;
    expect_exit(clone(borrow, stack, CLONE_VM | SIGCHLD, &result), 9);
    CHECK(result == 9);

    first = pthread_self();
    CHECK(pthread_create(&thread, NULL, outlive, NULL) == 0);
    pthread_exit(NULL);
}
