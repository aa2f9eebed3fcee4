/* The cache lines that moved between NEW's threads, from `run --sharing`. Like costs by datum, they
 * follow only the query's units. */
#pragma once

#include "views/data/data.h"

#define SHARING_CAVEAT                                                                             \
    "These counts depend on timing: they change from run to run, and are not those of a native "   \
    "run."

/* What one thread did at one place in a cache line, from one line of source. */
struct shared_use {
    const char *datum;
    int64_t offset; /* from the datum's start, or below 0 from a stack's top; else the address */
    const char *offset_text; /* "+8", "-64" or "0x7f00" */
    uint32_t size, byte;     /* the second is where it starts in the cache line */
    uint32_t thread;
    bool is_write;
    struct code_line line;
    int64_t moves;
};

/* A cache line; or several, if they lie at the same place in the blocks of one datum. */
struct shared_row {
    const char *name; /* of its data, with commas between them */
    const char *kind; /* "false" or "true": that of most of its moves */
    int64_t moves, by_kind[MOVE_KINDS];
    double percent;
    size_t cache_lines, threads;
    const struct shared_use *uses; /* those that caused the most moves first */
    size_t use_count;
};

struct sharing_table {
    VEC(struct shared_row) rows; /* the most moves first */
    size_t other_count;          /* of the rows that were left out */
    double other_percent;
    const char *remark; /* sentences on what it lacks, or NULL */
    struct arena arena;
};

/* Whether it was looked for. */
bool subject_has_sharing(const struct subject *s);
/* A sentence, if caches were simulated for several threads and sharing was not looked for. */
const char *subject_sharing_advice(const struct subject *s);
/* At most `most` of those that reach `percent`; unless that is 0, without those that hardly moved.
 */
struct sharing_table view_sharing(struct view *v, double percent, size_t most);
void sharing_table_free(struct sharing_table *table);
/* "false sharing, ~1,000 moves (90.00%) " */
const char *shared_row_text(const struct shared_row *row, struct arena *arena);
