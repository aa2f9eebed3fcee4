/* How much of the stacks a group of code covers. Its calls cover whole subtrees of contexts, and
 * its own code adds what lies outside those. The work follows the group's size, not the profile's.
 */
#include "analysis/stacks/stacks.h"

/* The rows of the stacks by spot, and within a spot by context. */
struct spot_index {
    uint32_t *first, *contexts;
    int64_t *sums; /* by place in that order, and event: the cost of all rows before it */
};

struct cover {
    struct arena arena;
    struct spot_index by_func, by_line;
    struct buckets contexts_by_holder, calls_by_callee;

    /* The group at hand. */
    index_list tops, sorted; /* the contexts that its calls enter, and then only the outermost */
    bool has_unrecorded;     /* below them */
    uint32_t stamp, *call_stamps;
    uint32_t *place_of_spot; /* in `spots`, if that has the spot there */
    index_list spots;
    VEC(int64_t) own; /* by place in `spots`, and event: the group's self cost there */
};

static struct cover *open_cover(const struct analysis *a) {
    struct stacks *s = a->state->stacks;
    if (!s->cover) {
        struct cover *c = s->cover = xcalloc(1, sizeof *c);
        size_t spots = stacks_line_spot(a, (uint32_t)s->shape->lines.count);
        c->call_stamps = arena_alloc(&c->arena, s->shape->calls.count, sizeof *c->call_stamps);
        c->place_of_spot = arena_alloc(&c->arena, spots, sizeof *c->place_of_spot);
    }
    s->cover->stamp++;
    s->cover->tops.count = 0;
    return s->cover;
}

void stacks_free_cover(struct stacks *s) {
    if (!s->cover)
        return;
    VEC_FREE(&s->cover->tops);
    VEC_FREE(&s->cover->sorted);
    VEC_FREE(&s->cover->spots);
    VEC_FREE(&s->cover->own);
    arena_free(&s->cover->arena);
    free(s->cover);
}

static void add_tops(struct cover *c, const struct buckets *contexts, size_t key) {
    size_t count = buckets_size(contexts, key);
    if (!count)
        return;
    VEC_RESERVE(&c->tops, c->tops.count + count);
    memcpy(c->tops.items + c->tops.count, buckets_items(contexts, key), count * sizeof(uint32_t));
    c->tops.count += count;
}

/* The list is made of rising runs, so merging neighbours sorts it in few passes. */
static void sort_tops(struct cover *c) {
    size_t count = c->tops.count;
    VEC_RESERVE(&c->sorted, count);
    for (size_t runs = 2; runs > 1;) {
        const uint32_t *in = c->tops.items;
        runs = 0;
        for (size_t start = 0, out = 0; start < count; runs++, start = out) {
            size_t middle = start + 1, end;
            while (middle < count && in[middle - 1] < in[middle])
                middle++;
            if (middle - start == count)
                return;
            for (end = MIN(middle + 1, count); end < count && in[end - 1] < in[end];)
                end++;
            for (size_t left = start, right = middle; out < end;)
                c->sorted.items[out++] = right == end || (left < middle && in[left] < in[right])
                                             ? in[left++]
                                             : in[right++];
        }
        index_list merged = c->sorted;
        c->sorted = c->tops;
        c->tops = merged;
        c->tops.count = count;
    }
}

/* Keeps the outermost of the contexts, and makes their cost the bounds. */
static void cover_tops(const struct analysis *a, struct cover *c, struct stack_bounds *bounds) {
    const struct stacks *s = a->state->stacks;
    const uint32_t *unrecorded = s->shape->unrecorded_before;
    size_t kept = 0, events = a->event_count;
    memset(bounds->events, 0, events * sizeof *bounds->events);
    bounds->guessed = 0;
    c->has_unrecorded = false;
    sort_tops(c);
    for (uint32_t i = 0, end = 0; i < c->tops.count; i++) {
        uint32_t context = c->tops.items[i];
        if (context < end)
            continue;
        c->tops.items[kept++] = context;
        end = s->shape->ends[context];
        c->has_unrecorded |= unrecorded && unrecorded[end] != unrecorded[context];
        bounds->guessed |= s->total_guesses ? s->total_guesses[context] : 0;
        for (size_t event = 0; event < events; event++)
            bounds->events[event].upper = bounds->events[event].lower +=
                s->totals[context * events + event];
    }
    c->tops.count = kept;
}

