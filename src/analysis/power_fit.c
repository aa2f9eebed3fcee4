#include "analysis/power_fit.h"

#include "base/alloc.h"

#include <math.h>

struct log_point {
    double x, y;
};

static double slope_between(const struct log_point *two) {
    return (two[1].y - two[0].y) / (two[1].x - two[0].x);
}

static struct power_fit fit_line(const struct log_point *points, size_t count, double largest) {
    struct log_point mean = {0};
    for (size_t i = 0; i < count; i++) {
        mean.x += points[i].x / (double)count;
        mean.y += points[i].y / (double)count;
    }
    double xx = 0, xy = 0, worst = 0;
    for (size_t i = 0; i < count; i++) {
        xx += (points[i].x - mean.x) * (points[i].x - mean.x);
        xy += (points[i].x - mean.x) * (points[i].y - points[0].y); /* 0 for a constant cost */
    }
    double slope = xy / xx;
    for (size_t i = 0; i < count; i++)
        worst = fmax(worst, fabs(points[i].y - mean.y - slope * (points[i].x - mean.x)));
    return (struct power_fit){.exponent = slope,
                              .at_largest = exp(mean.y + slope * (log(largest) - mean.x)),
                              .miss = 100 * expm1(worst),
                              .first_step = slope_between(points),
                              .last_step = slope_between(points + count - 2)};
}

struct power_fit power_fit(const double *sizes, const double *costs, size_t count) {
    VEC(struct log_point) points = {0};
    for (size_t i = 0; i < count; i++)
        if (costs[i] > 0)
            VEC_PUSH(&points, (struct log_point){log(sizes[i]), log(costs[i])});
    struct power_fit fit = {FIT_NONE, NAN, NAN, NAN, NAN, NAN};
    if (points.count >= 2) {
        fit = fit_line(points.items, points.count, sizes[count - 1]);
        fit.quality = points.count < count || fit.miss > POOR_FIT_PERCENT ? FIT_POOR
                      : count == 2                                        ? FIT_UNTESTED
                                                                          : FIT_GOOD;
    }
    VEC_FREE(&points);
    return fit;
}

const char *fit_quality_text(enum fit_quality quality) {
    static const char *const texts[] = {
        [FIT_NONE] = "none", [FIT_POOR] = "poor", [FIT_UNTESTED] = "untested", [FIT_GOOD] = "good"};
    return texts[quality];
}
