/* Grows the tree along the recorded contexts. Many may fall on one tree node, and a node is grown
 * only once all of them are known, so that a small one can be cut whole. */
#include "analysis/tree/grower.h"

struct walker {
    struct grower *g;
    const struct stacks *s;
    struct position *positions; /* by context */
    uint32_t *next;             /* by context: the next that waits at its tree node; 0 ends */
    index_list first;           /* by tree node */
    /* By context: it is hidden code that the user's has called again within one context, or hidden
     * code below that, so what it calls may belong to another node. */
    bool *may_be_misplaced;
    bool *is_divided;       /* by context: in or below a body whose workers' cost was shared out */
    bool *recurses_inlined; /* by func: from an inlined call, within one context */
};

static struct share total_of(const struct walker *w, uint32_t context) {
    size_t event = w->g->options.event;
    event_set guessed = share_guesses(w->g->a, w->s->shape->funcs[context], FUNC_CALLS_GOT_SHARE) |
                        (w->s->total_guesses ? w->s->total_guesses[context] : 0);
    return (struct share){w->s->totals[context * w->g->a->event_count + event],
                          event_set_has(guessed, event) || w->is_divided[context]};
}

static void add_rows(struct walker *w, uint32_t context) {
    struct grower *g = w->g;
    const struct stack_shape *shape = w->s->shape;
    size_t event = g->options.event;
    struct position position = w->positions[context];
    for (uint32_t row = shape->first_row[context]; row < shape->first_row[context + 1]; row++) {
        struct share share = {w->s->row_costs[row * g->a->event_count + event],
                              w->s->row_guesses && event_set_has(w->s->row_guesses[row], event)};
        if (!share.cost && !share.estimated)
            continue;
        share.estimated |= w->is_divided[context];
        if (event_set_has(shape->by_function, event))
            VEC_PUSH(&g->arrivals, (struct arrival){shape->rows[row].func, position, share});
        else
            g->tree->of_rows[row] =
                grower_add_self(g, position, site_at(&shape->lines, shape->rows[row].line), share);
    }
    grower_node(g, position.at)->is_split_guessed |=
        w->recurses_inlined[shape->funcs[context].index];
}

static void enter(struct walker *w, uint32_t context) {
    struct grower *g = w->g;
    const struct stack_shape *shape = w->s->shape;
    struct position from = w->positions[shape->parents[context]];
    w->is_divided[context] = w->is_divided[shape->parents[context]] ||
                             share_guesses(g->a, shape->funcs[context], FUNC_WAS_DIVIDED);
    struct share share = total_of(w, context);
    share.estimated |= w->may_be_misplaced[shape->parents[context]] && from.is_hidden;
    if (w->s->dropped && w->s->dropped[context])
        return;
    if (!share.cost && !event_set_has(g->a->with_negatives, g->options.event)) {
        /* A call without cost still counts, if others from the same function have some. */
        if (!w->s->calls[context] || g->options.by_line)
            return;
    }
    if (stacks_is_unrecorded(g->a, context)) {
        grower_add_unrecorded(g, from, share);
        return;
    }
    const struct site *call = stacks_call_into(w->s, context);
    struct position to = w->positions[context] =
        call ? grower_call(g, from, call, share, w->s->calls[context])
             : grower_start(g, shape->funcs[context], share);
    grower_node(g, to.at)->calls_estimated |= w->is_divided[context] && !to.is_hidden;
    w->may_be_misplaced[context] =
        to.is_hidden && (w->recurses_inlined[shape->funcs[context].index] ||
                         (to.at == from.at && w->may_be_misplaced[shape->parents[context]]));
    g->tree->has_misplaced |= w->may_be_misplaced[context];
    while (w->first.count < g->tree->nodes.count)
        VEC_PUSH(&w->first, 0);
    w->next[context] = w->first.items[to.at];
    w->first.items[to.at] = context;
}

static void enter_children(struct walker *w, uint32_t context) {
    const uint32_t *ends = w->s->shape->ends;
    for (uint32_t child = context + 1; child < ends[context]; child = ends[child])
        enter(w, child);
}

/* Only a node that calls make can be cut: an inlined one also gets cost later, from its sites. */
static bool cut_if_small(struct walker *w, uint32_t at) {
    struct grower *g = w->g;
    struct share sum = {0};
    bool has_calls = false;
    if (!g->options.least || !at)
        return false;
    for (uint32_t context = w->first.items[at]; context; context = w->next[context]) {
        struct share share = total_of(w, context);
        sum = (struct share){sum.cost + share.cost, sum.estimated || share.estimated};
        has_calls |= w->s->shape->ends[context] > context + 1;
        if (sum.cost >= g->options.least || w->positions[context].is_hidden)
            return false;
    }
    struct tree_node *t = grower_node(g, at);
    t->self += sum.cost;
    t->cut = w->first.items[at];
    t->self_estimated |= t->cut && (has_calls || sum.estimated);
    return true;
}

static void find_inlined_recursion(struct walker *w) {
    const struct analysis *a = w->g->a;
    const struct table *calls = &w->s->shape->calls;
    for (size_t row = 0; row < calls->count; row++) {
        const struct site *call = site_at(calls, row);
        w->recurses_inlined[call->func.index] |=
            w->s->unplaced_calls[row * a->event_count + w->g->options.event] &&
            call->func.index == call->callee.index &&
            analysis_node_at(a, call->func, call->frame) != holder_of(a, call->func);
    }
}

void grow_from_stacks(struct grower *g) {
    const struct stacks *s = g->a->state->stacks;
    struct walker w = {g,
                       s,
                       xcalloc(s->shape->count, sizeof *w.positions),
                       xcalloc(s->shape->count, sizeof *w.next),
                       .may_be_misplaced = xcalloc(s->shape->count, sizeof(bool)),
                       .is_divided = xcalloc(s->shape->count, sizeof(bool)),
                       .recurses_inlined = xcalloc(g->a->profile->funcs.count, sizeof(bool))};
    if (!event_set_has(s->shape->by_function, g->options.event))
        g->tree->of_rows = xcalloc(s->shape->row_count, sizeof *g->tree->of_rows);
    find_inlined_recursion(&w);
    VEC_PUSH(&w.first, 0);
    enter_children(&w, 0);
    for (uint32_t at = 0; at < w.first.count; at++) {
        if (cut_if_small(&w, at))
            continue;
        for (uint32_t context; (context = w.first.items[at]);) {
            w.first.items[at] = w.next[context];
            add_rows(&w, context);
            enter_children(&w, context);
        }
    }
    free(w.positions);
    free(w.next);
    free(w.may_be_misplaced);
    free(w.is_divided);
    free(w.recurses_inlined);
    VEC_FREE(&w.first);
}
