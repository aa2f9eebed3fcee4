/* The events that follow from a path alone.
 *
 * A static event is a weight for each instruction, which the recorder multiplies by counts. Only
 * its running total moves here, a path at a time, with the clock. Misses and mispredictions are
 * found by probes that run before the instruction; see sites.h. */
#pragma once

#include "engine/translate/translate.h"

/* Fills in the weights of a new fragment's record. Gives the fragment a `path` if running totals
 * follow it and instrumentation is on. It follows `executed` instructions of its parent, if it has
 * one. */
void paths_describe(struct fragment *fragment, const struct fragment *parent, uint32_t executed,
                    const struct instruction *all, uint16_t *weights);

/* What a path adds to one running total, and that total's offset from a view's block. */
struct total_change {
    int32_t offset, amount;
};

/* Lists those that are not zero, and returns their number. */
size_t paths_list_changes(const struct fragment *fragment, uint32_t executed,
                          struct total_change changes[EVENT_KINDS]);
/* Makes those changes, as translated code would. */
void paths_count(struct thread *t, const struct fragment *fragment, uint32_t executed);

/* What a path has fetched so far tells about the instruction cache. */
struct fetched {
    uint64_t newest[4]; /* lines that are the newest of their sets, by set modulo 4; or 0 */
    uint64_t sets;      /* a bit for each set that it has touched, modulo 64 */
};
enum fetch_need { FETCH_NOTHING, FETCH_FIRST_IN_SET, FETCH_LATER_IN_SET };
enum fetch_need fetched_add(struct fetched *known, uint64_t line);
struct fetched paths_fetched_before(const struct fragment *fragment);

/* Asks for a periodic dump if one is due. Translated code leaves for the engine then. */
void paths_check_blocks(struct thread *t);
