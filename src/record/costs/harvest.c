#include "record/costs/harvest.h"

#include "record/costs/agenda.h"
#include "record/costs/contexts.h"

enum { PREFETCH_STEPS = 6 };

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
    struct pen *pen;
    struct context_tree *tree; /* NULL without contexts */
    int64_t *seen;             /* NULL if there was no harvest before and will be none after */
    int64_t *runs;
    size_t owed_slot, held_slot; /* arcs that get one call more, and one fewer; or NO_SLOT */
    bool is_last;
    uint32_t events;
    size_t columns;
    struct trait_column traits[COUNT_OF(trait_events)];
    size_t trait_count;
};

void harvester_free(struct harvester *h) {
    pen_free(&h->pen);
    pen_free(&h->context_pen);
    VEC_FREE(&h->runs);
    table_free(&h->lines);
    VEC_FREE(&h->line_spots);
}

static int64_t take(const struct pass *pass, size_t slot) {
    int64_t now = pass->s->slots.items[slot];
    if (!pass->seen)
        return now;
    int64_t before = pass->seen[slot];
    pass->seen[slot] = now;
    return (int64_t)((uint64_t)now - (uint64_t)before);
}

/* A snapshot of a running thread can miss a call just as it returns. The next one will have it. */
static int64_t take_growth(const struct pass *pass, size_t slot) {
    bool shrank = !pass->is_last && pass->s->slots.items[slot] < pass->seen[slot];
    return shrank ? 0 : take(pass, slot);
}

static inline void add_instruction(const struct pass *pass, const struct fragment *f, size_t index,
                                   int64_t runs, int64_t *costs) {
    costs[0] += runs;
    for (size_t t = 0; t < pass->trait_count; t++) {
        struct trait_column trait = pass->traits[t];
        costs[trait.column] +=
            runs * ((fragment_instructions(f)[index].traits & trait.mask) >> trait.shift);
    }
}

static void add_to_folded_call(const struct pass *pass, const struct fragment *f,
                               const int64_t *costs) {
    add_saturating(pen_row(pass->pen, PAGE_ARCS, f->folded_arc) + ARC_INCLUSIVE, costs,
                   event_column(pass->events, EVENT_FIRST_RARE));
}

static void add_runs(const struct pass *pass, const struct step *step, int64_t runs) {
    const struct fragment *f = code_fragment(pass->code, step->fragment);
    for (size_t i = 0; i < step->executed; i++)
        add_instruction(pass, f, i, runs, pen_row(pass->pen, PAGE_SELF, fragment_spot(f, i)));
    if (f->folded_arc) {
        int64_t costs[EVENT_KINDS] = {0};
        for (size_t i = 0; i < step->executed; i++)
            add_instruction(pass, f, i, runs, costs);
        add_to_folded_call(pass, f, costs);
    }
    if (f->lead) /* otherwise nothing ran before it */
        pass->runs[step->fragment] += runs;
    if (step->kind != STEP_CALL && step->detail)
        *pen_row(pass->pen, PAGE_JUMPS, step->detail) += runs;
}

static int64_t take_exit(const struct pass *pass, const struct step *step) {
    size_t slot = snapshot_slot(pass->s, pass->bank, step->slot, 1);
    return slot == NO_SLOT ? 0 : take(pass, slot);
}

static int64_t take_child(const struct pass *pass, const struct step *step) {
    int64_t runs = pass->runs[step->slot];
    pass->runs[step->slot] = 0;
    return runs;
}

static int64_t take_call(const struct pass *pass, const struct step *step) {
    size_t width = ARC_SLOT_EVENTS + pass->columns;
    size_t slot = snapshot_slot(pass->s, pass->bank, step->slot, width + (pass->tree != NULL));
    if (slot == NO_SLOT)
        return 0;
    int64_t values[ARC_SLOT_EVENTS + EVENT_KINDS] = {0}, any = 0;
    for (size_t i = 0; i < width; i++)
        any |= values[i] = take_growth(pass, slot + i);
    int64_t runs = values[ARC_SLOT_CALLS];
    any |= values[ARC_SLOT_CALLS] += (slot == pass->owed_slot) - (slot == pass->held_slot);
    uint32_t arc = code_call(pass->code, step->detail)->arc;
    if (any && pass->tree)
        contexts_add_call(pass->tree, arc, (uint32_t)pass->s->slots.items[slot + width], values);
    else if (any)
        add_saturating(pen_row(pass->pen, PAGE_ARCS, arc), values, width);
    return runs;
}

/* The fragment's runs are complete by now, and its STEP_CHILD comes next. */
static void take_folded_call(const struct pass *pass, const struct step *step) {
    int64_t runs = pass->runs[step->fragment];
    if (runs)
        add_saturating(pen_row(pass->pen, PAGE_ARCS, step->detail) + ARC_CALLS, &runs, 1);
}

static void take_costs(const struct pass *pass, const struct step *step) {
    size_t slot =
        snapshot_slot(pass->s, pass->bank, step->slot, (size_t)__builtin_popcount(step->detail));
    const struct fragment *f = code_fragment(pass->code, step->fragment);
    int64_t costs[EVENT_KINDS] = {0}, any = 0;
    for (uint32_t events = step->detail; events && slot != NO_SLOT; events &= events - 1) {
        int event = __builtin_ctz(events);
        int64_t cost = take(pass, slot++);
        if (pass->events >> event & 1)
            any |= costs[event_column(pass->events, event)] = cost;
    }
    if (!any)
        return;
    add_saturating(pen_row(pass->pen, PAGE_SELF, fragment_spot(f, step->executed)), costs,
                   pass->columns);
    if (f->folded_arc)
        add_to_folded_call(pass, f, costs);
}

