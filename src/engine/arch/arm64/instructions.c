/* What the portable translator asks about an instruction, and those that the engine carries out. */
#include "engine/arch/arm64/isa/pairs.h"
#include "engine/arch/arm64/mix.h"
#include "engine/arch/arm64/simulate/probes.h"
#include "engine/linux/repeatable.h"
#include "engine/runtime/dispatch.h"

void arch_decode(struct instruction *in, uint64_t pc, size_t available) {
    decode(in, pc, available);
    if (in->kind == KIND_RANDOM && !engine.config.repeatable)
        in->kind = KIND_PLAIN;
    if (in->kind == KIND_LOAD_EXCLUSIVE)
        in->mode |= pair_from(instruction_end(in), NULL).mode | MODE_EXCLUSIVE;
    if ((in->mode & MODE_GUEST_ALL) == MODE_GUEST_ALL)
        in->kind = KIND_REFUSED;
}

const char *arch_refusal(const struct instruction *in) {
    if (in->operation == OPERATION_SIGNS_WITH_PC)
        return "a return address that is signed with the pc (FEAT_PAuth_LR)";
    return "all of x13 to x18 in one instruction or one exclusive pair";
}

void arch_classify(const struct instruction *in, uint16_t weights[EVENT_KINDS]) {
    memset(weights, 0, EVENT_KINDS * sizeof *weights);
    weights[EVENT_BC] = in->kind == KIND_BRANCH || in->kind == KIND_FIXED_BRANCH;
    weights[EVENT_BI] = in->kind == KIND_JUMP_INDIRECT || in->kind == KIND_CALL_INDIRECT;
    if (engine.config.events & EVENTS_MIX)
        mix_weigh(in, weights);
    accesses_weigh(in, weights);
}

/* `mov sp, x9` is an addition of 0. */
bool arch_loads_sp(const struct instruction *in) {
    bool adds_to_sp =
        (in->word & 0xbf80001f) == 0x9100001f || (in->word & 0xbfe0001f) == 0x8b20001f;
    return adds_to_sp && field_rn(in->word) != SP && field_rn(in->word) != X29;
}

uint32_t arch_pushed_bytes(const struct instruction *in) {
    return (in->word & 0xffff83e0) == 0xa9bf03e0 ? 16 : 0; /* stp xN, xM, [sp, -16]! */
}

/* A thread need not see its own stores into code before that. */
bool arch_may_store_into_code(const struct instruction *in) {
    return in->operation == OPERATION_SYNCHRONIZE;
}

bool arch_may_change_return(const struct instruction *in) {
    return in->kind == KIND_PLAIN && (in->named >> X30 & 1);
}

bool arch_is_padding(const struct instruction *in) {
    return in->word == A64_NOP || in->word == 0;
}

bool arch_goes_on(const struct instruction *in) {
    return in->kind == KIND_LOAD_EXCLUSIVE || in->kind == KIND_SYSCALL;
}

/* A PLT stub ends with: adrp x16, PAGE; ldr x17, [x16, OFFSET]; add x16, x16, OFFSET; br x17. */
uint64_t arch_target_slot(const struct instruction *in) {
    uint32_t words[3];
    if (in->word != 0xd61f0220 || !guest_read(words, in->pc - sizeof words, sizeof words) ||
        (words[0] & 0x9f00001f) != 0x90000010 || !loads_plt_target(words[1]))
        return 0;
    return decode_word(words[0], in->pc - sizeof words).address +
           8 * (uint64_t)(words[1] >> 10 & 0xfff);
}

void arch_carry_out(struct thread *t, const struct instruction *in) {
    if (in->kind == KIND_RANDOM) {
        uint64_t word = repeatable_word(t);
        if (field_rd(in->word) != XZR)
            t->registers.gpr[field_rd(in->word)] = word;
        t->registers.flags = 0;
        return;
    }
    dispatch_rewind(t, in->pc);
    if (in->kind == KIND_BREAKPOINT)
        signals_raise(t, SIGTRAP, TRAP_BRKPT, in->pc);
    else if (in->kind == KIND_MISALIGNED)
        signals_raise(t, SIGBUS, BUS_ADRALN, in->pc);
}

/* No sequence changes anything of the program's before the last place where it can fault. */
void arch_finish_stop(struct thread *t, const struct code_cache_position *stop) {
    probes_undo(t, stop);
}

void arch_admit_site(struct probe_site *site) {
    (void)site;
}
