#include "symbols/dwarf/digest.h"

#include "base/table.h"
#include "base/text.h"
#include "symbols/demangle.h"
#include "symbols/dwarf/entries.h"
#include "symbols/dwarf/line_program.h"
#include "symbols/sort.h"

#include <dwarf.h>

/* A function that was inlined, or that has code of its own, in this unit. */
struct origin {
    Dwarf_Die entry;
    uint64_t address; /* of an out-of-line copy, or 0 */
    bool is_described;
    uint32_t name, decl_file, decl_line;
};

struct maker {
    struct binary *binary;
    struct scopes *scopes;
    struct line_program program;
    Dwarf_CU *unit;
    int language;
    uint64_t base_address; /* see struct split_unit */
    uint32_t *file_texts;  /* by file number; 0 until needed */
    bool in_sequence;

    VEC(struct digest_row) rows;
    VEC(struct digest_row) ends; /* of sequences */
    span_list spans;
    VEC(struct digest_call) calls; /* `name` is an index into `origins` until they are described */
    struct buffer text;

    VEC(struct labelled_range) pieces; /* of the code of inlined calls */
    VEC(struct origin) origins;
    struct table origin_rows; /* by the entry's address in memory */
};

static uint32_t add_text(struct maker *m, const char *text, size_t length) {
    if (!length)
        return 0;
    uint32_t offset = (uint32_t)m->text.count;
    buffer_append(&m->text, text, length);
    buffer_append(&m->text, "", 1);
    return offset;
}

static uint32_t file_text(struct maker *m, uint64_t file) {
    if (file >= m->program.files.count)
        return 0;
    if (!m->file_texts[file]) {
        const char *path = line_program_path(&m->program, file);
        m->file_texts[file] = add_text(m, path, strlen(path));
    }
    return m->file_texts[file];
}

/* Like Callgrind, keeps the last of the rows at an address, be it a statement or not. */
static void add_row(void *context, const struct program_row *row) {
    struct maker *m = context;
    if (m->in_sequence && m->rows.items[m->rows.count - 1].address == row->address)
        m->rows.count--;
    m->in_sequence = !row->ends_sequence;
    if (row->ends_sequence)
        VEC_PUSH(&m->ends, (struct digest_row){.address = row->address});
    else
        VEC_PUSH(&m->rows, (struct digest_row){row->address, file_text(m, row->file), row->line});
}

static void read_rows(struct maker *m) {
    line_program_run(&m->program, m->binary, add_row, m);
    /* Ends go first, so that a sequence that starts where another ends wins the address. */
    for (size_t i = 0; i < m->rows.count; i++)
        VEC_PUSH(&m->ends, m->rows.items[i]);
    VEC_SORT_BY_ADDRESS(&m->ends);
    m->rows.count = 0;
    struct digest_row last = {0};
    for (size_t i = 0; i < m->ends.count; i++) {
        struct digest_row row = m->ends.items[i];
        bool is_overridden = i + 1 < m->ends.count && m->ends.items[i + 1].address == row.address;
        if (!is_overridden && (row.file != last.file || row.line != last.line))
            VEC_PUSH(&m->rows, last = row);
    }
}

static uint64_t number_of(Dwarf_Attribute *attribute) {
    Dwarf_Word value;
    return dwarf_formudata(attribute, &value) == 0 ? value : 0;
}

static bool find_origin(struct maker *m, Dwarf_Die *entry, uint32_t *row) {
    Dwarf_Attribute link;
    Dwarf_Die origin;
    if (!entry_follow(dwarf_attr(entry, DW_AT_abstract_origin, &link), &origin))
        return false;
    *row = table_intern(&m->origin_rows, &origin.addr);
    if (*row == m->origins.count)
        VEC_PUSH(&m->origins, (struct origin){.entry = origin});
    return true;
}

/* A list of ranges goes on after 2 or more, and leaves its base 0 only if it set none itself. */
static ptrdiff_t next_range(const struct maker *m, Dwarf_Die *entry, ptrdiff_t at, Dwarf_Addr *base,
                            Dwarf_Addr *start, Dwarf_Addr *end) {
    at = dwarf_ranges(entry, at, base, start, end);
    if (at > 1 && !*base) {
        *start += m->base_address;
        *end += m->base_address;
    }
    return at;
}

