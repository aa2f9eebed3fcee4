/* Cutting an analysis down to the cost that is, or is not, spent in and below some functions. */
#pragma once

#include "analysis/analysis.h"

enum filter_mode { FILTER_FOCUS, FILTER_IGNORE };

/* `matched` is by node, and the nodes keep their numbers. `from` must outlive the result.
 *
 * Stacks settle which cost lies below a match. What they do not place is split in proportion to the
 * arcs, and so are a function's lines where the stacks are by function. Just the figures that rest
 * on such a split are marked as estimates. */
void filter_analysis(struct analysis *a, const struct analysis *from, const bool *matched,
                     enum filter_mode mode);

/* How much a filter, or several, left of the rows of a profile's `self` and `arcs`. */
struct filter_effect {
    const struct analysis *before, *after;
    struct table rows; /* site: its row in each, plus one */
};

struct kept_part {
    int64_t kept, whole; /* of the row's site; both are 1 if there is no filter */
    bool estimated;      /* so is any part of the site's cost that is scaled by them */
};

/* `before` has no filter, and `after` may be the same. The caller frees `rows`. */
struct filter_effect filter_effect_make(const struct analysis *before,
                                        const struct analysis *after);
/* `callee` is NULL for a self cost. With a callee, an `event` of -1 stands for the calls. */
struct kept_part filter_effect_on(struct filter_effect *effect, const struct place *place,
                                  const func_id *callee, int event);

/* Adds each unit's part of the totals to `costs`, by unit_id and event, and marks in `ran` those
 * that have any. Returns the events in which they are estimates. */
event_set filter_effect_by_unit(struct filter_effect *effect, int64_t *costs, bool *ran);
