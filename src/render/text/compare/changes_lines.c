/* The change of each line, beside the new source. */
#include "render/text/compare/changes.h"
#include "views/source/lines.h"

struct line_writer {
    struct change_report *c;
    struct grid grid;
    uint32_t function;
    size_t context;
    str_id file;      /* of the new profile; the rest is about this file */
    uint32_t written; /* the last line written, or 0 */
    uint64_t wanted;  /* the last line that an earlier change wants for its context */
};

static const struct source *source_of(const struct line_writer *l, enum side side, str_id file) {
    return sources_find(&l->c->view->subject->sources[side], file);
}

static void put_change(struct line_writer *l, struct column column, struct figure change) {
    bool is_blank = !change.value && page_is_for_people(l->c->page);
    grid_put(&l->grid, column,
             is_blank ? (struct cell){0} : changes_amount(l->c, &l->grid, change));
}

static void put_side(struct line_writer *l, const struct line_row *row, enum side side,
                     bool has_costs) {
    static const struct column columns[SIDES][3] = {
        {{.title = "old self", .key = "old.self", .spare = 2},
         {.key = "old.inclusive"},
         {.key = "old.line"}},
        {{.title = "new self", .key = "new.self", .spare = 2},
         {.key = "new.inclusive"},
         {.key = "new.line"}}};
    struct grid *grid = &l->grid;
    const struct costs *in = &row->in[side];
    struct cell cells[] = {grid_number(grid, in->self.value),
                           grid_number(grid, in->inclusive.value),
                           grid_number(grid, row->at[side].line)};
    if (page_is_for_people(l->c->page))
        cells->text = grid_printf(grid, "%s%s", in->self.estimated ? "~" : "",
                                  amount_text(l->c->view->event->unit, in->self.value).text);
    for (size_t i = 0; i < COUNT_OF(cells); i++)
        grid_put(grid, columns[side][i], has_costs && in->is_there ? cells[i] : (struct cell){0});
}

static void put_line(struct line_writer *l, const struct line_row *row, bool has_costs) {
    struct grid *grid = &l->grid;
    enum side shown = row->in[NEW].is_there ? NEW : OLD;
    struct source_line at = row->at[shown];
    struct costs change = costs_change(row->in);
    grid_put(grid, (struct column){.key = "function", .kind = COLUMN_NAME},
             (struct cell){.text = printer_function(l->c->printer, l->function)->name});
    grid_put(grid, (struct column){.key = "file", .kind = COLUMN_PATH},
             (struct cell){.text = subject_text(l->c->view->subject, shown, at.file)});
    put_change(l, (struct column){.title = "self", .key = "self_change"}, change.self);
    put_change(l, (struct column){.title = "inclusive", .key = "inclusive_change"},
               change.inclusive);
    put_side(l, row, OLD, has_costs);
    put_side(l, row, NEW, has_costs);
    const char *number =
        at.line ? grid_printf(grid, "%s%u", shown == OLD ? "was " : "", at.line) : "?";
    grid_put(grid, (struct column){.title = "line"},
             (struct cell){.text = number, .tone = TONE_DIM});
    struct buffer text = {0};
    if (at.line && (shown == NEW || !source_of(l, shown, at.file)->is_newer))
        source_append_line(&text, source_of(l, shown, at.file), at.line);
    grid_put(
        grid, (struct column){"source", "source", COLUMN_SOURCE, 0},
        (struct cell){.text = buffer_text(&text), .tone = shown == OLD ? TONE_DIM : TONE_PLAIN});
    buffer_free(&text);
    grid_put_flag(grid, "self_estimated", change.self.estimated);
    grid_put_flag(grid, "inclusive_estimated", change.inclusive.estimated);
    grid_end_row(grid);
}

/* Writes the lines without costs from `first` to `last`, as far as the source goes. */
static void put_plain_lines(struct line_writer *l, uint64_t first, uint64_t last) {
    if (!page_is_for_people(l->c->page))
        return;
    last = MIN(last, source_of(l, NEW, l->file)->lines.count);
    for (uint64_t line = MAX(first, l->written + 1ULL); line <= last; line++) {
        if (l->written && line > l->written + 1)
            grid_note(&l->grid, TONE_DIM, "...");
        l->written = (uint32_t)line;
        put_line(l, &(struct line_row){.at[NEW] = {l->file, l->written}, .in[NEW].is_there = true},
                 false);
    }
}

static bool has_changed(const struct line_row *row) {
    struct costs change = costs_change(row->in);
    return change.self.value || change.inclusive.value;
}

