/* Two threads take turns, so that the moves of cache lines do not depend on timing. */
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>

enum { TURNS = 100 };

_Alignas(64) volatile long neighbours[8], padded[16], common[8], only_read[8];
_Alignas(64) volatile char flags[64];
static volatile long *block;
static sem_t turn[2];

static void *take_turns(void *argument) {
    long me = argument != NULL;
    for (int i = 0; i < TURNS; i++) {
        sem_wait(&turn[me]);
        neighbours[me] = i; /* the neighbours */
        flags[5 + me] = 1;
        padded[8 * me] = i;
        block[1000 + me] = i;
        if (me)
            common[3] = only_read[0];
        else
            (void)(common[3] + only_read[0]);
        sem_post(&turn[!me]);
    }
    return NULL;
}

int main(void) {
    pthread_t other;
    block = aligned_alloc(64, 2000 * sizeof *block);
    sem_init(&turn[0], 0, 1);
    sem_init(&turn[1], 0, 0);
    pthread_create(&other, NULL, take_turns, &other);
    take_turns(NULL);
    pthread_join(other, NULL);
}
