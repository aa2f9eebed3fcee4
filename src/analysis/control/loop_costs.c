#include "analysis/control/loop_costs.h"

#include "analysis/graph/flow.h"
#include "analysis/graph/internal.h"

/* Samples know a call by its line alone. Each line's calls have the loop that made most of them. */
enum { LINE_LOOP, LINE_CALLS, LINE_IS_SPLIT, LINE_WIDTH };

struct loop_charger {
    const struct loop_nest *nest;
    struct filter_effect *effect;
    struct loop_costs costs;
    struct table lines; /* site */
};

static struct loop_tally *tallies_of(const struct loop_costs *costs, size_t loop) {
    return costs->tallies + MIN(loop, costs->loop_count) * costs->a->event_count;
}

static uint32_t loop_at(const struct loop_charger *c, const struct place *place) {
    const struct control_flow *flow = c->nest->flow;
    const struct control_step *step = control_flow_find(flow, place->address);
    return step ? c->nest->loop_of_step[step - flow->steps.items] : NO_LOOP;
}

static void add_tally(struct loop_tally *sum, const struct loop_tally *part) {
    sum->with_inner = saturated_sum(sum->with_inner, part->with_inner);
    sum->raw = saturated_sum(sum->raw, part->raw);
    sum->outermost = saturated_sum(sum->outermost, part->outermost);
    sum->reentrant = saturated_sum(sum->reentrant, part->reentrant);
    sum->outermost_reentrant = saturated_sum(sum->outermost_reentrant, part->outermost_reentrant);
    sum->self_estimated |= part->self_estimated;
    sum->estimated |= part->estimated;
    sum->calls |= part->calls;
}

/* `callee` is NULL for a self cost. */
static void charge(struct loop_charger *c, uint32_t loop, const struct place *place,
                   const func_id *callee, const int64_t *values) {
    const struct analysis *a = c->costs.a;
    const struct recursion *recursion = &a->state->recursion;
    const uint32_t *components = recursion->components.of_node;
    bool reenters = callee && components[holder_of(a, *callee)] == components[c->costs.holder];
    for (size_t event = 0; event < a->event_count; event++) {
        struct kept_part part = filter_effect_on(c->effect, place, callee, (int)event);
        int64_t cost = scaled(values[event], part.kept, part.whole);
        int64_t outermost = recursion->outermost[place->func.index] ? cost : 0;
        bool estimated = values[event] && part.estimated;
        struct loop_tally *tally = &tallies_of(&c->costs, loop)[event];
        tally->self = saturated_sum(tally->self, callee ? 0 : cost);
        add_tally(tally, &(struct loop_tally){0, callee ? 0 : cost, cost, outermost,
                                              reenters ? cost : 0, reenters ? outermost : 0,
                                              estimated && !callee, estimated, callee != NULL});
    }
}

static int64_t *line_of(struct loop_charger *c, const struct arc_key *arc) {
    const struct analysis *a = c->costs.a;
    struct site key = {
        .frame = arc->site.frame, .file = analysis_file(a, arc->site.file), .line = arc->site.line};
    uint32_t row = table_intern(&c->lines, &key);
    return table_values(&c->lines, row);
}

static void charge_arc(struct loop_charger *c, const struct arc_key *arc, const int64_t *values) {
    int64_t *line = line_of(c, arc);
    uint32_t loop = arc->site.address  ? loop_at(c, &arc->site)
                    : line[LINE_CALLS] ? (uint32_t)line[LINE_LOOP]
                                       : NO_LOOP;
    charge(c, loop, &arc->site, &arc->callee, values + ARC_INCLUSIVE);
    if (arc->site.address && values[ARC_CALLS] > 0) {
        line[LINE_IS_SPLIT] |= line[LINE_CALLS] && line[LINE_LOOP] != loop;
        line[LINE_LOOP] = values[ARC_CALLS] > line[LINE_CALLS] ? loop : line[LINE_LOOP];
        line[LINE_CALLS] = MAX(line[LINE_CALLS], values[ARC_CALLS]);
    }
}

/* Marks the events of a call without an address in each loop that has calls on its line. */
static void mark_split_lines(struct loop_charger *c, const uint32_t *rows, size_t count) {
    const struct analysis *a = c->costs.a;
    const struct table *arcs = &a->profile->arcs;
    event_set by_line = 0;
    for (size_t i = 0; i < count; i++) {
        const struct arc_key *arc = table_key(arcs, rows[i]);
        for (size_t event = 0; !arc->site.address && event < a->event_count; event++)
            by_line |= event_set_if(table_values(arcs, rows[i])[ARC_INCLUSIVE + event], event);
    }
    for (size_t i = 0; by_line && i < count; i++) {
        const struct arc_key *arc = table_key(arcs, rows[i]);
        struct loop_tally *tallies = tallies_of(&c->costs, loop_at(c, &arc->site));
        for (size_t event = 0; line_of(c, arc)[LINE_IS_SPLIT] && event < a->event_count; event++)
            tallies[event].estimated |= event_set_has(by_line, event);
    }
}

