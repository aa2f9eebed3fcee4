/* The parts of a profile that the page can show alone: ranks, processes, threads and dumps. */
#pragma once

#include "base/arena.h"
#include "model/profile.h"
#include "render/html/rows.h"

struct scope {
    const char *group, *label;
    bool *units[MAX_SIDES]; /* by unit_id; NULL takes all */
};

typedef VEC(struct scope) scope_list;

/* The first scope is the whole. Of each kind, the `most` costliest get a scope each and the rest
 * share one. Two profiles' scopes are matched by number. Everything but the list is in `arena`. */
scope_list scopes_find(const struct profile *const *profiles, size_t side_count, size_t most,
                       struct arena *arena);
