/* Fragments, branches, exits and the registers that the engine borrows. */
#include "engine/arch/x86/emit/emit.h"

#include "engine/arch/x86/simulate/probes.h"

enum { JUMP_LENGTH = 5, OPCODE_JUMP = 0xe9 };

void arch_emit_routines(void) {
    struct emitter *e = &main_code;
    struct exit *miss = code_cache_alloc_note(sizeof *miss);
    miss->kind = EXIT_RETURN;

    carried.arch.usually_borrowed =
        simulates(EVENTS_CLOCKED & ~(1 << EVENT_IR)) ? 1 << R8 | 1 << R9 : 0;
    carried.arch.return_miss = e->at; /* the slow landing */
    x64_store32_immediate(e, CPU(exit), code_cache_offset(miss));
    carried.arch.enter = e->at;
    x64_jump_through(e, CPU(enter));
    emit_simulate_routine(e);
    emit_link_routines(e);
    emit_totals_routines(e);
}

static void emit_swap(struct emitter *e, enum gpr reg, bool to_guest, struct x64_mem ours,
                      struct x64_mem guests) {
    x64_store(e, to_guest ? ours : guests, reg);
    x64_load(e, reg, to_guest ? guests : ours);
}

static void emit_borrowing(struct writer *w, unsigned mode) {
    for (unsigned left = registers_of_mode(mode ^ w->mode); left; left &= left - 1) {
        enum gpr reg = __builtin_ctz(left);
        struct x64_mem copy = x64_offset(CPU(arch.borrowed), 8 * (int32_t)(reg - R8));
        if (!(borrowed_in(mode) >> reg & 1))
            x64_load(w->e, reg, copy);
        else if (!(w->arch.copied >> reg & 1))
            x64_store(w->e, copy, reg);
        w->arch.copied |= 1U << reg;
    }
}

void arch_emit_mode(struct writer *w, unsigned mode) {
    emit_borrowing(w, mode);
    if ((mode ^ w->mode) & MODE_GUEST_R10)
        emit_swap(w->e, FRAME_GPR, mode & MODE_GUEST_R10, CPU(frame), CPU(arch.guest_r10));
    if ((mode ^ w->mode) & MODE_GUEST_R11)
        emit_swap(w->e, CLOCK_GPR, mode & MODE_GUEST_R11, CPU(clock), CPU(arch.guest_r11));
    w->mode = mode;
}

bool arch_must_follow_in_line(const struct writer *w, uint64_t target) {
    (void)w, (void)target;
    return false;
}

/* Fetches see stores by themselves. */
void arch_flush_code(const uint8_t *start, const uint8_t *end) {
    (void)start, (void)end;
}

void arch_synchronize_threads(void) {}

void arch_emit_jump(struct emitter *e, const uint8_t *code) {
    x64_jump(e, code);
}

bool arch_emit_jump_before_layout(struct writer *w, uint64_t pc, const uint8_t *code) {
    if ((w->mode & MODE_GUEST_R11) || dead_flags_at(&w->span, pc) != FLAGS_DEAD)
        return false;
    x64_compare(w->e, CLOCK_GPR, CPU(layout_clock));
    x64_jump_if(w->e, IF_NOT_GREATER, code);
    return true;
}

void arch_emit_leave(struct emitter *e, const struct exit *exit) {
    x64_store32_immediate(e, CPU(exit), code_cache_offset(exit));
    x64_jump(e, carried.arch.enter);
}

uint8_t *arch_emit_patchable_jump(struct emitter *e, const uint8_t *code) {
    x64_keep_in_line(e, 1, 4);
    return x64_jump(e, code) - 1;
}

void emit_exit_if(struct writer *w, unsigned condition, enum exit_kind kind, uint64_t target) {
    struct exit *exit = exit_create(w, kind, target, sizeof *exit);
    x64_keep_in_line(w->e, 2, 4);
    /* Its last five bytes are patched like a plain jump. */
    exit->patch = code_cache_offset(x64_jump_if(w->e, condition, exit_stub(exit)) - 1);
}

void arch_patch(uint8_t *jump, const uint8_t *code) {
    x64_retarget(jump + 1, code);
}

