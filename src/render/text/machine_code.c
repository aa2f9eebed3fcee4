/* Costs beside machine code. */
#include "render/text/listing.h"

#include "base/heap.h"
#include "base/text.h"

#include <inttypes.h>

enum fact_kind { FACT_COST, FACT_JUMP, FACT_CALL };

/* A row of the profile's `self`, `jumps` or `arcs`, which all start with their place. */
struct code_fact {
    const struct place *place;
    const int64_t *values;
    enum fact_kind kind;
    uint32_t host, callee;
    bool is_conditional;
};

struct disassembler {
    struct view *v;
    const struct machine_code *code;
    VEC(struct code_fact) facts; /* by host, address, kind and callee */

    /* Of the function at hand. */
    const struct node *node;
    object_id object;
    struct grid grid;
    const char *missing; /* why there is no code */
    uint64_t next;       /* the address after the last instruction shown; 0 if unknown */
    struct place shown;  /* whose source line was shown last */
};

/* Which symbols' code to list, in order: the ranks are by host node, from 1. */
static uint32_t *rank_hosts(const struct view *v, const struct listing_options *options) {
    const struct analysis *a = v->a;
    bool *wanted = xcalloc(a->nodes.count, sizeof *wanted);
    for (size_t row = 0; row < a->sites.count; row++) {
        struct level levels[MAX_LEVELS];
        size_t count = analysis_levels(a, table_key(&a->sites, row), levels);
        uint32_t host = levels[count - 1].node;
        wanted[host] |= !options->chosen &&
                        view_reaches(v, view_node(v, host)->self_with_inlined[v->events[0]]);
        while (options->chosen && count--)
            wanted[host] |= options->chosen[levels[count].node];
    }
    uint32_t *ranks = xcalloc(a->nodes.count, sizeof *ranks), rank = 0;
    for (int mine = 1; mine >= 0; mine--) {
        struct heap hosts = {0};
        for (uint32_t i = 0; i < a->nodes.count; i++) {
            const struct node *node = view_node(v, i);
            if (wanted[i] && ownership_covers(v->ownership, node->file, node->object) == mine)
                heap_push(&hosts, node->self_with_inlined[v->events[0]], i);
        }
        while (hosts.count && rank < options->top)
            ranks[heap_pop(&hosts).item] = ++rank;
        VEC_FREE(&hosts);
    }
    free(wanted);
    return ranks;
}

static void add_fact(struct disassembler *d, const uint32_t *ranks, unit_id unit,
                     struct code_fact fact) {
    fact.host = d->v->a->node_of_func[fact.place->func.index];
    if (analysis_has_unit(d->v->a, unit) && fact.host != NO_NODE && ranks[fact.host])
        VEC_PUSH(&d->facts, fact);
}

static int compare_facts(const void *left, const void *right, void *ranks) {
    const struct code_fact *l = left, *r = right;
    int order = COMPARE(((uint32_t *)ranks)[l->host], ((uint32_t *)ranks)[r->host]);
    order = order ? order : COMPARE(l->place->address, r->place->address);
    order = order ? order : COMPARE(l->kind, r->kind);
    return order ? order : COMPARE(l->callee, r->callee);
}

static void gather_facts(struct disassembler *d, uint32_t *ranks) {
    const struct profile *p = d->v->a->profile;
    for (size_t row = 0; row < p->self.count; row++) {
        const struct self_key *key = table_key(&p->self, row);
        add_fact(d, ranks, key->unit,
                 (struct code_fact){&key->place, table_values(&p->self, row), .kind = FACT_COST});
    }
    for (size_t row = 0; row < p->jumps.count; row++) {
        const struct jump_key *key = table_key(&p->jumps, row);
        add_fact(d, ranks, key->unit,
                 (struct code_fact){&key->from, table_values(&p->jumps, row), FACT_JUMP,
                                    .is_conditional = key->is_conditional});
    }
    for (size_t row = 0; row < p->arcs.count; row++) {
        const struct arc_key *key = table_key(&p->arcs, row);
        add_fact(d, ranks, key->unit,
                 (struct code_fact){&key->site, table_values(&p->arcs, row), FACT_CALL,
                                    .callee = d->v->a->node_of_func[key->callee.index]});
    }
    VEC_SORT_WITH(&d->facts, compare_facts, ranks);
}

