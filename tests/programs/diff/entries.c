/* Inlined functions in shapes that control crosses into more often than it calls them. */
#include <stdlib.h>

static volatile unsigned sink, rounds = 30000;
static unsigned table[64];

/* Its branches are threaded into the caller's. */
static inline int classify(unsigned x) {
    if (x % 3 == 0)
        return 0;
    if (x % 5 == 0)
        return 1;
    return 2;
}

/* It has a loop of its own. */
static inline unsigned count_digits(unsigned x) {
    unsigned digits = 0;
    do {
        sink = x;
        digits++;
    } while (x /= 10);
    return digits;
}

/* Its constants are hoisted out of the caller's loop. */
static inline unsigned long scramble(unsigned long x) {
    x *= 0x9e3779b97f4a7c15;
    x ^= x >> 29;
    return x * 0xbf58476d1ce4e5b9;
}

/* The caller's own work, with a real call, is scheduled between its halves. */
static inline unsigned look_up(unsigned key) {
    unsigned *slot = &table[key % 64];
    if (*slot == 0)
        *slot = (unsigned)rand() | 1;
    return *slot * key;
}

/* Only some turns of the loop call it. */
static inline void record(unsigned x) {
    if (x & 4)
        sink = x;
    table[x % 7] += 2;
}

int main(void) {
    unsigned long sum = 0;
    for (unsigned i = 0, count = rounds; i < count; i++) {
        unsigned found = look_up(i);
        switch (classify(i)) {
        case 0:
            record(i);
            break;
        case 1:
            sum += (unsigned)rand();
            break;
        default:
            sink = i;
        }
        sum += count_digits(i) + found;
        sum = scramble(sum);
    }
    sink = (unsigned)sum;
    return 0;
}
