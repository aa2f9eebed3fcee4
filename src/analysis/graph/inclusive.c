#include "analysis/graph/inclusive.h"

#include "analysis/stacks/stacks.h"

/* The search for calls that lead back into a group. */
struct measurer {
    uint32_t stamp; /* of the group at hand */
    /* By component: the last group that it is known to lead into, or known not to. */
    uint32_t *leads_in, *stays_out;
    uint32_t *taken_whole; /* by component: the last group that bound_by_cycles() took it for */
    uint32_t lowest;       /* of the group's components */
    index_list queue;
    int64_t budget; /* of edges that may still be followed for the group */
    int64_t budget_per_member;
};

static uint32_t component_of(const struct analysis *a, func_id func) {
    return a->state->recursion.components.of_node[holder_of(a, func)];
}

static void start_search(const struct analysis *a, struct member_span group) {
    struct measurer *m = a->state->measurer;
    m->stamp++;
    m->lowest = UINT32_MAX;
    m->budget = m->budget_per_member * (int64_t)group.count;
    for (size_t i = 0; i < group.count; i++) {
        uint32_t component = component_of(a, member_item(a, group.members[i]).site->func);
        m->leads_in[component] = m->stamp;
        m->lowest = MIN(m->lowest, component);
    }
}

/* Whether calls from the component `start` may reach the group. Once the budget is spent, they may.
 */
static bool may_reenter(const struct analysis *a, uint32_t start) {
    struct measurer *m = a->state->measurer;
    if (start < m->lowest || m->stays_out[start] == m->stamp)
        return false;
    const struct adjacency *graph = &a->state->recursion.condensed;
    bool found = m->leads_in[start] == m->stamp;
    m->queue.count = 0;
    VEC_PUSH(&m->queue, start);
    for (size_t i = 0; i < m->queue.count && !found; i++) {
        uint32_t from = m->queue.items[i];
        for (uint32_t edge = graph->first[from]; edge < graph->first[from + 1] && !found; edge++) {
            uint32_t to = graph->targets[edge];
            found = m->leads_in[to] == m->stamp || --m->budget < 0;
            if (to >= m->lowest && m->stays_out[to] != m->stamp) {
                m->stays_out[to] = m->stamp;
                VEC_PUSH(&m->queue, to);
            }
        }
    }
    for (size_t i = 0; i < m->queue.count; i++)
        m->stays_out[m->queue.items[i]] = found ? 0 : m->stamp;
    if (found)
        m->leads_in[start] = m->stamp;
    return found;
}

/* One event's sums over a group. */
struct group_sums {
    int64_t holder_raw, holder_outermost; /* within the holder at hand */
    int64_t upper, lower;
    int64_t safe;    /* the group's own cost, and its calls that cannot lead back to it */
    int64_t entered; /* its calls that enter the outermost activation of its first callee */
};

/* Some of a holder's sites. If they are all of them, only a guess of their sum counts. */
struct site_subset {
    uint32_t count;
    event_set guessed;
};

struct summer {
    const struct analysis *a;
    struct tally *tally;
    struct group_sums sums[PROFILE_MAX_EVENTS];
    uint32_t callee; /* the holder that the first call goes to, or NO_NODE */
    bool only_calls_it;
    struct site_subset sites, own_sites; /* of the holder at hand */
    event_set guessed;
};

static event_set close_subset(const struct analysis *a, uint32_t holder,
                              struct site_subset *subset) {
    bool is_all = subset->count && subset->count == a->state->members->site_counts[holder];
    event_set guessed = is_all ? holder_guesses(a, holder) : subset->guessed;
    *subset = (struct site_subset){0};
    return guessed;
}

static void close_holder(struct summer *s, uint32_t holder) {
    const struct analysis *a = s->a;
    for (size_t event = 0; event < a->event_count; event++) {
        struct group_sums *sums = &s->sums[event];
        int64_t share = MIN(sums->holder_raw, a->nodes.items[holder].cost.inclusive[event]);
        sums->upper = saturated_sum(sums->upper, share);
        sums->lower = MAX(sums->lower, sums->holder_outermost);
        sums->holder_raw = sums->holder_outermost = 0;
    }
    s->guessed |= close_subset(a, holder, &s->sites);
    s->tally->self_estimated |= close_subset(a, holder, &s->own_sites);
}

