#include "symbols/gprof/routines.h"

#include "base/io/cursor.h"
#include "base/io/input.h"
#include "base/text.h"
#include "symbols/internal.h"
#include "symbols/sort.h"

#include <ctype.h>
#include <elf.h>

void routines_init(struct routine_table *r) {
    *r = (struct routine_table){0};
    strings_init(&r->files);
}

void routines_free(struct routine_table *r) {
    VEC_FREE(&r->list);
    free(r->index.first);
    strings_free(&r->files);
    arena_free(&r->names);
}

static bool is_code(const struct section *section) {
    return (section->flags & SHF_EXECINSTR) && (section->flags & SHF_ALLOC);
}

const struct section *routines_section_at(const struct binary *b, uint64_t address) {
    const struct binary_info *info = binary_info(b);
    for (size_t i = 0; i < info->section_count; i++) {
        const struct section *section = &info->sections[i];
        if (is_code(section) && address - section->address < section->size)
            return section;
    }
    return NULL;
}

void routines_reindex(struct routine_table *r) {
    const struct gprof_routine *list = r->list.items;
    struct routine_index *index = &r->index;
    free(index->first);
    *index = (struct routine_index){0};
    if (r->list.count < 2)
        return;
    uint64_t span = list[r->list.count - 1].address - list[0].address;
    while (span >> index->shift >= 2 * r->list.count)
        index->shift++;
    index->slices = (span >> index->shift) + 1;
    index->first = xcalloc(index->slices + 1, sizeof *index->first);
    for (size_t i = 0; i < r->list.count; i++)
        index->first[((list[i].address - list[0].address) >> index->shift) + 1]++;
    for (size_t slice = 0; slice < index->slices; slice++)
        index->first[slice + 1] += index->first[slice];
}

uint32_t routines_find(const struct routine_table *r, uint64_t address) {
    const struct gprof_routine *list = r->list.items;
    size_t before = 0, count = r->list.count;
    if (!count || address < list[0].address)
        return NO_ROUTINE;
    uint64_t slice = (address - list[0].address) >> r->index.shift;
    if (slice < r->index.slices) {
        before = r->index.first[slice];
        count = r->index.first[slice + 1] - before;
    }
    before += count_up_to(list + before, count, sizeof *list, address);
    return address < list[before - 1].end ? (uint32_t)before - 1 : NO_ROUTINE;
}

void routines_filter(struct routine_table *r, const bool *keep) {
    uint32_t kept = 0;
    for (size_t i = 0; i < r->list.count; i++) {
        if (keep[i]) {
            r->list.items[kept] = r->list.items[i];
            r->list.items[kept].owner = kept;
            kept++;
        } else if (kept) {
            r->list.items[kept - 1].end = r->list.items[i].end;
        }
    }
    r->list.count = kept;
    routines_reindex(r);
}

/* Of the symbols at one address, the lowest wins. */
static unsigned alias_rank(const struct gprof_routine *routine) {
    unsigned underscores = routine->name[0] != '_' ? 0 : routine->name[1] != '_' ? 1 : 2;
    return routine->is_optional << 4 | routine->is_static << 3 | !routine->is_function << 2 |
           underscores;
}

static uint64_t end_of_code(const struct binary *b) {
    if (!b)
        return UINT64_MAX;
    const struct binary_info *info = binary_info(b);
    uint64_t end = 0;
    for (size_t i = 0; i < info->section_count; i++)
        if (is_code(&info->sections[i]))
            end = MAX(end, info->sections[i].address + info->sections[i].size);
    return end ? end : UINT64_MAX;
}

static void put_in_order(struct routine_table *r, const struct binary *b, bool keeps_aliases) {
    VEC_SORT_BY_ADDRESS(&r->list);
    struct gprof_routine *sorted = r->list.items;
    uint32_t count = 0;
    for (size_t i = 0; i < r->list.count; i++) {
        const struct gprof_routine *next = &sorted[i];
        bool is_alias = count && sorted[count - 1].address == next->address;
        if (keeps_aliases || !is_alias)
            sorted[count++] = *next;
        else if (alias_rank(next) < alias_rank(&sorted[count - 1]))
            sorted[count - 1] = *next;
        sorted[count - 1].has_alias = is_alias;
    }
    for (uint32_t i = 0; i < count; i++) {
        sorted[i].owner = i;
        sorted[i].end =
            i + 1 < count ? sorted[i + 1].address : MAX(sorted[i].address, end_of_code(b));
    }
    r->list.count = count;
    routines_reindex(r);
}

