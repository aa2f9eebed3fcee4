#include "engine/count/calls.h"

#include "engine/count/collect.h"
#include "engine/count/pinned.h"
#include "engine/runtime/channel.h"
#include "engine/translate/code_cache.h"

static void read_clocks(const struct thread *t, int64_t *now) {
    now[0] = t->cpu->clock;
    for (uint32_t column = 1; column < engine.clocked_count; column++)
        now[column] = thread_view_block(t)->totals[column];
}

static void copy_clocks(int64_t *to, const int64_t *from) {
    for (uint32_t column = 0; column < engine.clocked_count; column++)
        to[column] = from[column];
}

/* Returns the frame's counters. */
static int64_t *add_calls(struct thread *t, const struct frame *frame, int64_t calls) {
    int64_t *counters = frame_counters(t, frame);
    counters[ARC_COUNTER_CALLS] += calls;
    thread_view_block(t)->slow_calls += frame_arc(frame)->is_slow ? calls : 0;
    return counters;
}

void frame_settle(struct thread *t, const struct frame *frame, const int64_t *now, int64_t calls) {
    int64_t *counters = add_calls(t, frame, calls);
    for (uint32_t column = 0; column < engine.clocked_count; column++)
        inclusive_add(&counters[ARC_COUNTER_EVENTS + column], frame_weight(frame),
                      now[column] - frame->start[column]);
}

static struct frame *frames_down(const struct frame *frame, uint32_t distance) {
    return (struct frame *)((char *)frame - (size_t)distance * engine.frame_size);
}

/* The entry for a call that the function in the frame `caller` makes; NULL is a barrier. */
static uint32_t entry_for(struct thread *t, const struct frame *caller, const struct arc *arc) {
    if (!arc || !counter_is_by_context(arc->counter))
        return ROOT_ENTRY;
    return arc->pinned_entry ? arc->pinned_entry
                             : contexts_find(t, caller->entry, arc->key, arc_width());
}

/* The arc of a call that is made above the frame `below`. Its funcs are pinned only as far as that
 * frame leads to their contexts. */
static struct arc *arc_above(const struct frame *below, struct call call) {
    const struct arc *outer = frame_arc(below);
    if (call.caller)
        call.caller = outer && outer->call.callee->general == call.caller->general
                          ? outer->call.callee
                          : call.caller->general;
    call.callee = pinned_callee(call.caller, call.site, call.callee->general);
    return arc_slow(&call);
}

/* Where tail calls have merged, the frame of a call's context may not be the next one down. */
static uint32_t caller_distance(const struct thread *t, const struct frame *frame) {
    for (uint32_t distance = 1; has_contexts(); distance++) {
        const struct frame *caller = frames_down(frame, distance);
        if (entry_at(t, caller->entry)->context == entry_at(t, frame->entry)->parent)
            return distance;
        if (!frame_arc(caller))
            break;
    }
    return 1;
}

static struct frame *push_slow(struct thread *t, uint32_t arc, uint64_t sp, uint32_t entry) {
    if ((uint8_t *)frame_above(t->cpu->frame) + engine.frame_size > t->frames + t->frames_size)
        calls_make_room(t);
    struct frame *frame = t->cpu->frame = frame_above(t->cpu->frame);
    frame->sp = sp;
    frame->arc = arc;
    frame->weight = 1;
    read_clocks(t, frame->start);
    frame->entry = entry;
    atomic_thread_fence(memory_order_release); /* the recorder may be reading */
    frame->landing = code_cache_slow_landing();
    return frame;
}

static void pop(struct thread *t) {
    struct frame *frame = t->cpu->frame;

    frame->landing = 0;
    t->cpu->frame = frame_below(frame);
}

static void set_active(struct thread *t, const struct call *call, bool is_open) {
    const struct translated_func *func = call->callee;
    if (call_raises_depth(call))
        thread_active_bytes(t)[func->symbol->active_id] = (uint8_t)(func->depth + is_open);
}

static const struct translated_func *general_of(const struct translated_func *func) {
    return func ? func->general : NULL;
}

static struct frame *open_frame(struct thread *t, const struct call *call, uint64_t sp,
                                uint32_t distance) {

    t->is_unbalanced |= general_of(call->caller) != general_of(calls_current_func(t));
    /* Frames may have merged again since the distance was taken. */
    const struct frame *caller =
        MAX(frames_down(t->cpu->frame, distance - 1), barrier_frame(t, t->barrier));
    struct arc *arc = arc_above(caller, *call);
    struct frame *frame = push_slow(t, arc->id, sp, entry_for(t, caller, arc));
    set_active(t, call, true);
    return frame;
}

