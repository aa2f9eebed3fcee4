/* Cutting a profile down to the cost that is, or is not, spent in and below some functions. */
#pragma once

#include "analysis/analysis.h"

enum filter_mode { FILTER_FOCUS, FILTER_IGNORE };

/* Rewrites `p`, which `a` analyses, and frees `a`; call profile_finish() next. `matched` is by
 * node. Units that `a` left out are dropped too.
 *
 * With whole stacks the result is exact. Otherwise a function that runs both below a match and
 * elsewhere is split in proportion to its arcs, and the events are then marked as estimated. */
void filter_profile(struct profile *p, struct analysis *a, const bool *matched,
                    enum filter_mode mode);
