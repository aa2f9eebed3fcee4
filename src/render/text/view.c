/* What the sections share: the choice of events and rows, and the common columns. */
#include "render/text/view.h"

#include "analysis/metrics.h"
#include "base/text.h"
#include "render/shorten.h"

#include <math.h>

static void show_event(struct view *v, int event) {
    for (size_t i = 0; i < v->event_count; i++)
        if ((int)v->events[i] == event)
            return;
    if (event >= 0)
        v->events[v->event_count++] = (size_t)event;
}

static void show_if_counted(struct view *v, int event) {
    if (event >= 0 && v->a->totals[event])
        show_event(v, event);
}

void view_choose_events(struct view *v) {
    enum { TELLING_SAMPLES = 50, FOREIGN_EVENTS = 3 };
    const struct profile *p = v->a->profile;
    int time = profile_find_event(p, "cpu_ns"), instructions = profile_find_event(p, "Ir");
    v->event_count = 0;
    if (time >= 0 && v->a->totals[time] / TELLING_SAMPLES >= MAX(p->events[time].period, 1))
        show_event(v, time);
    show_event(v, instructions);
    show_event(v, time);
    show_if_counted(v, profile_find_event(p, "wait_ns"));
    bool is_foreign = !v->event_count;
    int samples = profile_find_event(p, "samples"); /* pprof has the same again as time */
    for (int event = 0; is_foreign && event < (int)p->event_count; event++)
        if (v->event_count < FOREIGN_EVENTS && (event != samples || !page_is_for_people(v->page)))
            show_if_counted(v, event);
    for (int event = 0; event < (int)p->event_count; event++)
        if (!v->event_count || !page_is_for_people(v->page))
            show_event(v, event);
}

const char *view_event_noun(const struct view *v, size_t event) {
    static const char *const nouns[][2] = {{"Ir", "instructions"},
                                           {"cpu_ns", "CPU time"},
                                           {"wait_ns", "waiting"},
                                           {CYCLES_EVENT, "estimated cycles"}};
    for (size_t i = 0; i < COUNT_OF(nouns); i++)
        if (strcmp(view_event_name(v, event), nouns[i][0]) == 0)
            return nouns[i][1];
    return view_event_name(v, event);
}

struct number_text view_duration(int64_t nanoseconds) {
    static const char *const units[] = {"ns", "us", "ms", "s"};
    double value = (double)nanoseconds;
    size_t unit = 0;
    for (; fabs(value) >= 999.5 && unit + 1 < COUNT_OF(units); unit++)
        value /= 1000;
    int decimals = !unit || fabs(value) >= 99.95 ? 0 : fabs(value) >= 9.995 ? 1 : 2;
    struct number_text result = {"0"};
    if (nanoseconds)
        snprintf(result.text, sizeof result.text, "%.*f %s", decimals, value, units[unit]);
    return result;
}

struct number_text view_amount(const struct view *v, size_t event, int64_t value) {
    const struct event *e = &v->a->profile->events[event];
    bool is_time = text_ends_with(view_text(v, e->name), "_ns") ||
                   text_ends_with(view_text(v, e->description), " in nanoseconds");
    return is_time ? view_duration(value) : text_grouped(value);
}

bool view_reaches(const struct view *v, int64_t cost) {
    double least = v->threshold / 100 * fabs((double)v->a->totals[v->events[0]]);
    return v->threshold == 0 || (cost && fabs((double)cost) >= least);
}

struct ranking {
    const struct view *v;
    enum view_sort sort;
};

/* A saving in a file of differences ranks as high as a cost of its size. */
static int compare_ranked(const void *left, const void *right, void *ranking) {
    const struct ranking *by = ranking;
    const struct node *l = view_node(by->v, *(const uint32_t *)left);
    const struct node *r = view_node(by->v, *(const uint32_t *)right);
    size_t event = by->v->events[0];
    int self = COMPARE(llabs(r->cost.self[event]), llabs(l->cost.self[event]));
    int inclusive = COMPARE(llabs(r->cost.inclusive[event]), llabs(l->cost.inclusive[event]));
    int order = by->sort == SORT_CALLS ? COMPARE(r->calls, l->calls) : 0;
    if (!order && by->sort == SORT_INCLUSIVE)
        order = inclusive ? inclusive : -self; /* a caller before the callee that it waits for */
    else if (!order && by->sort != SORT_NAME)
        order = self ? self : inclusive;
    return order ? order : analysis_compare_nodes(l, r);
}

