/* How the engine, inside the profiled process, meets the recorder. The headers of this folder
 * are all that both include, and both come from one build.
 *
 * They share one sparse memory file, cut into blocks of BLOCK_SIZE. Either side takes a fresh block
 * with an atomic increment; numbers are never reused, and the recorder punches out a block that it
 * has finished with. Block 0 is the session; the others are processes, threads, range tables,
 * ledgers of the heap and saved translations.
 *
 * A process describes its translated code in a ring of records (records.h), and its threads count
 * in blocks of their own (counters.h). The recorder only ever reads those, so it can do so at any
 * time, even after SIGKILL. */
#pragma once

#include "protocol/checks.h"
#include "protocol/events.h"
#include "protocol/file_identity.h"
#include "protocol/heap.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#define SESSION_MAGIC 0x3330666f72706361U /* changes with the layout */
#define BLOCK_SIZE ((uint64_t)1 << 34)
#define SESSION_FILE_SIZE ((uint64_t)1 << 62)

enum { PROTOCOL_PATH_MAX = 4096 };

/* ---- The session ---- */

enum cpu_level { CPU_NATIVE, CPU_X86_64_V2, CPU_X86_64_V3 };

struct cache_geometry {
    uint32_t size, ways, line; /* the line and the number of sets are powers of two */
};

/* Which counters each calling context has a copy of; see counters.h. */
enum context_detail {
    CONTEXTS_NONE,
    CONTEXTS_OF_CALLS, /* those that tell the calls that it makes, and their costs */
    CONTEXTS_OF_PATHS, /* all */
    CONTEXTS_OF_ALL,   /* and the recorder keeps the lines apart too */
};

struct engine_config {
    uint64_t events; /* a bit for each engine_event; EVENT_IR is always on */
    struct cache_geometry i1, d1, ll;
    enum context_detail contexts;
    uint32_t context_entries;  /* in a thread's table before it is flushed; 0 for the default */
    uint32_t separate_threads; /* a process's later threads may share blocks; see record_thread */
    uint32_t sample_period_ns; /* for EVENT_CPU_NS */
    uint32_t code_cache_size;  /* bytes of translated code before recycling; 0 for the default */
    uint32_t layout_after;     /* instructions before code is first laid out again; 0 likewise */
    uint64_t dump_every_blocks;
    enum cpu_level cpu_level;
    bool prefetches; /* into the last level; not with EVENTS_OF_LINES, nor are write-backs */
    bool counts_data, finds_sharing; /* see data.h; both need EVENTS_CACHE */
    bool skips_direct_recursion;     /* a call of a function by itself is no deeper a level */
    bool repeatable;
    bool tracks_heap; /* needs contexts; see heap.h */
    bool collect_at_start;
    bool is_valgrind;   /* answer RUNNING_ON_VALGRIND with 1 */
    bool is_cachegrind; /* a read-modify-write is a read; Cachegrind's client requests apply */
};

/* What engines write to, at the start of block 0. */
struct session_desk {
    _Atomic uint64_t next_block; /* coded */
    /* An engine adds 1 and wakes this futex when it waits for a reply or its ring is half full. */
    _Atomic uint32_t doorbell;
    _Atomic uint32_t loss_was_told; /* an engine has said that the recorder died */
};

/* What engines map read-only, at this offset in block 0. */
enum { SESSION_OFFSET = 1 << 16 };

struct session {
    uint64_t magic;
    struct engine_config config;
    /* Once a record has been lost, which may have been that of a fork, this counts the recorder's
     * passes over the rings that it knows. A ring that sees a few go by unread is not among them.
     */
    _Atomic uint32_t passes_since_loss;
    /* Set by the recorder before it leaves on purpose, so that survivors run on without a word. */
    _Atomic uint32_t finished;
    /* A robust, process-shared pthread mutex that the recorder holds from before the program starts
     * until it dies. Engines look for FUTEX_OWNER_DIED in its first word. */
    union {
        _Atomic uint32_t word;
        uint64_t space[8];
    } recorder_life;
    char path[64]; /* opens this file again: /proc/RECORDER/fd/N */
};

