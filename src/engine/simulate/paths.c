/* The events that follow from a path alone. */
#include "engine/arch/x86/simulate/sites.h"

#include "engine/count/calls.h"
#include "engine/count/collect.h"

enum { BLOCKS = EVENT_KINDS };

static const struct {
    uint8_t event, trait;
} kinds[] = {{EVENT_DR, TRAIT_READS}, {EVENT_DW, TRAIT_WRITE}, {EVENT_BC, TRAIT_BC},
             {EVENT_BI, TRAIT_BI},    {EVENT_GE, TRAIT_GE},    {BLOCKS, TRAIT_JUMP}};

struct path {
    struct fetched fetched;
    uint16_t before[COUNT_OF(kinds)];
    uint8_t traits[]; /* with TRAIT_JUMP for whatever ends a basic block */
};

static int32_t path_sum(const struct fragment *fragment, uint32_t executed, size_t kind) {
    const struct path *path = cache_pointer(fragment->path);
    int32_t sum = 0;
    for (uint32_t i = 0; i < executed; i++)
        sum += path->traits[i] & kinds[kind].trait;
    return path->before[kind] + (sum >> __builtin_ctz(kinds[kind].trait));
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

struct fetched simulate_fetched_before(const struct fragment *fragment) {
    return ((const struct path *)cache_pointer(fragment->path))->fetched;
}

static void continue_path(struct path *path, const struct fragment *parent, uint32_t executed) {
    uint64_t size = engine.config.i1.line, end = fragment_address(parent, executed);
    for (size_t kind = 0; kind < COUNT_OF(kinds); kind++)
        path->before[kind] = (uint16_t)path_sum(parent, executed, kind);
    path->fetched = simulate_fetched_before(parent);
    for (uint64_t line = align_down(parent->pc, size); executed && line < end; line += size)
        fetched_add(&path->fetched, line);
}

void simulate_describe(struct fragment *fragment, const struct writer *w,
                       const struct instruction *all, struct fragment_instruction *described) {
    struct path *path = code_cache_alloc_note(sizeof *path + fragment->count);
    fragment->path = cache_address(path);
    if (fragment != fragment->root && w->fragment->path)
        continue_path(path, w->fragment, w->executed);
    for (uint32_t i = 0; i < fragment->count; i++) {
        uint8_t traits = accesses_of(&all[i]).traits;
        described[i].traits |= traits;
        path->traits[i] = traits | (all[i].kind >= KIND_BRANCH ? TRAIT_JUMP : 0);
    }
}

/* What the path adds to one counter, and that counter's offset from gs. */
static int32_t path_change(const struct fragment *fragment, uint32_t executed, size_t kind,
                           int32_t *offset) {
    uint32_t event = kinds[kind].event, events = engine.config.events;
    if (event == BLOCKS) {
        *offset = SIMULATION(blocks_left).displacement;
        return engine.config.dump_every_blocks ? -path_sum(fragment, executed, kind) : 0;
    }
    if (!(events >> event & 1))
        return 0;
    *offset = running_total(event_column(events, event)).displacement;
    return path_sum(fragment, executed, kind);
}

void emit_path_totals(struct writer *w, enum dead_flags dead) {
    struct emitter *e = w->e;
    unsigned borrowed = borrowed_in(w->mode);
    enum gpr scratch = borrowed ? __builtin_ctz(borrowed) : R11;
    bool has_spilled = false;
    for (size_t kind = 0; kind < COUNT_OF(kinds); kind++) {
        int32_t offset, change = path_change(w->fragment, w->executed, kind, &offset);
        if (change && dead == FLAGS_DEAD) {
            x64_add_immediate(e, x64_gs(offset), change);
        } else if (change) {
            if (!borrowed && !has_spilled)
                x64_store(e, SIMULATION(borrowed[R11 - R8]), R11);
            has_spilled = !borrowed;
            emit_add_keeping_flags(e, x64_gs(offset), change, scratch);
        }
    }
    if (has_spilled)
        x64_load(e, R11, SIMULATION(borrowed[R11 - R8]));
}

void simulate_count_path(struct thread *t, const struct fragment *fragment, uint32_t executed) {
    for (size_t kind = 0; kind < COUNT_OF(kinds); kind++) {
        int32_t offset, change = path_change(fragment, executed, kind, &offset);
        if (change)
            *(int64_t *)((char *)thread_view_block(t) + offset) += change;
    }
}

void emit_block_check(struct writer *w) {
    struct emitter *e = w->e;
    x64_store(e, CPU(spill), RCX);
    x64_load8(e, RCX, x64_offset(SIMULATION(blocks_left), 7)); /* its sign, without the flags */
    uint8_t *is_early = x64_short(e, SHORT_IF_RCX_ZERO, NULL);
    x64_load(e, RCX, CPU(spill));
    emit_counted_exit(w, EXIT_DISPATCH, w->fragment->pc);
    x64_land(e, is_early);
    x64_load(e, RCX, CPU(spill));
    emit_mark(w, 0, 0);
}

void simulate_check_blocks(struct thread *t) {
    int64_t *left = &t->cpu->simulation.blocks_left;
    if (*left >= 0)
        return;
    *left = MAX(*left + (int64_t)engine.config.dump_every_blocks, 0);
    struct translated_func *func = calls_current_func(t);
    if (func)
        collect_ask_dump(t, DUMP_EVERY_BLOCKS, func);
}
