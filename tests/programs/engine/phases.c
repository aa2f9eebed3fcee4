/* A long phase, and then a shorter one in a new thread: of other code, or with an argument of the
 * same. Both make a system call now and then, at which the engine may lay their code out. */
#include <pthread.h>
#include <unistd.h>

enum { ROUNDS = 100, TURNS = 1000 * 1000 };

static volatile long sink;

__attribute__((noipa)) static void *add(void *unused) {
    for (long round = 0; round < ROUNDS; round++, getppid())
        for (long turn = 0; turn < TURNS; turn++)
            sink = turn + 3;
    return unused;
}

__attribute__((noipa)) static void *multiply(void *unused) {
    for (long round = 0; round < ROUNDS; round++, getppid())
        for (long turn = 0; turn < TURNS; turn++)
            sink = turn * turn;
    return unused;
}

int main(int argc, char **argv) {
    pthread_t thread;
    add(add(argv));
    pthread_create(&thread, NULL, argc > 1 ? add : multiply, NULL);
    return pthread_join(thread, NULL);
}
