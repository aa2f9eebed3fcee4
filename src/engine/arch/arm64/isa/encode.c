#include "engine/arch/arm64/isa/encode.h"

#include "engine/arch/arm64/isa/decode.h"

static uint32_t low_bits(int64_t value, unsigned count) {
    return (uint32_t)value & ((1U << count) - 1);
}

static bool fits_signed(int64_t value, unsigned bits) {
    return value >= -((int64_t)1 << (bits - 1)) && value < (int64_t)1 << (bits - 1);
}

static void emit(struct emitter *e, uint32_t opcode, enum gpr rd, enum gpr rn, enum gpr rm) {
    a64_word(e, opcode | rd | rn << 5 | rm << 16);
}

const uint8_t *a64_literal(struct emitter *e, uint64_t value) {
    a64_word(e, (uint32_t)value);
    a64_word(e, (uint32_t)(value >> 32));
    return e->at - sizeof value;
}

void a64_move(struct emitter *e, enum gpr to, enum gpr from) {
    if (to == SP || from == SP)
        emit(e, 0x91000000, to, from, 0);
    else
        a64_or(e, to, XZR, from);
}

void a64_add_immediate(struct emitter *e, enum gpr to, enum gpr from, int32_t amount) {
    const uint32_t opcode = amount < 0 ? 0xd1000000 : 0x91000000, shifted = 1 << 22;
    uint32_t size = amount < 0 ? -(uint32_t)amount : (uint32_t)amount;
    if (size >> 12) {
        emit(e, opcode | shifted | size >> 12 << 10, to, from, 0);
        from = to;
    }
    if (low_bits(size, 12) || to != from)
        emit(e, opcode | low_bits(size, 12) << 10, to, from, 0);
}

void a64_subtract_from_sp(struct emitter *e, enum gpr to, enum gpr subtrahend) {
    emit(e, 0xcb206000, to, SP, subtrahend);
}

#define MOVZ 0xd2800000U
#define MOVK 0xf2800000U

static void emit_half(struct emitter *e, uint32_t opcode, enum gpr to, unsigned place,
                      uint16_t half) {
    a64_word(e, opcode | place << 21 | (uint32_t)half << 5 | to);
}

void a64_move_immediate(struct emitter *e, enum gpr to, uint64_t value) {
    uint32_t opcode = MOVZ;
    for (unsigned place = 0; place < 4; place++) {
        uint16_t half = (uint16_t)(value >> 16 * place);
        if (half || (!value && !place)) {
            emit_half(e, opcode, to, place, half);
            opcode = MOVK;
        }
    }
}

void a64_insert_high_half(struct emitter *e, enum gpr to, uint16_t half) {
    emit_half(e, MOVK, to, 1, half);
}

#define ADR 0x10000000U
#define ADRP 0x90000000U

static uint32_t address_word(uint32_t opcode, enum gpr to, int64_t amount) {
    return opcode | low_bits(amount, 2) << 29 | low_bits(amount >> 2, 19) << 5 | to;
}

void a64_move_address(struct emitter *e, enum gpr to, uint64_t address) {
    int64_t bytes = (int64_t)(address - (uint64_t)e->at);
    int64_t pages = (int64_t)((address >> 12) - ((uint64_t)e->at >> 12));
    if (fits_signed(bytes, 21))
        a64_word(e, address_word(ADR, to, bytes));
    else if (address % 4096 == 0 && fits_signed(pages, 21))
        a64_word(e, address_word(ADRP, to, pages));
    else
        a64_move_immediate(e, to, address);
}

uint8_t *a64_move_later_address(struct emitter *e, enum gpr to) {
    a64_word(e, address_word(ADR, to, 0));
    return e->at - 4;
}

void a64_retarget_address(uint8_t *adr, const uint8_t *place) {
    *(uint32_t *)adr = address_word(ADR, field_rd(*(uint32_t *)adr), place - adr);
}

void a64_add(struct emitter *e, enum gpr to, enum gpr left, enum gpr right,
             unsigned right_shift_left) {
    emit(e, 0x8b000000 | right_shift_left << 10, to, left, right);
}

void a64_add_low_half(struct emitter *e, enum gpr to, enum gpr left, enum gpr right,
                      unsigned right_shift_left) {
    emit(e, 0x8b202000 | right_shift_left << 10, to, left, right);
}

