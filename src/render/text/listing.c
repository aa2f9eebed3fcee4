/* Costs beside source lines. */
#include "render/text/listing.h"

#include "views/data/data.h"
#include "views/run/blind_spots.h"
#include "views/source/annotation.h"
#include "views/source/lines.h"

void listing_put_costs(struct printer *p, struct grid *grid, const struct costs *costs,
                       unsigned shows) {
    bool is_data = !page_is_for_people(p->page), estimated = false;
    grid->spares_source = p->view_count > 1;
    for (size_t i = 0; i < p->view_count; i++) {
        const struct view *v = p->views[i];
        struct figure self = shows & SHOWS_SELF ? costs[i].self : (struct figure){0};
        struct figure inclusive = shows & SHOWS_INCLUSIVE ? costs[i].inclusive : (struct figure){0};
        estimated |= self.estimated || inclusive.estimated;
        put_cost(p, grid,
                 (struct cost_column){p->view_count > 1 ? v->event->name : "self", "self", v, self,
                                      !(shows & SHOWS_SELF) || (!self.value && !is_data),
                                      i > 1 ? SPARE_LAST
                                      : i   ? 0
                                            : 2,
                                      i ? 7 : 0});
        put_cost(p, grid,
                 (struct cost_column){i ? NULL : "inclusive", "inclusive", v, inclusive,
                                      !(shows & SHOWS_INCLUSIVE) ||
                                          (!inclusive.value && !is_data) ||
                                          !v->totals[NEW].has_inclusive,
                                      .spare = 3});
    }
    grid_put_flag(grid, "estimated", estimated);
}

struct cell listing_call_cell(struct grid *grid, const struct function_info *callee,
                              struct figure calls, size_t indent) {
    const char *how =
        callee->inlined ? "inlined "
        : calls.value < 0
            ? ""
            : grid_printf(grid, "%s%s call%s to ", calls.estimated ? "~" : "",
                          text_grouped(calls.value).text, calls.value == 1 ? "" : "s");
    return (struct cell){.text = function_label(callee),
                         .prefix = grid_printf(grid, "%*s-> %s", (int)indent, "", how),
                         .tone = TONE_CYAN,
                         .is_name = true};
}

static void put_line_costs(struct printer *p, struct grid *grid, const struct annotation *an,
                           size_t line) {
    struct costs costs[PROFILE_MAX_EVENTS];
    for (size_t i = 0; i < p->view_count; i++)
        costs[i] = annotation_line_costs(an, p->views[i], line);
    listing_put_costs(p, grid, costs, SHOWS_SELF | SHOWS_INCLUSIVE);
}

