#include "engine/allocations/allocations.h"

#include "engine/allocations/ledger.h"
#include "engine/count/calls.h"

/* A block's row mostly misses the CPU's caches, which would be the most of what a hook costs. So
 * the row is fetched, and the change waits in a short queue. The ledger gets a new block at once,
 * and each free before any later block, so the peak is exact. */
enum { QUEUE_SIZE = 8 };

struct block_change {
    /* Of a free: only `start`, and as `stack` that of the thread's latest block if it lay there. */
    struct live_block block;
    bool is_free;
    bool is_nested; /* a free by the allocator itself, which need not be of a block that we know */
};

static struct {
    struct lock lock;
    bool has_threads, has_uncounted_blocks;
    struct block_table blocks;
    struct block_change queue[QUEUE_SIZE];
    uint32_t oldest, waiting;
} heap;

static void note_made(struct thread *t, const struct live_block *block) {
    t->allocations.latest = *block;
    if (block->owner)
        ledger_add(block);
    else
        heap.has_uncounted_blocks = true;
}

static void note_gone(struct thread *t, const struct live_block *block, bool is_temporary) {
    (void)t;
    if (block->owner == ledger_owner())
        ledger_remove(block, is_temporary);
}

/* A block that is still there was freed in some way that we do not know. */
static void put_in(struct thread *t, struct live_block block) {
    struct live_block *row = block_table_find(&heap.blocks, block.start, 0);
    if (row->start)
        note_gone(t, row, false);
    block_table_fill(&heap.blocks, row, block);
}

/* Its `start` is 0 if it is unknown. */
static struct live_block take_out(uint64_t start, bool is_nested) {
    struct live_block *row = block_table_find(&heap.blocks, start, 0), block = *row;
    if (block.start)
        block_table_remove(&heap.blocks, row);
    else if (!is_nested)
        ledger_note_unknown_free();
    return block;
}

static void apply_oldest(struct thread *t) {
    const struct block_change *change = &heap.queue[heap.oldest++ % QUEUE_SIZE];
    heap.waiting--;
    if (!change->is_free) {
        put_in(t, change->block);
        return;
    }
    struct live_block block = take_out(change->block.start, change->is_nested);
    if (block.start)
        note_gone(t, &block, block.stack == change->block.stack);
    data_replace_block(&block, &(struct live_block){0});
}

static void apply_all(struct thread *t) {
    while (heap.waiting)
        apply_oldest(t);
}

static struct block_change *add_change(struct thread *t, uint64_t start) {
    block_table_prefetch(&heap.blocks, start, 0);
    if (heap.waiting == QUEUE_SIZE)
        apply_oldest(t);
    return &heap.queue[(heap.oldest + heap.waiting++) % QUEUE_SIZE];
}

/* Frees are the newest in the queue. Returns the last one's address, or 0 if there is none. */
static uint64_t waiting_free(void) {
    const struct block_change *newest = &heap.queue[(heap.oldest + heap.waiting - 1) % QUEUE_SIZE];
    return heap.waiting && newest->is_free ? newest->block.start : 0;
}

static void begin(struct thread *t) {
    if (heap.has_threads)
        lock_take(&heap.lock);
    /* A signal's handler sets the clock back as it ends. */
    if (ledger_pass(MAX(t->cpu->clock - t->allocations.clock, 0))) {
        apply_all(t);
        ledger_plot();
    }
    t->allocations.clock = t->cpu->clock;
}

static void end(void) {
    if (heap.has_threads)
        lock_release(&heap.lock);
}

static uint32_t *stack_of_entry(const struct thread *t, uint32_t entry) {
    return &contexts_notes(t)[entry_at(t, entry)->context];
}

/* Each context remembers its stack until the table is flushed, so only new ones are looked up. */
static uint32_t find_stack(struct thread *t) {
    const struct frame *frame = t->cpu->frame;
    while (!*stack_of_entry(t, frame->entry) && frame_arc(frame))
        frame = frame_below(frame);
    uint32_t *known = stack_of_entry(t, frame->entry);
    if (!*known)
        *known = ledger_thread_stack(t->number);
    while (frame != t->cpu->frame) {
        frame = frame_above(frame);
        /* Where tail calls have merged, the caller's frame may not be the next one down. */
        uint32_t parent = *stack_of_entry(t, entry_at(t, frame->entry)->parent);
        parent = parent ? parent : *known;
        known = stack_of_entry(t, frame->entry);
        if (!*known)
            *known = ledger_stack(parent, &frame_arc(frame)->call);
    }
    return *known;
}

