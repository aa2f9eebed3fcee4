/* BSD gprof's -C. Each pass cuts, in every cycle that is too large, the arc that most loops run
 * through. A spanning tree from the cycle's entries is never cut, so all time still finds a way up.
 */
#include "graph/call_graph.h"

#include "base/order/sort.h"

enum {
    MOST_LOOPS = 100,
    MOST_STEPS = 20000, /* listing loops can take exponential time */
    /* Past this many loop-closing arcs, a pass for each cut would take too long: a pass then cuts
     * the rarest of them, one in BATCH_DIVISOR. */
    MOST_SINGLE_CUTS = 64,
    BATCH_DIVISOR = 8,
};

struct node_state {
    bool is_entry, is_met, is_on_path, is_spent;
    uint32_t tree_arc_plus_one;
};

struct cut_step {
    uint32_t function, next; /* `next` counts the arcs that were tried */
    uint32_t arc;            /* the last one tried */
};

struct cutter {
    struct call_graph *g;
    struct node_state *states;
    uint32_t *scores; /* by arc: the loops that run through it */
    VEC(struct cut_step) path;
    arc_ids closing; /* arcs that lead back to a function on the search's path */
    arc_ids cuts;
    uint32_t loops, steps;
};

static bool is_in_loop(const struct call_graph *g, const struct call_arc *arc) {
    return !arc->is_cut && arc->caller != arc->callee && call_graph_is_inner(g, arc);
}

static void enter(struct cutter *c, uint32_t function) {
    c->states[function].is_met = c->states[function].is_on_path = true;
    VEC_PUSH(&c->path, (struct cut_step){.function = function});
}

static void leave(struct cutter *c) {
    c->states[c->path.items[--c->path.count].function].is_on_path = false;
}

/* The next arc of a depth-first walk within the cycle, or NULL when the walk is over. */
static const struct call_arc *walk_on(struct cutter *c) {
    while (c->path.count) {
        struct cut_step *step = &c->path.items[c->path.count - 1];
        struct id_span out = arc_list(&c->g->out, step->function);
        if (step->next == out.count) {
            leave(c);
            continue;
        }
        step->arc = out.ids[step->next++];
        if (is_in_loop(c->g, &c->g->arcs.items[step->arc]))
            return &c->g->arcs.items[step->arc];
    }
    return NULL;
}

static void reset_members(struct cutter *c, struct id_span members) {
    bool has_entry = false;
    for (uint32_t i = 0; i < members.count; i++) {
        struct node_state *state = &c->states[members.ids[i]];
        struct id_span in = arc_list(&c->g->in, members.ids[i]);
        *state = (struct node_state){0};
        for (uint32_t j = 0; j < in.count; j++) {
            const struct call_arc *arc = &c->g->arcs.items[in.ids[j]];
            state->is_entry |= !arc->is_cut && !call_graph_is_inner(c->g, arc);
            c->scores[in.ids[j]] = 0;
        }
        has_entry |= state->is_entry;
    }
    c->states[members.ids[0]].is_entry |= !has_entry;
}

static void span_tree(struct cutter *c, struct id_span members) {
    uint32_t root = 0;
    while (!c->states[members.ids[root]].is_entry)
        root++;
    c->closing.count = 0;
    enter(c, members.ids[root]);
    for (const struct call_arc *arc; (arc = walk_on(c));) {
        uint32_t id = (uint32_t)(arc - c->g->arcs.items);
        struct node_state *callee = &c->states[arc->callee];
        if (callee->is_on_path) {
            VEC_PUSH(&c->closing, id);
        } else if (!callee->is_met) {
            callee->tree_arc_plus_one = id + 1;
            enter(c, arc->callee);
        }
    }
}

static void score_loops_through(struct cutter *c, uint32_t start) {
    enter(c, start);
    for (const struct call_arc *arc;
         c->loops < MOST_LOOPS && c->steps++ < MOST_STEPS && (arc = walk_on(c));) {
        if (arc->callee == start) {
            c->loops++;
            for (size_t i = 0; i < c->path.count; i++)
                c->scores[c->path.items[i].arc]++;
        } else if (!c->states[arc->callee].is_on_path && !c->states[arc->callee].is_spent) {
            enter(c, arc->callee);
        }
    }
    while (c->path.count)
        leave(c);
    c->states[start].is_spent = true;
}

/* An arc into an entry of the cycle goes first, then the one in most loops, then the rarest. */
static int compare_candidates(const void *context, uint32_t left, uint32_t right) {
    const struct cutter *c = context;
    const struct call_arc *a = &c->g->arcs.items[left], *b = &c->g->arcs.items[right];
    int order = COMPARE(c->states[b->callee].is_entry, c->states[a->callee].is_entry);
    if (!order)
        order = COMPARE(c->scores[right], c->scores[left]);
    return order ? order : COMPARE(a->calls, b->calls);
}

static uint32_t choose_arc(struct cutter *c, struct id_span members) {
    c->loops = c->steps = 0;
    for (uint32_t i = 0; i < members.count; i++)
        score_loops_through(c, members.ids[i]);
    uint32_t best = c->closing.items[0];
    for (uint32_t i = 0; i < members.count; i++) {
        const struct node_state *state = &c->states[members.ids[i]];
        struct id_span in = arc_list(&c->g->in, members.ids[i]);
        for (uint32_t j = 0; j < in.count; j++) {
            uint32_t id = in.ids[j];
            bool is_needed = !state->is_entry && state->tree_arc_plus_one == id + 1;
            if (!is_needed && is_in_loop(c->g, &c->g->arcs.items[id]) &&
                compare_candidates(c, id, best) < 0)
                best = id;
        }
    }
    return best;
}

static void cut(struct cutter *c, uint32_t arc) {
    c->g->arcs.items[arc].is_cut = true;
    VEC_PUSH(&c->cuts, arc);
}

static void cut_cycle(struct cutter *c, struct id_span members) {
    reset_members(c, members);
    span_tree(c, members);
    if (c->closing.count <= MOST_SINGLE_CUTS) {
        cut(c, choose_arc(c, members));
        return;
    }
    sort_ids(c->closing.items, c->closing.count, compare_candidates, c);
    for (size_t i = 0; i < c->closing.count / BATCH_DIVISOR; i++)
        cut(c, c->closing.items[i]);
}

arc_ids call_graph_cut_cycles(struct call_graph *g, uint32_t most) {
    struct cutter c = {.g = g,
                       .states = xcalloc((size_t)g->function_count + 1, sizeof *c.states),
                       .scores = xcalloc(g->arcs.count + 1, sizeof *c.scores)};
    size_t cuts_before;
    do {
        cuts_before = c.cuts.count;
        call_graph_link(g);
        for (uint32_t component = 0; component < g->components.count; component++)
            if (components_size(&g->components, component) > MAX(most, 1))
                cut_cycle(&c, call_graph_members(g, component));
    } while (c.cuts.count > cuts_before);
    free(c.states);
    free(c.scores);
    VEC_FREE(&c.path);
    VEC_FREE(&c.closing);
    return c.cuts;
}
