#include "analysis/diff/parts.h"

#include "analysis/control/entries.h"
#include "base/order/priority_queue.h"

#include <math.h>

int64_t diff_inclusive(const struct diff *d, uint32_t function, enum side side, size_t event,
                       bool *estimated) {
    const struct buckets *nodes = &d->matching->nodes[side];
    return analysis_joint_inclusive(d->analyses[side], buckets_items(nodes, function),
                                    buckets_size(nodes, function), event, estimated);
}

static void add_node(struct diff_figures *in, const struct node *node, size_t event,
                     struct inlined_entries inlined) {
    int64_t calls = node->inlined ? inlined.count : node->calls;
    in->only_inlined = node->inlined && (in->only_inlined || !in->node);
    if (!in->node || node->cost.inclusive[event] > in->node->cost.inclusive[event])
        in->node = node;
    in->calls = in->calls < 0 || calls < 0 ? -1 : saturated_sum(in->calls, calls);
    in->calls_estimated =
        in->calls >= 0 && (in->calls_estimated || node->calls_estimated || inlined.estimated);
    in->inlined_copies += inlined.copies;
    in->self += node->cost.self[event];
    in->self_estimated |= event_set_has(node->cost.self_estimated, event);
}

/* A function that is in no sample may well have run. */
static bool misses_functions(const struct diff *d, enum side side) {
    const struct profile *p = d->analyses[side]->profile;
    return p->events[d->event[side]].self == ACCURACY_SAMPLED && !(p->flags & PROFILE_HAS_CALLS);
}

/* Where only a function's start was inlined, an entry to that and its call to the rest are one
 * call. */
static void discount_continuations(struct diff *d, enum side side) {
    const struct analysis *a = d->analyses[side];
    const uint32_t *functions = d->matching->function_of_node[side];
    for (size_t row = 0; row < a->calls.count; row++) {
        const struct site *call = site_at(&a->calls, row);
        uint32_t function = functions[holder_of(a, call->callee)], arc;
        if (!analysis_continues_inlined(a, call) ||
            functions[analysis_node_at(a, call->func, call->frame)] != function ||
            !table_find(&d->arcs, &(struct diff_arc){function, function}, &arc))
            continue;
        int64_t count = table_values(&a->calls, row)[ARC_CALLS];
        int64_t *calls = &d->functions.items[function].in[side].calls;
        int64_t *to_itself = &table_values(&d->arcs, arc)[DIFF_ARC_CALLS + side];
        *calls -= *calls >= count ? count : 0;
        *to_itself -= *to_itself >= count ? count : 0;
    }
}

static void measure_side(struct diff *d, enum side side) {
    const struct analysis *a = d->analyses[side];
    const uint32_t *functions = d->matching->function_of_node[side];
    size_t event = d->event[side];
    const struct inlined_entries *entries = inlined_count_entries(a, &d->arena);
    for (size_t i = 0; i < a->nodes.count; i++)
        if (a->nodes.items[i].ran)
            add_node(&d->functions.items[functions[i]].in[side], &a->nodes.items[i], event,
                     entries[i]);
    for (uint32_t f = 0; f < d->functions.count; f++) {
        struct diff_figures *in = &d->functions.items[f].in[side];
        in->inclusive = diff_inclusive(d, f, side, event, &in->inclusive_estimated);
        if (!in->node && misses_functions(d, side))
            in->calls = -1;
    }
    for (const struct node_arc *arc = a->arcs.items; arc < a->arcs.items + a->arcs.count; arc++) {
        uint32_t row = table_intern(
            &d->arcs, &(struct diff_arc){functions[arc->caller], functions[arc->callee]});
        int64_t *calls = &table_values(&d->arcs, row)[DIFF_ARC_CALLS + side];
        int64_t *cost = &table_values(&d->arcs, row)[DIFF_ARC_INCLUSIVE + side];
        *calls = *calls < 0 || arc->calls < 0 ? -1 : saturated_sum(*calls, arc->calls);
        *cost = saturated_sum(*cost, arc->inclusive[event]);
    }
    discount_continuations(d, side);
}

