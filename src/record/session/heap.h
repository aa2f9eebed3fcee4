/* Reads a process's ledger of its heap (protocol/heap.h), and turns it into costs. A block is a
 * self cost of the instruction that called the allocator, and of the thread that did. */
#pragma once

#include "record/costs/costs.h"

struct process;
struct recorder;

struct heap_call {
    uint32_t parent; /* 0 for a thread */
    uint32_t arc;    /* in the code index; 0 for a thread */
    uint32_t thread; /* its number */
};

struct process_heap {
    VEC(struct heap_call) calls; /* by stack */
    VEC(int64_t) seen;           /* by stack: the HEAP_FLOWS that earlier parts have taken */
    bool has_own_stacks;         /* rather than a copy of all that its parent had */
};

/* The process with the highest peak, for the plot. */
struct heap_plot {
    int64_t peak_bytes;
    char *text; /* as the fact heap_plot has it; NULL if there is none */
};

/* Brings p->heap.calls up to date, while the process has its code. */
void process_follow_heap(struct recorder *r, struct process *p);
void process_inherit_heap(struct recorder *r, struct process *child, struct process *parent);
void process_free_heap(struct recorder *r, struct process *p);

/* Adds what has been allocated since the last time to the threads' costs. `with_levels` adds the
 * bytes at the peak and those still live too, which must be in only one part of a sum. */
void process_harvest_heap(struct recorder *r, struct process *p, bool with_levels);
void process_drop_heap_levels(struct process *p);
