/* Where simulation enters translation and execution.
 *
 * Events that follow from how often an instruction runs (Dr, Dw, Bc, Bi, Ge) are traits, which the
 * recorder multiplies by counts. Only their running totals move here, a path at a time, with the
 * clock. Misses and mispredictions are found by probes that run before the instruction. */
#pragma once

#include "engine/translate/writer.h"

/* ---- simulate_paths.c ---- */

/* Whether new fragments need any of this. */
static inline bool simulate_is_on(void) {
    return engine.is_instrumenting && (engine.clocked_count > 1 || engine.config.dump_every_blocks);
}

/* Sets the new fragment's `path`, and adds the traits of events to its record. */
void simulate_describe(struct fragment *fragment, const struct writer *w,
                       const struct instruction *all, struct fragment_instruction *described);
/* Both move the running totals past a path. The first keeps the registers and the flags. */
void emit_path_totals(struct writer *w, enum dead_flags dead);
void simulate_count_path(struct thread *t, const struct fragment *fragment, uint32_t executed);

/* What a path has fetched so far tells about the instruction cache. */
struct fetched {
    uint64_t newest[4]; /* lines that are the newest of their sets, by set modulo 4; or 0 */
    uint64_t sets;      /* a bit for each set that it has touched, modulo 64 */
};
enum fetch_need { FETCH_NOTHING, FETCH_FIRST_IN_SET, FETCH_LATER_IN_SET };
enum fetch_need fetched_add(struct fetched *known, uint64_t line);
struct fetched simulate_fetched_before(const struct fragment *fragment);

/* Leaves for the engine if a periodic dump is due; which then asks for it. */
void emit_block_check(struct writer *w);
void simulate_check_blocks(struct thread *t);

/* ---- simulate_group.c and simulate_probes.c ---- */

/* For an empty code cache. Returns the way to switch_simulate(). */
const uint8_t *emit_simulate_routine(struct emitter *e);
/* Before the instructions of a fragment that has a `path`, and then before each of them. */
void probes_start(struct writer *w, const struct instruction *all);
void emit_probes(struct writer *w, uint32_t index);
/* Just after a repeated string instruction and emit_save_flags(). Changes rax. */
void emit_turns_probe(struct writer *w);

/* ---- simulate_branches.c ---- */

/* Keeps the flags; changes the two registers. */
void emit_branch_probe(struct writer *w, const struct instruction *in, uint32_t index,
                       enum gpr first, enum gpr second);
/* The target is in rcx. */
void emit_indirect_probe(struct writer *w, const struct instruction *in);
void branch_probes_start(void);

/* ---- simulate_sites.c ---- */

/* A string instruction has been interrupted; its path has been counted, but not its turns. */
void simulate_interrupted_turns(struct thread *t);
