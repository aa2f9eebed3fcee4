/* What happens when a shadow stack is full. Tail calls and abandoned calls never return, so before
 * it grows, their frames are merged or dropped. */
#include "engine/calls.h"

#include "engine/channel.h"
#include "engine/x86/cache.h"

#include <sys/mman.h>

void calls_resize(struct thread *t, size_t size) {
    if (size > BLOCK_SIZE - THREAD_FRAMES)
        engine_fail("The program's calls are nested too deeply for the profiler.");
    uint8_t *frames = pages_map(size + PAGE);
    SYS(mprotect, frames + size, PAGE, PROT_NONE);
    channel_map(frames, t->block, THREAD_FRAMES, size); /* the contents come along in the file */
    if (t->frames) {
        t->cpu->frame = (struct frame *)(frames + ((uint8_t *)t->cpu->frame - t->frames));
        pages_unmap(t->frames, t->frames_size + PAGE);
    }
    t->frames = frames;
    t->frames_size = size;
}

/* Opening or closing such a frame changes nothing but its arc's slots. */
static bool is_inert(const struct frame *frame) {
    const struct call *call = &frame_arc(frame)->call;
    return call->caller && !variant_raises_depth(call->callee) &&
           !(call->callee->function->hooks && call->callee->depth == 0);
}

/* Open addressing over the kept frames, by arc. */
struct twins {
    struct frame **frames;
    size_t mask;
};

static struct frame **find_twin(const struct twins *twins, const struct frame *frame) {
    const struct arc *arc = frame_arc(frame);
    for (size_t i = (arc->id + frame->sp + frame_context(frame)) * 0x9e3779b97f4a7c15U >> 32;;
         i++) {
        struct frame **twin = &twins->frames[i & twins->mask];
        if (!*twin || (frame_arc(*twin) == arc && (*twin)->sp == frame->sp &&
                       frame_context(*twin) == frame_context(frame) &&
                       (uint64_t)frame_weight(*twin) + frame_weight(frame) <= UINT32_MAX))
            return twin;
    }
}

/* The earlier of two tail calls pays up to where the later began; from there they run as one. */
static void merge(struct thread *t, struct frame *earlier, const struct frame *later) {
    struct arc *arc = frame_arc(earlier);
    frame_settle(t, earlier, later->start, 1);
    arc_index(arc);
    earlier->weight = frame_weight(earlier) + frame_weight(later);
    earlier->arc = arc->id;
    earlier->landing = cache_slow_landing();
    memcpy(earlier->start, later->start, 8 * engine.clocked_count);
}

static void copy_frame(struct frame *to, const struct frame *from) {
    for (size_t word = 0; word < engine.frame_size / 8; word++)
        ((uint64_t *)to)[word] = ((const uint64_t *)from)[word];
}

/* Returns the new top. The old one is kept as it is, since it tells what code is running. */
static struct frame *compact(struct thread *t, struct twins *twins) {
    struct frame *barrier = barrier_frame(t, t->barrier), *top = t->cpu->frame, *kept = barrier;
    for (struct frame *frame = frame_above(barrier); frame <= top; frame = frame_above(frame)) {
        bool is_jump = !frame_arc(frame)->call.return_pc;
        while (!is_jump && kept != barrier && kept->sp <= frame->sp && is_inert(kept)) {
            frame_settle(t, kept, frame->start, 1); /* its stack has been used again since */
            kept = frame_below(kept);
        }
        struct frame **twin =
            is_jump && frame != top && is_inert(frame) ? find_twin(twins, frame) : NULL;
        if (twin && *twin && *twin <= kept) {
            merge(t, *twin, frame);
            continue;
        }
        copy_frame(kept = frame_above(kept), frame);
        if (twin)
            *twin = kept;
    }
    return kept;
}

void calls_make_room(struct thread *t) {
    size_t size = 8 * ((size_t)1 << (65 - __builtin_clzl(t->frames_size / engine.frame_size)));
    struct twins twins = {pages_map(size), size / 8 - 1};
    uint8_t *end = t->frames + t->frames_size, *unfinished = (uint8_t *)frame_above(t->cpu->frame);
    t->cpu->frame = compact(t, &twins);
    pages_unmap(twins.frames, size);

    uint8_t *next = (uint8_t *)frame_above(t->cpu->frame);
    if (next != unfinished) {
        size_t written = MIN(engine.frame_size, (size_t)(end - unfinished));
        memmove(next, unfinished, written);
        memset(next + written, 0, (size_t)(end - next) - written);
        ((struct frame *)next)->landing = 0;
    }
    if ((size_t)(next - t->frames) > t->frames_size / 2)
        calls_resize(t, 4 * t->frames_size);
}
