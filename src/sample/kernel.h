/* Names for what a sample found in the kernel: its system call, and its functions. */
#pragma once

#include "base/buffer.h"

#include <stdint.h>

struct kernel_symbol {
    uint64_t address;
    uint64_t name; /* its offset in `names` */
};

/* All zero knows no function. */
struct kernel_symbols {
    VEC(struct kernel_symbol) all; /* by address */
    struct buffer names;
};

/* Finds none where the kernel hides its addresses from this user. Only those from `lowest` to
 * `highest` may be asked for. Takes some 80 ms, unless the user's cache has them from this boot. */
void kernel_symbols_read(struct kernel_symbols *k, uint64_t lowest, uint64_t highest);
void kernel_symbols_free(struct kernel_symbols *k);
/* NULL if none is known. */
const char *kernel_function_at(const struct kernel_symbols *k, uint64_t address);

/* "read"; or NULL for a number that was unknown when arcprof was built. */
const char *kernel_syscall_name(long number);
/* The same, if this is the function through which the kernel enters that call; or NULL. */
const char *kernel_syscall_of_function(const char *function);
