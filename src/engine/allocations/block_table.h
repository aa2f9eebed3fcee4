/* A hash table of the program's live blocks. Unlike the engine's maps it can lose rows, and needs
 * nothing of the engine's heap, so a helper may use it. All zero is empty. */
#pragma once

#include "engine/runtime/base/runtime.h"

struct live_block {
    uint64_t start; /* with `tag`, the key; never 0 */
    uint32_t tag;
    uint32_t stack;
    uint64_t size : 48;
    uint64_t owner : 16; /* see ledger.h */
};

struct block_table {
    struct live_block *rows;
    size_t count, capacity;
};

/* The row of this key, or else an empty one, whose `start` is 0. It lasts until the next call. */
struct live_block *block_table_find(struct block_table *table, uint64_t start, uint32_t tag);
/* Starts to bring that row into the CPU's cache. */
void block_table_prefetch(const struct block_table *table, uint64_t start, uint32_t tag);
/* These take a row that has just been found. */
void block_table_fill(struct block_table *table, struct live_block *row, struct live_block block);
void block_table_remove(struct block_table *table, struct live_block *row);
