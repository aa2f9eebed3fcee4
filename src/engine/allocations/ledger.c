#include "engine/allocations/ledger.h"

#include "engine/count/arcs.h"
#include "engine/runtime/channel.h"
#include "engine/translate/code_cache.h"

#include <sys/resource.h>

enum { FIRST_STACKS = 1 << 10, SMALL_PROCESS = 32 * MIB };

/* The program can write to the ledger, so nothing is found by what that holds. */
static struct {
    struct heap_ledger *shared; /* NULL until it is needed */
    uint64_t block;
    uint32_t stack_end, stack_room, step_log2, step;
    uint64_t instructions;
    int64_t inherited_memory;
    uint16_t forks;
    struct block_table stacks; /* by call and parent */
} ledger = {.stack_end = 1};

static size_t ledger_size(void) {
    return sizeof *ledger.shared + ledger.stack_room * sizeof(struct heap_stack);
}

static void unmap(void) {
    if (ledger.shared)
        pages_unmap(ledger.shared, ledger_size());
    ledger.shared = NULL;
}

/* The contents come along in the file. */
static void make_room(void) {
    unmap();
    ledger.stack_room = MAX(2 * ledger.stack_end, FIRST_STACKS);
    bool is_new = !ledger.block;
    ledger.block = is_new ? channel_take_block() : ledger.block;
    ledger.shared = channel_map(NULL, ledger.block, 0, ledger_size());
    if (!is_new)
        return;
    ledger.shared->first_stack = ledger.stack_end;
    process->heap_block = number_encode(ledger.block);
}

static struct heap_ledger *opened(void) {
    if (!ledger.shared)
        make_room();
    return ledger.shared;
}

/* The sites of one parent lie too close together for their keys to meet. */
static uint32_t intern(uint32_t parent, uint64_t site, uint32_t caller, uint32_t callee) {
    uint64_t key = site + number_encode(callee);
    struct live_block *row = block_table_find(&ledger.stacks, key, parent);
    if (row->start)
        return row->stack;
    if (ledger.stack_end >= MOST_HEAP_STACKS && parent) {
        opened()->is_full = true;
        return parent;
    }
    if (!ledger.shared || ledger.stack_end == ledger.stack_room)
        make_room();
    uint32_t id = ledger.stack_end++;
    struct heap_stack *stack = &ledger.shared->stacks[id];
    stack->site = site;
    stack->parent = parent;
    stack->caller = caller;
    stack->callee = callee;
    atomic_store_explicit(&ledger.shared->stack_end, ledger.stack_end, memory_order_release);
    block_table_fill(&ledger.stacks, row,
                     (struct live_block){.start = key, .tag = parent, .stack = id});
    return id;
}

uint32_t ledger_thread_stack(uint32_t thread_number) {
    return intern(0, 0, 0, MIN(MAX(thread_number, 1), engine.config.separate_threads + 1));
}

uint32_t ledger_stack(uint32_t parent, const struct call *call) {
    return intern(parent, call->site, call->caller ? call->caller->general->id : 0,
                  call->callee->general->id);
}

uint16_t ledger_owner(void) {
    return ledger.forks % UINT16_MAX + 1;
}

static struct heap_stack *change_live(uint32_t id, int64_t bytes) {
    struct heap_ledger *shared = opened();
    struct heap_stack *stack = &shared->stacks[id];
    stack->held_at_peak = heap_stack_at_peak(stack, shared->peak_bytes);
    stack->peak_bytes = shared->peak_bytes;
    stack->live_bytes += bytes;
    shared->live_bytes += bytes;
    return stack;
}

void ledger_add(const struct live_block *block) {
    struct heap_stack *stack = change_live(block->stack, (int64_t)block->size);
    stack->allocations++;
    stack->bytes += (int64_t)block->size;
    struct heap_ledger *shared = ledger.shared;
    if (shared->live_bytes <= shared->steps[ledger.step])
        return;
    shared->steps[ledger.step] = shared->live_bytes;
    shared->peak_bytes = MAX(shared->peak_bytes, shared->live_bytes);
}

void ledger_remove(const struct live_block *block, bool is_temporary) {
    change_live(block->stack, -(int64_t)block->size)->temporaries += is_temporary;
}

void ledger_note_unknown_free(void) {
    opened()->unknown_frees++;
}

static void double_steps(struct heap_ledger *shared) {
    for (size_t step = 0; step < HEAP_STEPS / 2; step++)
        shared->steps[step] = MAX(shared->steps[2 * step], shared->steps[2 * step + 1]);
    ledger.step /= 2;
    shared->step_log2 = ++ledger.step_log2;
}

bool ledger_pass(int64_t instructions) {
    ledger.instructions += (uint64_t)instructions;
    return ledger.instructions >> ledger.step_log2 > ledger.step;
}

void ledger_plot(void) {
    while (ledger_pass(0)) {
        struct heap_ledger *shared = opened();
        if (ledger.step == HEAP_STEPS - 1)
            double_steps(shared);
        shared->steps[shared->last_step = ++ledger.step] = shared->live_bytes;
    }
}

static int64_t most_resident(void) {
    struct rusage usage;
    return SYS(getrusage, RUSAGE_SELF, &usage) == 0 ? usage.ru_maxrss * KIB : 0;
}

void ledger_begin_child(void) {
    unmap();
    ledger.block = ledger.instructions = ledger.step = ledger.step_log2 = 0;
    ledger.inherited_memory = most_resident();
    ledger.forks++;
}

static void add_if_own(uint64_t start, uint64_t end, void *sum) {
    unsigned char pages[16 * KIB];
    if (!pages_are_own(start) && !code_cache_holds(start))
        return;
    for (size_t size; (size = MIN(end - start, sizeof pages * page_size)); start += size)
        for (size_t i = SYS(mincore, start, size, pages) == 0 ? size / page_size : 0; i--;)
            *(int64_t *)sum += (int64_t)((pages[i] & 1) * page_size);
}

void ledger_end(size_t unmapped, bool has_uncounted_blocks) {
    int64_t foreign = ledger.inherited_memory + (int64_t)unmapped;
    if (has_uncounted_blocks || most_resident() <= foreign + SMALL_PROCESS + opened()->peak_bytes)
        foreign = most_resident(); /* there is nothing to explain */
    else
        mappings_visit(add_if_own, &foreign);
    opened()->foreign_memory = foreign;
}
