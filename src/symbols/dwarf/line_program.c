#include "symbols/dwarf/line_program.h"

#include <dwarf.h>
#include <string.h>

struct header_reader {
    struct cursor c;
    const struct debug_sections *sections;
    size_t offset_size;
};

struct field {
    const char *text;
    uint64_t number;
};

static const char *string_in(struct cursor section, uint64_t offset) {
    cursor_take(&section, offset);
    return cursor_string(&section);
}

static struct field read_field(struct header_reader *r, uint64_t form) {
    static const uint8_t widths[] = {
        [DW_FORM_data1] = 1, [DW_FORM_data2] = 2, [DW_FORM_data4] = 4, [DW_FORM_data8] = 8};
    struct cursor *c = &r->c;
    struct field field = {0};
    if (form < COUNT_OF(widths) && widths[form])
        field.number = cursor_uint(c, widths[form]);
    else if (form == DW_FORM_udata)
        field.number = cursor_varint(c);
    else if (form == DW_FORM_string)
        field.text = cursor_string(c);
    else if (form == DW_FORM_line_strp || form == DW_FORM_strp)
        field.text = string_in(form == DW_FORM_strp ? r->sections->str : r->sections->line_str,
                               cursor_uint(c, r->offset_size));
    else if (form == DW_FORM_data16 || form == DW_FORM_block)
        cursor_take(c, form == DW_FORM_block ? cursor_varint(c) : 16);
    else
        c->failed = true;
    return field;
}

/* DWARF 5's list of folders or of files, which describes its own columns. */
static void read_entries(struct header_reader *r, struct line_program *p, bool are_folders) {
    struct {
        uint64_t content, form;
    } columns[UINT8_MAX];
    size_t column_count = cursor_uint(&r->c, 1);
    for (size_t i = 0; i < column_count; i++) {
        columns[i].content = cursor_varint(&r->c);
        columns[i].form = cursor_varint(&r->c);
    }
    for (uint64_t left = cursor_varint(&r->c); left && column_count && !r->c.failed; left--) {
        struct line_file entry = {.name = ""};
        for (size_t i = 0; i < column_count; i++) {
            struct field field = read_field(r, columns[i].form);
            if (columns[i].content == DW_LNCT_path && field.text)
                entry.name = field.text;
            else if (columns[i].content == DW_LNCT_directory_index)
                entry.folder = field.number;
        }
        if (are_folders)
            VEC_PUSH(&p->folders, entry.name);
        else
            VEC_PUSH(&p->files, entry);
    }
}

/* Before DWARF 5, folder 0 is implied and files count from 1. */
static void read_old_entries(struct cursor *c, struct line_program *p) {
    VEC_PUSH(&p->folders, p->build_folder);
    for (const char *name; (name = cursor_string(c)) && *name;)
        VEC_PUSH(&p->folders, name);
    VEC_PUSH(&p->files, (struct line_file){.name = ""});
    for (const char *name; (name = cursor_string(c)) && *name;) {
        VEC_PUSH(&p->files, (struct line_file){.name = name, .folder = cursor_varint(c)});
        cursor_varint(c); /* time */
        cursor_varint(c); /* size */
    }
}

static bool read_header(struct header_reader *r, struct line_program *p) {
    struct cursor *c = &r->c;
    uint64_t length = cursor_initial_length(c, &r->offset_size);
    if (length > cursor_left(c))
        return false;
    c->size = c->pos + length;
    uint64_t version = cursor_uint(c, 2);
    cursor_take(c, version >= 5 ? 2 : 0); /* sizes of an address and a segment selector */
    uint64_t header_length = cursor_uint(c, r->offset_size);
    p->code = *c;
    cursor_take(&p->code, header_length);
    p->instruction_size = (uint8_t)cursor_uint(c, 1);
    cursor_take(c, version >= 4 ? 1 : 0); /* operations in an instruction, for VLIW */
    p->starts_as_statement = cursor_uint(c, 1);
    p->line_base = (int8_t)cursor_uint(c, 1);
    p->line_range = (uint8_t)cursor_uint(c, 1);
    p->first_special = (uint8_t)cursor_uint(c, 1);
    if (version < 2 || version > 5 || !p->line_range || !p->first_special)
        return false;
    p->operand_counts = cursor_take(c, p->first_special - 1U);
    p->version = (uint8_t)version;
    if (version >= 5) {
        read_entries(r, p, true);
        read_entries(r, p, false);
    } else {
        read_old_entries(c, p);
    }
    return !c->failed;
}

