/* The flat screens: all functions, the costliest lines, and one function's callers and callees. */
#include "render/explore/figures.h"
#include "views/changes.h"
#include "views/source/lines.h"

static const char *const NO_COST = "Nothing has a cost here. e changes the event, and U shows all.";

static struct pane_row table_row(struct explorer *e, uint32_t function) {
    struct function_row found = view_function(e->view, function);
    struct pane_row row = explorer_function_row(e, function, found.in);
    row.each[NEW] = found.per_call;

    if (subject_is_comparison(e->subject)) {
        struct change_row change = view_change(e->view, function);
        memcpy(row.each, change.each, sizeof row.each);
        enum cause cause = view_shown_cause(e->view, function);
        row.note = cause == CAUSE_NONE ? "" : diff_cause_text(cause);
    }
    return row;
}

static void add_outside(struct explorer *e, struct pane *p) {
    struct pane_row row = {.id = 1,
                           .function = NO_FUNCTION,
                           .has = HAS_SELF,
                           .text =
                               tree_row_name(e->subject, &(struct tree_row){.kind = ROW_OUTSIDE}),
                           .tone = TONE_DIM};
    for (enum side side = e->subject->first_side; side < SIDES; side++)
        row.in[side] = (struct costs){true, .self = view_outside(e->view, side)};
    if (row.in[OLD].self.value || row.in[NEW].self.value)
        pane_add(p, row);
}

static void fill_functions(struct explorer *e, struct pane *p) {
    static const char *const orders[] = {"self cost", "inclusive cost", "calls", "name"};
    enum row_order order = e->here.order;
    index_list functions = view_functions(e->view, order);
    VEC_RESERVE(&p->rows, functions.count + 1);
    for (size_t i = 0; i < functions.count; i++) {
        uint32_t row = pane_add(p, table_row(e, functions.items[i]));
        p->start = functions.items[i] == e->here.function ? row : p->start;
    }
    add_outside(e, p);
    p->title = arena_printf(
        &p->arena, "%s by %s%s", e->here.query.my_code ? "Your functions" : "Functions",
        p->is_compared && order != SORT_NAME ? "change of " : "", orders[order]);
    p->text_heading = "function";
    p->note_heading = p->is_compared ? "cause" : "where";
    p->names_places = !p->is_compared;
    p->is_ranked_by_inclusive = order == SORT_INCLUSIVE;
    if (!functions.count || !(e->view->totals[NEW].whole || e->view->totals[OLD].whole))
        p->remark = NO_COST;
    else if (p->is_compared && e->here.query.my_code && !view_changes(e->view).charges_libraries)
        p->remark = "Much of the change is outside your code, so libraries are listed too.";
    VEC_FREE(&functions);
}

void explorer_show_source(struct explorer *e, const struct pane_row *row) {
    if (row->function != NO_FUNCTION)
        explorer_go(e, explorer_aim(e, SCREEN_SOURCE, row));
}

static void show_calls(struct explorer *e, const struct pane_row *row) {
    if (row->function != NO_FUNCTION)
        explorer_go(e, explorer_aim(e, SCREEN_CALLS, row));
}

const struct screen_kind functions_screen = {
    "Functions", "Enter calls  a source  / search  s sort  F focus  m my code", fill_functions,
    show_calls, .is_list = true};

static void add_line(struct explorer *e, struct pane *p, const struct line_row *line) {
    enum side side = line->in[NEW].is_there ? NEW : OLD;
    struct source_line at = line->at[side];
    struct pane_row row = explorer_function_row(e, line->function, line->in);
    row.id = row_id(row_id(row_id(row.id, side), at.file.index), at.line);
    row.has = HAS_SELF;
    row.at = at;
    row.line = 0;
    row.side = side;
    explorer_place_row(e, &row, side, at);
    const struct source *source = sources_find(&e->subject->sources[side], at.file);
    if (at.line && at.line <= source->lines.count &&
        (!source->is_newer || (side == NEW && p->is_compared)))
        row.kind = TEXT_SOURCE;
    else
        row.lead = "in ";
    uint32_t number = pane_add(p, row);
    if (line->function == e->here.function && at.line == e->here.at.line)
        p->start = number;
}

static void fill_lines(struct explorer *e, struct pane *p) {
    static const double LEAST_PERCENT = 0.01;
    line_row_list lines = view_leading_lines(e->view, LEAST_PERCENT);
    for (size_t i = 0; i < lines.count; i++)
        add_line(e, p, &lines.items[i]);
    p->title = arena_printf(&p->arena, "%s %s %g%% or more",
                            e->here.query.my_code ? "Your lines" : "Lines",
                            p->is_compared ? "that changed by" : "that cost", LEAST_PERCENT);
    p->remark = lines.count ? NULL : p->is_compared ? "There are none." : NO_COST;
    p->source_indent = SIZE_MAX;
    p->text_heading = "source";
    p->note_heading = "line";
    p->names_places = true;
    VEC_FREE(&lines);
}

const struct screen_kind lines_screen = {"Lines", "Enter source  v edit  / search  m my code",
                                         fill_lines, explorer_show_source, .is_list = true};

static void add_arcs(struct explorer *e, struct pane *p, bool are_callers) {
    uint32_t function = e->here.function;
    arc_list arcs = (are_callers ? view_callers : view_callees)(e->view, function);
    pane_add_text(p, TONE_DIM,
                  are_callers ? (arcs.count ? "Called by:" : "No callers.")
                              : (arcs.count ? "Calls:" : "No callees."));
    for (const struct arc_row *arc = arcs.items; arc < arcs.items + arcs.count; arc++) {
        struct pane_row row =
            explorer_function_row(e, are_callers ? arc->caller : arc->callee, arc->in);
        row.id = row_id(row.id, are_callers);
        row.has =
            HAS_INCLUSIVE | (explorer_function(e, arc->callee)->inlined ? HAS_INLINING : HAS_CALLS);
        row.indent = 2;
        row.lead = arc->through_library ? "(by a library) " : NULL;
        row.each[OLD] = arc_per_call(arc, OLD);
        row.each[NEW] = arc_per_call(arc, NEW);
        explorer_place_row(e, &row, arc->side, arc->at);
        row.at = are_callers ? arc->at : row.at;
        pane_add(p, row);
    }
    VEC_FREE(&arcs);
}

static void fill_calls(struct explorer *e, struct pane *p) {
    struct pane_row own = table_row(e, e->here.function);
    p->title = own.text;
    p->subtitle = "callers and callees";
    p->text_heading = "function";
    p->note_heading = "called at";
    p->names_places = p->is_ranked_by_inclusive = true;
    if (!own.in[OLD].is_there && !own.in[NEW].is_there) {
        p->remark = e->here.query.my_code && !explorer_function(e, own.function)->is_mine
                        ? "It is library code; m shows that."
                        : "It did not run in this part of the profile; U shows all.";
        return;
    }
    if (!e->view->totals[NEW].has_inclusive)
        p->remark = "This profile does not record what calls cost in this event.";
    add_arcs(e, p, true);
    own.lead = "== ";
    own.tone = TONE_BOLD;
    own.note = own.note ? own.note : "";
    own.at = e->here.at;
    own.side = e->here.side;
    own.link = true;
    p->start = pane_add(p, own);
    add_arcs(e, p, false);
}

static void enter_calls(struct explorer *e, const struct pane_row *row) {
    (row->link ? explorer_show_source : show_calls)(e, row);
}

const struct screen_kind calls_screen = {"Calls",
                                         "Enter follow  Left back  a source  F focus  I ignore",
                                         fill_calls, enter_calls, .is_of_function = true};
