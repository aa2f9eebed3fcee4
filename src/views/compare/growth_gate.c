/* The limits of `growth --fail-above`. */
#include "views/compare/growth.h"

#include <math.h>

/* Exponents are shown with two decimals, and what is shown as the limit passes. */
static bool check_row(struct growth *g, const struct growth_row *row, double limit,
                      bool is_inclusive) {
    const struct power_fit *fit = is_inclusive ? &row->inclusive.fit : &row->cost.fit;
    if (fit->quality == FIT_NONE)
        return false;
    bool is_last_step = fit->quality == FIT_POOR && fit->last_step > fit->exponent;
    double exponent = is_last_step ? fit->last_step : fit->exponent;
    bool failed = round(exponent * 100) / 100 > limit;
    VEC_PUSH(&g->checks,
             (struct growth_check){row, exponent, limit, is_inclusive, is_last_step, failed});
    g->failures += failed;
    return true;
}

static bool check_named(struct growth *g, const char *pattern, double limit, bool *is_named,
                        struct error *err) {
    index_list rows = {0};
    if (!growth_find_rows(g, pattern, &rows, err))
        return false;
    bool any = false;
    for (size_t i = 0; i < rows.count; i++) {
        any |= check_row(g, &g->rows.items[rows.items[i]], limit, true);
        is_named[rows.items[i]] = true;
    }
    VEC_FREE(&rows);
    if (any)
        return true;
    error_set_cause(err, "'%s' has a cost at one size at most, so its limit cannot be checked",
                    pattern);
    return error_set_remedy(err, "add larger sizes");
}

bool growth_check_limits(struct growth *g, const struct exponent_limit *limits, size_t count,
                         const char *const *functions, size_t function_count, struct error *err) {
    bool *is_named = arena_alloc(&g->arena, g->rows.count, sizeof *is_named), ok = true;
    double for_all = INFINITY;
    for (size_t i = 0; ok && i < count; i++) {
        if (limits[i].name)
            ok = check_named(g, limits[i].name, limits[i].exponent, is_named, err);
        else
            for_all = fmin(for_all, limits[i].exponent);
    }
    if (!ok || isinf(for_all))
        return ok;
    for (size_t i = 0; ok && i < function_count; i++)
        ok = check_named(g, functions[i], for_all, is_named, err);
    for (size_t i = 0; !function_count && i < g->rows.count; i++) {
        const struct growth_row *row = &g->rows.items[i];
        if (!is_named[i] && row->is_telling && !check_row(g, row, for_all, false))
            VEC_PUSH(&g->warnings,
                     arena_printf(&g->arena,
                                  "%s has a cost at the largest size alone, so no limit on its "
                                  "exponent was checked.",
                                  g->view->subject->functions.items[row->function].name));
    }
    if (!ok || g->checks.count)
        return ok;
    error_set_cause(err, "no function has a cost at two sizes, so the limit cannot be checked");
    return error_set_remedy(err, "give larger sizes");
}
