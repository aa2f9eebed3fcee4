#include "analysis/filter/filterer.h"

#include <math.h>

bool filter_site_matches(const struct filterer *f, const struct site *site) {
    struct level levels[MAX_LEVELS];
    for (size_t i = analysis_levels(f->from, site, levels); i--;)
        if (f->matched[levels[i].node])
            return true;
    return false;
}

static struct filter_parts solve_arcs(const struct filterer *f, size_t event, struct arena *arena) {
    const struct analysis *a = f->from;
    struct filter_graph graph = filter_graph_make(f, &a->calls, arena);
    /* An event that the arcs lack has to follow one that they have. */
    if (!event_set_has(a->state->with_arcs, event) && a->state->with_arcs)
        event = (size_t)__builtin_ctzll(a->state->with_arcs);
    for (size_t row = 0; row < a->sites.count; row++)
        (f->site_matches[row] ? graph.matching
                              : graph.other)[site_at(&a->sites, row)->func.index] +=
            fabs((double)table_values(&a->sites, row)[event]);
    for (size_t row = 0; row < a->calls.count; row++)
        graph.weights[row] = fabs((double)table_values(&a->calls, row)[ARC_INCLUSIVE + event]);
    return filter_graph_solve(f, &graph, arena);
}

static void filter_event_by_arcs(struct filterer *f, size_t event) {
    const struct analysis *a = f->from;
    struct arena scratch = {0};
    struct filter_parts parts = solve_arcs(f, event, &scratch);
    for (size_t row = 0; row < a->sites.count; row++) {
        func_id func = site_at(&a->sites, row)->func;
        int64_t cost = table_values(&a->sites, row)[event];
        double kept = filter_kept(f, f->site_matches[row] ? 1 : parts.under[func.index]);
        event_set guessed =
            event_set_if(true, event) &
            (kept > 0 ? site_guesses(a, row) | event_set_if(cost && kept < 1, event) : 0);
        f->sites[row * a->event_count + event] = filter_scale(cost, kept);
        f->guesses.sites[row] |= guessed;
        f->guesses.holders[holder_of(a, func)] |= guessed;
        f->guesses.units |= guessed;
    }
    for (size_t row = 0; row < a->calls.count; row++) {
        const int64_t *values = table_values(&a->calls, row);
        int64_t *kept_values = f->calls + row * a->calls.width,
                cost = values[ARC_INCLUSIVE + event];
        double kept = filter_kept(f, filter_part_of_call(f, &parts, site_at(&a->calls, row)));
        kept_values[ARC_INCLUSIVE + event] = filter_scale(cost, kept);
        f->guesses.calls[row] |= event_set_if(
            kept > 0 && (event_set_has(call_guesses(a, row), event) || (cost && kept < 1)), event);
        if (event > 0)
            continue;
        kept = filter_kept(f, filter_part_of_count(f, &parts, site_at(&a->calls, row)));
        kept_values[ARC_CALLS] = filter_scale(values[ARC_CALLS], kept);
        f->guesses.call_counts[row] = values[ARC_CALLS] && is_fraction(kept) ? CALLS_GUESSED
                                      : kept > 0 ? call_count_guess(a, row)
                                                 : CALLS_EXACT;
    }
    arena_free(&scratch);
}

/* Copies the rows that are left, or may be, and returns by new row the old one. */
static uint32_t *keep_rows(struct table *to, const struct table *from, const int64_t *values,
                           event_set *guesses, struct arena *arena) {
    uint32_t *old_rows = arena_alloc(arena, from->count, sizeof *old_rows);
    for (uint32_t row = 0; row < from->count; row++, values += from->width) {
        size_t zeros = 0;
        while (zeros < from->width && !values[zeros])
            zeros++;
        if (zeros == from->width && !guesses[row])
            continue;
        uint32_t added = table_append(to, table_key(from, row));
        costs_add(table_values(to, added), values, from->width);
        guesses[added] = guesses[row];
        old_rows[added] = row;
    }
    return old_rows;
}

static uint32_t *map_rows(uint32_t *old_rows, size_t count, const uint32_t *of_old_row) {
    for (size_t row = 0; of_old_row && row < count; row++)
        old_rows[row] = of_old_row[old_rows[row]];
    return of_old_row ? old_rows : NULL;
}

static void finish(struct filterer *f, struct stacks *stacks) {
    struct analysis *a = f->to;
    const struct analysis *from = f->from;
    uint32_t *sites = keep_rows(&a->sites, &from->sites, f->sites, f->guesses.sites, &a->arena);
    uint32_t *calls = keep_rows(&a->calls, &from->calls, f->calls, f->guesses.calls, &a->arena);
    for (size_t row = 0; row < a->calls.count; row++)
        f->guesses.call_counts[row] = f->guesses.call_counts[calls[row]];
    a->is_filtered = true;
    a->state->guesses = f->guesses;
    a->state->with_arcs = from->state->with_arcs;
    a->state->with_depths = from->state->with_depths;
    a->state->without_nesting = from->state->without_nesting;
    a->state->stacks = stacks;
    if (stacks) {
        a->with_stacks = from->with_stacks;
        stacks->line_of_site = map_rows(sites, a->sites.count, from->state->stacks->line_of_site);
        stacks->call_of_call = map_rows(calls, a->calls.count, from->state->stacks->call_of_call);
        stacks_compare(a, stacks);
    }
    analysis_measure(a);
}

void filter_analysis(struct analysis *a, const struct analysis *from, const bool *matched,
                     enum filter_mode mode) {
    analysis_begin_like(a, from);
    struct filterer f = {from, a, matched, .keeps_matches = mode == FILTER_FOCUS};
    size_t sites = from->sites.count, calls = from->calls.count;
    f.site_matches = arena_alloc(&f.scratch, sites, sizeof *f.site_matches);
    f.sites = arena_alloc(&f.scratch, sites * from->sites.width, sizeof *f.sites);
    f.calls = arena_alloc(&f.scratch, calls * from->calls.width, sizeof *f.calls);
    f.guesses = (struct guesses){arena_alloc(&a->arena, sites, sizeof(event_set)),
                                 arena_alloc(&a->arena, calls, sizeof(event_set)),
                                 arena_alloc(&a->arena, calls, sizeof(uint8_t)),
                                 arena_alloc(&a->arena, a->holder_count, sizeof(event_set)),
                                 arena_alloc(&a->arena, a->holder_count, sizeof(bool)),
                                 from->state->guesses.units};
    if (from->state->guesses.levels)
        memcpy(f.guesses.levels, from->state->guesses.levels, a->holder_count * sizeof(bool));
    for (size_t row = 0; row < sites; row++)
        f.site_matches[row] = filter_site_matches(&f, site_at(&from->sites, row));
    struct stacks *stacks = filter_can_use_stacks(&f) ? filter_by_stacks(&f) : NULL;
    for (size_t event = 0; !stacks && event < a->event_count; event++)
        filter_event_by_arcs(&f, event);
    finish(&f, stacks);
    arena_free(&f.scratch);
}
