/* The general registers, by their numbers in machine code, and those that the engine takes. */
#pragma once

/* An instruction's form tells which of the last two its 31 stands for. */
enum gpr {
    X0,
    X1,
    X2,
    X3,
    X4,
    X5,
    X8 = 8,
    X13 = 13,
    X14,
    X15,
    X16,
    X17,
    X18,
    X28 = 28,
    X29,
    X30,
    SP,
    XZR = SP
};

/* Translated code takes the six registers that compilers come to last, and that no call keeps. The
 * program gets one back just before an instruction that may name it. A mode has a bit for each that
 * holds the program's value; the other value of each is in the thread's `struct cpu`. At least one
 * is always the engine's. Calls and returns happen in mode 0. */
#define CLOCK_GPR X13
#define FRAME_GPR X14
#define SPARE_GPR X15   /* scratch for calls; a return's target */
#define ADDRESS_GPR X16 /* scratch; the way into and out of the engine */
#define VALUE_GPR X17   /* scratch; an indirect branch's target */
#define THREAD_GPR X18  /* the same as TPIDR_EL0: a little under the view's block */

enum mode {
    MODE_GUEST_CLOCK = 1,
    MODE_GUEST_FRAME = 2,
    MODE_GUEST_SPARE = 4,
    MODE_GUEST_ADDRESS = 8,
    MODE_GUEST_VALUE = 16,
    MODE_GUEST_THREAD = 32,
    MODE_GUEST_ALL = 63,
    MODE_EXCLUSIVE = 64, /* the path may be inside an exclusive pair; see isa/pairs.h */

    /* What the engine needs for a counter, and for leaving translated code. */
    MODES_TO_COUNT = MODE_GUEST_THREAD | MODE_GUEST_ADDRESS | MODE_GUEST_VALUE,
    MODES_TO_LEAVE = MODE_GUEST_THREAD | MODE_GUEST_ADDRESS,
};

enum { FIRST_TAKEN = X13, TAKEN_REGISTERS = 6 };

/* From a set with a bit for each register. */
static inline unsigned mode_of_registers(unsigned registers) {
    return registers >> FIRST_TAKEN & MODE_GUEST_ALL;
}

/* 0 for a register that is always the program's. */
static inline unsigned mode_of(enum gpr reg) {
    return mode_of_registers(1U << reg);
}
