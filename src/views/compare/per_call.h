/* Why one call of a function costs another amount. */
#pragma once

#include "views/changes.h"

/* What a function adds to one call of the checked one, which it is or runs below. */
struct call_part {
    uint32_t function;
    double costs[SIDES]; /* of its share */
    double calls[SIDES]; /* NAN if unknown */
    double change;
    double percent; /* of the old cost of a call */
    enum cause cause;
    bool estimated;
};

typedef VEC(struct call_part) call_part_list;

/* At most `most` parts that each explain a hundredth of all change, the largest first. `check` is
 * on the cost of a call, and `v` has no focus. The caller frees the list with VEC_FREE(). */
call_part_list view_call_parts(const struct view *v, const struct check *check, size_t most);
