/* AArch64's part of the engine's types; see engine/arch/arch.h, which alone includes this. */
#pragma once

#include "engine/arch/arm64/registers.h"

enum {
    ARCH_ELF_MACHINE = 183,
    ARCH_ADDRESS_BITS = 48,
    ARCH_CALL_PUSHES = 0,
    ARCH_SMALLEST_SIGNAL_STACK = 5120
};
enum { ARCH_UNROLLED_LENGTH = 96 }; /* a counter, the clock and a jump take six instructions */
enum { ARCH_JUMP_REACH = 128 << 20 };
enum { ARCH_ROOT_MODES = MODE_GUEST_CLOCK | MODE_GUEST_FRAME | MODE_GUEST_SPARE };

/* In the low 2 GiB, two instructions make any address of the code cache or of the program. */
#define ARCH_LOW_ROOM_START 0x67c00000U
#define ARCH_LOW_ROOM_END 0x71c00000U

/* assembly.h has these offsets. */
struct registers {
    uint64_t gpr[32], flags; /* the last of the first is sp */
    /* The thread has come through an exit's stub, which takes MODES_TO_LEAVE whatever the mode. */
    uint64_t is_through_stub;
    uint64_t tls; /* the program's TPIDR_EL0 */
};

struct instruction {
    uint64_t pc;
    union { /* a copy, since another thread may be changing the original */
        uint32_t word;
        uint8_t bytes[20];
    };
    uint32_t named; /* a bit for each general register that it may use */
    uint8_t length, kind;
    uint8_t operation; /* an enum operation */
    uint8_t mode;      /* the bits of enum mode that it needs */
    uint64_t address;  /* that it forms from the pc */
};

struct arch_cpu {
    /* The operands of the last access of SVE, for its probe. */
    uint8_t vector[256], predicate[32];
    uint64_t index;
    int64_t *entries; /* of the view's context table */
    void *links;
    uint64_t guest[TAKEN_REGISTERS]; /* the program's values, while the engine has the registers */
    uint64_t tls;
    uint64_t target; /* of an indirect branch or a return */
    /* For switch.S. */
    uint64_t guest_sp;
    uint64_t lacks_way_back; /* the mode to resume in leaves no register to jump through */
};

struct arch_writer {
    /* The fragment's instructions, if it is checked code that has yet to be compared. */
    const struct instruction *unchecked;
};

struct arch_site {
    const uint8_t *miss; /* where an empty bucket, or the end of a chain, leads */
};

struct arch_carried {
    /* Code that translations share. */
    const uint8_t *enter, *simulate, *link_for_call, *link_for_counter[2], *save_totals,
        *charge_totals;
    uint8_t *next_relay, *relays_end; /* see emit_far_branch() */
    bool has_scalable_state;          /* the program has used SVE or SME; see vectors.h */
};

/* The kernel's records of the vector registers follow it. */
struct machine_context {
    uint64_t flags, link;
    stack_t stack;
    uint64_t mask, unused[16];
    uint64_t fault_address, gpr[32], pc, pstate, padding;
};

enum { MAX_VECTOR_STATE = 20 * 1024 };

struct arch_signals {
    struct step_buffer *step; /* while it is stepping */
    bool is_stale;            /* see arch_hold_vector_state() */
    uint32_t records_size;
    _Alignas(16) uint8_t records[MAX_VECTOR_STATE];
};

/* Both as in the kernel's records. The second has room for vectors of 2,048 bits. */
struct simd_state {
    uint32_t status, control;
    uint64_t registers[32][2];
};

struct scalable_state {
    _Alignas(16) uint8_t registers[32 * 256 + 17 * 32];
    uint64_t status;
    uint16_t vector_size; /* 0 if nothing has been saved */
    bool is_streaming;
};

struct arch_aside {
    struct registers registers;
    struct simd_state simd;
    struct scalable_state scalable;
};

struct arch_va_list {
    uint64_t stack, words_end, vectors_end;
    int32_t word_offset, vector_offset; /* from those ends, while they are negative */
};
