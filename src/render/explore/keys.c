/* What each key does. One table drives both the keys and the help. */
#include "render/explore/explorer.h"

#include "views/changes.h"

static void move_cursor(struct explorer *e, int rows) {
    struct pane *p = &e->pane;
    size_t distance = (size_t)abs(rows), last = MAX(p->shown.count, 1) - 1;
    if (e->here.screen == SCREEN_FLAME)
        flame_move(e, rows);
    else
        p->cursor =
            rows < 0 ? p->cursor - MIN(p->cursor, distance) : MIN(p->cursor + distance, last);
}

static void move_pages(struct explorer *e, int halves) {
    struct pane *p = &e->pane;
    size_t distance = MAX(draw_body_height(e) * (size_t)abs(halves) / 2, 1);
    p->top = halves < 0 ? p->top - MIN(p->top, distance) : p->top + distance;
    move_cursor(e, halves < 0 ? -(int)distance : (int)distance);
}

static void shift_text(struct explorer *e, int direction) {
    size_t step = e->terminal.width / 4, *shift = &e->here.shift;
    *shift = direction < 0 ? *shift - MIN(*shift, step) : *shift + step;
}

static void go_to_start(struct explorer *e, int unused) {
    (void)unused;
    struct bookmark to = explorer_aim(e, e->here.screen, NULL);
    to.function = screens[to.screen]->is_of_function ? to.function : NO_FUNCTION;
    to.filter = e->here.filter;
    explorer_replace(e, to);
}

static void go_back(struct explorer *e, int unused) {
    (void)unused;
    if (!explorer_go_back(e))
        explorer_say(e, "This is where you started; q quits.");
}

static void leave(struct explorer *e, int is_final) {
    e->is_done = is_final || !explorer_is_overlaid(e) || !explorer_go_back(e);
}

enum fold_change { FOLD_TOGGLE, UNFOLD_BELOW, FOLD_ALL };

static void fold(struct explorer *e, int change) {
    struct pane *p = &e->pane;
    if (!p->shown.count)
        return;
    uint32_t row = p->shown.items[p->cursor];
    if (change == FOLD_TOGGLE)
        pane_fold(p, &e->folds, row, !pane_is_folded(p, &e->folds, row));
    for (uint32_t at = row, end = pane_end_of(p, row); change == UNFOLD_BELOW && at < end; at++)
        pane_fold(p, &e->folds, at, false);
    for (uint32_t at = 0; change == FOLD_ALL && at < p->rows.count; at++)
        pane_fold(p, &e->folds, at, true);
    while (change == FOLD_ALL && p->rows.items[row].parent)
        row = p->rows.items[row].parent - 1;
    pane_go_to(p, &e->folds, row);
}

static void unfold_everything(struct explorer *e, int unused) {
    (void)unused;
    struct pane *p = &e->pane;
    for (uint32_t at = 0; at < p->rows.count; at++)
        pane_fold(p, &e->folds, at, false);
    size_t above = p->cursor - MIN(p->cursor, p->top);
    pane_go_to(p, &e->folds, p->shown.count ? p->shown.items[p->cursor] : 0);
    p->top = p->cursor - MIN(p->cursor, above);
}

static void enter(struct explorer *e, int unused) {
    (void)unused;
    const struct pane_row *row = pane_current(&e->pane);
    if (row && e->here.screen != SCREEN_FLAME &&
        pane_can_fold(&e->pane, pane_number(&e->pane, row)))
        fold(e, FOLD_TOGGLE);
    else if (row && screens[e->here.screen]->enter)
        screens[e->here.screen]->enter(e, row);
}

static void step_in(struct explorer *e, int unused) {
    struct pane *p = &e->pane;
    uint32_t row = p->shown.count ? p->shown.items[p->cursor] : 0;
    if (pane_can_fold(p, row) && !pane_is_folded(p, &e->folds, row))
        move_cursor(e, 1);
    else
        enter(e, unused);
}

static void step_out(struct explorer *e, int unused) {
    struct pane *p = &e->pane;
    uint32_t row = p->shown.count ? p->shown.items[p->cursor] : 0;
    if (pane_can_fold(p, row) && !pane_is_folded(p, &e->folds, row))
        fold(e, FOLD_TOGGLE);
    else if (p->shown.count && p->rows.items[row].parent)
        pane_go_to(p, &e->folds, p->rows.items[row].parent - 1);
    else
        go_back(e, unused);
}

static void show(struct explorer *e, int screen) {
    if (explorer_is_overlaid(e) && (int)e->here.screen == screen) {
        explorer_go_back(e);
        return;
    }
    if (explorer_is_overlaid(e))
        explorer_go_back(e);
    struct bookmark to = explorer_aim(e, (enum screen_id)screen, pane_current(&e->pane));
    if ((int)e->here.screen != screen || to.function != e->here.function)
        explorer_go(e, to);
}

static void show_next(struct explorer *e, int step) {
    if (explorer_is_overlaid(e))
        explorer_go_back(e);
    show(e, ((int)e->here.screen + TAB_COUNT + step) % TAB_COUNT);
}

