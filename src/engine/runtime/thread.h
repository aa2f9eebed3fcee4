/* What the engine keeps for each of the program's threads.
 *
 * Translated code reaches a thread's view through one register, which points at a thread_block and
 * its counters. Under that lie `struct cpu`, the active bytes, the simulation's tables and the
 * links. The counted view's block is shared with the recorder. While collection is off, the same
 * translations run with a second, private view, whose counts nobody reads. */
#pragma once

#include "engine/allocations/allocations.h"
#include "engine/count/time/timing.h"
#include "engine/data/data.h"
#include "engine/linux/signals.h"
#include "engine/simulate/simulation.h"

struct cpu {
    /* Translated code holds no address in the engine, which each image has somewhere else. */
    void (*enter)(void), (*follow_link)(void), (*simulate)(void), (*follow_allocator)(void);
    /* By the depth of a folded call, from 1: the stack pointer as the call that it made began. */
    uint64_t folded_sp[MOST_FOLDED_CALLS];
    int64_t layout_clock; /* see translate/layout/schedule.h */
    struct data_cpu data;
    struct simulation_cpu simulation;
    struct arch_cpu arch;
    /* While the engine runs, or while translated code has no register for them. */
    struct frame *frame; /* the top one */
    int64_t clock;       /* the running count of instructions */
    struct {
        struct entry_key key;
        uint32_t width;
    } missed_link;
    uint32_t exit;  /* in the code cache: the struct exit by which translated code left */
    uint64_t stack; /* for calls made by translated code */
    uint64_t link;  /* where in translated code the thread goes on */
    struct thread *self;
};

/* From a view's block. */
#define CPU_OFFSET(field) ((int32_t)offsetof(struct cpu, field) - (int32_t)sizeof(struct cpu))

/* The private part of a context table; see count/contexts.h. */
struct context_table {
    uint32_t end, count, index_used;
    uint32_t flush_count, flush_words; /* it is full at this many entries, or words */
    bool is_full, is_large;            /* the second once it has filled up */
};

struct thread_view {
    char *start; /* of its mapping; NULL until it is first used */
    struct cpu *cpu;
    struct context_table contexts;
};

/* See count/stacks/goroutines.h. */
struct goroutine {
    uint64_t record;    /* the address of Go's own; 0 for no goroutine */
    uint64_t low, high; /* of its stack, as its frames have it */
};
struct thread_toggling {
    int64_t first_clock;
    uint64_t entries_before; /* calls of toggled functions that had ended when it began */
    bool has_collected;
};

/* See translate/layout/heat.c. */
struct thread_heat {
    uint32_t epoch;       /* of the translations that the rest is about */
    int64_t first_clock;  /* when it first ran them */
    int64_t growth_clock; /* when it last saw that the code had grown */
    /* When it last considered a layout. */
    int64_t clock, unforeseen;
    size_t code_size;
};

enum { VIEW_DISCARDED, VIEW_COUNTED, VIEWS };

struct thread {
    /* The CPU's assembly knows where these four are. */
    struct registers registers;
    void *stack_top;
    struct thread_block *shared;
    uint64_t pc;

    struct thread_view *view, views[VIEWS];
    struct cpu *cpu; /* of the current view */
    uint64_t block;
    struct thread *next, *previous, *next_ended;
    enum thread_state state;
    uint32_t pid, tid, number, lifetimes; /* as in its records and its block */
    bool is_unbalanced;
    bool was_killed; /* while it ran, so that its clock is behind its counters */

    uint8_t *frames; /* the shadow stack, with a guard page after it */
    size_t frames_size;
    bool has_mapped_frames;         /* they are no part of its block's mapping */
    uint32_t *twins;                /* see frame_room.c; NULL until they first fill up */
    struct barrier *barrier;        /* the topmost */
    uint64_t stack_low, stack_high; /* of the stack that it started on, where known */
    struct goroutine goroutine;     /* whose frames are on the shadow stack */

    struct aside *aside; /* the call that it makes uncounted, or NULL; see requests/aside.h */
    uint64_t original;   /* the function whose wrapper it entered last */

