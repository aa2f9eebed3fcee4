#include "record/costs/harvest.h"

#include "record/costs/contexts/contexts.h"

enum { PREFETCH_EDGES = 6 };

/* One pass over the edges of a process's code, from the last to the first. */
struct edge_pass {
    struct harvester *h;
    const struct code *code;
    const int64_t *counters;
    int64_t *seen; /* NULL if there was no harvest before and will be none after */
    int64_t *runs;
    size_t owed_counter, held_counter; /* arcs that get one call more, and one fewer; or none */
    bool is_whole;                     /* no later snapshot has calls that this one missed */
    size_t columns, clocked;
};

void harvester_start(struct harvester *h) {
    for (uint32_t events = h->config->events & EVENTS_WEIGHED; events; events &= events - 1)
        h->static_columns[h->static_count++] =
            (uint8_t)event_column(h->config->events, __builtin_ctz(events));
}

void harvester_free(struct harvester *h) {
    row_index_free(&h->rows);
    VEC_FREE(&h->runs);
    context_draft_free(&h->draft);
    table_free(&h->lines);
    VEC_FREE(&h->line_arcs);
    VEC_FREE(&h->line_instructions);
}

void counters_seen_forget(struct counters_seen *seen, const struct snapshot *last) {
    VEC_FREE(&seen->counters);
    VEC_FREE(&seen->entries);
    VEC_FREE(&seen->flushed.counters);
    seen->flushed.epoch = last->thread.epoch;
}

void harvest_spread(uint32_t columns, const int64_t *values, int64_t *costs) {
    for (; columns; columns &= columns - 1)
        costs[__builtin_ctz(columns)] = *values++;
}

static int64_t take(const struct edge_pass *pass, size_t counter) {
    int64_t now = pass->counters[counter];
    if (!pass->seen)
        return now;
    int64_t before = pass->seen[counter];
    pass->seen[counter] = now;
    return (int64_t)((uint64_t)now - (uint64_t)before);
}

/* A snapshot of a running thread can miss a call just as it returns. The next one will have it. */
static int64_t take_growth(const struct edge_pass *pass, size_t counter) {
    bool shrank = !pass->is_whole && pass->counters[counter] < pass->seen[counter];
    return shrank ? 0 : take(pass, counter);
}

static int64_t *folded_row(const struct edge_pass *pass, const struct loaded_fragment *f) {
    return row_index_at(&pass->h->rows, TABLE_ARCS, f->folded_arc);
}

static void add_to_folded_calls(const struct edge_pass *pass, const struct loaded_fragment *f,
                                size_t executed, int64_t runs) {
    unsigned still_open = f->folded_calls - fragment_calls_ended(f, executed);
    for (const struct loaded_fragment *in = f; in->folded_calls;
         in = code_fragment(pass->code, in->folded_from)) {
        int64_t *row = folded_row(pass, in);
        harvest_weigh(pass->h, f, 0, executed, runs, row + ARC_INCLUSIVE);
        if (in->folded_calls > still_open)
            add_saturating(row + ARC_CALLS, &runs, 1);
    }
}

static void add_runs(const struct edge_pass *pass, const struct path_edge *edge, int64_t runs) {
    struct harvester *h = pass->h;
    const struct loaded_fragment *f = code_fragment(pass->code, edge->fragment);
    for (size_t i = 0; i < edge->executed; i++)
        harvest_weigh(h, f, i, i + 1, runs,
                      row_index_at(&h->rows, TABLE_SELF, fragment_instruction(f, i)));
    add_to_folded_calls(pass, f, edge->executed, runs);
    if (f->lead) /* otherwise nothing ran before it */
        add_saturating(&pass->runs[edge->fragment], &runs, 1);
    if (edge->kind != EDGE_CALL && edge->detail)
        row_index_add(&h->rows, TABLE_JUMPS, edge->detail, &runs);
}

static int64_t take_child(const struct edge_pass *pass, const struct path_edge *edge) {
    int64_t runs = pass->runs[edge->counter];
    pass->runs[edge->counter] = 0;
    return runs;
}

static int64_t take_call(const struct edge_pass *pass, const struct path_edge *edge) {
    int64_t values[ARC_COUNTER_EVENTS + EVENT_KINDS], any = 0;
    int64_t runs = take_growth(pass, edge->counter + ARC_COUNTER_CALLS);
    for (size_t i = ARC_COUNTER_EVENTS; i < ARC_COUNTER_EVENTS + pass->columns; i++)
        any |= values[i] = take_growth(pass, edge->counter + i);
    any |= values[ARC_COUNTER_CALLS] = saturated_sum(
        runs, (edge->counter == pass->owed_counter) - (edge->counter == pass->held_counter));
    if (any)
        row_index_add(&pass->h->rows, TABLE_ARCS, code_arc(pass->code, edge->detail)->arc, values);
    return runs;
}

static void take_costs(const struct edge_pass *pass, const struct path_edge *edge) {
    int64_t values[EVENT_KINDS], any = 0;
    for (size_t i = events_count(edge->detail); i--;)
        any |= values[i] = take(pass, edge->counter + i);
    if (!any)
        return;
    const struct loaded_fragment *f = code_fragment(pass->code, edge->fragment);
    int64_t costs[EVENT_KINDS] = {0};
    harvest_spread(edge->detail, values, costs);
    row_index_add(&pass->h->rows, TABLE_SELF, fragment_instruction(f, edge->executed), costs);
    for (; f->folded_calls; f = code_fragment(pass->code, f->folded_from))
        add_saturating(folded_row(pass, f) + ARC_INCLUSIVE, costs, pass->clocked);
}

