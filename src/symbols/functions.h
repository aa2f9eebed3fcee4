/* A binary's code, divided into functions. Symbols and .eh_frame do the dividing; DWARF is not
 * read. */
#pragma once

#include "symbols/binary.h"

enum range_kind {
    RANGE_FUNCTION, /* begins at a function's first instruction */
    RANGE_COLD,    /* a part split off a function: f.cold, or nameless code that begins mid-frame */
    RANGE_UNKNOWN, /* padding, or code of which nothing is known; its start means nothing */
    RANGE_PLT,     /* a whole section of stubs, such as .plt or .iplt; or a linker's veneer */
};

struct code_range {
    uint64_t start, end;
    const char *symbol; /* mangled, perhaps with @VERSION; NULL for code without a name */
    enum range_kind kind;
};

/* Sorted, disjoint ranges that cover every executable segment. Of several symbols at one address,
 * the one that Callgrind would show is kept. The table never changes, so any thread may read it. */
const struct code_range *binary_ranges(struct binary *b, size_t *count);
/* NULL outside the executable segments. */
const struct code_range *binary_range_at(struct binary *b, uint64_t address);
/* The name to show: demangled and without a version, or "lua5.4+0x1b3a0". */
const char *binary_range_name(struct binary *b, const struct code_range *range);
/* The readable form of one of the binary's symbols, or `symbol` itself. */
const char *binary_demangle(struct binary *b, const char *symbol);

/* One of several symbols of the same code. */
struct code_alias {
    const char *symbol, *name;
    /* It seems to be another function than the one shown, whose code came out the same, so that the
     * compiler or the linker kept one copy. Otherwise it is a second name, as __libc_malloc is. */
    bool is_folded;
};

/* All of a range's symbols, by name, if it has more than one; else `*count` is 0. */
const struct code_alias *binary_range_aliases(struct binary *b, const struct code_range *range,
                                              size_t *count);
/* The names of the folded ones, one a line; empty if there is none. */
const char *binary_range_folded_names(struct binary *b, const struct code_range *range);
