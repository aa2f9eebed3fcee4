/* For a benchmark that chooses how often it repeats its work, so that only the cost of a call can
 * be compared. */
#pragma once

#include "analysis/diff/diff.h"

/* What a function's cost is divided by: the iterations of a harness's timed loop in it, or else its
 * calls but for those that it makes itself. Not above 0 if unknown. */
int64_t diff_repetitions(const struct diff *d, uint32_t function, enum side side);

/* The work that is repeated: the user's outermost costly functions that both sides call many times.
 * The caller frees the list with VEC_FREE(). */
index_list diff_repeated_functions(const struct diff *d);
