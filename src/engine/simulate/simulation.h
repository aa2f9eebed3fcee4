/* A thread's simulated caches and branch predictors, from its start to its end. Each CPU's probes
 * feed them. */
#pragma once

#include "engine/runtime/engine.h"
#include "engine/simulate/cache_model.h"
#include "engine/translate/functions.h"

enum {
    BRANCH_ADDRESSES = 128, /* conditional branches are told apart by this many low addresses */
    BRANCH_HISTORIES = 256, /* the last 7 outcomes, doubled so that a byte's overflow drops one */
    INDIRECT_ADDRESSES = 512,
};

/* What translated code looks up. Both of a thread's views map the same pages, under their active
 * bytes, so the caches stay warm while collection is off. */
struct simulation_tables {
    struct cache_tables caches;
    uint64_t targets[INDIRECT_ADDRESSES];
    uint8_t counters[BRANCH_ADDRESSES][BRANCH_HISTORIES];
    uint8_t history;
    _Alignas(64) struct further_tables further; /* last */
};

enum {
    SIMULATION_SIZE =
        (sizeof(struct simulation_tables) + LARGEST_PAGE - 1) / LARGEST_PAGE * LARGEST_PAGE,
    SIMULATION_OFFSET = -LARGEST_PAGE - MAX_ACTIVE_BYTES - SIMULATION_SIZE,
};

/* The part of `struct cpu` that simulation uses. */
struct simulation_cpu {
    /* See stack_slots_note_failure(). */
    int64_t slots_judged_at;
    uint32_t slot_failures;
    int64_t blocks_left; /* until the next periodic dump */
    uint32_t site;       /* the struct probe_site that needs the engine's help */
    uint32_t filled_way; /* see site_finish_miss() */
    uint64_t address;    /* of its access, unless that is constant */
};

static inline bool simulates(uint64_t events) {
    return engine.is_instrumenting && (engine.config.events & events);
}

/* Whether the caches have write-backs, a prefetcher or counts of use. */
static inline bool has_further_models(void) {
    return engine.config.prefetches ||
           engine.config.events & (EVENTS_WRITE_BACKS | EVENTS_OF_LINES);
}

/* A two-bit counter's next value, plus MISPREDICTED if it predicted otherwise. */
enum { MISPREDICTED = 0x100 };
static inline unsigned counter_step(unsigned counter, bool is_taken) {
    unsigned next = is_taken ? MIN(counter + 1, 3) : MAX(counter, 1) - 1;
    return next | ((counter >= 2) != is_taken ? MISPREDICTED : 0);
}

static inline struct simulation_tables *simulation_tables(struct thread_block *view) {
    return (struct simulation_tables *)((char *)view + SIMULATION_OFFSET);
}

/* Maps the tables under the thread's current view, which is new. */
void simulation_map_view(struct thread *t);
/* Starts a thread cold, unless it has inherited. Called on that thread. */
void simulation_begin(struct thread *t);
/* A forked child goes on with copies of its parent's caches and predictors. */
void simulation_inherit(struct thread *child, const struct thread *parent);
/* With all threads stopped: empties everything if instrumentation has been switched. */
void simulation_follow_instrumentation(void);
/* Charges the use of the lines that are still in the thread's caches, because the counters that
 * they were to go to are about to be read for the last time. `is_early` if the lines stay in use.
 */
void simulation_settle(struct thread *t, bool is_early);
/* The thread's clock is about to lose this many instructions. */
void simulation_set_clock_back(struct thread *t, int64_t instructions);

/* True if the predictor misses this conditional branch. */
bool simulation_branch(struct thread *t, uint64_t pc, bool is_taken);
