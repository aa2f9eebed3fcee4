#include "analysis/control/shared_head.h"

struct line_search {
    const struct control_flow *flow;
    uint32_t head, *seen;
    const struct control_step *test; /* of what may be the inner loop */
};

static bool lies_above_test(const struct line_search *s, const struct control_step *step) {
    return step->frame.index == s->test->frame.index &&
           step->place->file.index == s->test->place->file.index && step->place->line &&
           step->place->line < s->test->place->line;
}

/* Looks at the steps that lead from the head to `last`, and have not been seen from this head. */
static bool finds_line_above(const struct line_search *s, uint32_t last, bool must_branch) {
    const struct control_flow *flow = s->flow;
    index_list waiting = {0};
    bool is_found = false;
    VEC_PUSH(&waiting, last);
    while (waiting.count && !is_found) {
        uint32_t index = waiting.items[--waiting.count];
        const struct control_step *step = &flow->steps.items[index];
        if (s->seen[index] == s->head + 1 || step->rank < flow->steps.items[s->head].rank)
            continue;
        s->seen[index] = s->head + 1;
        is_found = lies_above_test(s, step) && (step->branches || !must_branch);
        for (size_t i = 0; index != s->head && i < buckets_size(&flow->edges_to, index); i++)
            VEC_PUSH(&waiting, flow->edges.items[buckets_items(&flow->edges_to, index)[i]].from);
    }
    VEC_FREE(&waiting);
    return is_found;
}

/* The busiest way back is the inner loop's if nothing on it stands above its test in the source,
 * while another way back has a test that does. */
const struct control_edge *shared_head_find_inner(const struct control_flow *flow, uint32_t head,
                                                  uint32_t *seen) {
    const uint32_t *edges = buckets_items(&flow->edges_to, head);
    size_t count = buckets_size(&flow->edges_to, head), ways_back = 0;
    const struct control_edge *busiest = NULL;
    for (size_t i = 0; i < count; i++) {
        const struct control_edge *edge = &flow->edges.items[edges[i]];
        if (!control_flow_closes_loop(flow, edge))
            continue;
        ways_back++;
        busiest = busiest && busiest->count >= edge->count ? busiest : edge;
    }
    if (ways_back < 2)
        return NULL;
    struct line_search s = {flow, head, seen, &flow->steps.items[busiest->from]};
    if (!s.test->branches || finds_line_above(&s, busiest->from, false))
        return NULL;
    for (size_t i = 0; i < count; i++)
        if (finds_line_above(&s, flow->edges.items[edges[i]].from, true))
            return busiest;
    return NULL;
}

/* The one step that leads back to the loop's head; or NULL. */
static const struct control_step *find_only_way_back(const struct loop_nest *nest, uint32_t loop) {
    const struct control_flow *flow = nest->flow;
    const struct control_step *test = NULL;
    uint32_t head = nest->loops.items[loop].head;
    for (size_t i = 0; i < buckets_size(&flow->edges_to, head); i++) {
        const struct control_edge *edge =
            &flow->edges.items[buckets_items(&flow->edges_to, head)[i]];
        if (control_flow_closes_loop(flow, edge) && test)
            return NULL;
        test = control_flow_closes_loop(flow, edge) ? &flow->steps.items[edge->from] : test;
    }
    return test;
}

/* Whether the parent's own steps are a straight body under `test`, and the loop has a test above
 * that, which is not on the way to it. Marks that way as seen. */
static bool is_inside_out(const struct loop_nest *nest, uint32_t loop,
                          const struct line_search *s) {
    const struct control_step *steps = nest->flow->steps.items;
    uint32_t parent = nest->loops.items[loop].parent;
    for (size_t i = 0; i < buckets_size(&nest->own_steps, parent); i++) {
        const struct control_step *step = &steps[buckets_items(&nest->own_steps, parent)[i]];
        if (step->branches || lies_above_test(s, step))
            return false;
    }
    bool has_test_above = false;
    for (size_t i = 0; i < buckets_size(&nest->own_steps, loop); i++) {
        uint32_t step = buckets_items(&nest->own_steps, loop)[i];
        has_test_above |= steps[step].branches && lies_above_test(s, &steps[step]);
        s->seen[step] = 0;
    }
    if (!has_test_above || finds_line_above(s, (uint32_t)(s->test - steps), false))
        return false;
    for (uint32_t other = 0; other < loop; other++)
        if (nest->loops.items[other].parent == loop || nest->loops.items[other].parent == parent)
            return false;
    return true;
}

void shared_head_turn_round(struct loop_nest *nest, uint32_t loop, uint32_t *seen) {
    struct machine_loop *inner = &nest->loops.items[loop], old = *inner;
    if (old.parent != loop + 1)
        return;
    struct line_search s = {nest->flow, old.head, seen, find_only_way_back(nest, old.parent)};
    if (!s.test || nest->loop_of_step[s.test - nest->flow->steps.items] != loop ||
        !is_inside_out(nest, loop, &s))
        return;
    for (size_t i = 0; i < buckets_size(&nest->own_steps, loop); i++) {
        uint32_t step = buckets_items(&nest->own_steps, loop)[i];
        nest->loop_of_step[step] = seen[step] == old.head + 1 ? loop : old.parent;
    }
    for (size_t i = 0; i < buckets_size(&nest->own_steps, old.parent); i++)
        nest->loop_of_step[buckets_items(&nest->own_steps, old.parent)[i]] = loop;
    struct machine_loop *outer = inner + 1;
    int64_t rounds = saturated_sum(outer->entries, old.passes - old.entries);
    outer->is_broken |= old.is_broken;
    *inner =
        (struct machine_loop){outer->head, old.parent, rounds, outer->passes, outer->is_broken};
    outer->head = old.head;
    outer->passes = rounds;
}