static void add_unplaced(const struct analysis *a, uint32_t call, int64_t *sums) {
    const int64_t *unplaced = a->state->stacks->unplaced_calls + call * a->event_count;
    for (size_t event = 0; event < a->event_count; event++)
        sums[event] = saturated_sum(sums[event], unplaced[event]);
}

static void finish(const struct analysis *a, const int64_t *unplaced, struct stack_bounds *bounds) {
    for (size_t event = 0; event < a->event_count; event++) {
        struct bounds *b = &bounds->events[event];
        b->upper = saturated_sum(b->upper, unplaced[event]);
        if (!event_set_has(a->with_stacks, event) ||
            (event_set_has(a->with_negatives, event) && b->lower != b->upper))
            *b = (struct bounds){INT64_MIN, INT64_MAX};
    }
}

static void index_spots(const struct analysis *a, struct cover *c, bool by_line) {
    const struct stacks *s = a->state->stacks;
    const struct stack_shape *shape = s->shape;
    size_t events = a->event_count, count = by_line ? shape->lines.count : a->profile->funcs.count;
    const uint32_t *keys = by_line ? &shape->rows->line : &shape->rows->func.index;
    struct buckets rows =
        buckets_make(&c->arena, keys, sizeof *shape->rows, shape->row_count, count);
    int64_t *sums = arena_alloc(&c->arena, (rows.first[count] + 1) * events, sizeof *sums);
    for (size_t i = 0; i < rows.first[count]; i++) {
        for (size_t event = 0; event < events; event++)
            sums[(i + 1) * events + event] =
                sums[i * events + event] + s->row_costs[rows.order[i] * events + event];
        rows.order[i] = shape->rows[rows.order[i]].context;
    }
    *(by_line ? &c->by_line : &c->by_func) = (struct spot_index){rows.first, rows.order, sums};
}