static void charge_libraries(struct diff *d, enum side side) {
    const struct analysis *a = d->analyses[side];
    const struct owner *owner = &d->matching->owners[side];
    my_code_build(&d->mine[side], a, d->event[side], owner);
    for (size_t node = 0; node < a->nodes.count; node++) {
        struct diff_function *f = &d->functions.items[d->matching->function_of_node[side][node]];
        struct my_sum sum = d->mine[side].nodes[node];
        f->in[side].share += sum.cost;
        f->in[side].share_estimated |= sum.estimated;
        f->is_library &= !sum.cost && !owner->is_mine[node];
    }
}

static bool much_is_outside(const struct diff *d) {
    double inside = 0;
    for (size_t i = 0; i < d->functions.count; i++) {
        const struct diff_figures *in = d->functions.items[i].in;
        inside += fabs((double)in[NEW].share - (double)in[OLD].share);
    }
    return fabs((double)d->mine[NEW].outside.cost - (double)d->mine[OLD].outside.cost) > inside / 4;
}

static bool owns_anything(const struct matching *m, enum side side) {
    return memchr(m->owners[side].is_mine, true, m->wholes[side]->nodes.count);
}

static void share_out(struct diff *d, bool by_self) {
    d->charges_libraries =
        !by_self && (owns_anything(d->matching, OLD) || owns_anything(d->matching, NEW));
    for (enum side side = OLD; side < SIDES; side++) {
        const struct analysis *a = d->analyses[side];
        d->charges_libraries &=
            event_set_has(a->with_inclusive & ~a->with_negatives, d->event[side]);
    }
    for (size_t i = 0; i < d->functions.count; i++)
        d->functions.items[i].is_library = true;
    for (enum side side = OLD; d->charges_libraries && side < SIDES; side++)
        charge_libraries(d, side);
    if (d->charges_libraries && !much_is_outside(d))
        return;
    d->charges_libraries = false;
    for (enum side side = OLD; side < SIDES; side++) {
        my_code_free(&d->mine[side]);
        d->mine[side] = (struct my_code){0};
        for (size_t i = 0; i < d->functions.count; i++) {
            struct diff_function *f = &d->functions.items[i];
            f->is_library = false;
            f->in[side].share = f->in[side].self;
            f->in[side].share_estimated = f->in[side].self_estimated;
        }
    }
}

static const struct diff_arc *arc_at(const struct diff *d, uint32_t row) {
    return table_key(&d->arcs, row);
}

static int64_t arc_change(const struct diff *d, uint32_t row) {
    const int64_t *costs = table_values(&d->arcs, row) + DIFF_ARC_INCLUSIVE;
    return diff_change(costs[OLD], costs[NEW]);
}

/* A profile that does not record inlining has the cost of an inlined function in its callers. So
 * the share of a function that it lacks goes to each caller whose own moved the other way. */
static void fold_into_callers(struct diff *d, uint32_t function, enum side side) {
    struct diff_function *f = &d->functions.items[function];
    const uint32_t *rows = buckets_items(&d->arcs_by_callee, function);
    size_t count = buckets_size(&d->arcs_by_callee, function);
    double whole = 0, share = (double)f->in[side].share;
    for (size_t i = 0; i < count; i++)
        whole += (double)table_values(&d->arcs, rows[i])[DIFF_ARC_INCLUSIVE + side];
    for (size_t i = 0; i < count && whole > 0; i++) {
        uint32_t caller = arc_at(d, rows[i])->caller;
        if (d->functions.items[caller].inlined_into != NO_FUNCTION)
            caller = d->functions.items[caller].inlined_into;
        struct diff_figures *in = d->functions.items[caller].in;
        double cost = (double)table_values(&d->arcs, rows[i])[DIFF_ARC_INCLUSIVE + side];
        double wanted = ceil(share * cost / whole);
        int64_t part = wanted < (double)f->in[side].share ? (int64_t)wanted : f->in[side].share;
        if (!in[OLD].node || !in[NEW].node || part <= 0 ||
            diff_change(in[side].share, in[!side].share) < (part + 1) / 2)
            continue;
        in[side].share += part;
        in[side].share_estimated |= f->in[side].share_estimated;
        f->in[side].share -= part;
        f->inlined_into = caller;
        if (d->functions.items[caller].took_in == NO_FUNCTION)
            d->functions.items[caller].took_in = function;
    }
}

