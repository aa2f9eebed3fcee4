#include "analysis/diff/per_call.h"

#include "analysis/control/entries.h"
#include "analysis/diff/parts.h"

/* A harness calls the function that holds its loop a few times, with ever more turns. */
enum { MANY_CALLS = 20, LEAST_PERCENT = 1 };

/* Google Benchmark's: what is entered once in each turn of a timed loop, and what the function that
 * holds such a loop takes. */
static const char *const turn_functions[] = {"benchmark::State::StateIterator::operator++()",
                                             "benchmark::State::KeepRunning()"};
static const char loop_parameter[] = "benchmark::State&";

static struct diff_figures *figures_of(struct diff *d, enum side side, uint32_t node) {
    return &d->functions.items[d->matching->function_of_node[side][node]].in[side];
}

static void add_iterations(struct diff_figures *in, int64_t count, bool estimated) {
    if (count <= 0)
        return;
    in->iterations = saturated_sum(MAX(in->iterations, 0), count);
    in->iterations_estimated |= estimated;
}

void diff_count_iterations(struct diff *d, enum side side) {
    const struct analysis *a = d->analyses[side];
    bool *is_turn = arena_alloc(&d->arena, a->nodes.count, sizeof *is_turn), any = false;
    for (uint32_t node = 0; node < a->nodes.count; node++) {
        for (size_t i = 0; i < COUNT_OF(turn_functions); i++)
            is_turn[node] |= strcmp(a->nodes.items[node].name, turn_functions[i]) == 0;
        any |= is_turn[node];
        if (strstr(a->nodes.items[node].name, loop_parameter))
            figures_of(d, side, node)->iterations = -1;
    }
    if (!any)
        return;
    const struct inlined_entries *entries = inlined_count_by_holder(a, is_turn, &d->arena);
    for (uint32_t holder = 0; holder < a->holder_count; holder++)
        add_iterations(figures_of(d, side, holder), entries[holder].count,
                       entries[holder].estimated);
    for (const struct node_arc *arc = a->arcs.items; arc < a->arcs.items + a->arcs.count; arc++)
        if (is_turn[arc->callee])
            add_iterations(figures_of(d, side, arc->caller), arc->calls, arc->calls_estimated);
}

int64_t diff_repetitions(const struct diff *d, uint32_t function, enum side side) {
    const struct diff_figures *in = d->functions.items[function].in;
    if (in[OLD].iterations || in[NEW].iterations)
        return in[side].iterations;
    int64_t calls = in[side].calls;
    const uint32_t *rows = buckets_items(&d->arcs_by_caller, function);
    for (size_t i = 0; calls > 0 && i < buckets_size(&d->arcs_by_caller, function); i++)
        if (((const struct diff_arc *)table_key(&d->arcs, rows[i]))->callee == function)
            calls -= MAX(0, table_values(&d->arcs, rows[i])[DIFF_ARC_CALLS + side]);
    return calls;
}

static bool is_costly(const struct diff *d, int64_t cost, enum side side) {
    return cost > 0 && cost >= d->totals[side] / 100 * LEAST_PERCENT;
}

static bool is_repeated(const struct diff *d, uint32_t function, int64_t least_calls) {
    const struct diff_figures *in = &d->functions.items[function].in[NEW];
    int64_t least = in->iterations ? 1 : least_calls;
    return diff_repetitions(d, function, OLD) >= least &&
           diff_repetitions(d, function, NEW) >= least &&
           d->matching->owners[NEW].is_mine[in->node - d->analyses[NEW]->nodes.items];
}

static bool has_timed_loop(const struct diff *d, uint32_t function) {
    return d->functions.items[function].in[NEW].iterations > 0;
}

static bool is_called(const struct diff *d, uint32_t function) {
    return buckets_size(&d->arcs_by_callee, function) > 0;
}

/* Walks down from `main`, or without one from what nothing calls, and stops at what is repeated.
 * A timed loop is a benchmark, however cheap. */
static index_list find_repeated(const struct diff *d, int64_t least_calls) {
    struct table seen = table_make(sizeof(uint32_t), 0);
    index_list found = {0};
    uint32_t main = d->analyses[NEW]->main;
    main = main == NO_NODE ? NO_FUNCTION : d->matching->function_of_node[NEW][main];
    bool main_has_most =
        main != NO_FUNCTION && d->functions.items[main].in[NEW].inclusive > d->totals[NEW] / 2;
    for (uint32_t function = 0; function < d->functions.count; function++)
        if (has_timed_loop(d, function) ||
            (main_has_most ? function == main : !is_called(d, function)))
            table_intern(&seen, &function);
    for (size_t next = 0; next < seen.count; next++) {
        uint32_t function = *(const uint32_t *)table_key(&seen, next);
        if (is_repeated(d, function, least_calls)) {
            VEC_PUSH(&found, function);
            continue;
        }
        for (size_t i = 0; i < buckets_size(&d->arcs_by_caller, function); i++) {
            uint32_t row = buckets_items(&d->arcs_by_caller, function)[i];
            if (is_costly(d, table_values(&d->arcs, row)[DIFF_ARC_INCLUSIVE + NEW], NEW))
                table_intern(&seen, &((const struct diff_arc *)table_key(&d->arcs, row))->callee);
        }
    }
    table_free(&seen);
    return found;
}

/* Or else the harness's own printing and parsing would stand for work that was not found. */
static bool holds_much(const struct diff *d, const index_list *functions) {
    int64_t sum = 0;
    for (size_t i = 0; i < functions->count; i++) {
        if (has_timed_loop(d, functions->items[i]))
            return true;
        sum = saturated_sum(sum, d->functions.items[functions->items[i]].in[NEW].inclusive);
    }
    return functions->count && sum >= d->totals[NEW] / 4;
}

index_list diff_repeated_functions(const struct diff *d) {
    static const int64_t least_calls[] = {MANY_CALLS, 2};
    for (size_t i = 0; i < COUNT_OF(least_calls); i++) {
        index_list found = find_repeated(d, least_calls[i]);
        if (holds_much(d, &found))
            return found;
        VEC_FREE(&found);
    }
    return (index_list){0};
}
