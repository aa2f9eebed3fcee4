/* Follows the flow that leaves a copy through the straight code after it, with bounds on how much
 * of each edge is that flow. Any other loop, and the end of the loop around, stop it. */
#include "analysis/control/loop_copies.h"

#include "base/order/priority_queue.h"

/* A remainder is never far away, and never as long as this. */
enum { STEPS_PER_COPY = 1024, LONGEST_REMAINDER = 64 };

/* The values of a step in `reached`. */
enum { LEAST, MOST, BOUNDS };

struct handover_search {
    const struct loop_nest *nest;
    struct table copies, reached;  /* loops; steps */
    struct priority_queue waiting; /* of the steps reached, the first in the flow's order on top */
    int64_t handed[BOUNDS];
    bool has_repeats;
};

/* The copies in an outer loop that was unrolled are each an entry, and look alike. */
static bool repeats(const struct loop_nest *nest, uint32_t left, uint32_t right) {
    const struct machine_loop *l = &nest->loops.items[left], *r = &nest->loops.items[right];
    return (buckets_size(&nest->own_steps, left) == buckets_size(&nest->own_steps, right) &&
            l->passes == r->passes) ||
           (l->passes / LONGEST_REMAINDER > l->entries &&
            r->passes / LONGEST_REMAINDER > r->entries);
}

static void follow(struct handover_search *s, uint32_t copy, const struct control_edge *edge,
                   const int64_t flow[BOUNDS]) {
    const struct loop_nest *nest = s->nest;
    uint32_t around = nest->loops.items[copy].parent, loop = nest->loop_of_step[edge->to];
    int64_t *sums = s->handed;
    if (control_flow_closes_loop(nest->flow, edge))
        return;
    if (loop == around) {
        size_t known = s->reached.count;
        uint32_t row = table_intern(&s->reached, &edge->to);
        if (row == known)
            priority_queue_push(&s->waiting, -(int64_t)nest->flow->steps.items[edge->to].rank,
                                edge->to);
        sums = table_values(&s->reached, row);
    } else if (!table_find(&s->copies, &loop, &(uint32_t){0})) {
        return;
    } else if (repeats(nest, copy, loop)) {
        s->has_repeats = true;
        return;
    }
    for (size_t bound = 0; bound < BOUNDS; bound++)
        sums[bound] = saturated_sum(sums[bound], flow[bound]);
}

static void leave_copy(struct handover_search *s, uint32_t copy) {
    const struct control_flow *flow = s->nest->flow;
    for (size_t i = 0; i < buckets_size(&s->nest->own_steps, copy); i++) {
        uint32_t step = buckets_items(&s->nest->own_steps, copy)[i];
        for (size_t n = 0; n < buckets_size(&flow->edges_from, step); n++) {
            const struct control_edge *edge =
                &flow->edges.items[buckets_items(&flow->edges_from, step)[n]];
            if (!loop_nest_holds(s->nest, copy, edge->to))
                follow(s, copy, edge, (int64_t[]){edge->count, edge->count});
        }
    }
}

static void pass_step(struct handover_search *s, uint32_t copy, uint32_t step) {
    const struct control_flow *flow = s->nest->flow;
    const uint32_t *edges = buckets_items(&flow->edges_from, step);
    size_t count = buckets_size(&flow->edges_from, step);
    const int64_t *reached = table_values(&s->reached, table_intern(&s->reached, &step));
    int64_t least = reached[LEAST], most = reached[MOST], leaving = 0;
    for (size_t i = 0; i < count; i++)
        leaving = saturated_sum(leaving, flow->edges.items[edges[i]].count);
    for (size_t i = 0; i < count; i++) {
        const struct control_edge *edge = &flow->edges.items[edges[i]];
        int64_t along = MIN(most, edge->count);
        follow(s, copy, edge,
               (int64_t[]){MIN(MAX(least - (leaving - edge->count), 0), along), along});
    }
}

int64_t loop_copies_count_handovers(const struct loop_nest *nest, const uint32_t *copies,
                                    size_t count, bool *estimated) {
    struct handover_search s = {nest, .copies = table_make(sizeof *copies, 0)};
    for (size_t i = 0; i < count; i++)
        table_intern(&s.copies, &copies[i]);
    for (size_t i = 0; count > 1 && i < count; i++) {
        s.reached = table_make(sizeof(uint32_t), BOUNDS);
        s.waiting.count = 0;
        leave_copy(&s, copies[i]);
        for (size_t steps = 0; s.waiting.count && steps < STEPS_PER_COPY; steps++)
            pass_step(&s, copies[i], priority_queue_pop(&s.waiting).item);
        table_free(&s.reached);
    }
    *estimated |= s.handed[LEAST] != s.handed[MOST] || s.has_repeats;
    table_free(&s.copies);
    VEC_FREE(&s.waiting);
    return s.handed[MOST];
}
