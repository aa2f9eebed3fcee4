/* What the portable translator asks about an instruction, and those that the engine carries out. */
#include "engine/arch/x86/cpu_features.h"
#include "engine/arch/x86/fixed_cpu.h"
#include "engine/arch/x86/simulate/accesses.h"
#include "engine/linux/repeatable.h"
#include "engine/runtime/dispatch.h"

enum { ARITHMETIC_FLAGS = 0x8d5, FLAG_CARRY = 1, OPCODE_DEBUG_TRAP = 0xf1 };

void arch_decode(struct instruction *in, uint64_t pc, size_t available) {
    decode(in, pc, available);
    if (in->has_66 && in->kind < KIND_REFUSED && cpu_features.is_amd &&
        instruction_is_short_on_amd(in))
        in->kind = KIND_REFUSED;
    if (in->kind < KIND_FIRST_OWN_END)
        return;
    if ((in->kind == KIND_RANDOM && !engine.config.repeatable) ||
        (in->kind == KIND_XGETBV && !cpu_is_fixed()))
        in->kind = KIND_PLAIN;
    if (in->kind == KIND_XBEGIN && !cpu_features.has_transactions)
        in->kind = KIND_FAULTING;
}

const char *arch_refusal(const struct instruction *in) {
    return decode_refusal(in);
}

void arch_classify(const struct instruction *in, uint16_t weights[EVENT_KINDS]) {
    uint8_t traits = accesses_of(in).traits;
    weights[EVENT_DR] = (traits & TRAIT_READS) / TRAIT_READ;
    weights[EVENT_DW] = (traits & TRAIT_WRITE) != 0;
    weights[EVENT_BC] = (traits & TRAIT_BC) != 0;
    weights[EVENT_BI] = (traits & TRAIT_BI) != 0;
    weights[EVENT_GE] = (traits & TRAIT_GE) != 0;
    struct form_work work = instruction_work(in);
    weights[EVENT_FLOPS] = work.operations;
    weights[EVENT_VECTOR_FLOPS] = work.vector_operations;
    bool repeats = in->kind == KIND_REP_STRING; /* then its turns count the bytes */
    weights[EVENT_BYTES_READ] = repeats ? 0 : accesses_bytes(in, false);
    weights[EVENT_BYTES_WRITTEN] = repeats ? 0 : accesses_bytes(in, true);
}

bool arch_loads_sp(const struct instruction *in) {
    return instruction_loads_sp(in);
}

uint32_t arch_pushed_bytes(const struct instruction *in) {
    return (in->form.flags & FORM_PUSHES) ? 8 : 0;
}

bool arch_may_store_into_code(const struct instruction *in) {
    bool is_string =
        in->map == 0 && in->encoding == ENCODING_LEGACY && in->opcode >= 0xa2 && in->opcode <= 0xab;
    return is_string || ((in->form.flags & FORM_STORES) && in->base != RSP && in->base != RBP);
}

bool arch_may_change_return(const struct instruction *in) {
    bool is_string = in->form.memory_size && !in->has_memory;
    return in->kind == KIND_PLAIN && (is_string || (in->named >> RSP & 1) ||
                                      (in->form.flags & (FORM_STORES | FORM_PUSHES | FORM_POPS)));
}

bool arch_is_padding(const struct instruction *in) {
    return in->encoding == ENCODING_LEGACY &&
           (in->map ? in->opcode == 0x1f : in->opcode == 0x90 || in->opcode == 0xcc);
}

bool arch_goes_on(const struct instruction *in) {
    return in->kind == KIND_REP_STRING || in->kind == KIND_SYSCALL;
}

uint64_t arch_target_slot(const struct instruction *in) {
    return in->is_rip_relative && !in->segment ? in->address : 0;
}

/* rdrand and rdseed, under --repeatable. */
static void draw_random(struct thread *t, const struct instruction *in) {
    uint64_t word = repeatable_word(t), *reg = &t->registers.gpr[in->rm];
    *reg = in->w ? word : in->has_66 ? (*reg & ~(uint64_t)0xffff) | (uint16_t)word : (uint32_t)word;
    t->registers.flags = (t->registers.flags & ~(uint64_t)ARITHMETIC_FLAGS) | FLAG_CARRY;
}

void arch_carry_out(struct thread *t, const struct instruction *in) {
    if (in->kind == KIND_CPUID)
        cpu_features_answer(t->registers.gpr);
    else if (in->kind == KIND_XGETBV)
        fixed_cpu_answer_xgetbv(t->registers.gpr);
    else if (in->kind == KIND_RANDOM)
        draw_random(t, in);
    else if (in->opcode == OPCODE_DEBUG_TRAP ? !signals_raise(t, SIGTRAP, TRAP_BRKPT, t->pc)
                                             : !signals_raise(t, SIGTRAP, SI_KERNEL, 0))
        dispatch_rewind(t, in->pc);
}