static void add(struct routine_table *r, struct gprof_routine routine) {
    routine.position = (uint32_t)r->list.count;
    VEC_PUSH(&r->list, routine);
}

/* GNU gprof takes a local symbol with no `$`, and no dot but in .N, .clone.N and .constprop.N. */
static bool is_plain_name(const char *name) {
    if (strchr(name, '$') || strstr(name, "__gnu_compiled"))
        return false;
    for (const char *at = name + strcspn(name, "."); *at;) {
        if (*at != '.')
            return false;
        if (text_starts_with(at, ".clone.") || text_starts_with(at, ".constprop."))
            at = strchr(at + 1, '.');
        size_t digits = strspn(++at, "0123456789");
        if (!digits && *at)
            return false;
        at += digits;
    }
    return true;
}

/* After a suffix, its check runs on into the next name of the string table. */
static bool gprof_takes_local(const struct section *names, const char *name) {
    for (int hops = 0; hops < 100 && is_plain_name(name); hops++) {
        size_t length = strlen(name);
        uintptr_t next = names ? (uintptr_t)name + length + 1 - (uintptr_t)names->bytes : 0;
        if (!names || next >= names->size || !strchr(name, '.'))
            return length || hops;
        name += length + 1;
    }
    return false;
}

static bool is_function_type(const struct binary_info *info, const struct symbol *symbol) {
    return symbol->type == STT_FUNC || (info->machine == EM_ARM && symbol->type == STT_ARM_TFUNC);
}

/* On 64-bit PowerPC's first ABI, a function's symbol names a descriptor that begins with the code's
 * address. By custom the code is called ".name". */
static bool follow_descriptor(struct routine_table *r, const struct binary *b,
                              const struct section *section, struct gprof_routine *routine) {
    const struct binary_info *info = binary_info(b);
    if (info->machine != EM_PPC64 || !section->bytes || strcmp(section->name, ".opd") != 0)
        return false;
    struct cursor c = {
        .data = section->bytes, .size = section->size, .big_endian = info->big_endian};
    cursor_take(&c, routine->address - section->address);
    uint64_t entry = cursor_uint(&c, 8);
    if (c.failed || !routines_section_at(b, entry))
        return false;
    routine->address = entry;
    routine->name = arena_printf(&r->names, ".%s", routine->name);
    return true;
}

static bool is_wanted(const struct gprof_routine *routine, const struct routine_rules *rules) {
    if (rules->drops_dotted && strchr(routine->name + (routine->name[0] == '.'), '.'))
        return false;
    return !routine->is_static ||
           (!rules->drops_statics && (routine->is_function || !rules->drops_non_functions));
}

static void add_symbol(struct routine_table *r, const struct binary *b, const struct symbol *symbol,
                       const struct section *names, const struct routine_rules *rules) {
    const struct binary_info *info = binary_info(b);
    struct gprof_routine routine = {.address = symbol->address,
                                    .name = symbol->name,
                                    .is_function = is_function_type(info, symbol) ||
                                                   symbol->type == STT_GNU_IFUNC,
                                    .is_static = symbol->binding == STB_LOCAL};
    /* The lowest bit tells Thumb or compressed MIPS code, and is no part of the address. */
    if (routine.is_function && (info->machine == EM_ARM || info->machine == EM_MIPS))
        routine.address &= ~(uint64_t)1;
    bool is_defined = symbol->section != SHN_UNDEF, is_in_code = false;
    if (is_defined && symbol->section < info->section_count) {
        const struct section *section = &info->sections[symbol->section];
        is_in_code =
            is_code(section) || (routine.is_function && follow_descriptor(r, b, section, &routine));
    }
    if (!is_wanted(&routine, rules) || symbol->type == STT_SECTION || symbol->type == STT_TLS)
        return;
    if (rules->is_bsd) {
        if (symbol->type != STT_GNU_IFUNC && routine.is_function)
            add(r, routine);
        return;
    }
    routine.is_optional = symbol->type == STT_GNU_IFUNC ||
                          (routine.is_static && !gprof_takes_local(names, routine.name));
    /* gprof lists every weak symbol that is not typed as data, such as data_start. */
    bool is_weak = is_defined && symbol->binding == STB_WEAK && symbol->type != STT_OBJECT;
    if ((is_in_code || is_weak) && (routine.is_function || !routine.is_optional))
        add(r, routine);
}

