/* The floating-point work of one instruction. Reports ask this directly, and the engine's decoder
 * has the answers in its tables, so both count by one rule; docs/mix.md states it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum precision {
    PRECISION_NONE,
    PRECISION_HALF, /* of either format */
    PRECISION_SINGLE,
    PRECISION_DOUBLE,
    PRECISION_EXTENDED,
    PRECISIONS,
};

enum operation_kind {
    OPERATION_NONE,
    OPERATION_SIMPLE, /* sums, products, minima, maxima, and quick estimates of reciprocals */
    OPERATION_FUSED,
    OPERATION_DIVISION,
    OPERATION_SQUARE_ROOT,
    OPERATION_TRANSCENDENTAL,
};

struct arithmetic {
    uint8_t length; /* of the instruction; 0 if the bytes are not one */
    /* Over all lanes, whatever the mask. If this is 0, so are the next four. */
    uint16_t operations;
    uint8_t kind;         /* an enum operation_kind */
    uint8_t precision;    /* an enum precision */
    uint16_t vector_bits; /* 0 for a scalar instruction */
    bool is_masked;       /* fewer lanes may be at work than are counted */
    bool is_gather, is_scatter;
    bool is_vector; /* it computes on several lanes, which may be integers; moves do not */
};

/* For the x86-64 instruction at the start of these bytes. */
struct arithmetic arithmetic_of(const uint8_t *bytes, size_t size);
/* "single", "double"... */
const char *precision_name(enum precision precision);
