/* The call tree, and the hottest path through it. */
#include "render/text/view.h"

static void put_total(struct view *v, struct grid *grid, const struct call_tree *tree,
                      int64_t total, bool estimated) {
    view_put_cost(
        v, grid,
        (struct cost_column){"inclusive", "inclusive", tree->event, total, estimated, .spare = 2});
    grid_put_bar(grid, total, v->a->totals[tree->event]);
    grid_put_flag(grid, "estimated", estimated);
}

static bool has_tree(struct view *v, const struct call_tree *tree) {
    if (event_set_has(v->a->with_inclusive, tree->event) || !page_is_for_people(v->page))
        return true;
    page_paragraph(v->page, TONE_PLAIN, "There is none: this profile does not record calls.");
    return false;
}

/* A row that is yet to be written. Its guides are the first `indent` bytes of those at hand. */
struct twig {
    uint32_t at, depth;
    size_t indent;
    enum { TWIG_ROOT, TWIG_ONLY, TWIG_MIDDLE, TWIG_LAST } shape;
};

struct tree_writer {
    struct view *v;
    const struct call_tree *tree;
    struct grid grid;
    int64_t least; /* of the totals shown */
    VEC(struct twig) pending;
    struct buffer guides;
};

static void push_children(struct tree_writer *w, uint32_t parent, uint32_t depth) {
    const struct tree_node *nodes = w->tree->nodes.items;
    size_t first = w->pending.count;
    for (uint32_t at = nodes[parent].first_child; at; at = nodes[at].next_sibling)
        if (view_reaches(w->v, nodes[at].total) && llabs(nodes[at].total) >= w->least)
            VEC_PUSH(&w->pending,
                     (struct twig){at, depth, w->guides.count, parent ? TWIG_MIDDLE : TWIG_ROOT});
    size_t count = w->pending.count - first;
    if (count && parent)
        w->pending.items[first + count - 1].shape = count == 1 ? TWIG_ONLY : TWIG_LAST;
    for (size_t i = 0; i < count / 2; i++) {
        struct twig *low = &w->pending.items[first + i], *high = low + count - 1 - 2 * i;
        struct twig swapped = *low;
        *low = *high;
        *high = swapped;
    }
}

/* An only callee stands right below its caller, so that long chains stay on the page. */
static const char *draw_guides(struct tree_writer *w, const struct twig *twig) {
    static const char *const marks[] = {"", "> ", "|- ", "`- "}, *const below[] = {"", "", "|  ",
                                                                                   "   "};
    size_t most = w->v->page->width / 4;
    w->guides.count = twig->indent;
    const char *guides = buffer_text(&w->guides);
    const char *prefix = twig->indent > most
                             ? grid_printf(&w->grid, "%.*s[%u] ", (int)most, guides, twig->depth)
                             : grid_printf(&w->grid, "%s%s", guides, marks[twig->shape]);
    buffer_puts(&w->guides, below[twig->shape]);
    return prefix;
}

static void put_twig(struct tree_writer *w, const struct twig *twig) {
    struct view *v = w->v;
    struct grid *grid = &w->grid;
    const struct tree_node *t = &w->tree->nodes.items[twig->at];
    grid_put(grid, (struct column){.key = "id"}, grid_number(grid, twig->at));
    grid_put(grid, (struct column){.key = "parent"},
             grid_count(grid, t->parent ? (int64_t)t->parent : -1));
    grid_put(grid, (struct column){.key = "depth"}, grid_number(grid, twig->depth));
    put_total(v, grid, w->tree, t->total, t->estimated);
    view_put_cost(v, grid,
                  (struct cost_column){"self", "self", w->tree->event, t->self, t->split_by_guess,
                                       .is_blank = !t->self && page_is_for_people(v->page),
                                       .spare = 6});
    view_put_calls(grid, view_node(v, t->node), t->calls, 1);
    view_put_function(grid, view_node(v, t->node), draw_guides(w, twig));
    const char *object =
        t->call_file.index ? view_node(v, w->tree->nodes.items[t->parent].node)->object : "";
    view_put_place(v, grid, (struct column){.title = "called at", .spare = 4},
                   view_text(v, t->call_file), t->call_line, object);
    grid_end_row(grid);
}

static int compare_sizes(const void *left, const void *right) {
    return COMPARE(*(const int64_t *)right, *(const int64_t *)left);
}

