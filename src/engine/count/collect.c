#include "engine/count/collect.h"

#include "engine/count/calls.h"
#include "engine/runtime/channel.h"
#include "engine/runtime/recycle.h"
#include "engine/runtime/world.h"

enum { IDLE_THREAD = 5000 }; /* instructions: more than starting, waiting and ending take */

/* Of the functions that --toggle-collect names. */
static struct toggle_history {
    uint64_t entries, open;
    uint32_t threads_left_out;
} toggles;

static void choose_view(struct thread *t) {
    bool is_collecting = engine.is_instrumenting && (t->is_toggled_on || engine.open_regions > 0);
    t->toggling.has_collected |= t->is_toggled_on || is_collecting;
    int view = is_collecting && !t->aside ? VIEW_COUNTED : VIEW_DISCARDED;
    if (t->view == &t->views[view])
        return;
    calls_change_view(t, view);
    if (t == arch_current_thread())
        arch_load_view(t);
}

static void count_region(struct thread *t, bool is_opening) {
    if (!is_opening && engine.open_regions == 0)
        return;
    engine.open_regions += is_opening ? 1 : -1;
    if (engine.open_regions == is_opening && engine.threads->next) {
        t->must_stop_others = true;
        t->shared->attention |= ATTENTION_CONTROL;
    }
}

static void apply_hooks(struct thread *t, uint32_t hooks, bool is_entering) {
    if (hooks & RANGE_TOGGLE) {
        t->is_toggled_on = !t->is_toggled_on;
        toggles.entries += is_entering;
        toggles.open = is_entering ? toggles.open + 1 : MAX(toggles.open, 1) - 1;
    }
    if (hooks & RANGE_REGION)
        count_region(t, is_entering);
    choose_view(t);
}

void collect_ask_dump(struct thread *t, enum dump_cause cause, struct translated_func *func) {
    t->dumps[cause] = func;
    t->shared->attention |= ATTENTION_CONTROL;
}

void collect_enter(struct thread *t, struct translated_func *func, bool is_call) {
    uint32_t hooks = func->symbol->hooks;
    if (is_call && (hooks & RANGE_DUMP_BEFORE))
        collect_ask_dump(t, DUMP_BEFORE, func);
    if (is_call && (hooks & RANGE_ZERO_BEFORE))
        collect_ask_dump(t, DUMP_ZERO, func);
    apply_hooks(t, hooks, true);
}

void collect_leave(struct thread *t, struct translated_func *func, bool is_call) {
    uint32_t hooks = func->symbol->hooks;
    if (is_call && (hooks & RANGE_DUMP_AFTER))
        collect_ask_dump(t, DUMP_AFTER, func);
    apply_hooks(t, hooks, false);
}

void collect_dump(struct thread *t, enum dump_cause cause, const struct translated_func *func,
                  const char *label) {
    world_stop(t);
    size_t size = strlen(label) + 1;
    struct record_dump *record = channel_begin(RECORD_DUMP, sizeof *record + size);
    record->thread_block = t->block;
    record->cause = cause;
    record->func = func ? func->id : 0;
    memcpy(record->label, label, size);
    channel_request();
    world_resume();
}

/* Every thread chooses its view again before it runs on. */
static void tell_others(struct thread *t) {
    world_stop(t);
    for (struct thread *other = engine.threads; other; other = other->next)
        if (other != t)
            other->shared->attention |= ATTENTION_CONTROL;
    world_resume();
}

static void follow_instrumentation(struct thread *t) {
    if (engine.is_instrumenting == channel_wants_instrumenting())
        return;
    engine.is_instrumenting = !engine.is_instrumenting;
    /* Simulation is part of the translations, and so is the count of blocks. */
    if (engine.clocked_count > 1 || engine.config.dump_every_blocks)
        recycle_ask(RECYCLE_INSTRUMENTATION);
    t->must_stop_others = true;
}

void collect_attend(struct thread *t) {
    static const enum dump_cause order[] = {DUMP_AFTER, DUMP_BEFORE, DUMP_ZERO, DUMP_EVERY_BLOCKS};
    for (size_t i = 0; i < COUNT_OF(order); i++) {
        struct translated_func *func = t->dumps[order[i]];
        t->dumps[order[i]] = NULL;
        if (func)
            collect_dump(t, order[i], func, "");
    }
    follow_instrumentation(t);
    if (t->must_stop_others)
        tell_others(t);
    t->must_stop_others = false;
    choose_view(t);
}

void collect_toggle(struct thread *t) {
    t->is_toggled_on = !t->is_toggled_on;
    collect_attend(t);
}

void collect_instrument(struct thread *t, bool is_on) {
    process->instrument = is_on ? INSTRUMENT_ON : INSTRUMENT_OFF;
    collect_attend(t);
}

void collect_region(struct thread *t, bool is_opening) {
    count_region(t, is_opening);
    collect_attend(t);
}

void collect_begin_thread(struct thread *t) {
    if (t->number == 1) /* of a forked child too */
        toggles = (struct toggle_history){0};
    t->toggling = (struct thread_toggling){.first_clock = t->cpu->clock,
                                           .entries_before = toggles.entries - toggles.open,
                                           .has_collected = t->is_toggled_on};
}

void collect_end_thread(struct thread *t) {
    if (t->aside)
        channel_warn("A VALGRIND_NON_SIMD_CALL did not return, so nothing that its thread did "
                     "after it is counted.");
    int64_t instructions = t->cpu->clock - t->toggling.first_clock;
    if (t->number > 1 && !t->toggling.has_collected && instructions > IDLE_THREAD &&
        toggles.entries > t->toggling.entries_before)
        toggles.threads_left_out++;
    t->toggling.has_collected = true; /* it is told of once */
}

void collect_end_process(void) {
    for (struct thread *each = engine.threads; each; each = each->next)
        if (each->state != THREAD_DEAD && thread_is_own(each))
            collect_end_thread(each);
    if (!toggles.threads_left_out)
        return;
    char sentence[320];
    text_format(sentence, sizeof sentence,
                "--toggle-collect counts only the thread that enters the function, so the work of "
                "%u other thread%s that ran beside it is left out. Toggle on the threads' own "
                "function too, or use 'arcprof run --region', which counts every thread.",
                toggles.threads_left_out, toggles.threads_left_out == 1 ? "" : "s");
    channel_warn(sentence);
}
