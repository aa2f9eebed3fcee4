/* The loops of a holder's machine code, each within the next. A loop is a step that edges lead back
 * to, its head, and all that reaches those edges from there. It may have ways in at other steps. */
#pragma once

#include "analysis/control/control_flow.h"

#define NO_LOOP UINT32_MAX

struct machine_loop {
    uint32_t head;   /* a step */
    uint32_t parent; /* comes after its children; or NO_LOOP */
    int64_t entries;
    int64_t passes; /* the entries, and the times that control went back to the head */
    /* Control came into it by no edge: after an exception or a longjmp, which is taken for no
     * entry, or because the profile has only a part of what ran. */
    bool is_broken;
};

struct loop_nest {
    const struct control_flow *flow;
    VEC(struct machine_loop) loops;
    uint32_t *loop_of_step;   /* the innermost, or NO_LOOP */
    struct buckets own_steps; /* by loop, and in it by address: those in no inner loop */
};

/* The arrays live in the flow's arena. The caller frees `loops` with VEC_FREE(). */
struct loop_nest loop_nest_find(struct control_flow *flow);

static inline bool loop_nest_holds(const struct loop_nest *nest, uint32_t loop, uint32_t step) {
    uint32_t inner = nest->loop_of_step[step];
    while (inner < loop)
        inner = nest->loops.items[inner].parent;
    return inner == loop;
}
