/* Callers and callees. With `my_code`, a call that reaches one of the user's functions by way of a
 * library is an arc from the user's nearest function, and its cost comes from the tree. */
#include "views/state.h"

/* The values of a row of `callbacks`, whose key is an edge between nodes. */
enum { CALLBACK_COST, CALLBACK_CALLS, CALLBACK_ESTIMATED, CALLBACK_CHIEF, CALLBACK_WIDTH };

/* Whether a library that the user's code calls ever calls the user's code. */
static bool has_callbacks(struct view *v, enum side side) {
    const struct analysis *a = view_graph(v, side);
    const bool *is_mine = v->subject->state->owners[side]->is_mine;
    bool *is_seen = xcalloc(a->nodes.count, sizeof *is_seen), found = false;
    index_list pending = {0};
    for (uint32_t node = 0; node < a->nodes.count; node++)
        if ((is_seen[node] = view_shows_node(v, side, node)))
            VEC_PUSH(&pending, node);
    while (pending.count && !found) {
        uint32_t node = pending.items[--pending.count];
        for (uint32_t i = a->first_out[node]; i < a->first_out[node + 1]; i++) {
            uint32_t callee = a->arcs.items[i].callee;
            found |= !is_mine[node] && view_shows_node(v, side, callee);
            if (!is_seen[callee])
                VEC_PUSH(&pending, callee);
            is_seen[callee] = true;
        }
    }
    VEC_FREE(&pending);
    free(is_seen);
    return found;
}

static struct edge edge_into(const struct call_tree *tree, uint32_t at) {
    return (struct edge){tree->nodes.items[tree->nodes.items[at].parent].node,
                         tree->nodes.items[at].node};
}

/* Counts an arc once where it lies within itself, as every inclusive cost does. */
static void add_callbacks(struct table *callbacks, const struct call_tree *tree) {
    const struct tree_node *nodes = tree->nodes.items;
    struct above {
        uint32_t at, row; /* the nearest tree node that is a callback, or 0 */
    } *above = xcalloc(tree->nodes.count, sizeof *above);
    for (uint32_t at = 1, row; at < tree->nodes.count; at++) {
        struct edge edge = edge_into(tree, at);
        struct above outer = above[at] = above[nodes[at].parent];
        if (!table_find(callbacks, &edge, &row))
            continue;
        above[at] = (struct above){at, row};
        while (outer.at && outer.row != row)
            outer = above[nodes[outer.at].parent];
        int64_t *values = table_values(callbacks, row);
        values[CALLBACK_COST] += outer.at ? 0 : nodes[at].total;
        values[CALLBACK_ESTIMATED] |= !outer.at && nodes[at].estimated;
        values[CALLBACK_CALLS] = values[CALLBACK_CALLS] < 0 || nodes[at].calls < 0
                                     ? -1
                                     : saturated_sum(values[CALLBACK_CALLS], nodes[at].calls);
        if (!values[CALLBACK_CHIEF] || nodes[at].total > nodes[values[CALLBACK_CHIEF]].total)
            values[CALLBACK_CHIEF] = at;
    }
    free(above);
}

/* By node: a library calls it, and the tree does not tell for whom in every case. */
static bool *find_doubtful_callees(struct view *v, enum side side) {
    const struct analysis *a = view_graph(v, side);
    const struct call_tree *tree = view_whole_tree(v, side);
    bool *is_doubtful = arena_alloc(&v->state->arena, a->nodes.count, sizeof *is_doubtful);
    for (const struct node_arc *arc = a->arcs.items; arc < a->arcs.items + a->arcs.count; arc++) {
        const struct node *callee = &a->nodes.items[arc->callee];
        bool may_be_guessed = tree->estimated && (callee->recursive || callee->inlined);
        bool may_lack = tree->from_stacks ? may_be_guessed || tree->has_misplaced ||
                                                (tree->lacks && tree->lacks[arc->callee])
                                          : tree->estimated;
        is_doubtful[arc->callee] |=
            may_lack && !v->subject->state->owners[side]->is_mine[arc->caller];
    }
    return is_doubtful;
}

