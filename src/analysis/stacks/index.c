#include "analysis/stacks/stacks.h"

struct indexer {
    struct analysis *a;
    const struct profile *p;
    const func_id *plain;
    struct stacks *s;
    struct stack_shape *shape;
    uint32_t *numbers; /* by the profile's context_id; 0 if it did not run */
};

static struct site plain_site(const struct indexer *x, struct site site, bool is_call) {
    site.func = x->plain[site.func.index];
    site.file = analysis_file(x->a, site.file);
    site.callee = is_call ? x->plain[site.callee.index] : (func_id){0};
    return site;
}

static bool is_unrecorded(const struct profile *p, func_id func) {
    return profile_func(p, func)->flags & FUNC_UNRECORDED;
}

/* By context_id: how many contexts ran in and below it. */
static uint32_t *measure_subtrees(const struct indexer *x) {
    const struct profile *p = x->p;
    uint32_t *sizes = xcalloc(p->contexts.count, sizeof *sizes);
    FOR_EACH_UNIT_ROW(row, x->a, ROWS_STACK_SELF) {
        const struct self_key *key = table_key(&p->stack_self, row);
        sizes[key->context.index] = 1;
    }
    FOR_EACH_UNIT_ROW(row, x->a, ROWS_STACK_CALLS) {
        const struct stack_calls_key *key = table_key(&p->stack_calls, row);
        sizes[key->context.index] = 1;
    }
    sizes[0] = 1;
    for (uint32_t id = (uint32_t)p->contexts.count - 1; id > 0; id--) {
        if (!sizes[id])
            continue;
        uint32_t *above = &sizes[profile_context(p, (context_id){id})->parent.index];
        *above += sizes[id] + !*above;
    }
    return sizes;
}

static void count_unrecorded(struct indexer *x) {
    struct stack_shape *shape = x->shape;
    uint32_t first = 1;
    while (first < shape->count && !is_unrecorded(x->p, shape->funcs[first]))
        first++;
    if (first == shape->count)
        return;
    uint32_t *before = arena_alloc(&x->a->arena, shape->count + 1, sizeof *before);
    for (uint32_t context = first; context < shape->count; context++)
        before[context + 1] = before[context] + is_unrecorded(x->p, shape->funcs[context]);
    shape->unrecorded_before = before;
}

static void number_contexts(struct indexer *x, struct site_finder *calls) {
    const struct profile *p = x->p;
    struct stack_shape *shape = x->shape;
    struct arena *arena = &x->a->arena;
    uint32_t *next = measure_subtrees(x); /* once a context has its number: its next child's */
    size_t count = shape->count = next[0];
    shape->parents = arena_alloc(arena, count, sizeof *shape->parents);
    shape->ends = arena_alloc(arena, count, sizeof *shape->ends);
    shape->funcs = arena_alloc(arena, count, sizeof *shape->funcs);
    shape->entered_by = arena_alloc(arena, count, sizeof *shape->entered_by);
    shape->ends[0] = shape->count;
    shape->entered_by[0] = NO_ROW;
    next[0] = 1;
    for (uint32_t id = 1; id < p->contexts.count; id++) {
        if (!next[id])
            continue;
        const struct context *c = profile_context(p, (context_id){id});
        uint32_t number = x->numbers[id] = next[c->parent.index];
        uint32_t parent = shape->parents[number] = x->numbers[c->parent.index];
        shape->ends[number] = next[c->parent.index] += next[id];
        next[id] = number + 1;
        /* Nothing can lie below an unrecorded context but more of it. */
        bool is_lost = parent && is_unrecorded(p, shape->funcs[parent]);
        shape->funcs[number] = is_lost ? shape->funcs[parent] : x->plain[c->func.index];
        struct site call = {shape->funcs[parent], c->site.frame, c->site.file, c->site.line,
                            c->func};
        shape->entered_by[number] = !parent || is_unrecorded(p, shape->funcs[number])
                                        ? NO_ROW
                                        : site_finder_row(calls, plain_site(x, call, true));
    }
    free(next);
    count_unrecorded(x);
}

event_set stacks_find_events_by_function(const struct profile *p) {
    event_set by_function = 0, by_line = 0;
    if (!(p->flags & PROFILE_STACKS_BY_FUNCTION))
        return 0;
    for (size_t row = 0; row < p->stack_self.count; row++) {
        const struct place *at = &((const struct self_key *)table_key(&p->stack_self, row))->place;
        bool has_line = at->file.index || at->line || at->frame.index;
        if (!has_line && !profile_func(p, at->func)->line)
            continue;
        for (size_t event = 0; event < p->event_count; event++)
            *(has_line ? &by_line : &by_function) |=
                event_set_if(table_values(&p->stack_self, row)[event] != 0, event);
    }
    return by_function | ~by_line;
}

static bool keeps_lines(const struct stack_shape *shape) {
    return shape->by_function != ~(event_set)0;
}

