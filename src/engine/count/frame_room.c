/* What happens when a shadow stack is full. Tail calls and abandoned calls never return, so before
 * it grows, their frames are merged or dropped. */
#include "engine/count/calls.h"

#include "engine/runtime/channel.h"
#include "engine/translate/code_cache.h"

/* Entries in the table of twins: a power of two, and over twice the number of frames. */
static size_t twin_count(size_t frames_size) {
    return (size_t)1 << (65 - __builtin_clzl(frames_size / engine.frame_size - 1));
}

void calls_unmap(struct thread *t) {
    if (t->has_mapped_frames)
        pages_unmap(t->frames, t->frames_size + page_size);
    if (t->twins)
        pages_unmap(t->twins, twin_count(t->frames_size) * sizeof *t->twins);
    t->twins = NULL;
}

void calls_resize(struct thread *t, size_t size) {
    if (size >= THREAD_SIMULATION - THREAD_FRAMES)
        engine_fail("The program's calls are nested too deeply for the profiler.");
    /* The contents come along in the file. */
    uint8_t *frames = channel_map(NULL, t->block, THREAD_FRAMES, size + page_size);
    page_guard(frames + size);
    if (t->frames) {
        t->cpu->frame = (struct frame *)(frames + ((uint8_t *)t->cpu->frame - t->frames));
        calls_unmap(t);
    }
    t->frames = frames;
    t->frames_size = size;
    t->has_mapped_frames = true;
}

/* Opening or closing such a frame changes nothing but its arc's counters. */
static bool is_inert(const struct call *call) {
    return call->caller && !call_raises_depth(call) && !call_has_hooks(call);
}

/* Open addressing over the kept frames, by their counters. An entry is a frame's offset in words.
 */
struct twins {
    const struct thread *thread;
    uint64_t *frames;
    uint32_t *entries;
    size_t mask;
};

static uint32_t *find_twin(const struct twins *twins, const struct frame *frame,
                           const int64_t *counters) {
    for (size_t i = ((uint64_t)counters + frame->sp) * 0x9e3779b97f4a7c15U >> 32;; i++) {
        uint32_t *entry = &twins->entries[i & twins->mask];
        const struct frame *twin = (const struct frame *)(twins->frames + *entry);
        if (!*entry || (twin->sp == frame->sp && frame_counters(twins->thread, twin) == counters &&
                        (uint64_t)frame_weight(twin) + frame_weight(frame) <= UINT32_MAX))
            return entry;
    }
}

static void make_slow(struct frame *frame, const struct arc *arc) {
    arc_index(arc);
    frame->weight = frame_weight(frame);
    frame->arc = arc->id;
    frame->landing = code_cache_slow_landing();
}

/* The earlier of two tail calls pays up to where the later began; from there they run as one. */
static void merge(struct thread *t, struct frame *earlier, const struct frame *later,
                  const struct arc *arc) {
    frame_settle(t, earlier, later->start, 1);
    make_slow(earlier, arc);
    earlier->weight += frame_weight(later);
    for (uint32_t column = 0; column < engine.clocked_count; column++)
        earlier->start[column] = later->start[column];
}

static void copy_frame(struct frame *to, const struct frame *from) {
    for (size_t word = 0; word < engine.frame_size / 8; word++)
        ((uint64_t *)to)[word] = ((const uint64_t *)from)[word];
}

/* Returns the new top. Translated code relies on the top frame being its own func's, so a frame
 * that a return could uncover is not merged, and a return to one that has gone is left to the
 * engine. */
static struct frame *compact(struct thread *t, struct twins *twins) {
    struct frame *barrier = barrier_frame(t, t->barrier), *top = t->cpu->frame, *kept = barrier;
    for (struct frame *frame = frame_above(barrier); frame <= top; frame = frame_above(frame)) {
        const struct arc *arc = frame_arc(frame);
        bool is_jump = !arc->call.return_pc;
        /* Go's system stack may lie above the goroutine's, whose calls are open all the same. */
        while (!is_jump && !t->goroutine.record && kept != barrier &&
               kept->sp < frame->sp + ARCH_CALL_PUSHES && is_inert(&frame_arc(kept)->call)) {
            frame_settle(t, kept, frame->start, 1); /* its stack has been used again since */
            kept = frame_below(kept);
            make_slow(frame, arc);
        }
        bool may_merge = is_jump && frame != top && is_inert(&arc->call) &&
                         !frame_arc(frame_above(frame))->call.return_pc;
        uint32_t *entry = may_merge ? find_twin(twins, frame, frame_counters(t, frame)) : NULL;
        struct frame *twin = entry && *entry ? (struct frame *)(twins->frames + *entry) : NULL;
        if (twin && twin <= kept) {
            merge(t, twin, frame, arc);
            continue;
        }
        copy_frame(kept = frame_above(kept), frame);
        if (entry)
            *entry = (uint32_t)((uint64_t *)kept - twins->frames);
    }
    return kept;
}

void calls_make_room(struct thread *t) {
    uint8_t *end = t->frames + t->frames_size, *unfinished = (uint8_t *)frame_above(t->cpu->frame);
    size_t count = twin_count(t->frames_size);
    if (!t->twins)
        t->twins = pages_map(count * sizeof *t->twins);
    struct twins twins = {t, (uint64_t *)t->frames, t->twins, count - 1};
    t->cpu->frame = compact(t, &twins);

    uint8_t *next = (uint8_t *)frame_above(t->cpu->frame);
    if (next != unfinished) {
        t->is_unbalanced = true;
        size_t written = MIN(engine.frame_size, (size_t)(end - unfinished));
        memmove(next, unfinished, written);
        memset(next + written, 0, (size_t)(end - next) - written);
        ((struct frame *)next)->landing = 0;
    }
    if ((size_t)(next - t->frames) > t->frames_size / 2)
        calls_resize(t, 4 * t->frames_size);
    else
        memset(twins.entries, 0, count * sizeof *twins.entries);
}
