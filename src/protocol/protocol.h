/* How the engine, inside the profiled process, meets the recorder. This is the only header that
 * both include, and both come from one build.
 *
 * They share one sparse memory file, cut into blocks of BLOCK_SIZE. Either side takes a fresh block
 * with an atomic increment; numbers are never reused, and the recorder punches out a block that it
 * has finished with. Block 0 is the session; the others are processes, threads, range tables and
 * saved translations.
 *
 * A process describes its translated code in a ring of records, and its threads count in counters.
 * The recorder only ever reads counters and frames, so it can do so at any time, even after
 * SIGKILL.
 */
#pragma once

#include "protocol/file_identity.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#define SESSION_MAGIC 0x3230666f72706361U /* changes with the layout */
#define BLOCK_SIZE ((uint64_t)1 << 34)
#define SESSION_FILE_SIZE ((uint64_t)1 << 62)

enum { PROTOCOL_PATH_MAX = 4096 };

/* ---- The session ---- */

enum engine_event {
    EVENT_IR,
    /* These are clocked: a frame holds their running totals at the call. */
    EVENT_DR,
    EVENT_DW,
    EVENT_I1MR,
    EVENT_D1MR,
    EVENT_D1MW,
    EVENT_ILMR,
    EVENT_DLMR,
    EVENT_DLMW,
    EVENT_BC,
    EVENT_BCM,
    EVENT_BI,
    EVENT_BIM,
    EVENT_GE,
    /* These are rare, and are added to every open call's arc as they happen. */
    EVENT_SYS_COUNT,
    EVENT_SYS_TIME_NS,
    EVENT_SYS_CPU_NS,
    EVENT_CPU_NS,
    EVENT_WAIT_NS,
    EVENT_KINDS,
    EVENT_FIRST_RARE = EVENT_SYS_COUNT,
};

/* Events are switched on in these groups. */
enum {
    EVENTS_CACHE = ((1 << 8) - 1) << EVENT_DR,
    EVENTS_BRANCHES = ((1 << 4) - 1) << EVENT_BC,
    EVENTS_BUS = 1 << EVENT_GE,
    EVENTS_SYSTEM = ((1 << 3) - 1) << EVENT_SYS_COUNT,
    EVENTS_TIME = ((1 << 2) - 1) << EVENT_CPU_NS,
};

enum cpu_level { CPU_NATIVE, CPU_X86_64_V2, CPU_X86_64_V3 };

struct cache_geometry {
    uint32_t size, ways, line; /* the line and the number of sets are powers of two */
};

struct engine_config {
    uint32_t events; /* a bit for each engine_event; EVENT_IR is always on */
    struct cache_geometry i1, d1, ll;
    uint32_t context_limit;    /* contexts in a thread; 0 records arcs only */
    uint32_t separate_threads; /* a process's later threads may share blocks; see record_thread */
    uint32_t sample_period_ns; /* for EVENT_CPU_NS */
    uint32_t code_cache_size;  /* bytes of translated code before recycling; 0 for the default */
    uint32_t layout_after;     /* instructions before code is first laid out again; 0 likewise */
    uint64_t dump_every_blocks;
    enum cpu_level cpu_level;
    bool repeatable;
    bool collect_at_start;
    bool is_valgrind;   /* answer RUNNING_ON_VALGRIND with 1 */
    bool is_cachegrind; /* a read-modify-write is a read; Cachegrind's client requests apply */
};

struct session {
    uint64_t magic;
    struct engine_config config;
    _Atomic uint64_t next_block;
    /* An engine adds 1 and wakes this futex when it waits for a reply or its ring is half full. */
    _Atomic uint32_t doorbell;
    /* Set by the recorder before it leaves on purpose, so that survivors run on without a word. */
    _Atomic uint32_t finished;
    _Atomic uint32_t loss_was_told; /* an engine has said that the recorder died */
    /* A robust, process-shared pthread mutex that the recorder holds from before the program starts
     * until it dies. Engines look for FUTEX_OWNER_DIED in its first word. */
    union {
        _Atomic uint32_t word;
        uint64_t space[8];
    } recorder_life;
    char path[64]; /* opens this file again: /proc/RECORDER/fd/N */
};

/* The position of an event among those that are on. */
static inline uint32_t event_column(uint32_t events, enum engine_event event) {
    uint32_t column = 0;
    for (uint32_t below = events & ((1U << event) - 1); below; below &= below - 1)
        column++;
    return column;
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
};

