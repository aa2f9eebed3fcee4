/* Costs by datum and moves of cache lines, on their way from a thread's block to the profile. */
#pragma once

#include "record/costs/snapshot.h"

struct cost_tables;
struct process;
struct recorded_thread;
struct recorder;

/* The key of a row of `data` in cost tables, whose values are those of a profile's `data_costs` or,
 * if it has a `size`, of its `line_moves`. */
struct data_key {
    uint64_t address;
    int64_t offset;
    uint32_t instruction; /* in the code index, or 0 */
    uint32_t datum;       /* as in the engine; but from FIRST_HEAP_ID on, a row of `heap_calls` */
    uint16_t size, is_write;
    uint32_t thread;
};

/* A call on a stack that allocated, for all processes. */
struct heap_call_key {
    uint32_t caller_plus_one, instruction;
};

/* What a thread's last harvest saw. All zero is a thread that was never harvested. */
struct data_seen {
    count_list named_accesses, heap_accesses, rows;
    count_list heap_calls; /* by the process's stack: its row of `heap_calls` plus 1, or 0 */
};

struct table data_costs_make(void);
void data_costs_move(struct table *into, struct table *from);
void data_seen_free(struct data_seen *seen);

/* Adds what the thread has counted since its last harvest. */
void data_costs_harvest(struct recorder *r, struct process *p, struct recorded_thread *thread,
                        struct table *into);
/* Adds a unit's rows to the profile that is open. */
void data_costs_publish(struct recorder *r, const struct cost_tables *tables, unit_id unit);
