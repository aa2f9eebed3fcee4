/* Both trees are grown from the analysis's, always at the weightiest row that waits, so that the
 * work follows the rows that are wanted. */
#include "views/tree.h"

#include "analysis/graph/flow.h"
#include "base/order/priority_queue.h"
#include "base/text.h"
#include "views/state.h"

/* A cost at a node of one side's call tree. Top-down it is that node's total. Bottom-up it is the
 * self cost of another node, followed up through its callers as far as this one. */
struct trail {
    int64_t cost;
    uint32_t at;
    uint8_t side;
    bool estimated;
};

typedef VEC(struct trail) trail_list;

/* What a step up needs of a tree node. Trails lie all over a tree, and these fit in a cache. */
struct tree_link {
    uint32_t parent, node;
};

/* A row that may yet be kept. */
struct candidate_row {
    struct tree_row row;
    int64_t chief_cost; /* of the trail that gave it its line */
    trail_list trails;
};

struct builder {
    struct view *v;
    struct tree_limits limits;
    bool is_bottom_up;
    const struct call_tree *trees[SIDES];
    struct buckets children[SIDES]; /* top-down */
    struct tree_link *links[SIDES]; /* bottom-up */
    struct arena scratch;

    struct tree tree;
    index_list last_child; /* by row */
    VEC(struct candidate_row) candidates;
    index_list spare;              /* places in `candidates` that are free again */
    struct priority_queue waiting; /* candidates */
    index_list fresh;              /* the candidates below the row at hand */
    uint32_t *candidate_of;        /* by function, and then by kind: one of `fresh`, plus one */
};

const char *tree_row_name(const struct subject *s, const struct tree_row *row) {
    static const char *const names[] = {[ROW_ROOT] = "all",
                                        [ROW_SMALLER] = "(smaller)",
                                        [ROW_UNRECORDED] = UNRECORDED_NAME,
                                        [ROW_OUTSIDE] = "(outside your code)"};
    return row->kind == ROW_FUNCTION ? function_label(&s->functions.items[row->function])
                                     : names[row->kind];
}

double tree_row_share(const struct costs in[SIDES], const struct costs within[SIDES]) {
    return costs_weight(within) ? (double)costs_weight(in) / (double)costs_weight(within) : 0;
}

static const struct tree_node *node_of(const struct builder *b, struct trail trail) {
    return &b->trees[trail.side]->nodes.items[trail.at];
}

static struct figure calls_of(const struct tree_node *t) {
    return (struct figure){t->calls, t->calls_estimated && t->calls >= 0};
}

static uint32_t *slot_of(const struct builder *b, enum tree_row_kind kind, uint32_t function) {
    return &b->candidate_of[kind == ROW_FUNCTION ? function
                                                 : b->v->subject->functions.count + kind];
}

static struct candidate_row *candidate_for(struct builder *b, uint32_t parent,
                                           enum tree_row_kind kind, uint32_t function) {
    uint32_t *slot = slot_of(b, kind, function);
    if (!*slot) {
        if (!b->spare.count) {
            VEC_PUSH(&b->spare, (uint32_t)b->candidates.count);
            VEC_PUSH(&b->candidates, (struct candidate_row){0});
        }
        *slot = b->spare.items[--b->spare.count] + 1;
        VEC_PUSH(&b->fresh, *slot - 1);
        b->candidates.items[*slot - 1] = (struct candidate_row){
            .row = {kind, function, parent, .depth = b->tree.rows.items[parent].depth + 1,
                    .in = {NO_COSTS, NO_COSTS}},
            .chief_cost = -1};
    }
    return &b->candidates.items[*slot - 1];
}

static struct candidate_row *candidate_for_node(struct builder *b, uint32_t parent, enum side side,
                                                uint32_t node) {
    return node == NODE_UNRECORDED ? candidate_for(b, parent, ROW_UNRECORDED, NO_FUNCTION)
                                   : candidate_for(b, parent, ROW_FUNCTION,
                                                   subject_function_of(b->v->subject, side, node));
}

