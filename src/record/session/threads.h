/* Taking the counts of a process's threads. */
#pragma once

#include "record/session/process.h"

struct recorded_thread *process_find_thread(struct process *p, uint64_t block);
/* Under which its costs are kept. */
uint32_t process_thread_number(const struct recorder *r, const struct recorded_thread *thread);
struct thread_costs *process_costs(const struct recorder *r, struct process *p, uint32_t number);
/* Adds what a thread has counted to its costs, and leaves its snapshot in r->snapshot. */
void process_harvest_thread(struct recorder *r, struct process *p, struct recorded_thread *thread,
                            bool is_last);
/* Takes all counts and forgets the code. Calls `let_go` as soon as the counters have been copied.
 */
void process_recycle(struct recorder *r, struct process *p, void (*let_go)(struct process *p));
/* Takes the entries of a thread's context table, and calls `let_go` likewise. */
void process_flush_thread(struct recorder *r, struct process *p, struct recorded_thread *thread,
                          void (*let_go)(struct process *p));
void process_take_last_counts(struct recorder *r, struct process *p,
                              struct recorded_thread *thread);
/* The same for one that has ended, and forgets it. */
void process_close_thread(struct recorder *r, struct process *p, struct recorded_thread *thread);
/* `arcs` are those of a record_thread_origin. */
void process_note_origin(struct recorder *r, struct process *p,
                         const struct recorded_thread *thread, const uint32_t *arcs);
