/* The loops of the source, with their counts and costs. They come from the counts of instructions
 * and jumps that every recording has, so a loop that never went round is not among them.
 *
 * The copies that a compiler made of a loop, such as a vector body and its remainder, are one loop.
 * Each call site of an inlined function has loops of its own. */
#pragma once

#include "analysis/control/nest.h"
#include "analysis/filter/filter.h"

/* One of the loops of machine code that a loop of the source became. */
struct loop_copy {
    uint64_t address; /* of its head */
    int64_t entries, iterations;
};

struct loop_instruction {
    const struct place *place;
    int64_t count;
};

struct loop {
    struct site site; /* see loop_find_sites() */
    uint32_t parent;  /* the loop around it in the same holder, or NO_LOOP */
    uint32_t twins;   /* how many of the loops around it have the same site */
    /* To go on from one copy to the next is no entry. Iterations are those of all copies. */
    int64_t entries, iterations;
    bool entries_estimated, iterations_estimated;
    struct figures cost;            /* `self` is without its inner loops and its calls */
    const int64_t *self_with_inner; /* an estimate where `self` is */
    const struct loop_copy *copies; /* the one that ran the most instructions first */
    size_t copy_count;
    const struct loop_instruction *instructions; /* those of `self` */
    size_t instruction_count;
};

/* All zero is empty. */
struct loop_list {
    VEC(struct loop) loops;
    struct arena arena;
};

/* Appends the loops of a holder, as the filters of `effect` leave them. The profile has a
 * control_flow_event(). Returns false if the holder's costs were summed by line as they were read.
 */
bool loops_add_holder(struct loop_list *list, struct filter_effect *effect,
                      const struct code_rows *rows, uint32_t holder);
void loop_list_free(struct loop_list *list);
