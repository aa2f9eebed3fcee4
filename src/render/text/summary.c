#include "render/text/summary.h"

#include "base/text.h"
#include "render/text/view.h"

static const double THRESHOLD = 0.5; /* percent */

/* A path as one word of a command line, after a space; nothing for the default profile. */
static void append_operand(struct buffer *b, const char *path) {
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+./,:@%=";
    if (strcmp(path, "profile.arc") == 0)
        return;
    const char *quote = path[strspn(path, plain)] ? "'" : "";
    buffer_printf(b, " %s%s", quote, *path == '-' ? "./" : "");
    for (const char *at = path; *at; at++) {
        if (*at == '\'')
            buffer_puts(b, "'\\''");
        else
            buffer_append(b, at, 1);
    }
    buffer_puts(b, quote);
}

static void write_next_steps(struct view *v, const char *path, bool has_lines) {
    struct buffer operand = {0};
    append_operand(&operand, path);
    page_blank_line(v->page);
    view_remarks(v);
    if (operand.count)
        page_paragraph(v->page, TONE_PLAIN, "Saved. Next: arcprof report%s%s",
                       buffer_text(&operand),
                       has_lines ? "  (or annotate, or view)" : "  (or view)");
    else
        page_paragraph(v->page, TONE_PLAIN, "Saved as %s. Next: arcprof report, %sarcprof view",
                       path, has_lines ? "arcprof annotate, " : "");
    buffer_free(&operand);
}

/* Waiting has costliest lines of its own, which the table of CPU time would hide. */
static void write_waiting(struct view *v) {
    enum { TELLING_NS = 10000000, LINES = 2 };
    int event = profile_find_event(v->a->profile, "wait_ns");
    if (event < 0 || v->a->totals[event] < TELLING_NS)
        return;
    struct view waiting = *v;
    waiting.events[0] = (size_t)event;
    view_my_code(&waiting, LINES, 0);
    v->showed_estimate |= waiting.showed_estimate;
}

static void write_summary(struct view *v, const char *path) {
    bool is_crowded = v->a->event_count > 1 || v->a->profile->warnings.count;
    view_header(v, NULL);
    bool has_lines = view_my_code(v, is_crowded ? 3 : 4, is_crowded ? 1 : 2);
    write_waiting(v);
    view_functions(v, !has_lines ? 10 : is_crowded ? 4 : 6);
    write_next_steps(v, path, has_lines);
}

void summary_print(FILE *out, const struct profile *p, const char *path) {
    struct analysis a;
    struct sources sources;
    analysis_build(&a, p,
                   &(struct analysis_options){.skip_arcs = true, .least_inlined = THRESHOLD / 100});
    sources_init(&sources, p, &(struct source_options){0});
    /* Standard error has no buffer, and the program's children may still be writing to it. */
    struct page page = page_for(out, FORMAT_TEXT);
    char *text = NULL;
    size_t size = 0;
    FILE *memory = open_memstream(&text, &size);
    page.out = memory ? memory : out;
    struct view v = {
        .page = &page, .a = &a, .sources = &sources, .threshold = THRESHOLD, .is_brief = true};
    view_choose_events(&v);
    write_summary(&v, path);
    if (memory && fclose(memory) == 0)
        fwrite(text, 1, size, out);
    fflush(out);
    free(text);
    sources_free(&sources);
    analysis_free(&a);
}
