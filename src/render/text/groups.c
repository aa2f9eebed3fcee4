/* Costs by line, file, object, process, thread or part. */
#include "render/text/view.h"

#include "analysis/graph/lines.h"

struct group {
    struct figures cost;
    const char *name; /* a path, or a command */
    uint32_t number;  /* a line, or the first of the group's units */
    uint32_t node;
};

struct grouper {
    struct view *v;
    enum grouping grouping;
    VEC(struct group) groups;
    struct table sums; /* by what tells groups apart: the self costs */
    struct line_costs lines;
};

struct unit_key {
    uint32_t process, within;
};

static struct unit_key key_of_unit(const struct unit *unit, enum grouping grouping) {
    uint32_t within = grouping == BY_THREAD ? unit->thread : grouping == BY_PART ? unit->part : 0;
    return (struct unit_key){unit->process, within};
}

size_t view_count_units(const struct analysis *a, enum grouping grouping) {
    struct table seen = table_make(sizeof(struct unit_key), 0);
    for (unit_id id = {1}; id.index < a->profile->units.count; id.index++) {
        struct unit_key key = key_of_unit(profile_unit(a->profile, id), grouping);
        bool counts = grouping == BY_PROCESS ? key.process : key.within;
        key.process = grouping == BY_PART ? 0 : key.process;
        if (counts && analysis_has_unit(a, id))
            table_intern(&seen, &key);
    }
    size_t count = seen.count;
    table_free(&seen);
    return count;
}

static uint32_t find_group(struct grouper *g, struct unit_key key, struct group group) {
    uint32_t row = table_intern(&g->sums, &key);
    if (row == g->groups.count)
        VEC_PUSH(&g->groups, group);
    return row;
}

static void add_to_group(struct grouper *g, uint32_t row, const int64_t *costs) {
    costs_add(table_values(&g->sums, row), costs, g->sums.width);
}

static void group_paths(struct grouper *g) {
    const struct analysis *a = g->v->a;
    for (size_t row = 0; row < a->sites.count; row++) {
        const struct site *site = table_key(&a->sites, row);
        const struct func *func = profile_func(a->profile, site->func);
        str_id path = profile_object(a->profile, func->object)->path;
        bool by_file = g->grouping == BY_FILE && file_is_known(view_text(g->v, site->file));
        path = by_file ? site->file : path;
        struct group group = {.name = view_text(g->v, path), .number = by_file};
        add_to_group(g, find_group(g, (struct unit_key){path.index, by_file}, group),
                     table_values(&a->sites, row));
    }
}

static void group_units(struct grouper *g) {
    const struct analysis *a = g->v->a;
    const struct profile *p = a->profile;
    uint32_t *rows = xcalloc(p->units.count, sizeof *rows); /* plus one */
    for (size_t row = 0; row < p->self.count; row++) {
        unit_id id = ((const struct self_key *)table_key(&p->self, row))->unit;
        if (!analysis_has_unit(a, id))
            continue;
        const struct unit *unit = profile_unit(p, id);
        if (!rows[id.index])
            rows[id.index] = 1 + find_group(g, key_of_unit(unit, g->grouping),
                                            (struct group){.name = profile_text(p, unit->command),
                                                           .number = id.index});
        add_to_group(g, rows[id.index] - 1, table_values(&p->self, row));
    }
    free(rows);
}

static void group_lines(struct grouper *g) {
    line_costs_build(&g->lines, g->v->a, LINES_BY_NODE, NULL);
    for (size_t i = 0; i < g->lines.lines.count; i++) {
        const struct line_cost *line = &g->lines.lines.items[i];
        VEC_PUSH(&g->groups,
                 (struct group){line->cost, view_text(g->v, line->file), line->line, line->node});
    }
}

static int64_t rank_of(const struct view *v, const struct group *group) {
    bool by_inclusive = v->sort == SORT_INCLUSIVE && group->cost.inclusive;
    return (by_inclusive ? group->cost.inclusive : group->cost.self)[v->events[0]];
}

static int compare_groups(const void *left, const void *right, void *view) {
    const struct group *l = left, *r = right;
    const struct view *v = view;
    int order = v->sort == SORT_NAME ? 0 : COMPARE(llabs(rank_of(v, r)), llabs(rank_of(v, l)));
    order = order ? order : strcmp(l->name, r->name);
    order = order ? order : COMPARE(l->number, r->number);
    return order ? order : COMPARE(l->node, r->node);
}

