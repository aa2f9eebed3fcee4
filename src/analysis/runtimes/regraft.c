#include "analysis/runtimes/regraft.h"

#include "analysis/runtimes/row_groups.h"
#include "model/runtimes.h"
#include "model/stacks.h"

#include <math.h>

void regraft_begin(struct regraft *g, struct profile *p) {
    *g = (struct regraft){.p = p,
                          .contexts = table_make(sizeof(struct context), 0),
                          .destinies = xcalloc(p->contexts.count, sizeof *g->destinies)};
    table_intern(&g->contexts, &(struct context){0});
}

static struct context child_of(const struct regraft *g, context_id parent, struct place site,
                               func_id func) {
    site.func = regraft_at(g, parent)->func;
    return (struct context){parent.index ? site : (struct place){0}, parent, func};
}

context_id regraft_context(struct regraft *g, context_id parent, struct place site, func_id func) {
    struct context context = child_of(g, parent, site, func);
    return (context_id){table_intern(&g->contexts, &context)};
}

context_id regraft_find(struct regraft *g, context_id parent, struct place site, func_id func) {
    struct context context = child_of(g, parent, site, func);
    uint32_t row;
    return (context_id){table_find(&g->contexts, &context, &row) ? row : 0};
}

void regraft_add_move(struct regraft *g, context_id old, struct move move) {
    struct destiny *destiny = &g->destinies[old.index];
    if (!destiny->move_count++)
        destiny->first_move = (uint32_t)g->moves.count;
    VEC_PUSH(&g->moves, move);
}

/* What the change does to a function, whatever its depth. */
enum {
    WAS_HIDDEN = 1,  /* it is a leaf or was absorbed somewhere */
    IS_LEAF = 2,     /* somewhere */
    IS_THERE = 4,    /* the new tree has it */
    MAKES_CALLS = 8, /* in the new tree */
};

struct rewriter {
    struct regraft *g;
    struct profile *p;
    func_id *old_funcs, *new_funcs; /* by context, at their depths */
    func_id *plain, *levelled;      /* by func: at depth 0; and at the depth that a tree can tell */
    uint8_t *marks;                 /* by plain func */
    bool has_unrecorded;
    int spin_events[PROFILE_MAX_EVENTS]; /* by event: where its waiting goes, or -1 */
};

static void add_spin_event(struct rewriter *w, int event, const char *name) {
    struct profile *p = w->p;
    if (event < 0 || (w->spin_events[event] = profile_add_event(p, name)) < 0)
        return;
    struct event *spin = &p->events[w->spin_events[event]], *source = &p->events[event];
    *spin = (struct event){spin->name,   source->name,      {0},
                           source->self, source->inclusive, source->period};
}

static void add_spin_events(struct rewriter *w) {
    /* Spinning does not add to these. */
    static const char *const kept[] = {"wait_ns",          "allocs",     "alloc_bytes",
                                       "temporary_allocs", "peak_bytes", "leaked_bytes"};
    struct profile *p = w->p;
    bool waits = false;
    for (size_t i = 0; i < p->contexts.count; i++)
        waits |= w->g->destinies[i].waits;
    for (size_t event = 0; event < PROFILE_MAX_EVENTS; event++)
        w->spin_events[event] = -1;
    if (!waits)
        return;
    int count = profile_find_event(p, "Ir"), time = profile_find_event(p, "cpu_ns");
    add_spin_event(w, count < 0 && time < 0 ? 0 : count, SPIN_EVENT);
    add_spin_event(w, time, SPIN_TIME_EVENT);
    for (size_t i = 0; i < COUNT_OF(kept); i++) {
        int event = profile_find_event(p, kept[i]);
        if (event >= 0)
            w->spin_events[event] = event;
    }
}

static void swap_tables(struct table *a, struct table *b) {
    struct table held = *a;
    *a = *b;
    *b = held;
}

static func_id *funcs_of_contexts(struct profile *p) {
    if (p->flags & PROFILE_HAS_DEPTHS)
        return profile_context_depths(p);
    func_id *funcs = xcalloc(p->contexts.count, sizeof *funcs);
    for (context_id id = {1}; id.index < p->contexts.count; id.index++)
        funcs[id.index] = profile_func_at_depth(p, profile_context(p, id)->func, 0);
    return funcs;
}

