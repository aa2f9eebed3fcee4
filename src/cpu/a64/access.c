#include "cpu/a64/access.h"

#include <stddef.h>

/* An instruction, and the answer so far: a plain access at Rn. */
struct access_reading {
    uint32_t word;
    struct a64_sizes sizes;
    struct a64_access a;
};

enum { ZERO_REGISTER = 31 };
/* In the order in which most classes encode them. */
enum indexing { AT_OFFSET, POST_INDEXED, ALSO_AT_OFFSET, PRE_INDEXED };

static uint32_t bits(const struct access_reading *r, unsigned high, unsigned low) {
    return r->word >> low & ((1U << (high - low + 1)) - 1);
}

static bool bit(const struct access_reading *r, unsigned at) {
    return bits(r, at, at);
}

static int32_t signed_bits(const struct access_reading *r, unsigned high, unsigned low) {
    return (int32_t)bits(r, high, low) - (int32_t)(bit(r, high) << (high - low + 1));
}

static void transfer(struct access_reading *r, bool is_load, unsigned size) {
    r->a.reads = is_load;
    r->a.writes = !is_load;
    r->a.size = (uint16_t)size;
}

static void modify(struct access_reading *r, unsigned size) {
    transfer(r, true, size);
    r->a.writes = true;
    r->a.kind = A64_ACCESS_ATOMIC;
}

static void displace(struct access_reading *r, enum indexing how, int32_t distance) {
    r->a.moves_base = how == POST_INDEXED || how == PRE_INDEXED;
    r->a.offset = how == POST_INDEXED ? 0 : distance;
    r->a.step = r->a.moves_base ? distance : 0;
}

static void index_by_register(struct access_reading *r, unsigned shift) {
    r->a.index = bits(r, 20, 16) == ZERO_REGISTER ? A64_ACCESS_NO_REGISTER : bits(r, 20, 16);
    r->a.shift = (uint8_t)shift;
}

static void no_access(struct access_reading *r) {
    r->a.kind = A64_ACCESS_NONE;
}

/* ---- General and floating-point registers ---- */

/* Returns the logarithm of the size. */
static unsigned one_register(struct access_reading *r) {
    unsigned scale = bits(r, 31, 30), opc = bits(r, 23, 22);
    bool is_simd = bit(r, 26);
    if (!is_simd && scale == 3 && opc == 2)
        no_access(r);
    scale = is_simd && opc >= 2 ? 4 : scale;
    transfer(r, is_simd ? opc & 1 : opc, 1U << scale);
    return scale;
}

static void scaled_offset(struct access_reading *r) {
    r->a.offset = (int32_t)(bits(r, 21, 10) << one_register(r));
}

static void unscaled_offset(struct access_reading *r) {
    one_register(r);
    displace(r, bits(r, 11, 10), signed_bits(r, 20, 12));
}

static void register_offset(struct access_reading *r) {
    index_by_register(r, one_register(r) * bit(r, 12));
    r->a.extension = bit(r, 13) ? A64_INDEX_WHOLE : A64_INDEX_UXTW + bit(r, 15);
}

static void literal(struct access_reading *r) {
    unsigned opc = bits(r, 31, 30);
    transfer(r, true, 4U << (bit(r, 26) ? opc : opc & 1));
    r->a.base = A64_ACCESS_PC;
    r->a.offset = signed_bits(r, 23, 5) * 4;
    if (opc == 3)
        no_access(r);
}

static void pair(struct access_reading *r) {
    unsigned opc = bits(r, 31, 30), each = 4U << (bit(r, 26) ? opc : opc >> 1);
    bool stores_tag = opc == 1 && !bit(r, 26) && !bit(r, 22);
    transfer(r, bit(r, 22), stores_tag ? 16 : 2 * each);
    displace(r, bits(r, 24, 23), signed_bits(r, 21, 15) * (int32_t)(stores_tag ? 16 : each));
}

static void authenticated(struct access_reading *r) {
    transfer(r, true, 8);
    displace(r, bits(r, 11, 10) == 3 ? PRE_INDEXED : AT_OFFSET,
             ((int32_t)bits(r, 20, 12) - bit(r, 22) * 512) * 8);
    r->a.is_base_signed = true;
}

static void ordered(struct access_reading *r) {
    transfer(r, bit(r, 22), 1U << bits(r, 31, 30));
}

static void acquiring(struct access_reading *r) {
    transfer(r, true, 1U << bits(r, 31, 30));
}

/* A store pushes, and a load pops. */
static void ordered_stacklike(struct access_reading *r) {
    bool is_pair = !bit(r, 23), is_load = bit(r, 22);
    transfer(r, is_load, 4U << (bit(r, 30) + is_pair));
    if (!bit(r, 12))
        displace(r, is_load ? POST_INDEXED : PRE_INDEXED, is_load ? r->a.size : -r->a.size);
}

static void exclusive(struct access_reading *r) {
    transfer(r, bit(r, 22), 1U << (bits(r, 31, 30) + bit(r, 21)));
    r->a.kind = A64_ACCESS_EXCLUSIVE;
}

static void atomic(struct access_reading *r) {
    modify(r, 1U << bits(r, 31, 30));
}