static void index_rows(struct indexer *x, struct site_finder *lines) {
    const struct table *table = &x->p->stack_self;
    struct stack_shape *shape = x->shape;
    struct arena *arena = &x->a->arena;
    size_t events = x->a->event_count;
    uint32_t *first = shape->first_row = arena_alloc(arena, shape->count + 2, sizeof *first);
    FOR_EACH_UNIT_ROW(row, x->a, ROWS_STACK_SELF) {
        const struct self_key *key = table_key(table, row);
        if (x->numbers[key->context.index])
            first[x->numbers[key->context.index] + 2]++;
    }
    for (uint32_t context = 0; context < shape->count; context++)
        first[context + 2] += first[context + 1];
    shape->row_count = first[shape->count + 1];
    shape->rows = arena_alloc(arena, shape->row_count, sizeof *shape->rows);
    x->s->row_costs = arena_alloc(arena, shape->row_count * events, sizeof *x->s->row_costs);
    FOR_EACH_UNIT_ROW(from, x->a, ROWS_STACK_SELF) {
        const struct self_key *key = table_key(table, from);
        uint32_t context = x->numbers[key->context.index];
        if (!context)
            continue;
        const struct place *at = &key->place;
        struct site site = {at->func, at->frame, at->file, at->line, {0}};
        bool has_line = keeps_lines(shape) && !stacks_is_unrecorded(x->a, context);
        size_t row = first[context + 1]++;
        shape->rows[row] = (struct stack_row){
            context, x->plain[at->func.index],
            has_line ? site_finder_row(lines, plain_site(x, site, false)) : NO_ROW, key->unit};
        costs_add(x->s->row_costs + row * events, table_values(table, from), events);
    }
}

static void count_calls(struct indexer *x) {
    const struct table *table = &x->p->stack_calls;
    x->s->calls = arena_alloc(&x->a->arena, x->shape->count, sizeof *x->s->calls);
    FOR_EACH_UNIT_ROW(row, x->a, ROWS_STACK_CALLS) {
        const struct stack_calls_key *key = table_key(table, row);
        int64_t *calls = &x->s->calls[x->numbers[key->context.index]];
        *calls = saturated_sum(*calls, *table_values(table, row));
    }
}

static uint32_t *map_rows(struct indexer *x, const struct table *table, struct site_finder *to) {
    uint32_t *rows = arena_alloc(&x->a->arena, table->count, sizeof *rows);
    for (size_t row = 0; row < table->count; row++)
        rows[row] = site_finder_row(to, plain_site(x, *site_at(table, row), table == &x->a->calls));
    return rows;
}

void stacks_add_up(struct analysis *a, struct stacks *s) {
    const struct stack_shape *shape = s->shape;
    size_t events = a->event_count;
    s->totals = arena_alloc(&a->arena, shape->count * events, sizeof *s->totals);
    for (size_t row = 0; row < shape->row_count; row++)
        costs_add(s->totals + shape->rows[row].context * events, s->row_costs + row * events,
                  events);
    for (size_t context = shape->count - 1; context > 0; context--)
        costs_add(s->totals + shape->parents[context] * events, s->totals + context * events,
                  events);
}

static void compare_self(struct analysis *a, struct stacks *s) {
    const struct stack_shape *shape = s->shape;
    size_t events = a->event_count, spots = stacks_line_spot(a, (uint32_t)shape->lines.count);
    s->recorded_self = arena_alloc(&a->arena, spots * events, sizeof *s->recorded_self);
    s->placed_self = arena_alloc(&a->arena, spots * events, sizeof *s->placed_self);
    for (size_t row = 0; row < a->sites.count; row++)
        for (size_t event = 0; event < events; event++)
            s->recorded_self[stacks_spot_of_site(a, row, event) * events + event] +=
                table_values(&a->sites, row)[event];
    for (size_t row = 0; row < shape->row_count; row++) {
        if (stacks_is_unrecorded(a, shape->rows[row].context))
            continue;
        for (size_t event = 0; event < events; event++)
            s->placed_self[stacks_spot_of_row(a, row, event) * events + event] +=
                s->row_costs[row * events + event];
    }
}

/* Where the instructions show that calls were folded, an event without nested costs may have any
 * amount in them. */
static void doubt_folded_calls(const struct analysis *a, struct stacks *s) {
    int instructions = profile_find_event(a->profile, "Ir");
    for (size_t row = 0; row < a->calls.count; row++) {
        int64_t *unplaced = s->unplaced_calls + s->call_of_call[row] * a->event_count;
        if (!analysis_is_nested(a, site_at(&a->calls, row)) ||
            (instructions >= 0 && !unplaced[instructions]))
            continue;
        for (size_t event = 0; event < a->event_count; event++)
            if (event_set_has(a->state->without_nesting, event))
                unplaced[event] = a->totals[event];
    }
}

