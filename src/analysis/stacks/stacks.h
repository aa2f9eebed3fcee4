/* A profile's calling contexts, indexed. Private to src/analysis.
 *
 * Stacks know a symbol by its plain func, whatever its recursion level. They may place only a part
 * of what `sites` and `calls` record: recursion that stays in a context is on no call of theirs,
 * and an unrecorded context hides all that ran below it. Whoever uses them bounds or shares out the
 * rest from the arcs, just as for a profile without stacks. */
#pragma once

#include "analysis/graph/inclusive.h"

/* A row of the profile's `stack_self`. */
struct stack_row {
    uint32_t context;
    func_id func;
    uint32_t line; /* a row of the shape's `lines`; NO_ROW if every event is by function */
    unit_id unit;
};

/* What a filter leaves as it is. */
struct stack_shape {
    /* The contexts that ran, numbered depth first: those below c are c + 1 to ends[c] - 1. Context
     * 0 is above the roots. */
    uint32_t count;
    uint32_t *parents, *ends;
    func_id *funcs;
    uint32_t *entered_by;        /* a row of `calls`; NO_ROW for a root or an unrecorded context */
    uint32_t *unrecorded_before; /* how many have a lower number; NULL if there are none */
    struct buckets by_call;

    struct stack_row *rows; /* by context */
    uint32_t row_count, *first_row;
    event_set by_function; /* for these events only a row's func tells, and not its line */

    /* Keys alone: the sites and calls of the stacks and of the analysis, with plain funcs. */
    struct table lines, calls;
};

/* A spot is the finest thing that the stacks can place an event's self cost on: a func where they
 * are by function, and else a line. Spots are numbered with all the funcs first. */
static inline uint32_t stacks_line_spot(const struct analysis *a, uint32_t line) {
    return (uint32_t)a->profile->funcs.count + line;
}

struct stacks {
    struct stack_shape *shape;
    bool owns_shape;

    int64_t *row_costs; /* by row and event */
    int64_t *totals;    /* by context and event: its own cost and all below it */
    int64_t *calls;     /* by context */
    bool *dropped;      /* by context: a filter has kept none of it; or NULL */
    /* By row, and by context for its total: where a filter had to guess; or NULL. */
    event_set *row_guesses, *total_guesses;

    event_set *unplaced_guesses; /* likewise, by row of the shape's `calls` */

    /* By row of the analysis's `sites` and `calls`: the row of the shape's table. */
    uint32_t *line_of_site, *call_of_call;
    /* By spot and event: what `sites` has, and how much of it the rows place. */
    int64_t *recorded_self, *placed_self;
    /* By row of the shape's `calls` and event: the cost on the arcs that is in no context. */
    int64_t *unplaced_calls;

    struct cover *cover; /* the scratch space of stacks/cover.c */
};

/* A profile that joins a run with samples has both kinds of rows. */
event_set stacks_find_events_by_function(const struct profile *p);
/* Sets `with_stacks`, and the state's `stacks` if there are any. The totals are known. */
void stacks_index(struct analysis *a);
/* Works out the contexts' totals from `row_costs`. */
void stacks_add_up(struct analysis *a, struct stacks *s);
/* Compares the stacks with `sites` and `calls`, whose rows are mapped. */
void stacks_compare(struct analysis *a, struct stacks *s);
void stacks_free(struct analysis *a);

static inline bool stacks_is_unrecorded(const struct analysis *a, uint32_t context) {
    const uint32_t *before = a->state->stacks->shape->unrecorded_before;
    return before && before[context + 1] != before[context];
}

/* Whether what the stacks do not place of a call is recursion that stayed in its contexts, and not
 * a part of an unrecorded one. */
static inline bool stacks_is_folded(const struct analysis *a, const struct site *call) {
    const uint32_t *components = a->state->recursion.components.of_node;
    uint32_t caller = holder_of(a, call->func), callee = holder_of(a, call->callee);
    return call->func.index == call->callee.index || (!a->state->stacks->shape->unrecorded_before &&
                                                      components[caller] == components[callee]);
}

/* NULL for a root or an unrecorded context. */
static inline const struct site *stacks_call_into(const struct stacks *s, uint32_t context) {
    uint32_t call = s->shape->entered_by[context];
    return call == NO_ROW ? NULL : site_at(&s->shape->calls, call);
}

static inline uint32_t stacks_spot_of_row(const struct analysis *a, size_t row, size_t event) {
    const struct stack_shape *shape = a->state->stacks->shape;
    return event_set_has(shape->by_function, event) ? shape->rows[row].func.index
                                                    : stacks_line_spot(a, shape->rows[row].line);
}

static inline uint32_t stacks_spot_of_site(const struct analysis *a, size_t row, size_t event) {
    const struct stacks *s = a->state->stacks;
    return event_set_has(s->shape->by_function, event)
               ? a->state->naming.plain[site_at(&a->sites, row)->func.index].index
               : stacks_line_spot(a, s->line_of_site[row]);
}

/* Events that the stacks cannot bound get INT64_MIN and INT64_MAX. */
struct stack_bounds {
    struct bounds events[PROFILE_MAX_EVENTS];
    event_set guessed; /* by a filter */
};

/* The bounds that the stacks put on the inclusive cost of a group together with some whole
 * holders. Either may be empty. */
void stacks_bound_group(const struct analysis *a, struct member_span group, const uint32_t *holders,
                        size_t holder_count, struct stack_bounds *bounds);
void stacks_free_cover(struct stacks *s);
