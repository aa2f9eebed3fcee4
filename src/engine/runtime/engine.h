/* The state of the engine in one address space. One lock guards all of it: a thread holds it from
 * the moment it leaves translated code until it goes back or blocks in a system call. */
#pragma once

#include "engine/runtime/carried.h"
#include "protocol/counters.h"
#include "protocol/records.h"

struct thread;

struct engine {
    struct lock lock;
    struct engine_config config;
    uint32_t event_count, clocked_count, frame_size; /* follow from `config` */
    uint32_t path_width;                             /* likewise: sums that paths.c keeps */
    uint64_t address_limit;                          /* limits_on_addresses() at the start */
    uint64_t stack_limit;
    /* What each thread has addresses for: counters, runs of them that are kept by context, and
     * words of its context table. */
    struct {
        size_t counters, ordinals, entry_words;
    } room;
    uint32_t pid;
    uint32_t low_room_drop;  /* see placement_make_way_for_break() */
    uint64_t main_stack_low; /* as far as the first stack may grow */
    struct process_settings settings;
    int future_locking; /* the flags of mlockall, if they had MCL_FUTURE */

    struct thread *threads; /* with those that have ended and wait to be reused or unmapped */
    uint32_t threads_started, threads_alive;
    struct thread *stopper; /* has stopped all the others, or is stopping them */

    uint32_t recycle_reasons; /* a bit for each; see recycle.h */
    bool is_instrumenting;    /* as the translations assume */
    uint32_t open_regions;
};

extern struct engine engine;

static inline bool has_contexts(void) {
    return engine.config.contexts != CONTEXTS_NONE;
}

static inline uint32_t low_room_start(void) {
    return ARCH_LOW_ROOM_START - engine.low_room_drop;
}

static inline uint32_t low_room_end(void) {
    return ARCH_LOW_ROOM_END - engine.low_room_drop;
}

/* _start calls it, with the stack that the kernel made for the program. */
_Noreturn void engine_start(uint64_t *sp);