static void add_sections(struct routine_table *r, const struct binary_info *info) {
    for (size_t i = 0; i < info->section_count; i++)
        if (is_code(&info->sections[i]) && info->sections[i].size)
            add(r, (struct gprof_routine){.address = info->sections[i].address,
                                          .name = info->sections[i].name,
                                          .is_static = true,
                                          .is_optional = true});
}

bool routines_read_elf(struct routine_table *r, struct binary *b, const struct routine_rules *rules,
                       struct error *err) {
    const struct binary_info *info = binary_info(b);
    size_t count;
    const struct symbol *symbols = binary_symbols(b, SYMBOLS_STATIC, &count);
    if (!count)
        symbols = binary_symbols(b, SYMBOLS_DEBUG, &count);
    const struct section *names = binary_section(b, ".strtab");
    for (size_t i = 0; i < count; i++)
        add_symbol(r, b, &symbols[i], names, rules);
    size_t exported_count = 0;
    const struct symbol *exported =
        b->debug_is_mini ? binary_symbols(b, SYMBOLS_DYNAMIC, &exported_count) : NULL;
    for (size_t i = 0; i < exported_count; i++)
        add_symbol(r, b, &exported[i], names, rules);
    if (!r->list.count) {
        error_set_cause(err, "%s has no symbols for its code: it is stripped", info->path);
        return error_set_remedy(err, "name an unstripped copy of the same build, or link again "
                                     "without -s and do not run strip");
    }
    bool has_types = false;
    for (size_t i = 0; i < count; i++)
        has_types |= is_function_type(info, &symbols[i]);
    for (size_t i = 0; !has_types && i < r->list.count; i++)
        r->list.items[i].is_function = true;
    if (rules->names_sections)
        add_sections(r, info);
    put_in_order(r, b, rules->is_bsd);
    return true;
}

/* "ADDRESS [SIZE] TYPE NAME [MODULE]". Undefined symbols and nm's headings have no address. */
static void add_listed(struct routine_table *r, const char *line,
                       const struct routine_rules *rules) {
    static const char blanks[] = " \t";
    char *at;
    uint64_t address = strtoull(line, &at, 16);
    if (at == line || !isblank((unsigned char)*at))
        return;
    at += strspn(at, blanks);
    if (strcspn(at, blanks) > 1) {
        at += strcspn(at, blanks);
        at += strspn(at, blanks);
    }
    char type = *at;
    if (!type || !strchr("tTW", type) || !isblank((unsigned char)at[1]))
        return;
    at += 1 + strspn(at + 1, blanks);
    struct gprof_routine routine = {.address = address,
                                    .name = arena_strndup(&r->names, at, strcspn(at, "\t")),
                                    .is_function = true,
                                    .is_static = type == 't',
                                    .is_optional = type == 'W'};
    if (*at && is_wanted(&routine, rules))
        add(r, routine);
}

bool routines_read_listing(struct routine_table *r, const char *path, const struct binary *b,
                           const struct routine_rules *rules, struct error *err) {
    struct input in;
    if (!input_open(&in, path, err))
        return false;
    size_t length;
    for (const char *line; (line = input_line(&in, &length));)
        add_listed(r, line, rules);
    bool ok = input_ok(&in, err);
    input_close(&in);
    if (!ok)
        return false;
    if (!r->list.count) {
        error_set_cause(err, "%s lists no code symbols", path);
        return error_set_remedy(err, "give the output of nm, with lines like '0401136 T main'");
    }
    put_in_order(r, b, false);
    return true;
}
