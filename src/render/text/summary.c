#include "render/text/summary.h"

#include "analysis/runtimes/restate.h"
#include "base/text.h"
#include "render/text/printer.h"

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

static void write_next_steps(struct printer *p, const char *path, bool has_lines) {
    struct buffer operand = {0};
    append_operand(&operand, path);
    page_blank_line(p->page);
    print_remarks(p);
    if (operand.count)
        page_paragraph(p->page, TONE_PLAIN, "Saved. Next: arcprof report%s%s",
                       buffer_text(&operand),
                       has_lines ? "  (or annotate, or view)" : "  (or view)");
    else
        page_paragraph(p->page, TONE_PLAIN, "Saved as %s. Next: arcprof report, %sarcprof view",
                       path, has_lines ? "arcprof annotate, " : "");
    buffer_free(&operand);
}

/* Waiting has costliest lines of its own, which the table of CPU time would hide. */
static void write_waiting(struct printer *p) {
    enum { TELLING_NS = 10000000, LINES = 2 };
    int event = subject_find_event(p->subject, "wait_ns");
    if (event >= 0 && printer_profile(p)->totals[event] >= TELLING_NS)
        print_my_code(p, (size_t)event, LINES, 0);
}

static void write_summary(struct printer *p, const char *path) {
    bool is_crowded = p->subject->events.count > 1 || printer_profile(p)->warnings.count;
    print_header(p, NULL);
    bool has_lines =
        print_my_code(p, p->views[0]->query.event, is_crowded ? 3 : 4, is_crowded ? 1 : 2);
    write_waiting(p);
    print_functions(p, !has_lines ? 10 : is_crowded ? 4 : 6);
    write_next_steps(p, path, has_lines);
}

static void write_subject(struct page *page, struct subject *s, const char *path) {
    size_t events[PROFILE_MAX_EVENTS];
    struct view *any = view_open(s, &(struct query){0});
    struct printer p;
    printer_open(&p, page, s, &any->query, events, view_telling_events(any, events));
    p.threshold = THRESHOLD;
    p.is_brief = true;
    write_summary(&p, path);
    printer_close(&p);
    view_close(any);
}

void summary_print(FILE *out, const struct profile *profile, const char *path) {
    struct profile copy;
    struct cycle_model model;
    struct subject s;
    struct error err;
    profile_init(&copy);
    /* Another thread may be saving the profile, so a copy is changed. */
    if ((metrics_cycle_model(profile, &model) || runtimes_are_in(profile)) &&
        runtimes_restate_copy(&copy, profile, path, &err)) {
        metrics_add_cycles(&copy);
        profile = &copy;
    }
    /* Standard error has no buffer, and the program's children may still be writing to it. */
    struct page page = page_for(out, FORMAT_TEXT);
    char *text = NULL;
    size_t size = 0;
    FILE *memory = open_memstream(&text, &size);
    page.out = memory ? memory : out;
    if (subject_open(&s, &(struct subject_options){.sides[NEW] = {profile, .origin = path}},
                     &err) &&
        s.events.count)
        write_subject(&page, &s, path);
    if (memory && fclose(memory) == 0)
        fwrite(text, 1, size, out);
    fflush(out);
    free(text);
    subject_close(&s);
    profile_free(&copy);
}
