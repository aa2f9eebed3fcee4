/* The first lines of a report, and its last remarks. */
#include "render/text/printer.h"

#include "model/runtimes.h"
#include "render/cautions.h"
#include "render/shorten.h"

#include "views/data/sharing.h"
#include "views/run/run.h"

/* Starts the next item of a list. */
static struct buffer *next_item(struct buffer *list) {
    buffer_puts(list, list->count ? ", " : "");
    return list;
}

static void write_list(struct printer *p, struct buffer *list) {
    if (list->count)
        page_paragraph(p->page, TONE_PLAIN, "%s", buffer_text(list));
    buffer_free(list);
}

static void write_title(struct printer *p, const struct run_summary *run, const char *source) {
    enum { LEAST_COMMAND = 40 };
    const char *command = run->command, *ending = run->ending;
    struct buffer printable = {0}, title = {0}, tail = {0};
    if (ending && strcmp(ending, "0") != 0)
        buffer_printf(&tail,
                      text_starts_with(ending, "signal") ? ", ended by %s" : ", exit status %s",
                      ending);
    if (command && source)
        buffer_printf(&tail, " (%s)", source);
    buffer_puts(&title, p->is_brief ? "arcprof: " : "Profile of ");
    text_append_printable(&printable, command ? command : source ? source : "the program");
    size_t used = title.count + tail.count, room = MIN(p->page->width, 100);
    shorten_text(&title, buffer_text(&printable),
                 p->page->full_names || !command
                     ? SIZE_MAX
                     : (room >= used + LEAST_COMMAND ? room - used : room - title.count));
    page_paragraph(p->page, TONE_BOLD, "%s%s", buffer_text(&title), buffer_text(&tail));
    buffer_free(&printable);
    buffer_free(&title);
    buffer_free(&tail);
}

/* An event that a rate is made from goes by its short name, as in the columns. */
static void add_total(struct printer *p, struct buffer *list, struct view *v) {
    enum { ROUNDED_BYTES = 1000 };
    const struct event_info *event = v->event;
    str_id formula = printer_profile(p)->events[event->index[NEW]].formula;
    struct figure total = v->totals[NEW].cost;
    bool is_simulated = subject_event_is_simulated(p->subject, v->query.event);
    if (strcmp(event->name, CYCLES_EVENT) == 0 || event_is_spinning(event->name) ||
        (p->is_brief && is_simulated))
        return;
    buffer_printf(next_item(list), "%s%s %s", total.estimated ? "~" : "",
                  amount_text(event->unit, total.value).text,
                  is_simulated ? event->name : event->plain);
    p->estimates = total.estimated && !p->estimates ? v->totals[NEW].estimates : p->estimates;
    if (v->totals[NEW].samples >= 0)
        buffer_printf(list, " in %s samples", text_grouped(v->totals[NEW].samples).text);
    else if (formula.index)
        buffer_printf(list, " (= %s)", printer_text(p, formula));
    else if (event->unit == UNIT_BYTES && v->query.event == p->views[0]->query.event &&
             total.value >= ROUNDED_BYTES && !total.estimated)
        buffer_printf(list, " (%s bytes)", text_grouped(total.value).text);
}

static void write_totals(struct printer *p) {
    struct buffer list = {0};
    for (size_t event = 0; event < p->subject->events.count; event++) {
        struct view *v = view_open_event(p->views[0], event);
        add_total(p, &list, v);
        view_close(v);
    }
    write_list(p, &list);
}

static void write_spinning(struct printer *p) {
    struct buffer list = {0};
    for (size_t event = 0; event < p->subject->events.count; event++) {
        int spin = subject_find_spinning(p->subject, event);
        if (spin < 0)
            continue;
        const struct event_info *info = &p->subject->events.items[event];
        struct view *v = view_open_event(p->views[0], (size_t)spin);
        if (v->totals[NEW].cost.value)
            buffer_printf(&list, "%s%s %s", list.count ? " and " : "",
                          amount_text(info->unit, v->totals[NEW].cost.value).text, info->plain);
        view_close(v);
    }
    if (list.count)
        page_paragraph(p->page, TONE_PLAIN,
                       "Not counted as work: %s, spent waiting (spinning) in the OpenMP runtime.",
                       buffer_text(&list));
    buffer_free(&list);
}

static void write_caches(struct printer *p) {
    enum { KIB = 1024 };
    struct cache_info caches[MAX_CACHES];
    struct buffer list = {0};
    size_t count = profile_caches(p->subject->options.sides[NEW].profile, caches);
    bool has_one_line_size = true;
    for (size_t i = 1; i < count; i++)
        has_one_line_size &= caches[i].line_bytes == caches->line_bytes;
    for (const struct cache_info *c = caches; c < caches + count; c++) {
        int shift = c->bytes % (KIB * KIB) == 0 ? 20 : c->bytes % KIB == 0 ? 10 : 0;
        buffer_printf(&list, "%s%s %s %s %lld-way",
                      list.count ? ", " : "Simulated caches: ", c->name,
                      text_grouped(c->bytes >> shift).text,
                      shift == 20 ? "MiB"
                      : shift     ? "KiB"
                                  : "B",
                      (long long)c->ways);
        if (!has_one_line_size || c == caches + count - 1)
            buffer_printf(&list, has_one_line_size ? ", %lld B lines" : " (%lld B lines)",
                          (long long)c->line_bytes);
    }
    write_list(p, &list);
}

