/* Scenes for run --heap. The first argument names one; test_heap.py has the right figures. */
#define _GNU_SOURCE
#include "../scenes.h"
#include "../../../include/arcprof.h"

#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#define APART __attribute__((noipa))
enum { MIB = 1 << 20, WORKERS = 4, HANDED = 20000 };

static void *volatile kept, *blocks[WORKERS][HANDED];
static volatile size_t too_much = SIZE_MAX / 2;

static void expect(int is_so) {
    if (!is_so)
        abort();
}

APART static void churn(int count) {
    for (int i = 0; i < count; i++)
        free(malloc(64));
}

APART static void hog(void) {
    for (int i = 0; i < 30; i++)
        blocks[0][i] = malloc(MIB); /* the line that holds the peak */
}

APART static void forget(void) {
    for (int i = 0; i < 10; i++)
        kept = calloc(100, 4);
}

static void basics(void) {
    churn(100000);
    hog();
    for (int i = 0; i < 30; i++)
        free(blocks[0][i]);
    forget();
}

APART static void *by_tail_call(size_t size) {
    return malloc(size);
}

APART static void *grows(void *block) {
    for (size_t size = 1000; size <= 1000000; size *= 10)
        block = realloc(block, size);
    return block;
}

APART static void aligns(void) {
    void *block;
    expect(!posix_memalign(&block, 256, 1000));
    kept = aligned_alloc(64, 128);
    kept = memalign(4096, 20);
    kept = valloc(3);
}

APART static void fails(void *block) {
    void *unchanged = block;
    expect(!malloc(too_much) && !calloc(too_much, 4) && !realloc(block, too_much));
    expect(posix_memalign(&unchanged, 3, 10) && posix_memalign(&unchanged, 64, too_much));
    free(NULL);
}

APART static void from_nothing(void) {
    kept = realloc(NULL, 7);
    kept = reallocarray(NULL, 10, 7);
}

static void forms(void) {
    fails(grows(by_tail_call(10)));
    aligns();
    from_nothing();
}

APART static void to_nothing(void) {
    kept = realloc(malloc(500), 0);
}

APART static void descend(int depth) {
    kept = malloc(10);
    if (depth)
        descend(depth - 1);
    kept = NULL;
}

static void recursion(void) {
    descend(9999);
}

static pthread_barrier_t meeting;

APART static void produce(intptr_t me) {
    for (int i = 0; i < HANDED; i++)
        blocks[me][i] = malloc(100);
}

static void *work(void *number) {
    intptr_t me = (intptr_t)number;
    produce(me);
    pthread_barrier_wait(&meeting);
    for (int i = 0; i < HANDED; i++)
        free(blocks[(me + 1) % WORKERS][i]);
    churn(HANDED);
    return NULL;
}

static void threads(void) {
    pthread_t all[WORKERS];
    pthread_barrier_init(&meeting, NULL, WORKERS);
    for (intptr_t i = 0; i < WORKERS; i++)
        pthread_create(&all[i], NULL, work, (void *)i);
    for (int i = 0; i < WORKERS; i++)
        pthread_join(all[i], NULL);
}

static void *churn_for_ever(void *unused) {
    for (;;)
        churn(1);
    return unused;
}

/* Each child frees what its parent holds, while a thread of the parent's is in the allocator. */
static void forks(void) {
    pthread_t thread;
    pthread_create(&thread, NULL, churn_for_ever, NULL);
    hog();
    for (int i = 0; i < 5; i++) {
        if (fork() == 0) {
            free(blocks[0][i]);
            forget();
            _exit(0);
        }
        wait(NULL);
    }
}

static volatile sig_atomic_t ticks;

static void tick(int number) {
    ticks += number == SIGALRM;
}

static void signals(void) {
    signal(SIGALRM, tick);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 500}, {0, 500}}, NULL);
    int rounds = 0;
    for (; ticks < 200; rounds++)
        churn(1000);
    printf("%d\n", rounds * 1000);
}

static void region(void) {
    hog();
    arcprof_region_begin();
    free(blocks[0][0]);
    forget();
    arcprof_region_end();
    free(kept);
    churn(10);
}

static void dump(void) {
    hog();
    arcprof_dump("held");
    forget();
}

static void waits(void) {
    hog();
    puts("ready");
    fflush(stdout);
    getchar();
    forget();
}

static void maps(void) {
    size_t size = 100 * (size_t)MIB;
    memset(mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 1, size);
}

static void fills(void) {
    kept = memset(malloc(100 * (size_t)MIB), 1, 100 * (size_t)MIB);
}

APART static void wrap(size_t size) {
    kept = malloc(size);
}

APART static void wrap_much(void) {
    wrap(300);
}

static void wrappers(void) {
    wrap(100);
    wrap_much();
}

int main(int argc, char **argv) {
    static const struct {
        const char *name;
        void (*play)(void);
    } scenes[] = {SCENE(basics),    SCENE(forms),   SCENE(to_nothing), SCENE(threads), SCENE(forks),
                  SCENE(recursion), SCENE(signals), SCENE(dump),       SCENE(region),  SCENE(waits),
                  SCENE(maps),      SCENE(fills),   SCENE(wrappers)};
    if (argc > 1)
        FIND_SCENE(scenes, argv[1])();
    return 0;
}
