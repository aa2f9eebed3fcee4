/* A tenth of the cost is in checksum(), which is inlined. The tests raise either constant. */
#include <stdio.h>

enum { CHECKSUM_LENGTH = 100, CHECKSUM_CALLS = 1000 };

static volatile unsigned table[256];

static inline unsigned checksum(unsigned seed) {
    for (unsigned i = 0; i < CHECKSUM_LENGTH; i++)
        seed = seed * 31 + table[(seed + i) % 256];
    return seed;
}

static inline unsigned scramble(unsigned seed) {
    for (unsigned i = 0; i < 1000000; i++)
        seed = (seed ^ table[seed % 256]) * 2654435761U + i;
    return seed;
}

__attribute__((noinline)) static unsigned handle(unsigned seed) {
    for (unsigned i = 0; i < CHECKSUM_CALLS; i++)
        seed += checksum(seed ^ i);
    return scramble(seed);
}

int main(int argc, char **argv) {
    (void)argv;
    printf("%d\n", handle((unsigned)argc) == 1);
    return 0;
}
