/* How often inlined functions were entered. Nothing counts that, but the counts of instructions and
 * jumps tell exactly how often control went from each instruction to each other one, and so into
 * each copy.
 *
 * Not every such crossing is a call. The compiler mixes a copy's instructions with those around it,
 * so a crossing soon after leaving the copy is not counted. It also hoists some out of loops, so of
 * the lines at which a copy is entered the busiest stands for it. And an unrolled or vectorised
 * loop makes several calls in one crossing, so the count is exact only where a real call confirms
 * it. */
#include "analysis/diff/parts.h"
#include "analysis/graph/code_rows.h"

enum { LONGEST_INSTRUCTION = 15, LONGEST_EXCURSION = 12, LONGEST_RUN = 64 };

#define NO_STEP UINT32_MAX

/* An instruction of the symbol at hand. */
struct step {
    const struct place *place;
    inline_id frame; /* code that the compiler merged has no line, and takes its neighbour's */
    int64_t count;
    int64_t jumped_in, jumped_out;
    int64_t chief_flow;  /* the most that came from one instruction... */
    uint32_t chief_from; /* ...and that one, or NO_STEP */
    bool calls;
};

/* How often control went from one step to another. */
struct flow_count {
    uint32_t from, to; /* from NO_STEP: the symbol was called */
    int64_t count;
};

struct counter {
    const struct analysis *a;
    size_t event;
    struct code_rows rows;
    VEC(struct step) steps; /* by address */
    VEC(struct flow_count) flows;
    struct table doors;      /* door: how often the copy was entered there */
    struct table real_calls; /* door, with the callee in place of the file: CALL_... */
};

struct door {
    inline_id frame;
    uint32_t file, line;
};

static int compare_steps(const void *left, const void *right) {
    return COMPARE(((const struct step *)left)->place->address,
                   ((const struct step *)right)->place->address);
}

static void list_steps(struct counter *c, uint32_t host) {
    const struct table *self = &c->a->profile->self;
    size_t kept = 0;
    c->steps.count = 0;
    for (size_t i = 0; i < buckets_size(&c->rows.self, host); i++) {
        uint32_t row = buckets_items(&c->rows.self, host)[i];
        const struct self_key *key = table_key(self, row);
        if (table_values(self, row)[c->event] > 0 && analysis_has_unit(c->a, key->unit))
            VEC_PUSH(&c->steps, (struct step){.place = &key->place,
                                              .count = table_values(self, row)[c->event],
                                              .chief_from = NO_STEP});
    }
    VEC_SORT(&c->steps, compare_steps);
    for (size_t i = 0; i < c->steps.count; i++) {
        struct step step = c->steps.items[i], *last = kept ? &c->steps.items[kept - 1] : NULL;
        step.frame = step.place->line || !last ? step.place->frame : last->frame;
        if (last && compare_steps(last, &step) == 0)
            last->count += step.count;
        else
            c->steps.items[kept++] = step;
    }
    c->steps.count = kept;
}

static struct step *find_step(const struct counter *c, const struct place *place) {
    struct step key = {.place = place};
    return c->steps.count ? bsearch(&key, c->steps.items, c->steps.count, sizeof key, compare_steps)
                          : NULL;
}

static void add_flow(struct counter *c, uint32_t from, uint32_t to, int64_t count) {
    struct step *target = &c->steps.items[to];
    VEC_PUSH(&c->flows, (struct flow_count){from, to, count});
    if (count > target->chief_flow) {
        target->chief_flow = count;
        target->chief_from = from;
    }
}

