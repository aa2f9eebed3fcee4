/* Finds the cache lines that move between threads.
 *
 * Each thread holds lines in a direct-mapped table, as a core's private cache would, and notes
 * which of their bytes it reads and writes. Its probes look only there. When it lacks a line, or
 * the right to write it, it snoops the other threads' tables and takes what it needs from them.
 * That counts as a move if the thread had the line before: a first use would have missed anyway.
 *
 * The sharing is true if one thread wrote a byte that the other used, and otherwise false. No lock
 * is taken, so a race may misjudge a move, but it never hides the later ones. */
#pragma once

#include "engine/data/data.h"
#include "engine/simulate/cache_model.h"

enum { USE_READ, USE_WRITE, USES };
enum { HELD_LINE_BITS = 13 };

/* A thread has one for each line_hash() of so many bits. */
struct held_line {
    _Atomic uint64_t permits[USES]; /* the line, while the thread may use it in that way; else 0 */
    uint64_t line;                  /* even after another thread has taken it */
    /* A byte of ones for each byte that it used since it last got the line. */
    _Atomic uint64_t used[USES][SHARED_LINE / 8];
};

/* There are no probes until the process has a second thread. */
bool sharing_is_watched(void);

/* With the engine's lock. The first comes before a thread is started. */
void sharing_expect_thread(void);
void sharing_create_thread(struct thread *t);
void sharing_begin_thread(struct thread *t);
void sharing_destroy_thread(struct thread *t);

/* For a helper: one access of an instruction, of any size. */
void sharing_access(struct thread *t, const struct fragment *fragment, uint32_t index,
                    uint64_t address, uint64_t size, bool is_write);
