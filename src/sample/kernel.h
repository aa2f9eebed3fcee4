/* Names for what a sample found in the kernel: its system call, and its functions. */
#pragma once

#include "base/alloc.h"
#include "base/arena.h"

#include <stdint.h>

struct kernel_symbol {
    uint64_t address;
    const char *name;
};

/* All zero knows no function. */
struct kernel_symbols {
    VEC(struct kernel_symbol) all; /* by address */
    struct arena arena;
};

/* Finds none where the kernel hides its addresses from this user. Takes some 50 ms. */
void kernel_symbols_read(struct kernel_symbols *k);
void kernel_symbols_free(struct kernel_symbols *k);
/* NULL if none is known. */
const char *kernel_function_at(const struct kernel_symbols *k, uint64_t address);

/* "read"; or NULL for a number that was unknown when arcprof was built. */
const char *kernel_syscall_name(long number);
/* The same, if this is the function through which the kernel enters that call; or NULL. */
const char *kernel_syscall_of_function(const char *function);
