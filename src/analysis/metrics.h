/* Figures that are worked out from events: miss rates, estimated cycles, sampling error. */
#pragma once

#include "analysis/analysis.h"

#define CYCLES_EVENT "CEst"

/* Some events over some others. */
struct rate {
    const char *key, *title;
    event_set misses, accesses;
};

enum { MAX_RATES = 5 };

/* Fills `rates` with those that the profile has the events for, and returns how many. */
size_t metrics_rates(const struct profile *p, struct rate *rates);
/* The sum of some events' costs. It stops at the largest value. */
int64_t metrics_sum(event_set events, const int64_t *costs);

enum { FORMULA_SIZE = 160 };

/* Instructions, plus a fixed price for each simulated miss and misprediction. */
struct cycle_model {
    int64_t prices[PROFILE_MAX_EVENTS];
    char formula[FORMULA_SIZE];
};

/* False if the profile has nothing but instructions to go by. */
bool metrics_cycle_model(const struct profile *p, struct cycle_model *model);
/* False if the result passes 64 bits. */
bool metrics_cycles(const struct profile *p, const struct cycle_model *model, const int64_t *costs,
                    int64_t *cycles);
/* Adds CYCLES_EVENT to a finished profile, if there is a model, room, and no such event yet. */
void metrics_add_cycles(struct profile *p);

/* Half the width of the 95% confidence interval of a sampled cost's share of `total`, as a
 * fraction; or -1 if the event is not sampled. */
double metrics_margin(const struct event *event, int64_t cost, int64_t total);
/* Instructions a nanosecond; 0 where there are too few samples to say, and -1 if the profile does
 * not have both events. */
double metrics_speed(const struct profile *p, const int64_t *costs);
/* Whether so much of an event of time has enough samples to divide by. */
bool metrics_tells_speed(const struct profile *p, size_t event, int64_t time);
