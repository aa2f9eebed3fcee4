/* Counters. Each is numbered once for the process, and every thread has its own copy. With
 * contexts, numbers are relative to a func, and every context has its own copy. */
#pragma once

#include "engine/runtime/thread.h"

struct arc;
struct fragment;

/* A run of counters for code of `func` (NULL for the caller of roots). */
uint32_t counters_take(struct translated_func *func, uint32_t count);
int64_t *counters_in_context(struct thread *t, uint32_t context, uint32_t counter);
/* How many of the current view's counters may be other than zero. */
size_t counters_in_use(const struct thread *t);
/* Asks for recycling if the thread's counters run low. */
void counters_check_room(const struct thread *t);
void counters_forget(void);

/* New counters, told to the recorder. */
uint32_t counters_add_exit(const struct fragment *fragment, uint32_t executed, uint64_t target);
uint32_t counters_add_cost(const struct fragment *fragment, uint32_t index, uint32_t events);

/* Counts `runs` (which may be negative) that stopped after `executed` instructions of the fragment,
 * in the thread's current context. The clock is the caller's to move. */
void counters_count_path(struct thread *t, const struct fragment *fragment, uint32_t executed,
                         int64_t runs);
/* Adds self cost to one instruction. */
void counters_add_self(struct thread *t, const struct fragment *fragment, uint32_t index,
                       enum engine_event event, int64_t cost);

/* A context's first chunk follows its node. */
enum { CONTEXT_NODE_COUNTERS = sizeof(struct context_node) / 8 };

/* Gives the current view, whose counters are zero, its root context. */
void contexts_start(struct thread *t);
/* The context that the arc leads to from `context`; it is made if it is new. */
uint32_t contexts_follow(struct thread *t, uint32_t context, const struct arc *arc);
/* `context` if it is the func's; otherwise the one that the func has for unknown stacks. */
uint32_t contexts_fit(struct thread *t, uint32_t context, const struct translated_func *func);
struct translated_func *contexts_current_func(const struct thread *t);