static bool visit_call(struct maker *m, Dwarf_Die *entry, uint32_t *call) {
    uint32_t origin;
    if (!find_origin(m, entry, &origin))
        return true;
    Dwarf_Attribute attribute;
    Dwarf_Attribute *file = dwarf_attr(entry, DW_AT_call_file, &attribute);
    struct digest_call made = {*call, origin,
                               .call_file = file ? file_text(m, number_of(file)) : 0};
    made.call_line = (uint32_t)number_of(dwarf_attr(entry, DW_AT_call_line, &attribute));
    VEC_PUSH(&m->calls, made);
    *call = (uint32_t)m->calls.count;
    Dwarf_Addr base, start, end;
    for (ptrdiff_t at = 0; (at = next_range(m, entry, at, &base, &start, &end)) > 0;)
        if (start < end)
            VEC_PUSH(&m->pieces, (struct labelled_range){start, end, *call});
    return true;
}

static bool visit_function(struct maker *m, Dwarf_Die *entry) {
    Dwarf_Addr base, start, end;
    uint32_t origin;
    if (next_range(m, entry, 0, &base, &start, &end) <= 0)
        return !dwarf_hasattr(entry, DW_AT_declaration); /* it may enclose a lambda's code */
    if (!binary_holds_code(m->binary, start))
        return false;
    if (find_origin(m, entry, &origin) && !m->origins.items[origin].address)
        m->origins.items[origin].address = start;
    return true;
}

static bool visit_entry(void *context, Dwarf_Die *entry, int tag, uint32_t *call) {
    switch (tag) {
    case DW_TAG_inlined_subroutine:
        return visit_call(context, entry, call);
    case DW_TAG_subprogram:
        *call = 0;
        return visit_function(context, entry);
    case DW_TAG_lexical_block:
    case DW_TAG_try_block:
    case DW_TAG_catch_block:
    case DW_TAG_namespace:
    case DW_TAG_module:
    case DW_TAG_class_type:
    case DW_TAG_structure_type:
    case DW_TAG_union_type:
    case DW_TAG_enumeration_type:
        return true;
    default:
        return false;
    }
}

static bool is_fortran(int language) {
    return language == DW_LANG_Fortran77 || language == DW_LANG_Fortran90 ||
           language == DW_LANG_Fortran95 || language == DW_LANG_Fortran03 ||
           language == DW_LANG_Fortran08;
}

static bool is_ada(int language) {
    return language == DW_LANG_Ada83 || language == DW_LANG_Ada95;
}

/* GCC gives no linkage name to a function that is local to its file. */
static const char *symbol_of(struct maker *m, struct origin *o) {
    const char *linkage_name = entry_linkage_name(&o->entry);
    if (linkage_name)
        return linkage_name;
    const struct code_range *copy = o->address ? binary_range_at(m->binary, o->address) : NULL;
    bool is_own = copy && copy->start == o->address && !*binary_range_folded_names(m->binary, copy);
    return is_own ? copy->symbol : NULL;
}

/* Spells the name as the function's own symbol would be shown, so that reports can join the two. */
static uint32_t name_text(struct maker *m, struct origin *o) {
    const char *symbol = symbol_of(m, o), *plain = entry_text(&o->entry, DW_AT_name);
    bool is_mangled = symbol && symbol_is_mangled(symbol);
    if (is_mangled && m->language == DW_LANG_Rust)
        return add_text(m, symbol, strlen(symbol));
    if (is_mangled || (symbol && is_fortran(m->language)))
        return add_text(m, symbol, symbol_stem_length(symbol));
    if (plain && (language_is_c(m->language) || is_fortran(m->language) || is_ada(m->language) ||
                  m->language == DW_LANG_Go))
        return add_text(m, plain, strlen(plain));
    struct buffer name = {0};
    scopes_qualify(m->scopes, &o->entry, &name);
    uint32_t text = add_text(m, name.items, name.count);
    buffer_free(&name);
    return text;
}

static uint32_t decl_file_text(struct maker *m, Dwarf_Die *entry) {
    Dwarf_Attribute attribute;
    if (!entry_attribute(entry, DW_AT_decl_file, &attribute))
        return 0;
    if (attribute.cu == m->unit)
        return file_text(m, number_of(&attribute));
    /* After LTO or dwz the number is from another unit's table. */
    Dwarf_Die unit;
    Dwarf_Files *files;
    if (!dwarf_cu_die(attribute.cu, &unit, NULL, NULL, NULL, NULL, NULL, NULL) ||
        dwarf_getsrcfiles(&unit, &files, NULL) != 0)
        return 0;
    const char *path = dwarf_filesrc(files, number_of(&attribute), NULL, NULL);
    if (!path)
        return 0;
    const char *folder = dwarf_formstring(dwarf_attr(&unit, DW_AT_comp_dir, &attribute));
    folder = folder ? folder : m->program.build_folder;
    if (!text_starts_with(path, folder))
        path = line_program_join(&m->program, folder, path);
    return add_text(m, path, strlen(path));
}

