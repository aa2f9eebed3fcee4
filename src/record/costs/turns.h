/* How much of a profile is the turns of instructions that repeat themselves. */
#pragma once

#include "record/naming/symbolizer.h"

/* Adds the facts rep_turns and rep_function to the symbolizer's profile, once it has its costs. */
void turns_add_facts(const struct code_index *index, struct symbolizer *symbolizer);
