/* The usual miss, as emitted code: cache_model_access() for one line, and its counters. Going
 * through C would cost three times as much, mostly in saving registers. Anything unusual is found
 * before the caches change, and goes on to simulate_site(). */
#include "engine/arch/x86/simulate/misses.h"

enum { MAX_FIRST_WAYS = 16, MAX_LAST_WAYS = 32, MAX_LINE = 128 };

#define SITE(field)                                                                                \
    x64_at(RDX, low_address(code_cache_origin) + (int32_t)offsetof(struct probe_site, field))

static struct cache_geometry geometry_of(enum side side) {
    return side == SIDE_CODE ? engine.config.i1 : engine.config.d1;
}

static uint32_t sets_of(struct cache_geometry geometry) {
    return geometry.size / geometry.line / geometry.ways;
}

static bool has_quick_misses(enum side side) {
    struct cache_geometry first = geometry_of(side), last = engine.config.ll;
    return cache_is_hinted(first) && first.ways <= MAX_FIRST_WAYS && sets_of(first) > 1 &&
           last.ways <= MAX_LAST_WAYS && first.line == last.line && first.line <= MAX_LINE;
}

void arch_admit_site(struct probe_site *site) {
    uint32_t line = geometry_of(side_of(site)).line;
    bool trains_prefetcher = site->is_second_line && engine.config.prefetches; /* with the first */
    if (!counter_is_by_context((counter_id){site->counter_plus_one - 1}) && !trains_prefetcher &&
        site->size <= line && has_quick_misses(side_of(site)))
        site->room = (uint8_t)(site->is_second_line ? line : line - site->size + 1);
}

static struct x64_mem counter_before_rcx(void) {
    struct x64_mem counter = x64_gs((int32_t)THREAD_COUNTERS - 8);
    counter.index = RCX;
    counter.scale_log2 = 3;
    return counter;
}

static bool counts_by_datum(const struct miss_writer *r) {
    return r->kind.side == SIDE_DATA && engine.config.counts_data;
}

/* The caches' events come first, so each is its own column. */
void emit_count_miss(const struct miss_writer *r, int32_t level) {
    struct emitter *e = r->e;
    struct x64_mem total = running_total(level * (EVENT_ILMR - EVENT_I1MR));
    total.index = RCX;
    total.scale_log2 = 3;
    x64_load32(e, RDX, SIMULATION(site));
    x64_load32(e, RCX, SITE(counter_plus_one));
    x64_increment(e, x64_offset(counter_before_rcx(), 8 * level));
    x64_load8(e, RCX, SITE(miss));
    x64_increment(e, total);
    if (counts_by_datum(r) && level < 2)
        x64_store32_immediate(e, CPU(data.miss_outcome), OUTCOME_FIRST_MISS + level);
}

static void emit_restore(struct emitter *e) {
    x64_load(e, RCX, CPU(arch.spill));
    x64_load(e, RDX, CPU(arch.saved_rdx));
}

static void emit_ways_out(struct miss_writer *r) {
    r->unusual = r->e->at;
    x64_store(r->e, SIMULATION(address), r->line);
    r->unusual_at_address = r->e->at;
    emit_restore(r->e);
    x64_jump_through(r->e, CPU(simulate));

    r->misses_last = r->e->at;
    emit_count_miss(r, 1);
    r->done = r->e->at;
    if (counts_by_datum(r))
        emit_end_datum_miss(r->e, r->way, r->unusual_at_address);
    x64_load32(r->e, RDX, SIMULATION(site));
    x64_load32(r->e, r->way, SITE(resume));
    x64_lea32(r->e, r->way, x64_at(r->way, low_address(code_cache_origin)));
    emit_restore(r->e);
    x64_jump_to_register(r->e, r->way);
}

