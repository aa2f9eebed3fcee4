/* Changing the sum of some rows of a table, where it is not known which of them has changed. */
#pragma once

#include "base/alloc.h"
#include "base/table.h"

struct row_change {
    uint32_t row;
    int64_t amount;
};

struct row_groups {
    struct table *rows;
    struct table groups;            /* a key like those of the rows: its last row, plus one */
    VEC(uint32_t) earlier;          /* by row: the one before it in its group, plus one */
    VEC(struct row_change) changed; /* by the last row_groups_change() */
};

struct row_groups row_groups_make(struct table *rows, size_t key_size);
void row_groups_add(struct row_groups *g, const void *group, uint32_t row);
/* Shares `amount` among the group's rows in proportion to their values in the column. None goes
 * below 0. A group without rows gets one, with the group's key. */
void row_groups_change(struct row_groups *g, const void *group, size_t column, int64_t amount);
/* Frees `g`, and drops the rows that are all 0. */
void row_groups_finish(struct row_groups *g);

void table_drop_empty_rows(struct table *table);
