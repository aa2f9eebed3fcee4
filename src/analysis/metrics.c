#include "analysis/metrics.h"

#include <math.h>
#include <stdio.h>

/* Old versions of Callgrind call the last level L2. */
#define FIRST_LEVEL_MISSES "I1mr D1mr D1mw"
#define LAST_LEVEL_MISSES "ILmr DLmr DLmw I2mr D2mr D2mw"
#define MISPREDICTIONS "Bcm Bim"

/* `names` are divided by spaces. */
static event_set find_events(const struct profile *p, const char *names) {
    event_set set = 0;
    while (*names) {
        char name[16];
        size_t length = strcspn(names, " ");
        snprintf(name, sizeof name, "%.*s", (int)length, names);
        int event = profile_find_event(p, name);
        set |= event < 0 ? 0 : (event_set)1 << event;
        names += length + (names[length] == ' ');
    }
    return set;
}

size_t metrics_rates(const struct profile *p, struct rate *rates) {
    static const struct {
        const char *key, *title, *misses, *accesses;
    } known[MAX_RATES] = {
        {"I1", "I1 miss", "I1mr", "Ir"},
        {"D1", "D1 miss", "D1mr D1mw", "Dr Dw"},
        {"LL", "LL miss", LAST_LEVEL_MISSES, "Ir Dr Dw"},
        {"branch", "mispredicted", MISPREDICTIONS, "Bc Bi"},
        {"wasted", "line waste", "wasted_bytes", "fetched_bytes"},
    };
    size_t count = 0;
    for (size_t i = 0; i < COUNT_OF(known); i++) {
        struct rate rate = {known[i].key, known[i].title, find_events(p, known[i].misses),
                            find_events(p, known[i].accesses)};
        if (rate.misses && rate.accesses)
            rates[count++] = rate;
    }
    return count;
}

int64_t metrics_sum(event_set events, const int64_t *costs) {
    int64_t sum = 0;
    for (; events; events &= events - 1)
        sum = saturated_sum(sum, costs[__builtin_ctzll(events)]);
    return sum;
}

bool metrics_cycle_model(const struct profile *p, struct cycle_model *model) {
    static const struct {
        const char *events;
        int price;
    } terms[] = {{FIRST_LEVEL_MISSES " " MISPREDICTIONS, 10}, {LAST_LEVEL_MISSES, 100}};
    int instructions = profile_find_event(p, "Ir");
    if (instructions < 0)
        return false;
    *model = (struct cycle_model){.formula = "Ir"};
    model->prices[instructions] = 1;
    for (size_t i = 0; i < COUNT_OF(terms); i++) {
        for (event_set set = find_events(p, terms[i].events); set; set &= set - 1) {
            int event = __builtin_ctzll(set);
            size_t length = strlen(model->formula);
            model->prices[event] = terms[i].price;
            snprintf(model->formula + length, sizeof model->formula - length, " + %d %s",
                     terms[i].price, profile_text(p, p->events[event].name));
        }
    }
    return strcmp(model->formula, "Ir") != 0;
}

bool metrics_cycles(const struct profile *p, const struct cycle_model *model, const int64_t *costs,
                    int64_t *cycles) {
    int64_t sum = 0, term;
    for (size_t event = 0; event < p->event_count; event++)
        if (__builtin_mul_overflow(costs[event], model->prices[event], &term) ||
            __builtin_add_overflow(sum, term, &sum))
            return false;
    *cycles = sum;
    return true;
}

/* Whether the new column keeps the promise of profile_finish(), that no sum of rows wraps. */
static bool cycles_fit(const struct profile *p, const struct cycle_model *model,
                       const struct table *table, size_t first) {
    uint64_t sum = 0;
    for (size_t row = 0; row < table->count && sum <= INT64_MAX; row++) {
        int64_t cycles;
        if (!metrics_cycles(p, model, table_values(table, row) + first, &cycles))
            return false;
        sum += cycles < 0 ? -(uint64_t)cycles : (uint64_t)cycles;
    }
    return sum <= INT64_MAX;
}

void metrics_add_cycles(struct profile *p) {
    const struct {
        struct table *table;
        size_t first;
    } tables[] = {{&p->self, 0}, {&p->arcs, ARC_INCLUSIVE}, {&p->stack_self, 0}};
    struct cycle_model model;
    if (profile_find_event(p, CYCLES_EVENT) >= 0 || !metrics_cycle_model(p, &model))
        return;
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        if (!cycles_fit(p, &model, tables[i].table, tables[i].first))
            return;
    int event = profile_add_event(p, CYCLES_EVENT);
    if (event < 0)
        return;
    for (int term = 0; term < event; term++) {
        if (!model.prices[term])
            continue;
        p->events[event].self = MAX(p->events[event].self, p->events[term].self);
        p->events[event].inclusive = MAX(p->events[event].inclusive, p->events[term].inclusive);
    }
    p->events[event].description = profile_string(p, "estimated cycles");
    p->events[event].formula = profile_string(p, model.formula);
    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        for (size_t row = 0; row < tables[i].table->count; row++) {
            int64_t *costs = table_values(tables[i].table, row) + tables[i].first;
            metrics_cycles(p, &model, costs, &costs[event]);
        }
    }
    for (size_t row = 0; row < p->self.count; row++)
        p->totals[event] += table_values(&p->self, row)[event];
}

/* Agresti and Coull's interval, which stays honest for few samples and for shares near 0 or 1. */
double metrics_margin(const struct event *event, int64_t cost, int64_t total) {
    if (event->self != ACCURACY_SAMPLED || event->period <= 0 || cost < 0 || cost > total)
        return -1;
    double samples = (double)total / (double)event->period + 4;
    double share = ((double)cost / (double)event->period + 2) / samples;
    return 1.96 * sqrt(share * (1 - share) / samples);
}

bool metrics_tells_speed(const struct profile *p, size_t event, int64_t time) {
    enum { LEAST_SAMPLES = 10 };
    return time / LEAST_SAMPLES >= MAX(p->events[event].period, 1);
}

double metrics_speed(const struct profile *p, const int64_t *costs) {
    int time = profile_find_event(p, "cpu_ns"), instructions = profile_find_event(p, "Ir");
    if (time < 0 || instructions < 0)
        return -1;
    if (costs[instructions] < 0 || !metrics_tells_speed(p, (size_t)time, costs[time]))
        return 0;
    return (double)costs[instructions] / (double)costs[time];
}
