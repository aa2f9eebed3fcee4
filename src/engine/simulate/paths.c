#include "engine/simulate/paths.h"

#include "engine/count/calls.h"
#include "engine/count/collect.h"

struct path_sums {
    struct fetched fetched;
    /* A row for the path before the fragment, and one after each of its instructions. A row has the
     * sum of each static event that is on, and then of basic blocks if they are counted. */
    uint16_t sums[];
};

static uint32_t static_events(void) {
    return engine.config.events & EVENTS_STATIC;
}

static uint16_t *sums_after(const struct fragment *fragment, uint32_t executed) {
    struct path_sums *path = code_cache_at(fragment->path);
    return path->sums + (size_t)executed * engine.path_width;
}

enum fetch_need fetched_add(struct fetched *known, uint64_t line) {
    struct cache_geometry i1 = engine.config.i1;
    uint32_t set = (uint32_t)(line & (i1.size / i1.ways - 1)) >> __builtin_ctz(i1.line);
    uint64_t *newest = &known->newest[set % COUNT_OF(known->newest)], bit = 1UL << set % 64;
    if (*newest == line)
        return FETCH_NOTHING;
    bool is_later = known->sets & bit;
    *newest = line;
    known->sets |= bit;
    return is_later ? FETCH_LATER_IN_SET : FETCH_FIRST_IN_SET;
}

struct fetched paths_fetched_before(const struct fragment *fragment) {
    return ((const struct path_sums *)code_cache_at(fragment->path))->fetched;
}

static void continue_path(struct path_sums *path, const struct fragment *parent,
                          uint32_t executed) {
    uint64_t size = engine.config.i1.line, end = fragment_address(parent, executed);
    for (size_t i = 0; i < engine.path_width; i++)
        path->sums[i] = sums_after(parent, executed)[i];
    path->fetched = paths_fetched_before(parent);
    for (uint64_t line = align_down(parent->pc, size); executed && line < end; line += size)
        fetched_add(&path->fetched, line);
}

static void weigh(const struct instruction *all, uint32_t count, uint16_t *weights) {
    uint32_t weighed = engine.config.events & EVENTS_WEIGHED;
    for (const struct instruction *in = all; in < all + count; in++) {
        uint16_t by_event[EVENT_KINDS];
        arch_classify(in, by_event);
        for (uint32_t events = weighed; events; events &= events - 1)
            *weights++ = by_event[__builtin_ctz(events)];
    }
}

void paths_describe(struct fragment *fragment, const struct fragment *parent, uint32_t executed,
                    const struct instruction *all, uint16_t *weights) {
    weigh(all, fragment->count, weights);
    if (!engine.is_instrumenting || !engine.path_width)
        return;
    size_t row_size = engine.path_width * sizeof(uint16_t);
    struct path_sums *path = code_cache_alloc_note(sizeof *path + (fragment->count + 1) * row_size);
    fragment->path = code_cache_offset(path);
    if (parent && parent->path)
        continue_path(path, parent, executed);
    const uint16_t *before = path->sums;
    uint16_t *after = sums_after(fragment, 1);
    for (const struct instruction *in = all; in < all + fragment->count; in++) {
        for (uint32_t events = static_events(); events; events &= events - 1)
            *after++ = *before++ + *weights++;
        weights += events_count(engine.config.events & EVENTS_DERIVED);
        if (engine.config.dump_every_blocks)
            *after++ = *before++ + (in->kind >= KIND_BRANCH);
    }
}

size_t paths_list_changes(const struct fragment *fragment, uint32_t executed,
                          struct total_change changes[EVENT_KINDS]) {
    const uint16_t *sum = sums_after(fragment, executed);
    size_t count = 0;
    for (uint32_t events = static_events(); events; events &= events - 1, sum++) {
        size_t column = event_column(engine.config.events, __builtin_ctz(events));
        if (*sum)
            changes[count++] = (struct total_change){
                (int32_t)(offsetof(struct thread_block, totals) + column * sizeof(int64_t)), *sum};
    }
    if (engine.config.dump_every_blocks && *sum)
        changes[count++] = (struct total_change){CPU_OFFSET(simulation.blocks_left), -*sum};
    return count;
}

void paths_count(struct thread *t, const struct fragment *fragment, uint32_t executed) {
    struct total_change changes[EVENT_KINDS];
    for (size_t i = paths_list_changes(fragment, executed, changes); i--;)
        *(int64_t *)((char *)thread_view_block(t) + changes[i].offset) += changes[i].amount;
}

void paths_check_blocks(struct thread *t) {
    int64_t *left = &t->cpu->simulation.blocks_left;
    if (*left >= 0)
        return;
    *left = MAX(*left + (int64_t)engine.config.dump_every_blocks, 0);
    struct translated_func *func = calls_current_func(t);
    if (func)
        collect_ask_dump(t, DUMP_EVERY_BLOCKS, func);
}