/* `call` is the tree node whose call the row stands for. */
static void add_trail(struct candidate_row *c, struct trail trail, const struct tree_node *call) {
    if (llabs(trail.cost) > c->chief_cost || trail.side != c->row.side) {
        c->chief_cost = llabs(trail.cost);
        c->row.side = trail.side;
        c->row.at =
            call ? (struct source_line){call->call_file, call->call_line} : (struct source_line){0};
    }
    VEC_PUSH(&c->trails, trail);
}

static void add_leaf(struct builder *b, uint32_t parent, enum tree_row_kind kind, enum side side,
                     struct figure cost) {
    if (!cost.value)
        return;
    struct tree_row *row = &candidate_for(b, parent, kind, NO_FUNCTION)->row;
    row->in[side] = costs_sum(row->in[side], (struct costs){true, cost, cost, NO_COSTS.calls});
    row->side = side;
}

static void follow_down(struct builder *b, uint32_t parent, struct trail from) {
    const struct buckets *children = &b->children[from.side];
    for (size_t i = 0; i < buckets_size(children, from.at); i++) {
        struct trail trail = {.at = buckets_items(children, from.at)[i], .side = from.side};
        const struct tree_node *t = node_of(b, trail);
        trail.cost = t->total;
        if (!trail.at || !(t->total || b->v->totals[from.side].has_negatives))
            continue;
        struct candidate_row *c = candidate_for_node(b, parent, from.side, t->node);
        struct costs costs = {
            true, {t->self, t->self_estimated}, {t->total, t->estimated}, calls_of(t)};
        c->row.in[from.side] = costs_sum(c->row.in[from.side], costs);
        add_trail(c, trail, t);
    }
}

static void follow_up(struct builder *b, uint32_t parent, struct trail trail, bool is_first) {
    const struct tree_link *links = b->links[trail.side];
    const struct tree_node *call = is_first ? NULL : node_of(b, trail);
    trail.at = call ? links[trail.at].parent : trail.at;
    if (!trail.at)
        return;
    struct candidate_row *c = candidate_for_node(b, parent, trail.side, links[trail.at].node);
    struct costs *costs = &c->row.in[trail.side];
    struct figure cost = {trail.cost, trail.estimated};
    costs->is_there = true;
    costs->inclusive = figure_sum(costs->inclusive, cost);
    if (!links[trail.at].parent)
        costs->self = figure_sum(costs->self, cost);
    add_trail(c, trail, call);
}

/* The first rows of the bottom-up tree have the table's figures. A tree that was shared out may
 * hold more or less of a function, and is scaled; stacks may lack some of it, which has no callers.
 */
static void match_table(struct builder *b, struct candidate_row *c, enum side side,
                        struct figure table) {
    struct costs *costs = &c->row.in[side];
    int64_t found = costs->inclusive.value;
    bool scales = found && found != table.value &&
                  (!b->trees[side]->from_stacks || llabs(found) > llabs(table.value));
    /* A guess may have given an inlined function nothing on a path, which then has no trail. */
    bool may_lack_paths =
        costs->inclusive.estimated && b->v->subject->functions.items[c->row.function].inlined;
    struct splitter splitter = {.amount = table.value, .whole = found};
    costs->self = (struct figure){0};
    for (struct trail *trail = c->trails.items; trail < c->trails.items + c->trails.count;
         trail++) {
        if (trail->side != side)
            continue;
        trail->cost = scales ? splitter_take(&splitter, trail->cost) : trail->cost;
        trail->estimated |= found != table.value || may_lack_paths;
        if (!b->links[side][trail->at].parent)
            costs->self = figure_sum(costs->self, (struct figure){trail->cost, trail->estimated});
    }
    if (!scales && found != table.value)
        VEC_PUSH(&c->trails, (struct trail){saturated_sum(table.value, -found), 0, (uint8_t)side,
                                            table.estimated || costs->inclusive.estimated});
    costs->is_there = table.value || found;
    costs->inclusive = table;
    c->row.side = costs->is_there ? side : c->row.side;
}