static void survey_funcs(struct rewriter *w) {
    struct profile *p = w->p;
    uint32_t deepest = p->flags & PROFILE_HAS_DEPTHS ? 1 : 0;
    w->old_funcs = funcs_of_contexts(p);
    swap_tables(&p->contexts, &w->g->contexts);
    w->new_funcs = funcs_of_contexts(p);
    swap_tables(&p->contexts, &w->g->contexts);
    /* The loop may add up to two variants of each function. */
    w->plain = xcalloc(3 * p->funcs.count, sizeof *w->plain);
    w->levelled = xcalloc(3 * p->funcs.count, sizeof *w->levelled);
    for (func_id id = {0}; id.index < p->funcs.count; id.index++) {
        w->plain[id.index] = profile_func_at_depth(p, id, 0);
        w->levelled[id.index] =
            profile_func_at_depth(p, id, MIN(profile_func(p, id)->depth, deepest));
    }
    w->marks = xcalloc(p->funcs.count, sizeof *w->marks);
    for (size_t old = 1; old < p->contexts.count; old++) {
        enum fate fate = w->g->destinies[old].fate;
        w->marks[w->plain[w->old_funcs[old].index].index] |=
            (fate != FATE_KEPT ? WAS_HIDDEN : 0) | (fate == FATE_LEAF ? IS_LEAF : 0);
        w->has_unrecorded |= profile_func(p, w->old_funcs[old])->flags & FUNC_UNRECORDED;
    }
    for (context_id id = {1}; id.index < w->g->contexts.count; id.index++) {
        const struct context *context = regraft_at(w->g, id);
        w->marks[w->plain[context->func.index].index] |= IS_THERE;
        w->marks[w->plain[context->site.func.index].index] |= MAKES_CALLS;
    }
}

static uint8_t marks_of(const struct rewriter *w, func_id func) {
    return w->marks[w->plain[func.index].index];
}

/* Hands out an amount move by move, so that the parts add up to it. */
static int64_t part_for_move(const struct regraft *g, context_id old, size_t move, int kind,
                             double before, int64_t amount) {
    double after = before + regraft_moves(g, old)[move].shares[kind];
    bool is_last = move + 1 == g->destinies[old.index].move_count;
    int64_t ends[] = {0, amount};
    for (size_t i = 0; i < 2 - (size_t)is_last; i++) {
        double share = i ? after : before;
        ends[i] = share >= 1 ? amount : (int64_t)llroundl((long double)amount * share);
    }
    return ends[1] - ends[0];
}

/* ---- Self costs ---- */

static struct self_key flat_key(const struct rewriter *w, struct place place, unit_id unit) {
    place.address = 0;
    place.func = w->levelled[place.func.index];
    bool has_lines = !(w->p->flags & PROFILE_STACKS_BY_FUNCTION);
    return (struct self_key){has_lines ? place : (struct place){.func = place.func}, unit, {0}};
}

/* Self cost that leaves some rows of `self`. */
struct departure {
    struct self_key from; /* a flat_key() */
    func_id to;           /* the same code at another depth; or 0 if it goes for good */
    uint32_t padding;
};

static void add_to_row(struct profile *p, struct table *table, const void *key,
                       const int64_t *values) {
    profile_add_values(p, table, table_intern(table, key), 0, values, table->width);
}

struct self_changes {
    struct table stack_self, departures, arrivals;
};

static void move_self(const struct rewriter *w, struct self_changes *changes, struct self_key key,
                      context_id to, const int64_t *costs) {
    struct profile *p = w->p;
    const struct destiny *destiny = &w->g->destinies[key.context.index];
    func_id was = w->old_funcs[key.context.index], is = w->new_funcs[to.index];
    bool is_lost = profile_func(p, was)->flags & FUNC_UNRECORDED;
    bool arrives = !is_lost && (destiny->fate >= FATE_RENAMED || destiny->waits);
    struct place from = key.place;
    from.func = was;
    if (arrives || (!is_lost && was.index != is.index))
        add_to_row(p, &changes->departures,
                   &(struct departure){flat_key(w, from, key.unit), arrives ? (func_id){0} : is, 0},
                   costs);
    int64_t spins[PROFILE_MAX_EVENTS] = {0};
    for (size_t event = 0; destiny->waits && event < p->event_count; event++)
        if (w->spin_events[event] >= 0)
            spins[w->spin_events[event]] = costs[event];
    costs = destiny->waits ? spins : costs;
    if (arrives) {
        add_to_row(p, &changes->arrivals, &(struct self_key){{.func = is}, key.unit, {0}}, costs);
        key.place = (struct place){.func = regraft_at(w->g, to)->func};
    }
    key.context = to;
    profile_add_values(p, &changes->stack_self, table_append(&changes->stack_self, &key), 0, costs,
                       p->event_count);
}

