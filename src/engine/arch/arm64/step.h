/* Single steps, on a CPU with no trap flag. The next few instructions are copied to a buffer, where
 * a breakpoint follows them. Those that depend on their own address are carried out on the spot. */
#pragma once

#include "engine/arch/arch.h"

void step_start(void);
/* If the context is in the thread's buffer, moves it to the instruction that was copied there. */
void step_return(const struct thread *t, struct machine_context *context);
