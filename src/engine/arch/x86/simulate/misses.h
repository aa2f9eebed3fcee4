/* The pieces of the routines that see to the usual miss. */
#pragma once

#include "engine/arch/x86/simulate/probes.h"

/* It has the probe's two registers, and saves rcx and rdx. */
struct miss_writer {
    struct emitter *e;
    struct miss_kind kind;
    struct cache_geometry first, last;
    enum gpr line, way;
    const uint8_t *unusual, *unusual_at_address, *lacks_room, *misses_last, *done;
};

/* ---- misses.c ---- */

/* `level` is 0 for the first, 1 for the last, and 2 for a write-back. Changes rcx and rdx. */
void emit_count_miss(const struct miss_writer *r, int32_t level);
/* These leave in r->way where the line's set has its ways in the last level. */
void emit_newest_ways(const struct miss_writer *r, enum gpr line);
void emit_older_ways(const struct miss_writer *r);
/* Where the line's hint is, by way of rcx. */
struct x64_mem emit_hint(const struct miss_writer *r, enum gpr line);

/* ---- last_level.c ---- */

/* What last_level_access() does below the first level, in which r->line has the way r->way. Goes on
 * to r->done. */
void emit_further_last_level(const struct miss_writer *r, bool has_missed);
