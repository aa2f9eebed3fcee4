#include "engine/arch/x86/isa/encode.h"

enum { LINE = 64 };

typedef uint32_t __attribute__((aligned(1), may_alias)) unaligned_32;
typedef uint64_t __attribute__((aligned(1), may_alias)) unaligned_64;

static bool fits_8(int64_t value) {
    return value == (int8_t)value;
}

static unsigned high_bit(unsigned reg) {
    return reg >> 3 & 1; /* 0 for NO_GPR */
}

static void rex(struct emitter *e, bool wide, unsigned reg, unsigned index, unsigned base) {
    unsigned bits = wide << 3 | high_bit(reg) << 2 | high_bit(index) << 1 | high_bit(base);
    if (bits)
        x64_byte(e, 0x40 | bits);
}

/* With constant arguments, which most are, nearly all of these folds away. */
#define FOLDED __attribute__((always_inline)) inline

FOLDED void x64_modrm(struct emitter *e, unsigned reg, struct x64_mem m) {
    bool has_base = m.base != NO_GPR;
    bool has_sib = !has_base || m.index != NO_GPR || (m.base & 7) == RSP;
    unsigned base = has_base ? m.base & 7 : RBP;
    unsigned mod = !has_base || (!m.displacement && base != RBP) ? 0
                   : fits_8(m.displacement)                      ? 1
                                                                 : 2;
    x64_byte(e, mod << 6 | (reg & 7) << 3 | (has_sib ? RSP : base));
    if (has_sib)
        x64_byte(e, m.scale_log2 << 6 | (m.index == NO_GPR ? RSP : m.index & 7) << 3 | base);
    if (mod == 1)
        x64_byte(e, (uint8_t)m.displacement);
    else if (mod == 2 || !has_base)
        x64_dword(e, (uint32_t)m.displacement);
}

/* A segment's base is added to a rip-relative address too, so code in the low 2 GiB can name a
 * fixed offset from gs that way. It is a byte shorter, and AMD's processors then forward a store to
 * a load in one cycle. With an absolute address they take seven. */
static FOLDED bool modrm_from_rip(struct emitter *e, unsigned reg, struct x64_mem m,
                                  unsigned immediate_size) {
    int64_t distance = m.displacement - (int64_t)(uintptr_t)(e->at + 5 + immediate_size);
    if (!m.segment || m.base != NO_GPR || m.index != NO_GPR || distance != (int32_t)distance)
        return false;
    x64_byte(e, (reg & 7) << 3 | RBP);
    x64_dword(e, (uint32_t)distance);
    return true;
}

/* An immediate of this size is to follow. */
static FOLDED void op_memory(struct emitter *e, bool wide, unsigned opcode, unsigned reg,
                             struct x64_mem memory, unsigned immediate_size) {
    struct emitter local = *e; /* stays in a register: a store of a byte could alias *e */
    if (memory.segment)
        x64_byte(&local, memory.segment);
    rex(&local, wide, reg, memory.index, memory.base);
    if (opcode > 0xff)
        x64_byte(&local, opcode >> 8);
    x64_byte(&local, opcode);
    if (!modrm_from_rip(&local, reg, memory, immediate_size))
        x64_modrm(&local, reg, memory);
    *e = local;
}

FOLDED void x64_op(struct emitter *e, bool wide, unsigned opcode, unsigned reg,
                   struct x64_mem memory) {
    op_memory(e, wide, opcode, reg, memory, 0);
}

static void op_direct(struct emitter *e, bool wide, unsigned opcode, unsigned reg, unsigned rm) {
    rex(e, wide, reg, NO_GPR, rm);
    if (opcode > 0xff)
        x64_byte(e, opcode >> 8);
    x64_byte(e, opcode);
    x64_byte(e, 0xc0 | (reg & 7) << 3 | (rm & 7));
}

void x64_store16(struct emitter *e, struct x64_mem memory, enum gpr reg) {
    x64_byte(e, 0x66);
    x64_store32(e, memory, reg);
}

void x64_store_immediate(struct emitter *e, struct x64_mem memory, int32_t value) {
    op_memory(e, true, 0xc7, 0, memory, 4);
    x64_dword(e, (uint32_t)value);
}