static struct instruction decode(struct disassembler *d, uint64_t address) {
    return disassemble(d->code, d->object, address, &d->missing);
}

/* What is known of one instruction. */
struct tallies {
    int64_t self[PROFILE_MAX_EVENTS];
    int64_t executed, taken;
    bool is_conditional;
};

static void put_branch(struct disassembler *d, const struct tallies *t) {
    struct grid *grid = &d->grid;
    struct cell cell = {0};
    if (t && t->is_conditional && t->executed) {
        cell = grid_number(grid, t->taken);
        cell.raw = cell.text;
        double percent = 100 * (double)t->taken / (double)t->executed;
        cell.text = grid_printf(grid, "%s (%.1f%%)", cell.raw,
                                t->taken < t->executed ? MIN(percent, 99.9) : percent);
    }
    grid_put(grid, (struct column){.title = "taken", .key = "taken"}, cell);
}

static void put_code(struct disassembler *d, const struct place *place, const struct tallies *t,
                     struct cell text) {
    struct grid *grid = &d->grid;
    grid_put(grid, (struct column){"address", "address", COLUMN_FIXED, 0},
             (struct cell){.text = place ? grid_printf(grid, "%" PRIx64, place->address) : NULL,
                           .tone = TONE_DIM});
    grid_put(grid, (struct column){"instruction", "instruction", COLUMN_SOURCE, 0}, text);
    put_branch(d, t);
    if (!page_is_for_people(d->v->page) && place) {
        view_put_function(grid, d->node, NULL);
        view_put_place(d->v, grid, (struct column){0}, view_text(d->v, place->file), place->line,
                       "");
    }
    grid_end_row(grid);
}

/* A short stretch without cost is shown too, so that the code reads whole. */
static void bridge_gap(struct disassembler *d, uint64_t address) {
    enum { LONGEST_BRIDGE = 32 };
    if (!d->next || d->next == address || !page_is_for_people(d->v->page))
        return;
    bool is_short = d->next < address && address - d->next <= LONGEST_BRIDGE;
    while (is_short && d->next < address) {
        struct instruction idle = decode(d, d->next);
        if (!idle.length || d->next + idle.length > address)
            break;
        listing_put_costs(d->v, &d->grid, NULL, NULL, 0);
        put_code(d, &(struct place){.address = d->next}, NULL,
                 (struct cell){.text = idle.text, .tone = TONE_DIM});
        d->next += idle.length;
    }
    if (d->next != address)
        grid_note(&d->grid, TONE_DIM, "...");
}

static void note_line(struct disassembler *d, const struct place *place) {
    if (!place->line || (place->line == d->shown.line && place->file.index == d->shown.file.index))
        return;
    d->shown = *place;
    struct buffer text = {0};
    const struct source *source = sources_find(d->v->sources, place->file);
    if (!source->is_newer)
        source_append_line(&text, source, place->line);
    const char *code = buffer_text(&text);
    grid_note(&d->grid, TONE_GREEN,
              grid_printf(&d->grid, "%s:%u%s%s", text_base_name(view_text(d->v, place->file)),
                          place->line, *code ? "  " : "", code + strspn(code, " ")));
    buffer_free(&text);
}

/* Under recursion the raw sum counts too much, so it is bounded by the callee's own figure. */
static void put_call(struct disassembler *d, const struct code_fact *facts, size_t count) {
    const struct analysis *a = d->v->a;
    const struct node *callee = view_node(d->v, facts->callee);
    int64_t sums[ARC_INCLUSIVE + PROFILE_MAX_EVENTS] = {0}, *costs = sums + ARC_INCLUSIVE;
    for (size_t i = 0; i < count; i++)
        costs_add(sums, facts[i].values, ARC_INCLUSIVE + a->event_count);
    event_set estimated = callee->recursive && d->node->recursive ? ~(event_set)0 : 0;
    for (size_t event = 0; event < a->event_count; event++) {
        estimated |= (event_set)(a->profile->events[event].inclusive == ACCURACY_ESTIMATED)
                     << event;
        if (event_set_has(estimated & ~a->with_negatives, event))
            costs[event] = MIN(costs[event], callee->cost.inclusive[event]);
    }
    listing_put_costs(d->v, &d->grid, NULL, costs, estimated);
    put_code(d, NULL, NULL,
             listing_call_cell(&d->grid, callee, callee->calls < 0 ? -1 : sums[ARC_CALLS], 2));
}

