/* Inclusive costs for callgrind_annotate. A row that is called costs what the calls to it cost, and
 * any other its own code and the calls it makes. Under recursion those sums count an instruction
 * many times, so there the deeper levels (f'2) join the outermost one, whose sum is right; and a
 * row with no such level is bounded by the cost of its whole cycle. */
#include "compat/scripts/calls.h"
#include "graph/cycles.h"

struct call_sums {
    struct calls *calls;
    struct sheet *sheet;
    size_t events;
    struct components components; /* of the home rows */
    bool *is_called, *is_cyclic;  /* by row */
    int64_t *incoming, *whole;    /* by row; `whole` is by home row: all its code and its calls */
    int64_t *cycle_costs;         /* by component */
};

static uint32_t home_of(const struct calls *calls, uint32_t row) {
    return calls->rows.items[row].home;
}

static struct components find_cycles(const struct calls *calls, struct arena *arena) {
    struct edge *edges = arena_alloc(arena, calls->edges.count, sizeof *edges);
    for (size_t i = 0; i < calls->edges.count; i++)
        edges[i] = (struct edge){home_of(calls, calls_edge(calls, i)->caller),
                                 calls_edge(calls, i)->callee};
    struct adjacency graph = adjacency_make(arena, edges, calls->edges.count, calls->rows.count);
    return components_find(&graph);
}

static void add_up(struct call_sums *s) {
    const struct calls *calls = s->calls;
    const uint32_t *component = s->components.of_node;
    for (uint32_t row = 0; row < calls->rows.count; row++) {
        const int64_t *self = table_values(&s->sheet->rows, row);
        uint32_t home = home_of(calls, row);
        costs_add(s->whole + home * s->events, self, s->events);
        costs_add(s->cycle_costs + component[home] * s->events, self, s->events);
    }
    for (size_t i = 0; i < calls->edges.count; i++) {
        const struct edge_key *edge = calls_edge(calls, i);
        const int64_t *costs = table_values(&calls->edges, i) + ARC_INCLUSIVE;
        uint32_t home = home_of(calls, edge->caller);
        int64_t *own = table_values(&s->sheet->rows, edge->caller);
        int64_t *cycle = s->cycle_costs + component[home] * s->events;
        bool stays_in_cycle = component[home] == component[edge->callee];
        for (size_t event = 0; event < s->events; event++) {
            own[event] = saturated_sum(own[event], costs[event]);
            int64_t *whole = &s->whole[home * s->events + event];
            *whole = saturated_sum(*whole, costs[event]);
            cycle[event] = saturated_sum(cycle[event], stays_in_cycle ? 0 : costs[event]);
        }
        costs_add(s->incoming + edge->callee * s->events, costs, s->events);
        s->is_called[edge->callee] = true;
        s->is_cyclic[edge->callee] |= stays_in_cycle;
        calls->rows.items[edge->caller].has_costs = true;
    }
}

static void settle_row(struct call_sums *s, uint32_t row) {
    struct row_facts *facts = &s->calls->rows.items[row];
    int64_t *costs = table_values(&s->sheet->rows, row);
    if (!s->is_called[row])
        return;
    facts->is_listed = facts->has_costs = true;
    memcpy(costs, s->incoming + row * s->events, s->events * sizeof *costs);
    if (!s->is_cyclic[row])
        return;
    const int64_t *cycle = s->cycle_costs + s->components.of_node[row] * s->events;
    for (size_t event = 0; event < s->events; event++)
        costs[event] = MIN(MAX(costs[event], s->whole[row * s->events + event]), cycle[event]);
    facts->is_bounded = true;
}

/* The row that stands for `row`: the outermost level's, if this is a deeper level in a cycle. */
static uint32_t outer_row(struct call_sums *s, uint32_t row) {
    struct calls *calls = s->calls;
    uint32_t home = home_of(calls, row), outer_home;
    struct func outer = *profile_func(&calls->source->profile, calls->rows.items[home].func);
    if (!s->is_cyclic[home] || !outer.depth)
        return row;
    outer.depth = 0;
    struct row_key key = {sheet_row(s->sheet, home)->file,
                          sheet_source_name(calls->source, &outer)};
    if (!table_find(&s->sheet->rows, &key, &outer_home))
        return row;
    calls->rows.items[outer_home].is_bounded = true;
    key.file = sheet_row(s->sheet, row)->file;
    uint32_t joined = table_intern(&s->sheet->rows, &key);
    if (joined == calls->rows.count)
        VEC_PUSH(&calls->rows, (struct row_facts){.home = outer_home, .has_costs = true});
    calls->rows.items[row].is_listed = false;
    calls->rows.items[joined].is_listed = true;
    for (size_t event = 0; joined != outer_home && event < s->events; event++) {
        int64_t *cost = &table_values(&s->sheet->rows, joined)[event];
        *cost = saturated_sum(*cost, table_values(&s->sheet->rows, row)[event]);
    }
    return joined;
}

static void bound_costs(const struct calls *calls, uint32_t home, int64_t *costs) {
    const struct table *rows = &calls->source->sheet->rows;
    for (size_t event = 0; calls->rows.items[home].is_bounded && event < rows->width; event++)
        costs[event] = MIN(costs[event], table_values(rows, home)[event]);
}

void calls_bound(const struct calls *calls, uint32_t callee, int64_t *values) {
    bound_costs(calls, callee, values + ARC_INCLUSIVE);
}

static void join_levels(struct call_sums *s) {
    struct calls *calls = s->calls;
    size_t row_count = calls->rows.count;
    uint32_t *rows = xcalloc(row_count + 1, sizeof *rows);
    for (uint32_t row = 0; row < row_count; row++)
        rows[row] = outer_row(s, row);
    struct table edges = table_make(calls->edges.key_size, calls->edges.width);
    uint32_t *joined = xcalloc(calls->edges.count + 1, sizeof *joined);
    for (size_t i = 0; i < calls->edges.count; i++) {
        const struct edge_key *old = calls_edge(calls, i);
        struct edge_key key = {rows[old->caller], rows[old->callee], old->full_path};
        joined[i] = table_intern(&edges, &key);
        costs_add(table_values(&edges, joined[i]), table_values(&calls->edges, i), edges.width);
        calls_bound(calls, key.callee, table_values(&edges, joined[i]));
    }
    for (size_t i = 0; i < calls->source->profile.arcs.count; i++)
        calls->edge_of_arc[i] = joined[calls->edge_of_arc[i]];
    table_free(&calls->edges);
    calls->edges = edges;
    free(joined);
    free(rows);
}

void calls_make_inclusive(struct calls *calls) {
    struct arena arena = {0};
    size_t rows = calls->rows.count, events = calls->source->sheet->event_count;
    struct call_sums s = {.calls = calls,
                          .sheet = calls->source->sheet,
                          .events = events,
                          .components = find_cycles(calls, &arena),
                          .is_called = arena_alloc(&arena, rows, sizeof(bool)),
                          .is_cyclic = arena_alloc(&arena, rows, sizeof(bool)),
                          .incoming = arena_alloc(&arena, rows, events * sizeof(int64_t)),
                          .whole = arena_alloc(&arena, rows, events * sizeof(int64_t)),
                          .cycle_costs = arena_alloc(&arena, rows, events * sizeof(int64_t))};
    add_up(&s);
    for (uint32_t row = 0; row < rows; row++)
        settle_row(&s, row);
    join_levels(&s);
    for (uint32_t row = 0; row < calls->rows.count; row++)
        bound_costs(calls, home_of(calls, row), table_values(&s.sheet->rows, row));
    components_free(&s.components);
    arena_free(&arena);
}
