/* What disassembly.h needs of each instruction set. The code given is never NULL. */
#pragma once

#include "cpu/disassembly.h"

struct instruction_set {
    uint16_t elf_machine;
    struct instruction_facts (*facts)(struct code_bytes code);
    struct disassembled (*disassemble)(struct code_bytes code, bool is_intel);
    struct arithmetic (*arithmetic)(struct code_bytes code);
};

extern const struct instruction_set x86_instruction_set, a64_instruction_set;
