/* The first lines of a report, and its last remarks. */
#include "render/text/view.h"

#include "analysis/metrics.h"
#include "base/text.h"
#include "render/shorten.h"

static int64_t number_fact(const struct profile *p, const char *key) {
    const char *text = profile_fact(p, key);
    return text ? MAX(strtoll(text, NULL, 10), 0) : 0;
}

/* Starts the next item of a list. */
static struct buffer *next_item(struct buffer *list, const char *separator) {
    buffer_puts(list, list->count ? separator : "");
    return list;
}

static void write_list(struct view *v, struct buffer *list) {
    if (list->count)
        page_paragraph(v->page, TONE_PLAIN, "%s", buffer_text(list));
    buffer_free(list);
}

static void write_title(struct view *v, const char *source) {
    enum { LEAST_COMMAND = 40 };
    const struct profile *p = v->a->profile;
    const char *command = profile_fact(p, "command"), *ending = profile_fact(p, "exit");
    struct buffer printable = {0}, title = {0}, tail = {0};
    if (ending && strcmp(ending, "0") != 0)
        buffer_printf(&tail,
                      text_starts_with(ending, "signal") ? ", ended by %s" : ", exit status %s",
                      ending);
    if (command && source)
        buffer_printf(&tail, " (%s)", source);
    buffer_puts(&title, v->is_brief ? "arcprof: " : "Profile of ");
    text_append_printable(&printable, command ? command : source ? source : "the program");
    size_t used = title.count + tail.count, room = MIN(v->page->width, 100);
    shorten_text(&title, buffer_text(&printable),
                 v->page->full_names || !command
                     ? SIZE_MAX
                     : (room >= used + LEAST_COMMAND ? room - used : room - title.count));
    page_paragraph(v->page, TONE_BOLD, "%s%s", buffer_text(&title), buffer_text(&tail));
    buffer_free(&printable);
    buffer_free(&title);
    buffer_free(&tail);
}

static void write_totals(struct view *v) {
    const struct profile *p = v->a->profile;
    struct buffer list = {0};
    struct rate rates[MAX_RATES];
    bool has_rates = metrics_rates(p, rates) > 0;
    for (size_t event = 0; event < p->event_count; event++) {
        const struct event *e = &p->events[event];
        const char *name = view_event_name(v, event), *noun = view_event_noun(v, event);
        int64_t total = v->a->totals[event];
        if (strcmp(name, CYCLES_EVENT) == 0 || (v->is_brief && has_rates && name == noun))
            continue;
        buffer_printf(next_item(&list, ", "), "%s%s %s", e->self == ACCURACY_ESTIMATED ? "~" : "",
                      view_amount(v, event, total).text, noun);
        if (e->self == ACCURACY_SAMPLED && e->period > 1 && profile_find_event(p, "samples") < 0)
            buffer_printf(&list, " in %s samples", text_grouped(total / e->period).text);
        else if (e->formula.index)
            buffer_printf(&list, " (= %s)", view_text(v, e->formula));
    }
    write_list(v, &list);
}

static void write_rates(struct view *v) {
    const struct profile *p = v->a->profile;
    struct rate rates[MAX_RATES];
    struct buffer list = {0};
    for (size_t i = 0, count = metrics_rates(p, rates); i < count; i++) {
        double accesses = (double)metrics_sum(rates[i].accesses, v->a->totals);
        if (accesses > 0)
            buffer_printf(&list, "%s%s %.2f%%",
                          list.count ? ", " : "Simulated miss rates: ", rates[i].key,
                          100 * (double)metrics_sum(rates[i].misses, v->a->totals) / accesses);
    }
    write_list(v, &list);
    struct cycle_model model;
    int64_t cycles;
    int event = profile_find_event(p, CYCLES_EVENT);
    if (event >= 0)
        page_paragraph(v->page, TONE_PLAIN, "%s estimated cycles: " CYCLES_EVENT "%s%s",
                       text_grouped(v->a->totals[event]).text,
                       p->events[event].formula.index ? " = " : "",
                       view_text(v, p->events[event].formula));
    else if (metrics_cycle_model(p, &model) && metrics_cycles(p, &model, v->a->totals, &cycles))
        page_paragraph(v->page, TONE_PLAIN, "%s estimated cycles: " CYCLES_EVENT " = %s",
                       text_grouped(cycles).text, model.formula);
}

