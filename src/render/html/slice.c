/* Writes the rows of one view: its totals, functions, arcs and trees. */
#include "base/order/priority_queue.h"
#include "render/html/document.h"
#include "views/changes.h"
#include "views/functions.h"
#include "views/source/lines.h"

/* What a slice with a whole budget may keep. */
enum { FUNCTION_ROWS = 40000, ARC_ROWS = 80000, FRAME_ROWS = 40000, EXPLAINED_CHANGES = 1000 };
enum { FEWEST_ROWS = 100, DEEPEST_FRAME = 1000 };

size_t slice_budget(const struct slice *slice, size_t whole) {
    return MAX(FEWEST_ROWS, (size_t)(slice->share * (double)whole));
}

static bool compares(const struct slice *slice) {
    return subject_is_comparison(slice->doc->subject);
}

static void write_totals(const struct slice *slice) {
    const struct view *v = slice->v;
    struct costs in[SIDES] = {NO_COSTS, NO_COSTS};
    json_begin_array(slice->json, "sides");
    for (int side = NEW; side >= (int)v->subject->first_side; side--) {
        const struct view_total *total = &v->totals[side];
        in[side].is_there = true;
        in[side].self = in[side].inclusive = total->cost;
        json_begin_object(slice->json, NULL);
        json_int(slice->json, "whole", total->whole);
        json_count(slice->json, "samples", total->samples);
        json_bool(slice->json, "hasNegatives", total->has_negatives);
        json_bool(slice->json, "hasInclusive", total->has_inclusive);
        json_bool(slice->json, "hasStacks", total->has_stacks);
        json_string(slice->json, "estimates", total->estimates);
        json_end_object(slice->json);
    }
    json_end_array(slice->json);
    struct columns table = {0};
    columns_put_costs(&table, v, in);
    columns_put_rates(&table, slice->v, NO_FUNCTION);
    columns_end_row(&table);
    columns_finish(&table, slice->json, "total");
    json_bool(slice->json, "charged",
              compares(slice) ? view_changes(slice->v).charges_libraries : v->query.my_code);
}

static void write_rates(const struct slice *slice) {
    struct rate_row rates[MAX_RATES];
    size_t count = view_rates(slice->v, NEW, NO_FUNCTION, rates);
    json_begin_array(slice->json, "rates");
    for (const struct rate_row *rate = rates; rate < rates + count; rate++) {
        json_begin_object(slice->json, NULL);
        json_string(slice->json, "key", rate->key);
        json_string(slice->json, "title", rate->title);
        json_bool(slice->json, "ofEvent", rate->counts_event);
        json_end_object(slice->json);
    }
    json_end_array(slice->json);
}

static void write_costliest_line(const struct slice *slice) {
    struct hot_line line;
    bool is_mine;
    if (compares(slice) || !view_costliest_line(slice->v, &line, &is_mine))
        return;
    json_begin_object(slice->json, "hot");
    json_int(slice->json, "func", document_function(slice->doc, line.function));
    json_int(slice->json, "file", document_path(slice->doc, NEW, line.at.file));
    json_int(slice->json, "line", line.at.line);
    json_int(slice->json, "value", line.cost.value);
    json_bool(slice->json, "estimated", line.cost.estimated);
    json_bool(slice->json, "mine", is_mine);
    json_end_object(slice->json);
}

static void write_explanation(const struct slice *slice, uint32_t function) {
    static const char *const inlinings[] = {
        [INLINING_SAME] = "", [NOW_INLINED] = "now", [NO_LONGER_INLINED] = "no longer"};
    struct json *json = slice->json;
    struct change_details details = view_change_details(slice->v, function);
    index_list path = view_change_path(slice->v, function);
    json_begin_object(json, NULL);
    json_int(json, "func", document_function(slice->doc, function));
    json_begin_array(json, "path");
    for (size_t i = 0; i < path.count; i++)
        json_int(json, NULL, document_function(slice->doc, path.items[i]));
    json_end_array(json);
    json_string(json, "oldRoutine", details.routines[OLD]);
    json_string(json, "newRoutine", details.routines[NEW]);
    json_string(json, "inlined", inlinings[details.inlining]);
    json_int(json, "tookIn", document_function(slice->doc, details.took_in));
    json_int(json, "library", document_function(slice->doc, details.library));
    json_int(json, "libraryChange", details.library_change);
    json_int(json, "oldLibraryCalls", details.library_calls[OLD]);
    json_int(json, "newLibraryCalls", details.library_calls[NEW]);
    json_bool(json, "mayBeAlignment", details.may_be_alignment);
    json_end_object(json);
    VEC_FREE(&path);
}

