/* Places each context of an OpenMP program where its author would look for it. */
#include "analysis/runtimes/openmp.h"

#include "analysis/runtimes/regraft.h"
#include "analysis/runtimes/steps.h"
#include "analysis/runtimes/teams.h"
#include "base/text.h"
#include "model/stacks.h"

/* Where a context can go in the new tree: below this parent, at this site. */
struct call_slot {
    struct place site;
    context_id parent;
    uint32_t padding;
};

struct candidate {
    struct call_slot call_slot;
    double weight;
};

/* What has been placed in a context of the new tree so far. */
struct placed {
    double amounts[SHARE_KINDS];
    uint32_t region_plus_one; /* the body that starts there */
};

struct placer {
    struct openmp o;
    struct regraft g;
    VEC(struct placed) placed;
    VEC(struct candidate) candidates; /* for the context at hand */
    VEC(struct candidate) openers;    /* for the landings of the body at hand */
    bool is_guided;
    struct table shares; /* func_id: the flags that it gets */
    /* Work that was divided by estimate, and work whose opening is not known; and an example. */
    struct doubt {
        double work, most;
        uint32_t body;
    } divided, orphaned;
};

static struct placed *placed_at(struct placer *s, context_id id) {
    while (s->placed.count <= id.index)
        VEC_PUSH(&s->placed, (struct placed){0});
    return &s->placed.items[id.index];
}

/* Nothing tells for which of several stacks a worker ran a context. So it is divided as the same
 * context was on the threads that opened the region; or, if they never ran it, as its caller is. */
static void divide(struct placer *s, uint32_t old, func_id func) {
    const struct openmp_context *at = &s->o.contexts[old];
    const double amounts[SHARE_KINDS] = {at->self, at->calls, at->work};
    double seen[SHARE_KINDS] = {0}, weights = 0;
    size_t count = s->candidates.count;
    struct placed *guides = count > 1 ? xcalloc(count, sizeof *guides) : &(struct placed){0};
    for (size_t i = 0; i < count; i++) {
        const struct candidate *c = &s->candidates.items[i];
        if (count > 1 && s->is_guided)
            guides[i] =
                *placed_at(s, regraft_find(&s->g, c->call_slot.parent, c->call_slot.site, func));
        for (size_t kind = 0; kind < SHARE_KINDS; kind++)
            seen[kind] += guides[i].amounts[kind];
        weights += c->weight;
    }
    for (size_t i = 0; i < count; i++) {
        const struct candidate *c = &s->candidates.items[i];
        struct move move = {0};
        double any = 0;
        for (size_t kind = 0; kind < SHARE_KINDS; kind++) {
            size_t like = seen[kind] > 0 ? kind : SHARE_OF_WORK;
            any += move.shares[kind] = seen[like] > 0 ? guides[i].amounts[like] / seen[like]
                                       : weights > 0  ? c->weight / weights
                                                      : 1 / (double)count;
        }
        if (any <= 0)
            continue;
        move.to = regraft_context(&s->g, c->call_slot.parent, c->call_slot.site, func);
        regraft_add_move(&s->g, (context_id){old}, move);
        struct placed *placed = placed_at(s, move.to);
        for (size_t kind = 0; kind < SHARE_KINDS; kind++)
            placed->amounts[kind] += move.shares[kind] * amounts[kind];
        if (at->body != NO_BODY && s->o.bodies.items[at->body].is_region)
            placed->region_plus_one = at->body + 1;
    }
    if (count > 1)
        free(guides);
}

static void consider_below(struct placer *s, context_id parent, struct place site) {
    if (!parent.index)
        VEC_PUSH(&s->candidates, (struct candidate){.weight = 1});
    for (size_t i = 0; i < s->g.destinies[parent.index].move_count; i++) {
        const struct move *move = &regraft_moves(&s->g, parent)[i];
        VEC_PUSH(&s->candidates,
                 (struct candidate){{site, move->to, 0}, move->shares[SHARE_OF_WORK]});
    }
}

/* A stripped runtime's own functions have no names worth showing. */
static func_id shown_entry(struct placer *s, func_id id) {
    struct profile *p = s->o.p;
    struct func func = *profile_func(p, id);
    if (s->o.roles[id.index] & ROLE_OPENMP && !(func.flags & FUNC_UNNAMED))
        return id;
    return profile_add_func(
        p, &(struct func){.name = profile_string(p, OPENMP_WAITING), .object = func.object});
}

