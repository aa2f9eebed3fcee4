/* Costs beside machine code. */
#include "render/text/listing.h"
#include "views/source/code.h"

#include <inttypes.h>

struct code_writer {
    struct printer *p;
    const struct listing_options *options;
    struct grid grid;

    /* Of the function at hand. Only the first view's code has text and idle rows. */
    struct code_listing codes[PROFILE_MAX_EVENTS];
    size_t next_rows[PROFILE_MAX_EVENTS];
    struct source_line shown; /* the source line that was shown last */
};

static void put_branch(struct grid *grid, const struct code_row *row) {
    struct cell cell = {0};
    if (row && row->is_conditional && row->executed > 0) {
        cell = grid_number(grid, row->taken);
        cell.raw = cell.text;
        cell.text = grid_printf(grid, "%s (%.1f%%)", cell.raw, code_taken_percent(row));
    }
    grid_put(grid, (struct column){.title = "taken", .key = "taken"}, cell);
}

static struct source_line line_of(const struct code_listing *code, const struct code_row *row) {
    return row->level_count ? code->levels.items[row->first_level].at : (struct source_line){0};
}

/* `row` is NULL for a call. */
static void put_code(struct code_writer *w, const struct code_row *row, struct cell text) {
    struct grid *grid = &w->grid;
    grid_put(grid, (struct column){"address", "address", COLUMN_FIXED, 0},
             (struct cell){.text = row ? grid_printf(grid, "%" PRIx64, row->address) : NULL,
                           .tone = TONE_DIM});
    grid_put(grid, (struct column){"instruction", "instruction", COLUMN_SOURCE, 0}, text);
    put_branch(grid, row);
    if (!page_is_for_people(w->p->page) && row) {
        struct source_line at = line_of(w->codes, row);
        put_function(grid, printer_function(w->p, w->codes->function), NULL);
        put_place(w->p, grid, (struct column){0}, printer_text(w->p, at.file), at.line, "");
    }
    grid_end_row(grid);
}

static void note_line(struct code_writer *w, struct source_line at) {
    if (!at.line || (at.line == w->shown.line && at.file.index == w->shown.file.index))
        return;
    w->shown = at;
    struct buffer text = {0};
    const struct source *source = sources_find(&w->p->subject->sources[NEW], at.file);
    if (!source->is_newer)
        source_append_line(&text, source, at.line);
    const char *code = buffer_text(&text);
    grid_note(&w->grid, TONE_GREEN,
              grid_printf(&w->grid, "%s:%u%s%s", text_base_name(printer_text(w->p, at.file)),
                          at.line, *code ? "  " : "", code + strspn(code, " ")));
    buffer_free(&text);
}

/* The same instruction in another view. Rows are asked for in their order. */
static const struct code_row *row_in(struct code_writer *w, size_t view,
                                     const struct code_row *row) {
    const struct code_listing *code = &w->codes[view];
    size_t *next = &w->next_rows[view];
    while (*next + 1 < code->rows.count && code->rows.items[*next].address != row->address)
        ++*next;
    return &code->rows.items[*next];
}

static void put_instruction(struct code_writer *w, const struct code_row *row) {
    struct printer *p = w->p;
    struct costs costs[PROFILE_MAX_EVENTS];
    if (row->loop.count)
        grid_note(&w->grid, TONE_YELLOW, loop_mark_text(&w->grid.arena, row->loop));
    note_line(w, line_of(w->codes, row));
    for (size_t i = 0; i < p->view_count && !row->is_idle; i++)
        costs[i] = (struct costs){.self = row_in(w, i, row)->self};
    listing_put_costs(p, &w->grid, costs, row->is_idle ? 0 : SHOWS_SELF);
    put_code(w, row,
             (struct cell){.text = row->text, .tone = row->is_idle ? TONE_DIM : TONE_PLAIN});
    for (size_t n = 0; n < row->call_count && page_is_for_people(p->page); n++) {
        const struct code_call *call = &w->codes->calls.items[row->first_call + n];
        memset(costs, 0, p->view_count * sizeof *costs);
        costs[0] = call->costs; /* only the first event has an inclusive column */
        listing_put_costs(p, &w->grid, costs, SHOWS_INCLUSIVE);
        put_code(
            w, NULL,
            listing_call_cell(&w->grid, printer_function(p, call->callee), call->costs.calls, 2));
    }
}

