/* The costs of the threads and parts that have ended, in a run that makes one profile. So that
 * memory follows the code that ran and not the length of the run, only so many are kept apart; the
 * rest are summed by program. */
#pragma once

#include "record/session/recorder.h"

enum {
    RUN_COSTS_MAX_UNITS = 256,
    RUN_COSTS_MAX_ROWS = 1000 * 1000,
    RUN_COSTS_MAX_PROGRAMS = 256,
};

struct unit_costs {
    struct unit unit; /* but for its strings */
    char *command, *trigger;
    char thread_name[sizeof((struct thread_costs *)0)->name];
    bool is_sum;
    struct cost_tables tables;
    struct counter_sum sum; /* of a sum */
};

struct run_costs {
    VEC(struct unit_costs) units;
    size_t rows, sums;
    struct strings programs; /* that were met, by name */
    uint64_t summed_processes, summed_parts;
    bool has_summed_threads;
};

void run_costs_init(struct run_costs *a);
/* Once one process of a program has been summed, so are all later ones but the root. */
struct counter_sum *run_costs_sum_for(const struct run_costs *a, const struct process *p);
/* Moves in the costs that the part closes. */
void run_costs_add_part(struct run_costs *a, struct recorder *r, struct process *p,
                        const struct part *part);
/* Adds copies of them to the profile that is open. */
void run_costs_publish_part(struct recorder *r, struct process *p, const struct part *part,
                            int rank);
/* Adds all of it to the profile that is open, with a warning on what was summed. With `empties`,
 * each unit's tables are freed as soon as they are in. */
void run_costs_publish(struct run_costs *a, struct recorder *r, int rank, bool empties);