    bool is_toggled_on;
    struct thread_toggling toggling;
    int64_t counted_clock; /* while not collecting: the instructions in the counted view */
    struct translated_func *dumps[DUMP_ZERO + 1]; /* by cause: asked for, but not yet made */
    bool must_stop_others;                        /* a region opened or closed */

    struct thread_heat heat;
    struct thread_allocations allocations;
    struct sampling sampling;
    struct stopwatch stopwatch;

    struct cache_model *caches; /* NULL without cache simulation */
    struct thread_data data;
    uint64_t random_state;
    struct actions *own_actions; /* of a child that shares memory, but not handlers */
    struct process_settings *settings, own_settings; /* the second, likewise */
    bool is_strict;                                  /* in seccomp's strict mode */
    bool is_to_be_traced, is_awaited;                /* see linux/tracing.c */
    bool is_vfork_child, clears_handlers;
    bool is_reusable;         /* its block goes on counting for a later thread */
    _Atomic uint32_t is_gone; /* it has ended, and no longer uses its stacks */
    struct signal_state signals;
};

static inline struct thread_block *view_block(const struct thread_view *view) {
    return (struct thread_block *)(view->cpu + 1);
}

static inline struct thread_block *thread_view_block(const struct thread *t) {
    return view_block(t->view);
}

static inline bool thread_is_counted(const struct thread *t) {
    return t->view == &t->views[VIEW_COUNTED];
}

static inline int64_t *thread_counters(const struct thread *t) {
    return (int64_t *)((char *)thread_view_block(t) + THREAD_COUNTERS);
}

static inline uint64_t thread_sp(const struct thread *t) {
    return arch_sp(&t->registers);
}

/* These offsets are from a view's block. */
static inline int32_t active_byte_offset(uint32_t active_id) {
    return -LARGEST_PAGE - MAX_ACTIVE_BYTES + (int32_t)active_id;
}

int32_t thread_links_offset(void);

static inline uint8_t *thread_active_bytes(const struct thread *t) {
    return (uint8_t *)thread_view_block(t) + active_byte_offset(0);
}

/* False in a child that only borrows this address space, as after vfork. */
static inline bool thread_is_own(const struct thread *t) {
    return t->pid == engine.pid;
}

static inline void thread_seal(struct thread *t, enum thread_seal seal) {
    t->shared->instructions =
        thread_is_counted(t) ? t->cpu->clock - t->shared->clock_offset : t->counted_clock;
    t->shared->lifetimes = t->lifetimes;
    t->shared->is_unbalanced = t->is_unbalanced;
    atomic_store_explicit(&t->shared->seal, t->was_killed ? SEAL_OPEN : seal, memory_order_release);
}

static inline void thread_set_state(struct thread *t, enum thread_state state) {
    t->shared->state = t->state = state;
    thread_seal(t, state == THREAD_IN_SYSCALL || state == THREAD_DEAD ? SEAL_RESTING : SEAL_OPEN);
}

/* Sets engine.room. */
void threads_plan_room(void);
/* A thread in the counted view with no frames, which the engine does not yet list. */
struct thread *thread_create(void);
/* Lists it, and tells the recorder. */
void thread_announce(struct thread *t, bool is_borrower);
/* A listed thread for clone(): a new one, or one that has ended. */
struct thread *thread_obtain(bool is_borrower);
/* After a clone() that has failed: the next thread takes its place and its number. */
void thread_give_back(struct thread *t);
/* In a forked child. */
void threads_forget_all(void);
/* The thread's first act: takes its view and a signal stack. */
void thread_begin(struct thread *t);
/* Closes its calls and hands its counts over. It may go on using its stack until it sets is_gone.
 */
void thread_end(struct thread *t);
void thread_destroy(struct thread *t);
void thread_note_name(struct thread *t);
/* Sends a record that only names the thread. The caller commits it. */
void thread_begin_record(enum record_type type, const struct thread *t);

/* Makes `view` current in the thread's state, mapping it if need be. arch_load_view() follows. */
void thread_choose_view(struct thread *t, int view);
/* Zeroes the counters of both views. */
void thread_clear_counters(struct thread *t);
