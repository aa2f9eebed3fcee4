/* Costs beside source lines. */
#include "render/text/lister.h"

#include "base/heap.h"
#include "base/text.h"

void listing_put_costs(struct view *v, struct grid *grid, const int64_t *self,
                       const int64_t *inclusive, event_set estimated) {
    for (size_t i = 0; i < v->event_count; i++) {
        size_t event = v->events[i];
        bool is_data = !page_is_for_people(v->page);
        struct cost_column column = {
            .title = v->event_count > 1 ? view_event_name(v, event) : "self",
            .key = "self",
            .event = event,
            .value = self ? self[event] : 0,
            .estimated = v->a->profile->events[event].self == ACCURACY_ESTIMATED,
            .is_blank = !self || (!self[event] && !is_data),
            .spare = i ? 0 : 2,
            .percent_spare = i ? 7 : 0};
        view_put_cost(v, grid, column);
        view_put_cost(v, grid,
                      (struct cost_column){.title = i ? NULL : "inclusive",
                                           .key = "inclusive",
                                           .event = event,
                                           .value = inclusive ? inclusive[event] : 0,
                                           .estimated = event_set_has(estimated, event),
                                           .is_blank = !inclusive ||
                                                       (!inclusive[event] && !is_data) ||
                                                       !event_set_has(v->a->with_inclusive, event),
                                           .spare = 3});
    }
    grid_put_flag(grid, "estimated", estimated != 0);
}

struct cell listing_call_cell(struct grid *grid, const struct node *callee, int64_t calls,
                              size_t indent) {
    const char *how = callee->inlined ? "inlined "
                      : calls < 0     ? ""
                                      : grid_printf(grid, "%s call%s to ", text_grouped(calls).text,
                                                calls == 1 ? "" : "s");
    return (struct cell){.text = callee->name,
                         .prefix = grid_printf(grid, "%*s-> %s", (int)indent, "", how),
                         .tone = TONE_CYAN,
                         .is_name = true};
}

struct region_writer {
    struct lister *l;
    const struct listed_file *file;
    const struct source *source;
    struct grid grid;
    size_t margin; /* the indentation that all of the region's lines share */
    struct buffer text;
};

static void put_row(struct region_writer *w, uint32_t line, struct cell text) {
    struct grid *grid = &w->grid;
    grid_put(grid, (struct column){.title = "line"},
             (struct cell){.text = line ? grid_printf(grid, "%u", line) : NULL, .tone = TONE_DIM});
    grid_put(grid, (struct column){.title = "source", .kind = COLUMN_SOURCE}, text);
    grid_end_row(grid);
}

