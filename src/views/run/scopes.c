/* The parts of a run that can be shown alone. */
#include "base/order/priority_queue.h"
#include "views/state.h"

enum { FIELD_RANK = 1, FIELD_PROCESS = 2, FIELD_THREAD = 4, FIELD_PART = 8, LONGEST_NAME = 60 };

/* A kind is offered if it divides the profile more finely than its `coarser` fields do. */
static const struct scope_kind {
    const char *group, *plural;
    unsigned fields, coarser;
} kinds[] = {
    {"Ranks", "ranks", FIELD_RANK, 0},
    {"Processes", "processes", FIELD_RANK | FIELD_PROCESS, FIELD_RANK},
    {"Threads", "threads", FIELD_RANK | FIELD_PROCESS | FIELD_THREAD, FIELD_RANK | FIELD_PROCESS},
    {"Dumps", "dumps", FIELD_RANK | FIELD_PROCESS | FIELD_PART, FIELD_RANK | FIELD_PROCESS},
};

struct part_key {
    uint32_t fields[4];
};

struct scope_finder {
    const struct subject *subject;
    int64_t *costs[SIDES]; /* by unit: of the first event, or -1 if the unit has no rows */
    struct arena *arena;
    scope_list scopes;
};

static struct part_key key_of(const struct unit *unit, unsigned fields) {
    return (struct part_key){
        {fields & FIELD_RANK ? unit->rank_plus_one : 0, fields & FIELD_PROCESS ? unit->process : 0,
         fields & FIELD_THREAD ? unit->thread : 0, fields & FIELD_PART ? unit->part : 0}};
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
static struct table divide(const struct scope_finder *f, unsigned fields) {
    struct table parts = table_make(sizeof(struct part_key), 1);
    FOR_EACH_SIDE(side, f->subject) {
        const struct profile *p = f->subject->options.sides[side].profile;
        for (unit_id id = {0}; id.index < p->units.count; id.index++) {
            struct part_key key = key_of(profile_unit(p, id), fields);
            if (f->costs[side][id.index] < 0)
                continue;
            uint32_t part = table_intern(&parts, &key);
            *table_values(&parts, part) =
                saturated_sum(*table_values(&parts, part), f->costs[side][id.index]);
        }
    }
    return parts;
}

static const char *describe(const struct scope_finder *f, const struct profile *p,
                            const struct unit *unit, unsigned fields, bool many_processes) {
    struct buffer b = {0};
    str_id name = {0};
    if (unit->rank_plus_one)
        buffer_printf(&b, ", rank %u", unit->rank_plus_one - 1);
    if (fields & FIELD_PROCESS && many_processes && unit->process) {
        buffer_printf(&b, ", process %u",
                      unit->pid && !subject_is_comparison(f->subject) ? unit->pid : unit->process);
        name = unit->command;
    }
    if (fields & FIELD_THREAD && unit->thread) {
        buffer_printf(&b, ", thread %u", unit->thread);
        name = unit->thread_name;
    }
    if (fields & FIELD_PART && unit->part) {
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

static size_t count_parts(const struct scope_finder *f, unsigned fields) {
    struct table parts = divide(f, fields);
    size_t count = parts.count;
    table_free(&parts);
    return count;
}

static int compare_parts(const void *left, const void *right, void *parts) {
    const struct part_key *l = table_key(parts, *(const uint32_t *)left);
    const struct part_key *r = table_key(parts, *(const uint32_t *)right);
    for (size_t i = 0; i < COUNT_OF(l->fields); i++)
        if (l->fields[i] != r->fields[i])
            return COMPARE(l->fields[i], r->fields[i]);
    return 0;
}

/* Adds an empty scope for each chosen part and one for the rest, and returns each part's. */
static uint32_t *make_scopes(struct scope_finder *f, const struct scope_kind *kind,
                             struct table *parts, size_t most) {
    uint32_t *order = arena_alloc(f->arena, parts->count, sizeof *order), chosen_count = 0;
    struct priority_queue costliest = {0};
    for (uint32_t part = 0; part < parts->count; part++)
        priority_queue_push(&costliest, *table_values(parts, part), part);
    while (costliest.count && (chosen_count < most || parts->count == most + 1))
        order[chosen_count++] = priority_queue_pop(&costliest).item;
    VEC_FREE(&costliest);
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

static void add_kind(struct scope_finder *f, const struct scope_kind *kind, size_t most) {
    struct table parts = divide(f, kind->fields);
    bool many_processes = count_parts(f, FIELD_RANK | FIELD_PROCESS) > count_parts(f, FIELD_RANK);
    size_t first = f->scopes.count;
    const uint32_t *scope_of = make_scopes(f, kind, &parts, most);
    FOR_EACH_SIDE(side, f->subject) {
        const struct profile *p = f->subject->options.sides[side].profile;
        bool *units = arena_alloc(f->arena, f->scopes.count - first, p->units.count);
        for (size_t i = first; i < f->scopes.count; i++)
            f->scopes.items[i].units[side] = units + (i - first) * p->units.count;
        for (uint32_t id = 0, part; id < p->units.count; id++) {
            const struct unit *unit = profile_unit(p, (unit_id){id});
            struct part_key key = key_of(unit, kind->fields);
            if (!table_find(&parts, &key, &part))
                continue;
            struct scope *scope = &f->scopes.items[scope_of[part]];
            units[(scope_of[part] - first) * p->units.count + id] = true;
            if (!scope->label)
                scope->label = describe(f, p, unit, kind->fields, many_processes);
        }
    }
    table_free(&parts);
}

scope_list subject_scopes(struct subject *s, size_t most) {
    struct scope_finder f = {.subject = s, .arena = &s->state->arena};
    FOR_EACH_SIDE(side, s)
    f.costs[side] = unit_costs(s->options.sides[side].profile, f.arena);
    VEC_PUSH(&f.scopes, (struct scope){.group = "", .label = "Whole run"});
    for (const struct scope_kind *kind = kinds; kind < kinds + COUNT_OF(kinds); kind++)
        if (count_parts(&f, kind->fields) > count_parts(&f, kind->coarser))
            add_kind(&f, kind, most);
    return f.scopes;
}

void view_scope_percents(const struct view *v, const scope_list *scopes, double *percents) {
    const struct profile *p = v->subject->options.sides[NEW].profile;
    size_t event = v->event->index[NEW];
    int64_t *costs = xcalloc(p->units.count, sizeof *costs);
    for (size_t row = 0; row < p->self.count; row++)
        costs[((const struct self_key *)table_key(&p->self, row))->unit.index] +=
            table_values(&p->self, row)[event];
    for (size_t i = 0; i < scopes->count; i++) {
        const bool *units = scopes->items[i].units[NEW];
        int64_t sum = 0;
        for (size_t unit = 0; unit < p->units.count; unit++)
            sum += !units || units[unit] ? costs[unit] : 0;
        percents[i] = percent_of(sum, p->totals[event]);
    }
    free(costs);
}