/* The new line of the next change in the file from row `i` on, or UINT32_MAX. */
static uint32_t next_change(const struct listing *listing, size_t i, size_t *cached) {
    str_id file = listing->lines.items[i].at[NEW].file;
    for (*cached = MAX(*cached, i); *cached < listing->lines.count; ++*cached) {
        const struct line_row *row = &listing->lines.items[*cached];
        if (row->in[NEW].is_there && has_changed(row))
            return row->at[NEW].file.index == file.index ? row->at[NEW].line : UINT32_MAX;
    }
    return UINT32_MAX;
}

static void begin_file(struct line_writer *l, str_id file) {
    put_plain_lines(l, 0, l->wanted);
    const struct printer *p = l->c->printer;
    const char *home = printer_function(p, l->function)->file;
    if (file.index && strcmp(printer_text(p, file), home) != 0)
        grid_note(&l->grid, TONE_CYAN, printer_path(p, printer_text(p, file)));
    else if (l->grid.row_count)
        grid_note(&l->grid, TONE_CYAN, printer_path(p, home));
    l->file = file;
    l->written = 0;
    l->wanted = 0;
}

static void put_listing(struct line_writer *l, const struct listing *listing) {
    size_t cached = 0;
    for (size_t i = 0; i < listing->lines.count; i++) {
        const struct line_row *row = &listing->lines.items[i];
        struct source_line at = row->at[NEW];
        if (!row->in[NEW].is_there) {
            if (has_changed(row))
                put_line(l, row, true);
            continue;
        }
        uint64_t change = next_change(listing, i, &cached);
        uint64_t start = change - MIN(change, l->context);
        bool is_near = change != UINT32_MAX && at.line >= start;
        if (at.file.index != l->file.index && is_near)
            begin_file(l, at.file);
        if (at.file.index != l->file.index || (!is_near && at.line > l->wanted))
            continue;
        put_plain_lines(l, 0, MIN(l->wanted, MAX(at.line, 1) - 1));
        if (is_near)
            put_plain_lines(l, start, MAX(at.line, 1) - 1);
        if (l->written && at.line > l->written + 1)
            grid_note(&l->grid, TONE_DIM, "...");
        put_line(l, row, true);
        l->written = at.line;
        if (has_changed(row) && at.line)
            l->wanted = at.line + l->context;
    }
    put_plain_lines(l, 0, l->wanted);
}

static void write_heading(const struct line_writer *l, const struct listing *listing) {
    struct change_report *c = l->c;
    const struct function_info *f = printer_function(c->printer, l->function);
    struct change_row change = view_change(c->view, l->function);
    enum side side = view_compared(c->view, l->function, NEW).costs.is_there ? NEW : OLD;
    struct grid texts = {.page = c->page};
    struct buffer name = {0};
    changes_append_name(c->page, &name, function_label(f), c->page->width / 2);
    page_heading(c->page, "%s%s%s: %s, %s", buffer_text(&name), *f->file ? " in " : "",
                 printer_path(c->printer, f->file), changes_amount(c, &texts, change.change).text,
                 diff_cause_text(view_shown_cause(c->view, l->function)));
    str_id home = {0};
    for (size_t i = 0; i < listing->lines.count && !home.index; i++)
        if (strcmp(subject_text(c->view->subject, side, listing->lines.items[i].at[side].file),
                   f->file) == 0)
            home = listing->lines.items[i].at[side].file;
    const struct source *source = source_of(l, side, home);
    if (home.index && !source->path)
        page_paragraph(c->page, TONE_DIM,
                       "The source was not found; --source-path and --prefix-map say where it is.");
    else if (source->is_newer && side == NEW)
        page_paragraph(c->page, TONE_YELLOW,
                       "Warning: %s is newer than the profile, so its lines may have moved.",
                       source->path);
    buffer_free(&name);
    arena_free(&texts.arena);
}

void changes_lines(struct change_report *c, size_t context) {
    bool for_people = page_is_for_people(c->page);
    const struct grid empty = {.page = c->page, .json_key = "lines"};
    struct line_writer l = {c, empty, .context = for_people ? MIN(context, UINT32_MAX) : 0};
    for (size_t i = 0; i < c->rows.count; i++) {
        l = (struct line_writer){c, l.grid, c->rows.items[i], .context = l.context};
        struct listing listing = c->charges_lines ? view_source(c->view, l.function)
                                                  : view_own_source(c->view, l.function);
        write_heading(&l, &listing);
        put_listing(&l, &listing);
        listing_free(&listing);
        if (for_people) {
            grid_finish(&l.grid);
            l.grid = empty;
        }
    }
    if (for_people || l.grid.row_count || c->page->format == FORMAT_JSON)
        grid_finish(&l.grid);
    changes_remarks(c);
}