static struct view_side *with_callbacks(struct view *v, enum side side) {
    struct view_side *s = &v->state->sides[side];
    if (s->callbacks.key_size)
        return s;
    s->callbacks = table_make(sizeof(struct edge), CALLBACK_WIDTH);
    if (view_charges_libraries(v) && has_callbacks(v, side)) {
        const struct call_tree *tree = view_whole_tree(v, side);
        for (uint32_t at = 1; at < tree->nodes.count; at++) {
            const struct tree_node *t = &tree->nodes.items[at];
            struct edge edge = edge_into(tree, at);
            if (t->through_library && t->parent && t->node != NODE_UNRECORDED)
                table_intern(&s->callbacks, &edge);
        }
        add_callbacks(&s->callbacks, tree);
        s->is_doubtful_callee = find_doubtful_callees(v, side);
    }
    size_t count = view_analysis(v, side)->nodes.count;
    s->callbacks_by_caller =
        buckets_of_table(&v->state->arena, &s->callbacks, offsetof(struct edge, from), count);
    s->callbacks_by_callee =
        buckets_of_table(&v->state->arena, &s->callbacks, offsetof(struct edge, to), count);
    return s;
}

static struct source_line line_of_arc(struct view *v, enum side side, const struct node_arc *arc) {
    const struct analysis *a = view_graph(v, side);
    struct view_side *s = &v->state->sides[side];
    if (!s->arc_lines) {
        s->arc_lines = arena_alloc(&v->state->arena, a->arcs.count, sizeof *s->arc_lines);
        s->has_arc_lines = arena_alloc(&v->state->arena, a->nodes.count, sizeof(bool));
    }
    if (!s->has_arc_lines[arc->caller])
        line_costs_of_arcs(a, arc->caller, v->event->index[side], s->arc_lines);
    s->has_arc_lines[arc->caller] = true;
    const struct level *level = &s->arc_lines[arc - a->arcs.items];
    return (struct source_line){level->file, level->line};
}

/* The row of one arc between nodes. */
static struct arc_row node_arc_row(struct view *v, enum side side, struct edge edge,
                                   bool wants_line) {
    struct arc_row row = {.in = {NO_COSTS, NO_COSTS}, .side = side};
    struct table *callbacks = &with_callbacks(v, side)->callbacks;
    const struct node_arc *arc = analysis_find_arc(view_graph(v, side), edge.from, edge.to);
    size_t event = v->event->index[side];
    uint32_t found;
    if (callbacks->count && table_find(callbacks, &edge, &found)) {
        const int64_t *values = table_values(callbacks, found);
        const struct tree_node *chief =
            &view_whole_tree(v, side)->nodes.items[values[CALLBACK_CHIEF]];
        row.in[side] =
            (struct costs){true, .inclusive = {values[CALLBACK_COST], values[CALLBACK_ESTIMATED]},
                           .calls = {values[CALLBACK_CALLS], false}};
        row.raw = values[CALLBACK_COST];
        row.through_library = true;
        row.at = (struct source_line){chief->call_file, chief->call_line};
    } else if (arc && view_shows_node(v, side, edge.from) && view_shows_node(v, side, edge.to)) {
        row.in[side] = (struct costs){
            true, .inclusive = {arc->inclusive[event], event_set_has(arc->estimated, event)},
            .calls = {arc->calls, arc->calls_estimated}};
        row.raw = arc->raw[event];
        row.at = wants_line ? line_of_arc(v, side, arc) : (struct source_line){0};
    }
    const bool *is_doubtful = with_callbacks(v, side)->is_doubtful_callee;
    row.in[side].inclusive.estimated |=
        row.in[side].is_there && is_doubtful && is_doubtful[edge.to];
    row.in[side].calls.estimated |=
        row.in[side].calls.value >= 0 && is_doubtful && is_doubtful[edge.to];
    return row;
}

static void add_arc(struct arc_row *sum, const struct arc_row *more) {
    enum side side = more->side;
    if (!more->in[side].is_there)
        return;
    if (!sum->in[side].is_there ||
        more->in[side].inclusive.value > sum->in[side].inclusive.value / 2) {
        sum->side = side;
        sum->at = more->at;
    }
    sum->in[side] = costs_sum(sum->in[side], more->in[side]);
    sum->raw = saturated_sum(sum->raw, side == NEW ? more->raw : 0);
    sum->through_library |= more->through_library;
}

static struct arc_row empty_arc(uint32_t caller, uint32_t callee) {
    return (struct arc_row){caller, callee, {NO_COSTS, NO_COSTS}, .side = NEW};
}

