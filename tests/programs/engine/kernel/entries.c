/* Unusual ways into the kernel. */
#include "cases.h"

#include <linux/io_uring.h>
#include <sys/stat.h>
#include <time.h>

#ifdef __x86_64__
static long old_call(long number, long first, long second) {
    __asm__ volatile("int $0x80" : "+a"(number) : "b"(first), "c"(second) : "memory");
    return number;
}

static void interrupt(void) {
    enum { EXIT = 1, FORK = 2, GETPID = 20, UMASK = 60, MUNMAP = 91, MMAP = 90 };
    static uint32_t request[] = {0, PAGE, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0};
    CHECK(old_call(GETPID, 0, 0) == getpid());
    umask(027);
    CHECK(old_call(UMASK, 0, 0) == 027);
    char *page = (char *)old_call(MMAP, (long)request, 0);
    *page = 1;
    CHECK((uintptr_t)page >> 32 == 0 && old_call(MUNMAP, (long)page, PAGE) == 0);
    long child = old_call(FORK, 0, 0);
    if (!child)
        old_call(EXIT, 5, 0);
    expect_exit((pid_t)child, 5);
}

static void vsyscall(void) {
    time_t (*old_time)(time_t *) = (void *)0xffffffffff600400;
    time_t before = time(NULL), stored, now = old_time(&stored);
    CHECK(now == stored && now >= before && now <= time(NULL) + 1);
}
#endif

static sigset_t in_handler;

static void note_mask(int number, siginfo_t *info, void *context) {
    sigprocmask(SIG_BLOCK, NULL, &in_handler);
}

static void ring_mask(void) {
    sigset_t all, while_waiting;
    long ring = syscall(SYS_io_uring_setup, 1, &(struct io_uring_params){0});
    NEED(ring >= 0);
    on_signal(SIGUSR1, note_mask, 0);
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);
    sigemptyset(&while_waiting);
    sigaddset(&while_waiting, SIGHUP);
    struct io_uring_getevents_arg indirect = {(uintptr_t)&while_waiting, 8};
    for (int way = 0; way < 2; way++) {
        sigemptyset(&in_handler);
        raise(SIGUSR1);
        FAILS_WITH(syscall(SYS_io_uring_enter, ring, 0, 1,
                           IORING_ENTER_GETEVENTS | (way ? IORING_ENTER_EXT_ARG : 0),
                           way ? (void *)&indirect : &while_waiting, way ? sizeof indirect : 8),
                   EINTR);
        CHECK(sigismember(&in_handler, SIGHUP) && !sigismember(&in_handler, SIGTERM));
    }
}

static void bad_clones(void) {
    FAILS_WITH(syscall(SYS_clone, CLONE_VM | CLONE_THREAD, 0, 0, 0, 0), EINVAL);
    FAILS_WITH(syscall(SYS_clone, CLONE_SIGHAND, 0, 0, 0, 0), EINVAL);
    FAILS_WITH(syscall(SYS_clone, CLONE_VM | CLONE_VFORK | CLONE_NEWNS | CLONE_FS, 0, 0, 0, 0),
               EINVAL);
}

int main(int argc, char **argv) {
    const struct test_case cases[] = {
#ifdef __x86_64__
        CASE(interrupt),
        CASE(vsyscall),
#endif
        CASE(ring_mask),
        CASE(bad_clones),
        {0}};
    return run_case(cases, argv);
}
