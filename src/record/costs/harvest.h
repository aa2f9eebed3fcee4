/* Turns a snapshot's counts of paths into costs of instructions, arcs, jumps and contexts. */
#pragma once

#include "record/costs/costs.h"
#include "record/costs/snapshot.h"

/* What a thread's last harvest saw. The engine never resets counters for a dump, so each harvest is
 * a difference. All zero is a thread that was never harvested. */
struct counters_seen {
    count_list counters, entries;
    struct flushed_counts flushed;
    /* Set it to have the next harvest leave the innermost open call to the one after. */
    bool holds_back_call;
    size_t held_counter_plus_one; /* of that call, in between */
    uint32_t held_entry;          /* likewise, or 0 */
};

/* After recycling, when the thread's counters start from zero; or when it has ended. */
void counters_seen_forget(struct counters_seen *seen, const struct snapshot *last);

/* Threads whose costs will be summed anyway. For the code that they inherited, adding their
 * counters is far less work than harvesting each. All zero but for the tables is empty. */
struct counter_sum {
    struct code *code;
    count_list counters, runs;
    struct cost_tables tables; /* all else */
};

typedef VEC(uint32_t) id_list;

/* Keeps its working memory from one harvest to the next. */
struct harvester {
    const struct engine_config *config;
    struct code_index *index;
    struct symbolizer *symbolizer;
    const struct modules *modules;
    size_t context_limit; /* as in struct recording */
    size_t static_count;
    uint8_t static_columns[EVENT_KINDS]; /* of the events that instructions have weights for */

    struct row_index rows;
    count_list runs; /* by fragment; all zero between harvests */
    struct context_draft draft;
    /* A line, with a callee in place of its address: the arc that stands for its calls to that; or
     * with none, the instruction that stands for it. And the same by arc and by instruction, or 0.
     */
    struct table lines;
    id_list line_arcs, line_instructions;
};

/* Call it once the fields above `static_count` are set. */
void harvester_start(struct harvester *h);
void harvester_free(struct harvester *h);

/* Adds to `into` what was counted since `seen`. Unless this is the last harvest of these counters,
 * it brings `seen` up to date. */
void harvest(struct harvester *h, struct snapshot *s, const struct code *code,
             struct counters_seen *seen, bool is_last, struct cost_tables *into);
/* The same for a context table that is being flushed. */
void harvest_flush(struct harvester *h, struct snapshot *s, const struct snapshot_source *from,
                   struct counters_seen *seen, struct cost_tables *into);
/* In place of the only harvest of a thread. */
void harvest_lazily(struct harvester *h, struct snapshot *s, const struct code *code,
                    struct counter_sum *sum);
/* Empties the sum. */
void harvest_sum(struct harvester *h, struct counter_sum *sum, struct cost_tables *into);

/* ---- For contexts.c ---- */

/* Whether contexts serve only to rename functions. Every cost then comes from an entry. */
static inline bool harvest_renames(const struct harvester *h) {
    return h->config->contexts != CONTEXTS_NONE && !h->context_limit;
}

/* Adds the costs of so many runs of the fragment's instructions from `first` up to `end`. */
static inline void harvest_weigh(const struct harvester *h, const struct loaded_fragment *f,
                                 size_t first, size_t end, int64_t runs, int64_t *costs) {
    costs[0] = (int64_t)((uint64_t)costs[0] + (uint64_t)runs * (end - first));
    for (size_t event = 0; event < h->static_count; event++) {
        uint64_t weight = 0;
        for (size_t i = first; i < end; i++)
            weight += fragment_weights(f)[i * h->static_count + event];
        int64_t *cost = &costs[h->static_columns[event]];
        *cost = (int64_t)((uint64_t)*cost + (uint64_t)runs * weight);
    }
}

/* Puts one value for each of `columns` in its place. */
void harvest_spread(uint32_t columns, const int64_t *values, int64_t *costs);
