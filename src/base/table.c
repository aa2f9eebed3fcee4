#include "base/table.h"

#include "base/alloc.h"

#include <assert.h>

struct table table_make(size_t key_size, size_t width) {
    return (struct table){.key_size = key_size, .width = width};
}

void table_free(struct table *table) {
    free(table->keys);
    free(table->values);
    hash_free(&table->index);
    *table = table_make(table->key_size, table->width);
}

size_t table_extend(struct table *table, size_t count) {
    size_t first = table->count;
    table->count += count;
    assert(table->count < UINT32_MAX);
    if (table->count > table->capacity) {
        table->keys = vec_grow(table->keys, &table->capacity, table->count, table->key_size);
        table->values = xreallocarray(table->values, table->capacity, table->width * 8);
    }
    return first;
}

uint32_t table_append(struct table *table, const void *key) {
    size_t row = table_extend(table, 1);
    memcpy(table->keys + row * table->key_size, key, table->key_size);
    memset(table_values(table, row), 0, table->width * 8);
    return (uint32_t)row;
}

static bool find_hashed(struct table *table, const void *key, uint64_t hash, uint32_t *row) {
    for (size_t i = table->index.count; i < table->count; i++)
        hash_insert(&table->index, hash_bytes(table_key(table, i), table->key_size), (uint32_t)i);
    struct hash_probe probe = hash_probe(&table->index, hash);
    while (hash_next(&table->index, &probe, row))
        if (memcmp(table_key(table, *row), key, table->key_size) == 0)
            return true;
    return false;
}

bool table_find(struct table *table, const void *key, uint32_t *row) {
    return find_hashed(table, key, hash_bytes(key, table->key_size), row);
}

uint32_t table_intern(struct table *table, const void *key) {
    uint64_t hash = hash_bytes(key, table->key_size);
    uint32_t row;
    if (find_hashed(table, key, hash, &row))
        return row;
    row = table_append(table, key);
    hash_insert(&table->index, hash, row);
    return row;
}

void table_truncate(struct table *table, size_t count) {
    assert(count <= table->count);
    hash_free(&table->index);
    table->count = table->capacity = count;
    table->keys = xreallocarray(table->keys, count, table->key_size);
    table->values = xreallocarray(table->values, count, table->width * 8);
}

void table_widen(struct table *table, size_t width) {
    assert(width >= table->width);
    int64_t *values = xcalloc(table->capacity, width * 8);
    for (size_t row = 0; row < table->count; row++)
        memcpy(values + row * width, table_values(table, row), table->width * 8);
    free(table->values);
    table->values = values;
    table->width = width;
}
