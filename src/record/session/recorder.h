/* The recorder: a detached process that serves the engines of one run and turns their counts into
 * cost tables. What becomes of the cost tables is up to its client, `run` or the Valgrind drop-in.
 */
#pragma once

#include "process/proc.h"

#include "base/buffer.h"
#include "record/costs/harvest.h"
#include "record/data/data_costs.h"
#include "record/session/heap.h"
#include "record/session/ring.h"
#include "record/session/warm_starts.h"

#include <poll.h>

struct recorder;

struct recording {
    struct engine_config engine;
    struct rules rules;
    bool instruments_at_start;
    /* The contexts to keep of a thread. With 0, those that the engine tells apart serve only the
     * rules. */
    size_t context_limit;
    bool wants_jumps;
    bool shows_heap;        /* the profile gets the heap's events; the engine must track it */
    bool separates_threads; /* up to engine.separate_threads in each process */
    bool ends_with_root;    /* rather than with the last process */
};

/* What a thread has counted since its process's last part ended. Thread 0 is all the others. */
struct thread_costs {
    uint32_t thread;
    char name[sizeof((struct thread_block *)0)->name + 1];
    struct cost_tables tables;
};

struct recorded_thread {
    uint64_t block;
    uint32_t number;           /* as in its record */
    bool has_ended, was_rough; /* the latter: its last snapshot was not exact */
    struct counters_seen seen;
    struct data_seen data_seen;
    int64_t totals[EVENT_KINDS]; /* by column, in this part, as of the last harvest */
};

/* An exec that cannot be followed. It may yet fail, so its warning waits for the process's end. */
struct native_exec {
    uint64_t block;
    char *warning;
};

enum process_state {
    PROCESS_AWAITED, /* an exec may be about to start it */
    PROCESS_RUNNING,
    PROCESS_IN_EXEC,
    PROCESS_OVER, /* its counts are final */
    PROCESS_GONE, /* nothing uses its blocks any more */
};

enum damage {
    DAMAGE_NONE,
    DAMAGE_HARMLESS, /* the program wrote over memory of ours that holds no counts */
    DAMAGE_COUNTS,
};

/* A process image: an exec starts another with the same pid. */
struct process {
    uint32_t number; /* from 1, in order of starting */
    pid_t pid, parent_pid;
    char *command;  /* its words, joined by spaces */
    char *program;  /* the first of them */
    bool is_root;   /* it has the launched pid */
    bool is_forked; /* it runs its parent's program */
    uint32_t part;  /* the current one, from 1 */
    bool was_zeroed;
    struct counter_sum *sum; /* which has some of its last part */
    VEC(struct thread_costs) thread_costs;
    VEC(struct native_exec) native_execs;
    void *client_data; /* given to free() with the process */

    enum process_state state;
    bool has_ended;        /* RECORD_END came */
    int signal;            /* that ended it, or 0 */
    bool is_dead;          /* as the kernel says */
    bool is_stopped;       /* its engine has stopped its threads, and waits for us */
    bool lacks_records;    /* one was lost or made no sense, so the later ids mean nothing */
    enum damage damage;    /* that has been told of */
    bool exec_is_followed; /* in PROCESS_IN_EXEC */
    /* Below a new pid namespace, pids mean nothing to the recorder. It then watches the namespace's
     * first process, with which all the others end. */
    bool is_hidden;
    pid_t watched_pid; /* 0 until known */
    pid_t own_pid;     /* as it knows itself; likewise */
    pid_t found_pid;   /* of a hidden process, for the recorder; likewise */
    int pidfd;
    uint64_t predecessor; /* the block of the image that it replaces, or 0 */
    int64_t orphaned_ns;  /* when its parent died without telling whether the fork took place */
    int64_t exec_ns, cpu_ns, cpu_read_ns;
    int64_t part_start_ns;    /* of its last dump or zeroing; 0 if there was none */
    struct memory_use memory; /* once it has told of its end */
    uint64_t block;
    struct ring ring;
    struct code *code;
    struct module *generated;      /* NULL until it runs code that is in no file */
    struct code_file *inherited;   /* the code that its parent had generated, or NULL */
    struct executable *executable; /* NULL if it could not be kept open */
    struct warmth warmth;
    struct process_heap heap;
    VEC(struct recorded_thread) threads;
    VEC(uint64_t) spent_blocks; /* of ended threads, which may touch them on their way out */
};

