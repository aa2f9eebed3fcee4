/* A file's DWARF, opened with libdw. */
#pragma once

#include "base/io/cursor.h"
#include "symbols/internal.h"

#include <elfutils/libdw.h>

struct debug_sections {
    Dwarf *dwarf;
    struct cursor aranges, line, line_str, str; /* inflated; empty where absent */
    const char *missing_file;    /* the name of a file that it refers to and that was not found */
    const char *damaged_section; /* the name of one that could not be inflated */

    const struct binary *file;
    Elf *elf;
    VEC(void *) inflated;
    struct binary *alt_file;
    struct debug_sections *alt;
};

/* NULL if there is no readable DWARF. It reads only what never changes in `file`, so another thread
 * may go on using that. */
struct debug_sections *debug_sections_open(const struct binary *file);
/* The sections of a .dwo or .dwp file, for debug_sections_bytes() alone. */
struct debug_sections *debug_sections_open_split(const struct binary *file);
/* The inflated bytes of a section, by a name such as "addr" for .debug_addr; empty if absent. */
struct cursor debug_sections_bytes(const struct debug_sections *d, const char *name);
/* Accepts NULL. */
void debug_sections_close(struct debug_sections *d);

/* The length that begins a unit of a DWARF section. It also tells the size of the unit's offsets.
 */
static inline uint64_t cursor_initial_length(struct cursor *c, size_t *offset_size) {
    uint64_t length = cursor_uint(c, 4);
    *offset_size = length == UINT32_MAX ? 8 : 4;
    return length == UINT32_MAX ? cursor_uint(c, 8) : length;
}