static void move_stack_self(const struct rewriter *w, struct self_changes *changes) {
    const struct table *rows = &w->p->stack_self;
    for (size_t row = 0; row < rows->count; row++) {
        const struct self_key *key = table_key(rows, row);
        double before = 0;
        for (size_t i = 0; i < w->g->destinies[key->context.index].move_count; i++) {
            const struct move *move = &regraft_moves(w->g, key->context)[i];
            int64_t costs[PROFILE_MAX_EVENTS], any = 0;
            for (size_t event = 0; event < rows->width; event++)
                any |= costs[event] = part_for_move(w->g, key->context, i, SHARE_OF_SELF, before,
                                                    table_values(rows, row)[event]);
            before += move->shares[SHARE_OF_SELF];
            if (any)
                move_self(w, changes, *key, move->to, costs);
        }
    }
}

/* Where stacks know only the function, its lines give up the cost in proportion. */
static void take_departures(const struct rewriter *w, struct self_changes *changes) {
    struct table *self = &w->p->self;
    struct row_groups groups = row_groups_make(self, sizeof(struct self_key));
    bool *departs = xcalloc(w->p->funcs.count, sizeof *departs);
    for (size_t i = 0; i < changes->departures.count; i++)
        departs[((const struct place *)table_key(&changes->departures, i))->func.index] = true;
    for (uint32_t row = 0; row < self->count; row++) {
        const struct self_key *key = table_key(self, row);
        struct self_key flat = flat_key(w, key->place, key->unit);
        if (departs[flat.place.func.index])
            row_groups_add(&groups, &flat, row);
    }
    for (size_t i = 0; i < changes->departures.count; i++) {
        const struct departure *departure = table_key(&changes->departures, i);
        for (size_t event = 0; event < self->width; event++) {
            row_groups_change(&groups, &departure->from, event,
                              -table_values(&changes->departures, i)[event]);
            for (size_t n = 0; departure->to.index && n < groups.changed.count; n++) {
                struct row_change change = groups.changed.items[n];
                struct self_key key = *(const struct self_key *)table_key(self, change.row);
                key.place.func = departure->to;
                uint32_t row = table_intern(&changes->arrivals, &key);
                table_values(&changes->arrivals, row)[event] -= change.amount;
            }
        }
    }
    row_groups_finish(&groups);
    free(departs);
}

static void rewrite_self(const struct rewriter *w) {
    struct profile *p = w->p;
    struct self_changes changes = {table_make(sizeof(struct self_key), p->event_count),
                                   table_make(sizeof(struct departure), p->event_count),
                                   table_make(sizeof(struct self_key), p->event_count)};
    move_stack_self(w, &changes);
    take_departures(w, &changes);
    for (size_t row = 0; row < changes.arrivals.count; row++)
        profile_add_values(p, &p->self, table_append(&p->self, table_key(&changes.arrivals, row)),
                           0, table_values(&changes.arrivals, row), p->event_count);
    swap_tables(&p->stack_self, &changes.stack_self);
    table_free(&changes.stack_self);
    table_free(&changes.departures);
    table_free(&changes.arrivals);
}

/* ---- Calls ---- */

static void rewrite_stack_calls(const struct rewriter *w) {
    struct table *rows = &w->p->stack_calls, moved = table_make(rows->key_size, rows->width);
    for (size_t row = 0; row < rows->count; row++) {
        const struct stack_calls_key *key = table_key(rows, row);
        const struct destiny *destiny = &w->g->destinies[key->context.index];
        double before = 0;
        for (size_t i = 0; destiny->fate != FATE_ABSORBED && i < destiny->move_count; i++) {
            const struct move *move = &regraft_moves(w->g, key->context)[i];
            int64_t calls = part_for_move(w->g, key->context, i, SHARE_OF_CALLS, before,
                                          *table_values(rows, row));
            before += move->shares[SHARE_OF_CALLS];
            struct stack_calls_key to = {key->unit, move->to};
            if (calls)
                *table_append_sized(&moved, &to, sizeof to) = calls;
        }
    }
    swap_tables(rows, &moved);
    table_free(&moved);
}

/* The arcs as far as the stacks tell them. The real ones also have the calls of folded recursion
 * and those that got no context, and know their addresses. */
static struct table placed_arcs(struct profile *p, const func_id *funcs) {
    struct table arcs = table_make(p->arcs.key_size, p->arcs.width);
    swap_tables(&p->arcs, &arcs);
    profile_derive_arcs(p, funcs);
    swap_tables(&p->arcs, &arcs);
    return arcs;
}

static struct arc_key line_key(struct arc_key key, const func_id *variants) {
    key.site.address = 0;
    key.site.func = variants[key.site.func.index];
    key.callee = variants[key.callee.index];
    return key;
}

