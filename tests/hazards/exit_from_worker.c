// hazard: a worker calls exit() while other threads run or block; their counts so far are kept
// build: gcc -O2 -g -pthread {src} -o {exe}
// options: --fair-sched=yes
// exit: 7
// calls: worker leaf 4000
// calls: at_end spin 1
// self: leaf 8000
#include "hazard.h"

static pthread_barrier_t counted;

KEEP void at_end(void) {
    printf("%ld\n", spin(5));
}

KEEP void *worker(void *index) {
    CALL_LEAF(1000);
    pthread_barrier_wait(&counted);
    if ((long)index == 0)
        exit(7);
    if ((long)index == 1)
        pause();
    for (;;)
        __asm__ volatile("nop");
}

int main(void) {
    atexit(at_end);
    pthread_barrier_init(&counted, NULL, 4);
    run_threads(4, worker);
}
