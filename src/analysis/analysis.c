#include "analysis/graph/inclusive.h"
#include "model/mix.h"

#include "analysis/stacks/stacks.h"
#include "base/text.h"

static struct site site_of_place(const struct analysis *a, const struct place *at, func_id callee) {
    return (struct site){at->func, at->frame, analysis_file(a, at->file), at->line, callee};
}

static void collect_sites(struct analysis *a) {
    const struct table *self = &a->profile->self;
    struct site_finder f = site_finder_make(a, &a->sites);
    FOR_EACH_UNIT_ROW(row, a, ROWS_SELF) {
        const struct self_key *key = table_key(self, row);
        uint32_t site = site_finder_row(&f, site_of_place(a, &key->place, (func_id){0}));
        costs_add(table_values(&a->sites, site), table_values(self, row), a->event_count);
        costs_add(a->totals, table_values(self, row), a->event_count);
    }
    site_finder_free(&f);
}

/* In these events, the costs of calls are sums over calling contexts, which fold deep recursion. So
 * an arc between two inner activations may hold less than its calls cost, where another event's
 * holds more. */
static bool lacks_nested_costs(const char *name) {
    for (int event = 0; event < MIX_EVENTS; event++)
        if (strcmp(name, mix_event_name(event)) == 0)
            return true;
    return strcmp(name, "fetched_bytes") == 0 || strcmp(name, "wasted_bytes") == 0;
}

static void collect_calls(struct analysis *a) {
    const struct table *arcs = &a->profile->arcs;
    struct site_finder f = site_finder_make(a, &a->calls);
    FOR_EACH_UNIT_ROW(row, a, ROWS_ARCS) {
        const struct arc_key *key = table_key(arcs, row);
        const int64_t *values = table_values(arcs, row);
        for (size_t event = 0; event < a->event_count; event++)
            a->state->with_arcs |= event_set_if(values[ARC_INCLUSIVE + event] != 0, event);
        uint32_t call = site_finder_row(&f, site_of_place(a, &key->site, key->callee));
        costs_add(table_values(&a->calls, call), values, a->calls.width);
    }
    site_finder_free(&f);
    for (size_t event = 0; arcs->count && event < a->event_count; event++)
        a->state->with_arcs |= event_set_if(a->totals[event] == 0, event);
    if (a->profile->flags & PROFILE_HAS_DEPTHS)
        a->state->with_depths = a->state->with_arcs;
    for (size_t event = 0; event < a->event_count; event++) {
        const char *name = profile_text(a->profile, a->profile->events[event].name);
        a->state->without_nesting |=
            event_set_if(a->totals[event] && lacks_nested_costs(name), event);
    }
}

static void collect(struct analysis *a) {
    collect_sites(a);
    collect_calls(a);
    stacks_index(a);
}

static void mark_used(struct analysis *a) {
    uint8_t *use = a->state->naming.use = arena_alloc(&a->arena, a->profile->funcs.count, 1);
    const struct profile *p = a->profile;
    for (size_t row = 0; row < a->sites.count; row++)
        use[site_at(&a->sites, row)->func.index] = USED_AS_SYMBOL;
    for (size_t row = 0; row < a->calls.count; row++) {
        use[site_at(&a->calls, row)->func.index] = USED_AS_SYMBOL;
        use[site_at(&a->calls, row)->callee.index] = USED_AS_SYMBOL;
    }
    /* From the profile, since a part of the run may use stacks where the whole does not. */
    for (uint32_t context = 1; context < p->contexts.count; context++)
        use[profile_context(p, (context_id){context})->func.index] = USED_AS_SYMBOL;
    for (size_t row = 0; row < p->stack_self.count; row++)
        use[((const struct place *)table_key(&p->stack_self, row))->func.index] = USED_AS_SYMBOL;
    for (uint32_t func = 0; func < p->funcs.count; func++)
        use[func] = profile_func(p, (func_id){func})->flags & FUNC_UNRECORDED ? 0 : use[func];
    for (uint32_t func = 0; func < a->profile->funcs.count; func++)
        use[a->state->naming.plain[func].index] |= use[func];
}

