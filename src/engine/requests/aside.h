/* VALGRIND_NON_SIMD_CALL: a call that is in no count. It runs translated like any other, so that it
 * may make system calls and take signals, but with collection off and as a root of its own. */
#pragma once

#include "engine/runtime/thread.h"

enum { ASIDE_RETURN_PC = 0x10 }; /* no code can be there */

/* The function gets the thread's number, and then the three arguments. */
void aside_begin(struct thread *t, uint64_t function, const uint64_t arguments[3]);

static inline bool aside_has_returned(const struct thread *t) {
    return t->aside && t->pc == ASIDE_RETURN_PC;
}

/* Answers the request with the function's result, and goes on after it. */
void aside_end(struct thread *t);
