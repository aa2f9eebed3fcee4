/* Writes what the engine's encoder makes of some operands, and prints what that should be. */
#include "engine/arch/arm64/isa/encode.h"

#include <stdio.h>
#include <sys/mman.h>

#define SAMPLE(text, call) (puts(text), call)
#define AT(offset) ((struct a64_mem){X18, offset})

enum { ORIGIN = 0x40000000 };

static void registers(struct emitter *e) {
    SAMPLE("mov x16, sp", a64_move(e, X16, SP));
    SAMPLE("mov x15, x30", a64_move(e, X15, X30));
    SAMPLE("add x13, x13, #0xfff", a64_add_immediate(e, X13, X13, 0xfff));
    SAMPLE("add x16, x18, #0x1, lsl #12", a64_add_immediate(e, X16, X18, 0x1000));
    SAMPLE("sub x1, x2, #0xfff, lsl #12; sub x1, x1, #0xfff",
           a64_add_immediate(e, X1, X2, -0xffffff));
    SAMPLE("sub x16, sp, x17", a64_subtract_from_sp(e, X16, X17));
    SAMPLE("mov x1, #0x0", a64_move_immediate(e, X1, 0));
    SAMPLE("mov x1, #0x10000; movk x1, #0xffff, lsl #48",
           a64_move_immediate(e, X1, 0xffff000000010000));
    SAMPLE("add x1, x2, x3, lsl #3", a64_add(e, X1, X2, X3, 3));
    SAMPLE("add x1, x2, w3, uxth #3", a64_add_low_half(e, X1, X2, X3, 3));
    SAMPLE("and x16, x17, #0xfffc", a64_keep_bits(e, X16, X17, 2, 14));
    SAMPLE("add x17, sp, w16, sxtw #3", a64_add_extended(e, X17, SP, X16, A64_SXTW, 3));
    SAMPLE("mul w15, w15, w16", a64_multiply_low_words(e, X15, X15, X16));
    SAMPLE("lsr x15, x16, x17", a64_shift_right_by(e, X15, X16, X17));
    SAMPLE("str p7, [x17]", a64_store_predicate(e, X17, 7));
    SAMPLE("str z31, [x17]", a64_store_vector(e, X17, 31));
    SAMPLE("lsr x17, x16, #32", a64_shift_right(e, X17, X16, 32));
    SAMPLE("autib x15, sp", a64_authenticate(e, X15, true, SP, false));
    SAMPLE("autiza x17", a64_authenticate(e, X17, false, X1, true));
}

static void load_reaching(struct emitter *e, int64_t offset, unsigned size) {
    a64_load_sized(e, X17, a64_reach(e, X16, X18, offset, size), size);
}

static void memory(struct emitter *e) {
    SAMPLE("ldr x17, [x18, #32760]", load_reaching(e, 32760, 8));
    SAMPLE("add x16, x18, #0x8, lsl #12; ldr x17, [x16]", load_reaching(e, 32768, 8));
    SAMPLE("ldur w17, [x18, #-256]", load_reaching(e, -256, 4));
    SAMPLE("sub x16, x18, #0x1, lsl #12; ldrb w17, [x16, #3839]", load_reaching(e, -257, 1));
    SAMPLE("mov x16, #0x1000000; add x16, x18, x16; ldr x17, [x16, #8]",
           load_reaching(e, 0x1000008, 8));
    SAMPLE("strb wzr, [x18, #4095]", a64_store_sized(e, AT(4095), XZR, 1));
    SAMPLE("ldp x1, x2, [x18, #-512]", a64_load_pair(e, X1, X2, AT(-512)));
    SAMPLE("stp x1, x2, [x18, #504]", a64_store_pair(e, AT(504), X1, X2));
    SAMPLE("str x1, [x18, #248]!", a64_move_and_store(e, AT(248), X1));
    SAMPLE("str xzr, [x14], #-256", a64_store_and_move(e, X14, XZR, -256));
    SAMPLE("ldrsw x3, [x16]", a64_load_like_literal(e, 0x98000000, X3, X16));
    SAMPLE("ldr q3, [x16]", a64_load_like_literal(e, 0x9c000000, X3, X16));
}

/* The reader is to put the address, less the instruction's own, in place of a sign and a number. */
static void places(struct emitter *e) {
    SAMPLE("adr x1, +0xfffff", a64_move_address(e, X1, (uint64_t)e->at + 0xfffff));
    SAMPLE("adr x1, -0x100000", a64_move_address(e, X1, (uint64_t)e->at - 0x100000));
    SAMPLE("mov x1, #0xfff; movk x1, #0x4010, lsl #16", a64_move_address(e, X1, ORIGIN + 0x100fff));
    SAMPLE("adrp x1, 0x13ffff000", a64_move_address(e, X1, ORIGIN + 0xfffff000UL));
    SAMPLE("mov x1, #0x40000000; movk x1, #0x1, lsl #32",
           a64_move_address(e, X1, ORIGIN + 0x100000000));
    SAMPLE("ldr x1, -0x100000", a64_load_literal(e, X1, e->at - 0x100000));
    SAMPLE("b +0x7fffffc", a64_jump(e, e->at + ARCH_JUMP_REACH - 4));
    SAMPLE("b -0x8000000", a64_jump(e, e->at - ARCH_JUMP_REACH));
    SAMPLE("tbz x1, #63, +0x7ffc",
           a64_branch(e, a64_opposite(a64_if_negative(X1)), e->at + A64_BRANCH_REACH));
    SAMPLE("cbnz w1, -0x7ffc",
           a64_branch(e, a64_if_low_word_not_zero(X1), e->at - A64_BRANCH_REACH));
    SAMPLE("b.ne +0x8", a64_branch(e, a64_opposite(0x54ffffe0), e->at + 8));
}

int main(int argc, char **argv) {
    uint8_t *code = mmap((void *)ORIGIN, 4096, PROT_READ | PROT_WRITE,
                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
    FILE *out = argc == 2 ? fopen(argv[1], "wb") : NULL;
    if (!out || code == MAP_FAILED)
        return 1;
    struct emitter e = {code};
    registers(&e);
    memory(&e);
    places(&e);
    fwrite(code, 1, (size_t)(e.at - code), out);
    return fclose(out);
}
