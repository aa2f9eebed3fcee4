#include "analysis/diff/parts.h"

#include "base/heap.h"

#include <math.h>

int64_t diff_inclusive(const struct diff *d, uint32_t function, enum side side, size_t event) {
    const struct analysis *a = d->analyses[side];
    int64_t sum = 0;
    for (size_t i = 0; i < buckets_size(&d->nodes[side], function); i++) {
        const struct node *node = &a->nodes.items[buckets_items(&d->nodes[side], function)[i]];
        sum = saturated_sum(sum, node->cost.inclusive[event]);
    }
    return event_set_has(a->with_negatives, event) ? sum : MIN(sum, a->totals[event]);
}

static void add_node(struct diff_figures *in, const struct node *node, size_t event,
                     int64_t calls) {
    in->only_inlined = node->inlined && (in->only_inlined || !in->node);
    /* One node of a recursive function may run within another. */
    in->inclusive_estimated |= event_set_has(node->cost.estimated, event) ||
                               (in->node && (node->recursive || in->node->recursive));
    if (!in->node || node->cost.inclusive[event] > in->node->cost.inclusive[event])
        in->node = node;
    in->calls = in->calls < 0 || calls < 0 ? -1 : saturated_sum(in->calls, calls);
    in->calls_estimated = in->calls >= 0 && (in->calls_estimated || node->inlined);
    in->self += node->cost.self[event];
}

/* A function that is in no sample may well have run. */
static bool misses_functions(const struct diff *d, enum side side) {
    const struct profile *p = d->analyses[side]->profile;
    return p->events[d->event[side]].self == ACCURACY_SAMPLED && !(p->flags & PROFILE_HAS_CALLS);
}

