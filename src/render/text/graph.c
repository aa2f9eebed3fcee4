/* The call graph: each function between its callers and its callees. */
#include "render/text/view.h"

#include "base/heap.h"

struct graph_row {
    const struct node *node; /* or NULL, and then `label` */
    const char *prefix, *label;
    const int64_t *costs;
    event_set estimated;
    const struct node *called; /* whose calls these are */
    int64_t calls;
};

static void put_costs(struct view *v, struct grid *grid, const int64_t *costs,
                      event_set estimated) {
    for (size_t i = 0; i < v->event_count; i++) {
        size_t event = v->events[i];
        view_put_cost(v, grid,
                      (struct cost_column){.title = v->event_count > 1 ? view_event_name(v, event)
                                                                       : "inclusive",
                                           .key = "inclusive",
                                           .event = event,
                                           .value = costs ? costs[event] : 0,
                                           .is_blank = !costs,
                                           .estimated = event_set_has(estimated, event),
                                           .percent_spare = i ? 7 : 0});
    }
}

static void put_row(struct view *v, struct grid *grid, struct graph_row row) {
    put_costs(v, grid, row.costs, row.estimated);
    view_put_calls(grid, row.called, row.calls, 0);
    grid_put(grid, (struct column){.title = "function", .kind = COLUMN_NAME},
             (struct cell){.text = row.node ? row.node->name : row.label,
                           .prefix = row.prefix,
                           .tone = !row.node    ? TONE_DIM
                                   : row.prefix ? TONE_PLAIN
                                                : TONE_BOLD});
    const struct node *at = row.node ? row.node : &(struct node){.file = "", .object = ""};
    view_put_place(v, grid, (struct column){.title = "where", .spare = 4}, at->file, at->line,
                   at->object);
    grid_end_row(grid);
}

static void put_arcs(struct view *v, struct grid *grid, uint32_t node, bool are_callers,
                     size_t top) {
    const struct analysis *a = v->a;
    const uint32_t *first = are_callers ? a->first_in : a->first_out;
    struct heap arcs = {0};
    for (uint32_t i = first[node]; i < first[node + 1]; i++) {
        uint32_t arc = are_callers ? a->in_arcs[i] : i;
        heap_push(&arcs, llabs(a->arcs.items[arc].inclusive[v->events[0]]), arc);
    }
    const char *prefix = are_callers ? "    from " : "    to   ";
    for (size_t shown = 0; arcs.count && (shown < top || arcs.count == 1); shown++) {
        const struct node_arc *arc = &a->arcs.items[heap_pop(&arcs).item];
        put_row(v, grid,
                (struct graph_row){view_node(v, are_callers ? arc->caller : arc->callee), prefix,
                                   NULL, arc->inclusive, arc->estimated, view_node(v, arc->callee),
                                   arc->calls});
    }
    if (arcs.count)
        put_row(v, grid,
                (struct graph_row){.prefix = prefix,
                                   .label = grid_printf(grid, "%zu more", arcs.count),
                                   .calls = -1});
    VEC_FREE(&arcs);
}

static event_set estimated_self(const struct profile *p) {
    event_set set = 0;
    for (size_t event = 0; event < p->event_count; event++)
        set |= (event_set)(p->events[event].self == ACCURACY_ESTIMATED) << event;
    return set;
}

static void put_entry(struct view *v, struct grid *grid, uint32_t index, size_t arc_top) {
    const struct node *node = view_node(v, index);
    if (grid->row_count)
        grid_note(grid, TONE_PLAIN, "");
    put_row(v, grid,
            (struct graph_row){node, NULL, NULL, node->cost.inclusive, node->cost.estimated, node,
                               node->calls});
    put_arcs(v, grid, index, true, arc_top);
    put_row(v, grid,
            (struct graph_row){.prefix = "    ",
                               .label = "self",
                               .costs = node->cost.self,
                               .estimated = estimated_self(v->a->profile),
                               .calls = -1});
    put_arcs(v, grid, index, false, arc_top);
}

