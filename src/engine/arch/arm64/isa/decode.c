#include "engine/arch/arm64/isa/decode.h"

#include <string.h>

/* The fields that may name general registers, and the registers that are used without a field. */
enum {
    RD = 1 << 0, /* bits 0 to 4 */
    RN = 1 << 1, /* 5 to 9 */
    RA = 1 << 2, /* 10 to 14 */
    RM = 1 << 3, /* 16 to 20 */
    RD_PAIR = 1 << 4,
    RM_PAIR = 1 << 5,
    RD_EIGHT = 1 << 6,
    X12_TO_X15 = 1 << 7,
    X15_TO_X17 = 1 << 8,
    LINK = 1 << 9,
    ANY_FIELD = RD | RN | RA | RM,
};

enum offset { NO_OFFSET, OFFSET_26, OFFSET_19, OFFSET_14, OFFSET_9, OFFSET_BYTES, OFFSET_PAGES };

/* The first row of a group whose masked bits match is the instruction's. */
struct encoding {
    uint32_t mask, bits;
    uint16_t fields;
    uint8_t kind, operation, offset;
};

static const struct encoding reserved_and_sme[] = {
    {0x80000000, 0x00000000, .kind = KIND_FAULTING},               /* udf */
    {0xfffd8fe0, 0xc04c03e0, RD, .operation = OPERATION_SCALABLE}, /* movt */
    {0xe0000000, 0xe0000000, RN | RM | X12_TO_X15,
     .operation = OPERATION_SCALABLE},                                     /* ZA's memory */
    {0xe0000000, 0xc0000000, X12_TO_X15, .operation = OPERATION_SCALABLE}, /* ZA's slices */
    {0, 0, RN | RM, .operation = OPERATION_SCALABLE},
};

static const struct encoding sve[] = {
    {0xc0000000, 0x40000000, .operation = OPERATION_SCALABLE},          /* vectors alone */
    {0x80000000, 0x80000000, RN | RM, .operation = OPERATION_SCALABLE}, /* loads and stores */
    {0xff20c000, 0x25204000, RN | RM | X12_TO_X15,
     .operation = OPERATION_SCALABLE}, /* psel and its neighbours */
    {0, 0, RD | RN | RM, .operation = OPERATION_SCALABLE},
};

static const struct encoding with_immediates[] = {
    {0x9f000000, 0x10000000, RD, KIND_PLAIN, OPERATION_ADDRESS, OFFSET_BYTES}, /* adr */
    {0x9f000000, 0x90000000, RD, KIND_PLAIN, OPERATION_ADDRESS, OFFSET_PAGES}, /* adrp */
    {0x1f800000, 0x12800000, .fields = RD},                                  /* movn, movz, movk */
    {0xffc0001f, 0xf380001f, .kind = KIND_REFUSED, OPERATION_SIGNS_WITH_PC}, /* autiasppc */
    {0x1f800000, 0x13800000, .fields = RD | RN | RM},                        /* extr */
    {0, 0, .fields = RD | RN},
};

