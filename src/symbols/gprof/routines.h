/* Code as gprof divides it: a symbol runs up to the next one, whatever its size. A table may be
 * divided further, into source lines. */
#pragma once

#include "base/intern.h"
#include "symbols/binary.h"

#define NO_ROUTINE UINT32_MAX

struct gprof_routine {
    uint64_t address, end;
    const char *name; /* mangled; of a line, that of the innermost function there */
    str_id file;      /* in `routines.files`; known after routines_locate() */
    uint32_t line;
    uint32_t owner;    /* the routine of the symbol that holds this line; else the routine itself */
    uint32_t position; /* in the symbol table */
    bool is_function, is_static;
    bool has_alias; /* another symbol has its address */
    /* GNU gprof drops this symbol, and gives its cost to the one before. It is needed only if it
     * has a cost, and leaving it out otherwise keeps the other entries' numbers. */
    bool is_optional;
};

/* Narrows a search: first[n] routines begin before the nth equal slice of the code. */
struct routine_index {
    uint32_t *first;
    size_t slices;
    unsigned shift;
};

struct routine_table {
    VEC(struct gprof_routine) list; /* by address */
    struct routine_index index;     /* may be empty */
    /* Numbered in the order that symbols, and then lines, first name them. */
    struct strings files;
    struct arena names;
};

struct routine_rules {
    bool drops_statics, drops_non_functions, drops_dotted;
    /* BSD's choice: every function symbol, also the undefined ones and all of one address. */
    bool is_bsd;
    /* A section that does not begin with a symbol, such as .plt, is an optional routine. */
    bool names_sections;
};

void routines_init(struct routine_table *r);
void routines_free(struct routine_table *r);

/* These fill an empty table, and fail if there is no symbol. `b` must outlive the table. */
bool routines_read_elf(struct routine_table *r, struct binary *b, const struct routine_rules *rules,
                       struct error *err);
/* Reads the output of nm. `b` may be NULL. */
bool routines_read_listing(struct routine_table *r, const char *path, const struct binary *b,
                           const struct routine_rules *rules, struct error *err);

/* Removes the routines whose entry in `keep` is false; the one before takes over their code. */
void routines_filter(struct routine_table *r, const bool *keep);

/* Sets files and lines, and with `by_line` adds a routine for each further run of one source line.
 * Returns whether the binary has any line information. */
bool routines_locate(struct routine_table *r, struct binary *b, bool by_line);

/* For whoever changes the list. */
void routines_reindex(struct routine_table *r);
/* The routine that holds the address, or NO_ROUTINE. */
uint32_t routines_find(const struct routine_table *r, uint64_t address);

/* The executable section that holds the address, or NULL. */
const struct section *routines_section_at(const struct binary *b, uint64_t address);
