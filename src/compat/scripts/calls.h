/* The calls between the rows of a sheet, and inclusive costs, for callgrind_annotate. */
#pragma once

#include "compat/scripts/sheet.h"

struct edge_key {
    uint32_t caller, callee; /* rows */
    /* The callee's full path, as an id of the profile, where Valgrind's script shows that rather
     * than the row's shorter one; else 0. */
    str_id full_path;
};

struct row_facts {
    func_id func;
    uint32_t home;      /* the row of the file that the function starts in */
    const char *object; /* NULL but for a home row */
    bool is_listed;     /* it has a place in the table of functions */
    bool has_costs;
    bool is_bounded; /* recursion runs through it, so no call of it is shown to cost more */
};

struct calls {
    struct sheet_source *source;
    VEC(struct row_facts) rows;
    struct table edges; /* edge_key: ARC_CALLS, then ARC_INCLUSIVE for each event */
    uint32_t *edge_of_arc;
    struct buckets by_caller, by_callee; /* edges by row */
    struct buckets by_file; /* the profile's arcs by the sheet's file; made on demand */
};

/* `source` is loaded, and outlives `calls`. With `inclusive`, the costs of the sheet's rows are
 * replaced by inclusive ones. */
void calls_build(struct calls *calls, struct sheet_source *source, bool inclusive);
void calls_free(struct calls *calls);

static inline const struct edge_key *calls_edge(const struct calls *calls, size_t edge) {
    return table_key(&calls->edges, edge);
}

struct line_call_key {
    uint32_t line, edge;
};

/* The calls made from one file: line_call_key, with the values of an edge. Where functions share a
 * line, Valgrind's script takes the calls of the first alone; so does this, and sets `*left_out`.
 * The caller frees the table. */
struct table calls_from_file(struct calls *calls, str_id file, bool *left_out);

/* Between calls.c and inclusive.c. */
void calls_make_inclusive(struct calls *calls);
/* Lowers the costs among the `values` of a call to what the callee costs in all. */
void calls_bound(const struct calls *calls, uint32_t callee, int64_t *values);
