/* Annotated source files in the layout of cg_annotate from Valgrind 3.21 on. */
#include "compat/scripts/modern.h"

#include <inttypes.h>

/* What became of a cost. */
enum fate {
    ANNOTATED,
    LINE_UNKNOWN,
    NOT_IDENTICAL,
    UNREADABLE,
    BELOW_THRESHOLD,
    FILE_UNKNOWN,
    FATES
};

static const char *const fate_labels[FATES] = {
    "  annotated: files known & above threshold & readable, line numbers known",
    "  annotated: files known & above threshold & readable, line numbers unknown",
    "unannotated: files known & above threshold & two or more non-identical",
    "unannotated: files known & above threshold & unreadable ",
    "unannotated: files known & below threshold",
    "unannotated: files unknown",
};

/* The files that --mod-filename gave one name. */
struct originals {
    name_list names;
    FILE *first;
    struct timespec oldest;
};

static bool is_later(struct timespec a, struct timespec b) {
    return a.tv_sec != b.tv_sec ? a.tv_sec > b.tv_sec : a.tv_nsec > b.tv_nsec;
}

static bool same_contents(FILE *a, FILE *b) {
    int c, d;
    do {
        c = getc(a);
        d = getc(b);
    } while (c == d && c != EOF);
    rewind(a);
    return c == d;
}

static enum fate open_originals(const struct sheet *sheet, struct originals *o) {
    enum fate fate = ANNOTATED;
    for (size_t i = 0; i < o->names.count; i++) {
        struct timespec modified;
        FILE *source = source_open(sheet_text(sheet, o->names.items[i]), &modified);
        if (!source)
            return UNREADABLE;
        if (!o->first || is_later(o->oldest, modified))
            o->oldest = modified;
        if (!o->first) {
            o->first = source;
            continue;
        }
        fate = same_contents(o->first, source) ? fate : NOT_IDENTICAL;
        fclose(source);
    }
    return fate;
}

static void list_originals(const struct sheet *sheet, const struct originals *o, const char *lead) {
    for (size_t i = 0; i < o->names.count; i++)
        layout_format("%s- %s\n", lead, sheet_text(sheet, o->names.items[i]));
}

static void warn_of_newer_sources(const struct sheet *sheet, const struct originals *o) {
    for (size_t i = 0; i < sheet->inputs.count; i++) {
        const struct sheet_input *input = &sheet->inputs.items[i];
        if (!input->modified.tv_sec || !is_later(o->oldest, input->modified))
            continue;
        layout_open_warning();
        layout_format("@ Original source files are all newer than data file '%s':\n", input->path);
        list_originals(sheet, o, "@ ");
        puts("@ Annotations may not be correct.");
        layout_warning_rule();
        putchar('\n');
    }
}

static void print_line(void *columns, uint32_t line, const int64_t *costs, char *text) {
    (void)line;
    size_t length = strcspn(text, "\n");
    text[length - (length && text[length - 1] == '\r')] = '\0';
    columns_print_costs(columns, costs, NULL);
    layout_text(text);
    putchar('\n');
}

static void print_annotations(const struct modern *m, const struct table *lines, FILE *source,
                              const char *path) {
    struct modern_columns columns = {.modern = m};
    for (size_t i = 0; i < lines->count; i++)
        columns_fit(&columns, table_values(lines, i), NULL);
    columns_print_events(&columns, "");
    if (line_number_at(lines, 0) == 0) {
        columns_print_costs(&columns, table_values(lines, 0), NULL);
        puts("<unknown (line 0)>\n");
        if (lines->count == 1)
            return;
    }
    size_t printed =
        excerpt_print(&(struct excerpt){source, lines, m->context, false, print_line, &columns});
    putchar('\n');
    if (printed == lines->count)
        return;
    for (size_t i = printed; i < lines->count; i++) {
        columns_print_costs(&columns, table_values(lines, i), NULL);
        printf("<bogus line %" PRIu32 ">\n", line_number_at(lines, i));
    }
    putchar('\n');
    layout_open_warning();
    layout_format("@@ Information recorded about lines past the end of '%s'.\n", path);
    layout_warning_rule();
    putchar('\n');
}

static enum fate print_file(const struct modern *m, str_id file, const struct buckets *origins) {
    struct sheet *sheet = m->sheet;
    struct originals o = {0};
    for (size_t i = 0; i < buckets_size(origins, file.index); i++) {
        const struct origin_key *origin =
            table_key(&sheet->origins, buckets_items(origins, file.index)[i]);
        VEC_PUSH(&o.names, origin->original);
    }
    VEC_SORT_WITH(&o.names, sheet_compare_texts, sheet);
    layout_rule();
    layout_format("-- Annotated source file: %s\n", sheet_text(sheet, file));
    layout_rule();
    enum fate fate = open_originals(sheet, &o);
    if (fate == ANNOTATED) {
        warn_of_newer_sources(sheet, &o);
        struct table lines = sheet_file_lines(sheet, file);
        print_annotations(m, &lines, o.first, sheet_text(sheet, o.names.items[0]));
        table_free(&lines);
    } else {
        printf("Unannotated because %s:\n",
               fate == UNREADABLE ? "one or more of these original files are unreadable"
                                  : "two or more of these original files are not identical");
        list_originals(sheet, &o, "");
        putchar('\n');
    }
    if (o.first)
        fclose(o.first);
    VEC_FREE(&o.names);
    return fate;
}

static void print_fates(const struct modern *m, const enum fate *fates) {
    const struct sheet *sheet = m->sheet;
    int64_t sums[FATES][PROFILE_MAX_EVENTS] = {0};
    for (size_t i = 0; i < sheet->lines.count; i++) {
        const struct line_key *key = table_key(&sheet->lines, i);
        enum fate fate = fates[key->file.index];
        costs_add(sums[fate == ANNOTATED && !key->line ? LINE_UNKNOWN : fate],
                  table_values(&sheet->lines, i), sheet->event_count);
    }
    struct modern_columns columns = {.modern = m};
    for (size_t fate = 0; fate < FATES; fate++)
        columns_fit(&columns, sums[fate], NULL);
    layout_heading("-- Annotation summary");
    columns_print_events(&columns, "");
    for (size_t fate = 0; fate < FATES; fate++) {
        columns_print_costs(&columns, sums[fate], NULL);
        puts(fate_labels[fate]);
    }
    putchar('\n');
}

void modern_print_sources(const struct modern *m, name_list *files) {
    struct sheet *sheet = m->sheet;
    str_id unknown = strings_intern(&sheet->strings, UNKNOWN_NAME, strlen(UNKNOWN_NAME));
    size_t name_count = sheet->strings.texts.count;
    enum fate *fates = xcalloc(name_count, sizeof *fates);
    for (size_t i = 0; i < name_count; i++)
        fates[i] = i == unknown.index ? FILE_UNKNOWN : BELOW_THRESHOLD;
    struct buckets origins = buckets_of_table(&sheet->strings.arena, &sheet->origins,
                                              offsetof(struct origin_key, file), name_count);
    VEC_SORT_WITH(files, sheet_compare_texts, sheet);
    for (size_t i = 0; i < files->count; i++)
        if (files->items[i].index != unknown.index)
            fates[files->items[i].index] = print_file(m, files->items[i], &origins);
    print_fates(m, fates);
    free(fates);
}