/* The set's number times `scale`, in r->way. */
static void emit_set(const struct miss_writer *r, enum gpr line, struct cache_geometry geometry,
                     uint32_t scale) {
    x64_move(r->e, r->way, line);
    x64_shift_right(r->e, r->way, (unsigned)__builtin_ctz(geometry.line));
    x64_and32_immediate(r->e, r->way, (int32_t)sets_of(geometry) - 1);
    x64_multiply32(r->e, r->way, r->way, scale);
}

void emit_newest_ways(const struct miss_writer *r, enum gpr line) {
    emit_set(r, line, r->last, NEWEST_WAYS * sizeof(uint64_t));
    x64_add(r->e, r->way, SIMULATION_TABLE(caches.newest));
}

void emit_older_ways(const struct miss_writer *r) {
    emit_set(r, r->line, r->last, (r->last.ways - NEWEST_WAYS) * sizeof(uint64_t));
    x64_add(r->e, r->way, SIMULATION_TABLE(caches.older));
}

/* Leaves the line in r->line, and the site in rdx. */
static void emit_find_line(const struct miss_writer *r) {
    struct emitter *e = r->e;
    int32_t size = (int32_t)r->first.line;
    x64_store(e, CPU(arch.spill), RCX);
    x64_store(e, CPU(arch.saved_rdx), RDX);
    x64_load32(e, RDX, SIMULATION(site));
    if (!r->kind.is_constant)
        x64_add(e, r->line,
                r->kind.writes_through ? written_line(r->way) : WAYS(SIDE_DATA, lines, r->way));
    if (r->kind.side == SIDE_DATA) /* the host will want these too, and should wait only once */
        x64_prefetch(e, x64_at(r->line, 0));
    if (simulates(EVENTS_OF_LINES))
        x64_store(e, SIMULATION(address), r->line);
    if (!simulates(EVENTS_USE)) { /* which has a last level of its own */
        emit_newest_ways(r, r->line);
        x64_prefetch(e, x64_at(r->way, 0));
    }
    x64_move32(e, RCX, r->line);
    x64_and32_immediate(e, RCX, size - 1);
    x64_compare8(e, RCX, SITE(room));
    x64_jump_if(e, IF_NOT_BELOW, r->lacks_room);
    x64_load32(e, RCX, SITE(counter_plus_one)); /* only now is it sure to lead to a mapped page */
    x64_prefetch(e, counter_before_rcx());
    if (counts_by_datum(r))
        emit_begin_datum_miss(e, r->line, r->way);
    x64_and_immediate(e, r->line, -size);
    x64_jump_if(e, IF_EQUAL, r->unusual);
    if (r->kind.is_second_line) { /* the last level sees both */
        emit_newest_ways(r, r->line);
        x64_compare(e, r->line, x64_at(r->way, 0));
        x64_jump_if(e, IF_NOT_EQUAL, r->unusual);
        x64_lea(e, r->line, x64_at(r->line, size));
    }
}

/* Leaves the access's stamp in rcx. May change rdx. */
static void emit_now(const struct miss_writer *r) {
    struct emitter *e = r->e;
    enum gpr clock = r->kind.has_clock_in_memory ? RDX : CLOCK_GPR;
    x64_load16(e, RCX, SITE(stamp));
    if (r->kind.has_clock_in_memory)
        x64_load(e, RDX, CPU(clock));
    x64_lea(e, RCX, (struct x64_mem){0, RCX, clock, r->kind.side == SIDE_DATA, 0});
}

/* The stamp waits in memory until the miss is sure to be a usual one. */
static void emit_check_time(const struct miss_writer *r) {
    emit_now(r);
    x64_compare(r->e, RCX, WAYS(r->kind.side, latest, NO_GPR));
    x64_jump_if(r->e, IF_NOT_GREATER, r->unusual);
    x64_store(r->e, CPU(arch.miss_stamp), RCX);
}

/* Leaves the least key of `count` ways in the first of the registers. A key is a stamp with its
 * way's number in the lowest bits, so that nothing needs predicting. The comparisons form a tree,
 * since the next probe may be waiting for the result. */
