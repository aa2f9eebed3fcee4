/* A thread's shadow stack, as the engine itself works on it. Translated code does the same for
 * ordinary calls and returns; see translate/call.c. */
#pragma once

#include "engine/count/arcs.h"
#include "engine/count/contexts.h"

/* The frames above a barrier frame are a segment: one stack of the program, with a root of its own.
 * The frames under it stand still, and their functions do not count as active. */
struct barrier {
    struct barrier *below;
    size_t offset; /* of its frame */
    uint64_t interrupted_pc;
    uint64_t original; /* the thread's, which a wrapper that it interrupted may be yet to ask for */
    struct allocator_call allocator_call; /* that it interrupted */
    uint32_t active_size;
    uint8_t active[]; /* the active bytes of the segment below */
};

static inline struct frame *frame_below(const struct frame *frame) {
    return (struct frame *)((char *)frame - engine.frame_size);
}

static inline struct frame *frame_above(const struct frame *frame) {
    return (struct frame *)((char *)frame + engine.frame_size);
}

static inline struct frame *barrier_frame(const struct thread *t, const struct barrier *barrier) {
    return (struct frame *)(t->frames + barrier->offset);
}

/* Of those that a frame has room for. While instrumentation is off, nobody reads any but the first.
 */
static inline uint32_t running_clocks(void) {
    return engine.is_instrumenting ? engine.clocked_count : 1;
}

static inline uint32_t frame_weight(const struct frame *frame) {
    return frame_is_slow(frame) ? frame->weight : 1;
}

/* The counters of its call. */
static inline int64_t *frame_counters(const struct thread *t, const struct frame *frame) {
    counter_id counter = frame_arc(frame)->counter;
    return counter_is_by_context(counter) ? entry_counters(t, frame->entry)
                                          : thread_counters(t) + counter.bits;
}

/* Adds `calls`, and the frame's cost up to the running totals `now`, to its arc. */
void frame_settle(struct thread *t, const struct frame *frame, const int64_t *now, int64_t calls);

enum { FIRST_FRAMES_SIZE = 64 * KIB };
/* `frames` is where those and one more page are mapped already, or NULL. */
void calls_start(struct thread *t, uint8_t *frames);
void calls_free(struct thread *t);
/* The func whose code the thread is in; NULL if the top segment is empty. */
struct translated_func *calls_current_func(const struct thread *t);
/* The func that a call to `symbol` would enter now. */
struct translated_func *calls_next_func(const struct thread *t, struct code_symbol *symbol);

/* `sp` is the stack pointer once the callee has returned. These two also act on hooks. */
void calls_enter(struct thread *t, const struct call *call, uint64_t sp);
void calls_leave(struct thread *t);
void calls_leave_all(struct thread *t);

/* A frame away from the shadow stack. Its call has been counted, with its cost so far. */
struct saved_frame {
    struct call call;
    uint64_t sp;
    uint32_t weight;
    uint32_t caller_distance; /* how many frames down its caller's is; 1 unless some have merged */
};

struct saved_frame calls_suspend(struct thread *t);
void calls_resume(struct thread *t, const struct saved_frame *saved);

void calls_push_barrier(struct thread *t);
/* Leaves the top segment's calls too, and sets the clocks back to where the barrier stopped them.
 */
void calls_pop_barrier(struct thread *t);

/* Adds a cost of a rare event to each open call. */
void calls_charge(struct thread *t, enum engine_event event, int64_t cost);

/* Gives the shadow stack `size` bytes, wherever they fit. */
void calls_resize(struct thread *t, size_t size);
void calls_unmap(struct thread *t);
/* Makes room for another frame, by merging tail calls or by growing. Moves t->cpu->frame, and a
 * half-written frame above it. Takes no lock, so a signal handler may call it. */
void calls_make_room(struct thread *t);

/* Moving open calls to other counters, where they are to count from zero. The first counts them
 * with their costs so far, and the second opens them again in the view as it is by then. */
void calls_set_aside(struct thread *t);
void calls_take_up(struct thread *t);
void calls_change_view(struct thread *t, int view);
/* Gives a forked child's new thread the frames of its parent. */
void calls_inherit(struct thread *child, struct thread *parent);
/* Recycling: the first, before the arcs go, returns what the second needs and frees. */
struct call *calls_describe(struct thread *t);
void calls_restart(struct thread *t, struct call *descriptions);
