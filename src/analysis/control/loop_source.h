/* What a loop of machine code is in the source. Debug information does not say, so it is read from
 * the lines of the branches that steer the loop. */
#pragma once

#include "analysis/control/nest.h"

/* For each loop, the line of its `for`, `while` or `do`: the first that has a branch which closes
 * the loop or leaves it. The line is 0 if the code has none. */
struct site *loop_find_sites(const struct profile *p, const struct loop_nest *nest,
                             struct arena *arena);
/* The loop's passes, less those that only ran a test at its top and left. */
int64_t loop_count_iterations(const struct profile *p, const struct loop_nest *nest, uint32_t loop,
                              const struct site *site);
