/* A stable counting sort, which also serves as an index from a key to its items. */
#pragma once

#include "base/arena.h"
#include "base/table.h"

/* The items with key k are order[first[k]] to order[first[k + 1] - 1]. */
struct buckets {
    uint32_t *first, *order;
};

/* Item i has the key at byte i * stride from `keys`. Keys of `key_count` or more are left out. */
struct buckets buckets_make(struct arena *arena, const uint32_t *keys, size_t stride,
                            size_t item_count, size_t key_count);

/* The rows of a table, by the uint32_t at `offset` in their keys. */
static inline struct buckets buckets_of_table(struct arena *arena, const struct table *table,
                                              size_t offset, size_t key_count) {
    const void *keys = table->count ? table->keys + offset : NULL;
    return buckets_make(arena, keys, table->key_size, table->count, key_count);
}

static inline size_t buckets_size(const struct buckets *buckets, size_t key) {
    return buckets->first[key + 1] - buckets->first[key];
}

static inline uint32_t *buckets_items(const struct buckets *buckets, size_t key) {
    return buckets->order + buckets->first[key];
}
