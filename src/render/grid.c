#include "render/grid.h"

#include "base/text.h"
#include "render/shorten.h"

#include <assert.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { GAP = 2, MARKDOWN_NAME_WIDTH = 100, LONG_SOURCE_LINE = 100 };

struct grid_note {
    size_t row; /* the note comes before this row */
    const char *text;
    enum tone tone;
};

static const char *keep_printable(struct grid *grid, const char *text) {
    if (!text || !*text)
        return "";
    struct buffer printable = {0};
    text_append_printable(&printable, text);
    const char *kept = arena_strdup(&grid->arena, buffer_text(&printable));
    buffer_free(&printable);
    return kept;
}

void grid_put(struct grid *grid, struct column column, struct cell cell) {
    bool is_data = !page_is_for_people(grid->page);
    const char *title = is_data ? column.key : column.title;
    if (!title)
        return;
    if (grid->next_column++ == grid->columns.count) {
        assert(!grid->row_count);
        column.title = keep_printable(grid, title);
        VEC_PUSH(&grid->columns, column);
    }
    cell.text = keep_printable(grid, is_data && cell.raw ? cell.raw : cell.text);
    cell.prefix = keep_printable(grid, is_data ? NULL : cell.prefix);
    if (!grid->is_mute)
        VEC_PUSH(&grid->cells, cell);
}

void grid_end_row(struct grid *grid) {
    assert(grid->next_column == grid->columns.count);
    grid->next_column = 0;
    grid->row_count += !grid->is_mute;
}

void grid_note(struct grid *grid, enum tone tone, const char *text) {
    VEC_PUSH(&grid->notes, (struct grid_note){grid->row_count, keep_printable(grid, text), tone});
}

struct cell grid_number(struct grid *grid, int64_t value) {
    if (!page_is_for_people(grid->page))
        return (struct cell){.text = grid_printf(grid, "%" PRId64, value)};
    return (struct cell){.text = arena_strdup(&grid->arena, text_grouped(value).text)};
}

struct cell grid_count(struct grid *grid, int64_t value) {
    return value < 0 ? (struct cell){0} : grid_number(grid, value);
}

static enum tone heat(double percent) {
    return fabs(percent) >= 20 ? TONE_RED : fabs(percent) >= 5 ? TONE_YELLOW : TONE_PLAIN;
}

struct cell grid_real(struct grid *grid, const char *text, double value) {
    return (struct cell){.text = arena_strdup(&grid->arena, text),
                         .raw = isfinite(value) ? grid_printf(grid, "%.15g", value) : ""};
}

struct cell grid_percent(struct grid *grid, double percent) {
    return (struct cell){.text = grid_printf(grid, "%.2f%%", percent),
                         .raw = grid_printf(grid, "%.4f", percent),
                         .tone = heat(percent)};
}

void grid_put_flag(struct grid *grid, const char *key, bool value) {
    grid_put(grid, (struct column){.key = key}, (struct cell){.text = value ? "true" : "false"});
}

void grid_put_bar(struct grid *grid, double percent) {
    enum { BAR_WIDTH = 8, SPARE = 5 };
    static const char *const eighths[] = {"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"};
    if (!grid->page->bars)
        return;
    double share = fmin(fabs(percent) / 100, 1);
    long length = lround(share * BAR_WIDTH * 8);
    struct buffer bar = {0};
    for (length += grid->page->unicode ? 0 : 4; length >= 8; length -= 8)
        buffer_puts(&bar, grid->page->unicode ? "█" : "#");
    buffer_puts(&bar, grid->page->unicode ? eighths[length] : "");
    grid_put(grid, (struct column){.title = "", .kind = COLUMN_FIXED, .spare = SPARE},
             (struct cell){.text = buffer_text(&bar), .tone = heat(100 * share)});
    buffer_free(&bar);
}

/* Row 0 is the titles. */
static struct cell cell_at(const struct grid *grid, size_t row, size_t column) {
    if (row)
        return grid->cells.items[(row - 1) * grid->columns.count + column];
    return (struct cell){.text = grid->columns.items[column].title, .prefix = "", .tone = TONE_DIM};
}

