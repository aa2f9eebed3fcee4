/* The tables with a row for each function. */
#include "render/text/view.h"

#include "analysis/metrics.h"
#include "base/text.h"

static void put_cost_per_call(struct view *v, struct grid *grid, const struct node *node) {
    size_t event = v->events[0];
    struct cell cell = {0};
    if (node->calls > 0 && event_set_has(v->a->with_inclusive, event)) {
        int64_t cost = node->cost.inclusive[event];
        int64_t mean = cost / node->calls + (cost % node->calls > (node->calls - 1) / 2);
        cell.text = grid_printf(grid, "%s%s", event_set_has(node->cost.estimated, event) ? "~" : "",
                                view_amount(v, event, mean).text);
        cell.raw = grid_printf(grid, "%.2f", (double)cost / (double)node->calls);
    }
    grid_put(grid, (struct column){.title = "per call", .key = "per_call", .spare = 2}, cell);
}

static void put_function_row(struct view *v, struct grid *grid, const struct node *node) {
    view_put_figures(v, grid, &node->cost);
    view_put_calls(grid, node, node->calls, 0);
    if (!v->is_brief)
        put_cost_per_call(v, grid, node);
    view_put_function(grid, node, NULL);
    view_put_place(v, grid, (struct column){.title = "where", .spare = 4}, node->file, node->line,
                   node->object);
    grid_end_row(grid);
}

void view_functions(struct view *v, size_t top) {
    static const char *const orders[] = {"self cost", "inclusive cost", "calls", "name"};
    static const int64_t nothing[PROFILE_MAX_EVENTS];
    size_t event = v->events[0];
    index_list ranked = view_rank_nodes(v, v->sort);
    size_t count = MIN(ranked.count, top);
    page_heading(v->page, "Functions by %s (%s)", orders[v->sort], view_event_noun(v, event));
    struct grid grid = {.page = v->page, .is_mute = true};
    put_function_row(v, &grid,
                     &(struct node){"", "", "", .cost = {.self = nothing, .inclusive = nothing}});
    grid.is_mute = false;
    int64_t left_out = v->a->totals[event];
    for (size_t i = 0; i < count; i++) {
        put_function_row(v, &grid, view_node(v, ranked.items[i]));
        left_out -= view_node(v, ranked.items[i])->cost.self[event];
    }
    grid_finish(&grid);
    if (!v->a->nodes.count)
        page_paragraph(v->page, TONE_PLAIN, "The profile holds no costs.");
    view_left_out(v, v->a->nodes.count - count, "functions", left_out);
    VEC_FREE(&ranked);
}

static void put_rate(struct grid *grid, const struct rate *rate, const int64_t *costs) {
    struct cell cell =
        grid_percent(grid, metrics_sum(rate->misses, costs), metrics_sum(rate->accesses, costs));
    grid_put(grid,
             (struct column){.title = rate->title,
                             .key = grid_printf(grid, "miss_percent.%s", rate->key),
                             .spare = strcmp(rate->key, "I1") == 0 ? 2 : 0},
             cell);
}

void view_rates(struct view *v, size_t top) {
    struct rate rates[MAX_RATES];
    size_t rate_count = metrics_rates(v->a->profile, rates);
    if (!rate_count || (!v->a->nodes.count && page_is_for_people(v->page)))
        return;
    int cycles = profile_find_event(v->a->profile, CYCLES_EVENT);
    struct view by_cycles = *v;
    by_cycles.events[0] = cycles < 0 ? v->events[0] : (size_t)cycles;
    by_cycles.is_brief = true;
    size_t event = by_cycles.events[0];
    index_list ranked = view_rank_nodes(&by_cycles, SORT_SELF);
    page_heading(v->page, "Miss rates in each function's own code, by %s",
                 view_event_noun(v, event));
    struct grid grid = {.page = v->page, .json_key = "rates"};
    for (size_t i = 0; i < MIN(ranked.count, top); i++) {
        const struct node *node = view_node(v, ranked.items[i]);
        view_put_cost(v, &grid,
                      (struct cost_column){.title = view_event_name(v, event),
                                           .key = "self",
                                           .event = event,
                                           .value = node->cost.self[event],
                                           .estimated = v->a->profile->events[event].self ==
                                                        ACCURACY_ESTIMATED});
        for (size_t r = 0; r < rate_count; r++)
            put_rate(&grid, &rates[r], node->cost.self);
        view_put_function(&grid, node, NULL);
        view_put_place(v, &grid, (struct column){.title = "where", .spare = 4}, node->file,
                       node->line, node->object);
        grid_end_row(&grid);
    }
    grid_finish(&grid);
    VEC_FREE(&ranked);
}