/* A symbol has the line of its first instruction. Where that was inlined from elsewhere, the line
 * that made the call says better where the function is. */
static void place_holders(struct analysis *a) {
    for (size_t row = 0; row < a->sites.count && a->profile->inlines.count > 1; row++) {
        const struct site *site = site_at(&a->sites, row);
        const struct func *func = profile_func(a->profile, site->func);
        struct node *node = &a->nodes.items[holder_of(a, site->func)];
        if (!site->frame.index || site->file.index != analysis_file(a, func->file).index ||
            site->line != func->line || node->func.index != site->func.index)
            continue;
        struct level levels[MAX_LEVELS];
        size_t count = analysis_levels(a, site, levels);
        struct level outermost = levels[count - 1];
        if (outermost.file.index && outermost.file.index != site->file.index) {
            node->file = profile_text(a->profile, outermost.file);
            node->line = outermost.line;
        }
    }
}

/* 0 for any other function. Fortran and Rust call the user's main function from a C one. */
static int main_rank(const struct node *node) {
    const char *name = node->name;
    if (strcmp(name, "main") == 0 || strcmp(name, "{main}") == 0)
        return node->inlined ? 0 : 1;
    bool is_rust = text_ends_with(name, "::main") &&
                   strchr(name, ':') == name + strlen(name) - strlen("::main");
    return is_rust || strcmp(name, "MAIN__") == 0 || strcmp(name, "main.main") == 0 ? 2 : 0;
}

static void find_main(struct analysis *a) {
    int best = 0;
    a->main = NO_NODE;
    for (uint32_t i = 0; i < a->nodes.count && a->event_count; i++) {
        const struct node *node = &a->nodes.items[i];
        int rank = main_rank(node);
        if (rank > best || (rank && rank == best &&
                            node->cost.inclusive[0] > a->nodes.items[a->main].cost.inclusive[0])) {
            best = rank;
            a->main = i;
        }
    }
}

static void add_up(struct analysis *a) {
    size_t events = a->event_count;
    memset(a->totals, 0, sizeof a->totals);
    for (size_t row = 0; row < a->sites.count; row++) {
        const int64_t *costs = table_values(&a->sites, row);
        for (size_t event = 0; event < events; event++) {
            a->totals[event] += costs[event];
            a->sizes[event] += llabs(costs[event]);
            a->with_negatives |= event_set_if(costs[event] < 0, event);
        }
    }
    for (size_t row = 0; row < a->calls.count; row++)
        for (size_t event = 0; event < events; event++)
            a->with_negatives |=
                event_set_if(table_values(&a->calls, row)[ARC_INCLUSIVE + event] < 0, event);
    a->estimated_totals |= a->state->estimated_self;
    const struct stacks *s = a->state->stacks;
    for (uint32_t holder = 0; !s && holder < a->holder_count; holder++)
        a->estimated_totals |= holder_guesses(a, holder);
    a->estimated_totals |= s && s->total_guesses ? s->total_guesses[0] : 0;
    a->with_inclusive = a->state->with_arcs | a->with_stacks;
}

void analysis_measure(struct analysis *a) {
    add_up(a);
    inclusive_measure_nodes(a);
}

static void begin(struct analysis *a, const struct profile *p) {
    *a =
        (struct analysis){.profile = p,
                          .event_count = p->event_count,
                          .sites = table_make(sizeof(struct site), p->event_count),
                          .calls = table_make(sizeof(struct site), ARC_INCLUSIVE + p->event_count)};
    a->state = arena_alloc(&a->arena, 1, sizeof *a->state);
    for (size_t event = 0; event < p->event_count; event++) {
        const struct event *e = &p->events[event];
        a->state->estimated_self |= event_set_if(e->self == ACCURACY_ESTIMATED, event);
        a->state->with_shares |= event_set_if(e->inclusive == ACCURACY_ESTIMATED, event);
    }
}

