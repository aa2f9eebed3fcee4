/* The call tree, and the hottest path through it. */
#include "render/text/printer.h"
#include "views/tree.h"

static void put_total(struct printer *p, struct grid *grid, const char *title,
                      struct figure total) {
    put_cost(p, grid, (struct cost_column){title, "inclusive", p->views[0], total, .spare = 3});
    put_bar(grid, p->views[0], total.value);
    grid_put_flag(grid, "estimated", total.estimated);
}

static bool has_tree(struct printer *p) {
    if (p->views[0]->totals[NEW].has_inclusive || !page_is_for_people(p->page))
        return true;
    page_paragraph(p->page, TONE_PLAIN, "There is none: this profile does not record calls.");
    return false;
}

/* A row that is yet to be written. Its guides are the first `indent` bytes of those at hand. */
struct twig {
    uint32_t at;
    size_t indent;
    enum { TWIG_ROOT, TWIG_ONLY, TWIG_MIDDLE, TWIG_LAST } shape;
};

struct tree_writer {
    struct printer *p;
    const struct tree_row *rows;
    bool is_bottom_up;
    struct grid grid;
    VEC(struct twig) pending;
    struct buffer guides;
};

static void push_children(struct tree_writer *w, uint32_t parent) {
    size_t first = w->pending.count;
    for (uint32_t at = w->rows[parent].first_child; at; at = w->rows[at].next_sibling)
        if (w->rows[at].kind != ROW_SMALLER)
            VEC_PUSH(&w->pending,
                     (struct twig){at, w->guides.count, parent ? TWIG_MIDDLE : TWIG_ROOT});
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
static const char *draw_guides(struct tree_writer *w, const struct twig *twig, uint32_t depth) {
    static const char *const marks[] = {"", "> ", "|- ", "`- "}, *const below[] = {"", "", "|  ",
                                                                                   "   "};
    size_t most = w->p->page->width / 4;
    w->guides.count = twig->indent;
    const char *guides = buffer_text(&w->guides);
    const char *prefix = twig->indent > most
                             ? grid_printf(&w->grid, "%.*s[%u] ", (int)most, guides, depth)
                             : grid_printf(&w->grid, "%s%s", guides, marks[twig->shape]);
    buffer_puts(&w->guides, below[twig->shape]);
    return prefix;
}

static struct function_info info_of_row(const struct printer *p, const struct tree_row *row) {
    return row->kind == ROW_FUNCTION
               ? *printer_function(p, row->function)
               : (struct function_info){tree_row_name(p->subject, row), "", "", .line = 0};
}

static void put_twig(struct tree_writer *w, const struct twig *twig) {
    struct printer *p = w->p;
    struct grid *grid = &w->grid;
    const struct tree_row *row = &w->rows[twig->at];
    const struct costs *costs = &row->in[NEW];
    struct function_info f = info_of_row(p, row);
    grid_put(grid, (struct column){.key = "id"}, grid_number(grid, twig->at));
    grid_put(grid, (struct column){.key = "parent"},
             grid_count(grid, row->parent ? (int64_t)row->parent : -1));
    grid_put(grid, (struct column){.key = "depth"}, grid_number(grid, row->depth - 1));
    put_total(p, grid, w->is_bottom_up ? "cost" : "inclusive", costs->inclusive);
    if (!w->is_bottom_up)
        put_cost(p, grid,
                 (struct cost_column){"self", "self", p->views[0], costs->self,
                                      .is_blank = !costs->self.value && page_is_for_people(p->page),
                                      .spare = 6});
    put_calls(p, grid, &f, costs->calls, 2);
    put_function(grid, &f, draw_guides(w, twig, row->depth - 1));
    const char *object = !row->at.file.index ? ""
                         : w->is_bottom_up   ? f.object
                                             : info_of_row(p, &w->rows[row->parent]).object;
    put_place(p, grid,
              (struct column){.title = w->is_bottom_up ? "calls at" : "called at", .spare = 4},
              printer_text(p, row->at.file), row->at.line, object);
    if (!w->is_bottom_up)
        grid_put_flag(grid, "self_estimated", costs->self.estimated);
    grid_end_row(grid);
}

void print_tree(struct printer *p, struct tree_section section) {
    struct view *v = p->views[0];
    page_heading(p->page, "%s (%s), from %s",
                 section.is_bottom_up ? "Self costs and their callers" : "Call tree",
                 v->event->plain, v->totals[NEW].has_stacks ? "whole stacks" : "arcs");
    if (!has_tree(p))
        return;
    struct tree_limits limits = {section.top == ALL_ROWS ? 0 : section.top, p->threshold,
                                 section.depth};
    struct tree tree = section.is_bottom_up ? view_bottom_up(v, limits) : view_tree(v, limits);
    struct tree_writer w = {
        p, tree.rows.items, section.is_bottom_up,
        .grid = {.page = p->page, .json_key = section.is_bottom_up ? "bottom_up" : "tree"}};
    push_children(&w, 0);
    while (w.pending.count) {
        struct twig twig = w.pending.items[--w.pending.count];
        put_twig(&w, &twig);
        push_children(&w, twig.at);
    }
    grid_finish(&w.grid);
    if (tree.pruned)
        page_paragraph(
            p->page, TONE_DIM,
            "> marks the only %s shown. Smaller %sbranches are left out; --threshold %s.",
            section.is_bottom_up ? "caller" : "callee", section.depth ? "and deeper " : "",
            section.depth ? "and --depth set how much" : "sets how small");
    VEC_FREE(&w.pending);
    VEC_FREE(&tree.rows);
    buffer_free(&w.guides);
}

static bool is_library_step(const struct printer *p, const struct hot_path *path, size_t step) {
    return !printer_function(p, path->steps.items[step].function)->is_mine;
}

/* How many library steps from `step` on can be left out: all but the ends of a long run. */
static size_t skippable_steps(const struct printer *p, const struct hot_path *path, size_t step) {
    enum { LEAST_SKIP = 2 };
    if (step == 0 || !is_library_step(p, path, step - 1))
        return 0;
    size_t end = step;
    while (end < path->steps.count && is_library_step(p, path, end))
        end++;
    return end > step + LEAST_SKIP ? end - step - 1 : 0;
}

/* As in a backtrace, a step shows the line that leads on to the next. */
static void put_step(struct printer *p, struct grid *grid, const struct hot_path *path,
                     size_t index) {
    const struct path_step *step = &path->steps.items[index];
    const struct function_info *f = printer_function(p, step->function);
    put_total(p, grid, "inclusive", step->costs.inclusive);
    put_calls(p, grid, f, step->costs.calls, 4);
    put_function(grid, f, NULL);
    put_place(p, grid, (struct column){.title = "at line"}, printer_text(p, step->at.file),
              step->at.line, f->object);
    grid_end_row(grid);
    if (index + 1 < path->steps.count || !step->at.line)
        return;
    put_source_note(p, grid, step->at);
    struct cell share = grid_percent(grid, view_percent(p->views[0], NEW, path->line_cost.value));
    grid_note(
        grid, TONE_PLAIN,
        grid_printf(grid, "That line itself: %s",
                    printer_mark(p, grid, p->views[0], share, path->line_cost.estimated).text));
}

void print_hot_path(struct printer *p, bool is_whole) {
    page_heading(p->page, "Hottest path (%s)", p->views[0]->event->plain);
    if (!has_tree(p))
        return;
    struct hot_path path = view_hot_path(p->views[0]);
    struct grid grid = {.page = p->page, .json_key = "hot_path"};
    bool has_mine = false;
    for (size_t step = 0; step < path.steps.count; step++)
        has_mine |= !is_library_step(p, &path, step);
    is_whole |= !has_mine || p->page->format != FORMAT_TEXT;
    for (size_t step = 0; step < path.steps.count; step++) {
        size_t skipped = is_whole ? 0 : skippable_steps(p, &path, step);
        if (skipped)
            grid_note(&grid, TONE_DIM, grid_printf(&grid, "(%zu more library functions)", skipped));
        step += skipped;
        put_step(p, &grid, &path, step);
    }
    grid_finish(&grid);
    VEC_FREE(&path.steps);
}
