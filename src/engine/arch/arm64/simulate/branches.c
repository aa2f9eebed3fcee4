/* Callgrind's branch predictors, in line. simulation_branch() is the same in C. */
#include "engine/arch/arm64/simulate/probes.h"

enum { STEP_BITS = 4, STEP_MISPREDICTED = 2 /* the number of a bit */ };

/* The two lowest bits of an address tell nothing. */
static int64_t place_of(const struct instruction *in, uint64_t places) {
    return (int64_t)(in->pc / 4 % places);
}

/* counter_step(), by twice the counter plus the outcome. */
static uint32_t packed_steps(void) {
    uint32_t steps = 0;
    for (unsigned i = 0; i < 8; i++) {
        unsigned step = counter_step(i / 2, i % 2);
        steps |= (step % 4 | (step >= MISPREDICTED) << STEP_MISPREDICTED) << i * STEP_BITS;
    }
    return steps;
}

static uint32_t with_register_read(struct writer *w, uint32_t word, unsigned field,
                                   enum gpr scratch) {
    return (word & ~(31U << field)) | emit_read(w, word >> field & 31, scratch) << field;
}

/* Leaves 1 in SPARE_GPR if the branch will be taken, else 0. */
static void emit_outcome(struct writer *w, const struct instruction *in) {
    bool tests_flags = in->word >> 24 == 0x54;
    bool has_two_registers = in->kind == KIND_FIXED_BRANCH && !(in->word >> 24 & 1);
    uint32_t branch = tests_flags ? in->word : with_register_read(w, in->word, 0, VALUE_GPR);
    if (has_two_registers)
        branch = with_register_read(w, branch, 16, ADDRESS_GPR);
    a64_move_immediate(w->e, SPARE_GPR, 1);
    a64_branch(w->e, branch, w->e->at + 8);
    a64_move_immediate(w->e, SPARE_GPR, 0);
}

static void emit_count_misprediction(struct writer *w, uint32_t index, enum engine_event event) {
    emit_increment(w, counters_add_cost(w->fragment, index, 1U << event));
    emit_add(w->e, running_total(event_column(engine.config.events, event)), 1);
}

void emit_branch_probe(struct writer *w, const struct instruction *in, uint32_t index) {
    struct emitter *e = w->e;
    const enum gpr outcome = SPARE_GPR, history = VALUE_GPR;
    emit_take(w, MODES_TO_PROBE);
    emit_outcome(w, in);
    struct a64_mem place = emit_reach_in_view(e, TABLE_OFFSET(history), 1);
    a64_load_sized(e, history, place, 1);
    a64_add(e, history, history, outcome, 0); /* it is even, so this keeps both */
    a64_add(e, outcome, history, history, 0);
    a64_store_sized(e, place, outcome, 1);
    a64_keep_bits(e, outcome, history, 0, 1);
    a64_subtract(e, history, history, outcome);

    int64_t row = TABLE_OFFSET(counters) + place_of(in, BRANCH_ADDRESSES) * BRANCH_HISTORIES;
    a64_add(e, ADDRESS_GPR, THREAD_GPR, history, 0);
    place = a64_reach(e, ADDRESS_GPR, ADDRESS_GPR, VIEW_BIAS + row, 1);
    a64_load_sized(e, VALUE_GPR, place, 1);
    a64_add(e, VALUE_GPR, outcome, VALUE_GPR, 1);
    a64_add(e, VALUE_GPR, XZR, VALUE_GPR, __builtin_ctz(STEP_BITS));
    a64_move_immediate(e, SPARE_GPR, packed_steps());
    a64_shift_right_by(e, SPARE_GPR, SPARE_GPR, VALUE_GPR);
    a64_keep_bits(e, VALUE_GPR, SPARE_GPR, 0, STEP_MISPREDICTED);
    a64_store_sized(e, place, VALUE_GPR, 1);
    a64_keep_bits(e, SPARE_GPR, SPARE_GPR, STEP_MISPREDICTED, 1);
    uint8_t *was_right = a64_branch(e, a64_if_zero(SPARE_GPR), NULL);
    emit_count_misprediction(w, index, EVENT_BCM);
    a64_land(e, was_right);
}

void emit_indirect_probe(struct writer *w, const struct instruction *in) {
    struct emitter *e = w->e;
    int64_t last = TABLE_OFFSET(targets) + 8 * place_of(in, INDIRECT_ADDRESSES);
    if (!simulates(EVENTS_BRANCHES))
        return;
    a64_load(e, ADDRESS_GPR, emit_reach_in_view(e, last, 8));
    a64_subtract(e, ADDRESS_GPR, ADDRESS_GPR, VALUE_GPR);
    uint8_t *was_right = a64_branch(e, a64_if_zero(ADDRESS_GPR), NULL);
    a64_store(e, emit_reach_in_view(e, last, 8), VALUE_GPR);
    emit_count_misprediction(w, w->executed - 1, EVENT_BIM);
    a64_load(e, VALUE_GPR, emit_reach_in_view(e, last, 8));
    a64_land(e, was_right);
}
