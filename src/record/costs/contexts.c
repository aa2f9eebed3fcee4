#include "record/costs/contexts.h"

#include "base/buffer.h"

/* What is known of the context of one bank. */
struct node {
    context_id context;
    uint32_t routine; /* renamed after its callers; 0 for the thread's root */
    uint32_t caller;  /* the bank of the nearest caller that is not skipped, plus 1 */
    uint32_t payer;   /* of a skipped function: the spot, in that caller, that pays for it */
    int64_t calls;
};

struct context_tree {
    struct harvester *h;
    const struct snapshot *s;
    const struct code *code;
    struct profile *p;
    struct node *nodes; /* by bank */
    size_t current;
    struct ledger own;       /* of the current bank */
    VEC(uint32_t) line_rows; /* by a line's spot: its latest row in `stack_self`, plus 1 */
    bool is_first_harvest;   /* of the ledger, so that rows need no look-up */
    struct buffer name;
};

/* The same instruction as part of another routine. */
static uint32_t move_spot(struct atlas *atlas, uint32_t spot, uint32_t routine) {
    return routine == atlas_spot_routine(atlas, spot)
               ? spot
               : atlas_add_spot(atlas, routine, atlas_spot_address(atlas, spot));
}

static uint32_t spot_in(const struct context_tree *t, const struct node *node, uint32_t spot) {
    if (node->payer)
        return node->payer;
    return spot && node->routine ? move_spot(t->h->atlas, spot, node->routine) : spot;
}

static context_id add_context(struct context_tree *t, const struct node *parent, uint32_t site,
                              uint32_t routine_id) {
    struct routine routine = atlas_routine(t->h->atlas, routine_id);
    if (routine.depth) {
        routine.depth = 0;
        routine_id = atlas_add_routine(t->h->atlas, routine);
    }
    struct context context = {.func = namer_func(t->h->namer, routine_id)};
    if (parent && parent->context.index) {
        context.parent = parent->context;
        context.site = namer_place(t->h->namer, site);
        context.site.address = 0;
        context.site.func = profile_context(t->p, parent->context)->func;
    }
    return profile_add_context(t->p, &context);
}

static uint32_t rename_routine(struct context_tree *t, uint32_t routine_id, uint32_t caller,
                               unsigned count) {
    t->name.count = 0;
    for (; caller && count--; caller = t->nodes[caller - 1].caller) {
        func_id func = namer_func(t->h->namer, t->nodes[caller - 1].routine);
        buffer_printf(&t->name, "'%s", profile_text(t->p, profile_func(t->p, func)->name));
    }
    struct routine routine = atlas_routine(t->h->atlas, routine_id);
    routine.callers = profile_string(t->p, buffer_text(&t->name));
    return atlas_add_routine(t->h->atlas, routine);
}

static bool is_same_function(const struct context_tree *t, const struct node *a,
                             const struct node *b) {
    struct routine first = atlas_routine(t->h->atlas, a->routine);
    struct routine second = atlas_routine(t->h->atlas, b->routine);
    return first.module == second.module && first.address == second.address;
}

static void describe(struct context_tree *t, size_t bank) {
    const struct context_node *from = t->s->banks.items[bank].node;
    if (!from->variant || from->variant >= LAYER_END(t->code->variants))
        return;
    const struct variant *variant = code_variant(t->code, from->variant);
    size_t above = snapshot_bank_of(t->s, from->parent);
    bool has_parent = above < bank && from->arc < LAYER_END(t->code->calls);
    const struct node *parent = has_parent ? &t->nodes[above] : NULL;
    uint32_t site = parent ? atlas_arc(t->h->atlas, code_call(t->code, from->arc)->arc).site : 0;
    t->h->met_context_limit |= !from->parent && from->arc;

    struct node *node = &t->nodes[bank];
    node->routine = variant->routine;
    if (t->h->wants_stacks) {
        node->context = add_context(t, parent, site, variant->routine);
    } else if (parent && parent->routine) {
        node->caller = parent->payer ? parent->caller : (uint32_t)above + 1;
        /* As in Callgrind, a function that calls itself is not among its own callers. */
        const struct node *caller = node->caller ? &t->nodes[node->caller - 1] : NULL;
        if (caller && !variant->treatment.is_skipped && is_same_function(t, caller, node))
            node->caller = caller->caller;
        if (variant->treatment.is_skipped)
            node->payer = spot_in(t, parent, site);
        else if (variant->treatment.callers)
            node->routine =
                rename_routine(t, variant->routine, node->caller, variant->treatment.callers);
    }
}

