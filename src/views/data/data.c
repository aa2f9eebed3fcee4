#include "views/data/data.h"

#include "base/text.h"
#include "model/runtimes.h"
#include "views/data/names.h"
#include "views/state.h"

bool subject_has_data(const struct subject *s) {
    return s->options.sides[NEW].profile->data_costs.count;
}

static int64_t d1_misses(const int64_t *costs) {
    return saturated_sum(costs[DATA_D1MR], costs[DATA_D1MW]);
}

static int ranking_event(const struct view *v) {
    int event = DATA_EVENTS - 1;
    while (event >= 0 && strcmp(v->event->name, data_event_names[event]) != 0)
        event--;
    return event;
}

static int64_t weight_of(int event, const int64_t *costs) {
    return event < 0 ? d1_misses(costs) : costs[event];
}

struct datum_line_key {
    uint32_t datum;
    struct source_line at;
};

/* By number, with their costs and the line that misses most on each. For the caller to free. */
static struct datum_row *sum_data(struct view *v, struct data_names *names) {
    const struct analysis *a = view_analysis(v, NEW);
    const struct table *costs = &a->profile->data_costs;
    struct datum_row *rows = xcalloc(names->numbers.count, sizeof *rows);
    struct table lines = table_make(sizeof(struct datum_line_key), 1);
    for (size_t i = 0; i < costs->count; i++) {
        const struct data_cost_key *key = profile_data_cost(a->profile, i);
        if (!analysis_has_unit(a, key->unit))
            continue;
        uint32_t number = names->number_of_datum[key->datum.index];
        struct datum_row *row = &rows[number];
        costs_add(row->self, table_values(costs, i), DATA_EVENTS);
        if (!key->place.func.index)
            continue;
        struct code_line line = data_names_line(names, &key->place);
        int64_t *misses =
            table_values(&lines, table_intern(&lines, &(struct datum_line_key){number, line.at}));
        *misses = saturated_sum(*misses, d1_misses(table_values(costs, i)));
        if (*misses > row->weight) {
            row->weight = *misses;
            row->missed_at = line;
        }
    }
    table_free(&lines);
    return rows;
}

static const char *explain_totals(struct view *v, const int64_t *totals) {
    const struct analysis *a = view_analysis(v, NEW);
    if (a->is_filtered)
        return "Costs by datum have no calling contexts, so the focus and the ignore do not apply "
               "here.";
    for (int event = DATA_EVENTS; event--;) {
        int column = profile_find_event(a->profile, data_event_names[event]);
        if (column < 0 || a->totals[column] == totals[event])
            continue;
        bool has_spun =
            subject_find_event(v->subject, SPIN_EVENT) >= 0 && totals[event] > a->totals[column];
        return arena_printf(
            &v->state->arena, "The data add up to %s in %s, and the code to %s: %s.",
            text_grouped(totals[event]).text, data_event_names[event],
            text_grouped(a->totals[column]).text,
            has_spun ? "only the data take in OpenMP's waiting, as --machine-view does"
                     : "a part was recorded without --data, or was read or killed while it ran");
    }
    return NULL;
}

static int compare_data_names(const void *left, const void *right) {
    const struct datum_row *l = left, *r = right;
    int order = strcmp(l->name, r->name);
    return order ? order : COMPARE(l->id, r->id);
}

static int compare_data_weights(const void *left, const void *right) {
    const struct datum_row *l = left, *r = right;
    int order = COMPARE(r->weight, l->weight);
    order = order ? order : COMPARE(r->self[DATA_DR], l->self[DATA_DR]);
    return order ? order : compare_data_names(left, right);
}

struct data_table view_data(struct view *v, enum row_order order, double percent, size_t most) {
    static const int64_t nothing[DATA_EVENTS];
    struct data_names *names = data_names_of(v->subject);
    struct datum_row *sums = sum_data(v, names);
    int event = ranking_event(v);
    struct data_table table = {.ranked_by = event < 0 ? "D1 misses" : v->event->plain};
    for (size_t i = 0; i < names->numbers.count; i++)
        costs_add(table.totals, sums[i].self, DATA_EVENTS);
    int64_t whole = weight_of(event, table.totals), left = whole;
    for (uint32_t i = 0; i < names->numbers.count; i++) {
        if (memcmp(sums[i].self, nothing, sizeof nothing) == 0)
            continue;
        table.other_count++;
        int64_t weight = weight_of(event, sums[i].self);
        if (percent_of(weight, whole) < percent)
            continue;
        struct datum_row row = data_names_row(names, i);
        memcpy(row.self, sums[i].self, sizeof row.self);
        row.missed_at = sums[i].missed_at;
        row.weight = weight;
        row.percent = percent_of(weight, whole);
        VEC_PUSH(&table.rows, row);
    }
    free(sums);
    VEC_SORT(&table.rows, order == SORT_NAME ? compare_data_names : compare_data_weights);
    table.rows.count = MIN(table.rows.count, most);
    for (size_t i = 0; i < table.rows.count; i++, table.other_count--)
        left -= table.rows.items[i].weight;
    table.other_percent = percent_of(left, whole);
    table.caveat = explain_totals(v, table.totals);
    return table;
}