static void write_csv_field(FILE *out, const char *text, enum column_kind kind) {
    /* A spreadsheet would run a name that starts like a formula. */
    bool is_formula = kind != COLUMN_NUMBER && *text && strchr("=+-@", *text);
    bool is_quoted = strpbrk(text, ",\"") != NULL;
    fputs(is_quoted ? "\"" : "", out);
    fputs(is_formula ? "'" : "", out);
    for (; *text; text++) {
        if (*text == '"')
            fputc('"', out);
        fputc(*text, out);
    }
    fputs(is_quoted ? "\"" : "", out);
}

static void write_csv(const struct grid *grid) {
    for (size_t row = 0; row <= grid->row_count; row++) {
        for (size_t column = 0; column < grid->columns.count; column++) {
            write_csv_field(grid->page->out, cell_at(grid, row, column).text,
                            row ? grid->columns.items[column].kind : COLUMN_TEXT);
            fputc(column + 1 < grid->columns.count ? ',' : '\n', grid->page->out);
        }
    }
}

static void write_json_cell(const struct grid *grid, size_t row, size_t column, const char *key) {
    const char *text = cell_at(grid, row, column).text;
    if (grid->columns.items[column].kind != COLUMN_NUMBER)
        json_string(grid->page->json, key, text);
    else
        json_literal(grid->page->json, key, *text ? text : "null");
}

/* Writes the cells whose keys start as that of `first` does, unless an earlier one has done so. */
static void write_json_group(const struct grid *grid, size_t row, size_t first, size_t length) {
    const struct column *columns = grid->columns.items;
    for (size_t column = 0; column < first; column++)
        if (strncmp(columns[column].title, columns[first].title, length + 1) == 0)
            return;
    char *group = xasprintf("%.*s", (int)length, columns[first].title);
    json_begin_object(grid->page->json, group);
    for (size_t column = first; column < grid->columns.count; column++)
        if (strncmp(columns[column].title, columns[first].title, length + 1) == 0)
            write_json_cell(grid, row, column, columns[column].title + length + 1);
    json_end_object(grid->page->json);
    free(group);
}

static void write_json(const struct grid *grid) {
    json_begin_array(grid->page->json, grid->json_key);
    for (size_t row = 1; row <= grid->row_count; row++) {
        json_begin_object(grid->page->json, NULL);
        for (size_t column = 0; column < grid->columns.count; column++) {
            const char *key = grid->columns.items[column].title, *dot = strchr(key, '.');
            if (dot)
                write_json_group(grid, row, column, (size_t)(dot - key));
            else
                write_json_cell(grid, row, column, key);
        }
        json_end_object(grid->page->json);
    }
    json_end_array(grid->page->json);
}

static bool can_shrink(const struct grid *grid, size_t column) {
    enum column_kind kind = grid->columns.items[column].kind;
    return kind != COLUMN_NUMBER && kind != COLUMN_FIXED;
}

/* Appends a cell without its prefix, shortened so that both fit `width`. */
static void append_fitted(struct buffer *b, const struct grid *grid, size_t row, size_t column,
                          size_t width) {
    enum { LEAST_WIDTH = 8 };
    struct cell cell = cell_at(grid, row, column);
    enum column_kind kind = row ? grid->columns.items[column].kind : COLUMN_TEXT;
    size_t indent = page_text_width(cell.prefix);
    width = indent ? MAX(width, indent + LEAST_WIDTH) - indent : width;
    if (!can_shrink(grid, column) || grid->page->full_names)
        buffer_puts(b, cell.text);
    else if (kind == COLUMN_NAME || cell.is_name)
        shorten_name(b, cell.text, width);
    else if (kind == COLUMN_PATH)
        shorten_path(b, cell.text, width);
    else
        shorten_text(b, cell.text, width);
}

/* The columns that the widest cell takes once fitted to `limit`; 0 if all are empty. */
static size_t column_width(const struct grid *grid, size_t column, size_t limit) {
    struct buffer fitted = {0};
    size_t width = 0;
    for (size_t row = grid->row_count; row > 0; row--) {
        fitted.count = 0;
        buffer_puts(&fitted, cell_at(grid, row, column).prefix);
        append_fitted(&fitted, grid, row, column, limit);
        width = MAX(width, page_text_width(buffer_text(&fitted)));
    }
    buffer_free(&fitted);
    size_t title = grid->hides_titles ? 0 : page_text_width(grid->columns.items[column].title);
    return width ? MAX(width, can_shrink(grid, column) ? MIN(title, limit) : title) : 0;
}

