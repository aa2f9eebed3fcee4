/* Instructions that do not branch. Most are copied; a few cannot run as they are from the cache. */
#include "engine/arch/x86/emit/emit.h"

#include "engine/arch/x86/fixed_cpu.h"
#include "engine/arch/x86/isa/rebase.h"
#include "engine/arch/x86/simulate/probes.h"
static bool is_in_reach(const struct instruction *in) {
    return !in->has_67 && in->address <= INT32_MAX;
}

static struct x64_mem operand_of(const struct instruction *in) {
    return (struct x64_mem){in->displacement, in->base, in->index, in->scale_log2, 0};
}

void emit_address(struct emitter *e, const struct instruction *in, enum gpr reg) {
    if (in->is_rip_relative) {
        x64_move_immediate(e, reg, in->address);
    } else {
        if (in->has_67)
            x64_byte(e, PREFIX_ADDRESS_32);
        x64_lea(e, reg, operand_of(in));
    }
    if (in->segment == PREFIX_GS) {
        enum gpr other = reg == RDX ? RAX : RDX;
        x64_store(e, CPU(arch.saved_rdx), other);
        x64_load(e, other, CPU(arch.guest_gs));
        x64_lea(e, reg, x64_sum(reg, other, 0));
        x64_load(e, other, CPU(arch.saved_rdx));
    }
}

void emit_load_target(struct emitter *e, const struct instruction *in) {
    if (!in->has_memory) {
        if (in->rm != RCX)
            x64_move(e, RCX, in->rm);
        return;
    }
    struct x64_mem memory = operand_of(in);
    if (in->segment == PREFIX_GS || in->has_67 || (in->is_rip_relative && !is_in_reach(in))) {
        emit_address(e, in, RCX);
        memory = x64_at(RCX, 0);
    } else if (in->is_rip_relative) {
        memory = x64_at(NO_GPR, (int32_t)in->address);
    }
    memory.segment = in->segment == PREFIX_FS ? PREFIX_FS : 0;
    x64_load(e, RCX, memory);
}

static bool is_wide_legacy(const struct instruction *in, uint8_t opcode) {
    return in->encoding == ENCODING_LEGACY && in->map == 0 && in->opcode == opcode && in->w;
}

static void emit_through_scratch(struct writer *w, const struct instruction *in) {
    enum gpr scratch = rebase_scratch(in);
    bool loads_register = is_wide_legacy(in, 0x8b) && in->reg != RSP && in->reg < R8;
    if (loads_register)
        scratch = in->reg;
    w->mark->spilled = scratch;
    x64_store(w->e, CPU(arch.spill), scratch);
    emit_address(w->e, in, scratch);
    rebase(w->e, in, scratch);
    if (!loads_register)
        x64_load(w->e, scratch, CPU(arch.spill));
}

/* xsave or its kin, with less in its mask. The address is formed first, since it may use rax. */
static void emit_narrowed(struct writer *w, const struct instruction *in) {
    struct emitter *e = w->e;
    uint32_t *mask = code_cache_alloc_data(sizeof *mask);
    *mask = fixed_cpu_state_mask();
    w->mark->spilled = RSI; /* after a fault rax stays narrowed, to the same effect */
    x64_store(e, CPU(arch.spill), RSI);
    emit_address(e, in, RSI);
    x64_store(e, CPU(arch.spill_rax), RAX);
    x64_extract_eax(e, x64_at(NO_GPR, low_address(mask)));
    rebase(e, in, RSI);
    x64_load(e, RAX, CPU(arch.spill_rax));
    x64_load(e, RSI, CPU(arch.spill));
}

static void emit_gs_base(struct emitter *e, const struct instruction *in) {
    bool is_write = in->reg & 2;
    if (is_write && !in->w)
        x64_store_immediate(e, CPU(arch.guest_gs), 0);
    x64_op(e, in->w, is_write ? 0x89 : 0x8b, in->rm, CPU(arch.guest_gs));
}

static enum engine_event bytes_event(bool is_write) {
    return is_write ? EVENT_BYTES_WRITTEN : EVENT_BYTES_READ;
}

static void emit_rep_bytes(struct writer *w, const struct instruction *in, uint32_t index) {
    for (int is_write = 0; is_write < 2 && engine.config.events & EVENTS_MIX; is_write++) {
        uint32_t size = accesses_bytes(in, is_write); /* a power of two */
        if (!size)
            continue;
        x64_load(w->e, RAX, CPU(arch.rep_count));
        x64_op(w->e, !in->has_67, 0x2b, RAX, CPU(arch.spill));
        for (; size > 1; size /= 2)
            x64_lea(w->e, RAX, x64_sum(RAX, RAX, 0));
        counter_id counter =
            counters_add_cost(w->fragment, index, EVENT_BIT(bytes_event(is_write)));
        x64_add_to(w->e, emit_counter(w, counter), RAX);
    }
}