/* Sorted by address. Each reaches to the next; the last is a filler that marks the end. */
struct range {
    uint64_t address; /* link-time */
    uint32_t flags;
    uint32_t depths; /* recursion depths to tell apart, 2 to 127 */
};

/* ---- A process image ---- */

enum { RING_SIZE = 1 << 19 };

struct reply {
    /* RECORD_OBJECT: holds the ranges; 0 if the file is no ELF object.
     * RECORD_OFFER: is to hold the translations; 0 if they are not wanted. */
    uint64_t block;
    uint64_t range_count;
    uint64_t bias; /* RECORD_OBJECT: run-time address less link-time address */
    bool is_copy;  /* RECORD_COPY */
    bool follow;   /* RECORD_EXEC: run the new program under the engine */
};

struct process_block {
    /* Bytes written and consumed since the start. A record never wraps: RECORD_PAD fills the end.
     */
    _Atomic uint64_t head, tail;
    /* The recorder adds 1 and wakes this futex after it moves `tail`. A request is answered once
     * `tail` has passed it, and the process's other threads write no record until then. */
    _Atomic uint32_t progress;
    struct reply reply;
    /* Whether instrumentation is on. The engine follows it at ATTENTION_CONTROL, and sets it at a
     * client request. */
    _Atomic uint32_t instrument;

    /* Filled, like `instrument`, by whoever starts the engine: the launcher, or the engine of the
     * image before. */
    char program[PROTOCOL_PATH_MAX];   /* the file to load: ELF, or at first also a #! script */
    char exec_name[PROTOCOL_PATH_MAX]; /* the path as given to execve; empty means `program` */
    int32_t program_fd_plus_one;       /* if not 0: inherited, and loaded instead of `program` */

    /* Filled by the recorder before an exec; see warm_start.h. */
    uint64_t saved_block; /* or 0 */
    bool may_offer;

    _Alignas(64) uint8_t ring[RING_SIZE];
};

/* Ids count from 1 in order of arrival, and 0 is none. Objects and funcs last as long as the
 * image; fragments, arcs and counters last until RECORD_RECYCLE. Addresses are run-time ones.
 * A "request" is a record whose writer waits for the answer. */
enum record_type {
    RECORD_PAD,
    RECORD_START,
    RECORD_OBJECT, /* request */
    RECORD_FUNC,
    RECORD_FRAGMENT,
    RECORD_EXIT,
    RECORD_ARC,
    RECORD_COST,
    RECORD_THREAD_START,
    RECORD_THREAD_END,
    RECORD_FORK,
    RECORD_FORKED,
    RECORD_EXEC, /* request */
    RECORD_EXEC_FAILED,
    RECORD_DUMP,    /* request */
    RECORD_RECYCLE, /* request: take every thread's counts; the counters then restart from zero */
    RECORD_END,     /* request: the process ends once it is answered */
    RECORD_WARNING,
    RECORD_FOLD,
    RECORD_COPY,  /* request */
    RECORD_OFFER, /* request */
    RECORD_SAVED, /* the block that the offer got is filled */
};

struct record {
    uint32_t type;
    uint32_t size; /* with this header; a multiple of 8 */
};

/* The first record of an image that exec started. The arguments each end in a NUL. */
struct record_start {
    struct record header;
    uint32_t pid, parent_pid;
    bool is_warm;            /* it continues the ids of `saved_block`, as a forked child would */
    uint32_t arguments_size; /* cut to 32 KiB */
    char arguments[];
};

/* An executable mapping of a file, which the process holds open while the request waits. */
struct record_object {
    struct record header;
    uint64_t start, end, file_offset;
    struct file_identity file;
    int32_t fd;          /* -1 for the vdso */
    uint32_t image_size; /* the vdso's bytes, which follow the path's NUL */
    char path[];
};

/* Memory that is not the object's file is about to run where the object was mapped. Asks whether it
 * is still the object's code, as it is after a move to huge pages. */
struct record_copy {
    struct record header;
    uint64_t address;
    uint32_t object, size;
    uint8_t bytes[];
};

/* A function at one recursion depth. Code belongs to the func that a call last entered, even
 * after a jump into the middle of another function of the same object. */
struct record_func {
    struct record header;
    uint64_t address; /* the start of its range; in a filler or generated code, its entry */
    uint32_t object;  /* 0 for generated code */
    uint32_t depth;
};

enum instruction_trait {
    TRAIT_JUMP = 1, /* a jump, to be listed unless an arc makes it a call */
    TRAIT_CONDITIONAL = 2,
    /* What each execution adds to the events that are on. */
    TRAIT_READS = 4 | 8, /* EVENT_DR, 0 to 3 */
    TRAIT_READ = 4,
    TRAIT_WRITE = 16,
    TRAIT_BC = 32,
    TRAIT_BI = 64,
    TRAIT_GE = 128,
};