/* `is_own` if the item is in the code of the member's node, and not in what is inlined there. */
static void note_item(struct summer *s, struct item item, bool is_own) {
    const struct analysis *a = s->a;
    if (item.is_call) {
        uint32_t callee = holder_of(a, item.site->callee);
        s->callee = s->callee == NO_NODE ? callee : s->callee;
        s->only_calls_it &= callee == s->callee;
        s->guessed |= call_guesses(a, item.row) | a->state->with_shares |
                      share_guesses(a, item.site->callee, FUNC_CALLS_GOT_SHARE);
        s->tally->calls += is_own ? table_values(&a->calls, item.row)[ARC_CALLS] : 0;
        s->tally->calls_estimated |= is_own && call_count_guess(a, item.row) != CALLS_EXACT;
        return;
    }
    s->only_calls_it = false;
    s->sites.count++;
    s->sites.guessed |= site_guesses(a, item.row);
    if (is_own) {
        costs_add(s->tally->self, item.costs, a->event_count);
        s->own_sites.count++;
        s->own_sites.guessed |= site_guesses(a, item.row);
    }
}

static event_set find_unbounded_events(const struct analysis *a, struct item item) {
    return a->state->without_nesting && item.is_call && analysis_is_nested(a, item.site)
               ? a->state->without_nesting
               : 0;
}

static void add_item(struct summer *s, struct item item) {
    const struct analysis *a = s->a;
    const bool *outermost = a->state->recursion.outermost;
    bool is_safe = !item.is_call || !may_reenter(a, component_of(a, item.site->callee));
    bool is_outermost = outermost[item.site->func.index];
    bool enters = item.is_call && outermost[item.site->callee.index] &&
                  holder_of(a, item.site->callee) == s->callee;
    event_set unbounded = find_unbounded_events(a, item);
    for (size_t event = 0; event < a->event_count; event++) {
        struct group_sums *sums = &s->sums[event];
        int64_t cost = item.costs[event];
        bool has_depths = event_set_has(a->state->with_depths, event);
        s->tally->raw[event] = saturated_sum(s->tally->raw[event], cost);
        sums->holder_raw =
            saturated_sum(sums->holder_raw, event_set_has(unbounded, event) ? INT64_MAX : cost);
        sums->safe = saturated_sum(sums->safe, is_safe ? cost : 0);
        if (has_depths && is_outermost)
            sums->holder_outermost = saturated_sum(sums->holder_outermost, cost);
        sums->entered += has_depths && enters ? cost : 0;
    }
}

static struct bounds bound_by_arcs(const struct summer *s, size_t event) {
    const struct analysis *a = s->a;
    const struct group_sums *sums = &s->sums[event];
    if (event_set_has(a->with_negatives, event))
        return (struct bounds){sums->safe == s->tally->raw[event] ? sums->safe : INT64_MIN,
                               sums->safe};
    int64_t upper = MIN(sums->upper, a->totals[event]);
    if (s->only_calls_it && s->callee != NO_NODE)
        upper = MIN(upper, a->nodes.items[s->callee].cost.inclusive[event]);
    return (struct bounds){MAX(MAX(sums->lower, sums->safe), sums->entered), upper};
}

/* A group that calls within a cycle has at most all of that cycle's cost, however many of its
 * holders the group lies in. To that comes only what is neither in such a cycle nor calls one. */
static void bound_by_cycles(const struct analysis *a, struct member_span group,
                            struct bounds *bounds) {
    struct measurer *m = a->state->measurer;
    int64_t upper[PROFILE_MAX_EVENTS];
    memset(upper, 0, a->event_count * sizeof *upper);
    bool has_cycle = false;
    for (size_t i = 0; i < group.count; i++) {
        struct item item = member_item(a, group.members[i]);
        uint32_t cycle = component_of(a, item.site->func);
        if (!item.is_call || cycle != component_of(a, item.site->callee) ||
            m->taken_whole[cycle] == m->stamp)
            continue;
        m->taken_whole[cycle] = m->stamp;
        costs_add(upper, a->state->recursion.totals + cycle * a->event_count, a->event_count);
        has_cycle = true;
    }
    if (!has_cycle)
        return;
    for (size_t i = 0; i < group.count; i++) {
        struct item item = member_item(a, group.members[i]);
        bool is_repeated = i && group.members[i].item == group.members[i - 1].item;
        if (is_repeated || m->taken_whole[component_of(a, item.site->func)] == m->stamp ||
            (item.is_call && m->taken_whole[component_of(a, item.site->callee)] == m->stamp))
            continue;
        event_set unbounded = find_unbounded_events(a, item);
        for (size_t event = 0; event < a->event_count; event++)
            upper[event] = saturated_sum(
                upper[event], event_set_has(unbounded, event) ? INT64_MAX : item.costs[event]);
    }
    for (size_t event = 0; event < a->event_count; event++)
        if (event_set_has(a->state->with_arcs & ~a->with_negatives, event) &&
            upper[event] >= bounds[event].lower)
            bounds[event].upper = MIN(bounds[event].upper, upper[event]);
}

