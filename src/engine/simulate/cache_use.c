#include "engine/simulate/cache_use.h"

#include "engine/runtime/engine.h"

#include <sys/mman.h>

/* A miss is to be one stretch of code. */
#define INLINED __attribute__((always_inline)) static inline

enum {
    COST_OF_ONE_ACCESS = 1000, /* a line's access cost is this over its accesses */
    QUEUE_SIZE = 8,
    LAST_LEVEL_USE = EVENT_ACCOST2 - EVENT_ACCOST1,
};

struct last_line {
    struct line_use use; /* gathered from the first level, as lines leave that */
    struct use_owner owner;
};

struct first_line {
    struct use_owner owner;
    struct last_line *below;
};

/* What a first-level miss does to the last level's lines. Those are seldom in the host's cache, so
 * it waits in a queue for a few more misses, while they are fetched. */
struct change {
    struct last_line *used, *replaced; /* the second is NULL if the last level had the line */
    struct line_use use;
    struct use_owner owner;
};

struct cache_use {
    struct line_use *uses[SIDES]; /* by way; in the tables, if the level is hinted */
    struct first_line *first[SIDES];
    /* The last level has its ways in order of use, set after set. Each holds its line's tag above
     * the number of a `last_line`, or 0. Those are handed out from 1 as ways fill. */
    uint64_t *ways;
    struct last_line *last;
    uint32_t last_count, number_bits, tag_shift;
    struct change queue[QUEUE_SIZE];
    uint32_t changes;
    bool has_all_caches;
    size_t size;
};

uint32_t cache_use_mask(uint32_t line_size, uint32_t offset, uint32_t size) {
    int bits = __builtin_ctz(line_size);
    uint32_t start = offset * USE_PARTS >> bits;
    uint32_t end = (MIN(offset + size, line_size) * USE_PARTS + line_size - 1) >> bits;
    return (uint32_t)((1UL << end) - (1UL << start));
}

static void fill_masks(struct further_tables *tables, uint32_t line_size) {
    for (uint32_t size = 1; line_size <= MAX_MASKED_LINE && size <= MAX_MASKED_SIZE; size++)
        for (uint32_t offset = 0; offset + size <= line_size; offset++)
            tables->masks[size - 1][offset] = cache_use_mask(line_size, offset, size);
}

static void *take(char **memory, size_t size) {
    return (*memory += size) - size;
}

