/* Costs by datum, and the cache lines that move between threads: a part of each thread's block.
 * Like counters they only grow, but recycling leaves them alone. */
#pragma once

#include "protocol/counters.h"
#include "protocol/heap.h"

#define THREAD_DATA (BLOCK_SIZE - ((uint64_t)1 << 29))

/* A datum's id tells its kind. Threads' stacks are numbered as the threads are, and globals by the
 * recorder, for the whole session. Heap blocks have an id for each stack of calls that made any. */
enum {
    DATUM_NONE,
    FIRST_STACK_ID, /* that of the threads that are not told apart */
    FIRST_GLOBAL_ID = 1 << 11,
    FIRST_HEAP_ID = 1 << 22,
    DATUM_IDS = FIRST_HEAP_ID + 2 * MOST_HEAP_STACKS,
};

/* An object's table lists these. Their ids count up, and they do not overlap. */
struct global_range {
    uint64_t address, size; /* link-time */
};

/* Sharing is judged for lines of this size, whatever the simulated caches have. */
enum { SHARED_LINE = 64 };

/* What one instruction did to one datum: its misses or, if it has a `size`, the moves of a line
 * that its accesses at one address caused. */
struct data_site {
    uint64_t pc, address;
    uint32_t func, datum;
    uint32_t size, is_write;
};

enum { SITE_D1MR, SITE_D1MW, SITE_DLMR, SITE_DLMW, SITE_COUNTS };
enum { SITE_FALSE_MOVES, SITE_TRUE_MOVES };

struct data_row {
    struct data_site site;
    int64_t offset; /* of the address: from the datum's start, or from a stack's top */
    int64_t counts[SITE_COUNTS];
    uint32_t earlier; /* the engine's own */
};

/* The first rows have no site, and take what the others have no room for. */
enum { ROW_OF_OTHER_MISSES, ROW_OF_OTHER_MOVES, FIRST_DATA_ROW };
enum { MOST_DATA_ROWS = 1 << 21, MOST_MOVE_ROWS = 1 << 17 };

struct datum_accesses {
    int64_t reads, writes;
};

struct data_block {
    _Atomic uint32_t row_count;
    /* Accesses through the stack pointer are in none of these. They are the rest of the totals. */
    _Alignas(64) struct datum_accesses accesses[DATUM_IDS];
    struct data_row rows[MOST_DATA_ROWS];
};
_Static_assert(THREAD_DATA + sizeof(struct data_block) <= BLOCK_SIZE, "it ends the block");
