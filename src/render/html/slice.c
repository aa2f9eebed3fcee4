/* Prunes each slice to its budget and writes it. What is pruned is summed into rows of its own. */
#include "render/html/slice.h"

#include "graph/cycles.h"
#include "render/html/chunk.h"
#include "render/html/flame.h"

/* The rows that a slice with a whole budget may keep. */
enum { FUNCTION_ROWS = 40000, ARC_ROWS = 80000, LINE_ROWS = 60000, FRAME_ROWS = 40000 };
enum { FEWEST_ROWS = 100, BILLION = 1000000000 };

struct pruner {
    struct document *doc;
    struct slice *slice;
    struct json *json;
    double share;
    bool *kept; /* by the page's function number */
};

static size_t budget(const struct pruner *p, size_t whole) {
    return MAX(FEWEST_ROWS, (size_t)(p->share * (double)whole));
}

static bool *choose(const struct pruner *p, const struct table *rows, size_t whole_budget) {
    p->doc->contents->pruned |= rows->count > budget(p, whole_budget);
    return rows_choose(rows, budget(p, whole_budget));
}

static void write_and_free(const struct pruner *p, const char *name, struct table rows) {
    rows_write(p->json, name, &rows);
    table_free(&rows);
}

/* By function: the number of its cycle, from 1, or 0. */
static uint32_t *number_cycles(const struct pruner *p, struct arena *arena) {
    const struct table *arcs = &p->slice->arcs;
    size_t func_count = p->doc->funcs.count;
    struct edge *edges = arena_alloc(arena, arcs->count, sizeof *edges);
    for (size_t row = 0; row < arcs->count; row++)
        edges[row] = (struct edge){rows_key(arcs, row)->func, rows_key(arcs, row)->other};
    struct adjacency graph = adjacency_make(arena, edges, arcs->count, func_count);
    struct components components = components_find(&graph);
    uint32_t *cycles = arena_alloc(arena, func_count, sizeof *cycles), cycle_count = 0;
    for (uint32_t c = components.count; c--;) {
        if (components_size(&components, c) < 2)
            continue;
        cycle_count++;
        for (uint32_t i = components.first[c]; i < components.first[c + 1]; i++)
            cycles[components.members[i]] = cycle_count;
    }
    components_free(&components);
    return cycles;
}

static void write_functions(struct pruner *p) {
    const struct table *all = &p->slice->functions;
    struct table rows = rows_make(p->doc->side_count);
    struct arena scratch = {0};
    const uint32_t *cycles = number_cycles(p, &scratch);
    bool *chosen = choose(p, all, FUNCTION_ROWS);
    for (size_t row = 0; row < all->count; row++) {
        uint32_t func = rows_key(all, row)->func;
        if (chosen[row] || func == FUNC_OUTSIDE || func == p->slice->hot.place.func) {
            p->kept[func] = p->doc->funcs.items[func].is_used = true;
            rows_add_sides(&rows, (struct row_key){.func = func, .other = cycles[func]},
                           rows_figures(all, row));
            continue;
        }
        for (size_t side = 0; side < p->doc->side_count; side++) {
            const struct row_figures *figures = &rows_figures(all, row)[side];
            rows_add(
                &rows, (struct row_key){.func = FUNC_PRUNED}, side,
                (struct row_figures){.self = figures->self, .calls = -1, .mine = figures->mine});
        }
    }
    free(chosen);
    arena_free(&scratch);
    write_and_free(p, "functions", rows);
}

/* A pruned arc still counts among its caller's callees and among its callee's callers. */
static void write_arcs(const struct pruner *p) {
    const struct table *all = &p->slice->arcs;
    struct table rows = rows_make(p->doc->side_count);
    bool *chosen = choose(p, all, ARC_ROWS);
    for (size_t row = 0; row < all->count; row++) {
        uint32_t caller = rows_key(all, row)->func, callee = rows_key(all, row)->other;
        const struct row_figures *figures = rows_figures(all, row);
        if (chosen[row] && p->kept[caller] && p->kept[callee]) {
            rows_add_sides(&rows, *rows_key(all, row), figures);
            continue;
        }
        if (p->kept[caller])
            rows_add_sides(&rows, (struct row_key){.func = caller, .other = FUNC_PRUNED}, figures);
        if (p->kept[callee])
            rows_add_sides(&rows, (struct row_key){.func = FUNC_PRUNED, .other = callee}, figures);
    }
    free(chosen);
    write_and_free(p, "arcs", rows);
}

static void want_source(const struct pruner *p, const struct row_key *key, int64_t weight) {
    struct table *wanted = &p->doc->wanted_lines;
    double share = (double)weight / (double)MAX(rows_weight(&p->slice->whole, 0), 1);
    uint32_t row = table_intern(wanted, &(struct wanted_line){key->other, key->line});
    *table_values(wanted, row) =
        MAX(*table_values(wanted, row), (int64_t)(MIN(share, 1) * BILLION));
}

static void write_calls(const struct pruner *p, struct table *lines) {
    const struct table *all = &p->slice->calls;
    struct table rows = rows_make(p->doc->side_count);
    bool *chosen = choose(p, all, LINE_ROWS);
    for (uint32_t row = 0, found; row < all->count; row++) {
        struct row_key key = *rows_key(all, row), place = {key.func, key.other, key.line, 0};
        if (!chosen[row] || !p->kept[key.callee])
            key.callee = FUNC_PRUNED;
        if (table_find(lines, &place, &found))
            rows_add_sides(&rows, key, rows_figures(all, row));
    }
    free(chosen);
    write_and_free(p, "calls", rows);
}

