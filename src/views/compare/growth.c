#include "views/compare/growth.h"

#include "views/source/lines.h"
#include "views/state.h"

#include <math.h>

#define NO_ROW UINT32_MAX
/* Exponents that differ by less are taken for the same. */
#define SAME_EXPONENT 0.1
#define TINY_PERCENT 0.1
enum { FAR_TIMES = 100 };

static struct growth_series make_series(struct growth *g) {
    return (struct growth_series){.values =
                                      arena_alloc(&g->arena, g->size_count, sizeof(struct figure))};
}

/* Not the diff's share, which may take in a function that only one of the two profiles has: here
 * that is another algorithm for another size, and no sign of inlining. */
static struct figure share_of(struct view *v, enum side side, uint32_t function) {
    if (!view_charges_libraries(v))
        return view_compared(v, function, side).costs.self;
    struct node_list list = subject_nodes_of(v->subject, side, function);
    struct figure share = {0};
    for (size_t i = 0; i < list.count; i++) {
        struct my_sum sum = view_my_code(v, side)->nodes[list.nodes[i]];
        share = figure_sum(share, (struct figure){sum.cost, sum.estimated});
    }
    return share;
}

static void take_side(struct growth *g, size_t size, struct view *v, enum side side) {
    g->total.values[size] = v->totals[side].cost;
    g->outside.values[size] = view_outside(v, side);
    for (uint32_t function = 0; function < v->subject->functions.count; function++) {
        /* Every comparison numbers the nodes of the largest size alike. */
        struct node_list list = subject_nodes_of(v->subject, NEW, function);
        uint32_t place =
            list.count ? g->row_of_function[subject_function_of(g->view->subject, NEW, *list.nodes)]
                       : NO_ROW;
        if (place == NO_ROW)
            continue;
        const struct growth_row *row = &g->rows.items[place];
        struct costs costs = view_compared(v, function, side).costs;
        struct figure *calls = &row->calls.values[size];
        row->cost.values[size] = figure_sum(row->cost.values[size], share_of(v, side, function));
        row->inclusive.values[size] = figure_sum(row->inclusive.values[size], costs.inclusive);
        *calls = calls->value < 0 || costs.calls.value < 0 ? NO_COSTS.calls
                                                           : figure_sum(*calls, costs.calls);
    }
}

static void take_warnings(struct growth *g, size_t size, struct view *v) {
    size_t count;
    const char *const *warnings = view_warnings(v, &count);
    for (size_t i = 0; i < count; i++) {
        size_t known = g->seen_warnings.texts.count;
        if (warnings[i] != view_diff(v)->sampling_warning &&
            strings_intern(&g->seen_warnings, warnings[i], SIZE_MAX).index == known)
            VEC_PUSH(&g->warnings,
                     arena_printf(&g->arena, "From size %.15g to %.15g: %s", g->sizes[size],
                                  g->sizes[g->size_count - 1], warnings[i]));
    }
}

bool growth_add(struct growth *g, size_t size, struct view *v) {
    v->subject->expects_other_commands = true;
    take_side(g, size, v, OLD);
    take_warnings(g, size, v);
    return view_charges_libraries(v) == g->charges_libraries;
}

void growth_begin(struct growth *g, const double *sizes, size_t count, struct view *last) {
    *g = (struct growth){last, sizes, count, .charges_libraries = view_charges_libraries(last)};
    size_t functions = last->subject->functions.count;
    strings_init(&g->seen_warnings);
    g->total = make_series(g);
    g->outside = make_series(g);
    g->row_of_function = arena_alloc(&g->arena, functions, sizeof *g->row_of_function);
    for (uint32_t function = 0; function < functions; function++) {
        bool is_there = view_function(last, function).in[NEW].is_there;
        g->row_of_function[function] = is_there ? (uint32_t)g->rows.count : NO_ROW;
        if (is_there)
            VEC_PUSH(&g->rows, (struct growth_row){function, make_series(g), make_series(g),
                                                   make_series(g), .overtakes_at = NAN});
    }
    take_side(g, count - 1, last, NEW);
    growth_add(g, count - 2, last);
}

static void fit_series(const struct growth *g, struct growth_series *series) {
    double *costs = xcalloc(g->size_count, sizeof *costs);
    for (size_t i = 0; i < g->size_count; i++)
        costs[i] = (double)series->values[i].value;
    series->fit = power_fit(g->sizes, costs, g->size_count);
    free(costs);
}

