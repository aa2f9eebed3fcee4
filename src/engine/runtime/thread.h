/* What the engine keeps for each of the program's threads.
 *
 * gs points into a view: active bytes, then `struct cpu`, then (at gs:0) a thread_block and the
 * counters. The counted view's block is shared with the recorder. While collection is off, the same
 * translations run with gs at a second, private view, whose counts nobody reads. */
#pragma once

#include "engine/arch/x86/registers.h"
#include "engine/linux/signals.h"
#include "engine/simulate/simulation.h"
#include "engine/translate/functions.h"

/* What translated code reaches through gs, at negative offsets. */
struct cpu {
    struct simulation_cpu simulation;
    uint32_t context, next_counter; /* with contexts: the current one, and the first free counter */
    /* Translated code holds no address in the engine, which each image has somewhere else. */
    void (*enter)(void), (*simulate)(void);
    uint64_t guest_gs;
    uint64_t rep_count; /* rcx before a string instruction */
    uint64_t saved_flags;
    uint64_t spill_rax;
    uint64_t exit; /* the struct exit by which translated code left */
    uint64_t saved_rdx;
    /* The engine's values for r10 and r11 while it runs itself or the program has those registers;
     * the program's values while it does not. */
    struct frame *frame;
    int64_t clock;
    uint64_t guest_r10, guest_r11;
    uint64_t target;          /* of an indirect branch */
    uint64_t spill;           /* mostly rcx */
    uint64_t stack, guest_sp; /* for calls made by translated code */
    uint64_t saved_rax, link;
    struct thread *self;
};

enum { VIEW_DISCARDED, VIEW_COUNTED };

struct thread {
    /* The program's registers, while the thread is in the engine. assembly.h has these offsets. */
    uint64_t gpr[16], flags;
    void *stack_top;
    struct thread_block *shared;

    uint64_t pc;
    struct cpu *cpu; /* the current view */
    struct cpu *views[2];
    uint64_t block;
    struct thread *next;

    uint8_t *frames; /* the shadow stack, with a guard page after it */
    size_t frames_size;
    struct barrier *barrier;        /* the topmost */
    uint64_t stack_low, stack_high; /* of the stack that it started on, where known */
    uint64_t last_suspended;        /* an address in the stack that it last switched away from */

    struct map shared_contexts[2]; /* by view: a func's context past the limit */
    uint32_t context_counts[2];

    bool is_toggled_on;
    int64_t counted_clock; /* while not collecting: the instructions in the counted view */
    struct translated_func *dumps[DUMP_ZERO + 1]; /* by cause: asked for, but not yet made */
    bool must_stop_others;                        /* a region opened or closed */

    struct {
        int timer;
        uint64_t last_cpu_ns, remaining_ns;
    } sampling;

    struct cache_model *caches; /* NULL without cache simulation */
    uint64_t random_state;
    struct actions *own_actions; /* of a child that shares memory, but not handlers */
    bool is_vfork_child, clears_handlers;
    bool is_reusable;         /* its block goes on counting for a later thread */
    _Atomic uint32_t is_gone; /* it has ended, and no longer uses its stacks */
    struct signal_state signals;
};

static inline struct thread *thread_current(void) {
    struct thread *t;
    __asm__ volatile("mov %%gs:-8, %0" : "=r"(t));
    return t;
}

static inline struct thread_block *thread_view_block(const struct thread *t) {
    return (struct thread_block *)(t->cpu + 1);
}

static inline int64_t *thread_counters(const struct thread *t) {
    return (int64_t *)((char *)thread_view_block(t) + THREAD_COUNTERS);
}

/* From gs. */
static inline int32_t active_byte_offset(uint32_t active_id) {
    return -PAGE - MAX_ACTIVE_BYTES + (int32_t)active_id;
}

static inline uint8_t *thread_active_bytes(const struct thread *t) {
    return (uint8_t *)thread_view_block(t) + active_byte_offset(0);
}

/* False in a child that only borrows this address space, as after vfork. */
static inline bool thread_is_own(const struct thread *t) {
    return t->shared->pid == engine.pid;
}

/* Counters in a view. */
size_t thread_counter_capacity(void);

/* A thread in the counted view with no frames, which the engine does not yet list. */
struct thread *thread_create(void);
/* Lists it, and tells the recorder. */
void thread_announce(struct thread *t, bool is_borrower);
/* A listed thread for clone(): a new one, or one that has ended. */
struct thread *thread_obtain(bool is_borrower);
/* The thread's first act: takes gs and a signal stack. */
void thread_begin(struct thread *t);
/* Closes its calls and hands its counts over. It may go on using its stack until it sets is_gone.
 */
void thread_end(struct thread *t);
void thread_destroy(struct thread *t);
void thread_note_name(struct thread *t);

/* Makes `view` current in the thread's state, mapping it if need be. thread_load_gs() follows. */
void thread_choose_view(struct thread *t, int view);
void thread_load_gs(const struct thread *t);
/* Zeroes the counters of both views. */
void thread_clear_counters(struct thread *t);

static inline unsigned borrowed_in(unsigned mode) {
    return usually_borrowed ^ registers_of_mode(mode);
}

/* Between the saved registers, as translated code has them in `mode`, and the program's. */
void thread_take_registers(struct thread *t, unsigned mode);
void thread_give_registers(struct thread *t, unsigned mode);
