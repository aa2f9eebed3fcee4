#include "record/session/heap.h"

#include "base/text.h"
#include "record/session/threads.h"

#include <inttypes.h>

enum { MIB = 1 << 20, STACKS_AT_ONCE = 1024 };

struct ledger_reader {
    struct recorder *r;
    struct process *p;
    uint64_t block;
    struct heap_ledger *ledger; /* without its stacks */
    struct heap_stack *stacks;  /* some of those */
    size_t first_read, end_read;
    bool is_damaged;
};

static uint64_t block_of(const struct process *p) {
    uint64_t block = number_decode(p->ring.shared->heap_block);
    return block_is_valid(block) ? block : 0;
}

static const struct heap_stack *read_stack(struct ledger_reader *l, size_t id) {
    if (id < l->first_read || id >= l->end_read) {
        l->first_read = id;
        l->end_read = MIN(id + STACKS_AT_ONCE, l->ledger->stack_end);
        session_read(&l->r->file, l->block, sizeof *l->ledger + id * sizeof *l->stacks, l->stacks,
                     (l->end_read - id) * sizeof *l->stacks);
    }
    return &l->stacks[id - l->first_read];
}

/* False if the stack makes no sense, or names a func whose record is yet to come. */
static bool add_call(struct ledger_reader *l, const struct heap_stack *stack) {
    struct process *p = l->p;
    struct heap_call call = {stack->parent, 0, stack->callee};
    if (stack->parent >= p->heap.calls.count || !stack->callee ||
        (stack->parent && MAX(stack->caller, stack->callee) >= LAYER_END(p->code->funcs)))
        return false;
    if (stack->parent) {
        call.arc = code_add_arc(p->code, &l->r->index, stack->caller, stack->site, stack->callee);
        call.thread = p->heap.calls.items[stack->parent].thread;
    }
    VEC_PUSH(&p->heap.calls, call);
    return true;
}

/* A process that has no ledger reads as one that has allocated nothing. */
static struct ledger_reader open_ledger(struct recorder *r, struct process *p) {
    struct ledger_reader l = {r, p, block_of(p), xcalloc(1, sizeof *l.ledger),
                              .stacks = xcalloc(STACKS_AT_ONCE, sizeof *l.stacks)};
    if (!p->heap.calls.count)
        VEC_PUSH(&p->heap.calls, (struct heap_call){0});
    if (l.block)
        session_read(&r->file, l.block, 0, l.ledger, sizeof *l.ledger);
    l.is_damaged = !l.block != !p->ring.shared->heap_block;
    if (l.block && (!l.ledger->first_stack || l.ledger->first_stack > p->heap.calls.count ||
                    l.ledger->stack_end > 2 * MOST_HEAP_STACKS)) {
        memset(l.ledger, 0, sizeof *l.ledger);
        l.is_damaged = true;
    }
    if (l.ledger->first_stack && !p->heap.has_own_stacks) {
        p->heap.calls.count = l.ledger->first_stack;
        p->heap.has_own_stacks = true;
    }
    while (p->heap.calls.count < l.ledger->stack_end &&
           add_call(&l, read_stack(&l, p->heap.calls.count)))
        continue;
    return l;
}

static void close_ledger(struct ledger_reader *l) {
    if (l->is_damaged && !l->p->lacks_records)
        process_note_damage(l->r, l->p, DAMAGE_COUNTS, "record of the heap");
    free(l->ledger);
    free(l->stacks);
}

void process_follow_heap(struct recorder *r, struct process *p) {
    struct ledger_reader l = open_ledger(r, p);
    close_ledger(&l);
}

void process_inherit_heap(struct recorder *r, struct process *child, struct process *parent) {
    if (!r->recording->engine.tracks_heap)
        return;
    process_follow_heap(r, parent);
    for (size_t id = 0; id < parent->heap.calls.count; id++)
        VEC_PUSH(&child->heap.calls, parent->heap.calls.items[id]);
}

void process_free_heap(struct recorder *r, struct process *p) {
    if (block_of(p))
        session_punch(&r->file, block_of(p));
    VEC_FREE(&p->heap.calls);
    VEC_FREE(&p->heap.seen);
}

/* ---- Costs ---- */

struct stack_costs {
    int64_t self[HEAP_EVENTS], below[HEAP_EVENTS];
    uint32_t node; /* in its thread's tree of contexts */
};

static bool is_any(const int64_t *costs) {
    int64_t any = 0;
    for (size_t event = 0; event < HEAP_EVENTS; event++)
        any |= costs[event];
    return any;
}