static void find_growth_cause(const struct growth *g, struct growth_row *row) {
    double exponent = row->cost.fit.exponent;
    bool has_calls = true;
    for (size_t i = 0; i < g->size_count; i++)
        has_calls &= (row->calls.values[i].value > 0) == (row->cost.values[i].value > 0);
    row->each_exponent = has_calls ? exponent - row->calls.fit.exponent : NAN;
    row->cause = isnan(exponent)                               ? GROWTH_NO_CAUSE
                 : exponent <= -SAME_EXPONENT                  ? GROWTH_COSTS_LESS
                 : exponent < SAME_EXPONENT                    ? GROWTH_CONSTANT
                 : isnan(row->each_exponent)                   ? GROWTH_COSTS_MORE
                 : row->calls.fit.exponent < SAME_EXPONENT / 2 ? GROWTH_DEARER_CALLS
                 : row->each_exponent < SAME_EXPONENT / 2      ? GROWTH_MORE_CALLS
                                                               : GROWTH_BOTH;
    if (row->cause == GROWTH_CONSTANT && row->cost.fit.quality == FIT_POOR)
        row->cause = GROWTH_NO_CAUSE;
}

static double last_value(const struct growth *g, const struct growth_series *series) {
    return fmax(0, (double)series->values[g->size_count - 1].value);
}

/* A cost at the largest size, and the exponent with which it goes on from there. */
struct trend {
    double cost, exponent;
};

static struct trend trend_of(const struct growth *g, const struct growth_series *series,
                             bool is_telling) {
    enum { STEEPEST = 12 }; /* keeps a forecast within a double */
    const struct power_fit *fit = &series->fit;
    double exponent = fit->quality == FIT_POOR ? fit->last_step : fit->exponent;
    /* What is tiny and erratic, or has no exponent, is taken to keep its part of the total. */
    if (!is_telling || isnan(exponent))
        exponent = fmin(exponent, g->total.fit.last_step);
    return (struct trend){last_value(g, series), isnan(exponent) ? 0 : fmin(exponent, STEEPEST)};
}

static double trend_at(struct trend trend, double times) {
    return trend.cost * pow(times, trend.exponent);
}

/* The trends of all rows, and last that of the cost outside them. */
struct forecast {
    struct trend *trends;
    size_t count;
};

static double forecast_total(struct forecast f, double times) {
    double total = 0;
    for (size_t i = 0; i < f.count; i++)
        total += trend_at(f.trends[i], times);
    return total;
}

/* The logarithm of a trend's cost over that of all others. */
static double lead_at(struct forecast f, size_t row, double times) {
    double cost = trend_at(f.trends[row], times);
    return log(cost / (forecast_total(f, times) - cost));
}

/* Finds where each row first has half of the total, up to a million times the largest size. */
static void find_overtakers(struct growth *g, struct forecast f) {
    enum { DOUBLINGS = 20, HALVINGS = 30 };
    for (int step = 1; step <= DOUBLINGS; step++) {
        double high = exp2(step), low = high / 2, half = forecast_total(f, high) / 2;
        size_t i = 0;
        while (i < g->rows.count && trend_at(f.trends[i], high) <= half)
            i++;
        struct growth_row *row = i < g->rows.count ? &g->rows.items[i] : NULL;
        if (!row || row->leads || !isnan(row->overtakes_at) || !row->is_telling ||
            row->cost.fit.quality <= FIT_POOR)
            continue;
        /* Where two curves run side by side, the least error moves their crossing without end. */
        if (lead_at(f, i, low) > 0 ||
            lead_at(f, i, high) - lead_at(f, i, low) < SAME_EXPONENT * M_LN2)
            continue;
        for (int n = 0; n < HALVINGS; n++) {
            double middle = sqrt(low * high);
            *(lead_at(f, i, middle) > 0 ? &high : &low) = middle;
        }
        row->overtakes_at = high * g->sizes[g->size_count - 1];
    }
}

static double measured_lead(const struct growth *g, const struct growth_row *row, size_t size) {
    double cost = (double)row->cost.values[size].value;
    return log(cost / ((double)g->total.values[size].value - cost));
}

/* Of a row that leads: where it began to, if that is between two of the sizes. */
static double measured_crossing(const struct growth *g, const struct growth_row *row) {
    for (size_t i = g->size_count - 1; i--;) {
        double before = measured_lead(g, row, i), after = measured_lead(g, row, i + 1);
        if (!(before > 0))
            return g->sizes[i] * pow(g->sizes[i + 1] / g->sizes[i], before / (before - after));
    }
    return NAN;
}

static int compare_futures(const void *left, const void *right, void *subject) {
    const struct growth_row *l = left, *r = right;
    int order = COMPARE(r->far_percent, l->far_percent);
    return order ? order : subject_compare_functions(subject, l->function, r->function);
}

static void warn_of_method(struct growth *g) {
    if (g->view->totals[NEW].is_sampled)
        VEC_PUSH(&g->warnings,
                 arena_printf(&g->arena,
                              "%s is sampled, so chance moves every exponent, and most of all "
                              "those of cheap functions. 'arcprof run' counts exactly.",
                              g->view->event->name));
    if (g->size_count == 2)
        VEC_PUSH(&g->warnings,
                 "Any exponent fits two sizes, so these fits are untested. Give three or more.");
    if (g->sizes[g->size_count - 1] < 2 * g->sizes[0])
        VEC_PUSH(&g->warnings, "The largest size is less than twice the smallest, so the "
                               "exponents say little of other sizes.");
}

