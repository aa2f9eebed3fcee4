/* The probes that find misses and mispredictions. None of them touches the flags.
 *
 * A fetch or a branch is probed before its instruction. An access has its address noted before, but
 * is probed after, and a signal waits for that. So an instruction that faults has counted nothing.
 *
 * No probe may come inside an exclusive pair. Its load is therefore probed beforehand, and what
 * stands between that and its store is counted but not simulated. */
#pragma once

#include "cpu/a64/access.h"
#include "engine/arch/arm64/emit/emit.h"
#include "engine/simulate/paths.h"
#include "engine/simulate/sites.h"

enum { MARK_COUNTED_DATUM = 2 * MARK_FIRST_OWN }; /* at a load-exclusive */
enum { UNTAGGED_BITS = 56 };                      /* of an address */
enum { MODES_TO_PROBE = MODES_TO_COUNT | MODE_GUEST_SPARE };

#define SIMULATION(field) CPU(simulation.field)
/* From the view's block. */
#define TABLE_OFFSET(field) (SIMULATION_OFFSET + (int64_t)offsetof(struct simulation_tables, field))

static inline void emit_table_address(struct emitter *e, enum gpr to, int64_t offset) {
    a64_add_immediate(e, to, THREAD_GPR, (int32_t)(VIEW_BIAS + offset));
}

/* ---- probes.c ---- */

/* For an empty code cache. */
void emit_simulate_routine(struct emitter *e);
/* Before the instructions of a fragment that has a `path`. */
void probes_start(const struct writer *w);
/* Before each of them, which is in an array of all. Returns the flags for the mark that must
 * follow. */
uint8_t emit_probes_before(struct writer *w, const struct instruction *in, uint32_t index);
/* Whether that one has more probes just after it, and those. */
bool probes_come_after(const struct instruction *in);
void emit_probes_after(struct writer *w, const struct instruction *in, uint32_t index);

/* ---- branches.c ---- */

void emit_branch_probe(struct writer *w, const struct instruction *in, uint32_t index);
/* The target is in VALUE_GPR, and the engine has MODES_TO_COUNT. */
void emit_indirect_probe(struct writer *w, const struct instruction *in);

/* ---- accesses.c ---- */

/* Of an instruction of SVE, whose addresses depend on the length of the vectors as it runs. */
struct scalable_site {
    struct probe_site site;
    uint32_t word;
};

struct a64_access access_of(const struct instruction *in);
/* Sets the weights of Dr, Dw and Ge. */
void accesses_weigh(const struct instruction *in, uint16_t weights[EVENT_KINDS]);
/* switch.S calls it, without the lock, for the site in cpu->simulation.site. */
void simulate_site(struct thread *t, const struct pushed_registers *pushed);
/* A signal or a fault has stopped the thread: takes back what its probes would count again. */
void probes_undo(struct thread *t, const struct code_cache_position *stop);
