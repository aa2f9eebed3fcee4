/* The folded function graph of a profile, on which arcprof's own reports stand.
 *
 * A node is a source function: its recursion levels, 'caller variants, `.cold` parts and compiler
 * clones are joined. The inlined copies of a function are a node of their own; a holder is a node
 * that has machine code of its own. An inclusive cost counts an instruction once. Where the profile
 * cannot settle it, the figure is an upper bound and is marked as an estimate.
 *
 * Every array of costs has a value for each of the profile's events. The profile must outlive the
 * analysis and stay unchanged. Time and memory are linear in the profile. Not thread-safe, even
 * where it is const. */
#pragma once

#include "model/profile.h"

/* A set of events: bit n stands for event n. */
typedef uint64_t event_set;

static inline bool event_set_has(event_set set, size_t event) {
    return set >> event & 1;
}

static inline event_set event_set_if(bool condition, size_t event) {
    return (event_set)condition << event;
}

#define NO_NODE UINT32_MAX

struct figures {
    const int64_t *self, *inclusive;
    event_set estimated;      /* the events whose inclusive cost is an estimate */
    event_set self_estimated; /* and whose self cost is */
};

struct node {
    const char *name;          /* never empty */
    const char *file, *object; /* paths; empty if unknown */
    uint32_t line;
    func_id func; /* the chief symbol, or the inlined function */
    bool inlined, recursive;
    bool ran; /* false only in a narrowed analysis, which has no costs for it then */
    bool calls_estimated;
    int64_t calls;       /* recursive ones too; -1 if unknown, as for every inlined node */
    struct figures cost; /* `self` leaves out the code that was inlined into the function */
    const int64_t *self_with_inlined; /* takes that code in, as Callgrind does */
    event_set with_inlined_estimated;
};

/* All calls from one node to another. An arc to an inlined node stands for the inlining. */
struct node_arc {
    uint32_t caller, callee;
    int64_t calls; /* -1 if unknown */
    const int64_t *inclusive;
    const int64_t *raw; /* Callgrind's sum, which under recursion counts once for each open call */
    event_set estimated;
    bool calls_estimated;
};

/* A place without its address. */
struct site {
    func_id func;
    inline_id frame;
    str_id file;
    uint32_t line;
    func_id callee; /* of a call */
};

struct analysis {
    const struct profile *profile;
    const bool *units; /* those taken in, by unit_id; NULL for all */
    bool is_filtered;  /* see filter/filter.h */
    size_t event_count;
    int64_t totals[PROFILE_MAX_EVENTS];
    int64_t sizes[PROFILE_MAX_EVENTS]; /* the totals, with every cost below 0 taken as above */

    VEC(struct node) nodes;
    uint32_t holder_count;  /* the holders are the first nodes */
    uint32_t *node_of_func; /* by func_id; NO_NODE if it never ran */
    str_id *same_file;      /* by str_id: see analysis_file() */
    uint32_t main;          /* the program's main function, or NO_NODE */

    /* Made by analysis_add_arcs(). Node n makes arcs first_out[n] to first_out[n + 1] - 1, and is
     * the callee of those numbered in_arcs[first_in[n]] to in_arcs[first_in[n + 1] - 1]. */
    VEC(struct node_arc) arcs; /* by caller, then callee */
    uint32_t *first_out, *first_in, *in_arcs;

    event_set with_inclusive;   /* on arcs or stacks; for the rest, inclusive is only self */
    event_set with_stacks;      /* the stacks hold all of the cost */
    event_set with_negatives;   /* some cost is below 0, so a part may exceed the total */
    event_set estimated_totals; /* in the profile already, or since a filter had to guess */

    struct table sites; /* site: a self cost for each event */
    struct table calls; /* site: ARC_CALLS, then ARC_INCLUSIVE for each event */

    struct analysis_state *state; /* private to src/analysis */
    struct arena arena;
};

/* `p` is finished. */
void analysis_build(struct analysis *a, const struct profile *p);
/* Takes in only some units, by unit_id. The nodes keep their numbers. `whole` and `units` must
 * outlive the result. */
void analysis_narrow(struct analysis *a, const struct analysis *whole, const bool *units);
/* Does nothing the second time. */
void analysis_add_arcs(struct analysis *a);
void analysis_free(struct analysis *a);

static inline bool analysis_has_unit(const struct analysis *a, unit_id unit) {
    return !a->units || a->units[unit.index];
}

/* One id for all spellings of a file, such as `a/../util.h` and `util.h`. Sites and levels have it.
 */
static inline str_id analysis_file(const struct analysis *a, str_id file) {
    return a->same_file[file.index];
}

static inline const struct site *site_at(const struct table *table, size_t row) {
    return table_key(table, row);
}

/* `func` is a symbol that ran. */
static inline uint32_t holder_of(const struct analysis *a, func_id func) {
    return a->node_of_func[func.index];
}

/* The node of the code at `frame` within the symbol `func`. A function that was inlined into
 * itself is still its own node. */
uint32_t analysis_node_at(const struct analysis *a, func_id func, inline_id frame);

/* Whether the call only carries on the same activation, in its `.cold` or `.part` piece. */
bool analysis_is_continuation(const struct analysis *a, const struct site *call);
/* Whether it does so from a copy of the function's start that was inlined into another function. */
bool analysis_continues_inlined(const struct analysis *a, const struct site *call);

/* One level of a site's chain of inlined calls. */
struct level {
    uint32_t node;
    str_id file;
    uint32_t line;
};

/* Levels between the innermost MAX_LEVELS - 1 and the symbol's own are left out. */
enum { MAX_LEVELS = 256 };

/* Fills `levels` from the innermost inlined function out to the symbol, and returns how many. */
size_t analysis_levels(const struct analysis *a, const struct site *site, struct level *levels);

/* Orders nodes by name, file, object and inlining: the tie-break of every sorted list. */
int analysis_compare_nodes(const struct node *left, const struct node *right);

/* The inclusive cost of some nodes together, which is less than their sum if one runs in another.
 */
int64_t analysis_joint_inclusive(const struct analysis *a, const uint32_t *nodes, size_t count,
                                 size_t event, bool *estimated);

/* The events in which a row of `sites` is an estimate. */
event_set analysis_site_estimated(const struct analysis *a, size_t row);

/* Why some of an event's figures may be estimates: a clause that ends in a full stop. */
const char *analysis_explain_estimates(const struct analysis *a, size_t event);

typedef VEC(uint32_t) index_list;

/* These need the arcs. */

/* The arc from one node to another, or NULL. */
const struct node_arc *analysis_find_arc(const struct analysis *a, uint32_t caller,
                                         uint32_t callee);
/* Whether no other node calls it. */
bool analysis_is_root(const struct analysis *a, uint32_t node);
/* The costliest way that leads to `node`, as nodes from `main` (or else from a function that
 * nothing calls) down to `node` itself. The caller frees the list with VEC_FREE(). */
index_list analysis_path_to(const struct analysis *a, uint32_t node, size_t event);
