/* Where a report goes and how it looks there. All text is taken as untrusted: it cannot act on a
 * terminal, and stays text in Markdown. */
#pragma once

#include "base/buffer.h"
#include "render/json/json.h"

#include <stdio.h>

/* In the order of FORMAT_CHOICES, for parse_choice. */
enum page_format { FORMAT_TEXT, FORMAT_JSON, FORMAT_CSV, FORMAT_MARKDOWN };
#define FORMAT_CHOICES "text|json|csv|markdown"

enum tone { TONE_PLAIN, TONE_BOLD, TONE_DIM, TONE_RED, TONE_YELLOW, TONE_GREEN, TONE_CYAN };

struct page {
    FILE *out;
    enum page_format format;
    size_t width; /* in columns */
    bool colour, bars, unicode;
    bool full_names;   /* names and paths are never shortened, whatever the width */
    bool started;      /* something was written, so a heading needs a blank line before it */
    bool lost_column;  /* a table had no room for one that matters */
    struct json *json; /* in JSON: the open object that tables become members of */
};

/* Text and Markdown are for people; CSV and JSON hold data alone. */
static inline bool page_is_for_people(const struct page *page) {
    return page->format == FORMAT_TEXT || page->format == FORMAT_MARKDOWN;
}

/* Text for a terminal gets its width, bars and, unless NO_COLOR is set or TERM is dumb, colour.
 * Elsewhere the width is COLUMNS, or 120. */
struct page page_for(FILE *out, enum page_format format);

/* These write nothing in CSV or JSON. A paragraph is wrapped to the page's width. */
void page_heading(struct page *page, const char *format, ...) PRINTF_LIKE(2, 3);
void page_paragraph(struct page *page, enum tone tone, const char *format, ...) PRINTF_LIKE(3, 4);
void page_blank_line(struct page *page);

/* Writes text that is already printable, in colour if the page has any. */
void page_write(const struct page *page, enum tone tone, const char *printable);

/* The columns that printable text takes on a terminal, whatever the locale. */
size_t page_text_width(const char *printable);
/* How many bytes from the start of printable text fit in `width` columns. */
size_t page_text_fit(const char *printable, size_t width);
/* Appends printable text so that Markdown, in a table or outside one, shows it as it is. */
void page_append_markdown(struct buffer *b, const char *printable);
