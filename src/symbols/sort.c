#include "symbols/sort.h"

#include "base/alloc.h"

#include <assert.h>

enum { DIGIT_BITS = 11, DIGITS = 1 << DIGIT_BITS };

/* One pass of a radix sort. Copying by words keeps a call to memcpy out of the loop. */
static void distribute(const char *from, char *to, size_t count, size_t size, unsigned shift) {
    size_t next[DIGITS] = {0};
    for (size_t i = 0; i < count; i++)
        next[(address_of_item(from, i, size) >> shift) % DIGITS]++;
    for (size_t digit = 0, sum = 0; digit < DIGITS; digit++) {
        size_t here = next[digit];
        next[digit] = sum;
        sum += here;
    }
    for (size_t i = 0; i < count; i++) {
        char *slot = to + next[(address_of_item(from, i, size) >> shift) % DIGITS]++ * size;
        for (size_t at = 0; at < size; at += 8)
            memcpy(slot + at, from + i * size + at, 8);
    }
}

void sort_by_address(void *items, size_t count, size_t item_size) {
    assert(item_size % 8 == 0);
    uint64_t varying = 0;
    bool is_sorted = true;
    for (size_t i = 1; i < count; i++) {
        uint64_t before = address_of_item(items, i - 1, item_size);
        uint64_t address = address_of_item(items, i, item_size);
        varying |= address ^ before;
        is_sorted &= before <= address;
    }
    if (is_sorted)
        return;
    char *spare = xreallocarray(NULL, count, item_size), *from = items, *to = spare;
    for (unsigned shift = 0; shift < 64; shift += DIGIT_BITS) {
        if ((varying >> shift) % DIGITS == 0)
            continue;
        distribute(from, to, count, item_size, shift);
        char *sorted = to;
        to = from;
        from = sorted;
    }
    if (from != items)
        memcpy(items, from, count * item_size);
    free(spare);
}
