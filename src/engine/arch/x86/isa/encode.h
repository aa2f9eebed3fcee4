/* Writes x86-64 instructions, one call each. Opcode bytes and displacement ranges live only here.
 * Operations are 64 bits wide unless their name says otherwise. The caller provides the room. */
#pragma once

#include "engine/arch/arch.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

struct x64_mem {
    int32_t displacement;
    uint8_t base, index; /* or NO_GPR */
    uint8_t scale_log2;
    uint8_t segment; /* a prefix byte, or 0 */
};

enum condition {
    IF_OVERFLOW = 0,
    IF_NOT_BELOW = 3,
    IF_EQUAL = 4,
    IF_NOT_EQUAL = 5,
    IF_ABOVE = 7,
    IF_SIGN = 8,
    IF_NOT_GREATER = 14,
    IF_GREATER = 15
};

static inline struct x64_mem x64_at(enum gpr base, int32_t displacement) {
    return (struct x64_mem){displacement, base, NO_GPR, 0, 0};
}

static inline struct x64_mem x64_sum(enum gpr base, enum gpr index, int32_t displacement) {
    return (struct x64_mem){displacement, base, index, 0, 0};
}

static inline struct x64_mem x64_gs(int32_t displacement) {
    return (struct x64_mem){displacement, NO_GPR, NO_GPR, 0, 0x65};
}

static inline struct x64_mem x64_offset(struct x64_mem memory, int32_t offset) {
    memory.displacement += offset;
    return memory;
}

static inline void x64_byte(struct emitter *e, unsigned byte) {
    *e->at++ = (uint8_t)byte;
}

static inline void x64_dword(struct emitter *e, uint32_t value) {
    memcpy(e->at, &value, 4);
    e->at += 4;
}

/* The ModRM byte and what follows it, for an instruction whose prefixes are already right. */
void x64_modrm(struct emitter *e, unsigned reg, struct x64_mem memory);
/* An opcode of one byte, or 0F and one, with a register or an extension and a memory operand. */
void x64_op(struct emitter *e, bool wide, unsigned opcode, unsigned reg, struct x64_mem memory);

#define X64_REG_MEM(name, wide, opcode)                                                            \
    static inline void x64_##name(struct emitter *e, enum gpr reg, struct x64_mem memory) {        \
        x64_op(e, wide, opcode, reg, memory);                                                      \
    }
#define X64_MEM_REG(name, wide, opcode)                                                            \
    static inline void x64_##name(struct emitter *e, struct x64_mem memory, enum gpr reg) {        \
        x64_op(e, wide, opcode, reg, memory);                                                      \
    }
#define X64_MEM(name, wide, opcode, extension)                                                     \
    static inline void x64_##name(struct emitter *e, struct x64_mem memory) {                      \
        x64_op(e, wide, opcode, extension, memory);                                                \
    }
X64_REG_MEM(load, true, 0x8b)
X64_REG_MEM(load32, false, 0x8b)
X64_REG_MEM(load16, false, 0x0fb7)
X64_REG_MEM(load8, false, 0x0fb6)
X64_REG_MEM(lea, true, 0x8d)
X64_REG_MEM(lea32, false, 0x8d)
X64_REG_MEM(add, true, 0x03)
X64_REG_MEM(add32, false, 0x03)
X64_REG_MEM(multiply32_by, false, 0x0faf)
X64_REG_MEM(subtract, true, 0x2b)
X64_REG_MEM(compare, true, 0x3b)
X64_REG_MEM(compare32, false, 0x3b)
X64_REG_MEM(compare8, false, 0x3a)
X64_MEM_REG(store, true, 0x89)
X64_MEM_REG(store32, false, 0x89)
X64_MEM_REG(store8, false, 0x88)
X64_MEM_REG(add_to, true, 0x01)
X64_MEM_REG(or_to, true, 0x09)
X64_MEM_REG(or32_to, false, 0x09)
X64_MEM(increment, true, 0xff, 0)
X64_MEM(prefetch, false, 0x0f18, 1)
X64_MEM(jump_through, false, 0xff, 4)
X64_MEM(push_from, false, 0xff, 6)

void x64_store16(struct emitter *e, struct x64_mem memory, enum gpr reg);
void x64_store_immediate(struct emitter *e, struct x64_mem memory, int32_t value);
void x64_store32_immediate(struct emitter *e, struct x64_mem memory, uint32_t value);
void x64_store8_immediate(struct emitter *e, struct x64_mem memory, uint8_t value);
void x64_add_immediate(struct emitter *e, struct x64_mem memory, int32_t value);
void x64_add32_immediate(struct emitter *e, struct x64_mem memory, int32_t value);
void x64_compare64_immediate(struct emitter *e, struct x64_mem memory, int32_t value);
void x64_compare32_immediate(struct emitter *e, struct x64_mem memory, uint32_t value);
void x64_compare8_immediate(struct emitter *e, struct x64_mem memory, uint8_t value);

