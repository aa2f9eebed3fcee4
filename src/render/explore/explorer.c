/* Where the explorer is, how it gets elsewhere, and its loop. */
#include "render/explore/explorer.h"

#include "base/text.h"
#include "render/shorten.h"
#include "views/changes.h"
#include "views/source/lines.h"

#include <stdarg.h>

/* Bottom-up, every function has a tree of its own. */
enum { KEPT_VIEWS = 4, USUAL_TREE_ROWS = 1000, MORE_BOTTOM_UP = 8 };

const struct screen_kind *const screens[SCREEN_COUNT] = {
    &functions_screen, &lines_screen,   &calls_screen, &tree_screen,   &bottom_up_screen,
    &flame_screen,     &source_screen,  &code_screen,  &events_screen, &scopes_screen,
    &data_screen,      &sharing_screen, &facts_screen, &help_screen};

/* A list is never changed once it is in a query. */
static bool is_same_query(const struct query *l, const struct query *r) {
    return l->event == r->event && l->my_code == r->my_code && l->scope == r->scope &&
           l->units[NEW] == r->units[NEW] && l->focus.items == r->focus.items &&
           l->ignore.items == r->ignore.items;
}

static void drop_view(struct kept_view *kept) {
    view_close(kept->view);
    VEC_FREE(&kept->trees[0].rows);
    VEC_FREE(&kept->trees[1].rows);
}

static void choose_view(struct explorer *e, const struct query *query) {
    size_t at = 0;
    while (at < e->views.count && !is_same_query(&e->views.items[at].query, query))
        at++;
    bool is_new = at == e->views.count;
    struct kept_view chosen =
        is_new ? (struct kept_view){view_open(e->subject, query), .query = *query}
               : e->views.items[at];
    if (is_new && e->views.count == KEPT_VIEWS)
        drop_view(&e->views.items[at = 0]);
    if (at < e->views.count)
        memmove(e->views.items + at, e->views.items + at + 1,
                (--e->views.count - at) * sizeof chosen);
    VEC_PUSH(&e->views, chosen);
    e->view = chosen.view;
}

const struct tree *explorer_tree(struct explorer *e, bool is_bottom_up) {
    struct kept_view *kept = &e->views.items[e->views.count - 1];
    struct tree *tree = &kept->trees[is_bottom_up];
    if (kept->tree_rows[is_bottom_up] != e->tree_rows) {
        VEC_FREE(&tree->rows);
        *tree = (is_bottom_up ? view_bottom_up : view_tree)(
            kept->view,
            (struct tree_limits){.rows = e->tree_rows * (is_bottom_up ? MORE_BOTTOM_UP : 1)});
        kept->tree_rows[is_bottom_up] = e->tree_rows;
    }
    return tree;
}

bool explorer_has_tree(const struct explorer *e, bool is_bottom_up) {
    return e->views.items[e->views.count - 1].tree_rows[is_bottom_up];
}

void explorer_say(struct explorer *e, const char *format, ...) {
    char *text;
    va_list arguments;
    va_start(arguments, format);
    e->message.count = 0;
    if (vasprintf(&text, format, arguments) >= 0) {
        buffer_puts(&e->message, text);
        free(text);
    }
    va_end(arguments);
}

struct pane_row explorer_function_row(const struct explorer *e, uint32_t function,
                                      const struct costs in[SIDES]) {
    const struct function_info *f = explorer_function(e, function);
    return (struct pane_row){.id = row_id(function, 2),
                             .function = function,
                             .side = NEW,
                             .file = file_is_known(f->file) ? f->file : NULL,
                             .line = f->line,
                             .in = {in[OLD], in[NEW]},
                             .has = HAS_COSTS | (f->inlined ? HAS_INLINING : HAS_CALLS),
                             .text = function_label(f),
                             .kind = TEXT_NAME,
                             .tone =
                                 f->is_mine && e->subject->has_libraries ? TONE_BOLD : TONE_PLAIN};
}

void explorer_place_row(const struct explorer *e, struct pane_row *row, enum side side,
                        struct source_line at) {
    if (!at.line || !file_is_known(subject_text(e->subject, side, at.file)))
        return;
    row->side = side;
    row->file = subject_text(e->subject, side, at.file);
    row->line = at.line;
}

struct bookmark explorer_mark(const struct explorer *e) {
    struct bookmark mark = e->here;
    const struct pane_row *row = pane_current(&e->pane);
    mark.cursor = row ? row->id : mark.cursor;
    mark.cursor_height = e->pane.cursor - MIN(e->pane.cursor, e->pane.top);
    return mark;
}