static void start_bottom_up(struct builder *b) {
    FOR_EACH_SIDE(side, b->v->subject) {
        const struct call_tree *tree = b->trees[side];
        b->links[side] = arena_alloc(&b->scratch, tree->nodes.count, sizeof *b->links[side]);
        for (uint32_t at = 1; at < tree->nodes.count; at++) {
            const struct tree_node *t = &tree->nodes.items[at];
            b->links[side][at] = (struct tree_link){t->parent, t->node};
            if ((t->self || t->self_estimated) && t->node != NODE_UNRECORDED)
                follow_up(b, 0, (struct trail){t->self, at, (uint8_t)side, t->self_estimated},
                          true);
        }
        add_leaf(b, 0, ROW_OUTSIDE, side, view_outside(b->v, side));
    }
    const index_list *ran = view_functions_that_ran(b->v);
    for (size_t i = 0; i < ran->count; i++) {
        struct function_row row = view_function(b->v, ran->items[i]);
        if (row.in[OLD].self.value || row.in[NEW].self.value)
            candidate_for(b, 0, ROW_FUNCTION, ran->items[i]);
    }
    for (size_t i = 0; i < b->fresh.count; i++) {
        struct candidate_row *c = &b->candidates.items[b->fresh.items[i]];
        if (c->row.kind != ROW_FUNCTION)
            continue;
        struct function_row row = view_function(b->v, c->row.function);
        FOR_EACH_SIDE(side, b->v->subject)
        match_table(b, c, side, row.in[side].self);
    }
}

static int compare_candidates(const void *left, const void *right, void *builder) {
    const struct builder *b = builder;
    const struct tree_row *l = &b->candidates.items[*(const uint32_t *)left].row;
    const struct tree_row *r = &b->candidates.items[*(const uint32_t *)right].row;
    int order = COMPARE(costs_weight(r->in), costs_weight(l->in));
    order = order ? order : COMPARE(l->kind, r->kind);
    return order ? order : subject_compare_functions(b->v->subject, l->function, r->function);
}

/* Siblings wait in a chain, so that they are kept in their order and the queue stays small. */
static void queue_fresh(struct builder *b) {
    VEC_SORT_WITH(&b->fresh, compare_candidates, b);
    for (size_t i = 0; i < b->fresh.count; i++) {
        struct tree_row *row = &b->candidates.items[b->fresh.items[i]].row;
        *slot_of(b, row->kind, row->function) = 0;
        row->next_sibling = i + 1 < b->fresh.count ? b->fresh.items[i + 1] + 1 : 0;
    }
    if (b->fresh.count)
        priority_queue_push(&b->waiting, costs_weight(b->candidates.items[*b->fresh.items].row.in),
                            *b->fresh.items);
    b->fresh.count = 0;
}

static uint32_t add_row(struct builder *b, struct tree_row row) {
    uint32_t index = (uint32_t)b->tree.rows.count, *last = &b->last_child.items[row.parent];
    *(*last ? &b->tree.rows.items[*last].next_sibling
            : &b->tree.rows.items[row.parent].first_child) = index;
    *last = index;
    row.next_sibling = 0;
    VEC_PUSH(&b->tree.rows, row);
    VEC_PUSH(&b->last_child, 0);
    return index;
}

static struct candidate_row take_candidate(struct builder *b, uint32_t index) {
    VEC_PUSH(&b->spare, index);
    return b->candidates.items[index];
}

/* In a stripped program `main` has no name, and is what the C library's start-up code calls. */
static bool is_main(const struct builder *b, const struct tree_row *row) {
    const struct subject *s = b->v->subject;
    if (s->main != NO_FUNCTION)
        return row->function == s->main;
    const struct tree_row *above = row;
    for (int steps = 0; steps < 2 && above->parent; steps++) {
        above = &b->tree.rows.items[above->parent];
        const struct function_info *f = &s->functions.items[above->function];
        if (text_starts_with(f->name, "__libc_start_main"))
            return strcmp(f->object, s->functions.items[row->function].object) != 0;
    }
    return false;
}

