/* The one shape of all the page's tables: a key of four numbers, and the same figures for each of
 * the profiles shown. web/src/data.ts reads them. */
#pragma once

#include "base/table.h"
#include "render/json/json.h"

/* Which profile a figure belongs to. */
enum side_index { SIDE_NOW, SIDE_OLD, MAX_SIDES };

struct row_key {
    uint32_t func;
    uint32_t other; /* by table: the cycle, the callee, the parent frame or the file */
    uint32_t line, callee;
};

enum { TOTAL_IS_ESTIMATE = 1, MINE_IS_ESTIMATE = 2 };

struct row_figures {
    int64_t self, total;
    int64_t calls; /* -1 if unknown */
    int64_t mine;  /* self, with the library code that ran for it */
    int64_t estimates;
};

struct table rows_make(size_t side_count);

static inline size_t rows_side_count(const struct table *rows) {
    return rows->width * sizeof(int64_t) / sizeof(struct row_figures);
}

static inline const struct row_key *rows_key(const struct table *rows, size_t row) {
    return table_key(rows, row);
}

/* By side. */
static inline struct row_figures *rows_figures(const struct table *rows, size_t row) {
    return (struct row_figures *)table_values(rows, row);
}

/* These find or make the row, and return its number. */
uint32_t rows_add(struct table *rows, struct row_key key, size_t side, struct row_figures figures);
uint32_t rows_add_sides(struct table *rows, struct row_key key, const struct row_figures *sides);

/* How much a row matters: the size of its costs on all sides. */
int64_t rows_weight(const struct table *rows, size_t row);
/* Tells of each row whether it is among the `budget` heaviest, the earlier of equals first. The
 * caller frees the array. */
bool *rows_choose(const struct table *rows, size_t budget);

void rows_write(struct json *json, const char *name, const struct table *rows);