void analysis_build(struct analysis *a, const struct profile *p) {
    begin(a, p);
    files_match(a);
    nodes_find_plain_funcs(a);
    unit_rows_index(a);
    a->state->stacks_by_function = stacks_find_events_by_function(p);
    collect(a);
    mark_used(a);
    nodes_make(a);
    place_holders(a);
    analysis_measure(a);
    find_main(a);
}

void analysis_begin_like(struct analysis *a, const struct analysis *from) {
    begin(a, from->profile);
    a->units = from->units;
    a->holder_count = from->holder_count;
    a->node_of_func = from->node_of_func;
    a->same_file = from->same_file;
    a->main = from->main;
    a->state->naming = from->state->naming;
    VEC_RESERVE(&a->nodes, from->nodes.count);
    for (size_t i = 0; i < from->nodes.count; i++) {
        const struct node *n = &from->nodes.items[i];
        VEC_PUSH(&a->nodes, (struct node){n->name, n->file, n->object, n->line, n->func, n->inlined,
                                          .calls = -1});
    }
}

void analysis_narrow(struct analysis *a, const struct analysis *whole, const bool *units) {
    analysis_begin_like(a, whole);
    a->units = units;
    a->state->with_arcs = whole->state->with_arcs;
    a->state->stacks_by_function = whole->state->stacks_by_function;
    unit_rows_choose(a, whole);
    collect(a);
    analysis_measure(a);
}

event_set analysis_site_estimated(const struct analysis *a, size_t row) {
    return a->state->estimated_self | site_guesses(a, row);
}

static bool has_shares_of_workers(const struct profile *p) {
    for (func_id id = {1}; id.index < p->funcs.count; id.index++)
        if (profile_func(p, id)->flags & FUNC_CALLS_GOT_SHARE)
            return true;
    return false;
}

const char *analysis_explain_estimates(const struct analysis *a, size_t event) {
    const struct analysis_state *state = a->state;
    if (event_set_has(state->estimated_self | state->with_shares, event) ||
        (a->is_filtered && !event_set_has(a->with_stacks, event)))
        return "cost was shared out among callers in proportion.";
    if (has_shares_of_workers(a->profile))
        return "a region's workers are divided among its stacks in proportion; or recursion, or a "
               "lack of contexts, hides how a line's cost splits among its callers.";
    if (event_set_has(a->with_stacks, event) && state->stacks->shape->unrecorded_before)
        return "some calls got no context (see --max-contexts), or the stacks do not tell how a "
               "line's cost splits among its callers.";
    if (event_set_has(a->with_stacks, event) &&
        event_set_has(state->stacks->shape->by_function, event))
        return "recursion runs through it, or it rests on how a line's cost splits among its "
               "callers, which 'arcprof run --stacks' records.";
    if (event_set_has(a->with_stacks, event))
        return "recursion is folded in this profile's stacks, or some were cut.";
    if (event_set_has(a->with_negatives, event))
        return "some costs are below 0, so the arcs do not tell what a cycle of calls costs.";
    if (a->profile->contexts.count > 1)
        return "this profile's stacks lack too much of the cost, and arcs alone do not settle it.";
    if (event_set_has(state->with_depths, event))
        return profile_find_event(a->profile, "Ir") < 0
                   ? "the profile's arcs do not settle it."
                   : "arcs alone do not settle it; 'arcprof run --stacks' does.";
    return "this profile does not tell recursion levels apart, so a function in a cycle is given "
           "at most the cost of the cycle.";
}

void analysis_free(struct analysis *a) {
    if (a->state) {
        inclusive_free(a);
        stacks_free(a);
        for (size_t i = 0; i < UNIT_TABLE_COUNT; i++)
            VEC_FREE(&a->state->runs[i]);
    }
    VEC_FREE(&a->nodes);
    VEC_FREE(&a->arcs);
    table_free(&a->sites);
    table_free(&a->calls);
    arena_free(&a->arena);
    a->state = NULL;
}