static const struct encoding branches_and_system[] = {
    {0xfc000000, 0x14000000, 0, KIND_JUMP, .offset = OFFSET_26},              /* b */
    {0xfc000000, 0x94000000, 0, KIND_CALL, .offset = OFFSET_26},              /* bl */
    {0xff00000e, 0x5400000e, 0, KIND_JUMP, .offset = OFFSET_19},              /* b.al, b.nv */
    {0xff000000, 0x54000000, 0, KIND_BRANCH, .offset = OFFSET_19},            /* b.cond, bc.cond */
    {0x7e000000, 0x34000000, RD, KIND_BRANCH, .offset = OFFSET_19},           /* cbz, cbnz */
    {0x7e000000, 0x36000000, RD, KIND_BRANCH, .offset = OFFSET_14},           /* tbz, tbnz */
    {0x7e000000, 0x74000000, RD | RM, KIND_FIXED_BRANCH, .offset = OFFSET_9}, /* cb<cc> */
    {0xffffffff, 0xd65f03c0, .kind = KIND_RETURN},
    {0xfffffc1f, 0xd65f0000, .kind = KIND_ODD_RETURN},
    {0xfffffbff, 0xd65f0bff, .kind = KIND_ODD_RETURN, OPERATION_SIGNED_RETURN}, /* retaa, retab */
    {0xfffffc1f, 0xd61f0000, .kind = KIND_JUMP_INDIRECT},
    {0xfffffc1f, 0xd63f0000, .kind = KIND_CALL_INDIRECT},
    {0xfffff81f, 0xd61f081f, .kind = KIND_JUMP_INDIRECT, OPERATION_SIGNED_WITH_ZERO},
    {0xfffff81f, 0xd63f081f, .kind = KIND_CALL_INDIRECT, OPERATION_SIGNED_WITH_ZERO},
    {0xfffff800, 0xd71f0800, .kind = KIND_JUMP_INDIRECT, OPERATION_SIGNED_WITH_REGISTER},
    {0xfffff800, 0xd73f0800, .kind = KIND_CALL_INDIRECT, OPERATION_SIGNED_WITH_REGISTER},
    {0xfffffbe0, 0xd65f0be0, .kind = KIND_REFUSED, OPERATION_SIGNS_WITH_PC}, /* retaasppcr */
    {0xffc0001f, 0x5500001f, .kind = KIND_REFUSED, OPERATION_SIGNS_WITH_PC}, /* retaasppc */

    {0xffe0001f, 0xd4000001, .kind = KIND_SYSCALL},
    {0xffe0001f, 0xd4200000, .kind = KIND_BREAKPOINT},
    {0xff000000, 0xd4000000, .kind = KIND_FAULTING}, /* hvc, hlt and their kin */

    {0xffffffff, 0xd50320ff, .fields = LINK},                       /* xpaclri */
    {0xffffff1f, 0xd503211f, .fields = X15_TO_X17},                 /* pacia1716 and its kin */
    {0xffffff1f, 0xd503231f, .fields = LINK},                       /* paciasp and its kin */
    {0xffffffff, 0xd50324ff, .operation = OPERATION_SIGNS_WITH_PC}, /* pacm, a hint to do so */
    {0xfffffc1f, 0xd503201f, .fields = 0},          /* nop, wfe and other old hints */
    {0xffffff1f, 0xd503241f, .fields = 0},          /* bti */
    {0xfffff01f, 0xd503201f, .fields = X15_TO_X17}, /* chkfeat, and hints to come */
    {0xfffff0ff, 0xd503305f, .operation = OPERATION_CLEAR_EXCLUSIVE},
    {0xfffff0ff, 0xd50330df, .operation = OPERATION_SYNCHRONIZE},
    {0xfffff8ff, 0xd503407f, .operation = OPERATION_SCALABLE},     /* smstart, smstop */
    {0xffffffe0, 0xd51b4240, RD, .operation = OPERATION_SCALABLE}, /* msr svcr */
    {0xffffffe0, 0xd53bd040, RD, .operation = OPERATION_READ_TLS},
    {0xffffffe0, 0xd51bd040, RD, .operation = OPERATION_WRITE_TLS},
    {0xffffffc0, 0xd53b2400, .fields = RD, KIND_RANDOM}, /* rndr, rndrrs */
    {0xffc00000, 0xd5000000, .fields = RD},              /* mrs, msr, sys, barriers */
    {0xffc00000, 0xd5400000, .fields = RD | RD_PAIR},
    {0, 0, .kind = KIND_INVALID}, /* a copy might branch */
};

static const struct encoding loads_and_stores[] = {
    {0x3f000000, 0x39000000, .fields = RD | RN}, /* with an unsigned offset */
    {0x3f000000, 0x3d000000, .fields = RN},
    {0x3c000000, 0x28000000, .fields = RD | RN | RA}, /* pairs */
    {0x3c000000, 0x2c000000, .fields = RN},
    {0x3f200000, 0x38000000, .fields = RD | RN}, /* with a signed offset */
    {0x3f200000, 0x3c000000, .fields = RN},
    {0x3f200c00, 0x38200800, .fields = RD | RN | RM}, /* with an index */
    {0xff000000, 0xdc000000, .kind = KIND_FAULTING},
    {0x3f000000, 0x18000000, RD, KIND_PLAIN, OPERATION_LITERAL, OFFSET_19},
    {0x3f000000, 0x1c000000, 0, KIND_PLAIN, OPERATION_LITERAL, OFFSET_19},
    {0x3b200c00, 0x19000400, RD | RN | RM, .operation = OPERATION_COPY_OR_FILL},
    {0x04000000, 0x04000000, .fields = RN | RM}, /* all others of vector registers */

    {0xbfa00000, 0x08200000, .fields = RD | RD_PAIR | RN | RM | RM_PAIR}, /* casp */
    {0x3fc00000, 0x08400000, .fields = RD | RN | RA, KIND_LOAD_EXCLUSIVE},
    {0x3fc00000, 0x08000000, ANY_FIELD, .operation = OPERATION_STORE_EXCLUSIVE},
    {0xbfe00000, 0x89400000, .fields = RD | RN, KIND_LOAD_EXCLUSIVE},               /* ldtxr */
    {0xbfe00000, 0x89000000, RD | RN | RM, .operation = OPERATION_STORE_EXCLUSIVE}, /* sttxr */
    {0xffa00000, 0x49800000, .fields = RD | RD_PAIR | RN | RM | RM_PAIR},           /* caspt */
    {0xbf20fc00, 0x19200c00, .fields = RD | RD_PAIR | RN | RM | RM_PAIR},           /* rcwcasp */
    {0xffff9c00, 0xf83f9000, .fields = RD_EIGHT | RN},      /* ld64b, st64b */
    {0xffe0ec00, 0xf820a000, .fields = RD_EIGHT | RN | RM}, /* st64bv */
    {0, 0, .fields = ANY_FIELD},
};