static void write_lines(const struct pruner *p) {
    const struct table *all = &p->slice->lines;
    struct table rows = rows_make(p->doc->side_count);
    bool *chosen = choose(p, all, LINE_ROWS);
    for (size_t row = 0; row < all->count; row++) {
        struct row_key key = *rows_key(all, row);
        if (!p->kept[key.func])
            continue;
        if (key.line && chosen[row])
            want_source(p, &key, rows_weight(all, row));
        else if (key.line)
            key = (struct row_key){.func = key.func, .other = PATH_PRUNED_LINES};
        rows_add_sides(&rows, key, rows_figures(all, row));
    }
    free(chosen);
    write_calls(p, &rows);
    write_and_free(p, "lines", rows);
}

/* An estimated tree still gives a function the right self cost more often than not. */
static void confirm_self_costs(const struct pruner *p, struct table *inverted, bool mine_only) {
    for (uint32_t frame = 1, row; frame < inverted->count; frame++) {
        const struct row_key *key = rows_key(inverted, frame);
        if (key->other != 0 || !table_find(&p->slice->functions, key, &row))
            continue;
        for (size_t side = 0; side < p->doc->side_count; side++) {
            const struct row_figures *known = &rows_figures(&p->slice->functions, row)[side];
            struct row_figures *drawn = &rows_figures(inverted, frame)[side];
            drawn->estimates =
                mine_only ? drawn->total != known->mine || known->estimates & MINE_IS_ESTIMATE
                          : drawn->total != known->self;
        }
    }
}

static void write_flames(const struct pruner *p, const struct table *flame, bool mine_only) {
    size_t frames = budget(p, FRAME_ROWS);
    struct table pruned[] = {flame_prune(flame, frames), flame_invert(flame, frames)};
    static const char *const names[][2] = {{"down", "up"}, {"myDown", "myUp"}};
    p->doc->contents->pruned |= flame->count > frames;
    confirm_self_costs(p, &pruned[1], mine_only);
    for (size_t i = 0; i < COUNT_OF(pruned); i++) {
        for (size_t frame = 0; frame < pruned[i].count; frame++)
            p->doc->funcs.items[rows_key(&pruned[i], frame)->func].is_used = true;
        write_and_free(p, names[mine_only][i], pruned[i]);
    }
}

static void write_hot_spot(struct json *json, const struct hot_spot *hot) {
    json_begin_object(json, "hot");
    json_int(json, "func", hot->place.func);
    json_int(json, "file", hot->place.other);
    json_int(json, "line", hot->place.line);
    json_int(json, "cost", hot->cost);
    json_bool(json, "estimated", hot->estimated);
    json_bool(json, "mine", hot->is_mine);
    json_end_object(json);
}

static void write_slice(struct document *doc, struct slice *slice, double share,
                        struct json *json) {
    struct pruner p = {doc, slice, json, share, xcalloc(doc->funcs.count, sizeof(bool))};
    json_bool(json, "fromStacks", slice->from_stacks);
    json_bool(json, "hasInclusive", slice->has_inclusive);
    if (slice->hot.cost)
        write_hot_spot(json, &slice->hot);
    rows_write(json, "whole", &slice->whole);
    rows_write(json, "instructions", &slice->instructions);
    write_functions(&p);
    write_arcs(&p);
    write_lines(&p);
    write_flames(&p, &slice->flame, false);
    write_flames(&p, &slice->my_flame, true);
    free(p.kept);
}

static void open_scoped(struct scoped *scoped, const struct page_side *side, const bool *units,
                        struct analysis *partial) {
    if (units)
        analysis_build(partial, side->profile, &(struct analysis_options){.units = units});
    const struct analysis *a = scoped->analysis = units ? partial : side->whole;
    scoped->ids = xcalloc(a->nodes.count, sizeof *scoped->ids);
    for (size_t func = 0; func < side->profile->funcs.count; func++)
        if (a->node_of_func[func] != NO_NODE)
            scoped->ids[a->node_of_func[func]] =
                side->func_of_node[side->whole->node_of_func[func]];
    line_costs_build(&scoped->lines, a, LINES_BY_NODE, NULL);
}

void slices_write(struct document *doc, size_t scope, double first_share, double other_share) {
    struct scoped sides[MAX_SIDES];
    struct analysis partial[MAX_SIDES];
    for (size_t side = 0; side < doc->side_count; side++)
        open_scoped(&sides[side], &doc->sides[side], doc->scopes.items[scope].units[side],
                    &partial[side]);
    for (size_t event = 0; event < doc->events.count; event++) {
        struct slice slice;
        struct chunk chunk;
        slice_gather(&slice, doc, sides, &doc->events.items[event]);
        chunk_begin(&chunk);
        write_slice(doc, &slice, event ? other_share : first_share, &chunk.json);
        chunk_end(&chunk, doc->out, "slice-%zu-%zu", scope, event);
        slice_free(&slice);
    }
    for (size_t side = 0; side < doc->side_count; side++) {
        if (sides[side].analysis == &partial[side])
            analysis_free(&partial[side]);
        free(sides[side].ids);
        line_costs_free(&sides[side].lines);
    }
}
