// Busy threads that share their code and nothing else: any counter they shared would show here.
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

enum { MAX_THREADS = 64, STARTS = 3000000 };

__attribute__((noinline)) unsigned collatz_steps(uint64_t n) {
    unsigned steps = 0;
    for (; n != 1; steps++)
        n = n % 2 ? 3 * n + 1 : n / 2;
    return steps;
}

static void *work(void *result) {
    uint64_t sum = 0;
    for (uint64_t n = 1; n <= STARTS; n++)
        sum += collatz_steps(n);
    *(uint64_t *)result = sum;
    return NULL;
}

int main(int argc, char **argv) {
    long count = argc > 1 ? strtol(argv[1], NULL, 10) : 1;
    if (count < 1 || count > MAX_THREADS)
        return 2;
    pthread_t threads[MAX_THREADS];
    uint64_t sums[MAX_THREADS];
    for (long i = 0; i < count; i++)
        if (pthread_create(&threads[i], NULL, work, &sums[i]) != 0)
            return 1;
    for (long i = 0; i < count; i++) {
        pthread_join(threads[i], NULL);
        printf("%llu\n", (unsigned long long)sums[i]);
    }
}
