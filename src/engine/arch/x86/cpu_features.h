/* What the host's CPU can do, and what the program is told about it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct cpu_features {
    bool is_amd;
    bool has_gs_base_instructions, has_quick_loop, has_rorx, has_transactions;
};

extern struct cpu_features cpu_features;

/* Carries out the program's cpuid. */
void cpu_features_answer(uint64_t gpr[16]);
