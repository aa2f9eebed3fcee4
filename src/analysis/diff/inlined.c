/* How often inlined functions were entered. Nothing counts that, but where a copy's instruction
 * lies next to one of the code around it, the lesser of their counts is about how often control
 * crossed between them. The busiest such border is the copy's entry or exit: the others are code
 * that the compiler hoisted out of a loop, or rare paths. */
#include "analysis/diff/parts.h"

enum { LONGEST_INSTRUCTION = 15 };

struct instruction {
    uint64_t address;
    func_id func;
    inline_id frame;
    int64_t count;
    bool has_line; /* code that the compiler merged from several places has a frame by chance */
};

typedef VEC(struct instruction) instruction_list;

static int compare_instructions(const void *left, const void *right) {
    const struct instruction *a = left, *b = right;
    int order = COMPARE(a->func.index, b->func.index);
    return order ? order : COMPARE(a->address, b->address);
}

/* Sorted, with one entry an address. */
static instruction_list list_instructions(const struct analysis *a, size_t event) {
    const struct table *self = &a->profile->self;
    instruction_list list = {0};
    for (size_t row = 0; row < self->count; row++) {
        const struct self_key *key = table_key(self, row);
        int64_t count = table_values(self, row)[event];
        if (count > 0 && analysis_has_unit(a, key->unit))
            VEC_PUSH(&list, (struct instruction){key->place.address, key->place.func,
                                                 key->place.frame, count, key->place.line != 0});
    }
    VEC_SORT(&list, compare_instructions);
    size_t kept = 0;
    for (size_t i = 0; i < list.count; i++) {
        if (kept && compare_instructions(&list.items[kept - 1], &list.items[i]) == 0)
            list.items[kept - 1].count += list.items[i].count;
        else
            list.items[kept++] = list.items[i];
    }
    list.count = kept;
    return list;
}

struct copy_key {
    func_id func;
    inline_id frame;
};

/* Notes the crossing for each copy that holds one of the two instructions but not the other. */
static void cross(const struct profile *p, struct table *copies, func_id func, inline_id a,
                  inline_id b, int64_t count) {
    for (size_t steps = 0; a.index != b.index && steps < MAX_LEVELS; steps++) {
        inline_id *inner = a.index > b.index ? &a : &b; /* parents come before their children */
        uint32_t row = table_intern(copies, &(struct copy_key){func, *inner});
        *table_values(copies, row) = MAX(*table_values(copies, row), count);
        *inner = profile_inline(p, *inner)->parent;
    }
}

static void find_crossings(const struct analysis *a, size_t event, struct table *copies) {
    instruction_list list = list_instructions(a, event);
    inline_id frame = {0}; /* of the last instruction with a line */
    int64_t flow = 0;      /* the most that can have run straight on from there */
    for (size_t i = 0; i < list.count; i++) {
        const struct instruction *here = &list.items[i];
        if (!i || here[-1].func.index != here->func.index) {
            frame.index = 0; /* the symbol may start within a copy */
            flow = here->count;
        } else if (here->address - here[-1].address > LONGEST_INSTRUCTION) {
            flow = 0;
        }
        flow = MIN(flow, here->count);
        if (!here->has_line)
            continue;
        cross(a->profile, copies, here->func, frame, here->frame, flow);
        frame = here->frame;
        flow = here->count;
    }
    VEC_FREE(&list);
}

struct inlined_calls *diff_count_inlined_calls(const struct analysis *a, struct arena *arena) {
    const struct profile *p = a->profile;
    struct inlined_calls *calls = arena_alloc(arena, a->nodes.count + 1, sizeof *calls);
    for (size_t node = 0; node < a->nodes.count; node++)
        calls[node].entries = -1;
    int event = profile_find_event(p, "Ir");
    if (event < 0 || !(p->flags & PROFILE_HAS_ADDRESSES) || p->inlines.count == 1)
        return calls;
    struct table copies = table_make(sizeof(struct copy_key), 1);
    find_crossings(a, (size_t)event, &copies);
    for (size_t row = 0; row < copies.count; row++) {
        const struct copy_key *copy = table_key(&copies, row);
        uint32_t node = analysis_node_at(a, copy->func, copy->frame);
        if (node == NO_NODE || !a->nodes.items[node].inlined || !*table_values(&copies, row))
            continue;
        calls[node].entries =
            saturated_sum(MAX(calls[node].entries, 0), *table_values(&copies, row));
        calls[node].copies++;
    }
    table_free(&copies);
    return calls;
}
