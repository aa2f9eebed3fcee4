/* Limits on how much a cost may grow from one profile to another. */
#pragma once

#include "analysis/diff/diff.h"

struct limit {
    const char *name; /* an event, whose total it is for; a pattern of functions; or NULL */
    double percent;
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
};

struct check {
    const char *event;
    uint32_t function; /* NO_FUNCTION for the total */
    int64_t costs[SIDES];
    double limit;   /* in percent */
    bool estimated; /* one of the costs is */
    bool failed;
};

struct gate {
    VEC(struct check) checks;
    size_t failures;
};

/* Whether a name as the user gives it, with `*` and `?`, is the function's. A C++ function's
 * parameters may be left out, and so may the namespaces before any. */
bool diff_function_matches(const struct diff_function *f, const char *pattern);

/* Fails if a name matches nothing, since that limit could never be passed. The caller frees
 * `checks` with VEC_FREE() either way. */
bool gate_check(struct gate *gate, const struct diff *d, const struct gate_options *options,
                struct error *err);
