/* The arcs between nodes. */
#include "analysis/graph/inclusive.h"

static struct node_arc make_arc(struct analysis *a, uint32_t caller, uint32_t callee,
                                struct member_span members) {
    const struct node *from = &a->nodes.items[caller], *to = &a->nodes.items[callee];
    struct tally tally;
    inclusive_measure(a, members, &tally);
    for (size_t event = 0; event < a->event_count; event++)
        if (event_set_has(tally.estimated & ~a->with_negatives, event))
            tally.inclusive[event] = MIN(tally.inclusive[event], MIN(from->cost.inclusive[event],
                                                                     to->cost.inclusive[event]));
    const int64_t *inclusive = inclusive_copy(a, tally.inclusive, &a->arena);
    bool raw_differs = memcmp(tally.raw, inclusive, a->event_count * sizeof *inclusive) != 0;
    return (struct node_arc){caller,
                             callee,
                             to->calls < 0 ? -1 : tally.calls,
                             inclusive,
                             raw_differs ? inclusive_copy(a, tally.raw, &a->arena) : inclusive,
                             tally.estimated,
                             to->calls >= 0 && tally.calls_estimated};
}

void analysis_add_arcs(struct analysis *a) {
    if (a->first_out)
        return;
    struct member_groups callees = {0};
    a->first_out = arena_alloc(&a->arena, a->nodes.count + 1, sizeof *a->first_out);
    for (uint32_t node = 0; node < a->nodes.count; node++) {
        member_groups_fill(&callees, a, members_of(a, node), member_callee_key);
        for (size_t i = 0; i < callees.groups.count; i++)
            VEC_PUSH(&a->arcs, make_arc(a, node, (uint32_t)callees.groups.items[i].key,
                                        member_groups_span(&callees, i)));
        a->first_out[node + 1] = (uint32_t)a->arcs.count;
    }
    member_groups_free(&callees);
    struct buckets in = buckets_make(&a->arena, a->arcs.count ? &a->arcs.items->callee : NULL,
                                     sizeof *a->arcs.items, a->arcs.count, a->nodes.count);
    a->first_in = in.first;
    a->in_arcs = in.order;
}

static int compare_callees(const void *callee, const void *arc) {
    return COMPARE(*(const uint32_t *)callee, ((const struct node_arc *)arc)->callee);
}

const struct node_arc *analysis_find_arc(const struct analysis *a, uint32_t caller,
                                         uint32_t callee) {
    size_t count = a->first_out[caller + 1] - a->first_out[caller];
    return count ? bsearch(&callee, a->arcs.items + a->first_out[caller], count,
                           sizeof *a->arcs.items, compare_callees)
                 : NULL;
}
