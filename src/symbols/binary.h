/* An ELF executable or shared library of any class, byte order and machine.
 *
 * Every address here and in the rest of src/symbols is a link-time address, and every pointer
 * lasts until binary_close(). Parts are read on first use. One thread at a time may use a binary;
 * different binaries share nothing. */
#pragma once

#include "base/error.h"

#include <stddef.h>
#include <stdint.h>

struct binary;

/* A PT_LOAD entry. */
struct segment {
    uint64_t address, offset, file_size, memory_size;
    bool is_executable;
};

struct section {
    const char *name;
    uint64_t address, size, flags; /* SHF_... */
    uint32_t type;                 /* SHT_... */
    const uint8_t *bytes;          /* as in the file; NULL if it holds none */
};

struct binary_info {
    const char *path;
    const char *build_id;    /* lower-case hex, or empty */
    const char *interpreter; /* NULL if there is none */
    uint16_t type, machine;  /* ET_..., EM_... */
    uint8_t address_size;    /* 4 or 8 */
    bool big_endian;
    uint64_t entry;
    const struct segment *segments;
    size_t segment_count;
    const struct section *sections; /* by ELF section index */
    size_t section_count;
};

struct symbol {
    const char *name; /* as in the file: mangled, perhaps with @VERSION */
    uint64_t address, size;
    uint32_t section;      /* an index into binary_info.sections, or SHN_UNDEF, SHN_ABS, ... */
    uint8_t type, binding; /* STT_..., STB_... */
};

enum symbol_table {
    SYMBOLS_STATIC,  /* .symtab */
    SYMBOLS_DYNAMIC, /* .dynsym */
    SYMBOLS_DEBUG,   /* the .symtab of the separate debug file, or of the MiniDebugInfo */
};

/* These return NULL on failure. */
struct binary *binary_open(const char *path, struct error *err);
/* Takes over `fd`, also on failure. `path` names the file and leads to its debug file. */
struct binary *binary_open_fd(int fd, const char *path, struct error *err);
/* The same, but reads from a copy in memory, so that the file may change afterwards. */
struct binary *binary_open_copy(int fd, const char *path, struct error *err);
/* Copies an image of a file, such as the vdso. */
struct binary *binary_open_image(const void *image, size_t size, const char *name,
                                 struct error *err);
/* Also stores what was read from DWARF in the cache, so close binaries before exiting, but after
 * whatever the user waits for. Accepts NULL. */
void binary_close(struct binary *b);

const struct binary_info *binary_info(const struct binary *b);
/* Whether the file was written in place since it was opened, as cp does and linkers do not. It is
 * mapped, so nothing but its path and build id may then be used. Like any use, this raises SIGBUS
 * if the file has shrunk. */
bool binary_was_overwritten(const struct binary *b);
/* Whether two files have the same contents. It may run while another thread uses them. */
bool binary_is_same(const struct binary *a, const struct binary *b);
/* NULL if there is none of that name. */
const struct section *binary_section(const struct binary *b, const char *name);
/* The address of the code at `offset` in the file. */
bool binary_address_of_offset(const struct binary *b, uint64_t offset, uint64_t *address);
/* The file's bytes at `address`, with `*size` set to how many follow in the segment; or NULL. */
const uint8_t *binary_bytes(const struct binary *b, uint64_t address, size_t *size);

/* A whole table in the file's order, null symbol included; `*count` is 0 if it is absent. */
const struct symbol *binary_symbols(struct binary *b, enum symbol_table table, size_t *count);
/* The DT_NEEDED names. */
const char *const *binary_needed(struct binary *b, size_t *count);
/* The DT_SONAME, or NULL. */
const char *binary_soname(struct binary *b);
/* Whether neither the binary nor a debug file has a full symbol table. */
bool binary_is_stripped(struct binary *b);
/* Sentences on debug information that the questions so far needed, and that could not be read. */
const char *const *binary_warnings(const struct binary *b, size_t *count);
