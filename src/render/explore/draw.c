/* The screen: a few lines of heading, the pane's rows, and two lines of status. */
#include "render/explore/figures.h"

#include "base/text.h"
#include "render/cautions.h"
#include "render/shorten.h"

enum { STATUS_LINES = 2, LEAST_BODY = 3, PLACE_WIDTH = 28 };

/* Lines on their way to the terminal, or else to a file. */
struct painter {
    struct explorer *e;
    FILE *out;
    size_t width, y;
    struct styled_line line;

    struct figure_columns columns;
    size_t margin_width, note_width;
    size_t least_indent; /* a deep tree is drawn from this depth on */
    bool has_folds;
};

static const struct style plain = {.tone = TONE_PLAIN}, dim = {.tone = TONE_DIM};

static void end_line(struct painter *p) {
    struct buffer *text = &p->line.text;
    while (p->out && text->count && text->items[text->count - 1] == ' ')
        text->count--;
    if (p->out)
        fprintf(p->out, "%s\n", buffer_text(text));
    else
        terminal_draw(p->y++, &p->line);
    styled_free(&p->line);
    p->line = (struct styled_line){.limit = p->width};
}

static void append_names(const struct explorer *e, const char *words, const index_list *functions,
                         struct buffer *b) {
    enum { NAME_WIDTH = 20 };
    if (!functions->count)
        return;
    buffer_printf(b, "[%s ", words);
    shorten_raw_name(b,
                     function_label(explorer_function(e, functions->items[functions->count - 1])),
                     MAX(NAME_WIDTH, e->terminal.width / 5));
    if (functions->count > 1)
        buffer_printf(b, " +%zu", functions->count - 1);
    buffer_puts(b, "] ");
}

static bool is_narrowed(const struct query *query) {
    return query->scope || query->units[NEW] || query->focus.count || query->ignore.count;
}

static void put_narrowing(struct painter *p) {
    const struct explorer *e = p->e;
    const struct query *query = &e->here.query;
    struct buffer b = {0};
    buffer_printf(&b, "%s%.2f%% of the run: ", e->view->totals[NEW].cost.estimated ? "~" : "",
                  view_percent_left(e->view, NEW));
    if (query->scope || query->units[NEW])
        buffer_printf(&b, "[%s] ", query->scope ? query->scope->label : "the part that you chose");
    append_names(e, "focus", &query->focus, &b);
    append_names(e, "ignore", &query->ignore, &b);
    buffer_puts(&b, " U undoes");
    styled_put(&p->line, toned(TONE_CYAN), buffer_text(&b));
    buffer_free(&b);
}

static void put_total(struct painter *p) {
    const struct explorer *e = p->e;
    const struct subject_side *sides = e->subject->options.sides;
    const char *command = profile_fact(sides[NEW].profile, "command");
    struct buffer b = {0};
    figures_append_total(e, e->view, &b);
    styled_put(&p->line, toned(TONE_BOLD), buffer_text(&b));
    styled_put(&p->line, plain, e->here.query.my_code ? "  [my code]  " : "  ");
    b.count = 0;
    if (subject_is_comparison(e->subject))
        buffer_printf(&b, "%s -> %s", text_base_name(sides[OLD].origin),
                      text_base_name(sides[NEW].origin));
    else
        buffer_puts(&b, command && *command ? command : sides[NEW].origin);
    styled_put_short(&p->line, plain, buffer_text(&b), shorten_text, SIZE_MAX);
    styled_highlight(&p->line);
    buffer_free(&b);
}

static void put_tabs(struct painter *p) {
    enum { WITH_ALL_NAMES = 78 };
    bool is_wide = p->width >= WITH_ALL_NAMES;
    for (enum screen_id id = 0; id < TAB_COUNT; id++) {
        bool is_here = id == p->e->here.screen;
        if (is_here) {
            styled_printf(&p->line, toned(TONE_BOLD), "[%d %s]", id + 1, screens[id]->name);
            continue;
        }
        styled_printf(&p->line, toned(TONE_CYAN), " %d ", id + 1);
        if (is_wide)
            styled_printf(&p->line, plain, "%s ", screens[id]->name);
    }
}

static void put_title(struct painter *p) {
    const struct pane *pane = &p->e->pane;
    const char *subtitle = pane->subtitle ? pane->subtitle : "";
    size_t room = p->width - MIN(styled_width(subtitle) + 2, p->width * 2 / 3);
    if (pane->title)
        styled_put_short(&p->line, toned(TONE_BOLD), pane->title,
                         pane->subtitle ? shorten_name : shorten_text,
                         pane->subtitle ? room : SIZE_MAX);
    styled_printf(&p->line, plain, "  %s", subtitle);
    if (p->e->here.filter)
        styled_printf(&p->line, toned(TONE_CYAN), "[only %s]", p->e->here.filter);
}