static void compare_calls(struct analysis *a, struct stacks *s) {
    const struct stack_shape *shape = s->shape;
    size_t events = a->event_count, count = shape->calls.count * events;
    int64_t *unplaced = s->unplaced_calls = arena_alloc(&a->arena, count, sizeof *unplaced);
    for (size_t row = 0; row < a->calls.count; row++)
        costs_add(unplaced + s->call_of_call[row] * events,
                  table_values(&a->calls, row) + ARC_INCLUSIVE, events);
    for (size_t context = 1; context < shape->count; context++) {
        int64_t *costs = shape->entered_by[context] == NO_ROW
                             ? NULL
                             : unplaced + shape->entered_by[context] * events;
        for (size_t event = 0; costs && event < events; event++)
            costs[event] = saturated_sum(costs[event], -s->totals[context * events + event]);
    }
    for (size_t i = 0; i < count; i++)
        unplaced[i] = MAX(unplaced[i], 0);
    if (a->state->without_nesting)
        doubt_folded_calls(a, s);
}

void stacks_compare(struct analysis *a, struct stacks *s) {
    compare_self(a, s);
    compare_calls(a, s);
}

/* Past its limit of contexts, an old run kept exact arcs, but its stacks lost their callers. Where
 * that befell more than a trifle of the cost, the arcs are nearer the truth. */
static event_set find_ruined_events(const struct analysis *a) {
    const struct profile *p = a->profile;
    enum { MOST_LOST_ONE_IN = 1000 };
    uint32_t both = PROFILE_STACKS_PARTIAL | PROFILE_HAS_CALLS;
    if ((p->flags & both) != both)
        return 0;
    /* A thread starts in a function that others call, such as clone(), but no call enters it. */
    bool *is_lost = xcalloc(p->contexts.count, sizeof *is_lost), has_lost = false;
    FOR_EACH_UNIT_ROW(row, a, ROWS_STACK_CALLS) {
        const struct stack_calls_key *key = table_key(&p->stack_calls, row);
        if (key->context.index && !profile_context(p, key->context)->parent.index &&
            *table_values(&p->stack_calls, row) > 0)
            has_lost = is_lost[key->context.index] = true;
    }
    for (uint32_t id = 1; has_lost && id < p->contexts.count; id++)
        is_lost[id] |= is_lost[profile_context(p, (context_id){id})->parent.index];
    int64_t lost[PROFILE_MAX_EVENTS] = {0};
    FOR_EACH_UNIT_ROW(row, a, ROWS_STACK_SELF) {
        const struct self_key *key = table_key(&p->stack_self, row);
        if (is_lost[key->context.index])
            costs_add(lost, table_values(&p->stack_self, row), a->event_count);
    }
    free(is_lost);
    event_set ruined = 0;
    for (size_t event = 0; event < a->event_count; event++)
        ruined |= event_set_if(lost[event] > a->totals[event] / MOST_LOST_ONE_IN, event);
    return ruined & a->state->with_arcs;
}

void stacks_index(struct analysis *a) {
    const struct profile *p = a->profile;
    event_set ruined = find_ruined_events(a);
    if (!(p->flags & PROFILE_HAS_STACKS) || (size_t)__builtin_popcountll(ruined) == a->event_count)
        return;
    struct stacks *s = a->state->stacks = arena_alloc(&a->arena, 1, sizeof *s);
    struct stack_shape *shape = s->shape = arena_alloc(&a->arena, 1, sizeof *shape);
    s->owns_shape = true;
    shape->lines = shape->calls = table_make(sizeof(struct site), 0);
    shape->by_function = a->state->stacks_by_function;
    struct indexer x = {a, p,     a->state->naming.plain,
                        s, shape, xcalloc(p->contexts.count, sizeof *x.numbers)};

    struct site_finder finder = site_finder_make(a, &shape->calls);
    s->call_of_call = map_rows(&x, &a->calls, &finder);
    number_contexts(&x, &finder);
    site_finder_free(&finder);
    finder = site_finder_make(a, &shape->lines);
    s->line_of_site = keeps_lines(shape) ? map_rows(&x, &a->sites, &finder) : NULL;
    index_rows(&x, &finder);
    site_finder_free(&finder);
    count_calls(&x);
    free(x.numbers);
    shape->by_call = buckets_make(&a->arena, shape->entered_by, sizeof *shape->entered_by,
                                  shape->count, shape->calls.count);

    stacks_add_up(a, s);
    stacks_compare(a, s);
    /* In a joined profile, only some events came with stacks. */
    for (size_t event = 0; event < a->event_count; event++)
        a->with_stacks |= event_set_if(s->totals[event] == a->totals[event], event);
    a->with_stacks &= ~ruined;
}

void stacks_free(struct analysis *a) {
    struct stacks *s = a->state->stacks;
    if (!s)
        return;
    stacks_free_cover(s);
    if (s->owns_shape) {
        table_free(&s->shape->lines);
        table_free(&s->shape->calls);
    }
}