static void search(struct explorer *e, int step) {
    if (step)
        search_again(e, step);
    else
        search_ask(e);
}

static void filter(struct explorer *e, int unused) {
    (void)unused;
    search_ask_filter(e);
}

static index_list list_with(struct explorer *e, const index_list *list, uint32_t function) {
    index_list longer = {arena_alloc(&e->arena, list->count + 1, sizeof function), 0, 0};
    for (; longer.count < list->count; longer.count++)
        longer.items[longer.count] = list->items[longer.count];
    longer.items[longer.count++] = function;
    return longer;
}

static void narrow(struct explorer *e, int is_focus) {
    const struct pane_row *row = pane_current(&e->pane);
    if (!row || row->function == NO_FUNCTION) {
        explorer_say(e, "This row is not a function.");
        return;
    }
    struct bookmark to = explorer_mark(e);
    if (is_focus) {
        to.query.focus = list_with(e, &(index_list){0}, row->function);
        to.function = screens[to.screen]->is_of_function ? to.function : row->function;
    } else {
        to.query.ignore = list_with(e, &to.query.ignore, row->function);
        if (screens[to.screen]->is_of_function && to.function == row->function)
            to = (struct bookmark){SCREEN_FUNCTIONS, to.query, to.order, .function = NO_FUNCTION};
    }
    explorer_go(e, to);
}

static void widen(struct explorer *e, int unused) {
    (void)unused;
    struct bookmark to = explorer_mark(e);
    to.query = (struct query){to.query.event, .my_code = to.query.my_code};
    to.filter = NULL;
    row_pattern_free(&e->search);
    explorer_go(e, to);
}

static void toggle_my_code(struct explorer *e, int unused) {
    (void)unused;
    struct bookmark to = explorer_mark(e);
    if (!to.query.my_code && !e->subject->has_my_code) {
        explorer_say(e, "No code here counts as yours; --my-path says which is.");
        return;
    }
    to.query.my_code = !to.query.my_code;
    explorer_go(e, to);
    explorer_say(e, to.query.my_code ? "Your code only: a library's cost is charged to its caller."
                                     : "All code: each function has its own cost.");
}

static void sort(struct explorer *e, int unused) {
    (void)unused;
    struct bookmark to = explorer_aim(e, SCREEN_FUNCTIONS, NULL);
    to.order = (to.order + 1) % (SORT_NAME + 1);
    to.function = NO_FUNCTION;
    if (e->here.screen != SCREEN_FUNCTIONS) {
        explorer_say(e, "Only the table of functions (1) has other orders.");
        return;
    }
    to.filter = e->here.filter;
    explorer_replace(e, to);
}

enum errand { EDIT, PRINT, REPAINT, TOGGLE_EXACT };

static void run_errand(struct explorer *e, int errand) {
    if (errand == EDIT)
        files_edit(e);
    else if (errand == PRINT)
        files_print(e);
    else if (errand == REPAINT)
        terminal_forget();
    else
        e->shows_exact = !e->shows_exact;
}

enum { MOST_KEYS = 5, FAR = INT32_MAX / 2 };

