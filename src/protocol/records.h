/* The records in a process's ring; see session.h. */
#pragma once

#include "protocol/session.h"

#include <stddef.h>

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
    RECORD_FLUSH,        /* request, in a record_thread: take the entries of its context table */
    RECORD_COPY,         /* request */
    RECORD_OFFER,        /* request */
    RECORD_MESSAGE,      /* request */
    RECORD_SAVED,        /* the block that the offer got is filled */
    RECORD_PROGRAM,      /* in a record_object, without addresses: the image's executable */
    RECORD_FIND_PROGRAM, /* request, in a record_task: which descriptor of the recorder's has it? */
    RECORD_ATTACH, /* request, in a record_task: have that one's image leave, for a tracer's sake */
    RECORD_LEAVE,  /* request */
    RECORD_THREAD_ORIGIN,
    RECORD_TYPES,
};

struct record {
    uint32_t type : 8;
    uint32_t size : 24; /* with this header; a multiple of 8 */
    uint32_t check;
};

static inline size_t record_checked_size(const struct record *record) {
    return record->type == RECORD_PAD ? sizeof *record : record->size;
}

/* It covers the position, so a record that an earlier turn of the ring left fails too. */
static inline uint32_t record_check(const struct record *header, const void *body,
                                    uint64_t position) {
    return check_bytes(position ^ (uint64_t)header->type << 56 ^ (uint64_t)header->size << 32, body,
                       record_checked_size(header) - sizeof *header);
}

/* The first record of an image that exec started. The arguments each end in a NUL. */
struct record_start {
    struct record header;
    uint32_t pid, parent_pid;
    uint8_t is_warm;         /* it continues the ids of `saved_block`, as a forked child would */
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
    uint16_t depth;
    uint16_t recursion_id; /* numbers the funcs whose depth is not 0; odd in generated code */
};

enum instruction_trait {
    TRAIT_JUMP = 1, /* a jump, to be listed unless an arc makes it a call */
    TRAIT_CONDITIONAL = 2,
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
 * `target`, is not the address after it; a conditional jump before an arc was taken.
 *
 * A path may run through folded calls, which have no frames. Its clocked costs there are also those
 * of the calls that are open, and each run that gets past a return counts the calls that it ends.
 */
struct record_fragment {
    struct record header;
    uint64_t pc;
    uint64_t charged_to; /* PLT code: the address of the call that pays for it; otherwise 0 */
    uint32_t func, parent;
    uint8_t parent_executed, count;
    uint8_t starts_call; /* the parent's instruction has made a folded call to `func` */
    uint8_t ends_calls;  /* so many of the innermost ones, by its last instruction */
    /* Then, for each instruction, a uint16_t weight for each of EVENTS_WEIGHED that is on. */
    struct fragment_instruction instructions[];
};

enum { MOST_FOLDED_CALLS = 7 }; /* that are open at once */

static inline uint64_t record_fragment_size(uint32_t count, uint32_t weights) {
    return offsetof(struct record_fragment, instructions) +
           count * (sizeof(struct fragment_instruction) + weights * sizeof(uint16_t));
}

/* A record's `counter` has this bit if each context has a copy of its own; see counters.h. */
#define COUNTER_BY_CONTEXT 0x80000000U

/* The counter counts the runs that ended after `executed` (maybe 0) instructions of the fragment.
 */
struct record_exit {
    struct record header;
    uint64_t target; /* where they went on; 0 if unknown, or if the program was interrupted there */
    uint32_t counter, fragment, executed;
};

enum { ARC_COUNTER_CALLS, ARC_COUNTER_EVENTS /* + column */ };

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

/* Counters from `counter` on hold self costs of one instruction that its count does not tell, one
 * for each bit of `columns`: a string instruction's further turns, misses, time. */
struct record_cost {
    struct record header;
    uint32_t counter, fragment, index;
    uint32_t columns;
};

/* RECORD_THREAD_START and RECORD_THREAD_END. After the end, the block is the recorder's to read
 * and punch out. Past `separate_threads`, a block outlives its thread without either record and
 * goes on counting for later ones. */
struct record_thread {
    struct record header;
    uint64_t block;
    uint32_t pid;    /* as the process knows it */
    uint32_t number; /* counts from 1 in the image; 0 for a child made by vfork */
};

/* The calls that were open in the thread that started this one, the innermost first. */
enum { ORIGIN_CALLS = 32 };
struct record_thread_origin {
    struct record header;
    uint64_t block;
    uint32_t arcs[ORIGIN_CALLS]; /* 0 after the last */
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
    uint8_t image_survives; /* the caller is a vfork child, so this image goes on for its parent */
    char obstacle[63];      /* why it cannot be followed ("it is a 32-bit program"), or empty */
    uint32_t arguments_size;
    char arguments[]; /* the path, then the arguments */
};

struct record_task {
    struct record header;
    uint32_t tid; /* of any process of the run; 0 for the writer's */
};

/* The program is to be traced, and goes on without the engine. It then unmaps its block. */
struct record_leave {
    struct record header;
    uint8_t image_survives; /* as in record_exec */
};

enum recycle_reason {
    RECYCLE_HOT_LAYOUT,
    RECYCLE_CODE_CHANGED, /* trusted code was unmapped or made writable */
    RECYCLE_CODE_CACHE_LOW,
    RECYCLE_COUNTERS_LOW,
    RECYCLE_WARM_START_WRONG, /* other code lies where its translations expect a file */
    RECYCLE_INSTRUMENTATION,  /* was switched on or off */
    RECYCLE_LONG_RETURNS,     /* callees often pop their arguments */
    RECYCLE_SECOND_THREAD,    /* there may be sharing from now on */
    RECYCLE_REASONS,
};

struct record_recycle {
    struct record header;
    uint32_t reasons; /* a bit for each */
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
    /* Monitor commands, which are for all threads. The first's label is the command. */
    DUMP_COMMAND,
    DUMP_ZERO_COMMAND,
};

struct record_dump {
    struct record header;
    uint64_t thread_block;
    uint32_t cause, func;
    char label[];
};

enum process_ending {
    ENDING_ORDERLY, /* the threads were stopped first */
    ENDING_REFUSED, /* the engine gave up on the program */
    ENDING_FAULT,   /* the engine's own code failed, so its state cannot be trusted */
};

struct record_end {
    struct record header;
    int32_t status, signal; /* `signal` is 0 for an exit */
    uint64_t cpu_ns;        /* of the process so far, with its earlier images */
    uint64_t kernel_ns;     /* the kernel's part of that, by its ticks */
    uint32_t ending;
};

struct record_warning {
    struct record header;
    uint8_t is_fatal; /* the engine ends the process with status 125, and the user must see why */
    char sentence[];
};

enum message_kind {
    /* A format, and then each argument that it takes: a string, or a word's bits in hexadecimal.
     * The answer is the length of the result. */
    MESSAGE_PRINTF,
    MESSAGE_BACKTRACE, /* for each open call from the innermost: a func and an address, likewise */
    MESSAGE_OUTPUT,    /* the lines that a monitor command prints */
    MESSAGE_NOTE,      /* a sentence that is not worth a warning */
};

/* What a client request has for Valgrind's log: texts that each end in a NUL. */
struct record_message {
    struct record header;
    uint32_t kind, texts_size;
    char texts[];
};

/* What may stand between a % and its letter in such a format. */
#define MESSAGE_FORMAT_FLAGS "-+ #,'(.*0123456789hlzjt"
