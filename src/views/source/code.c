#include "views/source/code.h"

#include "analysis/graph/flow.h"
#include "base/order/priority_queue.h"
#include "views/state.h"

enum fact_kind { FACT_COST, FACT_JUMP, FACT_CALL };

/* A row of the profile's `self`, `jumps` or `arcs`, which all start with their place. */
struct code_fact {
    const struct place *place;
    const int64_t *values;
    enum fact_kind kind;
    uint64_t other; /* a jump's target, or the node that is called */
};

struct code_lister {
    struct view *v;
    const struct analysis *a;
    size_t event;
    const struct machine_code *machine;
    struct code_listing *code;
    VEC(struct code_fact) facts; /* by address, kind and `other` */
    struct call_sites call_sites;
    uint64_t next; /* the address after the last row; 0 if unknown */
};

bool view_has_code(const struct view *v) {
    return view_analysis(v, NEW)->profile->flags & PROFILE_HAS_ADDRESSES;
}

index_list view_code_holders(struct view *v, uint32_t function) {
    struct node_list list = subject_nodes_of(v->subject, NEW, function);
    struct table costs = table_make(sizeof(uint32_t), 1), seen = table_make(sizeof(uint32_t), 0);
    for (size_t i = 0; i < list.count; i++)
        code_cost_by_holder(view_analysis(v, NEW), list.nodes[i], v->event->index[NEW], &costs);
    struct priority_queue costliest = {0};
    for (size_t row = 0; row < costs.count; row++)
        priority_queue_push(&costliest, *table_values(&costs, row),
                            *(const uint32_t *)table_key(&costs, row));
    index_list holders = {0};
    while (costliest.count) {
        uint32_t holder = subject_function_of(v->subject, NEW, priority_queue_pop(&costliest).item);
        if (table_add_new(&seen, &holder))
            VEC_PUSH(&holders, holder);
    }
    VEC_FREE(&costliest);
    table_free(&costs);
    table_free(&seen);
    return holders;
}

static int compare_holders(const void *left, const void *right, void *view) {
    struct view *v = view;
    uint32_t l = *(const uint32_t *)left, r = *(const uint32_t *)right;
    int order =
        COMPARE(v->subject->functions.items[r].is_mine, v->subject->functions.items[l].is_mine);
    order = order ? order
                  : COMPARE(view_self_with_inlined(v, r).value, view_self_with_inlined(v, l).value);
    return order ? order : COMPARE(l, r);
}

index_list view_costly_code(struct view *v, const index_list *functions, double percent) {
    bool *is_wanted = xcalloc(v->subject->functions.count, sizeof *is_wanted);
    for (size_t i = 0; functions && i < functions->count; i++) {
        index_list holders = view_code_holders(v, functions->items[i]);
        for (size_t n = 0; n < holders.count; n++)
            is_wanted[holders.items[n]] = true;
        VEC_FREE(&holders);
    }
    index_list listed = {0};
    for (uint32_t i = 0; i < v->subject->functions.count; i++)
        if (functions ? is_wanted[i]
                      : !v->subject->functions.items[i].inlined &&
                            view_reaches(v, NEW, view_self_with_inlined(v, i).value, percent))
            VEC_PUSH(&listed, i);
    free(is_wanted);
    VEC_SORT_WITH(&listed, compare_holders, v);
    return listed;
}

static int compare_facts(const void *left, const void *right) {
    const struct code_fact *l = left, *r = right;
    int order = COMPARE(l->place->address, r->place->address);
    order = order ? order : COMPARE(l->kind, r->kind);
    order = order ? order : COMPARE(l->other, r->other);
    return order ? order : COMPARE(l->place, r->place);
}

