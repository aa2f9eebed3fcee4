/* The steps that have anything to count in one context. A large function has thousands of steps
 * and may have thousands of contexts, each of which ran only a few of them. */
#pragma once

#include "record/costs/snapshot.h"

#define NO_EDGE SIZE_MAX

/* Good for one snapshot with contexts. Steps are named by their position in their bank. */
struct agenda {
    const struct snapshot *s;
    size_t call_width;
    uint32_t *child_edges; /* by fragment: its EDGE_CHILD */
    struct owners *owners_by_func;
    VEC(uint32_t) owners; /* by a func's counter: its step plus 1 */
    VEC(uint64_t) due;    /* a bit for each step of the bank */
};

/* `call_width` is the number of an arc's counters. */
struct agenda agenda_make(const struct snapshot *s, const struct code *code, size_t call_width);
void agenda_free(struct agenda *a);

/* Starts on a bank, with the steps whose counters are not zero. */
void agenda_open(struct agenda *a, const struct bank *bank);
/* Takes the last step that is due, or returns NO_EDGE. */
size_t agenda_take(struct agenda *a);
/* Makes due the step that leads to a fragment which has a parent. */
void agenda_add_child(struct agenda *a, uint32_t fragment);
