/* Copies the analysis's figures into the page's tables. Nothing is worked out here but sums. */
#include "render/html/flame.h"
#include "render/html/slice.h"

/* Below this part of the total, the user's costliest line is not the place to start. */
#define LEAST_SHARE_OF_MINE 0.05

struct gatherer {
    struct slice *slice;
    struct document *doc;
    const struct scoped *scoped;
    size_t side, event;
};

static struct row_figures figures_of(const struct gatherer *g, const struct figures *cost,
                                     int64_t calls) {
    return (struct row_figures){.self = cost->self[g->event],
                                .total = cost->inclusive[g->event],
                                .calls = calls,
                                .estimates = event_set_has(cost->estimated, g->event)};
}

static struct row_key place_of(const struct gatherer *g, uint32_t node, str_id file,
                               uint32_t line) {
    return document_place(g->doc, g->side, g->scoped->ids[node], file, line);
}

/* In a comparison, several nodes can be one function, and one of them may run within another. */
static void gather_function(const struct gatherer *g, uint32_t number) {
    const struct analysis *a = g->scoped->analysis;
    const struct node *node = &a->nodes.items[number];
    struct row_figures figures = figures_of(g, &node->cost, node->calls);
    struct table *rows = &g->slice->functions;
    uint32_t row =
        rows_add(rows, (struct row_key){.func = g->scoped->ids[number]}, g->side, figures);
    struct row_figures *sum = &rows_figures(rows, row)[g->side];
    bool is_too_much =
        sum->total > a->totals[g->event] && !event_set_has(a->with_negatives, g->event);
    if (is_too_much)
        sum->total = a->totals[g->event];
    if (is_too_much || (node->recursive && sum->total != figures.total))
        sum->estimates |= TOTAL_IS_ESTIMATE;
}

static void gather_graph(const struct gatherer *g) {
    const struct analysis *a = g->scoped->analysis;
    const uint32_t *ids = g->scoped->ids;
    rows_add(&g->slice->whole, (struct row_key){0}, g->side,
             (struct row_figures){.total = a->totals[g->event]});
    for (uint32_t node = 0; node < a->nodes.count; node++)
        gather_function(g, node);
    for (size_t i = 0; i < a->arcs.count; i++) {
        const struct node_arc *arc = &a->arcs.items[i];
        rows_add(&g->slice->arcs,
                 (struct row_key){.func = ids[arc->caller], .other = ids[arc->callee]}, g->side,
                 (struct row_figures){.total = arc->inclusive[g->event],
                                      .calls = arc->calls,
                                      .estimates = event_set_has(arc->estimated, g->event)});
    }
}

static void gather_lines(const struct gatherer *g) {
    const struct line_costs *costs = &g->scoped->lines;
    for (size_t i = 0; i < costs->lines.count; i++) {
        const struct line_cost *line = &costs->lines.items[i];
        struct row_figures figures = figures_of(g, &line->cost, 0);
        struct row_key place = place_of(g, line->node, line->file, line->line);
        if (figures.self || figures.total)
            rows_add(&g->slice->lines, place, g->side, figures);
        if (g->side == SIDE_NOW && figures.self > g->slice->hot.cost)
            g->slice->hot = (struct hot_spot){.place = place, .cost = figures.self};
    }
    for (size_t i = 0; i < costs->calls.count; i++) {
        const struct line_call *call = &costs->calls.items[i];
        struct row_figures figures = figures_of(g, &call->cost, call->calls);
        struct row_key key = place_of(g, call->caller, call->file, call->line);
        key.callee = g->scoped->ids[call->callee];
        figures.self = 0;
        if (key.line && figures.total)
            rows_add(&g->slice->calls, key, g->side, figures);
    }
}

static void gather_my_code(const struct gatherer *g) {
    const struct analysis *a = g->scoped->analysis;
    struct my_code mine;
    my_code_build(&mine, a, g->event, g->doc->options->now.view->ownership);
    for (size_t i = 0; i < mine.lines.count; i++) {
        const struct my_line *line = &mine.lines.items[i];
        struct row_key place = place_of(g, line->node, line->file, line->line);
        struct row_figures figures = {.mine = line->cost,
                                      .estimates = line->estimated ? MINE_IS_ESTIMATE : 0};
        g->doc->funcs.items[place.func].is_mine = true; /* a file of the user's holds some of it */
        rows_add(&g->slice->functions, (struct row_key){.func = place.func}, g->side, figures);
        rows_add(&g->slice->lines, place, g->side, figures);
        if (i == 0 && g->side == SIDE_NOW && line->cost > 0 &&
            (double)line->cost >= LEAST_SHARE_OF_MINE * (double)a->totals[g->event])
            g->slice->hot = (struct hot_spot){place, line->cost, line->estimated, true};
    }
    rows_add(&g->slice->functions, (struct row_key){.func = FUNC_OUTSIDE}, g->side,
             (struct row_figures){.mine = mine.outside, .calls = -1});
    my_code_free(&mine);
}

static void gather_flames(const struct gatherer *g) {
    struct call_tree tree;
    call_tree_build(&tree, g->scoped->analysis, g->event);
    g->slice->from_stacks &= tree.from_stacks;
    flame_add_tree(&g->slice->flame, g->doc, g->side, &tree, g->scoped->ids, false);
    if (g->doc->has_libraries)
        flame_add_tree(&g->slice->my_flame, g->doc, g->side, &tree, g->scoped->ids, true);
    call_tree_free(&tree);
}

void slice_gather(struct slice *slice, struct document *doc, const struct scoped *sides,
                  const struct page_event *event) {
    struct table empty = rows_make(doc->side_count);
    *slice = (struct slice){.whole = empty,
                            .functions = empty,
                            .arcs = empty,
                            .lines = empty,
                            .calls = empty,
                            .instructions = empty,
                            .flame = flame_make(doc->side_count),
                            .my_flame = flame_make(doc->side_count),
                            .from_stacks = true,
                            .has_inclusive = true};
    for (size_t side = 0; side < doc->side_count; side++) {
        struct gatherer g = {slice, doc, &sides[side], side, event->index[side]};
        slice->has_inclusive &= event_set_has(doc->sides[side].whole->with_inclusive, g.event);
        gather_graph(&g);
        gather_lines(&g);
        if (doc->has_libraries)
            gather_my_code(&g);
        gather_flames(&g);
    }
    code_add_costs(doc, sides[SIDE_NOW].analysis, event->index[SIDE_NOW], &slice->instructions);
}

void slice_free(struct slice *slice) {
    struct table *tables[] = {&slice->whole, &slice->functions,    &slice->arcs,  &slice->lines,
                              &slice->calls, &slice->instructions, &slice->flame, &slice->my_flame};
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        table_free(tables[i]);
}
