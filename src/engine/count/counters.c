#include "engine/count/counters.h"

#include "engine/count/contexts.h"
#include "engine/runtime/channel.h"
#include "engine/runtime/recycle.h"
#include "engine/translate/code_cache.h"

static uint32_t take(uint32_t *taken, uint32_t count, size_t capacity) {
    *taken += count;
    if (*taken > capacity / 4 * 3)
        recycle_ask(RECYCLE_COUNTERS_LOW);
    if (*taken > capacity)
        engine_fail("The profiler ran out of counters before it could recycle them.");
    return *taken - count;
}

counter_id counters_take(uint32_t width, bool is_by_context, uint32_t *told) {
    *told = take(&carried.counters_taken, width, engine.room.counters);
    if (!is_by_context)
        return (counter_id){*told};
    *told |= COUNTER_BY_CONTEXT;
    return (counter_id){COUNTER_BY_CONTEXT |
                        (1 + take(&carried.ordinals_taken, 1, engine.room.ordinals - 1))};
}

int64_t *counters_of(struct thread *t, counter_id counter, uint32_t width) {
    if (!counter_is_by_context(counter))
        return thread_counters(t) + counter.bits;
    return entry_counters(t, contexts_find(t, t->cpu->frame->entry, entry_key_of(counter), width));
}

void counters_forget(void) {
    carried.counters_taken = carried.ordinals_taken = 0;
    map_free(&carried.partial_counters);
}

/* A folded call has no counters but those of the code around it, so for its calls and its cost to
 * be known by context, those must be kept by context. */
static bool is_by_context(const struct fragment *fragment, bool tells_of_folded_call) {
    return tells_of_folded_call ? has_contexts() : func_has_paths_by_context(fragment->func);
}

counter_id counters_add_exit(const struct fragment *fragment, uint32_t executed, uint64_t target) {
    struct record_exit *record = channel_begin(RECORD_EXIT, sizeof *record);
    *record = (struct record_exit){record->header, target, 0, fragment->id, executed};
    counter_id counter =
        counters_take(1, is_by_context(fragment, fragment->has_folded), &record->counter);
    channel_commit();
    return counter;
}

counter_id counters_add_cost(const struct fragment *fragment, uint32_t index, uint64_t events) {
    uint32_t columns = 0;
    for (uint64_t left = events; left; left &= left - 1)
        columns |= 1U << event_column(engine.config.events, __builtin_ctzl(left));
    struct record_cost *record = channel_begin(RECORD_COST, sizeof *record);
    *record = (struct record_cost){record->header, 0, fragment->id, index, columns};
    counter_id counter = counters_take(events_count(events),
                                       is_by_context(fragment, fragment->fold), &record->counter);
    channel_commit();
    return counter;
}

/* `event` is EVENT_KINDS for the runs that stopped there. */
static int64_t *partial_counter(struct thread *t, const struct fragment *fragment, uint32_t index,
                                enum engine_event event) {
    uint32_t *known = map_at(&carried.partial_counters, fragment->id, index << 8 | event);
    if (!*known)
        *known = 1 + (event == EVENT_KINDS ? counters_add_exit(fragment, index, 0)
                                           : counters_add_cost(fragment, index, EVENT_BIT(event)))
                         .bits;
    return counters_of(t, (counter_id){*known - 1}, 1);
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