/* Callers go first, so that a function can follow its caller into that one's caller. */
static void fold_unrecorded_inlining(struct diff *d, enum side side) {
    if (d->analyses[!side]->profile->inlines.count > 1)
        return;
    VEC(struct weighted) alone = {0};
    for (uint32_t i = 0; i < d->functions.count; i++) {
        const struct diff_figures *in = d->functions.items[i].in;
        if (!in[!side].node && in[side].share > 0)
            VEC_PUSH(&alone, (struct weighted){in[side].inclusive, i});
    }
    VEC_SORT(&alone, weighted_compare);
    for (size_t i = 0; i < alone.count; i++)
        fold_into_callers(d, alone.items[i].item, side);
    VEC_FREE(&alone);
}

/* An estimate counts the turns of the loop around an inlined call, so it also changes with how far
 * that loop is unrolled. It then moves by a power of two, or far more than the cost does; and the
 * function's own cost for each turn changes with it. */
static bool seems_unrolled_otherwise(const struct diff_function *f, double explained) {
    const struct diff_figures *old = &f->in[OLD], *current = &f->in[NEW];
    if (!old->calls || old->calls == current->calls ||
        !(old->calls_estimated || current->calls_estimated))
        return false;
    double growth = (double)current->calls / (double)old->calls, doublings = log2(growth);
    if (old->self && fabs((double)current->self / (double)old->self / growth - 1) <= 0.02)
        return false;
    bool is_power_of_two = fabs(doublings) > 0.5 && fabs(doublings - round(doublings)) < 0.05;
    return explained > 2 || (is_power_of_two && old->inlined_copies == current->inlined_copies &&
                             fabs(explained - 1) > 0.02);
}

static enum cause find_cause(struct diff_function *f) {
    const struct diff_figures *old = &f->in[OLD], *current = &f->in[NEW];
    enum cause unknown = f->change > 0 ? CAUSE_COSTS_MORE : CAUSE_COSTS_LESS;
    if (!f->change)
        return CAUSE_NONE;
    if ((!old->node && !old->calls) || (!current->node && !current->calls))
        return old->node ? CAUSE_WENT : CAUSE_APPEARED;
    if (old->calls < 0 || current->calls < 0 || !old->calls != !current->calls)
        return unknown;
    double from_calls =
        old->calls ? (double)(current->calls - old->calls) * (double)old->share / (double)old->calls
                   : 0;
    double explained = from_calls / (double)f->change;
    if (seems_unrolled_otherwise(f, explained)) {
        for (enum side side = OLD; side < SIDES; side++) {
            f->in[side].calls = f->in[side].calls_estimated ? -1 : f->in[side].calls;
            f->in[side].calls_estimated = false;
        }
        return unknown;
    }
    f->from_calls = fabs(from_calls) >= 0x1p63 ? 0 : llround(from_calls);
    if (explained >= 0.5)
        return f->change > 0 ? CAUSE_MORE_CALLS : CAUSE_FEWER_CALLS;
    return f->change > 0 ? CAUSE_DEARER_CALLS : CAUSE_CHEAPER_CALLS;
}

static int compare_changes(const void *left, const void *right, void *state) {
    const struct diff *d = state;
    const struct diff_function *a = &d->functions.items[*(const uint32_t *)left];
    const struct diff_function *b = &d->functions.items[*(const uint32_t *)right];
    int order = COMPARE(llabs(b->change), llabs(a->change));
    if (!order) /* of a rise and a fall, first the one that goes the way of the total */
        order = COMPARE(b->change, a->change) * (d->totals[NEW] < d->totals[OLD] ? -1 : 1);
    return order ? order : analysis_compare_nodes(diff_node(a), diff_node(b));
}

