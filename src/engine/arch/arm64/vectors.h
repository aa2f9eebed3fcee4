/* The program's vector registers stay where they are while the engine runs. But any system call
 * wipes what SVE adds to them, and ends SME's streaming mode. So once the program has used either,
 * the engine's own calls put that state aside. Other programs must not be made to pay for it. */
#pragma once

#include "cpu/a64/access.h"
#include "engine/arch/arch.h"

/* From the auxiliary vector. */
void vectors_start(uint64_t hwcap, uint64_t hwcap2);

/* As they are now. The vectors' length is 0 unless the instruction is of SVE. */
struct a64_sizes vectors_sizes(const struct instruction *in);

void simd_save(struct simd_state *state);
void simd_restore(const struct simd_state *state);

void scalable_save(struct scalable_state *state);
void scalable_restore(const struct scalable_state *state);
/* As the kernel does for a signal's handler. */
void vectors_stop_streaming(void);
