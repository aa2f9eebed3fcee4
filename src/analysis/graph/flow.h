/* Shares out costs from callees to callers, so that nothing is lost or counted twice whatever the
 * arcs claim. Private to src/analysis.
 *
 * The vertices of a cycle are taken together. A component's mass is its vertices' own cost and
 * what its edges to other components bring in. It is split among the edges that enter it, by their
 * weights, and what they do not claim makes it a root. */
#pragma once

#include "graph/cycles.h"

#define FLOW_SINK UINT32_MAX

struct flow_edge {
    uint32_t from, to; /* from FLOW_SINK: the share goes to no vertex */
    int64_t weight;
    int64_t share;  /* set by flow_solve(); 0 within a component */
    bool estimated; /* set too: the weights did not settle the share */
};

struct flow {
    struct components components;
    int64_t *mass, *root_share; /* by component */
    bool *doubtful;             /* by component: an estimate went into its mass */
};

/* `own_estimated` may be NULL. The arrays of the result live in `arena`; the caller frees its
 * components. */
struct flow flow_solve(const int64_t *own, const bool *own_estimated, size_t vertex_count,
                       struct flow_edge *edges, size_t edge_count, struct arena *arena);

/* amount * part / whole, which is just `amount` for all of the whole, and stays within 64 bits. */
static inline int64_t scaled(int64_t amount, int64_t part, int64_t whole) {
    if (part == whole || amount == whole)
        return part == whole ? amount : part;
    __int128 result = whole ? (__int128)amount * part / whole : 0;
    return result > INT64_MAX ? INT64_MAX : result < -INT64_MAX ? -INT64_MAX : (int64_t)result;
}

/* Hands out `amount` in proportion to weights that add up to `whole`, with no rounding lost. */
struct splitter {
    int64_t amount, whole;
    int64_t weight_given, amount_given;
};

static inline int64_t splitter_take(struct splitter *s, int64_t weight) {
    s->weight_given += weight;
    int64_t due = scaled(s->amount, s->weight_given, s->whole);
    int64_t share = due - s->amount_given;
    s->amount_given = due;
    return share;
}