static void place_context(struct placer *s, uint32_t old) {
    const struct profile *p = s->o.p;
    const struct openmp_context *at = &s->o.contexts[old];
    const struct context *c = profile_context(p, (context_id){old});
    const struct context *way_in = profile_context(p, (context_id){openmp_way_in(&s->o, old)});
    struct destiny *destiny = &s->g.destinies[old];
    func_id func = at->entry == old ? shown_entry(s, c->func) : c->func;
    bool is_lost = profile_func(p, func)->flags & FUNC_UNRECORDED;
    s->candidates.count = 0;
    if (at->entry && !is_lost) {
        destiny->fate = at->entry != old              ? FATE_ABSORBED
                        : func.index == c->func.index ? FATE_LEAF
                                                      : FATE_RENAMED;
        destiny->waits = openmp_entry_waits(&s->o, at->entry);
    }
    if (at->entry && at->entry != old && !is_lost) {
        for (size_t i = 0; i < s->g.destinies[at->entry].move_count; i++) {
            struct move move = regraft_moves(&s->g, (context_id){at->entry})[i];
            regraft_add_move(&s->g, (context_id){old}, move);
        }
        return;
    }
    for (size_t i = 0; at->is_adrift && i < s->openers.count; i++)
        VEC_PUSH(&s->candidates, s->openers.items[i]);
    if (at->is_landing && !s->candidates.count && !way_in->parent.index)
        consider_below(s, c->parent, (struct place){0});
    else if (!s->candidates.count)
        consider_below(s, way_in->parent,
                       at->body == NO_BODY ? way_in->site
                                           : openmp_directive(&s->o, way_in->site, at->body));
    divide(s, old, func);
}

static const struct opening *opening_of(const struct placer *s, uint32_t body, size_t index) {
    return &s->o.openings.items[buckets_items(&s->o.openings_by_body, body)[index]];
}

static bool is_recursive(const struct placer *s, context_id context) {
    const struct context *c = regraft_at(&s->g, context);
    for (context_id above = c->parent; above.index; above = regraft_at(&s->g, above)->parent)
        if (regraft_at(&s->g, above)->func.index == c->func.index)
            return true;
    return false;
}

static int compare_weights(const void *left, const void *right) {
    const struct candidate *a = left, *b = right;
    int order = COMPARE(b->weight, a->weight);
    return order ? order : COMPARE(a->call_slot.parent.index, b->call_slot.parent.index);
}

/* The tasks of a recursion all go below its outermost level. */
static void find_openers(struct placer *s, uint32_t body, bool takes_recursive) {
    struct table call_slots = table_make(sizeof(struct call_slot), 0);
    s->openers.count = 0;
    for (size_t i = 0; i < buckets_size(&s->o.openings_by_body, body); i++) {
        context_id old = {opening_of(s, body, i)->context};
        const struct openmp_context *at = &s->o.contexts[old.index];
        double weight = at->body == NO_BODY && at->calls > 0 ? at->calls : at->work + 1;
        for (size_t n = 0; n < s->g.destinies[old.index].move_count; n++) {
            const struct move *move = &regraft_moves(&s->g, old)[n];
            const struct context *to = regraft_at(&s->g, move->to);
            if (!takes_recursive && is_recursive(s, to->parent))
                continue;
            struct call_slot call_slot = {openmp_directive(&s->o, to->site, body), to->parent, 0};
            uint32_t row = table_intern(&call_slots, &call_slot);
            if (row == s->openers.count)
                VEC_PUSH(&s->openers, (struct candidate){call_slot, 0});
            s->openers.items[row].weight += weight * move->shares[SHARE_OF_WORK];
        }
    }
    table_free(&call_slots);
}

static void add_doubt(struct doubt *doubt, uint32_t body, double work) {
    doubt->work += work;
    doubt->body = work > doubt->most ? body : doubt->body;
    doubt->most = MAX(doubt->most, work);
}

