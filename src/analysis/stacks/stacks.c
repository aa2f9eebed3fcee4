/* The index over a profile's calling contexts. */
#include "analysis/graph/hosts.h"

struct site stacks_call_into(const struct profile *p, uint32_t context) {
    const struct context *c = profile_context(p, (context_id){context});
    if (!c->parent.index)
        return (struct site){.callee = c->func};
    return (struct site){profile_context(p, c->parent)->func, c->site.frame, c->site.file,
                         c->site.line, c->func};
}

struct site stacks_site_of_row(const struct profile *p, uint32_t row) {
    const struct place *place = &((const struct self_key *)table_key(&p->stack_self, row))->place;
    return (struct site){place->func, place->frame, place->file, place->line, {0}};
}

static void index_rows(struct analysis *a, struct stacks *s) {
    const struct table *rows = &a->profile->stack_self;
    uint32_t *contexts = xcalloc(rows->count, sizeof *contexts);
    for (size_t row = 0; row < rows->count; row++) {
        const struct self_key *key = table_key(rows, row);
        contexts[row] = analysis_has_unit(a, key->unit) ? key->context.index : UINT32_MAX;
        if (contexts[row] == UINT32_MAX)
            continue;
        s->live[key->context.index] = true;
        a->hosts->use[key->place.func.index] |= USED_AS_SYMBOL;
        costs_add(s->totals + key->context.index * a->event_count, table_values(rows, row),
                  a->event_count);
    }
    s->rows = buckets_make(&a->arena, contexts, sizeof *contexts, rows->count,
                           a->profile->contexts.count);
    free(contexts);
}

static void index_contexts(struct analysis *a, struct stacks *s) {
    size_t count = a->profile->contexts.count, events = a->event_count;
    uint32_t *parents = xcalloc(count, sizeof *parents);
    parents[0] = UINT32_MAX;
    for (uint32_t id = (uint32_t)count - 1; id > 0; id--) {
        const struct context *context = profile_context(a->profile, (context_id){id});
        parents[id] = s->live[id] ? context->parent.index : UINT32_MAX;
        if (!s->live[id])
            continue;
        s->live[parents[id]] = true;
        a->hosts->use[context->func.index] |= USED_AS_SYMBOL;
        costs_add(s->totals + parents[id] * events, s->totals + id * events, events);
    }
    s->children = buckets_make(&a->arena, parents, sizeof *parents, count, count);
    free(parents);
}

void stacks_index(struct analysis *a) {
    const struct profile *p = a->profile;
    struct stacks *s = &a->hosts->stacks;
    if (!(p->flags & PROFILE_HAS_STACKS))
        return;
    s->live = arena_alloc(&a->arena, p->contexts.count, sizeof *s->live);
    s->totals = arena_alloc(&a->arena, p->contexts.count * a->event_count, sizeof *s->totals);
    index_rows(a, s);
    index_contexts(a, s);
    /* In a joined profile, only some events came with stacks. */
    for (size_t event = 0; event < a->event_count; event++)
        if (s->totals[event] == a->totals[event])
            a->with_stacks |= (event_set)1 << event;
}

/* Past its limit of contexts a run keeps exact arcs, but its stacks lose their callers. Where that
 * befell more than a trifle of the cost, the arcs are nearer the truth. */
void stacks_judge(struct analysis *a) {
    enum { MOST_LOST_ONE_IN = 1000 };
    const struct profile *p = a->profile;
    a->trusted_stacks = a->with_stacks;
    if (!a->with_stacks || !(p->flags & PROFILE_STACKS_PARTIAL) || !(p->flags & PROFILE_HAS_CALLS))
        return;
    /* A thread starts in a function that others call, such as clone(), but no call enters it. */
    bool *is_entered = xcalloc(p->contexts.count, sizeof *is_entered);
    for (size_t row = 0; row < p->stack_calls.count; row++) {
        const struct stack_calls_key *key = table_key(&p->stack_calls, row);
        is_entered[key->context.index] |= *table_values(&p->stack_calls, row) > 0;
    }
    int64_t lost[PROFILE_MAX_EVENTS] = {0};
    for (uint32_t id = 1; id < p->contexts.count; id++)
        if (!profile_context(p, (context_id){id})->parent.index && is_entered[id])
            costs_add(lost, a->hosts->stacks.totals + id * a->event_count, a->event_count);
    for (size_t event = 0; event < a->event_count; event++)
        if (lost[event] > a->totals[event] / MOST_LOST_ONE_IN)
            a->trusted_stacks &= ~((event_set)1 << event);
    free(is_entered);
}
