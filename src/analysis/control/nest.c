/* Heads are taken from the last in reverse postorder to the first, and so from the inside out. The
 * search goes backwards from the edges that close the loop. It takes an inner loop in one stride,
 * and goes on from the edges that enter that. */
#include "analysis/control/nest.h"

#include "analysis/control/shared_head.h"

struct nest_finder {
    const struct control_flow *flow;
    struct loop_nest nest;
    uint32_t *outermost; /* by loop: one further out, or itself if none is known yet */
    index_list *ways_in; /* by loop: edges; kept until an outer loop takes them over */
    index_list waiting;  /* edges into the loop at hand, whose sources are yet to be placed */
};

static uint32_t outermost_of(struct nest_finder *f, uint32_t loop) {
    while (f->outermost[loop] != loop)
        loop = f->outermost[loop] = f->outermost[f->outermost[loop]];
    return loop;
}

static int64_t sum_edges(const struct control_flow *flow, const struct buckets *edges,
                         uint32_t step) {
    int64_t sum = 0;
    for (size_t i = 0; i < buckets_size(edges, step); i++)
        sum = saturated_sum(sum, flow->edges.items[buckets_items(edges, step)[i]].count);
    return sum;
}

/* Less may leave a step than came, as a call need not return. */
static bool leaves_too_often(const struct control_flow *flow, uint32_t index) {
    const struct control_step *step = &flow->steps.items[index];
    return sum_edges(flow, &flow->edges_from, index) >
           MIN(step->count, saturated_sum(sum_edges(flow, &flow->edges_to, index), step->called));
}

static void take_step(struct nest_finder *f, uint32_t loop, uint32_t step) {
    uint32_t known = f->nest.loop_of_step[step];
    if (known == NO_LOOP) {
        f->nest.loop_of_step[step] = loop;
        for (size_t i = 0; i < buckets_size(&f->flow->edges_to, step); i++)
            VEC_PUSH(&f->waiting, buckets_items(&f->flow->edges_to, step)[i]);
        return;
    }
    uint32_t inner = outermost_of(f, known);
    if (inner == loop)
        return;
    f->outermost[inner] = f->nest.loops.items[inner].parent = loop;
    for (size_t i = 0; i < f->ways_in[inner].count; i++)
        VEC_PUSH(&f->waiting, f->ways_in[inner].items[i]);
    VEC_FREE(&f->ways_in[inner]);
}

/* If only one of the edges back to the head is this loop's, that is `closing`. */
static void add_loop(struct nest_finder *f, uint32_t head, const struct control_edge *closing) {
    const struct control_step *steps = f->flow->steps.items;
    uint32_t index = (uint32_t)f->nest.loops.count;
    struct machine_loop loop = {head, NO_LOOP, steps[head].called, steps[head].called,
                                steps[head].is_stranded};
    f->outermost[index] = index;
    take_step(f, index, head);
    while (f->waiting.count) {
        uint32_t number = f->waiting.items[--f->waiting.count];
        const struct control_edge *edge = &f->flow->edges.items[number];
        bool is_inside = steps[edge->from].rank >= steps[head].rank &&
                         (!closing || edge->to != head || edge == closing);
        bool resumes = steps[edge->from].is_stranded && !steps[head].is_stranded;
        bool enters = !is_inside && !resumes;
        if (is_inside)
            take_step(f, index, edge->from);
        else
            VEC_PUSH(&f->ways_in[index], number);
        loop.is_broken |= resumes;
        loop.entries = saturated_sum(loop.entries, enters ? edge->count : 0);
        loop.passes = saturated_sum(loop.passes, enters || edge->to == head ? edge->count : 0);
    }
    VEC_PUSH(&f->nest.loops, loop);
}

/* Callgrind has a `rep` instruction jump to itself, and nobody calls that a loop. */
static bool is_head(const struct control_flow *flow, uint32_t step) {
    for (size_t i = 0; i < buckets_size(&flow->edges_to, step); i++) {
        const struct control_edge *edge =
            &flow->edges.items[buckets_items(&flow->edges_to, step)[i]];
        if (edge->from != step && control_flow_closes_loop(flow, edge))
            return true;
    }
    return false;
}

static void list_own_steps(struct control_flow *flow, struct loop_nest *nest) {
    nest->own_steps = buckets_make(&flow->arena, nest->loop_of_step, sizeof(uint32_t),
                                   flow->steps.count, nest->loops.count);
}

struct loop_nest loop_nest_find(struct control_flow *flow) {
    size_t count = flow->steps.count;
    struct nest_finder f = {
        flow,
        {flow, .loop_of_step = arena_alloc(&flow->arena, count, sizeof(uint32_t))},
        .outermost = arena_alloc(&flow->arena, 2 * count, sizeof *f.outermost),
        .ways_in = arena_alloc(&flow->arena, 2 * count, sizeof *f.ways_in)};
    for (size_t step = 0; step < count; step++)
        f.nest.loop_of_step[step] = NO_LOOP;
    uint32_t *seen = arena_alloc(&flow->arena, count, sizeof *seen);
    for (size_t rank = count; rank--;) {
        uint32_t head = flow->order[rank];
        if (!is_head(flow, head))
            continue;
        const struct control_edge *inner = shared_head_find_inner(flow, head, seen);
        if (inner)
            add_loop(&f, head, inner);
        add_loop(&f, head, NULL);
    }
    for (size_t loop = 0; loop < f.nest.loops.count; loop++)
        VEC_FREE(&f.ways_in[loop]);
    VEC_FREE(&f.waiting);
    for (uint32_t step = 0; step < count; step++)
        if (f.nest.loop_of_step[step] != NO_LOOP && leaves_too_often(flow, step))
            f.nest.loops.items[f.nest.loop_of_step[step]].is_broken = true;
    list_own_steps(flow, &f.nest);
    for (uint32_t loop = 0; loop < f.nest.loops.count; loop++)
        shared_head_turn_round(&f.nest, loop, seen);
    list_own_steps(flow, &f.nest);
    return f.nest;
}
