#include "views/state.h"

#include <math.h>

static struct view_total total_of(const struct view *v, enum side side) {
    const struct analysis *a = view_analysis(v, side);
    size_t event = v->event->index[side];
    const struct event *e = &a->profile->events[event];
    bool counts_samples = e->self == ACCURACY_SAMPLED && e->period > 1 &&
                          profile_find_event(a->profile, "samples") < 0;
    return (struct view_total){{a->totals[event], event_set_has(a->estimated_totals, event)},
                               a->sizes[event],
                               a->profile->totals[event],
                               counts_samples ? a->totals[event] / e->period : -1,
                               event_set_has(a->with_negatives, event),
                               event_set_has(a->with_inclusive, event),
                               event_set_has(a->with_stacks, event),
                               e->self == ACCURACY_SAMPLED,
                               analysis_explain_estimates(a, event)};
}

struct view *view_open(struct subject *s, const struct query *query) {
    struct view *v = xcalloc(1, sizeof *v);
    *v = (struct view){s, *query, &s->events.items[query->event],
                       .state = xcalloc(1, sizeof *v->state)};
    v->state->selection = selection_open(s, query);
    v->query.focus = v->state->selection->query.focus;
    v->query.ignore = v->state->selection->query.ignore;
    FOR_EACH_SIDE(side, s)
    v->totals[side] = total_of(v, side);
    return v;
}

struct view *view_open_event(const struct view *v, size_t event) {
    struct query query = v->query;
    query.event = event;
    return view_open(v->subject, &query);
}

void view_close(struct view *v) {
    if (!v)
        return;
    struct view_state *state = v->state;
    for (struct view_side *side = state->sides; side < state->sides + SIDES; side++) {
        my_code_free(&side->mine);
        call_tree_free(&side->tree);
        call_tree_free(&side->top);
        table_free(&side->callbacks);
    }
    diff_free(&state->diff);
    VEC_FREE(&state->warnings);
    arena_free(&state->arena);
    state->selection->users--;
    free(state);
    free(v);
}

const struct analysis *view_graph(struct view *v, enum side side) {
    analysis_add_arcs(view_narrowed(v, side)->analysis);
    return view_analysis(v, side);
}

struct filter_effect *view_filter_effect(struct view *v, enum side side) {
    struct narrowed *n = view_narrowed(v, side);
    if (!n->effect.after)
        n->effect = filter_effect_make(n->unfiltered, n->analysis);
    return &n->effect;
}

const struct diff *view_diff(struct view *v) {
    if (!v->state->diff.matching)
        diff_build(&v->state->diff, &v->subject->state->matching,
                   (const struct analysis *[]){view_graph(v, OLD), view_graph(v, NEW)},
                   v->event->name, !v->query.my_code);
    return &v->state->diff;
}

bool view_charges_libraries(struct view *v) {
    return v->query.my_code &&
           (!subject_is_comparison(v->subject) || view_diff(v)->charges_libraries);
}

const struct my_code *view_my_code(struct view *v, enum side side) {
    struct my_code *mine = &v->state->sides[side].mine;
    if (subject_is_comparison(v->subject) && view_charges_libraries(v))
        return &view_diff(v)->mine[side];
    if (!mine->nodes)
        my_code_build(mine, view_analysis(v, side), v->event->index[side],
                      v->subject->state->owners[side]);
    return mine;
}

bool view_shows_node(struct view *v, enum side side, uint32_t node) {
    return view_analysis(v, side)->nodes.items[node].ran &&
           (!view_charges_libraries(v) || v->subject->state->owners[side]->is_mine[node] ||
            buckets_size(&view_my_code(v, side)->by_node, node));
}

const struct call_tree *view_whole_tree(struct view *v, enum side side) {
    struct call_tree *tree = &v->state->sides[side].tree;
    if (!tree->nodes.count)
        call_tree_build(tree, view_analysis(v, side),
                        (struct tree_options){.event = v->event->index[side],
                                              .owner = view_charges_libraries(v)
                                                           ? v->subject->state->owners[side]
                                                           : NULL});
    return tree;
}

