/* Decodes as much of an instruction as translating it takes. */
#pragma once

#include "engine/arch/x86/isa/forms.h"
#include "engine/arch/x86/registers.h"

#include <stdbool.h>
#include <stddef.h>

enum instruction_kind {
    /* A fragment runs on through these. */
    KIND_PLAIN,
    KIND_REP_STRING,
    KIND_GS_BASE, /* rdgsbase, wrgsbase */
    KIND_BRANCH,  /* jcc */
    KIND_LOOP,    /* loop, loope, loopne, jrcxz */
    /* These end it. */
    KIND_JUMP,
    KIND_CALL,
    KIND_JUMP_INDIRECT,
    KIND_CALL_INDIRECT,
    KIND_RETURN,
    KIND_RETURN_POP, /* ret imm16 */
    KIND_XBEGIN,
    KIND_FAULTING, /* ud2, hlt */
    /* The engine carries these out. */
    KIND_SYSCALL,
    KIND_CPUID,
    KIND_XGETBV,
    KIND_RANDOM, /* rdrand, rdseed */
    KIND_BREAKPOINT,
    KIND_CLIENT_REQUEST,
    /* These cannot run. */
    KIND_REFUSED,
    KIND_INVALID,
    KIND_TRUNCATED, /* it runs past the bytes that may be fetched */
};

enum { PREFIX_FS = 0x64, PREFIX_GS = 0x65, PREFIX_ADDRESS_32 = 0x67, CLIENT_REQUEST_LENGTH = 19 };
enum { OPCODE_INTERRUPT = 0xcd };
enum repeat { REPEAT_NONE, REPEAT_F3, REPEAT_F2 };

struct instruction {
    uint64_t pc;
    uint8_t bytes[24]; /* a copy, since another thread may be changing the original */
    /* From here to `displacement`, all follows from the bytes up to the ModRM or SIB byte. */
    struct form form;
    uint16_t named; /* a bit for each general register that its fields name */
    uint8_t length, kind;
    uint8_t mode; /* the bits of enum mode that it needs */
    uint8_t encoding, map, opcode;
    uint8_t repeat, segment;
    bool has_66, has_67, has_lock, w;
    uint8_t extension_at; /* of the REX, VEX or EVEX prefix; of the opcode if there is none */
    uint8_t modrm_at;
    uint8_t reg, rm, vvvv; /* register numbers up to 15; `rm` is NO_GPR for memory */
    /* The ModRM memory operand. A rip-relative one has no base, and `address` instead. */
    bool has_memory, is_rip_relative;
    uint8_t base, index, scale_log2;
    uint8_t displacement_at, displacement_size;
    int32_t displacement;
    uint64_t address; /* also a direct branch's target */
};

/* Reads at most `available` bytes at `pc`. Not thread-safe. */
void decode(struct instruction *in, uint64_t pc, size_t available);
/* What to call an instruction of KIND_REFUSED. */
const char *decode_refusal(const struct instruction *in);

/* With its sign, if it has 1 or 4 bytes; otherwise 0. */
int32_t instruction_immediate(const struct instruction *in);
/* As a switch of stacks would, rather than a function's end. */
bool instruction_loads_sp(const struct instruction *in);

static inline uint64_t instruction_end(const struct instruction *in) {
    return in->pc + in->length;
}
