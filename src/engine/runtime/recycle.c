#include "engine/runtime/recycle.h"

#include "engine/count/calls.h"
#include "engine/count/pinned.h"
#include "engine/runtime/channel.h"
#include "engine/runtime/world.h"
#include "engine/translate/layout/heat.h"
#include "engine/translate/translate.h"

enum { LONG_RETURNS_TO_ADAPT = 2000 };

void recycle_note_long_return(void) {
    if (++carried.long_returns_seen == LONG_RETURNS_TO_ADAPT)
        recycle_ask(RECYCLE_LONG_RETURNS);
}

static void start_again(struct thread *t) {
    for (struct thread *each = engine.threads; each; each = each->next)
        simulation_settle(each, !(engine.recycle_reasons & 1U << RECYCLE_INSTRUMENTATION));
    struct record_recycle *record = channel_begin(RECORD_RECYCLE, sizeof *record);
    record->reasons = engine.recycle_reasons;
    channel_request();
    heat_measure(t);
    VECTOR(struct call *) stacks = {0};
    for (struct thread *each = engine.threads; each; each = each->next)
        VECTOR_PUSH(&stacks, calls_describe(each));
    pinned_forget(t);
    for (struct thread *each = engine.threads; each; each = each->next)
        thread_clear_counters(each);
    simulation_follow_instrumentation();
    carried.has_long_returns = carried.long_returns_seen >= LONG_RETURNS_TO_ADAPT;
    counters_forget();
    arcs_forget();
    code_map_forget_translations();
    translate_forget();
    struct call **stack = stacks.items;
    for (struct thread *each = engine.threads; each; each = each->next)
        calls_restart(each, *stack++);
    VECTOR_FREE(&stacks);
}

void recycle_run(struct thread *t) {
    world_stop(t);
    if (recycle_is_wanted()) /* another thread may have seen to it meanwhile */
        start_again(t);
    engine.recycle_reasons = 0; /* open calls alone must not ask again */
    world_resume();
}
