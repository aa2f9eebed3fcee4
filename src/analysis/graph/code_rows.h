/* What the view of machine code needs of the analysis. */
#pragma once

#include "analysis/analysis.h"
#include "base/order/buckets.h"

/* A profile's rows by instruction, indexed by the holder whose code they are in. */
struct code_rows {
    struct buckets self, arcs, jumps; /* of every unit */
};

/* The index holds for every analysis narrowed from `a`. */
struct code_rows code_rows_index(const struct analysis *a, struct arena *arena);

/* Adds to `costs`, which is keyed by holder, the size of what a node costs in each holder's code.
 */
void code_cost_by_holder(const struct analysis *a, uint32_t node, size_t event,
                         struct table *costs);

/* A holder's calls, by their line, inlined call and callee. */
struct call_sites {
    const struct analysis *a;
    uint32_t holder;
    struct table keys;
    struct buckets members; /* by row of `keys` */
    struct arena arena;
};

struct call_sites call_sites_index(const struct analysis *a, uint32_t holder);
void call_sites_free(struct call_sites *sites);
/* Turns the raw sum of one instruction's calls of a node into their inclusive cost, and returns
 * whether that is an estimate. */
bool call_sites_bound(struct call_sites *sites, const struct place *at, uint32_t callee,
                      size_t event, int64_t *cost);