static struct saved_frame close_frame(struct thread *t) {
    const struct frame *frame = t->cpu->frame;
    struct saved_frame saved = {frame_arc(frame)->call, frame->sp, frame_weight(frame), 1};
    if (allocator_makes_blocks(saved.call.callee->symbol->allocator))
        allocations_abandon(t);
    int64_t now[EVENT_KINDS];
    read_clocks(t, now);
    frame_settle(t, frame, now, 1);
    set_active(t, &saved.call, false);
    pop(t);
    return saved;
}

void calls_enter(struct thread *t, const struct call *call, uint64_t sp) {
    if (call_has_hooks(call))
        collect_enter(t, call->callee, true);
    open_frame(t, call, sp, 1);
    if (call_is_to_allocator(call) && t->pc == call->callee->symbol->start) {
        uint64_t arguments[ALLOCATOR_ARGUMENTS];
        arch_call_arguments(&t->registers, arguments);
        allocations_enter(t, arguments);
    }
}

void calls_leave(struct thread *t) {
    struct call call = close_frame(t).call;
    if (call_has_hooks(&call))
        collect_leave(t, call.callee, true);
}

struct saved_frame calls_suspend(struct thread *t) {
    uint32_t distance = caller_distance(t, t->cpu->frame);
    struct saved_frame saved = close_frame(t);
    saved.caller_distance = distance;
    if (call_has_hooks(&saved.call))
        collect_leave(t, saved.call.callee, false);
    return saved;
}

static void uncount(struct thread *t, const struct frame *frame) {
    add_calls(t, frame, -1);
}

void calls_resume(struct thread *t, const struct saved_frame *saved) {
    if (call_has_hooks(&saved->call))
        collect_enter(t, saved->call.callee, false);
    struct frame *frame = open_frame(t, &saved->call, saved->sp, saved->caller_distance);
    frame->weight = saved->weight;
    uncount(t, frame);
}

struct translated_func *calls_current_func(const struct thread *t) {
    const struct arc *arc = frame_arc(t->cpu->frame);
    return arc ? arc->call.callee : NULL;
}

struct translated_func *calls_next_func(const struct thread *t, struct code_symbol *symbol) {
    return symbol_func(symbol, thread_active_bytes(t)[symbol->active_id]);
}

void calls_push_barrier(struct thread *t) {
    uint32_t size = t->barrier ? functions_active_bytes() : 0;
    struct barrier *barrier = heap_alloc(sizeof *barrier + size);
    struct frame *frame = push_slow(t, 0, thread_sp(t), ROOT_ENTRY);
    *barrier = (struct barrier){
        t->barrier, (size_t)((uint8_t *)frame - t->frames), t->pc, t->original, t->allocations.call,
        size};
    t->allocations.call.sp = 0;
    memcpy(barrier->active, thread_active_bytes(t), size);
    memset(thread_active_bytes(t), 0, size);
    t->barrier = barrier;
}

static void free_barrier(struct thread *t) {
    struct barrier *barrier = t->barrier;
    t->barrier = barrier->below;
    heap_free(barrier, sizeof *barrier + barrier->active_size);
}

static void leave_segment(struct thread *t) {
    while (t->cpu->frame != barrier_frame(t, t->barrier))
        calls_leave(t);
}

void calls_pop_barrier(struct thread *t) {
    leave_segment(t);
    const int64_t *stopped = t->cpu->frame->start;
    simulation_set_clock_back(t, t->cpu->clock - stopped[0]);
    t->shared->clock_offset += stopped[0] - t->cpu->clock;
    copy_clocks(thread_view_block(t)->totals, stopped);
    t->cpu->clock = stopped[0];
    t->original = t->barrier->original;
    t->allocations.call = t->barrier->allocator_call;
    memcpy(thread_active_bytes(t), t->barrier->active, t->barrier->active_size);
    pop(t);
    free_barrier(t);
}

void calls_leave_all(struct thread *t) {
    while (t->barrier->below)
        calls_pop_barrier(t);
    leave_segment(t);
}

void calls_start(struct thread *t, uint8_t *frames) {
    t->frames = frames;
    t->frames_size = FIRST_FRAMES_SIZE;
    if (frames)
        page_guard(frames + FIRST_FRAMES_SIZE);
    else
        calls_resize(t, FIRST_FRAMES_SIZE);
    t->cpu->frame = frame_below((struct frame *)t->frames);
    calls_push_barrier(t);
}

void calls_free(struct thread *t) {
    while (t->barrier)
        free_barrier(t);
    calls_unmap(t);
}

void calls_charge(struct thread *t, enum engine_event event, int64_t cost) {
    uint32_t column = ARC_COUNTER_EVENTS + event_column(engine.config.events, event);
    for (struct frame *frame = t->cpu->frame; frame_arc(frame); frame = frame_below(frame))
        frame_counters(t, frame)[column] += cost * frame_weight(frame);
}

