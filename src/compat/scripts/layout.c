#include "compat/scripts/layout.h"

#include "base/text.h"

#include <inttypes.h>
#include <stdarg.h>
#include <sys/stat.h>
#include <unistd.h>

bool threshold_is_valid(const char *text, double limit) {
    char *end;
    double value = strtod(text, &end);
    return end > text && (size_t)(end - text) == strspn(text, "0123456789.") && !end[*end == '%'] &&
           value <= limit;
}

static bool refuse_event(const struct sheet *sheet, const char *option, const char *name,
                         struct error *err) {
    struct buffer known = {0};
    for (size_t i = 0; i < sheet->event_count; i++)
        buffer_printf(&known, " %s", sheet->events[i]);
    error_set_cause(err, "--%s event '%s' did not appear in %s", option, name,
                    sheet->inputs.items[0].path);
    error_set_remedy(err, "choose among%s", buffer_text(&known));
    buffer_free(&known);
    return false;
}

bool event_list_parse(struct event_list *list, struct sheet *sheet, const char *option,
                      const char *text, bool takes_thresholds, struct error *err) {
    *list = (struct event_list){0};
    for (; !text && list->count < sheet->recorded_count; list->count++)
        list->events[list->count] = (uint8_t)list->count;
    char *rest = text ? arena_strdup(&sheet->strings.arena, text) : NULL;
    for (char *name; (name = strsep(&rest, ",")); list->count++) {
        if (list->count == PROFILE_MAX_EVENTS)
            return error_set_cause(err, "--%s names over %d events", option, PROFILE_MAX_EVENTS);
        char *colon = takes_thresholds ? strrchr(name, ':') : NULL;
        if (colon && threshold_is_valid(colon + 1, 100)) {
            *colon = '\0';
            list->thresholds[list->count] = colon + 1;
        }
        size_t event = 0;
        while (event < sheet->event_count && strcmp(sheet->events[event], name) != 0)
            event++;
        if (event == sheet->event_count)
            return refuse_event(sheet, option, name, err);
        list->events[list->count] = (uint8_t)event;
    }
    return true;
}

void layout_text(const char *text) {
    static int is_terminal = -1;
    if (is_terminal < 0)
        is_terminal = isatty(STDOUT_FILENO);
    if (!is_terminal) {
        fputs(text, stdout);
        return;
    }
    struct buffer printable = {0};
    text_append_printable_lines(&printable, text);
    fputs(buffer_text(&printable), stdout);
    buffer_free(&printable);
}

void layout_format(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *text;
    if (vasprintf(&text, format, arguments) < 0)
        abort();
    va_end(arguments);
    layout_text(text);
    free(text);
}

void layout_rule(void) {
    puts("--------------------------------------------------------------------------------");
}

void layout_heading(const char *title) {
    layout_rule();
    layout_format("%s\n", title);
    layout_rule();
}

static void print_events(const char *label, const struct sheet *sheet,
                         const struct event_list *list) {
    printf("%-17s", label);
    for (size_t i = 0; i < (list ? list->count : sheet->recorded_count); i++) {
        putchar(' ');
        layout_text(sheet->events[list ? list->events[i] : i]);
    }
    putchar('\n');
}

void layout_event_settings(const struct sheet *sheet, const struct event_list *shown,
                           const struct event_list *sorted) {
    print_events("Events recorded:", sheet, NULL);
    print_events("Events shown:", sheet, shown);
    print_events("Event sort order:", sheet, sorted);
}

void layout_warning_rule(void) {
    puts("@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@");
}

void layout_open_warning(void) {
    layout_warning_rule();
    for (int i = 0; i < 7; i++)
        fputs("@@ WARNING ", stdout);
    puts("@@");
    layout_warning_rule();
}

FILE *source_open(const char *path, struct timespec *modified) {
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return NULL;
    *modified = status.st_mtim;
    return fopen(path, "re");
}

struct walk {
    const struct excerpt *excerpt;
    size_t next;   /* the first of `lines` not yet printed */
    uint64_t line; /* the last that was read */
    char *text;
    size_t capacity;
};

static bool read_line(struct walk *walk) {
    bool ok = getline(&walk->text, &walk->capacity, walk->excerpt->source) >= 0;
    walk->line += ok;
    return ok;
}

static void print_marker(uint64_t line) {
    printf("-- line %" PRIu64 " ----------------------------------------\n", line);
}

/* Returns false at the end of the file. */
static bool print_run(struct walk *walk, uint64_t first, uint64_t last) {
    const struct excerpt *e = walk->excerpt;
    while (walk->line + 1 < first && read_line(walk))
        continue;
    if (walk->line + 1 < first && !e->is_classic)
        return false;
    if (first != 1)
        print_marker(first);
    while (walk->line < last) {
        if (!read_line(walk))
            return false;
        const int64_t *costs = NULL;
        if (walk->next < e->lines->count && line_number_at(e->lines, walk->next) == walk->line)
            costs = table_values(e->lines, walk->next++);
        e->print_line(e->state, (uint32_t)walk->line, costs, walk->text);
    }
    print_marker(last);
    return true;
}

size_t excerpt_print(const struct excerpt *excerpt) {
    const struct table *lines = excerpt->lines;
    uint64_t context = MIN(excerpt->context, UINT32_MAX);

    struct walk walk = {excerpt, .next = lines->count && line_number_at(lines, 0) == 0};
    for (bool more = true; more && walk.next < lines->count;) {
        size_t last = walk.next;
        while (last + 1 < lines->count &&
               line_number_at(lines, last) + 2 * context >= line_number_at(lines, last + 1))
            last++;
        uint64_t first = line_number_at(lines, walk.next);
        more = print_run(&walk, first > context ? first - context : 1,
                         line_number_at(lines, last) + context);
    }
    free(walk.text);
    return walk.next;
}