static void count_interrupted_bytes(struct thread *t, const struct code_cache_position *stop,
                                    uint64_t turns) {
    uint64_t pc = fragment_address(stop->fragment, stop->index);
    struct instruction in;
    decode(&in, pc, stop->fragment->lengths[stop->index]);
    for (int is_write = 0; is_write < 2; is_write++)
        counters_add_self(t, stop->fragment, stop->index, bytes_event(is_write),
                          (int64_t)(turns * accesses_bytes(&in, is_write)));
}

/* The fragment counts the instruction once. Each turn adds one, but for a last turn that ends a
 * comparison by its condition. */
static void emit_rep_string(struct writer *w, const struct instruction *in, uint32_t index) {
    struct emitter *e = w->e;
    x64_store(e, CPU(arch.rep_count), RCX);
    emit_mark(w, index, MARK_REP | (in->has_67 ? MARK_REP_32 : 0));
    memcpy(e->at, in->bytes, in->length);
    e->at += in->length;
    x64_store(e, CPU(arch.spill), RCX);
    emit_save_flags(e);
    emit_turns_probe(w);
    x64_load(e, RAX, CPU(arch.rep_count));
    if ((in->opcode & 6) == 6) { /* cmps, scas */
        unsigned goes_on = in->repeat == REPEAT_F3 ? IF_EQUAL : IF_NOT_EQUAL;
        uint8_t *ran_out = x64_short(e, SHORT_IF | goes_on, NULL);
        x64_lea(e, RAX, x64_at(RAX, -1));
        x64_land(e, ran_out);
    }
    x64_op(e, !in->has_67, 0x2b, RAX, CPU(arch.spill));
    uint8_t *had_no_turn = x64_short(e, SHORT_IF | IF_SIGN, NULL);
    x64_add_to(e, emit_counter(w, counters_add_cost(w->fragment, index, 1U << EVENT_IR)), RAX);
    if (w->mode & MODE_GUEST_R11)
        x64_add_to(e, CPU(clock), RAX);
    else
        x64_lea(e, CLOCK_GPR, x64_sum(CLOCK_GPR, RAX, 0));
    x64_land(e, had_no_turn);
    emit_rep_bytes(w, in, index);
    emit_restore_flags(e);
    x64_load(e, RCX, CPU(arch.spill));
}

static bool is_lea(const struct instruction *in) {
    return in->encoding == ENCODING_LEGACY && in->map == 0 && in->opcode == 0x8d;
}

void arch_finish_stop(struct thread *t, const struct code_cache_position *stop) {
    if (stop->spilled != NOTHING_SPILLED)
        t->registers.gpr[stop->spilled] = t->cpu->arch.spill;
    probes_undo(t, stop);
    if (!(stop->flags & MARK_REP))
        return;
    if (stop->fragment->path)
        simulate_interrupted_turns(t);
    uint64_t turns = t->cpu->arch.rep_count - t->registers.gpr[RCX];
    turns &= (stop->flags & MARK_REP_32) ? UINT32_MAX : UINT64_MAX;
    counters_add_self(t, stop->fragment, stop->index, EVENT_IR, (int64_t)turns);
    t->cpu->clock += (int64_t)turns;
    if (engine.config.events & EVENTS_MIX)
        count_interrupted_bytes(t, stop, turns);
}

void arch_emit_instruction(struct writer *w, const struct instruction *in, uint32_t index) {
    struct emitter *e = w->e;
    bool uses_gs = in->segment == PREFIX_GS && in->has_memory && !is_lea(in);
    bool is_far = in->is_rip_relative && !is_in_reach(in);
    if (in->kind == KIND_REP_STRING) {
        emit_rep_string(w, in, index);
    } else if (in->kind == KIND_GS_BASE) {
        emit_gs_base(e, in);
    } else if (fixed_cpu_narrows(in)) {
        emit_narrowed(w, in);
    } else if (is_far && is_wide_legacy(in, 0x8d)) {
        x64_move_immediate(e, in->reg, in->address);
    } else if (is_far || uses_gs) {
        emit_through_scratch(w, in);
    } else {
        memcpy(e->at, in->bytes, 16);
        if (in->is_rip_relative) {
            int32_t displacement = (int32_t)(in->address - (uint64_t)(e->at + in->length));
            memcpy(e->at + in->modrm_at + 1, &displacement, sizeof displacement);
        }
        e->at += in->length;
        w->mark->verbatim++;
        return;
    }
    emit_mark(w, index + 1, 0);
}
