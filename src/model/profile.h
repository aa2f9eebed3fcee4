/* The one model that every source fills and every report reads.
 *
 * Things (objects, functions, ...) are interned: adding an equal one returns the same id, and id 0
 * is always "unknown" or "none". Costs are rows of a key and one value an event. Two rows may have
 * the same key, and then add up. Pointers into a profile last until it next grows; hold ids.
 * A profile is not thread-safe. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "base/intern.h"
#include "base/table.h"

enum { PROFILE_MAX_EVENTS = 64 };

#define DECLARE_ID(name)                                                                           \
    typedef struct {                                                                               \
        uint32_t index;                                                                            \
    } name /* NOLINT(bugprone-macro-parentheses) */
DECLARE_ID(object_id);
DECLARE_ID(func_id);
DECLARE_ID(inline_id);
DECLARE_ID(unit_id);
DECLARE_ID(context_id);

enum accuracy { ACCURACY_EXACT, ACCURACY_SAMPLED, ACCURACY_ESTIMATED };
extern const char *const accuracy_names[];

/* Our own events are Callgrind's (Ir, Dr, ...), `cpu_ns` (sampled) and `wait_ns`. */
struct event {
    str_id name, description;
    str_id formula;          /* of a derived event, "A + 2 * B"; its values are stored like any */
    enum accuracy self;      /* of self costs */
    enum accuracy inclusive; /* of the costs on arcs; estimated when shared out by call count */
    int64_t period;          /* of a sampled event: the value that one sample adds; else 0 */
};

struct object {
    str_id path, build_id; /* the id in lower-case hex, or empty */
};

enum func_flag {
    FUNC_UNNAMED = 1, /* no symbol: the name is OBJECT+0xOFFSET */
    FUNC_INLINED = 2, /* stands for inlined copies, so it appears only in inline frames */
    /* No real function. It appears only as the last context of a stack, and holds all the cost of
     * those calls from its parent that got no context of their own. `self` and `arcs` are whole. */
    FUNC_UNRECORDED = 4,
    /* Only in the author's view. The name ends in " at FILE:LINE]", which an edit may change. */
    FUNC_NAMED_BY_LINE = 8,
    /* Likewise, where the cost of a region's workers was divided among its stacks by estimate. */
    FUNC_GOT_SHARE = 16,       /* on only some of them: its inclusive cost is an estimate */
    FUNC_CALLS_GOT_SHARE = 32, /* so are the costs of the calls to it */
    FUNC_WAS_DIVIDED = 64,     /* the body: so is all that any one stack has in and below it */
    FUNC_SCRIPT = 1 << 8,      /* generated for a function in Python, JavaScript or Java */
};

/* A symbol, as the drop-ins show it: `f.cold` and `f.isra.0` are functions of their own, and so is
 * each recursion level. The analysis joins them for arcprof's own reports. */
struct func {
    uint64_t address; /* link-time address in the object; 0 if unknown */
    str_id name;      /* demangled, without Callgrind's '2 and 'caller suffixes */
    str_id symbol;    /* the mangled name, if it is known and differs */
    str_id callers;   /* Callgrind's --separate-callers suffix: "'caller'grandcaller" */
    object_id object;
    str_id file; /* of the first instruction, or of the declaration if inlined */
    uint32_t line;
    uint32_t depth; /* 0 for the outermost activation, 1 for Callgrind's f'2, and so on */
    uint32_t flags;
    /* Other functions whose identical code was folded into this one's: their names, one a line. */
    str_id folded_names;
    uint32_t folded_count;
};

/* An inlined call. Parents come before their children. */
struct inline_frame {
    inline_id parent; /* 0 when inlined straight into the place's function */
    func_id func;
    str_id call_file;
    uint32_t call_line;
};

/* A line or an instruction. Whatever the source did not record is 0. */
struct place {
    uint64_t address; /* link-time address in the function's object */
    func_id func;     /* the symbol that holds the code */
    inline_id frame;  /* the innermost inlined call */
    str_id file;
    uint32_t line;
};

/* Whose cost it is. Unit 0 says nothing of the kind; elsewhere 0 in a field means "all". */
struct unit {
    uint32_t process; /* counts from 1; an exec starts a new process with the same pid */
    uint32_t pid, parent_pid;
    uint32_t thread; /* counts from 1 in each process */
    uint32_t part;   /* the dump's number, from 1 */
    uint32_t rank_plus_one;
    str_id command, thread_name;
    str_id trigger; /* why the part was dumped */
};

/* A calling context: a node of the tree of stacks. Parents come before their children. */
struct context {
    struct place site; /* the call, within the parent's function; all 0 for a root */
    context_id parent; /* 0 for a root */
    func_id func;
};

struct self_key {
    struct place place;
    unit_id unit;
    context_id context; /* 0 in `self`; never 0 in `stack_self` */
};

struct arc_key {
    struct place site; /* site.func is the caller */
    unit_id unit;
    func_id callee;
};

struct stack_calls_key {
    unit_id unit;
    context_id context;
};

struct jump_key {
    struct place from, to;
    unit_id unit;
    uint32_t is_conditional;
};

/* The values of a row of `arcs`. The costs are Callgrind's raw sums: under recursion they count an
 * instruction once for each open call. */
enum { ARC_CALLS, ARC_INCLUSIVE /* + event */ };
enum { JUMP_EXECUTED, JUMP_TAKEN, JUMP_WIDTH };

