#include "compat/scripts/modern.h"

#include "base/text.h"

struct count_cell {
    struct number_text count;
    char share[40], running[40];
};

static void format_share(char *text, size_t size, const char *before, int64_t cost, int64_t total,
                         char after) {
    if (total)
        snprintf(text, size, "%s%.1f%%%c", before, (double)cost * 100 / (double)total, after);
    else
        snprintf(text, size, "%sn/a%c", before, after);
}

static struct count_cell format_cell(const struct modern *m, size_t column, const int64_t *costs,
                                     const int64_t *running) {
    size_t event = m->shown.events[column];
    struct count_cell cell = {.count =
                                  costs ? text_grouped(costs[event]) : (struct number_text){"."}};
    if (!m->show_percs || !costs || (!running && !costs[event]))
        return cell;
    int64_t total = m->sheet->totals[event];
    format_share(cell.share, sizeof cell.share, " (", costs[event], total, running ? ',' : ')');
    if (running)
        format_share(cell.running, sizeof cell.running, " ", running[event], total, ')');
    return cell;
}

void columns_fit(struct modern_columns *columns, const int64_t *costs, const int64_t *running) {
    for (size_t column = 0; column < columns->modern->shown.count; column++) {
        struct count_cell cell = format_cell(columns->modern, column, costs, running);
        struct cell_widths *widths = &columns->widths[column];
        widths->count = MAX(widths->count, (int)strlen(cell.count.text));
        widths->share = MAX(widths->share, (int)strlen(cell.share));
        widths->running = MAX(widths->running, (int)strlen(cell.running));
    }
}

static const char *column_name(const struct modern_columns *columns, size_t column) {
    return columns->modern->sheet->events[columns->modern->shown.events[column]];
}

/* How much wider a column's cells are than its name. */
static int spare_width(const struct modern_columns *columns, size_t column) {
    const struct cell_widths *widths = &columns->widths[column];
    return widths->count + widths->share + widths->running -
           (int)strlen(column_name(columns, column));
}

void columns_print_events(const struct modern_columns *columns, const char *rest) {
    for (size_t column = 0; column < columns->modern->shown.count; column++) {
        layout_text(column_name(columns, column));
        for (int i = spare_width(columns, column); i > 0; i--)
            putchar('_');
        putchar(' ');
    }
    printf("%s\n\n", rest);
}

void columns_print_costs(const struct modern_columns *columns, const int64_t *costs,
                         const int64_t *running) {
    for (size_t column = 0; column < columns->modern->shown.count; column++) {
        struct count_cell cell = format_cell(columns->modern, column, costs, running);
        const struct cell_widths *widths = &columns->widths[column];
        printf("%*s%*s%*s ", widths->count + MAX(-spare_width(columns, column), 0), cell.count.text,
               widths->share, cell.share, widths->running, cell.running);
    }
    putchar(' ');
}

/* One of the two tables: the sheet's rows in groups, by file or by function. */
struct summary {
    const struct modern *modern;
    bool by_file;
    struct table groups; /* str_id: the sum of its rows */
    struct buckets rows; /* by group */
    VEC(uint32_t) order; /* the groups that are listed */
    struct modern_columns columns;
};

static str_id group_name(const struct summary *s, uint32_t group) {
    return *(const str_id *)table_key(&s->groups, group);
}

static const char *row_name(const struct summary *s, uint32_t row) {
    const struct row_key *key = sheet_row(s->modern->sheet, row);
    return sheet_text(s->modern->sheet, s->by_file ? key->function : key->file);
}

static bool passes_threshold(const struct modern *m, const int64_t *costs) {
    size_t event = m->sorted.events[0];
    return (double)llabs(costs[event]) >=
           m->threshold * (double)llabs(m->sheet->totals[event]) / 100;
}

/* The largest first, whatever its sign; then a rise before a fall; then names, last first. */
static int compare_entries(const struct modern *m, const int64_t *a, const int64_t *b,
                           const char *a_name, const char *b_name) {
    const struct event_list *sorted = &m->sorted;
    int order = 0;
    for (size_t i = 0; !order && i < sorted->count; i++)
        order = COMPARE(llabs(b[sorted->events[i]]), llabs(a[sorted->events[i]]));
    for (size_t i = 0; !order && i < sorted->count; i++)
        order = COMPARE(b[sorted->events[i]], a[sorted->events[i]]);
    return order ? order : strcmp(b_name, a_name);
}

static int compare_groups(const void *left, const void *right, void *state) {
    const struct summary *s = state;
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    return compare_entries(s->modern, table_values(&s->groups, a), table_values(&s->groups, b),
                           sheet_text(s->modern->sheet, group_name(s, a)),
                           sheet_text(s->modern->sheet, group_name(s, b)));
}

static int compare_rows(const void *left, const void *right, void *state) {
    const struct summary *s = state;
    const struct table *rows = &s->modern->sheet->rows;
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    return compare_entries(s->modern, table_values(rows, a), table_values(rows, b), row_name(s, a),
                           row_name(s, b));
}

