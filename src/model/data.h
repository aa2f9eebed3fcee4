/* Costs by datum, and the cache lines that moved between threads: the keys and values of a
 * profile's `data`, `data_calls`, `data_costs` and `line_moves`. */
#pragma once

#include "model/profile.h"

DECLARE_ID(datum_id);
DECLARE_ID(data_call_id);

/* These are stored in files. */
enum datum_kind {
    DATUM_OTHER,   /* memory that is none of the following */
    DATUM_GLOBAL,  /* a symbol */
    DATUM_SECTION, /* the part of a section that no symbol covers */
    DATUM_HEAP,    /* all the blocks that one stack of calls allocated */
    DATUM_STACK,
    DATUM_KINDS
};

/* Datum 0 is all the DATUM_OTHER. */
struct datum {
    uint64_t address, size; /* of a global; link-time */
    uint32_t kind;
    str_id name; /* of a global or a section */
    object_id object;
    data_call_id call; /* that allocated the blocks */
    uint32_t thread;   /* whose stack it is; 0 for those that are not told apart */
    uint32_t reserved; /* 0 */
};

/* One call on a stack that allocated. Callers come before their callees. */
struct data_call {
    struct place site;
    data_call_id caller;
    uint32_t reserved; /* 0 */
};

/* Reads and writes are known only by datum, and have no place. Misses have one. */
struct data_cost_key {
    struct place place;
    unit_id unit;
    datum_id datum;
};
enum { DATA_DR, DATA_DW, DATA_D1MR, DATA_D1MW, DATA_DLMR, DATA_DLMW, DATA_EVENTS };
extern const char *const data_event_names[DATA_EVENTS];

/* An instruction's accesses at one address, which had to take the line from another thread. */
struct line_move_key {
    struct place place;
    uint64_t address; /* run-time; 0 for the moves that a thread had no room to keep apart */
    int64_t offset;   /* from the datum's start, or from the top of a stack */
    unit_id unit;
    datum_id datum;
    uint32_t thread; /* as in a unit, which a merge may sum away */
    uint32_t size, is_write;
    uint32_t reserved; /* 0 */
};
enum { MOVES_FALSE, MOVES_TRUE, MOVE_KINDS };
enum { MOVED_LINE_SIZE = 64 };

PROFILE_THING(datum, datum, datum_id, data)
PROFILE_THING(data_call, data_call, data_call_id, data_calls)

static inline const struct data_cost_key *profile_data_cost(const struct profile *p, size_t row) {
    return table_key(&p->data_costs, row);
}

static inline const struct line_move_key *profile_line_move(const struct profile *p, size_t row) {
    return table_key(&p->line_moves, row);
}
