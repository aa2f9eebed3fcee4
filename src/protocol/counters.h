/* A thread's block: its counters, its context table and its shadow stack.
 *
 * Records number the counters, and each thread has a copy of every one. A counter that is marked
 * COUNTER_BY_CONTEXT stays zero there. Instead, each calling context that uses it gets a copy, in
 * an entry of the thread's context table. So the table grows with what ran and with nothing else.
 * When it is full it is flushed: the recorder takes the entries, and the table starts again. */
#pragma once

#include "protocol/session.h"

/* Offsets in the block. Counter n is the int64_t at THREAD_COUNTERS + 8 * n, and the context table
 * is a later stretch of those words. */
#define THREAD_COUNTERS ((uint64_t)1 << 16)
#define THREAD_FRAMES (THREAD_COUNTERS + ((uint64_t)192 << 20))
#define THREAD_SIMULATION (BLOCK_SIZE - ((uint64_t)1 << 30)) /* only the engine uses it */

enum thread_state { THREAD_RUNNING, THREAD_IN_SYSCALL, THREAD_PARKED, THREAD_DEAD };

/* To get a thread's attention, set a bit in `attention`; then, if it is THREAD_RUNNING, send it
 * SIGSEGV through rt_tgsigqueueinfo with si_code SI_QUEUE and the value POKE_MARK. */
enum { ATTENTION_CONTROL = 1, ATTENTION_STOP = 2, ATTENTION_SIGNAL = 4, ATTENTION_SAMPLE = 8 };
enum { POKE_MARK = 0x61726370 };

/* Whether the counters must add up to `instructions`. */
enum thread_seal {
    SEAL_OPEN = 0x6e65706f,    /* no: the thread may be anywhere */
    SEAL_RESTING = 0x74736572, /* yes, if it was killed or has ended */
    SEAL_STOPPED = 0x706f7473, /* yes, while the request waits for which it was stopped */
};

/* The engine has its own copy of all that it depends on here, but for `attention` and the clocks.
 */
struct thread_block {
    _Atomic uint32_t attention, state;
    uint32_t tid; /* set by the thread itself, so 0 for a moment after its record */
    _Atomic uint32_t seal;
    int64_t instructions; /* by the engine's clock, when it was sealed */
    /* The sum of the calls on arcs without a landing, which `instructions` does not depend on. */
    int64_t slow_calls;
    /* Likewise sealed: a call has been open while its caller was not, as after a switch of stacks.
     */
    uint32_t is_unbalanced;
    uint32_t lifetimes;     /* the threads that have used this block */
    char name[16];          /* set when it ends, and at RECORD_END */
    uint32_t is_deaf;       /* it waits in a system call that blocks SIGSEGV, or would take it */
    uint32_t is_collecting; /* while 0, the frames belong to other counters: ignore them */
    uint32_t entries_start; /* where the context table lies, as the number of a counter */
    _Atomic uint32_t epoch, entry_words; /* how often it has started, and its size */
    /* The table has no entries from the first of these words to the second. The first may grow. */
    _Atomic uint32_t gap_start, gap_end;
    uint64_t profiler_ns; /* sampled time that fell in the profiler's own code */
    /* The running count of instructions is in a register. It equals this plus the EVENT_IR that
     * the counters and open calls add up to. */
    int64_t clock_offset;
    int64_t totals[EVENT_KINDS]; /* by column: the running totals of the other clocked events */
};

enum { RECURSION_ID_BITS = 15 };

/* Which counters an entry has. */
struct entry_key {
    uint64_t ordinal : 20;  /* the nth run of COUNTER_BY_CONTEXT counters in the records, from 1 */
    uint64_t has_cells : 1; /* CELL_WORDS of the engine's own follow the counters */
    uint64_t recursive_callee : RECURSION_ID_BITS; /* its `recursion_id`, as in record_func */
    /* The rest is the engine's own: the ordinal of the first arc that stands for the same call, and
     * how translated code finds the entry. */
    uint64_t call : 20, slot : 8;
};

/* Each entry is this header and its counters, and is named by the position of the first of those in
 * the table. A calling context is named by the entry of the first call that led to it. The first
 * entry is the root, which has no counters and stands for no function. */
struct context_entry {
    struct entry_key key;
    uint32_t parent : 24, width : 8; /* the context whose counters these are, and their number */
    /* Of an arc: the context that the call leads to. That is an earlier entry if another arc stands
     * for the same call, or if recursion that adds no function to the stack leads back there. */
    uint32_t context;
};

enum { ENTRY_HEADER_WORDS = sizeof(struct context_entry) / 8, ROOT_ENTRY = ENTRY_HEADER_WORDS };
enum { CELLS = 8, CELL_WORDS = CELLS / 2 };

/* From an entry's id to the next one's. */
static inline uint32_t entry_size(const struct context_entry *entry) {
    return entry->width + CELL_WORDS * entry->key.has_cells + ENTRY_HEADER_WORDS;
}

/* `table` is the start of a context table, or of a copy. */
static inline struct context_entry *entry_in(int64_t *table, uint32_t id) {
    return (struct context_entry *)(table + id) - 1;
}

/* The earlier context that a call from `context` leads back to, or 0. `callee` is a recursion id.
 *
 * Going back to an ancestor loses nothing if every function since then was already on the stack:
 * each instruction still counts once for exactly the functions that are open. But an interpreter's
 * functions do not go back past generated code, which stands for the script function that they work
 * for. */
static inline uint32_t context_of_recursion(int64_t *table, uint32_t context, uint32_t callee) {
    while (callee) {
        const struct context_entry *entry = entry_in(table, context);
        uint32_t ancestor = entry->key.recursive_callee;
        if (ancestor == callee)
            return context;
        bool is_damaged = entry->parent >= context; /* the program has written over it */
        if (!ancestor || ancestor % 2 > callee % 2 || is_damaged)
            break;
        context = entry->parent;
    }
    return 0;
}

/* An open call. Frames run upwards from THREAD_FRAMES to the first whose `landing` is 0. Its cost
 * so far is `weight` times the running totals less `start`.
 *
 * A slow frame with arc 0 is a barrier, such as a signal's: for the frames under it, the running
 * totals stand still at its `start`. */
struct frame {
    uint64_t landing; /* where in the translated code a return goes */
    uint64_t sp;
    uint32_t arc, weight; /* of a slow frame; otherwise `landing` tells the arc, and weight is 1 */
    uint32_t scratch;     /* the engine's own */
    uint32_t entry;       /* with contexts: the one that counts this call; a barrier has the root */
    int64_t start[];      /* by column, for the clocked events */
};

/* The slow landing is the start of the code cache, which is aligned to 64 KiB. No arc's is. */
static inline bool frame_is_slow(const struct frame *frame) {
    return (frame->landing & 0xffff) == 0;
}

static inline uint32_t frame_size(const struct engine_config *config) {
    return (uint32_t)sizeof(struct frame) + 8 * events_count(config->events & EVENTS_CLOCKED);
}

/* An arc counts an instruction once for each of its calls that is open, and billions of open tail
 * calls can pass 64 bits. Such a sum keeps its bits under this one, which is set. Differences of
 * sums, and so the self costs of contexts, are still exact modulo this. */
#define INCLUSIVE_OVERFLOW ((int64_t)1 << 61)

static inline void inclusive_add(int64_t *sum, uint32_t weight, int64_t cost) {
    __int128 exact = *sum + (__int128)weight * cost;
    *sum = (int64_t)(exact < INCLUSIVE_OVERFLOW ? exact
                                                : INCLUSIVE_OVERFLOW + exact % INCLUSIVE_OVERFLOW);
}
