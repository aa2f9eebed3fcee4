/* Counters. Each is numbered once for the process, and every thread has its own copy; or one for
 * each calling context that uses it. They last until translations are recycled. */
#pragma once

#include "engine/runtime/thread.h"

struct fragment;

/* A run of adjacent counters: the number of the first, or COUNTER_BY_CONTEXT and the run's ordinal.
 */
typedef struct {
    uint32_t bits;
} counter_id;

static inline bool counter_is_by_context(counter_id counter) {
    return counter.bits & COUNTER_BY_CONTEXT;
}

static inline uint32_t counter_ordinal(counter_id counter) {
    return counter.bits & ~COUNTER_BY_CONTEXT;
}

/* A new run. `*told` gets what the record that must announce it next is to say. */
counter_id counters_take(uint32_t width, bool is_by_context, uint32_t *told);
/* The thread's copy, in its current context. Takes no lock. */
int64_t *counters_of(struct thread *t, counter_id counter, uint32_t width);
void counters_forget(void);

/* New counters, told to the recorder. */
counter_id counters_add_exit(const struct fragment *fragment, uint32_t executed, uint64_t target);
counter_id counters_add_cost(const struct fragment *fragment, uint32_t index, uint64_t events);

/* Counts `runs` (which may be negative) that stopped after `executed` instructions of the fragment.
 * The clock is the caller's to move. */
void counters_count_path(struct thread *t, const struct fragment *fragment, uint32_t executed,
                         int64_t runs);
/* Adds self cost to one instruction. */
void counters_add_self(struct thread *t, const struct fragment *fragment, uint32_t index,
                       enum engine_event event, int64_t cost);
