/* The change of each line, beside the new source. */
#include "analysis/diff/lines.h"
#include "base/text.h"
#include "render/text/changes.h"

struct listing {
    struct changes *c;
    struct grid grid;
    const struct diff_function *function;
    size_t context;
    str_id file;      /* of the new profile; the rest is about this file */
    uint32_t written; /* the last line written, or 0 */
    uint64_t wanted;  /* the last line that an earlier change wants for its context */
};

/* The line as it was compiled, or "". */
static const char *line_text(struct changes *c, struct buffer *b, enum side side, str_id file,
                             uint32_t line) {
    const struct source *source = sources_find(c->views[side]->sources, file);
    if (line && (side == NEW || !source->is_newer))
        source_append_line(b, source, line);
    return buffer_text(b);
}

static uint64_t hash_text(void *changes, enum side side, str_id file, uint32_t line) {
    return sources_hash_line(((struct changes *)changes)->views[side]->sources, file, line,
                             side == NEW);
}

static void put_change(struct listing *l, struct column column, int64_t old, int64_t current,
                       bool estimated) {
    struct cell cell = changes_amount(l->c, &l->grid, diff_change(old, current));
    if (page_is_for_people(l->c->page) && (old == current || estimated))
        cell.text = old == current ? NULL : grid_printf(&l->grid, "~%s", cell.text);
    l->c->showed_estimate |= estimated && old != current;
    grid_put(&l->grid, column, cell);
}

static void put_line(struct listing *l, const struct diff_line *pair, bool has_costs) {
    static const struct column costs[SIDES] = {
        {.title = "old self", .key = "old.self", .spare = 1},
        {.title = "new self", .key = "new.self", .spare = 1}};
    static const char *const keys[SIDES][2] = {{"old.inclusive", "old.line"},
                                               {"new.inclusive", "new.line"}};
    struct grid *grid = &l->grid;
    const struct line_side *old = &pair->in[OLD], *current = &pair->in[NEW];
    enum side shown = current->is_there ? NEW : OLD;
    const struct line_side *place = &pair->in[shown];
    grid_put(grid, (struct column){.key = "function", .kind = COLUMN_NAME},
             (struct cell){.text = l->function->name});
    grid_put(grid, (struct column){.key = "file", .kind = COLUMN_PATH},
             (struct cell){.text = view_text(l->c->views[shown], place->file)});
    put_change(l, (struct column){.title = "self", .key = "self_change"}, old->self, current->self,
               false);
    put_change(l, (struct column){.title = "inclusive", .key = "inclusive_change"}, old->inclusive,
               current->inclusive, old->estimated || current->estimated);
    for (enum side side = OLD; side < SIDES; side++) {
        const struct line_side *in = &pair->in[side];
        bool is_blank = !has_costs || !in->is_there;
        struct cell self = grid_number(grid, in->self);
        if (page_is_for_people(l->c->page))
            self.text = grid_printf(
                grid, "%s", view_amount(l->c->views[side], l->c->d->event[side], in->self).text);
        grid_put(grid, costs[side], is_blank ? (struct cell){0} : self);
        grid_put(grid, (struct column){.key = keys[side][0]},
                 is_blank ? (struct cell){0} : grid_number(grid, in->inclusive));
        grid_put(grid, (struct column){.key = keys[side][1]},
                 grid_count(grid, is_blank ? -1 : (int64_t)in->line));
    }
    const char *number =
        place->line ? grid_printf(grid, "%s%u", shown == OLD ? "was " : "", place->line) : "?";
    grid_put(grid, (struct column){.title = "line"},
             (struct cell){.text = number, .tone = TONE_DIM});
    struct buffer text = {0};
    grid_put(grid, (struct column){"source", "source", COLUMN_SOURCE, 0},
             (struct cell){.text = line_text(l->c, &text, shown, place->file, place->line),
                           .tone = shown == OLD ? TONE_DIM : TONE_PLAIN});
    buffer_free(&text);
    grid_end_row(grid);
}

/* Writes the lines without costs from `first` to `last`, as far as the source goes. */
static void put_plain_lines(struct listing *l, uint64_t first, uint64_t last) {
    if (!page_is_for_people(l->c->page))
        return;
    last = MIN(last, sources_find(l->c->views[NEW]->sources, l->file)->lines.count);
    for (uint64_t line = MAX(first, l->written + 1ULL); line <= last; line++) {
        if (l->written && line > l->written + 1)
            grid_note(&l->grid, TONE_DIM, "...");
        l->written = (uint32_t)line;
        put_line(l, &(struct diff_line){.in[NEW] = {true, l->file, .line = l->written}}, false);
    }
}

static bool has_changed(const struct diff_line *pair) {
    return pair->in[OLD].self != pair->in[NEW].self ||
           pair->in[OLD].inclusive != pair->in[NEW].inclusive;
}

