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

struct number_text mean_text(enum event_unit unit, double value) {
    struct number_text result;
    if (unit != UNIT_COUNT || fabs(value) >= 1000 || value == round(value))
        return amount_text(unit, llround(fmin(fmax(value, -0x1p62), 0x1p62)));
    snprintf(result.text, sizeof result.text, fabs(value) < 1 ? "%.2g" : "%.2f", value);
    return result;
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

struct number_text trips_text(struct per_call trips) {
    struct number_text result;
    const char *mark = trips.estimated ? "~" : "";
    if (trips.value < 100 && trips.value != (double)trips.rounded)
        snprintf(result.text, sizeof result.text, "%s%.1f", mark, trips.value);
    else
        snprintf(result.text, sizeof result.text, "%s%.30s", mark,
                 text_grouped(trips.rounded).text);
    return result;
}

static const char *count_text(struct arena *arena, struct figure count, const char *one,
                              const char *many) {
    return arena_printf(arena, "%s%s %s", count.estimated ? "~" : "",
                        text_grouped(count.value).text, count.value == 1 ? one : many);
}

const char *loop_mark_text(struct arena *arena, struct loop_mark mark) {
    if (!mark.count)
        return NULL;
    const char *what = mark.count == 1 ? "loop"
                       : mark.copy
                           ? arena_printf(arena, "loop, copy %u of %u", mark.copy, mark.count)
                           : arena_printf(arena, "costliest of %u loops", mark.count);
    const char *each = mark.turns.entries.value > 1
                           ? arena_printf(arena, ", %s each", trips_text(mark.turns.trips).text)
                           : "";
    return arena_printf(arena, "%s: %s, %s%s", what,
                        count_text(arena, mark.turns.entries, "entry", "entries"),
                        count_text(arena, mark.turns.iterations, "iteration", "iterations"), each);
}

const char *waste_text(struct arena *arena, struct waste waste) {
    if (!waste.fetched_bytes)
        return NULL;
    const char *mark = waste.estimated ? "~" : "";
    return arena_printf(arena, "wastes %s%.0f%% of each cache line that it fetches: %s of %s%s",
                        mark, waste.percent, amount_text(UNIT_BYTES, waste.wasted_bytes).text, mark,
                        amount_text(UNIT_BYTES, waste.fetched_bytes).text);
}
