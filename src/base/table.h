/* Rows of a fixed-size key and some 64-bit values, numbered in order of arrival. Keys are compared
 * as bytes, so a key type must have no padding. Pointers into a table last until it next grows. */
#pragma once

#include "base/hash.h"

struct table {
    size_t key_size, width; /* bytes in a key; values in a row */
    size_t count, capacity;
    char *keys;
    int64_t *values;
    struct hash_index index; /* covers the first index.count rows, and catches up on demand */
};

struct table table_make(size_t key_size, size_t width);
void table_free(struct table *table);

/* Returns the row with this key, adding one with zero values if there is none. */
uint32_t table_intern(struct table *table, const void *key);
bool table_find(struct table *table, const void *key, uint32_t *row);
/* Adds a row with zero values and no look-up, so its key may repeat an earlier one. */
uint32_t table_append(struct table *table, const void *key);
/* Adds `count` rows whose keys and values the caller must fill in, and returns the first. */
size_t table_extend(struct table *table, size_t count);
/* Keeps the first `count` rows, whose keys may have been rewritten, and gives back the rest's
 * memory. */
void table_truncate(struct table *table, size_t count);
/* Gives every row more values, zero at first, after those it has. */
void table_widen(struct table *table, size_t width);

/* Adds the key unless a row has it, and tells whether it did. */
static inline bool table_add_new(struct table *table, const void *key) {
    size_t known = table->count;
    return table_intern(table, key) == known;
}

static inline const void *table_key(const struct table *table, size_t row) {
    return table->keys + row * table->key_size;
}

static inline int64_t *table_values(const struct table *table, size_t row) {
    return table->values + row * table->width;
}

/* table_append() for a hot loop, where `key_size` is a constant. Returns the row's values. */
static inline int64_t *table_append_sized(struct table *table, const void *key, size_t key_size) {
    if (table->count == table->capacity) {
        uint32_t row = table_append(table, key);
        return table_values(table, row);
    }
    memcpy(table->keys + table->count * key_size, key, key_size);
    int64_t *values = table_values(table, table->count++);
    if (table->width == 1)
        *values = 0;
    else
        memset(values, 0, table->width * sizeof *values);
    return values;
}

/* table_intern() for a large table whose keys come in groups, each with a small index of its own
 * that stays in the CPU's cache. Equal keys must come with one index. `key_size` is a constant. */
static inline uint32_t table_intern_grouped(struct table *table, struct hash_index *group,
                                            const void *key, size_t key_size) {
    uint64_t hash = hash_bytes(key, key_size);
    struct hash_probe probe = hash_probe(group, hash);
    uint32_t row;
    while (hash_next(group, &probe, &row))
        if (memcmp(table->keys + row * key_size, key, key_size) == 0)
            return row;
    row = (uint32_t)table->count;
    table_append_sized(table, key, key_size);
    hash_insert(group, hash, row);
    return row;
}