/* The new line of the next change in the file from pair `i` on, or UINT32_MAX. */
static uint32_t next_change(const diff_line_list *pairs, size_t i, size_t *cached) {
    str_id file = pairs->items[i].in[NEW].file;
    for (*cached = MAX(*cached, i); *cached < pairs->count; ++*cached) {
        const struct diff_line *pair = &pairs->items[*cached];
        if (pair->in[NEW].is_there && has_changed(pair))
            return pair->in[NEW].file.index == file.index ? pair->in[NEW].line : UINT32_MAX;
    }
    return UINT32_MAX;
}

static void begin_file(struct listing *l, str_id file) {
    put_plain_lines(l, 0, l->wanted);
    const struct view *v = l->c->views[NEW];
    if (file.index && strcmp(view_text(v, file), diff_node(l->function)->file) != 0)
        grid_note(&l->grid, TONE_CYAN, view_path(v, view_text(v, file)));
    else if (l->grid.row_count)
        grid_note(&l->grid, TONE_CYAN, view_path(v, diff_node(l->function)->file));
    l->file = file;
    l->written = 0;
    l->wanted = 0;
}

static void put_function(struct listing *l, const diff_line_list *pairs) {
    size_t cached = 0;
    for (size_t i = 0; i < pairs->count; i++) {
        const struct diff_line *pair = &pairs->items[i];
        const struct line_side *current = &pair->in[NEW];
        if (!current->is_there) {
            if (has_changed(pair))
                put_line(l, pair, true);
            continue;
        }
        uint64_t change = next_change(pairs, i, &cached);
        uint64_t start = change - MIN(change, l->context);
        bool is_near = change != UINT32_MAX && current->line >= start;
        if (current->file.index != l->file.index && is_near)
            begin_file(l, current->file);
        if (current->file.index != l->file.index || (!is_near && current->line > l->wanted))
            continue;
        put_plain_lines(l, 0, MIN(l->wanted, MAX(current->line, 1) - 1));
        if (is_near)
            put_plain_lines(l, start, MAX(current->line, 1) - 1);
        if (l->written && current->line > l->written + 1)
            grid_note(&l->grid, TONE_DIM, "...");
        put_line(l, pair, true);
        l->written = current->line;
        if (has_changed(pair) && current->line)
            l->wanted = current->line + l->context;
    }
    put_plain_lines(l, 0, l->wanted);
}

static void write_heading(const struct listing *l, const diff_line_list *pairs) {
    const struct diff_function *f = l->function;
    enum side side = f->in[NEW].node ? NEW : OLD;
    struct view *v = l->c->views[side];
    struct grid texts = {.page = l->c->page};
    const char *file = diff_node(f)->file;
    struct buffer name = {0};
    changes_append_name(l->c->page, &name, f->name, l->c->page->width / 2);
    page_heading(l->c->page, "%s%s%s: %s, %s", buffer_text(&name), *file ? " in " : "",
                 view_path(v, file), changes_amount(l->c, &texts, f->change).text,
                 diff_cause_text(f->cause));
    str_id home = {0};
    for (size_t i = 0; i < pairs->count && !home.index; i++)
        if (strcmp(view_text(v, pairs->items[i].in[side].file), file) == 0)
            home = pairs->items[i].in[side].file;
    const struct source *source = sources_find(v->sources, home);
    if (home.index && !source->path)
        page_paragraph(l->c->page, TONE_DIM,
                       "The source was not found; --source-path and --prefix-map say where it is.");
    else if (source->is_newer && f->in[NEW].node)
        page_paragraph(l->c->page, TONE_YELLOW,
                       "Warning: %s is newer than the profile, so its lines may have moved.",
                       source->path);
    buffer_free(&name);
    arena_free(&texts.arena);
}

void changes_lines(struct changes *c, size_t context) {
    struct diff_lines lines = {c->d, hash_text, .state = c};
    diff_lines_build(&lines);
    bool for_people = page_is_for_people(c->page);
    const struct grid empty = {.page = c->page, .json_key = "lines"};
    struct listing l = {c, empty, .context = for_people ? MIN(context, UINT32_MAX) : 0};
    for (size_t i = 0; i < c->rows.count; i++) {
        l = (struct listing){c, l.grid, &c->d->functions.items[c->rows.items[i]],
                             .context = l.context};
        diff_line_list pairs = diff_lines_of(&lines, c->rows.items[i]);
        write_heading(&l, &pairs);
        put_function(&l, &pairs);
        VEC_FREE(&pairs);
        if (for_people) {
            grid_finish(&l.grid);
            l.grid = empty;
        }
    }
    if (for_people || l.grid.row_count || c->page->format == FORMAT_JSON)
        grid_finish(&l.grid);
    diff_lines_free(&lines);
    changes_remarks(c);
}