struct context_tree *contexts_open(struct harvester *h, const struct snapshot *s,
                                   const struct code *code) {
    struct context_tree *t = xmalloc(sizeof *t);
    *t = (struct context_tree){h,
                               s,
                               code,
                               namer_settle(h->namer),
                               xcalloc(s->banks.count, sizeof *t->nodes),
                               .own = ledger_make(h->pen.ledger->pages[PAGE_SELF].width),
                               .is_first_harvest = !h->pen.ledger->stack_self.count};
    if (!h->lines.key_size)
        h->lines = table_make(sizeof(struct place), 1);
    if (h->wants_stacks) {
        while (h->line_spots.count < h->atlas->spots.count)
            VEC_PUSH(&h->line_spots, 0);
        t->line_rows.items = xcalloc(h->atlas->spots.count, sizeof *t->line_rows.items);
    }
    for (size_t bank = 0; bank < s->banks.count; bank++)
        describe(t, bank);
    pen_open(&h->context_pen, &t->own);
    return t;
}

void contexts_add_call(struct context_tree *t, uint32_t arc_id, uint32_t callee,
                       const int64_t *values) {
    size_t bank = snapshot_bank_of(t->s, callee);
    struct node *target = bank == NO_SLOT ? NULL : &t->nodes[bank];
    if (target)
        target->calls += values[ARC_CALLS];
    if (target && target->payer)
        return;
    if (!t->h->wants_stacks) {
        struct atlas_arc arc = atlas_arc(t->h->atlas, arc_id);
        arc.site = spot_in(t, &t->nodes[t->current], arc.site);
        arc.callee = target && target->routine ? target->routine : arc.callee;
        arc_id = atlas_add_arc(t->h->atlas, arc);
    }
    add_saturating(pen_row(&t->h->pen, PAGE_ARCS, arc_id), values, t->own.pages[PAGE_ARCS].width);
}

/* The first spot that was seen on the same line of the same function. */
static uint32_t line_spot(struct harvester *h, uint32_t spot) {
    if (!h->line_spots.items[spot]) {
        struct place line = namer_place(h->namer, spot);
        line.address = 0;
        int64_t *first = table_values(&h->lines, table_intern(&h->lines, &line));
        *first = *first ? *first : spot;
        h->line_spots.items[spot] = (uint32_t)*first;
    }
    return h->line_spots.items[spot];
}

static void add_stack_cost(struct context_tree *t, context_id context, uint32_t spot,
                           const int64_t *costs) {
    struct table *table = &t->h->pen.ledger->stack_self;
    struct stack_line key = {context, line_spot(t->h, spot)};
    uint32_t *row = &t->line_rows.items[key.spot];
    if (!*row || memcmp(table_key(table, *row - 1), &key, sizeof key) != 0)
        *row = 1 + (t->is_first_harvest ? table_append(table, &key) : table_intern(table, &key));
    add_saturating(table_values(table, *row - 1), costs, table->width);
}

void contexts_advance(struct context_tree *t) {
    struct harvester *h = t->h;
    const struct node *node = &t->nodes[t->current++];
    struct table *self = &t->own.pages[PAGE_SELF], *jumps = &t->own.pages[PAGE_JUMPS];
    for (size_t row = 0; row < self->count; row++) {
        uint32_t spot = ledger_id(&t->own, PAGE_SELF, row);
        if (node->context.index)
            add_stack_cost(t, node->context, spot, table_values(self, row));
        else
            spot = spot_in(t, node, spot);
        add_saturating(pen_row(&h->pen, PAGE_SELF, spot), table_values(self, row), self->width);
    }
    for (size_t row = 0; row < jumps->count && !node->payer; row++) {
        struct atlas_jump jump = atlas_jump(h->atlas, ledger_id(&t->own, PAGE_JUMPS, row));
        jump.from = spot_in(t, node, jump.from);
        jump.to = spot_in(t, node, jump.to);
        *pen_row(&h->pen, PAGE_JUMPS, atlas_add_jump(h->atlas, jump)) += *table_values(jumps, row);
    }
    pen_close(&h->context_pen);
    self->count = jumps->count = 0;
    pen_open(&h->context_pen, &t->own);
}

void contexts_close(struct context_tree *t) {
    struct table *calls = &t->h->pen.ledger->stack_calls;
    for (const struct node *node = t->nodes; node < t->nodes + t->s->banks.count; node++) {
        if (!node->context.index || !node->calls)
            continue;
        uint32_t row = t->is_first_harvest ? table_append(calls, &node->context)
                                           : table_intern(calls, &node->context);
        *table_values(calls, row) += node->calls;
    }
    pen_close(&t->h->context_pen);
    ledger_free(&t->own);
    buffer_free(&t->name);
    free(t->line_rows.items);
    free(t->nodes);
    free(t);
}
