/* An unrecorded context holds calls of its parent that may be the same as some that did get a
 * context. The arcs tell which: those that the stacks do not place in full. */
#include "analysis/tree/grower.h"

static void note_levels(const struct grower *g, const struct site *site, struct table *calls) {
    struct level levels[MAX_LEVELS];
    size_t count = analysis_levels(g->a, site, levels);
    for (size_t i = 0; i < count; i++) {
        uint32_t callee = i ? levels[i - 1].node : calls ? holder_of(g->a, site->callee) : NO_NODE;
        if (callee != NO_NODE)
            g->tree->lacks[callee] = true;
        if (calls)
            table_intern(calls, &(struct edge){levels[i].node, callee});
    }
}

/* Fills the tree's `lacks`, and returns the arcs between nodes that are not placed in full. */
static struct table find_unplaced(const struct grower *g) {
    const struct analysis *a = g->a;
    const struct stacks *s = a->state->stacks;
    size_t events = a->event_count;
    struct table calls = table_make(sizeof(struct edge), 0);
    g->tree->lacks = xcalloc(a->nodes.count, sizeof(bool));
    for (size_t row = 0; row < s->shape->calls.count; row++) {
        const struct site *call = site_at(&s->shape->calls, row);
        bool is_unplaced = s->unplaced_guesses && s->unplaced_guesses[row];
        for (size_t event = 0; event < events; event++)
            is_unplaced |= s->unplaced_calls[row * events + event] != 0;
        if (is_unplaced && !stacks_is_folded(a, call))
            note_levels(g, call, &calls);
    }
    for (size_t row = 0; row < a->sites.count; row++) {
        size_t spot = stacks_spot_of_site(a, row, g->options.event) * events + g->options.event;
        if (s->recorded_self[spot] != s->placed_self[spot] || site_guesses(a, row))
            note_levels(g, site_at(&a->sites, row), NULL);
    }
    return calls;
}

void mark_unrecorded(struct grower *g) {
    /* A node's calls may be short, or all of it may be. */
    enum { WHOLE, LACKS_CALLS, LACKS_ANYTHING };
    struct tree_node *nodes = g->tree->nodes.items;
    struct table calls = find_unplaced(g);
    uint8_t *states = xcalloc(g->tree->nodes.count, 1);
    for (size_t i = 1; i < g->tree->nodes.count; i++) {
        if (nodes[i].node != NODE_UNRECORDED)
            continue;
        /* Hidden code may call anything, and its own cost would have been the node's. */
        struct tree_node *parent = &nodes[nodes[i].parent];
        bool may_be_hidden = g->options.owner;
        bool continues =
            table_find(&calls, &(struct edge){parent->node, parent->node}, &(uint32_t){0});
        states[nodes[i].parent] = may_be_hidden || continues ? LACKS_ANYTHING : LACKS_CALLS;
        parent->self_estimated |= may_be_hidden || continues;
    }
    for (size_t i = 1; i < g->tree->nodes.count; i++) {
        struct tree_node *t = &nodes[i];
        uint8_t above = states[t->parent];
        if (above == WHOLE || t->node == NODE_UNRECORDED || !g->tree->lacks[t->node] ||
            (above == LACKS_CALLS &&
             !table_find(&calls, &(struct edge){nodes[t->parent].node, t->node}, &(uint32_t){0})))
            continue;
        bool is_inlined = g->a->nodes.items[t->node].inlined;
        states[i] =
            MAX(states[i], above == LACKS_CALLS && is_inlined ? LACKS_CALLS : LACKS_ANYTHING);
        t->estimated = t->calls_estimated = true;
        t->self_estimated |= states[i] == LACKS_ANYTHING;
    }
    free(states);
    table_free(&calls);
}
