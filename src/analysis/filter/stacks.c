/* A filter over stacks. Each event is taken in turn: first the self costs, spot by spot (stacks.h
 * says what that is), and then the contexts' totals. */
#include "analysis/filter/filterer.h"

#include <math.h>

/* One event's self cost on a spot of the stacks. */
struct filtered_cost {
    int64_t in_match;            /* in sites that lie in a match */
    int64_t under, elsewhere;    /* in contexts below a match, and in the others */
    struct splitter sites, rows; /* of the matching cost, among the other sites and contexts */
    uint32_t site_count;         /* of the other sites that have a cost */
    uint32_t first, last;        /* of the other contexts */
    bool has_guessed_site, has_guessed_row, is_sum_guessed, has_levels;
};

/* A guess that cancels out within contexts `first` to `last`, so that any subtree that holds them
 * all is still exact. */
struct reach {
    uint32_t first, last;
};

struct stack_filter {
    struct filterer *f;
    const struct analysis *a;
    const struct stacks *from;
    const struct stack_shape *shape;
    struct stacks *to;
    bool *is_under;     /* by context: it is a match, or below one */
    bool *call_matches; /* by row of the shape's calls */

    /* Of the event at hand. */
    size_t event;
    struct arena scratch;
    struct filter_parts parts; /* of what is not placed */
    struct filtered_cost *spots;
    size_t spot_count;
    struct reach *reaches;     /* by context; `last` is 0 if it has no guess */
    int64_t unplaced_matching; /* the self cost that matches within unrecorded contexts */
    bool is_unplaced_guessed;
};

bool filter_can_use_stacks(const struct filterer *f) {
    const struct analysis *a = f->from;
    const struct profile *p = a->profile;
    if ((size_t)__builtin_popcountll(a->with_stacks) != a->event_count || !a->event_count ||
        (p->flags & PROFILE_HAS_CALLS &&
         (p->flags & PROFILE_STACKS_PARTIAL || !p->stack_calls.count)))
        return false;
    /* Where recursion is folded, no stack shows that it ran through an inlined match. */
    const struct stacks *s = a->state->stacks;
    for (size_t i = 0; i < s->shape->calls.count * a->event_count; i++) {
        const struct site *call = site_at(&s->shape->calls, i / a->event_count);
        if (s->unplaced_calls[i] && stacks_is_folded(a, call) &&
            !f->matched[holder_of(a, call->func)] && filter_site_matches(f, call))
            return false;
    }
    return true;
}

static void find_contexts_under(struct stack_filter *x) {
    const struct stack_shape *shape = x->shape;
    struct filterer *f = x->f;
    x->call_matches = arena_alloc(&f->scratch, shape->calls.count, sizeof(bool));
    x->is_under = arena_alloc(&f->scratch, shape->count, sizeof(bool));
    for (size_t row = 0; row < shape->calls.count; row++)
        x->call_matches[row] = filter_site_matches(f, site_at(&shape->calls, row));
    for (uint32_t c = 1; c < shape->count; c++)
        x->is_under[c] =
            x->is_under[shape->parents[c]] ||
            (shape->entered_by[c] != NO_ROW && x->call_matches[shape->entered_by[c]]) ||
            (!stacks_is_unrecorded(x->a, c) && f->matched[holder_of(x->a, shape->funcs[c])]);
}

/* The place of the event at hand in an array that has every event for each index. */
static size_t at(const struct stack_filter *x, size_t index) {
    return index * x->a->event_count + x->event;
}

static bool is_guessed(const struct stack_filter *x, const event_set *guesses, size_t index) {
    return guesses && event_set_has(guesses[index], x->event);
}

static uint32_t func_of_spot(const struct stack_filter *x, size_t spot) {
    size_t funcs = x->a->profile->funcs.count;
    return spot < funcs ? (uint32_t)spot : site_at(&x->shape->lines, spot - funcs)->func.index;
}

