/* How an A64 instruction touches memory. The engine links this too, so it needs no C library. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* In bytes: what differs between processors that run the same code. */
struct a64_sizes {
    uint16_t vector;     /* of SVE */
    uint16_t zero_block; /* of dc zva */
};

enum a64_access_kind {
    A64_ACCESS_NONE, /* also a prefetch, or an access to a memory tag alone */
    A64_ACCESS_PLAIN,
    A64_ACCESS_EXCLUSIVE,
    A64_ACCESS_ATOMIC,
    A64_ACCESS_PREDICATED, /* consecutive elements, of which a predicate enables some */
    A64_ACCESS_GATHERED,   /* or scattered: each enabled lane has an address of its own */
    A64_ACCESS_ZERO_BLOCK, /* the address is rounded down to `size` */
    /* A part of a copy or a fill, whose size only its run shows. `base` has the destination. */
    A64_ACCESS_OPEN_ENDED,
};

/* After x0 to x30. */
enum { A64_ACCESS_SP = 31, A64_ACCESS_PC, A64_ACCESS_NO_REGISTER, A64_ACCESS_Z0 };
enum a64_index_extension { A64_INDEX_WHOLE, A64_INDEX_UXTW, A64_INDEX_SXTW };

/* The address is base + (index, extended) << shift + offset, with the registers as they are before
 * the instruction. */
struct a64_access {
    int32_t offset;
    int32_t step;  /* what is added to `base` in the end, unless a register says how much */
    uint16_t size; /* in bytes, with all lanes enabled */
    uint8_t kind;  /* an enum a64_access_kind */
    bool reads, writes;
    uint8_t base, index, extension, shift;
    bool moves_base;
    bool is_base_signed; /* it bears a signature in its upper bits */
    /* If it is predicated or gathered: a lane has `size / lanes` bytes of memory. */
    uint8_t predicate, lane_width; /* the second in the register */
    uint16_t lanes;
};

struct a64_access a64_access_of(uint32_t word, struct a64_sizes sizes);
