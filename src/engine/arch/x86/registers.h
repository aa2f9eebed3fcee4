/* The general registers, by their numbers in machine code. */
#pragma once

enum gpr { RAX, RCX, RDX, RBX, RSP, RBP, RSI, RDI, R8, R9, R10, R11, R12, R13, R14, R15, NO_GPR };

/* Translated code keeps the top frame in r10 and the instruction clock in r11, until the program
 * needs one of them. A mode tells which of the two hold the program's values; the other value of
 * each is then in the thread's `struct cpu`. Calls and returns happen in mode 0. */
#define FRAME_GPR R10
#define CLOCK_GPR R11
enum mode { MODE_GUEST_R10 = 1, MODE_GUEST_R11 = 2 };

/* Simulation borrows more registers, whose values then wait in `struct cpu`. The other bits of a
 * mode tell how that set differs from the usual one, and are 0 at the root of every tree. No
 * instruction uses these registers without naming them. */
enum { BORROWABLE = 1 << R8 | 1 << R9 | 1 << R12 | 1 << R13 | 1 << R14 | 1 << R15 };

/* Between those bits and a set of registers. */
static inline unsigned mode_bits_of(unsigned registers) {
    return (registers >> R8 & 3) << 2 | (registers >> R12) << 4;
}

static inline unsigned registers_of_mode(unsigned mode) {
    return (mode >> 2 & 3) << R8 | (mode >> 4) << R12;
}

enum { PLAIN_FLAGS = 0x202 };
enum { FLAG_ZERO = 0x40, FLAG_TRAP = 0x100, FLAG_DIRECTION = 0x400, FLAG_ALIGNMENT = 0x40000 };
