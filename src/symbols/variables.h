/* What lies in a binary's memory besides code: variables, constants and Fortran's common blocks. */
#pragma once

#include "base/alloc.h"
#include "symbols/binary.h"

struct variable {
    uint64_t address, size;
    const char *name; /* the symbol, as in the file; or the section's name */
    bool is_section;  /* it is a stretch that no symbol covers */
};

typedef VEC(struct variable) variable_list;

/* By address, without overlaps or thread-local variables. The caller frees it with VEC_FREE(). */
variable_list binary_variables(struct binary *b);
/* As its author wrote it, for the caller to free. */
char *variable_name(const char *symbol);