static void write_explanations(const struct slice *slice) {
    const index_list *changed = view_changes(slice->v).changed;
    json_begin_array(slice->json, "explanations");
    for (size_t i = 0; i < MIN(changed->count, slice_budget(slice, EXPLAINED_CHANGES)); i++)
        write_explanation(slice, changed->items[i]);
    json_end_array(slice->json);
}

/* Takes by turns the top of the table by self cost, and the costliest of all, which the graphs show
 * even where nothing changed. Returns the other functions. */
static index_list choose_functions(struct slice *slice, bool *is_kept) {
    index_list by_self = view_functions(slice->v, SORT_SELF), others = {0};
    size_t budget = slice_budget(slice, FUNCTION_ROWS);
    struct priority_queue costliest = {0};
    for (size_t i = 0; i < by_self.count; i++)
        priority_queue_push(&costliest, costs_rank(view_function(slice->v, by_self.items[i]).in),
                            by_self.items[i]);
    for (size_t turn = 0; slice->kept.count < MIN(budget, by_self.count); turn++) {
        uint32_t function =
            turn % 2 ? priority_queue_pop(&costliest).item : by_self.items[turn / 2];
        if (!is_kept[function])
            VEC_PUSH(&slice->kept, function);
        is_kept[function] = true;
    }
    for (size_t i = 0; i < by_self.count; i++)
        if (!is_kept[by_self.items[i]])
            VEC_PUSH(&others, by_self.items[i]);
    VEC_FREE(&costliest);
    VEC_FREE(&by_self);
    return others;
}

static void put_function(const struct slice *slice, struct columns *table, uint32_t function) {
    struct function_row row = view_function(slice->v, function);
    columns_put(table, "func", document_function(slice->doc, function));
    columns_put(table, "cycle", view_cycle(slice->v, function));
    columns_put_costs(table, slice->v, row.in);
    columns_put(table, "margin", MAX(0, view_margin(slice->v, NEW, row.in[NEW].self.value)));
    if (compares(slice)) {
        struct change_row change = view_change(slice->v, function);
        columns_put(table, "cause", view_shown_cause(slice->v, function));
        for (enum side side = OLD; side < SIDES; side++)
            columns_put_per_call(table, side, change.each[side]);
    } else {
        columns_put_per_call(table, NEW, row.per_call);
    }
    columns_put_rates(table, slice->v, function);
    columns_end_row(table);
}

/* The self cost that is in no row of the table of functions. */
static void write_rest(const struct slice *slice, const index_list *left_out) {
    struct columns table = {0};
    const enum tree_row_kind kinds[] = {ROW_SMALLER, ROW_OUTSIDE};
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        struct costs in[SIDES] = {NO_COSTS, NO_COSTS};
        for (enum side side = slice->doc->subject->first_side; side < SIDES; side++) {
            in[side].is_there = true;
            in[side].self = kinds[i] == ROW_SMALLER ? view_self_of(slice->v, side, left_out)
                                                    : view_outside(slice->v, side);
        }
        if (!costs_rank(in))
            continue;
        columns_put(&table, "func", kinds[i]);
        columns_put_costs(&table, slice->v, in);
        columns_end_row(&table);
    }
    columns_finish(&table, slice->json, "rest");
    json_int(slice->json, "leftOut", (int64_t)left_out->count);
}

static void put_arc(const struct slice *slice, struct columns *table, const struct arc_row *arc) {
    columns_put(table, "caller", document_function(slice->doc, arc->caller));
    columns_put(table, "callee", document_function(slice->doc, arc->callee));
    columns_put(table, "throughLibrary", arc->through_library);
    columns_put(table, "gone", arc->side == OLD);
    document_put_line(slice->doc, table, arc->side, arc->at);
    columns_put_costs(table, slice->v, arc->in);
    for (enum side side = slice->doc->subject->first_side; side < SIDES; side++)
        columns_put_per_call(table, side, arc_per_call(arc, side));
    columns_end_row(table);
}

/* How many of a function's arcs the page lacks. */
struct missing_arcs {
    uint32_t callers, callees;
};

