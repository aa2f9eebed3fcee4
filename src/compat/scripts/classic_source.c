/* Annotated source files in the classic layout. */
#include "compat/scripts/classic.h"

#include <inttypes.h>

struct classic_listing {
    struct classic *classic;
    struct widths widths;
    struct table calls; /* from calls_from_file() */
    row_list order;     /* its rows, by line and then by the cost of the whole edge */
    size_t next_call;
    bool annotated_file, annotated_line;
    int64_t annotated[PROFILE_MAX_EVENTS];
};

static const struct line_call_key *call_at(const struct classic_listing *l, uint32_t row) {
    return table_key(&l->calls, row);
}

static int compare_calls(const void *left, const void *right, void *state) {
    const struct classic_listing *l = state;
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    const struct table *edges = &l->classic->calls->edges;
    int order = COMPARE(call_at(l, a)->line, call_at(l, b)->line);
    if (!order)
        order =
            classic_compare(l->classic, table_values(edges, call_at(l, a)->edge) + ARC_INCLUSIVE,
                            table_values(edges, call_at(l, b)->edge) + ARC_INCLUSIVE);
    return order ? order : COMPARE(a, b);
}

static void collect_calls(struct classic_listing *l, str_id file) {
    l->next_call = l->order.count = 0;
    if (!l->classic->calls)
        return;
    table_free(&l->calls);
    l->calls = calls_from_file(l->classic->calls, file, &l->classic->left_calls_out);
    for (uint32_t row = 0; row < l->calls.count; row++)
        VEC_PUSH(&l->order, row);
    VEC_SORT_WITH(&l->order, compare_calls, l);
}

static void print_line(void *state, uint32_t line, const int64_t *costs, char *text) {
    struct classic_listing *l = state;
    classic_print_costs(l->classic, &l->widths, costs);
    if (costs)
        costs_add(l->annotated, costs, l->classic->sheet->event_count);
    l->annotated_line |= costs != NULL;
    putchar(' ');
    layout_text(text);
    bool line_is_open = !strchr(text, '\n');
    for (; l->next_call < l->order.count; l->next_call++) {
        uint32_t row = l->order.items[l->next_call];
        if (call_at(l, row)->line > line)
            break;
        if (call_at(l, row)->line < line)
            continue;
        if (line_is_open)
            putchar('\n');
        line_is_open = false;
        classic_print_costs(l->classic, &l->widths, table_values(&l->calls, row) + ARC_INCLUSIVE);
        fputs(" => ", stdout);
        classic_print_callee(l->classic, call_at(l, row)->edge, table_values(&l->calls, row));
        putchar('\n');
    }
}

static void warn_of_newer_source(const char *name, const char *profile) {
    layout_open_warning();
    layout_format("@ Source file '%s' is more recent than input file '%s'.\n", name, profile);
    puts("@ Annotations may not be correct.");
    layout_warning_rule();
    putchar('\n');
}

static void print_lines_past_end(const struct classic_listing *l, const struct table *lines,
                                 size_t first, const char *name) {
    for (size_t i = first; i < lines->count; i++) {
        classic_print_costs(l->classic, &l->widths, table_values(lines, i));
        printf(" <bogus line %" PRIu32 ">\n", line_number_at(lines, i));
    }
    putchar('\n');
    layout_open_warning();
    layout_format("@@\n@@ Information recorded about lines past the end of '%s'.\n@@\n", name);
    puts(
        "@@ This is not the text that was compiled. Restore that, or build and profile again.\n@@");
    layout_warning_rule();
}

static void print_annotations(struct classic_listing *l, str_id file, const struct table *lines,
                              FILE *source) {
    struct classic *c = l->classic;
    const char *name = sheet_text(c->sheet, file);
    l->annotated_file = true;
    l->widths = classic_widths(c);
    for (size_t i = 0; i < lines->count; i++)
        classic_widen(c, &l->widths, table_values(lines, i));
    classic_print_events(c, &l->widths, "\n");
    collect_calls(l, file);
    size_t printed =
        excerpt_print(&(struct excerpt){source, lines, c->options->context, true, print_line, l});
    if (printed < lines->count)
        print_lines_past_end(l, lines, printed, name);
    putchar('\n');
    if (lines->count && line_number_at(lines, 0) == 0) {
        classic_print_costs(c, &l->widths, table_values(lines, 0));
        layout_format(" <counts for unidentified lines in %s>\n\n", name);
    }
}

/* Returns false if the file cannot be found. */
static bool print_file(struct classic_listing *l, str_id file, const char *chooser) {
    struct sheet *sheet = l->classic->sheet;
    const struct sheet_input *input = &sheet->inputs.items[0];
    const char *name = sheet_text(sheet, file), *folder;
    struct timespec modified;
    FILE *source = classic_find_source(l->classic, name, &folder, &modified);
    if (!source)
        return false;
    layout_rule();
    layout_format("-- %s-annotated source: %s%s%s\n", chooser, folder, *folder ? " + " : "", name);
    layout_rule();
    struct table lines = sheet_file_lines(sheet, file);
    if (table_find(&sheet->origins, &(struct origin_key){file, file}, &(uint32_t){0})) {
        if (input->modified.tv_sec && modified.tv_sec > input->modified.tv_sec)
            warn_of_newer_source(name, input->path);
        print_annotations(l, file, &lines, source);
    } else {
        layout_format("  No information has been collected for %s\n\n", name);
    }
    table_free(&lines);
    fclose(source);
    return true;
}

void classic_print_sources(struct classic *c) {
    struct classic_listing l = {.classic = c};
    struct table done = table_make(sizeof(str_id), 0);
    VEC(str_id) missing = {0};
    for (size_t i = 0; i < (c->options->annotate ? c->files.count : c->user_file_count); i++) {
        str_id file = c->files.items[i];
        if (strcmp(sheet_text(c->sheet, file), UNKNOWN_NAME) != 0 && table_add_new(&done, &file) &&
            !print_file(&l, file, i < c->user_file_count ? "User" : "Auto"))
            VEC_PUSH(&missing, file);
    }
    if (missing.count) {
        VEC_SORT_WITH(&missing, sheet_compare_texts, c->sheet);
        layout_heading("The following files chosen for auto-annotation could not be found:");
        for (size_t i = 0; i < missing.count; i++)
            layout_format("  %s\n", sheet_text(c->sheet, missing.items[i]));
        putchar('\n');
    }
    if (l.annotated_file)
        classic_print_sum(c, l.annotated_line ? l.annotated : NULL, "events annotated", "");
    VEC_FREE(&missing);
    table_free(&done);
    table_free(&l.calls);
    VEC_FREE(&l.order);
}