enum profile_flag {
    PROFILE_HAS_CALLS = 1,       /* ARC_CALLS and `stack_calls` are real call counts */
    PROFILE_HAS_DEPTHS = 2,      /* every activation inside another of its function has depth > 0 */
    PROFILE_HAS_STACKS = 4,      /* `stack_self` holds all of the cost again, by context */
    PROFILE_HAS_ADDRESSES = 8,   /* `self` is by instruction */
    PROFILE_STACKS_PARTIAL = 16, /* some stacks lack their outer frames; a warning says so */
    /* The places in `stack_self` name only a function. The sites of contexts are whole. */
    PROFILE_STACKS_BY_FUNCTION = 32,
    PROFILE_HAS_SHARING = 64, /* sharing was looked for, so `line_moves` has what there was */
};

/* How the profile was made. Keys may repeat. Those that more than one part of arcprof knows:
 * format (set by the reader), creator, command, directory, host, date (Unix seconds), cpu,
 * cpu_level, scalable_vector_bits, tunables, exit (a status, or "signal N"), wall_ns, cpu_ns,
 * threads, processes, peak_bytes (of the largest process), page_faults, major_faults, kernel_ns
 * (its part of cpu_ns), rep_turns (instructions that are turns of a repeating one), rep_function
 * (which has the most), heap_plot (a peak, the instructions in a step, and the most bytes held in
 * each step), profiler_ns (sampled time spent in the profiler's own code), and desc (a Callgrind
 * desc: line).
 */
struct fact {
    str_id key, value;
};

struct profile {
    struct strings strings;
    uint32_t flags;
    size_t event_count;
    struct event events[PROFILE_MAX_EVENTS];
    int64_t totals[PROFILE_MAX_EVENTS]; /* the sums of `self`, set by profile_finish() */
    VEC(struct fact) facts;
    VEC(str_id) warnings; /* whole sentences */
    bool overflowed;      /* a sum passed 64 bits; profile_finish() reports it */

    struct table objects, funcs, inlines, units, contexts; /* keys only, indexed by id */

    struct table self;        /* self_key: a cost for each event */
    struct table arcs;        /* arc_key: ARC_CALLS, then ARC_INCLUSIVE for each event */
    struct table jumps;       /* jump_key: JUMP_EXECUTED, JUMP_TAKEN */
    struct table stack_self;  /* self_key: a cost for each event; by line, not by instruction */
    struct table stack_calls; /* stack_calls_key: the calls that entered the context */

    struct table data, data_calls, data_costs, line_moves; /* see model/data.h */
    struct table thread_starts, teams;                     /* see model/teams.h */
    struct table ranks, rank_costs, spreads; /* of a merged profile: see model/ranks.h */
};

void profile_init(struct profile *p);
void profile_free(struct profile *p);

/* Checks every id and sum, and sets the totals. A source calls it once, when it has added all it
 * has; reports may then trust the profile. `origin` names it in the error. */
bool profile_finish(struct profile *p, const char *origin, struct error *err);

/* Returns the event's index, adding it (exact, with zero costs so far) if it is new, or -1 past
 * PROFILE_MAX_EVENTS. */
int profile_add_event(struct profile *p, const char *name);
int profile_find_event(const struct profile *p, const char *name);
/* Appends the events' names, with commas between them. */
void profile_list_events(const struct profile *p, struct buffer *list);

void profile_add_fact(struct profile *p, const char *key, const char *format, ...)
    PRINTF_LIKE(3, 4);
/* The first value under `key`, or NULL. */
const char *profile_fact(const struct profile *p, const char *key);
/* The same as a count or an amount; 0 if there is none. */
int64_t profile_number_fact(const struct profile *p, const char *key);
/* Drops every fact that has one of these keys. */
void profile_drop_facts(struct profile *p, const char *const *keys, size_t key_count);
/* A warning that the profile already has is not added again. */
void profile_warn(struct profile *p, const char *format, ...) PRINTF_LIKE(2, 3);

/* For sums within a finished profile, which cannot overflow. */
static inline void costs_add(int64_t *sums, const int64_t *costs, size_t count) {
    for (size_t i = 0; i < count; i++)
        sums[i] += costs[i];
}

/* Adds `count` values to a row of one of the profile's tables, from column `first` on. */
static inline void profile_add_values(struct profile *p, struct table *table, uint32_t row,
                                      size_t first, const int64_t *values, size_t count) {
    int64_t *sums = table_values(table, row) + first;
    for (size_t i = 0; i < count; i++)
        p->overflowed |= __builtin_add_overflow(sums[i], values[i], &sums[i]);
}

/* These find or make the row. `costs` has a value for each event. A source whose keys are known to
 * differ saves the look-up with table_append(). */
void profile_add_self(struct profile *p, const struct self_key *key, const int64_t *costs);
void profile_add_arc(struct profile *p, const struct arc_key *key, int64_t calls,
                     const int64_t *costs);

static inline str_id profile_string(struct profile *p, const char *text) {
    return strings_intern(&p->strings, text, strlen(text));
}

static inline const char *profile_text(const struct profile *p, str_id id) {
    return strings_text(&p->strings, id);
}

/* Valgrind's formats spell an unknown file "???", and their reader keeps that. */
static inline bool file_is_known(const char *path) {
    return *path && (*path != '?' || strcmp(path, "???") != 0);
}

/* For each kind of thing: profile_add_func(p, &func) interns it, and profile_func(p, id) reads. */
#define PROFILE_THING(name, type, id_type, field)                                                  \
    static inline id_type profile_add_##name(struct profile *p, const struct type *thing) {        \
        return (id_type){table_intern(&p->field, thing)};                                          \
    }                                                                                              \
    static inline const struct type *profile_##name(const struct profile *p, id_type id) {         \
        return table_key(&p->field, id.index);                                                     \
    }
PROFILE_THING(object, object, object_id, objects)
PROFILE_THING(func, func, func_id, funcs)
PROFILE_THING(inline, inline_frame, inline_id, inlines)
PROFILE_THING(unit, unit, unit_id, units)
PROFILE_THING(context, context, context_id, contexts)
