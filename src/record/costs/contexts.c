#include "record/costs/contexts.h"

#include "base/buffer.h"

/* What is known of the context of one bank. */
struct node {
    context_id context;
    uint32_t key;    /* renamed after its callers; 0 for the thread's root */
    uint32_t caller; /* the bank of the nearest caller that is not skipped, plus 1 */
    uint32_t payer;  /* of a skipped function: the instruction, in that caller, that pays for it */
    int64_t calls;
};

struct context_tree {
    struct harvester *h;
    const struct snapshot *s;
    const struct code *code;
    struct profile *p;
    struct node *nodes; /* by bank */
    size_t current;
    struct cost_tables own;  /* of the current bank */
    VEC(uint32_t) line_rows; /* by a line's instruction: its latest row in `stack_self`, plus 1 */
    bool is_first_harvest;   /* of the cost tables, so that rows need no look-up */
    struct buffer name;
};

/* The same instruction as part of another func. */
static uint32_t move_instruction(struct code_index *index, uint32_t instruction, uint32_t key) {
    return key == code_index_instruction_func(index, instruction)
               ? instruction
               : code_index_add_instruction(index, key,
                                            code_index_instruction_address(index, instruction));
}

static uint32_t instruction_in(const struct context_tree *t, const struct node *node,
                               uint32_t instruction) {
    if (node->payer)
        return node->payer;
    return instruction && node->key ? move_instruction(t->h->index, instruction, node->key)
                                    : instruction;
}

static context_id add_context(struct context_tree *t, const struct node *parent, uint32_t site,
                              uint32_t id) {
    struct func_key key = code_index_func(t->h->index, id);
    if (key.depth) {
        key.depth = 0;
        id = code_index_add_func(t->h->index, key);
    }
    struct context context = {.func = symbolizer_func(t->h->symbolizer, id)};
    if (parent && parent->context.index) {
        context.parent = parent->context;
        context.site = symbolizer_place(t->h->symbolizer, site);
        context.site.address = 0;
        context.site.func = profile_context(t->p, parent->context)->func;
    }
    return profile_add_context(t->p, &context);
}

static uint32_t rename_func(struct context_tree *t, uint32_t id, uint32_t caller, unsigned count) {
    t->name.count = 0;
    for (; caller && count--; caller = t->nodes[caller - 1].caller) {
        func_id func = symbolizer_func(t->h->symbolizer, t->nodes[caller - 1].key);
        buffer_printf(&t->name, "'%s", profile_text(t->p, profile_func(t->p, func)->name));
    }
    struct func_key key = code_index_func(t->h->index, id);
    key.callers = profile_string(t->p, buffer_text(&t->name));
    return code_index_add_func(t->h->index, key);
}

static bool is_same_function(const struct context_tree *t, const struct node *a,
                             const struct node *b) {
    struct func_key first = code_index_func(t->h->index, a->key);
    struct func_key second = code_index_func(t->h->index, b->key);
    return first.module == second.module && first.address == second.address;
}

static void describe(struct context_tree *t, size_t bank) {
    const struct context_node *from = t->s->banks.items[bank].node;
    if (!from->func || from->func >= LAYER_END(t->code->funcs))
        return;
    const struct loaded_func *func = code_func(t->code, from->func);
    size_t above = snapshot_bank_of(t->s, from->parent);
    bool has_parent = above < bank && from->arc < LAYER_END(t->code->calls);
    const struct node *parent = has_parent ? &t->nodes[above] : NULL;
    uint32_t site =
        parent ? code_index_arc(t->h->index, code_arc(t->code, from->arc)->arc).site : 0;
    t->h->met_context_limit |= !from->parent && from->arc;

    struct node *node = &t->nodes[bank];
    node->key = func->key;
    if (t->h->wants_stacks) {
        node->context = add_context(t, parent, site, func->key);
    } else if (parent && parent->key) {
        node->caller = parent->payer ? parent->caller : (uint32_t)above + 1;
        /* As in Callgrind, a function that calls itself is not among its own callers. */
        const struct node *caller = node->caller ? &t->nodes[node->caller - 1] : NULL;
        if (caller && !func->treatment.is_skipped && is_same_function(t, caller, node))
            node->caller = caller->caller;
        if (func->treatment.is_skipped)
            node->payer = instruction_in(t, parent, site);
        else if (func->treatment.callers)
            node->key = rename_func(t, func->key, node->caller, func->treatment.callers);
    }
}

