/* The simulated caches across regions, threads, forks, signals, faults and generated code. */
#include "../scenes.h"

#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#define STEP __attribute__((noipa)) static

enum { LINE = 64, PAGE = 4096, LINES = 64, LARGE = 1 << 20, SIGNALS = 40 };

static _Alignas(16 * PAGE) char data[16 * PAGE], large[LARGE]; /* as for the largest page */
static volatile sig_atomic_t signals;

STEP void touch(const volatile char *first, int count, long stride) {
    for (int i = 0; i < count; i++)
        (void)first[i * stride];
}

STEP void *measured(void *unused) {
    touch(data, LINES, LINE);
    return unused;
}

static void warm(void) {
    touch(data, LINES, LINE);
    measured(NULL);
}

static void switch_instrumentation(int is_on) {
    uint64_t request[6] = {0x43540005 - is_on};
#ifdef __aarch64__
    __asm__ volatile("mov x4, %0; ror x12, x12, 3; ror x12, x12, 13; ror x12, x12, 51\n"
                     "ror x12, x12, 61; orr x10, x10, x10" ::"r"(request)
                     : "x3", "x4", "memory");
#else
    __asm__ volatile("rol $3, %%rdi; rol $13, %%rdi; rol $61, %%rdi; rol $51, %%rdi\n"
                     "xchg %%rbx, %%rbx" ::"a"(request)
                     : "rdx", "cc", "memory");
#endif
}

static void switched(void) {
    touch(data, LINES, LINE);
    switch_instrumentation(0);
    measured(NULL);
    switch_instrumentation(1);
    measured(NULL);
}

static void threads(void) {
    touch(data, LINES, LINE);
    for (int i = 0; i < 3; i++) {
        pthread_t thread;
        pthread_create(&thread, NULL, measured, NULL);
        pthread_join(thread, NULL);
    }
}

static void forked(void) {
    touch(data, LINES, LINE);
    if (fork() == 0)
        measured(NULL);
    wait(NULL);
}

static void count_signal(int number) {
    (void)number;
    signals++;
}

STEP void fill(void) {
    void *at = large;
    size_t size = LARGE;
#ifdef __aarch64__
    __asm__ volatile("1: strb wzr, [%0], 1; subs %1, %1, 1; b.ne 1b"
                     : "+r"(at), "+r"(size)
                     :
                     : "cc", "memory");
#else
    __asm__ volatile("rep stosb" : "+D"(at), "+c"(size) : "a"(0) : "memory");
#endif
}

STEP void sweep(void) {
    touch(large, LARGE / LINE, LINE);
}

static void sweeps(void) {
    for (int i = 0; i < 64; i++)
        sweep();
}

/* Nearly all the time goes to misses, so that is where the signals land. */
static void interrupted(void) {
    signal(SIGALRM, count_signal);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 500}, {0, 500}}, NULL);
    do {
        sweep();
        fill();
    } while (signals < SIGNALS);
}

static void fill_set(int number) {
    (void)number;
    touch(large, LARGE / LINE, 0);
    touch(data + PAGE + 2048, 8, PAGE);
}

STEP void reuse(void) {
    touch(data + 2048, 1, 0);
    touch(data + 2048 + 9L * PAGE, 1, 0);
    touch(data + 2048, 1, 0);
}

/* What a long handler used must be older than what comes after it. */
static void after_handler(void) {
    signal(SIGUSR1, fill_set);
    raise(SIGUSR1);
    reuse();
}

static void unprotect(int number) {
    (void)number;
    mprotect(data, PAGE, PROT_READ);
}

static void retried(void) {
    signal(SIGSEGV, unprotect);
    mprotect(data, PAGE, PROT_NONE);
    measured(NULL);
}

STEP void run_generated(void (*code)(void *)) {
    for (long i = 0; i < LINES; i++)
        code(data + i * LINE);
}

static void generated(void) {
    char *code =
        mmap(NULL, PAGE, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    /* A load of a byte, or a store, and then a return. */
#ifdef __aarch64__
    static const uint32_t versions[2][2] = {{0x39400001, 0xd65f03c0}, {0x39000001, 0xd65f03c0}};
#else
    static const uint8_t versions[2][3] = {{0x8a, 0x07, 0xc3}, {0x88, 0x07, 0xc3}};
#endif
    for (int i = 0; i < 2; i++) {
        memcpy(code, versions[i], sizeof *versions);
        __builtin___clear_cache(code, code + sizeof *versions);
        run_generated((void (*)(void *))code);
    }
}

int main(int argc, char **argv) {
    static const struct {
        const char *name;
        void (*play)(void);
    } scenes[] = {SCENE(warm),          SCENE(sweeps),  SCENE(switched),
                  SCENE(threads),       SCENE(forked),  SCENE(interrupted),
                  SCENE(after_handler), SCENE(retried), SCENE(generated)};
    if (argc > 1)
        FIND_SCENE(scenes, argv[1])();
}
