/* What is being looked at: one profile, or two that are compared. A subject numbers their functions
 * and events, and those numbers hold in every view of it. Nothing in src/views prints, and nothing
 * is thread-safe. */
#pragma once

#include "analysis/diff/diff.h"
#include "cpu/disassembly.h"
#include "views/source/sources.h"

/* `enum side` is OLD or NEW. A profile on its own is NEW. */
struct subject_side {
    const struct profile *profile; /* finished; NULL for OLD unless two are compared */
    const char *origin;            /* its files, for people */
    struct source_options sources;
};

/* All that it points to must outlive the subject. */
struct subject_options {
    struct subject_side sides[SIDES];
    struct ownership ownership;
};

enum event_unit { UNIT_COUNT, UNIT_NANOSECONDS, UNIT_BYTES };

/* An event that every side has. For a profile on its own, the numbers are the profile's. */
struct event_info {
    const char *name;  /* "D1mr" */
    const char *plain; /* "D1 read misses"; the name itself if nothing better is known */
    enum event_unit unit;
    size_t index[SIDES];
};

/* In a comparison, a function's inlined copies and its own code are one function. */
struct function_info {
    const char *name;
    const char *file, *object; /* paths; empty if unknown */
    uint32_t line;             /* 0 if unknown */
    bool inlined;
    bool is_mine;
    const char *label; /* see function_label() */
};

/* The name to show to people. Where identical functions were folded into one, the code may have run
 * for any of them, and it says so: "crc [or hash_key]", "crc [or 3 others]". */
static inline const char *function_label(const struct function_info *f) {
    return f->label ? f->label : f->name;
}

struct subject {
    struct subject_options options;
    enum side first_side; /* OLD in a comparison, else NEW: loops over sides start here */
    struct sources sources[SIDES];
    VEC(struct event_info) events;
    VEC(struct function_info) functions; /* by id; NO_FUNCTION is none */
    uint32_t main;                       /* or NO_FUNCTION */
    bool has_same_code;                  /* see subject_same_code() */
    bool has_my_code;                    /* some functions are the user's */
    bool has_libraries;                  /* and some are not */
    bool expects_other_commands;         /* its user sets this where that is worth no warning */

    struct subject_state *state; /* private to src/views */
};

/* Fails only if two profiles have no event in common. It must not move; call subject_close()
 * whatever the result, after closing its views. */
bool subject_open(struct subject *s, const struct subject_options *options, struct error *err);
void subject_close(struct subject *s);

static inline bool subject_is_comparison(const struct subject *s) {
    return s->first_side == OLD;
}

/* The text of one of a side's strings, such as a row's file. */
static inline const char *subject_text(const struct subject *s, enum side side, str_id id) {
    return profile_text(s->options.sides[side].profile, id);
}

/* Adds a sentence to those of view_warnings(). */
void subject_warn(struct subject *s, const char *format, ...) PRINTF_LIKE(2, 3);

/* -1 if there is none of that name. */
int subject_find_event(const struct subject *s, const char *name);
/* The event that holds the waiting which was set apart from this one, or -1. */
int subject_find_spinning(const struct subject *s, size_t event);
/* Whether it is an access or a miss in a simulated cache or branch predictor. */
bool subject_event_is_simulated(const struct subject *s, size_t event);
/* Adds the functions that `pattern` names to `found`, and returns whether there are any. See
 * analysis/patterns/match.h for how it is read. */
bool subject_find_functions(const struct subject *s, const char *pattern, index_list *found);

/* The names of the functions that the linker folded into this one, one a line, and in `*count` how
 * many there are, which may be more than are named. */
const char *subject_same_code(const struct subject *s, uint32_t function, size_t *count);

/* A part of the run that can be shown alone: a rank, a process, a thread or a dump. */
struct scope {
    const char *group, *label; /* "Threads", "thread 2: worker" */
    const bool *units[SIDES];  /* by unit_id; NULL takes all */
};

typedef VEC(struct scope) scope_list;

/* The first scope is the whole. Of each kind, the `most` costliest get a scope each and the rest
 * share one. Two profiles' scopes are matched by number. The caller frees the list with VEC_FREE();
 * what it points to lasts as long as the subject. */
scope_list subject_scopes(struct subject *s, size_t most);