struct context_tree *contexts_open(struct harvester *h, const struct snapshot *s,
                                   const struct code *code) {
    struct context_tree *t = xmalloc(sizeof *t);
    *t = (struct context_tree){h,
                               s,
                               code,
                               symbolizer_settle(h->symbolizer),
                               xcalloc(s->banks.count, sizeof *t->nodes),
                               .own = cost_tables_make(h->rows.tables->of[TABLE_SELF].width),
                               .is_first_harvest = !h->rows.tables->stack_self.count};
    if (!h->lines.key_size)
        h->lines = table_make(sizeof(struct place), 1);
    if (h->wants_stacks) {
        while (h->line_instructions.count < h->index->instructions.count)
            VEC_PUSH(&h->line_instructions, 0);
        t->line_rows.items = xcalloc(h->index->instructions.count, sizeof *t->line_rows.items);
    }
    for (size_t bank = 0; bank < s->banks.count; bank++)
        describe(t, bank);
    row_index_open(&h->context_row_index, &t->own);
    return t;
}

void contexts_add_call(struct context_tree *t, uint32_t arc_id, uint32_t callee,
                       const int64_t *values) {
    size_t bank = snapshot_bank_of(t->s, callee);
    struct node *target = bank == NO_COUNTER ? NULL : &t->nodes[bank];
    if (target)
        target->calls += values[ARC_CALLS];
    if (target && target->payer)
        return;
    if (!t->h->wants_stacks) {
        struct indexed_arc arc = code_index_arc(t->h->index, arc_id);
        arc.site = instruction_in(t, &t->nodes[t->current], arc.site);
        arc.callee = target && target->key ? target->key : arc.callee;
        arc_id = code_index_add_arc(t->h->index, arc);
    }
    add_saturating(row_index_at(&t->h->rows, TABLE_ARCS, arc_id), values,
                   t->own.of[TABLE_ARCS].width);
}

/* The first instruction that was seen on the same line of the same function. */
static uint32_t line_instruction(struct harvester *h, uint32_t instruction) {
    if (!h->line_instructions.items[instruction]) {
        struct place line = symbolizer_place(h->symbolizer, instruction);
        line.address = 0;
        int64_t *first = table_values(&h->lines, table_intern(&h->lines, &line));
        *first = *first ? *first : instruction;
        h->line_instructions.items[instruction] = (uint32_t)*first;
    }
    return h->line_instructions.items[instruction];
}

static void add_stack_cost(struct context_tree *t, context_id context, uint32_t instruction,
                           const int64_t *costs) {
    struct table *table = &t->h->rows.tables->stack_self;
    struct stack_line key = {context, line_instruction(t->h, instruction)};
    uint32_t *row = &t->line_rows.items[key.instruction];
    if (!*row || memcmp(table_key(table, *row - 1), &key, sizeof key) != 0)
        *row = 1 + (t->is_first_harvest ? table_append(table, &key) : table_intern(table, &key));
    add_saturating(table_values(table, *row - 1), costs, table->width);
}

void contexts_advance(struct context_tree *t) {
    struct harvester *h = t->h;
    const struct node *node = &t->nodes[t->current++];
    struct table *self = &t->own.of[TABLE_SELF], *jumps = &t->own.of[TABLE_JUMPS];
    for (size_t row = 0; row < self->count; row++) {
        uint32_t instruction = cost_tables_id(&t->own, TABLE_SELF, row);
        if (node->context.index)
            add_stack_cost(t, node->context, instruction, table_values(self, row));
        else
            instruction = instruction_in(t, node, instruction);
        add_saturating(row_index_at(&h->rows, TABLE_SELF, instruction), table_values(self, row),
                       self->width);
    }
    for (size_t row = 0; row < jumps->count && !node->payer; row++) {
        struct indexed_jump jump =
            code_index_jump(h->index, cost_tables_id(&t->own, TABLE_JUMPS, row));
        jump.from = instruction_in(t, node, jump.from);
        jump.to = instruction_in(t, node, jump.to);
        *row_index_at(&h->rows, TABLE_JUMPS, code_index_add_jump(h->index, jump)) +=
            *table_values(jumps, row);
    }
    row_index_close(&h->context_row_index);
    self->count = jumps->count = 0;
    row_index_open(&h->context_row_index, &t->own);
}

void contexts_close(struct context_tree *t) {
    struct table *calls = &t->h->rows.tables->stack_calls;
    for (const struct node *node = t->nodes; node < t->nodes + t->s->banks.count; node++) {
        if (!node->context.index || !node->calls)
            continue;
        uint32_t row = t->is_first_harvest ? table_append(calls, &node->context)
                                           : table_intern(calls, &node->context);
        *table_values(calls, row) += node->calls;
    }
    row_index_close(&t->h->context_row_index);
    cost_tables_free(&t->own);
    buffer_free(&t->name);
    free(t->line_rows.items);
    free(t->nodes);
    free(t);
}
