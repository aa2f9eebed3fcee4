#include "engine/arch/arm64/vectors.h"

#include "engine/arch/arm64/isa/decode.h"
#include "engine/runtime/carried.h"

/* SME's registers, by their numbers, since older assemblers lack the names. */
#define SVCR "s3_3_c4_c2_2"
#define TPIDR2_EL0 "s3_3_c13_c0_5"

enum { HAS_SVE = 1 << 22, HAS_SME = 1 << 23, SVCR_STREAMING = 1 };

/* vector_registers.S. The first returns the size of a vector. */
uint16_t scalable_store(void *registers, bool with_first_faults);
void scalable_load(const void *registers, bool with_first_faults);

static bool has_sve, has_sme;

void vectors_start(uint64_t hwcap, uint64_t hwcap2) {
    has_sve = hwcap & HAS_SVE;
    has_sme = hwcap2 & HAS_SME;
}

static uint64_t read_svcr(void) {
    uint64_t svcr = 0;
    if (has_sme && carried.arch.has_scalable_state)
        __asm__ volatile("mrs %0, " SVCR : "=r"(svcr));
    return svcr;
}

struct a64_sizes vectors_sizes(const struct instruction *in) {
    register uint64_t vector __asm__("x0") = 0;
    uint64_t zero_block;
    __asm__("mrs %0, dczid_el0" : "=r"(zero_block));
    if (in->operation == OPERATION_SCALABLE && (has_sve || read_svcr() & SVCR_STREAMING))
        __asm__ volatile(".inst 0x04bf5020" : "=r"(vector)); /* rdvl x0, 1 */
    return (struct a64_sizes){(uint16_t)vector, (uint16_t)(4U << (zero_block & 15))};
}

void scalable_save(struct scalable_state *state) {
    state->is_streaming = read_svcr() & SVCR_STREAMING;
    state->vector_size = 0;
    if (!state->is_streaming && !(has_sve && carried.arch.has_scalable_state))
        return;
    __asm__ volatile("mrs %0, fpsr" : "=r"(state->status));
    state->vector_size = scalable_store(state->registers, !state->is_streaming);
}

void scalable_restore(const struct scalable_state *state) {
    if (!state->vector_size)
        return;
    if (state->is_streaming)
        __asm__ volatile("msr " SVCR ", %0" ::"r"(read_svcr() | SVCR_STREAMING));
    scalable_load(state->registers, !state->is_streaming);
    __asm__ volatile("msr fpsr, %0" ::"r"(state->status));
}

void vectors_stop_streaming(void) {
    if (read_svcr())
        __asm__ volatile("msr " SVCR ", xzr; msr " TPIDR2_EL0 ", xzr");
}
