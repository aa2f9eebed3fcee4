/* A line of printable UTF-8 with its colours, on its way to the terminal or to a file. */
#pragma once

#include "render/page.h"
#include "render/shorten.h"

struct style {
    enum tone tone;
    bool is_reverse, is_underlined;
};

struct styled_span {
    size_t end; /* in bytes */
    struct style style;
};

/* All zero but for `limit` is an empty line. */
struct styled_line {
    size_t limit, width; /* in columns; whatever is put past the limit is dropped */
    struct buffer text;
    VEC(struct styled_span) spans;
};

static inline struct style toned(enum tone tone) {
    return (struct style){.tone = tone};
}

static inline size_t styled_room(const struct styled_line *line) {
    return line->limit - line->width;
}

/* The text need not be printable. */
void styled_put(struct styled_line *line, struct style style, const char *text);
void styled_printf(struct styled_line *line, struct style style, const char *format, ...)
    PRINTF_LIKE(3, 4);

void styled_put_short(struct styled_line *line, struct style style, const char *text,
                      shortener *shorten, size_t width);
/* Puts spaces up to a column. */
void styled_pad(struct styled_line *line, struct style style, size_t column);
/* Puts text so that it ends before `column`. */
void styled_put_right(struct styled_line *line, struct style style, const char *text,
                      size_t column);
/* Makes it a bar across the whole width. */
void styled_highlight(struct styled_line *line);
void styled_free(struct styled_line *line);

/* The columns that text takes once it is printable. */
size_t styled_width(const char *text);
