/* What a filter left of the rows that the analysis has summed away: instructions and units. */
#include "analysis/filter/filter.h"
#include "analysis/graph/flow.h"
#include "analysis/stacks/stacks.h"

enum { BEFORE, AFTER };

/* A self cost has this for a callee, which no func has. */
static const func_id no_callee = {UINT32_MAX};

struct filter_effect filter_effect_make(const struct analysis *before,
                                        const struct analysis *after) {
    struct filter_effect effect = {before, after, table_make(sizeof(struct site), 2)};
    for (int when = BEFORE; before != after && when <= AFTER; when++) {
        const struct analysis *a = when == BEFORE ? before : after;
        for (size_t row = 0; row < a->sites.count + a->calls.count; row++) {
            bool is_call = row >= a->sites.count;
            size_t own_row = is_call ? row - a->sites.count : row;
            struct site key = *site_at(is_call ? &a->calls : &a->sites, own_row);
            key.callee = is_call ? key.callee : no_callee;
            uint32_t found = table_intern(&effect.rows, &key);
            table_values(&effect.rows, found)[when] = (int64_t)own_row + 1;
        }
    }
    return effect;
}

struct kept_part filter_effect_on(struct filter_effect *effect, const struct place *place,
                                  const func_id *callee, int event) {
    const struct analysis *before = effect->before, *after = effect->after;
    struct site key = {place->func, place->frame, analysis_file(before, place->file), place->line,
                       callee ? *callee : no_callee};
    uint32_t found;
    if (before == after)
        return (struct kept_part){1, 1, false};
    if (!table_find(&effect->rows, &key, &found) || !table_values(&effect->rows, found)[AFTER])
        return (struct kept_part){0, 1, false};
    size_t old = (size_t)table_values(&effect->rows, found)[BEFORE] - 1;
    size_t row = (size_t)table_values(&effect->rows, found)[AFTER] - 1;
    int column = callee ? ARC_INCLUSIVE + event : event;
    struct kept_part part = {table_values(callee ? &after->calls : &after->sites, row)[column],
                             table_values(callee ? &before->calls : &before->sites, old)[column],
                             false};
    part.estimated = part.kept && part.kept != part.whole;
    part.estimated |=
        event < 0 ? call_count_guess(after, row) != CALLS_EXACT
                  : event_set_has(callee ? call_guesses(after, row) : site_guesses(after, row),
                                  (size_t)event);
    return part;
}

event_set filter_effect_by_unit(struct filter_effect *effect, int64_t *costs, bool *ran) {
    const struct analysis *a = effect->after;
    const struct profile *p = a->profile;
    const struct stacks *s = a->is_filtered ? a->state->stacks : NULL;
    size_t events = a->event_count;
    for (size_t row = 0; s && row < s->shape->row_count; row++)
        costs_add(costs + s->shape->rows[row].unit.index * events, s->row_costs + row * events,
                  events);
    for (size_t row = 0; !s && row < p->self.count; row++) {
        const struct self_key *key = table_key(&p->self, row);
        if (!analysis_has_unit(a, key->unit))
            continue;
        ran[key->unit.index] |= !a->is_filtered;
        for (size_t event = 0; event < events; event++) {
            struct kept_part part = a->is_filtered
                                        ? filter_effect_on(effect, &key->place, NULL, (int)event)
                                        : (struct kept_part){1, 1, false};
            costs[key->unit.index * events + event] +=
                scaled(table_values(&p->self, row)[event], part.kept, part.whole);
        }
    }
    for (size_t i = 0; i < p->units.count * events; i++)
        ran[i / events] |= costs[i] != 0;
    return a->estimated_totals | a->state->guesses.units;
}
