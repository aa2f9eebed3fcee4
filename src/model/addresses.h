/* Most rows of a large profile are instructions, of which most readers want few or none. */
#pragma once

#include "model/profile.h"

/* Which functions keep their costs by instruction. All zero keeps none. */
struct address_limit {
    size_t rows;         /* the costliest by the first event, with about this many rows in all */
    bool keeps_inlining; /* and all of an object with inlined code, whose calls jumps can count */
};

/* By func_id: whether a limit of no rows keeps the function's instructions. That is known before
 * any cost is, so a reader can drop the others as they come. The caller frees the array. */
bool *profile_choose_addresses(const struct profile *p, struct address_limit limit);

/* Sums the other functions' self costs by line, at address 0, and drops their jumps. It gives the
 * memory back. The profile need not be finished, or even sound. */
void profile_limit_addresses(struct profile *p, struct address_limit limit);
