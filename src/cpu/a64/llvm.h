/* LLVM's disassembler for AArch64. It is the one that knows the recent extensions, has a licence
 * that allows linking, and comes with every distribution. Its library takes longer to load than a
 * short report takes to print, so it is loaded at the first use, and the build does not need it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Whether LLVM 14 or later was found. Not thread-safe. */
bool llvm_load(void);
/* After that: writes the instruction in these four bytes as LLVM prints it, if it knows it. */
bool llvm_disassemble(const uint8_t *bytes, char *text, size_t size);
