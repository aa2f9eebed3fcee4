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

/* A function symbol whose address has another. */
struct shared_symbol {
    uint64_t address;
    const char *symbol;
    bool is_weak;
    const struct code_alias *aliases; /* of the address, in its first symbol; NULL until needed */
};

typedef VEC(char *) path_list;

struct binary {
    struct binary_info info;
    struct arena arena;
    int fd;             /* -1 for an image, or if descriptors are scarce */
    struct stat status; /* when it was opened */
    Elf *elf;
    const uint8_t *bytes; /* the whole file */
    size_t size;
    uint64_t ends_hash; /* of some of it, when it was opened */

    struct symbol_list static_symbols, dynamic_symbols;
    struct binary *debug; /* the separate debug file */
    bool debug_was_sought;
    bool debug_is_mini; /* it is MiniDebugInfo, which lacks the exported symbols */
    bool is_ada, ada_was_sought;
    VEC(char *) warnings;

    VEC(struct code_range) ranges;
    bool has_ranges;
    const char **range_names;                 /* parallel to `ranges`, filled on demand */
    VEC(struct shared_symbol) shared_symbols; /* by address */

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
/* The file of DWARF that dwz moved out of `b`, for the caller to close; or NULL. `*name` is the
 * name that `b` gives it, and NULL if it refers to none. */
struct binary *binary_open_alt_file(const struct binary *b, const char **name);
/* Appends the paths, in `arena`, at which a file that belongs to `b` and is called `name` may be.
 */
void binary_list_places(const struct binary *b, const char *name, struct arena *arena,
                        path_list *paths);
/* Adds to binary_warnings(). */
void binary_warn(struct binary *b, const char *format, ...) PRINTF_LIKE(2, 3);

void lines_free(struct lines *lines);
void frame_rules_free(struct frame_rules *rules);
