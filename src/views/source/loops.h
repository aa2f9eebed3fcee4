/* The loops of NEW: see analysis/control/loops.h for what one is. A loop's id holds for every
 * event. Library code is never charged here. */
#pragma once

#include "analysis/control/loops.h"
#include "views/functions.h"

struct loop_turns {
    struct figure entries, iterations;
    struct per_call trips; /* iterations for each entry */
};

struct loop_row {
    uint32_t id, parent; /* NO_LOOP if it is in no other loop of its holder */
    uint32_t depth;      /* how many it is in */
    /* A loop of a library's that was inlined into the user's code is at the user's line. */
    uint32_t function;
    struct source_line at;
    uint32_t holder; /* the function whose machine code it is in */
    struct loop_turns turns;
    const struct loop_copy *copies; /* these two last as long as the view */
    size_t copy_count;
    const struct loop_instruction *instructions; /* those of its self cost */
    size_t instruction_count;
};

/* Whether the profile has the counts of instructions and jumps that loops are found from. */
bool view_has_loops(const struct view *v);
struct loop_row view_loop(struct view *v, uint32_t id);
/* `self` is without inner loops and calls, and `inclusive` with both. `calls` is the entries. */
struct costs view_loop_costs(struct view *v, uint32_t id);
struct figure view_loop_self_with_inner(struct view *v, uint32_t id);
/* See view_speed(). */
double view_loop_speed(struct view *v, uint32_t id);

struct loop_table {
    index_list loops;
    struct remainder_row rest;
};

/* At most `most` of the loops that reach `percent`, and the loops around those. Each stands before
 * its inner loops, and nests go by the first of their loops in `order`. The caller frees `loops`
 * with VEC_FREE(). */
struct loop_table view_loops(struct view *v, enum row_order order, double percent, size_t most);
/* The loops in a function's machine code. The caller frees the list with VEC_FREE(). */
index_list view_loops_held_by(struct view *v, uint32_t function);

/* What a listing says of a line that has a loop, or of the instruction at a loop's head. */
struct loop_mark {
    uint32_t count; /* of different loops on the line, or of the loop's copies; 0 for no mark */
    uint32_t copy;  /* of an instruction, from 1; 0 for a line */
    /* Of the line's costliest loop, at all the call sites that it was inlined at; or of the copy.
     */
    struct loop_turns turns;
};

/* The loops on a line in some functions, of which NO_FUNCTION stands for all. `copies` is a table
 * of struct inlined_copy, or NULL for all of their code. */
struct loop_mark view_mark_line(struct view *v, const uint32_t *functions, size_t count,
                                struct source_line at, struct table *copies);
/* The mark of the instruction at `loop->copies[copy].address`. */
struct loop_mark loop_mark_copy(const struct loop_row *loop, size_t copy);
