#include "views/state.h"

static struct function_row lone_row(struct view *v, uint32_t function) {
    const struct node *node = &view_analysis(v, NEW)->nodes.items[function];
    struct function_row row = {function, {NO_COSTS, NO_COSTS}, .recursive = node->recursive};
    if (!view_shows_node(v, NEW, function))
        return row;
    struct costs *costs = &row.in[NEW];
    *costs = view_costs(v, NEW, &node->cost);
    costs->calls = (struct figure){node->calls, node->calls_estimated};
    if (view_charges_libraries(v)) {
        struct my_sum sum = view_my_code(v, NEW)->nodes[function];
        costs->self = (struct figure){sum.cost, sum.estimated};
    }
    if (v->totals[NEW].has_inclusive)
        row.per_call = figure_per_call(costs->inclusive, costs->calls);
    return row;
}

static struct function_row compared_row(struct view *v, uint32_t function) {
    const struct diff_function *f = &view_diff(v)->functions.items[function];
    struct function_row row = {function, .in = {NO_COSTS, NO_COSTS}};
    for (enum side side = OLD; side < SIDES && !f->is_library; side++) {
        const struct diff_figures *in = &f->in[side];
        if (!in->node)
            continue;
        row.in[side] = (struct costs){true,
                                      {in->share, in->share_estimated},
                                      {in->inclusive, in->inclusive_estimated},
                                      {in->calls, in->calls_estimated}};
        row.recursive |= in->node->recursive;
    }
    return row;
}

struct function_row view_function(struct view *v, uint32_t function) {
    return subject_is_comparison(v->subject) ? compared_row(v, function) : lone_row(v, function);
}

struct figure view_self_with_inlined(struct view *v, uint32_t function) {
    struct node_list list = subject_nodes_of(v->subject, NEW, function);
    size_t event = v->event->index[NEW];
    struct figure sum = {0};
    for (size_t i = 0; i < list.count; i++) {
        const struct node *node = &view_analysis(v, NEW)->nodes.items[list.nodes[i]];
        sum = figure_sum(sum, (struct figure){node->self_with_inlined[event],
                                              event_set_has(node->with_inlined_estimated, event)});
    }
    return sum;
}

/* The sizes that a function ranks by, the weightiest first. */
struct rank_key {
    int64_t sizes[3];
    uint32_t function;
};

static struct rank_key rank_key_of(const struct function_row *row, enum row_order order) {
    const struct costs *in = row->in;
    int64_t self = llabs(diff_change(in[OLD].self.value, in[NEW].self.value));
    int64_t inclusive = llabs(diff_change(in[OLD].inclusive.value, in[NEW].inclusive.value));
    int64_t calls = in[OLD].is_there
                        ? llabs(MAX(in[NEW].calls.value, 0) - MAX(in[OLD].calls.value, 0))
                        : in[NEW].calls.value;
    switch (order) {
    case SORT_SELF:
        return (struct rank_key){{self, inclusive, costs_weight(in)}, row->function};
    case SORT_INCLUSIVE: /* a caller before the callee that it waits for */
        return (struct rank_key){{inclusive, -self, costs_weight(in)}, row->function};
    case SORT_CALLS:
        return (struct rank_key){{calls, self, inclusive}, row->function};
    default:
        return (struct rank_key){.function = row->function};
    }
}

static int compare_keys(const void *left, const void *right, void *subject) {
    const struct rank_key *l = left, *r = right;
    for (size_t i = 0; i < COUNT_OF(l->sizes); i++)
        if (l->sizes[i] != r->sizes[i])
            return COMPARE(r->sizes[i], l->sizes[i]);
    return subject_compare_functions(subject, l->function, r->function);
}

static bool reaches(const struct view *v, const struct function_row *row, double percent) {
    FOR_EACH_SIDE(side, v->subject) {
        const struct costs *in = &row->in[side];
        if (in->is_there && (view_reaches(v, side, in->self.value, percent) ||
                             view_reaches(v, side, in->inclusive.value, percent)))
            return true;
    }
    return false;
}

index_list view_functions_above(struct view *v, enum row_order order, double percent) {
    VEC(struct rank_key) keys = {0};
    const index_list *ran = view_functions_that_ran(v);
    for (size_t i = 0; i < ran->count; i++) {
        struct function_row row = view_function(v, ran->items[i]);
        if (reaches(v, &row, percent))
            VEC_PUSH(&keys, rank_key_of(&row, order));
    }
    VEC_SORT_WITH(&keys, compare_keys, v->subject);
    index_list functions = {0};
    VEC_RESERVE(&functions, keys.count);
    for (size_t i = 0; i < keys.count; i++)
        VEC_PUSH(&functions, keys.items[i].function);
    VEC_FREE(&keys);
    return functions;
}