static void survey_spots(struct stack_filter *x) {
    const struct analysis *a = x->a;
    x->spots = arena_alloc(&x->scratch, x->spot_count, sizeof *x->spots);
    for (size_t row = 0; row < a->sites.count; row++) {
        struct filtered_cost *spot = &x->spots[stacks_spot_of_site(a, row, x->event)];
        int64_t cost = table_values(&a->sites, row)[x->event];
        spot->in_match += x->f->site_matches[row] ? cost : 0;
        spot->site_count += !x->f->site_matches[row] && cost;
        spot->has_guessed_site |= event_set_has(site_guesses(a, row), x->event);
        spot->has_levels |= profile_func(a->profile, site_at(&a->sites, row)->func)->depth > 0;
    }
    for (size_t row = 0; row < x->shape->row_count; row++) {
        uint32_t context = x->shape->rows[row].context;
        int64_t cost = x->from->row_costs[at(x, row)];
        bool is_guess = is_guessed(x, x->from->row_guesses, row);
        if ((!cost && !is_guess) || stacks_is_unrecorded(a, context))
            continue;
        struct filtered_cost *spot = &x->spots[stacks_spot_of_row(a, row, x->event)];
        *(x->is_under[context] ? &spot->under : &spot->elsewhere) += cost;
        spot->has_guessed_row |= is_guess;
        if (!x->is_under[context]) {
            spot->first = spot->first ? spot->first : context;
            spot->last = context;
        }
    }
}

static void solve_unplaced(struct stack_filter *x) {
    const struct stack_shape *shape = x->shape;
    struct filter_graph graph = filter_graph_make(x->f, &shape->calls, &x->scratch);
    /* An event that the arcs lack has to follow one that they have. */
    event_set with_arcs = x->a->state->with_arcs;
    size_t guide = event_set_has(with_arcs, x->event) || !with_arcs
                       ? x->event
                       : (size_t)__builtin_ctzll(with_arcs);
    size_t events = x->a->event_count;
    for (size_t row = 0; row < shape->calls.count; row++)
        if (!stacks_is_folded(x->a, site_at(&shape->calls, row)))
            graph.weights[row] = (double)x->from->unplaced_calls[row * events + guide];
    for (size_t i = 0; i < x->spot_count; i++) {
        double recorded = (double)x->from->recorded_self[at(x, i)];
        double unplaced = MAX(recorded - (double)x->from->placed_self[at(x, i)], 0);
        double matching =
            recorded > 0 ? MIN(MAX((double)x->spots[i].in_match / recorded, 0), 1) : 0;
        graph.matching[func_of_spot(x, i)] += unplaced * matching;
        graph.other[func_of_spot(x, i)] += unplaced * (1 - matching);
    }
    for (uint32_t c = 1; shape->unrecorded_before && c < shape->count; c++)
        if (stacks_is_unrecorded(x->a, c) && !stacks_is_unrecorded(x->a, shape->parents[c]))
            (x->is_under[c] ? graph.unrecorded_under
                            : graph.unrecorded_other)[shape->funcs[shape->parents[c]].index] +=
                fabs((double)x->from->totals[c * events + guide]);
    x->parts = filter_graph_solve(x->f, &graph, &x->scratch);
}

/* A spot's cost matches if it is in a matching site or runs below a match. Where some sites and
 * some contexts do, the two are taken to be independent. */
static void split_spot(struct stack_filter *x, size_t index) {
    struct filtered_cost *spot = &x->spots[index];
    int64_t all = x->from->recorded_self[at(x, index)];
    int64_t unplaced = saturated_sum(all, -x->from->placed_self[at(x, index)]);
    double part = x->parts.under[func_of_spot(x, index)];
    int64_t under = saturated_sum(spot->under, filter_scale(unplaced, part));
    int64_t outside = saturated_sum(all, -under);
    int64_t matching = spot->in_match ? scaled(outside, spot->in_match, all) : 0;
    bool is_mixed = spot->in_match && spot->in_match != all;
    spot->sites = (struct splitter){.amount = saturated_sum(under, matching - spot->in_match),
                                    .whole = all - spot->in_match};
    spot->rows =
        (struct splitter){.amount = matching ? scaled(matching, spot->elsewhere, outside) : 0,
                          .whole = spot->elsewhere};
    bool is_unplaced_guessed =
        unplaced && (spot->in_match != all) && (is_fraction(part) || (is_mixed && part < 1));
    spot->is_sum_guessed = (is_mixed && outside && (under || spot->has_guessed_site)) ||
                           (unplaced && spot->in_match != all && is_fraction(part)) ||
                           (spot->has_guessed_row && under && outside) ||
                           (unplaced && spot->has_guessed_site);
    x->unplaced_matching = saturated_sum(x->unplaced_matching, saturated_sum(under, matching) -
                                                                   spot->under - spot->rows.amount);
    x->is_unplaced_guessed |= is_unplaced_guessed;
}