/* The first hot row from `row` on, or the number of rows. */
static size_t next_hot(const struct code_listing *code, size_t row) {
    while (row < code->rows.count && !code->rows.items[row].is_hot)
        row++;
    return row;
}

/* Returns how many rows it has left out: the longer stretches that are cold. */
static size_t put_instructions(struct code_writer *w) {
    enum { LEAST_SKIP = 4 };
    const struct code_listing *code = w->codes;
    bool for_people = page_is_for_people(w->p->page),
         is_whole = w->options->whole_files || !for_people;
    size_t context = MIN(w->options->context, code->rows.count), left_out = 0;
    for (size_t i = 0, kept_until = 0; i < code->rows.count; i++) {
        const struct code_row *row = &code->rows.items[i];
        size_t skip = 0;
        if (!is_whole && i >= kept_until) {
            size_t hot = next_hot(code, i),
                   start = hot == code->rows.count ? hot : hot - MIN(hot - i, context);
            skip = start - i >= LEAST_SKIP ? start - i : 0;
            kept_until = hot + context + 1;
        }
        if (skip || (row->after_gap && for_people))
            grid_note(&w->grid, TONE_DIM, "...");
        left_out += skip;
        i += skip;
        if (i == code->rows.count)
            break;
        kept_until = code->rows.items[i].is_hot ? i + context + 1 : kept_until;
        if (for_people || !code->rows.items[i].is_idle)
            put_instruction(w, &code->rows.items[i]);
    }
    return left_out;
}

static void write_heading(struct code_writer *w) {
    enum { FIRST_SCREEN = 12 };
    struct printer *p = w->p;
    const struct code_listing *code = w->codes;
    const struct function_info *f = printer_function(p, code->function);
    struct figure cost = view_self_with_inlined(p->views[0], code->function);
    page_heading(p->page, "%s in %s: %s%.2f%%, with what is inlined in it",
                 printer_short_name(p, &w->grid.arena, function_label(f), p->page->width / 2),
                 text_base_name(f->object), cost.estimated ? "~" : "",
                 view_percent(p->views[0], NEW, cost.value));
    if (code->missing)
        page_paragraph(p->page, TONE_YELLOW, "Warning: %s", code->missing);
    if (w->options->whole_files && code->hottest > FIRST_SCREEN)
        page_paragraph(p->page, TONE_DIM, "The costliest instruction is at %" PRIx64 ".",
                       code->rows.items[code->hottest].address);
}

void print_machine_code(struct printer *p, const struct listing_options *options,
                        const struct machine_code *machine) {
    const struct grid empty = {.page = p->page, .json_key = "instructions", .aligns_notes = true};
    struct code_writer w = {p, options, .grid = empty};
    index_list functions = view_costly_code(p->views[0], options->chosen, p->threshold);
    size_t listed = 0, left_out = 0;
    for (size_t f = 0; f < functions.count && listed < options->top; f++) {
        for (size_t i = 0; i < p->view_count; i++) {
            w.codes[i] = view_code(p->views[i], functions.items[f], i ? NULL : machine);
            w.next_rows[i] = 0;
        }
        w.shown = (struct source_line){0};
        left_out += put_instructions(&w);
        listed += w.codes->rows.count > 0;
        if (page_is_for_people(p->page) && w.codes->rows.count) {
            write_heading(&w);
            grid_finish(&w.grid);
            w.grid = empty;
        }
        for (size_t i = 0; i < p->view_count; i++)
            code_free(&w.codes[i]);
    }
    grid_finish(&w.grid);
    if (left_out)
        page_paragraph(p->page, TONE_DIM,
                       "Cold instructions left out: %zu; --function NAME or --all lists them.",
                       left_out);
    if (listed && !printer_profile(p)->jumps.count)
        page_paragraph(p->page, TONE_DIM,
                       "This profile does not record how often branches were taken.");
    if (!listed)
        page_paragraph(p->page, TONE_PLAIN, "No function reaches the threshold; try --all.");
    VEC_FREE(&functions);
}
