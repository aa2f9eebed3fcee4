/* The costs of calls in events that have no clocks. A context's own are those of its paths, by
 * their weights; or those of the cache lines that it loaded, which are charged when they leave,
 * perhaps long after the calls around it have returned. Those calls get them here.
 *
 * A call that leads back to an earlier context gets none of what is then counted in that. */
#pragma once

#include "record/costs/snapshot.h"

/* Completes the counters of the arcs' entries. */
void derive_call_costs(struct snapshot *s, const struct snapshot_source *from);
