/* Recycling: all threads stop, the recorder takes their counts, and translation starts again. */
#pragma once

#include "engine/runtime/engine.h"

/* The translations are to go before the program runs on. */
static inline void recycle_ask(enum recycle_reason reason) {
    engine.recycle_reasons |= 1U << reason;
}

static inline bool recycle_is_wanted(void) {
    return engine.recycle_reasons != 0;
}

/* The thread is between two of the program's instructions. */
void recycle_run(struct thread *t);
/* Counts a return that has popped arguments too. */
void recycle_note_long_return(void);
