/* A stable counting sort, which also serves as an index from a key to its items. */
#pragma once

#include "analysis/cycles.h"
#include "base/arena.h"

/* The items with key k are order[first[k]] to order[first[k + 1] - 1]. */
struct buckets {
    uint32_t *first, *order;
};

/* Item i has the key at byte i * stride from `keys`. Keys of `key_count` or more are left out. */
struct buckets buckets_make(struct arena *arena, const uint32_t *keys, size_t stride,
                            size_t item_count, size_t key_count);

struct edge {
    uint32_t from, to;
};

/* Edges that start at `node_count` or above are left out. */
struct adjacency adjacency_make(struct arena *arena, const struct edge *edges, size_t edge_count,
                                size_t node_count);