static void write_markdown_row(const struct grid *grid, size_t row, const size_t *widths) {
    struct buffer fitted = {0}, line = {0};
    for (size_t column = 0; column < grid->columns.count; column++) {
        if (!widths[column])
            continue;
        buffer_puts(&line, "| ");
        for (const char *at = cell_at(grid, row, column).prefix; *at; at++)
            buffer_printf(&line, *at == ' ' ? "&nbsp;" : "\\%c", *at);
        fitted.count = 0;
        append_fitted(&fitted, grid, row, column, MARKDOWN_NAME_WIDTH);
        page_append_markdown(&line, buffer_text(&fitted));
        buffer_puts(&line, " ");
    }
    fprintf(grid->page->out, "%s|\n", buffer_text(&line));
    buffer_free(&fitted);
    buffer_free(&line);
}

static void write_markdown(const struct grid *grid, const size_t *widths) {
    FILE *out = grid->page->out;
    fputs(grid->page->started ? "\n" : "", out);
    write_markdown_row(grid, 0, widths);
    for (size_t column = 0; column < grid->columns.count; column++)
        if (widths[column])
            fputs(grid->columns.items[column].kind == COLUMN_NUMBER ? "| ---: " : "| --- ", out);
    fputs("|\n", out);
    for (size_t row = 1; row <= grid->row_count; row++)
        write_markdown_row(grid, row, widths);
}

/* The width at which a column is still pleasant to read. */
static size_t comfortable_width(const struct grid *grid, size_t column, size_t natural) {
    static const size_t widths[] = {
        [COLUMN_NAME] = 30, [COLUMN_PATH] = 20, [COLUMN_TEXT] = 24, [COLUMN_SOURCE] = 40};
    if (!can_shrink(grid, column))
        return natural;
    enum column_kind kind = grid->columns.items[column].kind;
    size_t indent = 0;
    for (size_t row = 1; kind == COLUMN_NAME && row <= grid->row_count; row++)
        indent = MAX(indent, strlen(cell_at(grid, row, column).prefix));
    return MIN(natural, indent + widths[kind]);
}

static size_t total_width(const struct grid *grid, const size_t *widths) {
    size_t total = 0;
    for (size_t column = 0; column < grid->columns.count; column++)
        total += widths[column] ? widths[column] + (total ? GAP : 0) : 0;
    return total;
}

/* Drops no column whose `spare` is below `least`. */
static bool drop_sparest(const struct grid *grid, size_t *widths, unsigned least) {
    size_t sparest = 0;
    unsigned most = 0;
    for (size_t column = 0; column < grid->columns.count; column++) {
        unsigned spare = grid->columns.items[column].spare;
        if (widths[column] && spare >= least && spare >= most) {
            sparest = column;
            most = spare;
        }
    }
    if (most)
        widths[sparest] = 0;
    grid->page->lost_column |= most == SPARE_LAST;
    return most;
}

/* Takes a column from the widest that can give one. */
static bool squeeze(const struct grid *grid, size_t *widths) {
    enum { LEAST_WIDTH = 16 };
    size_t *widest = NULL;
    for (size_t column = 0; column < grid->columns.count; column++)
        if (can_shrink(grid, column) && widths[column] > (widest ? *widest : LEAST_WIDTH))
            widest = &widths[column];
    if (widest)
        --*widest;
    return widest;
}

/* Starts from comfortable widths, drops or squeezes columns until they fit, and deals out what is
 * then left over, most of it to the chief column. */