struct region_writer {
    struct printer *p;
    const struct annotation *an;
    const struct annotated_file *file;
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

/* Inlined helpers that cost next to nothing would bury the source, so only real calls always show.
 */
static void put_call_rows(struct region_writer *w, const struct annotated_line *line,
                          size_t indent) {
    enum { MOST_CALLS = 5 };
    struct printer *p = w->p;
    size_t count = 0;
    for (size_t n = line->first_call; n < line->first_call + line->call_count; n++) {
        const struct annotated_call *call = &w->an->calls.items[n];
        const struct function_info *callee = printer_function(p, call->callee);
        struct costs costs[PROFILE_MAX_EVENTS],
            lead = annotation_call_costs(w->an, p->views[0], call);
        if ((callee->inlined && !printer_reaches(p, lead.inclusive.value)) ||
            (++count > MOST_CALLS && p->threshold))
            continue;
        for (size_t i = 0; i < p->view_count; i++)
            costs[i] = annotation_call_costs(w->an, p->views[i], call);
        listing_put_costs(p, &w->grid, costs, SHOWS_INCLUSIVE);
        put_row(w, 0, listing_call_cell(&w->grid, callee, lead.calls, indent));
    }
    if (count <= MOST_CALLS || !p->threshold)
        return;
    listing_put_costs(p, &w->grid, NULL, 0);
    put_row(w, 0,
            (struct cell){.text = grid_printf(&w->grid, "%*s-> %zu more", (int)indent, "",
                                              count - MOST_CALLS),
                          .tone = TONE_DIM});
}

static void put_remark_row(struct region_writer *w, const char *text, size_t indent) {
    if (!text)
        return;
    listing_put_costs(w->p, &w->grid, NULL, 0);
    put_row(w, 0,
            (struct cell){.text = grid_printf(&w->grid, "%*s^ %s", (int)indent, "", text),
                          .tone = TONE_YELLOW});
}

static void put_unnumbered(struct region_writer *w, const struct annotated_line *line) {
    struct printer *p = w->p;
    struct costs costs[PROFILE_MAX_EVENTS];
    for (size_t i = 0; i < p->view_count; i++)
        costs[i] = view_line(p->views[i], line->function, line->unnumbered);
    listing_put_costs(p, &w->grid, costs, SHOWS_SELF | SHOWS_INCLUSIVE);
    put_row(w, 0,
            (struct cell){function_label(printer_function(p, line->function)),
                          .prefix = "    (no line) in ", .is_name = true});
}

static const char *line_text(struct region_writer *w, uint32_t line) {
    w->text.count = 0;
    source_append_line(&w->text, w->source, line);
    return buffer_text(&w->text);
}

static struct cell text_cell(struct region_writer *w, uint32_t line) {
    const char *text = line_text(w, line);
    return (struct cell){.text = text + MIN(w->margin, strlen(text))};
}

static void put_line(struct region_writer *w, size_t index) {
    enum { MOST_INDENT = 12 };
    const struct annotated_line *line = &w->an->lines.items[index];
    struct cell cell = text_cell(w, line->at.line);
    cell.tone = line->is_hot ? TONE_BOLD : TONE_PLAIN;
    if (line->at.line > w->source->lines.count)
        cell = (struct cell){function_label(printer_function(w->p, line->function)),
                             .prefix = "in ", .is_name = true};
    put_line_costs(w->p, &w->grid, w->an, index);
    put_row(w, line->at.line, cell);
    size_t indent = MIN(strspn(cell.text, " "), MOST_INDENT) + 2;
    put_remark_row(w, loop_mark_text(&w->grid.arena, annotation_line_loop(w->an, line)), indent);
    put_remark_row(
        w, view_line_data_text(w->p->views[0], line->at, w->p->threshold, &w->grid.arena), indent);
    put_remark_row(w, waste_text(&w->grid.arena, annotation_line_waste(w->an, index)), indent);
    put_call_rows(w, line, indent);
    if (line->has_unnumbered)
        put_unnumbered(w, line);
}

static void put_region(struct region_writer *w, const struct source_region *region) {
    const struct annotated_line *lines = w->an->lines.items;
    uint32_t readable = (uint32_t)MIN(region->last, w->source->lines.count);
    w->margin = SIZE_MAX;
    for (uint32_t line = region->first; line <= readable; line++)
        if (*line_text(w, line))
            w->margin = MIN(w->margin, strspn(w->text.items, " "));
    if (w->grid.row_count)
        grid_note(&w->grid, TONE_DIM, "...");
    size_t at = annotation_find_line(w->an, w->file, region->first);
    for (uint32_t line = region->first; line <= readable; line++) {
        if (at < w->file->end && lines[at].at.line == line) {
            put_line(w, at++);
        } else {
            listing_put_costs(w->p, &w->grid, NULL, 0);
            put_row(w, line, text_cell(w, line));
        }
    }
    for (; at < w->file->end && lines[at].at.line <= region->last; at++)
        if (lines[at].is_seed)
            put_line(w, at);
}

static void write_file_heading(const struct region_writer *w) {
    struct printer *p = w->p;
    const struct source *source = w->source;
    page_heading(p->page, "%s: %.2f%%%s",
                 printer_path(p, source->path ? source->path : printer_text(p, w->file->name)),
                 view_percent(p->views[0], NEW, w->file->heat),
                 w->file->is_mine ? " with its library calls" : " (library code)");
    if (!source->path)
        page_paragraph(p->page, TONE_YELLOW,
                       "Warning: this file was not found, or cannot be read. --source-path DIR or "
                       "--prefix-map OLD=NEW says where it is.");
    else if (source->is_newer)
        page_paragraph(
            p->page, TONE_YELLOW,
            "Warning: this file is newer than the profile, so its lines may have moved.");
    else if (w->an->lines.items[w->file->end - 1].at.line > source->lines.count)
        page_paragraph(p->page, TONE_YELLOW,
                       "Warning: the profile has costs past the end of this file, so it is not the "
                       "one that was compiled.");
}

struct region_budget {
    size_t left, dropped;
};

/* Returns whether anything was listed. */
static bool write_file(struct printer *p, const struct annotation *an,
                       const struct annotated_file *file, struct region_budget *budget) {
    if (!file->has_seed)
        return false;
    const struct source *source = sources_find(&p->subject->sources[NEW], file->name);
    if (!source->path && !file->is_mine && !an->options.functions)
        return false;
    source_region_list regions = annotation_regions(an, file, source);
    size_t count = MIN(regions.count, budget->left);
    budget->left -= count;
    budget->dropped += regions.count - count;
    struct region_writer w = {p, an, file, source, .grid = {.page = p->page}};
    if (count)
        write_file_heading(&w);
    for (size_t i = 0; i < count; i++)
        put_region(&w, &regions.items[i]);
    grid_finish(&w.grid);
    buffer_free(&w.text);
    VEC_FREE(&regions);
    return count > 0;
}

static void explain_lack(struct printer *p, const index_list *chosen) {
    struct listing listing =
        chosen && chosen->count ? view_source(p->views[0], *chosen->items) : (struct listing){0};
    struct hot_line hot;
    bool is_mine;
    if (!p->views[0]->totals[NEW].whole)
        page_paragraph(p->page, TONE_PLAIN,
                       "There is no source to show: nothing has a cost in this event.");
    else if (listing.lack != LACK_NOTHING && listing.lack != LACK_DEBUG_INFO)
        page_paragraph(p->page, TONE_PLAIN, "There is no source to show. %s",
                       lack_text(listing.lack));
    else if (view_costliest_line(p->views[0], &hot, &is_mine) && is_mine &&
             !view_how_to_get_lines(p->views[0], hot.function))
        page_paragraph(p->page, TONE_PLAIN,
                       "There is no source to show: a perf map gives functions, and no lines.");
    else
        page_paragraph(p->page, TONE_PLAIN,
                       "There is no source to show. Build with -g so that the profile has lines, "
                       "say where the sources are with --source-path, or try --asm.");
    listing_free(&listing);
}

static void write_files(struct printer *p, const struct annotation *an, size_t top) {
    struct region_budget budget = {top, 0};
    bool *is_listed = xcalloc(an->files.count, sizeof *is_listed), listed_any = false;
    for (size_t i = 0; i < an->files.count; i++)
        listed_any |= is_listed[i] = write_file(p, an, &an->files.items[i], &budget);
    double unlisted = view_percent(p->views[0], NEW, annotation_unlisted(an, is_listed));
    if (!listed_any || unlisted || budget.dropped)
        page_blank_line(p->page);
    if (!listed_any)
        explain_lack(p, an->options.functions);
    else if (unlisted)
        page_paragraph(p->page, TONE_DIM,
                       "%.2f%% is the self cost of code that is not listed: it has no source here, "
                       "or its file costs little.",
                       unlisted);
    if (budget.dropped)
        page_paragraph(p->page, TONE_DIM, "Other regions: %zu; --all lists them.", budget.dropped);
    free(is_listed);
}

static void write_line_table(struct printer *p, const struct annotation *an, size_t top) {
    struct grid grid = {.page = p->page, .json_key = "lines"};
    struct buffer text = {0};
    for (const struct annotated_file *file = an->files.items;
         file < an->files.items + an->files.count; file++) {
        for (size_t i = file->first; i < file->end && grid.row_count < top; i++) {
            const struct annotated_line *line = &an->lines.items[i];
            bool is_costly =
                !line->at.line &&
                printer_reaches(p, annotation_line_costs(an, p->views[0], i).self.value);
            if (p->threshold && !line->is_seed && !is_costly)
                continue;
            const struct source *source = sources_find(&p->subject->sources[NEW], file->name);
            text.count = 0;
            source_append_line(&text, source, line->at.line);
            put_place(p, &grid, (struct column){0}, printer_text(p, file->name), line->at.line, "");
            put_function(&grid, printer_function(p, line->function), NULL);
            put_line_costs(p, &grid, an, i);
            grid_put(&grid, (struct column){.key = "source", .kind = COLUMN_SOURCE},
                     (struct cell){.text = buffer_text(&text)});
            grid_put_flag(&grid, "source_is_newer", source->is_newer);
            grid_end_row(&grid);
        }
    }
    grid_finish(&grid);
    buffer_free(&text);
}

static void write_call_table(struct printer *p, const struct annotation *an) {
    struct grid grid = {.page = p->page, .json_key = "calls"};
    for (const struct annotated_call *call = an->calls.items;
         call < an->calls.items + an->calls.count; call++) {
        struct costs lead = annotation_call_costs(an, p->views[0], call);
        bool estimated = false;
        if (!printer_reaches(p, lead.inclusive.value))
            continue;
        put_place(p, &grid, (struct column){0}, printer_text(p, call->at.file), call->at.line, "");
        put_function(&grid, printer_function(p, call->callee), NULL);
        put_calls(p, &grid, NULL, lead.calls, 0);
        for (size_t i = 0; i < p->view_count; i++) {
            struct figure cost = annotation_call_costs(an, p->views[i], call).inclusive;
            put_cost(p, &grid,
                     (struct cost_column){.key = "inclusive", .view = p->views[i], .cost = cost});
            estimated |= cost.estimated;
        }
        grid_put_flag(&grid, "estimated", estimated);
        grid_end_row(&grid);
    }
    grid_finish(&grid);
}

void print_source(struct printer *p, const struct listing_options *options) {
    struct annotation an = view_annotation(
        p->views[0], (struct annotation_options){options->chosen, p->threshold, options->context,
                                                 options->whole_files});
    if (page_is_for_people(p->page))
        write_files(p, &an, options->top);
    else
        write_line_table(p, &an, options->top);
    if (p->page->format == FORMAT_JSON) {
        write_call_table(p, &an);
        print_lines_data(p);
    }
    annotation_free(&an);
}
