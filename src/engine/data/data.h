/* Costs by datum: what the address map is told of the program's memory, and each thread's counts.
 * Every function does nothing in a run without --data or --sharing. */
#pragma once

#include "engine/runtime/engine.h"
#include "protocol/data.h"

struct fragment;
struct live_block;
struct mapped_object;

/* Lets emitted code count a miss: where a probe's misses on one datum went last. */
struct recent_miss {
    uint32_t site;   /* in the code cache */
    uint32_t datum;  /* times the size of datum_accesses, as emitted code has it */
    int64_t *counts; /* of the first level; the last level's are as in a data_row */
};

enum { RECENT_MISS_BITS = 12, RECENT_MISS_MULTIPLIER = 0x61c88647 };

/* The part of `struct cpu` for the probes of data and sharing. */
struct data_cpu {
    uint64_t pages, cells;   /* of the address map, in units of their elements */
    int64_t *reads, *writes; /* of the first datum_accesses */
    int64_t *counted[2];     /* by the last instruction's probes, to be undone */
    struct held_line *held_lines;
    struct recent_miss *recent_misses; /* by a hash of both; empty while nothing is collected */
    /* Of the miss that emitted code is seeing to: its cell, and its outcome until it is counted. */
    uint64_t miss_cell;
    uint32_t miss_outcome;
};

struct thread_data {
    struct data_block *block;
    uint32_t *buckets; /* for each hash of a site, its latest row */
    struct recent_miss *recent_misses;
    uint32_t move_rows;
    struct line_holder *holder; /* see sharing.h */
};

static inline bool names_data(void) {
    return engine.config.counts_data || engine.config.finds_sharing;
}

static inline bool counts_data(void) {
    return engine.config.counts_data && engine.is_instrumenting;
}

/* ---- With the engine's lock ---- */

/* Before the program is loaded. */
void data_start(void);
void data_create_thread(struct thread *t);
void data_begin_thread(struct thread *t);
void data_destroy_thread(struct thread *t);
/* The thread has changed its view. */
void data_follow_view(struct thread *t);

/* The code cache is being emptied. */
void data_forget_sites(struct thread *t);

void data_note_object(const struct mapped_object *object);
/* Comes before the memory goes, since another thread may get it at once. */
void data_forget_range(uint64_t start, uint64_t end);

/* ---- For helpers ---- */

/* One block has gone and another has come; the `start` of either may be 0. The caller holds the
 * lock of allocations.c, which a fork waits for. */
void data_replace_block(const struct live_block *old, const struct live_block *made);

uint32_t data_stack_id(const struct thread *t);
/* Adds `sign` for each of `count` accesses of `size` bytes, which lie side by side from `address`
 * up. Each is the datum's that has its first byte. */
void data_count_accesses(struct thread *t, uint64_t address, uint32_t size, uint64_t count,
                         bool is_write, int sign);
/* The `counts` of that recent_miss. If they are NULL, the caller must set them. */
int64_t **data_recent_miss(struct thread *t, uint32_t site, uint32_t datum);
/* The thread's counts for an instruction; `site` lacks its `pc` and `func`. NULL while the thread
 * is not collecting. */
int64_t *data_counts_at(struct thread *t, const struct fragment *fragment, uint32_t index,
                        struct data_site site);
