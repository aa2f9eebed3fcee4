#include "cpu/a64/arithmetic.h"

#include "cpu/a64/access.h"

/* Where an instruction has the size of its lanes. */
enum lane_size {
    HALF,
    HALF_TO_SINGLE, /* the sources are halves, and the lanes those of the result */
    BY_TYPE,        /* bits 23 and 22: single, double, none, half */
    BY_SIZE,        /* the same bits: half for 0 and 1, single, double */
    BY_BIT_22,      /* single or double */
    BY_BIT_22_HALF, /* half or single */
};

enum arithmetic_flag {
    REDUCES = 1, /* it joins the lanes, in one operation fewer than there are */
    MASKED = 2,
    FULL_WIDTH = 4, /* bit 30 chooses among the lanes, and does not give the width */
};

/* The first row that fits counts. */
struct arithmetic_class {
    uint32_t mask, value;
    uint8_t kind; /* OPERATION_NONE for arithmetic on lanes of integers */
    uint8_t per_lane, lane_size, flags;
};

#define SIMPLE .kind = OPERATION_SIMPLE, 1
#define FUSED .kind = OPERATION_FUSED, 2
#define DIVISION .kind = OPERATION_DIVISION, 1
#define SQUARE_ROOT .kind = OPERATION_SQUARE_ROOT, 1
#define INTEGERS .kind = OPERATION_NONE
#define PRODUCTS(count) .kind = OPERATION_FUSED, 2 * (count)

static const struct arithmetic_class scalar_classes[] =
    {
        {0xff20fc00, 0x1e201800, DIVISION, BY_TYPE},
        {0xff208c00, 0x1e200800, SIMPLE, BY_TYPE}, /* fmul, fadd, fsub, minima and maxima */
        {0xff20fc00, 0x1e208800, SIMPLE, BY_TYPE}, /* fnmul */
        {0xff3ffc00, 0x1e21c000, SQUARE_ROOT, BY_TYPE},
        {0xff000000, 0x1f000000, FUSED, BY_TYPE},
        {0},
};

/* Halves have classes of their own, with the same opcodes. */
#define THREE_SAME(mask, value, ...)                                                               \
    {0x0f20c400 | (mask), 0x0e20c400 | (value), __VA_ARGS__, BY_BIT_22}, {                         \
        0x0f60c400 | (mask), 0x0e400400 | (value), __VA_ARGS__, HALF                               \
    }
#define ONE_SOURCE(mask, value, ...)                                                               \
    {0x0fbffc00 | (mask), 0x0ea1c800 | (value), __VA_ARGS__, BY_BIT_22}, {                         \
        0x0ffffc00 | (mask), 0x0ef9c800 | (value), __VA_ARGS__, HALF                               \
    }

