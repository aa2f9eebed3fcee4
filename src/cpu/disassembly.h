/* Machine code as text, and what else only a decoder can tell. */
#pragma once

#include "model/profile.h"

/* Gives the x86-64 code at a link-time address, and in `*size` how many bytes follow. Returns NULL
 * if there is none, with `*why` set to a sentence that says so. */
typedef const uint8_t *code_reader(void *context, object_id object, uint64_t address, size_t *size,
                                   const char **why);

struct machine_code {
    code_reader *read;
    /* Whether debug information tells how the function at an address was compiled. Only
     * findings need it. */
    bool (*judge_optimisation)(void *context, object_id object, uint64_t address,
                               bool *is_optimised);
    void *context;
    bool is_intel; /* rather than AT&T syntax */
};

struct disassembled {
    size_t length;   /* 0 if it could not be read */
    bool is_branch;  /* a conditional jump */
    uint64_t target; /* of a jump that names it; else 0 */
    char text[160];
};

/* Takes a function's code up to some point. If that ends in a system call whose number was set as
 * a constant, with no way into the code between the two, returns the number; else -1. */
long syscall_at_end(const uint8_t *code, size_t size);

/* Takes an ELF file's EM_... number. */
bool can_disassemble(uint16_t elf_machine);
/* Where the code cannot be read the text is "?", and `*why` may be set as by the reader. */
struct disassembled disassemble(const struct machine_code *code, object_id object, uint64_t address,
                                const char **why);

enum {
    USES_STACK_SLOT = 1, /* memory at a fixed distance from the stack pointer; a push is none */
    USES_FRAME_SLOT = 2, /* the same for the register that may be the frame pointer */
    SETS_FRAME_POINTER = 4,
    USES_LAST_REGISTERS = 8, /* those that a compiler takes only when the others are in use */
};

/* Some of those flags; none where the code cannot be read. */
unsigned instruction_uses(const struct machine_code *code, object_id object, uint64_t address);
