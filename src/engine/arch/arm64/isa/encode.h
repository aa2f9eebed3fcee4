/* The instructions that the engine emits. All work on 64 bits unless they take a size, and none
 * touches the flags. */
#pragma once

#include "engine/arch/arch.h"

#define A64_BREAKPOINT 0xd4200000U

struct a64_mem {
    enum gpr base;
    int32_t offset;
};

static inline struct a64_mem a64_offset(struct a64_mem memory, int32_t bytes) {
    return (struct a64_mem){memory.base, memory.offset + bytes};
}

static inline void a64_word(struct emitter *e, uint32_t word) {
    *(uint32_t *)e->at = word;
    e->at += 4;
}

/* Data amid the code, for a64_load_literal(). Returns its address. */
const uint8_t *a64_literal(struct emitter *e, uint64_t value);

/* ---- Registers. Where 31 is allowed, it is sp for the first three and zero for the others. ----
 */

void a64_move(struct emitter *e, enum gpr to, enum gpr from);
/* Takes one instruction for each 12 bits of up to 24. */
void a64_add_immediate(struct emitter *e, enum gpr to, enum gpr from, int32_t amount);
void a64_subtract_from_sp(struct emitter *e, enum gpr to, enum gpr subtrahend);
/* Takes one instruction for each 16 bits that are not zero. */
void a64_move_immediate(struct emitter *e, enum gpr to, uint64_t value);
/* The same, but from the pc where that is shorter. */
void a64_move_address(struct emitter *e, enum gpr to, uint64_t address);
/* `adr`, for a place within 1 MiB that a64_retarget_address() will give it. Returns its address. */
uint8_t *a64_move_later_address(struct emitter *e, enum gpr to);
void a64_retarget_address(uint8_t *adr, const uint8_t *place);
/* Sets bits 16 to 31, and keeps the others. */
void a64_insert_high_half(struct emitter *e, enum gpr to, uint16_t half);
void a64_add(struct emitter *e, enum gpr to, enum gpr left, enum gpr right,
             unsigned right_shift_left);
/* The same, with only the low 16 bits of `right`. */
void a64_add_low_half(struct emitter *e, enum gpr to, enum gpr left, enum gpr right,
                      unsigned right_shift_left);
enum a64_extension { A64_UXTW = 2, A64_UXTX, A64_SXTW = 6 };
void a64_add_extended(struct emitter *e, enum gpr to, enum gpr left, enum gpr right,
                      enum a64_extension extension, unsigned right_shift_left);
/* Keeps 32 bits of the product. */
void a64_multiply_low_words(struct emitter *e, enum gpr to, enum gpr left, enum gpr right);
void a64_subtract(struct emitter *e, enum gpr to, enum gpr left, enum gpr right);
void a64_or(struct emitter *e, enum gpr to, enum gpr left, enum gpr right);
/* Keeps `count` bits in their places, from `lowest` up. */
void a64_keep_bits(struct emitter *e, enum gpr to, enum gpr from, unsigned lowest, unsigned count);
void a64_shift_right(struct emitter *e, enum gpr to, enum gpr from, unsigned bits);
void a64_shift_right_by(struct emitter *e, enum gpr to, enum gpr from, enum gpr bits);
/* autia or autib. A modifier of 31 is sp, unless `is_zero`. */
void a64_authenticate(struct emitter *e, enum gpr reg, bool is_key_b, enum gpr modifier,
                      bool is_zero);

/* ---- Memory. Sizes are 1, 2, 4 or 8, and loads extend with zeros. ---- */

/* An operand for that many bytes at any offset. Goes through `scratch` if it is out of reach. */
struct a64_mem a64_reach(struct emitter *e, enum gpr scratch, enum gpr base, int64_t offset,
                         unsigned size);
/* The same for a word at a positive offset, and those in the A64_RUN_OF_WORDS bytes after it. */
enum { A64_RUN_OF_WORDS = 16384 };
struct a64_mem a64_reach_words(struct emitter *e, enum gpr scratch, enum gpr base, int64_t offset);
void a64_load_sized(struct emitter *e, enum gpr to, struct a64_mem from, unsigned size);
void a64_store_sized(struct emitter *e, struct a64_mem to, enum gpr from, unsigned size);

static inline void a64_load(struct emitter *e, enum gpr to, struct a64_mem from) {
    a64_load_sized(e, to, from, 8);
}

static inline void a64_store(struct emitter *e, struct a64_mem to, enum gpr from) {
    a64_store_sized(e, to, from, 8);
}

enum { A64_PAIR_REACH = 504 }; /* both ways */
void a64_load_pair(struct emitter *e, enum gpr first, enum gpr second, struct a64_mem from);
void a64_store_pair(struct emitter *e, struct a64_mem to, enum gpr first, enum gpr second);
/* Both move the base by up to 255 bytes: to the operand, or on from it. */
void a64_move_and_store(struct emitter *e, struct a64_mem to, enum gpr from);
void a64_store_and_move(struct emitter *e, enum gpr base, enum gpr from, int32_t amount);
/* Of SVE, as long as the vectors are. */
void a64_store_predicate(struct emitter *e, enum gpr base, unsigned predicate);
void a64_store_vector(struct emitter *e, enum gpr base, unsigned vector);
void a64_load_literal(struct emitter *e, enum gpr to, const uint8_t *literal);
/* What the program's load of a literal does, from the address in `base`. */
void a64_load_like_literal(struct emitter *e, uint32_t literal_load, enum gpr to, enum gpr base);

/* ---- Branches ---- */

/* `b`, which reaches ARCH_JUMP_REACH. */
uint32_t a64_jump_word(const uint8_t *at, const uint8_t *code);
/* Returns its address. */
uint8_t *a64_jump(struct emitter *e, const uint8_t *code);
bool a64_is_jump(const uint8_t *at);
const uint8_t *a64_target_of(const uint8_t *jump);
void a64_jump_to_register(struct emitter *e, enum gpr reg);

/* A conditional branch is named by its instruction, whatever that is aimed at. */
uint32_t a64_if_zero(enum gpr reg);
uint32_t a64_if_not_zero(enum gpr reg);
uint32_t a64_if_low_word_not_zero(enum gpr reg);
uint32_t a64_if_negative(enum gpr reg);
/* Not for KIND_FIXED_BRANCH. */
uint32_t a64_opposite(uint32_t branch);
/* All but KIND_FIXED_BRANCH reach this far both ways. */
enum { A64_BRANCH_REACH = 32 * 1024 - 4 };
uint32_t a64_aimed(uint32_t branch, int64_t distance);
/* Returns its address. If `near` is NULL, a64_land() is to aim it. */
uint8_t *a64_branch(struct emitter *e, uint32_t branch, const uint8_t *near);
/* Makes a branch or a jump that nothing has run yet lead to what is written next. */
void a64_land(struct emitter *e, uint8_t *branch);
