/* The decoder. It knows the instructions that depend on their own address or on TPIDR_EL0. Of any
 * other it tells only which general registers it may use, and errs towards too many. So those of
 * later extensions are copied like the rest. */
#pragma once

#include "engine/arch/arch.h"

enum {
    KIND_LOAD_EXCLUSIVE = KIND_FIRST_OWN_PLAIN,

    KIND_ODD_RETURN = KIND_FIRST_OWN_END, /* signed, or through another register than x30 */

    /* The engine carries these out. */
    KIND_BREAKPOINT,
    KIND_MISALIGNED,
    KIND_RANDOM,
};

enum operation {
    OPERATION_OTHER,
    OPERATION_ADDRESS, /* adr and adrp */
    OPERATION_LITERAL,
    OPERATION_READ_TLS,
    OPERATION_WRITE_TLS,
    OPERATION_STORE_EXCLUSIVE,
    OPERATION_CLEAR_EXCLUSIVE,
    OPERATION_SYNCHRONIZE,
    OPERATION_COPY_OR_FILL,
    OPERATION_SCALABLE, /* of SVE or SME */
    OPERATION_SIGNS_WITH_PC,
    /* Branches that authenticate their target, by the modifier. */
    OPERATION_SIGNED_WITH_ZERO,
    OPERATION_SIGNED_WITH_REGISTER,
    OPERATION_SIGNED_RETURN,
};

/* Valgrind's: four rotations, and then `orr` of one of three registers with itself. */
enum { CLIENT_REQUEST_LENGTH = 20, FIRST_REQUEST_REGISTER = 10, REQUEST_FORMS = 3 };

#define A64_NOP 0xd503201fU

/* The register fields that most instructions have. Loads and stores call the first Rt. */
static inline enum gpr field_rd(uint32_t word) {
    return word & 31;
}

static inline enum gpr field_rn(uint32_t word) {
    return word >> 5 & 31;
}

/* ldr x17, [x16, OFFSET] */
static inline bool loads_plt_target(uint32_t word) {
    return (word & 0xffc003ff) == 0xf9400211;
}

/* A copy or a fill takes three instructions in a row, which differ only in their stage: a field of
 * two bits. This is its lowest. */
static inline uint32_t stage_unit(uint32_t word) {
    bool is_fill = (word >> 22 & 3) == 3;
    return is_fill ? 1 << 14 : 1 << 22;
}

/* From 0 to 2; 0 for any other instruction. */
static inline unsigned stage_of(const struct instruction *in) {
    return in->operation == OPERATION_COPY_OR_FILL ? in->word / stage_unit(in->word) % 4 : 0;
}

struct instruction decode_word(uint32_t word, uint64_t pc);
/* Reads at most `available` bytes at `pc`. */
void decode(struct instruction *in, uint64_t pc, size_t available);
