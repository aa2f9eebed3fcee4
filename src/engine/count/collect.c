#include "engine/count/collect.h"

#include "engine/count/calls.h"
#include "engine/runtime/channel.h"
#include "engine/runtime/recycle.h"
#include "engine/runtime/world.h"

static void choose_view(struct thread *t) {
    bool is_collecting = engine.is_instrumenting && (t->is_toggled_on || engine.open_regions > 0);
    int view = is_collecting ? VIEW_COUNTED : VIEW_DISCARDED;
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
    t->is_toggled_on ^= (hooks & RANGE_TOGGLE) != 0;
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

static void dump(struct thread *t, enum dump_cause cause, const struct translated_func *func,
                 uint64_t label_address) {
    char label[256] = "";
    if (label_address)
        guest_read_string(label, label_address, sizeof label);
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
            dump(t, order[i], func, 0);
    }
    follow_instrumentation(t);
    if (t->must_stop_others)
        tell_others(t);
    t->must_stop_others = false;
    choose_view(t);
}

enum effect { ANSWER, DUMP, DUMP_LABELLED, ZERO, TOGGLE, START, STOP, OPEN_REGION, CLOSE_REGION };
enum audience { ANY_TOOL, VALGRIND, CALLGRIND, CACHEGRIND };
enum { CALLGRIND_BASE = 0x43540000, CACHEGRIND_BASE = 0x43470000, RUNNING_ON_VALGRIND = 0x1001 };

static const struct client_request {
    uint32_t code;
    enum audience audience;
    enum effect effect;
} requests[] = {
    {RUNNING_ON_VALGRIND, VALGRIND, ANSWER},
    {CALLGRIND_BASE + 0, CALLGRIND, DUMP},
    {CALLGRIND_BASE + 1, CALLGRIND, ZERO},
    {CALLGRIND_BASE + 2, CALLGRIND, TOGGLE},
    {CALLGRIND_BASE + 3, CALLGRIND, DUMP_LABELLED},
    {CALLGRIND_BASE + 4, CALLGRIND, START},
    {CALLGRIND_BASE + 5, CALLGRIND, STOP},
    {CACHEGRIND_BASE + 0, CACHEGRIND, START},
    {CACHEGRIND_BASE + 1, CACHEGRIND, STOP},
    {REQUEST_IS_RUNNING, ANY_TOOL, ANSWER},
    {REQUEST_REGION_BEGIN, ANY_TOOL, OPEN_REGION},
    {REQUEST_REGION_END, ANY_TOOL, CLOSE_REGION},
    {REQUEST_ZERO, ANY_TOOL, ZERO},
    {REQUEST_DUMP, ANY_TOOL, DUMP_LABELLED},
};

static const struct client_request *find_request(uint64_t code) {
    const bool applies[] = {
        [ANY_TOOL] = true,
        [VALGRIND] = engine.config.is_valgrind,
        [CALLGRIND] = !engine.config.is_cachegrind,
        [CACHEGRIND] = engine.config.is_cachegrind,
    };
    for (size_t i = 0; i < COUNT_OF(requests); i++)
        if (requests[i].code == code && applies[requests[i].audience])
            return &requests[i];
    return NULL;
}

void collect_client_request(struct thread *t) {
    uint64_t words[2];
    const struct client_request *request =
        guest_read(words, arch_client_request(&t->registers), sizeof words) ? find_request(words[0])
                                                                            : NULL;
    if (!request)
        return;
    arch_answer_client_request(&t->registers, request->effect == ANSWER);
    switch (request->effect) {
    case ANSWER:
        return;
    case DUMP:
    case DUMP_LABELLED:
        dump(t, DUMP_CLIENT, NULL, request->effect == DUMP ? 0 : words[1]);
        return;
    case ZERO:
        dump(t, DUMP_ZERO, NULL, 0);
        return;
    case TOGGLE:
        t->is_toggled_on = !t->is_toggled_on;
        break;
    case START:
    case STOP:
        process->instrument = request->effect == START ? INSTRUMENT_ON : INSTRUMENT_OFF;
        break;
    case OPEN_REGION:
    case CLOSE_REGION:
        count_region(t, request->effect == OPEN_REGION);
        break;
    }
    collect_attend(t);
}
