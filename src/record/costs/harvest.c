#include "record/costs/harvest.h"

#include "record/costs/agenda.h"
#include "record/costs/contexts.h"

enum { PREFETCH_EDGES = 6 };

/* An event that follows from how often an instruction ran. */
struct trait_column {
    uint8_t mask, shift, column;
};

static const struct {
    enum engine_event event;
    enum instruction_trait mask;
} trait_events[] = {{EVENT_DR, TRAIT_READS},
                    {EVENT_DW, TRAIT_WRITE},
                    {EVENT_BC, TRAIT_BC},
                    {EVENT_BI, TRAIT_BI},
                    {EVENT_GE, TRAIT_GE}};

struct pass {
    const struct snapshot *s;
    const struct code *code;
    const struct bank *bank;
    struct row_index *rows;
    struct context_tree *tree; /* NULL without contexts */
    int64_t *seen;             /* NULL if there was no harvest before and will be none after */
    int64_t *runs;
    size_t owed_counter,
        held_counter; /* arcs that get one call more, and one fewer; or NO_COUNTER */
    bool is_last;
    uint32_t events;
    size_t columns;
    struct trait_column traits[COUNT_OF(trait_events)];
    size_t trait_count;
};

void harvester_free(struct harvester *h) {
    row_index_free(&h->rows);
    row_index_free(&h->context_row_index);
    VEC_FREE(&h->runs);
    table_free(&h->lines);
    VEC_FREE(&h->line_instructions);
}

static int64_t take(const struct pass *pass, size_t counter) {
    int64_t now = pass->s->counters.items[counter];
    if (!pass->seen)
        return now;
    int64_t before = pass->seen[counter];
    pass->seen[counter] = now;
    return (int64_t)((uint64_t)now - (uint64_t)before);
}

/* A snapshot of a running thread can miss a call just as it returns. The next one will have it. */
static int64_t take_growth(const struct pass *pass, size_t counter) {
    bool shrank = !pass->is_last && pass->s->counters.items[counter] < pass->seen[counter];
    return shrank ? 0 : take(pass, counter);
}

static inline void add_instruction(const struct pass *pass, const struct loaded_fragment *f,
                                   size_t index, int64_t runs, int64_t *costs) {
    costs[0] += runs;
    for (size_t t = 0; t < pass->trait_count; t++) {
        struct trait_column trait = pass->traits[t];
        costs[trait.column] +=
            runs * ((fragment_instructions(f)[index].traits & trait.mask) >> trait.shift);
    }
}

static void add_to_folded_call(const struct pass *pass, const struct loaded_fragment *f,
                               const int64_t *costs) {
    add_saturating(row_index_at(pass->rows, TABLE_ARCS, f->folded_arc) + ARC_INCLUSIVE, costs,
                   event_column(pass->events, EVENT_FIRST_RARE));
}

static void add_runs(const struct pass *pass, const struct path_edge *edge, int64_t runs) {
    const struct loaded_fragment *f = code_fragment(pass->code, edge->fragment);
    for (size_t i = 0; i < edge->executed; i++)
        add_instruction(pass, f, i, runs,
                        row_index_at(pass->rows, TABLE_SELF, fragment_instruction(f, i)));
    if (f->folded_arc) {
        int64_t costs[EVENT_KINDS] = {0};
        for (size_t i = 0; i < edge->executed; i++)
            add_instruction(pass, f, i, runs, costs);
        add_to_folded_call(pass, f, costs);
    }
    if (f->lead) /* otherwise nothing ran before it */
        pass->runs[edge->fragment] += runs;
    if (edge->kind != EDGE_CALL && edge->detail)
        *row_index_at(pass->rows, TABLE_JUMPS, edge->detail) += runs;
}

static int64_t take_exit(const struct pass *pass, const struct path_edge *edge) {
    size_t counter = snapshot_counter(pass->s, pass->bank, edge->counter, 1);
    return counter == NO_COUNTER ? 0 : take(pass, counter);
}

static int64_t take_child(const struct pass *pass, const struct path_edge *edge) {
    int64_t runs = pass->runs[edge->counter];
    pass->runs[edge->counter] = 0;
    return runs;
}