static void put_instruction(struct disassembler *d, const struct code_fact *facts, size_t count) {
    const struct profile *p = d->v->a->profile;
    struct tallies t = {0};
    size_t at = 0;
    for (; at < count && facts[at].kind == FACT_COST; at++)
        costs_add(t.self, facts[at].values, p->event_count);
    for (; at < count && facts[at].kind == FACT_JUMP; at++) {
        t.is_conditional |= facts[at].is_conditional;
        t.executed += facts[at].values[JUMP_EXECUTED];
        t.taken += facts[at].values[JUMP_TAKEN];
    }
    bridge_gap(d, facts->place->address);
    note_line(d, facts->place);
    struct instruction instruction = decode(d, facts->place->address);
    /* A branch that was never taken has no jump, and one that leaves the function is a call. */
    int instructions = profile_find_event(p, "Ir");
    if ((instruction.is_branch || t.is_conditional) && p->jumps.count && instructions >= 0) {
        for (size_t i = at; !t.is_conditional && i < count; i++)
            t.taken += facts[i].values[ARC_CALLS];
        t.is_conditional = true;
        t.executed = t.self[instructions];
    }
    listing_put_costs(d->v, &d->grid, t.self, NULL, 0);
    put_code(d, facts->place, &t, (struct cell){.text = instruction.text});
    d->next = instruction.length ? facts->place->address + instruction.length : 0;
    for (size_t end = at; at < count && page_is_for_people(d->v->page); at = end) {
        while (end < count && facts[end].callee == facts[at].callee)
            end++;
        put_call(d, facts + at, end - at);
    }
}

static void write_function(struct disassembler *d, const struct code_fact *facts, size_t count) {
    struct view *v = d->v;
    d->node = view_node(v, facts->host);
    d->object = profile_func(v->a->profile, d->node->func)->object;
    d->grid.aligns_notes = true;
    d->missing = NULL;
    d->next = 0;
    d->shown = (struct place){0};
    for (size_t at = 0, end = 0; at < count; at = end) {
        while (end < count && facts[end].place->address == facts[at].place->address)
            end++;
        put_instruction(d, facts + at, end - at);
    }
    if (!page_is_for_people(v->page))
        return;
    size_t event = v->events[0];
    const char *share =
        grid_percent(&d->grid, d->node->self_with_inlined[event], v->a->totals[event]).text;
    page_heading(v->page, "%s in %s: %s, with what is inlined in it",
                 view_short_name(v, &d->grid.arena, d->node, v->page->width / 2),
                 text_base_name(d->node->object), share ? share : "0");
    if (d->missing)
        page_paragraph(v->page, TONE_YELLOW, "Warning: %s", d->missing);
    grid_finish(&d->grid);
    d->grid = (struct grid){.page = v->page};
}

void listing_machine_code(struct view *v, const struct listing_options *options,
                          const struct machine_code *code) {
    struct disassembler d = {
        .v = v, .code = code, .grid = {.page = v->page, .json_key = "instructions"}};
    uint32_t *ranks = rank_hosts(v, options);
    gather_facts(&d, ranks);
    const struct code_fact *facts = d.facts.items;
    for (size_t at = 0, end = 0; at < d.facts.count; at = end) {
        while (end < d.facts.count && facts[end].host == facts[at].host)
            end++;
        write_function(&d, facts + at, end - at);
    }
    grid_finish(&d.grid);
    if (d.facts.count && !v->a->profile->jumps.count)
        page_paragraph(v->page, TONE_DIM,
                       "This profile does not record how often branches were taken.");
    if (!d.facts.count)
        page_paragraph(v->page, TONE_PLAIN, "No function reaches the threshold; try --all.");
    VEC_FREE(&d.facts);
    free(ranks);
}
