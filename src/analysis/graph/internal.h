/* What the files of the analysis share among themselves. */
#pragma once

#include "analysis/graph/unit_rows.h"
#include "graph/cycles.h"

#define NO_ROW UINT32_MAX

/* In the order in which they choose their holder. */
enum piece { PIECE_WHOLE, PIECE_CLONE, PIECE_PART, PIECE_COLD };

enum { USED_AS_SYMBOL = 1, USED_INLINED = 2 };

/* By func_id. A narrowed analysis shares the whole one's. */
struct naming {
    uint8_t *use, *piece;
    uint32_t *name; /* the same number for the same name, less any clone suffix */
    uint32_t *inlined_node;
    func_id *plain; /* one func for all recursion levels and 'caller variants of a symbol */
};

/* How far a filter had to guess the number of calls that it kept. */
enum call_guess { CALLS_EXACT, CALLS_GUESSED_BY_ARC, CALLS_GUESSED };

/* Where a filter had to guess what it kept. All are NULL in an analysis without a filter. */
struct guesses {
    event_set *sites, *calls; /* by row */
    uint8_t *call_counts;     /* by row of `calls`: an enum call_guess */
    event_set *holders; /* the sum of a holder's sites, which may be exact where they are not */
    bool *levels;       /* by holder: how its cost splits among its recursion levels */
    event_set units;    /* how the total splits among the units */
};

/* What the arcs tell of recursion. */
struct recursion {
    struct components components; /* of the calls between holders */
    struct adjacency condensed;   /* the calls between components */
    int64_t *totals; /* by component and event: its inclusive cost, since nothing leads back in */
    bool *outermost; /* by func_id: activations of a holder's outermost funcs never lie in each
                        other */
};

struct analysis_state {
    struct naming naming;
    struct guesses guesses;
    struct recursion recursion;
    run_list runs[UNIT_TABLE_COUNT]; /* empty under a filter */

    event_set with_arcs;          /* the arcs have inclusive costs */
    event_set with_depths;        /* and recursion levels tell the outermost call from the others */
    event_set without_nesting;    /* but see lacks_nested_costs() */
    event_set with_shares;        /* the source shared out inclusive costs among callers */
    event_set stacks_by_function; /* the stacks tell only a row's func, and not its line */
    event_set estimated_self;     /* the source says so */

    struct stacks *stacks;     /* NULL if no event has them */
    struct members *members;   /* see graph/members.h */
    struct measurer *measurer; /* the scratch space of graph/inclusive.c */
};

static inline event_set site_guesses(const struct analysis *a, size_t row) {
    return a->state->guesses.sites ? a->state->guesses.sites[row] : 0;
}

/* All events if the func has one of the flags; else none. */
static inline event_set share_guesses(const struct analysis *a, func_id func, uint32_t flags) {
    return profile_func(a->profile, func)->flags & flags ? ~(event_set)0 : 0;
}

static inline event_set call_guesses(const struct analysis *a, size_t row) {
    return a->state->guesses.calls ? a->state->guesses.calls[row] : 0;
}

static inline enum call_guess call_count_guess(const struct analysis *a, size_t row) {
    return a->state->guesses.call_counts ? a->state->guesses.call_counts[row] : CALLS_EXACT;
}

static inline event_set holder_guesses(const struct analysis *a, uint32_t holder) {
    return a->state->guesses.holders ? a->state->guesses.holders[holder] : 0;
}

/* Finds or makes rows of a table of sites, with a small index for each func. */
struct site_finder {
    struct table *table;
    struct hash_index *by_func;
    size_t func_count;
    uint32_t last;
};

static inline struct site_finder site_finder_make(const struct analysis *a, struct table *table) {
    size_t count = a->profile->funcs.count;
    return (struct site_finder){table, xcalloc(count, sizeof(struct hash_index)), count, NO_ROW};
}

/* Rows by instruction come in runs of one line, which spares most look-ups. */
static inline uint32_t site_finder_row(struct site_finder *f, struct site site) {
    if (f->last == NO_ROW || memcmp(table_key(f->table, f->last), &site, sizeof site) != 0)
        f->last = table_intern_grouped(f->table, &f->by_func[site.func.index], &site, sizeof site);
    return f->last;
}

static inline void site_finder_free(struct site_finder *f) {
    hash_free_each(f->by_func, f->func_count);
    free(f->by_func);
}

/* Starts an analysis with the nodes of `from` and empty tables. */
void analysis_begin_like(struct analysis *a, const struct analysis *from);
/* Works out the totals and the nodes' costs from the tables and the stacks. */
void analysis_measure(struct analysis *a);

/* Fills `same_file`. */
void files_match(struct analysis *a);
/* Fills the naming's `plain`. */
void nodes_find_plain_funcs(struct analysis *a);
/* Makes the nodes, without costs, for the funcs that `use` marks. */
void nodes_make(struct analysis *a);

/* Whether a call is from one inner activation to another. */
static inline bool analysis_is_nested(const struct analysis *a, const struct site *call) {
    return profile_func(a->profile, call->func)->depth > 0 &&
           profile_func(a->profile, call->callee)->depth > 0;
}
