/* A binary heap of numbered items that gives the heaviest first, and the lowest number among
 * equals. All zero is empty; VEC_FREE() frees it. */
#pragma once

#include "base/alloc.h"

struct weighted {
    int64_t weight;
    uint32_t item;
};

struct priority_queue {
    struct weighted *items;
    size_t count, capacity;
};

void priority_queue_push(struct priority_queue *queue, int64_t weight, uint32_t item);
/* The queue must not be empty. */
struct weighted priority_queue_pop(struct priority_queue *queue);

/* The same order, for qsort(). */
int weighted_compare(const void *left, const void *right);
