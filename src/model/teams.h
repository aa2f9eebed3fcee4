/* Where threads came from, and how they shared their work: the keys and values of a profile's
 * `thread_starts` and `teams`. */
#pragma once

#include "model/profile.h"

/* One call on the stack that started a unit's thread. Levels count outwards from 1, and a unit's
 * rows come together in that order. The author's view has only level 0: the function that the
 * thread was given to run, with the file and line that started it, if they are known. */
struct thread_start {
    struct place place;
    unit_id unit;
    uint32_t level;
};

enum team_kind {
    TEAM_SERIAL, /* the work of a process that lies in no parallel region, and not in MPI */
    TEAM_REGION,
    TEAM_NESTING, /* a region whose threads open teams of their own */
    TEAM_NESTED,  /* one of those; its work is in the outer region's too */
    TEAM_GROUP,   /* the plain threads of one start function */
    TEAM_KINDS
};

/* Some threads of one process. The rows outlast the units, which a merge sums away, and are never
 * added to each other. */
struct team_key {
    uint32_t rank_plus_one, pid;
    uint32_t kind;
    str_id name, file;
    uint32_t line;
    str_id event;
};
enum {
    TEAM_CALLS,   /* below 0 if unknown */
    TEAM_THREADS, /* 0 if they were not told apart; then only the sum is known */
    TEAM_LEAST,   /* these are of each thread's work in all the calls together */
    TEAM_MOST,
    TEAM_SUM,
    TEAM_WIDTH
};

static inline const struct thread_start *profile_thread_start(const struct profile *p, size_t row) {
    return table_key(&p->thread_starts, row);
}

static inline const struct team_key *profile_team(const struct profile *p, size_t row) {
    return table_key(&p->teams, row);
}
