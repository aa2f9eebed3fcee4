/* The steps of filter_analysis(). Private to src/analysis/filter. */
#pragma once

#include "analysis/filter/filter.h"
#include "analysis/graph/flow.h"
#include "analysis/stacks/stacks.h"

struct filterer {
    const struct analysis *from;
    struct analysis *to;
    const bool *matched;
    bool keeps_matches;
    struct arena scratch;

    /* By row of the tables of `from`. */
    bool *site_matches;     /* it lies in a match */
    int64_t *sites, *calls; /* what is kept of the values */
    struct guesses guesses;
};

bool filter_site_matches(const struct filterer *f, const struct site *site);

/* A graph of funcs, for the cost that no stack places. */
struct filter_graph {
    const struct table *calls; /* keys */
    double *weights;           /* by call */
    /* By func: the size of its own cost inside a match and outside one. */
    double *matching, *other;
    /* By func: how much its unrecorded contexts hold, in contexts below a match and in others. */
    double *unrecorded_under, *unrecorded_other;
};

/* By func, from 0 to 1. */
struct filter_parts {
    double *under;    /* how much of it runs below a match */
    double *reaching; /* how much of its inclusive cost is in or below one */
};

/* The weights start at 0. */
struct filter_graph filter_graph_make(const struct filterer *f, const struct table *calls,
                                      struct arena *arena);
struct filter_parts filter_graph_solve(const struct filterer *f, const struct filter_graph *graph,
                                       struct arena *arena);
/* How much of a call's cost is in or below a match. */
double filter_part_of_call(const struct filterer *f, const struct filter_parts *parts,
                           const struct site *call);
/* The same for its count: a call that leads to a match stays a whole call. */
double filter_part_of_count(const struct filterer *f, const struct filter_parts *parts,
                            const struct site *call);

static inline double filter_kept(const struct filterer *f, double matching) {
    return f->keeps_matches ? matching : 1 - matching;
}

static inline bool is_fraction(double part) {
    return part > 0 && part < 1;
}

static inline int64_t take(struct splitter *splitter, int64_t cost) {
    return splitter->amount ? splitter_take(splitter, cost) : 0;
}

static inline bool is_partial(const struct splitter *splitter) {
    return splitter->amount && splitter->amount != splitter->whole;
}

int64_t filter_scale(int64_t value, double part);

/* Whether the stacks can tell what lies below the matches. */
bool filter_can_use_stacks(const struct filterer *f);
/* Fills `sites`, `calls` and `guesses`, and returns the stacks that are left, with their rows not
 * yet mapped. */
struct stacks *filter_by_stacks(struct filterer *f);
/* Fills `calls` and their guesses from the stacks that are left. `parts` are by event. */
void filter_calls(struct filterer *f, const struct stacks *kept, const struct filter_parts *parts);
