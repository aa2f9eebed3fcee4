/* What lies over another screen: the choice of an event or a thread, and the facts of the run. */
#include "render/explore/figures.h"

#include "render/text/printer.h"

/* The screen below, under another query. */
static void choose(struct explorer *e, struct query query) {
    struct bookmark to = e->history.items[e->history.count - 1];
    to.query = query;
    explorer_replace(e, to);
}

static void add_choice(struct pane *p, size_t choice, bool is_chosen, const char *text) {
    uint32_t row = pane_add_text(p, is_chosen ? TONE_BOLD : TONE_PLAIN, text);
    p->rows.items[row].link = choice;
    p->rows.items[row].lead = is_chosen ? "* " : "  ";
    p->start = is_chosen ? row : p->start;
}

static void fill_events(struct explorer *e, struct pane *p) {
    size_t events[PROFILE_MAX_EVENTS], count = view_all_events(e->view, events);
    int name_width = 0;
    for (size_t i = 0; i < count; i++)
        name_width = MAX(name_width, (int)strlen(e->subject->events.items[i].name));
    for (size_t i = 0; i < count; i++) {
        struct view *v = view_open_event(e->view, events[i]);
        struct buffer total = {0};
        figures_append_total(e, v, &total);
        add_choice(
            p, events[i], events[i] == e->here.query.event,
            arena_printf(&p->arena, "%-*s  %s", name_width, v->event->name, buffer_text(&total)));
        buffer_free(&total);
        view_close(v);
    }
    p->title = "Choose the event";
}

static void enter_event(struct explorer *e, const struct pane_row *row) {
    struct query query = e->here.query;
    query.event = row->link;
    choose(e, query);
}

const struct screen_kind events_screen = {"Events", "Enter choose", fill_events,
                                          .enter = enter_event};

static void fill_scopes(struct explorer *e, struct pane *p) {
    enum { MOST_OF_A_KIND = 1000 };
    if (!e->scopes.count)
        e->scopes = subject_scopes(e->subject, MOST_OF_A_KIND);
    const struct query *query = &e->here.query;
    double *percents = xcalloc(e->scopes.count, sizeof *percents);
    view_scope_percents(e->view, &e->scopes, percents);
    for (size_t i = 0; i < e->scopes.count; i++) {
        const struct scope *scope = &e->scopes.items[i];
        add_choice(p, i, i ? query->scope == scope : !query->scope && !query->units[NEW],
                   arena_printf(&p->arena, "%7.2f%%  %s", percents[i], scope->label));
    }
    free(percents);
    p->title = "Choose the thread, process, rank or dump";
    p->remark = e->scopes.count > 1 ? NULL : "This profile is of one thread, or keeps none apart.";
}

static void enter_scope(struct explorer *e, const struct pane_row *row) {
    struct query query = e->here.query;
    query.scope = row->link ? &e->scopes.items[row->link] : NULL;
    query.units[OLD] = query.units[NEW] = NULL;
    choose(e, query);
}

const struct screen_kind scopes_screen = {"Threads", "Enter choose", fill_scopes,
                                          .enter = enter_scope};

static void write_function(struct explorer *e, struct page *page, uint32_t function) {
    const struct function_info *f = explorer_function(e, function);
    page_paragraph(page, TONE_PLAIN, "%s", function_label(f));
    if (file_is_known(f->file))
        page_paragraph(page, TONE_PLAIN, f->line ? "File: %s:%u" : "File: %s", f->file, f->line);
    if (*f->object)
        page_paragraph(page, TONE_PLAIN, "Object: %s", f->object);
    page_paragraph(page, TONE_PLAIN, "It is %s%s.", f->is_mine ? "your code" : "library code",
                   f->inlined ? ", and inlined" : "");
    size_t count;
    const char *names = subject_same_code(e->subject, function, &count);
    if (count)
        page_paragraph(page, TONE_PLAIN, "The linker gave %zu more the same code, such as %.*s.",
                       count, (int)strcspn(names, "\n"), names);
    struct rate_row rates[MAX_RATES];
    for (size_t i = 0, known = view_rates(e->view, NEW, function, rates); i < known; i++)
        if (rates[i].percent >= 0)
            page_paragraph(page, TONE_PLAIN, "%s rate in its own code: %s%.2f%%", rates[i].title,
                           rates[i].estimated ? "~" : "", rates[i].percent);
    page_blank_line(page);
}

/* In the report's own words. */
static void write_run(struct explorer *e, struct page *page) {
    const struct subject_side *sides = e->subject->options.sides;
    struct printer printer;
    printer_open(&printer, page, e->subject, &e->here.query, &e->here.query.event, 1);
    if (subject_is_comparison(e->subject))
        page_paragraph(page, TONE_PLAIN,
                       "Figures are changes from %s to %s, in percent of the old total. A line "
                       "with a minus before its number is only in the old profile.",
                       sides[OLD].origin, sides[NEW].origin);
    print_header(&printer, sides[NEW].origin);
    page_blank_line(page);
    page_paragraph(page, TONE_PLAIN,
                   "Self is the cost of a function's or line's own code%s. Incl takes in all that "
                   "it calls, inlined or not.",
                   e->here.query.my_code ? ", and of the library code that ran for it" : "");
    printer.estimates = e->view->totals[NEW].estimates;
    print_remarks(&printer);
    printer_close(&printer);
}

static void fill_facts(struct explorer *e, struct pane *p) {
    enum { LEAST_WIDTH = 20, MARGINS = 3 };
    char *text = NULL;
    size_t size, width = MAX(e->terminal.width, LEAST_WIDTH) - MARGINS;
    struct page page = {open_memstream(&text, &size), FORMAT_TEXT, .width = width};
    p->title = "About the function and the run";
    if (!page.out)
        return;
    if (e->here.function != NO_FUNCTION)
        write_function(e, &page, e->here.function);
    write_run(e, &page);
    fclose(page.out);
    /* The page leaves a long word whole. */
    for (char *rest = text, *line; (line = strsep(&rest, "\n")) && rest;) {
        do {
            size_t length = page_text_fit(line, width);
            pane_add_text(p, TONE_PLAIN, arena_strndup(&p->arena, line, length));
            line += length;
        } while (*line);
    }
    free(text);
}

const struct screen_kind facts_screen = {"About", "Space and b turn the page", .fill = fill_facts};