/* An edge's fragment may be far older than the edge, and so are its instructions and their rows. */
static void prefetch(const struct edge_pass *pass, const struct path_edge *edge) {
    __builtin_prefetch(code_fragment(pass->code, edge[-3 * PREFETCH_EDGES].fragment));
    __builtin_prefetch(code_fragment(pass->code, edge[-2 * PREFETCH_EDGES].fragment)->instructions);
    const struct loaded_fragment *soon = code_fragment(pass->code, edge[-PREFETCH_EDGES].fragment);
    const struct row_index *rows = &pass->h->rows;
    if (soon->first_instruction < rows->rows[TABLE_SELF].count)
        __builtin_prefetch(&rows->rows[TABLE_SELF].items[soon->first_instruction]);
}

static void take_edges(const struct edge_pass *pass, const struct path_edge *edges, size_t count) {
    while (count--) {
        const struct path_edge *edge = &edges[count];
        if (count >= 3 * PREFETCH_EDGES)
            prefetch(pass, edge);
        int64_t runs = 0;
        if (edge->kind == EDGE_EXIT)
            runs = take(pass, edge->counter);
        else if (edge->kind == EDGE_CHILD)
            runs = take_child(pass, edge);
        else if (edge->kind == EDGE_CALL)
            runs = take_call(pass, edge);
        else
            take_costs(pass, edge);
        if (runs)
            add_runs(pass, edge, runs);
    }
}

/* Down to `last`, which is left out; with NULL, all of them. */
static void take_layers(const struct edge_pass *pass, const struct code *last,
                        struct cost_tables *into) {
    row_index_open(&pass->h->rows, into);
    size_t end = LAYER_END(pass->code->edges);
    for (const struct code *c = pass->code; c != last; end = c->edges.base, c = c->parent)
        take_edges(pass, c->edges.items, end - c->edges.base);
    row_index_close(&pass->h->rows);
}

static struct edge_pass start_pass(struct harvester *h, const struct code *code,
                                   count_list *counters, count_list *runs) {
    return (struct edge_pass){.h = h,
                              .code = code,
                              .counters = count_list_extend(counters, code->counter_count),
                              .runs = count_list_extend(runs, LAYER_END(code->fragments)),
                              .owed_counter = NO_COUNTER,
                              .held_counter = NO_COUNTER,
                              .is_whole = true,
                              .columns = events_count(h->config->events),
                              .clocked = events_count(h->config->events & EVENTS_CLOCKED)};
}

static void take_inherited(struct harvester *h, struct counter_sum *sum) {
    if (!sum->code)
        return;
    struct edge_pass pass = start_pass(h, sum->code, &sum->counters, &sum->runs);
    take_layers(&pass, NULL, &sum->tables);
    VEC_FREE(&sum->counters);
    VEC_FREE(&sum->runs);
    code_release(sum->code);
    sum->code = NULL;
}

void harvest_sum(struct harvester *h, struct counter_sum *sum, struct cost_tables *into) {
    take_inherited(h, sum);
    cost_tables_move(into, &sum->tables, &h->rows, h->context_limit);
}

void harvest_lazily(struct harvester *h, struct snapshot *s, const struct code *code,
                    struct counter_sum *sum) {
    if (!code->parent || harvest_renames(h)) {
        harvest(h, s, code, &(struct counters_seen){0}, true, &sum->tables);
        return;
    }
    if (sum->code != code->parent) {
        take_inherited(h, sum);
        sum->code = code->parent;
        sum->code->references++;
    }
    contexts_harvest(h, s, code, NULL, 0, &sum->tables);
    add_saturating(count_list_extend(&sum->counters, code->inherited_counters), s->counters.items,
                   code->inherited_counters);
    struct edge_pass pass = start_pass(h, code, &s->counters, &h->runs);
    take_layers(&pass, code->parent, &sum->tables);

    int64_t *runs = count_list_extend(&sum->runs, code->fragments.base);
    for (size_t i = 0; i < code->edges.count; i++) {
        uint32_t fragment = code->edges.items[i].fragment;
        if (fragment < code->fragments.base) {
            add_saturating(&runs[fragment], &pass.runs[fragment], 1);
            pass.runs[fragment] = 0;
        }
    }
}

void harvest(struct harvester *h, struct snapshot *s, const struct code *code,
             struct counters_seen *seen, bool is_last, struct cost_tables *into) {
    struct open_call held = {.counter = NO_COUNTER};
    if (seen->holds_back_call && s->open.count)
        held = s->open.items[s->open.count - 1];
    seen->holds_back_call = false;
    contexts_harvest(h, s, code, is_last && !seen->entries.count ? NULL : seen, held.entry, into);
    if (harvest_renames(h))
        return;

    struct edge_pass pass = start_pass(h, code, &s->counters, &h->runs);
    pass.is_whole = is_last || s->is_exact;
    if (!is_last || seen->counters.count)
        pass.seen = count_list_extend(&seen->counters, s->counters.count);
    pass.owed_counter = seen->held_counter_plus_one - 1;
    pass.held_counter = held.counter;
    seen->held_counter_plus_one = held.counter + 1;
    take_layers(&pass, NULL, into);
}

void harvest_flush(struct harvester *h, struct snapshot *s, const struct snapshot_source *from,
                   struct counters_seen *seen, struct cost_tables *into) {
    snapshot_note_flush(s, from);
    contexts_harvest(h, s, from->code, seen->entries.count ? seen : NULL, 0, into);
    VEC_FREE(&seen->entries);
}
