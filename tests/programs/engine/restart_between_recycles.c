/* A system call is counted, the counts are taken, a signal undoes the call, and they are taken
 * again before it has been made anew. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

static int ends[2];

/* The engine recycles when a library that has run becomes writable. */
static void recycle(const char *library, const char *function) {
    long address = (long)dlsym(dlopen(library, RTLD_NOW), function);
    mprotect((void *)(address & -getpagesize()), 1, PROT_READ | PROT_WRITE | PROT_EXEC);
}

static void on_signal(int number) {
    recycle("libm.so.6", "cbrt");
    write(ends[1], &number, 1);
}

static long main_threads_call(void) {
    char path[64];
    long number = -1;
    snprintf(path, sizeof path, "/proc/self/task/%d/syscall", getpid());
    FILE *file = fopen(path, "r");
    fscanf(file, "%ld", &number);
    fclose(file);
    return number;
}

static void *disturb(void *unused) {
    while (main_threads_call() != SYS_read)
        sched_yield();
    recycle("libresolv.so.2", "ns_initparse");
    syscall(SYS_tgkill, getpid(), getpid(), SIGUSR1);
    return unused;
}

int main(void) {
    pthread_t thread;
    char byte;
    pipe(ends);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_RESTART}, NULL);
    pthread_create(&thread, NULL, disturb, NULL);
    return read(ends[0], &byte, 1) != 1 || pthread_join(thread, NULL);
}