static bool has_warning(struct explorer *e) {
    struct cautions cautions = cautions_gather(e->view, false);
    bool has = cautions.sentences.count && !explorer_is_overlaid(e);
    cautions_free(&cautions);
    return has;
}

static void put_warning(struct painter *p) {
    struct cautions cautions = cautions_gather(p->e->view, false);
    size_t count = cautions.sentences.count;
    if (count > 1)
        styled_printf(&p->line, toned(TONE_YELLOW), "%zu warnings (i shows all): ", count);
    else
        styled_put(&p->line, toned(TONE_YELLOW), "Warning (i shows all): ");
    styled_put_short(&p->line, toned(TONE_YELLOW), cautions.sentences.items[0], shorten_text,
                     SIZE_MAX);
    cautions_free(&cautions);
}

static void put_remark(struct painter *p) {
    styled_put_short(&p->line, toned(TONE_YELLOW), p->e->pane.remark, shorten_text, SIZE_MAX);
}

static void put_margin(struct painter *p, const char *text) {
    if (!p->margin_width)
        return;
    styled_put_right(&p->line, dim, text ? text : "", p->line.width + p->margin_width + 1);
    styled_put(&p->line, plain, " ");
}

static void put_headings(struct painter *p) {
    const struct pane *pane = &p->e->pane;
    styled_put(&p->line, plain, " ");
    figures_put(p->e, &p->columns, NULL, &p->line);
    put_margin(p, pane->margin_heading);
    styled_printf(&p->line, dim, "%s%s", p->has_folds ? "  " : " ", pane->text_heading);
    styled_pad(&p->line, plain, p->width - p->note_width);
    styled_put(&p->line, dim, pane->note_heading ? pane->note_heading : "");
}

typedef void line_putter(struct painter *p);

/* Returns how many. On a low screen the rows come first. */
static size_t choose_head(struct explorer *e, size_t height, line_putter **putters) {
    size_t count = 0;
    const struct {
        line_putter *put;
        bool is_wanted;
    } lines[] = {{put_total, true},
                 {put_narrowing, is_narrowed(&e->here.query)},
                 {put_warning, has_warning(e)},
                 {put_tabs, true},
                 {put_title, true},
                 {put_remark, e->pane.remark},
                 {put_headings, e->pane.text_heading && e->pane.rows.count}};
    for (size_t i = 0; i < COUNT_OF(lines); i++)
        if (lines[i].is_wanted && count + STATUS_LINES + LEAST_BODY < height)
            putters[count++] = lines[i].put;
    return count;
}

enum { MOST_HEAD_LINES = 7 };

size_t draw_body_height(struct explorer *e) {
    line_putter *putters[MOST_HEAD_LINES];
    size_t height = e->terminal.height;
    return MAX(height - choose_head(e, height, putters), STATUS_LINES + 1) - STATUS_LINES;
}

static void draw_head(struct painter *p, size_t height) {
    line_putter *putters[MOST_HEAD_LINES];
    for (size_t i = 0, count = choose_head(p->e, height, putters); i < count; i++) {
        putters[i](p);
        end_line(p);
    }
}

const char *draw_row_text(struct explorer *e, const struct pane_row *row, struct buffer *b) {
    if (row->kind != TEXT_SOURCE)
        return row->text ? row->text : "";
    source_append_line(b, sources_find(&e->subject->sources[row->side], row->at.file),
                       row->at.line);
    const char *text = buffer_text(b);
    size_t spaces = strspn(text, " ");
    return text + MIN(spaces, row->parent ? spaces : e->pane.source_indent);
}

static void append_place(const struct explorer *e, const struct pane_row *row, struct buffer *b) {
    if (row->file)
        buffer_puts(b, text_base_name(row->file));
    else if (row->function != NO_FUNCTION)
        buffer_puts(b, text_base_name(explorer_function(e, row->function)->object));
    if (row->file && row->line)
        buffer_printf(b, ":%u", row->line);
}

static void put_text(struct painter *p, const struct pane_row *row, size_t end) {
    struct explorer *e = p->e;
    struct buffer source = {0}, printable = {0};
    struct style style = {row->tone, .is_underlined = search_matches(e, &e->search, row)};
    text_append_printable(&printable, draw_row_text(e, row, &source));
    const char *text = buffer_text(&printable);
    size_t shift = p->out ? 0 : e->here.shift;
    styled_put_short(&p->line, style, text + page_text_fit(text, shift),
                     row->kind == TEXT_NAME && !shift ? shorten_name : shorten_text,
                     end - MIN(end, p->line.width));
    buffer_free(&source);
    buffer_free(&printable);
}

