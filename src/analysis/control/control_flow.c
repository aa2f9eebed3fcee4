#include "analysis/control/control_flow.h"

#include "analysis/graph/internal.h"

enum { LONGEST_INSTRUCTION = 15 };

struct flow_builder {
    const struct analysis *a;
    const struct code_rows *rows;
    uint32_t holder;
    struct control_flow flow;
    struct table jumps;              /* the ends of each edge so far */
    int64_t *jumped_in, *jumped_out; /* by step */
};

static int compare_steps(const void *left, const void *right) {
    return COMPARE(((const struct control_step *)left)->place->address,
                   ((const struct control_step *)right)->place->address);
}

static void list_steps(struct flow_builder *b, size_t event) {
    const struct table *self = &b->a->profile->self;
    for (size_t i = 0; i < buckets_size(&b->rows->self, b->holder); i++) {
        uint32_t row = buckets_items(&b->rows->self, b->holder)[i];
        const struct self_key *key = table_key(self, row);
        int64_t count = table_values(self, row)[event];
        if (count > 0 && analysis_has_unit(b->a, key->unit))
            VEC_PUSH(&b->flow.steps, (struct control_step){.place = &key->place, .count = count});
    }
    VEC_SORT(&b->flow.steps, compare_steps);
    struct control_step *steps = b->flow.steps.items;
    size_t kept = 0;
    for (size_t i = 0; i < b->flow.steps.count; i++) {
        struct control_step step = steps[i], *last = kept ? &steps[kept - 1] : NULL;
        step.frame = step.place->line || !last ? step.place->frame : last->frame;
        if (last && compare_steps(last, &step) == 0)
            last->count += step.count;
        else
            steps[kept++] = step;
    }
    b->flow.steps.count = kept;
}

struct control_step *control_flow_find(const struct control_flow *flow, uint64_t address) {
    struct control_step key = {.place = &(struct place){.address = address}};
    return flow->steps.count
               ? bsearch(&key, flow->steps.items, flow->steps.count, sizeof key, compare_steps)
               : NULL;
}

int control_flow_event(const struct profile *p) {
    return p->flags & PROFILE_HAS_ADDRESSES && p->jumps.count ? profile_find_event(p, "Ir") : -1;
}

bool control_flow_has_arc(const struct analysis *a, const struct arc_key *arc) {
    return a->state->naming.piece[arc->callee.index] == PIECE_COLD &&
           holder_of(a, arc->callee) == holder_of(a, arc->site.func);
}

/* Each thread and each recursion level has a row of its own for one jump. */
static void add_jump(struct flow_builder *b, struct control_step *from, uint64_t target,
                     int64_t taken) {
    const struct control_step *steps = b->flow.steps.items,
                              *to = control_flow_find(&b->flow, target);
    if (!to || taken <= 0)
        return;
    uint32_t ends[] = {(uint32_t)(from - steps), (uint32_t)(to - steps)};
    uint32_t edge = table_intern(&b->jumps, ends);
    if (edge == b->flow.edges.count)
        VEC_PUSH(&b->flow.edges, (struct control_edge){ends[0], ends[1], 0});
    b->flow.edges.items[edge].count = saturated_sum(b->flow.edges.items[edge].count, taken);
    b->jumped_out[ends[0]] = saturated_sum(b->jumped_out[ends[0]], taken);
    b->jumped_in[ends[1]] = saturated_sum(b->jumped_in[ends[1]], taken);
}

static void list_calls(struct flow_builder *b) {
    const struct profile *p = b->a->profile;
    for (size_t i = 0; i < buckets_size(&b->rows->arcs, b->holder); i++) {
        uint32_t row = buckets_items(&b->rows->arcs, b->holder)[i];
        const struct arc_key *key = table_key(&p->arcs, row);
        struct control_step *step = control_flow_find(&b->flow, key->site.address);
        if (step && !control_flow_has_arc(b->a, key))
            step->calls = true;
        else if (step && analysis_has_unit(b->a, key->unit))
            add_jump(b, step, profile_func(p, key->callee)->address,
                     table_values(&p->arcs, row)[ARC_CALLS]);
    }
}

static void list_jumps(struct flow_builder *b) {
    const struct table *jumps = &b->a->profile->jumps;
    for (size_t i = 0; i < buckets_size(&b->rows->jumps, b->holder); i++) {
        uint32_t row = buckets_items(&b->rows->jumps, b->holder)[i];
        const struct jump_key *key = table_key(jumps, row);
        struct control_step *from = control_flow_find(&b->flow, key->from.address);
        if (from)
            from->branches |= key->is_conditional;
        if (from && analysis_has_unit(b->a, key->unit))
            add_jump(b, from, key->to.address, table_values(jumps, row)[JUMP_TAKEN]);
    }
}

