/* A little of everything that the explorer shows: an inlined call, a chain of only children, a
 * library's cost, and a second thread. TURNS makes a dearer build. */
#include <pthread.h>
#include <string.h>

#ifndef TURNS
#define TURNS 10
#endif
#define APART __attribute__((noinline))

static volatile unsigned sink;
static char bytes[1024];

static inline __attribute__((always_inline)) void stir(unsigned i) {
    sink = sink * 31 + i; /* the inlined line */
}

APART static void grind(unsigned count) {
    for (unsigned i = 0; i < count; i++)
        stir(i); /* the calling line */
}

APART static void third(void) {
    grind(100000);
}

APART static void second(void) {
    third();
}

APART static void first(void) {
    second();
}

APART static void outer(void) {
    first();
}

APART static void wipe(void) {
    for (volatile size_t size = 1; size < sizeof bytes; size++)
        memset(bytes, 1, size);
}

static void *helper(void *unused) {
    grind(20000);
    return unused;
}

int main(void) {
    pthread_t thread;
    pthread_create(&thread, NULL, helper, NULL);
    for (int i = 0; i < TURNS; i++)
        outer();
    wipe();
    return pthread_join(thread, NULL);
}