void line_program_open(struct line_program *p, const struct debug_sections *d, Dwarf_Die *unit) {
    Dwarf_Attribute attribute;
    const char *folder = dwarf_formstring(dwarf_attr(unit, DW_AT_comp_dir, &attribute));
    *p = (struct line_program){.build_folder = folder ? folder : ""};
    struct header_reader r = {.c = d->line, .sections = d};
    Dwarf_Word offset;
    if (dwarf_formudata(dwarf_attr(unit, DW_AT_stmt_list, &attribute), &offset) != 0 || !r.c.data ||
        !cursor_take(&r.c, offset) || !read_header(&r, p)) {
        p->files.count = 0;
        p->code = (struct cursor){0};
    }
}

void line_program_close(struct line_program *p) {
    VEC_FREE(&p->folders);
    VEC_FREE(&p->files);
    arena_free(&p->arena);
}

const char *line_program_join(struct line_program *p, const char *folder, const char *name) {
    if (*name == '/' || !*folder)
        return name;
    while (name[0] == '.' && name[1] == '/')
        name += 2;
    return arena_printf(&p->arena, "%s%s%s", folder, folder[strlen(folder) - 1] == '/' ? "" : "/",
                        name);
}

const char *line_program_path(struct line_program *p, uint64_t file) {
    if (file >= p->files.count || !*p->files.items[file].name)
        return "";
    struct line_file *f = &p->files.items[file];
    if (!f->path) {
        const char *folder = f->folder < p->folders.count ? p->folders.items[f->folder] : "";
        f->path = line_program_join(p, folder, f->name);
        if (strcmp(folder, p->build_folder) != 0)
            f->path = line_program_join(p, p->build_folder, f->path);
    }
    return f->path;
}

const char *line_program_verbatim_path(struct line_program *p, uint64_t file) {
    if (file >= p->files.count)
        return "";
    const struct line_file *f = &p->files.items[file];
    const char *path = f->name,
               *folder = f->folder < p->folders.count ? p->folders.items[f->folder] : "";
    /* Before DWARF 5, folder 0 is the build folder itself and not a path within it. */
    if (*path && *path != '/' && *folder && (f->folder || p->version >= 5))
        path = arena_printf(&p->arena, "%s/%s", folder, path);
    if (*path && *path != '/' && *p->build_folder)
        path = arena_printf(&p->arena, "%s/%s", p->build_folder, path);
    return path;
}

/* The next three return whether the operation makes a row. */

static bool run_extended(struct cursor *c, struct program_row *row) {
    uint64_t length = cursor_varint(c);
    struct cursor body = *c;
    if (!length || !cursor_take(c, length))
        return false;
    uint64_t operation = cursor_uint(&body, 1);
    if (operation == DW_LNE_set_address && length <= 9)
        row->address = cursor_uint(&body, length - 1);
    row->ends_sequence = operation == DW_LNE_end_sequence;
    return row->ends_sequence;
}

static bool run_standard(const struct line_program *p, struct cursor *c, unsigned operation,
                         struct program_row *row) {
    switch (operation) {
    case DW_LNS_copy:
        return true;
    case DW_LNS_advance_pc:
        row->address += cursor_varint(c) * p->instruction_size;
        break;
    case DW_LNS_advance_line:
        row->line += (uint32_t)cursor_signed_varint(c);
        break;
    case DW_LNS_set_file:
        row->file = cursor_varint(c);
        break;
    case DW_LNS_negate_stmt:
        row->is_statement = !row->is_statement;
        break;
    case DW_LNS_const_add_pc:
        row->address += (uint64_t)((255 - p->first_special) / p->line_range) * p->instruction_size;
        break;
    case DW_LNS_fixed_advance_pc:
        row->address += cursor_uint(c, 2);
        break;
    default:
        for (unsigned i = 0; i < p->operand_counts[operation - 1]; i++)
            cursor_varint(c);
    }
    return false;
}

static bool run_operation(const struct line_program *p, struct cursor *c, struct program_row *row) {
    unsigned operation = c->data[c->pos++];
    if (operation == 0)
        return run_extended(c, row);
    if (operation < p->first_special)
        return run_standard(p, c, operation, row);
    unsigned step = operation - p->first_special;
    row->address += (uint64_t)(step / p->line_range) * p->instruction_size;
    row->line += (uint32_t)(p->line_base + (int)(step % p->line_range));
    return true;
}

void line_program_run(const struct line_program *p, const struct binary *b, program_visitor *visit,
                      void *context) {
    const struct program_row initial = {
        .file = 1, .line = 1, .is_statement = p->starts_as_statement};
    struct program_row row = initial;
    bool is_first = true, is_kept = false;
    for (struct cursor c = p->code; !c.failed && cursor_left(&c);) {
        if (!run_operation(p, &c, &row))
            continue;
        if (is_first)
            is_kept = binary_holds_code(b, row.address);
        if (is_kept)
            visit(context, &row);
        is_first = row.ends_sequence;
        if (row.ends_sequence)
            row = initial;
    }
}
