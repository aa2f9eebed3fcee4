#include "render/amount.h"

#include <math.h>

/* With three digits, in the largest unit that keeps the number at 1 or more. */
static struct number_text in_units(int64_t amount, const char *const *units, double step) {
    double value = (double)amount;
    size_t unit = 0;
    for (; fabs(value) >= 999.5 && units[unit + 1]; unit++)
        value /= step;
    int decimals = !unit || fabs(value) >= 99.95 ? 0 : fabs(value) >= 9.995 ? 1 : 2;
    struct number_text result = {"0"};
    if (amount)
        snprintf(result.text, sizeof result.text, "%.*f %s", decimals, value, units[unit]);
    return result;
}

struct number_text amount_text(enum event_unit unit, int64_t value) {
    static const char *const times[] = {"ns", "us", "ms", "s", NULL};
    static const char *const sizes[] = {"B", "KiB", "MiB", "GiB", "TiB", NULL};
    return unit == UNIT_NANOSECONDS ? in_units(value, times, 1000)
           : unit == UNIT_BYTES     ? in_units(value, sizes, 1024)
                                    : text_grouped(value);
}

struct number_text change_text(double percent) {
    struct number_text result = {"new"};
    if (isinf(percent))
        return result;
    int decimals = 2;
    while (percent && decimals < 9 && fabs(percent) * pow(10, decimals) < 1)
        decimals++;
    snprintf(result.text, sizeof result.text, percent ? "%+.*f%%" : "%.*f%%", decimals, percent);
    return result;
}
