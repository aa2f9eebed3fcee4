/* Several profiles as one report: those with the same events are summed, and the sums are joined
 * so that their events stand side by side. */
#pragma once

#include "model/profile.h"

/* All zero is empty. */
struct joiner {
    VEC(struct join_group *) groups;
};

/* Takes over the finished profile `p`, also on failure. `origin` must outlive the joiner. */
bool joiner_add(struct joiner *joiner, struct profile *p, const char *origin, struct error *err);
/* Moves the result, finished, to `p`, which the caller frees only on success. Profiles of
 * different builds are not joined. */
bool joiner_finish(struct joiner *joiner, struct profile *p, struct error *err);
void joiner_free(struct joiner *joiner);