void x64_store32_immediate(struct emitter *e, struct x64_mem memory, uint32_t value) {
    op_memory(e, false, 0xc7, 0, memory, 4);
    x64_dword(e, value);
}

void x64_store8_immediate(struct emitter *e, struct x64_mem memory, uint8_t value) {
    op_memory(e, false, 0xc6, 0, memory, 1);
    x64_byte(e, value);
}

static void short_immediate(struct emitter *e, int32_t value) {
    if (fits_8(value))
        x64_byte(e, (uint8_t)value);
    else
        x64_dword(e, (uint32_t)value);
}

void x64_add_immediate(struct emitter *e, struct x64_mem memory, int32_t value) {
    op_memory(e, true, fits_8(value) ? 0x83 : 0x81, 0, memory, fits_8(value) ? 1 : 4);
    short_immediate(e, value);
}

void x64_add32_immediate(struct emitter *e, struct x64_mem memory, int32_t value) {
    op_memory(e, false, fits_8(value) ? 0x83 : 0x81, 0, memory, fits_8(value) ? 1 : 4);
    short_immediate(e, value);
}

void x64_compare64_immediate(struct emitter *e, struct x64_mem memory, int32_t value) {
    op_memory(e, true, 0x81, 7, memory, 4);
    x64_dword(e, (uint32_t)value);
}

void x64_compare32_immediate(struct emitter *e, struct x64_mem memory, uint32_t value) {
    op_memory(e, false, 0x81, 7, memory, 4);
    x64_dword(e, value);
}

void x64_compare8_immediate(struct emitter *e, struct x64_mem memory, uint8_t value) {
    op_memory(e, false, 0x80, 7, memory, 1);
    x64_byte(e, value);
}

static void op_immediate(struct emitter *e, bool wide, unsigned extension, enum gpr reg,
                         int32_t value) {
    op_direct(e, wide, fits_8(value) ? 0x83 : 0x81, extension, reg);
    short_immediate(e, value);
}

void x64_compare_immediate(struct emitter *e, enum gpr reg, int32_t value) {
    op_immediate(e, true, 7, reg, value);
}

void x64_test32(struct emitter *e, enum gpr reg) {
    op_direct(e, false, 0x85, reg, reg);
}

void x64_test8_immediate(struct emitter *e, enum gpr reg, uint8_t bits) {
    if (reg >= RSP && reg <= RDI)
        x64_byte(e, 0x40); /* without a REX prefix, these would be ah to bh */
    op_direct(e, false, 0xf6, 0, reg);
    x64_byte(e, bits);
}

void x64_compare_registers(struct emitter *e, enum gpr left, enum gpr right) {
    op_direct(e, true, 0x3b, left, right);
}

void x64_keep_lesser(struct emitter *e, enum gpr kept, enum gpr other) {
    x64_compare_registers(e, kept, other);
    op_direct(e, true, 0x0f40 | IF_GREATER, kept, other);
}

void x64_and_immediate(struct emitter *e, enum gpr reg, int32_t value) {
    op_immediate(e, true, 4, reg, value);
}

void x64_and32_immediate(struct emitter *e, enum gpr reg, int32_t value) {
    op_immediate(e, false, 4, reg, value);
}

void x64_multiply32(struct emitter *e, enum gpr to, enum gpr from, uint32_t value) {
    op_direct(e, false, 0x69, to, from);
    x64_dword(e, value);
}

void x64_multiply_loaded(struct emitter *e, enum gpr to, struct x64_mem from, int8_t value) {
    op_memory(e, true, 0x6b, to, from, 1);
    x64_byte(e, (uint8_t)value);
}

void x64_or_immediate(struct emitter *e, enum gpr reg, int32_t value) {
    op_immediate(e, true, 1, reg, value);
}

void x64_multiply32_from(struct emitter *e, enum gpr to, struct x64_mem from, uint8_t value) {
    op_memory(e, false, 0x6b, to, from, 1);
    x64_byte(e, value);
}

void x64_shift_left(struct emitter *e, enum gpr reg, unsigned count) {
    op_direct(e, true, 0xc1, 4, reg);
    x64_byte(e, count);
}

void x64_shift_right(struct emitter *e, enum gpr reg, unsigned count) {
    op_direct(e, true, 0xc1, 5, reg);
    x64_byte(e, count);
}