index_list view_rank_nodes(const struct view *v, enum view_sort sort) {
    index_list ranked = {0};
    for (uint32_t node = 0; node < v->a->nodes.count; node++) {
        const struct figures *cost = &view_node(v, node)->cost;
        if (view_reaches(v, cost->self[v->events[0]]) ||
            (!v->is_brief && view_reaches(v, cost->inclusive[v->events[0]])))
            VEC_PUSH(&ranked, node);
    }
    struct ranking ranking = {v, sort};
    VEC_SORT_WITH(&ranked, compare_ranked, &ranking);
    return ranked;
}

void view_left_out(struct view *v, size_t count, const char *noun, int64_t cost) {
    double total = fabs((double)v->a->totals[v->events[0]]);
    if (count && !v->is_brief)
        page_paragraph(v->page, TONE_DIM, "Other %s: %s, with %.2f%% in all; --all lists them.",
                       noun, text_grouped((int64_t)count).text,
                       total ? 100 * (double)cost / total : 0);
}

static struct cell marked(struct view *v, struct grid *grid, struct cell cell, bool estimated) {
    if (estimated && cell.text && page_is_for_people(v->page)) {
        cell.text = grid_printf(grid, "~%s", cell.text);
        v->showed_estimate |= !grid->is_mute;
    }
    return cell;
}

static const char *event_key(const struct view *v, struct grid *grid, const char *key,
                             const char *suffix, size_t event) {
    if (!key || page_is_for_people(v->page))
        return NULL;
    return grid_printf(grid, "%s%s.%s", key, suffix, view_event_name(v, event));
}

void view_put_cost(struct view *v, struct grid *grid, struct cost_column cost) {
    struct cell amount = {0}, percent = {0};
    if (!cost.is_blank) {
        amount = grid_number(grid, cost.value);
        if (page_is_for_people(v->page))
            amount.text = arena_strdup(&grid->arena, view_amount(v, cost.event, cost.value).text);
        percent = grid_percent(grid, cost.value, v->a->totals[cost.event]);
    }
    grid_put(grid,
             (struct column){.title = cost.title,
                             .key = event_key(v, grid, cost.key, "", cost.event),
                             .spare = cost.spare},
             marked(v, grid, amount, cost.estimated));
    /* The percentage says what it is of, for when the amount has had to go. */
    const char *title = !cost.title                        ? NULL
                        : cost.spare <= cost.percent_spare ? "%"
                        : strcmp(cost.title, "inclusive")  ? grid_printf(grid, "%s%%", cost.title)
                                                           : "incl%";
    grid_put(grid,
             (struct column){.title = title,
                             .key = event_key(v, grid, cost.key, "_percent", cost.event),
                             .spare = cost.percent_spare},
             marked(v, grid, percent, cost.estimated));
}

void view_put_margin(const struct view *v, struct grid *grid, size_t event, int64_t cost) {
    const struct event *e = &v->a->profile->events[event];
    if (e->self != ACCURACY_SAMPLED)
        return;
    double margin = 100 * metrics_margin(e, cost, v->a->totals[event]);
    struct cell cell = {.tone = TONE_DIM};
    if (margin >= 0) {
        cell.text = v->a->totals[event] ? grid_printf(grid, "%.1f", margin) : NULL;
        cell.raw = grid_printf(grid, "%.4f", margin);
    }
    grid_put(grid,
             (struct column){.title = "+/-",
                             .spare = event == v->events[0] ? 0 : 6,
                             .key = event_key(v, grid, "margin", "_percent", event)},
             cell);
}

static void put_speed(const struct view *v, struct grid *grid, const int64_t *costs) {
    double speed = metrics_speed(v->a->profile, costs);
    if (speed >= 0)
        grid_put(grid, (struct column){.title = "Ir/ns", .key = "instructions_per_ns"},
                 (struct cell){.text = speed ? grid_printf(grid, "%.2f", speed) : NULL});
}

