/* libdw gets an ELF image whose sections have the ordinary names, and point at the unit's slices of
 * the package and of the binary's tables of addresses and ranges. Nothing is copied. */
#include "symbols/dwarf/split_units.h"

#include "base/text.h"

#include <dwarf.h>
#include <endian.h>

enum part { INFO, ABBREV, STR_OFFSETS, RNGLISTS, STR, ADDR, RANGES, PART_COUNT };

static const struct part_source {
    const char *name, *split_name; /* the latter is NULL for what the binary keeps */
    uint32_t column;               /* in a package's index; 0 if all units share the section */
} sources[PART_COUNT] = {
    [INFO] = {".debug_info", "info.dwo", DW_SECT_INFO},
    [ABBREV] = {".debug_abbrev", "abbrev.dwo", DW_SECT_ABBREV},
    [STR_OFFSETS] = {".debug_str_offsets", "str_offsets.dwo", DW_SECT_STR_OFFSETS},
    [RNGLISTS] = {".debug_rnglists", "rnglists.dwo", DW_SECT_RNGLISTS},
    [STR] = {".debug_str", "str.dwo", 0},
    [ADDR] = {".debug_addr", NULL, 0},
    [RANGES] = {".debug_ranges", NULL, 0},
};

enum { NAMES_SECTION = 1, FIRST_PART_SECTION, SECTION_COUNT = FIRST_PART_SECTION + PART_COUNT };

struct split_image {
    Elf64_Ehdr header;
    Elf64_Shdr sections[SECTION_COUNT];
    char names[128];
};

static struct cursor slice(struct cursor whole, uint64_t offset, uint64_t size) {
    if (offset > whole.size)
        return (struct cursor){0};
    return (struct cursor){whole.data + offset, MIN(size, whole.size - offset),
                           .big_endian = whole.big_endian};
}

static uint64_t item_at(struct cursor array, uint64_t index, size_t width) {
    cursor_take(&array, index * width);
    return cursor_uint(&array, width);
}

/* The index is a hash table of ids, then the columns' kinds, and by row their offsets and sizes. */
static bool narrow_to_unit(struct cursor index, uint64_t id, struct cursor parts[PART_COUNT]) {
    enum { MOST_COLUMNS = 16 };
    uint64_t columns = item_at(index, 1, 4), rows = item_at(index, 2, 4);
    uint64_t slots = item_at(index, 3, 4), row = 0;
    if (columns > MOST_COLUMNS || slots > index.size)
        return false;
    struct cursor ids = slice(index, 16, 8 * slots),
                  numbers = slice(index, 16 + 8 * slots, 4 * slots);
    struct cursor cells = slice(index, 16 + 12 * slots, SIZE_MAX);
    for (uint64_t tried = 0, at = id; tried < slots && !row; tried++, at += id >> 32 | 1) {
        if (!item_at(numbers, at % slots, 4))
            return false;
        row = item_at(ids, at % slots, 8) == id ? item_at(numbers, at % slots, 4) : 0;
    }
    for (uint64_t column = 0; column < columns; column++)
        for (size_t part = 0; part < PART_COUNT; part++)
            if (sources[part].column && sources[part].column == item_at(cells, column, 4))
                parts[part] = slice(parts[part], item_at(cells, row * columns + column, 4),
                                    item_at(cells, (rows + row) * columns + column, 4));
    return row;
}

static struct split_image *make_image(const struct cursor parts[PART_COUNT]) {
    struct split_image *image = xcalloc(1, sizeof *image);
    image->header =
        (Elf64_Ehdr){.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64,
                                 BYTE_ORDER == BIG_ENDIAN ? ELFDATA2MSB : ELFDATA2LSB, EV_CURRENT},
                     .e_type = ET_EXEC,
                     .e_version = EV_CURRENT,
                     .e_shoff = offsetof(struct split_image, sections),
                     .e_ehsize = sizeof(Elf64_Ehdr),
                     .e_shentsize = sizeof(Elf64_Shdr),
                     .e_shnum = SECTION_COUNT,
                     .e_shstrndx = NAMES_SECTION};
    image->sections[NAMES_SECTION] = (Elf64_Shdr){.sh_type = SHT_STRTAB,
                                                  .sh_offset = offsetof(struct split_image, names),
                                                  .sh_size = sizeof image->names};
    char *name = image->names + 1;
    for (size_t part = 0; part < PART_COUNT; part++) {
        image->sections[FIRST_PART_SECTION + part] =
            (Elf64_Shdr){.sh_name = (uint32_t)(name - image->names),
                         .sh_type = parts[part].size ? SHT_PROGBITS : SHT_NOBITS,
                         .sh_size = 1};
        name = stpcpy(name, sources[part].name) + 1;
    }
    return image;
}

