/* Miss rates and speed: the figures of a function that take several events. */
#include "views/state.h"

static const struct my_sum *charged_costs(const struct view *v, enum side side, size_t event) {
    struct narrowed *n = view_narrowed(v, side);
    if (!n->charged[event]) {
        struct my_code mine;
        size_t count = n->analysis->nodes.count;
        my_code_build(&mine, n->analysis, event, v->subject->state->owners[side]);
        n->charged[event] = arena_alloc(&v->state->selection->arena, count, sizeof *mine.nodes);
        memcpy(n->charged[event], mine.nodes, count * sizeof *mine.nodes);
        my_code_free(&mine);
    }
    return n->charged[event];
}

/* As sum_self(), for some events, with the library code that is charged to the function. */
static event_set sum_charged(const struct view *v, enum side side, uint32_t function,
                             event_set events, int64_t *costs) {
    struct node_list list = subject_nodes_of(v->subject, side, function);
    event_set estimated = 0;
    for (size_t event = 0; event < view_analysis(v, side)->event_count; event++) {
        costs[event] = 0;
        for (size_t i = 0; i < list.count && event_set_has(events, event); i++) {
            struct my_sum sum = charged_costs(v, side, event)[list.nodes[i]];
            costs[event] = saturated_sum(costs[event], sum.cost);
            estimated |= event_set_if(sum.estimated, event);
        }
    }
    return estimated;
}

/* The self costs of every event of a side's profile. Returns those that are estimates. */
static event_set sum_self(const struct view *v, enum side side, uint32_t function, int64_t *costs) {
    const struct analysis *a = view_analysis(v, side);
    memset(costs, 0, a->event_count * sizeof *costs);
    if (function == NO_FUNCTION) {
        costs_add(costs, a->totals, a->event_count);
        return a->estimated_totals;
    }
    event_set estimated = 0;
    struct node_list list = subject_nodes_of(v->subject, side, function);
    for (size_t i = 0; i < list.count; i++) {
        costs_add(costs, a->nodes.items[list.nodes[i]].cost.self, a->event_count);
        estimated |= a->nodes.items[list.nodes[i]].cost.self_estimated;
    }
    return estimated;
}

size_t view_rates(struct view *v, enum side side, uint32_t function, struct rate_row *rates) {
    const struct subject_state *state = v->subject->state;
    int64_t costs[PROFILE_MAX_EVENTS];
    event_set needed = 0;
    for (size_t i = 0; i < state->rate_counts[side]; i++)
        needed |= state->rates[side][i].misses | state->rates[side][i].accesses;
    event_set estimated = function != NO_FUNCTION && view_charges_libraries(v)
                              ? sum_charged(v, side, function, needed, costs)
                              : sum_self(v, side, function, costs);
    for (size_t i = 0; i < state->rate_counts[side]; i++) {
        const struct rate *rate = &state->rates[side][i];
        int64_t misses = metrics_sum(rate->misses, costs),
                accesses = metrics_sum(rate->accesses, costs);
        rates[i] =
            (struct rate_row){rate->key,
                              rate->title,
                              misses,
                              accesses,
                              accesses > 0 ? 100 * (double)misses / (double)accesses : -1,
                              (estimated & (rate->misses | rate->accesses)) != 0,
                              event_set_has(rate->misses | rate->accesses, v->event->index[side])};
    }
    return state->rate_counts[side];
}

double view_speed(struct view *v, uint32_t function) {
    int64_t costs[PROFILE_MAX_EVENTS];
    sum_self(v, NEW, function, costs);
    return metrics_speed(view_analysis(v, NEW)->profile, costs);
}
