#include "views/changes.h"

#include "base/order/priority_queue.h"
#include "views/state.h"

#include <math.h>

double change_percent(int64_t change, int64_t old) {
    return !change ? 0
           : old   ? 100 * (double)change / fabs((double)old)
                   : copysign(INFINITY, (double)change);
}

double view_change_percent(const struct view *v, int64_t change) {
    return change_percent(change, v->totals[OLD].cost.value);
}

struct changes view_changes(struct view *v) {
    const struct diff *d = view_diff(v);
    struct figure change = figure_change(v->totals[OLD].cost, v->totals[NEW].cost);
    return (struct changes){
        change, change_percent(change.value, d->totals[OLD]), d->charges_libraries,
        diff_change(d->mine[OLD].outside.cost, d->mine[NEW].outside.cost), &d->changed};
}

struct change_row view_change(struct view *v, uint32_t function) {
    const struct diff *d = view_diff(v);
    const struct diff_function *f = &d->functions.items[function];
    struct change_row row = {function,
                             {f->change, f->in[OLD].share_estimated || f->in[NEW].share_estimated},
                             change_percent(f->change, d->totals[OLD]),
                             f->cause,
                             .from_calls = f->from_calls};
    bool has_calls = f->in[OLD].calls >= 0 && f->in[NEW].calls >= 0;
    for (enum side side = OLD; side < SIDES; side++) {
        const struct diff_figures *in = &f->in[side];
        row.calls[side] =
            has_calls ? (struct figure){in->calls, in->calls_estimated} : NO_COSTS.calls;
        row.each[side] =
            figure_per_call((struct figure){in->share, in->share_estimated}, row.calls[side]);
    }
    return row;
}

struct compared_function view_compared(struct view *v, uint32_t function, enum side side) {
    const struct diff_figures *in = &view_diff(v)->functions.items[function].in[side];
    const struct node *node = in->node;
    if (!node)
        return (struct compared_function){.costs = {.calls = {in->calls, false}}};
    return (struct compared_function){{node->name, node->file, node->object, node->line,
                                       in->only_inlined,
                                       v->subject->functions.items[function].is_mine, NULL},
                                      {true,
                                       {in->self, in->self_estimated},
                                       {in->inclusive, in->inclusive_estimated},
                                       {in->calls, in->calls_estimated}},
                                      {in->share, in->share_estimated}};
}

index_list view_change_path(struct view *v, uint32_t function) {
    return diff_node(&view_diff(v)->functions.items[function])
               ? diff_path_to(view_diff(v), function)
               : (index_list){0};
}

enum cause view_shown_cause(struct view *v, uint32_t function) {
    const struct diff_function *f = &view_diff(v)->functions.items[function];
    if (f->change || f->in[OLD].inclusive == f->in[NEW].inclusive)
        return f->cause;
    return f->is_library ? CAUSE_IN_CALLERS : CAUSE_IN_CALLEES;
}

/* `row` is of the diff's arcs, or NO_FUNCTION. */
static struct callee_change describe_arc(const struct diff *d, uint32_t row) {
    struct callee_change arc = {NO_FUNCTION, 0, {-1, -1}};
    if (row == NO_FUNCTION)
        return arc;
    const int64_t *costs = table_values(&d->arcs, row) + DIFF_ARC_INCLUSIVE;
    const int64_t *calls = table_values(&d->arcs, row) + DIFF_ARC_CALLS;
    bool are_counted =
        d->analyses[OLD]->profile->flags & d->analyses[NEW]->profile->flags & PROFILE_HAS_CALLS &&
        calls[OLD] >= 0 && calls[NEW] >= 0;
    arc.callee = ((const struct diff_arc *)table_key(&d->arcs, row))->callee;
    arc.change = diff_change(costs[OLD], costs[NEW]);
    for (enum side side = OLD; are_counted && side < SIDES; side++)
        arc.calls[side] = calls[side];
    return arc;
}

struct callee_change view_chief_callee(struct view *v, uint32_t function) {
    return describe_arc(view_diff(v), diff_chief_arc(view_diff(v), function));
}

static void describe_library_call(const struct diff *d, uint32_t function,
                                  struct change_details *details) {
    struct callee_change arc = describe_arc(d, diff_library_arc(d, function));
    if (arc.callee == NO_FUNCTION)
        return;
    details->library = arc.callee;
    details->library_change = arc.change;
    memcpy(details->library_calls, arc.calls, sizeof arc.calls);
    details->may_be_alignment = arc.calls[OLD] >= 0 && arc.calls[OLD] == arc.calls[NEW] &&
                                diff_is_string_routine(d, arc.callee);
}