struct bookmark explorer_aim(const struct explorer *e, enum screen_id screen,
                             const struct pane_row *row) {
    const struct bookmark *here = &e->here;
    struct bookmark to = {screen,      here->query,
                          here->order, .function = here->function,
                          .side = NEW, .outer = here->function};
    if (row && row->function != NO_FUNCTION) {
        to.function = row->function;
        to.side = row->side;
        to.at = row->at;
    }
    return to;
}

void explorer_replace(struct explorer *e, struct bookmark to) {
    struct pane *p = &e->pane;
    draw_busy(e);
    e->here = to;
    choose_view(e, &to.query);
    pane_free(p);
    p->is_compared = subject_is_comparison(e->subject);
    p->self_heading = "self";
    p->inclusive_heading = "incl";
    if (screens[to.screen]->is_of_function && to.function == NO_FUNCTION)
        p->remark = "No function is chosen. Press 1 for the list.";
    else
        screens[to.screen]->fill(e, p);
    if (to.filter)
        search_filter_rows(e);
    uint32_t row = to.cursor ? pane_find(p, to.cursor) : NO_PANE_ROW;
    pane_go_to(p, &e->folds, row == NO_PANE_ROW ? p->start : row);
    size_t height = draw_body_height(e);
    bool shows_top = p->cursor < (screens[to.screen]->is_list ? height : height * 2 / 3);
    size_t above = row != NO_PANE_ROW ? to.cursor_height : shows_top ? p->cursor : height / 2;
    p->top = p->cursor - MIN(p->cursor, above);
}

void explorer_go(struct explorer *e, struct bookmark to) {
    if (!explorer_is_overlaid(e))
        VEC_PUSH(&e->history, explorer_mark(e));
    explorer_replace(e, to);
}

bool explorer_go_back(struct explorer *e) {
    if (!e->history.count)
        return false;
    explorer_replace(e, e->history.items[--e->history.count]);
    return true;
}

/* Returns whether the line has a number. */
static bool aim_at_costliest(struct explorer *e, struct bookmark *start) {
    struct hot_line line;
    bool is_mine;
    if (!view_costliest_line(e->view, &line, &is_mine))
        return false;
    start->function = line.function;
    start->at = line.at;
    if (line.at.line)
        explorer_say(e, "%s: %s%.2f%%%s. ? lists the keys.",
                     is_mine ? "Your costliest line" : "The costliest line",
                     line.cost.estimated ? "~" : "", view_percent(e->view, NEW, line.cost.value),
                     line.own != line.cost.value ? " with its library calls" : "");
    return line.at.line;
}

/* The table of functions lies behind the first screen, for going back to. A comparison opens on it,
 * as it says what changed and why. */
static void open_first_screen(struct explorer *e) {
    struct bookmark start = {SCREEN_FUNCTIONS, e->options->query, .function = e->options->function,
                             .side = NEW, .outer = NO_FUNCTION};
    choose_view(e, &start.query);
    if (start.function != NO_FUNCTION ||
        (!subject_is_comparison(e->subject) && aim_at_costliest(e, &start))) {
        struct listing listing = view_source(e->view, start.function);
        if (listing.lack == LACK_NOTHING) {
            VEC_PUSH(&e->history, start);
            start.screen = SCREEN_SOURCE;
        }
        listing_free(&listing);
    }
    explorer_replace(e, start);
}

static void explorer_free(struct explorer *e) {
    for (size_t i = 0; i < e->views.count; i++)
        drop_view(&e->views.items[i]);
    VEC_FREE(&e->views);
    VEC_FREE(&e->scopes);
    VEC_FREE(&e->history);
    pane_free(&e->pane);
    table_free(&e->folds);
    row_pattern_free(&e->search);
    buffer_free(&e->message);
    arena_free(&e->arena);
}

bool explore_check_terminal(struct error *err) {
    return terminal_check(err);
}

bool explore_run(const struct explore_options *options, struct error *err) {
    if (!terminal_open(options->colour, err))
        return false;
    struct explorer e = {options, options->subject, terminal_describe(),
                         .tree_rows = USUAL_TREE_ROWS, .folds = pane_make_folds()};
    open_first_screen(&e);
    while (!e.is_done) {
        draw_screen(&e);
        keys_press(&e, terminal_read_key());
    }
    terminal_close();
    explorer_free(&e);
    return true;
}
