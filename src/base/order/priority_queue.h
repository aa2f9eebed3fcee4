/* A queue of numbered items that gives the heaviest first, and the lowest number among equals. All
 * zero is empty; VEC_FREE() frees it. */
#pragma once

#include "base/alloc.h"

struct weighted {
    int64_t weight;
    uint32_t item;
};

struct heap {
    struct weighted *items;
    size_t count, capacity;
};

void heap_push(struct heap *heap, int64_t weight, uint32_t item);
/* The heap must not be empty. */
struct weighted heap_pop(struct heap *heap);

/* The same order, for qsort(). */
int weighted_compare(const void *left, const void *right);
