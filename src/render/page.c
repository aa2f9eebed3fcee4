#include "render/page.h"

#include "base/text.h"

#include <ctype.h>
#include <langinfo.h>
#include <locale.h>
#include <stdarg.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include <wchar.h>

enum { DEFAULT_WIDTH = 120, LEAST_WIDTH = 40, MOST_WIDTH = 10000, PROSE_WIDTH = 100 };

static const char *setting(const char *name) {
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

static bool locale_is_utf8(void) {
    locale_t locale = newlocale(LC_CTYPE_MASK, "", (locale_t)0);
    if (!locale)
        return false;
    bool is_utf8 = strcmp(nl_langinfo_l(CODESET, locale), "UTF-8") == 0;
    freelocale(locale);
    return is_utf8;
}

struct page page_for(FILE *out, enum page_format format) {
    bool is_terminal = format == FORMAT_TEXT && isatty(fileno(out));
    struct winsize size = {0};
    size_t width = setting("COLUMNS") ? strtoul(setting("COLUMNS"), NULL, 10) : 0;
    if (!width && is_terminal)
        width = ioctl(fileno(out), TIOCGWINSZ, &size) == 0 && size.ws_col ? size.ws_col : 80;
    bool is_dumb = setting("TERM") && strcmp(setting("TERM"), "dumb") == 0;
    return (struct page){.out = out,
                         .format = format,
                         .width = width ? MIN(MAX(width, LEAST_WIDTH), MOST_WIDTH) : DEFAULT_WIDTH,
                         .colour = is_terminal && !is_dumb && !setting("NO_COLOR"),
                         .bars = is_terminal,
                         .unicode = is_terminal && locale_is_utf8()};
}

void page_write(const struct page *page, enum tone tone, const char *printable) {
    static const char *const codes[] = {NULL, "1", "2", "31", "33", "32", "36"};
    if (page->colour && tone != TONE_PLAIN && *printable)
        fprintf(page->out, "\033[%sm%s\033[0m", codes[tone], printable);
    else
        fputs(printable, page->out);
}

/* Names and source text are UTF-8, whatever the user's locale is. */
static size_t character_width(const char *text, size_t length) {
    static locale_t utf8;
    utf8 = utf8 ? utf8 : newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
    locale_t usual = uselocale(utf8);
    wchar_t character;
    int width =
        mbrtowc(&character, text, length, &(mbstate_t){0}) == length ? wcwidth(character) : 1;
    uselocale(usual);
    return (size_t)abs(width);
}

/* Takes characters while they fit in `*columns`, which it leaves at the columns taken. */
static size_t measure(const char *text, size_t *columns) {
    size_t bytes = 0, taken = 0;
    while (text[bytes]) {
        size_t length = (uint8_t)text[bytes] < 0x80 ? 1 : text_utf8_length(text + bytes);
        size_t width = length > 1 ? character_width(text + bytes, length) : 1;
        if (width > *columns - taken)
            break;
        taken += width;
        bytes += MAX(length, 1);
    }
    *columns = taken;
    return bytes;
}

size_t page_text_width(const char *printable) {
    size_t columns = SIZE_MAX;
    measure(printable, &columns);
    return columns;
}

size_t page_text_fit(const char *printable, size_t width) {
    return measure(printable, &width);
}

void page_append_markdown(struct buffer *b, const char *printable) {
    for (const char *at = printable; *at; at++) {
        bool is_inside_word =
            *at == '_' && at > printable && isalnum((uint8_t)at[-1]) && isalnum((uint8_t)at[1]);
        if (*at == '<')
            buffer_puts(b, "&lt;");
        else if (strchr("\\`*_[]>|&~#$@", *at) && !is_inside_word)
            buffer_printf(b, "\\%c", *at);
        else
            buffer_append(b, at, 1);
    }
}

void page_blank_line(struct page *page) {
    if (page->format == FORMAT_TEXT && page->started)
        fputc('\n', page->out);
}

/* Where to end a line that could run to `end`: between the items of a list or a sum if that wastes
 * little, else between words. A word longer than the line is left whole, as it may be a path. */
static size_t find_break(const char *text, size_t end) {
    enum { LONGEST_ITEM = 24 };
    if (!text[end])
        return end;
    for (size_t at = end; at && at + LONGEST_ITEM > end; at--)
        if (text[at] == ' ' && strchr(",+", text[at - 1]))
            return at;
    for (size_t at = end; at; at--)
        if (text[at] == ' ')
            return at;
    return end + strcspn(text + end, " ");
}

static void write_wrapped(const struct page *page, enum tone tone, char *text) {
    size_t width = MIN(page->width, PROSE_WIDTH);
    for (size_t indent = 0; *text; indent = 2) {
        size_t cut = find_break(text, page_text_fit(text, width - indent));
        char *rest = text + cut + strspn(text + cut, " ");
        text[cut] = '\0';
        fprintf(page->out, "%*s", (int)indent, "");
        page_write(page, tone, text);
        fputc('\n', page->out);
        text = rest;
    }
}

PRINTF_LIKE(4, 0)
static void write_block(struct page *page, enum tone tone, const char *markdown_prefix,
                        const char *format, va_list arguments) {
    char *text;
    if (!page_is_for_people(page) || vasprintf(&text, format, arguments) < 0)
        return;
    struct buffer printable = {0}, markdown = {0};
    text_append_printable(&printable, text);
    if (page->format == FORMAT_MARKDOWN) {
        page_append_markdown(&markdown, buffer_text(&printable));
        fprintf(page->out, "%s%s%s\n", page->started ? "\n" : "", markdown_prefix,
                buffer_text(&markdown));
    } else {
        buffer_text(&printable);
        write_wrapped(page, tone, printable.items);
    }
    page->started = true;
    buffer_free(&printable);
    buffer_free(&markdown);
    free(text);
}

void page_heading(struct page *page, const char *format, ...) {
    page_blank_line(page);
    va_list arguments;
    va_start(arguments, format);
    write_block(page, TONE_BOLD, "### ", format, arguments);
    va_end(arguments);
}

void page_paragraph(struct page *page, enum tone tone, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    write_block(page, tone, "", format, arguments);
    va_end(arguments);
}