/* What did not jump to an instruction ran on from the one before, or else was called. */
static void list_edges(struct flow_builder *b) {
    const struct profile *p = b->a->profile;
    struct control_step *steps = b->flow.steps.items;
    size_t count = b->flow.steps.count;
    int64_t *jumped_in = b->jumped_in = arena_alloc(&b->flow.arena, count, sizeof *jumped_in);
    int64_t *jumped_out = b->jumped_out = arena_alloc(&b->flow.arena, count, sizeof *jumped_out);
    b->jumps = table_make(2 * sizeof(uint32_t), 0);
    list_calls(b);
    list_jumps(b);
    table_free(&b->jumps);
    for (uint32_t i = 0; i < count; i++) {
        const struct func *func = profile_func(p, steps[i].place->func);
        int64_t rest = steps[i].count - jumped_in[i];
        bool starts_symbol = !i || steps[i].place->address == func->address;
        if (starts_symbol && steps[i].calls && i + 1 < count)
            rest = MIN(rest, steps[i + 1].count - jumped_in[i + 1]);
        if (starts_symbol)
            steps[i].called = strstr(profile_text(p, func->name), ".cold") ? 0 : MAX(rest, 0);
        else if (steps[i].place->address - steps[i - 1].place->address <= LONGEST_INSTRUCTION &&
                 (rest = MIN(rest, steps[i - 1].count - jumped_out[i - 1])) > 0)
            VEC_PUSH(&b->flow.edges, (struct control_edge){i - 1, i, rest});
        else
            rest = 0;
        /* A call also has the instructions of the PLT stub that it went through. */
        if (steps[i].calls && rest + jumped_in[i] > 0)
            steps[i].count = MIN(steps[i].count, rest + jumped_in[i]);
    }
}

/* Ranks all that `root` reaches, from `*left` down. */
static void rank_from(struct control_flow *flow, uint32_t root, uint32_t *visits, uint32_t *left) {
    index_list path = {0};
    VEC_PUSH(&path, root);
    for (visits[root] = 1; path.count;) {
        uint32_t step = path.items[path.count - 1], next = visits[step]++ - 1;
        if (next == buckets_size(&flow->edges_from, step)) {
            flow->steps.items[step].rank = --*left;
            flow->order[*left] = path.items[--path.count];
            continue;
        }
        uint32_t to = flow->edges.items[buckets_items(&flow->edges_from, step)[next]].to;
        if (!visits[to]) {
            visits[to] = 1;
            VEC_PUSH(&path, to);
        }
    }
    VEC_FREE(&path);
}

/* An exception's handler has no edge that leads to it, so it is a root after the real ones. */
static void rank_steps(struct control_flow *flow) {
    uint32_t count = (uint32_t)flow->steps.count, left = count;
    uint32_t *visits = arena_alloc(&flow->arena, count, sizeof *visits);
    flow->order = arena_alloc(&flow->arena, count, sizeof *flow->order);
    for (uint32_t step = 0; step < count; step++)
        if (!visits[step] && flow->steps.items[step].called)
            rank_from(flow, step, visits, &left);
    for (uint32_t step = 0; step < count; step++)
        flow->steps.items[step].is_stranded = !visits[step];
    for (uint32_t step = 0; step < count; step++)
        if (!visits[step])
            rank_from(flow, step, visits, &left);
}

struct control_flow control_flow_build(const struct analysis *a, const struct code_rows *rows,
                                       uint32_t holder, size_t event) {
    struct flow_builder b = {a, rows, holder, .flow = {.order = NULL}};
    struct control_flow *flow = &b.flow;
    list_steps(&b, event);
    list_edges(&b);
    const struct control_edge *edges = flow->edges.items;
    flow->edges_from = buckets_make(&flow->arena, edges ? &edges->from : NULL, sizeof *edges,
                                    flow->edges.count, flow->steps.count);
    flow->edges_to = buckets_make(&flow->arena, edges ? &edges->to : NULL, sizeof *edges,
                                  flow->edges.count, flow->steps.count);
    for (size_t step = 0; step < flow->steps.count; step++)
        flow->steps.items[step].branches |= buckets_size(&flow->edges_from, step) > 1;
    rank_steps(flow);
    return b.flow;
}

void control_flow_free(struct control_flow *flow) {
    VEC_FREE(&flow->steps);
    VEC_FREE(&flow->edges);
    arena_free(&flow->arena);
}
