#include "engine/count/counters.h"

#include "engine/count/calls.h"
#include "engine/runtime/channel.h"
#include "engine/translate/code_cache.h"

static CARRIED uint32_t slots_taken; /* by all variants; with contexts, by the caller of roots */
static CARRIED struct map partial_slots;

uint32_t slots_take(struct variant *variant, uint32_t count) {
    uint32_t *taken = has_contexts() && variant ? &variant->slots_taken : &slots_taken;
    size_t capacity = thread_slot_capacity();
    if (has_contexts()) {
        while (chunk_of_slot(*taken) != chunk_of_slot(*taken + count - 1))
            *taken = chunk_first_slot(chunk_of_slot(*taken) + 1);
        capacity = chunk_first_slot(CONTEXT_CHUNKS);
    }
    *taken += count;
    engine.wants_recycle |= *taken > capacity / 4 * 3;
    if (*taken > capacity)
        engine_fail("The profiler ran out of counters before it could recycle them.");
    return *taken - count;
}

static struct context_node *node_of(const struct thread *t, uint32_t context) {
    return (struct context_node *)(thread_slots(t) + context);
}

static uint32_t take_from_view(struct thread *t, uint32_t count) {
    t->cpu->next_slot += count;
    return t->cpu->next_slot - count;
}

int64_t *slots_in_context(struct thread *t, uint32_t context, uint32_t slot) {
    if (!has_contexts())
        return thread_slots(t) + slot;
    uint32_t chunk = chunk_of_slot(slot), *first = &node_of(t, context)->chunks[chunk];
    if (!*first)
        *first = take_from_view(t, CONTEXT_FIRST_CHUNK << chunk);
    return thread_slots(t) + *first + slot - chunk_first_slot(chunk);
}

size_t slots_in_use(const struct thread *t) {
    return has_contexts() ? t->cpu->next_slot : slots_taken;
}

void slots_check_room(const struct thread *t) {
    engine.wants_recycle |= t->cpu->next_slot > thread_slot_capacity() / 4 * 3;
}

void slots_forget(void) {
    slots_taken = 0;
    map_free(&partial_slots);
}

uint32_t slots_add_exit(const struct fragment *fragment, uint32_t executed, uint64_t target) {
    uint32_t slot = slots_take(fragment->variant, 1);
    struct record_exit *record = channel_begin(RECORD_EXIT, sizeof *record);
    *record = (struct record_exit){record->header, target, slot, fragment->id, executed};
    channel_commit();
    return slot;
}

uint32_t slots_add_cost(const struct fragment *fragment, uint32_t index, uint32_t events) {
    uint32_t slot = slots_take(fragment->variant, event_column(events, EVENT_KINDS));
    struct record_cost *record = channel_begin(RECORD_COST, sizeof *record);
    *record = (struct record_cost){record->header, slot, fragment->id, index, events};
    channel_commit();
    return slot;
}

/* `event` is EVENT_KINDS for the runs that stopped there. */
static int64_t *partial_slot(struct thread *t, const struct fragment *fragment, uint32_t index,
                             enum engine_event event) {
    uint32_t *slot_plus_one = map_at(&partial_slots, cache_address(fragment), index << 8 | event);
    if (!*slot_plus_one)
        *slot_plus_one = 1 + (event == EVENT_KINDS ? slots_add_exit(fragment, index, 0)
                                                   : slots_add_cost(fragment, index, 1U << event));
    return slots_in_context(t, t->cpu->context, *slot_plus_one - 1);
}

void slots_count_path(struct thread *t, const struct fragment *fragment, uint32_t executed,
                      int64_t runs) {
    if (fragment->before + executed > 0)
        *partial_slot(t, fragment, executed, EVENT_KINDS) += runs;
}

void slots_add_self(struct thread *t, const struct fragment *fragment, uint32_t index,
                    enum engine_event event, int64_t cost) {
    *partial_slot(t, fragment, index, event) += cost;
}

static int current_view(const struct thread *t) {
    return t->cpu == t->views[VIEW_COUNTED] ? VIEW_COUNTED : VIEW_DISCARDED;
}

static uint32_t add_context(struct thread *t, uint32_t parent, uint32_t arc, uint32_t variant) {
    struct thread_block *block = thread_view_block(t);
    uint32_t context = take_from_view(t, CONTEXT_NODE_SLOTS + CONTEXT_FIRST_CHUNK);
    struct context_node *node = node_of(t, context);
    node->previous = block->last_context;
    node->parent = parent;
    node->arc = arc;
    node->variant = variant;
    node->chunks[0] = context + CONTEXT_NODE_SLOTS;
    atomic_signal_fence(memory_order_release); /* the recorder may be reading */
    t->context_counts[current_view(t)]++;
    return block->last_context = context;
}

void contexts_start(struct thread *t) {
    if (!has_contexts())
        return;
    struct thread_block *block = thread_view_block(t);
    map_free(&t->shared_contexts[current_view(t)]);
    t->context_counts[current_view(t)] = 0;
    t->cpu->next_slot = 1;
    block->last_context = 0;
    t->cpu->context = block->root_context = add_context(t, 0, 0, 0);
}

static uint32_t shared_context(struct thread *t, const struct variant *variant, uint32_t arc) {
    uint32_t *context = map_at(&t->shared_contexts[current_view(t)], variant->id, 0);
    return *context ? *context : (*context = add_context(t, 0, arc, variant->id));
}

/* Going back to an ancestor loses nothing if every function since then was already on the stack:
 * each instruction still counts once for exactly the functions that are open. */
static uint32_t same_stack_ancestor(const struct thread *t, uint32_t context,
                                    const struct variant *callee) {
    while (callee->depth > 0 && context) {
        const struct context_node *node = node_of(t, context);
        if (node->variant == callee->id)
            return context;
        if (!node->variant || variant_by_id(node->variant)->depth == 0)
            break;
        context = node->parent;
    }
    return 0;
}

uint32_t contexts_follow(struct thread *t, uint32_t context, const struct arc *arc) {
    int64_t *child = slots_in_context(t, context, arc->slot) + ARC_SLOT_EVENTS + engine.event_count;
    const struct variant *callee = arc->call.callee;
    if (!*child)
        *child = same_stack_ancestor(t, context, callee);
    if (*child)
        return (uint32_t)*child;
    bool has_room = current_view(t) == VIEW_COUNTED &&
                    t->context_counts[VIEW_COUNTED] < engine.config.context_limit &&
                    t->cpu->next_slot < thread_slot_capacity() / 2;
    return (uint32_t)(*child = has_room ? add_context(t, context, arc->id, callee->id)
                                        : shared_context(t, callee, arc->id));
}

uint32_t contexts_fit(struct thread *t, uint32_t context, const struct variant *variant) {
    if (!variant)
        return thread_view_block(t)->root_context;
    return node_of(t, context)->variant == variant->id ? context : shared_context(t, variant, 0);
}

struct variant *contexts_current_variant(const struct thread *t) {
    return variant_by_id(node_of(t, t->cpu->context)->variant);
}