/* Returns the costliest arcs between kept functions, as a table of struct diff_arc. */
static struct table choose_arcs(const struct slice *slice, const bool *is_kept,
                                struct missing_arcs *missing) {
    struct table all = table_make(sizeof(struct diff_arc), 0), chosen = all;
    struct priority_queue costliest = {0};
    const index_list *ran = view_functions_that_ran(slice->v);
    for (size_t n = 0; n < ran->count; n++) {
        uint32_t function = ran->items[n];
        arc_list arcs = view_arcs_from(slice->v, function);
        for (size_t i = 0; i < arcs.count; i++) {
            struct diff_arc ends = {function, arcs.items[i].callee};
            missing[ends.caller].callees++;
            missing[ends.callee].callers++;
            if (is_kept[ends.caller] && is_kept[ends.callee])
                priority_queue_push(&costliest, costs_rank(arcs.items[i].in),
                                    table_append(&all, &ends));
        }
        VEC_FREE(&arcs);
    }
    while (costliest.count && chosen.count < slice_budget(slice, ARC_ROWS))
        table_append(&chosen, table_key(&all, priority_queue_pop(&costliest).item));
    slice->doc->contents.pruned |= costliest.count > 0;
    VEC_FREE(&costliest);
    table_free(&all);
    return chosen;
}

static void write_arcs(const struct slice *slice, const bool *is_kept,
                       struct missing_arcs *missing) {
    struct table chosen = choose_arcs(slice, is_kept, missing);
    struct columns table = {0};
    for (size_t i = 0; i < slice->kept.count; i++) {
        arc_list arcs = view_callees(slice->v, slice->kept.items[i]);
        for (const struct arc_row *arc = arcs.items; arc < arcs.items + arcs.count; arc++) {
            if (!table_find(&chosen, &(struct diff_arc){arc->caller, arc->callee}, &(uint32_t){0}))
                continue;
            put_arc(slice, &table, arc);
            missing[arc->caller].callees--;
            missing[arc->callee].callers--;
        }
        VEC_FREE(&arcs);
    }
    columns_finish(&table, slice->json, "arcs");
    table_free(&chosen);
}

static void write_graph(struct slice *slice) {
    size_t count = slice->doc->subject->functions.count;
    bool *is_kept = xcalloc(count, sizeof *is_kept);
    struct missing_arcs *missing = xcalloc(count, sizeof *missing);
    index_list left_out = choose_functions(slice, is_kept);
    slice->doc->contents.pruned |= left_out.count > 0;
    write_rest(slice, &left_out);
    write_arcs(slice, is_kept, missing);
    struct columns table = {0};
    for (size_t i = 0; i < slice->kept.count; i++) {
        uint32_t function = slice->kept.items[i];
        columns_put(&table, "missingCallers", missing[function].callers);
        columns_put(&table, "missingCallees", missing[function].callees);
        put_function(slice, &table, function);
    }
    columns_finish(&table, slice->json, "functions");
    VEC_FREE(&left_out);
    free(missing);
    free(is_kept);
}

/* Frames are written level by level, each with the number of its children, which so keep their
 * order and need no links. It frees the tree. */
static void write_tree(const struct slice *slice, const char *key, struct tree tree) {
    struct columns table = {0};
    index_list queue = {0};
    VEC_PUSH(&queue, 0);
    for (size_t at = 0; at < queue.count; at++) {
        const struct tree_row *row = &tree.rows.items[queue.items[at]];
        size_t before = queue.count;
        for (uint32_t child = row->first_child; child; child = tree.rows.items[child].next_sibling)
            VEC_PUSH(&queue, child);
        columns_put(&table, "func",
                    row->kind == ROW_FUNCTION ? document_function(slice->doc, row->function)
                                              : row->kind);
        columns_put(&table, "children", (double)(queue.count - before));
        columns_put(&table, "isMain", at && queue.items[at] == tree.main);
        columns_put_costs(&table, slice->v, row->in);
        columns_end_row(&table);
    }
    slice->doc->contents.pruned |= tree.pruned;
    columns_finish(&table, slice->json, key);
    VEC_FREE(&queue);
    VEC_FREE(&tree.rows);
}

void slice_write(struct document *doc, struct view *v, size_t scope, double share) {
    struct chunk chunk;
    struct slice slice = {.doc = doc, .v = v, .json = &chunk.json, .share = share};
    struct tree_limits limits = {.rows = slice_budget(&slice, FRAME_ROWS), .depth = DEEPEST_FRAME};
    chunk_begin(&chunk);
    write_totals(&slice);
    write_rates(&slice);
    write_costliest_line(&slice);
    if (compares(&slice))
        write_explanations(&slice);
    write_graph(&slice);
    write_tree(&slice, "up", view_bottom_up(v, limits)); /* first, as its work serves both */
    write_tree(&slice, "down", view_tree(v, limits));
    listings_write(&slice);
    chunk_end(&chunk, doc->out, "slice-%zu-%zu-%s", scope, v->query.event,
              v->query.my_code ? "mine" : "all");
    VEC_FREE(&slice.kept);
}
