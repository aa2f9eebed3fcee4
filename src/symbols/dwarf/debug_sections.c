/* Left to itself, libdw inflates every section, and older versions know no zstd. So it
 * gets a private view of the file in which the sections that we need are already inflated, and the
 * others are gone. */
#include "symbols/dwarf/debug_sections.h"

#include "base/text.h"

#include <gelf.h>
#include <string.h>
#include <zlib.h>
#include <zstd.h>

enum { COMPRESS_ZSTD = 2, MAX_EXPANSION = 2048 };

static const char *const needed[] = {"info",     "abbrev",   "aranges",     "line",
                                     "line_str", "str",      "str_offsets", "addr",
                                     "ranges",   "rnglists", "frame"};
static const char *const needed_if_split[] = {"cu_index", "info.dwo",        "abbrev.dwo",
                                              "str.dwo",  "str_offsets.dwo", "rnglists.dwo"};

/* "info" for .debug_info and .zdebug_info; NULL for a section that is not DWARF. */
static const char *dwarf_name(const char *section) {
    bool is_dwarf = text_starts_with(section, ".debug_") || text_starts_with(section, ".zdebug_");
    return is_dwarf ? strchr(section, '_') + 1 : NULL;
}

static bool is_needed(const char *name, bool is_split) {
    for (size_t i = 0; i < (is_split ? COUNT_OF(needed_if_split) : COUNT_OF(needed)); i++)
        if (strcmp(name, is_split ? needed_if_split[i] : needed[i]) == 0)
            return true;
    return false;
}

static bool inflate_into(uint32_t method, const void *from, size_t from_size, void *to,
                         size_t size) {
    if (method == COMPRESS_ZSTD)
        return ZSTD_decompress(to, size, from, from_size) == size;
    uLongf made = size;
    return method == ELFCOMPRESS_ZLIB && uncompress(to, &made, from, from_size) == Z_OK &&
           made == size;
}

static bool inflate_section(struct debug_sections *d, Elf_Scn *scn, const struct section *raw) {
    GElf_Chdr header;
    size_t skip = gelf_fsize(d->elf, ELF_T_CHDR, 1, EV_CURRENT);
    Elf_Data *data = elf_getdata(scn, NULL);
    if (!data || !raw->bytes || raw->size < skip || !gelf_getchdr(scn, &header) ||
        header.ch_size / MAX_EXPANSION > raw->size)
        return false;
    char *bytes = malloc(header.ch_size + 1); /* not xmalloc: lines are not worth the run */
    if (!bytes)
        return false;
    VEC_PUSH(&d->inflated, bytes);
    if (!inflate_into(header.ch_type, raw->bytes + skip, raw->size - skip, bytes, header.ch_size))
        return false;
    bytes[header.ch_size] = '\0';
    data->d_buf = bytes;
    data->d_size = header.ch_size;
    data->d_type = ELF_T_BYTE;
    return true;
}

static void prepare_section(struct debug_sections *d, Elf_Scn *scn, const struct section *raw,
                            bool is_split) {
    const char *name = dwarf_name(raw->name);
    GElf_Shdr header;
    if (!name || !gelf_getshdr(scn, &header))
        return;
    if (!is_needed(name, is_split)) {
        header.sh_type = SHT_NOBITS;
    } else if ((raw->flags & SHF_COMPRESSED) && !inflate_section(d, scn, raw)) {
        header.sh_type = SHT_NOBITS;
        d->damaged_section = raw->name;
    }
    header.sh_flags &= ~(uint64_t)SHF_COMPRESSED;
    gelf_update_shdr(scn, &header);
}

struct cursor debug_sections_bytes(const struct debug_sections *d, const char *name) {
    const struct binary_info *info = &d->file->info;
    struct cursor bytes = {.big_endian = info->big_endian};
    for (size_t i = 0; i < info->section_count; i++) {
        const char *own = dwarf_name(info->sections[i].name);
        Elf_Data *data =
            own && !strcmp(own, name) ? elf_getdata(elf_getscn(d->elf, i), NULL) : NULL;
        if (data && data->d_buf) {
            bytes.data = data->d_buf;
            bytes.size = data->d_size;
        }
    }
    return bytes;
}

static struct debug_sections *open_view(const struct binary *file, bool is_split) {
    struct debug_sections *d = xcalloc(1, sizeof *d);
    d->file = file;
    if (file->fd >= 0) {
        d->elf = elf_begin(file->fd, ELF_C_READ_MMAP_PRIVATE, NULL);
    } else {
        VEC_PUSH(&d->inflated, memcpy(xmalloc(file->size), file->bytes, file->size));
        d->elf = elf_memory(d->inflated.items[0], file->size);
    }
    for (size_t i = 0; d->elf && i < file->info.section_count; i++)
        prepare_section(d, elf_getscn(d->elf, i), &file->info.sections[i], is_split);
    return d;
}

struct debug_sections *debug_sections_open_split(const struct binary *file) {
    return open_view(file, true);
}

static struct debug_sections *open_one(const struct binary *file) {
    struct debug_sections *d = open_view(file, false);
    d->dwarf = d->elf ? dwarf_begin_elf(d->elf, DWARF_C_READ, NULL) : NULL;
    if (!d->dwarf) {
        debug_sections_close(d);
        return NULL;
    }
    d->aranges = debug_sections_bytes(d, "aranges");
    d->line = debug_sections_bytes(d, "line");
    d->line_str = debug_sections_bytes(d, "line_str");
    d->str = debug_sections_bytes(d, "str");
    return d;
}

struct debug_sections *debug_sections_open(const struct binary *file) {
    struct debug_sections *d = open_one(file);
    if (!d)
        return NULL;
    const char *alt_name;
    d->alt_file = binary_open_alt_file(file, &alt_name);
    d->alt = d->alt_file ? open_one(d->alt_file) : NULL;
    if (d->alt)
        dwarf_setalt(d->dwarf, d->alt->dwarf);
    else
        d->missing_file = alt_name;
    return d;
}

void debug_sections_close(struct debug_sections *d) {
    if (!d)
        return;
    dwarf_end(d->dwarf);
    elf_end(d->elf);
    debug_sections_close(d->alt);
    binary_close(d->alt_file);
    for (size_t i = 0; i < d->inflated.count; i++)
        free(d->inflated.items[i]);
    VEC_FREE(&d->inflated);
    free(d);
}
