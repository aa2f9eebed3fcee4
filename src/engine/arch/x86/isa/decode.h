/* Decodes as much of an instruction as translating it takes. */
#pragma once

#include "engine/arch/arch.h"

/* Besides the kinds of arch.h. KIND_FIXED_BRANCH is loop, loope, loopne and jrcxz. */
enum { KIND_REP_STRING = KIND_FIRST_OWN_PLAIN, KIND_GS_BASE /* rdgsbase, wrgsbase */ };
enum {
    KIND_RETURN_POP = KIND_FIRST_OWN_END, /* ret imm16 */
    KIND_XBEGIN,
    /* The engine carries these out. */
    KIND_CPUID,
    KIND_XGETBV,
    KIND_RANDOM, /* rdrand, rdseed */
    KIND_BREAKPOINT,
};

enum { PREFIX_FS = 0x64, PREFIX_GS = 0x65, PREFIX_ADDRESS_32 = 0x67, CLIENT_REQUEST_LENGTH = 19 };
enum { OPCODE_INTERRUPT = 0xcd };
enum repeat { REPEAT_NONE, REPEAT_F3, REPEAT_F2 };

/* Reads at most `available` bytes at `pc`. Not thread-safe. */
void decode(struct instruction *in, uint64_t pc, size_t available);
/* What to call an instruction of KIND_REFUSED. */
const char *decode_refusal(const struct instruction *in);

/* With its sign, if it has 1 or 4 bytes; otherwise 0. */
int32_t instruction_immediate(const struct instruction *in);
/* Its floating-point operations. */
struct form_work instruction_work(const struct instruction *in);
/* As a switch of stacks would, rather than a function's end. */
bool instruction_loads_sp(const struct instruction *in);
/* The tables lack it. Its length is known, but not what it does with its memory operand. */
bool instruction_is_unlisted(const struct instruction *in);
/* A branch with a prefix that Intel's processors ignore, as decode() does, and AMD's obey. */
bool instruction_is_short_on_amd(const struct instruction *in);
