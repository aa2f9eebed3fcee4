#include "analysis/diff/per_call.h"

/* A harness calls the function that holds its loop a few times, with ever more turns. */
enum { MANY_CALLS = 20, LEAST_PERCENT = 1 };

/* The first of these that finds anything decides. */
static const struct repetition {
    int64_t least_calls;
    bool takes_libraries;
} repetitions[] = {{MANY_CALLS, false}, {MANY_CALLS, true}, {2, false}};

int64_t diff_outer_calls(const struct diff *d, uint32_t function, enum side side) {
    int64_t calls = d->functions.items[function].in[side].calls;
    const uint32_t *rows = buckets_items(&d->arcs_by_caller, function);
    for (size_t i = 0; calls > 0 && i < buckets_size(&d->arcs_by_caller, function); i++)
        if (((const struct diff_arc *)table_key(&d->arcs, rows[i]))->callee == function)
            calls -= MAX(0, table_values(&d->arcs, rows[i])[DIFF_ARC_CALLS + side]);
    return calls;
}

static bool is_costly(const struct diff *d, int64_t cost, enum side side) {
    return cost > 0 && cost >= d->totals[side] / 100 * LEAST_PERCENT;
}

static bool is_repeated(const struct diff *d, uint32_t function, struct repetition rule) {
    if (diff_outer_calls(d, function, OLD) < rule.least_calls ||
        diff_outer_calls(d, function, NEW) < rule.least_calls)
        return false;
    const struct node *node = d->functions.items[function].in[NEW].node;
    return d->matching->owners[NEW].is_mine[node - d->analyses[NEW]->nodes.items] ||
           (rule.takes_libraries && !node->inlined);
}

static bool is_called(const struct diff *d, uint32_t function) {
    return buckets_size(&d->arcs_by_callee, function) > 0;
}

/* Walks down from `main`, or without one from what nothing calls, and stops at what is repeated. */
static index_list find_repeated(const struct diff *d, struct repetition rule) {
    struct table seen = table_make(sizeof(uint32_t), 0);
    index_list found = {0};
    uint32_t main = d->analyses[NEW]->main;
    main = main == NO_NODE ? NO_FUNCTION : d->matching->function_of_node[NEW][main];
    bool main_has_most =
        main != NO_FUNCTION && d->functions.items[main].in[NEW].inclusive > d->totals[NEW] / 2;
    for (uint32_t function = 0; function < d->functions.count; function++)
        if (main_has_most ? function == main : !is_called(d, function))
            table_intern(&seen, &function);
    for (size_t next = 0; next < seen.count; next++) {
        uint32_t function = *(const uint32_t *)table_key(&seen, next);
        if (is_repeated(d, function, rule)) {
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
    for (size_t i = 0; i < functions->count; i++)
        sum = saturated_sum(sum, d->functions.items[functions->items[i]].in[NEW].inclusive);
    return functions->count && sum >= d->totals[NEW] / 4;
}

index_list diff_repeated_functions(const struct diff *d) {
    for (size_t i = 0; i < COUNT_OF(repetitions); i++) {
        index_list found = find_repeated(d, repetitions[i]);
        if (holds_much(d, &found))
            return found;
        VEC_FREE(&found);
    }
    return (index_list){0};
}
