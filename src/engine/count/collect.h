/* When a thread's counts are kept, and when they are dumped: regions and toggles. */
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

/* For client requests: these take effect at once. `func` may be NULL. */
void collect_dump(struct thread *t, enum dump_cause cause, const struct translated_func *func,
                  const char *label);
void collect_toggle(struct thread *t);
void collect_instrument(struct thread *t, bool is_on);
void collect_region(struct thread *t, bool is_opening);

/* These find the threads whose work a toggled function left out. The last warns of them. */
void collect_begin_thread(struct thread *t);
void collect_end_thread(struct thread *t);
void collect_end_process(void);