static void put_row(struct painter *p, uint32_t number, bool is_current) {
    struct explorer *e = p->e;
    const struct pane_row *row = &e->pane.rows.items[number];
    struct styled_line *line = &p->line;
    struct buffer note = {0};
    if (row->note)
        buffer_puts(&note, row->note);
    else if (e->pane.names_places)
        append_place(e, row, &note);
    styled_put(line, plain, is_current ? ">" : " ");
    figures_put(e, &p->columns, row, line);
    put_margin(p, row->margin);
    size_t indent = row->indent - MIN(row->indent, p->least_indent);
    styled_put(line, dim, row->indent < p->least_indent ? "<" : "");
    styled_pad(line, plain, line->width + MIN(indent, styled_room(line) * 2 / 3));
    styled_put(line, toned(TONE_CYAN),
               !pane_can_fold(&e->pane, number)              ? (p->has_folds ? "  " : " ")
               : pane_is_folded(&e->pane, &e->folds, number) ? "+ "
                                                             : "- ");
    styled_put(line, toned(row->kind == TEXT_NAME ? TONE_DIM : TONE_CYAN),
               row->lead ? row->lead : "");
    bool has_note = note.count && p->note_width;
    put_text(p, row, p->width - (has_note ? p->note_width + 1 : 0));
    if (has_note) {
        styled_pad(line, plain, p->width - p->note_width);
        styled_put_short(line, toned(TONE_CYAN), buffer_text(&note),
                         row->note ? shorten_text : shorten_path, SIZE_MAX);
    }
    if (is_current)
        styled_highlight(line);
    buffer_free(&note);
}

static struct painter make_painter(struct explorer *e, FILE *out, size_t width) {
    enum { LEAST_FOR_NOTES = 70 };
    const struct pane *pane = &e->pane;
    struct painter p = {e, out, width, .line = {.limit = width},
                        .columns = figures_choose(e, width)};
    p.note_width = pane->names_places ? MIN(width / 4, PLACE_WIDTH) : 0;
    for (const struct pane_row *row = pane->rows.items; row < pane->rows.items + pane->rows.count;
         row++) {
        p.margin_width = MAX(p.margin_width, row->margin ? strlen(row->margin) : 0);
        p.note_width = MAX(p.note_width, row->note ? strlen(row->note) : 0);
        p.has_folds |= row->parent;
    }
    if (p.margin_width && pane->margin_heading)
        p.margin_width = MAX(p.margin_width, strlen(pane->margin_heading));
    p.note_width = width < LEAST_FOR_NOTES ? 0 : MIN(p.note_width, width / 3);
    return p;
}

/* In steps, so that the tree does not slide at every key. */
static size_t least_indent(const struct painter *p, size_t height) {
    const struct pane *pane = &p->e->pane;
    const struct pane_row *row = pane_current(pane);
    size_t most = MAX(p->width / 4, 4), step = most / 4 * 2;
    size_t shared = row ? row->indent : 0;
    for (size_t at = pane->top; at < MIN(pane->top + height, pane->shown.count); at++)
        shared = MIN(shared, pane->rows.items[pane->shown.items[at]].indent);
    size_t needed = row && row->indent > most ? row->indent - most + step - 1 : 0;
    return MAX(shared, needed) / step * step;
}

static void put_details(struct painter *p, const struct pane_row *row) {
    struct explorer *e = p->e;
    struct buffer figures = {0}, place = {0};
    if (e->here.screen == SCREEN_FLAME) {
        figures_append_share(e, row->in[OLD].inclusive, row->in[NEW].inclusive, &figures);
        styled_printf(&p->line, toned(TONE_BOLD), "%s ", buffer_text(&figures));
        styled_put_short(&p->line, toned(TONE_BOLD), row->text, shorten_name, p->width * 2 / 5);
        styled_put(&p->line, plain, "  ");
        figures.count = 0;
    } else if (row->kind != TEXT_NAME && row->function != NO_FUNCTION &&
               (row->function != e->here.function || e->here.screen == SCREEN_LINES)) {
        styled_put_short(&p->line, toned(TONE_BOLD),
                         function_label(explorer_function(e, row->function)), shorten_name,
                         p->width * 2 / 5);
        styled_put(&p->line, plain, "  ");
    }
    figures_describe(e, row, &figures);
    styled_put_short(&p->line, plain, buffer_text(&figures), shorten_text, SIZE_MAX);
    append_place(e, row, &place);
    if (styled_width(buffer_text(&place)) + 2 <= styled_room(&p->line))
        styled_put_right(&p->line, plain, buffer_text(&place), p->width);
    buffer_free(&figures);
    buffer_free(&place);
}

