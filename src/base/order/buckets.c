#include "base/order/buckets.h"

static uint32_t key_at(const uint32_t *keys, size_t stride, size_t item) {
    return keys[item * (stride / sizeof *keys)];
}

struct buckets buckets_make(struct arena *arena, const uint32_t *keys, size_t stride,
                            size_t item_count, size_t key_count) {
    /* Counting two places up leaves each key's cursor one place up, where it ends as the start of
     * the next key. */
    struct buckets b = {arena_alloc(arena, key_count + 2, sizeof *b.first),
                        arena_alloc(arena, item_count, sizeof *b.order)};
    for (size_t i = 0; i < item_count; i++)
        if (key_at(keys, stride, i) < key_count)
            b.first[key_at(keys, stride, i) + 2]++;
    for (size_t key = 2; key < key_count + 2; key++)
        b.first[key] += b.first[key - 1];
    for (size_t i = 0; i < item_count; i++)
        if (key_at(keys, stride, i) < key_count)
            b.order[b.first[key_at(keys, stride, i) + 1]++] = (uint32_t)i;
    return b;
}
