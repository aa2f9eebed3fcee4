#include "render/explore/styled.h"

#include "base/text.h"

#include <stdarg.h>

static void put_printable(struct styled_line *line, struct style style, struct buffer *text) {
    size_t length = page_text_fit(buffer_text(text), styled_room(line));
    text->items[length] = '\0';
    buffer_append(&line->text, text->items, length);
    line->width += page_text_width(text->items);
    VEC_PUSH(&line->spans, (struct styled_span){line->text.count, style});
    buffer_free(text);
}

void styled_put(struct styled_line *line, struct style style, const char *text) {
    struct buffer printable = {0};
    text_append_printable(&printable, text);
    put_printable(line, style, &printable);
}

void styled_printf(struct styled_line *line, struct style style, const char *format, ...) {
    char *text;
    va_list arguments;
    va_start(arguments, format);
    if (vasprintf(&text, format, arguments) >= 0) {
        styled_put(line, style, text);
        free(text);
    }
    va_end(arguments);
}

void styled_put_short(struct styled_line *line, struct style style, const char *text,
                      shortener *shorten, size_t width) {
    struct buffer printable = {0}, shortened = {0};
    text_append_printable(&printable, text);
    width = MIN(width, styled_room(line));
    if (width)
        shorten(&shortened, buffer_text(&printable), width);
    put_printable(line, style, &shortened);
    buffer_free(&printable);
}

void styled_pad(struct styled_line *line, struct style style, size_t column) {
    if (column > line->width)
        styled_printf(line, style, "%*s", (int)(column - line->width), "");
}

void styled_put_right(struct styled_line *line, struct style style, const char *text,
                      size_t column) {
    styled_pad(line, toned(TONE_PLAIN), column - MIN(column, styled_width(text)));
    styled_put(line, style, text);
}

void styled_highlight(struct styled_line *line) {
    styled_pad(line, toned(TONE_PLAIN), line->limit);
    for (size_t i = 0; i < line->spans.count; i++) {
        struct style *style = &line->spans.items[i].style;
        style->tone = style->tone == TONE_BOLD ? TONE_BOLD : TONE_PLAIN;
        style->is_reverse = true;
    }
}

void styled_free(struct styled_line *line) {
    buffer_free(&line->text);
    VEC_FREE(&line->spans);
}

size_t styled_width(const char *text) {
    struct buffer printable = {0};
    text_append_printable(&printable, text);
    size_t width = page_text_width(buffer_text(&printable));
    buffer_free(&printable);
    return width;
}
