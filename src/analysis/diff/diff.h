/* What changed between two profiles, for one event that both have.
 *
 * Functions are matched by name, whatever their folders, lines, Rust hashes, clone suffixes,
 * inlining and the C library's choice of a CPU variant. Each function gets a share of the total
 * change, and the shares add up to it exactly. All that is passed in must outlive the result. */
#pragma once

#include "analysis/stacks/mine.h"
#include "base/order/buckets.h"

enum side { OLD, NEW, SIDES };

#define NO_FUNCTION UINT32_MAX

enum cause {
    CAUSE_NONE, /* its share did not change */
    CAUSE_MORE_CALLS,
    CAUSE_FEWER_CALLS,
    CAUSE_DEARER_CALLS,
    CAUSE_CHEAPER_CALLS,
    CAUSE_COSTS_MORE, /* these two claim no cause, for want of call counts to go by */
    CAUSE_COSTS_LESS,
    CAUSE_APPEARED,
    CAUSE_WENT,
    CAUSE_OTHER_ROUTINE, /* the library chose another CPU variant */
    CAUSE_IN_CALLEES, /* these two are for people: its share is the same, its inclusive cost not */
    CAUSE_IN_CALLERS,
    CAUSE_COUNT
};

/* A function in one of the profiles: the sum of its nodes, inlined and not. All 0 if absent. */
struct diff_figures {
    const struct node *node; /* the costliest of them; NULL if the profile lacks the function */
    int64_t calls;           /* -1 if unknown */
    int64_t self, inclusive;
    int64_t share; /* its self cost, with or without library code: see `charges_libraries` */
    int64_t
        iterations; /* the turns of a harness's timed loop in it; -1 if unknown, 0 without one */
    bool iterations_estimated;
    uint32_t inlined_copies;
    bool calls_estimated; /* those of inlined copies are worked out from the jumps */
    bool self_estimated, inclusive_estimated, share_estimated;
    bool only_inlined;
};

struct diff_function {
    const char *name;
    struct diff_figures in[SIDES];
    int64_t change;     /* of its share */
    int64_t from_calls; /* the part of `change` that the number of calls explains */
    enum cause cause;
    bool is_library; /* its cost is in the shares of the user's functions */
    /* For a function that only one profile has, when the other does not record inlining: a caller
     * whose own cost moved the other way, and which took over its share. Else NO_FUNCTION. */
    uint32_t inlined_into;
    uint32_t took_in; /* the costliest function that names this one there, or NO_FUNCTION */
};

struct diff_arc {
    uint32_t caller, callee; /* functions */
};
/* The values of a row of `arcs`; add the side. */
enum { DIFF_ARC_CALLS = 0, DIFF_ARC_INCLUSIVE = SIDES, DIFF_ARC_WIDTH = 2 * SIDES };

/* Which nodes of two profiles are one function, and how far the profiles can be compared. It holds
 * for every event, and for every analysis narrowed from the two. */
struct matching {
    const struct analysis *wholes[SIDES];
    VEC(const char *) names; /* by function: without what differs from build to build */
    uint32_t *function_of_node[SIDES];
    struct buckets nodes[SIDES]; /* by function */
    bool *runs_other_routine;    /* by function: the C library chose another CPU variant */
    /* A library function whose own code differs counts as the user's, so that it keeps its cost. */
    struct owner owners[SIDES];

    VEC(const char *) warnings;     /* sentences: the profiles' own, and why they may not compare */
    const char *command_warning;    /* that of `warnings` which says that the commands differ */
    struct table changed_libraries; /* the paths, as pointers, of system libraries that differ */
    struct arena arena;
};

/* `ownership` may be NULL. */
void matching_build(struct matching *m, const struct analysis *old, const struct analysis *current,
                    const struct ownership *ownership);
void matching_free(struct matching *m);

struct diff {
    const struct matching *matching;
    const struct analysis *analyses[SIDES];
    const char *event_name;
    size_t event[SIDES];
    int64_t totals[SIDES];

    VEC(struct diff_function) functions; /* one that ran on neither side has no node */
    index_list changed;                  /* the functions with a change, the largest first */
    struct table arcs;                   /* diff_arc */
    struct buckets arcs_by_caller, arcs_by_callee;

    /* Library code is in the share of the user's nearest function, unless the library itself
     * differs. This is turned off where much of the change is outside the user's code. */
    bool charges_libraries;
    struct my_code mine[SIDES]; /* if it is on */

    const char *sampling_warning; /* or NULL */
    struct arena arena;
};

/* The event that both profiles have and that is best to compare by, or NULL with an error that
 * names them as `old_name` and `new_name`. */
const char *diff_choose_event(const struct profile *old, const char *old_name,
                              const struct profile *current, const char *new_name,
                              struct error *err);

/* Both analyses have their arcs and the event. `by_self` never charges library code to the user's
 * functions. */
void diff_build(struct diff *d, const struct matching *matching,
                const struct analysis *const analyses[SIDES], const char *event, bool by_self);
void diff_free(struct diff *d);

/* The inclusive cost of a function, for any event of that side's profile. */
int64_t diff_inclusive(const struct diff *d, uint32_t function, enum side side, size_t event,
                       bool *estimated);

/* The functions below `function` whose shares changed, the largest change first, as far as calls
 * whose cost changed lead. The caller frees the list with VEC_FREE(). */
index_list diff_changes_below(const struct diff *d, uint32_t function);

/* Whether the function is one of the C library's string routines, whose cost depends on where their
 * data lies. */
bool diff_is_string_routine(const struct diff *d, uint32_t function);

/* The functions from `main` down to `function`, by the calls whose cost changed most in the way
 * that the function's did. The caller frees the list with VEC_FREE(). */
index_list diff_path_to(const struct diff *d, uint32_t function);

/* The row of `arcs` from `function` to the library function that explains most of its change, if
 * one explains at least a quarter; else NO_FUNCTION. */
uint32_t diff_library_arc(const struct diff *d, uint32_t function);

/* The same for any callee, and the change of the function's inclusive cost. */
uint32_t diff_chief_arc(const struct diff *d, uint32_t function);

/* "more calls", "dearer calls", ... */
const char *diff_cause_text(enum cause cause);

/* new - old, kept within 64 bits. */
static inline int64_t diff_change(int64_t old, int64_t current) {
    return saturated_sum(current, -old);
}

/* The node to take a function's file, line and object from; NULL if it ran on neither side. */
static inline const struct node *diff_node(const struct diff_function *f) {
    return f->in[NEW].node ? f->in[NEW].node : f->in[OLD].node;
}