static void fit_to_page(const struct grid *grid, size_t *widths) {
    size_t count = grid->columns.count, page = grid->page->width;
    size_t *natural = xcalloc(count, sizeof *natural);
    for (size_t column = 0; column < count; column++) {
        natural[column] = widths[column];
        widths[column] = comfortable_width(grid, column, natural[column]);
    }
    size_t wanted = 0; /* beyond what is comfortable */
    for (size_t column = 0; column < count && grid->spares_source; column++)
        if (grid->columns.items[column].kind == COLUMN_SOURCE)
            wanted += MIN(natural[column], LONG_SOURCE_LINE) - widths[column];
    while (total_width(grid, widths) + wanted > page &&
           drop_sparest(grid, widths, wanted ? SPARE_LAST : SPARE_LAST + 1))
        continue;
    while (total_width(grid, widths) > page &&
           (drop_sparest(grid, widths, SPARE_LAST) || squeeze(grid, widths)))
        continue;
    size_t left = page - MIN(total_width(grid, widths), page);
    for (size_t before = 0; left != before;) {
        before = left;
        for (size_t column = 0; column < count; column++) {
            const struct column *c = &grid->columns.items[column];
            size_t step = c->kind != COLUMN_PATH && !c->spare ? 2 : 1;
            step = widths[column] ? MIN(MIN(step, left), natural[column] - widths[column]) : 0;
            widths[column] += step;
            left -= step;
        }
    }
    free(natural);
}

static void write_text_row(const struct grid *grid, size_t row, const size_t *widths) {
    struct buffer fitted = {0};
    size_t owed = 0; /* spaces, which are only written if something follows them */
    for (size_t column = 0; column < grid->columns.count; column++) {
        if (!widths[column])
            continue;
        struct cell cell = cell_at(grid, row, column);
        fitted.count = 0;
        append_fitted(&fitted, grid, row, column, widths[column]);
        size_t used = page_text_width(cell.prefix) + page_text_width(buffer_text(&fitted));
        size_t padding = MAX(widths[column], used) - used;
        bool is_number = grid->columns.items[column].kind == COLUMN_NUMBER;
        owed += is_number ? padding : 0;
        if (used) {
            fprintf(grid->page->out, "%*s", (int)owed, "");
            page_write(grid->page, TONE_DIM, cell.prefix);
            page_write(grid->page, cell.tone, buffer_text(&fitted));
            owed = 0;
        }
        owed += (is_number ? 0 : padding) + GAP;
    }
    fputc('\n', grid->page->out);
    buffer_free(&fitted);
}

static void write_note(const struct grid *grid, const struct grid_note *note,
                       const size_t *widths) {
    size_t indent = 0, page = grid->page->width;
    for (size_t column = 0; column < grid->columns.count && !can_shrink(grid, column); column++)
        indent += widths[column] ? widths[column] + GAP : 0;
    size_t spare =
        grid->aligns_notes ? page / 2 : page - MIN(page_text_width(note->text), page - GAP);
    indent = *note->text ? MIN(indent, spare) : 0;
    struct buffer fitted = {0};
    shorten_text(&fitted, note->text, page - indent);
    fprintf(grid->page->out, "%*s", (int)indent, "");
    page_write(grid->page, note->tone, buffer_text(&fitted));
    fputc('\n', grid->page->out);
    buffer_free(&fitted);
}

static void write_text(const struct grid *grid, size_t *widths) {
    if (!grid->page->full_names)
        fit_to_page(grid, widths);
    size_t note = 0;
    for (size_t row = 0; row <= grid->row_count; row++) {
        if (row || !grid->hides_titles)
            write_text_row(grid, row, widths);
        for (; note < grid->notes.count && grid->notes.items[note].row == row; note++)
            write_note(grid, &grid->notes.items[note], widths);
    }
}

void grid_finish(struct grid *grid) {
    if (grid->page->format == FORMAT_CSV) {
        write_csv(grid);
    } else if (grid->page->format == FORMAT_JSON) {
        write_json(grid);
    } else if (grid->row_count) {
        size_t *widths = arena_alloc(&grid->arena, grid->columns.count, sizeof *widths);
        for (size_t column = 0; column < grid->columns.count; column++)
            widths[column] = column_width(grid, column, grid->page->width);
        if (grid->page->format == FORMAT_MARKDOWN)
            write_markdown(grid, widths);
        else
            write_text(grid, widths);
        grid->page->started = true;
    }
    VEC_FREE(&grid->columns);
    VEC_FREE(&grid->cells);
    VEC_FREE(&grid->notes);
    arena_free(&grid->arena);
}
