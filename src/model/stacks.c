#include "model/stacks.h"

func_id profile_func_at_depth(struct profile *p, func_id id, uint32_t depth) {
    struct func func = *profile_func(p, id);
    if (func.depth == depth)
        return id;
    func.depth = depth;
    return profile_add_func(p, &func);
}

func_id *profile_context_depths(struct profile *p) {
    size_t count = p->contexts.count;
    func_id *funcs = xcalloc(count, sizeof *funcs);
    uint32_t *child = xcalloc(count, sizeof *child), *sibling = xcalloc(count, sizeof *sibling);
    for (uint32_t i = 1; i < count; i++) {
        struct context context = *profile_context(p, (context_id){i});
        funcs[i] = profile_func_at_depth(p, context.func, 0);
        sibling[i] = child[context.parent.index];
        child[context.parent.index] = i;
    }
    uint32_t *active = xcalloc(p->funcs.count, sizeof *active);
    bool *is_inner = xcalloc(count, sizeof *is_inner);
    for (uint32_t at = 0; at || child[0];) {
        uint32_t next = child[at];
        if (next) {
            child[at] = sibling[next];
            is_inner[next] = active[funcs[next].index]++ > 0;
            at = next;
        } else {
            active[funcs[at].index]--;
            at = profile_context(p, (context_id){at})->parent.index;
        }
    }
    for (size_t i = 1; i < count; i++)
        funcs[i] = profile_func_at_depth(p, funcs[i], is_inner[i]);
    free(child);
    free(sibling);
    free(active);
    free(is_inner);
    return funcs;
}

/* What each unit spent in and below each context. A row comes after its parent's. */
struct subtrees {
    struct table costs; /* stack_calls_key: as a row of `arcs` */
    VEC(uint32_t) parents;
    VEC(context_id) missing;
};

static uint32_t subtree_row(const struct profile *p, struct subtrees *s, unit_id unit,
                            context_id context) {
    struct stack_calls_key key = {unit, context};
    uint32_t row = 0;
    for (; key.context.index && !table_find(&s->costs, &key, &row); row = 0) {
        VEC_PUSH(&s->missing, key.context);
        key.context = profile_context(p, key.context)->parent;
    }
    while (s->missing.count) {
        key.context = s->missing.items[--s->missing.count];
        VEC_PUSH(&s->parents, row);
        row = table_append(&s->costs, &key);
    }
    return row;
}

void profile_derive_arcs(struct profile *p, const func_id *funcs) {
    size_t events = p->event_count;
    struct subtrees s = {.costs = table_make(sizeof(struct stack_calls_key), p->arcs.width)};
    table_append(&s.costs, &(struct stack_calls_key){0});
    VEC_PUSH(&s.parents, 0);
    for (size_t i = 0; i < p->stack_self.count; i++) {
        const struct self_key *key = table_key(&p->stack_self, i);
        profile_add_values(p, &s.costs, subtree_row(p, &s, key->unit, key->context), ARC_INCLUSIVE,
                           table_values(&p->stack_self, i), events);
    }
    for (size_t i = 0; i < p->stack_calls.count; i++) {
        const struct stack_calls_key *key = table_key(&p->stack_calls, i);
        profile_add_values(p, &s.costs, subtree_row(p, &s, key->unit, key->context), ARC_CALLS,
                           table_values(&p->stack_calls, i), 1);
    }
    for (size_t row = s.costs.count - 1; row > 0; row--) {
        const struct stack_calls_key *key = table_key(&s.costs, row);
        const struct context *context = profile_context(p, key->context);
        if (!context->parent.index)
            continue;
        const int64_t *values = table_values(&s.costs, row);
        struct arc_key arc = {context->site, key->unit, funcs[key->context.index]};
        arc.site.func = funcs[context->parent.index];
        profile_add_arc(p, &arc, values[ARC_CALLS], values + ARC_INCLUSIVE);
        profile_add_values(p, &s.costs, s.parents.items[row], ARC_INCLUSIVE, values + ARC_INCLUSIVE,
                           events);
    }
    table_free(&s.costs);
    VEC_FREE(&s.parents);
    VEC_FREE(&s.missing);
}

static void derive_self(struct profile *p, const func_id *funcs) {
    struct table by_address = p->stack_self;
    p->stack_self = table_make(by_address.key_size, by_address.width);
    for (size_t row = 0; row < by_address.count; row++) {
        struct self_key key = *(const struct self_key *)table_key(&by_address, row);
        struct self_key flat = {.place = key.place, .unit = key.unit};
        flat.place.func = funcs[key.context.index];
        key.place.address = 0;
        profile_add_self(p, &flat, table_values(&by_address, row));
        profile_add_self(p, &key, table_values(&by_address, row));
    }
    table_free(&by_address);
}

void profile_derive_from_stacks(struct profile *p) {
    func_id *funcs = profile_context_depths(p);
    derive_self(p, funcs);
    profile_derive_arcs(p, funcs);
    free(funcs);
    p->flags |= PROFILE_HAS_STACKS | PROFILE_HAS_DEPTHS;
}
