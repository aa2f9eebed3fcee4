/* Adding one profile into another. The sum does not depend on how the additions are grouped. */
#pragma once

#include "model/profile.h"

enum merge_units {
    MERGE_KEEP_UNITS,    /* processes, threads and parts stay apart; processes are renumbered */
    MERGE_COLLAPSE_UNITS /* all cost goes to unit 0, so the sum grows with the code alone */
};

/* Adds `from`, which is finished, into `into`, which is fresh from profile_init() or holds earlier
 * profiles. Events are matched by name, and one that only some profiles have gets a warning.
 * Stacks, call counts and ranks last only if every profile has them. Facts that are amounts add up;
 * of the others the first profile's stand.
 *
 * Fails, naming `origin`, if there is no event in common or a sum passes 64 bits; `into` is then
 * only fit to be freed. Call profile_finish() after the last addition. */
bool profile_merge(struct profile *into, const struct profile *from, enum merge_units units,
                   const char *origin, struct error *err);
/* Adds only the tables of ranks and of teams. */
void profile_copy_balance(struct profile *into, const struct profile *from);