static void put_event(struct view *v, struct grid *grid, const struct figures *figures, size_t i) {
    size_t event = v->events[i];
    bool leads = i == 0, by_inclusive = v->sort == SORT_INCLUSIVE && figures->inclusive;
    const char *name = view_event_name(v, event);
    struct cost_column self = {
        .title = leads ? (v->event_count > 1 || !figures->inclusive ? name : "self") : name,
        .key = "self",
        .event = event,
        .value = figures->self[event],
        .estimated = v->a->profile->events[event].self == ACCURACY_ESTIMATED,
        .percent_spare = leads ? 0 : 7};
    self.title = !leads && by_inclusive ? NULL : self.title;
    view_put_cost(v, grid, self);
    if (self.title)
        view_put_margin(v, grid, event, self.value);
    if (leads)
        grid_put_bar(grid, by_inclusive ? figures->inclusive[event] : self.value,
                     v->a->totals[event]);
    if (!figures->inclusive || !event_set_has(v->a->with_inclusive, event))
        return;
    bool estimated = event_set_has(figures->estimated, event);
    view_put_cost(v, grid,
                  (struct cost_column){.title = leads          ? "inclusive"
                                                : by_inclusive ? grid_printf(grid, "incl %s", name)
                                                               : NULL,
                                       .key = "inclusive",
                                       .event = event,
                                       .value = figures->inclusive[event],
                                       .estimated = estimated,
                                       .spare = leads ? 3 : 0,
                                       .percent_spare = leads ? 0 : 7});
    grid_put_flag(grid, event_key(v, grid, "inclusive", "_estimated", event), estimated);
}

void view_put_figures(struct view *v, struct grid *grid, const struct figures *figures) {
    for (size_t i = 0; i < v->event_count; i++)
        put_event(v, grid, figures, i);
    if (v->event_count > 1)
        put_speed(v, grid, figures->self);
}

void view_put_calls(struct grid *grid, const struct node *node, int64_t calls, unsigned spare) {
    struct cell cell = grid_count(grid, calls);
    if (node && node->inlined)
        cell = (struct cell){.text = "inlined", .raw = "", .tone = TONE_DIM};
    grid_put(grid, (struct column){.title = "calls", .key = "calls", .spare = spare}, cell);
}

void view_put_function(struct grid *grid, const struct node *node, const char *prefix) {
    grid_put(grid, (struct column){"function", "function", COLUMN_NAME, 0},
             (struct cell){.text = node ? node->name : NULL, .prefix = prefix});
    grid_put_flag(grid, "inlined", node && node->inlined);
    grid_put(grid, (struct column){.key = "object", .kind = COLUMN_PATH},
             (struct cell){.text = node ? node->object : NULL});
}

const char *view_short_name(const struct view *v, struct arena *arena, const struct node *node,
                            size_t width) {
    if (v->page->full_names)
        return node->name;
    struct buffer shortened = {0};
    shorten_raw_name(&shortened, node->name, width);
    const char *name = arena_strdup(arena, buffer_text(&shortened));
    buffer_free(&shortened);
    return name;
}

const char *view_path(const struct view *v, const char *path) {
    const char *folders[] = {v->sources->working_folder, profile_fact(v->a->profile, "directory")};
    for (size_t i = 0; i < COUNT_OF(folders) && !v->page->full_names; i++) {
        size_t length = folders[i] ? strlen(folders[i]) : 0;
        if (length && strncmp(path, folders[i], length) == 0 && path[length] == '/')
            path += length + 1;
    }
    while (text_starts_with(path, "./"))
        path += 2;
    return path;
}

void view_put_place(const struct view *v, struct grid *grid, struct column column, const char *file,
                    uint32_t line, const char *object) {
    bool has_file = file_is_known(file);
    const char *path = view_path(v, has_file ? file : object);
    if (!v->page->full_names && (strchr("/.", *path) || strchr(path, '\\') || !has_file ||
                                 !ownership_covers(NULL, file, object)))
        path = strrchr(path, '\\') ? strrchr(path, '\\') + 1 : text_base_name(path);
    column.kind = COLUMN_PATH;
    column.key = "file";
    grid_put(grid, column,
             (struct cell){.text = has_file && line ? grid_printf(grid, "%s:%u", path, line) : path,
                           .raw = file,
                           .tone = TONE_CYAN});
    grid_put(grid, (struct column){.key = "line"}, grid_count(grid, line ? (int64_t)line : -1));
}

void view_note_source(struct view *v, struct grid *grid, str_id file, uint32_t line) {
    if (v->page->format != FORMAT_TEXT || !line)
        return;
    const struct source *source = sources_find(v->sources, file);
    struct buffer text = {0};
    source_append_line(&text, source, line);
    const char *code = buffer_text(&text);
    if (*code && !source->is_newer)
        grid_note(grid, TONE_GREEN, grid_printf(grid, "| %s", code + strspn(code, " ")));
    buffer_free(&text);
}