/* By stack. The caller frees them. */
static struct stack_costs *take_costs(struct ledger_reader *l, bool with_levels) {
    struct process_heap *heap = &l->p->heap;
    struct stack_costs *all = xcalloc(heap->calls.count, sizeof *all);
    int64_t at_peak = 0, live = 0;
    while (heap->seen.count < heap->calls.count * HEAP_FLOWS)
        VEC_PUSH(&heap->seen, 0);
    for (size_t id = 1; id < MIN(heap->calls.count, l->ledger->stack_end); id++) {
        const struct heap_stack *stack = read_stack(l, id);
        int64_t now[HEAP_EVENTS] = {stack->allocations, stack->bytes, stack->temporaries,
                                    heap_stack_at_peak(stack, l->ledger->peak_bytes),
                                    stack->live_bytes};
        for (size_t event = 0; event < (with_levels ? HEAP_EVENTS : HEAP_FLOWS); event++) {
            int64_t unseen = 0, *seen = event < HEAP_FLOWS
                                            ? &heap->seen.items[id * HEAP_FLOWS + event]
                                            : &unseen;
            l->is_damaged |= now[event] < *seen;
            all[id].self[event] = MAX(now[event], *seen) - *seen;
            *seen += all[id].self[event];
        }
        at_peak = saturated_sum(at_peak, now[HEAP_PEAK_BYTES]);
        live = saturated_sum(live, now[HEAP_LEAKED_BYTES]);
    }
    l->is_damaged |=
        l->p->is_stopped && (at_peak != l->ledger->peak_bytes || live != l->ledger->live_bytes ||
                             heap->calls.count < l->ledger->stack_end);
    for (size_t id = heap->calls.count; --id;) {
        int64_t *above = all[heap->calls.items[id].parent].below;
        add_saturating(above, all[id].below, HEAP_EVENTS);
        add_saturating(above, all[id].self, HEAP_EVENTS);
    }
    return all;
}

/* A call that nothing made, as that of a signal's handler, has its blocks to itself. */
static void add_stack(struct recorder *r, struct context_draft *draft, struct heap_call call,
                      uint32_t parent_node, struct stack_costs *costs) {
    struct row_index *rows = &r->harvester.rows;
    struct indexed_arc arc = code_index_arc(&r->index, call.arc);
    bool is_root = !parent_node || !arc.site;
    if (is_any(costs->below) || is_root) {
        costs->node = context_draft_add_node(draft, parent_node, call.arc);
        add_saturating(row_index_at(rows, TABLE_ARCS, call.arc) + ARC_INCLUSIVE, costs->below,
                       HEAP_EVENTS);
    }
    if (!is_any(costs->self))
        return;
    struct context_line line = {parent_node, arc.site};
    if (is_root)
        line = (struct context_line){
            costs->node,
            code_index_add_instruction(&r->index, arc.callee,
                                       code_index_func(&r->index, arc.callee).address)};
    row_index_add(rows, TABLE_SELF, line.instruction, costs->self);
    context_add_self(&draft->nodes, line.node, costs->self, 1);
    add_saturating(context_draft_line(draft, line), costs->self, HEAP_EVENTS);
}

static void add_thread(struct recorder *r, struct process *p, uint32_t thread,
                       struct stack_costs *all) {
    uint32_t number = process_thread_number(r, &(struct recorded_thread){.number = thread});
    struct cost_tables *tables = cost_tables_of_heap(&process_costs(r, p, number)->tables);
    struct context_draft draft = {0};
    context_draft_start(&draft, HEAP_EVENTS);
    row_index_open(&r->harvester.rows, tables);
    for (size_t id = 1; id < p->heap.calls.count; id++) {
        struct heap_call call = p->heap.calls.items[id];
        if (call.thread == thread && call.arc && (is_any(all[id].self) || is_any(all[id].below)))
            add_stack(r, &draft, call, all[call.parent].node, &all[id]);
    }
    row_index_close(&r->harvester.rows);
    context_tree_take_draft(&tables->contexts, &draft);
    context_draft_free(&draft);
}

/* ---- What else the ledger tells ---- */

/* Takes the text. */
static void offer_note(struct recorder *r, enum heap_note note, int64_t weight, char *text) {
    struct heap_notes *notes = &r->heap_notes;
    if (weight < notes->weights[note]) {
        free(text);
        return;
    }
    free(notes->texts[note]);
    notes->texts[note] = text;
    notes->weights[note] = weight;
}

static void note_plot(struct recorder *r, const struct heap_ledger *ledger) {
    enum { LONGEST_STEP_LOG2 = 48 };
    if (ledger->peak_bytes <= 0 || ledger->step_log2 > LONGEST_STEP_LOG2)
        return;
    struct buffer text = {0};
    buffer_printf(&text, "%" PRId64 " %" PRId64, ledger->peak_bytes,
                  (int64_t)1 << ledger->step_log2);
    for (size_t step = 0; step <= ledger->last_step % HEAP_STEPS; step++)
        buffer_printf(&text, " %" PRId64, ledger->steps[step]);
    offer_note(r, NOTE_PLOT, ledger->peak_bytes, xstrdup(buffer_text(&text)));
    buffer_free(&text);
}