void growth_finish(struct growth *g) {
    struct forecast f = {xcalloc(g->rows.count + 1, sizeof *f.trends), g->rows.count + 1};
    fit_series(g, &g->total);
    fit_series(g, &g->outside);
    for (size_t i = 0; i < g->rows.count; i++) {
        struct growth_row *row = &g->rows.items[i];
        fit_series(g, &row->cost);
        fit_series(g, &row->inclusive);
        fit_series(g, &row->calls);
        find_growth_cause(g, row);
        row->percent = view_percent(g->view, NEW, row->cost.values[g->size_count - 1].value);
        row->is_telling = row->percent >= TINY_PERCENT ||
                          (row->cost.fit.quality > FIT_POOR && !g->view->totals[NEW].is_sampled);
        row->leads = row->percent > 50;
        row->overtakes_at = row->leads ? measured_crossing(g, row) : NAN;
        f.trends[i] = trend_of(g, &row->cost, row->is_telling);
    }
    f.trends[g->rows.count] = trend_of(g, &g->outside, g->outside.fit.quality > FIT_POOR);
    find_overtakers(g, f);
    double far_total = forecast_total(f, FAR_TIMES);
    for (size_t i = 0; i < g->rows.count && far_total > 0; i++)
        g->rows.items[i].far_percent = 100 * trend_at(f.trends[i], FAR_TIMES) / far_total;
    free(f.trends);
    VEC_SORT_WITH(&g->rows, compare_futures, g->view->subject);
    for (uint32_t i = 0; i < g->rows.count; i++)
        g->row_of_function[g->rows.items[i].function] = i;
    warn_of_method(g);
}

void growth_free(struct growth *g) {
    VEC_FREE(&g->rows);
    VEC_FREE(&g->warnings);
    VEC_FREE(&g->checks);
    strings_free(&g->seen_warnings);
    arena_free(&g->arena);
    *g = (struct growth){0};
}

bool growth_find_rows(const struct growth *g, const char *pattern, index_list *rows,
                      struct error *err) {
    index_list found = {0};
    size_t before = rows->count;
    view_find_compared(g->view, pattern, &found);
    for (size_t i = 0; i < found.count; i++)
        if (g->row_of_function[found.items[i]] != NO_ROW)
            VEC_PUSH(rows, g->row_of_function[found.items[i]]);
    VEC_FREE(&found);
    if (rows->count > before)
        return true;
    error_set_cause(err, "no function%s that ran at the largest size matches '%s'",
                    g->charges_libraries ? " of yours" : "", pattern);
    return error_set_remedy(err, "give a name that --all lists, with * and ? as wildcards%s",
                            g->charges_libraries ? "; --self adds library functions" : "");
}

index_list growth_leading_rows(const struct growth *g, double percent, size_t most) {
    bool *has_failed = xcalloc(g->rows.count + 1, sizeof *has_failed);
    for (size_t i = 0; i < g->checks.count; i++)
        has_failed[g->checks.items[i].row - g->rows.items] |= g->checks.items[i].failed;
    index_list rows = {0};
    for (uint32_t i = 0; i < g->rows.count; i++) {
        const struct growth_row *row = &g->rows.items[i];
        if (has_failed[i] || (rows.count < most && fmax(row->percent, row->far_percent) >= percent))
            VEC_PUSH(&rows, i);
    }
    free(has_failed);
    return rows;
}

/* The costliest line may be linear, and hide a cheaper one that is not. So each is judged at a
 * hundred times the size, unless it is so cheap that its exponent may be chance. */
struct source_line growth_line(const struct growth *g, const struct growth_row *row) {
    const double *sizes = g->sizes + g->size_count - 2;
    double least = last_value(g, &row->cost) * (g->view->totals[NEW].is_sampled ? 0.2 : 0.02);
    double steps = log(FAR_TIMES) / log(sizes[NEW] / sizes[OLD]), most = -INFINITY;
    struct listing listing = view_source(g->view, row->function);
    struct source_line best = {0};
    for (size_t i = 0; i < listing.lines.count; i++) {
        const struct line_row *line = &listing.lines.items[i];
        double old = (double)line->in[OLD].self.value, cost = (double)line->in[NEW].self.value;
        if (!line->at[NEW].line || cost <= 0)
            continue;
        double far = log(cost) + (cost >= least && old > 0 ? steps * log(cost / old) : 0);
        if (far > most) {
            most = far;
            best = line->at[NEW];
        }
    }
    listing_free(&listing);
    return best;
}

const char *growth_cause_text(enum growth_cause cause) {
    static const char *const texts[] = {[GROWTH_NO_CAUSE] = "",
                                        [GROWTH_CONSTANT] = "constant",
                                        [GROWTH_MORE_CALLS] = "more calls",
                                        [GROWTH_DEARER_CALLS] = "dearer calls",
                                        [GROWTH_BOTH] = "more and dearer calls",
                                        [GROWTH_COSTS_MORE] = "costs more",
                                        [GROWTH_COSTS_LESS] = "costs less"};
    return texts[cause];
}
