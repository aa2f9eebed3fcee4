/* Threads that meet no new code and make no system call once they have started: each runs a loop,
 * or with an argument a recursion. */
#include <pthread.h>
#include <stdlib.h>

enum { THREADS = 2, TURNS = 20 * 1000 * 1000, DEPTH = 32 };

static volatile long sink;
static pthread_barrier_t barrier;

__attribute__((noipa)) static long step(long n) {
    return n * 3 + 1;
}

__attribute__((noipa)) static long recurse(long n) {
    return n < 2 ? n : recurse(n - 1) ^ recurse(n - 2);
}

static void *work(void *recurses) {
    pthread_barrier_wait(&barrier);
    for (long turn = 0; turn < (recurses ? 0 : TURNS); turn++)
        sink = step(turn);
    sink = recurse(recurses ? DEPTH : 0);
    pthread_barrier_wait(&barrier);
    return NULL;
}

int main(int argc, char **argv) {
    pthread_t thread;
    pthread_barrier_init(&barrier, NULL, THREADS);
    pthread_create(&thread, NULL, work, argc > 1 ? argv : NULL);
    work(argc > 1 ? argv : NULL);
    return pthread_join(thread, NULL);
}
