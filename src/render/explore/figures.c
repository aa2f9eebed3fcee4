#include "render/explore/figures.h"

#include "render/amount.h"
#include "views/changes.h"

#include <math.h>

enum figure_source { OF_SELF, OF_INCLUSIVE, OF_CALLS, OF_EACH };
enum figure_form { AS_AMOUNT, AS_PERCENT, AS_MARGIN, AS_BAR };
enum { BAR_WIDTH = 8 };
#define INLINED "inlined"

static const struct figure_column {
    enum figure_source source;
    enum figure_form form;
    size_t least_width, least_exact_width; /* of the screen, without and with exact amounts */
} all_columns[MOST_FIGURE_COLUMNS] = {
    {OF_SELF, AS_AMOUNT, 120, 0},       {OF_SELF, AS_PERCENT, 0, 120},
    {OF_SELF, AS_MARGIN, 70, 120},      {OF_INCLUSIVE, AS_AMOUNT, 140, 0},
    {OF_INCLUSIVE, AS_PERCENT, 0, 140}, {OF_SELF, AS_BAR, 100, 160},
    {OF_CALLS, AS_AMOUNT, 60, 70},      {OF_EACH, AS_AMOUNT, 160, 160},
};

static struct number_text amount_of(const struct explorer *e, int64_t value) {
    return amount_text(e->shows_exact ? UNIT_COUNT : e->view->event->unit, value);
}

static const char *mark(bool estimated) {
    return estimated ? "~" : "";
}

/* Returns whether the row has it. */
static bool figure_of(const struct explorer *e, const struct pane_row *row,
                      enum figure_source source, struct figure *figure) {
    const struct pane *p = &e->pane;
    struct costs costs = p->is_compared ? costs_change(row->in) : row->in[NEW];
    switch (source) {
    case OF_SELF:
        *figure = costs.self;
        return row->has & HAS_SELF;
    case OF_INCLUSIVE:
        *figure = costs.inclusive;
        return row->has & HAS_INCLUSIVE &&
               (e->view->totals[NEW].has_inclusive || !(row->has & HAS_SELF));
    case OF_CALLS:
        *figure = costs.calls;
        return row->has & HAS_CALLS && (p->is_compared ? figure->value : figure->value >= 0);
    default:
        *figure = (struct figure){row->each[NEW].rounded, row->each[NEW].estimated};
        return row->each[NEW].is_known && !p->is_compared;
    }
}

static double shown_percent(const struct explorer *e, int64_t value) {
    return e->pane.is_compared ? view_change_percent(e->view, value)
                               : view_percent(e->view, NEW, value);
}

static void append_percent(const struct explorer *e, struct figure figure, struct buffer *b) {
    double percent = shown_percent(e, figure.value);
    buffer_puts(b, mark(figure.estimated));
    if (!e->pane.is_compared)
        buffer_printf(b, "%.2f%%", percent);
    else if (isinf(percent))
        buffer_puts(b, "new");
    else
        buffer_printf(b, figure.value ? "%+.*f%%" : "%.*f%%", fabs(percent) < 999 ? 2 : 0, percent);
}

static void append_bar(const struct explorer *e, double percent, struct buffer *b) {
    static const char *const eighths[] = {"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"};
    long length = lround(MIN(fabs(percent), 100) / 100 * BAR_WIDTH * 8);
    for (long i = 0; i < length / 8; i++)
        buffer_puts(b, e->terminal.unicode ? "█" : "#");
    buffer_puts(b, e->terminal.unicode ? eighths[length % 8] : "");
}

static enum tone tone_of(const struct explorer *e, const struct figure_column *column,
                         int64_t value) {
    enum { HOT_PERCENT = 10, WARM_PERCENT = 1 };
    if (e->pane.is_compared)
        return value > 0 ? TONE_RED : value < 0 ? TONE_GREEN : TONE_DIM;
    if (column->form == AS_MARGIN || !value)
        return TONE_DIM;
    if (column->source > OF_INCLUSIVE)
        return TONE_PLAIN;
    return view_reaches(e->view, NEW, value, HOT_PERCENT)    ? TONE_RED
           : view_reaches(e->view, NEW, value, WARM_PERCENT) ? TONE_YELLOW
                                                             : TONE_PLAIN;
}

static enum figure_source source_of(const struct explorer *e, const struct figure_column *column) {
    return column->form == AS_BAR && e->pane.is_ranked_by_inclusive ? OF_INCLUSIVE : column->source;
}

