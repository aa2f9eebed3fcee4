/* Costs beside the machine code of NEW. */
#pragma once

#include "views/source/loops.h"

/* A function and its line that an instruction is a part of. */
struct code_level {
    uint32_t function;
    struct source_line at;
};

struct code_call {
    uint32_t callee;
    struct costs costs; /* inclusive cost and calls */
};

struct code_row {
    uint64_t address;
    const char *text; /* "?" if the code is not at hand */
    struct figure self;
    bool is_hot;    /* with its calls it has a fiftieth of the cost of the hottest row */
    bool is_idle;   /* it has no cost, and only bridges a short gap; it has no levels */
    bool after_gap; /* it does not follow straight on the row before */
    uint32_t first_level, level_count; /* in `levels`: the innermost inlined function first */
    uint32_t first_call, call_count;   /* in `calls`, the costliest first */

    /* A jump's target, the most usual of an indirect one; 0 for other instructions. */
    uint64_t target;
    bool is_conditional;
    int64_t executed, taken; /* of a jump; below 0 if the profile does not tell */
    struct loop_mark loop;   /* of the loop whose head this is */
};

struct code_listing {
    uint32_t function;
    VEC(struct code_row) rows; /* by address; none if the profile has no costs by instruction */
    VEC(struct code_level) levels;
    VEC(struct code_call) calls;
    size_t hottest;      /* of `rows`: the one to open on, if there are any */
    const char *missing; /* a sentence that says why there is no text; NULL if there is */
    struct arena arena;
};

/* Whether NEW has costs by instruction. */
bool view_has_code(const struct view *v);
/* The functions whose machine code holds code of `function`, the one with most of its cost first:
 * itself, unless it is inlined. The caller frees the list with VEC_FREE(). */
index_list view_code_holders(struct view *v, uint32_t function);
/* Those that hold any of `functions`, or with NULL all whose code reaches `percent`: the user's
 * first, and then by the cost of their code. */
index_list view_costly_code(struct view *v, const index_list *functions, double percent);
/* The instructions of a function that has code of its own. With a NULL `machine` they have no text
 * and none is idle, which is quicker for a caller that has those from another view. */
struct code_listing view_code(struct view *v, uint32_t function,
                              const struct machine_code *machine);
/* By the cost of an instruction with its costliest call. */
bool code_is_hotter(const struct code_listing *code, const struct code_row *row,
                    const struct code_row *than);
/* How often a jump that was executed was taken. It rounds to 100.0 only if that was always. */
double code_taken_percent(const struct code_row *row);
void code_free(struct code_listing *code);
