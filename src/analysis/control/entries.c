/* The compiler mixes a copy's instructions with those around it, hoists some out of loops and
 * duplicates others, so control crosses into the copy far more often than it is called. What holds
 * is that one call site runs at most once in a pass: a call of the holder, or a turn of one of the
 * caller's loops. So the entries are the passes that touch the copy. Following the flow that has
 * yet to touch it through the graph bounds their number from both sides.
 *
 * An unrolled or vectorised loop makes several calls in one pass, and so do two calls on one line,
 * which are one copy here. The count is therefore exact only where the bounds meet and a witness
 * rules that out: a branch or a call of the copy that exists once, and that every entry ran. */
#include "analysis/control/entries.h"

#include "analysis/control/control_flow.h"

/* A holder gets this many visits for each of its instructions, which keeps the work linear. */
enum { VISITS_PER_STEP = 2000, LONGEST_RUN = 64, LONGEST_GAP = 12 };

struct entry_bounds {
    int64_t least, most;
};

/* What an edge that closes a loop tells. */
struct loop_frames {
    inline_id control; /* the innermost copy that holds all of the loop's branches and calls */
    inline_id body;    /* and all of its instructions */
};

struct entry_counter {
    const struct profile *p;
    struct control_flow flow;
    struct loop_frames *loops; /* by edge */
    bool *is_lone;             /* by step: the only branch, or call, of its line and copy */
    struct entry_bounds
        *fresh; /* by step: the passes that leave it without having touched the copy */
    int64_t visits_left;
    const bool *only; /* by node, if just these are counted, and summed by holder; else NULL */
};

/* A copy while its entries are counted. */
struct copy_count {
    inline_id frame;
    uint32_t first, last; /* ranks */
    uint32_t first_line, last_line;
    struct entry_bounds entries;
    int64_t witnessed; /* the most passes that ran a witness */
    bool is_doubtful;
};

/* The loop is all that reaches the edge without passing its target. `seen` is by step. */
static void describe_loop(struct entry_counter *c, uint32_t edge, uint32_t *seen) {
    const struct control_step *steps = c->flow.steps.items;
    const struct control_edge *edges = c->flow.edges.items, *back = &edges[edge];
    struct loop_frames loop = {.body = steps[back->from].frame};
    bool has_control = false;
    index_list waiting = {0};
    VEC_PUSH(&waiting, back->from);
    for (seen[back->from] = edge + 1; waiting.count && (!has_control || loop.control.index);) {
        uint32_t at = waiting.items[--waiting.count];
        loop.body = frame_in_common(c->p, loop.body, steps[at].frame);
        if (steps[at].branches || steps[at].calls) {
            loop.control = has_control ? frame_in_common(c->p, loop.control, steps[at].frame)
                                       : steps[at].frame;
            has_control = true;
        }
        for (size_t i = 0; at != back->to && i < buckets_size(&c->flow.edges_to, at); i++) {
            uint32_t from = edges[buckets_items(&c->flow.edges_to, at)[i]].from;
            if (seen[from] != edge + 1 && steps[from].rank >= steps[back->to].rank &&
                c->visits_left-- > 0) {
                seen[from] = edge + 1;
                VEC_PUSH(&waiting, from);
            }
        }
    }
    VEC_FREE(&waiting);
    c->loops[edge] = (struct loop_frames){has_control ? loop.control : loop.body, loop.body};
}

static void describe_loops(struct entry_counter *c) {
    uint32_t *seen = arena_alloc(&c->flow.arena, c->flow.steps.count, sizeof *seen);
    c->loops = arena_alloc(&c->flow.arena, c->flow.edges.count, sizeof *c->loops);
    for (uint32_t edge = 0; edge < c->flow.edges.count; edge++)
        if (control_flow_closes_loop(&c->flow, &c->flow.edges.items[edge]))
            describe_loop(c, edge, seen);
}

static void find_lone_steps(struct entry_counter *c) {
    struct table lines = table_make(4 * sizeof(uint32_t), 1);
    c->is_lone = arena_alloc(&c->flow.arena, c->flow.steps.count, sizeof *c->is_lone);
    for (int is_judging = 0; is_judging < 2; is_judging++)
        for (size_t i = 0; i < c->flow.steps.count; i++) {
            const struct control_step *step = &c->flow.steps.items[i];
            if (!step->place->line || (!step->branches && !step->calls))
                continue;
            uint32_t key[] = {step->frame.index, step->place->file.index, step->place->line,
                              step->calls};
            uint32_t row = table_intern(&lines, key);
            *table_values(&lines, row) += !is_judging;
            c->is_lone[i] = *table_values(&lines, row) == 1;
        }
    table_free(&lines);
}

/* How many steps from `step` on, in a direction of 1 or -1, are all inside the copy or outside. */
static size_t run_length(const struct entry_counter *c, size_t step, int direction, inline_id copy,
                         bool inside) {
    size_t length = 0;
    for (; step < c->flow.steps.count && length <= LONGEST_RUN &&
           frame_lies_in(c->p, c->flow.steps.items[step].frame, copy) == inside;
         step += (size_t)direction)
        length++;
    return length;
}

