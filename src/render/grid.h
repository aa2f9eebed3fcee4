/* A table, written as aligned text that fits the page, as CSV, as Markdown or as JSON.
 *
 * Cells are put row by row, and every row has the same columns in the same order:
 *
 *     struct grid grid = {.page = page};
 *     grid_put(&grid, (struct column){.title = "calls", .key = "calls"}, grid_count(&grid, 12));
 *     grid_put(&grid, (struct column){"function", "name", COLUMN_NAME}, (struct cell){"main"});
 *     grid_end_row(&grid);
 *     grid_finish(&grid);
 */
#pragma once

#include "base/arena.h"
#include "render/page.h"

/* All but numbers are left-aligned. Names, paths and text shrink when the page is narrow. */
enum column_kind {
    COLUMN_NUMBER,
    COLUMN_NAME,
    COLUMN_PATH,
    COLUMN_TEXT,
    COLUMN_SOURCE,
    COLUMN_FIXED
};

/* A column of this `spare` goes only when nothing else is left to drop, and the page notes it. */
enum { SPARE_LAST = 1 };

struct column {
    const char *title; /* for people; NULL leaves the column out of text and Markdown */
    const char *key;   /* for CSV and JSON, or NULL; JSON nests the keys "a.b" and "a.c" in "a" */
    enum column_kind kind;
    unsigned spare; /* a narrow page drops the column with the highest first; 0 is never dropped */
};

/* Texts are copied, and may be NULL for an empty cell. A column that is all empty is not shown to
 * people. */
struct cell {
    const char *text;
    const char *raw;    /* for CSV and JSON, if it differs */
    const char *prefix; /* indentation, which is never shortened */
    enum tone tone;
    bool is_name; /* it is shortened as a name, whatever its column */
};

struct grid {
    struct page *page;
    const char *json_key; /* of the array of rows */
    bool hides_titles;    /* in text */
    bool aligns_notes;    /* a long note is cut, not moved to the left */
    bool spares_source;   /* spare columns go before a long source line is cut */
    bool is_mute;         /* rows define the columns, but are not written */
    struct arena arena;
    VEC(struct column) columns;
    VEC(struct cell) cells;
    VEC(struct grid_note) notes;
    size_t row_count, next_column;
};

void grid_put(struct grid *grid, struct column column, struct cell cell);
void grid_end_row(struct grid *grid);
/* In text, a line of its own after the rows so far. It starts below the first column that is not a
 * number or fixed, or further left if it is long, and is cut to the page. */
void grid_note(struct grid *grid, enum tone tone, const char *text);
/* Writes the table and frees it. */
void grid_finish(struct grid *grid);

/* Text that lasts as long as the grid. */
#define grid_printf(grid, ...) arena_printf(&(grid)->arena, __VA_ARGS__)
/* "1,234" for people and 1234 in CSV. */
struct cell grid_number(struct grid *grid, int64_t value);
/* The same, but empty for a negative value, which stands for unknown. */
struct cell grid_count(struct grid *grid, int64_t value);
/* `text` for people, and `value` in CSV and JSON, where it is empty unless it is finite. */
struct cell grid_real(struct grid *grid, const char *text, double value);
/* "12.34%", coloured by size. */
struct cell grid_percent(struct grid *grid, double percent);
/* Puts a column of true or false, which only CSV and JSON show. */
void grid_put_flag(struct grid *grid, const char *key, bool value);
/* Puts a column with a bar, which only a terminal shows. */
void grid_put_bar(struct grid *grid, double percent);
