/* The events of --mix, from the tables that the reports use too. */
#pragma once

#include "engine/arch/arch.h"

void mix_weigh(const struct instruction *in, uint16_t weights[EVENT_KINDS]);
/* Before each of the program's system calls: warns, once, of what the weights have left out. */
void mix_warn(const struct registers *registers);
