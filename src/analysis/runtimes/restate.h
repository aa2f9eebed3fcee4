/* From the machine's view of a program, which is what a file holds, to its author's. The profile
 * itself is rewritten, once, so that every report, comparison and export of it agrees. */
#pragma once

#include "model/runtimes.h"

/* Whether runtimes_restate() may change a figure, and not only name the roots of threads. */
bool runtimes_are_in(const struct profile *p);
/* `p` is finished, before and after. `origin` names it in the error. */
bool runtimes_restate(struct profile *p, const char *origin, struct error *err);
/* The same, into a profile that is fresh from profile_init(). */
bool runtimes_restate_copy(struct profile *copy, const struct profile *p, const char *origin,
                           struct error *err);