struct arc_row view_arc(struct view *v, uint32_t caller, uint32_t callee) {
    struct arc_row sum = empty_arc(caller, callee);
    FOR_EACH_SIDE(side, v->subject) {
        struct node_list from = subject_nodes_of(v->subject, side, caller);
        struct node_list to = subject_nodes_of(v->subject, side, callee);
        for (size_t i = 0; i < from.count * to.count; i++) {
            struct arc_row row = node_arc_row(
                v, side, (struct edge){from.nodes[i / to.count], to.nodes[i % to.count]}, false);
            add_arc(&sum, &row);
        }
    }
    return sum;
}

struct arc_gatherer {
    struct view *v;
    uint32_t function;
    bool wants_callers, wants_lines;
    struct table others; /* function: its place in `arcs` */
    arc_list arcs;
};

static void gather_edge(struct arc_gatherer *g, enum side side, struct edge edge) {
    struct arc_row row = node_arc_row(g->v, side, edge, g->wants_lines);
    if (!row.in[side].is_there)
        return;
    uint32_t other =
        subject_function_of(g->v->subject, side, g->wants_callers ? edge.from : edge.to);
    size_t place =
        subject_is_comparison(g->v->subject) ? table_intern(&g->others, &other) : g->arcs.count;
    if (place == g->arcs.count)
        VEC_PUSH(&g->arcs,
                 g->wants_callers ? empty_arc(other, g->function) : empty_arc(g->function, other));
    add_arc(&g->arcs.items[place], &row);
}

static void gather_node(struct arc_gatherer *g, enum side side, uint32_t node) {
    const struct analysis *a = view_graph(g->v, side);
    const struct view_side *s = with_callbacks(g->v, side);
    const uint32_t *first = g->wants_callers ? a->first_in : a->first_out;
    for (uint32_t i = first[node]; i < first[node + 1]; i++) {
        const struct node_arc *arc = &a->arcs.items[g->wants_callers ? a->in_arcs[i] : i];
        gather_edge(g, side, (struct edge){arc->caller, arc->callee});
    }
    const struct buckets *rows =
        g->wants_callers ? &s->callbacks_by_callee : &s->callbacks_by_caller;
    for (size_t i = 0; i < buckets_size(rows, node); i++) {
        const struct edge *edge = table_key(&s->callbacks, buckets_items(rows, node)[i]);
        if (!analysis_find_arc(a, edge->from, edge->to))
            gather_edge(g, side, *edge);
    }
}

static int compare_ends(const void *left, const void *right) {
    const struct arc_row *l = left, *r = right;
    return l->caller != r->caller ? COMPARE(l->caller, r->caller) : COMPARE(l->callee, r->callee);
}

static int compare_arcs(const void *left, const void *right) {
    const struct arc_row *l = left, *r = right;
    int order = COMPARE(costs_weight(r->in), costs_weight(l->in));
    return order ? order : compare_ends(l, r);
}

static arc_list gather(struct view *v, uint32_t function, bool wants_callers, bool wants_lines) {
    struct arc_gatherer g = {v, function, wants_callers, wants_lines,
                             .others = table_make(sizeof function, 0)};
    FOR_EACH_SIDE(side, v->subject) {
        struct node_list list = subject_nodes_of(v->subject, side, function);
        for (size_t i = 0; i < list.count; i++)
            if (view_shows_node(v, side, list.nodes[i]))
                gather_node(&g, side, list.nodes[i]);
    }
    table_free(&g.others);
    VEC_SORT(&g.arcs, wants_lines ? compare_arcs : compare_ends);
    return g.arcs;
}

arc_list view_callers(struct view *v, uint32_t function) {
    return gather(v, function, true, true);
}

arc_list view_callees(struct view *v, uint32_t function) {
    return gather(v, function, false, true);
}

arc_list view_arcs_from(struct view *v, uint32_t function) {
    return gather(v, function, false, false);
}

struct per_call arc_per_call(const struct arc_row *arc, enum side side) {
    const struct costs *costs = &arc->in[side];
    bool is_recursive =
        arc->caller == arc->callee || (side == NEW && arc->raw != costs->inclusive.value);
    return is_recursive ? (struct per_call){0} : figure_per_call(costs->inclusive, costs->calls);
}
