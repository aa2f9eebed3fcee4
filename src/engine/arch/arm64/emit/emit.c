/* Fragments, and the instructions in them. Most are copied; a few cannot run from the cache. */
#include "engine/arch/arm64/emit/emit.h"

#include "engine/arch/arm64/isa/pairs.h"
#include "engine/arch/arm64/simulate/probes.h"

void arch_emit_routines(void) {
    struct emitter *e = &main_code;
    struct exit *miss = code_cache_alloc_note(sizeof *miss);
    miss->kind = EXIT_RETURN;
    carried.arch.next_relay = carried.arch.relays_end = NULL;

    a64_move(e, VALUE_GPR, SPARE_GPR); /* the slow landing */
    a64_move_immediate(e, ADDRESS_GPR, code_cache_offset(miss));
    carried.arch.enter = e->at;
    a64_store_sized(e, CPU(exit), ADDRESS_GPR, 4);
    emit_jump_through(e, CPU(enter));
    emit_simulate_routine(e);
    emit_link_routines(e);
    emit_totals_routines(e);
}

void arch_begin_root(struct writer *w) {
    (void)w;
}

void arch_emit_block_check(struct writer *w) {
    a64_load(w->e, VALUE_GPR, CPU(simulation.blocks_left));
    uint8_t *is_early = a64_branch(w->e, a64_opposite(a64_if_negative(VALUE_GPR)), NULL);
    emit_counted_exit(w, EXIT_DISPATCH, w->fragment->pc);
    a64_land(w->e, is_early);
    emit_mark(w, 0, 0);
}

void arch_begin_fragment(struct writer *w, const struct instruction *all) {
    const struct fragment *fragment = w->fragment;
    w->arch.unchecked = fragment->is_checked ? all : NULL;
    if (fragment == fragment->root && fragment->is_checked)
        a64_word(w->e, A64_NOP); /* for translate_discard() to overwrite */
    if (fragment->path)
        probes_start(w);
}

bool arch_must_follow_in_line(const struct writer *w, uint64_t target) {
    return (w->mode & MODE_EXCLUSIVE) && pair_from(target, NULL).count;
}

/* The mode nearest to the writer's in which the instruction finds its registers. */
static unsigned mode_for(const struct writer *w, const struct instruction *in) {
    unsigned mode = w->mode | in->mode;
    return (mode & MODE_GUEST_ALL) == MODE_GUEST_ALL ? in->mode : mode;
}

/* Then the program's old value need not be loaded. Each PLT stub starts with two such. */
static bool only_sets_scratch(const struct writer *w, const struct instruction *in) {
    if (w->fragment->stub && loads_plt_target(in->word))
        return (w->mode & MODES_TO_COUNT) == MODE_GUEST_ADDRESS;
    return in->operation == OPERATION_ADDRESS && !(w->mode & MODE_GUEST_THREAD) &&
           (in->mode & (MODE_GUEST_ADDRESS | MODE_GUEST_VALUE));
}

/* If a thread moves to another kind of core amid a copy or a fill, the kernel steps back by one or
 * two instructions to start it again. So the earlier stages must be there, wherever a path starts.
 */
static void emit_earlier_stages(struct writer *w, const struct instruction *in, uint32_t index) {
    uint32_t unit = stage_unit(in->word);
    if (!stage_of(in) || ((const uint32_t *)w->e->at)[-1] == in->word - unit)
        return;
    emit_mark(w, index, MARK_UNSAFE);
    uint8_t *over = a64_jump(w->e, w->e->at);
    for (unsigned back = stage_of(in); back; back--)
        a64_word(w->e, in->word - back * unit);
    a64_land(w->e, over);
}