static const struct encoding with_registers[] = {
    {0xffff8000, 0xdac18000, .kind = KIND_REFUSED,
     OPERATION_SIGNS_WITH_PC},                     /* paciasppc and its kin */
    {0x1f000000, 0x1b000000, .fields = ANY_FIELD}, /* madd and its kin */
    {0x1fe00000, 0x1a400000, .fields = RN | RM},   /* ccmp, ccmn */
    {0, 0, .fields = RD | RN | RM},
};

/* Only conversions and copies have a general register. */
static const struct encoding simd_and_floating_point[] = {
    {0x5f26fc00, 0x1e220000, .fields = RN}, /* scvtf, ucvtf */
    {0x5f27fc00, 0x1e270000, .fields = RN}, /* fmov */
    {0x5f20fc00, 0x1e200000, .fields = RD},
    {0x5f260000, 0x1e020000, .fields = RN}, /* scvtf, ucvtf of fixed point */
    {0x5f200000, 0x1e000000, .fields = RD},
    {0xbfe0ec00, 0x0e000c00, .fields = RN}, /* dup, ins */
    {0xbfe0ec00, 0x0e002c00, .fields = RD}, /* smov, umov */
    {0, 0, .fields = 0},
};

static const struct encoding unallocated[] = {{0, 0, .kind = KIND_INVALID}};

/* By bits 25 to 28. */
static const struct encoding *const groups[16] = {
    reserved_and_sme,
    unallocated,
    sve,
    unallocated,
    loads_and_stores,
    with_registers,
    loads_and_stores,
    simd_and_floating_point,
    with_immediates,
    with_immediates,
    branches_and_system,
    branches_and_system,
    loads_and_stores,
    with_registers,
    loads_and_stores,
    simd_and_floating_point,
};

static uint32_t registers_named(uint32_t word, unsigned fields) {
    uint32_t rd = 1U << field_rd(word), rm = 1U << (word >> 16 & 31), named = 0;
    const uint32_t by_field[] = {rd,
                                 1U << field_rn(word),
                                 1U << (word >> 10 & 31),
                                 rm,
                                 rd << 1,
                                 rm << 1,
                                 rd * 0xff,
                                 0xf << 12,
                                 7 << X15,
                                 1 << X30};
    for (; fields; fields &= fields - 1)
        named |= by_field[__builtin_ctz(fields)];
    return named;
}

static int64_t signed_field(uint32_t word, unsigned lowest, unsigned bits) {
    return (int32_t)(word << (32 - lowest - bits)) >> (32 - bits);
}

static uint64_t address_formed(uint32_t word, uint64_t pc, enum offset offset) {
    static const uint8_t bits[] = {
        [OFFSET_26] = 26, [OFFSET_19] = 19, [OFFSET_14] = 14, [OFFSET_9] = 9};
    if (offset == NO_OFFSET)
        return 0;
    if (offset < OFFSET_BYTES)
        return pc + (uint64_t)(4 * signed_field(word, offset == OFFSET_26 ? 0 : 5, bits[offset]));
    uint64_t amount = (uint64_t)(4 * signed_field(word, 5, 19)) + (word >> 29 & 3);
    return offset == OFFSET_BYTES ? pc + amount : ((pc >> 12) + amount) << 12;
}

struct instruction decode_word(uint32_t word, uint64_t pc) {
    const struct encoding *row = groups[word >> 25 & 15];
    while ((word & row->mask) != row->bits)
        row++;
    uint32_t named = registers_named(word, row->fields);
    /* These find the program's register wherever it is. */
    bool is_rewritten = row->operation == OPERATION_LITERAL ||
                        row->operation == OPERATION_READ_TLS ||
                        row->operation == OPERATION_WRITE_TLS;
    return (struct instruction){.pc = pc,
                                .word = word,
                                .named = named,
                                .length = 4,
                                .kind = row->kind,
                                .operation = row->operation,
                                .mode = (uint8_t)(is_rewritten ? 0 : mode_of_registers(named)),
                                .address = address_formed(word, pc, row->offset)};
}

static const uint32_t rotations[] = {0x93cc0d8c, 0x93cc358c, 0x93cccd8c, 0x93ccf58c};

static bool is_client_request(const uint32_t words[5]) {
    const uint32_t orr = 0xaa000000, all_three_fields = 0x10021;
    unsigned reg = field_rd(words[4]);
    return memcmp(words, rotations, sizeof rotations) == 0 &&
           reg - FIRST_REQUEST_REGISTER < REQUEST_FORMS &&
           words[4] == (orr | reg * all_three_fields);
}

void decode(struct instruction *in, uint64_t pc, size_t available) {
    if (pc % 4 || available < 4) {
        *in = (struct instruction){
            .pc = pc, .length = 4, .kind = pc % 4 && available ? KIND_MISALIGNED : KIND_TRUNCATED};
        return;
    }
    *in = decode_word(*(const volatile uint32_t *)pc, pc);
    uint32_t words[CLIENT_REQUEST_LENGTH / 4];
    if (in->word != rotations[0] || available < sizeof words ||
        !is_client_request(memcpy(words, (const void *)pc, sizeof words)))
        return;
    *in = (struct instruction){.pc = pc, .length = sizeof words, .kind = KIND_CLIENT_REQUEST};
    memcpy(in->bytes, words, sizeof words);
}
