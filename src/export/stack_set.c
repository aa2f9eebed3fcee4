#include "export/stack_set.h"

#include "analysis/stacks/tree.h"
#include "base/buckets.h"

/* Bounds on made-up stacks: how many an event has besides one for each line, and their depth. */
enum { MAX_PATHS = 50000, MAX_DEPTH = 256 };

static uint32_t add_levels(struct stack_set *set, const struct analysis *a, uint32_t parent,
                           const struct place *place, func_id func) {
    struct level levels[MAX_LEVELS];
    struct site site = {func, place->frame, place->file, place->line, {0}};
    for (size_t i = analysis_levels(a, &site, levels); i--;)
        parent = table_intern(&set->frames, &(struct stack_frame){parent, levels[i].node,
                                                                  levels[i].file, levels[i].line});
    return parent;
}

static bool has_cost(const struct analysis *a, const int64_t *costs, event_set events) {
    for (size_t event = 0; event < a->event_count; event++)
        if (costs[event] && event_set_has(events, event))
            return true;
    return false;
}

static void add_recorded(struct stack_set *set, const struct analysis *a, event_set events) {
    const struct profile *p = a->profile;
    bool *is_used = xcalloc(p->contexts.count, sizeof *is_used);
    uint32_t *above = xcalloc(p->contexts.count, sizeof *above); /* the frame of the call */
    for (size_t row = 0; row < p->stack_self.count; row++) {
        const struct self_key *key = table_key(&p->stack_self, row);
        is_used[key->context.index] |= analysis_has_unit(a, key->unit);
    }
    for (size_t id = p->contexts.count - 1; id > 0; id--)
        is_used[profile_context(p, (context_id){id})->parent.index] |= is_used[id];
    for (uint32_t id = 1; id < p->contexts.count; id++) {
        const struct context *c = profile_context(p, (context_id){id});
        if (!is_used[id] || !c->parent.index)
            continue;
        struct site call = {.func = profile_context(p, c->parent)->func, .callee = c->func};
        above[id] = above[c->parent.index];
        if (!analysis_is_continuation(a, &call))
            above[id] = add_levels(set, a, above[id], &c->site, call.func);
    }
    for (size_t row = 0; row < p->stack_self.count; row++) {
        const struct self_key *key = table_key(&p->stack_self, row);
        const int64_t *costs = table_values(&p->stack_self, row);
        if (!analysis_has_unit(a, key->unit) || !has_cost(a, costs, events))
            continue;
        uint32_t leaf = add_levels(set, a, above[key->context.index], &key->place, key->place.func);
        for (size_t event = 0; event < a->event_count; event++)
            table_values(&set->frames, leaf)[event] +=
                event_set_has(events, event) ? costs[event] : 0;
    }
    free(is_used);
    free(above);
}

/* Where a function was entered: the frame of the call, and how many frames lead to it. */
struct entrance {
    uint32_t above, depth;
    bool is_known;
};

struct path {
    struct entrance entrance;
    double weight; /* of the function's own cost that the tree puts here */
};

struct estimator {
    struct stack_set *set;
    const struct analysis *a;
    struct buckets sites; /* rows of a->sites, by node */

    size_t event;
    struct call_tree tree;
    struct entrance *of_tree_node;
    struct entrance *chief; /* by node: its costliest */
    VEC(struct path) paths; /* of the node at hand */
};

static struct entrance enter(struct estimator *e, struct entrance outer, uint32_t caller,
                             str_id file, uint32_t line) {
    if (outer.depth + 1 == MAX_DEPTH)
        return outer;
    struct stack_frame frame = {outer.above, caller, file, line};
    return (struct entrance){table_intern(&e->set->frames, &frame), outer.depth + 1, true};
}

static void enter_tree(struct estimator *e) {
    const struct tree_node *nodes = e->tree.nodes.items;
    int64_t *chief_cost = xcalloc(e->a->nodes.count, sizeof *chief_cost);
    for (size_t i = 1; i < e->tree.nodes.count; i++) {
        const struct tree_node *t = &nodes[i];
        e->of_tree_node[i] = t->parent ? enter(e, e->of_tree_node[t->parent], nodes[t->parent].node,
                                               t->call_file, t->call_line)
                                       : (struct entrance){.is_known = true};
        if (!e->chief[t->node].is_known || t->total > chief_cost[t->node]) {
            e->chief[t->node] = e->of_tree_node[i];
            chief_cost[t->node] = t->total;
        }
    }
    free(chief_cost);
}

static uint32_t costliest_caller(const struct estimator *e, uint32_t node, const bool *is_taken) {
    const struct analysis *a = e->a;
    const struct node_arc *best = NULL;
    for (uint32_t i = a->first_in[node]; i < a->first_in[node + 1]; i++) {
        const struct node_arc *arc = &a->arcs.items[a->in_arcs[i]];
        if (!is_taken[arc->caller] &&
            (!best || arc->inclusive[e->event] > best->inclusive[e->event]))
            best = arc;
    }
    return best ? best->caller : NO_NODE;
}