/* Finds the callers whose figures depend on how the openers' shares were chosen. */
static void note_shares(struct placer *s, func_id body) {
    enum { OPENERS, LAST_OPENER, FIRST_CALL, HAS_OTHER_CALLS, WIDTH };
    struct table funcs = table_make(sizeof(func_id), WIDTH),
                 calls = table_make(sizeof(struct place), 0);
    for (size_t i = 0; i < s->openers.count; i++) {
        const struct call_slot *call_slot = &s->openers.items[i].call_slot;
        const struct context opening = {call_slot->site, call_slot->parent, body};
        for (const struct context *c = &opening; c;
             c = c->parent.index ? regraft_at(&s->g, c->parent) : NULL) {
            int64_t *seen = table_values(&funcs, table_intern(&funcs, &c->func));
            int64_t call = table_intern(&calls, &c->site);
            seen[HAS_OTHER_CALLS] |= seen[OPENERS] && seen[FIRST_CALL] != call;
            seen[FIRST_CALL] = seen[OPENERS] ? seen[FIRST_CALL] : call;
            seen[OPENERS] += seen[LAST_OPENER] != (int64_t)i + 1;
            seen[LAST_OPENER] = (int64_t)i + 1;
        }
    }
    for (size_t row = 0; row < funcs.count; row++) {
        const int64_t *seen = table_values(&funcs, row);
        *table_values(&s->shares, table_intern(&s->shares, table_key(&funcs, row))) |=
            seen[OPENERS] < (int64_t)s->openers.count ? FUNC_GOT_SHARE | FUNC_CALLS_GOT_SHARE
            : seen[HAS_OTHER_CALLS]                   ? FUNC_CALLS_GOT_SHARE
                                                      : 0;
    }
    *table_values(&s->shares, table_intern(&s->shares, &body)) |= FUNC_WAS_DIVIDED;
    table_free(&funcs);
    table_free(&calls);
}

static void place_piece(struct placer *s, const struct buckets *pieces, uint32_t body) {
    enum { MOST_COPIES = 1 << 20 };
    size_t size = buckets_size(pieces, body);
    s->is_guided = s->o.bodies.items[body].is_region;
    find_openers(s, body, s->is_guided);
    if (!s->openers.count)
        find_openers(s, body, true);
    double work = 0;
    for (size_t i = 0; i < size; i++)
        work += s->o.contexts[buckets_items(pieces, body)[i]].self;
    if (s->openers.count != 1)
        add_doubt(s->openers.count ? &s->divided : &s->orphaned, body, work);
    if (s->openers.count > 1 && work > 0)
        note_shares(s, s->o.bodies.items[body].func);
    VEC_SORT(&s->openers, compare_weights);
    size_t room =
        MOST_COPIES -
        MIN(s->g.moves.count - MIN(s->g.moves.count, s->o.p->contexts.count), MOST_COPIES);
    s->openers.count = MIN(s->openers.count, 1 + room / MAX(size, 1));
    for (size_t i = 0; i < size; i++)
        place_context(s, buckets_items(pieces, body)[i]);
}

enum readiness { NONE_PLACED, SOME_PLACED, ALL_PLACED };

static enum readiness openings_placed(const struct placer *s, uint32_t body) {
    bool has_some = false, has_all = true;
    for (size_t i = 0; i < buckets_size(&s->o.openings_by_body, body); i++) {
        uint32_t context = opening_of(s, body, i)->context;
        has_some |= s->g.destinies[context].move_count > 0;
        has_all &= s->g.destinies[context].move_count || s->o.contexts[context].piece == body;
    }
    return has_all ? ALL_PLACED : has_some ? SOME_PLACED : NONE_PLACED;
}

/* An inner region waits for the outer one. Tasks that make each other cannot all wait. */
static void place_all(struct placer *s) {
    struct openmp *o = &s->o;
    for (uint32_t id = 1; id < o->p->contexts.count; id++)
        if (o->contexts[id].piece == NO_BODY)
            place_context(s, id);
    struct buckets pieces = buckets_make(&o->arena, &o->contexts->piece, sizeof *o->contexts,
                                         o->p->contexts.count, o->bodies.count);
    bool *is_done = arena_alloc(&o->arena, o->bodies.count, sizeof *is_done);
    for (int needed = ALL_PLACED; needed >= NONE_PLACED;) {
        bool has_placed = false;
        for (uint32_t body = 0; body < o->bodies.count && !(has_placed && needed != ALL_PLACED);
             body++) {
            if (is_done[body] || (int)openings_placed(s, body) < needed)
                continue;
            place_piece(s, &pieces, body);
            is_done[body] = has_placed = true;
        }
        needed = has_placed ? ALL_PLACED : needed - 1;
    }
}

