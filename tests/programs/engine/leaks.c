/* For the sanitizers: two threads, and with an argument a leak. */
#include <pthread.h>
#include <stdlib.h>

static void *volatile kept;

static void *work(void *unused) {
    free(malloc(100));
    return unused;
}

int main(int argc, char **argv) {
    pthread_t thread;
    pthread_create(&thread, NULL, work, argv);
    pthread_join(thread, NULL);
    for (int i = 0; i < 10 && argc > 1; i++)
        kept = malloc(77);
    return 0;
}