static void append_cell(const struct explorer *e, const struct figure_column *column,
                        struct figure figure, struct buffer *b) {
    if (column->form == AS_PERCENT)
        append_percent(e, figure, b);
    else if (column->form == AS_BAR)
        append_bar(e, shown_percent(e, figure.value), b);
    else if (column->form == AS_MARGIN)
        buffer_printf(b, "%.1f", view_margin(e->view, NEW, figure.value));
    else
        buffer_printf(b, "%s%s%s", mark(figure.estimated),
                      e->pane.is_compared && figure.value > 0 ? "+" : "",
                      column->source == OF_CALLS ? text_grouped(figure.value).text
                                                 : amount_of(e, figure.value).text);
}

static void append_heading(const struct explorer *e, const struct figure_column *column,
                           struct buffer *b) {
    const char *names[] = {e->pane.self_heading, e->pane.inclusive_heading, "calls", "per call"};
    if (column->form == AS_MARGIN)
        buffer_puts(b, "+/-");
    else if (column->form != AS_BAR)
        buffer_printf(b, "%s%s", names[column->source], column->form == AS_PERCENT ? "%" : "");
}

/* The figure that takes most room, of each source that any row has. */
struct widest_figures {
    struct figure figures[OF_EACH + 1];
    bool has[OF_EACH + 1];
};

static struct widest_figures find_widest(const struct explorer *e) {
    struct widest_figures widest = {0};
    for (size_t i = 0; i < e->pane.rows.count; i++) {
        widest.has[OF_CALLS] |= e->pane.rows.items[i].has & HAS_INLINING;
        for (enum figure_source source = OF_SELF; source <= OF_EACH; source++) {
            struct figure figure, *most = &widest.figures[source];
            if (!figure_of(e, &e->pane.rows.items[i], source, &figure))
                continue;
            widest.has[source] = true;
            most->estimated |= figure.estimated;
            most->value = llabs(figure.value) > llabs(most->value) ? figure.value : most->value;
        }
    }
    return widest;
}

static size_t width_of(const struct explorer *e, const struct figure_column *column,
                       struct figure widest) {
    enum { WITH_UNIT = sizeof "99.9 KiB" - 1 };
    if (column->form == AS_BAR)
        return BAR_WIDTH;
    struct buffer heading = {0}, cell = {0};
    append_heading(e, column, &heading);
    append_cell(e, column, widest, &cell);
    size_t width = cell.count + (e->view->totals[NEW].has_negatives && widest.value > 0);
    if (column->form == AS_MARGIN)
        width = strlen("10.0");
    if (column->form == AS_AMOUNT && column->source != OF_CALLS &&
        e->view->event->unit != UNIT_COUNT)
        width = MAX(width, (size_t)WITH_UNIT + widest.estimated + e->pane.is_compared);
    width = MAX(width, column->source == OF_CALLS ? strlen(INLINED) : heading.count);
    buffer_free(&heading);
    buffer_free(&cell);
    return width;
}

struct figure_columns figures_choose(const struct explorer *e, size_t width) {
    struct figure_columns chosen = {0};
    struct widest_figures widest = find_widest(e);
    bool has_margins = !e->pane.is_compared && e->view->totals[NEW].is_sampled &&
                       view_margin(e->view, NEW, 0) >= 0;
    for (const struct figure_column *column = all_columns;
         column < all_columns + COUNT_OF(all_columns); column++) {
        enum figure_source source = source_of(e, column);
        if (!widest.has[source] || (column->form == AS_MARGIN && !has_margins) ||
            width < (e->shows_exact ? column->least_exact_width : column->least_width))
            continue;
        chosen.widths[chosen.count] = width_of(e, column, widest.figures[source]);
        chosen.columns[chosen.count++] = column;
    }
    return chosen;
}

void figures_put(const struct explorer *e, const struct figure_columns *columns,
                 const struct pane_row *row, struct styled_line *line) {
    struct buffer text = {0};
    for (size_t i = 0; i < columns->count; i++) {
        const struct figure_column *column = columns->columns[i];
        struct figure figure = {0};
        size_t end = line->width + columns->widths[i];
        text.count = 0;
        if (!row)
            append_heading(e, column, &text);
        else if (column->source == OF_CALLS && row->has & HAS_INLINING)
            buffer_puts(&text, INLINED);
        else if (figure_of(e, row, source_of(e, column), &figure) &&
                 (figure.value || figure.estimated || !e->pane.hides_zeros))
            append_cell(e, column, figure, &text);
        struct style style = toned(row ? tone_of(e, column, figure.value) : TONE_DIM);
        if (column->form == AS_BAR)
            styled_put(line, style, buffer_text(&text));
        else
            styled_put_right(line, style, buffer_text(&text), end);
        styled_pad(line, toned(TONE_PLAIN), MAX(end, line->width) + 1);
    }
    buffer_free(&text);
}

