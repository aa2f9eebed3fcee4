#include "engine/simulate/stack_slots.h"

#include "engine/runtime/recycle.h"
#include "engine/runtime/thread.h"

enum { FAILURES_JUDGED = 1 << 16, INSTRUCTIONS_PER_FAILURE = 256 /* at which they break even */ };

static bool has_given_up;

static void give_up(struct thread *t, uint64_t flags) {
    (void)flags;
    lock_take(&engine.lock);
    if (!has_given_up)
        recycle_ask(RECYCLE_HOT_LAYOUT);
    has_given_up = true;
    t->shared->attention |= ATTENTION_CONTROL;
    lock_release(&engine.lock);
}

void stack_slots_note_failure(struct thread *t, int64_t stamp) {
    struct simulation_cpu *cpu = &t->cpu->simulation;
    if (++cpu->slot_failures % FAILURES_JUDGED)
        return;
    uint64_t elapsed = (uint64_t)(stamp - cpu->slots_judged_at);
    cpu->slots_judged_at = stamp;
    if (elapsed <
        (uint64_t)stamp_at(SIDE_DATA, (int64_t)FAILURES_JUDGED * INSTRUCTIONS_PER_FAILURE))
        switch_plainly(t, give_up);
}

bool stack_slots_pay(void) {
    return !has_given_up;
}

static uint32_t line_size_of(const struct cache_model *model) {
    return model->first[SIDE_DATA].shape.line_size;
}

/* At least SLOTS if no base in the block reaches the address. */
static uint64_t slot_of(uint64_t address, uint64_t block) {
    return (address - (block << SLOT_BLOCK_BITS) + SLOT_REACH) / SLOT;
}

/* A line near the edge of a block may have slots for the bases on either side. Lists the first of
 * each row of them, and returns their number. */
static size_t find_rows(const struct cache_model *model, size_t way, uint64_t rows[2]) {
    uint64_t line = model->first[SIDE_DATA].lines[way];
    size_t count = 0;
    for (uint64_t block = (line - SLOT_REACH) >> SLOT_BLOCK_BITS; slot_of(line, block) < SLOTS;
         block++)
        if (model->tables->stack.blocks[slot_of(line, block)] == block)
            rows[count++] = slot_of(line, block);
    return count;
}

bool stack_slots_collect(const struct cache_model *model, size_t way) {
    int64_t *stamps = model->tables->stack.stamps, *own = &model->first[SIDE_DATA].stamps[way];
    int64_t old = *own, latest = old;
    uint64_t rows[2];
    for (size_t row = find_rows(model, way, rows); row--;) {
        for (uint64_t slot = rows[row], end = slot + line_size_of(model) / SLOT; slot < end;
             slot++) {
            latest = MAX(latest, stamps[slot]);
            stamps[slot] = NEVER_USED;
        }
    }
    *own = latest;
    return latest != old;
}

void stack_slots_drop(const struct cache_model *model, size_t way) {
    struct stack_slots *slots = &model->tables->stack;
    uint64_t rows[2];
    for (size_t row = find_rows(model, way, rows); row--;)
        for (uint64_t slot = rows[row], end = slot + line_size_of(model) / SLOT; slot < end; slot++)
            slots->blocks[slot] = 0;
    slots->has_slots[way] = false;
}

/* The line is in the cache. */
static size_t way_of(const struct cache_model *model, uint64_t line) {
    const struct first_level *level = &model->first[SIDE_DATA];
    size_t way = model->tables->first[SIDE_DATA].hints[hint_of(line, level->shape.line_size)];
    if (level->lines[way] != line)
        way = first_way_of(level->shape, line);
    while (level->lines[way] != line)
        way++;
    return way;
}

static void add_line(const struct cache_model *model, uint64_t line, uint64_t block) {
    struct stack_slots *slots = &model->tables->stack;
    uint64_t first = slot_of(line, block), other = slots->blocks[first];
    if (other == block)
        return;
    if (other) {
        size_t way = way_of(model, line + ((other - block) << SLOT_BLOCK_BITS));
        stack_slots_collect(model, way);
        stack_slots_drop(model, way);
    }
    for (uint64_t slot = first, end = slot + line_size_of(model) / SLOT; slot < end; slot++) {
        slots->blocks[slot] = block;
        slots->stamps[slot] = NEVER_USED;
    }
    slots->has_slots[way_of(model, line)] = true;
}

void stack_slots_add(const struct cache_model *model, uint64_t base, int64_t offset,
                     uint32_t size) {
    uint64_t block = base >> SLOT_BLOCK_BITS, address = base + (uint64_t)offset;
    if (block < 2 || block > INT32_MAX) /* an empty slot has block 0, which must reach no line */
        return;
    add_line(model, align_down(address, line_size_of(model)), block);
    add_line(model, align_down(address + size - 1, line_size_of(model)), block);
}
