#include "engine/simulate/stack_slots.h"

#include "engine/runtime/engine.h"

static uint32_t line_size_of(const struct cache_model *model) {
    return model->first[SIDE_DATA].shape.line_size;
}

/* At least SLOTS if no base in the block reaches the address. */
static uint64_t slot_of(uint64_t address, uint64_t block) {
    return (address - (block << SLOT_BLOCK_BITS) + SLOT_REACH) / SLOT;
}

/* A line near the edge of a block may have slots for the bases on either side. */
static void settle(const struct cache_model *model, size_t way, bool keeps_slots) {
    const struct first_level *level = &model->first[SIDE_DATA];
    struct stack_slots *slots = &model->tables->stack;
    uint64_t line = level->lines[way], last = (line + SLOT_REACH) >> SLOT_BLOCK_BITS;
    for (uint64_t block = last - 1; block != last + 1; block++) {
        uint64_t first = slot_of(line, block);
        if (!block || first >= SLOTS || slots->blocks[first] != block)
            continue;
        for (uint64_t slot = first; slot < first + line_size_of(model) / SLOT; slot++) {
            level->stamps[way] = MAX(level->stamps[way], slots->stamps[slot]);
            slots->stamps[slot] = NEVER_USED;
            slots->blocks[slot] = keeps_slots ? block : 0;
        }
    }
    slots->has_slots[way] = keeps_slots;
}

void stack_slots_collect(const struct cache_model *model, size_t first_way, size_t count) {
    for (size_t way = first_way; way < first_way + count; way++)
        if (model->tables->stack.has_slots[way])
            settle(model, way, true);
}

void stack_slots_drop(const struct cache_model *model, size_t way) {
    if (model->tables->stack.has_slots[way])
        settle(model, way, false);
}

/* The line is in the cache. */
static size_t way_of(const struct cache_model *model, uint64_t line) {
    const struct first_level *level = &model->first[SIDE_DATA];
    size_t way = first_way_of(level->shape, line);
    while (level->lines[way] != line)
        way++;
    return way;
}

static void add_line(const struct cache_model *model, uint64_t line, uint64_t block) {
    struct stack_slots *slots = &model->tables->stack;
    uint64_t first = slot_of(line, block), other = slots->blocks[first];
    if (other == block)
        return;
    if (other)
        settle(model, way_of(model, line + ((other - block) << SLOT_BLOCK_BITS)), false);
    for (uint64_t slot = first; slot < first + line_size_of(model) / SLOT; slot++) {
        slots->blocks[slot] = block;
        slots->stamps[slot] = NEVER_USED;
    }
    slots->has_slots[way_of(model, line)] = true;
}

void stack_slots_add(const struct cache_model *model, uint64_t base, int64_t offset,
                     uint32_t size) {
    uint64_t block = base >> SLOT_BLOCK_BITS, address = base + (uint64_t)offset;
    if (!block || block > INT32_MAX) /* a wild base, which is about to fault */
        return;
    add_line(model, align_down(address, line_size_of(model)), block);
    add_line(model, align_down(address + size - 1, line_size_of(model)), block);
}
