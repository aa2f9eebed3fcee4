/* Pointing an instruction's memory operand at a register, for an address that the code cache cannot
 * reach or that lies in the program's gs segment. */
#pragma once

#include "engine/arch/x86/isa/decode.h"
#include "engine/arch/x86/isa/encode.h"

/* A register that the instruction uses, if at all, only to form its address. */
enum gpr rebase_scratch(const struct instruction *in);
/* Writes the same instruction, with [base] as its memory operand. `base` is below r8. */
void rebase(struct emitter *e, const struct instruction *in, enum gpr base);
