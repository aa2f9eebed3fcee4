/* The way from `main` to a function. */
#include "analysis/analysis.h"

#include "base/order/priority_queue.h"

bool analysis_is_root(const struct analysis *a, uint32_t node) {
    for (uint32_t i = a->first_in[node]; i < a->first_in[node + 1]; i++)
        if (a->arcs.items[a->in_arcs[i]].caller != node)
            return false;
    return true;
}

/* The search goes up from the function, always over the costliest arc that it has seen. */
index_list analysis_path_to(const struct analysis *a, uint32_t node, size_t event) {
    uint32_t *next_plus_one = xcalloc(a->nodes.count, sizeof *next_plus_one);
    struct priority_queue arcs = {0};
    uint32_t top = node;
    next_plus_one[node] = node + 1;
    while (top != a->main && !analysis_is_root(a, top)) {
        for (uint32_t i = a->first_in[top]; i < a->first_in[top + 1]; i++)
            priority_queue_push(&arcs, a->arcs.items[a->in_arcs[i]].inclusive[event],
                                a->in_arcs[i]);
        const struct node_arc *arc = NULL;
        while (arcs.count && (!arc || next_plus_one[arc->caller]))
            arc = &a->arcs.items[priority_queue_pop(&arcs).item];
        if (!arc || next_plus_one[arc->caller])
            break;
        top = arc->caller;
        next_plus_one[top] = arc->callee + 1;
    }
    index_list path = {0};
    for (; top != node; top = next_plus_one[top] - 1)
        VEC_PUSH(&path, top);
    VEC_PUSH(&path, node);
    VEC_FREE(&arcs);
    free(next_plus_one);
    return path;
}