static bool has_allocator(const struct code *code) {
    for (size_t id = 1; id < LAYER_END(code->objects); id++)
        if (code_object(code, id)->module && code_object(code, id)->module->has_allocator)
            return true;
    return false;
}

static void note_unseen(const struct ledger_reader *l, int64_t allocations) {
    enum { UNEXPLAINED = 32 * MIB, FEW_FREES = 10, NOTABLE_SHARE = 100 };
    const struct heap_ledger *ledger = l->ledger;
    const char *name = text_base_name(l->p->program);
    int64_t resident = l->p->memory.peak_bytes - MAX(ledger->foreign_memory, 0),
            peak = MAX(ledger->peak_bytes, 0);
    if (!has_allocator(l->p->code))
        offer_note(l->r, NOTE_NO_ALLOCATOR, l->p->memory.peak_bytes,
                   xasprintf("%s has no allocator that is known by its symbols, so its heap is not "
                             "counted. A static program must not be stripped.",
                             name));
    if (ledger->foreign_memory && resident > UNEXPLAINED && (resident - UNEXPLAINED) / 2 > peak)
        offer_note(l->r, NOTE_RESIDENT, resident - peak,
                   xasprintf("%s had about %s MiB resident, but the heap that was seen held %s MiB "
                             "at most. The rest may be from mmap or a private allocator, static "
                             "data, stacks, or the allocator's overhead.",
                             name, text_grouped(resident / MIB).text,
                             text_grouped((peak + MIB - 1) / MIB).text));
    if (ledger->unknown_frees > FEW_FREES + allocations / NOTABLE_SHARE)
        offer_note(l->r, NOTE_UNKNOWN_FREES, ledger->unknown_frees,
                   xasprintf("%s freed %s blocks that no known function had made, so the heap's "
                             "figures leave some out. That function may be inlined, or have no "
                             "symbol.",
                             name, text_grouped(ledger->unknown_frees).text));
    if (ledger->is_full)
        offer_note(l->r, NOTE_FULL, allocations,
                   xasprintf("%s passed %s stacks that lead to the allocator. The blocks of later "
                             "ones are charged to a function further up the stack.",
                             name, text_grouped(MOST_HEAP_STACKS).text));
}

void heap_notes_publish(const struct heap_notes *notes, struct profile *profile) {
    if (notes->texts[NOTE_PLOT])
        profile_add_fact(profile, "heap_plot", "%s", notes->texts[NOTE_PLOT]);
    for (size_t note = NOTE_PLOT + 1; note < HEAP_NOTES; note++)
        if (notes->texts[note])
            profile_warn(profile, "%s", notes->texts[note]);
}

void heap_notes_free(struct heap_notes *notes) {
    for (size_t note = 0; note < HEAP_NOTES; note++)
        free(notes->texts[note]);
}

void process_harvest_heap(struct recorder *r, struct process *p, bool with_levels) {
    if (!r->recording->shows_heap)
        return;
    struct ledger_reader l = open_ledger(r, p);
    struct stack_costs *all = take_costs(&l, with_levels);
    int64_t allocations = 0;
    for (size_t id = 1; id < p->heap.calls.count; id++) {
        allocations = saturated_sum(allocations, p->heap.seen.items[id * HEAP_FLOWS + HEAP_ALLOCS]);
        if (!p->heap.calls.items[id].parent && is_any(all[id].below))
            add_thread(r, p, p->heap.calls.items[id].thread, all);
    }
    if (with_levels)
        note_plot(r, l.ledger);
    if (p->state == PROCESS_OVER)
        note_unseen(&l, allocations);
    free(all);
    close_ledger(&l);
}

static void drop_levels(struct table *table) {
    for (size_t row = 0; row < table->count; row++)
        for (size_t event = HEAP_FLOWS; event < HEAP_EVENTS; event++)
            table_values(table, row)[table->width - HEAP_EVENTS + event] = 0;
}

void process_drop_heap_levels(struct process *p) {
    for (size_t i = 0; i < p->thread_costs.count; i++) {
        struct cost_tables *heap = p->thread_costs.items[i].tables.heap;
        if (!heap)
            continue;
        drop_levels(&heap->of[TABLE_SELF]);
        drop_levels(&heap->of[TABLE_ARCS]);
        drop_levels(&heap->contexts.nodes);
        drop_levels(&heap->contexts.lines);
    }
}
