/* Jumps, and code that changes while other threads may run it. The architecture allows that only
 * for a few instructions; the engine turns a `b` or a `nop` into a `b`, and nothing else. */
#include "engine/arch/arm64/emit/emit.h"

#include "engine/runtime/invariants.h"

enum { RELAYS = 16 };

void arch_flush_code(const uint8_t *start, const uint8_t *end) {
    if (start < end)
        __builtin___clear_cache((char *)start, (char *)end);
}

/* Has each running thread of the process execute the like of an `isb`. */
void arch_synchronize_threads(void) {
    enum { SYNCHRONIZE_CORES = 1 << 5, REGISTER_FOR_THAT = 1 << 6 };
    if (SYS(membarrier, SYNCHRONIZE_CORES) == -EPERM && SYS(membarrier, REGISTER_FOR_THAT) == 0)
        SYS(membarrier, SYNCHRONIZE_CORES);
}

static void replace(uint8_t *at, uint32_t word) {
    __atomic_store_n((uint32_t *)at, word, __ATOMIC_RELAXED);
    arch_flush_code(at, at + sizeof word);
}

void arch_emit_jump(struct emitter *e, const uint8_t *code) {
    a64_jump(e, code);
}

uint8_t *arch_emit_patchable_jump(struct emitter *e, const uint8_t *code) {
    return a64_jump(e, code);
}

void arch_patch(uint8_t *jump, const uint8_t *code) {
    ENGINE_ASSERT(a64_is_jump(jump) || *(uint32_t *)jump == A64_NOP);
    replace(jump, a64_jump_word(jump, code));
}

void arch_overwrite_with_jump(uint8_t *at, const uint8_t *code) {
    arch_patch(at, code);
}

bool arch_jump_ends_at(const uint8_t *jump, const uint8_t *end) {
    return jump + 4 == end && a64_is_jump(jump);
}

/* A conditional branch reaches only so far, and must not be patched. So it leads to a relay, which
 * is a jump nearby. When those run out, the next branch is turned round, to step over new ones. */
uint8_t *emit_far_branch(struct emitter *e, uint32_t branch, const uint8_t *code) {
    uint8_t *relay = carried.arch.next_relay;
    if (relay < carried.arch.relays_end && e->at - relay <= A64_BRANCH_REACH) {
        a64_branch(e, branch, relay);
        replace(relay, a64_jump_word(relay, code));
    } else {
        uint8_t *over = a64_branch(e, a64_opposite(branch), NULL);
        relay = a64_jump(e, code);
        for (int i = 1; i < RELAYS; i++)
            a64_word(e, A64_NOP);
        a64_land(e, over);
        carried.arch.relays_end = e->at;
    }
    carried.arch.next_relay = relay + 4;
    return relay;
}

void emit_exit_if(struct writer *w, uint32_t branch, enum exit_kind kind, uint64_t target) {
    struct exit *exit = exit_create(w, kind, target, sizeof *exit);
    exit->patch = code_cache_offset(emit_far_branch(w->e, branch, exit_stub(exit)));
}

void arch_emit_leave(struct emitter *e, const struct exit *exit) {
    emit_mode_change(e, exit->mode, exit->mode & ~(unsigned)MODES_TO_LEAVE);
    a64_move_immediate(e, ADDRESS_GPR, code_cache_offset(exit));
    a64_jump(e, carried.arch.enter);
}

void emit_jump_through(struct emitter *e, struct a64_mem address) {
    a64_load(e, ADDRESS_GPR, address);
    a64_jump_to_register(e, ADDRESS_GPR);
}

static uint8_t *emit_set_link(struct emitter *e) {
    uint8_t *link = a64_move_later_address(e, ADDRESS_GPR);
    a64_store(e, CPU(link), ADDRESS_GPR);
    return link;
}

void emit_run_helper(struct emitter *e, struct a64_mem helper) {
    uint8_t *link = emit_set_link(e);
    emit_jump_through(e, helper);
    a64_retarget_address(link, e->at);
}

void emit_run_routine(struct emitter *e, const uint8_t *routine) {
    uint8_t *link = emit_set_link(e);
    a64_jump(e, routine);
    a64_retarget_address(link, e->at);
}

bool arch_emit_jump_before_layout(struct writer *w, uint64_t pc, const uint8_t *code) {
    (void)pc;
    struct emitter *e = w->e;
    enum gpr clock = (w->mode & MODE_GUEST_CLOCK) ? ADDRESS_GPR : CLOCK_GPR;
    if (clock != CLOCK_GPR)
        a64_load(e, clock, CPU(clock));
    a64_load(e, VALUE_GPR, CPU(layout_clock));
    a64_subtract(e, VALUE_GPR, VALUE_GPR, clock);
    uint32_t if_early = a64_opposite(a64_if_negative(VALUE_GPR));
    if (!code_cache_is_stub(code) && e->at - code <= A64_BRANCH_REACH)
        a64_branch(e, if_early, code);
    else
        emit_far_branch(e, if_early, code);
    return true;
}

/* ldr xzr, [x18, x18, lsl 3]. Nothing is mapped at nine times the thread's pointer. No thread may
 * be running code that is being unloaded, so any instruction can be replaced here. */
#define PLANTED_FAULT 0xf8727a5fU

/* Where the program has x18 the fragment is no root, and the way to it has been closed. */
uint32_t arch_plant_fault(uint8_t *code) {
    uint32_t displaced = *(uint32_t *)code;
    if (!(code_cache_position_of((uint64_t)code).mode & MODE_GUEST_THREAD))
        replace(code, PLANTED_FAULT);
    return displaced;
}

void arch_remove_fault(uint8_t *code, uint32_t displaced) {
    if (*(uint32_t *)code == PLANTED_FAULT)
        replace(code, displaced);
}