static void explain(struct diff *d) {
    for (uint32_t i = 0; i < d->functions.count; i++) {
        struct diff_function *f = &d->functions.items[i];
        f->change = diff_change(f->in[OLD].share, f->in[NEW].share);
        f->cause = find_cause(f);
        if (d->matching->runs_other_routine[i] && f->in[OLD].node && f->in[NEW].node && f->change &&
            f->cause != CAUSE_MORE_CALLS && f->cause != CAUSE_FEWER_CALLS)
            f->cause = CAUSE_OTHER_ROUTINE;
        if (f->change)
            VEC_PUSH(&d->changed, i);
    }
    VEC_SORT_WITH(&d->changed, compare_changes, d);
}

void diff_build(struct diff *d, const struct matching *matching,
                const struct analysis *const analyses[SIDES], const char *event, bool by_self) {
    *d = (struct diff){.matching = matching,
                       .analyses = {analyses[OLD], analyses[NEW]},
                       .event_name = event,
                       .arcs = table_make(sizeof(struct diff_arc), DIFF_ARC_WIDTH)};
    size_t count = matching->names.count;
    VEC_RESERVE(&d->functions, count);
    for (size_t i = 0; i < count; i++)
        VEC_PUSH(&d->functions, (struct diff_function){.name = matching->names.items[i],
                                                       .inlined_into = NO_FUNCTION,
                                                       .took_in = NO_FUNCTION});
    for (enum side side = OLD; side < SIDES; side++) {
        d->event[side] = (size_t)profile_find_event(d->analyses[side]->profile, event);
        d->totals[side] = d->analyses[side]->totals[d->event[side]];
        measure_side(d, side);
        diff_count_iterations(d, side);
    }
    d->arcs_by_caller =
        buckets_of_table(&d->arena, &d->arcs, offsetof(struct diff_arc, caller), count);
    d->arcs_by_callee =
        buckets_of_table(&d->arena, &d->arcs, offsetof(struct diff_arc, callee), count);
    diff_judge_sampling(d);
    share_out(d, by_self);
    fold_unrecorded_inlining(d, OLD);
    fold_unrecorded_inlining(d, NEW);
    explain(d);
}

void diff_free(struct diff *d) {
    VEC_FREE(&d->functions);
    VEC_FREE(&d->changed);
    table_free(&d->arcs);
    my_code_free(&d->mine[OLD]);
    my_code_free(&d->mine[NEW]);
    arena_free(&d->arena);
}

/* The caller, not yet `seen`, whose calls changed most in the direction `sign`; or NO_FUNCTION. */
static uint32_t chief_caller(const struct diff *d, uint32_t function, int sign,
                             struct table *seen) {
    uint32_t best = NO_FUNCTION;
    int64_t most = 0;
    for (size_t i = 0; i < buckets_size(&d->arcs_by_callee, function); i++) {
        uint32_t row = buckets_items(&d->arcs_by_callee, function)[i], unused;
        if (sign * arc_change(d, row) > most &&
            !table_find(seen, &arc_at(d, row)->caller, &unused)) {
            most = sign * arc_change(d, row);
            best = arc_at(d, row)->caller;
        }
    }
    return best;
}