static void compare_and_swap_pair(struct access_reading *r) {
    modify(r, 8U << bit(r, 30));
}

static void atomic_pair(struct access_reading *r) {
    modify(r, 16);
}

static void eight_registers(struct access_reading *r) {
    transfer(r, bit(r, 14), 64);
}

static void tag_and_zero(struct access_reading *r) {
    transfer(r, false, 16U << bit(r, 23));
    displace(r, bits(r, 11, 10), signed_bits(r, 20, 12) * 16);
    if (!bits(r, 11, 10))
        no_access(r);
}

static void zero_block(struct access_reading *r) {
    transfer(r, false, r->sizes.zero_block);
    r->a.kind = A64_ACCESS_ZERO_BLOCK;
    r->a.base = bits(r, 4, 0) == ZERO_REGISTER ? A64_ACCESS_NO_REGISTER : bits(r, 4, 0);
}

static void copy_or_fill(struct access_reading *r) {
    r->a.kind = A64_ACCESS_OPEN_ENDED;
    r->a.base = (uint8_t)bits(r, 4, 0);
    r->a.reads = bits(r, 23, 22) != 3;
    r->a.writes = r->a.moves_base = true;
}

/* ---- Advanced SIMD ---- */

static void structures(struct access_reading *r, unsigned size) {
    transfer(r, bit(r, 22), size);
    if (bit(r, 23))
        displace(r, POST_INDEXED, bits(r, 20, 16) == ZERO_REGISTER ? (int32_t)size : 0);
}

static void whole_registers(struct access_reading *r) {
    static const uint8_t registers[16] = {4, 0, 4, 0, 3, 0, 3, 1, 2, 0, 2};
    structures(r, registers[bits(r, 15, 12)] * (8U << bit(r, 30)));
}

static void single_lanes(struct access_reading *r) {
    unsigned scale = bits(r, 15, 14), count = (bit(r, 13) << 1 | bit(r, 21)) + 1;
    structures(r, count << (scale == 3 ? bits(r, 11, 10) : scale + (scale == 2 && bit(r, 10))));
}

/* ---- SVE ---- */

/* Sizes are logarithms here. */
static void lanes(struct access_reading *r, unsigned in_memory, unsigned in_register,
                  unsigned registers) {
    r->a.kind = A64_ACCESS_PREDICATED;
    r->a.predicate = (uint8_t)bits(r, 12, 10);
    r->a.lanes = r->sizes.vector >> in_register;
    r->a.lane_width = (uint8_t)(1U << in_register);
    transfer(r, bits(r, 31, 29) != 7, registers * r->a.lanes << in_memory);
}

/* An offset counts in whole accesses, and an index in elements. */
static void consecutive(struct access_reading *r, unsigned in_memory, bool has_offset) {
    if (has_offset)
        r->a.offset = signed_bits(r, 19, 16) * r->a.size;
    else
        index_by_register(r, in_memory);
}

/* A load that extends the sign has both sizes inverted. */
static unsigned size_in_memory(unsigned first, unsigned second) {
    return first <= second ? first : 3 - first;
}

static void vector_load(struct access_reading *r) {
    unsigned first = bits(r, 24, 23), second = bits(r, 22, 21);
    lanes(r, size_in_memory(first, second), first <= second ? second : 3 - second, 1);
    consecutive(r, size_in_memory(first, second), bit(r, 15));
}

static void vector_store(struct access_reading *r) {
    lanes(r, bits(r, 24, 23), bits(r, 22, 21), 1);
    consecutive(r, bits(r, 24, 23), bit(r, 15));
}

static void vector_structures(struct access_reading *r) {
    lanes(r, bits(r, 24, 23), bits(r, 24, 23), bits(r, 22, 21) + 1);
    consecutive(r, bits(r, 24, 23), bits(r, 15, 13) == 7);
}

static void repeated_segment(struct access_reading *r) {
    r->sizes.vector = 16 << bit(r, 21);
    lanes(r, bits(r, 24, 23), bits(r, 24, 23), 1);
    consecutive(r, bits(r, 24, 23), bit(r, 13));
}

static void repeated_element(struct access_reading *r) {
    transfer(r, true, 1U << size_in_memory(bits(r, 24, 23), bits(r, 14, 13)));
    r->a.offset = (int32_t)bits(r, 21, 16) * r->a.size;
}

static void vector_or_predicate(struct access_reading *r) {
    transfer(r, !bit(r, 30), bit(r, 14) ? r->sizes.vector : r->sizes.vector / 8U);
    r->a.offset = (signed_bits(r, 21, 16) * 8 + (int32_t)bits(r, 12, 10)) * r->a.size;
}

static void gathered(struct access_reading *r, bool has_wide_lanes) {
    lanes(r, bits(r, 24, 23), 2U + has_wide_lanes, 1);
    r->a.kind = A64_ACCESS_GATHERED;
}

static void index_by_vector(struct access_reading *r, bool has_wide_lanes, unsigned extension) {
    gathered(r, has_wide_lanes);
    r->a.index = (uint8_t)(A64_ACCESS_Z0 + bits(r, 20, 16));
    r->a.shift = bit(r, 21) ? bits(r, 24, 23) : 0;
    r->a.extension = (uint8_t)extension;
}