void a64_add_extended(struct emitter *e, enum gpr to, enum gpr left, enum gpr right,
                      enum a64_extension extension, unsigned right_shift_left) {
    emit(e, 0x8b200000 | extension << 13 | right_shift_left << 10, to, left, right);
}

void a64_multiply_low_words(struct emitter *e, enum gpr to, enum gpr left, enum gpr right) {
    emit(e, 0x1b007c00, to, left, right);
}

void a64_subtract(struct emitter *e, enum gpr to, enum gpr left, enum gpr right) {
    emit(e, 0xcb000000, to, left, right);
}

void a64_or(struct emitter *e, enum gpr to, enum gpr left, enum gpr right) {
    emit(e, 0xaa000000, to, left, right);
}

void a64_keep_bits(struct emitter *e, enum gpr to, enum gpr from, unsigned lowest, unsigned count) {
    emit(e, 0x92400000 | (64 - lowest) % 64 << 16 | (count - 1) << 10, to, from, 0);
}

void a64_shift_right(struct emitter *e, enum gpr to, enum gpr from, unsigned bits) {
    emit(e, 0xd340fc00 | bits << 16, to, from, 0);
}

void a64_shift_right_by(struct emitter *e, enum gpr to, enum gpr from, enum gpr bits) {
    emit(e, 0x9ac02400, to, from, bits);
}

void a64_authenticate(struct emitter *e, enum gpr reg, bool is_key_b, enum gpr modifier,
                      bool is_zero) {
    emit(e, 0xdac11000 | (uint32_t)is_zero << 13 | (uint32_t)is_key_b << 10, reg,
         is_zero ? XZR : modifier, 0);
}

static bool fits_scaled(int64_t offset, unsigned size) {
    return offset >= 0 && offset % size == 0 && offset / size < 4096;
}

/* Leaves `low` of the offset for the operand. */
static struct a64_mem reach_through(struct emitter *e, enum gpr scratch, enum gpr base,
                                    int64_t offset, int32_t low) {
    if (offset - low > -(1 << 24) && offset - low < 1 << 24) {
        a64_add_immediate(e, scratch, base, (int32_t)(offset - low));
    } else {
        a64_move_immediate(e, scratch, (uint64_t)(offset - low));
        a64_add(e, scratch, base, scratch, 0);
    }
    return (struct a64_mem){scratch, low};
}

struct a64_mem a64_reach(struct emitter *e, enum gpr scratch, enum gpr base, int64_t offset,
                         unsigned size) {
    if (fits_scaled(offset, size) || fits_signed(offset, 9))
        return (struct a64_mem){base, (int32_t)offset};
    return reach_through(e, scratch, base, offset,
                         offset % size ? 0 : (int32_t)low_bits(offset, 12));
}

struct a64_mem a64_reach_words(struct emitter *e, enum gpr scratch, enum gpr base, int64_t offset) {
    if (fits_scaled(offset + A64_RUN_OF_WORDS, 8))
        return (struct a64_mem){base, (int32_t)offset};
    return reach_through(e, scratch, base, offset, (int32_t)low_bits(offset, 12));
}

enum {
    STORE = 0x38000000,
    LOAD = 0x38400000,
    SCALED = 1 << 24,
    MOVE_AFTER = 1 << 10,
    MOVE_BEFORE = 3 << 10
};

static void emit_unscaled(struct emitter *e, uint32_t opcode, enum gpr reg, struct a64_mem memory,
                          unsigned size) {
    emit(e, opcode | (uint32_t)__builtin_ctz(size) << 30 | low_bits(memory.offset, 9) << 12, reg,
         memory.base, 0);
}

static void emit_access(struct emitter *e, uint32_t opcode, enum gpr reg, struct a64_mem memory,
                        unsigned size) {
    if (fits_scaled(memory.offset, size))
        emit(e, opcode | SCALED | (uint32_t)__builtin_ctz(size) << 30 | memory.offset / size << 10,
             reg, memory.base, 0);
    else
        emit_unscaled(e, opcode, reg, memory, size);
}

void a64_load_sized(struct emitter *e, enum gpr to, struct a64_mem from, unsigned size) {
    emit_access(e, LOAD, to, from, size);
}

void a64_store_sized(struct emitter *e, struct a64_mem to, enum gpr from, unsigned size) {
    emit_access(e, STORE, from, to, size);
}

