/* Inclusive costs that count an instruction once, for any grouping of code: inlined functions,
 * arcs, lines. Private to src/analysis.
 *
 * A group's raw sum is its own cost and that of the calls it makes, which counts too much if a call
 * leads back into the group. The tally bounds the truth from both sides; where the bounds meet, or
 * whole stacks tell, the figure is exact. */
#pragma once

#include "analysis/graph/hosts.h"

struct tally_key {
    uint32_t words[4];
};

struct membership {
    struct tally_key key;
    bool owns; /* the site's self cost, or the call's count, belongs to the group */
};

/* Lists at most MAX_LEVELS groups that a site's cost counts for, and returns how many. */
typedef size_t tally_grouper(const struct analysis *a, const void *context, const struct site *site,
                             bool is_call, struct membership *groups);

/* A row has these values, and then each `enum tally_column` for every event. */
enum { TALLY_CALLS, TALLY_ESTIMATED, TALLY_FIXED };
enum tally_column { TALLY_SELF, TALLY_INCLUSIVE, TALLY_RAW, TALLY_COLUMNS };

static inline int64_t *tally_column(const struct table *tally, size_t row,
                                    enum tally_column column) {
    size_t events = (tally->width - TALLY_FIXED) / TALLY_COLUMNS;
    return table_values(tally, row) + TALLY_FIXED + column * events;
}

/* A table keyed by tally_key, for the caller to free. `sites` is the analysis's, or its hosts'
 * `frames` if the grouper does not look at lines. */
struct table tally_groups(const struct analysis *a, const struct table *sites,
                          tally_grouper *grouper, const void *context);
/* The same table from the stacks alone, with nothing but inclusive costs. */
struct table tally_stacks(const struct analysis *a, tally_grouper *grouper, const void *context);

/* A row's costs, copied into `arena`. */
struct figures tally_figures(const struct analysis *a, const struct table *tally, size_t row,
                             struct arena *arena);
int64_t *tally_copy(const struct analysis *a, const int64_t *costs, struct arena *arena);
