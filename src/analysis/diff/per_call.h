/* For a benchmark that chooses how often it repeats its work, so that only the cost of a call can
 * be compared. */
#pragma once

#include "analysis/diff/diff.h"

/* A function's calls, but for those that it makes itself; below 0 if unknown. */
int64_t diff_outer_calls(const struct diff *d, uint32_t function, enum side side);

/* The work that is repeated: the outermost costly functions that both sides call many times. The
 * caller frees the list with VEC_FREE(). */
index_list diff_repeated_functions(const struct diff *d);
