/* What an address in translated code means for the program. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum mark_flag {
    MARK_UNSAFE = 1,    /* a fault here can be undone, but a signal must wait */
    MARK_COUNTED = 2,   /* the fragment's last exit has already been counted */
    MARK_FIRST_OWN = 4, /* the bits from here on are the CPU's own */
};

enum { NOTHING_SPILLED = UINT8_MAX };

struct code_cache_position {
    const struct fragment *fragment;
    uint8_t index; /* of the instruction that has not yet run */
    uint8_t mode, flags;
    uint8_t spilled; /* a register that the sequence has put aside, or NOTHING_SPILLED */
    bool is_at_mark; /* `index` is the first instruction that the flags are for */
    bool is_safe;    /* the registers are exactly the program's, between two instructions */
};

/* Both are safe in a signal handler. */
bool code_cache_holds(uint64_t address);
/* Leaves `fragment` NULL if the address is in no fragment's code. */
struct code_cache_position code_cache_position_of(uint64_t address);
