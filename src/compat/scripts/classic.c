#include "compat/scripts/classic.h"

#include "base/order/priority_queue.h"
#include "base/text.h"

enum { PERCENT_WIDTH = 9, LABEL_WIDTH = 18 };

static bool set_thresholds(struct classic *c, double limit, const char *other, struct error *err) {
    const char *first = c->options->threshold;
    if (!threshold_is_valid(first, limit)) {
        error_set_cause(err, "'%s' is not a value for --threshold", first);
        return error_set_remedy(err, "give a percentage from 0 to %g", limit);
    }
    for (size_t i = 0; i < c->sorted.count; i++)
        if (c->sorted.thresholds[i])
            first = other = "0";
    for (size_t i = 0; i < c->sorted.count; i++) {
        if (!c->sorted.thresholds[i])
            c->sorted.thresholds[i] = i ? other : first;
        c->thresholds[i] = strtod(c->sorted.thresholds[i], NULL);
    }
    return true;
}

FILE *classic_find_source(const struct classic *c, const char *name, const char **folder,
                          struct timespec *modified) {
    FILE *source = NULL;
    for (size_t i = 0; !source && i < c->folders.count; i++) {
        *folder = c->folders.items[i];
        char *path = xasprintf("%s%s", *folder, name);
        source = source_open(path, modified);
        free(path);
    }
    return source;
}

bool classic_has_source(const struct classic *c, const char *name) {
    const char *folder;
    struct timespec modified;
    FILE *source = classic_find_source(c, name, &folder, &modified);
    return source && fclose(source) == 0;
}

static bool find_user_files(struct classic *c, struct error *err) {
    for (size_t i = 0; i < c->user_file_count; i++) {
        const char *name = c->user_files[i];
        if (!classic_has_source(c, name)) {
            error_set_cause(err, "cannot find or read the source file %s", name);
            return error_set_remedy(err, "name the folder that holds it with --include=DIR");
        }
        VEC_PUSH(&c->files, strings_intern(&c->sheet->strings, name, strlen(name)));
    }
    return true;
}

bool classic_prepare(struct classic *c, double threshold_limit, const char *other_threshold,
                     struct error *err) {
    VEC_PUSH(&c->folders, "");
    for (size_t i = 0; i < c->options->includes.count; i++) {
        const char *folder = c->options->includes.items[i];
        folder += *folder == '='; /* -I=DIR */
        VEC_PUSH(&c->folders, arena_printf(&c->sheet->strings.arena, "%s%s", folder,
                                           text_ends_with(folder, "/") ? "" : "/"));
    }
    return event_list_parse(&c->shown, c->sheet, "show", c->options->show, false, err) &&
           event_list_parse(&c->sorted, c->sheet, "sort", c->options->sort, true, err) &&
           set_thresholds(c, threshold_limit, other_threshold, err) && find_user_files(c, err);
}

void classic_free(struct classic *c) {
    VEC_FREE(&c->folders);
    VEC_FREE(&c->files);
}

size_t classic_written_count(const struct classic *c, const int64_t *costs) {
    size_t count = costs ? c->sheet->event_count : 0;
    while (c->dots_end_rows && count > 1 && !costs[count - 1])
        count--;
    return count;
}

struct widths classic_widths(const struct classic *c) {
    struct widths widths = {0};
    for (size_t event = 0; event < c->sheet->event_count; event++)
        widths.of_event[event] = (int)strlen(c->sheet->events[event]);
    return widths;
}

void classic_widen(const struct classic *c, struct widths *widths, const int64_t *costs) {
    for (size_t event = classic_written_count(c, costs); event--;) {
        int length = 1 + (costs[event] < 0); /* the sign takes part in the grouping */
        for (int64_t rest = costs[event] / 10; rest; rest /= 10)
            length++;
        length += (length - 1) / 3 + (c->options->show_percs ? PERCENT_WIDTH : 0);
        widths->of_event[event] = MAX(widths->of_event[event], length);
    }
}

void classic_print_events(const struct classic *c, const struct widths *widths, const char *rest) {
    for (size_t i = 0; i < c->shown.count; i++) {
        const char *name = c->sheet->events[c->shown.events[i]];
        layout_text(name);
        printf("%*s ", widths->of_event[c->shown.events[i]] - (int)strlen(name), "");
    }
    puts(rest);
}

void classic_print_costs(const struct classic *c, const struct widths *widths,
                         const int64_t *costs) {
    size_t written = classic_written_count(c, costs);
    for (size_t i = 0; i < c->shown.count; i++) {
        size_t event = c->shown.events[i];
        int64_t cost = event < written ? costs[event] : 0;
        char percent[40] = "";
        if (c->options->show_percs && cost) {
            int64_t total = c->totals ? c->totals[event] : 0;
            double share = total ? (double)cost * 100 / (double)total : 0;
            int decimals = share > -9.995 && share < 99.995 ? 2 : 1;
            snprintf(percent, sizeof percent, " (%5.*f%%)", decimals, share);
        } else if (c->options->show_percs) {
            memset(percent, ' ', PERCENT_WIDTH);
        }
        struct number_text count = event < written ? text_grouped(cost) : (struct number_text){"."};
        printf("%*s%s ", MAX(widths->of_event[event] - (int)strlen(percent), 0), count.text,
               percent);
    }
}

