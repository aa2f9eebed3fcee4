#include "views/run/findings.h"

#include "base/order/priority_queue.h"
#include "cpu/arithmetic.h"
#include "views/source/lines.h"
#include "views/state.h"

/* docs/reports/loops.md states these. */
enum { LARGE_PERCENT = 20, LEAST_INSTRUCTIONS = 1000000, MANY_TIMES = 1000, LONG_TRIP = 8 };

struct finding_search {
    struct view *v; /* of instructions */
    const struct analysis *a;
    size_t event;
    const struct machine_code *machine;
    index_list holders; /* the costliest of those in the user's objects, by cost */
    VEC(struct finding) found;
};

bool view_has_findings(const struct view *v) {
    const struct analysis *a = view_analysis(v, NEW);
    int event = control_flow_event(a->profile);
    return event >= 0 && !a->is_filtered && !subject_is_comparison(v->subject) &&
           a->profile->events[event].self == ACCURACY_EXACT;
}

static bool is_large(const struct finding_search *f, int64_t cost) {
    return cost >= LEAST_INSTRUCTIONS && view_reaches(f->v, NEW, cost, LARGE_PERCENT);
}

static void add_finding(struct finding_search *f, struct finding finding) {
    finding.percent = view_percent(f->v, NEW, finding.cost);
    if (is_large(f, finding.cost))
        VEC_PUSH(&f->found, finding);
}

static int64_t holder_cost(const struct finding_search *f, uint32_t holder) {
    return f->a->nodes.items[holder].self_with_inlined[f->event];
}

/* Unoptimised C++ and Rust spend their time in many small templates of the standard library. */
static void choose_holders(struct finding_search *f) {
    enum { MOST_HOLDERS = 64 };
    static const double LEAST_PERCENT = 0.25;
    struct priority_queue costliest = {0};
    for (uint32_t holder = 0; holder < f->a->holder_count; holder++)
        if (view_reaches(f->v, NEW, holder_cost(f, holder), LEAST_PERCENT) &&
            (f->v->subject->functions.items[holder].is_mine ||
             ownership_covers(&f->v->subject->options.ownership, "",
                              f->a->nodes.items[holder].object)))
            priority_queue_push(&costliest, holder_cost(f, holder), holder);
    while (costliest.count && f->holders.count < MOST_HOLDERS)
        VEC_PUSH(&f->holders, priority_queue_pop(&costliest).item);
    VEC_FREE(&costliest);
}

struct stack_use {
    const struct place *place; /* any of the holder's */
    bool spills;               /* much of its work is on the stack */
    bool spills_to_frame;      /* by the frame pointer, and though it has registers to spare */
};

static struct code_bytes code_at(const struct finding_search *f, const struct place *place) {
    object_id object = profile_func(f->a->profile, place->func)->object;
    return f->machine->read(f->machine->context, object, place->address);
}

static struct stack_use survey_stack_use(const struct finding_search *f, uint32_t holder) {
    enum { SPILLS_ONE_IN = 5, SUSPECT_ONE_IN = 16 };
    const struct profile *p = f->a->profile;
    const struct buckets *rows = &subject_code_rows(f->v->subject)->self;
    const struct place *place = NULL;
    int64_t by_stack = 0, by_frame = 0;
    unsigned all_uses = 0;
    for (size_t i = 0; i < buckets_size(rows, holder); i++) {
        uint32_t row = buckets_items(rows, holder)[i];
        const struct self_key *key = table_key(&p->self, row);
        int64_t runs =
            analysis_has_unit(f->a, key->unit) ? table_values(&p->self, row)[f->event] : 0;
        place = &key->place;
        unsigned uses = instruction_facts(code_at(f, place)).uses;
        all_uses |= uses;
        by_stack += uses & USES_STACK_SLOT ? runs : 0;
        by_frame += uses & USES_FRAME_SLOT ? runs : 0;
    }
    int64_t much = holder_cost(f, holder) / SPILLS_ONE_IN + 1;
    by_frame = all_uses & SETS_FRAME_POINTER ? by_frame : 0;
    return (struct stack_use){place,
                              by_stack + by_frame > holder_cost(f, holder) / SUSPECT_ONE_IN &&
                                  (by_frame || by_stack >= much),
                              by_frame >= much && !(all_uses & USES_LAST_REGISTERS)};
}