/* Returns the column after its text. */
static size_t draw_status(struct painter *p) {
    struct explorer *e = p->e;
    const struct pane_row *row = pane_current(&e->pane);
    const char *message = buffer_text(&e->message);
    p->y = e->terminal.height - MIN(e->terminal.height, STATUS_LINES);
    if (row && !explorer_is_overlaid(e))
        put_details(p, row);
    else if (e->pane.top + draw_body_height(e) < e->pane.shown.count)
        styled_put(&p->line, plain, "Space shows more");
    styled_highlight(&p->line);
    end_line(p);
    p->line.limit--; /* the last cell would scroll some terminals */
    if (e->prompt) {
        size_t width = styled_width(message) + 2;
        styled_printf(&p->line, plain, "%s%s", e->prompt,
                      message + page_text_fit(message, width - MIN(width, p->width)));
    } else if (*message) {
        styled_put_short(&p->line, toned(TONE_BOLD), message, shorten_text, SIZE_MAX);
    } else if (row && figures_has_estimate(row)) {
        styled_put(&p->line, toned(TONE_YELLOW), "~ is an estimate (i says why): ");
        styled_put_short(&p->line, toned(TONE_YELLOW), e->view->totals[NEW].estimates, shorten_text,
                         SIZE_MAX);
    } else {
        const char *always = explorer_is_overlaid(e) ? "q close" : "? keys  q quit";
        size_t room = styled_room(&p->line) - MIN(styled_room(&p->line), strlen(always) + 2);
        styled_put_short(&p->line, dim, screens[e->here.screen]->hints, shorten_text, room);
        styled_printf(&p->line, dim, "  %s", always);
    }
    size_t end = p->line.width;
    end_line(p);
    return end;
}

void draw_screen(struct explorer *e) {
    e->terminal = terminal_describe();
    struct pane *pane = &e->pane;
    struct painter p = make_painter(e, NULL, e->terminal.width);
    size_t height = draw_body_height(e), cursor = pane->cursor, x = 0;
    bool is_flame = e->here.screen == SCREEN_FLAME;
    bool has_cursor = e->here.screen < SCREEN_FACTS;
    if (is_flame)
        cursor = flame_scroll(e, height);
    else if (has_cursor)
        pane_scroll(pane, height);
    else
        pane->top = pane->cursor = MIN(cursor, pane->shown.count - MIN(pane->shown.count, height));
    p.least_indent = least_indent(&p, height);
    terminal_erase();
    draw_head(&p, e->terminal.height);
    size_t y = p.y + cursor - pane->top;
    for (size_t at = pane->top; at < pane->top + height; at++) {
        if (is_flame)
            x += flame_draw_level(e, at, &p.line);
        else if (at < pane->shown.count)
            put_row(&p, pane->shown.items[at], has_cursor && at == pane->cursor);
        end_line(&p);
    }
    size_t end = draw_status(&p);
    terminal_show(e->prompt ? e->terminal.height - 1 : y, e->prompt ? end : x, e->prompt);
}

void draw_busy(struct explorer *e) {
    enum { MANY_FUNCTIONS = 5000 };
    if (e->subject->functions.count < MANY_FUNCTIONS)
        return;
    struct styled_line line = {.limit = e->terminal.width - 1};
    styled_put(&line, dim, "Working...");
    terminal_draw(e->terminal.height - 1, &line);
    terminal_show(e->terminal.height - 1, line.width, false);
    styled_free(&line);
}

void draw_to_file(struct explorer *e, FILE *out) {
    bool is_flame = e->here.screen == SCREEN_FLAME, has_estimate = false;
    struct painter p = make_painter(e, out, e->terminal.width);
    draw_head(&p, SIZE_MAX);
    for (size_t at = 0, count = is_flame ? flame_depth(e) : e->pane.shown.count; at < count; at++) {
        if (is_flame) {
            flame_draw_level(e, at, &p.line);
        } else {
            put_row(&p, e->pane.shown.items[at], false);
            has_estimate |= figures_has_estimate(&e->pane.rows.items[e->pane.shown.items[at]]);
        }
        end_line(&p);
    }
    if (has_estimate)
        fprintf(out, "\n~ marks an estimate: %s\n", e->view->totals[NEW].estimates);
}
