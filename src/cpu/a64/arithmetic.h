/* The floating-point work of an A64 instruction. The engine links this too, so it needs no C
 * library. */
#pragma once

#include "cpu/arithmetic.h"

/* `vector_bytes` is the length of SVE's vectors. If that is 0, its instructions have no `length`.
 */
struct arithmetic a64_arithmetic_of(uint32_t word, unsigned vector_bytes);
