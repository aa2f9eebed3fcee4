/* A comparison: which functions changed, and why. The view's subject has two sides. With `my_code`
 * it is what `arcprof diff` gives, and without, `arcprof diff --self`. */
#pragma once

#include "analysis/diff/gate.h"
#include "views/view.h"

struct change_row {
    uint32_t function;
    struct figure change;        /* of its share, which is view_function()'s self cost */
    double percent;              /* of the old total; infinite if that is 0 */
    enum cause cause;            /* diff_cause_text() gives "more calls", "dearer calls", ... */
    struct figure calls[SIDES];  /* both are unknown if one is */
    struct per_call each[SIDES]; /* of the share */
    int64_t from_calls;          /* the part of the change that the number of calls explains */
};

struct changes {
    struct figure change; /* of the total */
    double percent;       /* of the old total; infinite if that is 0 */
    /* Off despite `my_code` where much of the change is outside the user's code. Every row of the
     * view is then as without `my_code`. */
    bool charges_libraries;
    int64_t outside;           /* the change that is in no function's share */
    const index_list *changed; /* the functions with a change, the largest first */
};

/* A change in percent of what it started from; infinite if that is 0. */
double change_percent(int64_t change, int64_t old);

/* A change in percent of the view's old total. */
double view_change_percent(const struct view *v, int64_t change);

struct changes view_changes(struct view *v);
struct change_row view_change(struct view *v, uint32_t function);
/* The functions from `main` down to `function`, by the calls whose cost changed most in the way
 * that the function's did. The caller frees the list with VEC_FREE(). */
index_list view_change_path(struct view *v, uint32_t function);

/* The cause for people. A function whose share is the same has none only if its inclusive cost is
 * the same too. */
enum cause view_shown_cause(struct view *v, uint32_t function);

/* A function's calls of one callee. */
struct callee_change {
    uint32_t callee; /* NO_FUNCTION if there is none to tell of */
    int64_t change;
    int64_t calls[SIDES]; /* below 0 if unknown */
};

/* The callee that explains most, and at least a quarter, of the change of the inclusive cost. */
struct callee_change view_chief_callee(struct view *v, uint32_t function);

/* What else there is to say of a function's change; often nothing. */
struct change_details {
    const char *routines[SIDES]; /* with CAUSE_OTHER_ROUTINE, their names; else NULL */
    enum { INLINING_SAME, NOW_INLINED, NO_LONGER_INLINED } inlining;
    uint32_t took_in; /* a function that one build seems to inline here, or NO_FUNCTION */
    /* The library function that explains at least a quarter of the change, or NO_FUNCTION. */
    uint32_t library;
    int64_t library_change;
    int64_t library_calls[SIDES]; /* below 0 if unknown */
    bool may_be_alignment; /* the same calls to a string routine changed, as moved data can cause */
};

struct change_details view_change_details(struct view *v, uint32_t function);

/* A function as one of the profiles has it, also if it is a library's whose cost is in the shares
 * of others. Only the calls tell anything if it is not there. */
struct compared_function {
    struct function_info info;
    struct costs costs; /* with its own self cost */
    struct figure share;
};

struct compared_function view_compared(struct view *v, uint32_t function, enum side side);

/* Lists of functions, the largest change first, for the caller to free with VEC_FREE(). */

/* The few that explain most: of all, or of those that `below` calls unless that is NO_FUNCTION. */
index_list view_leading_changes(struct view *v, uint32_t below);
/* At most `most` whose change reaches `percent` of the old total. */
index_list view_changes_above(struct view *v, double percent, size_t most);
/* Those that only one side has, the costliest first. */
index_list view_only_in(struct view *v, enum side side);
/* Adds those whose share did not change: all, or else the ones of which some other figure did. */
void view_add_unchanged(struct view *v, bool takes_all, index_list *rows);
/* Adds those that a name matches, as diff_function_matches() reads it, and tells if there are any.
 */
bool view_find_compared(struct view *v, const char *pattern, index_list *found);

/* The functions with a change that are not listed, and the sum of those changes. */
struct remainder_row view_other_changes(struct view *v, const index_list *listed);

/* How far a checked cost grew, as change_percent() has it. */
double check_percent(const struct check *check);
/* See gate_check(). */
bool view_check_limits(struct view *v, const struct gate_options *options, struct gate *gate,
                       struct error *err);
