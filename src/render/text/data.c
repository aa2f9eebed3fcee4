/* Costs by datum, and shared cache lines. */
#include "render/text/printer.h"

#include "views/data/sharing.h"

static void put_word(struct grid *grid, struct column column, const char *text) {
    grid_put(grid, column, (struct cell){.text = text});
}

static void put_data_costs(struct grid *grid, const int64_t *self, int first) {
    static const unsigned spares[DATA_EVENTS] = {
        [DATA_DR] = 3, [DATA_DW] = 4, [DATA_DLMR] = 2, [DATA_DLMW] = 5};
    for (int event = first; event < DATA_EVENTS; event++)
        grid_put(grid,
                 (struct column){.title = data_event_names[event],
                                 .key = grid_printf(grid, "self.%s", data_event_names[event]),
                                 .spare = spares[event]},
                 grid_number(grid, self[event]));
}

static const char *line_text(const struct printer *p, struct grid *grid,
                             const struct code_line *line) {
    if (!line->at.line)
        return line->name;
    return grid_printf(grid, "%s:%u",
                       printer_place_path(p, printer_text(p, line->at.file), line->object),
                       line->at.line);
}

static void put_datum(struct printer *p, struct grid *grid, const struct datum_row *row) {
    const char *callers = view_datum_callers(p->views[0], row->id);
    grid_put(grid, (struct column){.title = "%", .key = "percent"},
             grid_percent(grid, row->percent));
    put_data_costs(grid, row->self, DATA_DR);
    put_word(grid, (struct column){"kind", "kind", COLUMN_FIXED, 0}, row->kind);
    put_word(grid, (struct column){"datum", "name", COLUMN_NAME, 0}, row->name);
    grid_put(grid, (struct column){"missed most at", "missed_at", COLUMN_PATH, SPARE_LAST},
             (struct cell){.text = line_text(p, grid, &row->missed_at), .tone = TONE_CYAN});
    grid_put(grid, (struct column){.key = "size"}, grid_count(grid, row->size));
    put_word(grid, (struct column){.key = "object", .kind = COLUMN_PATH},
             row->made_at.name ? row->made_at.object : row->object);
    put_place(p, grid, (struct column){0}, printer_text(p, row->made_at.at.file),
              row->made_at.at.line, "");
    put_word(grid, (struct column){.key = "callers", .kind = COLUMN_TEXT}, callers);
    grid_end_row(grid);
    if (*callers && !p->is_brief)
        grid_note(grid, TONE_DIM, grid_printf(grid, "< %s", callers));
}

static void print_others(struct printer *p, const char *noun, size_t count, double percent) {
    if (count && !p->is_brief)
        page_paragraph(p->page, TONE_DIM, "Other %s: %s, with %.2f%% in all; --all lists them.",
                       noun, text_grouped((int64_t)count).text, percent);
}

void print_data(struct printer *p, size_t top) {
    if (!subject_has_data(p->subject))
        return;
    struct data_table table = view_data(p->views[0], p->sort, p->threshold, top);
    page_heading(p->page, "Data (%s)", table.ranked_by);
    struct grid grid = {.page = p->page, .json_key = "data"};
    for (size_t i = 0; i < table.rows.count; i++)
        put_datum(p, &grid, &table.rows.items[i]);
    grid_finish(&grid);
    print_others(p, "data", table.other_count, table.other_percent);
    if (table.caveat && p->page->format == FORMAT_JSON)
        json_string(p->page->json, "data_caveat", table.caveat);
    else if (table.caveat && !p->is_brief)
        page_paragraph(p->page, TONE_YELLOW, "%s", table.caveat);
    VEC_FREE(&table.rows);
}

void print_lines_data(struct printer *p) {
    size_t count;
    const struct line_datum *all = view_lines_data(p->views[0], &count);
    if (!count)
        return;
    struct grid grid = {.page = p->page, .json_key = "line_data"};
    for (const struct line_datum *row = all; row < all + count; row++) {
        put_place(p, &grid, (struct column){0}, printer_text(p, row->at.file), row->at.line, "");
        put_word(&grid, (struct column){.key = "name", .kind = COLUMN_NAME}, row->name);
        put_word(&grid, (struct column){.key = "kind", .kind = COLUMN_FIXED}, row->kind);
        put_data_costs(&grid, row->self, DATA_D1MR);
        grid_end_row(&grid);
    }
    grid_finish(&grid);
}

/* ---- Sharing ---- */