static void emit_least_key(const struct miss_writer *r, uint32_t way, uint32_t count,
                           const enum gpr *registers) {
    if (count == 1) {
        int32_t offset = 8 * (int32_t)(r->first.ways + way);
        x64_multiply_loaded(r->e, *registers,
                            x64_offset(WAYS(r->kind.side, stamps, r->way), offset), MAX_FIRST_WAYS);
        if (way)
            x64_or_immediate(r->e, *registers, (int32_t)way);
        return;
    }
    /* The second part has one register fewer, and so at most four ways. */
    uint32_t second = MIN(count / 2, 4);
    emit_least_key(r, way, count - second, registers);
    emit_least_key(r, way + count - second, second, registers + 1);
    x64_keep_lesser(r->e, registers[0], registers[1]);
}

static void emit_choose_oldest(const struct miss_writer *r) {
    static const enum gpr registers[] = {RCX, RDX, RSI, RDI};
    struct emitter *e = r->e;
    x64_store(e, CPU(arch.saved_rsi), RSI);
    x64_store(e, CPU(arch.saved_rdi), RDI);
    emit_least_key(r, 0, r->first.ways, registers);
    x64_load(e, RSI, CPU(arch.saved_rsi));
    x64_load(e, RDI, CPU(arch.saved_rdi));
    x64_and32_immediate(e, RCX, MAX_FIRST_WAYS - 1);
    x64_lea32(e, r->way, x64_sum(r->way, RCX, (int32_t)r->first.ways));
}

struct x64_mem emit_hint(const struct miss_writer *r, enum gpr line) {
    x64_multiply32(r->e, RCX, line, line_multiplier(r->first.line, HINT_BITS));
    x64_shift_right32(r->e, RCX, 32 - HINT_BITS);
    return WAYS(r->kind.side, hints, RCX);
}

static void emit_first_level(const struct miss_writer *r) {
    struct emitter *e = r->e;
    struct x64_mem line = WAYS(r->kind.side, lines, r->way);
    emit_set(r, r->line, r->first, r->first.ways);
    for (uint32_t way = 0; way < r->first.ways; way++) {
        x64_compare(e, r->line, x64_offset(line, (int32_t)(8 * (r->first.ways + way))));
        x64_jump_if(e, IF_EQUAL, r->unusual);
    }
    emit_check_time(r);
    emit_choose_oldest(r);
    if (r->kind.side == SIDE_DATA && uses_stack_slots()) {
        struct x64_mem has_slots = SIMULATION_TABLE(caches.stack.has_slots);
        has_slots.base = r->way;
        x64_compare8_immediate(e, has_slots, false);
        x64_jump_if(e, IF_NOT_EQUAL, r->unusual);
    }
    x64_store(e, line, r->line);
    x64_store16(e, emit_hint(r, r->line), r->way);
    x64_load(e, RCX, CPU(arch.miss_stamp));
    x64_store(e, WAYS(r->kind.side, latest, NO_GPR), RCX);
    x64_store(e, WAYS(r->kind.side, stamps, r->way), RCX);
}

static void emit_last_level(const struct miss_writer *r) {
    struct emitter *e = r->e;
    emit_newest_ways(r, r->line);
    x64_compare(e, r->line, x64_at(r->way, 0));
    x64_jump_if(e, IF_EQUAL, r->done);
    enum gpr moved = r->line;
    for (uint32_t way = 0; way < r->last.ways; way++) {
        if (way == NEWEST_WAYS)
            emit_older_ways(r);
        struct x64_mem place =
            x64_at(r->way, 8 * (int32_t)(way < NEWEST_WAYS ? way : way - NEWEST_WAYS));
        enum gpr next = moved == RCX ? RDX : RCX;
        x64_load(e, next, place);
        x64_store(e, place, moved);
        moved = next;
        if (way) {
            x64_compare_registers(e, moved, r->line);
            x64_jump_if(e, IF_EQUAL, r->done);
        }
        x64_compare_immediate(e, moved, 0);
        x64_jump_if(e, IF_EQUAL, r->misses_last);
    }
    x64_jump(e, r->misses_last);
}