/* What is left of a hidden function's arcs comes from recursion that the stacks had folded. But if
 * some calls got no context, it may be theirs. */
static bool is_gone(const struct rewriter *w, const struct arc_key *key) {
    uint8_t caller = marks_of(w, key->site.func), callee = marks_of(w, key->callee);
    return !w->has_unrecorded && ((caller & WAS_HIDDEN && !(caller & MAKES_CALLS)) ||
                                  (callee & WAS_HIDDEN && !(callee & IS_THERE)));
}

/* Likewise: the new stacks alone tell what its calls cost. */
static bool is_remeasured(const struct rewriter *w, const struct arc_key *key) {
    return !w->has_unrecorded && (marks_of(w, key->callee) & (IS_LEAF | MAKES_CALLS)) == IS_LEAF;
}

/* Changes some columns of the arcs by the difference of the placed ones. Only rows whose functions
 * have the same `variants` count as one. */
static void shift_arcs(const struct rewriter *w, const struct table placed[2],
                       const func_id *variants, size_t first, size_t end) {
    struct profile *p = w->p;
    struct table shifts = table_make(sizeof(struct arc_key), p->arcs.width);
    for (size_t is_new = 0; is_new < 2; is_new++) {
        for (size_t row = 0; row < placed[is_new].count; row++) {
            struct arc_key key =
                line_key(*(const struct arc_key *)table_key(&placed[is_new], row), variants);
            if (profile_func(p, key.callee)->flags & FUNC_UNRECORDED ||
                (!is_new && first != ARC_CALLS && is_remeasured(w, &key)))
                continue;
            int64_t *shift = table_values(&shifts, table_intern(&shifts, &key));
            const int64_t *values = table_values(&placed[is_new], row);
            for (size_t i = first; i < end; i++)
                shift[i] = saturated_sum(shift[i], is_new ? values[i] : -values[i]);
        }
    }
    struct row_groups groups = row_groups_make(&p->arcs, sizeof(struct arc_key));
    for (uint32_t row = 0; row < p->arcs.count; row++) {
        struct arc_key key = line_key(*(const struct arc_key *)table_key(&p->arcs, row), variants);
        row_groups_add(&groups, &key, row);
    }
    for (size_t row = 0; row < shifts.count; row++)
        for (size_t i = first; i < end; i++)
            row_groups_change(&groups, table_key(&shifts, row), i, table_values(&shifts, row)[i]);
    row_groups_finish(&groups);
    table_free(&shifts);
}

static void rewrite_arcs(const struct rewriter *w, const struct table placed[2]) {
    struct table *arcs = &w->p->arcs;
    for (size_t row = 0; row < arcs->count; row++) {
        const struct arc_key *key = table_key(arcs, row);
        size_t first = is_gone(w, key)         ? ARC_CALLS
                       : is_remeasured(w, key) ? ARC_INCLUSIVE
                                               : arcs->width;
        memset(table_values(arcs, row) + first, 0, (arcs->width - first) * sizeof(int64_t));
    }
    shift_arcs(w, placed, w->levelled, ARC_INCLUSIVE, arcs->width);
    /* A context counts the calls of folded recursion too, so they cannot follow it to a new depth.
     */
    shift_arcs(w, placed, w->plain, ARC_CALLS, ARC_INCLUSIVE);
}

static void drop_jumps(const struct rewriter *w) {
    struct table *jumps = &w->p->jumps;
    for (size_t row = 0; row < jumps->count; row++) {
        uint8_t marks = marks_of(w, ((const struct jump_key *)table_key(jumps, row))->from.func);
        if (marks & WAS_HIDDEN && !(marks & IS_THERE))
            memset(table_values(jumps, row), 0, JUMP_WIDTH * sizeof(int64_t));
    }
    table_drop_empty_rows(jumps);
}

void regraft_finish(struct regraft *g) {
    struct profile *p = g->p;
    struct rewriter w = {.g = g, .p = p};
    struct table placed[2];
    add_spin_events(&w);
    survey_funcs(&w);
    placed[0] = placed_arcs(p, w.old_funcs);
    rewrite_self(&w);
    rewrite_stack_calls(&w);
    swap_tables(&p->contexts, &g->contexts);
    placed[1] = placed_arcs(p, w.new_funcs);
    rewrite_arcs(&w, placed);
    drop_jumps(&w);
    table_free(&placed[0]);
    table_free(&placed[1]);
    free(w.old_funcs);
    free(w.new_funcs);
    free(w.plain);
    free(w.levelled);
    free(w.marks);
    table_free(&g->contexts);
    free(g->destinies);
    VEC_FREE(&g->moves);
}
