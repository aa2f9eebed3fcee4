/* Go's stacks. They move, lie side by side and go from thread to thread, so a stack pointer does
 * not tell them apart. They are followed where the runtime switches them, and known by their
 * goroutine.
 *
 * What a goroutine has run on the system stack stays on top of its frames. When it gives up its
 * thread, its frames are set aside, and the scheduler is a root. */
#pragma once

#include "engine/count/calls.h"

static inline bool func_is_go(const struct translated_func *func) {
    return func && func->symbol->go_flags;
}

/* Whether calls to it must go through the engine, for goroutines_note_call(). */
static inline bool goroutines_watch(const struct code_symbol *symbol) {
    return symbol->go_flags & (RANGE_GO_SAVES | RANGE_GO_PARKS);
}

/* The thread has just entered the function of its top frame. */
void goroutines_note_call(struct thread *t);
/* The runtime has just jumped to t->pc in a goroutine. Leaves on the shadow stack the frames that
 * it is still in, which are none if it is new. */
void goroutines_resume(struct thread *t);
/* If the thread is on its goroutine's stack and that has moved, moves the frames too. */
void goroutines_follow_move(struct thread *t);
