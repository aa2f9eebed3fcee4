#include "engine/simulate/last_level.h"

#include "engine/runtime/engine.h"

/* The next write to the line has work to do again. Probes reach a way only by a hint, and whatever
 * leads a hint to a way sets its `written` anew. */
static void withdraw(const struct cache_model *model, uint64_t line) {
    uint32_t size = model->first[SIDE_DATA].shape.line_size;
    uint32_t hint = hint_of(align_down(line, size), size);
    model->further->written[model->tables->first[SIDE_DATA].hints[hint]] = 0;
}

static bool stops_search(uint64_t entry, uint64_t line) {
    return (entry & ~LINE_IS_DIRTY) == line || !entry;
}

/* Makes the line the newest of its set. */
static enum outcome bring_forward(const struct cache_model *model, uint64_t line, bool is_write) {
    size_t set = set_of(model->last, line), ways = model->last.ways;
    uint64_t *newest = model->tables->newest + set * NEWEST_WAYS, moved = *newest;
    uint64_t *older = model->tables->older + set * (ways - MIN(ways, NEWEST_WAYS));
    if (moved & LINE_IS_DIRTY && !stops_search(moved, line))
        withdraw(model, moved);
    for (size_t way = 1; way < ways && !stops_search(moved, line); way++) {
        uint64_t *place = way < NEWEST_WAYS ? newest + way : older + way - NEWEST_WAYS;
        uint64_t next = *place;
        *place = moved;
        moved = next;
    }
    bool hits = (moved & ~LINE_IS_DIRTY) == line;
    *newest = (hits ? moved : line) | (is_write ? LINE_IS_DIRTY : 0);
    return hits                    ? OUTCOME_FIRST_MISS
           : moved & LINE_IS_DIRTY ? OUTCOME_DIRTY_MISS
                                   : OUTCOME_LAST_MISS;
}

/* With write-backs, Callgrind's prefetched lines take room but are never found, and every other one
 * is dirty. Its numbers are followed, and the user is told. */
static void prefetch(const struct cache_model *model, uint64_t line) {
    if (engine.config.events & EVENTS_WRITE_BACKS)
        bring_forward(model, line | LINE_IS_HIDDEN, line & model->last.line_size);
    else
        bring_forward(model, line, false);
}

/* The third line in a row, up or down, and each one after it, fetches ahead. */
static void follow_stream(const struct cache_model *model, uint64_t line) {
    struct stream *stream = &model->further->streams[line >> STREAM_PAGE_BITS & (STREAMS - 1)];
    int64_t step = (int64_t)(line - stream->line), size = model->last.line_size;
    if (!step)
        return;
    if (engine.config.events & EVENTS_WRITE_BACKS)
        withdraw(model, stream->line);
    stream->line = line;
    if (step == stream->step)
        prefetch(model, line + (uint64_t)(LINES_AHEAD * step));
    else
        stream->step = !stream->step && (step == size || step == -size) ? step : 0;
}

enum outcome last_level_access(struct cache_model *model, enum side side, uint64_t address,
                               uint32_t size, int64_t stamp, bool is_write) {
    const struct first_level *level = &model->first[side];
    uint32_t line_size = level->shape.line_size, last_size = model->last.line_size;
    bool writes_through = is_write && engine.config.events & EVENTS_WRITE_BACKS, misses = false;
    bool has_written = side == SIDE_DATA && level->is_hinted;
    uint64_t first = align_down(address, line_size);
    struct touched touched = {0};
    for (uint64_t at = 0; at < address - first + size; at += line_size) {
        touched = cache_model_touch(model, side, first + at, stamp);
        misses |= touched.misses;
        if (has_written)
            model->further->written[touched.way] = 0;
    }
    if (!misses && !writes_through)
        return OUTCOME_HIT;

    enum outcome outcome = OUTCOME_FIRST_MISS;
    first = align_down(address, last_size);
    if (engine.config.prefetches)
        follow_stream(model, first);
    for (uint64_t at = 0; at < address - first + size; at += last_size) {
        enum outcome of_line = bring_forward(model, first + at, writes_through);
        outcome = MAX(outcome, of_line);
    }
    if (writes_through && has_written && line_size == last_size && touched.way &&
        address - first + size <= line_size)
        model->further->written[touched.way] = first;
    return misses ? outcome : OUTCOME_HIT;
}
