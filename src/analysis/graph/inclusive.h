/* The one routine for inclusive cost, which counts an instruction once, for any group of code: a
 * function, an arc, a line, an inlined copy.
 *
 * A group's raw sum is its own cost and that of the calls it makes, which counts too much if a call
 * leads back into the group. The arcs bound the truth from both sides, and so do the stacks, as far
 * as they place the group's calls. Where the bounds meet, the figure is exact; elsewhere it is the
 * upper one. It never depends on what was measured before. */
#pragma once

#include "analysis/graph/members.h"

struct bounds {
    int64_t lower, upper;
};

struct tally {
    int64_t self[PROFILE_MAX_EVENTS]; /* of the members that are their node's own code */
    int64_t inclusive[PROFILE_MAX_EVENTS], raw[PROFILE_MAX_EVENTS];
    event_set estimated, self_estimated;
    int64_t calls; /* that the members' nodes make themselves */
    bool calls_estimated;
};

/* The members are in the order of their items, and may repeat one. */
void inclusive_measure(const struct analysis *a, struct member_span group, struct tally *tally);
/* A tally's costs, copied into `arena`. */
struct figures inclusive_figures(const struct analysis *a, const struct tally *tally,
                                 struct arena *arena);
const int64_t *inclusive_copy(const struct analysis *a, const int64_t *costs, struct arena *arena);

/* Gives every node its costs and calls, and makes all that inclusive_measure() needs. */
void inclusive_measure_nodes(struct analysis *a);
void inclusive_free(struct analysis *a);

/* Fills the state's `recursion`, and the holders' `calls` and `recursive`. Returns the bounds that
 * the arcs alone put on the holders' inclusive costs, by holder and event, for the caller to free.
 */
struct bounds *recursion_bound_holders(struct analysis *a);