struct fragment_instruction {
    uint8_t length, traits;
};

/* Adjacent instructions. Fragments form trees: one with a parent is reached only after the first
 * `parent_executed` instructions of the parent, which in turn ran after its own parent's. A parent
 * has the lower id.
 *
 * So each count in an exit's or arc's counter stands for one run of the whole path from the root.
 * The last instruction before a child, or before an exit, jumped if the child's `pc`, or the exit's
 * `target`, is not the address after it; a conditional jump before an arc was taken. */
struct record_fragment {
    struct record header;
    uint64_t pc;
    uint64_t charged_to; /* PLT code: the address of the call that pays for it; otherwise 0 */
    uint32_t func, parent;
    uint16_t parent_executed, count;
    struct fragment_instruction instructions[];
};

/* The counter counts the runs that ended after `executed` (maybe 0) instructions of the fragment.
 */
struct record_exit {
    struct record header;
    uint64_t target; /* where they went on; 0 if unknown, or if the program was interrupted there */
    uint32_t counter, fragment, executed;
};

enum {
    ARC_COUNTER_CALLS,
    ARC_COUNTER_EVENTS /* + column; with contexts, the callee's context follows */
};

/* Counters from `counter` on hold the calls that have returned, and their inclusive costs. An open
 * call is in its thread's frames instead: add 1 for each, and its cost so far. (A call that was
 * counted elsewhere, as before a fork, has had 1 taken from the counter.) The count is also an
 * exit's, if `fragment` is not 0. Several arcs may describe the same call. */
struct record_arc {
    struct record header;
    uint64_t site;
    uint32_t counter, fragment, executed;
    uint32_t caller, callee; /* funcs; the caller is 0 for a root, such as a signal handler */
    uint32_t landing;        /* what its frames hold; 0 if they are all slow */
};

/* Comes straight after a fragment's record. From that fragment on, the path runs in a call that has
 * no frame, so its clocked costs are also that call's. With `caller` 0, the call has just returned
 * instead, and each run that gets here counts it. Not with contexts. */
struct record_fold {
    struct record header;
    uint64_t site;
    uint32_t caller;
};

/* Counters from `counter` on hold self costs of one instruction that its count does not tell, one
 * for each bit of `events`: a string instruction's further turns, misses, time. */
struct record_cost {
    struct record header;
    uint32_t counter, fragment, index;
    uint32_t events;
};

/* RECORD_THREAD_START and RECORD_THREAD_END. After the end, the block is the recorder's to read
 * and punch out. Past `separate_threads`, a block outlives its thread without either record and
 * goes on counting for later ones. */
struct record_thread {
    struct record header;
    uint64_t block;
    uint32_t pid; /* as the process knows it */
};

/* RECORD_FORK comes before the system call: the child's image has a ring of its own in `block`,
 * and continues the ids, with all the records so far, but none of the threads. RECORD_FORKED
 * follows, with the child's pid, or with 0 if there is no child. */
struct record_fork {
    struct record header;
    uint64_t block;
    uint32_t pid;
};

/* The program is about to call execve. If that fails, RECORD_EXEC_FAILED follows, in this same
 * form. If it works and is followed, RECORD_START appears in the ring of `block`. */
struct record_exec {
    struct record header;
    uint64_t block;
    struct file_identity program; /* the ELF file, after any #! lines */
    uint32_t pid;
    bool image_survives; /* the caller is a vfork child, so this image goes on for its parent */
    char obstacle[63];   /* why it cannot be followed ("it is a 32-bit program"), or empty */
    uint32_t arguments_size;
    char arguments[]; /* the path, then the arguments */
};

struct record_offer {
    struct record header;
    uint64_t size; /* in bytes */
};

enum dump_cause {
    DUMP_CLIENT, /* the label may be empty */
    DUMP_BEFORE, /* of `func` */
    DUMP_AFTER,
    DUMP_EVERY_BLOCKS,
    DUMP_ZERO, /* discard the counts instead */
};

struct record_dump {
    struct record header;
    uint64_t thread_block;
    uint32_t cause, func;
    char label[];
};

struct record_end {
    struct record header;
    int32_t status, signal; /* `signal` is 0 for an exit */
    uint64_t cpu_ns;        /* of the process so far, with its earlier images */
};

