/* Write-backs and the prefetcher, as emitted code. It follows simulate/last_level.c. */
#include "engine/arch/x86/simulate/misses.h"

static bool has_dirty_lines(void) {
    return simulates(EVENTS_WRITE_BACKS);
}

/* Of the entry in rdx. Changes rcx. */
static void emit_withdraw(const struct miss_writer *r) {
    struct miss_writer of_data = *r;
    of_data.kind.side = SIDE_DATA;
    of_data.first = engine.config.d1;
    x64_move32(r->e, RCX, RDX);
    x64_and32_immediate(r->e, RCX, -(int32_t)r->last.line);
    x64_load16(r->e, RCX, emit_hint(&of_data, RCX));
    x64_store_immediate(r->e, written_line(RCX), 0);
}

/* Puts the entry in r->line first in its set. On a miss it goes on with the entry that fell out in
 * rdx. With write-backs, r->line has LINE_IS_DIRTY afterwards. */
static void emit_bring_forward(const struct miss_writer *r, const uint8_t *on_hit) {
    struct emitter *e = r->e;
    if (has_dirty_lines()) { /* the line stays as dirty as it was */
        uint8_t *start = x64_short(e, SHORT_JUMP, NULL);
        const uint8_t *keeps_dirt = e->at;
        emit_newest_ways(r, r->line);
        x64_or_to(e, x64_at(r->way, 0), RDX);
        x64_jump(e, on_hit);
        x64_land(e, start);
        on_hit = keeps_dirt;
    }
    uint8_t *to_empty[NEWEST_WAYS]; /* further on, moving empty ways is quicker than testing */
    emit_newest_ways(r, r->line);
    for (uint32_t way = 0; way < r->last.ways; way++) {
        if (way == NEWEST_WAYS)
            emit_older_ways(r);
        struct x64_mem place =
            x64_at(r->way, 8 * (int32_t)(way < NEWEST_WAYS ? way : way - NEWEST_WAYS));
        x64_load(e, RCX, place);
        x64_store(e, place, way ? RDX : r->line);
        x64_move(e, RDX, RCX);
        if (has_dirty_lines()) {
            if (!way)
                x64_or_immediate(e, r->line, LINE_IS_DIRTY);
            x64_or_immediate(e, RCX, LINE_IS_DIRTY);
        }
        x64_compare_registers(e, RCX, r->line);
        x64_jump_if(e, IF_EQUAL, on_hit);
        if (!way && has_dirty_lines())
            emit_withdraw(r);
        if (way < NEWEST_WAYS) {
            x64_compare_immediate(e, RDX, 0);
            to_empty[way] = x64_jump_if(e, IF_EQUAL, e->at);
        }
    }
    for (uint32_t way = 0; way < MIN(r->last.ways, NEWEST_WAYS); way++)
        x64_retarget(to_empty[way], e->at);
}

/* The step is in rcx. */
static void emit_prefetch(const struct miss_writer *r, const uint8_t *then) {
    struct emitter *e = r->e;
    x64_store(e, SIMULATION(address), r->line);
    x64_lea(e, RCX, (struct x64_mem){0, RCX, RCX, __builtin_ctz(LINES_AHEAD - 1), 0});
    x64_lea(e, r->line, x64_sum(r->line, RCX, 0));
    if (has_dirty_lines()) {
        x64_move32(e, RCX, r->line);
        x64_shift_right32(e, RCX, (unsigned)__builtin_ctz(r->last.line));
        x64_and32_immediate(e, RCX, LINE_IS_DIRTY);
        x64_lea(e, r->line, x64_sum(r->line, RCX, LINE_IS_HIDDEN));
    }
    emit_bring_forward(r, then);
    x64_jump(e, then);
}

static void emit_follow_stream(const struct miss_writer *r) {
    struct emitter *e = r->e;
    struct x64_mem line = SIMULATION_TABLE(further.streams[0].line);
    line.index = r->way;
    struct x64_mem step = x64_offset(line, offsetof(struct stream, step));
    uint8_t *start = x64_jump(e, e->at), *to_end[3];

    const uint8_t *has_prefetched = e->at;
    x64_load(e, r->line, SIMULATION(address));
    to_end[0] = x64_jump(e, e->at);
    const uint8_t *goes_on = e->at;
    emit_prefetch(r, has_prefetched);

    x64_retarget(start, e->at);
    x64_move32(e, r->way, r->line);
    x64_shift_right32(e, r->way, STREAM_PAGE_BITS - __builtin_ctz(sizeof(struct stream)));
    x64_and32_immediate(e, r->way, (STREAMS - 1) * sizeof(struct stream));
    x64_compare(e, r->line, line);
    to_end[1] = x64_jump_if(e, IF_EQUAL, e->at);
    if (has_dirty_lines()) {
        x64_load(e, RDX, line);
        emit_withdraw(r);
    }
    x64_move(e, RCX, r->line);
    x64_subtract(e, RCX, line);
    x64_store(e, line, r->line);
    x64_compare(e, RCX, step);
    x64_jump_if(e, IF_EQUAL, goes_on);
    x64_compare64_immediate(e, step, 0);
    x64_store_immediate(e, step, 0);
    to_end[2] = x64_jump_if(e, IF_NOT_EQUAL, e->at);
    x64_lea(e, RDX, x64_at(RCX, (int32_t)r->last.line)); /* 0 or two lines, for a neighbour */
    x64_and_immediate(e, RDX, ~(2 * (int32_t)r->last.line));
    uint8_t *is_far = x64_jump_if(e, IF_NOT_EQUAL, e->at);
    x64_store(e, step, RCX);
    x64_retarget(is_far, e->at);
    for (size_t i = 0; i < COUNT_OF(to_end); i++)
        x64_retarget(to_end[i], e->at);
}

void emit_further_last_level(const struct miss_writer *r, bool has_missed) {
    struct emitter *e = r->e;
    if (r->kind.writes_through)
        x64_store(e, written_line(r->way), r->line);
    else if (has_dirty_lines() && r->kind.side == SIDE_DATA)
        x64_store_immediate(e, written_line(r->way), 0);
    if (engine.config.prefetches)
        emit_follow_stream(r);
    if (r->kind.writes_through)
        x64_or_immediate(e, r->line, LINE_IS_DIRTY);
    emit_bring_forward(r, r->done);
    if (has_missed && has_dirty_lines()) {
        x64_and32_immediate(e, RDX, LINE_IS_DIRTY);
        x64_jump_if(e, IF_EQUAL, r->misses_last);
        emit_count_miss(r, 2);
    }
    x64_jump(e, has_missed ? r->misses_last : r->done);
}