static void describe_calls(struct maker *m) {
    for (size_t i = 0; i < m->calls.count; i++) {
        struct digest_call *call = &m->calls.items[i];
        struct origin *o = &m->origins.items[call->name];
        if (!o->is_described) {
            Dwarf_Attribute line;
            Dwarf_Die declarer = scopes_declarer(m->scopes, &o->entry);
            o->is_described = true;
            o->name = name_text(m, o);
            o->decl_file = decl_file_text(m, &declarer);
            o->decl_line = (uint32_t)number_of(entry_attribute(&declarer, DW_AT_decl_line, &line));
        }
        call->name = o->name;
        call->decl_file = o->decl_file;
        call->decl_line = o->decl_line;
    }
}

/* Go does not say where an inlined function was declared, but its code tells the file. */
static void fill_decl_files(struct maker *m) {
    struct digest_call *calls = m->calls.items;
    for (size_t i = 0; i < m->calls.count; i++)
        if (calls[i].parent && !calls[calls[i].parent - 1].decl_file)
            calls[calls[i].parent - 1].decl_file = calls[i].call_file;
    for (size_t i = 0; i < m->spans.count; i++) {
        const struct labelled_span *span = &m->spans.items[i];
        size_t rows = span->label && !calls[span->label - 1].decl_file
                          ? VEC_COUNT_UP_TO(&m->rows, span->address)
                          : 0;
        if (rows)
            calls[span->label - 1].decl_file = m->rows.items[rows - 1].file;
    }
}

#define APPEND_AND_FREE(out, vec)                                                                  \
    ((vec)->count ? buffer_append(out, (vec)->items, (vec)->count * sizeof *(vec)->items)          \
                  : (void)0,                                                                       \
     VEC_FREE(vec))

static void write_and_free(struct maker *m, struct buffer *out) {
    while (m->text.count % 8)
        buffer_append(&m->text, "", 1);
    struct digest_header header = {(uint32_t)m->rows.count, (uint32_t)m->spans.count,
                                   (uint32_t)m->calls.count, (uint32_t)m->text.count};
    buffer_append(out, &header, sizeof header);
    APPEND_AND_FREE(out, &m->rows);
    APPEND_AND_FREE(out, &m->spans);
    APPEND_AND_FREE(out, &m->calls);
    APPEND_AND_FREE(out, &m->text);
    VEC_FREE(&m->ends);
    VEC_FREE(&m->pieces);
    VEC_FREE(&m->origins);
    table_free(&m->origin_rows);
    free(m->file_texts);
    line_program_close(&m->program);
}

static void read_calls(struct maker *m, Dwarf_Die *unit) {
    m->unit = unit->cu;
    m->language = dwarf_srclang(unit);
    entries_walk(unit, visit_entry, m);
    describe_calls(m);
    /* Children follow their parents, and compilers do not always nest the pieces exactly. */
    m->spans = spans_make(m->pieces.items, m->pieces.count);
    if (m->language == DW_LANG_Go)
        fill_decl_files(m);
}

static void read_split_calls(struct maker *m, struct digest_source *source, Dwarf_Die *skeleton) {
    struct split_unit unit;
    if (!split_unit_open(&unit, &source->package, m->binary, source->sections, skeleton)) {
        if (!source->missing_unit)
            source->missing_unit = split_unit_file_name(skeleton);
        return;
    }
    m->base_address = unit.base_address;
    m->scopes = scopes_new(); /* they hold pointers into the unit */
    read_calls(m, &unit.top);
    scopes_free(m->scopes);
    split_unit_close(&unit);
}

bool digest_make(struct buffer *out, struct digest_source *source, uint64_t offset) {
    struct maker m = {.binary = source->binary,
                      .scopes = source->scopes,
                      .origin_rows = table_make(sizeof(void *), 0)};
    buffer_append(&m.text, "", 1);
    Dwarf_Die top, split;
    uint8_t type = DW_UT_compile;
    if (dwarf_offdie(source->sections->dwarf, offset, &top) &&
        dwarf_cu_info(top.cu, NULL, &type, NULL, &split, NULL, NULL, NULL) == 0) {
        line_program_open(&m.program, source->sections, &top);
        m.file_texts = xcalloc(m.program.files.count + 1, sizeof *m.file_texts);
        read_rows(&m);
        if (type == DW_UT_skeleton && !split.addr)
            read_split_calls(&m, source, &top);
        else
            read_calls(&m, type == DW_UT_skeleton ? &split : &top);
    }
    write_and_free(&m, out);
    return type != DW_UT_skeleton;
}