#define BLOCKS_AFTER_DAMAGE (SESSION_FILE_SIZE / BLOCK_SIZE / 4)

static inline bool block_is_valid(uint64_t block) {
    return block && block < SESSION_FILE_SIZE / BLOCK_SIZE;
}

/* If the program has written over the counter, it starts again at a number that `now_ns` picks from
 * far above those in use. */
static inline uint64_t session_next_block(struct session_desk *desk, uint64_t (*now_ns)(void)) {
    for (;;) {
        uint64_t coded = atomic_load(&desk->next_block), block = number_decode(coded);
        block = block_is_valid(block) ? block
                                      : BLOCKS_AFTER_DAMAGE + now_ns() % (2 * BLOCKS_AFTER_DAMAGE);
        if (atomic_compare_exchange_weak(&desk->next_block, &coded, number_encode(block + 1)))
            return block;
    }
}

/* The engine starts with the program's own argv and environment, so that /proc shows them. What it
 * needs to know is therefore spelled in the path that starts it, as steps that lead nowhere: after
 * the folder and its slash, and before the file's name, "./" is a 1 and "//" a 0. The number is
 * the process's block, shifted left by HANDOVER_FD_BITS, plus an inherited descriptor of the
 * session's file. */
enum { HANDOVER_FD_BITS = 24, HANDOVER_BITS = 56, HANDOVER_LENGTH = 2 * HANDOVER_BITS };

static inline void handover_spell(char text[HANDOVER_LENGTH], uint64_t block, int fd) {
    uint64_t number = block << HANDOVER_FD_BITS | (uint64_t)fd;
    for (int bit = 0; bit < HANDOVER_BITS; bit++) {
        text[2 * bit] = (number >> bit & 1) ? '.' : '/';
        text[2 * bit + 1] = '/';
    }
}

/* ---- Range tables: where an object's functions start ---- */

enum range_flag {
    RANGE_FILLER = 1, /* no function is known to start here; each call target becomes one */
    RANGE_STUB = 2,   /* PLT code, which is charged to the call that runs through it */
    /* These act on a function's outermost activation in a thread. */
    RANGE_TOGGLE = 4, /* flips the thread's collection on entry and exit */
    RANGE_REGION = 8, /* every thread of the process collects while it is open */
    RANGE_DUMP_BEFORE = 16,
    RANGE_DUMP_AFTER = 32,
    RANGE_ZERO_BEFORE = 64,
    RANGE_HOOKS =
        RANGE_TOGGLE | RANGE_REGION | RANGE_DUMP_BEFORE | RANGE_DUMP_AFTER | RANGE_ZERO_BEFORE,
    /* It has no lines, and nothing else will tell its instructions apart by context. So its calls
     * to one callee share a context, and it is counted as under CONTEXTS_OF_CALLS. */
    RANGE_IS_ONE_LINE = 128,
    RANGE_GO = 1 << 16, /* on every function of an object that has Go's runtime */
    /* See the roles of these names in model/runtimes.h. */
    RANGE_GO_RESUMES = 1 << 17,
    RANGE_GO_SAVES = 1 << 18,
    RANGE_GO_PARKS = 1 << 19,
    RANGE_GO_FLAGS = RANGE_GO | RANGE_GO_RESUMES | RANGE_GO_SAVES | RANGE_GO_PARKS,
};

/* Sorted by address. Each reaches to the next; the last is a filler that marks the end. */
struct function_range {
    uint64_t address; /* link-time */
    uint32_t flags;
    uint16_t depths;                      /* recursion depths to tell apart, 2 to 127 */
    struct allocator_arguments allocator; /* all 0 unless the heap is tracked */
};

/* Calls of a function go to its wrapper, while both objects are mapped. */
struct wrapping {
    uint64_t function, wrapper; /* run-time addresses */
    uint32_t function_object, wrapper_object;
};