static int64_t take_call(const struct pass *pass, const struct path_edge *edge) {
    size_t width = ARC_COUNTER_EVENTS + pass->columns;
    size_t counter =
        snapshot_counter(pass->s, pass->bank, edge->counter, width + (pass->tree != NULL));
    if (counter == NO_COUNTER)
        return 0;
    int64_t values[ARC_COUNTER_EVENTS + EVENT_KINDS] = {0}, any = 0;
    for (size_t i = 0; i < width; i++)
        any |= values[i] = take_growth(pass, counter + i);
    int64_t runs = values[ARC_COUNTER_CALLS];
    any |= values[ARC_COUNTER_CALLS] +=
        (counter == pass->owed_counter) - (counter == pass->held_counter);
    uint32_t arc = code_arc(pass->code, edge->detail)->arc;
    if (any && pass->tree)
        contexts_add_call(pass->tree, arc, (uint32_t)pass->s->counters.items[counter + width],
                          values);
    else if (any)
        add_saturating(row_index_at(pass->rows, TABLE_ARCS, arc), values, width);
    return runs;
}

/* The fragment's runs are complete by now, and its EDGE_CHILD comes next. */
static void take_folded_call(const struct pass *pass, const struct path_edge *edge) {
    int64_t runs = pass->runs[edge->fragment];
    if (runs)
        add_saturating(row_index_at(pass->rows, TABLE_ARCS, edge->detail) + ARC_CALLS, &runs, 1);
}

static void take_costs(const struct pass *pass, const struct path_edge *edge) {
    size_t counter = snapshot_counter(pass->s, pass->bank, edge->counter,
                                      (size_t)__builtin_popcount(edge->detail));
    const struct loaded_fragment *f = code_fragment(pass->code, edge->fragment);
    int64_t costs[EVENT_KINDS] = {0}, any = 0;
    for (uint32_t events = edge->detail; events && counter != NO_COUNTER; events &= events - 1) {
        int event = __builtin_ctz(events);
        int64_t cost = take(pass, counter++);
        if (pass->events >> event & 1)
            any |= costs[event_column(pass->events, event)] = cost;
    }
    if (!any)
        return;
    add_saturating(row_index_at(pass->rows, TABLE_SELF, fragment_instruction(f, edge->executed)),
                   costs, pass->columns);
    if (f->folded_arc)
        add_to_folded_call(pass, f, costs);
}

/* A step's fragment may be far older than the step, and so are its instructions and their rows. */
static void prefetch(const struct pass *pass, const struct path_edge *edge) {
    __builtin_prefetch(code_fragment(pass->code, edge[-3 * PREFETCH_EDGES].fragment));
    __builtin_prefetch(code_fragment(pass->code, edge[-2 * PREFETCH_EDGES].fragment)->instructions);
    const struct loaded_fragment *soon = code_fragment(pass->code, edge[-PREFETCH_EDGES].fragment);
    if (soon->first_instruction < pass->rows->rows[TABLE_SELF].count)
        __builtin_prefetch(&pass->rows->rows[TABLE_SELF].items[soon->first_instruction]);
}

/* True if runs went on to the step that leads to this one's fragment. */
static inline bool take_edge(const struct pass *pass, const struct path_edge *edge) {
    int64_t runs = 0;
    if (edge->kind == EDGE_EXIT)
        runs = take_exit(pass, edge);
    else if (edge->kind == EDGE_CHILD)
        runs = take_child(pass, edge);
    else if (edge->kind == EDGE_CALL)
        runs = take_call(pass, edge);
    else if (edge->kind == EDGE_FOLDED)
        take_folded_call(pass, edge);
    else
        take_costs(pass, edge);
    if (runs)
        add_runs(pass, edge, runs);
    return runs && code_fragment(pass->code, edge->fragment)->lead;
}

static void take_bank(const struct pass *pass) {
    for (size_t i = pass->bank->edge_count; i--;) {
        if (!pass->tree && i >= 3 * PREFETCH_EDGES)
            prefetch(pass, &pass->bank->edges[i]);
        take_edge(pass, &pass->bank->edges[i]);
    }
}

static void take_due_edges(const struct pass *pass, struct agenda *agenda) {
    agenda_open(agenda, pass->bank);
    for (size_t i; (i = agenda_take(agenda)) != NO_EDGE;)
        if (take_edge(pass, &pass->bank->edges[i]))
            agenda_add_child(agenda, pass->bank->edges[i].fragment);
}

/* Returns `count` values, of which the new ones are zero. */
static int64_t *extend(count_list *values, size_t count) {
    if (count > values->count) {
        VEC_RESERVE(values, count);
        memset(values->items + values->count, 0, (count - values->count) * sizeof *values->items);
        values->count = count;
    }
    return values->items;
}

