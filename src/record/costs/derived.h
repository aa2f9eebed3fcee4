/* The costs of calls in the events that have no clock. A call costs what was counted in its context
 * and in those below it. */
#pragma once

#include "record/costs/snapshot.h"

/* Fills in those columns of the snapshot's entries, as if the engine had, and adds them to the
 * arcs' `counters`. The entries must have all their calls by now, the open ones too.
 *
 * A recursive call that leads back to an ancestor's context gets nothing: its cost is in the call
 * that made that context. So these events count an instruction once where a clock would count it
 * for each such call, and every call from or to an outermost activation is the same either way. */
void derive_call_costs(struct snapshot *s, const struct snapshot_source *from, int64_t *counters);
