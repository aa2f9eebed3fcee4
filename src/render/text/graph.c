/* The call graph: each function between its callers and its callees. */
#include "render/text/printer.h"

struct graph_row {
    const struct function_info *function; /* or NULL, and then `label` */
    const char *prefix, *label;
    const struct figure *costs;         /* by view; or NULL */
    const struct function_info *called; /* whose calls these are */
    struct figure calls;
};

static void put_costs(struct printer *p, struct grid *grid, const struct figure *costs) {
    for (size_t i = 0; i < p->view_count; i++)
        put_cost(p, grid,
                 (struct cost_column){p->view_count > 1 ? p->views[i]->event->name : "inclusive",
                                      "inclusive", p->views[i],
                                      costs ? costs[i] : (struct figure){0}, !costs,
                                      i > 1 ? SPARE_LAST : 0, i ? 7 : 0});
}

static void put_row(struct printer *p, struct grid *grid, struct graph_row row) {
    const struct function_info *f = row.function;
    put_costs(p, grid, row.costs);
    put_calls(p, grid, row.called, row.calls, 0);
    grid_put(grid, (struct column){.title = "function", .kind = COLUMN_NAME},
             (struct cell){.text = f ? function_label(f) : row.label,
                           .prefix = row.prefix,
                           .tone = !f           ? TONE_DIM
                                   : row.prefix ? TONE_PLAIN
                                                : TONE_BOLD});
    put_place(p, grid, (struct column){.title = "where", .spare = 4}, f ? f->file : "",
              f ? f->line : 0, f ? f->object : "");
    grid_end_row(grid);
}

static void gather_arc_costs(struct printer *p, const struct arc_row *arc, struct figure *costs) {
    costs[0] = arc->in[NEW].inclusive;
    for (size_t i = 1; i < p->view_count; i++)
        costs[i] = view_arc(p->views[i], arc->caller, arc->callee).in[NEW].inclusive;
}

static void put_arcs(struct printer *p, struct grid *grid, uint32_t function, bool are_callers,
                     size_t top) {
    arc_list arcs =
        are_callers ? view_callers(p->views[0], function) : view_callees(p->views[0], function);
    const char *prefix = are_callers ? "    from " : "    to   ";
    size_t shown = arcs.count > top && arcs.count - top > 1 ? top : arcs.count;
    for (const struct arc_row *arc = arcs.items; arc < arcs.items + shown; arc++) {
        struct figure costs[PROFILE_MAX_EVENTS];
        gather_arc_costs(p, arc, costs);
        put_row(p, grid,
                (struct graph_row){printer_function(p, are_callers ? arc->caller : arc->callee),
                                   prefix, NULL, costs, printer_function(p, arc->callee),
                                   arc->in[NEW].calls});
    }
    if (shown < arcs.count)
        put_row(p, grid,
                (struct graph_row){.prefix = prefix,
                                   .label = grid_printf(grid, "%zu more", arcs.count - shown),
                                   .calls = NO_COSTS.calls});
    VEC_FREE(&arcs);
}

static void note_same_code(struct printer *p, struct grid *grid, uint32_t function) {
    size_t count;
    char *names = arena_strdup(&grid->arena, subject_same_code(p->subject, function, &count));
    struct buffer list = {0};
    for (const char *name; count && (name = strsep(&names, "\n"));)
        buffer_printf(&list, "%s%s", list.count ? ", " : "",
                      printer_short_name(p, &grid->arena, name, p->page->width / 3));
    if (count)
        grid_note(grid, TONE_DIM,
                  grid_printf(grid, "the same code as %zu more: %s", count, buffer_text(&list)));
    buffer_free(&list);
}

static void note_entries(struct printer *p, struct grid *grid, uint32_t function) {
    struct figure entries = view_entries(p->views[0], function);
    if (entries.value > 0)
        grid_note(grid, TONE_DIM,
                  grid_printf(grid, "entered %s%s time%s%s", entries.estimated ? "~" : "",
                              text_grouped(entries.value).text, entries.value == 1 ? "" : "s",
                              entries.estimated ? ", as far as the jumps tell" : ""));
}

static void put_entry(struct printer *p, struct grid *grid, uint32_t function, size_t arc_top) {
    const struct function_info *f = printer_function(p, function);
    struct figure self[PROFILE_MAX_EVENTS], inclusive[PROFILE_MAX_EVENTS];
    for (size_t i = 0; i < p->view_count; i++) {
        struct costs costs = view_function(p->views[i], function).in[NEW];
        self[i] = costs.self;
        inclusive[i] = costs.inclusive;
    }
    if (grid->row_count)
        grid_note(grid, TONE_PLAIN, "");
    put_row(p, grid,
            (struct graph_row){f, NULL, NULL, inclusive, f,
                               view_function(p->views[0], function).in[NEW].calls});
    note_same_code(p, grid, function);
    note_entries(p, grid, function);
    put_arcs(p, grid, function, true, arc_top);
    put_row(p, grid,
            (struct graph_row){
                .prefix = "    ", .label = "self", .costs = self, .calls = NO_COSTS.calls});
    put_arcs(p, grid, function, false, arc_top);
}