/* A function that the tree never reached goes below its costliest caller. */
static void enter_the_rest(struct estimator *e) {
    bool *is_in_chain = xcalloc(e->a->nodes.count, sizeof *is_in_chain);
    index_list chain = {0};
    for (uint32_t first = 0; first < e->a->nodes.count; first++) {
        uint32_t node = first;
        for (; node != NO_NODE && !e->chief[node].is_known;
             node = costliest_caller(e, node, is_in_chain)) {
            is_in_chain[node] = true;
            VEC_PUSH(&chain, node);
        }
        while (chain.count) {
            uint32_t caller = node;
            node = chain.items[--chain.count];
            is_in_chain[node] = false;
            e->chief[node] = caller == NO_NODE ? (struct entrance){.is_known = true}
                                               : enter(e, e->chief[caller], caller, (str_id){0}, 0);
        }
    }
    free(is_in_chain);
    VEC_FREE(&chain);
}

static void gather_paths(struct estimator *e, uint32_t node, const struct buckets *tree_nodes) {
    const struct figures *cost = &e->a->nodes.items[node].cost;
    double least = e->tree.nodes.count > MAX_PATHS ? (double)e->a->totals[e->event] / MAX_PATHS : 0;
    e->paths.count = 0;
    for (uint32_t i = tree_nodes->first[node]; i < tree_nodes->first[node + 1]; i++) {
        const struct tree_node *t = &e->tree.nodes.items[tree_nodes->order[i]];
        double weight = (double)t->self;
        if (t->cut && cost->inclusive[e->event] > 0)
            weight *= (double)cost->self[e->event] / (double)cost->inclusive[e->event];
        if (weight > 0 && weight >= least)
            VEC_PUSH(&e->paths, (struct path){e->of_tree_node[tree_nodes->order[i]], weight});
    }
    if (!e->paths.count || event_set_has(e->a->with_negatives, e->event)) {
        e->paths.count = 0;
        VEC_PUSH(&e->paths, (struct path){e->chief[node], 1});
    }
}

/* Fills the paths in turn from the lines in turn, which takes a stack for each path and each line
 * where sharing every line among all paths would take their product. */
static void share_lines(struct estimator *e, uint32_t node) {
    long double whole = 0, weight_so_far = e->paths.items[0].weight;
    for (size_t i = 0; i < e->paths.count; i++)
        whole += e->paths.items[i].weight;
    long double scale = (long double)e->a->nodes.items[node].cost.self[e->event] / whole;
    int64_t given = 0;
    size_t path = 0;
    for (uint32_t i = e->sites.first[node]; i < e->sites.first[node + 1]; i++) {
        const struct site *site = table_key(&e->a->sites, e->sites.order[i]);
        for (int64_t left = table_values(&e->a->sites, e->sites.order[i])[e->event]; left;) {
            long double room = weight_so_far * scale + 0.5L - (long double)given;
            bool fits = path + 1 == e->paths.count || room >= (long double)left;
            int64_t part = fits ? left : (int64_t)room;
            if (part) {
                struct stack_frame frame = {e->paths.items[path].entrance.above, node, site->file,
                                            site->line};
                uint32_t row = table_intern(&e->set->frames, &frame);
                table_values(&e->set->frames, row)[e->event] += part;
            }
            given += part;
            left -= part;
            if (!fits)
                weight_so_far += e->paths.items[++path].weight;
        }
    }
}

static void add_estimated_event(struct estimator *e) {
    struct arena scratch = {0};
    size_t node_count = e->a->nodes.count;
    call_tree_build(&e->tree, e->a, e->event);
    e->of_tree_node = arena_alloc(&scratch, e->tree.nodes.count, sizeof *e->of_tree_node);
    e->chief = arena_alloc(&scratch, node_count, sizeof *e->chief);
    enter_tree(e);
    enter_the_rest(e);
    struct buckets tree_nodes =
        buckets_make(&scratch, &e->tree.nodes.items->node, sizeof(struct tree_node),
                     e->tree.nodes.count, node_count);
    for (uint32_t node = 0; node < node_count; node++) {
        gather_paths(e, node, &tree_nodes);
        share_lines(e, node);
    }
    call_tree_free(&e->tree);
    arena_free(&scratch);
}

static void add_estimated(struct stack_set *set, const struct analysis *a, event_set events) {
    struct arena scratch = {0};
    uint32_t *nodes = arena_alloc(&scratch, a->sites.count, sizeof *nodes);
    for (size_t row = 0; row < a->sites.count; row++) {
        const struct site *site = table_key(&a->sites, row);
        nodes[row] = analysis_node_at(a, site->func, site->frame);
    }
    struct estimator e = {.set = set, .a = a};
    e.sites = buckets_make(&scratch, nodes, sizeof *nodes, a->sites.count, a->nodes.count);
    for (e.event = 0; e.event < a->event_count; e.event++)
        if (event_set_has(events, e.event))
            add_estimated_event(&e);
    VEC_FREE(&e.paths);
    arena_free(&scratch);
}

struct stack_set stack_set_build(const struct analysis *a, event_set events) {
    struct stack_set set = {.frames = table_make(sizeof(struct stack_frame), a->event_count)};
    table_intern(&set.frames, &(struct stack_frame){.node = NO_NODE});
    if (events & a->trusted_stacks)
        add_recorded(&set, a, events & a->trusted_stacks);
    add_estimated(&set, a, events & ~a->trusted_stacks);
    for (size_t event = 0; event < a->event_count; event++) {
        bool is_recorded = event_set_has(a->trusted_stacks, event);
        if (event_set_has(events, event))
            set.is_estimated |= is_recorded
                                    ? a->profile->events[event].inclusive == ACCURACY_ESTIMATED
                                    : a->calls.count > 0;
    }
    return set;
}