void a64_load_pair(struct emitter *e, enum gpr first, enum gpr second, struct a64_mem from) {
    emit(e, 0xa9400000 | low_bits(from.offset / 8, 7) << 15 | second << 10, first, from.base, 0);
}

void a64_store_pair(struct emitter *e, struct a64_mem to, enum gpr first, enum gpr second) {
    emit(e, 0xa9000000 | low_bits(to.offset / 8, 7) << 15 | second << 10, first, to.base, 0);
}

void a64_move_and_store(struct emitter *e, struct a64_mem to, enum gpr from) {
    emit_unscaled(e, STORE | MOVE_BEFORE, from, to, 8);
}

void a64_store_and_move(struct emitter *e, enum gpr base, enum gpr from, int32_t amount) {
    emit_unscaled(e, STORE | MOVE_AFTER, from, (struct a64_mem){base, amount}, 8);
}

void a64_store_predicate(struct emitter *e, enum gpr base, unsigned predicate) {
    a64_word(e, 0xe5800000 | base << 5 | predicate);
}

void a64_store_vector(struct emitter *e, enum gpr base, unsigned vector) {
    a64_word(e, 0xe5804000 | base << 5 | vector);
}

void a64_load_literal(struct emitter *e, enum gpr to, const uint8_t *literal) {
    a64_word(e, 0x58000000 | low_bits((literal - e->at) / 4, 19) << 5 | to);
}

void a64_load_like_literal(struct emitter *e, uint32_t literal_load, enum gpr to, enum gpr base) {
    static const uint32_t opcodes[2][4] = {
        {0xb9400000, 0xf9400000, 0xb9800000, 0xf9800000}, /* ldr w, ldr x, ldrsw, prfm */
        {0xbd400000, 0xfd400000, 0x3dc00000},             /* ldr s, ldr d, ldr q */
    };
    emit(e, opcodes[literal_load >> 26 & 1][literal_load >> 30], to, base, 0);
}

enum { JUMP = 0x14000000, JUMP_BITS = 26 };

uint32_t a64_jump_word(const uint8_t *at, const uint8_t *code) {
    return JUMP | low_bits((code - at) / 4, JUMP_BITS);
}

uint8_t *a64_jump(struct emitter *e, const uint8_t *code) {
    a64_word(e, a64_jump_word(e->at, code));
    return e->at - 4;
}

bool a64_is_jump(const uint8_t *at) {
    return *(const uint32_t *)at >> JUMP_BITS == JUMP >> JUMP_BITS;
}

const uint8_t *a64_target_of(const uint8_t *jump) {
    return (const uint8_t *)decode_word(*(const uint32_t *)jump, (uint64_t)jump).address;
}

void a64_jump_to_register(struct emitter *e, enum gpr reg) {
    emit(e, 0xd61f0000, 0, reg, 0);
}

uint32_t a64_if_zero(enum gpr reg) {
    return 0xb4000000 | reg;
}

uint32_t a64_if_not_zero(enum gpr reg) {
    return a64_opposite(a64_if_zero(reg));
}

uint32_t a64_if_low_word_not_zero(enum gpr reg) {
    return 0x35000000 | reg;
}

uint32_t a64_if_negative(enum gpr reg) {
    return 0xb7f80000 | reg;
}

uint32_t a64_opposite(uint32_t branch) {
    return branch ^ (branch >> 24 == 0x54 ? 1 : 1 << 24);
}

uint32_t a64_aimed(uint32_t branch, int64_t distance) {
    enum { TEST_BIT = 0x1b, COMPARE = 0x3a };
    unsigned group = branch >> 25 & 63, bits = group == TEST_BIT ? 14 : group == COMPARE ? 9 : 19;
    return (branch & ~(low_bits(-1, bits) << 5)) | low_bits(distance / 4, bits) << 5;
}

uint8_t *a64_branch(struct emitter *e, uint32_t branch, const uint8_t *near) {
    a64_word(e, a64_aimed(branch, near ? near - e->at : 0));
    return e->at - 4;
}

void a64_land(struct emitter *e, uint8_t *branch) {
    uint32_t *word = (uint32_t *)branch;
    *word = a64_is_jump(branch) ? a64_jump_word(branch, e->at) : a64_aimed(*word, e->at - branch);
}
