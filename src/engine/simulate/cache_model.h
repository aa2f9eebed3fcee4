/* Callgrind's cache model: two first-level caches over one last level, each with true LRU.
 *
 * A first-level hit must cost translated code a few instructions and no unpredictable branch. So a
 * line's age is not its place in its set but a stamp, the time of its last use, and a hash table of
 * hints leads to its way. A hit only compares the line there and stores the stamp.
 * Emitted code may see to the usual miss. All else comes here, such as accesses across lines
 * and lines whose hint another has taken. */
#pragma once

#include "protocol/session.h"

#include <stddef.h>

enum { HINT_BITS = 16, HINTS = 1 << HINT_BITS }; /* a line that loses its hint takes the slow way */
enum { MAX_HINTED_WAYS = 8192, NEWEST_WAYS = 2 };
enum side { SIDE_CODE, SIDE_DATA, SIDES };

/* What translated code sees of a first-level cache; of a larger one, nothing. Ways are numbered set
 * after set, and the first set is a spare that stays empty. */
struct hinted_ways {
    int64_t latest[1];     /* the stamp of the last access that no probe answered */
    uint16_t hints[HINTS]; /* the way where a line with this hint was last put */
    _Alignas(64) uint64_t lines[MAX_HINTED_WAYS]; /* addresses, or 0 */
    uint64_t gap[264]; /* keeps a line and its stamp out of one set of the host's cache */
    int64_t stamps[MAX_HINTED_WAYS];
};

static inline bool cache_is_hinted(struct cache_geometry geometry) {
    return geometry.size / geometry.line + geometry.ways <= MAX_HINTED_WAYS;
}

/* ---- For stack_slots.h ---- */

enum { SLOT = 8, SLOT_BLOCK_BITS = 16, SLOT_REACH = 8192 };
enum { SLOTS = ((1 << SLOT_BLOCK_BITS) + 2 * SLOT_REACH) / SLOT };

/* The gaps keep a word of the stack and its two entries at different places in their pages, or the
 * host would make loads wait for unrelated stores. */
struct stack_slots {
    _Alignas(4096) bool has_slots[MAX_HINTED_WAYS]; /* by a way of the data cache */
    uint64_t gap[168], blocks[SLOTS];
    int64_t second_gap[168], stamps[SLOTS];
};

struct cache_tables {
    struct stack_slots stack;
    struct hinted_ways first[SIDES];
    /* A last-level set has its lines in order of use. Most searches end among the NEWEST_WAYS, so
     * those of all sets lie together, where they take less of the host's cache. */
    uint64_t *newest, *older;
};

/* ---- For last_level.h and cache_use.h ---- */

enum { STREAMS = 8, STREAM_PAGE_BITS = 12, LINES_AHEAD = 5 };
enum { LINE_IS_DIRTY = 1, LINE_IS_HIDDEN = 2 }; /* added to a line of the last level */
enum { USE_PARTS = 32, MAX_MASKED_SIZE = 64, MAX_MASKED_LINE = 128 };

struct line_use {
    uint32_t mask, accesses; /* a bit for each of its USE_PARTS that was touched */
};

/* Only a run with one of those models touches these. */
struct further_tables {
    /* By a data way: its line if another write to that changes nothing further down, or else 0. */
    uint64_t written[MAX_HINTED_WAYS];
    struct stream {
        uint64_t line; /* the last that was asked for in one of this stream's pages */
        int64_t step;  /* to that from the one before, if they are neighbours; or 0 */
    } streams[STREAMS];
    struct line_use uses[SIDES][MAX_HINTED_WAYS];
    uint32_t masks[MAX_MASKED_SIZE][MAX_MASKED_LINE]; /* by an access's size less 1, and offset */
};

/* ---- The model ---- */

/* Neighbouring lines get neighbouring hashes, but arrays a power of two apart do not collide. */
static inline uint32_t line_multiplier(uint32_t line_size, unsigned bits) {
    return (1U << (32 - bits) >> __builtin_ctz(line_size)) + 25;
}

static inline uint32_t line_hash(uint64_t line, uint32_t line_size, unsigned bits) {
    return (uint32_t)line * line_multiplier(line_size, bits) >> (32 - bits);
}

static inline uint32_t hint_of(uint64_t line, uint32_t line_size) {
    return line_hash(line, line_size, HINT_BITS);
}

#define NEVER_USED (INT64_MIN / 32) /* a stamp; leaves room for ageing, and for a way's number */

enum outcome { OUTCOME_HIT, OUTCOME_FIRST_MISS, OUTCOME_LAST_MISS, OUTCOME_DIRTY_MISS };

/* Time is the instruction clock. An instruction's second data access adds 1 to this. */
static inline int64_t stamp_at(enum side side, int64_t clock) {
    return side == SIDE_DATA ? 2 * clock : clock;
}

struct cache_shape {
    uint32_t line_size, line_bits, set_mask, ways;
};

static inline size_t set_of(struct cache_shape shape, uint64_t line) {
    return line >> shape.line_bits & shape.set_mask;
}

/* These two are for a first level, with its spare set. */
static inline size_t first_way_of(struct cache_shape shape, uint64_t line) {
    return (set_of(shape, line) + 1) * shape.ways;
}

static inline size_t ways_in(struct cache_shape shape) {
    return (shape.set_mask + 2UL) * shape.ways;
}

struct first_level {
    struct cache_shape shape;
    bool is_hinted;
    uint64_t *lines; /* in the tables, if it is hinted */
    int64_t *stamps;
};

/* The caches of one thread. */
struct cache_model {
    struct cache_tables *tables;
    struct first_level first[SIDES];
    struct cache_shape last;
    struct further_tables *further; /* these two are NULL in a run that has no use for them */
    struct cache_use *use;
    size_t size;
    uint32_t users;
};

/* Empty. The tables, which must be zero, lie where the thread's translated code can reach them.
 * Huge pages are quicker, but take all the memory at once. */
struct cache_model *cache_model_create(struct cache_tables *tables, bool uses_huge_pages);
/* For a fork: each process then releases the user that it does not have, and the child turns to its
 * copy of the tables. */
struct cache_model *cache_model_share(struct cache_model *model);
void cache_model_move_tables(struct cache_model *model, struct cache_tables *tables);
void cache_model_release(struct cache_model *model);

/* One access, of at least a byte, is at most one miss. Several in a row may have the same stamp,
 * and still keep their order. Takes no lock, and may run with any direction flag. */
enum outcome cache_model_access(struct cache_model *model, enum side side, uint64_t address,
                                uint32_t size, int64_t stamp);
/* Its two halves: one line in a first level, and an access that has missed there. */
struct touched {
    uint32_t way;
    bool misses;
};
struct touched cache_model_touch(struct cache_model *model, enum side side, uint64_t line,
                                 int64_t now);
enum outcome cache_model_access_last(const struct cache_model *model, uint64_t address,
                                     uint32_t size);
/* Follows a clock that has been set back. */
void cache_model_age(struct cache_model *model, int64_t instructions);