const char *const *view_warnings(struct view *v, size_t *count) {
    const struct subject *s = v->subject;
    const struct profile *p = s->options.sides[NEW].profile;
    v->state->warnings.count = 0;
    for (size_t i = 0; !subject_is_comparison(s) && i < p->warnings.count; i++)
        VEC_PUSH(&v->state->warnings, profile_text(p, p->warnings.items[i]));
    for (size_t i = 0; i < s->state->matching.warnings.count; i++)
        if (!s->expects_other_commands ||
            s->state->matching.warnings.items[i] != s->state->matching.command_warning)
            VEC_PUSH(&v->state->warnings, s->state->matching.warnings.items[i]);
    for (size_t i = 0; i < s->state->warnings.count; i++)
        VEC_PUSH(&v->state->warnings, s->state->warnings.items[i]);
    if (subject_is_comparison(s) && view_diff(v)->sampling_warning)
        VEC_PUSH(&v->state->warnings, view_diff(v)->sampling_warning);
    *count = v->state->warnings.count;
    return v->state->warnings.items;
}

double view_percent(const struct view *v, enum side side, int64_t cost) {
    return percent_of(cost, v->totals[side].whole);
}

double view_percent_left(const struct view *v, enum side side) {
    const struct view_total *total = &v->totals[side];
    return percent_of(total->cost.value, total->unnarrowed);
}

bool view_reaches(const struct view *v, enum side side, int64_t cost, double percent) {
    return percent == 0 ||
           (cost && fabs((double)cost) >= percent / 100 * (double)v->totals[side].whole);
}

double view_margin(const struct view *v, enum side side, int64_t cost) {
    const struct event *event = &view_analysis(v, side)->profile->events[v->event->index[side]];
    double margin = metrics_margin(event, cost, v->totals[side].cost.value);
    return margin < 0 ? -1 : 100 * margin;
}

int64_t view_margin_amount(const struct view *v, enum side side, int64_t cost) {
    double margin = view_margin(v, side, cost);
    return margin < 0 ? -1 : (int64_t)(margin / 100 * (double)v->totals[side].cost.value);
}

struct costs costs_change(const struct costs in[SIDES]) {
    struct figure calls[SIDES];
    for (enum side side = OLD; side < SIDES; side++)
        calls[side] = in[side].is_there ? in[side].calls : (struct figure){0};
    bool has_calls = calls[OLD].value >= 0 && calls[NEW].value >= 0;
    return (struct costs){in[OLD].is_there || in[NEW].is_there,
                          figure_change(in[OLD].self, in[NEW].self),
                          figure_change(in[OLD].inclusive, in[NEW].inclusive),
                          has_calls ? figure_change(calls[OLD], calls[NEW]) : (struct figure){0}};
}

struct per_call figure_per_call(struct figure cost, struct figure calls) {
    if (calls.value <= 0)
        return (struct per_call){0};
    int64_t rest = cost.value % calls.value;
    bool rounds_away = llabs(rest) > (calls.value - 1) / 2;
    return (struct per_call){true, cost.estimated || calls.estimated,
                             (double)cost.value / (double)calls.value,
                             cost.value / calls.value + (rounds_away ? COMPARE(rest, 0) : 0)};
}

struct costs view_costs(const struct view *v, enum side side, const struct figures *figures) {
    size_t event = v->event->index[side];
    return (struct costs){true,
                          {figures->self[event], event_set_has(figures->self_estimated, event)},
                          {figures->inclusive[event], event_set_has(figures->estimated, event)},
                          {-1, false}};
}

struct costs costs_sum(struct costs left, struct costs right) {
    if (!left.is_there || !right.is_there)
        return left.is_there ? left : right;
    bool has_calls = left.calls.value >= 0 && right.calls.value >= 0;
    return (struct costs){true, figure_sum(left.self, right.self),
                          figure_sum(left.inclusive, right.inclusive),
                          has_calls ? figure_sum(left.calls, right.calls) : NO_COSTS.calls};
}