/* The events for which the stacks may know more than the arcs. */
static event_set find_open_events(const struct analysis *a, const struct bounds *bounds,
                                  event_set guessed) {
    event_set open = guessed | ~a->state->with_arcs;
    for (size_t event = 0; event < a->event_count; event++)
        open |= event_set_if(bounds[event].lower != bounds[event].upper, event);
    return open & a->with_stacks;
}

/* Narrows the arcs' bounds by the stacks'. Returns the events that only the stacks have, and that
 * are in doubt because the stacks fall short in another event. */
static event_set narrow(const struct analysis *a, struct bounds *bounds, event_set open,
                        const struct stack_bounds *stacked) {
    bool falls_short = false;
    for (size_t event = 0; event < a->event_count; event++) {
        struct bounds *b = &bounds[event];
        const struct bounds *by_stacks = &stacked->events[event];
        bool has_arcs = event_set_has(a->state->with_arcs, event);
        if (event_set_has(open, event) && by_stacks->upper != INT64_MAX) {
            if (by_stacks->lower == by_stacks->upper || !has_arcs)
                *b = *by_stacks;
            else
                *b = (struct bounds){MAX(b->lower, by_stacks->lower),
                                     MIN(b->upper, by_stacks->upper)};
        }
        falls_short |=
            has_arcs && event_set_has(a->with_stacks, event) && by_stacks->lower != b->upper;
    }
    return falls_short ? a->with_stacks & ~a->state->with_arcs : 0;
}

/* Takes the upper bounds, and returns the events whose bounds do not meet. */
static event_set settle(const struct analysis *a, const struct bounds *bounds, int64_t *inclusive) {
    event_set estimated = a->state->estimated_self;
    for (size_t event = 0; event < a->event_count; event++) {
        inclusive[event] = bounds[event].upper;
        estimated |= event_set_if(bounds[event].lower != bounds[event].upper, event);
    }
    return estimated;
}

static void sum_group(struct summer *s, struct member_span group) {
    const struct analysis *a = s->a;
    uint32_t holder = NO_NODE;
    for (size_t i = 0; i < group.count; i++) {
        struct item item = member_item(a, group.members[i]);
        bool is_own = !group.members[i].inner.index;
        while (i + 1 < group.count && group.members[i + 1].item == group.members[i].item)
            is_own |= !group.members[++i].inner.index;
        if (holder != NO_NODE && holder != holder_of(a, item.site->func))
            close_holder(s, holder);
        holder = holder_of(a, item.site->func);
        note_item(s, item, is_own);
        add_item(s, item);
    }
    if (holder != NO_NODE)
        close_holder(s, holder);
}

void inclusive_measure(const struct analysis *a, struct member_span group, struct tally *tally) {
    size_t events = a->event_count;
    struct summer s; /* not cleared whole: there are millions of groups, and few events */
    s.a = a;
    s.tally = tally;
    s.callee = NO_NODE;
    s.only_calls_it = true;
    s.sites = s.own_sites = (struct site_subset){0};
    s.guessed = 0;
    memset(s.sums, 0, events * sizeof *s.sums);
    memset(tally->self, 0, events * sizeof *tally->self);
    memset(tally->raw, 0, events * sizeof *tally->raw);
    tally->calls = 0;
    tally->calls_estimated = false;
    tally->self_estimated = a->state->estimated_self;
    start_search(a, group);
    sum_group(&s, group);

    struct bounds bounds[PROFILE_MAX_EVENTS];
    for (size_t event = 0; event < events; event++)
        bounds[event] = bound_by_arcs(&s, event);
    if (s.callee != NO_NODE)
        bound_by_cycles(a, group, bounds);
    event_set open = s.callee == NO_NODE ? 0 : find_open_events(a, bounds, 0);
    if (open) {
        struct stack_bounds stacked;
        stacks_bound_group(a, group, NULL, 0, &stacked);
        s.guessed |= narrow(a, bounds, open, &stacked);
    }
    tally->estimated = s.guessed | settle(a, bounds, tally->inclusive);
    for (size_t event = 0; event < events; event++) {
        /* How far the group lies within itself was learnt from other code, where a filter guessed.
         */
        tally->estimated |= a->state->guesses.units &
                            event_set_if(tally->raw[event] != tally->inclusive[event], event);
        if (!event_set_has(a->state->with_arcs, event))
            tally->raw[event] = tally->inclusive[event];
    }
}