static void keep(struct builder *b, uint32_t index) {
    struct candidate_row c = take_candidate(b, index);
    uint32_t row = add_row(b, c.row), next = c.row.next_sibling;
    if (next)
        priority_queue_push(&b->waiting, costs_weight(b->candidates.items[next - 1].row.in),
                            next - 1);
    if (!b->tree.main && !b->is_bottom_up && c.row.kind == ROW_FUNCTION && is_main(b, &c.row))
        b->tree.main = row;
    for (const struct trail *trail = c.trails.items; trail < c.trails.items + c.trails.count;
         trail++) {
        if (!b->is_bottom_up)
            follow_down(b, row, *trail);
        else if (trail->at)
            follow_up(b, row, *trail, false);
        else
            add_leaf(b, row, ROW_UNRECORDED, trail->side,
                     (struct figure){trail->cost, trail->estimated});
    }
    VEC_FREE(&c.trails);
    queue_fresh(b);
}

/* Sums a candidate and the siblings that follow it. */
static void sum_smaller(struct builder *b, uint32_t index) {
    const struct tree_row *first = &b->candidates.items[index].row;
    struct tree_row sum = {
        ROW_SMALLER, NO_FUNCTION, first->parent, .depth = first->depth, .in = {NO_COSTS, NO_COSTS},
        .side = NEW};
    for (uint32_t next = index + 1; next;) {
        struct candidate_row c = take_candidate(b, next - 1);
        for (enum side side = OLD; side < SIDES; side++) {
            struct figure cost = c.row.in[side].inclusive;
            sum.in[side] = costs_sum(
                sum.in[side], (struct costs){c.row.in[side].is_there, cost, cost, NO_COSTS.calls});
        }
        VEC_FREE(&c.trails);
        next = c.row.next_sibling;
    }
    if (!costs_weight(sum.in))
        return;
    add_row(b, sum);
    b->tree.pruned = true;
}

static bool is_wanted(const struct builder *b, const struct tree_row *row) {
    const struct view *v = b->v;
    bool reaches = false;
    FOR_EACH_SIDE(side, v->subject)
    reaches |= view_reaches(v, side, row->in[side].inclusive.value, b->limits.percent);
    return reaches && (costs_weight(row->in) || v->totals[NEW].has_negatives) &&
           (!b->limits.depth || row->depth <= b->limits.depth) &&
           (!b->limits.rows || b->tree.rows.count <= b->limits.rows);
}

static struct tree build(struct builder *b) {
    struct view *v = b->v;
    struct tree_row root = {ROW_ROOT, NO_FUNCTION, .in = {NO_COSTS, NO_COSTS}, .side = NEW};
    b->candidate_of =
        arena_alloc(&b->scratch, v->subject->functions.count + ROW_OUTSIDE + 1, sizeof(uint32_t));
    FOR_EACH_SIDE(side, v->subject)
    root.in[side] =
        (struct costs){true, .inclusive = v->totals[side].cost, .calls = NO_COSTS.calls};
    VEC_PUSH(&b->tree.rows, root);
    VEC_PUSH(&b->last_child, 0);
    if (b->is_bottom_up)
        start_bottom_up(b);
    for (enum side side = v->subject->first_side; !b->is_bottom_up && side < SIDES; side++) {
        const struct tree_node *top = b->trees[side]->nodes.items;
        size_t count = b->trees[side]->nodes.count;
        b->children[side] = buckets_make(&b->scratch, &top->parent, sizeof *top, count, count);
        follow_down(b, 0, (struct trail){.side = (uint8_t)side});
        add_leaf(b, 0, ROW_OUTSIDE, side, (struct figure){top->self, top->self_estimated});
    }
    queue_fresh(b);
    while (b->waiting.count) {
        uint32_t next = priority_queue_pop(&b->waiting).item;
        if (is_wanted(b, &b->candidates.items[next].row))
            keep(b, next);
        else
            sum_smaller(b, next);
    }
    VEC_FREE(&b->last_child);
    VEC_FREE(&b->candidates);
    VEC_FREE(&b->spare);
    VEC_FREE(&b->waiting);
    VEC_FREE(&b->fresh);
    arena_free(&b->scratch);
    return b->tree;
}

/* A tree from arcs has no end, and is grown along its costliest paths. Few rows need few of them.
 */
