/* Callgrind's cache model: two first-level caches over one last level, each with true LRU.
 *
 * A first-level hit must cost translated code a few instructions and no unpredictable branch. So a
 * line's age is not its place in its set but a stamp, the time of its last use, and resident lines
 * are found through a hash table of hints. A hit only compares the hint and stores the stamp. All
 * else comes here: misses, accesses across lines, and lines whose hint another has taken. */
#pragma once

#include "engine/protocol.h"

#include <stddef.h>

enum { HINT_BITS = 13, HINTS = 1 << HINT_BITS };

struct hints {
    uint64_t lines[HINTS]; /* the address of a resident line, or 0 */
    uint64_t gap[264];     /* keeps a line and its stamp out of one set of the host's cache */
    int64_t stamps[HINTS];
};

/* Neighbouring lines get neighbouring hints, but arrays a power of two apart do not collide. */
static inline uint32_t hint_multiplier(uint32_t line_size) {
    return (1U << (32 - HINT_BITS)) / line_size + 25;
}

static inline uint32_t hint_of(uint64_t line, uint32_t line_size) {
    return (uint32_t)line * hint_multiplier(line_size) >> (32 - HINT_BITS);
}

enum side { SIDE_CODE, SIDE_DATA, SIDES };
enum outcome { OUTCOME_HIT, OUTCOME_FIRST_MISS, OUTCOME_LAST_MISS };

/* Time is the instruction clock. An instruction's second data access adds 1 to this. */
static inline int64_t stamp_at(enum side side, int64_t clock) {
    return side == SIDE_DATA ? 2 * clock : clock;
}

/* The caches of one thread. */
struct cache_model;

/* Empty. The hints, which must be zero, lie where the thread's translated code can reach them.
 * Huge pages are quicker, but take all the memory at once. */
struct cache_model *cache_model_create(struct hints hints[SIDES], bool uses_huge_pages);
/* For a fork: each process then releases the user that it does not have, and the child turns to its
 * copy of the hints. */
struct cache_model *cache_model_share(struct cache_model *model);
void cache_model_move_hints(struct cache_model *model, struct hints hints[SIDES]);
void cache_model_release(struct cache_model *model);

/* One access, of at least a byte, is at most one miss. Several in a row may have the same stamp,
 * and still keep their order. Takes no lock, and may run with any direction flag. */
enum outcome cache_model_access(struct cache_model *model, enum side side, uint64_t address,
                                uint32_t size, int64_t stamp);
/* Follows a clock that has been set back. */
void cache_model_age(struct cache_model *model, int64_t instructions);