static bool open_parts(struct split_unit *unit, const struct cursor parts[PART_COUNT],
                       uint64_t id) {
    unit->image = make_image(parts);
    unit->elf = elf_memory((char *)unit->image, sizeof *unit->image);
    for (size_t part = 0; part < PART_COUNT; part++) {
        Elf_Data *data = elf_getdata(elf_getscn(unit->elf, FIRST_PART_SECTION + part), NULL);
        if (!data)
            return false;
        data->d_buf = (void *)parts[part].data;
        data->d_size = parts[part].size;
    }
    unit->dwarf = dwarf_begin_elf(unit->elf, DWARF_C_READ, NULL);
    uint8_t type;
    uint64_t found;
    for (Dwarf_CU *cu = NULL;
         unit->dwarf && dwarf_get_units(unit->dwarf, cu, &cu, NULL, &type, &unit->top, NULL) == 0;)
        if (type == DW_UT_split_compile &&
            dwarf_cu_info(cu, NULL, NULL, NULL, NULL, &found, NULL, NULL) == 0 && found == id)
            return true;
    return false;
}

static uint64_t number_in(Dwarf_Die *skeleton, unsigned name, unsigned older_name) {
    Dwarf_Attribute attribute;
    Dwarf_Word value;
    bool has =
        dwarf_attr(skeleton, name, &attribute) || dwarf_attr(skeleton, older_name, &attribute);
    return has && dwarf_formudata(&attribute, &value) == 0 ? value : 0;
}

static bool open_in(struct split_unit *unit, const struct split_package *package,
                    const struct debug_sections *d, Dwarf_Die *skeleton) {
    uint64_t id;
    if (!package->sections || package->file->info.big_endian != (BYTE_ORDER == BIG_ENDIAN) ||
        dwarf_cu_info(skeleton->cu, NULL, NULL, NULL, NULL, &id, NULL, NULL) != 0)
        return false;
    struct cursor parts[PART_COUNT] = {
        [ADDR] = slice(debug_sections_bytes(d, "addr"),
                       number_in(skeleton, DW_AT_addr_base, DW_AT_GNU_addr_base), SIZE_MAX),
        [RANGES] =
            slice(debug_sections_bytes(d, "ranges"),
                  number_in(skeleton, DW_AT_GNU_ranges_base, DW_AT_GNU_ranges_base), SIZE_MAX)};
    for (size_t part = 0; part < PART_COUNT; part++)
        if (sources[part].split_name)
            parts[part] = debug_sections_bytes(package->sections, sources[part].split_name);
    struct cursor index = debug_sections_bytes(package->sections, "cu_index");
    if (index.size && !narrow_to_unit(index, id, parts))
        return false;
    if (!open_parts(unit, parts, id))
        return false;
    if (dwarf_lowpc(skeleton, &unit->base_address) != 0)
        unit->base_address = 0;
    return true;
}

static void open_package(struct split_package *package, const char *path) {
    struct error ignored;
    package->file = binary_open(path, &ignored);
    package->sections = package->file ? debug_sections_open_split(package->file) : NULL;
}

static void seek_package(struct split_package *package, struct binary *b,
                         const struct debug_sections *d) {
    struct arena arena = {0};
    path_list paths = {0};
    const struct binary *owners[] = {b, d->file};
    for (size_t i = 0; i < COUNT_OF(owners); i++)
        binary_list_places(owners[i],
                           arena_printf(&arena, "%s.dwp", text_base_name(owners[i]->info.path)),
                           &arena, &paths);
    for (size_t i = 0; i < paths.count && !package->file; i++)
        open_package(package, paths.items[i]);
    package->was_sought = true;
    VEC_FREE(&paths);
    arena_free(&arena);
}

const char *split_unit_file_name(Dwarf_Die *skeleton) {
    Dwarf_Attribute attribute;
    bool has = dwarf_attr(skeleton, DW_AT_dwo_name, &attribute) ||
               dwarf_attr(skeleton, DW_AT_GNU_dwo_name, &attribute);
    const char *name = has ? dwarf_formstring(&attribute) : NULL;
    return name ? name : "";
}

bool split_unit_open(struct split_unit *unit, struct split_package *package, struct binary *b,
                     const struct debug_sections *d, Dwarf_Die *skeleton) {
    *unit = (struct split_unit){0};
    if (!package->was_sought)
        seek_package(package, b, d);
    bool is_open = open_in(unit, package, d, skeleton);
    struct arena arena = {0};
    path_list paths = {0};
    Dwarf_Attribute attribute;
    const char *name = split_unit_file_name(skeleton);
    const char *folder = dwarf_formstring(dwarf_attr(skeleton, DW_AT_comp_dir, &attribute));
    if (!is_open) {
        if (folder && *name != '/')
            VEC_PUSH(&paths, arena_printf(&arena, "%s/%s", folder, name));
        binary_list_places(b, name, &arena, &paths);
        binary_list_places(b, text_base_name(name), &arena, &paths);
    }
    for (size_t i = 0; i < paths.count && !is_open; i++) {
        split_unit_close(unit);
        open_package(&unit->own_file, paths.items[i]);
        is_open = open_in(unit, &unit->own_file, d, skeleton);
    }
    if (!is_open)
        split_unit_close(unit);
    VEC_FREE(&paths);
    arena_free(&arena);
    return is_open;
}

void split_unit_close(struct split_unit *unit) {
    dwarf_end(unit->dwarf);
    elf_end(unit->elf);
    free(unit->image);
    split_package_close(&unit->own_file);
    *unit = (struct split_unit){0};
}

void split_package_close(struct split_package *package) {
    debug_sections_close(package->sections);
    binary_close(package->file);
}