void x64_shift_right32(struct emitter *e, enum gpr reg, unsigned count) {
    op_direct(e, false, 0xc1, 5, reg);
    x64_byte(e, count);
}

void x64_shift_right_signed(struct emitter *e, enum gpr reg, unsigned count) {
    op_direct(e, true, 0xc1, 7, reg);
    x64_byte(e, count);
}

void x64_rotate_right32(struct emitter *e, enum gpr to, enum gpr from, unsigned count) {
    x64_dword(e, 0xf07be3c4 ^ high_bit(to) << 15 ^ high_bit(from) << 13);
    x64_byte(e, 0xc0 | (to & 7) << 3 | (from & 7));
    x64_byte(e, count);
}

void x64_set_if(struct emitter *e, unsigned condition, enum gpr reg) {
    op_direct(e, false, 0x0f90 | condition, 0, reg);
}

void x64_extract_eax(struct emitter *e, struct x64_mem mask) {
    x64_dword(e, 0xf57ae2c4);
    x64_modrm(e, RAX, mask);
}

void x64_widen_al(struct emitter *e, enum gpr to) {
    op_direct(e, false, 0x0fb6, to, RAX);
}

void x64_rotate_right(struct emitter *e, enum gpr to, enum gpr from, unsigned count) {
    uint8_t *prefix = e->at;
    x64_rotate_right32(e, to, from, count);
    prefix[2] |= 0x80; /* VEX.W */
}

void x64_widen16(struct emitter *e, enum gpr to, enum gpr from) {
    op_direct(e, false, 0x0fb7, to, from);
}

void x64_find_bit(struct emitter *e, enum gpr reg, bool is_highest) {
    op_direct(e, true, 0x0fbc + is_highest, reg, reg);
}

void x64_widen_signed(struct emitter *e, enum gpr to, enum gpr from, unsigned size) {
    op_direct(e, true, size == 2 ? 0x0fbf : size == 4 ? 0x63 : 0x8b, to, from);
}

void x64_store_vector(struct emitter *e, struct x64_mem memory, unsigned reg, unsigned size) {
    if (memory.segment)
        x64_byte(e, memory.segment);
    if (size == 64 || reg >= 16) /* vmovdqu32 */
        x64_dword(e, 0x087ef162 ^ high_bit(reg) << 15 ^ (reg >> 4) << 12 ^ size / 32 << 29);
    else {
        x64_byte(e, 0xc5); /* vmovdqu */
        x64_byte(e, 0xfa ^ high_bit(reg) << 7 ^ size / 32 << 2);
    }
    x64_byte(e, 0x7f);
    x64_modrm(e, reg, memory);
}

void x64_store_mask(struct emitter *e, struct x64_mem memory, unsigned reg, bool wide) {
    if (memory.segment)
        x64_byte(e, memory.segment);
    x64_dword(e, 0x9178e1c4 | wide << 23); /* kmovw, kmovq */
    x64_modrm(e, reg, memory);
}

void x64_move(struct emitter *e, enum gpr to, enum gpr from) {
    op_direct(e, true, 0x8b, to, from);
}

void x64_move32(struct emitter *e, enum gpr to, enum gpr from) {
    op_direct(e, false, 0x8b, to, from);
}

void x64_move_immediate(struct emitter *e, enum gpr to, uint64_t value) {
    rex(e, value > UINT32_MAX, NO_GPR, NO_GPR, to);
    x64_byte(e, 0xb8 | (to & 7));
    x64_dword(e, (uint32_t)value);
    if (value > UINT32_MAX)
        x64_dword(e, (uint32_t)(value >> 32));
}

void x64_not(struct emitter *e, enum gpr reg) {
    op_direct(e, true, 0xf7, 2, reg);
}

void x64_swap_bytes(struct emitter *e, enum gpr reg) {
    rex(e, true, NO_GPR, NO_GPR, reg);
    x64_byte(e, 0x0f);
    x64_byte(e, 0xc8 | (reg & 7));
}

void x64_push_immediate(struct emitter *e, int32_t value) {
    x64_byte(e, 0x68);
    x64_dword(e, (uint32_t)value);
}

void x64_pop(struct emitter *e, enum gpr reg) {
    rex(e, false, NO_GPR, NO_GPR, reg);
    x64_byte(e, 0x58 | (reg & 7));
}

