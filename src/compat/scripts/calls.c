#include "compat/scripts/calls.h"

/* `row` is the sheet's for the function's code in `file`. Returns the function's home. */
static uint32_t note_row(struct calls *calls, uint32_t row, func_id func, str_id file) {
    struct sheet_source *source = calls->source;
    str_id home_file = profile_func(&source->profile, func)->file;
    uint32_t home = file.index == home_file.index ? row : sheet_source_row(source, func, home_file);
    while (calls->rows.count < source->sheet->rows.count)
        VEC_PUSH(&calls->rows, (struct row_facts){.home = (uint32_t)calls->rows.count});
    calls->rows.items[home].func = func;
    if (!calls->rows.items[row].func.index)
        calls->rows.items[row].home = home;
    calls->rows.items[home].home = home;
    return home;
}

/* Lists the row of a place that has code, and its function's home. Functions of one name in
 * several objects share a row, which shows the last object that has self cost. */
static void list_place(struct calls *calls, uint32_t row, const struct place *place,
                       bool sets_object) {
    const struct profile *p = &calls->source->profile;
    uint32_t home_row = note_row(calls, row, place->func, place->file);
    const struct func *func = profile_func(p, place->func);
    struct row_facts *home = &calls->rows.items[home_row];
    const char *object = profile_text(p, profile_object(p, func->object)->path);
    if (sets_object || !home->object)
        home->object = object;
    home->is_listed = calls->rows.items[row].is_listed = true;
}

static bool same_row(const struct place *a, const struct place *b) {
    return a && a->func.index == b->func.index && a->file.index == b->file.index;
}

static void list_rows(struct calls *calls) {
    const struct sheet_source *source = calls->source;
    for (size_t i = 0; i < source->stretches.count; i++) {
        const struct self_key *key =
            table_key(&source->profile.self, source->stretches.items[i].first);
        uint32_t row = source->stretches.items[i].row;
        list_place(calls, row, &key->place, true);
        calls->rows.items[row].has_costs = true;
    }
}

static void collect_edges(struct calls *calls) {
    const struct profile *p = &calls->source->profile;
    const struct sheet *sheet = calls->source->sheet;
    struct edge_key *callees = xcalloc(p->funcs.count, sizeof *callees); /* each row plus one */
    const struct place *last = NULL;
    uint32_t caller = 0;
    for (size_t i = 0; i < p->arcs.count; i++) {
        const struct arc_key *arc = table_key(&p->arcs, i);
        if (!same_row(last, &arc->site)) {
            caller = sheet_source_row(calls->source, arc->site.func, arc->site.file);
            list_place(calls, caller, &arc->site, false);
        }
        last = &arc->site;
        struct edge_key *known = &callees[arc->callee.index];
        if (!known->callee) {
            str_id file = profile_func(p, arc->callee)->file;
            uint32_t row = sheet_source_row(calls->source, arc->callee, file);
            note_row(calls, row, arc->callee, file);
            bool is_shortened = strlen(sheet_text(sheet, sheet_row(sheet, row)->file)) <
                                strlen(profile_text(p, file));
            *known = (struct edge_key){.callee = row + 1, .full_path = {is_shortened * file.index}};
        }
        struct edge_key key = {caller, known->callee - 1, known->full_path};
        if (key.full_path.index == arc->site.file.index)
            key.full_path.index = 0;
        uint32_t edge = calls->edge_of_arc[i] = table_intern(&calls->edges, &key);
        costs_add(table_values(&calls->edges, edge), table_values(&p->arcs, i), p->arcs.width);
    }
    free(callees);
}

void calls_build(struct calls *calls, struct sheet_source *source, bool inclusive) {
    const struct table *arcs = &source->profile.arcs;
    *calls = (struct calls){.source = source,
                            .edges = table_make(sizeof(struct edge_key), arcs->width),
                            .edge_of_arc = xcalloc(arcs->count + 1, sizeof(uint32_t))};
    list_rows(calls);
    collect_edges(calls);
    if (inclusive)
        calls_make_inclusive(calls);
    calls->by_caller = buckets_of_table(&source->sheet->strings.arena, &calls->edges,
                                        offsetof(struct edge_key, caller), calls->rows.count);
    calls->by_callee = buckets_of_table(&source->sheet->strings.arena, &calls->edges,
                                        offsetof(struct edge_key, callee), calls->rows.count);
}

void calls_free(struct calls *calls) {
    VEC_FREE(&calls->rows);
    table_free(&calls->edges);
    free(calls->edge_of_arc);
}

static void group_arcs_by_file(struct calls *calls) {
    struct sheet *sheet = calls->source->sheet;
    size_t count = calls->source->profile.arcs.count;
    uint32_t *files = xcalloc(count + 1, sizeof *files);
    for (size_t i = 0; i < count; i++)
        files[i] = sheet_row(sheet, calls_edge(calls, calls->edge_of_arc[i])->caller)->file.index;
    calls->by_file = buckets_make(&sheet->strings.arena, files, sizeof *files, count,
                                  sheet->strings.texts.count);
    free(files);
}

struct table calls_from_file(struct calls *calls, str_id file, bool *left_out) {
    if (!calls->by_file.first)
        group_arcs_by_file(calls);
    const struct table *arcs = &calls->source->profile.arcs;
    struct table made = table_make(sizeof(struct line_call_key), arcs->width);
    struct table callers = table_make(sizeof(uint32_t), 1); /* by line: the first row, plus one */
    for (size_t i = 0; i < buckets_size(&calls->by_file, file.index); i++) {
        uint32_t arc = buckets_items(&calls->by_file, file.index)[i];
        struct line_call_key key = {((const struct arc_key *)table_key(arcs, arc))->site.line,
                                    calls->edge_of_arc[arc]};
        const struct edge_key *edge = calls_edge(calls, key.edge);
        uint32_t entry = table_intern(&callers, &key.line);
        int64_t *first = table_values(&callers, entry);
        *first = *first ? *first : edge->caller + 1;
        if (*first != edge->caller + 1) {
            *left_out |= key.line != 0;
            continue;
        }
        entry = table_intern(&made, &key);
        costs_add(table_values(&made, entry), table_values(arcs, arc), arcs->width);
        calls_bound(calls, edge->callee, table_values(&made, entry));
    }
    table_free(&callers);
    return made;
}
