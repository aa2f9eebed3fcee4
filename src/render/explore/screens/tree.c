/* The call tree, top-down and bottom-up. The flame graph has the same rows. */
#include "render/explore/explorer.h"

#include "render/shorten.h"

/* A row of the view's tree that is yet to be listed. */
struct pending_row {
    uint32_t row, parent, indent; /* the last two as in struct pane_row */
    uint64_t parent_id;
};

#define TOO_SMALL "That function's paths are too small to list here, unless you focus on it (F)."
#define PUT_OFF UINT64_MAX /* as a link, which is otherwise the kind of row */

struct tree_lister {
    struct explorer *e;
    struct pane *p;
    const struct tree_row *rows;
    bool is_bottom_up, is_flame;
    VEC(struct pending_row) pending; /* the next one last */
    uint32_t wanted;                 /* the row to open on */
};

static bool reaches(const struct tree_lister *l, const struct tree_row *row, bool by_self,
                    double percent) {
    bool any = false;
    for (enum side side = l->e->subject->first_side; side < SIDES; side++)
        any |=
            view_reaches(l->e->view, side,
                         (by_self ? row->in[side].self : row->in[side].inclusive).value, percent);
    return any;
}

/* Returns its number in the pane. */
static uint32_t add_row(struct tree_lister *l, struct pending_row at) {
    enum { OPEN_PERCENT = 20 };
    const struct tree_row *from = &l->rows[at.row];
    struct pane_row row = from->kind == ROW_FUNCTION
                              ? explorer_function_row(l->e, from->function, from->in)
                              : (struct pane_row){.function = NO_FUNCTION,
                                                  .in = {from->in[OLD], from->in[NEW]},
                                                  .has = HAS_INCLUSIVE,
                                                  .text = tree_row_name(l->e->subject, from),
                                                  .tone = TONE_DIM};
    row.id = row_id(row_id(at.parent_id, from->kind), from->function);
    row.parent = at.parent;
    row.indent = at.indent;
    row.link = from->kind;
    row.starts_folded = !l->is_flame && (l->is_bottom_up || !reaches(l, from, false, OPEN_PERCENT));
    if (l->is_bottom_up) {
        row.has = HAS_INCLUSIVE;
        row.at = from->at;
        explorer_place_row(l->e, &row, from->side, from->at);
    }
    uint32_t number = pane_add(l->p, row);
    l->p->start = at.row == l->wanted ? number : l->p->start;
    return number;
}

static uint32_t only_child(const struct tree_lister *l, uint32_t row) {
    uint32_t child = l->rows[row].first_child;
    return child && !l->rows[child].next_sibling ? child : 0;
}

/* It only passes the cost on. */
static bool is_link(const struct tree_lister *l, uint32_t row) {
    return only_child(l, row) && !reaches(l, &l->rows[row], true, 1) && row != l->wanted &&
           l->rows[row].function != l->e->subject->main;
}

/* Folds a chain of only children into one row, and moves `at` on to the row after it. */
static void add_chain(struct tree_lister *l, struct pending_row *at) {
    enum { LEAST_LINKS = 2, NAMED_LINKS = 8, NAME_WIDTH = 24 };
    size_t count = 0;
    struct buffer names = {0};
    for (uint32_t row = at->row; is_link(l, row); row = only_child(l, row), count++) {
        if (count >= NAMED_LINKS)
            continue;
        buffer_puts(&names, !count ? "" : l->is_bottom_up ? " < " : " > ");
        shorten_raw_name(&names, tree_row_name(l->e->subject, &l->rows[row]), NAME_WIDTH);
    }
    if (count >= LEAST_LINKS) {
        const struct tree_row *first = &l->rows[at->row];
        uint32_t chain = pane_add(
            l->p, (struct pane_row){.id = row_id(row_id(at->parent_id, first->function), 3),
                                    at->parent,
                                    at->indent,
                                    .starts_folded = true,
                                    .function = NO_FUNCTION,
                                    .lead = arena_printf(&l->p->arena, "via %zu: ", count),
                                    .text = arena_strdup(&l->p->arena, buffer_text(&names)),
                                    .tone = TONE_DIM});
        for (; count--; at->row = only_child(l, at->row)) {
            uint32_t link =
                add_row(l, (struct pending_row){at->row, chain + 1, at->indent + 2, at->parent_id});
            at->parent_id = l->p->rows.items[link].id;
        }
    }
    buffer_free(&names);
}

static void push_children(struct tree_lister *l, uint32_t row, struct pending_row like) {
    size_t first = l->pending.count;
    for (like.row = l->rows[row].first_child; like.row; like.row = l->rows[like.row].next_sibling)
        VEC_PUSH(&l->pending, like);
    for (size_t last = l->pending.count; first + 1 < last; first++, last--) {
        struct pending_row swapped = l->pending.items[first];
        l->pending.items[first] = l->pending.items[last - 1];
        l->pending.items[last - 1] = swapped;
    }
}

/* Rows come the costliest first. Bottom-up, a function's own row is among the outermost. */
static uint32_t find_wanted(struct explorer *e, const struct tree *tree, bool is_bottom_up) {
    for (uint32_t row = 1; e->here.function != NO_FUNCTION && row < tree->rows.count; row++)
        if (tree->rows.items[row].function == e->here.function &&
            (!is_bottom_up || tree->rows.items[row].depth == 1))
            return row;
    if (e->here.function != NO_FUNCTION && tree->pruned && !e->here.cursor)
        explorer_say(e, TOO_SMALL);
    return tree->main;
}

static uint64_t root_id(bool is_bottom_up, bool is_flame) {
    return row_id(is_bottom_up, is_flame + 4);
}