/* ---- A process image ---- */

enum { RING_SIZE = 1 << 19 };

/* An object's global_ranges; see data.h. */
struct global_table {
    uint64_t block;
    uint32_t count, first_id;
};

struct reply {
    /* RECORD_OBJECT: holds the ranges; 0 if the file is no ELF object.
     * RECORD_OFFER: is to hold the translations; 0 if they are not wanted.
     * RECORD_FIND_PROGRAM: the descriptor plus 1, or 0. */
    uint64_t block;
    uint64_t range_count;
    struct global_table globals; /* RECORD_OBJECT */
    uint64_t bias;               /* RECORD_OBJECT: run-time address less link-time address */
    /* RECORD_OBJECT: a block with the wrappings that it has a part in. */
    uint64_t wrappings_block;
    uint32_t wrapping_count;
    uint32_t length; /* RECORD_MESSAGE: of the text that it made */
    bool is_copy;    /* RECORD_COPY */
    bool follow;     /* RECORD_EXEC: run the new program under the engine */
};

enum { INSTRUMENT_ON = 0x6e6f7261, INSTRUMENT_OFF = 0x666f7261 };

enum { LIMIT_ADDRESSES, LIMIT_DATA, KEPT_LIMITS };

/* What a program has asked of the kernel for itself and its children, and the engine sees to. */
struct process_settings {
    struct kept_limit {
        uint64_t soft, hard;
        bool is_set;
    } limits[KEPT_LIMITS];
    uint8_t write_execute_rule; /* the flags of PR_SET_MDWE */
    bool has_filter;            /* of seccomp, which the kernel holds */
};

struct process_block {
    /* Engines map these read-only, on pages of any size. */
    union {
        struct {
            _Atomic uint64_t tail; /* bytes consumed since the start */
            /* The recorder adds 1 and wakes this futex after it moves `tail`. A request is answered
             * once `tail` has passed it, and the process's other threads write no record until
             * then. */
            _Atomic uint32_t progress;
            _Atomic uint32_t passes_without_head; /* of the recorder, in which that made no sense */
            struct reply reply;
        };
        uint8_t read_only[1 << 16];
    };

    /* Bytes written since the start, coded. A record never wraps: RECORD_PAD fills the end. */
    _Atomic uint64_t head;
    /* INSTRUMENT_ON or INSTRUMENT_OFF. The engine follows it at ATTENTION_CONTROL, and sets it at a
     * client request. */
    _Atomic uint32_t instrument;
    /* The recorder sets it to POKE_MARK when a tracer is about to attach; see RECORD_ATTACH. */
    _Atomic uint32_t tracer_mark;
    _Atomic uint64_t heap_block; /* coded; 0 until the image has a ledger */

    /* Filled, like `instrument`, by whoever starts the engine: the launcher, or the engine of the
     * image before. */
    char program[PROTOCOL_PATH_MAX];   /* the file to load: ELF, or at first also a #! script */
    char exec_name[PROTOCOL_PATH_MAX]; /* the path as given to execve; empty means `program` */
    int32_t program_fd_plus_one;       /* if not 0: inherited, and loaded instead of `program` */
    struct process_settings settings;

    /* Filled by the recorder before an exec; see warm_start.h. */
    _Atomic uint64_t saved_block; /* or 0; it may still come, if `is_being_saved` */
    bool is_being_saved;
    bool may_offer;

    _Alignas(64) uint8_t ring[RING_SIZE];
};

/* ---- Client requests of arcprof.h, made with Valgrind's instruction sequence ---- */

enum {
    REQUEST_IS_RUNNING = 0x41500000,
    REQUEST_REGION_BEGIN, /* as entering a RANGE_REGION function; they nest */
    REQUEST_REGION_END,
    REQUEST_ZERO,
    REQUEST_DUMP, /* the first argument is a label, or 0 */
};
