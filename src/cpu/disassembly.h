/* Machine code as text, and what else only a decoder can tell. The code need not be that of the
 * processor that arcprof runs on. */
#pragma once

#include "cpu/arithmetic.h"
#include "model/profile.h"

/* The code from some instruction on. */
struct code_bytes {
    const uint8_t *bytes; /* NULL if there is none */
    size_t size;
    uint64_t address;      /* at link time */
    uint16_t elf_machine;  /* EM_... */
    uint16_t vector_bytes; /* of the scalable vectors that it ran with; 0 if unknown */
    const char *why;       /* may be a sentence that says why there is none */
};

struct machine_code {
    struct code_bytes (*read)(void *context, object_id object, uint64_t address);
    /* Whether debug information tells how the function at an address was compiled. Only
     * findings need it. */
    bool (*judge_optimisation)(void *context, object_id object, uint64_t address,
                               bool *is_optimised);
    void *context;
    bool is_intel; /* rather than AT&T syntax, for x86 */
};

bool can_disassemble(uint16_t elf_machine);

enum {
    USES_STACK_SLOT = 1, /* memory at a fixed distance from the stack pointer; a push is none */
    USES_FRAME_SLOT = 2, /* the same for the register that may be the frame pointer */
    SETS_FRAME_POINTER = 4,
    USES_LAST_REGISTERS = 8, /* those that a compiler takes only when the others are in use */
};

struct instruction_facts {
    size_t length;
    bool is_branch;  /* a conditional jump */
    uint64_t target; /* of a jump that names it; else 0 */
    unsigned uses;   /* some of those flags */
};

/* All zero where the code cannot be read. */
struct instruction_facts instruction_facts(struct code_bytes code);
struct arithmetic instruction_arithmetic(struct code_bytes code);

struct disassembled {
    char text[160];  /* "?" where the code cannot be read */
    const char *why; /* may then be a sentence that says why */
};

/* Not thread-safe. The first AArch64 instruction loads a large library. */
struct disassembled disassemble(struct code_bytes code, bool is_intel);

/* Takes an x86-64 function's code up to some point. If that ends in a system call whose number was
 * set as a constant, with no way into the code between the two, returns the number; else -1. */
long syscall_at_end(const uint8_t *code, size_t size);
