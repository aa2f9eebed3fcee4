/* How each function's cost grows with the size of the input.
 *
 * Each smaller size is compared with the largest, so functions are matched, and library code is
 * charged to them, as in `arcprof diff`. Functions have the numbers of the comparison of the two
 * largest sizes, which must outlive the result. Those that the largest did not run have no row. */
#pragma once

#include "analysis/power_fit.h"
#include "views/changes.h"

struct growth_series {
    struct figure *values; /* by size */
    struct power_fit fit;
};

enum growth_cause {
    GROWTH_NO_CAUSE, /* there is no exponent */
    GROWTH_CONSTANT,
    GROWTH_MORE_CALLS,
    GROWTH_DEARER_CALLS,
    GROWTH_BOTH,
    GROWTH_COSTS_MORE, /* there are no call counts to go by */
    GROWTH_COSTS_LESS,
};

struct growth_row {
    uint32_t function;
    struct growth_series cost; /* its share: its own code, and the library code that it calls */
    struct growth_series inclusive;
    struct growth_series calls; /* below 0 if unknown */
    double each_exponent;       /* of the cost of a call; NAN if the calls are unknown somewhere */
    enum growth_cause cause;
    double percent;      /* of the total at the largest size */
    double far_percent;  /* the same at a hundred times that size, if all go on as they do */
    bool leads;          /* at the largest size it costs more than all the rest */
    double overtakes_at; /* the size from which it does or would; NAN if none can be told */
    bool is_telling;     /* it is not both tiny and erratic, so a limit for all applies to it */
};

/* `name` is a pattern of functions, or NULL. */
struct exponent_limit {
    const char *name;
    double exponent;
};

struct growth_check {
    const struct growth_row *row;
    double exponent, limit;
    bool is_inclusive;
    bool is_last_step; /* the fit is poor, and steeper between the two largest sizes */
    bool failed;
};

struct growth {
    struct view *view; /* the comparison of the two largest sizes */
    const double *sizes;
    size_t size_count;
    bool charges_libraries;
    struct growth_series total, outside;
    VEC(struct growth_row) rows; /* once it is finished, by `far_percent` */
    VEC(const char *) warnings;
    VEC(struct growth_check) checks;
    size_t failures;

    uint32_t *row_of_function;
    struct strings seen_warnings;
    struct arena arena;
};

/* `sizes` are at least two, rise, and must last. `last` compares the two largest. */
void growth_begin(struct growth *g, const double *sizes, size_t count, struct view *last);
/* Takes in one of the other sizes, from its comparison with the largest. False if that does not
 * charge library code as the first did; all must then be done again without `my_code`. */
bool growth_add(struct growth *g, size_t size, struct view *v);
void growth_finish(struct growth *g);
void growth_free(struct growth *g);

/* A limit with a name is on the inclusive cost of those functions, and frees them from the limits
 * without one. Those are on each function's share or, given `functions`, stand for a limit on each
 * of these names. Fails if a name matches nothing that has an exponent. */
bool growth_check_limits(struct growth *g, const struct exponent_limit *limits, size_t count,
                         const char *const *functions, size_t function_count, struct error *err);

/* Places in `rows`, for the caller to free with VEC_FREE(). The first `most` that have `percent` of
 * the total, now or at a hundred times the size; and any that failed a check. */
index_list growth_leading_rows(const struct growth *g, double percent, size_t most);
/* Adds those that a name matches, and fails if there are none. */
bool growth_find_rows(const struct growth *g, const char *pattern, index_list *rows,
                      struct error *err);

/* The line of a function that is on its way to cost most. It has no file if none is known. */
struct source_line growth_line(const struct growth *g, const struct growth_row *row);

/* "more calls", "dearer calls", ... */
const char *growth_cause_text(enum growth_cause cause);