static void add_count(struct buffer *list, int64_t count, int64_t least, const char *one,
                      const char *many) {
    if (count >= least)
        buffer_printf(next_item(list, ", "), "%s %s", text_grouped(count).text,
                      count == 1 ? one : many);
}

/* These are facts of the whole run, which a choice of units does not narrow. */
static void write_times(struct view *v) {
    const struct profile *p = v->a->profile;
    int64_t wall = number_fact(p, "wall_ns"), cpu = number_fact(p, "cpu_ns");
    int64_t threads = number_fact(p, "threads"), processes = number_fact(p, "processes");
    struct buffer list = {0};
    if (wall)
        buffer_printf(&list, "%s wall time", view_duration(wall).text);
    if (cpu)
        buffer_printf(next_item(&list, ", "), "%s CPU time", view_duration(cpu).text);
    add_count(&list, processes ? processes : (int64_t)view_count_units(v->a, BY_PROCESS), 2,
              "process", "processes");
    add_count(&list, threads ? threads : (int64_t)view_count_units(v->a, BY_THREAD),
              threads ? 1 : 2, "thread", "threads");
    if (wall && cpu)
        buffer_printf(&list, ", %.2f cores busy", (double)cpu / (double)wall);
    add_count(&list, (int64_t)view_count_units(v->a, BY_PART), 2, "part", "parts");
    buffer_puts(&list, list.count && v->a->units && (wall || threads) ? " (the whole run)" : "");
    write_list(v, &list);

    int64_t own = number_fact(p, "profiler_ns");
    int time = profile_find_event(p, "cpu_ns");
    if (own && time >= 0)
        page_paragraph(
            v->page, TONE_PLAIN,
            "The profiler's own code took %s (%.1f%% of the samples), which is left out.",
            view_duration(own).text, 100 * (double)own / ((double)own + (double)p->totals[time]));
}

void view_header(struct view *v, const char *source) {
    const struct profile *p = v->a->profile;
    if (!page_is_for_people(v->page))
        return;
    write_title(v, source);
    write_totals(v);
    write_rates(v);
    write_times(v);
    for (size_t i = 0; i < p->warnings.count; i++)
        page_paragraph(v->page, TONE_YELLOW, "Warning: %s", view_text(v, p->warnings.items[i]));
}

static void explain_estimates(struct view *v) {
    const struct analysis *a = v->a;
    size_t event = v->events[0];
    const struct event *e = &a->profile->events[event];
    const char *why =
        e->self == ACCURACY_ESTIMATED || e->inclusive == ACCURACY_ESTIMATED
            ? "cost was shared out among callers in proportion."
        : event_set_has(a->with_stacks, event)
            ? "recursion is folded in this profile's stacks, or some were cut."
        : event_set_has(a->with_depths, event)
            ? (profile_find_event(a->profile, "Ir") < 0
                   ? "the profile's arcs do not settle it."
                   : "arcs alone do not settle it; 'arcprof run --stacks' does.")
            : "this profile does not tell recursion levels apart, so a function in a cycle is "
              "given at most the cost of the cycle.";
    page_paragraph(v->page, TONE_DIM, "~ marks an estimate: %s", why);
}

void view_remarks(struct view *v) {
    const struct analysis *a = v->a;
    bool is_sampled = false,
         lacks_inclusive = a->nodes.count && !event_set_has(a->with_inclusive, v->events[0]);
    for (size_t i = 0; i < v->event_count; i++)
        is_sampled |=
            a->totals[v->events[i]] && metrics_margin(&a->profile->events[v->events[i]], 0, 0) >= 0;
    if (!v->is_brief && (v->showed_estimate || is_sampled || lacks_inclusive))
        page_blank_line(v->page);
    if (v->showed_estimate)
        explain_estimates(v);
    if (is_sampled)
        page_paragraph(v->page, TONE_DIM,
                       "+/- is the sampling error in percentage points, at 95%% confidence.");
    if (lacks_inclusive && !v->is_brief)
        page_paragraph(
            v->page, TONE_DIM,
            "This profile does not record what calls cost in %s, so it has self costs only.",
            view_event_name(v, v->events[0]));
}