static uint32_t line_in(const struct entry_counter *c, size_t step, inline_id copy) {
    return control_step_site(c->p, &c->flow.steps.items[step], copy).line;
}

/* GCC leaves the end of a copy on whatever instruction comes next, though it is not the copy's. */
static bool is_stray(const struct entry_counter *c, size_t step, const struct copy_count *copy) {
    const struct control_step *at = &c->flow.steps.items[step];
    return !at->branches && !at->calls && at->frame.index == copy->frame.index &&
           at->place->line == copy->last_line && copy->first_line + 1 < copy->last_line &&
           !run_length(c, step - 1, -1, copy->frame, true) &&
           !run_length(c, step + 1, 1, copy->frame, true);
}

/* An unrolled loop has the same run of instructions again and again, or at least goes from the
 * copy's last line to its first. */
static bool starts_again(const struct entry_counter *c, size_t step,
                         const struct copy_count *counted) {
    const struct control_step *steps = c->flow.steps.items;
    inline_id copy = counted->frame;
    size_t gap = run_length(c, step - 1, -1, copy, false);
    if (!gap || gap > LONGEST_GAP)
        return false;
    size_t length = run_length(c, step - 1 - gap, -1, copy, true);
    if (length > 1 && counted->first_line < counted->last_line &&
        line_in(c, step - 1 - gap, copy) == counted->last_line &&
        line_in(c, step - gap - length, copy) == counted->first_line &&
        line_in(c, step, copy) == counted->first_line && run_length(c, step, 1, copy, true) > 1)
        return true;
    bool is_same =
        length > 1 && length <= LONGEST_RUN && length == run_length(c, step, 1, copy, true);
    for (size_t i = 0; is_same && i < length; i++)
        is_same = steps[step - gap - length + i].place->line == steps[step + i].place->line;
    return is_same;
}

/* The passes along an edge that have yet to touch the copy. */
static struct entry_bounds fresh_along(const struct entry_counter *c, const struct copy_count *copy,
                                       const struct control_edge *edge) {
    const struct control_step *from = &c->flow.steps.items[edge->from];
    if (from->rank < copy->first)
        return (struct entry_bounds){edge->count, edge->count};
    struct entry_bounds fresh = c->fresh[edge->from];
    return (struct entry_bounds){MAX(fresh.least - MAX(from->count - edge->count, 0), 0),
                                 MIN(fresh.most, edge->count)};
}

static void visit(struct entry_counter *c, struct copy_count *copy, uint32_t at) {
    const struct control_step *step = &c->flow.steps.items[at];
    bool is_inside = frame_lies_in(c->p, step->frame, copy->frame) && !is_stray(c, at, copy);
    int64_t passes = step->count, arrived = step->called;
    struct entry_bounds fresh = {step->called, step->called};
    for (size_t i = 0; i < buckets_size(&c->flow.edges_to, at); i++) {
        uint32_t index = buckets_items(&c->flow.edges_to, at)[i];
        const struct control_edge *edge = &c->flow.edges.items[index];
        struct entry_bounds along = {edge->count, edge->count};
        arrived = saturated_sum(arrived, edge->count);
        if (!control_flow_closes_loop(&c->flow, edge)) {
            along = fresh_along(c, copy, edge);
        } else if (frame_lies_in(c->p, c->loops[index].control, copy->frame)) {
            copy->is_doubtful |= !frame_lies_in(c->p, c->loops[index].body, copy->frame);
            is_inside = true;
            passes = MAX(passes - edge->count, 0);
            along = (struct entry_bounds){0, 0};
            if (c->is_lone[edge->from])
                copy->witnessed = MAX(copy->witnessed, passes);
        }
        fresh = (struct entry_bounds){saturated_sum(fresh.least, along.least),
                                      saturated_sum(fresh.most, along.most)};
    }
    fresh.most = saturated_sum(fresh.most, MAX(step->count - arrived, 0));
    /* No more passes can have touched the copy than have entered it. */
    fresh.least = MIN(MAX(fresh.least, passes - copy->entries.least), fresh.most);
    if (is_inside && starts_again(c, at, copy)) {
        copy->is_doubtful = true;
        fresh = (struct entry_bounds){passes, passes};
    }
    c->fresh[at] = is_inside ? (struct entry_bounds){0, 0} : fresh;
    if (is_inside)
        copy->entries = (struct entry_bounds){saturated_sum(copy->entries.least, fresh.least),
                                              saturated_sum(copy->entries.most, fresh.most)};
}

