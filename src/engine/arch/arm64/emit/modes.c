/* Handing the six registers of registers.h back and forth. */
#include "engine/arch/arm64/emit/emit.h"

#include "engine/runtime/invariants.h"

struct a64_mem guest_value(enum gpr reg) {
    return a64_offset(CPU(arch.guest), 8 * (int32_t)(reg - FIRST_TAKEN));
}

static bool is_scratch(enum gpr reg) {
    return reg != CLOCK_GPR && reg != FRAME_GPR;
}

static struct a64_mem engine_value(enum gpr reg) {
    return reg == CLOCK_GPR ? CPU(clock) : CPU(frame);
}

/* The register through which the thread's pointer comes back from TPIDR_EL0. If that is no scratch
 * register, its value was copied to memory as the pointer went. */
static enum gpr way_back(unsigned mode) {
    enum gpr reg = VALUE_GPR;
    while (mode & mode_of(reg))
        reg--;
    ENGINE_ASSERT(reg >= CLOCK_GPR);
    return reg;
}

static void emit_take_thread(struct emitter *e, unsigned mode) {
    const uint32_t read_tpidr = 0xd53bd040;
    enum gpr reg = way_back(mode);
    a64_word(e, read_tpidr | reg);
    a64_store(e, (struct a64_mem){reg, guest_value(THREAD_GPR).offset}, THREAD_GPR);
    a64_move(e, THREAD_GPR, reg);
    if (!is_scratch(reg))
        a64_load(e, reg, engine_value(reg));
}

static void emit_give_thread(struct emitter *e, unsigned mode) {
    enum gpr reg = way_back(mode);
    if (!is_scratch(reg))
        a64_store(e, engine_value(reg), reg);
    a64_load(e, THREAD_GPR, guest_value(THREAD_GPR));
}

static void emit_swap(struct emitter *e, enum gpr reg, bool to_guest) {
    if (!to_guest || !is_scratch(reg))
        a64_store(e, to_guest ? engine_value(reg) : guest_value(reg), reg);
    if (to_guest || !is_scratch(reg))
        a64_load(e, reg, to_guest ? guest_value(reg) : engine_value(reg));
}

void emit_mode_change(struct emitter *e, unsigned from, unsigned to) {
    if (!((from ^ to) & MODE_GUEST_ALL))
        return;
    if (from & MODE_GUEST_THREAD)
        emit_take_thread(e, from);
    for (enum gpr reg = CLOCK_GPR; reg < THREAD_GPR; reg++)
        if ((from ^ to) & mode_of(reg))
            emit_swap(e, reg, to & mode_of(reg));
    if (to & MODE_GUEST_THREAD)
        emit_give_thread(e, to);
}

void arch_emit_mode(struct writer *w, unsigned mode) {
    emit_mode_change(w->e, w->mode, mode);
    w->mode = mode;
}

void emit_take(struct writer *w, unsigned bits) {
    arch_emit_mode(w, w->mode & ~bits);
}

void emit_take_before(struct writer *w, unsigned bits, uint32_t index) {
    if (!(w->mode & bits))
        return;
    emit_take(w, bits);
    emit_mark(w, index, 0);
}

enum gpr emit_read(struct writer *w, enum gpr reg, enum gpr scratch) {
    if (!(mode_of(reg) & ~w->mode))
        return reg;
    a64_load(w->e, scratch, guest_value(reg));
    return scratch;
}
