/* The one screen that follows a recording. */
#include "base/text.h"
#include "render/text/printer.h"
#include "views/data/sharing.h"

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

void print_run_summary(struct printer *p, const struct machine_code *machine, const char *path) {
    p->threshold = THRESHOLD;
    p->is_brief = true;
    if (printer_leads_with_heap(p)) {
        print_header(p, NULL);
        print_heap(p, printer_profile(p)->warnings.count ? 2 : 3);
        write_next_steps(p, path, true);
        return;
    }
    struct finding findings[MAX_FINDINGS];
    size_t found = view_findings(p->views[0], machine, findings);
    /* The tables give up rows so that all fits a screen of 24 lines. */
    bool is_crowded = p->subject->events.count > 1 || printer_profile(p)->warnings.count || found;
    print_header(p, NULL);
    bool has_lines = print_my_code(p, p->views[0]->query.event,
                                   found > 1    ? 2
                                   : is_crowded ? 3
                                                : 4,
                                   is_crowded ? 1 : 2);
    write_waiting(p);
    print_data(p, 3);
    print_sharing(p, 1);
    if (!subject_has_data(p->subject) && !subject_has_sharing(p->subject))
        print_functions(p, !has_lines   ? 10 - 2 * found
                           : found > 1  ? 5 - found
                           : is_crowded ? 4
                                        : 6);
    print_findings(p, findings, found);
    write_next_steps(p, path, has_lines);
}
