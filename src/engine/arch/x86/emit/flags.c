/* Flags may be live anywhere, even across a return. They are overwritten only where a look ahead
 * proves them dead. Elsewhere they are saved, or a check does without them. */
#include "engine/arch/x86/emit/emit.h"

#include "engine/arch/x86/cpu_features.h"

enum { MAX_LOOKAHEAD = 16 };

enum dead_flags dead_flags_at(const struct located_span *near, uint64_t pc) {
    struct located_span span = *near;
    enum dead_flags dead = FLAGS_LIVE;
    uint64_t return_pc = 0; /* of a call on the way, while nothing can have changed it */
    for (int i = 0; i < MAX_LOOKAHEAD; i++) {
        if (!span_holds(&span, pc))
            span = code_map_locate(pc);
        if (!span.is_executable || span.is_checked)
            break;
        struct instruction in;
        decode(&in, pc, span.fetch_end - pc);
        if (in.kind == KIND_RETURN && return_pc) {
            pc = return_pc;
            return_pc = 0;
            continue;
        }
        if (in.kind == KIND_JUMP || in.kind == KIND_CALL) {
            return_pc = in.kind == KIND_CALL ? instruction_end(&in) : return_pc;
            pc = in.address;
            continue;
        }
        /* Should a stub come to lead elsewhere, that is by way of the resolver, which keeps no
         * flags. */
        if (in.kind == KIND_JUMP_INDIRECT && (span.flags & RANGE_STUB) && arch_target_slot(&in) &&
            guest_read(&pc, arch_target_slot(&in), sizeof pc))
            continue;
        if (in.kind != KIND_PLAIN || (in.form.flags & FORM_READS_FLAGS))
            break;
        if (in.form.flags & FORM_KILLS_CARRY)
            return FLAGS_DEAD;
        if (in.form.flags & FORM_KILLS_FLAGS)
            dead = FLAGS_DEAD_BUT_CARRY;
        return_pc = arch_may_change_return(&in) ? 0 : return_pc;
        pc += in.length;
    }
    return dead;
}

enum dead_flags dead_flags_in(struct code_symbol *symbol, uint64_t pc) {
    static const struct located_span nowhere;
    if (pc != symbol->start)
        return dead_flags_at(&nowhere, pc);
    uint8_t *known = &symbol->outermost->arch_note;
    if (!*known)
        *known = 1 + dead_flags_at(&nowhere, pc);
    return *known - 1;
}

void emit_hold_flags(struct emitter *e) {
    x64_store(e, CPU(arch.spill_rax), RAX);
    x64_flags_to_ax(e);
}

void emit_release_flags(struct emitter *e) {
    x64_flags_from_ax(e);
    x64_load(e, RAX, CPU(arch.spill_rax));
}

void emit_save_flags(struct emitter *e) {
    emit_hold_flags(e);
    x64_store(e, CPU(arch.saved_flags), RAX);
}

void emit_restore_flags(struct emitter *e) {
    x64_load(e, RAX, CPU(arch.saved_flags));
    emit_release_flags(e);
}

static void emit_rcx_add(struct emitter *e, int64_t amount) {
    do {
        int32_t step = (int32_t)MAX(MIN(amount, INT32_MAX), INT32_MIN);
        x64_lea(e, RCX, x64_at(RCX, step));
        amount -= step;
    } while (amount);
}

/* `loop` falls through on a match, which saves a taken branch, but only AMD's is quick. */
int emit_rcx_match(void) {
    return cpu_features.has_quick_loop;
}

/* lea takes 32 bits at a time, so bswap brings the upper half down. */
static int64_t upper_part(uint64_t value) {
    return (int64_t)__builtin_bswap64(value - (uint64_t)(int32_t)value);
}

void emit_rcx_less(struct emitter *e, uint64_t value) {
    if (upper_part(value)) {
        emit_rcx_add(e, -(int64_t)(int32_t)value);
        x64_swap_bytes(e, RCX);
    }
    emit_rcx_add(e, emit_rcx_match() - (upper_part(value) ? upper_part(value) : (int32_t)value));
}

void emit_rcx_less_from(struct emitter *e, enum gpr from, uint64_t value) {
    if (value <= INT32_MAX) {
        x64_lea(e, RCX, x64_at(from, emit_rcx_match() - (int32_t)value));
        return;
    }
    if (from != RCX)
        x64_move(e, RCX, from);
    emit_rcx_less(e, value);
}

void emit_rcx_plus(struct emitter *e, uint64_t value) {
    if (upper_part(value)) {
        emit_rcx_add(e, upper_part(value));
        x64_swap_bytes(e, RCX);
    }
    emit_rcx_add(e, (int32_t)value);
}

void emit_short_unless_match(struct emitter *e, const uint8_t *near) {
    if (!cpu_features.has_quick_loop)
        x64_short(e, SHORT_IF_RCX_ZERO, e->at + 2 + 2);
    x64_short(e, cpu_features.has_quick_loop ? SHORT_LOOP : SHORT_JUMP, near);
}

void emit_jump_unless_match(struct emitter *e, const uint8_t *far) {
    if (cpu_features.has_quick_loop) {
        x64_short(e, SHORT_LOOP, e->at + 2 + 3);
        x64_hidden_jump(e, far);
    } else {
        x64_short(e, SHORT_IF_RCX_ZERO, e->at + 2 + 5);
        x64_jump(e, far);
    }
}