/* Lets each frame count from now, or from where a barrier stopped its clocks. */
static void restart_clocks(struct thread *t, bool is_settling) {
    int64_t now[EVENT_KINDS];
    read_clocks(t, now);
    for (struct frame *frame = t->cpu->frame; (uint8_t *)frame > t->frames;
         frame = frame_below(frame)) {
        if (frame_is_slow(frame) && !frame->arc) {
            copy_clocks(now, frame->start);
            continue;
        }
        if (is_settling)
            frame_settle(t, frame, now, 1);
        copy_clocks(frame->start, now);
    }
}

/* While the context table that they are in still stands. */
static void note_callers(struct thread *t) {
    for (struct frame *frame = t->cpu->frame; (uint8_t *)frame > t->frames;
         frame = frame_below(frame))
        frame->scratch = frame_arc(frame) ? caller_distance(t, frame) : 1;
}

/* The frames' calls have been counted in other counters than the current view's. */
static void reopen_frames(struct thread *t) {
    for (struct frame *frame = frame_above((struct frame *)t->frames); frame <= t->cpu->frame;
         frame = frame_above(frame)) {
        const struct arc *arc = frame_arc(frame);
        frame->entry = entry_for(t, frames_down(frame, frame->scratch), arc);
        if (arc)
            uncount(t, frame);
    }
}

void calls_set_aside(struct thread *t) {
    t->shared->is_collecting = false;
    restart_clocks(t, true);
    note_callers(t);
}

void calls_take_up(struct thread *t) {
    reopen_frames(t);
    t->shared->is_collecting = thread_is_counted(t);
}

static void mark_segment_active(struct thread *t, bool is_open) {
    const struct frame *barrier = barrier_frame(t, t->barrier);
    if (is_open)
        for (const struct frame *frame = barrier; frame != t->cpu->frame;)
            set_active(t, &frame_arc(frame = frame_above(frame))->call, true);
    else
        for (const struct frame *frame = t->cpu->frame; frame != barrier;
             frame = frame_below(frame))
            set_active(t, &frame_arc(frame)->call, false);
}

void calls_change_view(struct thread *t, int view) {
    calls_set_aside(t);
    mark_segment_active(t, false);
    if (view == VIEW_DISCARDED)
        t->counted_clock = t->cpu->clock - t->shared->clock_offset;
    else
        t->shared->clock_offset = t->cpu->clock - t->counted_clock;
    thread_choose_view(t, view);
    mark_segment_active(t, true);
    calls_take_up(t);
}

static void count_from_zero(struct thread *t) {
    t->shared->clock_offset = t->cpu->clock;
    t->counted_clock = 0;
    restart_clocks(t, false);
    reopen_frames(t);
}

static size_t frames_in_use(const struct thread *t) {
    return (size_t)((uint8_t *)frame_above(t->cpu->frame) - t->frames);
}

static struct barrier *copy_barriers(const struct barrier *barrier) {
    struct barrier *first = NULL, **link = &first;
    for (; barrier; barrier = barrier->below, link = &(*link)->below) {
        size_t size = sizeof *barrier + barrier->active_size;
        *link = memcpy(heap_alloc(size), barrier, size);
    }
    return first;
}

void calls_inherit(struct thread *child, struct thread *parent) {
    note_callers(parent);
    if (parent->frames_size > child->frames_size)
        calls_resize(child, parent->frames_size);
    memcpy(child->frames, parent->frames, frames_in_use(parent));
    child->cpu->frame = frame_below((struct frame *)(child->frames + frames_in_use(parent)));
    child->cpu->clock = parent->cpu->clock;
    child->is_unbalanced = parent->is_unbalanced;
    copy_clocks(child->shared->totals, thread_view_block(parent)->totals);
    free_barrier(child);
    child->barrier = copy_barriers(parent->barrier);
    mark_segment_active(child, true);
    count_from_zero(child);
}

static size_t descriptions_size(const struct thread *t) {
    return frames_in_use(t) / engine.frame_size * sizeof(struct call);
}

struct call *calls_describe(struct thread *t) {
    note_callers(t);
    struct call *descriptions = heap_alloc(descriptions_size(t)), *next = descriptions;
    for (struct frame *frame = (struct frame *)t->frames; frame <= t->cpu->frame;
         frame = frame_above(frame), next++)
        if (frame_arc(frame))
            *next = frame_arc(frame)->call;
    return descriptions;
}

void calls_restart(struct thread *t, struct call *descriptions) {
    const struct call *next = descriptions;
    for (struct frame *frame = (struct frame *)t->frames; frame <= t->cpu->frame;
         frame = frame_above(frame), next++) {
        frame->weight = frame_weight(frame);
        frame->arc = next->callee ? arc_above(frames_down(frame, frame->scratch), *next)->id : 0;
        frame->landing = code_cache_slow_landing();
    }
    heap_free(descriptions, descriptions_size(t));
    count_from_zero(t);
}
