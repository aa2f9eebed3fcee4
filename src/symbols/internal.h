/* What the files of src/symbols share about a binary. */
#pragma once

#include "base/alloc.h"
#include "base/arena.h"
#include "symbols/functions.h"

#include <libelf.h>
#include <sys/stat.h>

struct symbol_list {
    struct symbol *items; /* NULL until read */
    size_t count;
};

struct symbol_reader {
    Elf_Data *data, *strings;
    size_t next, count;
};

struct binary {
    struct binary_info info;
    struct arena arena;
    int fd;             /* -1 for an image */
    struct stat status; /* when it was opened */
    Elf *elf;
    const uint8_t *bytes; /* the whole file */
    size_t size;

    struct symbol_list static_symbols, dynamic_symbols;
    struct binary *debug; /* the separate debug file */
    bool debug_was_sought;

    VEC(struct code_range) ranges;
    bool has_ranges;
    const char **range_names; /* parallel to `ranges`, filled on demand */

    struct lines *lines;
    struct frame_rules *rules;
};

/* Goes through the SHT_SYMTAB or the SHT_DYNSYM without keeping it. */
struct symbol_reader binary_symbol_reader(const struct binary *b, uint32_t type);
bool symbol_reader_next(struct symbol_reader *r, struct symbol *symbol);

/* Whether `address` lies in code, as opposed to where linkers put the DWARF of discarded code. */
bool binary_holds_code(const struct binary *b, uint64_t address);
/* binary.debug, looked for on first use. */
struct binary *binary_debug_file(struct binary *b);
/* `b` or its debug file, whichever has DWARF; or NULL. */
struct binary *binary_dwarf_file(struct binary *b);
/* The file of DWARF that dwz moved out of `b`, for the caller to close; or NULL. */
struct binary *binary_open_alt_file(const struct binary *b);

void lines_free(struct lines *lines);
void frame_rules_free(struct frame_rules *rules);
