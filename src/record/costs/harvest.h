/* Turns a snapshot's counts of paths into costs of instructions, arcs and jumps. */
#pragma once

#include "record/costs/costs.h"
#include "record/costs/snapshot.h"

typedef VEC(int64_t) count_list;

/* What a thread's last harvest saw. The engine never resets slots for a dump, so each harvest is a
 * difference. All zero is a thread that was never harvested. */
struct slot_memory {
    count_list slots;
    /* Set it to have the next harvest leave the innermost open call to the one after. */
    bool holds_back_call;
    size_t held_slot_plus_one;
};

/* Threads whose costs will be summed anyway. For the code that they inherited, adding their slots
 * is far less work than harvesting each. All zero but for the ledger is empty. */
struct backlog {
    struct code *code;
    count_list slots, runs;
    struct ledger ledger; /* all else */
};

/* Keeps its working memory from one harvest to the next. */
struct harvester {
    const struct engine_config *config;
    struct atlas *atlas;
    struct namer *namer;
    bool wants_stacks; /* contexts are recorded for their own sake, not to rename functions */
    bool met_context_limit;

    struct pen pen, context_pen;
    count_list runs;          /* by fragment; all zero between harvests */
    struct table lines;       /* a place without its address: the spot that stands for it */
    VEC(uint32_t) line_spots; /* by spot; 0 until asked for */
};

void harvester_free(struct harvester *h);

/* Adds to `into` what was counted since `seen`. Unless this is the last harvest of these slots, it
 * brings `seen` up to date. */
void harvest(struct harvester *h, const struct snapshot *s, const struct code *code,
             struct slot_memory *seen, bool is_last, struct ledger *into);
/* In place of the only harvest of a thread. */
void harvest_lazily(struct harvester *h, const struct snapshot *s, const struct code *code,
                    struct backlog *backlog);
/* Empties the backlog. */
void harvest_backlog(struct harvester *h, struct backlog *backlog, struct ledger *into);
