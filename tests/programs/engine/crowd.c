/* Usage: crowd live|threads|processes COUNT
 * Each of so many threads or processes calls leaf() 10 times. Then it says "ready", and
 * waits for a line. */
#include "../../hazards/hazard.h"

static pthread_barrier_t all_alive;

static void *work(void *unused) {
    CALL_LEAF(10);
    return NULL;
}

static void *work_and_wait(void *unused) {
    work(NULL);
    pthread_barrier_wait(&all_alive);
    pthread_barrier_wait(&all_alive);
    return NULL;
}

static void be_measured(void) {
    puts("ready");
    fflush(stdout);
    getchar();
}

static void *measure_among_all(void *unused) {
    pthread_barrier_wait(&all_alive);
    be_measured();
    pthread_barrier_wait(&all_alive);
    return NULL;
}

int main(int argc, char **argv) {
    CHECK(argc == 3);
    long count = atol(argv[2]);
    if (strcmp(argv[1], "live") == 0) {
        pthread_t other;
        pthread_barrier_init(&all_alive, NULL, count + 1);
        CHECK(pthread_create(&other, NULL, measure_among_all, NULL) == 0);
        run_threads(count, work_and_wait);
        return pthread_join(other, NULL);
    }
    for (long done = 0; done < count && strcmp(argv[1], "threads") == 0; done += 10)
        run_threads(10, work);
    for (long done = 0; done < count && strcmp(argv[1], "processes") == 0; done++) {
        pid_t child = fork();
        if (child == 0 && done % 2)
            execl(argv[0], argv[0], "child", "0", NULL);
        if (child == 0)
            _exit(work(NULL) != NULL);
        expect_exit(child, 0);
    }
    if (strcmp(argv[1], "child") == 0)
        work(NULL);
    else
        be_measured();
}