/* With bit 28 these work on one lane. */
static const struct arithmetic_class simd_classes[] = {
    THREE_SAME(0x20003800, 0x00000800, FUSED),    /* fmla, fmls */
    THREE_SAME(0x20003800, 0x00003800, FUSED),    /* frecps, frsqrts */
    THREE_SAME(0x20803800, 0x20003800, DIVISION), /* fdiv */
    THREE_SAME(0x00003800, 0x00000000, SIMPLE),   /* fmaxnm, fminnm, also of pairs */
    THREE_SAME(0x00001000, 0x00001000, SIMPLE),   /* fadd, fsub, fabd, fmul, fmax, fmin, ... */
    ONE_SOURCE(0x00000000, 0x00001000, SIMPLE),   /* frecpe, frsqrte */
    ONE_SOURCE(0x20000000, 0x20003000, SQUARE_ROOT),
    {0x3f20fc00, 0x0e20ec00, FUSED, HALF_TO_SINGLE}, /* fmlal, fmlsl */
    {0x3f20fc00, 0x2e20cc00, FUSED, HALF_TO_SINGLE}, /* of the upper halves */
    {0x2f3fcc00, 0x0e30c800, SIMPLE, HALF, REDUCES}, /* across lanes, or of a pair */
    {0x2f3fcc00, 0x2e30c800, SIMPLE, BY_BIT_22, REDUCES},
    {0x3f20e400, 0x2e00c400, FUSED, BY_SIZE},                    /* fcmla */
    {0x3f20ec00, 0x2e00e400, SIMPLE, BY_SIZE},                   /* fcadd */
    {0x3fe0fc00, 0x2e40fc00, PRODUCTS(2), HALF_TO_SINGLE},       /* bfdot */
    {0x3fe0fc00, 0x2e40ec00, PRODUCTS(4), HALF_TO_SINGLE},       /* bfmmla */
    {0x3fe0fc00, 0x2ec0fc00, FUSED, HALF_TO_SINGLE, FULL_WIDTH}, /* bfmlal */

    /* By one element. */
    {0x2f00b400, 0x0f001000, FUSED, BY_SIZE},        /* fmla, fmls */
    {0x0f00f400, 0x0f009000, SIMPLE, BY_SIZE},       /* fmul, fmulx */
    {0x3f009400, 0x2f001000, FUSED, BY_SIZE},        /* fcmla */
    {0x3fc0b400, 0x0f800000, FUSED, HALF_TO_SINGLE}, /* fmlal, fmlsl */
    {0x3fc0b400, 0x2f808000, FUSED, HALF_TO_SINGLE},
    {0x3fc0f400, 0x0f40f000, PRODUCTS(2), HALF_TO_SINGLE},       /* bfdot */
    {0x3fc0f400, 0x0fc0f000, FUSED, HALF_TO_SINGLE, FULL_WIDTH}, /* bfmlal */

    {0x1f208400, 0x0e208400, INTEGERS}, /* add, sub, mul, comparisons, ... */
    {0x1f202400, 0x0e202400, INTEGERS}, /* minima, maxima, differences, ... */
    {0x1f20f400, 0x0e200400, INTEGERS}, /* halving and saturating sums */
    {0x1f200c00, 0x0e200000, INTEGERS}, /* with lanes of two sizes */
    {0x1f3fcc00, 0x0e208800, INTEGERS}, /* comparisons with zero, abs, neg */
    {0x1f208400, 0x0e008400, INTEGERS}, /* dot products */
    {0x1f000400, 0x0f000000, INTEGERS}, /* by one element */
    {0},
};

static const struct arithmetic_class sve_classes[] = {
    {0xff200000, 0x65200000, FUSED, BY_SIZE, MASKED},    /* fmla and its kin */
    {0xff20f000, 0x65000000, SIMPLE, BY_SIZE},           /* fadd, fsub, fmul, ftsmul */
    {0xff20f800, 0x65001800, FUSED, BY_SIZE},            /* frecps, frsqrts */
    {0xff3ee000, 0x650c8000, DIVISION, BY_SIZE, MASKED}, /* fdiv, fdivr */
    {0xff38fc00, 0x65108000, FUSED, BY_SIZE},            /* ftmad */
    {0xff20e000, 0x65008000, SIMPLE, BY_SIZE, MASKED},   /* the others, also with a constant */
    {0xff3fe000, 0x650da000, SQUARE_ROOT, BY_SIZE, MASKED},
    {0xff3efc00, 0x650e3000, SIMPLE, BY_SIZE},                   /* frecpe, frsqrte */
    {0xff38e000, 0x65002000, SIMPLE, BY_SIZE, MASKED | REDUCES}, /* faddv, fmaxv, ... */
    {0xff3fe000, 0x65182000, SIMPLE, BY_SIZE, MASKED},           /* fadda */
    {0xff208000, 0x64000000, FUSED, BY_SIZE, MASKED},            /* fcmla */
    {0xff3ee000, 0x64008000, SIMPLE, BY_SIZE, MASKED},           /* fcadd */
    {0xff38e000, 0x64108000, SIMPLE, BY_SIZE, MASKED},           /* of pairs */
    {0xff20f000, 0x64200000, FUSED, BY_SIZE},                    /* fmla, by an element */
    {0xffa0f000, 0x64a01000, FUSED, BY_BIT_22_HALF},             /* fcmla, by an element */
    {0xff20f400, 0x64202000, SIMPLE, BY_SIZE},                   /* fmul, by an element */
    {0xffa0d000, 0x64a04000, FUSED, HALF_TO_SINGLE},             /* fmlalb and its kin */
    {0xffa0d800, 0x64a08000, FUSED, HALF_TO_SINGLE},
    {0xffa0fc00, 0x64204000, PRODUCTS(2), HALF_TO_SINGLE}, /* fdot, bfdot */
    {0xffa0fc00, 0x64208000, PRODUCTS(2), HALF_TO_SINGLE},
    {0xffe0fc00, 0x6460e400, PRODUCTS(4), HALF_TO_SINGLE},                  /* bfmmla */
    {0xffa0fc00, 0x64a0e400, PRODUCTS(2), BY_SIZE},                         /* fmmla */
    {0xff3ffc00, 0x0420b800, .kind = OPERATION_TRANSCENDENTAL, 1, BY_SIZE}, /* fexpa */

    {0xff30e000, 0x04000000, INTEGERS}, /* sums, minima, maxima */
    {0xff38e000, 0x04100000, INTEGERS}, /* products, quotients */
    {0xff204000, 0x04004000, INTEGERS}, /* mla and its kin */
    {0xff20e000, 0x04200000, INTEGERS}, /* sums without a predicate */
    {0xff20e000, 0x04206000, INTEGERS}, /* products without one */
    {0xff28c000, 0x2520c000, INTEGERS}, /* with a constant */
    {0xff000000, 0x24000000, INTEGERS}, /* comparisons */
    {0xfe000000, 0x44000000, INTEGERS}, /* dot products, and SVE2's */
    {0},
};

