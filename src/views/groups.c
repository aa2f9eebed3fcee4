#include "model/teams.h"
#include "views/state.h"

struct group_key {
    uint32_t major,
        minor; /* a path and whether it is an object's; a process and its thread or part */
};

static struct group_key key_of_unit(const struct unit *unit, enum grouping grouping) {
    uint32_t within = grouping == BY_THREAD ? unit->thread : grouping == BY_PART ? unit->part : 0;
    return (struct group_key){unit->process, within};
}

size_t view_count_units(const struct view *v, enum grouping grouping) {
    const struct analysis *a = view_analysis(v, NEW);
    struct table seen = table_make(sizeof(struct group_key), 0);
    for (unit_id id = {1}; id.index < a->profile->units.count; id.index++) {
        struct group_key key = key_of_unit(profile_unit(a->profile, id), grouping);
        bool counts = grouping == BY_PROCESS ? key.major : key.minor;
        key.major = grouping == BY_PART ? 0 : key.major;
        if (counts && analysis_has_unit(a, id))
            table_intern(&seen, &key);
    }
    size_t count = seen.count;
    table_free(&seen);
    return count;
}

/* A row has a cost for each event, and then these. */
enum { GROUP_ESTIMATED, GROUP_UNIT, GROUP_EXTRAS };

static void group_paths(const struct analysis *a, enum grouping grouping, struct table *groups) {
    for (size_t row = 0; row < a->sites.count; row++) {
        const struct site *site = site_at(&a->sites, row);
        const struct func *func = profile_func(a->profile, site->func);
        bool by_file = grouping == BY_FILE && file_is_known(profile_text(a->profile, site->file));
        str_id path = by_file ? site->file : profile_object(a->profile, func->object)->path;
        uint32_t group = table_intern(groups, &(struct group_key){path.index, !by_file});
        int64_t *values = table_values(groups, group);
        costs_add(values, table_values(&a->sites, row), a->event_count);
        values[a->event_count + GROUP_ESTIMATED] |=
            (int64_t)(by_file ? analysis_site_estimated(a, row)
                              : a->nodes.items[holder_of(a, site->func)].with_inlined_estimated);
    }
}

static void group_units(struct view *v, enum grouping grouping, struct table *groups) {
    const struct analysis *a = view_analysis(v, NEW);
    const struct profile *p = a->profile;
    int64_t *costs = xcalloc(p->units.count * a->event_count, sizeof *costs);
    bool *ran = xcalloc(p->units.count, sizeof *ran);
    event_set estimated = filter_effect_by_unit(view_filter_effect(v, NEW), costs, ran);
    for (unit_id id = {0}; id.index < p->units.count; id.index++) {
        struct group_key key = key_of_unit(profile_unit(p, id), grouping);
        size_t known = groups->count;
        if (!ran[id.index])
            continue;
        uint32_t group = table_intern(groups, &key);
        int64_t *values = table_values(groups, group);
        costs_add(values, costs + id.index * a->event_count, a->event_count);
        values[a->event_count + GROUP_ESTIMATED] = (int64_t)estimated;
        if (group == known)
            values[a->event_count + GROUP_UNIT] = id.index;
    }
    if (groups->count == 1)
        table_values(groups, 0)[a->event_count + GROUP_ESTIMATED] = (int64_t)a->estimated_totals;
    free(costs);
    free(ran);
}

static const struct table *groups_of(struct view *v, enum grouping grouping) {
    struct table *groups = &view_narrowed(v, NEW)->groups[grouping];
    const struct analysis *a = view_analysis(v, NEW);
    if (groups->key_size)
        return groups;
    *groups = table_make(sizeof(struct group_key), a->event_count + GROUP_EXTRAS);
    if (grouping < BY_PROCESS)
        group_paths(a, grouping, groups);
    else
        group_units(v, grouping, groups);
    return groups;
}

struct figure view_group_cost(struct view *v, enum grouping grouping, uint32_t id) {
    const int64_t *values = table_values(groups_of(v, grouping), id);
    size_t event = v->event->index[NEW];
    event_set estimated = (event_set)values[view_analysis(v, NEW)->event_count + GROUP_ESTIMATED];
    return (struct figure){values[event], event_set_has(estimated, event)};
}

double view_group_speed(struct view *v, enum grouping grouping, uint32_t id) {
    return metrics_speed(view_analysis(v, NEW)->profile, table_values(groups_of(v, grouping), id));
}

static int compare_names(const void *left, const void *right) {
    const struct group_row *l = left, *r = right;
    int order = strcmp(l->name, r->name);
    return order ? order : COMPARE(l->id, r->id);
}

static int compare_costs(const void *left, const void *right) {
    const struct group_row *l = left, *r = right;
    int order = COMPARE(llabs(r->self.value), llabs(l->self.value));
    return order ? order : compare_names(left, right);
}

struct group_table view_groups(struct view *v, enum grouping grouping, enum row_order order,
                               double percent, size_t most) {
    const struct table *groups = groups_of(v, grouping);
    const struct profile *p = view_analysis(v, NEW)->profile;
    struct group_table table = {.rest = {groups->count, v->totals[NEW].cost.value}};
    const struct place **starts = xcalloc(p->units.count, sizeof(const struct place *));
    for (size_t row = 0; row < p->thread_starts.count; row++)
        if (!profile_thread_start(p, row)->level)
            starts[profile_thread_start(p, row)->unit.index] = &profile_thread_start(p, row)->place;
    for (uint32_t id = 0; id < groups->count; id++) {
        const struct group_key *key = table_key(groups, id);
        unit_id unit = {(uint32_t)table_values(groups, id)[p->event_count + GROUP_UNIT]};
        bool is_path = grouping < BY_PROCESS;
        struct group_row row = {
            id,
            profile_text(p, is_path ? (str_id){key->major} : profile_unit(p, unit)->command),
            is_path && key->minor,
            unit,
            view_group_cost(v, grouping, id),
            NULL,
            {{0}, 0}};
        if (grouping == BY_THREAD && starts[unit.index]) {
            row.start = profile_text(p, profile_func(p, starts[unit.index]->func)->name);
            row.started_at =
                (struct source_line){starts[unit.index]->file, starts[unit.index]->line};
        }
        if (view_reaches(v, NEW, row.self.value, percent))
            VEC_PUSH(&table.rows, row);
    }
    free(starts);
    VEC_SORT(&table.rows, order == SORT_NAME ? compare_names : compare_costs);
    table.rows.count = MIN(table.rows.count, most);
    for (size_t i = 0; i < table.rows.count; i++, table.rest.count--)
        table.rest.cost -= table.rows.items[i].self.value;
    return table;
}
