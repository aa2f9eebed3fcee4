#include "analysis/control/loop_source.h"

struct step_role {
    int64_t exits; /* how often it left the loop */
    bool closes, goes_back;
};

static struct step_role role_of(const struct loop_nest *nest, uint32_t loop, uint32_t step) {
    const struct control_flow *flow = nest->flow;
    struct step_role role = {0};
    for (size_t i = 0; i < buckets_size(&flow->edges_from, step); i++) {
        const struct control_edge *edge =
            &flow->edges.items[buckets_items(&flow->edges_from, step)[i]];
        role.closes |= edge->to == nest->loops.items[loop].head;
        role.goes_back |= edge->to < step;
        if (!loop_nest_holds(nest, loop, edge->to))
            role.exits = saturated_sum(role.exits, edge->count);
    }
    return role;
}

static bool has_same_line(const struct control_flow *flow, size_t step, size_t other) {
    return other < flow->steps.count &&
           flow->steps.items[other].place->line == flow->steps.items[step].place->line;
}

static bool is_jumped_to_without_a_test(const struct control_flow *flow, uint32_t head) {
    for (size_t i = 0; i < buckets_size(&flow->edges_to, head); i++) {
        uint32_t from = flow->edges.items[buckets_items(&flow->edges_to, head)[i]].from;
        if (from > head && !flow->steps.items[from].branches)
            return true;
    }
    return false;
}

/* A test that never ended the loop has no edge out. It shows as a branch back, or else as two
 * instructions of one line just before the head or at it. A lone one may have any line. */
static bool steers(const struct loop_nest *nest, uint32_t loop, uint32_t step) {
    const struct control_flow *flow = nest->flow;
    struct step_role role = role_of(nest, loop, step);
    bool tests_at_top = step == nest->loops.items[loop].head &&
                        has_same_line(flow, step, step + 1) &&
                        is_jumped_to_without_a_test(flow, step);
    return flow->steps.items[step].place->line &&
           (role.exits || role.goes_back || tests_at_top ||
            (role.closes && has_same_line(flow, step, (size_t)step - 1)));
}

/* An inlined iterator has all the branches of its caller's loop, but little of the body. */
static inline_id find_frame(const struct profile *p, const struct loop_nest *nest, uint32_t loop) {
    const struct control_step *steps = nest->flow->steps.items;
    const uint32_t *own = buckets_items(&nest->own_steps, loop);
    size_t count = buckets_size(&nest->own_steps, loop), steering = 0;
    inline_id frame = steps[nest->loops.items[loop].head].frame;
    for (size_t i = 0; i < count; i++)
        if (steers(nest, loop, own[i]))
            frame =
                steering++ ? frame_in_common(p, frame, steps[own[i]].frame) : steps[own[i]].frame;
    for (size_t level = 0; frame.index && level < MAX_LEVELS; level++) {
        size_t inside = 0;
        for (size_t i = 0; i < count; i++)
            inside += frame_lies_in(p, steps[own[i]].frame, frame);
        if (2 * inside >= count)
            break;
        frame = profile_inline(p, frame)->parent;
    }
    return frame;
}

static struct site find_site(const struct profile *p, const struct loop_nest *nest, uint32_t loop) {
    const struct control_step *steps = nest->flow->steps.items;
    inline_id frame = find_frame(p, nest, loop);
    struct site first = control_step_site(p, &steps[nest->loops.items[loop].head], frame);
    bool first_steers = false;
    for (size_t i = 0; i < buckets_size(&nest->own_steps, loop); i++) {
        uint32_t step = buckets_items(&nest->own_steps, loop)[i];
        struct site site = control_step_site(p, &steps[step], frame);
        if (!site.line || site.frame.index != frame.index)
            continue;
        bool does_steer = steers(nest, loop, step);
        if (!first.line || (does_steer && (!first_steers || site.line < first.line))) {
            first = site;
            first_steers = does_steer;
        }
    }
    return first;
}

