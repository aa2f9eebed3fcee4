#include "cpu/instruction_set.h"

static const struct instruction_set *find_set(uint16_t elf_machine) {
    static const struct instruction_set *const sets[] = {&x86_instruction_set,
                                                         &a64_instruction_set};
    for (size_t i = 0; i < COUNT_OF(sets); i++)
        if (sets[i]->elf_machine == elf_machine)
            return sets[i];
    return NULL;
}

bool can_disassemble(uint16_t elf_machine) {
    return find_set(elf_machine) != NULL;
}

struct instruction_facts instruction_facts(struct code_bytes code) {
    const struct instruction_set *set = find_set(code.elf_machine);
    return code.bytes && set ? set->facts(code) : (struct instruction_facts){0};
}

struct arithmetic instruction_arithmetic(struct code_bytes code) {
    const struct instruction_set *set = find_set(code.elf_machine);
    return code.bytes && set ? set->arithmetic(code) : (struct arithmetic){0};
}

struct disassembled disassemble(struct code_bytes code, bool is_intel) {
    const struct instruction_set *set = find_set(code.elf_machine);
    return code.bytes && set ? set->disassemble(code, is_intel)
                             : (struct disassembled){"?", code.why};
}
