#include "engine/runtime/invariants.h"

#include "engine/count/calls.h"
#include "engine/count/contexts.h"
#include "engine/translate/code_cache.h"

/* Deeper frames were looked at when they were nearer the top. */
enum { FRAMES_CHECKED = 32 };

void invariants_fail(const char *condition, const char *file, int line) {
    char sentence[512];
    text_format(sentence, sizeof sentence,
                "The profiler's own check failed at %s:%d (%s); please report this.", file, line,
                condition);
    engine_fail(sentence);
}

static void check_entry(const struct thread *t, const struct frame *frame, const struct arc *arc) {
    ENGINE_ASSERT(frame->entry > ROOT_ENTRY && frame->entry < t->view->contexts.end);
    const struct context_entry *entry = entry_at(t, frame->entry);
    ENGINE_ASSERT(entry->key.ordinal == counter_ordinal(arc->counter));
    ENGINE_ASSERT(entry->key.call == arc->key.call && entry->width == arc_width());
    ENGINE_ASSERT(entry->parent < frame->entry && entry->context <= frame->entry);
}

static void check_call(const struct thread *t, const struct frame *frame) {
    const struct arc *arc = frame_arc(frame);
    ENGINE_ASSERT(arc && arc->id && arc->id <= carried.arc_count);
    const struct translated_func *callee = arc->call.callee;
    ENGINE_ASSERT(func_by_id(callee->id) == callee);
    ENGINE_ASSERT(!func_raises_depth(callee) ||
                  thread_active_bytes(t)[callee->symbol->active_id] > callee->depth);
    /* A system call that is to start again takes back its count. */
    ENGINE_ASSERT(frame_weight(frame) > 0 && frame->start[0] <= t->cpu->clock + 1);
    ENGINE_ASSERT(counter_is_by_context(arc->counter) == has_contexts());
    if (has_contexts())
        check_entry(t, frame, arc);
    ENGINE_ASSERT(!arc->pinned_entry || frame->entry == arc->pinned_entry);
    ENGINE_ASSERT((callee != callee->general) == (callee->pin.context != 0));
}

static void check_frames(const struct thread *t) {
    const struct frame *frame = t->cpu->frame, *barrier = barrier_frame(t, t->barrier);
    const uint8_t *above = (const uint8_t *)frame_above(frame), *end = t->frames + t->frames_size;
    ENGINE_ASSERT(frame >= barrier && above <= end);
    ENGINE_ASSERT(above + sizeof frame->landing > end || !frame_above(frame)->landing);
    ENGINE_ASSERT(frame_is_slow(barrier) && !barrier->arc);
    for (int checked = 0; frame != barrier && checked < FRAMES_CHECKED; checked++) {
        ENGINE_ASSERT(code_cache_holds(frame->landing));
        check_call(t, frame);
        frame = frame_below(frame);
    }
}

void invariants_check(const struct thread *t) {
    if (!ENGINE_IS_CHECKED)
        return;
    ENGINE_ASSERT(engine.lock.state != 0);
    ENGINE_ASSERT(t == arch_current_thread() && t->cpu == t->view->cpu && t->cpu->self == t);
    ENGINE_ASSERT(t->state == THREAD_RUNNING);
    ENGINE_ASSERT(t->shared->is_collecting == thread_is_counted(t));
    ENGINE_ASSERT(!has_contexts() || thread_view_block(t)->entry_words == t->view->contexts.end);
    check_frames(t);
}
