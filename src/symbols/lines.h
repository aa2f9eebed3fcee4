/* Source lines and inlined calls, from the DWARF of a binary or of its separate debug file. Only
 * the compilation units that are asked about are read. Damaged DWARF reads as missing. */
#pragma once

#include "symbols/binary.h"

/* One inlined copy of a function. A copy has one address in memory, so pointers can be keys. */
struct inlined_call {
    const struct inlined_call *parent; /* NULL when inlined straight into the symbol's code */
    const char *name;                  /* qualified and demangled */
    const char *symbol;                /* the mangled name; empty if unknown or the same */
    const char *decl_file, *call_file; /* empty if unknown */
    uint32_t decl_line, call_line;
};

struct location {
    uint64_t start, end;                /* all addresses in [start, end) have this location */
    const char *file;                   /* absolute where the DWARF allows; empty if unknown */
    uint32_t line;                      /* 0 if unknown */
    const struct inlined_call *inlined; /* the innermost, or NULL */
};

/* Where the instruction at `address` came from, by Callgrind's choice among the line table's rows.
 * Fastest when addresses ascend. */
struct location binary_locate(struct binary *b, uint64_t address);

/* The same, but with the file and line of the first row at a function's start, which is that of its
 * heading. Each call reads the unit's whole line table. */
struct location binary_locate_heading(struct binary *b, uint64_t start);

/* Whether the DWARF tells if the function at `address` was compiled with optimisation. */
bool binary_judge_optimisation(struct binary *b, uint64_t address, bool *is_optimised);

/* Starts a thread that does the slow part of the first binary_locate(), and returns at once. The
 * binary stays usable; a call that needs the result waits for it. */
void binary_prepare_lines(struct binary *b);

/* False if no address of it can have a line. */
bool binary_has_dwarf(struct binary *b);

/* A row of a line table, as the compiler wrote it. It holds until the next row's address. */
struct line_table_row {
    uint64_t address;
    const char *file;
    uint32_t line;
    bool is_statement;
    bool ends_sequence; /* `address` is just past a run of code, and the rest means nothing */
};

typedef void line_visitor(void *context, const struct line_table_row *row);

/* Visits every row of every unit in the file's order, but for code that the linker discarded.
 * Addresses ascend within a sequence. Returns whether there was any row. */
bool binary_walk_lines(struct binary *b, line_visitor *visit, void *context);

/* A run of a function's code, or of an inlined copy's. */
struct function_run {
    uint64_t start, end;
    uint64_t entry;      /* the start of the function's first run */
    const char *name;    /* the linkage name, or else the plain one */
    bool name_is_symbol; /* as a linkage name is, and any name in C */
};

typedef void run_visitor(void *context, const struct function_run *run);

/* Visits every run, those of a function before those of what was inlined into it. */
void binary_walk_functions(struct binary *b, run_visitor *visit, void *context);
