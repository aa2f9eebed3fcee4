/* Spends CPU time in the way that argv[1] names. Build it with -O2, so without frame pointers. */
#define _GNU_SOURCE
#include "../count_down.h"
#include "../scenes.h"

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#define FUNCTION __attribute__((noinline, noclone)) static
#define NO_TAIL_CALL() __asm__ volatile("")

/* The generated code makes a frame with a frame pointer, and counts its argument down. */
#ifdef __aarch64__
/* stp x29, x30, [sp, -32]!; mov x29, sp; 1: subs x0, x0, 1; b.ne 1b; ldp x29, x30, [sp], 32; ret */
static const unsigned code[] = {0xa9be7bfd, 0x910003fd, 0xf1000400,
                                0x54ffffe1, 0xa8c27bfd, 0xd65f03c0};
#else
/* push %rbp; mov %rsp, %rbp; 1: dec %rdi; jnz 1b; pop %rbp; ret */
static const char code[] = "\x55\x48\x89\xe5\x48\xff\xcf\x75\xfb\x5d\xc3";
#endif

static long cpu_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static inline __attribute__((always_inline)) void turns(long count) {
    __asm__ volatile(COUNT_DOWN : "+r"(count) : : "cc");
}

FUNCTION void spin(long ms) {
    for (long end = cpu_ms() + ms; cpu_ms() < end;)
        turns(5000000);
}

FUNCTION void *in_thread(void *unused) {
    pthread_setname_np(pthread_self(), "worker");
    spin(60);
    return unused;
}

FUNCTION void in_child(void) {
    spin(60);
    _exit(0);
}

FUNCTION void family(void) {
    pthread_t thread;
    if (fork() == 0)
        in_child();
    pthread_create(&thread, NULL, in_thread, NULL);
    spin(120);
    pthread_join(thread, NULL);
    wait(NULL);
}

FUNCTION void handler(int number) {
    spin(50 + number); /* NOLINT(bugprone-signal-handler) */
    NO_TAIL_CALL();
}

FUNCTION void in_handler(void) {
    signal(SIGUSR1, handler);
    raise(SIGUSR1);
    NO_TAIL_CALL();
}

FUNCTION void descend(int levels) {
    if (levels)
        descend(levels - 1);
    else
        spin(50);
    NO_TAIL_CALL();
}

FUNCTION void recursion(void) {
    descend(20);
    NO_TAIL_CALL();
}

FUNCTION void too_deep(void) {
    descend(20000);
}

FUNCTION void coroutine(void) {
    static char stack[1 << 16];
    ucontext_t back, context;
    getcontext(&context);
    context.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    context.uc_link = &back;
    makecontext(&context, recursion, 0);
    swapcontext(&back, &context);
}

FUNCTION void generated(void) {
    void *page = mmap(NULL, 4096, PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    char path[64];
    snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    FILE *map = fopen(path, "w");
    fprintf(map, "%lx 20 replaced\n%lx 18 jitted loop\n", (long)page, (long)page);
    fclose(map);
    puts(path);
    memcpy(page, code, sizeof code);
    __builtin___clear_cache(page, (char *)page + sizeof code);
    for (long end = cpu_ms() + 50; cpu_ms() < end;)
        ((void (*)(long))page)(5000000);
}

/* Counts the system calls that end early, which none does in a program that gets no signals. */
FUNCTION void syscalls(void) {
    static char block[4 << 20];
    int zero = open("/dev/zero", O_RDONLY), poller = epoll_create(1), ends[2], early = 0;
    if (pipe(ends) != 0)
        abort();
    if (fork() == 0) {
        close(ends[1]);
        while (read(ends[0], block, 4096) > 0)
            continue;
        _exit(0);
    }
    for (int i = 0; i < 30; i++) {
        early += read(zero, block, sizeof block) != sizeof block;
        early += write(ends[1], block, sizeof block) != sizeof block;
        early += epoll_wait(poller, &(struct epoll_event){0}, 1, 1) != 0;
    }
    printf("%d ended early\n", early);
}

static volatile sig_atomic_t caught;

static void note_signal(int number) {
    caught += number == SIGUSR1;
}

/* Counts the waits that do not end by the one signal that has a handler. */
FUNCTION void signals(void) {
    int poller = epoll_create(1), ends[2], wrong = 0;
    sigset_t none, one;
    sigemptyset(&none);
    sigemptyset(&one);
    sigaddset(&one, SIGUSR1);
    sigprocmask(SIG_BLOCK, &one, NULL);
    signal(SIGUSR1, note_signal);
    if (pipe(ends) != 0)
        abort();
    if (fork() == 0) {
        close(ends[1]);
        for (char byte; read(ends[0], &byte, 1) == 1; kill(getppid(), SIGUSR1)) {
            kill(getppid(), SIGWINCH);
            turns(1 + 1000L * (byte & 63));
        }
        _exit(0);
    }
    for (int i = 1; i <= 200 && !wrong; i++)
        wrong += write(ends[1], &i, 1) != 1 ||
                 epoll_pwait(poller, &(struct epoll_event){0}, 1, 20000, &none) != -1 ||
                 caught != i;
    printf("%d ended wrongly\n", wrong);
}

FUNCTION void *endless(void *unused) {
    spin(20000);
    return unused;
}

FUNCTION void server(void) {
    pthread_t thread;
    pthread_create(&thread, NULL, endless, NULL);
    puts("ready");
    fflush(stdout);
    getchar();
}

int main(int argc, char **argv) {
    static const struct {
        const char *name;
        void (*play)(void);
    } scenes[] = {SCENE(family),   SCENE(in_handler), SCENE(recursion),
                  SCENE(too_deep), SCENE(generated),  SCENE(syscalls),
                  SCENE(server),   SCENE(coroutine),  SCENE(signals)};
    if (argc > 1)
        FIND_SCENE(scenes, argv[1])();
    return 0;
}