bool arch_jump_ends_at(const uint8_t *jump, const uint8_t *end) {
    return jump + JUMP_LENGTH == end && jump[0] == OPCODE_JUMP;
}

void arch_overwrite_with_jump(uint8_t *at, const uint8_t *code) {
    x64_overwrite_with_jump(at, code);
}

enum { OPCODE_HALT = 0xf4 };

uint32_t arch_plant_fault(uint8_t *code) {
    uint8_t displaced = *code;
    *code = OPCODE_HALT;
    return displaced;
}

void arch_remove_fault(uint8_t *code, uint32_t displaced) {
    if (*code == OPCODE_HALT)
        *code = (uint8_t)displaced;
}

void arch_begin_root(struct writer *w) {
    if (w->fragment->is_checked)
        x64_keep_in_line(w->e, 0, 8);
    w->arch.copied = 0;
}

/* A return's counter would have to keep the flags. Just before an instruction that overwrites them
 * and cannot fault, it need not. */
static void place_return_counter(struct writer *w, const struct instruction *all) {
    uint32_t count = w->arch.return_counter_at = w->fragment->count;
    const struct fold *fold = w->fragment->fold;
    if (all[count - 1].kind != KIND_RETURN ||
        (fold && (fold->return_pc || w->fragment->may_return_elsewhere)))
        return;
    for (uint32_t i = count - 1; i-- > 0 && all[i].kind == KIND_PLAIN;) {
        unsigned flags = all[i].form.flags;
        if ((flags & FORM_KILLS_FLAGS) && !all[i].has_memory &&
            all[i].encoding == ENCODING_LEGACY && all[i].map == 0) {
            bool is_all = (flags & FORM_KILLS_CARRY) && !(flags & FORM_READS_FLAGS);
            w->arch.return_counter_at = i;
            w->arch.return_counter_flags = is_all ? FLAGS_DEAD : FLAGS_DEAD_BUT_CARRY;
            return;
        }
    }
}

void arch_begin_fragment(struct writer *w, const struct instruction *all) {
    if (w->fragment->is_checked)
        emit_check(w, all);
    if (w->fragment->path)
        probes_start(w, all);
    place_return_counter(w, all);
}

/* The mode nearest to the writer's in which the instruction finds its registers. */
static unsigned mode_for(const struct writer *w, const struct instruction *in) {
    return (w->mode | in->mode) ^ mode_bits_of(borrowed_in(w->mode) & in->named);
}

void arch_begin_instruction(struct writer *w, const struct instruction *in, uint32_t index) {
    if (mode_for(w, in) != w->mode) {
        arch_emit_mode(w, mode_for(w, in));
        emit_mark(w, index, 0);
    }
    if (index == w->arch.return_counter_at) {
        emit_increment(w, path_counter(w, w->fragment->count, 0), w->arch.return_counter_flags,
                       RCX_IS_LIVE);
        w->mark_flags |= MARK_COUNTED;
        emit_mark(w, index, 0);
    }
    if (w->fragment->path)
        emit_probes(w, index);
}

void arch_emit_branch(struct writer *w, const struct instruction *in, bool when_taken) {
    struct emitter *e = w->e;
    if (in->kind == KIND_BRANCH) {
        emit_exit_if(w, (in->opcode & 15) ^ !when_taken, EXIT_EDGE,
                     when_taken ? in->address : instruction_end(in));
        return;
    }
    if (in->has_67)
        x64_byte(e, PREFIX_ADDRESS_32);
    x64_short(e, in->opcode, e->at + 2 + 2); /* loop and jrcxz reach only 127 bytes */
    uint8_t *not_taken = x64_short(e, SHORT_JUMP, NULL);
    emit_exit(w, EXIT_EDGE, in->address);
    x64_land(e, not_taken);
}

bool arch_emit_last(struct writer *w, const struct instruction *in) {
    switch (in->kind) {
    case KIND_XBEGIN: /* a transaction may always abort */
        x64_move_immediate(w->e, RAX, 0);
        emit_edge(w, in->address);
        return true;
    case KIND_RETURN_POP:
        arch_emit_return(w, in);
        return true;
    default:
        return false;
    }
}