static void gather_facts(struct code_lister *l, uint32_t holder) {
    const struct profile *p = l->a->profile;
    const struct code_rows *rows = subject_code_rows(l->v->subject);
    l->facts.count = 0;
    for (size_t i = 0; i < buckets_size(&rows->self, holder); i++) {
        uint32_t row = buckets_items(&rows->self, holder)[i];
        const struct self_key *key = table_key(&p->self, row);
        if (analysis_has_unit(l->a, key->unit))
            VEC_PUSH(&l->facts,
                     (struct code_fact){&key->place, table_values(&p->self, row), FACT_COST, 0});
    }
    for (size_t i = 0; i < buckets_size(&rows->jumps, holder); i++) {
        uint32_t row = buckets_items(&rows->jumps, holder)[i];
        const struct jump_key *key = table_key(&p->jumps, row);
        if (analysis_has_unit(l->a, key->unit))
            VEC_PUSH(&l->facts, (struct code_fact){&key->from, table_values(&p->jumps, row),
                                                   FACT_JUMP, key->to.address});
    }
    for (size_t i = 0; i < buckets_size(&rows->arcs, holder); i++) {
        uint32_t row = buckets_items(&rows->arcs, holder)[i];
        const struct arc_key *key = table_key(&p->arcs, row);
        /* Samples know a call by its line alone. */
        if (key->site.address && analysis_has_unit(l->a, key->unit))
            VEC_PUSH(&l->facts, (struct code_fact){&key->site, table_values(&p->arcs, row),
                                                   FACT_CALL, holder_of(l->a, key->callee)});
    }
    VEC_SORT(&l->facts, compare_facts);
}

/* What the view's filters keep of a row's value. An `event` of -1 stands for the calls. */
static struct figure kept_of(const struct code_lister *l, const struct code_fact *fact, int event) {
    const struct arc_key *arc = fact->kind == FACT_CALL ? (const void *)fact->place : NULL;
    struct kept_part part = filter_effect_on(view_filter_effect(l->v, NEW), fact->place,
                                             arc ? &arc->callee : NULL, event);
    int64_t value = fact->values[arc ? ARC_INCLUSIVE + event : event];
    return (struct figure){scaled(value, part.kept, part.whole), value && part.estimated};
}

static struct code_bytes code_at(const struct code_lister *l, object_id object, uint64_t address) {
    return l->machine ? l->machine->read(l->machine->context, object, address)
                      : (struct code_bytes){.address = address};
}

static const char *text_of(struct code_lister *l, struct code_bytes code) {
    if (!l->machine)
        return "?";
    struct disassembled instruction = disassemble(code, l->machine->is_intel);
    l->code->missing = instruction.why ? instruction.why : l->code->missing;
    return arena_strdup(&l->code->arena, instruction.text);
}

static struct code_row start_row(struct code_lister *l, struct code_bytes code) {
    struct instruction_facts instruction = instruction_facts(code);
    uint64_t address = code.address;
    struct code_row row = {address,
                           text_of(l, code),
                           .after_gap = l->next && l->next != address,
                           .first_level = (uint32_t)l->code->levels.count,
                           .first_call = (uint32_t)l->code->calls.count,
                           .target = instruction.target,
                           .is_conditional = instruction.is_branch,
                           .executed = -1,
                           .taken = -1};
    l->next = instruction.length ? address + instruction.length : 0;
    return row;
}

/* A short stretch without cost is listed too, so that a sampled loop reads whole. */
static void bridge_gap(struct code_lister *l, object_id object, uint64_t address) {
    enum { LONGEST_BRIDGE = 48 };
    while (l->next && l->next < address && address - l->next <= LONGEST_BRIDGE) {
        struct code_bytes idle = code_at(l, object, l->next);
        size_t length = instruction_facts(idle).length;
        if (!length || l->next + length > address)
            return;
        struct code_row row = start_row(l, idle);
        row.is_idle = true;
        VEC_PUSH(&l->code->rows, row);
    }
}

