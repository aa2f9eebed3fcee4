/* Most programs spend their time in a few contexts, and finding those again at every call would
 * cost half as much as all other bookkeeping. So once code is laid out again, a func may get copies
 * that are each pinned to one context.
 *
 * The entries of a pinned func are made as its code is written, at the same place in every thread's
 * table. So that code counts at fixed addresses, and knows which functions are active. It is only
 * ever entered from the root, or from a pinned func, in a way that leads to its context. Once a
 * func has used up its copies, calls go to its general code, and so do all the calls below those.
 */
#pragma once

#include "engine/count/arcs.h"
#include "engine/runtime/carried.h"

/* As translations are recycled, before the threads' tables start again. `t` is the one that asks.
 */
void pinned_forget(const struct thread *t);
/* Copies the root and the pinned entries into the current view's table. */
void pinned_copy_entries(const struct thread *t);

/* The words of a table that are kept for pinned entries to come. Its other entries follow. */
static inline uint32_t pinned_gap_start(void) {
    return (uint32_t)carried.pinned_words.count;
}

static inline uint32_t pinned_gap_end(void) {
    return MAX(carried.pinned_room, pinned_gap_start());
}

/* The func that a call to a general one enters: a pinned copy, if it can. `caller` is NULL for a
 * root. */
struct translated_func *pinned_callee(struct translated_func *caller, uint64_t site,
                                      struct translated_func *general);
/* The general func that a call from `caller` enters, if the caller's context tells; or NULL. */
struct translated_func *pinned_next_func(const struct translated_func *caller,
                                         struct code_symbol *callee);
/* The entry of a new arc, if it is the same whenever the arc runs; or 0. */
uint32_t pinned_add_arc(const struct arc *arc);
/* For a counter that the code of `func` has: its fixed address, if it can have one. */
counter_id pinned_add_counter(const struct translated_func *func, counter_id counter);
