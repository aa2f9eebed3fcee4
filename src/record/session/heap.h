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

enum heap_note {
    NOTE_PLOT, /* a fact; the others are warnings */
    NOTE_RESIDENT,
    NOTE_UNKNOWN_FREES,
    NOTE_NO_ALLOCATOR,
    NOTE_FULL,
    HEAP_NOTES,
};

/* A run may have thousands of processes, so each note is of the one where it weighs most. */
struct heap_notes {
    int64_t weights[HEAP_NOTES];
    char *texts[HEAP_NOTES]; /* or NULL */
};

void heap_notes_publish(const struct heap_notes *notes, struct profile *profile);
void heap_notes_free(struct heap_notes *notes);

/* Brings p->heap.calls up to date, while the process has its code. */
void process_follow_heap(struct recorder *r, struct process *p);
void process_inherit_heap(struct recorder *r, struct process *child, struct process *parent);
void process_free_heap(struct recorder *r, struct process *p);

/* Adds what has been allocated since the last time to the threads' costs. `with_levels` adds the
 * bytes at the peak and those still live too, which must be in only one part of a sum. */
void process_harvest_heap(struct recorder *r, struct process *p, bool with_levels);
void process_drop_heap_levels(struct process *p);
