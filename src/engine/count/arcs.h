/* Arcs of the call graph. They last until translations are recycled. */
#pragma once

#include "engine/count/counters.h"

/* An arc's identity, which outlasts recycling. */
struct call {
    uint64_t site;
    uint64_t return_pc;                      /* 0 if a jump entered the callee */
    struct translated_func *caller, *callee; /* the caller is NULL for a root */
};

/* Whether it stays in one func: at the deepest level, or with skips_direct_recursion. */
static inline bool call_is_to_itself(const struct call *call) {
    return call->caller && call->caller->general == call->callee->general;
}

static inline bool call_raises_depth(const struct call *call) {
    return func_raises_depth(call->callee) && !call_is_to_itself(call);
}

/* Calls to one func have one context if this is the same. */
static inline uint64_t context_site(const struct translated_func *caller, uint64_t site) {
    return caller && caller->symbol->is_one_line ? caller->symbol->start : site;
}

/* Hooks act on a function's outermost activation. */
static inline bool call_has_hooks(const struct call *call) {
    return call->callee->symbol->hooks && call->callee->depth == 0 && !call_is_to_itself(call);
}

/* Whether allocations.c is to see it. One function that makes a block, as `operator new` does, may
 * leave the work to another. */
static inline bool call_is_to_allocator(const struct call *call) {
    struct allocator_arguments callee = call->callee->symbol->allocator;
    return is_allocator(callee) && !(allocator_makes_blocks(callee) && call->caller &&
                                     allocator_makes_blocks(call->caller->symbol->allocator));
}

struct arc {
    struct call call;
    uint32_t id;
    counter_id counter;
    struct entry_key key;  /* if the counters are kept by context */
    uint32_t pinned_entry; /* or 0; see pinned.h */
    bool is_slow;
};

static inline uint32_t arc_width(void) {
    return ARC_COUNTER_EVENTS + engine.event_count;
}

/* Fills in a new arc, and starts its record. That must be announced before another arc or another
 * counter by context is made. */
struct record_arc arc_number(struct arc *arc, const struct call *call);
void arc_announce(const struct record_arc *record);
/* The arc of such calls when the engine makes them itself. */
struct arc *arc_slow(const struct call *call);
/* Lets slow frames name the arc. Safe in a signal handler once any slow arc exists. */
void arc_index(const struct arc *arc);
/* NULL for a barrier. */
struct arc *frame_arc(const struct frame *frame);
void arcs_forget(void);
