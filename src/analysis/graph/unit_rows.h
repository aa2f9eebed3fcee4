/* The rows of a profile's tables that belong to an analysis's units. One unit's rows lie together
 * as a rule, so finding them takes time for each run of rows and not for each row. */
#pragma once

#include "analysis/analysis.h"

enum unit_table { ROWS_SELF, ROWS_ARCS, ROWS_STACK_SELF, ROWS_STACK_CALLS, UNIT_TABLE_COUNT };

struct row_run {
    uint32_t first, end;
    unit_id unit;
};

typedef VEC(struct row_run) run_list;

/* Fills the `runs` of a whole analysis, or chooses those of a narrowed one from `whole`. */
void unit_rows_index(struct analysis *a);
void unit_rows_choose(struct analysis *a, const struct analysis *whole);

/* A loop that `continue` works in, but not `break`. */
#define FOR_EACH_UNIT_ROW(row, a, table)                                                           \
    for (size_t run_ = 0; run_ < (a)->state->runs[table].count; run_++)                            \
        for (size_t row = (a)->state->runs[table].items[run_].first,                               \
                    end_ = (a)->state->runs[table].items[run_].end;                                \
             (row) < end_; (row)++)