struct cache_use *cache_use_create(const struct cache_model *model, bool uses_huge_pages) {
    bool has_all_caches = engine.config.events & EVENTS_USE;
    size_t sets = model->last.set_mask + 1UL, lines = has_all_caches ? sets * model->last.ways : 0;
    size_t first_ways =
        ways_in(model->first[SIDE_CODE].shape) + ways_in(model->first[SIDE_DATA].shape);
    size_t size = sizeof(struct cache_use) +
                  first_ways * (sizeof(struct line_use) + sizeof(struct first_line)) +
                  (lines + 1) * (sizeof(uint64_t) + sizeof(struct last_line));
    uses_huge_pages &= has_all_caches;
    size = uses_huge_pages ? align_up(size, HUGE_PAGE) : size;
    char *memory = pages_map(size);
    SYS(madvise, memory, size, uses_huge_pages ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
    struct cache_use *use = take(&memory, sizeof *use);
    *use = (struct cache_use){.number_bits = 64 - (uint32_t)__builtin_clzl(lines | 1),
                              .tag_shift = model->last.line_bits + (uint32_t)__builtin_ctzl(sets),
                              .has_all_caches = has_all_caches,
                              .size = size};
    for (int side = 0; side < SIDES; side++) {
        size_t ways = ways_in(model->first[side].shape);
        use->uses[side] = take(&memory, ways * sizeof(struct line_use));
        use->first[side] = take(&memory, ways * sizeof(struct first_line));
    }
    use->ways = take(&memory, lines * sizeof(uint64_t));
    use->last = take(&memory, (lines + 1) * sizeof(struct last_line));
    fill_masks(model->further, model->first[SIDE_DATA].shape.line_size);
    return use;
}

void cache_use_free(struct cache_use *use) {
    if (use)
        pages_unmap(use, use->size);
}

void cache_use_follow_tables(const struct cache_model *model) {
    for (int side = 0; model->use && side < SIDES; side++)
        if (model->first[side].is_hinted)
            model->use->uses[side] = model->further->uses[side];
}

/* ---- Lines that leave ---- */

/* The compiler's own would be a call, for processors that lack the instruction. */
static uint32_t count_bits(uint32_t bits) {
    bits -= bits >> 1 & 0x55555555;
    bits = (bits & 0x33333333) + (bits >> 2 & 0x33333333);
    return ((bits + (bits >> 4)) & 0x0f0f0f0f) * 0x01010101 >> 24;
}

/* Two adjacent events: the access cost or the bytes fetched, and the bytes that were not used. */
INLINED void charge(const struct cache_use *all, struct use_owner owner, size_t first_event,
                    struct line_use use, uint32_t line_size) {
    if (!owner.self || !use.mask)
        return;
    uint32_t unused = count_bits(~use.mask) * line_size / USE_PARTS;
    uint32_t cost = !all->has_all_caches ? line_size
                    : use.accesses       ? COST_OF_ONE_ACCESS / use.accesses
                                         : 0;
    owner.self[first_event] += cost;
    owner.self[first_event + 1] += unused;
    owner.calls[first_event] += cost;
    owner.calls[first_event + 1] += unused;
}

static void add_use(struct line_use *sum, struct line_use use) {
    sum->mask |= use.mask;
    sum->accesses += use.accesses;
}

INLINED void leave_last(const struct cache_model *model, const struct last_line *line) {
    charge(model->use, line->owner, LAST_LEVEL_USE, line->use, model->last.line_size);
}

/* Makes the oldest change, and returns its place in the queue for a new one. */
INLINED struct change *make_change(const struct cache_model *model) {
    struct change *change = &model->use->queue[model->use->changes++ % QUEUE_SIZE];
    if (change->used)
        add_use(&change->used->use, change->use);
    if (change->replaced) {
        leave_last(model, change->replaced);
        *change->replaced = (struct last_line){.owner = change->owner};
    }
    change->used = change->replaced = NULL;
    return change;
}

INLINED struct change *leave_first(const struct cache_model *model, enum side side, size_t way) {
    const struct first_line *line = &model->use->first[side][way];
    struct line_use use = model->use->uses[side][way];
    charge(model->use, line->owner, 0, use, model->first[side].shape.line_size);
    if (!model->use->has_all_caches)
        return NULL;
    struct change *change = make_change(model);
    change->used = line->owner.self ? line->below : NULL;
    change->use = use;
    __builtin_prefetch(line->below);
    return change;
}

void cache_use_settle(const struct cache_model *model) {
    if (!model || !model->use)
        return;
    for (int side = 0; side < SIDES; side++)
        for (size_t way = 0; way < ways_in(model->first[side].shape); way++)
            leave_first(model, side, way);
    for (size_t i = 0; i < QUEUE_SIZE; i++)
        make_change(model);
    for (size_t number = 1; number <= model->use->last_count; number++)
        leave_last(model, &model->use->last[number]);
    cache_use_disown(model);
}

void cache_use_disown(const struct cache_model *model) {
    struct cache_use *use = model->use;
    for (int side = 0; use && side < SIDES; side++)
        for (size_t way = 0; way < ways_in(model->first[side].shape); way++)
            use->first[side][way].owner.self = NULL;
    for (size_t i = 0; use && i < QUEUE_SIZE; i++)
        use->queue[i] = (struct change){0};
    for (size_t number = 1; use && number <= use->last_count; number++)
        use->last[number].owner.self = NULL;
}

/* ---- Accesses ---- */

/* Finds the line, or a place for it, for `above`. True if it was absent. */
INLINED bool misses_last(const struct cache_model *model, uint64_t line, struct first_line *above,
                         struct change *change) {
    struct cache_use *use = model->use;
    uint64_t *ways = use->ways + set_of(model->last, line) * model->last.ways, moved = *ways;
    uint64_t tag = line >> use->tag_shift << use->number_bits, limit = 1UL << use->number_bits;
#pragma GCC unroll 8
    for (uint64_t *way = ways + 1, *end = ways + model->last.ways; way < end; way++) {
        if (moved - tag < limit)
            break;
        uint64_t next = *way;
        *way = moved;
        moved = next;
    }
    uint64_t number = moved ? moved & (limit - 1) : ++use->last_count;
    *ways = tag | number;
    above->below = &use->last[number];
    if (moved == *ways)
        return false;
    __builtin_prefetch(change->replaced = above->below);
    change->owner = above->owner;
    return true;
}

/* True if the line is missing from a last level that counts use. */
INLINED bool replace(const struct cache_model *model, enum side side, uint32_t way, uint64_t line,
                     struct use_owner owner) {
    __builtin_prefetch(model->use->ways + set_of(model->last, line) * model->last.ways);
    struct change *change = leave_first(model, side, way);
    struct first_line *above = &model->use->first[side][way];
    model->use->uses[side][way] = (struct line_use){0};
    above->owner = owner;
    return change && misses_last(model, line, above, change);
}

bool cache_use_fill(struct cache_model *model, uint32_t way, uint64_t address, uint32_t size,
                    struct use_owner owner) {
    uint32_t offset = address & (model->first[SIDE_DATA].shape.line_size - 1);
    bool misses = replace(model, SIDE_DATA, way, address - offset, owner);
    model->use->uses[SIDE_DATA][way] =
        (struct line_use){cache_use_mask(model->first[SIDE_DATA].shape.line_size, offset, size), 1};
    return model->use->has_all_caches
               ? misses
               : cache_model_access_last(model, address, size) == OUTCOME_LAST_MISS;
}

enum outcome cache_use_access(struct cache_model *model, enum side side, uint64_t address,
                              uint32_t size, int64_t stamp, struct use_owner owner) {
    struct cache_use *use = model->use;
    uint32_t line_size = model->first[side].shape.line_size;
    uint32_t offset = address & (line_size - 1), end = offset + size;
    bool misses = false, misses_below = false;
    for (uint32_t at = 0; at < end; at += line_size, offset = 0) {
        uint64_t line = align_down(address, line_size) + at;
        struct touched touched = cache_model_touch(model, side, line, stamp);
        if (touched.misses) {
            misses = true;
            misses_below |= replace(model, side, touched.way, line, owner);
        }
        if (side == SIDE_DATA)
            add_use(&use->uses[side][touched.way],
                    (struct line_use){cache_use_mask(line_size, offset, end - at - offset), 1});
    }
    if (misses && !use->has_all_caches)
        return cache_model_access_last(model, address, size);
    return misses_below ? OUTCOME_LAST_MISS : misses ? OUTCOME_FIRST_MISS : OUTCOME_HIT;
}

void cache_use_add(const struct cache_model *model, enum side side, uint64_t line,
                   struct line_use use) {
    const struct first_level *level = &model->first[side];
    for (size_t first = first_way_of(level->shape, line), way = 0; way < level->shape.ways; way++)
        if (level->lines[first + way] == line)
            add_use(&model->use->uses[side][first + way], use);
}