static int64_t keep(const struct stack_filter *x, int64_t cost, int64_t matching) {
    return x->f->keeps_matches ? matching : saturated_sum(cost, -matching);
}

static void filter_sites(struct stack_filter *x) {
    const struct analysis *a = x->a;
    struct guesses *guesses = &x->f->guesses;
    bool by_function = event_set_has(x->shape->by_function, x->event);
    for (size_t row = 0; row < a->sites.count; row++) {
        struct filtered_cost *spot = &x->spots[stacks_spot_of_site(a, row, x->event)];
        uint32_t holder = holder_of(a, site_at(&a->sites, row)->func);
        int64_t cost = table_values(&a->sites, row)[x->event];
        bool matches = x->f->site_matches[row], is_split = !matches && is_partial(&spot->sites);
        int64_t kept = x->f->sites[at(x, row)] =
            keep(x, cost, matches ? cost : take(&spot->sites, cost));
        bool may_stay = matches ? x->f->keeps_matches
                                : kept || is_split || spot->is_sum_guessed ||
                                      (!cost && (spot->sites.amount != 0) == x->f->keeps_matches);
        bool is_guess = may_stay && (event_set_has(site_guesses(a, row), x->event) ||
                                     (cost && !matches && spot->is_sum_guessed) ||
                                     (cost && is_split && by_function && spot->site_count > 1));
        guesses->sites[row] |= event_set_if(is_guess, x->event);
        guesses->levels[holder] |= is_split && spot->has_levels;
        guesses->holders[holder] |=
            event_set_if(spot->is_sum_guessed, x->event) |
            (may_stay ? holder_guesses(a, holder) & event_set_if(true, x->event) : 0);
    }
}

static void note_guess(struct stack_filter *x, size_t row, struct reach reach) {
    struct reach *known = &x->reaches[x->shape->rows[row].context];
    *known = known->last
                 ? (struct reach){MIN(known->first, reach.first), MAX(known->last, reach.last)}
                 : reach;
    x->to->row_guesses[row] |= event_set_if(true, x->event);
    x->f->guesses.units |= event_set_if(true, x->event);
}

static const struct reach everywhere = {0, UINT32_MAX};

static void filter_rows(struct stack_filter *x) {
    for (size_t row = 0; row < x->shape->row_count; row++) {
        uint32_t context = x->shape->rows[row].context;
        int64_t cost = x->from->row_costs[at(x, row)];
        bool was_guess = is_guessed(x, x->from->row_guesses, row);
        if ((!cost && !was_guess) || stacks_is_unrecorded(x->a, context))
            continue;
        struct filtered_cost *spot = &x->spots[stacks_spot_of_row(x->a, row, x->event)];
        bool is_under = x->is_under[context];
        int64_t kept = x->to->row_costs[at(x, row)] =
            keep(x, cost, is_under ? cost : take(&spot->rows, cost));
        int64_t all = x->from->recorded_self[at(x, stacks_spot_of_row(x->a, row, x->event))];
        bool is_split = !is_under && spot->in_match && spot->in_match != all;
        bool cancels = spot->elsewhere == all && !spot->is_sum_guessed;
        if (was_guess && (kept || is_split || is_under == x->f->keeps_matches))
            note_guess(x, row, everywhere);
        else if (is_split && !(cancels && cost == all))
            note_guess(x, row, cancels ? (struct reach){spot->first, spot->last} : everywhere);
    }
}

