/* The table of functions, and the calls between them. */
#pragma once

#include "analysis/metrics.h"
#include "views/view.h"

struct function_row {
    uint32_t function;
    /* `self` leaves out inlined code. With `my_code` it takes in library code. In a comparison it
     * is the share that `arcprof diff` explains. */
    struct costs in[SIDES];
    /* Of the inclusive cost. A comparison has its own, of the share: see views/changes.h. */
    struct per_call per_call;
    bool recursive;
};

/* Takes constant time. A function that the view lacks is there on neither side. */
struct function_row view_function(struct view *v, uint32_t function);
/* NEW's own code of a function with all that was inlined into it, as Callgrind counts it. */
struct figure view_self_with_inlined(struct view *v, uint32_t function);
/* How often NEW entered the copies of an inlined function; below 0 for any other, and where the
 * profile was read without its instructions or the view is filtered. */
struct figure view_entries(struct view *v, uint32_t function);

/* As subject_find_functions(), but among those that ran in the view. */
bool view_find_functions(const struct view *v, const char *pattern, index_list *found);

/* In the order of SORT_CHOICES. Costs rank by their size; in a comparison, by their change. */
enum row_order { SORT_SELF, SORT_INCLUSIVE, SORT_CALLS, SORT_NAME };
#define SORT_CHOICES "self|inclusive|calls|name"

/* All that may have a row, by number: in a part of a run, few of the subject's. */
const index_list *view_functions_that_ran(struct view *v);
/* The functions that the view has. The caller frees the list with VEC_FREE(). */
index_list view_functions(struct view *v, enum row_order order);
/* The same, but only those whose self or inclusive cost reaches `percent` on some side. */
index_list view_functions_above(struct view *v, enum row_order order, double percent);
struct remainder_row view_other_functions(struct view *v, const uint32_t *listed, size_t count);
/* With `my_code`, the cost that has none of the user's code on the stack; else 0. With the self
 * costs of all functions it makes the total. */
struct figure view_outside(struct view *v, enum side side);
/* The sum of some functions' self costs. */
struct figure view_self_of(struct view *v, enum side side, const index_list *functions);
/* Whether it costs more than `main`, where that has most of the total: it starts the program. */
bool view_is_above_main(struct view *v, uint32_t function);
/* Drops from a list each function that has a namesake there with a thousand times its inclusive
 * cost, and less than 0.1% itself. Returns how many. */
size_t view_drop_idle_namesakes(struct view *v, index_list *functions);
/* The number, from 1, of the cycle of calls that a function is in; 0 if it is in none. */
uint32_t view_cycle(struct view *v, uint32_t function);

/* All calls from one function to another. An arc to an inlined function stands for the inlining. */
struct arc_row {
    uint32_t caller, callee;
    struct costs in[SIDES]; /* inclusive cost and calls */
    int64_t raw;           /* NEW's sum as Callgrind has it, which counts once for each open call */
    bool through_library;  /* with `my_code`: the caller calls a library, which calls back */
    enum side side;        /* NEW, unless only OLD has the arc */
    struct source_line at; /* of `side`: the caller's line that makes the costliest of the calls */
};

typedef VEC(struct arc_row) arc_list;

/* The costliest first. The caller frees the list with VEC_FREE(). */
arc_list view_callers(struct view *v, uint32_t function);
arc_list view_callees(struct view *v, uint32_t function);
/* Quicker: the same as view_callees(), but by callee and without lines. */
arc_list view_arcs_from(struct view *v, uint32_t function);
/* One arc, as another event's view has it, for example. It has no line. */
struct arc_row view_arc(struct view *v, uint32_t caller, uint32_t callee);

/* Unknown where recursion makes the inclusive cost less than the sum of the calls'. */
struct per_call arc_per_call(const struct arc_row *arc, enum side side);

struct rate_row {
    const char *key, *title; /* "D1", "D1 miss" */
    int64_t misses, accesses;
    double percent; /* below 0 if there are no accesses */
    bool estimated;
    bool counts_event; /* the view's event is among its misses or accesses */
};

/* The miss rates in the code of a function's self cost, or with NO_FUNCTION in all of the view,
 * whatever its event. Returns how many of the MAX_RATES the profile has events for. */
size_t view_rates(struct view *v, enum side side, uint32_t function, struct rate_row *rates);
/* Instructions a nanosecond in the same; 0 where there are too few samples to say, and below 0 if
 * the profile lacks one of the events. */
double view_speed(struct view *v, uint32_t function);
