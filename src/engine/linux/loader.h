/* Maps an ELF program and its interpreter, as the kernel would. */
#pragma once

#include "engine/runtime/base/runtime.h"

struct image {
    uint64_t bias, entry;
    uint64_t headers, header_count; /* the program headers, in memory */
    uint64_t start, end;
    bool is_fixed, wants_executable_stack;
};

struct loaded {
    struct image program, interpreter; /* the second is all 0 if there is none */
};

/* Why the engine cannot run this file, as "it is ...", or NULL. */
const char *loader_obstacle(int fd);
/* Failure is fatal. */
struct loaded loader_load(int fd);
void loader_add_vdso(uint64_t address);