static void charge_calls(struct loop_charger *c, const uint32_t *rows, size_t count) {
    const struct analysis *a = c->costs.a;
    for (int has_address = 1; has_address >= 0; has_address--)
        for (size_t i = 0; i < count; i++) {
            const struct arc_key *arc = table_key(&a->profile->arcs, rows[i]);
            if ((arc->site.address != 0) == has_address && analysis_has_unit(a, arc->unit) &&
                !control_flow_has_arc(a, arc))
                charge_arc(c, arc, table_values(&a->profile->arcs, rows[i]));
        }
    mark_split_lines(c, rows, count);
}

struct loop_costs loop_costs_tally(const struct loop_nest *nest, struct filter_effect *effect,
                                   const struct code_rows *rows, uint32_t holder,
                                   struct arena *arena) {
    const struct analysis *a = effect->after;
    size_t count = nest->loops.count;
    struct loop_charger c = {
        nest,
        effect,
        {a, holder, arena_alloc(arena, (count + 1) * a->event_count, sizeof(struct loop_tally)),
         count},
        table_make(sizeof(struct site), LINE_WIDTH)};
    for (size_t i = 0; i < buckets_size(&rows->self, holder); i++) {
        uint32_t row = buckets_items(&rows->self, holder)[i];
        const struct self_key *key = table_key(&a->profile->self, row);
        if (analysis_has_unit(a, key->unit))
            charge(&c, loop_at(&c, &key->place), &key->place, NULL,
                   table_values(&a->profile->self, row));
    }
    charge_calls(&c, buckets_items(&rows->arcs, holder), buckets_size(&rows->arcs, holder));
    for (size_t loop = 0; loop < count; loop++)
        for (size_t event = 0; event < a->event_count; event++)
            add_tally(&tallies_of(&c.costs, nest->loops.items[loop].parent)[event],
                      &tallies_of(&c.costs, loop)[event]);
    table_free(&c.lines);
    return c.costs;
}

/* All that the holder's outermost activations spend in the loop is the loop's. Deeper ones add to
 * that only below the calls that lead back from outside the loop. Returns whether the bounds meet.
 */
static bool bound_inclusive(const struct loop_costs *costs, const struct loop_tally *sum,
                            size_t event, int64_t *inclusive) {
    const struct analysis *a = costs->a;
    const struct node *holder = &a->nodes.items[costs->holder];
    *inclusive = sum->raw;
    if (!sum->calls || !event_set_has(a->with_inclusive, event))
        return true;
    if (!event_set_has(a->state->with_arcs, event)) {
        *inclusive += holder->cost.inclusive[event] - holder->self_with_inlined[event];
        return *inclusive == sum->raw;
    }
    bool is_sound = !event_set_has(a->state->with_shares, event);
    if (!sum->reentrant)
        return is_sound;
    *inclusive = MIN(sum->raw, holder->cost.inclusive[event]);
    if (!event_set_has(a->state->with_depths, event))
        return false;
    int64_t outside =
        tallies_of(costs, NO_LOOP)[event].outermost_reentrant - sum->outermost_reentrant;
    *inclusive = MIN(*inclusive, saturated_sum(sum->outermost, outside));
    return is_sound && *inclusive == sum->outermost;
}

void loop_costs_sum(const struct loop_costs *costs, const uint32_t *copies, size_t count,
                    struct loop *loop, struct arena *arena) {
    const struct analysis *a = costs->a;
    int64_t *self = arena_alloc(arena, 3 * a->event_count, sizeof *self);
    int64_t *with_inner = self + a->event_count, *inclusive = with_inner + a->event_count;
    loop->cost =
        (struct figures){self, inclusive, a->state->estimated_self, a->state->estimated_self};
    loop->self_with_inner = with_inner;
    for (size_t event = 0; event < a->event_count; event++) {
        struct loop_tally sum = {0};
        for (size_t i = 0; i < count; i++) {
            add_tally(&sum, &tallies_of(costs, copies[i])[event]);
            self[event] = saturated_sum(self[event], tallies_of(costs, copies[i])[event].self);
        }
        with_inner[event] = sum.with_inner;
        bool is_exact = bound_inclusive(costs, &sum, event, &inclusive[event]);
        loop->cost.estimated |= event_set_if(sum.estimated || !is_exact, event);
        loop->cost.self_estimated |= event_set_if(sum.self_estimated, event);
    }
}
