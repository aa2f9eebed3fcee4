/* Costs by source line, through inlining. */
#pragma once

#include "analysis/analysis.h"

/* The line that calls an inlined function has that function's cost in its inclusive cost, just as
 * if the call were real. */
struct line_cost {
    str_id file;   /* 0 if unknown */
    uint32_t line; /* 0 if unknown */
    uint32_t node; /* of several, the one with the costliest code there */
    struct figures cost;
    uint32_t first_call, call_count;
};

/* The calls that a line makes to one node, which may be inlined. */
struct line_call {
    str_id file;
    uint32_t line;
    uint32_t caller, callee;
    int64_t calls; /* -1 if unknown */
    bool calls_estimated;
    struct figures cost;          /* only the inclusive cost has a meaning */
    const struct member *members; /* private: what an inlined call is made of */
    size_t member_count;
};

/* All zero is empty. Each function below adds lines, by file id and line, after those it has. */
struct line_costs {
    VEC(struct line_cost) lines;
    VEC(struct line_call) calls; /* by line, then callee */
    struct arena arena;
};

/* The lines of some nodes taken as one, which the first stands for. The time follows their size. */
void line_costs_of_nodes(struct line_costs *costs, const struct analysis *a, const uint32_t *nodes,
                         size_t count);
/* The lines of the inlined copies that a call stands for: parts of that call's cost. */
void line_costs_of_call(struct line_costs *costs, const struct analysis *a,
                        const struct line_call *call);
/* One inlined call in one function's machine code. */
struct inlined_copy {
    uint32_t holder;
    inline_id frame;
};

/* Adds those that a call stands for to a table of them. */
void line_call_list_copies(const struct analysis *a, const struct line_call *call,
                           struct table *copies);
/* The lines of the nodes that `chosen` marks, or of all if that is NULL, with one row for each:
 * templates and lambdas on a line are joined. `event` chooses the node that stands for them. */
void line_costs_joined(struct line_costs *costs, const struct analysis *a, const bool *chosen,
                       size_t event);
void line_costs_free(struct line_costs *costs);

/* A line's own cost in one node and one event. */
struct line_self {
    struct level at;
    int64_t cost;
    bool estimated;
};

typedef VEC(struct line_self) line_self_list;

/* Quicker than the above: adds those of a node's lines that have a self cost. */
void line_costs_add_self(line_self_list *list, const struct analysis *a, uint32_t node,
                         size_t event);

/* For each of a node's arcs, by its number: the line whose calls have the largest raw sum. */
void line_costs_of_arcs(const struct analysis *a, uint32_t node, size_t event, struct level *lines);