static void fill(struct explorer *e, struct pane *p, bool is_bottom_up, bool is_flame) {
    const struct tree *tree = explorer_tree(e, is_bottom_up);
    struct tree_lister l = {e,
                            p,
                            tree->rows.items,
                            is_bottom_up,
                            is_flame,
                            .wanted = find_wanted(e, tree, is_bottom_up)};
    struct pending_row root = {.parent_id = root_id(is_bottom_up, is_flame)};
    if (is_flame)
        VEC_PUSH(&l.pending, root);
    else
        push_children(&l, 0, root);
    while (l.pending.count) {
        struct pending_row at = l.pending.items[--l.pending.count];
        if (!is_flame && at.parent && only_child(&l, l.rows[at.row].parent))
            add_chain(&l, &at);
        uint32_t number = add_row(&l, at);
        /* An only child is not worth folding away by itself. */
        if (at.parent && only_child(&l, l.rows[at.row].parent) && only_child(&l, at.row))
            p->rows.items[number].starts_folded = false;
        push_children(&l, at.row,
                      (struct pending_row){0, number + 1, at.indent + (is_flame ? 1 : 2),
                                           p->rows.items[number].id});
    }
    VEC_FREE(&l.pending);
    p->is_ranked_by_inclusive = true;
    if (!e->view->totals[NEW].has_inclusive)
        p->remark = "This profile does not record who calls whom in this event.";
    else if (!tree->rows.items->first_child)
        p->remark = "Nothing has a cost here. e changes the event, and U shows all.";
    else if (!e->view->totals[NEW].has_stacks)
        p->remark =
            "This profile has no stacks, so paths are made from its calls; ~ marks a guess.";
}

static void fill_top_down(struct explorer *e, struct pane *p) {
    fill(e, p, false, false);
    p->title = "Call tree";
    p->text_heading = "function";
}

/* The outermost rows are those of the table of functions. Their callers take all of the contexts
 * to work out, so each gets an empty child until one is unfolded. */
static void fill_without_callers(struct explorer *e, struct pane *p) {
    index_list functions = view_functions(e->view, SORT_SELF);
    for (size_t i = 0; i <= functions.count; i++) {
        struct tree_row from = {.kind = i < functions.count ? ROW_FUNCTION : ROW_OUTSIDE};
        from.function = i < functions.count ? functions.items[i] : NO_FUNCTION;
        for (enum side side = e->subject->first_side; side < SIDES; side++)
            from.in[side].inclusive = from.kind == ROW_OUTSIDE
                                          ? view_outside(e->view, side)
                                          : view_function(e->view, from.function).in[side].self;
        if (!from.in[OLD].inclusive.value && !from.in[NEW].inclusive.value)
            continue;
        struct tree_lister l = {e, p, &from, .is_bottom_up = true,
                                .wanted =
                                    from.kind != ROW_FUNCTION || from.function != e->here.function};
        uint32_t row = add_row(&l, (struct pending_row){.parent_id = root_id(true, false)});
        if (from.kind == ROW_FUNCTION)
            pane_add(
                p, (struct pane_row){.parent = row + 1, .function = NO_FUNCTION, .link = PUT_OFF});
    }
    p->is_ranked_by_inclusive = true;
    VEC_FREE(&functions);
}

static bool shows_put_off(const struct pane *p) {
    for (size_t i = 0; i < p->shown.count; i++)
        if (p->rows.items[p->shown.items[i]].link == PUT_OFF)
            return true;
    return false;
}

void tree_catch_up(struct explorer *e) {
    if (e->here.screen != SCREEN_BOTTOM_UP || !shows_put_off(&e->pane))
        return;
    struct bookmark to = explorer_mark(e);
    to.function = pane_current(&e->pane)->function;
    draw_busy(e);
    explorer_tree(e, true);
    explorer_replace(e, to);
    if (to.function != NO_FUNCTION && pane_find(&e->pane, to.cursor) == NO_PANE_ROW)
        explorer_say(e, TOO_SMALL);
}

static void fill_bottom_up(struct explorer *e, struct pane *p) {
    enum { MANY_CONTEXTS = 50000 };
    if (e->subject->options.sides[NEW].profile->contexts.count > MANY_CONTEXTS &&
        !explorer_has_tree(e, true))
        fill_without_callers(e, p);
    else
        fill(e, p, true, false);
    p->title = "Self costs, each divided among its callers";
    p->inclusive_heading = "cost";
    p->text_heading = "function, and its callers";
    p->note_heading = "where";
    p->names_places = true;
}

void tree_fill_frames(struct explorer *e, struct pane *p) {
    fill(e, p, false, true);
}

static void enter_leaf(struct explorer *e, const struct pane_row *row) {
    enum { MOST_TREE_ROWS = 256000 };
    if (row->function != NO_FUNCTION) {
        explorer_go(e, explorer_aim(e, SCREEN_SOURCE, row));
    } else if (row->link == ROW_SMALLER && e->tree_rows < MOST_TREE_ROWS) {
        struct bookmark to = explorer_mark(e);
        to.cursor = row[-1].id;
        e->tree_rows *= 4;
        explorer_replace(e, to);
        explorer_say(e, "The tree now has more rows. F on a function spends them all on that one.");
    }
}

static const char hints[] = "Right unfold  Left fold  * all below  a source  F focus";
const struct screen_kind tree_screen = {"Tree", hints, fill_top_down, .enter = enter_leaf};
const struct screen_kind bottom_up_screen = {"Bottom-up", hints, fill_bottom_up,
                                             .enter = enter_leaf};