/* Debug information can be slow to open, so the machine code has to give cause first. */
static void find_unoptimised(struct finding_search *f) {
    enum { ENOUGH_HOLDERS = 12 }; /* each takes a walk through its compilation unit */
    struct stack_use *uses = xcalloc(f->holders.count, sizeof *uses);
    int64_t suspect = 0;
    for (size_t i = 0; i < f->holders.count; i++)
        suspect += holder_cost(f, f->holders.items[i]);
    for (size_t i = 0; i < f->holders.count && is_large(f, suspect); i++) {
        uses[i] = survey_stack_use(f, f->holders.items[i]);
        suspect -= uses[i].spills ? 0 : holder_cost(f, f->holders.items[i]);
    }
    struct finding proven = {.kind = FINDING_UNOPTIMISED}, seen = {.kind = FINDING_ALL_ON_STACK};
    for (size_t i = 0; i < f->holders.count && is_large(f, suspect); i++) {
        if (!uses[i].spills || (i >= ENOUGH_HOLDERS && is_large(f, proven.cost)))
            continue;
        bool is_optimised = false;
        bool is_known = f->machine->judge_optimisation(
            f->machine->context, profile_func(f->a->profile, uses[i].place->func)->object,
            uses[i].place->address, &is_optimised);
        struct finding *finding = is_known ? &proven : &seen;
        if (is_known ? is_optimised : !uses[i].spills_to_frame)
            continue;
        finding->function = finding->cost ? finding->function : f->holders.items[i];
        finding->cost += holder_cost(f, f->holders.items[i]);
    }
    add_finding(f, is_large(f, proven.cost) ? proven : seen);
    free(uses);
}

/* All zero where the code cannot be read. */
static struct arithmetic arithmetic_at(const struct finding_search *f, const struct place *place) {
    return instruction_arithmetic(code_at(f, place));
}

/* A turn of such a loop does many of the source's, so that few turns do not make it a short one. */
static bool may_be_widened(const struct finding_search *f, const struct loop_row *loop) {
    bool is_widened = loop->copy_count > 1;
    for (size_t i = 0; i < loop->instruction_count && !is_widened; i++) {
        struct arithmetic work = arithmetic_at(f, loop->instructions[i].place);
        is_widened = !work.length || work.is_vector;
    }
    return is_widened;
}

/* The loop's floating-point operations, if they are all scalar and a fair part of its work. */
static int64_t count_scalar_operations(const struct finding_search *f, const struct loop_row *loop,
                                       int64_t cost) {
    enum { ARITHMETIC_ONE_IN = 8 };
    int64_t runs = 0, operations = 0;
    for (const struct loop_instruction *at = loop->instructions;
         at < loop->instructions + loop->instruction_count; at++) {
        struct arithmetic work = arithmetic_at(f, at->place);
        if (!work.length || work.vector_bits)
            return 0;
        runs = saturated_sum(runs, work.operations ? at->count : 0);
        for (size_t i = 0; i < work.operations; i++)
            operations = saturated_sum(operations, at->count);
    }
    return runs >= cost / ARITHMETIC_ONE_IN ? operations : 0;
}

/* Where inner loops or calls do much of the work, the loop's own instructions prove nothing. */
static void judge_loop(struct finding_search *f, uint32_t id) {
    struct loop_row loop = view_loop(f->v, id);
    struct costs costs = view_loop_costs(f->v, id);
    struct finding finding = {
        .cost = costs.self.value, .function = loop.function, .at = loop.at, .turns = loop.turns};
    if (!is_large(f, finding.cost) || !f->v->subject->functions.items[loop.function].is_mine ||
        view_loop_self_with_inner(f->v, id).value != finding.cost ||
        costs.inclusive.value / 2 > finding.cost || !loop.turns.trips.is_known)
        return;
    int64_t trips = loop.turns.trips.rounded;
    if ((trips == 2 || trips == 3) && !loop.turns.trips.estimated &&
        loop.turns.entries.value >= MANY_TIMES && !may_be_widened(f, &loop)) {
        finding.kind = FINDING_SHORT_LOOP;
        add_finding(f, finding);
    } else if (trips >= LONG_TRIP &&
               (finding.count = count_scalar_operations(f, &loop, finding.cost))) {
        finding.kind = FINDING_SCALAR_LOOP;
        add_finding(f, finding);
    }
}

