/* The tables with a row for each function. */
#include "render/text/printer.h"

static void put_cost_per_call(struct printer *p, struct grid *grid, struct per_call each) {
    struct cell cell = {0};
    if (each.is_known)
        cell =
            (struct cell){.text = grid_printf(
                              grid, "%s", amount_text(p->views[0]->event->unit, each.rounded).text),
                          .raw = grid_printf(grid, "%.2f", each.value)};
    grid_put(grid, (struct column){.title = "per call", .key = "per_call", .spare = 2},
             printer_mark(p, grid, p->views[0], cell, each.estimated));
}

/* NO_FUNCTION puts an empty row. */
static void put_function_row(struct printer *p, struct grid *grid, uint32_t function) {
    static const struct function_info nobody = {"", "", .object = ""};
    const struct function_info *f =
        function == NO_FUNCTION ? &nobody : printer_function(p, function);
    struct costs costs[PROFILE_MAX_EVENTS];
    struct function_row row = {0};
    for (size_t i = p->view_count; i--;) {
        row = function == NO_FUNCTION ? row : view_function(p->views[i], function);
        costs[i] = row.in[NEW];
    }
    put_figures(p, grid, costs, true, view_speed(p->views[0], function));
    put_calls(p, grid, f, row.in[NEW].calls, 0);
    if (!p->is_brief)
        put_cost_per_call(p, grid, row.per_call);
    put_function(grid, f, NULL);
    put_place(p, grid, (struct column){.title = "where", .spare = 4}, f->file, f->line, f->object);
    put_self_marks(p, grid, costs);
    if (p->subject->has_same_code) {
        size_t others = 0;
        if (function != NO_FUNCTION)
            subject_same_code(p->subject, function, &others);
        grid_put(grid, (struct column){.key = "same_code"}, grid_number(grid, (int64_t)others));
    }
    grid_end_row(grid);
}

/* How many of the functions, which are by self cost, reach the threshold with that. */
static size_t count_costly(const struct printer *p, struct view *v, const index_list *functions) {
    size_t count = 0;
    while (count < functions->count &&
           view_reaches(v, NEW, view_function(v, functions->items[count]).in[NEW].self.value,
                        p->threshold))
        count++;
    return count;
}

void print_functions(struct printer *p, size_t top) {
    static const char *const orders[] = {"self cost", "inclusive cost", "calls", "name"};
    struct view *v = p->views[0];
    index_list ranked = view_functions_above(v, p->sort, p->threshold);
    size_t count = MIN(p->is_brief ? count_costly(p, v, &ranked) : ranked.count, top);
    page_heading(p->page, "%s by %s (%s)", v->query.my_code ? "Your functions" : "Functions",
                 orders[p->sort], v->event->plain);
    struct grid grid = {.page = p->page, .is_mute = true};
    put_function_row(p, &grid, NO_FUNCTION);
    grid.is_mute = false;
    for (size_t i = 0; i < count; i++)
        put_function_row(p, &grid, ranked.items[i]);
    grid_finish(&grid);
    struct remainder_row rest = view_other_functions(v, ranked.items, count);
    if (!count && !rest.count)
        page_paragraph(p->page, TONE_PLAIN,
                       v->query.my_code ? "There are none." : "The profile holds no costs.");
    print_left_out(p, v, rest, "functions");
    VEC_FREE(&ranked);
}

static void put_rates(struct printer *p, struct grid *grid, struct view *v, uint32_t function) {
    const struct function_info *f = printer_function(p, function);
    struct rate_row rates[MAX_RATES];
    put_cost(p, grid,
             (struct cost_column){v->event->name, "self", v,
                                  .cost = view_function(v, function).in[NEW].self});
    for (size_t i = 0, count = view_rates(v, NEW, function, rates); i < count; i++)
        grid_put(grid,
                 (struct column){.title = rates[i].title,
                                 .key = grid_printf(grid, "miss_percent.%s", rates[i].key),
                                 .spare = strcmp(rates[i].key, "I1") == 0 ? 2 : 0},
                 rates[i].percent < 0
                     ? (struct cell){0}
                     : printer_mark(p, grid, v, grid_percent(grid, rates[i].percent),
                                    rates[i].estimated));
    put_function(grid, f, NULL);
    put_place(p, grid, (struct column){.title = "where", .spare = 4}, f->file, f->line, f->object);
    grid_end_row(grid);
}

void print_rates(struct printer *p, size_t top) {
    struct rate_row rates[MAX_RATES];
    if (!view_rates(p->views[0], NEW, NO_FUNCTION, rates) ||
        (!p->subject->functions.count && page_is_for_people(p->page)))
        return;
    int cycles = subject_find_event(p->subject, CYCLES_EVENT);
    struct query query = p->views[0]->query;
    query.event = cycles < 0 ? query.event : (size_t)cycles;
    query.my_code = false;
    struct view *v = view_open(p->subject, &query);
    index_list ranked = view_functions_above(v, SORT_SELF, p->threshold);
    page_heading(p->page, "Miss rates in each function's own code, by %s", v->event->plain);
    struct grid grid = {.page = p->page, .json_key = "rates"};
    for (size_t i = 0, count = MIN(count_costly(p, v, &ranked), top); i < count; i++)
        put_rates(p, &grid, v, ranked.items[i]);
    grid_finish(&grid);
    VEC_FREE(&ranked);
    view_close(v);
}
