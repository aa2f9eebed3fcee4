/* Turns a snapshot's counts of paths into costs of instructions, arcs and jumps. */
#pragma once

#include "record/costs/costs.h"
#include "record/costs/snapshot.h"

typedef VEC(int64_t) count_list;

/* What a thread's last harvest saw. The engine never resets counters for a dump, so each harvest is
 * a difference. All zero is a thread that was never harvested. */
struct counters_seen {
    count_list counters;
    /* Set it to have the next harvest leave the innermost open call to the one after. */
    bool holds_back_call;
    size_t held_counter_plus_one;
};

/* Threads whose costs will be summed anyway. For the code that they inherited, adding their
 * counters is far less work than harvesting each. All zero but for the cost tables is empty. */
struct counter_sum {
    struct code *code;
    count_list counters, runs;
    struct cost_tables tables; /* all else */
};

/* Keeps its working memory from one harvest to the next. */
struct harvester {
    const struct engine_config *config;
    struct code_index *index;
    struct symbolizer *symbolizer;
    bool wants_stacks; /* contexts are recorded for their own sake, not to rename functions */
    bool met_context_limit;

    struct row_index rows, context_row_index;
    count_list runs;    /* by fragment; all zero between harvests */
    struct table lines; /* a place without its address: the instruction that stands for it */
    VEC(uint32_t) line_instructions; /* by instruction; 0 until asked for */
};

void harvester_free(struct harvester *h);

/* Adds to `into` what was counted since `seen`. Unless this is the last harvest of these counters,
 * it brings `seen` up to date. */
void harvest(struct harvester *h, const struct snapshot *s, const struct code *code,
             struct counters_seen *seen, bool is_last, struct cost_tables *into);
/* In place of the only harvest of a thread. */
void harvest_lazily(struct harvester *h, const struct snapshot *s, const struct code *code,
                    struct counter_sum *sum);
/* Empties the counter sum. */
void harvest_sum(struct harvester *h, struct counter_sum *sum, struct cost_tables *into);