/* What did not jump to an instruction ran on from the one before, or else was called. */
static void list_flows(struct counter *c, uint32_t host) {
    const struct table *jumps = &c->a->profile->jumps;
    struct step *steps = c->steps.items;
    c->flows.count = 0;
    for (size_t i = 0; i < buckets_size(&c->rows.jumps, host); i++) {
        uint32_t row = buckets_items(&c->rows.jumps, host)[i];
        const struct jump_key *key = table_key(jumps, row);
        struct step *from = find_step(c, &key->from), *to = find_step(c, &key->to);
        int64_t taken = table_values(jumps, row)[JUMP_TAKEN];
        if (!from || !to || taken <= 0 || !analysis_has_unit(c->a, key->unit))
            continue;
        from->jumped_out = saturated_sum(from->jumped_out, taken);
        to->jumped_in = saturated_sum(to->jumped_in, taken);
        add_flow(c, (uint32_t)(from - steps), (uint32_t)(to - steps), taken);
    }
    for (uint32_t i = 0; i < c->steps.count; i++) {
        int64_t rest = steps[i].count - steps[i].jumped_in;
        bool starts_symbol = !i || steps[i].place->address ==
                                       profile_func(c->a->profile, steps[i].place->func)->address;
        if (starts_symbol && rest > 0)
            add_flow(c, NO_STEP, i, rest);
        else if (!starts_symbol &&
                 steps[i].place->address - steps[i - 1].place->address <= LONGEST_INSTRUCTION &&
                 (rest = MIN(rest, steps[i - 1].count - steps[i - 1].jumped_out)) > 0)
            add_flow(c, i - 1, i, rest);
    }
}

/* Parents come before their children. */
static bool lies_in(const struct profile *p, inline_id frame, inline_id copy) {
    while (frame.index > copy.index)
        frame = profile_inline(p, frame)->parent;
    return frame.index == copy.index;
}

/* How many instructions of the copy lie side by side from a step on, in a direction of 1 or -1. */
static size_t run_length(const struct counter *c, size_t step, int direction, inline_id copy) {
    size_t length = 0;
    for (; step < c->steps.count && length <= LONGEST_RUN &&
           lies_in(c->a->profile, c->steps.items[step].frame, copy);
         step += (size_t)direction)
        length++;
    return length;
}

/* An unrolled loop has the same run of instructions again and again. */
static bool repeats(const struct counter *c, uint32_t left_at, uint32_t door, inline_id copy) {
    size_t length = run_length(c, left_at, -1, copy);
    return length > 1 && length <= LONGEST_RUN && length == run_length(c, door, 1, copy) &&
           c->steps.items[left_at + 1 - length].place->line == c->steps.items[door].place->line;
}

/* Whether the usual way to a flow's start left the copy just before, and the flow carries on that
 * call. A jump back starts a new turn of a loop, and so a new call. */
static bool carries_on(const struct counter *c, struct flow_count flow, inline_id copy) {
    uint32_t door = flow.to;
    for (size_t length = 0; length < LONGEST_EXCURSION && flow.from < flow.to; length++) {
        const struct step *step = &c->steps.items[flow.from];
        if (step->place->line && lies_in(c->a->profile, step->frame, copy))
            return !repeats(c, flow.from, door, copy);
        if (step->calls)
            break;
        flow = (struct flow_count){step->chief_from, flow.from, 0};
    }
    return false;
}

static void cross(struct counter *c, struct flow_count flow) {
    const struct profile *p = c->a->profile;
    const struct step *to = &c->steps.items[flow.to];
    inline_id from = flow.from == NO_STEP ? (inline_id){0} : c->steps.items[flow.from].frame;
    struct door door = {to->frame, to->place->file.index, to->place->line};
    for (size_t level = 0; level < MAX_LEVELS && !lies_in(p, from, door.frame); level++) {
        if (!carries_on(c, flow, door.frame)) {
            uint32_t row = table_intern(&c->doors, &door);
            *table_values(&c->doors, row) =
                saturated_sum(*table_values(&c->doors, row), flow.count);
        }
        const struct inline_frame *frame = profile_inline(p, door.frame);
        door = (struct door){frame->parent, frame->call_file.index, frame->call_line};
    }
}

enum { CALL_COUNT, CALL_ADDRESS, CALL_IS_REPEATED, CALL_WIDTH };

