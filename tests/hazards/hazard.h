// What the hazard programs have in common: a self-check and a few functions of known cost.
#pragma once
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

// Keeps a function, its name and every call to it as written.
#define KEEP __attribute__((noipa))

#define CHECK(condition)                                                                           \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            fprintf(stderr, "line %d: check failed: %s\n", __LINE__, #condition);                  \
            _exit(99);                                                                             \
        }                                                                                          \
    } while (0)

// Calls leaf() exactly n times from the function that uses it.
#define CALL_LEAF(n)                                                                               \
    for (long done_ = 0; done_ < (n);)                                                             \
    done_ = leaf(done_)

#ifdef __cplusplus
extern "C" {
#endif
long leaf(long x); // returns x + 1 in 2 instructions
long spin(long n); // returns n in 2n + 2 instructions
#ifdef __cplusplus
}
#endif

// FN and END bracket a function written in assembly.
__asm__(R"(
.macro FN name
    .pushsection .text
    .globl \name
    .type \name, @function
\name:
.endm
.macro END name
    .size \name, . - \name
    .popsection
.endm
)");

// Each has leaf and spin, PAGE, PROGRAM_COUNTER, RETURN_SIZE and write_return.
#ifdef __x86_64__
#include "x86_64/cpu.h"
#else
#include "aarch64/cpu.h"
#endif

static inline void on_signal(int number, void (*handler)(int, siginfo_t *, void *), int flags) {
    struct sigaction action;
    memset(&action, 0, sizeof action);
    action.sa_sigaction = handler;
    action.sa_flags = SA_SIGINFO | flags;
    CHECK(sigaction(number, &action, NULL) == 0);
}

// Sends SIGALRM at this interval; 0 stops it.
static inline void alarm_every(long microseconds) {
    struct itimerval timer = {{0, microseconds}, {0, microseconds}};
    CHECK(setitimer(ITIMER_REAL, &timer, NULL) == 0);
}

static inline unsigned char *map_pages(size_t pages, int protection) {
    void *memory = mmap(NULL, pages * PAGE, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(memory != MAP_FAILED);
    return (unsigned char *)memory;
}

// To be called between writing code and running it.
static inline void publish_code(void *code, size_t size) {
    __builtin___clear_cache((char *)code, (char *)code + size);
}

// Runs body(0) ... body(count - 1) in threads and joins them.
static inline void run_threads(long count, void *(*body)(void *)) {
    pthread_t threads[count];
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 256 * 1024);
    for (long i = 0; i < count; i++)
        CHECK(pthread_create(&threads[i], &attributes, body, (void *)i) == 0);
    for (long i = 0; i < count; i++)
        CHECK(pthread_join(threads[i], NULL) == 0);
}

static inline void expect_exit(pid_t child, int code) {
    int status;
    CHECK(child > 0 && waitpid(child, &status, 0) == child);
    CHECK(WIFEXITED(status) && WEXITSTATUS(status) == code);
}

// What the process holds in memory now, shared pages included.
static inline long resident_kib(void) {
    prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0); // one huge page would look like a leak
    long size, resident;
    FILE *file = fopen("/proc/self/statm", "r");
    CHECK(file && fscanf(file, "%ld %ld", &size, &resident) == 2 && fclose(file) == 0);
    return resident * (PAGE / 1024);
}

// Runs a statement that must not make the process grow with the work that it does.
#define IN_CONSTANT_MEMORY(statement)                                                              \
    do {                                                                                           \
        long before_ = resident_kib();                                                             \
        statement;                                                                                 \
        CHECK(resident_kib() - before_ < 8 * 1024);                                                \
    } while (0)