static int compare_holders(const void *left, const void *right) {
    return COMPARE(*(const uint32_t *)left, *(const uint32_t *)right);
}

static bool is_among(const struct analysis *a, const index_list *holders, func_id func) {
    uint32_t holder = holder_of(a, func);
    return holders->count &&
           bsearch(&holder, holders->items, holders->count, sizeof holder, compare_holders);
}

/* A holder's recursive calls are in no context, so its members bound it far less well than its own
 * figure does. This takes the holders among the nodes whole, and of the members only those that are
 * neither in one of them nor call one. */
static struct bounds bound_with_whole_holders(const struct analysis *a, const uint32_t *nodes,
                                              size_t count, member_list *members, size_t event) {
    index_list holders = {0};
    for (size_t i = 0; i < count; i++)
        if (nodes[i] < a->holder_count)
            VEC_PUSH(&holders, nodes[i]);
    VEC_SORT(&holders, compare_holders);
    size_t kept = 0;
    for (size_t i = 0; i < members->count; i++) {
        struct item item = member_item(a, members->items[i]);
        if (!is_among(a, &holders, item.site->func) &&
            !(item.is_call && is_among(a, &holders, item.site->callee)))
            members->items[kept++] = members->items[i];
    }
    struct member_span rest = {members->items, kept};
    struct tally tally;
    inclusive_measure(a, rest, &tally);
    struct bounds bounds = {0, tally.inclusive[event]};
    event_set guessed = tally.estimated | a->state->guesses.units | a->state->with_shares;
    for (size_t i = 0; i < holders.count; i++) {
        const struct figures *cost = &a->nodes.items[holders.items[i]].cost;
        bounds.upper = saturated_sum(bounds.upper, cost->inclusive[event]);
        guessed |= cost->estimated;
    }
    if (event_set_has(a->with_stacks, event)) {
        struct stack_bounds stacked;
        stacks_bound_group(a, rest, holders.items, holders.count, &stacked);
        bounds.upper = MIN(bounds.upper, stacked.events[event].upper);
        bounds.lower =
            event_set_has(guessed | stacked.guessed, event) ? 0 : stacked.events[event].lower;
    }
    VEC_FREE(&holders);
    return bounds;
}

int64_t analysis_joint_inclusive(const struct analysis *a, const uint32_t *nodes, size_t count,
                                 size_t event, bool *estimated) {
    int64_t sum = 0, most = 0;
    size_t ran = 0;
    *estimated = false;
    for (size_t i = 0; i < count; i++) {
        const struct node *node = &a->nodes.items[nodes[i]];
        sum = saturated_sum(sum, node->cost.inclusive[event]);
        most = MAX(most, node->cost.inclusive[event]);
        *estimated |= event_set_has(node->cost.estimated, event);
        ran += node->cost.inclusive[event] != 0;
    }
    if (ran < 2)
        return sum;
    member_list members = members_of_several(a, nodes, count);
    struct tally tally;
    inclusive_measure(a, (struct member_span){members.items, members.count}, &tally);
    int64_t joint = tally.inclusive[event];
    *estimated = event_set_has(tally.estimated, event);
    if (*estimated && !event_set_has(a->with_negatives, event)) {
        struct bounds bounds = bound_with_whole_holders(a, nodes, count, &members, event);
        joint = MAX(MIN(MIN(joint, sum), bounds.upper), most);
        *estimated = !joint || joint != bounds.lower;
    }
    VEC_FREE(&members);
    return joint;
}

const int64_t *inclusive_copy(const struct analysis *a, const int64_t *costs, struct arena *arena) {
    return memcpy(arena_alloc(arena, a->event_count, sizeof *costs), costs,
                  a->event_count * sizeof *costs);
}

struct figures inclusive_figures(const struct analysis *a, const struct tally *tally,
                                 struct arena *arena) {
    const int64_t *self = inclusive_copy(a, tally->self, arena);
    bool is_same = memcmp(self, tally->inclusive, a->event_count * sizeof *self) == 0;
    return (struct figures){self, is_same ? self : inclusive_copy(a, tally->inclusive, arena),
                            tally->estimated, tally->self_estimated};
}