/* The least total that leaves no more than `top` nodes, ties aside. */
static int64_t least_of_top(const struct call_tree *tree, size_t top) {
    if (top >= tree->nodes.count - 1)
        return 0;
    int64_t *sizes = xcalloc(tree->nodes.count, sizeof *sizes);
    for (size_t i = 1; i < tree->nodes.count; i++)
        sizes[i] = llabs(tree->nodes.items[i].total);
    qsort(sizes, tree->nodes.count, sizeof *sizes, compare_sizes);
    int64_t least = sizes[MAX(top, 1) - 1];
    free(sizes);
    return least;
}

void view_tree(struct view *v, const struct call_tree *tree, size_t top) {
    page_heading(v->page, "Call tree (%s), from %s", view_event_noun(v, tree->event),
                 tree->from_stacks ? "whole stacks" : "arcs");
    if (!has_tree(v, tree))
        return;
    struct tree_writer w = {
        v, tree, {.page = v->page, .json_key = "tree"}, least_of_top(tree, top), {0}, {0}};
    push_children(&w, 0, 0);
    while (w.pending.count && w.grid.row_count < top) {
        struct twig twig = w.pending.items[--w.pending.count];
        put_twig(&w, &twig);
        push_children(&w, twig.at, twig.depth + 1);
    }
    grid_finish(&w.grid);
    if (w.grid.row_count + 1 < tree->nodes.count)
        page_paragraph(v->page, TONE_DIM,
                       "> marks the only callee shown. Smaller branches are left out; --threshold "
                       "sets how small.");
    VEC_FREE(&w.pending);
    buffer_free(&w.guides);
}

static bool is_library_step(const struct view *v, const struct call_tree *tree,
                            const struct hot_path *path, size_t step) {
    const struct node *node = view_node(v, tree->nodes.items[path->steps.items[step]].node);
    return !ownership_covers(v->ownership, node->file, node->object);
}

/* How many library steps from `step` on can be left out: all but the ends of a long run. */
static size_t skippable_steps(const struct view *v, const struct call_tree *tree,
                              const struct hot_path *path, size_t step) {
    enum { LEAST_SKIP = 2 };
    if (step == 0 || !is_library_step(v, tree, path, step - 1))
        return 0;
    size_t end = step;
    while (end < path->steps.count && is_library_step(v, tree, path, end))
        end++;
    return end > step + LEAST_SKIP ? end - step - 1 : 0;
}

/* As in a backtrace, a step shows the line that leads on to the next. */
static void put_step(struct view *v, struct grid *grid, const struct call_tree *tree,
                     const struct hot_path *path, size_t step) {
    const struct tree_node *t = &tree->nodes.items[path->steps.items[step]];
    const struct node *node = view_node(v, t->node);
    str_id file = path->file;
    uint32_t line = path->line;
    if (step + 1 < path->steps.count) {
        file = tree->nodes.items[path->steps.items[step + 1]].call_file;
        line = tree->nodes.items[path->steps.items[step + 1]].call_line;
    }
    put_total(v, grid, tree, t->total, t->estimated);
    view_put_calls(grid, node, t->calls, 3);
    view_put_function(grid, node, NULL);
    view_put_place(v, grid, (struct column){.title = "at line"}, view_text(v, file), line,
                   node->object);
    grid_end_row(grid);
    if (step + 1 < path->steps.count || !line)
        return;
    view_note_source(v, grid, file, line);
    v->showed_estimate |= path->line_estimated;
    grid_note(grid, TONE_PLAIN,
              grid_printf(grid, "That line itself: %s%s", path->line_estimated ? "~" : "",
                          grid_percent(grid, path->line_cost, v->a->totals[tree->event]).text));
}

void view_hot_path(struct view *v, const struct call_tree *tree, bool is_whole) {
    page_heading(v->page, "Hottest path (%s)", view_event_noun(v, tree->event));
    if (!has_tree(v, tree))
        return;
    struct hot_path path = call_tree_hot_path(tree, v->a);
    struct grid grid = {.page = v->page, .json_key = "hot_path"};
    bool has_mine = false;
    for (size_t step = 0; step < path.steps.count; step++)
        has_mine |= !is_library_step(v, tree, &path, step);
    is_whole |= !has_mine || v->page->format != FORMAT_TEXT;
    for (size_t step = 0; step < path.steps.count; step++) {
        size_t skipped = is_whole ? 0 : skippable_steps(v, tree, &path, step);
        if (skipped)
            grid_note(&grid, TONE_DIM, grid_printf(&grid, "(%zu more library functions)", skipped));
        step += skipped;
        put_step(v, &grid, tree, &path, step);
    }
    grid_finish(&grid);
    VEC_FREE(&path.steps);
}