/* It is the rows that must pass the threshold, whatever their sum. */
static bool is_listed(const struct summary *s, uint32_t group) {
    bool passes = false;
    for (size_t i = 0; !passes && i < buckets_size(&s->rows, group); i++)
        passes = passes_threshold(
            s->modern, table_values(&s->modern->sheet->rows, buckets_items(&s->rows, group)[i]));
    return passes;
}

static void group_rows(struct summary *s) {
    struct sheet *sheet = s->modern->sheet;
    uint32_t *groups = xcalloc(sheet->rows.count + 1, sizeof *groups);
    s->groups = table_make(sizeof(str_id), sheet->event_count);
    for (size_t row = 0; row < sheet->rows.count; row++) {
        const struct row_key *key = sheet_row(sheet, row);
        groups[row] = table_intern(&s->groups, s->by_file ? &key->file : &key->function);
        costs_add(table_values(&s->groups, groups[row]), table_values(&sheet->rows, row),
                  sheet->event_count);
    }
    s->rows = buckets_make(&sheet->strings.arena, groups, sizeof *groups, sheet->rows.count,
                           s->groups.count);
    free(groups);
    for (uint32_t group = 0; group < s->groups.count; group++)
        if (is_listed(s, group))
            VEC_PUSH(&s->order, group);
    VEC_SORT_WITH(&s->order, compare_groups, s);
}

static void fit_groups(struct summary *s) {
    const struct sheet *sheet = s->modern->sheet;
    int64_t running[PROFILE_MAX_EVENTS] = {0};
    columns_fit(&s->columns, running, running);
    for (size_t i = 0; i < s->order.count; i++) {
        uint32_t group = s->order.items[i];
        costs_add(running, table_values(&s->groups, group), sheet->event_count);
        columns_fit(&s->columns, table_values(&s->groups, group), running);
        for (size_t r = 0; r < buckets_size(&s->rows, group); r++) {
            const int64_t *costs = table_values(&sheet->rows, buckets_items(&s->rows, group)[r]);
            if (passes_threshold(s->modern, costs))
                columns_fit(&s->columns, costs, NULL);
        }
    }
}

static void print_group(struct summary *s, uint32_t group, const int64_t *running) {
    const struct sheet *sheet = s->modern->sheet;
    const int64_t *sum = table_values(&s->groups, group);
    uint32_t *rows = buckets_items(&s->rows, group);
    size_t count = buckets_size(&s->rows, group);
    qsort_r(rows, count, sizeof *rows, compare_rows, s);
    while (count && !passes_threshold(s->modern, table_values(&sheet->rows, rows[count - 1])))
        count--;
    bool fits_one_line = count == 1 && memcmp(table_values(&sheet->rows, rows[0]), sum,
                                              sheet->event_count * sizeof *sum) == 0;
    fputs(s->by_file ? "< " : "> ", stdout);
    columns_print_costs(&s->columns, sum, running);
    layout_format("%s:%s\n", sheet_text(sheet, group_name(s, group)),
                  fits_one_line ? row_name(s, rows[0]) : "");
    for (size_t i = 0; !fits_one_line && i < count; i++) {
        fputs("  ", stdout);
        columns_print_costs(&s->columns, table_values(&sheet->rows, rows[i]), NULL);
        layout_format("  %s\n", row_name(s, rows[i]));
    }
    putchar('\n');
}

/* Lists the names of the printed groups in `listed`, unless that is NULL. */
static void print_summary(const struct modern *m, bool by_file, name_list *listed) {
    struct summary s = {m, by_file, .columns = {.modern = m}};
    group_rows(&s);
    fit_groups(&s);
    layout_heading(by_file ? "-- File:function summary" : "-- Function:file summary");
    fputs("  ", stdout);
    columns_print_events(&s.columns, by_file ? " file:function" : " function:file");
    int64_t running[PROFILE_MAX_EVENTS] = {0};
    for (size_t i = 0; i < s.order.count; i++) {
        costs_add(running, table_values(&s.groups, s.order.items[i]), m->sheet->event_count);
        print_group(&s, s.order.items[i], running);
        if (listed)
            VEC_PUSH(listed, group_name(&s, s.order.items[i]));
    }
    table_free(&s.groups);
    VEC_FREE(&s.order);
}

/* The script gives each file a row for costs outside any function, which --threshold=0 shows. */
static void add_unspecified_rows(struct sheet *sheet) {
    static const char name[] = UNSPECIFIED_FUNCTION;
    struct row_key key = {.function = strings_intern(&sheet->strings, name, sizeof name)};
    for (size_t i = 0; i < sheet->origins.count; i++) {
        key.file = ((const struct origin_key *)table_key(&sheet->origins, i))->file;
        table_intern(&sheet->rows, &key);
    }
}

name_list modern_print_tables(const struct modern *m) {
    add_unspecified_rows(m->sheet);
    struct modern_columns columns = {.modern = m};
    columns_fit(&columns, m->sheet->totals, NULL);
    layout_heading("-- Summary");
    columns_print_events(&columns, "");
    columns_print_costs(&columns, m->sheet->totals, NULL);
    puts("PROGRAM TOTALS\n");
    name_list files = {0};
    print_summary(m, true, &files);
    print_summary(m, false, NULL);
    return files;
}