static struct pass start_pass(struct harvester *h, const struct snapshot *s,
                              const struct code *code, count_list *runs) {
    uint32_t events = h->config->events;
    struct pass pass = {.s = s,
                        .code = code,
                        .rows = &h->rows,
                        .runs = extend(runs, LAYER_END(code->fragments)),
                        .owed_counter = NO_COUNTER,
                        .held_counter = NO_COUNTER,
                        .is_last = true,
                        .events = events,
                        .columns = event_column(events, EVENT_KINDS)};
    for (size_t i = 0; i < COUNT_OF(trait_events); i++)
        if (events >> trait_events[i].event & 1)
            pass.traits[pass.trait_count++] =
                (struct trait_column){trait_events[i].mask, __builtin_ctz(trait_events[i].mask),
                                      event_column(events, trait_events[i].event)};
    return pass;
}

static void take_inherited(struct harvester *h, struct counter_sum *sum) {
    if (!sum->code)
        return;
    struct snapshot s = {.counters = {sum->counters.items, sum->counters.count, 0}};
    snapshot_list_layers(&s, sum->code);
    struct pass pass = start_pass(h, &s, sum->code, &sum->runs);
    row_index_open(&h->rows, &sum->tables);
    for (pass.bank = s.banks.items; pass.bank < s.banks.items + s.banks.count; pass.bank++)
        take_bank(&pass);
    row_index_close(&h->rows);
    snapshot_free(&s); /* and with it the counters */
    VEC_FREE(&sum->runs);
    code_release(sum->code);
    *sum = (struct counter_sum){.tables = sum->tables};
}

void harvest_sum(struct harvester *h, struct counter_sum *sum, struct cost_tables *into) {
    take_inherited(h, sum);
    cost_tables_move(into, &sum->tables, &h->rows);
}

void harvest_lazily(struct harvester *h, const struct snapshot *s, const struct code *code,
                    struct counter_sum *sum) {
    if (!code->parent || h->config->context_limit) {
        harvest(h, s, code, &(struct counters_seen){0}, true, &sum->tables);
        return;
    }
    if (sum->code != code->parent) {
        take_inherited(h, sum);
        sum->code = code->parent;
        sum->code->references++;
    }
    add_saturating(extend(&sum->counters, code->inherited_counters), s->counters.items,
                   code->inherited_counters);
    struct pass pass = start_pass(h, s, code, &h->runs);
    pass.bank = s->banks.items; /* the image's own layer */
    row_index_open(&h->rows, &sum->tables);
    take_bank(&pass);
    row_index_close(&h->rows);

    int64_t *runs = extend(&sum->runs, code->fragments.base);
    for (size_t i = 0; i < pass.bank->edge_count; i++) {
        uint32_t fragment = pass.bank->edges[i].fragment;
        if (fragment < code->fragments.base) {
            runs[fragment] += pass.runs[fragment];
            pass.runs[fragment] = 0;
        }
    }
}

void harvest(struct harvester *h, const struct snapshot *s, const struct code *code,
             struct counters_seen *seen, bool is_last, struct cost_tables *into) {
    struct pass pass = start_pass(h, s, code, &h->runs);
    pass.is_last = is_last;
    pass.seen =
        is_last && !seen->counters.count ? NULL : extend(&seen->counters, s->counters.count);
    pass.owed_counter = seen->held_counter_plus_one - 1;
    pass.held_counter = seen->holds_back_call && s->open.count
                            ? s->open.items[s->open.count - 1].counter
                            : NO_COUNTER;
    seen->held_counter_plus_one = pass.held_counter + 1;
    seen->holds_back_call = false;

    row_index_open(&h->rows, into);
    pass.tree = h->config->context_limit ? contexts_open(h, s, code) : NULL;
    pass.rows = pass.tree ? &h->context_row_index : &h->rows;
    /* After an earlier harvest, even a counter that is zero may have changed. */
    bool skips_zeros = pass.tree && !pass.seen;
    struct agenda agenda =
        skips_zeros ? agenda_make(s, code, ARC_COUNTER_EVENTS + pass.columns) : (struct agenda){0};
    for (size_t i = 0; i < s->banks.count; i++) {
        pass.bank = &s->banks.items[i];
        if (skips_zeros)
            take_due_edges(&pass, &agenda);
        else
            take_bank(&pass);
        if (pass.tree)
            contexts_advance(pass.tree);
    }
    agenda_free(&agenda);
    if (pass.tree)
        contexts_close(pass.tree);
    row_index_close(&h->rows);
}
