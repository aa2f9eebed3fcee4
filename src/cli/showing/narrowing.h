/* The part of a reading's query that the command line chooses. */
#pragma once

#include "cli/reading.h"

/* A --focus or --function that names only what runs inside OpenMP or MPI, or NULL. The subject is
 * open, in the author's view. */
const char *narrowing_hidden_pattern(const struct reading *r);
/* Sets the query's units, focus and ignore, and `chosen`. The subject is open. */
bool narrowing_choose(struct reading *r, struct error *err);
/* For people: how much of the profile is left, and why. */
void narrowing_describe(struct reading *r);