static void measure_side(struct diff *d, enum side side) {
    const struct analysis *a = d->analyses[side];
    const uint32_t *functions = d->function_of_node[side];
    size_t event = d->event[side];
    d->nodes[side] =
        buckets_make(&d->arena, functions, sizeof *functions, a->nodes.count, d->functions.count);
    const struct inlined_calls *inlined_calls = diff_count_inlined_calls(a, &d->arena);
    for (size_t i = 0; i < a->nodes.count; i++) {
        const struct node *node = &a->nodes.items[i];
        add_node(&d->functions.items[functions[i]].in[side], node, event,
                 node->inlined ? inlined_calls[i].entries : node->calls);
        d->functions.items[functions[i]].in[side].inlined_copies += inlined_calls[i].copies;
    }
    for (uint32_t f = 0; f < d->functions.count; f++) {
        struct diff_figures *in = &d->functions.items[f].in[side];
        in->inclusive = diff_inclusive(d, f, side, event);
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
}

static bool runs_other_routine(const struct diff_function *f) {
    if (!f->in[OLD].node || !f->in[NEW].node ||
        strcmp(f->in[OLD].node->name, f->in[NEW].node->name) == 0)
        return false;
    struct buffer unused = {0};
    bool is_variant = diff_append_stable_name(&unused, f->in[OLD].node->name) ||
                      diff_append_stable_name(&unused, f->in[NEW].node->name);
    buffer_free(&unused);
    return is_variant;
}

static void charge_libraries(struct diff *d, enum side side, const struct ownership *given) {
    const struct analysis *a = d->analyses[side];
    struct ownership ownership = given ? *given : (struct ownership){0};
    bool *stands_alone = arena_alloc(&d->arena, a->nodes.count + 1, sizeof(bool));
    for (size_t node = 0; node < a->nodes.count; node++) {
        const struct diff_function *f = &d->functions.items[d->function_of_node[side][node]];
        stands_alone[node] =
            f->cause == CAUSE_OTHER_ROUTINE || diff_is_in_changed_library(d, &a->nodes.items[node]);
    }
    ownership.also_nodes = stands_alone;
    ownership.keeps_implicit = true; /* one build may spell out what the other leaves implicit */
    struct my_code mine;
    my_code_build(&mine, a, d->event[side], &ownership);
    for (size_t i = 0; i < mine.lines.count; i++) {
        const struct my_line *line = &mine.lines.items[i];
        struct diff_function *f = &d->functions.items[d->function_of_node[side][line->node]];
        f->in[side].share += line->cost;
        f->in[side].share_estimated |= line->estimated;
        f->is_library = false;
    }
    d->outside[side] = mine.outside;
    my_code_free(&mine);
}

static bool much_is_outside(const struct diff *d) {
    double inside = 0;
    for (size_t i = 0; i < d->functions.count; i++) {
        const struct diff_figures *in = d->functions.items[i].in;
        inside += fabs((double)in[NEW].share - (double)in[OLD].share);
    }
    return fabs((double)d->outside[NEW] - (double)d->outside[OLD]) > inside / 4;
}

static void share_out(struct diff *d, const struct diff_options *options) {
    d->charges_libraries = !options->by_self;
    for (enum side side = OLD; side < SIDES; side++) {
        const struct analysis *a = d->analyses[side];
        d->charges_libraries &=
            event_set_has(a->with_inclusive & ~a->with_negatives, d->event[side]);
    }
    for (size_t i = 0; d->charges_libraries && i < d->functions.count; i++) {
        const struct node *node = diff_node(&d->functions.items[i]);
        /* An inlined function of the user's may have no instruction of its own. */
        d->functions.items[i].is_library =
            !node->inlined || !ownership_covers(options->ownership, node->file, node->object);
    }
    for (enum side side = OLD; d->charges_libraries && side < SIDES; side++)
        charge_libraries(d, side, options->ownership);
    if (d->charges_libraries && !much_is_outside(d))
        return;
    d->charges_libraries = false;
    d->outside[OLD] = d->outside[NEW] = 0;
    for (size_t i = 0; i < d->functions.count; i++) {
        struct diff_function *f = &d->functions.items[i];
        f->is_library = f->in[OLD].share_estimated = f->in[NEW].share_estimated = false;
        f->in[OLD].share = f->in[OLD].self;
        f->in[NEW].share = f->in[NEW].self;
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
 * cost of a turn changes with it. */
static bool seems_unrolled_otherwise(const struct diff_function *f, double explained) {
    const struct diff_figures *old = &f->in[OLD], *current = &f->in[NEW];
    if (!old->calls || old->calls == current->calls ||
        !(old->calls_estimated || current->calls_estimated))
        return false;
    double doublings = log2((double)current->calls / (double)old->calls);
    bool is_power_of_two = fabs(doublings) > 0.5 && fabs(doublings - round(doublings)) < 0.05;
    return explained > 2 || (is_power_of_two && old->inlined_copies == current->inlined_copies &&
                             fabs(explained - 1) > 0.02);
}

static enum cause find_cause(struct diff_function *f) {
    const struct diff_figures *old = &f->in[OLD], *current = &f->in[NEW];
    if (!f->change)
        return CAUSE_NONE;
    if ((!old->node && !old->calls) || (!current->node && !current->calls))
        return old->node ? CAUSE_WENT : CAUSE_APPEARED;
    if (old->calls < 0 || current->calls < 0 || !old->calls != !current->calls)
        return f->change > 0 ? CAUSE_COSTS_MORE : CAUSE_COSTS_LESS;
    double from_calls =
        old->calls ? (double)(current->calls - old->calls) * (double)old->share / (double)old->calls
                   : 0;
    double explained = from_calls / (double)f->change;
    if (seems_unrolled_otherwise(f, explained)) {
        for (enum side side = OLD; side < SIDES; side++) {
            f->in[side].calls = f->in[side].calls_estimated ? -1 : f->in[side].calls;
            f->in[side].calls_estimated = false;
        }
        from_calls = explained = 0;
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
        enum cause cause = find_cause(f);
        if (f->cause != CAUSE_OTHER_ROUTINE || cause == CAUSE_NONE || cause == CAUSE_MORE_CALLS ||
            cause == CAUSE_FEWER_CALLS)
            f->cause = cause;
        if (f->change)
            VEC_PUSH(&d->changed, i);
    }
    VEC_SORT_WITH(&d->changed, compare_changes, d);
}

void diff_build(struct diff *d, const struct analysis *old, const struct analysis *current,
                const char *event, const struct diff_options *options) {
    static const struct diff_options defaults;
    *d = (struct diff){.analyses = {old, current},
                       .event_name = event,
                       .arcs = table_make(sizeof(struct diff_arc), DIFF_ARC_WIDTH),
                       .changed_libraries = table_make(sizeof(const char *), 0)};
    diff_match(d);
    for (enum side side = OLD; side < SIDES; side++) {
        d->event[side] = (size_t)profile_find_event(d->analyses[side]->profile, event);
        d->totals[side] = d->analyses[side]->totals[d->event[side]];
        measure_side(d, side);
    }
    size_t count = d->functions.count;
    d->arcs_by_caller =
        buckets_of_table(&d->arena, &d->arcs, offsetof(struct diff_arc, caller), count);
    d->arcs_by_callee =
        buckets_of_table(&d->arena, &d->arcs, offsetof(struct diff_arc, callee), count);
    for (size_t i = 0; i < count; i++)
        if (runs_other_routine(&d->functions.items[i]))
            d->functions.items[i].cause = CAUSE_OTHER_ROUTINE;
    diff_compare_settings(d);
    share_out(d, options ? options : &defaults);
    fold_unrecorded_inlining(d, OLD);
    fold_unrecorded_inlining(d, NEW);
    explain(d);
}

void diff_free(struct diff *d) {
    VEC_FREE(&d->functions);
    VEC_FREE(&d->changed);
    VEC_FREE(&d->warnings);
    table_free(&d->arcs);
    table_free(&d->changed_libraries);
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
    uint32_t main = a->main == NO_NODE ? NO_FUNCTION : d->function_of_node[side][a->main];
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
        path.items[i] = d->function_of_node[side][path.items[i]];
    for (size_t i = climbed.count - 1; i--;)
        VEC_PUSH(&path, *(const uint32_t *)table_key(&climbed, i));
    table_free(&climbed);
    return path;
}

uint32_t diff_library_arc(const struct diff *d, uint32_t function) {
    int64_t change = d->functions.items[function].change, most = llabs(change) / 4;
    uint32_t best = NO_FUNCTION;
    for (size_t i = 0; change && i < buckets_size(&d->arcs_by_caller, function); i++) {
        uint32_t row = buckets_items(&d->arcs_by_caller, function)[i];
        int64_t part = change < 0 ? -arc_change(d, row) : arc_change(d, row);
        if (d->functions.items[arc_at(d, row)->callee].is_library && part > most) {
            most = part;
            best = row;
        }
    }
    return best;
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
    };
    return texts[cause];
}
