/* The registers of Valgrind's client requests, and the calling convention behind some of them. */
#include "engine/arch/arm64/isa/decode.h"
#include "engine/arch/arm64/vectors.h"
#include "engine/runtime/thread.h"

enum request_form arch_request_form(const struct instruction *in) {
    static const enum request_form forms[REQUEST_FORMS] = {REQUEST_ASKS, REQUEST_GETS_ORIGINAL,
                                                           REQUEST_CALLS_ORIGINAL};
    return forms[field_rd(in->bytes[CLIENT_REQUEST_LENGTH - 4]) - FIRST_REQUEST_REGISTER];
}

uint64_t arch_client_request(const struct registers *registers, enum request_form form) {
    return registers->gpr[form == REQUEST_CALLS_ORIGINAL ? X8 : X4];
}

void arch_answer_client_request(struct registers *registers, uint64_t answer) {
    registers->gpr[X3] = answer;
}

void arch_give_original(struct registers *registers, uint64_t address) {
    registers->gpr[X3] = address;
}

bool arch_push_call(struct thread *t, uint64_t return_pc) {
    t->registers.gpr[X30] = return_pc;
    return true;
}

void arch_begin_aside(struct thread *t, struct arch_aside *kept, const uint64_t arguments[4]) {
    kept->registers = t->registers;
    simd_save(&kept->simd);
    scalable_save(&kept->scalable);
    memcpy(t->registers.gpr, arguments, 4 * sizeof *arguments);
    t->registers.gpr[SP] = align_down(thread_sp(t), 16);
}

uint64_t arch_end_aside(struct thread *t, const struct arch_aside *kept) {
    uint64_t result = t->registers.gpr[X0];
    t->registers = kept->registers;
    simd_restore(&kept->simd);
    scalable_restore(&kept->scalable);
    t->signals.arch.is_stale = true; /* a signal that is held has seen the other call's */
    return result;
}

bool arch_take_argument(struct arch_va_list *list, bool is_double, uint64_t *bits) {
    int32_t *offset = is_double ? &list->vector_offset : &list->word_offset;
    uint64_t address = (is_double ? list->vectors_end : list->words_end) + (uint64_t)*offset;
    if (*offset < 0) {
        *offset += is_double ? 16 : 8;
    } else {
        address = list->stack;
        list->stack += 8;
    }
    return guest_read(bits, address, sizeof *bits);
}
