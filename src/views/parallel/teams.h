/* How NEW's threads shared their work. */
#pragma once

#include "model/teams.h"
#include "views/view.h"

/* A process that ran parallel regions. Its length stands for its time on enough cores: the serial
 * work, and that of the busiest thread of each region. */
struct process_load {
    uint32_t rank_plus_one, pid;
    int64_t threads; /* of its largest team */
    int64_t work, serial, length;
    int64_t gain; /* by how much even shares would cut the length */
};

/* A region, or the threads of one start function, in all the processes that have it. */
struct team_row {
    const struct team_key *key; /* in the process with the greatest gain */
    int64_t calls;              /* the most in one process; below 0 if unknown */
    int64_t threads;            /* 0 if they were not told apart; then only `sum` is known */
    int64_t least, mean, most, sum;
    int64_t gain; /* the busiest thread's work above the mean; below 0 if that tells nothing */
    double gain_percent; /* of that process's length; below 0 if unknown */
};

struct team_table {
    VEC(struct team_row) teams;         /* the greatest gain first */
    VEC(struct process_load) processes; /* the longest first */
};

/* Empty if the view is narrowed, since teams tell of the whole. */
struct team_table view_teams(struct view *v);
void team_table_free(struct team_table *table);