enum part_cause {
    PART_DUMPED,      /* the program or an option asked for it */
    PART_DUMPED_LIVE, /* `arcprof control` did */
    PART_INTERRUPTED, /* an exec that is not followed comes next. It may fail: leave the costs */
    PART_LEFT,        /* that exec took place */
    PART_REPLACED,    /* an exec that is followed took place */
    PART_LAST,
};

struct part {
    enum part_cause cause;
    const char *trigger; /* as Callgrind words it */
    uint32_t thread;     /* the only one whose costs is closed, or 0 for all */
};

/* The hooks run in the recorder, one at a time, while the process in question waits. Those marked
 * optional may be NULL. */
struct recorder_client {
    void *context;
    /* Optional: before anything else. */
    void (*prepare)(void *context);
    /* Optional: a program was loaded. */
    void (*start)(struct recorder *r, struct process *process);
    /* Optional: whether to follow an exec. `words` are its path and arguments, each with a NUL. */
    bool (*follows)(struct recorder *r, const char *words, size_t size);
    /* Optional: a counter sum, if the process that is ending will be summed with others; or NULL.
     */
    struct counter_sum *(*sum_for)(struct recorder *r, const struct process *process);
    /* Takes what it wants of the costs that the part closes; the rest of them is then discarded. */
    void (*take_part)(struct recorder *r, struct process *process, const struct part *part);
    /* The file that the last PART_DUMPED_LIVE was written to, or NULL. */
    const char *(*dumped_file)(struct recorder *r);
    void (*warn)(struct recorder *r, struct process *process, const char *sentence, bool is_fatal);
    /* Optional: what a client request has for the log. Returns the answer. */
    uint32_t (*show_message)(struct recorder *r, struct process *process,
                             const struct record_message *message);
    /* Optional: every part has been taken. */
    void (*finish)(struct recorder *r);
};

struct recorder {
    struct recording *recording;
    const struct recorder_client *client;
    size_t columns; /* events that are on */

    /* The run so far. */
    int exit_status, exit_signal;
    bool exit_is_known;
    int64_t start_ns, wall_ns, cpu_ns, profiler_ns;
    struct memory_use memory; /* the largest peak of a process, and the faults of all */
    uint64_t kernel_ns;
    struct heap_notes heap_notes;
    uint64_t thread_count, process_count;
    uint64_t recycles[RECYCLE_REASONS];
    bool has_damaged_counts, has_lost_records, desk_was_damaged;
    bool has_wrappers; /* some object has; see wrappers.h */
    uint32_t unbalanced_columns;

    struct session_file file;
    struct modules modules;
    struct warm_starts warm_starts;
    struct code_index index;
    struct symbolizer *symbolizer;
    struct harvester harvester;
    struct snapshot snapshot;
    struct table heap_calls; /* heap_call_key: its id in the profile, or 0 */
    VEC(struct process *) processes;
    VEC(struct pollfd) polls;
    uint32_t last_number;
    uint64_t next_block; /* when we last looked */
    bool root_is_over;
    int control_socket;
};

/* The recorder's whole life. `ready` is closed once engines may start. */
_Noreturn void recorder_main(struct recording *recording, const struct recorder_client *client,
                             struct session_file file, uint64_t root_block, pid_t root_pid,
                             int ready);

/* The steps of that life. The first adds the root, and the second returns whether there was
 * anything to read. */
struct process *recorder_start(struct recorder *r, struct recording *recording,
                               const struct recorder_client *client, struct session_file file,
                               uint64_t root_block);
bool recorder_serve(struct recorder *r);
void recorder_conclude(struct recorder *r);
/* Only where no engine is left, since it also gives back the blocks that they use. */
void recorder_free(struct recorder *r);

static inline bool part_is_dump(const struct part *part) {
    return part->cause == PART_DUMPED || part->cause == PART_DUMPED_LIVE;
}

static inline bool part_closes(const struct part *part, const struct thread_costs *costs) {
    return !part->thread || part->thread == costs->thread;
}

/* A profile is made in three steps, and lasts until the hook returns. It starts with its events and
 * without costs or facts. */
struct profile *recorder_open_profile(struct recorder *r);
void recorder_publish(struct recorder *r, struct cost_tables *tables, unit_id unit, bool empties);
bool recorder_close_profile(struct recorder *r, struct error *err);

/* After the last profile is closed: adds the warning on code without names, and frees all that
 * went into it. */
void recorder_seal_profile(struct recorder *r);
