/* NEW's self cost by file, object, process, thread or part. Library code is never charged here. */
#pragma once

#include "views/functions.h"

/* In the order of GROUPING_CHOICES. The first four have headers of their own. */
enum grouping {
    BY_FUNCTION,
    BY_LINE,
    BY_LOOP,
    BY_DATA,
    BY_FILE,
    BY_OBJECT,
    BY_PROCESS,
    BY_THREAD,
    BY_PART,
    GROUPING_COUNT
};
#define GROUPING_CHOICES "function|line|loop|data|file|object|process|thread|part"

struct group_row {
    uint32_t id;      /* it holds for every event */
    const char *name; /* a path, or a command; may be empty */
    bool is_object;   /* the path is an object's: by file, that of code without a source */
    unit_id unit;     /* the first of the group's */
    struct figure self;
    /* Of a thread, if they are known: its start function, and the line that started it. */
    const char *start;
    struct source_line started_at;
};

struct group_table {
    VEC(struct group_row) rows;
    struct remainder_row rest;
};

/* At most `most` of those that reach `percent`, by cost or by name. The caller frees `rows` with
 * VEC_FREE(). */
struct group_table view_groups(struct view *v, enum grouping grouping, enum row_order order,
                               double percent, size_t most);
struct figure view_group_cost(struct view *v, enum grouping grouping, uint32_t id);
/* See view_speed(). */
double view_group_speed(struct view *v, enum grouping grouping, uint32_t id);
/* How many different processes, threads or parts the query's units have. */
size_t view_count_units(const struct view *v, enum grouping grouping);
