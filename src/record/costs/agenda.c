#include "record/costs/agenda.h"

struct owners {
    size_t first, count; /* in the agenda's `owners` */
    bool is_listed;
};

struct agenda agenda_make(const struct snapshot *s, const struct code *code, size_t call_width) {
    return (struct agenda){
        .s = s,
        .call_width = call_width,
        .child_edges = xcalloc(LAYER_END(code->fragments), sizeof(uint32_t)),
        .owners_by_func = xcalloc(LAYER_END(code->funcs), sizeof(struct owners)),
    };
}

void agenda_free(struct agenda *a) {
    free(a->child_edges);
    free(a->owners_by_func);
    VEC_FREE(&a->owners);
    VEC_FREE(&a->due);
}

static size_t counters_of(const struct agenda *a, const struct path_edge *edge) {
    if (edge->kind == EDGE_COST)
        return (size_t)__builtin_popcount(edge->detail);
    return edge->kind == EDGE_CALL ? a->call_width : edge->kind == EDGE_EXIT;
}

static struct owners list_owners(struct agenda *a, const struct bank *bank) {
    size_t first = a->owners.count;
    for (uint32_t i = 0; i < bank->edge_count; i++) {
        const struct path_edge *edge = &bank->edges[i];
        if (edge->kind == EDGE_CHILD)
            a->child_edges[edge->counter] = i;
        for (size_t counter = edge->counter; counter < edge->counter + counters_of(a, edge);
             counter++) {
            while (a->owners.count <= first + counter)
                VEC_PUSH(&a->owners, 0);
            a->owners.items[first + counter] = i + 1;
        }
    }
    return (struct owners){first, a->owners.count - first, true};
}

static void make_due(struct agenda *a, size_t edge) {
    a->due.items[edge / 64] |= (uint64_t)1 << edge % 64;
}

void agenda_open(struct agenda *a, const struct bank *bank) {
    a->due.count = 0;
    if (!bank->edge_count)
        return;
    while (64 * a->due.count < bank->edge_count)
        VEC_PUSH(&a->due, 0);
    struct owners *owners = &a->owners_by_func[bank->node->func];
    if (!owners->is_listed)
        *owners = list_owners(a, bank);
    for (uint32_t chunk = 0; chunk < CONTEXT_CHUNKS; chunk++) {
        size_t at = bank->node->chunks[chunk], counter = chunk_first_counter(chunk);
        size_t end = at ? MIN(chunk_first_counter(chunk + 1), owners->count) : 0;
        for (; counter < end && at < a->s->counters.count; counter++, at++)
            if (a->s->counters.items[at] && a->owners.items[owners->first + counter])
                make_due(a, a->owners.items[owners->first + counter] - 1);
    }
}

size_t agenda_take(struct agenda *a) {
    while (a->due.count && !a->due.items[a->due.count - 1])
        a->due.count--;
    if (!a->due.count)
        return NO_EDGE;
    uint64_t *word = &a->due.items[a->due.count - 1];
    size_t bit = 63 - (size_t)__builtin_clzll(*word);
    *word &= ~((uint64_t)1 << bit);
    return 64 * (a->due.count - 1) + bit;
}

void agenda_add_child(struct agenda *a, uint32_t fragment) {
    make_due(a, a->child_edges[fragment]);
}
