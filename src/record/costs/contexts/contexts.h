/* Turns the entries of a thread's context table into costs by calling context. */
#pragma once

#include "record/costs/harvest.h"

/* Adds what the snapshot's entries have counted since `seen`, and brings that up to date; `seen` is
 * NULL for a table that is harvested only once. `held_entry` is as in that struct. */
void contexts_harvest(struct harvester *h, const struct snapshot *s, const struct code *code,
                      struct counters_seen *seen, uint32_t held_entry, struct cost_tables *into);

/* What becomes of the costs. Contexts are numbered for one harvest, with 0 for the root. */
struct context_sink {
    /* Gives the context of a call from an earlier one the next number. Those of the table come
     * first, and then folded calls; so one context may get several. */
    uint32_t (*add_context)(struct context_sink *sink, uint32_t parent, uint32_t arc);
    /* `values` are as a row of a profile's arcs. */
    void (*add_call)(struct context_sink *sink, uint32_t parent, uint32_t arc, uint32_t node,
                     const int64_t *values);
    /* These are NULL where instructions, or jumps, are not told apart by context. */
    void (*add_self)(struct context_sink *sink, uint32_t node, uint32_t instruction,
                     const int64_t *costs);
    void (*add_runs)(struct context_sink *sink, uint32_t node, const struct loaded_fragment *f,
                     size_t executed, int64_t runs);
    /* A quicker way for a whole path that has no folded call, and ends in the edge of that counter.
     */
    void (*add_path)(struct context_sink *sink, uint32_t node, const struct code *code,
                     uint32_t ordinal, int64_t runs);
    void (*add_jump)(struct context_sink *sink, uint32_t node, uint32_t jump, int64_t runs);
    /* Ends the harvest, and frees the sink. */
    void (*close)(struct context_sink *sink);
};

/* stacks.c: adds to a tree. About `count` contexts will come. */
struct context_sink *stacks_open(struct harvester *h, struct context_tree *tree, size_t count);
/* renaming.c: adds to the tables, with functions renamed after their callers or skipped, as the
 * rules say. */
struct context_sink *renaming_open(struct harvester *h, struct cost_tables *into);