struct record_warning {
    struct record header;
    bool is_fatal; /* the engine ends the process with status 125, and the user must see why */
    char sentence[];
};

/* ---- A thread ---- */

/* Offsets in its block. Counter n is the int64_t at THREAD_COUNTERS + 8 * n. */
#define THREAD_COUNTERS ((uint64_t)4096)
#define THREAD_SIMULATION ((uint64_t)3 << 30) /* only the engine uses it */
#define THREAD_FRAMES ((uint64_t)1 << 32)

enum thread_state { THREAD_RUNNING, THREAD_IN_SYSCALL, THREAD_PARKED, THREAD_DEAD };

/* To get a thread's attention, set a bit in `attention`; then, if it is THREAD_RUNNING, send it
 * SIGSEGV through rt_tgsigqueueinfo with si_code SI_QUEUE and si_errno POKE_MARK. */
enum { ATTENTION_CONTROL = 1, ATTENTION_STOP = 2, ATTENTION_SIGNAL = 4, ATTENTION_SAMPLE = 8 };
enum { POKE_MARK = 0x61726370 };

struct thread_block {
    _Atomic uint32_t attention, state;
    uint32_t pid, tid;      /* set by the thread itself, so 0 for a moment after its record */
    uint32_t number;        /* counts from 1 in the image; 0 for a child made by vfork */
    uint32_t lifetimes;     /* the threads that have used this block */
    char name[16];          /* set when it ends, and at RECORD_END */
    uint32_t is_collecting; /* while 0, the frames belong to other counters: ignore them */
    uint32_t root_context, last_context;
    uint64_t profiler_ns; /* sampled time that fell in the profiler's own code */
    /* The running count of instructions is in a register. It equals this plus the EVENT_IR that
     * the counters and open calls add up to. */
    int64_t clock_offset;
    int64_t
        totals[EVENT_FIRST_RARE]; /* by column: the running totals of the other clocked events */
};

/* An open call. Frames run upwards from THREAD_FRAMES to the first whose `landing` is 0. Its cost
 * so far is `weight` times the running totals less `start`.
 *
 * A slow frame with arc 0 is a barrier, such as a signal's: for the frames under it, the running
 * totals stand still at its `start`. */
struct frame {
    uint64_t landing; /* where in the translated code a return goes */
    uint64_t sp;
    uint32_t arc, weight; /* of a slow frame; otherwise `landing` tells the arc, and weight is 1 */
    int64_t start[];      /* by column, for the clocked events; then the caller's context, if any */
};

/* The slow landing is the start of the code cache, which is aligned to 64 KiB. No arc's is. */
static inline bool frame_is_slow(const struct frame *frame) {
    return (frame->landing & 0xffff) == 0;
}

static inline uint32_t frame_size(const struct engine_config *config) {
    uint32_t words = event_column(config->events, EVENT_FIRST_RARE) + (config->context_limit != 0);
    return (uint32_t)sizeof(struct frame) + 8 * words;
}

/* With contexts, a record's `counter` is relative to a context of its func (an arc's caller), and
 * each context has counters of its own, in chunks that double in size and appear when first used.
 * Contexts and chunks are named by the number of their first counter in the thread's block. A run
 * of counters never crosses chunks. */
enum { CONTEXT_CHUNKS = 14, CONTEXT_FIRST_CHUNK = 16 };

struct context_node {
    uint32_t previous; /* the list of all of them starts at `last_context` */
    /* The root has parent 0 and func 0. Past the limit, calls share one context a func, which
     * has parent 0 too. Recursion that adds no function to the stack leads back to an ancestor. */
    uint32_t parent;
    uint32_t arc; /* that first led here */
    uint32_t func;
    uint32_t chunks[CONTEXT_CHUNKS];
};

/* Chunk c holds CONTEXT_FIRST_CHUNK << c counters, from this one on. */
static inline uint32_t chunk_first_counter(uint32_t chunk) {
    return (CONTEXT_FIRST_CHUNK << chunk) - CONTEXT_FIRST_CHUNK;
}

static inline uint32_t chunk_of_counter(uint32_t counter) {
    return 31 - (uint32_t)__builtin_clz(counter / CONTEXT_FIRST_CHUNK + 1);
}

/* ---- Client requests of arcprof.h, made with Valgrind's instruction sequence ---- */

enum {
    REQUEST_IS_RUNNING = 0x41500000,
    REQUEST_REGION_BEGIN, /* as entering a RANGE_REGION function; they nest */
    REQUEST_REGION_END,
    REQUEST_ZERO,
    REQUEST_DUMP, /* the first argument is a label, or 0 */
};