/* Sums a holder's self costs, and returns the events in which its cost rests on a guess. */
static event_set survey_holder(struct analysis *a, uint32_t holder) {
    struct node *node = &a->nodes.items[holder];
    int64_t *self = arena_alloc(&a->arena, 2 * a->event_count, sizeof *self);
    int64_t *with_inlined = self + a->event_count;
    struct member_span members = members_of(a, holder);
    struct site_subset own = {0};
    event_set guessed = holder_guesses(a, holder);
    for (size_t i = 0; i < members.count; i++) {
        struct item item = member_item(a, members.members[i]);
        if (item.is_call) {
            guessed |= call_guesses(a, item.row) |
                       (holder_of(a, item.site->callee) == holder ? 0 : a->state->with_shares);
            continue;
        }
        if (!i || members.members[i].item != members.members[i - 1].item)
            costs_add(with_inlined, item.costs, a->event_count);
        if (!members.members[i].inner.index) {
            costs_add(self, item.costs, a->event_count);
            own.count++;
            own.guessed |= site_guesses(a, item.row);
        }
    }
    node->cost.self = self;
    node->cost.self_estimated = a->state->estimated_self | close_subset(a, holder, &own);
    node->self_with_inlined = with_inlined;
    node->with_inlined_estimated = a->state->estimated_self | holder_guesses(a, holder);
    return guessed;
}

static void measure_holder(struct analysis *a, uint32_t holder, struct bounds *bounds) {
    struct node *node = &a->nodes.items[holder];
    event_set guessed = survey_holder(a, holder), open = find_open_events(a, bounds, guessed);
    if (open) {
        struct stack_bounds stacked;
        stacks_bound_group(a, (struct member_span){0}, &holder, 1, &stacked);
        for (size_t event = 0; event < a->event_count; event++)
            if (stacked.events[event].lower == stacked.events[event].upper)
                guessed &= ~event_set_if(true, event) | stacked.guessed | a->state->with_shares;
        guessed |= narrow(a, bounds, open, &stacked) | (stacked.guessed & open);
    }
    int64_t *inclusive = arena_alloc(&a->arena, a->event_count, sizeof *inclusive);
    node->cost.estimated =
        guessed | share_guesses(a, node->func, FUNC_GOT_SHARE) | settle(a, bounds, inclusive);
    node->cost.inclusive = inclusive;
}

static void measure_inlined(struct analysis *a, uint32_t index) {
    struct node *node = &a->nodes.items[index];
    struct tally tally;
    inclusive_measure(a, members_of(a, index), &tally);
    node->cost = inclusive_figures(a, &tally, &a->arena);
    node->self_with_inlined = node->cost.self;
    node->with_inlined_estimated = node->cost.self_estimated;
}

static void open_measurer(struct analysis *a) {
    enum { LEAST_STEPS = 32, STEPS_IN_ALL = 1 << 22 };
    size_t components = a->state->recursion.components.count;
    struct measurer *m = a->state->measurer = arena_alloc(&a->arena, 1, sizeof *m);
    m->leads_in = arena_alloc(&a->arena, components, sizeof *m->leads_in);
    m->stays_out = arena_alloc(&a->arena, components, sizeof *m->stays_out);
    m->taken_whole = arena_alloc(&a->arena, components, sizeof *m->taken_whole);
    m->budget_per_member = MAX(LEAST_STEPS, STEPS_IN_ALL / (a->state->members->item_count + 1));
}

void inclusive_measure_nodes(struct analysis *a) {
    members_index(a);
    struct bounds *bounds = recursion_bound_holders(a);
    open_measurer(a);
    for (uint32_t node = 0; node < a->nodes.count; node++) {
        if (node < a->holder_count)
            measure_holder(a, node, bounds + node * a->event_count);
        else
            measure_inlined(a, node);
        a->nodes.items[node].ran |= members_of(a, node).count > 0;
    }
    for (size_t row = 0; row < a->calls.count; row++)
        a->nodes.items[holder_of(a, site_at(&a->calls, row)->callee)].ran = true;
    free(bounds);
}

void inclusive_free(struct analysis *a) {
    components_free(&a->state->recursion.components);
    if (a->state->measurer)
        VEC_FREE(&a->state->measurer->queue);
}