static void write_rates(struct printer *p, const struct run_summary *run) {
    struct rate_row rates[MAX_RATES];
    struct buffer list = {0};
    bool has_caches = false;
    for (size_t i = 0, count = view_rates(p->views[0], NEW, NO_FUNCTION, rates); i < count; i++) {
        has_caches |= strcmp(rates[i].key, "branch") != 0;
        if (rates[i].percent >= 0 && strcmp(rates[i].key, "wasted") != 0)
            buffer_printf(&list, "%s%s %s%.2f%%",
                          list.count ? ", " : "Simulated miss rates: ", rates[i].key,
                          rates[i].estimated ? "~" : "", rates[i].percent);
    }
    write_list(p, &list);
    struct waste waste = view_waste(p->views[0]);
    if (waste.fetched_bytes)
        page_paragraph(
            p->page, TONE_PLAIN,
            "%s%.0f%% of each fetched cache line is wasted; 'arcprof annotate' shows where",
            waste.estimated ? "~" : "", waste.percent);
    if (has_caches)
        write_caches(p);
    const char *advice = subject_sharing_advice(p->subject);
    if (advice)
        page_paragraph(p->page, TONE_PLAIN, "%s", advice);
    if (run->has_cycles)
        page_paragraph(p->page, TONE_PLAIN, "%s%s estimated cycles: " CYCLES_EVENT "%s%s",
                       run->cycles.estimated ? "~" : "", text_grouped(run->cycles.value).text,
                       *run->cycles_formula ? " = " : "", run->cycles_formula);
}

static void add_count(struct buffer *list, int64_t count, int64_t least, const char *one,
                      const char *many) {
    if (count >= least)
        buffer_printf(next_item(list), "%s %s", text_grouped(count).text, count == 1 ? one : many);
}

static void add_memory(struct buffer *list, const struct run_summary *run) {
    if (run->peak_bytes)
        buffer_printf(next_item(list), "%s peak memory%s",
                      amount_text(UNIT_BYTES, run->peak_bytes).text,
                      run->holds_profiler ? " with the profiler's" : "");
    add_count(list, run->page_faults, 1, "page fault", "page faults");
    if (run->major_faults)
        buffer_printf(list, " (%s from disk)", text_grouped(run->major_faults).text);
}

static void write_times(struct printer *p, const struct run_summary *run) {
    const struct query *query = &p->views[0]->query;
    struct buffer list = {0};
    if (run->wall_ns)
        buffer_printf(&list, "%s wall time", amount_text(UNIT_NANOSECONDS, run->wall_ns).text);
    if (run->cpu_ns)
        buffer_printf(next_item(&list), "%s CPU time",
                      amount_text(UNIT_NANOSECONDS, run->cpu_ns).text);
    add_count(&list, run->processes, 2, "process", "processes");
    add_count(&list, run->threads, run->states_threads ? 1 : 2, "thread", "threads");
    if (run->cores_busy)
        buffer_printf(&list, ", %.2f cores busy", run->cores_busy);
    add_count(&list, run->parts, 2, "part", "parts");
    /* The summary has to fit one screen, and the engine's memory is no news of the program. */
    if (!p->is_brief || !run->holds_profiler)
        add_memory(&list, run);
    buffer_puts(&list, list.count && query->units[NEW] && (run->wall_ns || run->states_threads)
                           ? " (the whole run)"
                           : "");
    write_list(p, &list);
    if (run->profiler_ns)
        page_paragraph(
            p->page, TONE_PLAIN,
            "The profiler's own code took %s (%.1f%% of the samples), which is left out.",
            amount_text(UNIT_NANOSECONDS, run->profiler_ns).text, run->profiler_percent);
}

void print_header(struct printer *p, const char *source) {
    if (!page_is_for_people(p->page))
        return;
    struct run_summary run = view_run(p->views[0]);
    write_title(p, &run, source);
    write_totals(p);
    write_spinning(p);
    write_rates(p, &run);
    print_mix_totals(p);
    write_times(p, &run);
    struct cautions cautions = cautions_gather(p->views[0], p->page->full_names);
    for (size_t i = 0; i < cautions.sentences.count; i++)
        page_paragraph(p->page, TONE_YELLOW, "%s%s",
                       i < cautions.first_warning ? "" : "Warning: ", cautions.sentences.items[i]);
    cautions_free(&cautions);
}

void print_remarks(struct printer *p) {
    const struct view *lead = p->views[0], *with_negatives = NULL;
    bool is_sampled = false,
         lacks_inclusive = p->subject->functions.count && !lead->totals[NEW].has_inclusive;
    for (size_t i = p->view_count; i--;) {
        is_sampled |= p->views[i]->totals[NEW].whole && view_margin(p->views[i], NEW, 0) >= 0;
        with_negatives = p->views[i]->totals[NEW].has_negatives ? p->views[i] : with_negatives;
    }
    if (!p->is_brief &&
        (p->estimates || is_sampled || lacks_inclusive || with_negatives || p->page->lost_column))
        page_blank_line(p->page);
    if (p->estimates)
        page_paragraph(p->page, TONE_DIM, "~ marks an estimate: %s", p->estimates);
    if (is_sampled)
        page_paragraph(p->page, TONE_DIM,
                       "+/- is the sampling error in percentage points, at 95%% confidence.");
    if (with_negatives)
        page_paragraph(
            p->page, TONE_DIM,
            "Some costs in %s are below 0, so its percentages are of the sum of their sizes, %s.",
            with_negatives->event->name,
            amount_text(with_negatives->event->unit, with_negatives->totals[NEW].whole).text);
    if (lacks_inclusive && !p->is_brief)
        page_paragraph(
            p->page, TONE_DIM,
            "This profile does not record what calls cost in %s, so it has self costs only.",
            lead->event->name);
    if (p->page->lost_column && !p->is_brief)
        page_paragraph(p->page, TONE_DIM,
                       "Some events' columns did not fit; --width or --events makes room.");
}
