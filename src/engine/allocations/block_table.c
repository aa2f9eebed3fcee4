#include "engine/allocations/block_table.h"

#include "protocol/checks.h"

#include <sys/mman.h>

enum { FIRST_CAPACITY = 1 << 10, NEIGHBOURHOOD = 256, SMALLEST_BLOCK = 16 };

/* Blocks that lie side by side are mostly made and freed together, so their rows are close too. */
static size_t home_of(const struct block_table *table, uint64_t start, uint32_t tag) {
    uint64_t hash = (start / NEIGHBOURHOOD ^ (uint64_t)tag << 32) * CODED_ONE;
    return ((hash >> __builtin_clzl(table->capacity) >> 1) +
            start % NEIGHBOURHOOD / SMALLEST_BLOCK) &
           (table->capacity - 1);
}

static struct live_block *probe(const struct block_table *table, uint64_t start, uint32_t tag) {
    for (size_t at = home_of(table, start, tag);; at = (at + 1) & (table->capacity - 1)) {
        struct live_block *row = &table->rows[at];
        if (!row->start || (row->start == start && row->tag == tag))
            return row;
    }
}

static void grow(struct block_table *table) {
    struct block_table old = *table;
    table->capacity = MAX(2 * old.capacity, FIRST_CAPACITY);
    table->rows = pages_map(table->capacity * sizeof *table->rows);
    SYS(madvise, table->rows, table->capacity * sizeof *table->rows, MADV_HUGEPAGE);
    for (size_t at = 0; at < old.capacity; at++)
        if (old.rows[at].start)
            *probe(table, old.rows[at].start, old.rows[at].tag) = old.rows[at];
    if (old.rows)
        pages_unmap(old.rows, old.capacity * sizeof *old.rows);
}

struct live_block *block_table_find(struct block_table *table, uint64_t start, uint32_t tag) {
    if (table->count >= table->capacity / 2)
        grow(table);
    return probe(table, start, tag);
}

void block_table_prefetch(const struct block_table *table, uint64_t start, uint32_t tag) {
    if (!table->rows)
        return;
    const char *home = (const char *)&table->rows[home_of(table, start, tag)];
    __builtin_prefetch(home);
    __builtin_prefetch(home + HOST_LINE); /* a search, or a removal, mostly goes on a little */
}

void block_table_fill(struct block_table *table, struct live_block *row, struct live_block block) {
    table->count += !row->start;
    *row = block;
}

/* Later rows move into the hole if their search would pass it, so that none needs a tombstone. */
void block_table_remove(struct block_table *table, struct live_block *row) {
    size_t mask = table->capacity - 1, hole = (size_t)(row - table->rows);
    for (size_t at = (hole + 1) & mask; table->rows[at].start; at = (at + 1) & mask) {
        size_t home = home_of(table, table->rows[at].start, table->rows[at].tag);
        if (((at - home) & mask) >= ((at - hole) & mask)) {
            table->rows[hole] = table->rows[at];
            hole = at;
        }
    }
    table->rows[hole].start = 0;
    table->count--;
}
