/* Signal frames: those that the program's handlers get, and those by which the engine has the
 * kernel load registers for it. */
#pragma once

#include "engine/arch/arch.h"

/* The condition flags; and what else a program can set: TCO, DIT and SSBS. */
#define PSTATE_FLAGS 0xf0000000U
#define PSTATE_SETTINGS 0x03001000U

/* `vdso` is 0 if there is none. */
void signal_frame_start(uint64_t vdso);

/* switch.S. It faults at the second, so that the kernel writes the vector registers in a frame. */
void switch_show_vectors(void);
extern const uint8_t switch_show_vectors_fault[];