index_list view_functions(struct view *v, enum row_order order) {
    return view_functions_above(v, order, 0);
}

struct remainder_row view_other_functions(struct view *v, const uint32_t *listed, size_t count) {
    struct remainder_row rest = {0};
    bool *is_listed = xcalloc(v->subject->functions.count, sizeof *is_listed);
    for (size_t i = 0; i < count; i++)
        is_listed[listed[i]] = true;
    for (uint32_t function = 0; function < v->subject->functions.count; function++) {
        struct costs costs = is_listed[function] ? NO_COSTS : view_function(v, function).in[NEW];
        rest.count += costs.is_there;
        rest.cost += costs.self.value;
    }
    free(is_listed);
    return rest;
}

struct figure view_outside(struct view *v, enum side side) {
    struct my_sum outside =
        view_charges_libraries(v) ? view_my_code(v, side)->outside : (struct my_sum){0};
    return (struct figure){outside.cost, outside.estimated};
}

struct figure view_self_of(struct view *v, enum side side, const index_list *functions) {
    struct figure sum = {0};
    for (size_t i = 0; i < functions->count; i++)
        sum = figure_sum(sum, view_function(v, functions->items[i]).in[side].self);
    return sum;
}

static int64_t inclusive_of(struct view *v, uint32_t function) {
    return view_function(v, function).in[NEW].inclusive.value;
}

bool view_is_above_main(struct view *v, uint32_t function) {
    int64_t in_main = v->subject->main == NO_FUNCTION ? 0 : inclusive_of(v, v->subject->main);
    return in_main > v->totals[NEW].cost.value / 2 && in_main > 0 &&
           inclusive_of(v, function) > in_main;
}

size_t view_drop_idle_namesakes(struct view *v, index_list *functions) {
    enum { TIMES = 1000 };
    struct strings names;
    strings_init(&names);
    int64_t *most = xcalloc(functions->count + 1, sizeof *most); /* by name */
    size_t count = functions->count;
    for (int pass = 0; pass < 2; pass++) {
        functions->count = 0;
        for (size_t i = 0; i < count; i++) {
            uint32_t function = functions->items[i];
            const char *name = v->subject->functions.items[function].name;
            int64_t cost = llabs(inclusive_of(v, function));
            int64_t *best = &most[strings_intern(&names, name, strcspn(name, "@")).index];
            *best = MAX(*best, cost);
            if (!pass || cost >= *best / TIMES || view_reaches(v, NEW, cost, 0.1))
                functions->items[functions->count++] = function;
        }
    }
    strings_free(&names);
    free(most);
    return count - functions->count;
}

static uint32_t *number_cycles(struct view *v) {
    const struct subject *s = v->subject;
    struct arena scratch = {0};
    VEC(struct edge) edges = {0};
    FOR_EACH_SIDE(side, s) {
        const struct analysis *a = view_graph(v, side);
        for (const struct node_arc *arc = a->arcs.items; arc < a->arcs.items + a->arcs.count; arc++)
            VEC_PUSH(&edges, (struct edge){subject_function_of(s, side, arc->caller),
                                           subject_function_of(s, side, arc->callee)});
    }
    struct adjacency graph = adjacency_make(&scratch, edges.items, edges.count, s->functions.count);
    struct components components = components_find(&graph);
    uint32_t *cycles = arena_alloc(&v->state->arena, s->functions.count, sizeof *cycles), count = 0;
    for (uint32_t c = components.count; c--;) {
        if (components_size(&components, c) < 2)
            continue;
        count++;
        for (uint32_t i = components.first[c]; i < components.first[c + 1]; i++)
            cycles[components.members[i]] = count;
    }
    components_free(&components);
    VEC_FREE(&edges);
    arena_free(&scratch);
    return cycles;
}

uint32_t view_cycle(struct view *v, uint32_t function) {
    if (!v->state->cycles)
        v->state->cycles = number_cycles(v);
    return v->state->cycles[function];
}

struct figure view_entries(struct view *v, uint32_t function) {
    struct narrowed *narrowed = view_narrowed(v, NEW);
    struct node_list list = subject_nodes_of(v->subject, NEW, function);
    if (list.count != 1 || !v->subject->functions.items[function].inlined)
        return NO_COSTS.calls;
    if (!narrowed->entries)
        narrowed->entries = inlined_count_entries(narrowed->analysis, &v->state->selection->arena);
    const struct inlined_entries *entries = &narrowed->entries[*list.nodes];
    return (struct figure){entries->count, entries->estimated};
}