/* One figure, or the old and the new if they differ. */
static void append_sides(const struct explorer *e, struct figure old, struct figure current,
                         bool is_count, struct buffer *b) {
    const struct figure figures[] = {old, current};
    bool differ = old.value != current.value || old.estimated != current.estimated;
    for (enum side side = e->pane.is_compared && differ ? OLD : NEW; side < SIDES; side++)
        buffer_printf(b, "%s%s%s", mark(figures[side].estimated),
                      is_count ? text_grouped(figures[side].value).text
                               : amount_of(e, figures[side].value).text,
                      side == OLD ? " -> " : "");
}

static void describe_calls(const struct explorer *e, const struct pane_row *row, struct buffer *b) {
    struct figure calls[SIDES], each[SIDES];
    bool has_each = true;
    for (enum side side = OLD; side < SIDES; side++) {
        bool counts = side == NEW || e->pane.is_compared;
        calls[side] = counts && row->in[side].is_there ? row->in[side].calls : (struct figure){0};
        each[side] = (struct figure){row->each[side].rounded, row->each[side].estimated};
        has_each &= !counts || row->each[side].is_known;
        if (calls[side].value < 0)
            return;
    }
    buffer_puts(b, b->count ? ", " : "");
    append_sides(e, calls[OLD], calls[NEW], true, b);
    buffer_puts(b, calls[NEW].value == 1 && calls[OLD].value <= 1 ? " call" : " calls");
    if (has_each && (calls[OLD].value > 1 || calls[NEW].value > 1)) {
        buffer_puts(b, " of ");
        append_sides(e, each[OLD], each[NEW], false, b);
    }
}

void figures_describe(const struct explorer *e, const struct pane_row *row, struct buffer *b) {
    const struct costs *in = row->in;
    struct figure figure;
    if (figure_of(e, row, OF_SELF, &figure)) {
        buffer_printf(b, "%s ", e->pane.self_heading);
        append_sides(e, in[OLD].self, in[NEW].self, false, b);
    }
    if (figure_of(e, row, OF_INCLUSIVE, &figure)) {
        buffer_printf(b, "%s%s ", b->count ? ", " : "", e->pane.inclusive_heading);
        append_sides(e, in[OLD].inclusive, in[NEW].inclusive, false, b);
    }
    if (row->has & HAS_CALLS)
        describe_calls(e, row, b);
}

void figures_append_share(const struct explorer *e, struct figure old, struct figure current,
                          struct buffer *b) {
    append_percent(e, e->pane.is_compared ? figure_change(old, current) : current, b);
}

void figures_append_total(const struct explorer *e, const struct view *v, struct buffer *b) {
    struct figure old = v->totals[OLD].cost, current = v->totals[NEW].cost;
    bool compares = subject_is_comparison(e->subject);
    if (compares)
        buffer_printf(b, "%s%s -> ", mark(old.estimated),
                      amount_text(v->event->unit, old.value).text);
    buffer_printf(b, "%s%s %s", mark(current.estimated),
                  amount_text(v->event->unit, current.value).text, v->event->plain);
    if (compares)
        buffer_printf(b, " (%s)",
                      change_text(view_change_percent(v, figure_change(old, current).value)).text);
}

const char *figures_call_lead(const struct explorer *e, uint32_t callee,
                              const struct costs in[SIDES], struct arena *arena) {
    struct buffer calls = {0};
    if (!explorer_function(e, callee)->inlined)
        describe_calls(e, &(struct pane_row){.in = {in[OLD], in[NEW]}}, &calls);
    const char *lead = explorer_function(e, callee)->inlined ? "inlined "
                       : calls.count ? arena_printf(arena, "%s to ", buffer_text(&calls))
                                     : "calls ";
    buffer_free(&calls);
    return lead;
}

void figures_entitle(struct explorer *e, struct pane *p, uint32_t function) {
    const struct function_info *f = explorer_function(e, function);
    struct function_row row = view_function(e->view, function);
    struct buffer b = {0};
    buffer_puts(&b, text_base_name(file_is_known(f->file) ? f->file : f->object));
    if (row.in[OLD].is_there || row.in[NEW].is_there) {
        buffer_puts(&b, "  self ");
        figures_append_share(e, row.in[OLD].self, row.in[NEW].self, &b);
        buffer_puts(&b, "  incl ");
        figures_append_share(e, row.in[OLD].inclusive, row.in[NEW].inclusive, &b);
    }
    p->title = function_label(f);
    p->subtitle = arena_strdup(&p->arena, buffer_text(&b));
    buffer_free(&b);
}

bool figures_has_estimate(const struct pane_row *row) {
    bool estimated = false;
    for (const struct costs *in = row->in; in < row->in + SIDES; in++)
        estimated |= (row->has & HAS_SELF && in->self.estimated) ||
                     (row->has & HAS_INCLUSIVE && in->inclusive.estimated) ||
                     (row->has & HAS_CALLS && in->calls.estimated);
    return estimated;
}
