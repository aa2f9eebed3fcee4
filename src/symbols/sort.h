/* Sorting and searching of records whose first member is a uint64_t address. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* Stable, and linear in `count`. */
void sort_by_address(void *items, size_t count, size_t item_size);
#define VEC_SORT_BY_ADDRESS(vec) sort_by_address((vec)->items, (vec)->count, sizeof *(vec)->items)

static inline uint64_t address_of_item(const void *items, size_t index, size_t item_size) {
    uint64_t address;
    memcpy(&address, (const char *)items + index * item_size, sizeof address);
    return address;
}

/* How many of the sorted items have an address of at most `address`. */
static inline size_t count_up_to(const void *items, size_t count, size_t item_size,
                                 uint64_t address) {
    size_t low = 0;
    while (low < count) {
        size_t middle = low + (count - low) / 2;
        if (address_of_item(items, middle, item_size) <= address)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}
#define VEC_COUNT_UP_TO(vec, address)                                                              \
    count_up_to((vec)->items, (vec)->count, sizeof *(vec)->items, address)
