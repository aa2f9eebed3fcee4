/* Ways through memory in which write-backs, prefetches and wasted bytes are many.
 *
 *     memory KERNEL,... [ROUNDS]
 *
 * KERNEL is one of the table's names; "all" stands for all of them. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { WORDS = 1 << 19, SIDE = 512, BYTES = 8 * WORDS, RECORD_WORDS = 8 };

/* Aligned to their size, so that they fall on the same sets and prefetch streams under any tool. */
static volatile uint64_t *source, *target;

#define KERNEL __attribute__((noinline)) static void

KERNEL fill(void) {
    for (size_t i = 0; i < WORDS; i++)
        target[i] = i;
}

KERNEL copy(void) {
    for (size_t i = 0; i < WORDS; i++)
        target[i] = source[i] + 1;
}

KERNEL backwards(void) {
    for (size_t i = WORDS; i--;)
        source[i] += 3;
}

KERNEL one_field(void) {
    uint64_t sum = 0;
    for (size_t i = 0; i < WORDS; i += RECORD_WORDS)
        sum += source[i];
    target[0] = sum;
}

KERNEL transpose(void) {
    for (size_t row = 0; row < SIDE; row++)
        for (size_t column = 0; column < SIDE; column++)
            target[column * (SIDE + 8) + row] = source[row * SIDE + column];
}

KERNEL histogram(void) {
    uint64_t state = 1;
    for (size_t i = 0; i < WORDS / 4; i++) {
        state = state * 6364136223846793005U + 1442695040888963407U;
        ((volatile uint8_t *)target)[(state >> 33) % BYTES] += 1;
    }
}

KERNEL across_lines(void) {
    struct __attribute__((packed)) record {
        uint64_t key;
        char rest[91];
    };
    volatile struct record *records = (volatile struct record *)source;
    for (size_t i = 0; i < BYTES / sizeof *records; i++)
        records[i].key += i;
}

static const struct {
    const char *name;
    void (*run)(void);
} kernels[] = {{"fill", fill},
               {"copy", copy},
               {"backwards", backwards},
               {"one_field", one_field},
               {"transpose", transpose},
               {"histogram", histogram},
               {"across_lines", across_lines}};

int main(int argc, char **argv) {
    source = aligned_alloc(BYTES, 2 * (size_t)BYTES);
    if (argc < 2 || !source)
        return 2;
    target = source + WORDS;
    for (long rounds = argc > 2 ? strtol(argv[2], NULL, 10) : 1; rounds > 0; rounds--)
        for (size_t i = 0; i < sizeof kernels / sizeof *kernels; i++)
            if (strcmp(argv[1], "all") == 0 || strstr(argv[1], kernels[i].name))
                kernels[i].run();
    printf("%llu\n", (unsigned long long)target[0]);
    return 0;
}