/* A line of the body of an innermost loop. */
struct body_line {
    inline_id frame;
    str_id file;
    uint32_t line, depth;
};

/* Notes the loop under each line after its own, and returns whether it is all on that. */
static bool list_body(const struct profile *p, const struct loop_nest *nest, uint32_t loop,
                      struct body_line own, struct table *bodies) {
    bool is_one_line = true;
    for (size_t i = 0; i < buckets_size(&nest->own_steps, loop); i++) {
        struct site site = control_step_site(
            p, &nest->flow->steps.items[buckets_items(&nest->own_steps, loop)[i]], own.frame);
        is_one_line &= !site.line || site.line == own.line;
        if (site.line <= own.line)
            continue;
        uint32_t row =
            table_intern(bodies, &(struct body_line){site.frame, site.file, site.line, own.depth});
        *table_values(bodies, row) = loop;
    }
    return is_one_line;
}

/* GCC may give all of a vector loop the line of its body. Another copy then tells the loop's own.
 */
struct site *loop_find_sites(const struct profile *p, const struct loop_nest *nest,
                             struct arena *arena) {
    uint32_t count = (uint32_t)nest->loops.count, row;
    struct site *sites = arena_alloc(arena, count, sizeof *sites);
    struct body_line *own = arena_alloc(arena, count, sizeof *own);
    bool *has_inner = arena_alloc(arena, count, sizeof *has_inner);
    bool *is_one_line = arena_alloc(arena, count, sizeof *is_one_line);
    struct table bodies = table_make(sizeof(struct body_line), 1);
    for (uint32_t loop = count; loop--;) {
        uint32_t parent = nest->loops.items[loop].parent;
        struct site site = sites[loop] = find_site(p, nest, loop);
        own[loop] = (struct body_line){site.frame, site.file, site.line, 0};
        if (parent != NO_LOOP) {
            own[loop].depth = own[parent].depth + 1;
            has_inner[parent] = true;
        }
    }
    for (uint32_t loop = 0; loop < count; loop++)
        is_one_line[loop] = !has_inner[loop] && list_body(p, nest, loop, own[loop], &bodies);
    for (uint32_t loop = 0; loop < count; loop++)
        if (is_one_line[loop] && table_find(&bodies, &own[loop], &row))
            sites[loop] = sites[*table_values(&bodies, row)];
    table_free(&bodies);
    return sites;
}

/* Optimised code tests at the bottom. Where it only jumps into the middle of a loop that is all on
 * one line, what follows the "test" is too short to be the body. */
int64_t loop_count_iterations(const struct profile *p, const struct loop_nest *nest, uint32_t loop,
                              const struct site *site) {
    const struct control_step *steps = nest->flow->steps.items;
    const struct machine_loop *l = &nest->loops.items[loop];
    size_t count = buckets_size(&nest->own_steps, loop), test_length = 0;
    bool has_body = false;
    for (size_t i = 0; i < count; i++) {
        uint32_t step = buckets_items(&nest->own_steps, loop)[i];
        struct step_role role = role_of(nest, loop, step);
        if (role.closes && role.exits)
            return l->passes;
        has_body |= control_step_site(p, &steps[step], site->frame).line != site->line;
    }
    int64_t left = 0;
    size_t strays = 0;
    for (uint32_t step = l->head; step < nest->flow->steps.count &&
                                  nest->loop_of_step[step] == loop && (site->line || !left);
         step++) {
        int64_t exits = role_of(nest, loop, step).exits;
        if (control_step_site(p, &steps[step], site->frame).line != site->line &&
            (left || steps[step].branches || steps[step].calls || strays++))
            break;
        left = saturated_sum(left, exits);
        test_length = exits ? step + 1 - l->head : test_length;
    }
    return has_body || 2 * test_length <= count ? MAX(l->passes - left, 0) : l->passes;
}
