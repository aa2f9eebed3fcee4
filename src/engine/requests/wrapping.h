/* Valgrind's function wrapping. The recorder finds the wrappers by their names. Each call of a
 * wrapped function goes through the engine, which sends it to the wrapper. */
#pragma once

#include "engine/runtime/thread.h"

/* Takes the table that came with a new object. */
void wrapping_add(uint64_t block, uint32_t count);

static inline bool wrapping_covers(uint64_t function) {
    return carried.wrappings.count && map_get(&carried.wrapped, function, 0);
}

/* The thread is about to enter t->pc. */
void wrapping_redirect(struct thread *t);
/* A wrapper's own call, which is not redirected. t->pc is past the instruction. */
void wrapping_call_original(struct thread *t, const struct instruction *in);