static void base_in_vector(struct access_reading *r, bool has_wide_lanes, bool has_offset) {
    gathered(r, has_wide_lanes);
    r->a.base += A64_ACCESS_Z0;
    if (has_offset)
        r->a.offset = (int32_t)(bits(r, 20, 16) << bits(r, 24, 23));
    else
        index_by_register(r, 0);
}

static void gather_by_index(struct access_reading *r) {
    index_by_vector(r, bit(r, 30), bit(r, 15) ? A64_INDEX_WHOLE : A64_INDEX_UXTW + bit(r, 22));
}

static void gather_by_base(struct access_reading *r) {
    base_in_vector(r, bit(r, 30), bit(r, 21));
}

static void scatter_by_index(struct access_reading *r) {
    index_by_vector(r, !bit(r, 22), bit(r, 13) ? A64_INDEX_WHOLE : A64_INDEX_UXTW + bit(r, 14));
}

static void scatter_by_base(struct access_reading *r) {
    base_in_vector(r, !bit(r, 15) ? !bit(r, 22) : !bit(r, 21), bit(r, 15));
}

/* The first class that fits counts. */
static const struct access_class {
    uint32_t mask, value;
    void (*read)(struct access_reading *r);
} classes[] = {
    {0x3b000000, 0x39000000, scaled_offset},
    {0x3a000000, 0x28000000, pair},
    {0x3b200000, 0x38000000, unscaled_offset},
    {0x3b200c00, 0x38200800, register_offset},
    {0x3b000000, 0x18000000, literal},
    {0xff200400, 0xf8200400, authenticated},
    {0x3f20fc00, 0x3820c000, acquiring},       /* ldapr */
    {0xffe0bc00, 0xf8209000, eight_registers}, /* ld64b, st64b */
    {0xffe0ec00, 0xf820a000, eight_registers}, /* st64bv */
    {0x3f200c00, 0x38200000, atomic},
    {0x3fa00000, 0x08a00000, atomic}, /* cas */
    {0xbfa00000, 0x08200000, compare_and_swap_pair},
    {0x3f800000, 0x08000000, exclusive},
    {0x3fa00000, 0x08800000, ordered},
    {0x3f200c00, 0x19000000, unscaled_offset}, /* ldapur, stlur */
    {0x3f200c00, 0x1d000800, unscaled_offset},
    {0xbf200c00, 0x99000800, ordered_stacklike},
    {0xbf200c00, 0x19200000, atomic_pair},
    {0xff600000, 0xd9600000, tag_and_zero},
    {0x3b200c00, 0x19000400, copy_or_fill},
    {0xffffffe0, 0xd50b7420, zero_block},
    {0xffffffe0, 0xd50b7480, zero_block}, /* dc gzva */
    {0xbf200000, 0x0c000000, whole_registers},
    {0xbf000000, 0x0d000000, single_lanes},

    {0xffc0a000, 0x85800000, vector_or_predicate},
    {0xffc0a000, 0xe5800000, vector_or_predicate},
    {0xffc08000, 0x85c00000, no_access}, /* five classes of prefetches */
    {0xbfa08000, 0x84200000, no_access},
    {0xfe60c000, 0x8400c000, no_access},
    {0xffe08000, 0xc4608000, no_access},
    {0xfe60e000, 0xc400e000, no_access},
    {0xfe408000, 0x84408000, repeated_element},
    {0xbe408000, 0x84008000, gather_by_base},
    {0xbe000000, 0x84000000, gather_by_index},
    {0xfe40c000, 0xa4000000, repeated_segment},
    {0xfe00c000, 0xa4004000, vector_load},
    {0xfe00e000, 0xa400a000, vector_load},
    {0xfe00c000, 0xa400c000, vector_structures},
    {0xfe00e000, 0xe4004000, vector_store},
    {0xfe10e000, 0xe400e000, vector_store},
    {0xfe006000, 0xe4006000, vector_structures},
    {0xfe20e000, 0xe4002000, scatter_by_base},
    {0xfe40e000, 0xe440a000, scatter_by_base},
    {0xfe008000, 0xe4008000, scatter_by_index},
};

struct a64_access a64_access_of(uint32_t word, struct a64_sizes sizes) {
    static const struct a64_access none = {.base = A64_ACCESS_NO_REGISTER,
                                           .index = A64_ACCESS_NO_REGISTER};
    bool may_access = (word & 0x0a000000) == 0x08000000 || (word & 0x9e000000) == 0x84000000 ||
                      word >> 24 == 0xd5;
    for (size_t i = 0; may_access && i < sizeof classes / sizeof *classes; i++) {
        if ((word & classes[i].mask) != classes[i].value)
            continue;
        struct access_reading r = {word, sizes, none};
        r.a.kind = A64_ACCESS_PLAIN;
        r.a.base = (uint8_t)bits(&r, 9, 5);
        classes[i].read(&r);
        return r.a.kind == A64_ACCESS_NONE ? none : r.a;
    }
    return none;
}
