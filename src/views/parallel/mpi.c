#include "views/parallel/mpi.h"

#include "analysis/balance.h"
#include "views/state.h"

struct mpi_call_key {
    struct level at;
    uint32_t callee;
};

/* A wrapper that is inlined from a library's header is not the line to change. */
static struct level calling_level(const struct view *v, const struct site *call) {
    struct level levels[MAX_LEVELS];
    size_t count = analysis_levels(view_analysis(v, NEW), call, levels), level = 0;
    while (level + 1 < count &&
           !owner_has_line(v->subject->state->owners[NEW], call->func, &levels[level]))
        level++;
    return levels[level];
}

static int compare_calls(const void *left, const void *right, void *subject) {
    const struct mpi_call *a = left, *b = right;
    int order = COMPARE(b->cost.value, a->cost.value);
    order = order ? order : subject_compare_functions(subject, a->function, b->function);
    order = order ? order : COMPARE(a->at.line, b->at.line);
    return order ? order : subject_compare_functions(subject, a->callee, b->callee);
}

static bool has_mpi(const struct analysis *a) {
    for (uint32_t holder = 0; holder < a->holder_count; holder++)
        if (balance_is_mpi(&a->nodes.items[holder]))
            return true;
    return false;
}

struct mpi_table view_mpi_calls(struct view *v) {
    struct mpi_table table = {0};
    if (!has_mpi(view_analysis(v, NEW)))
        return table;
    const struct analysis *a = view_graph(v, NEW);
    size_t event = v->event->index[NEW];
    bool *is_outside = balance_find_outside_mpi(a),
         has_calls = a->profile->flags & PROFILE_HAS_CALLS;
    struct table keys = table_make(sizeof(struct mpi_call_key), 0);
    for (size_t row = 0; row < a->calls.count; row++) {
        const struct site *site = site_at(&a->calls, row);
        const int64_t *values = table_values(&a->calls, row);
        uint32_t caller = holder_of(a, site->func), callee = holder_of(a, site->callee);
        if (!is_outside[caller] || !balance_is_mpi(&a->nodes.items[callee]))
            continue;
        struct mpi_call_key key = {calling_level(v, site), callee};
        uint32_t index = table_intern(&keys, &key);
        if (index == table.calls.count)
            VEC_PUSH(&table.calls, (struct mpi_call){key.at.node,
                                                     callee,
                                                     {key.at.file, key.at.line},
                                                     .calls.value = has_calls ? 0 : -1});
        struct mpi_call *call = &table.calls.items[index];
        call->cost.value = saturated_sum(call->cost.value, values[ARC_INCLUSIVE + event]);
        call->cost.estimated = event_set_has(a->nodes.items[callee].cost.estimated, event);
        call->calls.value += has_calls ? values[ARC_CALLS] : 0;
        call->calls.estimated = a->nodes.items[callee].calls_estimated;
        table.cost = saturated_sum(table.cost, values[ARC_INCLUSIVE + event]);
    }
    VEC_SORT_WITH(&table.calls, compare_calls, v->subject);
    table_free(&keys);
    free(is_outside);
    return table;
}