/* A step's fragment may be far older than the step, and so are its spots and their rows. */
static void prefetch(const struct pass *pass, const struct step *step) {
    __builtin_prefetch(code_fragment(pass->code, step[-3 * PREFETCH_STEPS].fragment));
    __builtin_prefetch(code_fragment(pass->code, step[-2 * PREFETCH_STEPS].fragment)->spots);
    const struct fragment *soon = code_fragment(pass->code, step[-PREFETCH_STEPS].fragment);
    if (soon->first_spot < pass->pen->rows[PAGE_SELF].count)
        __builtin_prefetch(&pass->pen->rows[PAGE_SELF].items[soon->first_spot]);
}

/* True if runs went on to the step that leads to this one's fragment. */
static inline bool take_step(const struct pass *pass, const struct step *step) {
    int64_t runs = 0;
    if (step->kind == STEP_EXIT)
        runs = take_exit(pass, step);
    else if (step->kind == STEP_CHILD)
        runs = take_child(pass, step);
    else if (step->kind == STEP_CALL)
        runs = take_call(pass, step);
    else if (step->kind == STEP_FOLDED)
        take_folded_call(pass, step);
    else
        take_costs(pass, step);
    if (runs)
        add_runs(pass, step, runs);
    return runs && code_fragment(pass->code, step->fragment)->lead;
}

static void take_bank(const struct pass *pass) {
    for (size_t i = pass->bank->step_count; i--;) {
        if (!pass->tree && i >= 3 * PREFETCH_STEPS)
            prefetch(pass, &pass->bank->steps[i]);
        take_step(pass, &pass->bank->steps[i]);
    }
}

static void take_due_steps(const struct pass *pass, struct agenda *agenda) {
    agenda_open(agenda, pass->bank);
    for (size_t i; (i = agenda_take(agenda)) != NO_STEP;)
        if (take_step(pass, &pass->bank->steps[i]))
            agenda_add_child(agenda, pass->bank->steps[i].fragment);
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
                        .pen = &h->pen,
                        .runs = extend(runs, LAYER_END(code->fragments)),
                        .owed_slot = NO_SLOT,
                        .held_slot = NO_SLOT,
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

static void take_inherited(struct harvester *h, struct backlog *backlog) {
    if (!backlog->code)
        return;
    struct snapshot s = {.slots = {backlog->slots.items, backlog->slots.count, 0}};
    snapshot_list_layers(&s, backlog->code);
    struct pass pass = start_pass(h, &s, backlog->code, &backlog->runs);
    pen_open(&h->pen, &backlog->ledger);
    for (pass.bank = s.banks.items; pass.bank < s.banks.items + s.banks.count; pass.bank++)
        take_bank(&pass);
    pen_close(&h->pen);
    snapshot_free(&s); /* and with it the slots */
    VEC_FREE(&backlog->runs);
    code_release(backlog->code);
    *backlog = (struct backlog){.ledger = backlog->ledger};
}

void harvest_backlog(struct harvester *h, struct backlog *backlog, struct ledger *into) {
    take_inherited(h, backlog);
    ledger_move(into, &backlog->ledger, &h->pen);
}

void harvest_lazily(struct harvester *h, const struct snapshot *s, const struct code *code,
                    struct backlog *backlog) {
    if (!code->parent || h->config->context_limit) {
        harvest(h, s, code, &(struct slot_memory){0}, true, &backlog->ledger);
        return;
    }
    if (backlog->code != code->parent) {
        take_inherited(h, backlog);
        backlog->code = code->parent;
        backlog->code->references++;
    }
    add_saturating(extend(&backlog->slots, code->inherited_slots), s->slots.items,
                   code->inherited_slots);
    struct pass pass = start_pass(h, s, code, &h->runs);
    pass.bank = s->banks.items; /* the image's own layer */
    pen_open(&h->pen, &backlog->ledger);
    take_bank(&pass);
    pen_close(&h->pen);

    int64_t *runs = extend(&backlog->runs, code->fragments.base);
    for (size_t i = 0; i < pass.bank->step_count; i++) {
        uint32_t fragment = pass.bank->steps[i].fragment;
        if (fragment < code->fragments.base) {
            runs[fragment] += pass.runs[fragment];
            pass.runs[fragment] = 0;
        }
    }
}

void harvest(struct harvester *h, const struct snapshot *s, const struct code *code,
             struct slot_memory *seen, bool is_last, struct ledger *into) {
    struct pass pass = start_pass(h, s, code, &h->runs);
    pass.is_last = is_last;
    pass.seen = is_last && !seen->slots.count ? NULL : extend(&seen->slots, s->slots.count);
    pass.owed_slot = seen->held_slot_plus_one - 1;
    pass.held_slot =
        seen->holds_back_call && s->open.count ? s->open.items[s->open.count - 1].slot : NO_SLOT;
    seen->held_slot_plus_one = pass.held_slot + 1;
    seen->holds_back_call = false;

    pen_open(&h->pen, into);
    pass.tree = h->config->context_limit ? contexts_open(h, s, code) : NULL;
    pass.pen = pass.tree ? &h->context_pen : &h->pen;
    /* After an earlier harvest, even a slot that is zero may have changed. */
    bool skips_zeros = pass.tree && !pass.seen;
    struct agenda agenda =
        skips_zeros ? agenda_make(s, code, ARC_SLOT_EVENTS + pass.columns) : (struct agenda){0};
    for (size_t i = 0; i < s->banks.count; i++) {
        pass.bank = &s->banks.items[i];
        if (skips_zeros)
            take_due_steps(&pass, &agenda);
        else
            take_bank(&pass);
        if (pass.tree)
            contexts_advance(pass.tree);
    }
    agenda_free(&agenda);
    if (pass.tree)
        contexts_close(pass.tree);
    pen_close(&h->pen);
}
