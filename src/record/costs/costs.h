/* Costs by the code index's ids. The tables have rows only for what has a cost, so they are as
 * small as the code that ran, and a row index finds those rows without hashing. */
#pragma once

#include "record/costs/contexts/context_tree.h"

enum cost_table {
    TABLE_SELF,  /* by instruction: a cost for each event */
    TABLE_ARCS,  /* by arc: as a row of a profile's arcs */
    TABLE_JUMPS, /* by jump: how often it was taken */
    COST_TABLES,
};

/* The heap's events are a profile's last. Those before HEAP_FLOWS add up over time; the others are
 * levels at one moment. */
enum heap_event {
    HEAP_ALLOCS,
    HEAP_ALLOC_BYTES,
    HEAP_TEMPORARY_ALLOCS,
    HEAP_PEAK_BYTES,
    HEAP_LEAKED_BYTES,
    HEAP_EVENTS,
    HEAP_FLOWS = HEAP_PEAK_BYTES,
};

struct cost_tables {
    struct table of[COST_TABLES]; /* the keys are uint32_t */
    struct context_tree contexts;
    struct table data; /* see record/data/data_costs.h */
    /* Few rows have the heap's events, so those have tables of their own; NULL until needed. */
    struct cost_tables *heap;
    uint32_t origin[ORIGIN_CALLS]; /* the calling instructions that started the thread; then 0 */
    bool is_rough;                 /* some counts need not balance; see balance.h */
};

struct cost_tables cost_tables_make(size_t columns);
/* Leaves them empty and fit for use. */
void cost_tables_free(struct cost_tables *tables);
struct cost_tables *cost_tables_of_heap(struct cost_tables *tables);
size_t cost_tables_rows(const struct cost_tables *tables);
/* Adds the self costs to `totals`, by column. */
void cost_tables_sum(const struct cost_tables *tables, int64_t *totals);

static inline uint32_t cost_tables_id(const struct cost_tables *tables, enum cost_table kind,
                                      size_t row) {
    return ((const uint32_t *)(const void *)tables->of[kind].keys)[row];
}

/* A recursive arc's raw sum can pass any bound, so sums stop at the largest value. */
static inline void add_saturating(int64_t *sums, const int64_t *values, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (__builtin_add_overflow(sums[i], values[i], &sums[i]))
            sums[i] = INT64_MAX;
}

/* Serves one set of tables at a time. All zero is closed. */
struct row_index {
    struct cost_tables *tables;
    VEC(uint32_t) rows[COST_TABLES]; /* by id: the row plus 1, or 0 */
};

/* Both take time in proportion to the tables' rows. */
void row_index_open(struct row_index *rows, struct cost_tables *tables);
void row_index_close(struct row_index *rows);
void row_index_free(struct row_index *rows);

/* For row_index_at() alone. */
uint32_t row_index_add_row(struct row_index *rows, enum cost_table kind, uint32_t id);

static inline uint32_t row_index_find(const struct row_index *rows, enum cost_table kind,
                                      uint32_t id) {
    return id < rows->rows[kind].count ? rows->rows[kind].items[id] : 0;
}

/* The values under `id`, zero at first. They last until the table next grows. */
static inline int64_t *row_index_at(struct row_index *rows, enum cost_table kind, uint32_t id) {
    uint32_t row = row_index_find(rows, kind, id);
    row = row ? row : row_index_add_row(rows, kind, id);
    return table_values(&rows->tables->of[kind], row - 1);
}

/* Adds a whole row. */
static inline void row_index_add(struct row_index *rows, enum cost_table kind, uint32_t id,
                                 const int64_t *values) {
    add_saturating(row_index_at(rows, kind, id), values, rows->tables->of[kind].width);
}

/* Adds `from` into `into`, and empties it. The row index is closed before and after. */
void cost_tables_move(struct cost_tables *into, struct cost_tables *from, struct row_index *rows,
                      size_t context_limit);
/* Appends the rows to the profile, in order of function and address. If it `empties` the tables, it
 * does so as early as it can. */
void cost_tables_publish(struct cost_tables *tables, struct publication to, struct row_index *rows,
                         bool empties);
