#include "engine/simulate/cache_model.h"

#include "engine/runtime/engine.h"
#include "engine/simulate/cache_use.h"
#include "engine/simulate/stack_slots.h"

#include <sys/mman.h>

static struct cache_shape shape_of(struct cache_geometry geometry) {
    return (struct cache_shape){geometry.line, (uint32_t)__builtin_ctz(geometry.line),
                                geometry.size / geometry.line / geometry.ways - 1, geometry.ways};
}

static size_t array_size(size_t count) {
    return align_up(count * sizeof(uint64_t), HOST_LINE);
}

static size_t own_array_size(struct cache_geometry geometry) {
    return cache_is_hinted(geometry) ? 0 : array_size(ways_in(shape_of(geometry)));
}

static struct first_level first_level_at(char *memory, struct cache_geometry geometry) {
    return (struct first_level){shape_of(geometry), cache_is_hinted(geometry), (uint64_t *)memory,
                                (int64_t *)(memory + own_array_size(geometry))};
}

struct cache_model *cache_model_create(struct cache_tables *tables, bool uses_huge_pages) {
    struct cache_geometry code = engine.config.i1, data = engine.config.d1;
    struct cache_shape last = shape_of(engine.config.ll);
    size_t sets = last.set_mask + 1UL, code_at = align_up(sizeof(struct cache_model), HOST_LINE);
    size_t data_at = code_at + 2 * own_array_size(code);
    size_t newest_at = data_at + 2 * own_array_size(data);
    size_t older_at = newest_at + array_size(sets * NEWEST_WAYS);
    size_t size = older_at + array_size(sets * (MAX(last.ways, NEWEST_WAYS) - NEWEST_WAYS));
    size = uses_huge_pages ? align_up(size, HUGE_PAGE) : size;
    char *memory = pages_map(size);
    SYS(madvise, memory, size, uses_huge_pages ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
    struct cache_model *model = (struct cache_model *)memory;
    *model = (struct cache_model){
        .first = {first_level_at(memory + code_at, code), first_level_at(memory + data_at, data)},
        .last = last,
        .size = size,
        .users = 1};
    cache_model_move_tables(model, tables);
    tables->newest = (uint64_t *)(memory + newest_at);
    tables->older = (uint64_t *)(memory + older_at);
    for (int side = 0; side < SIDES; side++) {
        *tables->first[side].latest = NEVER_USED;
        for (size_t way = 0; way < ways_in(model->first[side].shape); way++)
            model->first[side].stamps[way] = NEVER_USED;
    }
    return model;
}

struct cache_model *cache_model_share(struct cache_model *model) {
    model->users++;
    return model;
}

void cache_model_move_tables(struct cache_model *model, struct cache_tables *tables) {
    model->tables = tables;
    for (int side = 0; side < SIDES; side++) {
        if (model->first[side].is_hinted) {
            model->first[side].lines = tables->first[side].lines;
            model->first[side].stamps = tables->first[side].stamps;
        }
    }
}

void cache_model_release(struct cache_model *model) {
    if (!model || --model->users)
        return;
    cache_use_free(model->use);
    pages_unmap(model, model->size);
}

static bool has_slots(const struct cache_model *model, enum side side, size_t way) {
    return side == SIDE_DATA && way < MAX_HINTED_WAYS && model->tables->stack.has_slots[way];
}

static void age(const struct cache_model *model, enum side side, size_t first, size_t count,
                int64_t amount) {
    for (size_t way = first; way < first + count; way++) {
        if (has_slots(model, side, way))
            stack_slots_collect(model, way);
        model->first[side].stamps[way] -= amount;
    }
}

static size_t oldest_of(const int64_t *stamps, size_t ways) {
    int64_t oldest = stamps[0];
    size_t chosen = 0;
    for (size_t way = 1; way < ways; way++) {
        chosen = stamps[way] < oldest ? way : chosen;
        oldest = MIN(oldest, stamps[way]);
    }
    return chosen;
}

static size_t vacate_oldest(const struct cache_model *model, enum side side, size_t first) {
    const struct first_level *level = &model->first[side];
    for (;;) {
        size_t way = first + oldest_of(level->stamps + first, level->shape.ways);
        if (!has_slots(model, side, way))
            return way;
        if (!stack_slots_collect(model, way)) {
            stack_slots_drop(model, way);
            return way;
        }
    }
}

struct touched cache_model_touch(struct cache_model *model, enum side side, uint64_t line,
                                 int64_t now) {
    const struct first_level *level = &model->first[side];
    struct hinted_ways *table = &model->tables->first[side];
    size_t ways = level->shape.ways, first = first_way_of(level->shape, line), way = first;
    uint16_t *hint = &table->hints[hint_of(line, level->shape.line_size)];
    if (!line) /* it can only fault, and would pass for an empty way */
        return (struct touched){0};
    if (now <= *table->latest)
        age(model, side, first, ways, *table->latest - now + 1);
    if (level->lines[*hint] == line)
        way = *hint;
    while (way < first + ways && level->lines[way] != line)
        way++;
    bool misses = way == first + ways;
    if (misses) {
        way = vacate_oldest(model, side, first);
        level->lines[way] = line;
    }
    *hint = level->is_hinted ? (uint16_t)way : 0;
    level->stamps[way] = *table->latest = now;
    return (struct touched){(uint32_t)way, misses};
}

/* Moves the lines down a way, `moved` first, until `line` or an empty way is pushed out. */
static uint64_t push_down(uint64_t *ways, size_t count, uint64_t moved, uint64_t line) {
    for (size_t way = 0; way < count; way++) {
        uint64_t next = ways[way];
        ways[way] = moved;
        moved = next;
        if (moved == line || !moved)
            break;
    }
    return moved;
}

static bool misses_last(const struct cache_model *model, uint64_t line) {
    size_t set = set_of(model->last, line), newest = MIN(model->last.ways, NEWEST_WAYS);
    size_t older = model->last.ways - newest;
    uint64_t moved = push_down(model->tables->newest + set * NEWEST_WAYS, newest, line, line);
    if (moved != line && moved)
        moved = push_down(model->tables->older + set * older, older, moved, line);
    return moved != line;
}

/* Counts lengths, not ends: a wild address is simulated before it faults, and may wrap. */
enum outcome cache_model_access(struct cache_model *model, enum side side, uint64_t address,
                                uint32_t size, int64_t stamp) {
    uint32_t line_size = model->first[side].shape.line_size;
    bool misses = false;
    uint64_t first = align_down(address, line_size);
    for (uint64_t at = 0; at < address - first + size; at += line_size)
        misses |= cache_model_touch(model, side, first + at, stamp).misses;
    return misses ? cache_model_access_last(model, address, size) : OUTCOME_HIT;
}

enum outcome cache_model_access_last(const struct cache_model *model, uint64_t address,
                                     uint32_t size) {
    bool misses = false;
    uint64_t first = align_down(address, model->last.line_size);
    for (uint64_t at = 0; at < address - first + size; at += model->last.line_size)
        misses |= misses_last(model, first + at);
    return misses ? OUTCOME_LAST_MISS : OUTCOME_FIRST_MISS;
}

void cache_model_age(struct cache_model *model, int64_t instructions) {
    for (int side = 0; side < SIDES; side++) {
        struct first_level *level = &model->first[side];
        int64_t amount = stamp_at(side, instructions);
        age(model, side, 0, ways_in(level->shape), amount);
        *model->tables->first[side].latest -= amount;
    }
}
