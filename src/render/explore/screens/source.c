/* A function's source. A line unfolds into its calls, and an inlined call into its lines. */
#include "render/explore/figures.h"

#include "base/text.h"
#include "render/amount.h"
#include "views/data/data.h"
#include "views/source/lines.h"

enum { CONTEXT_LINES = 3, LONGEST_GAP = 30, DEEPEST_INLINING = 64 };
enum source_link { LINK_NONE, LINK_LINE, LINK_CALL };

struct source_lister {
    struct explorer *e;
    struct pane *p;
    bool found_wanted;

    /* The file whose text is being listed around the outermost lines. */
    const struct source *source;
    str_id file;
    uint32_t next_line; /* the first that has no row yet */
};

static const char *number_text(struct pane *p, enum side side, uint32_t line) {
    return arena_printf(&p->arena, side == OLD ? "-%u" : "%u", line);
}

static uint64_t id_of_line(uint64_t outer, enum side side, struct source_line at) {
    return row_id(row_id(row_id(outer, side), at.file.index), at.line);
}

static uint64_t id_of_function(const struct source_lister *l) {
    return row_id(l->e->here.function, 6);
}

/* Lines that did not run, up to `end`. */
static void add_text(struct source_lister *l, uint32_t end, uint32_t parent) {
    for (; l->next_line < end && l->next_line <= l->source->lines.count; l->next_line++) {
        struct source_line at = {l->file, l->next_line};
        struct pane_row row = {id_of_line(id_of_function(l), NEW, at),
                               parent,
                               .function = l->e->here.function,
                               .side = NEW,
                               .at = at,
                               .margin = number_text(l->p, NEW, at.line),
                               .kind = TEXT_SOURCE,
                               .tone = TONE_DIM};
        explorer_place_row(l->e, &row, NEW, at);
        pane_add(l->p, row);
    }
}

static void end_file(struct source_lister *l) {
    if (l->source)
        add_text(l, l->next_line + CONTEXT_LINES, 0);
    l->source = NULL;
}

static void start_file(struct source_lister *l, struct source_line at) {
    const struct function_info *f = explorer_function(l->e, l->e->here.function);
    const char *name = subject_text(l->e->subject, NEW, at.file);
    bool is_first = !l->p->rows.count;
    end_file(l);
    l->source = sources_find(&l->e->subject->sources[NEW], at.file);
    l->file = at.file;
    uint32_t first = at.line;
    if (is_first && f->line && f->line < first && first - f->line < LONGEST_GAP)
        first = f->line;
    l->next_line = first - MIN(first - 1, CONTEXT_LINES);
    if (!is_first)
        pane_add_text(l->p, TONE_CYAN, arena_printf(&l->p->arena, "In %s:", name));
    if (l->p->remark || !is_first)
        return;
    if (!l->source->path)
        l->p->remark = arena_printf(&l->p->arena,
                                    "%s was not found; --source-path or --prefix-map says where.",
                                    text_base_name(name));
    else if (l->source->is_newer)
        l->p->remark = "This file is newer than the profile, so its lines may have moved.";
}

static void lead_up_to(struct source_lister *l, struct source_line at) {
    if (!l->source || l->file.index != at.file.index)
        start_file(l, at);
    if (at.line > l->next_line + LONGEST_GAP && at.line <= l->source->lines.count) {
        add_text(l, l->next_line + CONTEXT_LINES, 0);
        uint32_t end = at.line - CONTEXT_LINES;
        uint32_t gap = pane_add(
            l->p, (struct pane_row){.id = row_id(id_of_line(id_of_function(l), NEW, at), 7),
                                    .starts_folded = true,
                                    .function = NO_FUNCTION,
                                    .text = arena_printf(&l->p->arena, "%u lines without cost here",
                                                         end - l->next_line),
                                    .tone = TONE_CYAN});
        add_text(l, end, gap + 1);
    }
    add_text(l, at.line, 0);
    l->next_line = MAX(l->next_line, at.line + 1);
    if (l->source->path && at.line > l->source->lines.count && !l->p->remark)
        l->p->remark = "There are costs past the end of this file, so it is not what was compiled.";
}

static void add_lines(struct source_lister *l, const struct listing *listing, uint32_t parent,
                      size_t depth);

/* NOLINTNEXTLINE(misc-no-recursion): no deeper than DEEPEST_INLINING */
static void add_call(struct source_lister *l, const struct listing *listing, size_t index,
                     uint32_t line_row, size_t depth) {
    const struct call_row *call = &listing->calls.items[index];
    const struct pane_row *line = &l->p->rows.items[line_row];
    struct pane_row row = explorer_function_row(l->e, call->callee, call->in);
    row.id = row_id(line->id, call->callee);
    row.parent = line_row + 1;
    row.indent = line->indent + (depth ? 1 : 2);
    row.starts_folded = true;
    row.has = HAS_INCLUSIVE;
    row.tone = TONE_CYAN;
    row.link = LINK_CALL;
    row.lead = figures_call_lead(l->e, call->callee, call->in, &l->p->arena);
    uint32_t number = pane_add(l->p, row);
    if (!call->unfolds || depth >= DEEPEST_INLINING)
        return;
    struct listing copy = view_unfold(l->e->view, listing, index);
    add_lines(l, &copy, number + 1, depth + 1);
    listing_free(&copy);
}

