/* The state of the engine in one address space. One lock guards all of it: a thread holds it from
 * the moment it leaves translated code until it goes back or blocks in a system call. */
#pragma once

#include "engine/runtime/runtime.h"
#include "protocol/protocol.h"

struct thread;

struct engine {
    struct lock lock;
    struct engine_config config;
    uint32_t event_count, clocked_count, frame_size; /* follow from `config` */
    uint64_t address_limit; /* the lower of ulimit -v and -d; UINT64_MAX if there is none */
    uint64_t stack_limit;
    uint32_t pid;
    uint64_t main_stack_low;            /* as far as the first stack may grow */
    char executable[PROTOCOL_PATH_MAX]; /* what /proc/self/exe should lead to */

    struct thread *threads; /* with those that have ended and wait to be reused or unmapped */
    uint32_t threads_started, threads_alive;
    struct thread *stopper; /* has stopped all the others, or is stopping them */

    bool wants_recycle;    /* all translations must go before the program runs on */
    bool is_instrumenting; /* as the translations assume */
    /* Callees pop their arguments, as in V8, so a return's stack pointer proves nothing. Returns
     * then leave their target in cpu->target. */
    bool has_long_returns;
    uint32_t long_returns_seen;
    uint32_t open_regions;
};

extern struct engine engine;

static inline bool has_contexts(void) {
    return engine.config.context_limit != 0;
}

/* _start calls it, with the stack that the kernel made for the program. */
_Noreturn void engine_start(uint64_t *sp);