static void add_levels(struct code_lister *l, struct code_row *row, const struct place *place) {
    struct level levels[MAX_LEVELS];
    row->level_count = (uint32_t)analysis_levels(
        l->a, &(struct site){place->func, place->frame, place->file, place->line, {0}}, levels);
    for (const struct level *level = levels; level < levels + row->level_count; level++)
        VEC_PUSH(&l->code->levels,
                 (struct code_level){subject_function_of(l->v->subject, NEW, level->node),
                                     {level->file, level->line}});
}

/* `facts` are one instruction's calls of one node. */
static void add_call(struct code_lister *l, const struct code_fact *facts, size_t count) {
    const struct place *at = facts->place;
    uint32_t callee = (uint32_t)facts->other;
    struct costs costs = {.is_there = true};
    for (size_t i = 0; i < count; i++) {
        costs.inclusive = figure_sum(costs.inclusive, kept_of(l, &facts[i], (int)l->event));
        costs.calls = figure_sum(costs.calls, kept_of(l, &facts[i], -1));
    }
    if (l->a->is_filtered && !costs.inclusive.value && !costs.calls.value)
        return;
    costs.inclusive.estimated |=
        call_sites_bound(&l->call_sites, at, callee, l->event, &costs.inclusive.value);
    costs.calls = l->a->nodes.items[callee].calls < 0 ? NO_COSTS.calls : costs.calls;
    VEC_PUSH(&l->code->calls,
             (struct code_call){subject_function_of(l->v->subject, NEW, callee), costs});
}

static int compare_calls(const void *left, const void *right) {
    const struct code_call *l = left, *r = right;
    int order = COMPARE(llabs(r->costs.inclusive.value), llabs(l->costs.inclusive.value));
    return order ? order : COMPARE(l->callee, r->callee);
}

/* A branch that was never taken has no jump, and one that leaves the function is a call. */
static void count_jumps(const struct code_lister *l, struct code_row *row,
                        const struct code_fact *facts, size_t count) {
    const struct profile *p = l->a->profile;
    int instructions = profile_find_event(p, "Ir");
    int64_t sums[FACT_CALL + 1] = {0}, executed = 0, to_target = 0, most = 0;
    bool is_whole = true, has_jumps = false;
    for (const struct code_fact *fact = facts; fact < facts + count; fact++) {
        if (fact->kind == FACT_COST && instructions >= 0) {
            sums[FACT_COST] += fact->values[instructions];
            is_whole &= kept_of(l, fact, instructions).value == fact->values[instructions];
        } else if (fact->kind == FACT_CALL) {
            sums[FACT_CALL] += fact->values[ARC_CALLS];
        } else if (fact->kind == FACT_JUMP) {
            bool is_same_target = has_jumps && fact[-1].other == fact->other;
            to_target = saturated_sum(is_same_target ? to_target : 0, fact->values[JUMP_TAKEN]);
            row->target = to_target > most ? fact->other : row->target;
            most = MAX(most, to_target);
            row->is_conditional |=
                ((const struct jump_key *)(const void *)fact->place)->is_conditional;
            sums[FACT_JUMP] = saturated_sum(sums[FACT_JUMP], fact->values[JUMP_TAKEN]);
            executed = saturated_sum(executed, fact->values[JUMP_EXECUTED]);
            has_jumps = true;
        }
    }
    if (!is_whole || !p->jumps.count || !(has_jumps || (row->is_conditional && instructions >= 0)))
        return;
    row->executed = instructions >= 0 ? sums[FACT_COST] : executed;
    row->taken = sums[has_jumps ? FACT_JUMP : FACT_CALL];
}