static size_t first_call(const struct region_writer *w, uint32_t line) {
    size_t low = w->file->calls.first, high = w->file->calls.end;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (w->l->costs.calls.items[middle].line < line)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Inlined helpers that cost next to nothing would bury the source, so only real calls always show.
 */
static void put_calls(struct region_writer *w, uint32_t line, size_t indent) {
    enum { MOST_CALLS = 5, MOST_INDENT = 12 };
    struct view *v = w->l->v;
    const struct line_call *calls = w->l->costs.calls.items;
    struct heap ranked = {0};
    for (size_t i = first_call(w, line); i < w->file->calls.end && calls[i].line == line; i++) {
        int64_t cost = calls[i].cost.inclusive[v->events[0]];
        if (!view_node(v, calls[i].callee)->inlined || view_reaches(v, cost))
            heap_push(&ranked, llabs(cost), (uint32_t)i);
    }
    for (size_t shown = 0; ranked.count && (shown < MOST_CALLS || !v->threshold); shown++) {
        const struct line_call *call = &calls[heap_pop(&ranked).item];
        listing_put_costs(v, &w->grid, NULL, call->cost.inclusive, call->cost.estimated);
        put_row(w, 0,
                listing_call_cell(&w->grid, view_node(v, call->callee), call->calls,
                                  MIN(indent, MOST_INDENT) + 2));
    }
    if (ranked.count) {
        listing_put_costs(v, &w->grid, NULL, NULL, 0);
        put_row(
            w, 0,
            (struct cell){.text = grid_printf(&w->grid, "%*s-> %zu more",
                                              (int)MIN(indent, MOST_INDENT) + 2, "", ranked.count),
                          .tone = TONE_DIM});
    }
    VEC_FREE(&ranked);
}

static const char *line_text(struct region_writer *w, uint32_t line) {
    w->text.count = 0;
    source_append_line(&w->text, w->source, line);
    return buffer_text(&w->text);
}

/* `at` is the line's place in `lines`, or SIZE_MAX if it has no cost. */
static void put_line(struct region_writer *w, uint32_t line, size_t at) {
    enum { HOT_PERCENT = 5 };
    struct lister *l = w->l;
    const struct figures *cost =
        at == SIZE_MAX ? &(struct figures){0} : &l->costs.lines.items[at].cost;
    const char *text = line_text(w, line);
    struct cell cell = {.text = text + MIN(w->margin, strlen(text))};
    if (at != SIZE_MAX && l->heat[at] > llabs(l->v->a->totals[l->v->events[0]]) / 100 * HOT_PERCENT)
        cell.tone = TONE_BOLD;
    if (at != SIZE_MAX && line > w->source->lines.count)
        cell = (struct cell){view_node(l->v, l->nodes[at])->name, .prefix = "in ", .is_name = true};
    listing_put_costs(l->v, &w->grid, cost->self, cost->inclusive, cost->estimated);
    put_row(w, line, cell);
    if (at != SIZE_MAX)
        put_calls(w, line, strspn(cell.text, " "));
}

static void put_region(struct region_writer *w, const struct region *region) {
    struct lister *l = w->l;
    uint32_t readable = (uint32_t)MIN(region->last, w->source->lines.count);
    w->margin = SIZE_MAX;
    for (uint32_t line = region->first; line <= readable; line++)
        if (*line_text(w, line))
            w->margin = MIN(w->margin, strspn(w->text.items, " "));
    if (w->grid.row_count)
        grid_note(&w->grid, TONE_DIM, "...");
    size_t at = lister_find_line(l, w->file->name, region->first);
    for (uint32_t line = region->first; line <= readable; line++) {
        bool has_cost = at < w->file->lines.end && l->costs.lines.items[at].line == line;
        put_line(w, line, has_cost ? at++ : SIZE_MAX);
    }
    for (; at < w->file->lines.end && l->costs.lines.items[at].line <= region->last; at++)
        if (l->is_seed[at])
            put_line(w, l->costs.lines.items[at].line, at);
}

static void write_file_heading(struct lister *l, const struct listed_file *file,
                               const struct source *source) {
    struct page *page = l->v->page;
    const char *name = view_text(l->v, file->name);
    double total = (double)llabs(l->v->a->totals[l->v->events[0]]);
    page_heading(page, "%s: %.2f%%%s", view_path(l->v, source->path ? source->path : name),
                 total ? 100 * (double)file->heat / total : 0,
                 file->is_mine ? " with its library calls" : " (library code)");
    if (!source->path)
        page_paragraph(page, TONE_YELLOW,
                       "Warning: this file was not found, or cannot be read. --source-path DIR or "
                       "--prefix-map OLD=NEW says where it is.");
    else if (source->is_newer)
        page_paragraph(
            page, TONE_YELLOW,
            "Warning: this file is newer than the profile, so its lines may have moved.");
    else if (l->costs.lines.items[file->lines.end - 1].line > source->lines.count)
        page_paragraph(page, TONE_YELLOW,
                       "Warning: the profile has costs past the end of this file, so it is not the "
                       "one that was compiled.");
}

/* Returns whether anything was listed. */
static bool write_file(struct lister *l, const struct listed_file *file) {
    bool has_seed = false;
    for (size_t i = file->lines.first; i < file->lines.end; i++)
        has_seed |= l->is_seed[i];
    if (!has_seed)
        return false;
    const struct source *source = sources_find(l->v->sources, file->name);
    if (!source->path && !file->is_mine && !l->options->chosen)
        return false;
    region_list regions = lister_regions(l, file, source);
    size_t count = MIN(regions.count, l->regions_left);
    l->regions_left -= count;
    l->regions_dropped += regions.count - count;
    struct region_writer w = {l, file, source, {.page = l->v->page}, 0, {0}};
    if (count)
        write_file_heading(l, file, source);
    for (size_t i = 0; i < count; i++)
        put_region(&w, &regions.items[i]);
    grid_finish(&w.grid);
    buffer_free(&w.text);
    VEC_FREE(&regions);
    return count > 0;
}

static void write_files(struct lister *l) {
    struct view *v = l->v;
    bool listed_any = false;
    int64_t unlisted = 0;
    for (size_t i = 0; i < l->files.count; i++) {
        const struct listed_file *file = &l->files.items[i];
        bool listed = write_file(l, file);
        listed_any |= listed;
        for (size_t n = file->lines.first; n < file->lines.end; n++)
            if (!listed || !l->costs.lines.items[n].line)
                unlisted += l->costs.lines.items[n].cost.self[v->events[0]];
    }
    double total = (double)llabs(v->a->totals[v->events[0]]);
    if (!listed_any || unlisted || l->regions_dropped)
        page_blank_line(v->page);
    if (!listed_any)
        page_paragraph(v->page, TONE_PLAIN,
                       "There is no source to show. Build with -g so that the profile has lines, "
                       "say where the sources are with --source-path, or try --asm.");
    else if (unlisted && total)
        page_paragraph(v->page, TONE_DIM,
                       "%.2f%% is the self cost of code that is not listed: it has no source here, "
                       "or its file costs little.",
                       100 * (double)unlisted / total);
    if (l->regions_dropped)
        page_paragraph(v->page, TONE_DIM, "Other regions: %zu; --all lists them.",
                       l->regions_dropped);
}

static void write_line_table(struct lister *l) {
    struct view *v = l->v;
    struct grid grid = {.page = v->page, .json_key = "lines"};
    struct buffer text = {0};
    for (size_t f = 0; f < l->files.count; f++) {
        const struct listed_file *file = &l->files.items[f];
        for (size_t i = file->lines.first; i < file->lines.end; i++) {
            const struct line_cost *line = &l->costs.lines.items[i];
            if (grid.row_count == l->options->top || (v->threshold && !l->is_seed[i]))
                continue;
            const struct source *source = sources_find(v->sources, file->name);
            text.count = 0;
            source_append_line(&text, source, line->line);
            view_put_place(v, &grid, (struct column){0}, view_text(v, file->name), line->line, "");
            view_put_function(&grid, view_node(v, l->nodes[i]), NULL);
            listing_put_costs(v, &grid, line->cost.self, line->cost.inclusive,
                              line->cost.estimated);
            grid_put(&grid, (struct column){.key = "source", .kind = COLUMN_SOURCE},
                     (struct cell){.text = buffer_text(&text)});
            grid_put_flag(&grid, "source_is_newer", source->is_newer);
            grid_end_row(&grid);
        }
    }
    grid_finish(&grid);
    buffer_free(&text);
}

static void write_call_table(struct lister *l) {
    struct view *v = l->v;
    struct grid grid = {.page = v->page, .json_key = "calls"};
    for (size_t i = 0; i < l->costs.calls.count; i++) {
        const struct line_call *call = &l->costs.calls.items[i];
        if (!view_reaches(v, call->cost.inclusive[v->events[0]]))
            continue;
        view_put_place(v, &grid, (struct column){0}, view_text(v, call->file), call->line, "");
        view_put_function(&grid, view_node(v, call->callee), NULL);
        view_put_calls(&grid, NULL, call->calls, 0);
        for (size_t n = 0; n < v->event_count; n++)
            view_put_cost(v, &grid,
                          (struct cost_column){.key = "inclusive",
                                               .event = v->events[n],
                                               .value = call->cost.inclusive[v->events[n]]});
        grid_put_flag(&grid, "estimated", call->cost.estimated != 0);
        grid_end_row(&grid);
    }
    grid_finish(&grid);
}

void listing_source(struct view *v, const struct listing_options *options) {
    struct lister l;
    lister_init(&l, v, options);
    if (page_is_for_people(v->page))
        write_files(&l);
    else
        write_line_table(&l);
    if (v->page->format == FORMAT_JSON)
        write_call_table(&l);
    lister_free(&l);
}