/* The first of `values[low]` to `values[high - 1]` that is at least `wanted`, or `high`. */
static size_t first_at_least(const uint32_t *values, size_t low, size_t high, uint32_t wanted) {
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (values[middle] < wanted)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* How much of a spot's cost lies below the tops. The two sorted lists leap over each other. */
static void find_covered(const struct analysis *a, const struct cover *c,
                         const struct spot_index *index, uint32_t key, int64_t *covered) {
    const uint32_t *ends = a->state->stacks->shape->ends;
    size_t events = a->event_count, last = index->first[key + 1];
    memset(covered, 0, events * sizeof *covered);
    for (size_t row = index->first[key], top = 0; row < last;) {
        uint32_t context = index->contexts[row];
        top = first_at_least(c->tops.items, top, c->tops.count, context + 1);
        if (top && context < ends[c->tops.items[top - 1]]) {
            size_t end = first_at_least(index->contexts, row, last, ends[c->tops.items[top - 1]]);
            for (size_t event = 0; event < events; event++)
                covered[event] +=
                    index->sums[end * events + event] - index->sums[row * events + event];
            row = end;
        } else {
            row = top < c->tops.count
                      ? first_at_least(index->contexts, row, last, c->tops.items[top])
                      : last;
        }
    }
}

/* Adds the group's own cost on a spot, as far as its calls have not covered it. */
static void add_spot(const struct analysis *a, struct cover *c, size_t place,
                     struct stack_bounds *bounds) {
    const struct stacks *s = a->state->stacks;
    size_t events = a->event_count;
    uint32_t spot = c->spots.items[place], first_line = stacks_line_spot(a, 0);
    bool by_line = spot >= first_line;
    if (!(by_line ? c->by_line.sums : c->by_func.sums))
        index_spots(a, c, by_line);
    int64_t covered[PROFILE_MAX_EVENTS];
    find_covered(a, c, by_line ? &c->by_line : &c->by_func, by_line ? spot - first_line : spot,
                 covered);
    for (size_t event = 0; event < events; event++) {
        if (event_set_has(s->shape->by_function, event) == by_line)
            continue;
        int64_t own = c->own.items[place * events + event];
        int64_t all = s->recorded_self[spot * events + event];
        int64_t unplaced = c->has_unrecorded ? all - s->placed_self[spot * events + event] : 0;
        struct bounds *b = &bounds->events[event];
        if (own == all && !unplaced) {
            b->lower = saturated_sum(b->lower, saturated_sum(own, -covered[event]));
            b->upper = saturated_sum(b->upper, saturated_sum(own, -covered[event]));
        } else if (event_set_has(a->with_negatives, event)) {
            b->upper = INT64_MAX;
        } else {
            int64_t most = MAX(MIN(own, all - covered[event]), 0);
            int64_t least = saturated_sum(own - covered[event], -MAX(unplaced, 0));
            b->lower = saturated_sum(b->lower, MIN(MAX(least, 0), most));
            b->upper = saturated_sum(b->upper, most);
        }
    }
}

static void add_own_cost(const struct analysis *a, struct cover *c, struct item item) {
    size_t events = a->event_count;
    for (size_t event = 0; event < events; event++) {
        uint32_t spot = stacks_spot_of_site(a, item.row, event), *place = &c->place_of_spot[spot];
        if (*place >= c->spots.count || c->spots.items[*place] != spot) {
            *place = (uint32_t)c->spots.count;
            VEC_PUSH(&c->spots, spot);
            VEC_RESERVE(&c->own, c->spots.count * events);
            memset(c->own.items + *place * events, 0, events * sizeof *c->own.items);
        }
        c->own.items[*place * events + event] += item.costs[event];
    }
}

static void index_holders(const struct analysis *a, struct cover *c) {
    const struct stack_shape *shape = a->state->stacks->shape;
    uint32_t *holders = xcalloc(MAX(shape->count, shape->calls.count), sizeof *holders);
    for (uint32_t context = 0; context < shape->count; context++)
        holders[context] = context ? holder_of(a, shape->funcs[context]) : NO_NODE;
    c->contexts_by_holder =
        buckets_make(&c->arena, holders, sizeof *holders, shape->count, a->holder_count);
    for (size_t row = 0; row < shape->calls.count; row++) {
        const struct site *call = site_at(&shape->calls, row);
        uint32_t callee = holder_of(a, call->callee);
        holders[row] = callee == holder_of(a, call->func) ? NO_NODE : callee;
    }
    c->calls_by_callee =
        buckets_make(&c->arena, holders, sizeof *holders, shape->calls.count, a->holder_count);
    free(holders);
}

/* Returns the events in which a filter guessed at the calls to it that no context has. */
static event_set add_holder(const struct analysis *a, struct cover *c, uint32_t holder,
                            int64_t *unplaced) {
    const event_set *guesses = a->state->stacks->unplaced_guesses;
    event_set guessed = 0;
    if (!c->contexts_by_holder.first)
        index_holders(a, c);
    for (size_t i = 0; i < buckets_size(&c->calls_by_callee, holder); i++) {
        uint32_t call = buckets_items(&c->calls_by_callee, holder)[i];
        add_unplaced(a, call, unplaced);
        guessed |= guesses ? guesses[call] : 0;
    }
    add_tops(c, &c->contexts_by_holder, holder);
    return guessed;
}

void stacks_bound_group(const struct analysis *a, struct member_span group, const uint32_t *holders,
                        size_t holder_count, struct stack_bounds *bounds) {
    const struct stacks *s = a->state->stacks;
    struct cover *c = open_cover(a);
    int64_t unplaced[PROFILE_MAX_EVENTS];
    memset(unplaced, 0, a->event_count * sizeof *unplaced);
    c->spots.count = 0;
    for (size_t i = 0; i < group.count; i++) {
        struct item item = member_item(a, group.members[i]);
        if (i && group.members[i].item == group.members[i - 1].item)
            continue;
        if (!item.is_call) {
            add_own_cost(a, c, item);
        } else if (c->call_stamps[s->call_of_call[item.row]] != c->stamp) {
            uint32_t call = s->call_of_call[item.row];
            c->call_stamps[call] = c->stamp;
            add_tops(c, &s->shape->by_call, call);
            add_unplaced(a, call, unplaced);
        }
    }
    event_set guessed = 0;
    for (size_t i = 0; i < holder_count; i++)
        guessed |= add_holder(a, c, holders[i], unplaced);
    cover_tops(a, c, bounds);
    bounds->guessed |= guessed;
    for (size_t place = 0; place < c->spots.count; place++)
        add_spot(a, c, place, bounds);
    finish(a, unplaced, bounds);
}
