/* A unit's line table, DWARF 2 to 5. libdw's reader is not used because it sorts the rows, which
 * mixes the sequences of discarded code with those of real code. */
#pragma once

#include "symbols/dwarf/debug_sections.h"

struct line_file {
    const char *name;
    uint64_t folder;
    const char *path; /* made on demand */
};

struct line_program {
    struct arena arena;
    const char *build_folder;
    VEC(const char *) folders;
    VEC(struct line_file) files;
    struct cursor code;
    const uint8_t *operand_counts;
    uint8_t version, instruction_size, line_range, first_special;
    int8_t line_base;
    bool starts_as_statement;
};

struct program_row {
    uint64_t address, file;
    uint32_t line;
    bool is_statement, ends_sequence;
};

typedef void program_visitor(void *context, const struct program_row *row);

/* Reads the header of the table of the unit whose top entry is `unit`. A table that is missing or
 * damaged has no files and no rows. */
void line_program_open(struct line_program *p, const struct debug_sections *d, Dwarf_Die *unit);
void line_program_close(struct line_program *p);
/* The path of a file by its number; empty if there is no such file. */
const char *line_program_path(struct line_program *p, uint64_t file);
/* The same with every "./" that the compiler wrote, as binutils print it. */
const char *line_program_verbatim_path(struct line_program *p, uint64_t file);
/* `name` as seen from `folder`; it lasts as long as `p`. */
const char *line_program_join(struct line_program *p, const char *folder, const char *name);
/* Visits the rows of the sequences that begin in the code of `b`. */
void line_program_run(const struct line_program *p, const struct binary *b, program_visitor *visit,
                      void *context);
