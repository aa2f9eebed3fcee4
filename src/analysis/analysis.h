/* The folded function graph of a profile, on which arcprof's own reports stand.
 *
 * A node is a source function: its recursion levels, 'caller variants, `.cold` parts and compiler
 * clones are joined. The inlined copies of a function are a node of their own. An inclusive cost
 * counts an instruction once, so it never passes the total. Where the profile cannot settle it,
 * the figure is an upper bound and is marked as an estimate.
 *
 * Every array of costs has a value for each of the profile's events. The profile must outlive the
 * analysis and stay unchanged. Time and memory are linear in the profile. */
#pragma once

#include "model/profile.h"

/* A set of events: bit n stands for event n. */
typedef uint64_t event_set;

static inline bool event_set_has(event_set set, size_t event) {
    return set >> event & 1;
}

#define NO_NODE UINT32_MAX

struct figures {
    const int64_t *self, *inclusive;
    event_set estimated; /* the events whose inclusive cost is an estimate */
};

struct node {
    const char *name;          /* never empty */
    const char *file, *object; /* paths; empty if unknown */
    uint32_t line;
    func_id func; /* the chief symbol, or the inlined function */
    bool inlined, recursive;
    int64_t calls;       /* recursive ones too; -1 if unknown, as for every inlined node */
    struct figures cost; /* `self` leaves out the code that was inlined into the function */
    const int64_t *self_with_inlined; /* takes that code in, as Callgrind does */
};

/* All calls from one node to another. An arc to an inlined node stands for the inlining. */
struct node_arc {
    uint32_t caller, callee;
    int64_t calls; /* -1 if unknown */
    const int64_t *inclusive;
    const int64_t *raw; /* Callgrind's sum, which under recursion counts once for each open call */
    event_set estimated;
};

/* A place without its address. */
struct site {
    func_id func;
    inline_id frame;
    str_id file;
    uint32_t line;
    func_id callee; /* of a call */
};

struct analysis_options {
    const bool *units; /* which units to take in, by unit_id; NULL takes all. Must outlive it. */
    bool skip_arcs;    /* saves time, for a caller that needs neither arcs nor paths */
    /* Saves more, for a list of the top self costs: an inlined node whose self cost is below this
     * fraction of every total gets no inclusive cost, and is marked as estimated. */
    double least_inlined;
};

struct analysis {
    const struct profile *profile;
    const bool *units;
    size_t event_count;
    int64_t totals[PROFILE_MAX_EVENTS]; /* of the chosen units */

    VEC(struct node) nodes;
    VEC(struct node_arc) arcs; /* by caller, then callee */
    /* Node n makes arcs first_out[n] to first_out[n + 1] - 1, and is the callee of the arcs whose
     * numbers are in_arcs[first_in[n]] to in_arcs[first_in[n + 1] - 1]. */
    uint32_t *first_out, *first_in, *in_arcs;
    uint32_t *node_of_func; /* by func_id; NO_NODE where the chosen units never ran it */
    str_id *same_file;      /* by str_id: see analysis_file() */
    uint32_t main;          /* the program's main function, or NO_NODE */

    event_set with_inclusive; /* recorded on arcs or stacks; for the rest, inclusive is only self */
    event_set with_depths;    /* recursion levels tell the outermost call from the others */
    event_set with_stacks;    /* the stacks hold all of the cost */
    event_set trusted_stacks; /* and tell more than the arcs: a limit has cut few of them short */
    event_set whole_stacks;   /* and no recursion or limit has cut a caller out of them */
    event_set with_negatives; /* some cost is below 0, so a part may exceed the whole */

    struct table sites; /* site: a self cost for each event */
    struct table calls; /* site: ARC_CALLS, then ARC_INCLUSIVE for each event */

    struct hosts *hosts; /* private to src/analysis */
    struct arena arena;
};

/* `p` is finished. `options` may be NULL. */
void analysis_build(struct analysis *a, const struct profile *p,
                    const struct analysis_options *options);
void analysis_free(struct analysis *a);

static inline bool analysis_has_unit(const struct analysis *a, unit_id unit) {
    return !a->units || a->units[unit.index];
}

/* One id for all spellings of a file, such as `a/../util.h` and `util.h`. Sites and levels have it.
 */
static inline str_id analysis_file(const struct analysis *a, str_id file) {
    return a->same_file[file.index];
}

/* The node of the code at `frame` within the symbol `func`. A function that was inlined into
 * itself is still its own node. */
uint32_t analysis_node_at(const struct analysis *a, func_id func, inline_id frame);

/* Whether the call only carries on the same activation, in its `.cold` or `.part` piece. */
bool analysis_is_continuation(const struct analysis *a, const struct site *call);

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

typedef VEC(uint32_t) index_list;

/* Whether no other node calls it. */
bool analysis_is_root(const struct analysis *a, uint32_t node);
/* The costliest way that leads to `node`, as nodes from `main` (or else from a function that
 * nothing calls) down to `node` itself. The caller frees the list with VEC_FREE(). */
index_list analysis_path_to(const struct analysis *a, uint32_t node, size_t event);