/* How much of what a func calls from its unrecorded contexts reaches a match. */
static double *find_reaching(struct stack_filter *x) {
    const struct table *calls = &x->shape->calls;
    size_t count = x->a->profile->funcs.count;
    double *reaching = arena_alloc(&x->scratch, 2 * count, sizeof *reaching),
           *wholes = reaching + count;
    for (size_t row = 0; row < calls->count; row++) {
        const struct site *call = site_at(calls, row);
        double weight = 0;
        for (size_t event = 0; event < x->a->event_count && !weight; event++)
            weight = (double)x->from->unplaced_calls[row * x->a->event_count +
                                                     (x->event + event) % x->a->event_count];
        if (!weight || stacks_is_folded(x->a, call))
            continue;
        bool matches = x->call_matches[row] || x->f->matched[holder_of(x->a, call->callee)];
        reaching[call->func.index] +=
            weight * (matches ? 1 : x->parts.reaching[call->callee.index]);
        wholes[call->func.index] += weight;
    }
    for (size_t func = 0; func < count; func++)
        reaching[func] = wholes[func] ? reaching[func] / wholes[func] : 0;
    return reaching;
}

/* Gives the unrecorded contexts the matching cost that no other context has. Those that match only
 * in part share what the clear cases leave, in the order of their numbers if proportion fails. */
static void filter_unrecorded(struct stack_filter *x) {
    const struct stack_shape *shape = x->shape;
    const double *reaching = find_reaching(x);
    struct unclear {
        uint32_t row;
        int64_t matching;
    };
    VEC(struct unclear) unclear = {0};
    int64_t left = x->unplaced_matching;
    for (uint32_t row = 0; row < shape->row_count; row++) {
        uint32_t context = shape->rows[row].context;
        if (!stacks_is_unrecorded(x->a, context))
            continue;
        double part =
            x->is_under[context] ? 1 : reaching[shape->funcs[shape->parents[context]].index];
        int64_t cost = x->from->row_costs[at(x, row)], matching = filter_scale(cost, part);
        x->to->row_costs[at(x, row)] = keep(x, cost, matching);
        left = saturated_sum(left, -matching);
        if (cost && is_fraction(part))
            VEC_PUSH(&unclear, (struct unclear){row, matching});
        else if (is_guessed(x, x->from->row_guesses, row) && filter_kept(x->f, part) > 0)
            note_guess(x, row, everywhere);
    }
    for (size_t i = 0; i < unclear.count; i++) {
        uint32_t row = unclear.items[i].row;
        int64_t cost = x->from->row_costs[at(x, row)], matching = unclear.items[i].matching;
        int64_t more = MAX(MIN(left, cost - matching), -matching);
        x->to->row_costs[at(x, row)] = keep(x, cost, matching + more);
        left -= more;
        struct reach reach = {shape->rows[unclear.items[0].row].context,
                              shape->rows[unclear.items[unclear.count - 1].row].context};
        note_guess(x, row, x->is_unplaced_guessed || x->from->row_guesses ? everywhere : reach);
    }
    VEC_FREE(&unclear);
    x->unplaced_matching = left;
}

/* Takes what the unrecorded contexts have no room for, or gives what they lack, from the guesses.
 */
static void fit_guesses(struct stack_filter *x) {
    for (size_t i = 0; i < x->spot_count && x->unplaced_matching; i++) {
        struct splitter *sites = &x->spots[i].sites;
        if (!x->spots[i].is_sum_guessed ||
            x->from->recorded_self[at(x, i)] == x->from->placed_self[at(x, i)])
            continue;
        int64_t less = MAX(MIN(x->unplaced_matching, sites->amount), sites->amount - sites->whole);
        sites->amount -= less;
        x->unplaced_matching -= less;
    }
    for (size_t row = 0; row < x->shape->row_count && x->unplaced_matching; row++) {
        if (!stacks_is_unrecorded(x->a, x->shape->rows[row].context))
            continue;
        int64_t cost = x->from->row_costs[at(x, row)], *kept = &x->to->row_costs[at(x, row)];
        int64_t matching = keep(x, cost, *kept),
                more = MAX(MIN(x->unplaced_matching, cost - matching), -matching);
        *kept = keep(x, cost, matching + more);
        x->unplaced_matching -= more;
        if (more)
            note_guess(x, row, everywhere);
    }
}

