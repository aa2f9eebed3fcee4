/* The processor that the program sees with a `cpu_level`: an Intel with exactly the extensions of
 * that level, one core, and the caches that are simulated by default. */
#pragma once

#include "engine/arch/x86/isa/decode.h"
#include "engine/runtime/engine.h"

static inline bool cpu_is_fixed(void) {
    return engine.config.cpu_level != CPU_NATIVE;
}

/* Fills eax, ebx, ecx and edx. */
void fixed_cpu_identify(uint32_t leaf, uint32_t subleaf, uint32_t registers[4]);
/* XCR0: the kinds of register state that it has. */
uint32_t fixed_cpu_state_mask(void);
void fixed_cpu_answer_xgetbv(uint64_t gpr[16]);
/* Whether this is xsave or one of its kin. The real CPU may have more state than the program has
 * made room for, so their mask in eax must be narrowed. */
bool fixed_cpu_narrows(const struct instruction *in);
/* What an entry of the auxiliary vector should hold instead of the kernel's `value`. */
uint64_t fixed_cpu_auxiliary(uint64_t type, uint64_t value);