static void note_real_calls(struct counter *c, uint32_t host) {
    const struct table *arcs = &c->a->profile->arcs;
    for (size_t i = 0; i < buckets_size(&c->rows.arcs, host); i++) {
        uint32_t row = buckets_items(&c->rows.arcs, host)[i];
        const struct arc_key *key = table_key(arcs, row);
        struct step *step = find_step(c, &key->site);
        if (!step || !analysis_has_unit(c->a, key->unit))
            continue;
        step->calls = true;
        struct door door = {key->site.frame, host_of(c->a, key->callee), key->site.line};
        uint32_t found = table_intern(&c->real_calls, &door);
        int64_t *values = table_values(&c->real_calls, found);
        values[CALL_IS_REPEATED] |=
            values[CALL_COUNT] && values[CALL_ADDRESS] != (int64_t)key->site.address;
        values[CALL_ADDRESS] = (int64_t)key->site.address;
        values[CALL_COUNT] += table_values(arcs, row)[ARC_CALLS];
    }
}

/* A call that the copy makes from one place, as often as it is entered, shows that it is neither
 * unrolled nor vectorised. */
static void add_copies(struct counter *c, func_id func, struct inlined_calls *calls) {
    enum { ENTRIES, IS_CONFIRMED };
    struct table copies = table_make(sizeof(inline_id), 2);
    for (size_t row = 0; row < c->doors.count; row++) {
        uint32_t copy = table_intern(&copies, table_key(&c->doors, row));
        table_values(&copies, copy)[ENTRIES] =
            MAX(table_values(&copies, copy)[ENTRIES], *table_values(&c->doors, row));
    }
    for (uint32_t row = 0, copy; row < c->real_calls.count; row++) {
        const int64_t *values = table_values(&c->real_calls, row);
        if (!values[CALL_IS_REPEATED] && table_find(&copies, table_key(&c->real_calls, row), &copy))
            table_values(&copies, copy)[IS_CONFIRMED] |=
                values[CALL_COUNT] == table_values(&copies, copy)[ENTRIES];
    }
    for (size_t row = 0; row < copies.count; row++) {
        uint32_t node = analysis_node_at(c->a, func, *(const inline_id *)table_key(&copies, row));
        if (node == NO_NODE || !c->a->nodes.items[node].inlined)
            continue;
        calls[node].entries =
            saturated_sum(MAX(calls[node].entries, 0), table_values(&copies, row)[ENTRIES]);
        calls[node].estimated |= !table_values(&copies, row)[IS_CONFIRMED];
        calls[node].copies++;
    }
    table_free(&copies);
}

static void count_host(struct counter *c, uint32_t host, struct inlined_calls *calls) {
    list_steps(c, host);
    list_flows(c, host);
    note_real_calls(c, host);
    for (size_t i = 0; i < c->flows.count; i++)
        cross(c, c->flows.items[i]);
    add_copies(c, c->a->nodes.items[host].func, calls);
    table_free(&c->doors);
    table_free(&c->real_calls);
}

struct inlined_calls *diff_count_inlined_calls(const struct analysis *a, struct arena *arena) {
    const struct profile *p = a->profile;
    struct inlined_calls *calls = arena_alloc(arena, a->nodes.count, sizeof *calls);
    for (size_t node = 0; node < a->nodes.count; node++)
        calls[node].entries = -1;
    int event = profile_find_event(p, "Ir");
    if (event < 0 || !(p->flags & PROFILE_HAS_ADDRESSES) || p->inlines.count == 1 ||
        !p->jumps.count || a->is_filtered)
        return calls;
    struct arena scratch = {0};
    bool *has_copies = arena_alloc(&scratch, a->host_count, sizeof *has_copies);
    for (size_t row = 0; row < a->sites.count; row++)
        has_copies[host_of(a, site_at(&a->sites, row)->func)] |=
            site_at(&a->sites, row)->frame.index != 0;
    struct counter c = {a, (size_t)event, code_rows_index(a, &scratch),
                        .doors = table_make(sizeof(struct door), 1),
                        .real_calls = table_make(sizeof(struct door), CALL_WIDTH)};
    for (uint32_t host = 0; host < a->host_count; host++)
        if (has_copies[host])
            count_host(&c, host, calls);
    VEC_FREE(&c.steps);
    VEC_FREE(&c.flows);
    arena_free(&scratch);
    return calls;
}