static void mark_totals(struct stack_filter *x) {
    for (uint32_t c = x->shape->count; c--;) {
        struct reach reach = x->reaches[c], *above = &x->reaches[x->shape->parents[c]];
        if (!reach.last || (reach.first >= c && reach.last < x->shape->ends[c]))
            continue;
        x->to->total_guesses[c] |= event_set_if(true, x->event);
        *above = above->last
                     ? (struct reach){MIN(above->first, reach.first), MAX(above->last, reach.last)}
                     : reach;
    }
}

static void filter_event(struct stack_filter *x) {
    x->reaches = arena_alloc(&x->scratch, x->shape->count, sizeof *x->reaches);
    x->unplaced_matching = 0;
    x->is_unplaced_guessed = false;
    survey_spots(x);
    solve_unplaced(x);
    for (size_t spot = 0; spot < x->spot_count; spot++)
        split_spot(x, spot);
    filter_rows(x);
    if (x->shape->unrecorded_before)
        filter_unrecorded(x);
    fit_guesses(x);
    filter_sites(x);
    mark_totals(x);
}

/* A context that leads to cost that is kept keeps all its calls. */
static void drop_contexts(struct stack_filter *x) {
    const struct stack_shape *shape = x->shape;
    struct arena *arena = &x->f->to->arena;
    size_t events = x->a->event_count;
    bool *dropped = x->to->dropped = arena_alloc(arena, shape->count, sizeof *dropped);
    x->to->calls = arena_alloc(arena, shape->count, sizeof *x->to->calls);
    memset(dropped, true, shape->count);
    for (size_t row = 0; row < shape->row_count; row++)
        for (size_t event = 0; event < events; event++)
            dropped[shape->rows[row].context] &=
                !x->to->row_costs[row * events + event] && !x->to->row_guesses[row];
    for (uint32_t c = shape->count; c--;) {
        dropped[shape->parents[c]] &= dropped[c];
        x->to->calls[c] = dropped[c] ? 0 : x->from->calls[c];
    }
}

struct stacks *filter_by_stacks(struct filterer *f) {
    const struct analysis *a = f->from;
    const struct stack_shape *shape = a->state->stacks->shape;
    struct arena *arena = &f->to->arena;
    struct stacks *to = arena_alloc(arena, 1, sizeof *to);
    to->shape = a->state->stacks->shape;
    to->row_costs = arena_alloc(arena, shape->row_count * a->event_count, sizeof *to->row_costs);
    to->row_guesses = arena_alloc(arena, shape->row_count, sizeof *to->row_guesses);
    to->unplaced_guesses = arena_alloc(arena, shape->calls.count, sizeof *to->unplaced_guesses);
    to->total_guesses = arena_alloc(arena, shape->count, sizeof *to->total_guesses);
    struct stack_filter x = {
        f,     a,  a->state->stacks,
        shape, to, .spot_count = stacks_line_spot(a, (uint32_t)shape->lines.count)};
    struct filter_parts *parts = arena_alloc(&f->scratch, a->event_count, sizeof *parts);
    size_t size = a->profile->funcs.count * sizeof(double);
    find_contexts_under(&x);
    for (; x.event < a->event_count; x.event++) {
        filter_event(&x);
        parts[x.event].under = memcpy(arena_alloc(&f->scratch, 1, size), x.parts.under, size);
        parts[x.event].reaching = memcpy(arena_alloc(&f->scratch, 1, size), x.parts.reaching, size);
        arena_free(&x.scratch);
    }
    stacks_add_up(f->to, to);
    drop_contexts(&x);
    filter_calls(f, to, parts);
    return to;
}
