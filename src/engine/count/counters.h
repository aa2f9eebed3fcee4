/* Counters. Each is numbered once for the process, and every thread has its own copy. With
 * contexts, numbers are relative to a variant, and every context has its own copy. */
#pragma once

#include "engine/runtime/thread.h"

struct arc;
struct fragment;

/* A run of slots for code of `variant` (NULL for the caller of roots). */
uint32_t slots_take(struct variant *variant, uint32_t count);
int64_t *slots_in_context(struct thread *t, uint32_t context, uint32_t slot);
/* How many of the current view's slots may be other than zero. */
size_t slots_in_use(const struct thread *t);
/* Asks for recycling if the thread's slots run low. */
void slots_check_room(const struct thread *t);
void slots_forget(void);

/* New slots, told to the recorder. */
uint32_t slots_add_exit(const struct fragment *fragment, uint32_t executed, uint64_t target);
uint32_t slots_add_cost(const struct fragment *fragment, uint32_t index, uint32_t events);

/* Counts `runs` (which may be negative) that stopped after `executed` instructions of the fragment,
 * in the thread's current context. The clock is the caller's to move. */
void slots_count_path(struct thread *t, const struct fragment *fragment, uint32_t executed,
                      int64_t runs);
/* Adds self cost to one instruction. */
void slots_add_self(struct thread *t, const struct fragment *fragment, uint32_t index,
                    enum engine_event event, int64_t cost);

/* A context's first chunk follows its node. */
enum { CONTEXT_NODE_SLOTS = sizeof(struct context_node) / 8 };

/* Gives the current view, whose slots are zero, its root context. */
void contexts_start(struct thread *t);
/* The context that the arc leads to from `context`; it is made if it is new. */
uint32_t contexts_follow(struct thread *t, uint32_t context, const struct arc *arc);
/* `context` if it is the variant's; otherwise the one that the variant has for unknown stacks. */
uint32_t contexts_fit(struct thread *t, uint32_t context, const struct variant *variant);
struct variant *contexts_current_variant(const struct thread *t);