/* Its logarithm, in halves. */
static unsigned lane_scale(enum lane_size size, uint32_t word) {
    static const uint8_t scales[][4] = {
        [HALF] = {0, 0, 0, 0},    [HALF_TO_SINGLE] = {1, 1, 1, 1}, [BY_TYPE] = {1, 2, 0, 0},
        [BY_SIZE] = {0, 0, 1, 2}, [BY_BIT_22] = {1, 2, 1, 2},      [BY_BIT_22_HALF] = {0, 1, 0, 1},
    };
    return scales[size][word >> 22 & 3];
}

/* `vector_bits` is 0 for one lane. */
static struct arithmetic classify(const struct arithmetic_class *row, uint32_t word,
                                  unsigned vector_bits) {
    while ((word & row->mask) != row->value)
        row++;
    struct arithmetic a = {.length = sizeof word, .is_vector = row->mask && vector_bits};
    if (row->kind == OPERATION_NONE)
        return a;
    unsigned scale = lane_scale(row->lane_size, word);
    a.vector_bits = row->flags & FULL_WIDTH ? 128 : (uint16_t)vector_bits;
    unsigned lanes = vector_bits ? (a.vector_bits / 16U >> scale) - (row->flags & REDUCES) : 1;
    a.operations = (uint16_t)(lanes * row->per_lane);
    a.kind = row->kind;
    a.precision = PRECISION_HALF + (row->lane_size == HALF_TO_SINGLE ? 0 : scale);
    a.is_masked = row->flags & MASKED;
    return a;
}

static struct arithmetic classify_sve(uint32_t word, unsigned vector_bytes) {
    if (!vector_bytes)
        return (struct arithmetic){0};
    struct arithmetic a = classify(sve_classes, word, 8 * vector_bytes);
    struct a64_access access = a64_access_of(word, (struct a64_sizes){.vector = vector_bytes});
    a.is_gather = access.kind == A64_ACCESS_GATHERED && access.reads;
    a.is_scatter = access.kind == A64_ACCESS_GATHERED && access.writes;
    return a;
}

struct arithmetic a64_arithmetic_of(uint32_t word, unsigned vector_bytes) {
    if ((word & 0x1e000000) == 0x04000000)
        return classify_sve(word, vector_bytes);
    if ((word & 0x5e000000) == 0x1e000000)
        return classify(scalar_classes, word, 0);
    if ((word & 0x8e000000) == 0x0e000000)
        return classify(simd_classes, word, word >> 28 & 1 ? 0 : 64U << (word >> 30));
    return (struct arithmetic){.length = sizeof word};
}
