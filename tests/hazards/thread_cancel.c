// hazard: threads are cancelled in a blocking call and in a tight loop, and unwind through the signal's frame
// build: gcc -O1 -g -pthread -fexceptions -fasynchronous-unwind-tables {src} -o {exe}
// calls: clean_up leaf 40
// calls: main leaf 7
#include "hazard.h"

static _Atomic long ready, cleaned;

KEEP static void clean_up(void *unused) {
    cleaned = leaf(cleaned);
}

KEEP static void wait_for_ever(long is_busy) {
    if (is_busy)
        pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, NULL); // NOLINT(bugprone-*)
    ready = 1;
    for (;;)
        if (!is_busy)
            pause();
}

static void *worker(void *is_busy) {
    pthread_cleanup_push(clean_up, NULL);
    wait_for_ever((long)is_busy);
    pthread_cleanup_pop(0);
    return NULL;
}

int main(void) {
    for (long i = 0; i < 40; i++) {
        pthread_t thread;
        void *result;
        ready = 0;
        CHECK(pthread_create(&thread, NULL, worker, (void *)(long)(i % 8 == 0)) == 0);
        while (!ready)
            usleep(100);
        CHECK(pthread_cancel(thread) == 0 && pthread_join(thread, &result) == 0);
        CHECK(result == PTHREAD_CANCELED && cleaned == i + 1);
    }
    CHECK(setuid(getuid()) == 0);
    CALL_LEAF(7);
}