void classic_print_sum(const struct classic *c, const int64_t *costs, const char *label,
                       const char *note) {
    struct widths widths = classic_widths(c);
    classic_widen(c, &widths, costs);
    layout_rule();
    classic_print_events(c, &widths, "");
    layout_rule();
    classic_print_costs(c, &widths, costs);
    printf(" %s%s\n\n", label, note);
}

static void print_list(const char *label, const char *const *items, size_t count) {
    for (size_t i = 0; i < MAX(count, 1); i++) {
        printf("%-*s", LABEL_WIDTH, i ? "" : label);
        layout_text(count ? items[i] : "");
        putchar('\n');
    }
}

void classic_print_settings_and_totals(const struct classic *c, const char *totals_note) {
    layout_event_settings(c->sheet, &c->shown, &c->sorted);
    fputs("Thresholds:      ", stdout);
    for (size_t i = 0; i < c->sorted.count; i++)
        printf(" %.*s", (int)strcspn(c->sorted.thresholds[i], "%"), c->sorted.thresholds[i]);
    putchar('\n');
    print_list("Include dirs:", c->folders.items + 1, c->folders.count - 1);
    print_list("User annotated:", c->user_files, c->user_file_count);
    printf("Auto-annotation:  %s\n\n", c->options->annotate ? "on" : "off");
    classic_print_sum(c, c->totals, "PROGRAM TOTALS", totals_note);
}

const int64_t *classic_row_costs(const struct classic *c, uint32_t row) {
    bool has_costs = !c->calls || c->calls->rows.items[row].has_costs;
    return has_costs ? table_values(&c->sheet->rows, row) : NULL;
}

static int64_t rank_in(const struct classic *c, const int64_t *costs, size_t event) {
    int64_t cost = event < classic_written_count(c, costs) ? costs[event] : -1;
    /* cg_annotate also shows differences, in which a large fall counts as much as a rise. */
    return c->calls ? cost : llabs(cost);
}

int classic_compare(const struct classic *c, const int64_t *left, const int64_t *right) {
    int order = 0;
    for (size_t i = 0; !order && i < c->sorted.count; i++)
        order =
            COMPARE(rank_in(c, right, c->sorted.events[i]), rank_in(c, left, c->sorted.events[i]));
    return order;
}

/* The cost in the first event is kept beside the row, since it settles nearly every comparison. */
static int compare_rows(const void *left, const void *right, void *state) {
    const struct classic *c = state;
    const struct weighted *first = left, *second = right;
    if (first->weight != second->weight)
        return COMPARE(second->weight, first->weight);
    uint32_t a = first->item, b = second->item;
    int order = classic_compare(c, classic_row_costs(c, a), classic_row_costs(c, b));
    return order ? order : sheet_compare_names(c->sheet, a, b);
}

row_list classic_begin_table(const struct classic *c, struct widths *widths) {
    VEC(struct weighted) ranked = {0};
    *widths = classic_widths(c);
    for (uint32_t row = 0; row < c->sheet->rows.count; row++) {
        if (c->calls && !c->calls->rows.items[row].is_listed)
            continue;
        const int64_t *costs = classic_row_costs(c, row);
        int64_t rank = c->sorted.count ? rank_in(c, costs, c->sorted.events[0]) : 0;
        VEC_PUSH(&ranked, (struct weighted){rank, row});
        classic_widen(c, widths, costs);
    }
    VEC_SORT_WITH(&ranked, compare_rows, c);
    row_list rows = {0};
    for (size_t i = 0; i < ranked.count; i++)
        VEC_PUSH(&rows, ranked.items[i].item);
    VEC_FREE(&ranked);
    layout_rule();
    classic_print_events(c, widths, " file:function");
    layout_rule();
    return rows;
}

void classic_print_row_name(const struct classic *c, uint32_t row) {
    const struct row_key *key = sheet_row(c->sheet, row);
    layout_text(sheet_text(c->sheet, key->file));
    putchar(':');
    layout_text(sheet_text(c->sheet, key->function));
}

void classic_print_callee(const struct classic *c, uint32_t edge, const int64_t *values) {
    const struct edge_key *key = calls_edge(c->calls, edge);
    if (key->full_path.index)
        layout_format("%s:%s", profile_text(&c->calls->source->profile, key->full_path),
                      sheet_text(c->sheet, sheet_row(c->sheet, key->callee)->function));
    else
        classic_print_row_name(c, key->callee);
    printf(" (%sx)", text_grouped(values[ARC_CALLS]).text);
}