const char *view_datum_callers(struct view *v, uint32_t id) {
    return data_names_callers(data_names_of(v->subject), id);
}

/* ---- By line ---- */

static int compare_line_data(const void *left, const void *right) {
    const struct line_datum *l = left, *r = right;
    int order = source_line_compare(l->at, r->at);
    order = order ? order : COMPARE(r->misses, l->misses);
    return order ? order : COMPARE(l->datum, r->datum);
}

/* A line has the misses once, however many of the place's levels are on it. */
static void add_to_lines(const struct analysis *a, struct table *lines, size_t cost,
                         uint32_t datum) {
    const struct place *place = &profile_data_cost(a->profile, cost)->place;
    struct source_line at = {place->file, place->line};
    for (inline_id id = place->frame;;) {
        at.file = analysis_file(a, at.file);
        int64_t *values =
            table_values(lines, table_intern(lines, &(struct datum_line_key){datum, at}));
        if (values[DATA_EVENTS] <= (int64_t)cost)
            costs_add(values, table_values(&a->profile->data_costs, cost), DATA_EVENTS);
        values[DATA_EVENTS] = (int64_t)cost + 1;
        if (!id.index)
            return;
        const struct inline_frame *frame = profile_inline(a->profile, id);
        at = (struct source_line){frame->call_file, frame->call_line};
        id = frame->parent;
    }
}

static void find_lines_data(struct view *v, struct narrowed *narrowed) {
    const struct analysis *a = narrowed->analysis;
    struct data_names *names = data_names_of(v->subject);
    struct table lines = table_make(sizeof(struct datum_line_key), DATA_EVENTS + 1);
    for (size_t i = 0; i < a->profile->data_costs.count; i++) {
        const struct data_cost_key *key = profile_data_cost(a->profile, i);
        if (!analysis_has_unit(a, key->unit) || !key->place.func.index)
            continue;
        add_to_lines(a, &lines, i, names->number_of_datum[key->datum.index]);
        narrowed->data_misses = saturated_sum(narrowed->data_misses,
                                              d1_misses(table_values(&a->profile->data_costs, i)));
    }
    narrowed->lines_data =
        arena_alloc(&v->state->selection->arena, lines.count + 1, sizeof *narrowed->lines_data);
    for (size_t i = 0; i < lines.count; i++) {
        const struct datum_line_key *key = table_key(&lines, i);
        if (!key->at.line)
            continue;
        struct datum_row datum = data_names_row(names, key->datum);
        struct line_datum *row = &narrowed->lines_data[narrowed->lines_data_count++];
        *row = (struct line_datum){key->at, key->datum, datum.name, datum.kind,
                                   .misses = d1_misses(table_values(&lines, i))};
        memcpy(row->self, table_values(&lines, i), sizeof row->self);
    }
    qsort(narrowed->lines_data, narrowed->lines_data_count, sizeof *narrowed->lines_data,
          compare_line_data);
    table_free(&lines);
}

const struct line_datum *view_lines_data(struct view *v, size_t *count) {
    struct narrowed *narrowed = view_narrowed(v, NEW);
    if (!narrowed->lines_data && subject_has_data(v->subject) &&
        !subject_is_comparison(v->subject) && !narrowed->analysis->is_filtered)
        find_lines_data(v, narrowed);
    *count = narrowed->lines_data_count;
    return narrowed->lines_data;
}

const char *view_line_data_text(struct view *v, struct source_line at, double percent,
                                struct arena *arena) {
    enum { MOST_NAMED = 4 };
    size_t count, first = 0;
    const struct line_datum *all = view_lines_data(v, &count);
    for (size_t end = count; first < end;) {
        size_t middle = first + (end - first) / 2;
        if (source_line_compare(all[middle].at, at) < 0)
            first = middle + 1;
        else
            end = middle;
    }
    size_t end = first;
    int64_t misses = 0;
    for (; end < count && source_line_compare(all[end].at, at) == 0; end++)
        misses = saturated_sum(misses, all[end].misses);
    if (!misses || percent_of(misses, view_narrowed(v, NEW)->data_misses) < percent)
        return NULL;
    struct buffer text = {0};
    buffer_printf(&text, "%s D1 miss%s on", text_grouped(misses).text, misses == 1 ? "" : "es");
    for (size_t i = first; i < MIN(end, first + MOST_NAMED); i++) {
        double part = percent_of(all[i].misses, misses);
        buffer_printf(&text, "%s %s", i > first ? "," : "", all[i].name);
        if (end - first > 1)
            buffer_printf(&text, part < 0.5 ? " <1%%" : " %.0f%%", part);
    }
    if (end - first > MOST_NAMED)
        buffer_printf(&text, " and %zu more", end - first - MOST_NAMED);
    const char *kept = arena_strdup(arena, buffer_text(&text));
    buffer_free(&text);
    return kept;
}
