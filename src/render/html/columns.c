#include "render/html/columns.h"

#include "render/amount.h"
#include "views/functions.h"

#include <assert.h>
#include <math.h>

enum { SELF_IS_ESTIMATE = 1, TOTAL_IS_ESTIMATE = 2, CALLS_IS_ESTIMATE = 4, IS_ABSENT = 8 };
enum { MEAN_IS_KNOWN = 1, MEAN_IS_ESTIMATE = 2 };

struct cost_names {
    const char *self, *total, *calls, *marks;
};

static const struct cost_names new_names = {"self", "total", "calls", "marks"};
static const struct cost_names old_names = {"oldself", "oldtotal", "oldcalls", "oldmarks"};
static const struct cost_names change_names = {"changeself", "changetotal", "changecalls",
                                               "changemarks"};

/* A mean is the cost of a call, or the misses of a hundred accesses. */
struct mean_names {
    const char *value[SIDES], *marks[SIDES];
};

#define MEAN_NAMES(name)                                                                           \
    {                                                                                              \
        {[OLD] = "old" name, [NEW] = (name)}, {                                                    \
            [OLD] = "old" name "marks", [NEW] = name "marks"                                       \
        }                                                                                          \
    }

static const struct mean_names per_call_names = MEAN_NAMES("each");
static const struct mean_names rate_names[] = {MEAN_NAMES("rate0"), MEAN_NAMES("rate1"),
                                               MEAN_NAMES("rate2"), MEAN_NAMES("rate3"),
                                               MEAN_NAMES("rate4")};
static_assert(COUNT_OF(rate_names) == MAX_RATES, "each rate needs its columns");

void columns_put(struct columns *table, const char *name, double value) {
    if (!table->count)
        VEC_PUSH(&table->names, name);
    VEC_PUSH(&table->cells, value);
}

static void put_side(struct columns *table, const struct cost_names *names,
                     const struct costs *costs) {
    columns_put(table, names->self, (double)costs->self.value);
    columns_put(table, names->total, (double)costs->inclusive.value);
    columns_put(table, names->calls, (double)costs->calls.value);
    columns_put(table, names->marks,
                costs->self.estimated * SELF_IS_ESTIMATE +
                    costs->inclusive.estimated * TOTAL_IS_ESTIMATE +
                    costs->calls.estimated * CALLS_IS_ESTIMATE + !costs->is_there * IS_ABSENT);
}

void columns_put_new_costs(struct columns *table, const struct costs *costs) {
    put_side(table, &new_names, costs);
}

void columns_put_costs(struct columns *table, const struct view *v, const struct costs *in) {
    put_side(table, &new_names, &in[NEW]);
    if (!subject_is_comparison(v->subject))
        return;
    struct costs change = costs_change(in);
    put_side(table, &old_names, &in[OLD]);
    put_side(table, &change_names, &change);
}

static void put_mean(struct columns *table, const struct mean_names *names, enum side side,
                     struct per_call mean) {
    columns_put(table, names->value[side], mean.value);
    columns_put(table, names->marks[side],
                mean.is_known * MEAN_IS_KNOWN + mean.estimated * MEAN_IS_ESTIMATE);
}

void columns_put_per_call(struct columns *table, enum side side, struct per_call mean) {
    /* The page shows one decimal of a small mean, and none of a large one. */
    mean.value = fabs(mean.value) < 100 ? mean.value : (double)mean.rounded;
    put_mean(table, &per_call_names, side, mean);
}

static struct per_call mean_of_rate(const struct rate_row *rate) {
    return (struct per_call){rate->percent >= 0, rate->estimated, .value = rate->percent};
}

void columns_put_rates(struct columns *table, struct view *v, uint32_t function) {
    struct rate_row rates[MAX_RATES], old[MAX_RATES];
    size_t count = view_rates(v, NEW, function, rates);
    size_t old_count = subject_is_comparison(v->subject) ? view_rates(v, OLD, function, old) : 0;
    for (size_t i = 0; i < count; i++) {
        put_mean(table, &rate_names[i], NEW, mean_of_rate(&rates[i]));
        for (size_t k = 0; k < old_count; k++)
            if (strcmp(old[k].key, rates[i].key) == 0)
                put_mean(table, &rate_names[i], OLD, mean_of_rate(&old[k]));
    }
}

uint32_t columns_end_row(struct columns *table) {
    assert(table->cells.count == (table->count + 1) * table->names.count);
    return table->count++;
}

static double *cell(const struct columns *table, size_t row, size_t column) {
    return &table->cells.items[row * table->names.count + column];
}

void columns_set(struct columns *table, uint32_t row, const char *name, double value) {
    for (size_t column = 0; column < table->names.count; column++)
        if (strcmp(table->names.items[column], name) == 0)
            *cell(table, row, column) = value;
}

static void write_number(struct json *json, double value) {
    if (fabs(value) < 0x1p62 && value == trunc(value))
        json_int(json, NULL, (int64_t)value);
    else
        json_double(json, NULL, value);
}

/* The zeros that end a column are left out. */
void columns_finish(struct columns *table, struct json *json, const char *key) {
    json_begin_object(json, key);
    json_int(json, "count", table->count);
    json_begin_object(json, "columns");
    for (size_t column = 0; column < table->names.count; column++) {
        size_t count = table->count;
        while (count && *cell(table, count - 1, column) == 0)
            count--;
        json_begin_array(json, table->names.items[column]);
        for (size_t row = 0; row < count; row++)
            write_number(json, *cell(table, row, column));
        json_end_array(json);
    }
    json_end_object(json);
    json_end_object(json);
    VEC_FREE(&table->names);
    VEC_FREE(&table->cells);
}

void columns_put_loop(struct columns *table, loop_mark_list *marks, struct loop_mark mark) {
    if (mark.count)
        VEC_PUSH(marks, mark);
    columns_put(table, "loop", mark.count ? (double)marks->count : 0);
}

void columns_finish_loops(loop_mark_list *marks, struct json *json) {
    struct arena arena = {0};
    json_begin_array(json, "loopTexts");
    for (size_t i = 0; i < marks->count; i++)
        json_string(json, NULL, loop_mark_text(&arena, marks->items[i]));
    json_end_array(json);
    arena_free(&arena);
    VEC_FREE(marks);
}
