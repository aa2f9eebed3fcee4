/* The analyses of a subject under a query's units, focus and ignore. */
#include "views/functions.h"
#include "views/state.h"

static bool same_list(const index_list *left, const index_list *right) {
    return left->count == right->count &&
           (!left->count ||
            memcmp(left->items, right->items, left->count * sizeof *left->items) == 0);
}

static const bool *scope_units(const struct query *query, enum side side) {
    return query->scope ? query->scope->units[side] : NULL;
}

static bool serves(const struct selection *selection, const struct query *query) {
    for (enum side side = OLD; side < SIDES; side++)
        if (selection->query.units[side] != query->units[side] ||
            selection->scope_units[side] != scope_units(query, side))
            return false;
    return same_list(&selection->query.focus, &query->focus) &&
           same_list(&selection->query.ignore, &query->ignore);
}

static index_list copy_list(const index_list *list, struct arena *arena) {
    index_list copy = {arena_alloc(arena, list->count, sizeof *list->items), list->count,
                       list->count};
    for (size_t i = 0; i < list->count; i++)
        copy.items[i] = list->items[i];
    return copy;
}

static const bool *choose_units(struct selection *selection, enum side side, size_t count) {
    const bool *chosen = selection->query.units[side], *in_scope = selection->scope_units[side];
    if (!chosen || !in_scope)
        return chosen ? chosen : in_scope;
    bool *both = arena_alloc(&selection->arena, count, sizeof *both);
    for (size_t unit = 0; unit < count; unit++)
        both[unit] = chosen[unit] && in_scope[unit];
    return both;
}

static void filter_side(const struct subject *s, struct narrowed *n, enum side side,
                        const index_list *functions, enum filter_mode mode) {
    if (!functions->count)
        return;
    bool *matched = xcalloc(n->analysis->nodes.count, sizeof *matched);
    for (size_t i = 0; i < functions->count; i++) {
        struct node_list list = subject_nodes_of(s, side, functions->items[i]);
        for (size_t node = 0; node < list.count; node++)
            matched[list.nodes[node]] = true;
    }
    filter_analysis(&n->stages[n->stage_count], n->analysis, matched, mode);
    n->analysis = &n->stages[n->stage_count++];
    free(matched);
}

static void narrow_side(struct subject *s, struct selection *selection, enum side side) {
    struct narrowed *n = &selection->sides[side];
    struct analysis *whole = &s->state->wholes[side];
    const bool *units = choose_units(selection, side, whole->profile->units.count);
    if (units)
        analysis_narrow(&n->stages[n->stage_count++], whole, units);
    n->analysis = n->unfiltered = units ? &n->stages[0] : whole;
    filter_side(s, n, side, &selection->query.focus, FILTER_FOCUS);
    filter_side(s, n, side, &selection->query.ignore, FILTER_IGNORE);
}

/* A selection that nobody uses is kept until another is needed, as it is often wanted again. */
static void drop_unused(struct subject *s) {
    size_t kept = 0;
    for (size_t i = 0; i < s->state->selections.count; i++) {
        struct selection *selection = s->state->selections.items[i];
        if (selection->users)
            s->state->selections.items[kept++] = selection;
        else
            selection_free(selection);
    }
    s->state->selections.count = kept;
}

struct selection *selection_open(struct subject *s, const struct query *query) {
    for (size_t i = 0; i < s->state->selections.count; i++) {
        if (serves(s->state->selections.items[i], query)) {
            s->state->selections.items[i]->users++;
            return s->state->selections.items[i];
        }
    }
    struct selection *selection = xcalloc(1, sizeof *selection);
    selection->query = *query;
    selection->query.focus = copy_list(&query->focus, &selection->arena);
    selection->query.ignore = copy_list(&query->ignore, &selection->arena);
    selection->users = 1;
    drop_unused(s);
    for (enum side side = OLD; side < SIDES; side++)
        selection->scope_units[side] = scope_units(query, side);
    FOR_EACH_SIDE(side, s)
    narrow_side(s, selection, side);
    VEC_PUSH(&s->state->selections, selection);
    return selection;
}

const index_list *view_functions_that_ran(struct view *v) {
    index_list *ran = &v->state->selection->ran;
    if (ran->capacity)
        return ran;
    VEC_RESERVE(ran, 1);
    for (uint32_t function = 0; function < v->subject->functions.count; function++) {
        bool did_run = false;
        FOR_EACH_SIDE(side, v->subject) {
            struct node_list list = subject_nodes_of(v->subject, side, function);
            for (size_t i = 0; i < list.count; i++)
                did_run |= view_analysis(v, side)->nodes.items[list.nodes[i]].ran;
        }
        if (did_run)
            VEC_PUSH(ran, function);
    }
    return ran;
}

void selection_free(struct selection *selection) {
    for (struct narrowed *n = selection->sides; n < selection->sides + SIDES; n++) {
        while (n->stage_count)
            analysis_free(&n->stages[--n->stage_count]);
        table_free(&n->effect.rows);
        line_costs_free(&n->lines);
        found_loops_free(n->loops);
        for (size_t i = 0; i < GROUPING_COUNT; i++)
            table_free(&n->groups[i]);
    }
    VEC_FREE(&selection->ran);
    arena_free(&selection->arena);
    free(selection);
}