static void put_number(struct grid *grid, const char *title, uint32_t number) {
    grid_put(grid, (struct column){.title = title, .key = title},
             (struct cell){.text = number ? grid_printf(grid, "%u", number) : NULL});
}

static void put_text(struct grid *grid, const char *title, const char *text) {
    grid_put(grid, (struct column){title, title, COLUMN_TEXT, 0}, (struct cell){.text = text});
}

static void put_unit(const struct grouper *g, struct grid *grid, const struct group *group) {
    const struct unit *unit = profile_unit(g->v->a->profile, (unit_id){group->number});
    put_number(grid, "process", unit->process);
    put_number(grid, "pid", unit->pid);
    grid_put(grid, (struct column){.title = "rank", .key = "rank"},
             grid_count(grid, (int64_t)unit->rank_plus_one - 1));
    if (g->grouping == BY_THREAD) {
        put_number(grid, "thread", unit->thread);
        put_text(grid, "name", view_text(g->v, unit->thread_name));
    } else if (g->grouping == BY_PART) {
        put_number(grid, "part", unit->part);
        put_text(grid, "trigger", view_text(g->v, unit->trigger));
    } else {
        put_number(grid, "parent", unit->parent_pid);
    }
    put_text(grid, "command", group->number ? group->name : "(not told apart in this profile)");
}

static void put_path(const struct grouper *g, struct grid *grid, const struct group *group) {
    const char *title = g->grouping == BY_FILE ? "file" : "object";
    struct cell cell = {.text = *group->name ? view_path(g->v, group->name) : "???",
                        .raw = group->name};
    if (g->grouping == BY_FILE && !group->number) {
        cell.prefix = *group->name ? "no source: " : NULL;
        cell.raw = "";
    }
    grid_put(grid, (struct column){title, title, COLUMN_PATH, 0}, cell);
    if (g->grouping == BY_FILE)
        grid_put(grid, (struct column){.key = "object", .kind = COLUMN_PATH},
                 (struct cell){.text = group->number ? NULL : group->name});
}

static void put_line(const struct grouper *g, struct grid *grid, const struct group *group) {
    const struct node *node = view_node(g->v, group->node);
    view_put_place(g->v, grid, (struct column){.title = "line"}, group->name, group->number,
                   node->object);
    view_put_function(grid, node, NULL);
}

static const struct kind {
    const char *plural;
    void (*gather)(struct grouper *g);
    void (*put)(const struct grouper *g, struct grid *grid, const struct group *group);
} kinds[] = {
    [BY_LINE] = {"lines", group_lines, put_line},
    [BY_FILE] = {"files", group_paths, put_path},
    [BY_OBJECT] = {"objects", group_paths, put_path},
    [BY_PROCESS] = {"processes", group_units, put_unit},
    [BY_THREAD] = {"threads", group_units, put_unit},
    [BY_PART] = {"parts", group_units, put_unit},
};

void view_groups(struct view *v, enum grouping grouping, size_t top) {
    const struct kind *kind = &kinds[grouping];
    struct grouper g = {.v = v,
                        .grouping = grouping,
                        .sums = table_make(sizeof(struct unit_key), v->a->event_count)};
    kind->gather(&g);
    for (size_t row = 0; row < g.sums.count; row++)
        g.groups.items[row].cost.self = table_values(&g.sums, row);
    VEC_SORT_WITH(&g.groups, compare_groups, v);
    page_heading(v->page, "%c%s (%s)", kind->plural[0] - 'a' + 'A', kind->plural + 1,
                 view_event_noun(v, v->events[0]));
    struct grid grid = {.page = v->page, .json_key = kind->plural};
    int64_t left_out = v->a->totals[v->events[0]];
    for (size_t i = 0; i < g.groups.count && grid.row_count < top; i++) {
        const struct group *group = &g.groups.items[i];
        if (!view_reaches(v, rank_of(v, group)))
            continue;
        view_put_figures(v, &grid, &group->cost);
        kind->put(&g, &grid, group);
        grid_end_row(&grid);
        left_out -= group->cost.self[v->events[0]];
    }
    grid_finish(&grid);
    view_left_out(v, g.groups.count - grid.row_count, kind->plural, left_out);
    VEC_FREE(&g.groups);
    table_free(&g.sums);
    line_costs_free(&g.lines);
}
