/* Each kind of datum gets a known number of reads and writes. */
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/time.h>

#define NOT_INLINED __attribute__((noinline))
enum { WORDS = 1 << 17, PAGE = 65536 /* the largest */, STACK_READS = 300000 };

#ifndef TICKS
#define TICKS 3000000
#endif

volatile char first_byte, second_byte;
volatile long large[WORDS], ticked;
long locked;
char copied_from[1000], copied_to[1000];
_Alignas(PAGE) volatile char guarded[PAGE];

NOT_INLINED void sweep(const volatile long *words, long count) {
    for (long i = 0; i < count; i++)
        (void)words[i]; /* the sweep */
}

static void *read_stack(void *words) {
    for (int i = 0; i < STACK_READS; i++)
        sweep(words, 1);
    return NULL;
}

static void unguard(int number) {
    (void)number;
    mprotect((void *)guarded, PAGE, PROT_READ | PROT_WRITE);
}

static void ignore(int number) {
    (void)number;
}

static void use_under_signals(void) {
    signal(SIGSEGV, unguard);
    for (int i = 0; i < 10; i++) {
        mprotect((void *)guarded, PAGE, PROT_NONE);
        guarded[i] = 1;
    }
    signal(SIGALRM, ignore);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 500}, {0, 500}}, NULL);
    for (int i = 0; i < TICKS; i++)
        ticked = ticked + 1;
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
}

int main(void) {
    for (int i = 0; i < 100; i++) {
        first_byte = second_byte;
        __atomic_fetch_add(&locked, 1, __ATOMIC_SEQ_CST);
    }
    sweep(large, WORDS);
#ifdef __x86_64__
    void *from = copied_from, *to = copied_to;
    size_t count = sizeof copied_to;
    __asm__ volatile("rep movsb" : "+S"(from), "+D"(to), "+c"(count) : : "memory");
#else
    for (size_t i = 0; i < sizeof copied_to; i++)
        ((volatile char *)copied_to)[i] = copied_from[i];
#endif
    use_under_signals();
    long on_stack = 0;
    pthread_t thread;
    pthread_create(&thread, NULL, read_stack, &on_stack);
    pthread_join(thread, NULL);
}