static bool has_witness(const struct entry_counter *c, const struct copy_count *copy) {
    bool found = copy->witnessed == copy->entries.least;
    for (uint32_t rank = copy->first; !found && rank <= copy->last; rank++) {
        const struct control_step *step = &c->flow.steps.items[c->flow.order[rank]];
        found = c->is_lone[c->flow.order[rank]] && step->count == copy->entries.least &&
                frame_lies_in(c->p, step->frame, copy->frame);
    }
    return found;
}

typedef VEC(struct copy_count) copy_list;

/* Stretches `frame` and the copies around it to take in a rank and a line, which may be 0. `known`
 * numbers the list. */
static void stretch_copies(const struct profile *p, inline_id frame, uint32_t rank, uint32_t line,
                           struct table *known, copy_list *copies) {
    for (size_t level = 0; frame.index && level < MAX_LEVELS; level++) {
        uint32_t row = table_intern(known, &frame);
        if (row == copies->count)
            VEC_PUSH(copies, (struct copy_count){frame, rank, rank, .first_line = UINT32_MAX});
        struct copy_count *copy = &copies->items[row];
        copy->first = MIN(copy->first, rank);
        copy->last = MAX(copy->last, rank);
        copy->first_line = line ? MIN(copy->first_line, line) : copy->first_line;
        copy->last_line = MAX(copy->last_line, line);
        line = profile_inline(p, frame)->call_line;
        frame = profile_inline(p, frame)->parent;
    }
}

static copy_list list_copies(const struct entry_counter *c) {
    const struct control_step *steps = c->flow.steps.items;
    struct table known = table_make(sizeof(inline_id), 0);
    copy_list copies = {0};
    for (size_t step = 0; step < c->flow.steps.count; step++)
        stretch_copies(c->p, steps[step].frame, steps[step].rank, steps[step].place->line, &known,
                       &copies);
    for (size_t edge = 0; edge < c->flow.edges.count; edge++)
        stretch_copies(c->p, c->loops[edge].control, steps[c->flow.edges.items[edge].to].rank, 0,
                       &known, &copies);
    table_free(&known);
    return copies;
}

static void count_holder(const struct analysis *a, uint32_t holder, struct entry_counter *c,
                         struct inlined_entries *entries) {
    c->visits_left = (int64_t)c->flow.steps.count * VISITS_PER_STEP;
    c->fresh = arena_alloc(&c->flow.arena, c->flow.steps.count, sizeof *c->fresh);
    describe_loops(c);
    find_lone_steps(c);
    copy_list copies = list_copies(c);
    for (size_t i = 0; i < copies.count; i++) {
        struct copy_count *copy = &copies.items[i];
        uint32_t node = analysis_node_at(a, a->nodes.items[holder].func, copy->frame);
        if (node == NO_NODE || !a->nodes.items[node].inlined || (c->only && !c->only[node]))
            continue;
        struct inlined_entries *sum = &entries[c->only ? holder : node];
        c->visits_left -= copy->last - copy->first;
        bool is_known = c->visits_left > 0 && (!sum->copies || sum->count >= 0);
        for (uint32_t rank = copy->first; is_known && rank <= copy->last; rank++)
            visit(c, copy, c->flow.order[rank]);
        sum->count = is_known ? saturated_sum(MAX(sum->count, 0), copy->entries.least) : -1;
        sum->estimated =
            is_known && (sum->estimated || copy->is_doubtful ||
                         copy->entries.least != copy->entries.most || !has_witness(c, copy));
        sum->copies++;
    }
    VEC_FREE(&copies);
}

static struct inlined_entries *count_entries(const struct analysis *a, const bool *only,
                                             struct arena *arena) {
    const struct profile *p = a->profile;
    struct inlined_entries *entries = arena_alloc(arena, a->nodes.count, sizeof *entries);
    for (size_t node = 0; node < a->nodes.count; node++)
        entries[node].count = -1;
    int event = control_flow_event(p);
    if (event < 0 || p->inlines.count == 1 || a->is_filtered)
        return entries;
    struct arena scratch = {0};
    bool *has_copies = arena_alloc(&scratch, a->holder_count, sizeof *has_copies);
    for (size_t row = 0; row < a->sites.count; row++)
        has_copies[holder_of(a, site_at(&a->sites, row)->func)] |=
            site_at(&a->sites, row)->frame.index != 0;
    struct code_rows rows = code_rows_index(a, &scratch);
    for (uint32_t holder = 0; holder < a->holder_count; holder++) {
        if (!has_copies[holder])
            continue;
        struct entry_counter c = {p, .flow = control_flow_build(a, &rows, holder, (size_t)event),
                                  .only = only};
        count_holder(a, holder, &c, entries);
        control_flow_free(&c.flow);
    }
    arena_free(&scratch);
    return entries;
}

struct inlined_entries *inlined_count_entries(const struct analysis *a, struct arena *arena) {
    return count_entries(a, NULL, arena);
}

struct inlined_entries *inlined_count_by_holder(const struct analysis *a, const bool *nodes,
                                                struct arena *arena) {
    return count_entries(a, nodes, arena);
}
