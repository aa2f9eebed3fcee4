/* A copy of a thread's counters and context table, with its open calls added in as if they had just
 * returned. The thread may be running, blocked or dead. */
#pragma once

#include "record/session/code.h"

#define NO_COUNTER SIZE_MAX

typedef VEC(int64_t) count_list;

/* Returns `count` values, of which the new ones are zero. */
int64_t *count_list_extend(count_list *values, size_t count);

struct open_call {
    uint32_t call;  /* 0 for a barrier, or for a call that the code does not describe yet */
    uint32_t entry; /* that counts it, or 0 */
    size_t counter; /* of its arc, or NO_COUNTER */
};

/* What a thread's context table held each time that it was flushed. All zero is none. */
struct flushed_counts {
    count_list counters;
    uint32_t epoch; /* of the last table that was taken */
};

/* What the passes over a table need of an entry, so that only the first has to look it up. */
struct listed_entry {
    uint32_t id : 24, width : 6, is_path : 1, has_folded : 1;
    uint32_t parent;       /* the number of its context */
    uint32_t counter, arc; /* as in its context_counter */
};

/* All zero is fit for use, and taking another reuses its memory. */
struct snapshot {
    struct thread_block thread;
    count_list counters; /* one that is kept by context has the sum of all its copies */
    /* The words of the context table. Each listed entry is known to refer only to earlier ones, and
     * to counters that the code describes. Its `context` has become a number, or 0 if it is no
     * arc's. */
    count_list entries;
    uint32_t gap_start, gap_end;     /* as in the thread_block */
    VEC(struct listed_entry) listed; /* in order, without the root */
    VEC(uint32_t) contexts;          /* by number, with 0 for the root: the entry that names it */
    bool is_exact;                   /* the thread stood between two instructions */
    /* The program has written over the block. What made no sense is left out, but the rest may be
     * wrong too. */
    bool is_damaged;
    VEC(struct open_call) open; /* outermost first */

    /* By open call, `frame_words` each. The starts have become costs so far; see snapshot_cost().
     */
    VEC(uint64_t) frames;
    size_t frame_words;
};

struct snapshot_source {
    const struct session_file *file;
    uint64_t block;
    const struct code *code;
    const struct engine_config *config;
    struct flushed_counts *flushed;
    bool is_stopped, has_ended; /* see enum thread_seal */
    int64_t largest_count;      /* of any event, in the time that the run has taken */
};

void snapshot_take(struct snapshot *s, const struct snapshot_source *from);
/* For a flush, when the engine has closed the open calls itself: copies only the context table. */
void snapshot_take_entries(struct snapshot *s, const struct snapshot_source *from);
/* Then checks the entries, and adds their counts to those that were flushed. The table is not read
 * again. */
void snapshot_note_flush(struct snapshot *s, const struct snapshot_source *from);
void snapshot_free(struct snapshot *s);

/* What an open call has cost so far, by column, for the clocked events; unless the thread is not
 * collecting. */
const int64_t *snapshot_cost(const struct snapshot *s, size_t open_call);

static inline struct context_entry *snapshot_entry(const struct snapshot *s, uint32_t id) {
    return entry_in(s->entries.items, id);
}