void arch_begin_instruction(struct writer *w, const struct instruction *in, uint32_t index) {
    carried.arch.has_scalable_state |= in->operation == OPERATION_SCALABLE;
    if (!arch_must_follow_in_line(w, in->pc)) {
        w->mode &= ~(unsigned)MODE_EXCLUSIVE;
        if (w->arch.unchecked)
            emit_check(w, w->arch.unchecked, index);
        w->arch.unchecked = NULL;
    }
    const uint8_t *start = w->e->at;
    unsigned old_mode = w->mode;
    uint8_t flags = w->fragment->path ? emit_probes_before(w, in, index) : 0;
    if (!only_sets_scratch(w, in))
        arch_emit_mode(w, mode_for(w, in));
    emit_earlier_stages(w, in, index);
    if (w->e->at != start || w->mode != old_mode)
        emit_mark(w, index, flags);
}

/* Where an instruction's result for `reg` can go, and then how it gets to the program's. */
static enum gpr result_register(const struct writer *w, enum gpr reg) {
    return (mode_of(reg) & ~w->mode) ? ADDRESS_GPR : reg;
}

static void emit_pass_result(struct writer *w, enum gpr reg) {
    if (mode_of(reg) & ~w->mode)
        a64_store(w->e, guest_value(reg), ADDRESS_GPR);
}

/* It is loaded each time, since a program may change it. */
static void emit_literal(struct writer *w, const struct instruction *in, uint32_t index) {
    enum { PREFETCH = 0xd8 };
    enum gpr reg = field_rd(in->word);
    bool is_general = in->named && in->word >> 24 != PREFETCH;
    emit_take_before(w, MODES_TO_LEAVE, index);
    a64_move_address(w->e, ADDRESS_GPR, in->address);
    a64_load_like_literal(w->e, in->word, is_general ? result_register(w, reg) : reg, ADDRESS_GPR);
    if (is_general)
        emit_pass_result(w, reg);
}

static void emit_tls_access(struct writer *w, const struct instruction *in) {
    enum gpr reg = field_rd(in->word);
    emit_take(w, MODE_GUEST_THREAD | (mode_of(reg) ? MODE_GUEST_ADDRESS : 0));
    if (in->operation == OPERATION_WRITE_TLS) {
        a64_store(w->e, CPU(arch.tls), emit_read(w, reg, ADDRESS_GPR));
    } else {
        a64_load(w->e, result_register(w, reg), CPU(arch.tls));
        emit_pass_result(w, reg);
    }
}

void arch_emit_instruction(struct writer *w, const struct instruction *in, uint32_t index) {
    bool has_probes = w->fragment->path && probes_come_after(in);
    switch (in->operation) {
    case OPERATION_ADDRESS:
        a64_move_address(w->e, field_rd(in->word), in->address);
        break;
    case OPERATION_LITERAL:
        emit_literal(w, in, index);
        break;
    case OPERATION_READ_TLS:
    case OPERATION_WRITE_TLS:
        emit_tls_access(w, in);
        break;
    default: /* without the hint that is left out, all signing is as on an older CPU */
        a64_word(w->e, in->operation == OPERATION_SIGNS_WITH_PC ? A64_NOP : in->word);
        if (!(in->mode & ~w->mode) && !has_probes) {
            w->mark->verbatim++;
            return;
        }
    }
    w->mode |= in->mode;
    if (has_probes)
        emit_probes_after(w, in, index);
    emit_mark(w, index + 1, 0);
}

void arch_emit_branch(struct writer *w, const struct instruction *in, bool when_taken) {
    struct emitter *e = w->e;
    if (in->kind == KIND_BRANCH) {
        emit_exit_if(w, when_taken ? in->word : a64_opposite(in->word), EXIT_EDGE,
                     when_taken ? in->address : instruction_end(in));
        return;
    }
    a64_branch(e, in->word, e->at + 8);
    uint8_t *not_taken = a64_jump(e, e->at);
    emit_exit(w, EXIT_EDGE, in->address);
    a64_land(e, not_taken);
}

bool arch_emit_last(struct writer *w, const struct instruction *in) {
    if (in->kind == KIND_ODD_RETURN)
        arch_emit_return(w, in);
    return in->kind == KIND_ODD_RETURN;
}