/* Gives each depth of a function its new name and flags. `names` has `count` items. */
static void relabel(struct placer *s, const str_id *names, size_t count) {
    struct profile *p = s->o.p;
    size_t all = p->funcs.count;
    func_id *plain = arena_alloc(&s->o.arena, all, sizeof *plain);
    for (func_id id = {1}; id.index < all; id.index++)
        plain[id.index] = profile_func_at_depth(p, id, 0);
    for (uint32_t id = 1, row; id < all; id++) {
        struct func *func = (struct func *)(void *)p->funcs.keys + id;
        if (table_find(&s->shares, &plain[id], &row))
            func->flags |= (uint32_t)*table_values(&s->shares, row);
        if (plain[id].index >= count || !names[plain[id].index].index)
            continue;
        func->symbol = func->symbol.index ? func->symbol : func->name;
        func->name = names[plain[id].index];
        func->flags |= func->line ? FUNC_NAMED_BY_LINE : 0;
    }
    hash_free(&p->funcs.index);
}

static void count_region_calls(const struct openmp *o, struct table *calls) {
    const struct profile *p = o->p;
    for (size_t row = 0; p->flags & PROFILE_HAS_CALLS && row < p->stack_calls.count; row++) {
        const struct stack_calls_key *key = table_key(&p->stack_calls, row);
        const struct openmp_context *at = &o->contexts[key->context.index];
        struct team_call_key team = {at->body + 1, profile_unit(p, key->unit)->process};
        if (at->body != NO_BODY && !at->is_adrift)
            *table_values(calls, table_intern(calls, &team)) += *table_values(&p->stack_calls, row);
    }
}

static void measure_regions(struct placer *s, struct team_plans *plans) {
    struct profile *p = s->o.p;
    uint32_t *heads = arena_alloc(&s->o.arena, p->contexts.count, sizeof *heads);
    bool *is_inner = arena_alloc(&s->o.arena, p->contexts.count, sizeof *is_inner);
    VEC_PUSH(&plans->teams, (struct team_plan){.kind = TEAM_SERIAL});
    for (size_t body = 0; body < s->o.bodies.count; body++)
        VEC_PUSH(&plans->teams,
                 (struct team_plan){.kind = TEAM_REGION,
                                    .name = profile_func(p, s->o.bodies.items[body].func)->name});
    for (context_id id = {1}; id.index < p->contexts.count; id.index++) {
        const struct context *c = profile_context(p, id);
        uint32_t head = heads[id.index] = placed_at(s, id)->region_plus_one;
        is_inner[id.index] = is_inner[c->parent.index] || heads[c->parent.index];
        if (!head)
            continue;
        struct team_plan *team = &plans->teams.items[head];
        team->file = c->site.file;
        team->line = c->site.line;
        if (is_inner[id.index] && s->o.bodies.items[head - 1].is_shared)
            team->kind = TEAM_NESTED;
        plans->has_serial = true;
    }
    plans->heads = heads;
    teams_measure(p, plans);
}

static void warn_of_doubts(const struct placer *s) {
    struct profile *p = s->o.p;
    double all = 0;
    for (size_t id = 1; id < s->placed.count; id++)
        all += s->placed.items[id].amounts[SHARE_OF_SELF];
    const struct doubt *doubts[] = {&s->divided, &s->orphaned};
    static const char *const sentences[] = {
        "which several stacks open. It is divided among them in proportion, so the costs "
        "of those stacks are estimates",
        "whose opening is in no stack. The inclusive costs of its callers lack it"};
    for (size_t i = 0; i < COUNT_OF(doubts); i++)
        if (doubts[i]->work > 0 && doubts[i]->work >= all / 1000)
            profile_warn(
                p, "OpenMP's workers did %.1f%% of the work in code such as %s, %s.",
                100 * doubts[i]->work / MAX(all, doubts[i]->work),
                profile_text(p, profile_func(p, s->o.bodies.items[doubts[i]->body].func)->name),
                sentences[i]);
}

void openmp_restate(struct profile *p) {
    struct placer s = {.shares = table_make(sizeof(func_id), 1)};
    struct team_plans plans = {.calls = table_make(sizeof(struct team_call_key), 1)};
    size_t func_count = p->funcs.count;
    openmp_survey(&s.o, p);
    const str_id *names = openmp_choose_names(&s.o);
    count_region_calls(&s.o, &plans.calls);
    regraft_begin(&s.g, p);
    place_all(&s);
    regraft_finish(&s.g);
    relabel(&s, names, func_count);
    measure_regions(&s, &plans);
    warn_of_doubts(&s);
    VEC_FREE(&plans.teams);
    table_free(&plans.calls);
    table_free(&s.shares);
    VEC_FREE(&s.placed);
    VEC_FREE(&s.candidates);
    VEC_FREE(&s.openers);
    openmp_free(&s.o);
}
