/* The call tree, top-down and bottom-up. The flame graph has the same rows. */
#include "render/explore/explorer.h"

#include "render/shorten.h"

/* A row of the view's tree that is yet to be listed. */
struct pending_row {
    uint32_t row, parent, indent; /* the last two as in struct pane_row */
    uint64_t parent_id;
};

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
static uint32_t find_wanted(const struct explorer *e, const struct tree *tree, bool is_bottom_up) {
    for (uint32_t row = 1; e->here.function != NO_FUNCTION && row < tree->rows.count; row++)
        if (tree->rows.items[row].function == e->here.function &&
            (!is_bottom_up || tree->rows.items[row].depth == 1))
            return row;
    return tree->main;
}

static void fill(struct explorer *e, struct pane *p, bool is_bottom_up, bool is_flame) {
    const struct tree *tree = explorer_tree(e, is_bottom_up);
    struct tree_lister l = {e,
                            p,
                            tree->rows.items,
                            is_bottom_up,
                            is_flame,
                            .wanted = find_wanted(e, tree, is_bottom_up)};
    struct pending_row root = {.parent_id = row_id(is_bottom_up, is_flame + 4)};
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

static void fill_bottom_up(struct explorer *e, struct pane *p) {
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
        explorer_say(e, "The tree now has up to %zu rows. F on a function shows all below it.",
                     e->tree_rows);
    }
}

static const char hints[] = "Right unfold  Left fold  * all below  a source  F focus";
const struct screen_kind tree_screen = {"Tree", hints, fill_top_down, .enter = enter_leaf};
const struct screen_kind bottom_up_screen = {"Bottom-up", hints, fill_bottom_up,
                                             .enter = enter_leaf};
