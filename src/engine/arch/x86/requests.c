/* The registers of Valgrind's client requests, and the calling convention behind some of them. */
#include "engine/arch/x86/isa/decode.h"
#include "engine/runtime/thread.h"

#include <cpuid.h>

enum { RED_ZONE = 128, STATE_UP_TO_AVX_512 = 0xe7, SAVED_WORDS_END = 48, SAVED_DOUBLES_END = 176 };

enum request_form arch_request_form(const struct instruction *in) {
    unsigned exchanged = in->bytes[CLIENT_REQUEST_LENGTH - 1] & 7;
    return exchanged == RCX   ? REQUEST_GETS_ORIGINAL
           : exchanged == RDX ? REQUEST_CALLS_ORIGINAL
                              : REQUEST_ASKS;
}

uint64_t arch_client_request(const struct registers *registers, enum request_form form) {
    (void)form;
    return registers->gpr[RAX];
}

void arch_answer_client_request(struct registers *registers, uint64_t answer) {
    registers->gpr[RDX] = answer;
}

void arch_give_original(struct registers *registers, uint64_t address) {
    registers->gpr[RAX] = address;
}

bool arch_push_call(struct thread *t, uint64_t return_pc) {
    if (!guest_write(thread_sp(t) - sizeof return_pc, &return_pc, sizeof return_pc))
        return false;
    t->registers.gpr[RSP] -= sizeof return_pc;
    return true;
}

static bool has_xsave(void) {
    static uint32_t features;
    uint32_t a, b, d;
    if (!features)
        __cpuid(1, a, b, features, d);
    return features & bit_OSXSAVE;
}

static uint64_t vector_state_of(const struct arch_aside *kept) {
    return align_up((uint64_t)kept->vector_state, 64);
}

void arch_begin_aside(struct thread *t, struct arch_aside *kept, const uint64_t arguments[4]) {
    static const uint8_t order[] = {RDI, RSI, RDX, RCX};
    kept->registers = t->registers;
    if (has_xsave())
        __asm__ volatile("xsave64 (%0)" ::"r"(vector_state_of(kept)), "a"(STATE_UP_TO_AVX_512),
                         "d"(0)
                         : "memory");
    else
        __asm__ volatile("fxsave64 (%0)" ::"r"(vector_state_of(kept)) : "memory");
    for (size_t i = 0; i < COUNT_OF(order); i++)
        t->registers.gpr[order[i]] = arguments[i];
    t->registers.gpr[RSP] = align_down(thread_sp(t) - RED_ZONE, 16);
}

uint64_t arch_end_aside(struct thread *t, const struct arch_aside *kept) {
    uint64_t result = t->registers.gpr[RAX];
    t->registers = kept->registers;
    if (has_xsave())
        __asm__ volatile("xrstor64 (%0)" ::"r"(vector_state_of(kept)), "a"(STATE_UP_TO_AVX_512),
                         "d"(0)
                         : "memory");
    else
        __asm__ volatile("fxrstor64 (%0)" ::"r"(vector_state_of(kept)) : "memory");
    return result;
}

bool arch_take_argument(struct arch_va_list *list, bool is_double, uint64_t *bits) {
    uint32_t *offset = is_double ? &list->double_offset : &list->word_offset;
    uint64_t address = list->saved + *offset;
    if (*offset < (is_double ? SAVED_DOUBLES_END : SAVED_WORDS_END)) {
        *offset += is_double ? 16 : 8;
    } else {
        address = list->stack;
        list->stack += 8;
    }
    return guest_read(bits, address, sizeof *bits);
}