static void add_instruction(struct code_lister *l, const struct code_fact *facts, size_t count) {
    object_id object = profile_func(l->a->profile, facts->place->func)->object;
    bridge_gap(l, object, facts->place->address);
    struct code_row row = start_row(l, code_at(l, object, facts->place->address));
    add_levels(l, &row, facts->place);
    count_jumps(l, &row, facts, count);
    for (size_t at = 0, end = 0; at < count; at = end) {
        while (end < count && facts[end].kind == facts[at].kind &&
               facts[end].other == facts[at].other)
            end++;
        for (size_t i = at; facts[at].kind == FACT_COST && i < end; i++)
            row.self = figure_sum(row.self, kept_of(l, &facts[i], (int)l->event));
        if (facts[at].kind == FACT_CALL)
            add_call(l, facts + at, end - at);
    }
    row.self.estimated |= l->a->profile->events[l->event].self == ACCURACY_ESTIMATED;
    row.call_count = (uint32_t)l->code->calls.count - row.first_call;
    if (row.call_count > 1)
        qsort(l->code->calls.items + row.first_call, row.call_count, sizeof(struct code_call),
              compare_calls);
    VEC_PUSH(&l->code->rows, row);
}

static int compare_with_row(const void *address, const void *row) {
    return COMPARE(*(const uint64_t *)address, ((const struct code_row *)row)->address);
}

static void mark_loops(struct view *v, struct code_listing *code) {
    index_list loops = view_loops_held_by(v, code->function);
    for (size_t i = 0; code->rows.count && i < loops.count; i++) {
        struct loop_row loop = view_loop(v, loops.items[i]);
        for (size_t copy = 0; copy < loop.copy_count; copy++) {
            struct code_row *head = bsearch(&loop.copies[copy].address, code->rows.items,
                                            code->rows.count, sizeof *head, compare_with_row);
            if (head)
                head->loop = loop_mark_copy(&loop, copy);
        }
    }
    VEC_FREE(&loops);
}

static int64_t heat_of(const struct code_listing *code, const struct code_row *row) {
    int64_t call =
        row->call_count ? llabs(code->calls.items[row->first_call].costs.inclusive.value) : 0;
    return saturated_sum(llabs(row->self.value), call);
}

bool code_is_hotter(const struct code_listing *code, const struct code_row *row,
                    const struct code_row *than) {
    return heat_of(code, row) > heat_of(code, than);
}

struct code_listing view_code(struct view *v, uint32_t function,
                              const struct machine_code *machine) {
    enum { HOT_ONE_IN = 50 };
    struct code_listing code = {.function = function};
    struct code_lister l = {v, view_analysis(v, NEW), v->event->index[NEW], machine, .code = &code};
    struct node_list list = subject_nodes_of(v->subject, NEW, function);
    for (size_t i = 0; view_has_code(v) && i < list.count; i++) {
        if (list.nodes[i] >= l.a->holder_count || !l.a->nodes.items[list.nodes[i]].ran)
            continue;
        gather_facts(&l, list.nodes[i]);
        l.call_sites = call_sites_index(l.a, list.nodes[i]);
        const struct code_fact *facts = l.facts.items;
        for (size_t at = 0, end = 0; at < l.facts.count; at = end) {
            while (end < l.facts.count && facts[end].place->address == facts[at].place->address)
                end++;
            add_instruction(&l, facts + at, end - at);
        }
        call_sites_free(&l.call_sites);
    }
    mark_loops(v, &code);
    for (size_t i = 1; i < code.rows.count; i++)
        if (code_is_hotter(&code, &code.rows.items[i], &code.rows.items[code.hottest]))
            code.hottest = i;
    for (size_t i = 0; i < code.rows.count; i++)
        code.rows.items[i].is_hot = heat_of(&code, &code.rows.items[i]) >
                                    heat_of(&code, &code.rows.items[code.hottest]) / HOT_ONE_IN;
    VEC_FREE(&l.facts);
    return code;
}

double code_taken_percent(const struct code_row *row) {
    double percent = 100 * (double)row->taken / (double)row->executed;
    return row->taken < row->executed ? MIN(percent, 99.9) : percent;
}

void code_free(struct code_listing *code) {
    VEC_FREE(&code->rows);
    VEC_FREE(&code->levels);
    VEC_FREE(&code->calls);
    arena_free(&code->arena);
}
