/* Exclusive pairs. On real processors, a memory access between a load-exclusive and its store may
 * make the store fail every time. So the load takes all the registers that any way to a store will
 * need, and those ways follow in line, with no counter, no probe and no comparison of checked code.
 */
#pragma once

#include "engine/arch/arm64/isa/decode.h"

enum { MAX_IN_PAIR = 64 };

struct pair {
    uint8_t count; /* of the instructions on the ways to a store; 0 if there is none */
    uint8_t mode;  /* that they need */
};

/* Follows direct branches from `pc`, for 32 instructions or up to the next load-exclusive. Lists
 * the instructions that it counts, unless `members` is NULL. */
struct pair pair_from(uint64_t pc, struct instruction members[MAX_IN_PAIR]);
