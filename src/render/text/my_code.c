/* The user's costliest lines, with the library code that runs for each. */
#include "render/text/view.h"

#include <math.h>

static void put_line(struct view *v, struct grid *grid, const struct my_line *line) {
    size_t event = v->events[0];
    const struct node *node = view_node(v, line->node);
    bool estimated = line->estimated || v->a->profile->events[event].self == ACCURACY_ESTIMATED;
    view_put_cost(v, grid,
                  (struct cost_column){"cost", "cost", event, line->cost, estimated, .spare = 2});
    view_put_margin(v, grid, event, line->cost);
    grid_put_bar(grid, line->cost, v->a->totals[event]);
    view_put_cost(v, grid, (struct cost_column){.key = "own", .event = event, .value = line->own});
    grid_put_flag(grid, "estimated", estimated);
    view_put_place(v, grid, (struct column){.title = "line"}, view_text(v, line->file), line->line,
                   node->object);
    view_put_function(grid, node, NULL);
    struct cell library = {0};
    if (line->library != NO_NODE) {
        library.raw = view_node(v, line->library)->name;
        library.text = line->own < line->cost / 2 ? library.raw : NULL;
    }
    grid_put(grid, (struct column){"costliest call", "library", COLUMN_NAME, 1}, library);
    grid_end_row(grid);
}

static bool has_source(const struct view *v, const struct my_line *line) {
    return file_is_known(view_text(v, line->file));
}

/* Without lines or library cost, the list would only repeat the flat profile. */
static bool adds_to_functions(const struct my_code *mine) {
    for (size_t i = 0; i < mine->lines.count; i++)
        if (mine->lines.items[i].line || mine->lines.items[i].library != NO_NODE)
            return true;
    return false;
}

bool view_my_code(struct view *v, size_t top, size_t with_source) {
    size_t event = v->events[0];
    struct my_code mine;
    double least = v->threshold / 100 * fabs((double)v->a->totals[event]);
    my_code_build_top(&mine, v->a, event, v->ownership, (int64_t)MIN(least, 0x1p62));
    if ((v->is_brief || v->is_overview) && !adds_to_functions(&mine))
        mine.line_count = mine.lines.count = 0;
    struct grid grid = {.page = v->page, .json_key = "my_code"};
    int64_t left_out = v->a->totals[event] - mine.outside;
    bool lacks_line = false;
    for (size_t i = 0; i < mine.lines.count && grid.row_count < top; i++) {
        const struct my_line *line = &mine.lines.items[i];
        if (i && !view_reaches(v, line->cost))
            continue;
        put_line(v, &grid, line);
        left_out -= line->cost;
        lacks_line |= !line->line && line->library != NO_NODE && has_source(v, line);
        if (grid.row_count <= with_source)
            view_note_source(v, &grid, line->file, line->line);
    }
    size_t count = mine.line_count;
    if (count)
        page_heading(v->page, "Your code (%s), with library cost charged to the calling line",
                     view_event_noun(v, event));
    grid_finish(&grid);
    view_left_out(v, count - grid.row_count, "lines", left_out);
    if (lacks_line && v->a->profile->inlines.count <= 1 &&
        profile_find_event(v->a->profile, "Ir") >= 0)
        page_paragraph(v->page, TONE_DIM,
                       "Rows without a line hold code inlined from headers; 'arcprof run' traces "
                       "it to lines.");
    if (count && !has_source(v, mine.lines.items) && profile_fact(v->a->profile, "directory"))
        page_paragraph(v->page, TONE_DIM, "Build with -g to see lines and inlined functions.");
    double outside =
        v->a->totals[event] ? 100 * (double)mine.outside / (double)v->a->totals[event] : 0;
    if (count && fabs(outside) >= (v->is_brief ? 10 : 0.005))
        page_paragraph(v->page, TONE_DIM, "%.2f%% %s.", outside,
                       event_set_has(v->a->with_inclusive, event)
                           ? "has none of your code on the stack: start-up, for example"
                           : "is in library code, whose callers this profile does not record");
    my_code_free(&mine);
    return count > 0;
}