static void put_end(struct grid *grid, const char *role, const struct node *node) {
    grid_put(grid, (struct column){.key = role, .kind = COLUMN_NAME},
             (struct cell){.text = node->name});
    grid_put(grid, (struct column){.key = grid_printf(grid, "%s_file", role), .kind = COLUMN_PATH},
             (struct cell){.text = node->file});
    grid_put_flag(grid, grid_printf(grid, "%s_inlined", role), node->inlined);
}

/* As data, the graph is a list of the arcs that touch the listed functions. */
static void put_arc_list(struct view *v, struct grid *grid, const index_list *nodes) {
    const struct analysis *a = v->a;
    bool *listed = xcalloc(a->nodes.count, sizeof *listed);
    for (size_t i = 0; i < nodes->count; i++)
        listed[nodes->items[i]] = true;
    for (size_t i = 0; i < a->arcs.count; i++) {
        const struct node_arc *arc = &a->arcs.items[i];
        if (!listed[arc->caller] && !listed[arc->callee])
            continue;
        put_end(grid, "caller", view_node(v, arc->caller));
        put_end(grid, "callee", view_node(v, arc->callee));
        view_put_calls(grid, NULL, arc->calls, 0);
        put_costs(v, grid, arc->inclusive, arc->estimated);
        grid_put_flag(grid, "estimated", arc->estimated != 0);
        grid_end_row(grid);
    }
    free(listed);
}

static bool is_above_main(const struct view *v, uint32_t node) {
    size_t event = v->events[0];
    if (v->a->main == NO_NODE)
        return false;
    int64_t in_main = view_node(v, v->a->main)->cost.inclusive[event];
    return in_main > v->a->totals[event] / 2 && view_node(v, node)->cost.inclusive[event] > in_main;
}

/* A short list takes the user's functions, if there are any: the libraries' start-up would fill it.
 */
static void choose_nodes(const struct view *v, index_list *nodes, const bool *chosen,
                         bool is_short) {
    size_t count = 0;
    for (size_t i = 0; i < nodes->count; i++) {
        const struct node *node = view_node(v, nodes->items[i]);
        if (chosen ? chosen[nodes->items[i]]
                   : !is_short ||
                         (*node->file && ownership_covers(v->ownership, node->file, node->object)))
            nodes->items[count++] = nodes->items[i];
    }
    for (size_t i = 0, listed = count; !listed && i < nodes->count; i++)
        if (!is_above_main(v, nodes->items[i]))
            nodes->items[count++] = nodes->items[i];
    nodes->count = count;
}

void view_graph(struct view *v, struct graph_options options) {
    const bool *chosen = options.chosen;
    struct view ranking = *v;
    ranking.threshold = chosen ? 0 : v->threshold;
    index_list nodes = view_rank_nodes(&ranking, v->sort == SORT_SELF ? SORT_INCLUSIVE : v->sort);
    choose_nodes(v, &nodes, chosen, options.prefers_mine);
    size_t count = nodes.count;
    nodes.count = MIN(count, options.top);
    page_heading(v->page, "Call graph (%s): each function, its callers and its callees",
                 view_event_noun(v, v->events[0]));
    struct grid grid = {.page = v->page, .json_key = "graph"};
    if (!page_is_for_people(v->page))
        put_arc_list(v, &grid, &nodes);
    for (size_t i = 0; page_is_for_people(v->page) && i < nodes.count; i++)
        put_entry(v, &grid, nodes.items[i], options.arc_top);
    grid_finish(&grid);
    size_t left_out = (chosen ? count : v->a->nodes.count) - nodes.count;
    if (left_out)
        page_paragraph(v->page, TONE_DIM,
                       "Other functions: %zu; --function NAME shows one, --graph --all every one.",
                       left_out);
    VEC_FREE(&nodes);
}
