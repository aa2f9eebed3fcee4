#include "views/compare/per_call.h"

#include "views/state.h"

#include <math.h>

/* By the rule of a diff's causes. */
static enum cause cause_of_part(const struct call_part *part, const bool *is_there) {
    bool rose = part->change > 0;
    if (!is_there[OLD] || !is_there[NEW])
        return is_there[OLD] ? CAUSE_WENT : CAUSE_APPEARED;
    if (!(part->calls[OLD] > 0 && part->calls[NEW] > 0))
        return rose ? CAUSE_COSTS_MORE : CAUSE_COSTS_LESS;
    double from_calls = (part->calls[NEW] / part->calls[OLD] - 1) * part->costs[OLD];
    if (from_calls / part->change >= 0.5)
        return rose ? CAUSE_MORE_CALLS : CAUSE_FEWER_CALLS;
    return rose ? CAUSE_DEARER_CALLS : CAUSE_CHEAPER_CALLS;
}

static struct call_part describe_part(struct view *below, const struct check *check,
                                      uint32_t function) {
    struct call_part part = {.function = function, .estimated = check->estimated};
    bool is_there[SIDES];
    for (enum side side = OLD; side < SIDES; side++) {
        struct compared_function f = view_compared(below, function, side);
        double calls = (double)MAX(check->calls[side], 1);
        is_there[side] = f.costs.is_there;
        part.costs[side] = (double)f.share.value / calls;
        part.calls[side] = f.costs.calls.value < 0 ? NAN : (double)f.costs.calls.value / calls;
        if (function == check->function && check->is_of_iterations)
            part.calls[side] = NAN;
        part.estimated |= f.share.estimated || f.costs.calls.estimated;
    }
    part.change = part.costs[NEW] - part.costs[OLD];
    part.percent = 100 * part.change / fabs(check_value(check, OLD));
    part.cause = cause_of_part(&part, is_there);
    return part;
}

static int compare_parts(const void *left, const void *right, void *subject) {
    const struct call_part *l = left, *r = right;
    int order = COMPARE(fabs(r->change), fabs(l->change));
    return order ? order : subject_compare_functions(subject, l->function, r->function);
}

call_part_list view_call_parts(const struct view *v, const struct check *check, size_t most) {
    struct subject *s = v->subject;
    uint32_t checked = check->function;
    struct query query = v->query;
    query.event = (size_t)subject_find_event(s, check->event);
    query.focus = (index_list){&checked, 1, 1};
    query.my_code &= s->functions.items[checked].is_mine;
    struct view *below = view_open(s, &query);
    call_part_list parts = {0};
    double least = 0;
    for (uint32_t function = 0; function < s->functions.count; function++) {
        struct call_part part = describe_part(below, check, function);
        least += fabs(part.change) / 100;
        if (part.change != 0)
            VEC_PUSH(&parts, part);
    }
    view_close(below);
    VEC_SORT_WITH(&parts, compare_parts, s);
    parts.count = MIN(parts.count, most);
    while (parts.count > 1 && fabs(parts.items[parts.count - 1].change) < least)
        parts.count--;
    return parts;
}
