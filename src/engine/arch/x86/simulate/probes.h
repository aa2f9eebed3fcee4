/* The probes that find misses and mispredictions. They run before their instruction. */
#pragma once

#include "engine/arch/x86/emit/emit.h"
#include "engine/arch/x86/simulate/accesses.h"
#include "engine/simulate/paths.h"
#include "engine/simulate/sites.h"

#define SIMULATION(field) CPU(simulation.field)
#define SIMULATION_TABLE(field)                                                                    \
    x64_gs(SIMULATION_OFFSET + (int32_t)offsetof(struct simulation_tables, field))

/* An element of one of the arrays in a side's `struct hinted_ways`. */
#define WAYS(side, array, index)                                                                   \
    ways_element(side, offsetof(struct hinted_ways, array),                                        \
                 sizeof((struct hinted_ways *)0)->array[0], index)

static inline struct x64_mem ways_element(enum side side, size_t array, size_t size,
                                          enum gpr index) {
    struct x64_mem element = x64_offset(SIMULATION_TABLE(caches.first),
                                        (int32_t)(side * sizeof(struct hinted_ways) + array));
    element.index = index;
    element.scale_log2 = index == NO_GPR ? 0 : (uint8_t)__builtin_ctzl(size);
    return element;
}

static inline struct x64_mem written_line(enum gpr way) {
    struct x64_mem element = SIMULATION_TABLE(further.written);
    element.index = way;
    element.scale_log2 = 3;
    return element;
}

/* ---- group.c and probes.c ---- */

/* For an empty code cache. */
void emit_simulate_routine(struct emitter *e);
/* Before the instructions of a fragment that has a `path`, and then before each of them. */
void probes_start(struct writer *w, const struct instruction *all);
void emit_probes(struct writer *w, uint32_t index);
/* Just after a repeated string instruction and emit_save_flags(). Changes rax. */
void emit_turns_probe(struct writer *w);
/* A signal or a fault has stopped the thread. If that was between an instruction and its probes,
 * takes back what they would count again. */
void probes_undo(struct thread *t, const struct code_cache_position *stop);

/* ---- frames.c ---- */

bool uses_stack_slots(void);

/* ---- branches.c ---- */

/* Keeps the flags; changes the two registers. */
void emit_branch_probe(struct writer *w, const struct instruction *in, uint32_t index,
                       enum gpr first, enum gpr second);
/* The target is in rcx. */
void emit_indirect_probe(struct writer *w, const struct instruction *in);
void branch_probes_start(void);
/* Of a locked instruction. */
void undo_branch_probe(struct thread *t, const struct fragment *fragment, uint32_t index);

/* ---- many.c ---- */

struct turns_site {
    struct probe_site site;
    struct accesses accesses;
    bool has_67, compares, goes_on_if_equal;
};

struct lanes_site {
    struct probe_site site; /* its size is a lane's */
    uint8_t lanes, count, index_size, scale_log2, mask_register;
    bool has_mask_bits; /* rather than a vector whose lanes' signs tell */
};

/* The registers that C may change, as switch_simulate() keeps them. */
struct changeable {
    uint64_t r11, r10, r9, r8, rdi, rsi, rdx, rcx, rax;
};

/* switch_simulate() calls it, without the lock. */
void simulate_site(struct thread *t, const struct changeable *registers);
/* A string instruction has been interrupted; its path has been counted, but not its turns. */
void simulate_interrupted_turns(struct thread *t);
/* Takes back the accesses of the lanes that the instruction has yet to do. */
void undo_lanes_probe(struct thread *t);

/* ---- data.c ---- */

/* Around the usual miss under --data; they change rcx, and the second also rdx. It goes to
 * `unknown` with data.miss_outcome still set, if the helper must count it. */
void emit_begin_datum_miss(struct emitter *e, enum gpr address, enum gpr scratch);
void emit_end_datum_miss(struct emitter *e, enum gpr scratch, const uint8_t *unknown);

/* ---- misses.c ---- */

struct miss_kind {
    uint8_t side;
    uint8_t first, second; /* as its probe has left them; a constant site has its address first */
    bool is_constant, is_second_line, has_clock_in_memory, writes_through;
};

/* Where the stub of such a site goes on. It may be written among the stubs. */
const uint8_t *miss_routine(struct miss_kind kind);
