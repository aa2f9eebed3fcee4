/* How often control went from each instruction of a holder to each other one. The counts of
 * instructions and of jumps settle that exactly. */
#pragma once

#include "analysis/graph/code_rows.h"

/* A step is one instruction that ran. */
struct control_step {
    const struct place *place;
    inline_id frame; /* code that the compiler merged has no line, and takes its neighbour's */
    int64_t count;
    int64_t called; /* the part of `count` that started the function */
    uint32_t rank;  /* its place in `order` */
    bool branches, calls;
    bool
        is_stranded; /* no way leads here from a call: an exception or a longjmp landed before it */
};

struct control_edge {
    uint32_t from, to; /* steps */
    int64_t count;
};

struct control_flow {
    VEC(struct control_step) steps; /* the instructions that ran, by address */
    VEC(struct control_edge) edges;
    struct buckets edges_from, edges_to; /* by step */
    uint32_t *order; /* steps in reverse postorder: only an edge that closes a loop leads back */
    struct arena arena;
};

/* The event that counts instructions; -1 unless the profile has it by address, and has jumps. */
int control_flow_event(const struct profile *p);
/* Whether the "call" is a jump to the start of the caller's `.cold` piece, and so an edge here. */
bool control_flow_has_arc(const struct analysis *a, const struct arc_key *arc);

struct control_flow control_flow_build(const struct analysis *a, const struct code_rows *rows,
                                       uint32_t holder, size_t event);
void control_flow_free(struct control_flow *flow);
/* NULL if the instruction did not run. */
struct control_step *control_flow_find(const struct control_flow *flow, uint64_t address);

static inline bool control_flow_closes_loop(const struct control_flow *flow,
                                            const struct control_edge *edge) {
    return flow->steps.items[edge->to].rank <= flow->steps.items[edge->from].rank;
}

/* These rely on parents coming before their children. */
static inline bool frame_lies_in(const struct profile *p, inline_id frame, inline_id outer) {
    while (frame.index > outer.index)
        frame = profile_inline(p, frame)->parent;
    return frame.index == outer.index;
}

static inline inline_id frame_in_common(const struct profile *p, inline_id left, inline_id right) {
    while (left.index != right.index) {
        inline_id *deeper = left.index > right.index ? &left : &right;
        *deeper = profile_inline(p, *deeper)->parent;
    }
    return left;
}

/* The line that makes the inlined call which `site` lies in. */
static inline struct site site_outward(const struct profile *p, struct site site) {
    const struct inline_frame *call = profile_inline(p, site.frame);
    return (struct site){site.func, call->parent, call->call_file, call->call_line, {0}};
}

/* The line of the function at `frame` that a step within it belongs to. */
static inline struct site control_step_site(const struct profile *p,
                                            const struct control_step *step, inline_id frame) {
    struct site site = {step->place->func, step->frame, step->place->file, step->place->line, {0}};
    while (site.frame.index > frame.index)
        site = site_outward(p, site);
    return site;
}