struct change_details view_change_details(struct view *v, uint32_t function) {
    const struct diff *d = view_diff(v);
    const struct diff_function *f = &d->functions.items[function];
    const struct diff_figures *old = &f->in[OLD], *current = &f->in[NEW];
    struct change_details details = {
        .took_in = f->took_in, .library = NO_FUNCTION, .library_calls = {-1, -1}};
    if (old->node && current->node && f->cause == CAUSE_OTHER_ROUTINE) {
        details.routines[OLD] = old->node->name;
        details.routines[NEW] = current->node->name;
    }
    if (old->node && current->node && old->only_inlined != current->only_inlined)
        details.inlining = current->only_inlined ? NOW_INLINED : NO_LONGER_INLINED;
    details.may_be_alignment =
        (f->cause == CAUSE_DEARER_CALLS || f->cause == CAUSE_CHEAPER_CALLS) &&
        old->calls == current->calls && diff_is_string_routine(d, function);
    describe_library_call(d, function, &details);
    return details;
}

static bool figures_differ(const struct diff_function *f) {
    return f->in[OLD].self != f->in[NEW].self || f->in[OLD].inclusive != f->in[NEW].inclusive ||
           f->in[OLD].calls != f->in[NEW].calls;
}

/* The first of `changed` that each explain a hundredth of all their change, and at least one. */
static void add_leading(const struct diff *d, const index_list *changed, index_list *rows) {
    enum { USUAL_ROWS = 10 };
    double least = 0;
    for (size_t i = 0; i < changed->count; i++)
        least += fabs((double)d->functions.items[changed->items[i]].change) / 100;
    for (size_t i = 0; i < MIN(USUAL_ROWS, changed->count); i++)
        if (!i || fabs((double)d->functions.items[changed->items[i]].change) >= least)
            VEC_PUSH(rows, changed->items[i]);
}

index_list view_leading_changes(struct view *v, uint32_t below) {
    const struct diff *d = view_diff(v);
    index_list rows = {0},
               changed = below == NO_FUNCTION ? (index_list){0} : diff_changes_below(d, below);
    add_leading(d, below == NO_FUNCTION ? &d->changed : &changed, &rows);
    VEC_FREE(&changed);
    return rows;
}

index_list view_changes_above(struct view *v, double percent, size_t most) {
    const struct diff *d = view_diff(v);
    index_list rows = {0};
    for (size_t i = 0; i < MIN(most, d->changed.count); i++)
        if (fabs(view_change(v, d->changed.items[i]).percent) >= percent)
            VEC_PUSH(&rows, d->changed.items[i]);
    return rows;
}

void view_add_unchanged(struct view *v, bool takes_all, index_list *rows) {
    const struct diff *d = view_diff(v);
    for (uint32_t i = 0; i < d->functions.count; i++) {
        const struct diff_function *f = &d->functions.items[i];
        if (diff_node(f) && !f->change && (takes_all || figures_differ(f)))
            VEC_PUSH(rows, i);
    }
}

bool view_find_compared(struct view *v, const char *pattern, index_list *found) {
    const struct diff *d = view_diff(v);
    size_t before = found->count;
    for (uint32_t i = 0; i < d->functions.count; i++)
        if (diff_function_matches(d, &d->functions.items[i], pattern))
            VEC_PUSH(found, i);
    return found->count > before;
}

struct remainder_row view_other_changes(struct view *v, const index_list *listed) {
    struct changes all = view_changes(v);
    struct remainder_row rest = {all.changed->count, diff_change(all.outside, all.change.value)};
    for (size_t i = 0; i < listed->count; i++) {
        int64_t change = view_diff(v)->functions.items[listed->items[i]].change;
        rest.cost = diff_change(change, rest.cost);
        rest.count -= change != 0;
    }
    return rest;
}

index_list view_only_in(struct view *v, enum side side) {
    const struct diff *d = view_diff(v);
    struct priority_queue alone = {0};
    index_list functions = {0};
    for (uint32_t i = 0; i < d->functions.count; i++) {
        const struct diff_function *f = &d->functions.items[i];
        if (f->in[side].node && !f->in[!side].node && !f->is_library &&
            f->inlined_into == NO_FUNCTION)
            priority_queue_push(&alone, f->in[side].inclusive, i);
    }
    while (alone.count)
        VEC_PUSH(&functions, priority_queue_pop(&alone).item);
    VEC_FREE(&alone);
    return functions;
}

double check_percent(const struct check *check) {
    double old = check_value(check, OLD);
    if (check_is_per_call(check) && old != 0)
        return 100 * (check_value(check, NEW) - old) / fabs(old);
    return change_percent(diff_change(check->costs[OLD], check->costs[NEW]), check->costs[OLD]);
}

bool view_check_limits(struct view *v, const struct gate_options *options, struct gate *gate,
                       struct error *err) {
    return gate_check(gate, view_diff(v), options, err);
}
