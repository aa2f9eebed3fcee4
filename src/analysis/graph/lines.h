/* Costs by source line, through inlining. */
#pragma once

#include "analysis/analysis.h"

/* A line, as a part of one node. The line that calls an inlined function has that function's cost
 * in its inclusive cost, just as if the call were real. */
struct line_cost {
    str_id file;   /* 0 if unknown */
    uint32_t line; /* 0 if unknown */
    uint32_t node; /* NO_NODE under LINES_JOINED */
    struct figures cost;
};

/* The calls that a line makes to one node, which may be inlined. */
struct line_call {
    str_id file;
    uint32_t line;
    uint32_t callee;
    uint32_t caller;     /* NO_NODE under LINES_JOINED */
    int64_t calls;       /* -1 if unknown */
    struct figures cost; /* only the inclusive cost has a meaning */
};

enum line_grouping {
    LINES_BY_NODE, /* a line has a row for each node that has code on it */
    LINES_JOINED   /* a line has one row: templates and lambdas on it are joined */
};

struct line_costs {
    VEC(struct line_cost) lines; /* by file id, line and node */
    VEC(struct line_call) calls; /* by file id, line, callee and caller */
    struct arena arena;
};

/* Takes in the lines of the nodes that `chosen` marks, or all of them if that is NULL. */
void line_costs_build(struct line_costs *costs, const struct analysis *a,
                      enum line_grouping grouping, const bool *chosen);
void line_costs_free(struct line_costs *costs);
