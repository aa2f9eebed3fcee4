/* When a thread's counts are kept, and when they are dumped: regions, toggles, client requests. */
#pragma once

#include "engine/runtime/thread.h"

/* The hooks of a function's outermost activation. `is_call` is false when only its stack is being
 * switched to or from. */
void collect_enter(struct thread *t, struct translated_func *func, bool is_call);
void collect_leave(struct thread *t, struct translated_func *func, bool is_call);

/* Acts on ATTENTION_CONTROL: makes the dumps that are due, and chooses the thread's view. */
void collect_attend(struct thread *t);
/* Asks for a dump before the thread runs on. */
void collect_ask_dump(struct thread *t, enum dump_cause cause, struct translated_func *func);

/* The thread has just made one; see arch_client_request(). */
void collect_client_request(struct thread *t);
