#include "render/html/flame.h"

#include "base/heap.h"

/* Deeper frames are summed, or one long chain of calls would use up the budget. */
enum { MAX_DEPTH = 1000 };

static const struct row_figures uncounted = {.calls = -1};

static uint32_t parent_of(const struct table *flame, uint32_t frame) {
    return rows_key(flame, frame)->other;
}

static struct row_key frame_key(uint32_t func, uint32_t parent) {
    return (struct row_key){.func = func, .other = parent};
}

struct table flame_make(size_t side_count) {
    struct table flame = rows_make(side_count);
    for (size_t side = 0; side < side_count; side++)
        rows_add(&flame, frame_key(FUNC_ROOT, 0), side, uncounted);
    return flame;
}

void flame_add_tree(struct table *flame, const struct document *doc, size_t side,
                    const struct call_tree *tree, const uint32_t *ids, bool mine_only) {
    uint32_t *frames = xcalloc(tree->nodes.count, sizeof *frames);
    for (size_t i = 1; i < tree->nodes.count; i++) {
        const struct tree_node *node = &tree->nodes.items[i];
        uint32_t func = ids[node->node], frame = frames[node->parent];
        bool is_hidden = mine_only && !doc->funcs.items[func].is_mine;
        struct row_figures figures = {.calls = node->calls, .estimates = node->estimated};
        if (!is_hidden && func != rows_key(flame, frame)->func &&
            (node->total || node->first_child))
            frame = rows_add(flame, frame_key(func, frame), side, figures);
        frames[i] = frame;
        if (node->self && (node->cut || !frame))
            frame = rows_add(flame, frame_key(frame ? FUNC_PRUNED : FUNC_OUTSIDE, frame), side,
                             (struct row_figures){.calls = -1, .estimates = node->estimated});
        rows_figures(flame, frame)[side].self += node->self;
    }
    free(frames);
    for (uint32_t frame = (uint32_t)flame->count; frame-- > 1;) {
        struct row_figures *figures = &rows_figures(flame, frame)[side];
        figures->total += figures->self;
        rows_figures(flame, parent_of(flame, frame))[side].total += figures->total;
    }
}

struct table flame_prune(const struct table *flame, size_t budget) {
    size_t side_count = rows_side_count(flame);
    struct table kept = rows_make(side_count);
    struct placing {
        uint32_t frame, depth; /* in `kept`; depth 0 if it is not there */
    } *placed = xcalloc(flame->count, sizeof *placed);
    bool *chosen = rows_choose(flame, budget);
    placed[0] =
        (struct placing){rows_add_sides(&kept, *rows_key(flame, 0), rows_figures(flame, 0)), 1};
    for (uint32_t frame = 1; frame < flame->count; frame++) {
        struct placing parent = placed[parent_of(flame, frame)];
        if (!parent.depth || !rows_weight(flame, frame))
            continue;
        bool stays = chosen[frame] && parent.depth <= MAX_DEPTH;
        struct row_key key =
            frame_key(stays ? rows_key(flame, frame)->func : FUNC_PRUNED, parent.frame);
        uint32_t row = rows_add_sides(&kept, key, rows_figures(flame, frame));
        if (stays)
            placed[frame] = (struct placing){row, parent.depth + 1};
        for (size_t side = 0; !stays && side < side_count; side++)
            rows_figures(&kept, row)[side].calls = -1;
    }
    free(chosen);
    free(placed);
    return kept;
}

/* The self cost of frame `origin`, followed up through its callers as far as frame `at`. */
struct trail {
    uint32_t origin, at;
};

struct pending {
    VEC(struct trail) trails; /* the cost that is yet to be followed further */
    uint32_t depth;
};

struct inverter {
    const struct table *flame;
    struct table inverted;
    VEC(struct pending) pending; /* by inverted frame */
    struct heap heaviest;
};

static void follow(struct inverter *inv, uint32_t parent, struct trail trail, bool summed) {
    const struct table *flame = inv->flame;
    struct row_figures sides[MAX_SIDES];
    for (size_t side = 0; side < rows_side_count(flame); side++) {
        const struct row_figures *origin = &rows_figures(flame, trail.origin)[side];
        sides[side] = (struct row_figures){
            .total = origin->self, .calls = -1, .estimates = origin->self ? origin->estimates : 0};
    }
    struct row_key key = frame_key(summed ? FUNC_PRUNED : rows_key(flame, trail.at)->func, parent);
    uint32_t frame = rows_add_sides(&inv->inverted, key, sides);
    if (frame == inv->pending.count)
        VEC_PUSH(&inv->pending, (struct pending){.depth = inv->pending.items[parent].depth + 1});
    trail.at = parent_of(flame, trail.at);
    if (trail.at && !summed)
        VEC_PUSH(&inv->pending.items[frame].trails, trail);
}

/* Makes the frame's children or, if `summed`, one FUNC_PRUNED child for them all. */
static void expand(struct inverter *inv, uint32_t frame, bool summed) {
    struct pending pending = inv->pending.items[frame];
    uint32_t first_child = (uint32_t)inv->inverted.count;
    for (size_t i = 0; i < pending.trails.count; i++)
        follow(inv, frame, pending.trails.items[i], summed);
    VEC_FREE(&pending.trails);
    for (uint32_t child = first_child; child < inv->inverted.count; child++)
        if (inv->pending.items[child].trails.count)
            heap_push(&inv->heaviest, rows_weight(&inv->inverted, child), child);
}

static bool has_self_cost(const struct table *flame, uint32_t frame) {
    const struct row_figures *sides = rows_figures(flame, frame);
    return sides[0].self || sides[rows_side_count(flame) - 1].self;
}

struct table flame_invert(const struct table *flame, size_t budget) {
    struct inverter inv = {.flame = flame, .inverted = rows_make(rows_side_count(flame))};
    rows_add_sides(&inv.inverted, *rows_key(flame, 0), rows_figures(flame, 0));
    VEC_PUSH(&inv.pending, (struct pending){0});
    for (uint32_t frame = 1; frame < flame->count; frame++)
        if (has_self_cost(flame, frame))
            VEC_PUSH(&inv.pending.items[0].trails, (struct trail){frame, frame});
    expand(&inv, 0, false);
    /* Expanding the heaviest first, as many frames as the budget finds all that pruning keeps. */
    for (size_t expanded = 0; inv.heaviest.count; expanded++) {
        uint32_t frame = heap_pop(&inv.heaviest).item;
        expand(&inv, frame, expanded >= budget || inv.pending.items[frame].depth >= MAX_DEPTH);
    }
    struct table kept = flame_prune(&inv.inverted, budget);
    table_free(&inv.inverted);
    VEC_FREE(&inv.pending);
    VEC_FREE(&inv.heaviest);
    return kept;
}