static void put_end(struct grid *grid, const char *role, const struct function_info *f) {
    grid_put(grid, (struct column){.key = role, .kind = COLUMN_NAME},
             (struct cell){.text = f->name});
    grid_put(grid, (struct column){.key = grid_printf(grid, "%s_file", role), .kind = COLUMN_PATH},
             (struct cell){.text = f->file});
    grid_put_flag(grid, grid_printf(grid, "%s_inlined", role), f->inlined);
}

static void put_arc_row(struct printer *p, struct grid *grid, const struct arc_row *arc) {
    struct figure costs[PROFILE_MAX_EVENTS];
    bool estimated = false;
    gather_arc_costs(p, arc, costs);
    for (size_t i = 0; i < p->view_count; i++)
        estimated |= costs[i].estimated;
    put_end(grid, "caller", printer_function(p, arc->caller));
    put_end(grid, "callee", printer_function(p, arc->callee));
    put_calls(p, grid, NULL, arc->in[NEW].calls, 0);
    put_costs(p, grid, costs);
    grid_put_flag(grid, "estimated", estimated);
    grid_end_row(grid);
}

/* As data, the graph is a list of the arcs that touch the listed functions. */
static void put_arc_list(struct printer *p, struct grid *grid, const index_list *functions) {
    bool *listed = xcalloc(p->subject->functions.count, sizeof *listed);
    for (size_t i = 0; i < functions->count; i++)
        listed[functions->items[i]] = true;
    for (uint32_t caller = 0; caller < p->subject->functions.count; caller++) {
        arc_list arcs = view_arcs_from(p->views[0], caller);
        for (const struct arc_row *arc = arcs.items; arc < arcs.items + arcs.count; arc++)
            if (listed[caller] || listed[arc->callee])
                put_arc_row(p, grid, arc);
        VEC_FREE(&arcs);
    }
    free(listed);
}

/* Keeps the chosen functions, and returns how many namesakes it has dropped. */
static size_t keep_chosen(struct printer *p, index_list *functions,
                          const struct graph_options *options) {
    bool *is_chosen = xcalloc(p->subject->functions.count, sizeof *is_chosen);
    size_t count = 0;
    for (size_t i = 0; i < options->chosen->count; i++)
        is_chosen[options->chosen->items[i]] = true;
    for (size_t i = 0; i < functions->count; i++)
        if (is_chosen[functions->items[i]])
            functions->items[count++] = functions->items[i];
    functions->count = count;
    free(is_chosen);
    return options->keeps_namesakes ? 0 : view_drop_idle_namesakes(p->views[0], functions);
}

/* A short list takes the user's functions, if there are any: the libraries' start-up would fill it.
 */
static void keep_telling(struct printer *p, index_list *functions) {
    size_t count = 0;
    for (size_t i = 0; i < functions->count; i++)
        if (printer_function(p, functions->items[i])->is_mine)
            functions->items[count++] = functions->items[i];
    for (size_t i = 0, mine = count; !mine && i < functions->count; i++)
        if (!view_is_above_main(p->views[0], functions->items[i]))
            functions->items[count++] = functions->items[i];
    functions->count = count;
}

void print_graph(struct printer *p, struct graph_options options) {
    struct view *v = p->views[0];
    index_list functions = view_functions_above(v, p->sort == SORT_SELF ? SORT_INCLUSIVE : p->sort,
                                                options.chosen ? 0 : p->threshold);
    size_t namesakes = options.chosen ? keep_chosen(p, &functions, &options) : 0;
    if (!options.chosen && options.prefers_mine)
        keep_telling(p, &functions);
    size_t count = functions.count;
    functions.count = MIN(count, options.top);
    page_heading(p->page, "Call graph (%s): each function, its callers and its callees",
                 v->event->plain);
    struct grid grid = {.page = p->page, .json_key = "graph"};
    if (!page_is_for_people(p->page))
        put_arc_list(p, &grid, &functions);
    for (size_t i = 0; page_is_for_people(p->page) && i < functions.count; i++)
        put_entry(p, &grid, functions.items[i], options.arc_top);
    grid_finish(&grid);
    size_t left_out = options.chosen
                          ? count - functions.count
                          : view_other_functions(v, functions.items, functions.count).count;
    if (left_out)
        page_paragraph(p->page, TONE_DIM,
                       "Other functions: %zu; --function NAME shows one, --graph --all every one.",
                       left_out);
    if (namesakes)
        page_paragraph(p->page, TONE_DIM,
                       "%zu more of the same name cost%s next to nothing; --all shows every one.",
                       namesakes, namesakes == 1 ? "s" : "");
    VEC_FREE(&functions);
}