/* The stack of the thread's latest block, if that lies at `start`; or 0. */
static uint32_t take_latest(struct thread *t, uint64_t start) {
    struct live_block *latest = &t->allocations.latest;
    if (latest->start != start)
        return 0;
    latest->start = 0;
    return latest->stack;
}

/* Before the allocator has the block, and may give it to another thread. */
static void free_block(struct thread *t, uint64_t start, const struct translated_func *caller) {
    begin(t);
    if (waiting_free() != start) /* as when operator delete calls free */
        *add_change(t, start) =
            (struct block_change){{.start = start, .stack = take_latest(t, start)},
                                  .is_free = true,
                                  .is_nested = t->allocations.call.sp ||
                                               (caller && is_allocator(caller->symbol->allocator))};
    if (names_data()) /* the next access may be to that memory */
        apply_all(t);
    end();
}

void allocations_enter(struct thread *t, const uint64_t arguments[ALLOCATOR_ARGUMENTS]) {
    const struct frame *frame = t->cpu->frame;
    struct allocator_arguments takes = frame_arc(frame)->call.callee->symbol->allocator;
    struct allocator_call *call = &t->allocations.call;
    uint64_t old = takes.block ? arguments[takes.block - 1] : 0;
    if (!allocator_makes_blocks(takes)) {
        if (old && !(call->sp && old == call->old.start)) /* which a resizing has seen to */
            free_block(t, old, frame_arc(frame)->call.caller);
        return;
    }
    if (call->sp)
        return;
    call->old.start = 0;
    call->stack = *stack_of_entry(t, frame->entry);
    if (old || !call->stack) {
        begin(t);
        call->stack = find_stack(t);
        if (old) {
            apply_all(t);
            call->old = take_out(old, false);
        }
        end();
    }
    call->sp = frame->sp;
    call->result_at = takes.result ? arguments[takes.result - 1] : 0;
    if (__builtin_mul_overflow(arguments[takes.size - 1],
                               takes.count ? arguments[takes.count - 1] : 1, &call->size))
        call->size = UINT64_MAX;
}

static void finish(struct thread *t, uint64_t start, bool has_failed) {
    struct allocator_call *call = &t->allocations.call;
    call->sp = 0;
    begin(t);
    if (waiting_free())
        apply_all(t);
    if (call->old.start && has_failed)
        put_in(t, call->old);
    else if (call->old.start)
        note_gone(t, &call->old, take_latest(t, call->old.start) == call->old.stack);
    struct live_block block = {start, 0, call->stack, call->size,
                               thread_is_counted(t) ? ledger_owner() : 0};
    if (start) {
        *add_change(t, start) = (struct block_change){.block = block};
        note_made(t, &block);
    }
    if (!has_failed)
        data_replace_block(&call->old, &block);
    end();
}

/* A tail call has its caller's `sp`, and its result too. */
static bool is_outermost(const struct thread *t) {
    return t->allocations.call.sp == t->cpu->frame->sp;
}

void allocations_return(struct thread *t, uint64_t result) {
    const struct allocator_call *call = &t->allocations.call;
    if (!is_outermost(t))
        return;
    uint64_t start = result;
    if (call->result_at && ((int)result || !guest_read(&start, call->result_at, sizeof start)))
        start = 0;
    finish(t, start, !start && call->size); /* to resize a block to nothing is to free it */
}

void allocations_abandon(struct thread *t) {
    if (is_outermost(t))
        finish(t, 0, true);
}

void allocations_settle(struct thread *t) {
    if (!engine.config.tracks_heap || !heap.waiting) /* another thread's changes are its own care */
        return;
    lock_take(&heap.lock);
    apply_all(t);
    lock_release(&heap.lock);
}

void allocations_expect_threads(void) {
    heap.has_threads = true;
}

void allocations_before_fork(struct thread *t) {
    lock_take(&heap.lock);
    apply_all(t);
}

void allocations_after_fork(bool is_child) {
    if (is_child && engine.config.tracks_heap)
        ledger_begin_child();
    lock_release(&heap.lock);
}

void allocations_begin_thread(struct thread *t) {
    t->allocations = (struct thread_allocations){.clock = t->cpu->clock};
}

void allocations_end_thread(struct thread *t) {
    if (!engine.config.tracks_heap)
        return;
    begin(t);
    end();
}

void allocations_end_process(void) {
    if (!engine.config.tracks_heap)
        return;
    for (struct thread *each = engine.threads; each; each = each->next)
        if (each->state != THREAD_DEAD)
            allocations_end_thread(each);
    lock_take(&heap.lock);
    ledger_end(heap.blocks.capacity / 2 * sizeof *heap.blocks.rows, heap.has_uncounted_blocks);
    lock_release(&heap.lock);
}