static void find_loops(struct finding_search *f) {
    for (size_t i = 0; i < f->holders.count && is_large(f, holder_cost(f, f->holders.items[i]));
         i++) {
        index_list loops = view_loops_held_by(f->v, f->holders.items[i]);
        for (size_t n = 0; n < loops.count; n++)
            judge_loop(f, loops.items[n]);
        VEC_FREE(&loops);
    }
}

struct library_call {
    struct level at; /* the nearest line of the user's, through inlining */
    uint32_t callee;
};

enum { CALL_COUNT, CALL_COST, CALL_WIDTH };

/* Calls that may lie within each other are left out, as their costs do not add up. */
static struct table sum_library_calls(const struct finding_search *f) {
    const struct analysis *a = f->a;
    const struct owner *owner = f->v->subject->state->owners[NEW];
    struct table sums = table_make(sizeof(struct library_call), CALL_WIDTH);
    struct level levels[MAX_LEVELS];
    for (size_t row = 0; row < a->calls.count; row++) {
        const struct site *call = site_at(&a->calls, row);
        uint32_t callee = holder_of(a, call->callee);
        const struct node *node = &a->nodes.items[callee];
        if (owner->is_mine[callee] || !is_large(f, node->cost.inclusive[f->event]) ||
            (node->recursive && a->nodes.items[holder_of(a, call->func)].recursive))
            continue;
        size_t count = analysis_levels(a, call, levels), level = 0;
        while (level < count && !owner_has_level(owner, a, call->func, &levels[level]))
            level++;
        if (level == count)
            continue;
        uint32_t sum = table_intern(&sums, &(struct library_call){levels[level], callee});
        int64_t *values = table_values(&sums, sum);
        values[CALL_COUNT] =
            saturated_sum(values[CALL_COUNT], table_values(&a->calls, row)[ARC_CALLS]);
        values[CALL_COST] = saturated_sum(values[CALL_COST],
                                          table_values(&a->calls, row)[ARC_INCLUSIVE + f->event]);
    }
    return sums;
}

/* A library that calls back may spend the cost in the user's own code. */
static bool stays_in_library(const struct finding_search *f, const struct finding *call) {
    enum { CALLED_BACK_ONE_IN = 4 };
    struct query query = f->v->query;
    query.my_code = true;
    struct view *mine = view_open(f->v->subject, &query);
    int64_t charged = view_line(mine, call->function, call->at).self.value;
    view_close(mine);
    return charged >= call->cost - call->cost / CALLED_BACK_ONE_IN;
}

static void find_repeated_calls(struct finding_search *f) {
    struct table sums = sum_library_calls(f);
    for (size_t row = 0; row < sums.count; row++) {
        const struct library_call *call = table_key(&sums, row);
        struct finding finding = {
            FINDING_REPEATED_CALL,     table_values(&sums, row)[CALL_COST],
            .function = call->at.node, .at = {call->at.file, call->at.line},
            .callee = call->callee,    .count = table_values(&sums, row)[CALL_COUNT]};
        if (finding.count >= MANY_TIMES && is_large(f, finding.cost) &&
            finding.cost <= f->a->nodes.items[call->callee].cost.inclusive[f->event] &&
            stays_in_library(f, &finding))
            add_finding(f, finding);
    }
    table_free(&sums);
}

static int compare_findings(const void *left, const void *right) {
    const struct finding *l = left, *r = right;
    int order = COMPARE(r->cost, l->cost);
    order = order ? order : COMPARE(l->function, r->function);
    return order ? order : COMPARE(l->at.line, r->at.line);
}

size_t view_findings(struct view *v, const struct machine_code *machine, struct finding *findings) {
    if (!view_has_findings(v))
        return 0;
    struct query query = v->query;
    query.event = (size_t)subject_find_event(v->subject, "Ir");
    query.my_code = false;
    struct finding_search f = {view_open(v->subject, &query), view_analysis(v, NEW), query.event,
                               .machine = machine};
    choose_holders(&f);
    find_unoptimised(&f);
    /* The loops of unoptimised code will be other loops once it is built well. */
    if (!f.found.count)
        find_loops(&f);
    if (f.a->profile->events[f.event].inclusive == ACCURACY_EXACT)
        find_repeated_calls(&f);
    VEC_SORT(&f.found, compare_findings);
    size_t count = MIN(f.found.count, MAX_FINDINGS);
    for (size_t i = 0; i < count; i++)
        findings[i] = f.found.items[i];
    VEC_FREE(&f.found);
    VEC_FREE(&f.holders);
    view_close(f.v);
    return count;
}
