/* Limits on how much a cost may grow from one profile to another. */
#pragma once

#include "analysis/diff/diff.h"

struct limit {
    const char *name; /* an event, whose total it is for; a pattern of functions; or NULL */
    double percent;   /* infinite for a cost that is only to be measured */
};

struct gate_options {
    const struct limit *limits;
    size_t limit_count;
    /* A limit for functions applies to their inclusive cost in each of these events. One without a
     * name applies to each of `functions`, or with none to the totals. Both profiles have them. */
    const char *const *events;
    size_t event_count;
    const char *const *functions; /* patterns */
    size_t function_count;
    /* Limits are on the inclusive cost of one call. Those that would be on a total are on each of
     * diff_repeated_functions(). */
    bool per_call;
    bool may_lack_functions; /* a limit that applies to nothing here is no error */
};

struct check {
    const char *event;
    uint32_t function; /* NO_FUNCTION for the total */
    int64_t costs[SIDES];
    double limit;   /* in percent */
    bool estimated; /* one of the costs is */
    bool failed;
    int64_t calls[SIDES];  /* for a limit on the cost of a call; else both are 0 */
    bool is_of_iterations; /* those are the turns of a timed loop in the function */
    const char *name;      /* the event or pattern that it was asked for by, or NULL */
};

static inline bool check_is_per_call(const struct check *check) {
    return check->calls[OLD] || check->calls[NEW];
}

/* What is limited: the cost, or that of a call. */
double check_value(const struct check *check, enum side side);
/* Whether that grew by more than `percent`. */
bool check_is_above(const struct check *check, double percent);

struct gate {
    VEC(struct check) checks;
    size_t failures;
};

/* Whether a name as the user gives it, with `*` and `?`, is the function's. A C++ function's
 * parameters may be left out, and so may the namespaces before any. */
bool diff_function_matches(const struct diff *d, const struct diff_function *f,
                           const char *pattern);

/* Fails if a name matches nothing, since that limit could never be passed. The caller frees
 * `checks` with VEC_FREE() either way. */
bool gate_check(struct gate *gate, const struct diff *d, const struct gate_options *options,
                struct error *err);
/* Sets the error for a limit on the cost of a call that applies to nothing, and returns false. */
bool gate_refuse_per_call(struct error *err);
