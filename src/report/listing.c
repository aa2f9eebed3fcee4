/* Costs beside source lines. */
#include "report/listing.h"

#include "analysis/heap.h"
#include "analysis/lines.h"
#include "base/text.h"

/* A run of the sorted lines or calls. */
struct span {
    size_t first, end;
};

struct listed_file {
    str_id name;
    struct span lines, calls;
    int64_t heat;
    bool is_mine;
};

struct region {
    uint32_t first, last; /* lines, context included */
    int64_t heat;
};

struct lister {
    struct view *v;
    const struct listing_options *options;
    struct line_costs costs;
    /* By line. Heat ranks regions: a line's own cost and, if it is the user's, that of the library
     * code that ran for it. Inclusive cost would put `main` first. */
    int64_t *heat;
    int64_t *untraced; /* on a function's first line: heat that no line of it is known to have */
    bool *is_untraced; /* by node: it has much of that, so all its lines are listed */
    uint32_t *nodes;   /* the function that most of the line's cost is in */
    bool *is_seed;     /* the line is reason enough for a region */
    VEC(struct listed_file) files;
    size_t regions_left, regions_dropped;
};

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

/* The first of `lines` that is not before the place. */
static size_t find_line(const struct lister *l, str_id file, uint32_t line) {
    size_t low = 0, high = l->costs.lines.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        const struct line_cost *at = &l->costs.lines.items[middle];
        if (at->file.index != file.index ? at->file.index < file.index : at->line < line)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static bool is_line(const struct lister *l, size_t at, str_id file, uint32_t line) {
    return at < l->costs.lines.count && l->costs.lines.items[at].file.index == file.index &&
           l->costs.lines.items[at].line == line;
}

static void name_lines(struct lister *l) {
    const struct analysis *a = l->v->a;
    int64_t *most = xcalloc(l->costs.lines.count, sizeof *most);
    for (size_t table = 0; table < 2; table++) {
        const struct table *rows = table ? &a->calls : &a->sites;
        for (size_t row = 0; row < rows->count; row++) {
            struct level levels[MAX_LEVELS];
            int64_t cost =
                llabs(table_values(rows, row)[l->v->events[0] + (table ? ARC_INCLUSIVE : 0)]);
            for (size_t i = analysis_levels(a, table_key(rows, row), levels); i--;) {
                size_t at = find_line(l, levels[i].file, levels[i].line);
                bool is_wanted = !l->options->chosen || l->options->chosen[levels[i].node];
                if (!is_wanted || !is_line(l, at, levels[i].file, levels[i].line) ||
                    cost < most[at])
                    continue;
                most[at] = cost;
                l->nodes[at] = levels[i].node;
            }
        }
    }
    free(most);
}

static void weigh_lines(struct lister *l) {
    size_t event = l->v->events[0], count = l->costs.lines.count;
    int64_t *untraced = xcalloc(l->v->a->nodes.count, sizeof *untraced);
    struct my_code mine;
    my_code_build(&mine, l->v->a, event, l->v->ownership);
    for (size_t i = 0; i < mine.lines.count; i++) {
        const struct my_line *line = &mine.lines.items[i];
        size_t at = find_line(l, line->file, line->line);
        if (!line->line)
            untraced[line->node] += llabs(line->cost);
        else if (is_line(l, at, line->file, line->line))
            l->heat[at] += line->cost - line->own;
    }
    my_code_free(&mine);
    for (size_t i = 0; i < count; i++) {
        const struct line_cost *line = &l->costs.lines.items[i];
        uint32_t node = l->nodes[i];
        l->heat[i] = llabs(l->heat[i] + line->cost.self[event]);
        if (!line->line || !untraced[node] ||
            strcmp(view_text(l->v, line->file), view_node(l->v, node)->file) != 0)
            continue;
        l->is_untraced[node] = view_reaches(l->v, untraced[node]);
        l->untraced[i] = untraced[node];
        untraced[node] = 0;
    }
    free(untraced);
}

/* Of a library only the lines that cost much themselves are of interest. */
static struct listed_file survey_file(struct lister *l, size_t first) {
    const struct line_cost *lines = l->costs.lines.items;
    const struct view *v = l->v;
    struct listed_file file = {.name = lines[first].file, .lines = {first, first}};
    const char *path = view_text(v, file.name);
    file.is_mine = ownership_covers(v->ownership, path, view_node(v, l->nodes[first])->object);
    for (size_t i = first; i < l->costs.lines.count && lines[i].file.index == file.name.index;
         i++) {
        file.lines.end = i + 1;
        file.heat += lines[i].line ? l->heat[i] + l->untraced[i] : 0;
        bool leads_to_cost =
            l->is_untraced[l->nodes[i]] || view_reaches(v, lines[i].cost.inclusive[v->events[0]]);
        l->is_seed[i] = lines[i].line && (l->options->chosen || view_reaches(v, l->heat[i]) ||
                                          (file.is_mine && leads_to_cost));
    }
    return file;
}

static int compare_files(const void *left, const void *right, void *view) {
    const struct listed_file *l = left, *r = right;
    int order = l->is_mine != r->is_mine ? r->is_mine - l->is_mine : COMPARE(r->heat, l->heat);
    return order ? order : strcmp(view_text(view, l->name), view_text(view, r->name));
}

static void survey_files(struct lister *l) {
    size_t call = 0;
    for (size_t first = 0; first < l->costs.lines.count;) {
        struct listed_file file = survey_file(l, first);
        file.calls.first = call;
        while (call < l->costs.calls.count &&
               l->costs.calls.items[call].file.index == file.name.index)
            call++;
        file.calls.end = call;
        first = file.lines.end;
        VEC_PUSH(&l->files, file);
    }
    if (l->files.count)
        qsort_r(l->files.items, l->files.count, sizeof *l->files.items, compare_files, l->v);
}

typedef VEC(struct region) region_list;

static int compare_regions(const void *left, const void *right) {
    const struct region *l = left, *r = right;
    return l->heat != r->heat ? COMPARE(r->heat, l->heat) : COMPARE(l->first, r->first);
}

static region_list find_regions(const struct lister *l, const struct listed_file *file,
                                const struct source *source) {
    enum { GAP_IN_FUNCTION = 20 };
    bool is_whole =
        source->path && l->options->whole_files && (file->is_mine || l->options->chosen);
    uint64_t context = !source->path ? 0
                       : is_whole    ? UINT32_MAX
                                     : MIN(l->options->context, UINT32_MAX);
    uint64_t gap = !source->path ? UINT32_MAX : l->options->chosen ? GAP_IN_FUNCTION : 1;
    region_list regions = {0};
    for (size_t i = file->lines.first; i < file->lines.end; i++) {
        uint32_t line = l->costs.lines.items[i].line;
        if (!l->is_seed[i])
            continue;
        uint32_t first = line > context ? line - (uint32_t)context : 1;
        if (!regions.count || first > regions.items[regions.count - 1].last + gap + 1)
            VEC_PUSH(&regions, (struct region){.first = first});
        struct region *region = &regions.items[regions.count - 1];
        region->last = (uint32_t)MAX(MIN(line + context, source->lines.count), line);
        region->heat += l->heat[i] + l->untraced[i];
    }
    if (!l->options->chosen)
        VEC_SORT(&regions, compare_regions);
    return regions;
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
    size_t at = find_line(l, w->file->name, region->first);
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
    region_list regions = find_regions(l, file, source);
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
        page_paragraph(v->page, TONE_DIM, "%zu more regions; --all lists every one.",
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
    struct lister l = {.v = v, .options = options, .regions_left = options->top};
    line_costs_choose(&l.costs, v->a, LINES_JOINED, options->chosen);
    size_t count = l.costs.lines.count;
    l.heat = arena_alloc(&l.costs.arena, count, sizeof *l.heat);
    l.untraced = arena_alloc(&l.costs.arena, count, sizeof *l.untraced);
    l.is_untraced = arena_alloc(&l.costs.arena, v->a->nodes.count, sizeof *l.is_untraced);
    l.nodes = arena_alloc(&l.costs.arena, count, sizeof *l.nodes);
    l.is_seed = arena_alloc(&l.costs.arena, count, sizeof *l.is_seed);
    name_lines(&l);
    weigh_lines(&l);
    survey_files(&l);
    if (page_is_for_people(v->page))
        write_files(&l);
    else
        write_line_table(&l);
    if (v->page->format == FORMAT_JSON)
        write_call_table(&l);
    VEC_FREE(&l.files);
    line_costs_free(&l.costs);
}
