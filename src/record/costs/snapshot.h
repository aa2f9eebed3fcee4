/* A copy of a thread's counters, with its open calls added in as if they had just returned. The
 * thread may be running, blocked or dead. */
#pragma once

#include "record/session/code.h"

#define NO_COUNTER SIZE_MAX

/* Steps, and the counters that they count in: one context's, or without contexts the thread's. */
struct bank {
    const struct path_edge *edges;
    size_t edge_count;
    const struct context_node *node; /* NULL without contexts */
};

struct open_call {
    uint32_t call;  /* 0 for a barrier, or for a call that the code does not describe yet */
    size_t counter; /* of its arc, or NO_COUNTER */
};

/* All zero is fit for use, and taking another reuses its memory. */
struct snapshot {
    struct thread_block thread;
    VEC(int64_t) counters;
    VEC(struct bank) banks;     /* a context comes after its parent */
    VEC(struct open_call) open; /* outermost first */

    /* By open call, `frame_words` each. The starts have become costs so far; see snapshot_cost().
     */
    VEC(uint64_t) frames;
    size_t frame_words;
    VEC(struct path_edge) edges; /* grouped by func */
};

void snapshot_take(struct snapshot *s, const struct session_file *file, uint64_t block,
                   const struct code *code, const struct engine_config *config);
void snapshot_free(struct snapshot *s);
/* Gives it a bank for each layer of the code, the newest first. */
void snapshot_list_layers(struct snapshot *s, const struct code *code);

/* The position in `banks` of the context that starts at counter `context`, or NO_COUNTER. */
size_t snapshot_bank_of(const struct snapshot *s, uint64_t context);
/* What an open call has cost so far, by column, for the clocked events; unless the thread is not
 * collecting. */
const int64_t *snapshot_cost(const struct snapshot *s, size_t open_call);

/* Where `count` of a record's counters lie in `counters`; NO_COUNTER if they were never used. */
static inline size_t snapshot_counter(const struct snapshot *s, const struct bank *bank,
                                      uint32_t counter, size_t count) {
    size_t at = counter;
    if (bank->node) {
        uint32_t chunk = chunk_of_counter(counter);
        if (chunk >= CONTEXT_CHUNKS || !bank->node->chunks[chunk])
            return NO_COUNTER;
        at = (size_t)bank->node->chunks[chunk] + counter - chunk_first_counter(chunk);
    }
    return at + count <= s->counters.count ? at : NO_COUNTER;
}