/* A row without `act` is a heading; one without `help` is told of by the row before. */
static const struct key_binding {
    const char *label, *help;
    int keys[MOST_KEYS];
    void (*act)(struct explorer *e, int argument);
    int argument;
    bool needs_profile; /* it makes no sense in a menu, which it closes first */
} bindings[] = {
    {.label = "Moving"},
    {"j k Down Up", "a row down, up",
     .keys = {'j', PRESS_DOWN, PRESS_CONTROL('n'), PRESS_CONTROL('e')}, move_cursor, 1},
    {.keys = {'k', PRESS_UP, PRESS_CONTROL('p'), PRESS_CONTROL('y'), 'y'}, move_cursor, -1},
    {"Space b, d u", "a page down, up; half a page",
     .keys = {' ', 'f', PRESS_PAGE_DOWN, PRESS_CONTROL('f')}, move_pages, 2},
    {.keys = {'b', PRESS_PAGE_UP, PRESS_CONTROL('b')}, move_pages, -2},
    {.keys = {'d', PRESS_CONTROL('d')}, move_pages, 1},
    {.keys = {'u', PRESS_CONTROL('u')}, move_pages, -1},
    {"g G H", "the first row, the last, the hottest", .keys = {'g', '<', PRESS_HOME}, move_cursor,
     -FAR},
    {.keys = {'G', '>', PRESS_END}, move_cursor, FAR},
    {.keys = {'H'}, go_to_start, 0, true},
    {"Enter Right", "unfold, follow a call or a jump, or zoom in", .keys = {'\n', '\r'}, enter},
    {.keys = {PRESS_RIGHT, 'l'}, step_in},
    {"Left", "fold, go to the parent, or else go back", .keys = {PRESS_LEFT}, step_out},
    {"Backspace Esc", "go back, which also undoes a focus or any other choice",
     .keys = {PRESS_BACKSPACE, PRESS_ESCAPE}, go_back},
    {"+ * E C", "fold or unfold a row; unfold below it; unfold all; fold all", .keys = {'+', '-'},
     fold, FOLD_TOGGLE},
    {.keys = {'*'}, fold, UNFOLD_BELOW},
    {.keys = {'E'}, unfold_everything},
    {.keys = {'C'}, fold, FOLD_ALL},
    {"/ n N", "search for text or an expression; next match; previous", .keys = {'/'}, search, 0},
    {.keys = {'n'}, search, 1},
    {.keys = {'N'}, search, -1},
    {.label = "Screens, for the function under the cursor"},
    {"1 to 8, Tab", "the screens in the bar at the top", .keys = {'\t'}, show_next, 1},
    {.keys = {PRESS_BACK_TAB}, show_next, -1},
    {.keys = {'1'}, show, SCREEN_FUNCTIONS},
    {.keys = {'2'}, show, SCREEN_LINES},
    {.keys = {'4'}, show, SCREEN_TREE},
    {.keys = {'5'}, show, SCREEN_BOTTOM_UP},
    {.keys = {'6'}, show, SCREEN_FLAME},
    {"c a A", "its callers and callees; its source; its machine code", .keys = {'c', '3'}, show,
     SCREEN_CALLS},
    {.keys = {'a', '7'}, show, SCREEN_SOURCE},
    {.keys = {'A', '8'}, show, SCREEN_CODE},
    {"D S", "misses by datum; cache lines that move between threads", .keys = {'D'}, show,
     SCREEN_DATA},
    {.keys = {'S'}, show, SCREEN_SHARING},
    {"v", "open $EDITOR at the line", .keys = {'v'}, run_errand, EDIT, true},
    {"i", "its full name, the run, warnings, and what ~ means", .keys = {'i'}, show, SCREEN_FACTS},
    {.label = "What is counted"},
    {"F I U", "focus on the function; ignore it; undo all narrowing", .keys = {'F'}, narrow, true,
     true},
    {.keys = {'I'}, narrow, false, true},
    {.keys = {'U'}, widen, 0, true},
    {"m", "my code only: charge library code to the line that calls it", .keys = {'m'},
     toggle_my_code, 0, true},
    {"e t", "choose the event; the thread, process, rank or dump", .keys = {'e'}, show,
     SCREEN_EVENTS},
    {.keys = {'t'}, show, SCREEN_SCOPES},
    {.label = "How it is shown"},
    {"s", "sort the functions by self, inclusive, calls or name", .keys = {'s'}, sort, 0, true},
    {"&", "list only the functions or lines that match", .keys = {'&'}, filter, 0, true},
    {"#", "exact amounts in place of percentages", .keys = {'#'}, run_errand, TOGGLE_EXACT},
    {"[ ]", "scroll long lines and names sideways", .keys = {'[', PRESS_SHIFT_LEFT}, shift_text,
     -1},
    {.keys = {']', PRESS_SHIFT_RIGHT}, shift_text, 1},
    {"P", "print all of this screen's rows to explore.N.txt", .keys = {'P'}, run_errand, PRINT},
    {"Ctrl-L", "repaint", .keys = {PRESS_CONTROL('l'), 'r'}, run_errand, REPAINT},
    {"? h", "this list", .keys = {'?', 'h', PRESS_HELP}, show, SCREEN_HELP},
    {"q", "quit, or close a list such as this one", .keys = {'q'}, leave, false},
    {.keys = {'Q', PRESS_HANG_UP}, leave, true},
};

static const struct key_binding *find_binding(int key) {
    for (const struct key_binding *b = bindings; b < bindings + COUNT_OF(bindings); b++)
        for (size_t i = 0; i < MOST_KEYS && b->keys[i]; i++)
            if (b->keys[i] == key)
                return b;
    return NULL;
}

void keys_press(struct explorer *e, int key) {
    if (key == PRESS_NOTHING) {
        if (e->here.screen == SCREEN_FACTS) { /* it is wrapped to the width */
            e->terminal = terminal_describe();
            explorer_replace(e, explorer_mark(e));
        }
        return;
    }
    e->message.count = 0;
    if (e->here.screen == SCREEN_FLAME && flame_press(e, key))
        return;
    const struct key_binding *binding = find_binding(key);
    if (!binding) {
        explorer_say(e, "That key does nothing here; ? lists the keys.");
        return;
    }
    if (binding->needs_profile && explorer_is_overlaid(e))
        explorer_go_back(e);
    binding->act(e, binding->argument);
    tree_catch_up(e);
}

static void fill_help(struct explorer *e, struct pane *p) {
    (void)e;
    p->title = "Keys";
    for (const struct key_binding *b = bindings; b < bindings + COUNT_OF(bindings); b++) {
        if (!b->act)
            pane_add_text(p, TONE_BOLD, b->label);
        else if (b->help)
            pane_add_text(p, TONE_PLAIN, arena_printf(&p->arena, " %-13s %s", b->label, b->help));
    }
}

const struct screen_kind help_screen = {"Keys", "Space and b turn the page", .fill = fill_help};