/* An access across two lines is common in programs that scan bytes, and mostly hits both. */
static void emit_two_hits(struct miss_writer *r) {
    struct emitter *e = r->e;
    r->lacks_room = e->at;
    x64_store(e, SIMULATION(address), r->line);
    for (int end = 0; end < 2; end++) {
        if (end) {
            x64_load32(e, RDX, SIMULATION(site));
            x64_load16(e, r->line, SITE(size));
            x64_add(e, r->line, SIMULATION(address));
            x64_lea(e, r->line, x64_at(r->line, -1));
        }
        x64_and_immediate(e, r->line, -(int32_t)r->first.line);
        x64_load16(e, r->way, emit_hint(r, r->line));
        x64_compare(e, r->line, WAYS(SIDE_DATA, lines, r->way));
        x64_jump_if(e, IF_NOT_EQUAL, r->unusual_at_address);
        emit_now(r);
        x64_store(e, WAYS(SIDE_DATA, stamps, r->way), RCX);
    }
    x64_jump(e, r->done);
}

/* The first level has the line, but the last has yet to see the write. */
static void emit_write_hit(const struct miss_writer *r, uint8_t *jump) {
    x64_retarget(jump, r->e->at);
    emit_now(r);
    x64_store(r->e, WAYS(SIDE_DATA, stamps, r->way), RCX);
    emit_further_last_level(r, false);
}

static const uint8_t *emit_routine(struct miss_kind kind) {
    struct miss_writer r = {.e = &stub_code,
                            .kind = kind,
                            .first = geometry_of(kind.side),
                            .last = engine.config.ll,
                            .line = kind.first,
                            .way = kind.second};
    bool notes_use = kind.side == SIDE_DATA && simulates(EVENTS_OF_LINES);
    emit_ways_out(&r);
    r.lacks_room = r.unusual;
    if (!kind.is_constant && !kind.writes_through && !notes_use && cache_is_hinted(r.first) &&
        sets_of(r.first) > 1)
        emit_two_hits(&r);
    if (counts_by_datum(&r)) /* the start of the line may be another datum's */
        r.unusual = r.unusual_at_address;
    const uint8_t *start = r.e->at;
    emit_find_line(&r);
    if (!has_quick_misses(kind.side)) /* no site will have room */
        return start;
    uint8_t *to_write_hit = NULL;
    if (kind.writes_through) {
        x64_load16(r.e, r.way, emit_hint(&r, r.line));
        x64_compare(r.e, r.line, WAYS(SIDE_DATA, lines, r.way));
        to_write_hit = x64_jump_if(r.e, IF_EQUAL, r.e->at);
    }
    emit_first_level(&r);
    if (notes_use) {
        x64_store32(r.e, SIMULATION(filled_way), r.way);
        x64_jump(r.e, r.unusual_at_address);
        return start;
    }
    emit_count_miss(&r, 0);
    if (has_further_models())
        emit_further_last_level(&r, true);
    else
        emit_last_level(&r);
    if (to_write_hit)
        emit_write_hit(&r, to_write_hit);
    return start;
}

const uint8_t *miss_routine(struct miss_kind kind) {
    unsigned key = (kind.first - R8) << 3 | (kind.second - R8);
    key = (key << 1 | kind.side) << 1 | kind.is_constant;
    /* Only code has second lines, and only data is written. */
    key = (key << 1 | kind.is_second_line | kind.writes_through) << 1 | kind.has_clock_in_memory;
    uint32_t *known = &carried.arch.miss_routines[key];
    if (!*known)
        *known = code_cache_offset(emit_routine(kind));
    return code_cache_at(*known);
}