index_list diff_path_to(const struct diff *d, uint32_t function) {
    const struct diff_function *target = &d->functions.items[function];
    enum side side = target->in[NEW].node ? NEW : OLD;
    const struct analysis *a = d->analyses[side];
    uint32_t main = a->main == NO_NODE ? NO_FUNCTION : d->matching->function_of_node[side][a->main];
    struct table climbed = table_make(sizeof function, 0);
    for (uint32_t next = function; next != NO_FUNCTION;) {
        table_intern(&climbed, &next);
        function = next;
        next = next == main ? NO_FUNCTION
                            : chief_caller(d, next, target->change < 0 ? -1 : 1, &climbed);
    }
    /* Above the last call that changed, the costliest way will do. */
    const struct diff_function *top = &d->functions.items[function];
    side = top->in[side].node ? side : !side;
    a = d->analyses[side];
    index_list path =
        analysis_path_to(a, (uint32_t)(top->in[side].node - a->nodes.items), d->event[side]);
    for (size_t i = 0; i < path.count; i++)
        path.items[i] = d->matching->function_of_node[side][path.items[i]];
    for (size_t i = climbed.count - 1; i--;)
        VEC_PUSH(&path, *(const uint32_t *)table_key(&climbed, i));
    table_free(&climbed);
    return path;
}

index_list diff_changes_below(const struct diff *d, uint32_t function) {
    struct table seen = table_make(sizeof function, 0);
    index_list below = {0};
    table_intern(&seen, &function);
    for (size_t next = 0; next < seen.count; next++) {
        uint32_t caller = *(const uint32_t *)table_key(&seen, next);
        for (size_t i = 0; i < buckets_size(&d->arcs_by_caller, caller); i++) {
            uint32_t row = buckets_items(&d->arcs_by_caller, caller)[i],
                     callee = arc_at(d, row)->callee;
            if (arc_change(d, row) && table_add_new(&seen, &callee) &&
                d->functions.items[callee].change)
                VEC_PUSH(&below, callee);
        }
    }
    table_free(&seen);
    VEC_SORT_WITH(&below, compare_changes, d);
    return below;
}

bool diff_is_string_routine(const struct diff *d, uint32_t function) {
    const struct diff_function *f = &d->functions.items[function];
    bool is_variant = diff_node(f) && diff_is_cpu_variant(diff_node(f)->name);
    return is_variant && (strncmp(f->name, "str", 3) == 0 || strstr(f->name, "mem") ||
                          strncmp(f->name, "wcs", 3) == 0 || strncmp(f->name, "stp", 3) == 0);
}

static uint32_t explaining_arc(const struct diff *d, uint32_t function, int64_t change,
                               bool only_libraries) {
    int64_t most = llabs(change) / 4;
    uint32_t best = NO_FUNCTION;
    for (size_t i = 0; change && i < buckets_size(&d->arcs_by_caller, function); i++) {
        uint32_t row = buckets_items(&d->arcs_by_caller, function)[i];
        int64_t part = change < 0 ? -arc_change(d, row) : arc_change(d, row);
        uint32_t callee = arc_at(d, row)->callee;
        if (callee != function && (!only_libraries || d->functions.items[callee].is_library) &&
            part > most) {
            most = part;
            best = row;
        }
    }
    return best;
}

uint32_t diff_library_arc(const struct diff *d, uint32_t function) {
    return explaining_arc(d, function, d->functions.items[function].change, true);
}

uint32_t diff_chief_arc(const struct diff *d, uint32_t function) {
    const struct diff_figures *in = d->functions.items[function].in;
    return explaining_arc(d, function, diff_change(in[OLD].inclusive, in[NEW].inclusive), false);
}

const char *diff_cause_text(enum cause cause) {
    static const char *const texts[] = {
        [CAUSE_NONE] = "unchanged",
        [CAUSE_MORE_CALLS] = "more calls",
        [CAUSE_FEWER_CALLS] = "fewer calls",
        [CAUSE_DEARER_CALLS] = "dearer calls",
        [CAUSE_CHEAPER_CALLS] = "cheaper calls",
        [CAUSE_COSTS_MORE] = "costs more",
        [CAUSE_COSTS_LESS] = "costs less",
        [CAUSE_APPEARED] = "appeared",
        [CAUSE_WENT] = "went",
        [CAUSE_OTHER_ROUTINE] = "other routine",
        [CAUSE_IN_CALLEES] = "see its callees",
        [CAUSE_IN_CALLERS] = "see its callers",
    };
    return texts[cause];
}
