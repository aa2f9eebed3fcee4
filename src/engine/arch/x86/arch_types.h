/* x86-64's part of the engine's types; see engine/arch/arch.h, which alone includes this. */
#pragma once

#include "engine/arch/x86/isa/forms.h"
#include "engine/arch/x86/registers.h"

enum {
    ARCH_ELF_MACHINE = 62,
    ARCH_ADDRESS_BITS = 47,
    ARCH_CALL_PUSHES = 8,
    ARCH_SMALLEST_SIGNAL_STACK = 2048
};
enum { ARCH_JUMP_REACH = INT32_MAX };
enum { ARCH_UNROLLED_LENGTH = 48 }; /* a counter takes some seven cycles between two updates */
enum { ARCH_ROOT_MODES = MODE_GUEST_R10 | MODE_GUEST_R11 };

/* In the low 2 GiB, a 32-bit immediate reaches any of the code cache and of the program. */
#define ARCH_LOW_ROOM_START 0x67c00000U
#define ARCH_LOW_ROOM_END 0x71c00000U

/* assembly.h has these offsets. */
struct registers {
    uint64_t gpr[16], flags;
};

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

struct arch_cpu {
    uint8_t indices[64], mask[32]; /* copies of a gather's or a masked move's registers */
    uint64_t borrowed[8];          /* by register less R8: the program's values */
    /* What it takes to undo the last probe of lanes, and of a locked instruction's branch. */
    uint32_t lanes_site;
    uint8_t old_history, old_counter;
    bool is_allocator_return; /* rather than its entry, for the helper */
    uint64_t saved_rsi, saved_rdi, miss_stamp;
    uint64_t fs_base, guest_gs;
    const struct registers *interrupted; /* the program's, while int 0x80 is carried out */
    uint64_t rep_count;                  /* rcx before a string instruction */
    uint64_t saved_flags, spill_rax, saved_rdx;
    uint64_t guest_r10, guest_r11; /* while the engine has those registers */
    uint64_t target;               /* of an indirect branch */
    uint64_t spill;                /* mostly rcx */
    uint64_t guest_sp, saved_rax;  /* for switch.S */
};

struct arch_writer {
    uint32_t copied; /* registers that are not borrowed, but whose copies are up to date */
    uint8_t
        *link_miss; /* the branch of a call that has missed its link, and where it tries again */
    const uint8_t *link_retry;
    uint32_t return_counter_at;   /* the instruction before which a return's path is counted */
    uint8_t return_counter_flags; /* an enum dead_flags, for that place */
};

struct arch_site {
    const uint8_t *miss; /* where an empty bucket, or the end of a chain, leads */
    uint8_t holder;      /* the program's register that holds the target, or NO_GPR */
};

enum { MAX_MISS_ROUTINES = 1024 };

struct arch_carried {
    /* Code that translations share. */
    const uint8_t *enter, *simulate, *link_for_call, *link_for_counter[2], *save_totals,
        *charge_totals, *return_miss;
    uint32_t miss_routines[MAX_MISS_ROUTINES]; /* offsets, by kind; 0 until needed */
    uint32_t *counter_steps;   /* counter_step(), by twice the counter plus the outcome */
    unsigned usually_borrowed; /* the registers that mode 0 has borrowed */
};

struct machine_context {
    uint64_t flags, link;
    stack_t stack;
    uint64_t registers[23]; /* by REG_ index */
    uint8_t *vector_state;
    uint64_t reserved[8];
    uint64_t mask;
};

enum { MAX_VECTOR_STATE = 12 * 1024 };

struct arch_signals {
    uint32_t vector_state_size;
    _Alignas(64) uint8_t vector_state[MAX_VECTOR_STATE];
};

struct arch_aside {
    struct registers registers;
    uint8_t vector_state[3 * 1024]; /* up to AVX-512's, with room to align it */
};

struct arch_va_list {
    uint32_t word_offset, double_offset; /* in `saved` */
    uint64_t stack, saved;
};