static void put_use(const struct printer *p, struct grid *grid, const struct shared_use *use) {
    struct cell moves = grid_number(grid, use->moves);
    if (page_is_for_people(p->page))
        moves.text = grid_printf(grid, "~%s", moves.text);
    grid_put(grid, (struct column){.title = "moves", .key = "moves"}, moves);
    grid_put(grid, (struct column){.title = "thread", .key = "thread"},
             grid_number(grid, use->thread));
    put_word(grid, (struct column){"access", "access", COLUMN_FIXED, 0},
             use->is_write ? "write" : "read");
    put_word(grid, (struct column){"datum", "datum", COLUMN_NAME, 0}, use->datum);
    grid_put(grid, (struct column){.title = "offset", .key = "offset"},
             (struct cell){.text = use->offset_text,
                           .raw = grid_printf(grid, "%lld", (long long)use->offset)});
    grid_put(grid, (struct column){.title = "size", .key = "size", .spare = 2},
             grid_number(grid, use->size));
    grid_put(grid, (struct column){.title = "in line", .key = "offset_in_line", .spare = 3},
             grid_number(grid, use->byte));
    put_place(p, grid, (struct column){.title = "source"}, printer_text(p, use->line.at.file),
              use->line.at.line, use->line.object);
    put_word(grid, (struct column){"function", "function", COLUMN_NAME, SPARE_LAST},
             use->line.name);
    grid_end_row(grid);
}

static void write_uses(const struct printer *p, const struct shared_row *row, size_t most) {
    struct grid grid = {.page = p->page, .json_key = "lines"};
    for (size_t i = 0; i < MIN(row->use_count, most); i++)
        put_use(p, &grid, &row->uses[i]);
    if (row->use_count > most)
        grid_note(&grid, TONE_DIM, grid_printf(&grid, "and %zu more", row->use_count - most));
    grid_finish(&grid);
}

static void write_shared_json(const struct printer *p, const struct sharing_table *table) {
    struct json *json = p->page->json;
    json_begin_array(json, "sharing");
    for (const struct shared_row *row = table->rows.items;
         row < table->rows.items + table->rows.count; row++) {
        json_begin_object(json, NULL);
        json_string(json, "name", row->name);
        json_string(json, "kind", row->kind);
        json_int(json, "moves", row->moves);
        json_int(json, "false_moves", row->by_kind[MOVES_FALSE]);
        json_int(json, "true_moves", row->by_kind[MOVES_TRUE]);
        json_bool(json, "depends_on_timing", true);
        json_int(json, "cache_lines", (int64_t)row->cache_lines);
        json_int(json, "threads", (int64_t)row->threads);
        write_uses(p, row, ALL_ROWS);
        json_end_object(json);
    }
    json_end_array(json);
    json_string(json, "sharing_remark", table->remark);
}

static void write_shared_csv(const struct printer *p, const struct sharing_table *table) {
    struct grid grid = {.page = p->page};
    for (size_t i = 0; i < table->rows.count; i++) {
        const struct shared_row *row = &table->rows.items[i];
        for (size_t use = 0; use < row->use_count; use++) {
            grid_put(&grid, (struct column){.key = "row"}, grid_number(&grid, (int64_t)i + 1));
            put_word(&grid, (struct column){.key = "name", .kind = COLUMN_NAME}, row->name);
            put_word(&grid, (struct column){.key = "kind", .kind = COLUMN_FIXED}, row->kind);
            grid_put_flag(&grid, "depends_on_timing", true);
            put_use(p, &grid, &row->uses[use]);
        }
    }
    grid_finish(&grid);
}

static void write_shared_text(struct printer *p, struct sharing_table *table) {
    enum { USUAL_USES = 8, BRIEF_USES = 2 };
    page_heading(p->page, "Cache lines that move between threads");
    for (size_t i = 0; i < table->rows.count; i++) {
        const struct shared_row *row = &table->rows.items[i];
        if (i)
            page_blank_line(p->page);
        page_paragraph(p->page, TONE_BOLD, "%s: %s", row->name,
                       shared_row_text(row, &table->arena));
        write_uses(p, row, p->is_brief ? BRIEF_USES : p->threshold ? USUAL_USES : ALL_ROWS);
    }
    print_others(p, "cache lines", table->other_count, table->other_percent);
    if (table->remark)
        page_paragraph(p->page, TONE_PLAIN, "%s", table->remark);
    if (table->rows.count)
        page_paragraph(p->page, TONE_DIM, SHARING_CAVEAT);
}

void print_sharing(struct printer *p, size_t top) {
    if (!subject_has_sharing(p->subject))
        return;
    struct sharing_table table = view_sharing(p->views[0], p->threshold, top);
    if (p->page->format == FORMAT_JSON)
        write_shared_json(p, &table);
    else if (p->page->format == FORMAT_CSV)
        write_shared_csv(p, &table);
    else
        write_shared_text(p, &table);
    sharing_table_free(&table);
}