static const struct call_tree *tree_for_rows(struct view *v, enum side side, size_t rows) {
    enum { WORK_FOR_A_ROW = 8, LEAST_WORK = 30000 };
    struct view_side *s = &v->state->sides[side];
    if (!rows || v->totals[side].has_stacks)
        return view_whole_tree(v, side);
    if (s->top_rows != rows) {
        call_tree_free(&s->top);
        call_tree_build(&s->top, view_analysis(v, side),
                        (struct tree_options){
                            v->event->index[side],
                            view_charges_libraries(v) ? v->subject->state->owners[side] : NULL,
                            .work = MAX(WORK_FOR_A_ROW * (int64_t)rows, LEAST_WORK)});
        s->top_rows = rows;
    }
    return &s->top;
}

/* A tree with its small functions cut saves time only where it would be large. In a comparison a
 * function may be small on one side alone. */
static const struct call_tree *tree_down_to(struct view *v, double percent, struct call_tree *own) {
    const struct analysis *a = view_analysis(v, NEW);
    enum { MANY_CONTEXTS = 50000, MANY_CALLS = 20000 };
    bool is_large = v->totals[NEW].has_stacks ? a->profile->contexts.count > MANY_CONTEXTS
                                              : a->calls.count > MANY_CALLS;
    if (!is_large || percent <= 0 || subject_is_comparison(v->subject) ||
        v->state->sides[NEW].tree.nodes.count)
        return view_whole_tree(v, NEW);
    call_tree_build(own, a,
                    (struct tree_options){
                        v->event->index[NEW],
                        view_charges_libraries(v) ? v->subject->state->owners[NEW] : NULL,
                        .least = (int64_t)(MIN(percent, 50) / 100 * (double)v->totals[NEW].whole)});
    return own;
}

struct tree view_tree(struct view *v, struct tree_limits limits) {
    enum { SMALLEST_OF_EQUAL_ROWS = 25 }; /* percent of the share that each would have */
    struct builder b = {.v = v, .limits = limits};
    struct call_tree own = {0};
    double percent = MAX(limits.percent,
                         limits.rows ? SMALLEST_OF_EQUAL_ROWS / (double)MAX(limits.rows, 1000) : 0);
    b.trees[NEW] = limits.rows && !v->totals[NEW].has_stacks ? tree_for_rows(v, NEW, limits.rows)
                                                             : tree_down_to(v, percent, &own);
    b.trees[OLD] = subject_is_comparison(v->subject) ? tree_for_rows(v, OLD, limits.rows) : NULL;
    b.limits.percent = b.trees[NEW] == &own ? percent : limits.percent;
    struct tree tree = build(&b);
    call_tree_free(&own);
    return tree;
}

struct tree view_bottom_up(struct view *v, struct tree_limits limits) {
    struct builder b = {.v = v, .limits = limits, .is_bottom_up = true};
    FOR_EACH_SIDE(side, v->subject)
    b.trees[side] = tree_for_rows(v, side, limits.rows);
    return build(&b);
}

struct hot_path view_hot_path(struct view *v) {
    static const double WELL_BELOW_THE_END = 0.1; /* percent */
    struct query query = v->query;
    query.my_code = false;
    struct view *plain = v->query.my_code ? view_open(v->subject, &query) : v;
    struct call_tree own = {0};
    const struct call_tree *tree = tree_down_to(plain, WELL_BELOW_THE_END, &own);
    struct hot_steps hot = call_tree_hot_path(tree, view_analysis(v, NEW), v->event->index[NEW]);
    struct hot_path path = {.line_cost = {hot.line_cost, hot.line_estimated}};
    for (size_t i = 0; i < hot.steps.count; i++) {
        const struct tree_node *t = &tree->nodes.items[hot.steps.items[i]];
        const struct tree_node *next =
            i + 1 < hot.steps.count ? &tree->nodes.items[hot.steps.items[i + 1]] : NULL;
        VEC_PUSH(&path.steps,
                 (struct path_step){
                     subject_function_of(v->subject, NEW, t->node),
                     {true, {t->self, t->self_estimated}, {t->total, t->estimated}, calls_of(t)},
                     next ? (struct source_line){next->call_file, next->call_line}
                          : (struct source_line){hot.line.file, hot.line.line}});
    }
    VEC_FREE(&hot.steps);
    call_tree_free(&own);
    view_close(plain == v ? NULL : plain);
    return path;
}