void x64_compare_immediate(struct emitter *e, enum gpr reg, int32_t value);
void x64_test32(struct emitter *e, enum gpr reg);
void x64_test8_immediate(struct emitter *e, enum gpr reg, uint8_t bits);
void x64_compare_registers(struct emitter *e, enum gpr left, enum gpr right);
void x64_keep_lesser(struct emitter *e, enum gpr kept, enum gpr other); /* signed */
void x64_and_immediate(struct emitter *e, enum gpr reg, int32_t value);
void x64_and32_immediate(struct emitter *e, enum gpr reg, int32_t value);
void x64_multiply32(struct emitter *e, enum gpr to, enum gpr from, uint32_t value);
void x64_multiply_loaded(struct emitter *e, enum gpr to, struct x64_mem from, int8_t value);
void x64_or_immediate(struct emitter *e, enum gpr reg, int32_t value);
void x64_multiply32_from(struct emitter *e, enum gpr to, struct x64_mem from, uint8_t value);
/* The number of its lowest or its highest bit; IF_EQUAL if it has none. */
void x64_find_bit(struct emitter *e, enum gpr reg, bool is_highest);
void x64_shift_left(struct emitter *e, enum gpr reg, unsigned count);
void x64_shift_right(struct emitter *e, enum gpr reg, unsigned count);
void x64_shift_right32(struct emitter *e, enum gpr reg, unsigned count);
void x64_shift_right_signed(struct emitter *e, enum gpr reg, unsigned count);

/* None of these changes the flags. */
void x64_rotate_right32(struct emitter *e, enum gpr to, enum gpr from, unsigned count); /* rorx */
void x64_rotate_right(struct emitter *e, enum gpr to, enum gpr from, unsigned count);
void x64_widen16(struct emitter *e, enum gpr to, enum gpr from);
void x64_set_if(struct emitter *e, unsigned condition,
                enum gpr reg);                                /* the low byte of r8 to r15 */
void x64_extract_eax(struct emitter *e, struct x64_mem mask); /* pext; `mask` has no register */
void x64_widen_al(struct emitter *e, enum gpr to);
void x64_widen_signed(struct emitter *e, enum gpr to, enum gpr from, unsigned size);
/* `size` bytes of a vector register; 16 or 64 bits of a mask register. `memory` has no register. */
void x64_store_vector(struct emitter *e, struct x64_mem memory, unsigned reg, unsigned size);
void x64_store_mask(struct emitter *e, struct x64_mem memory, unsigned reg, bool wide);
void x64_move(struct emitter *e, enum gpr to, enum gpr from);
void x64_move32(struct emitter *e, enum gpr to, enum gpr from);
void x64_move_immediate(struct emitter *e, enum gpr to, uint64_t value);
void x64_not(struct emitter *e, enum gpr reg);
void x64_swap_bytes(struct emitter *e, enum gpr reg);
void x64_push_immediate(struct emitter *e, int32_t value);
void x64_pop(struct emitter *e, enum gpr reg);
void x64_widen_ch(struct emitter *e); /* movzx ecx, ch */
void x64_widen_cl(struct emitter *e);
void x64_widen_cx(struct emitter *e);
void x64_nop(struct emitter *e, unsigned length);
/* The arithmetic flags go to and come from ax. */
void x64_flags_to_ax(struct emitter *e);
void x64_flags_from_ax(struct emitter *e);

/* Near jumps return the place of their 32-bit displacement. */
uint8_t *x64_jump(struct emitter *e, const uint8_t *target);
uint8_t *x64_jump_if(struct emitter *e, unsigned condition, const uint8_t *target);
void x64_call(struct emitter *e, const uint8_t *target);
void x64_return(struct emitter *e);
void x64_jump_to_register(struct emitter *e, enum gpr reg);
/* A nop of 8 bytes whose last 5 are a jump, for a short branch to land on. Returns that jump. */
uint8_t *x64_hidden_jump(struct emitter *e, const uint8_t *target);

/* Short branches return the place of their 8-bit displacement. With a NULL target, x64_land()
 * later points them at the emitter's position. */
enum short_branch {
    SHORT_IF = 0x70,
    SHORT_LOOP = 0xe2,
    SHORT_IF_RCX_ZERO = 0xe3,
    SHORT_JUMP = 0xeb
};
uint8_t *x64_short(struct emitter *e, unsigned opcode, const uint8_t *target);
void x64_land(struct emitter *e, uint8_t *displacement);

/* Code that other threads may be running can be changed within one cache line. This pads, so that
 * `size` bytes at `offset` from here lie in one. */
void x64_keep_in_line(struct emitter *e, unsigned offset, unsigned size);
void x64_retarget(uint8_t *displacement, const uint8_t *target);
uint8_t *x64_target_of(const uint8_t *displacement);
/* Replaces an instruction of at least 5 bytes by a jump. 8 bytes there must lie in one line. */
void x64_overwrite_with_jump(uint8_t *at, const uint8_t *target);
