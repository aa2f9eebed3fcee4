#include "engine/count/counters.h"

#include "engine/count/calls.h"
#include "engine/runtime/channel.h"
#include "engine/translate/code_cache.h"

static CARRIED uint32_t counters_taken; /* by all funcs; with contexts, by the caller of roots */
static CARRIED struct map partial_counters;

uint32_t counters_take(struct translated_func *func, uint32_t count) {
    uint32_t *taken = has_contexts() && func ? &func->counters_taken : &counters_taken;
    size_t capacity = thread_counter_capacity();
    if (has_contexts()) {
        while (chunk_of_counter(*taken) != chunk_of_counter(*taken + count - 1))
            *taken = chunk_first_counter(chunk_of_counter(*taken) + 1);
        capacity = chunk_first_counter(CONTEXT_CHUNKS);
    }
    *taken += count;
    engine.wants_recycle |= *taken > capacity / 4 * 3;
    if (*taken > capacity)
        engine_fail("The profiler ran out of counters before it could recycle them.");
    return *taken - count;
}

static struct context_node *node_of(const struct thread *t, uint32_t context) {
    return (struct context_node *)(thread_counters(t) + context);
}

static uint32_t take_from_view(struct thread *t, uint32_t count) {
    t->cpu->next_counter += count;
    return t->cpu->next_counter - count;
}

int64_t *counters_in_context(struct thread *t, uint32_t context, uint32_t counter) {
    if (!has_contexts())
        return thread_counters(t) + counter;
    uint32_t chunk = chunk_of_counter(counter), *first = &node_of(t, context)->chunks[chunk];
    if (!*first)
        *first = take_from_view(t, CONTEXT_FIRST_CHUNK << chunk);
    return thread_counters(t) + *first + counter - chunk_first_counter(chunk);
}

size_t counters_in_use(const struct thread *t) {
    return has_contexts() ? t->cpu->next_counter : counters_taken;
}

void counters_check_room(const struct thread *t) {
    engine.wants_recycle |= t->cpu->next_counter > thread_counter_capacity() / 4 * 3;
}

void counters_forget(void) {
    counters_taken = 0;
    map_free(&partial_counters);
}

uint32_t counters_add_exit(const struct fragment *fragment, uint32_t executed, uint64_t target) {
    uint32_t counter = counters_take(fragment->func, 1);
    struct record_exit *record = channel_begin(RECORD_EXIT, sizeof *record);
    *record = (struct record_exit){record->header, target, counter, fragment->id, executed};
    channel_commit();
    return counter;
}

uint32_t counters_add_cost(const struct fragment *fragment, uint32_t index, uint32_t events) {
    uint32_t counter = counters_take(fragment->func, event_column(events, EVENT_KINDS));
    struct record_cost *record = channel_begin(RECORD_COST, sizeof *record);
    *record = (struct record_cost){record->header, counter, fragment->id, index, events};
    channel_commit();
    return counter;
}

/* `event` is EVENT_KINDS for the runs that stopped there. */
static int64_t *partial_counter(struct thread *t, const struct fragment *fragment, uint32_t index,
                                enum engine_event event) {
    uint32_t *counter_plus_one =
        map_at(&partial_counters, cache_address(fragment), index << 8 | event);
    if (!*counter_plus_one)
        *counter_plus_one =
            1 + (event == EVENT_KINDS ? counters_add_exit(fragment, index, 0)
                                      : counters_add_cost(fragment, index, 1U << event));
    return counters_in_context(t, t->cpu->context, *counter_plus_one - 1);
}

void counters_count_path(struct thread *t, const struct fragment *fragment, uint32_t executed,
                         int64_t runs) {
    if (fragment->before + executed > 0)
        *partial_counter(t, fragment, executed, EVENT_KINDS) += runs;
}

void counters_add_self(struct thread *t, const struct fragment *fragment, uint32_t index,
                       enum engine_event event, int64_t cost) {
    *partial_counter(t, fragment, index, event) += cost;
}

static int current_view(const struct thread *t) {
    return t->cpu == t->views[VIEW_COUNTED] ? VIEW_COUNTED : VIEW_DISCARDED;
}

static uint32_t add_context(struct thread *t, uint32_t parent, uint32_t arc, uint32_t func) {
    struct thread_block *block = thread_view_block(t);
    uint32_t context = take_from_view(t, CONTEXT_NODE_COUNTERS + CONTEXT_FIRST_CHUNK);
    struct context_node *node = node_of(t, context);
    node->previous = block->last_context;
    node->parent = parent;
    node->arc = arc;
    node->func = func;
    node->chunks[0] = context + CONTEXT_NODE_COUNTERS;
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
    t->cpu->next_counter = 1;
    block->last_context = 0;
    t->cpu->context = block->root_context = add_context(t, 0, 0, 0);
}

static uint32_t shared_context(struct thread *t, const struct translated_func *func, uint32_t arc) {
    uint32_t *context = map_at(&t->shared_contexts[current_view(t)], func->id, 0);
    return *context ? *context : (*context = add_context(t, 0, arc, func->id));
}

/* Going back to an ancestor loses nothing if every function since then was already on the stack:
 * each instruction still counts once for exactly the functions that are open. */
static uint32_t same_stack_ancestor(const struct thread *t, uint32_t context,
                                    const struct translated_func *callee) {
    while (callee->depth > 0 && context) {
        const struct context_node *node = node_of(t, context);
        if (node->func == callee->id)
            return context;
        if (!node->func || func_by_id(node->func)->depth == 0)
            break;
        context = node->parent;
    }
    return 0;
}

uint32_t contexts_follow(struct thread *t, uint32_t context, const struct arc *arc) {
    int64_t *child =
        counters_in_context(t, context, arc->counter) + ARC_COUNTER_EVENTS + engine.event_count;
    const struct translated_func *callee = arc->call.callee;
    if (!*child)
        *child = same_stack_ancestor(t, context, callee);
    if (*child)
        return (uint32_t)*child;
    bool has_room = current_view(t) == VIEW_COUNTED &&
                    t->context_counts[VIEW_COUNTED] < engine.config.context_limit &&
                    t->cpu->next_counter < thread_counter_capacity() / 2;
    return (uint32_t)(*child = has_room ? add_context(t, context, arc->id, callee->id)
                                        : shared_context(t, callee, arc->id));
}

uint32_t contexts_fit(struct thread *t, uint32_t context, const struct translated_func *func) {
    if (!func)
        return thread_view_block(t)->root_context;
    return node_of(t, context)->func == func->id ? context : shared_context(t, func, 0);
}

struct translated_func *contexts_current_func(const struct thread *t) {
    return func_by_id(node_of(t, t->cpu->context)->func);
}