void x64_widen_ch(struct emitter *e) {
    op_direct(e, false, 0x0fb6, RCX, 4 + RCX);
}

void x64_widen_cl(struct emitter *e) {
    op_direct(e, false, 0x0fb6, RCX, RCX);
}

void x64_widen_cx(struct emitter *e) {
    op_direct(e, false, 0x0fb7, RCX, RCX);
}

void x64_nop(struct emitter *e, unsigned length) {
    static const uint8_t nops[9][8] = {
        [1] = {0x90},
        [2] = {0x66, 0x90},
        [3] = {0x0f, 0x1f, 0x00},
        [4] = {0x0f, 0x1f, 0x40},
        [5] = {0x0f, 0x1f, 0x44},
        [6] = {0x66, 0x0f, 0x1f, 0x44},
        [7] = {0x0f, 0x1f, 0x80},
        [8] = {0x0f, 0x1f, 0x84},
    };
    while (length) {
        unsigned step = length < 8 ? length : 8;
        for (unsigned i = 0; i < step; i++)
            x64_byte(e, nops[step][i]);
        length -= step;
    }
}

void x64_flags_to_ax(struct emitter *e) {
    x64_byte(e, 0x9f);                                 /* lahf */
    op_direct(e, false, 0x0f90 | IF_OVERFLOW, 0, RAX); /* seto al */
}

void x64_flags_from_ax(struct emitter *e) {
    x64_byte(e, 0x04); /* add al, 127 overflows if al is 1 */
    x64_byte(e, 0x7f);
    x64_byte(e, 0x9e); /* sahf */
}

static uint8_t *near_displacement(struct emitter *e, const uint8_t *target) {
    x64_dword(e, (uint32_t)(target - (e->at + 4)));
    return e->at - 4;
}

uint8_t *x64_jump(struct emitter *e, const uint8_t *target) {
    x64_byte(e, 0xe9);
    return near_displacement(e, target);
}

uint8_t *x64_jump_if(struct emitter *e, unsigned condition, const uint8_t *target) {
    x64_byte(e, 0x0f);
    x64_byte(e, 0x80 | condition);
    return near_displacement(e, target);
}

void x64_call(struct emitter *e, const uint8_t *target) {
    x64_byte(e, 0xe8);
    near_displacement(e, target);
}

void x64_return(struct emitter *e) {
    x64_byte(e, 0xc3);
}

void x64_jump_to_register(struct emitter *e, enum gpr reg) {
    op_direct(e, false, 0xff, 4, reg);
}

uint8_t *x64_hidden_jump(struct emitter *e, const uint8_t *target) {
    x64_nop(e, 8);
    e->at -= 5; /* the nop's SIB byte and displacement */
    return x64_jump(e, target) - 1;
}

static void aim_short(uint8_t *displacement, const uint8_t *target) {
    if (!fits_8(target - (displacement + 1)))
        __builtin_trap();
    *displacement = (uint8_t)(target - (displacement + 1));
}

uint8_t *x64_short(struct emitter *e, unsigned opcode, const uint8_t *target) {
    x64_byte(e, opcode);
    x64_byte(e, 0);
    if (target)
        aim_short(e->at - 1, target);
    return e->at - 1;
}

void x64_land(struct emitter *e, uint8_t *displacement) {
    aim_short(displacement, e->at);
}

void x64_keep_in_line(struct emitter *e, unsigned offset, unsigned size) {
    unsigned room = LINE - ((uintptr_t)e->at + offset) % LINE;
    if (room < size)
        x64_nop(e, room);
}

void x64_retarget(uint8_t *displacement, const uint8_t *target) {
    __asm__ volatile("" ::: "memory"); /* the target's code is written first */
    *(volatile unaligned_32 *)displacement = (uint32_t)(target - (displacement + 4));
}

uint8_t *x64_target_of(const uint8_t *displacement) {
    return (uint8_t *)displacement + 4 + (int32_t)(*(const unaligned_32 *)displacement);
}

void x64_overwrite_with_jump(uint8_t *at, const uint8_t *target) {
    uint64_t kept = *(const unaligned_64 *)at >> 40 << 40;
    __asm__ volatile("" ::: "memory");
    *(volatile unaligned_64 *)at = kept | (uint64_t)(uint32_t)(target - (at + 5)) << 8 | 0xe9;
}
