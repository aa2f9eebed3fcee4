/* How an instruction touches memory, and what it counts as, by Callgrind's and Cachegrind's rules.
 */
#pragma once

#include "engine/arch/x86/isa/decode.h"

enum access_place {
    PLACE_OPERAND,   /* the ModRM operand, plus `offset` */
    PLACE_BIT,       /* the same, plus the byte that holds the bit numbered by a register */
    PLACE_REGISTER,  /* `base` plus `offset` */
    PLACE_TRANSLATE, /* rbx plus al */
    PLACE_CONSTANT,  /* `offset` */
};

struct access {
    int64_t offset;
    uint32_t size;
    uint8_t place, base;
    uint8_t segment; /* a prefix byte, or 0 */
    bool is_write;   /* for its misses; a read-modify-write is one access */
};

/* How the lanes of a vector access are chosen. */
enum lanes {
    LANES_NONE,
    LANES_GATHERED, /* each enabled lane is an access, at an address of its own */
    LANES_MASKED,   /* each enabled lane is an access */
    LANES_SPANNED,  /* one access, from the first enabled lane to the last */
    LANES_PACKED,   /* one access, as long as the enabled lanes together */
};

static inline bool counts_each_lane(enum lanes lanes) {
    return lanes == LANES_GATHERED || lanes == LANES_MASKED;
}

/* What each run of the instruction adds to the static events. */
enum access_trait {
    TRAIT_READS = 3, /* 0 to 3 of them */
    TRAIT_READ = 1,
    TRAIT_WRITE = 4,
    TRAIT_BC = 8,
    TRAIT_BI = 16,
    TRAIT_GE = 32,
};

struct accesses {
    struct access items[2]; /* in order; of one turn, for a repeated string instruction */
    uint8_t count;
    uint8_t traits;
    uint8_t lanes;
};

struct accesses accesses_of(const struct instruction *in);
/* The bytes that it reads, or writes, with all lanes enabled; in one turn, if it repeats. These are
 * the machine's own, so a read-modify-write does both. */
uint16_t accesses_bytes(const struct instruction *in, bool is_write);
uint32_t accesses_gathered_lanes(const struct instruction *in);
/* In bytes, of a VEX or EVEX instruction. */
uint32_t accesses_vector_length(const struct instruction *in);
/* The number of an EVEX instruction's mask register; 0 is none. */
uint32_t accesses_mask_register(const struct instruction *in);
/* A bit for each general register that its address depends on. */
uint32_t accesses_registers(const struct instruction *in, const struct access *access);
/* Whether it goes through the stack pointer, and so counts as the stack's wherever it lands. */
static inline bool accesses_is_on_stack(const struct instruction *in, const struct access *access) {
    return accesses_registers(in, access) & 1U << RSP;
}
/* How far rsp moves, if it only pushes or pops another register or a constant; otherwise 0. */
int32_t accesses_stack_step(const struct instruction *in);
