/* For sources that record whole stacks: the sampler, pprof and folded stacks. */
#pragma once

#include "model/profile.h"

/* Adds to `self` and `arcs` all that `contexts`, `stack_self` and `stack_calls` imply, and sets
 * PROFILE_HAS_STACKS and PROFILE_HAS_DEPTHS. Call it once, before profile_finish().
 *
 * Contexts may name every function at depth 0: in `self` and `arcs`, an activation inside another
 * of its function gets depth 1. Addresses in `stack_self` go on to `self`, and are then dropped. */
void profile_derive_from_stacks(struct profile *p);

/* Adds to `arcs` what the stacks imply. `funcs` has the function of each context. */
void profile_derive_arcs(struct profile *p, const func_id *funcs);
/* By context_id: its function, at depth 1 if it is inside another activation. The caller frees it.
 */
func_id *profile_context_depths(struct profile *p);
func_id profile_func_at_depth(struct profile *p, func_id id, uint32_t depth);
