#include "render/html/scopes.h"

#include "base/buffer.h"

enum { BY_RANK = 1, BY_PROCESS = 2, BY_THREAD = 4, BY_PART = 8, LONGEST_NAME = 60 };

/* A kind is offered if it divides the profile more finely than its `coarser` fields do. */
static const struct kind {
    const char *group, *plural;
    unsigned fields, coarser;
} kinds[] = {
    {"Ranks", "ranks", BY_RANK, 0},
    {"Processes", "processes", BY_RANK | BY_PROCESS, BY_RANK},
    {"Threads", "threads", BY_RANK | BY_PROCESS | BY_THREAD, BY_RANK | BY_PROCESS},
    {"Dumps", "dumps", BY_RANK | BY_PROCESS | BY_PART, BY_RANK | BY_PROCESS},
};

struct finder {
    const struct profile *const *profiles;
    size_t side_count;
    int64_t *costs[MAX_SIDES]; /* by unit: of the first event, or -1 if the unit has no rows */
    struct arena *arena;
    scope_list scopes;
};

static struct row_key key_of(const struct unit *unit, unsigned fields) {
    return (struct row_key){
        fields & BY_RANK ? unit->rank_plus_one : 0, fields & BY_PROCESS ? unit->process : 0,
        fields & BY_THREAD ? unit->thread : 0, fields & BY_PART ? unit->part : 0};
}

static int64_t *unit_costs(const struct profile *p, struct arena *arena) {
    int64_t *costs = arena_alloc(arena, p->units.count, sizeof *costs);
    memset(costs, -1, p->units.count * sizeof *costs);
    for (size_t row = 0; row < p->self.count; row++) {
        int64_t *cost = &costs[((const struct self_key *)table_key(&p->self, row))->unit.index];
        *cost = MAX(*cost, 0) + MAX(*table_values(&p->self, row), 0);
    }
    return costs;
}

/* A row for each distinct value of the fields, with its cost. */
static struct table divide(const struct finder *f, unsigned fields) {
    struct table parts = rows_make(f->side_count);
    for (size_t side = 0; side < f->side_count; side++)
        for (uint32_t unit = 0; unit < f->profiles[side]->units.count; unit++)
            if (f->costs[side][unit] >= 0)
                rows_add(&parts, key_of(profile_unit(f->profiles[side], (unit_id){unit}), fields),
                         side, (struct row_figures){.self = f->costs[side][unit]});
    return parts;
}

static const char *describe(const struct finder *f, const struct profile *p,
                            const struct unit *unit, unsigned fields, bool many_processes) {
    struct buffer b = {0};
    str_id name = {0};
    if (unit->rank_plus_one)
        buffer_printf(&b, ", rank %u", unit->rank_plus_one - 1);
    if (fields & BY_PROCESS && many_processes && unit->process) {
        buffer_printf(&b, ", process %u",
                      unit->pid && f->side_count == 1 ? unit->pid : unit->process);
        name = unit->command;
    }
    if (fields & BY_THREAD && unit->thread) {
        buffer_printf(&b, ", thread %u", unit->thread);
        name = unit->thread_name;
    }
    if (fields & BY_PART && unit->part) {
        buffer_printf(&b, ", dump %u", unit->part);
        name = unit->trigger;
    }
    if (!b.count)
        buffer_puts(&b, ", the rest");
    if (name.index)
        buffer_printf(&b, ": %.*s", LONGEST_NAME, profile_text(p, name));
    const char *label = arena_strdup(f->arena, buffer_text(&b) + strlen(", "));
    buffer_free(&b);
    return label;
}

static size_t count_parts(const struct finder *f, unsigned fields) {
    struct table parts = divide(f, fields);
    size_t count = parts.count;
    table_free(&parts);
    return count;
}

static int compare_parts(const void *left, const void *right, void *parts) {
    const struct row_key *l = rows_key(parts, *(const uint32_t *)left);
    const struct row_key *r = rows_key(parts, *(const uint32_t *)right);
    return 8 * COMPARE(l->func, r->func) + 4 * COMPARE(l->other, r->other) +
           2 * COMPARE(l->line, r->line) + COMPARE(l->callee, r->callee);
}

/* Adds an empty scope for each chosen part and one for the rest, and returns each part's. */
static uint32_t *make_scopes(struct finder *f, const struct kind *kind, struct table *parts,
                             size_t most) {
    bool *chosen = rows_choose(parts, parts->count == most + 1 ? parts->count : most);
    uint32_t *order = arena_alloc(f->arena, parts->count, sizeof *order), chosen_count = 0;
    for (uint32_t part = 0; part < parts->count; part++)
        if (chosen[part])
            order[chosen_count++] = part;
    free(chosen);
    qsort_r(order, chosen_count, sizeof *order, compare_parts, parts);
    uint32_t *scope_of = arena_alloc(f->arena, parts->count, sizeof *scope_of);
    for (uint32_t part = 0; part < parts->count; part++)
        scope_of[part] = f->scopes.count + chosen_count;
    for (uint32_t i = 0; i < chosen_count; i++) {
        scope_of[order[i]] = f->scopes.count;
        VEC_PUSH(&f->scopes, (struct scope){.group = kind->group});
    }
    if (chosen_count < parts->count)
        VEC_PUSH(&f->scopes,
                 (struct scope){.group = kind->group,
                                .label = arena_printf(f->arena, "the %zu cheapest %s, summed",
                                                      parts->count - chosen_count, kind->plural)});
    return scope_of;
}

static void add_kind(struct finder *f, const struct kind *kind, size_t most) {
    struct table parts = divide(f, kind->fields);
    bool many_processes = count_parts(f, BY_RANK | BY_PROCESS) > count_parts(f, BY_RANK);
    size_t first = f->scopes.count;
    const uint32_t *scope_of = make_scopes(f, kind, &parts, most);
    for (size_t side = 0; side < f->side_count; side++) {
        const struct profile *p = f->profiles[side];
        for (size_t i = first; i < f->scopes.count; i++)
            f->scopes.items[i].units[side] = arena_alloc(f->arena, p->units.count, sizeof(bool));
        for (uint32_t id = 0, part; id < p->units.count; id++) {
            const struct unit *unit = profile_unit(p, (unit_id){id});
            struct row_key key = key_of(unit, kind->fields);
            if (!table_find(&parts, &key, &part))
                continue;
            struct scope *scope = &f->scopes.items[scope_of[part]];
            scope->units[side][id] = true;
            if (!scope->label)
                scope->label = describe(f, p, unit, kind->fields, many_processes);
        }
    }
    table_free(&parts);
}

scope_list scopes_find(const struct profile *const *profiles, size_t side_count, size_t most,
                       struct arena *arena) {
    struct finder f = {.profiles = profiles, .side_count = side_count, .arena = arena};
    for (size_t side = 0; side < side_count; side++)
        f.costs[side] = unit_costs(profiles[side], arena);
    VEC_PUSH(&f.scopes, (struct scope){.group = "", .label = "Whole run"});
    for (const struct kind *kind = kinds; kind < kinds + COUNT_OF(kinds); kind++)
        if (count_parts(&f, kind->fields) > count_parts(&f, kind->coarser))
            add_kind(&f, kind, most);
    return f.scopes;
}