static bool is_costly(const struct source_lister *l, const struct costs *in) {
    enum { OPEN_PERCENT = 2 };
    return view_reaches(l->e->view, NEW, in[NEW].inclusive.value, OPEN_PERCENT) ||
           (l->p->is_compared &&
            view_reaches(l->e->view, OLD, in[OLD].inclusive.value, OPEN_PERCENT));
}

static struct pane_row row_of_line(struct source_lister *l, const struct listing *listing,
                                   const struct line_row *line, uint32_t parent) {
    enum side side = line->in[NEW].is_there ? NEW : OLD;
    struct source_line at = line->at[side];
    const struct pane_row *outer = parent ? &l->p->rows.items[parent - 1] : NULL;
    struct pane_row row = {id_of_line(outer ? outer->id : id_of_function(l), side, at),
                           parent,
                           outer ? outer->indent + 1 : 0,
                           .function = listing->function,
                           .side = side,
                           .at = at,
                           .in = {line->in[OLD], line->in[NEW]},
                           .has = HAS_COSTS,
                           .margin = at.line ? number_text(l->p, side, at.line) : NULL,
                           .link = LINK_LINE};
    row.starts_folded = line->call_count &&
                        !is_costly(l, listing->calls.items[line->first_call].in) &&
                        !(outer && line->call_count == 1);
    explorer_place_row(l->e, &row, side, at);
    const struct source *source = sources_find(&l->e->subject->sources[side], at.file);
    /* The old build's file may well have become the new one's. */
    if (at.line && at.line <= source->lines.count && (side == NEW || !source->is_newer))
        row.kind = TEXT_SOURCE;
    else if (!at.line)
        row.text = "(no line)";
    else
        row.text = arena_printf(&l->p->arena, "(%s%s)", side == OLD ? "was in " : "",
                                text_base_name(subject_text(l->e->subject, side, at.file)));
    row.lead = side == OLD && row.kind == TEXT_SOURCE ? "was: " : NULL;
    return row;
}

/* It stands beside the line, and not in its fold, so that it shows while the calls are hidden. */
static void add_remark(struct source_lister *l, const char *text, uint32_t kind,
                       uint32_t line_row) {
    const struct pane_row *line = &l->p->rows.items[line_row];
    if (text)
        pane_add(l->p, (struct pane_row){row_id(line->id, NO_FUNCTION - kind), line->parent,
                                         line->indent + 2, .function = line->function, .side = NEW,
                                         .at = line->at, .lead = "^ ", .text = text,
                                         .tone = TONE_YELLOW, .link = LINK_LINE});
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static void add_lines(struct source_lister *l, const struct listing *listing, uint32_t parent,
                      size_t depth) {
    const struct bookmark *here = &l->e->here;
    for (size_t i = 0; i < listing->lines.count; i++) {
        const struct line_row *line = &listing->lines.items[i];
        if (!parent && line->in[NEW].is_there && line->at[NEW].line)
            lead_up_to(l, line->at[NEW]);
        struct pane_row row = row_of_line(l, listing, line, parent);
        uint32_t number = pane_add(l->p, row);
        bool is_wanted = here->at.line && line->at[here->side].line == here->at.line &&
                         line->at[here->side].file.index == here->at.file.index;
        if (!parent && (is_wanted || (i == listing->hottest && !l->found_wanted))) {
            l->p->start = number;
            l->found_wanted = is_wanted;
        }
        for (size_t call = line->first_call; call < line->first_call + line->call_count; call++)
            add_call(l, listing, call, number, depth);
        struct view *v = l->e->view;
        add_remark(l, loop_mark_text(&l->p->arena, view_listed_loop(v, listing, line)), 0, number);
        add_remark(l, view_line_data_text(v, line->at[NEW], TELLING_MISSES, &l->p->arena), 1,
                   number);
        add_remark(l, waste_text(&l->p->arena, line->waste), 2, number);
    }
}

static size_t shared_indent(struct explorer *e, const struct pane *p) {
    size_t least = SIZE_MAX;
    struct buffer b = {0};
    for (const struct pane_row *row = p->rows.items; row < p->rows.items + p->rows.count; row++) {
        b.count = 0;
        const char *text =
            row->kind == TEXT_SOURCE && !row->parent ? draw_row_text(e, row, &b) : "";
        least = *text ? MIN(least, strspn(text, " ")) : least;
    }
    buffer_free(&b);
    return least;
}

static void fill_source(struct explorer *e, struct pane *p) {
    struct listing listing = view_source(e->view, e->here.function);
    struct source_lister l = {.e = e, .p = p};
    p->remark = listing.lack == LACK_NOTHING ? NULL : lack_text(listing.lack);
    add_lines(&l, &listing, 0, 0);
    end_file(&l);
    p->source_indent = shared_indent(e, p);
    figures_entitle(e, p, e->here.function);
    p->margin_heading = "line";
    p->text_heading = "source";
    p->hides_zeros = p->is_ranked_by_inclusive = true;
    listing_free(&listing);
}

static void enter_source(struct explorer *e, const struct pane_row *row) {
    if (row->link != LINK_NONE)
        explorer_go(e, explorer_aim(e, row->link == LINK_CALL ? SCREEN_SOURCE : SCREEN_CODE, row));
}

const struct screen_kind source_screen = {
    "Source", "Enter unfold or follow  Left back  c callers  v edit  / search", fill_source,
    enter_source, .is_of_function = true};
