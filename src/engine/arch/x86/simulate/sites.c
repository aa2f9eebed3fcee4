#include "engine/arch/x86/simulate/sites.h"

#include "engine/arch/x86/switch.h"
#include "engine/count/counters.h"

enum {
    LAST_LEVEL = EVENT_ILMR - EVENT_I1MR, /* from a first-level miss's event */
    DATA_EVENTS = EVENTS_CACHE & ~(1 << EVENT_I1MR | 1 << EVENT_ILMR),
    /* After this many turns the history is full and its counter is saturated. */
    LEARNING_TURNS = 16,
};

uint32_t site_events(const struct probe_site *site) {
    if (site->kind == SITE_TURNS)
        return engine.config.events & (DATA_EVENTS | 1 << EVENT_BC | 1 << EVENT_BCM);
    uint32_t misses = 1U << site->miss | 1U << (site->miss + LAST_LEVEL);
    if (site->kind == SITE_LANES)
        return misses | 1U << (site->miss == EVENT_D1MW ? EVENT_DW : EVENT_DR);
    return misses;
}

static struct probe_site *current_site(const struct thread *t) {
    return cache_pointer(t->cpu->simulation.site);
}

static int64_t stamp_of(const struct thread *t, const struct probe_site *site, uint64_t r11) {
    int64_t clock = site->has_clock_in_memory ? t->cpu->clock : (int64_t)r11;
    return stamp_at(side_of(site), clock) + site->stamp;
}

static void take_counters(struct thread *t, uint64_t flags) {
    (void)flags;
    struct probe_site *site = current_site(t);
    lock_take(&engine.lock);
    if (!site->counter_plus_one)
        site->counter_plus_one =
            1 + counters_add_cost(cache_pointer(site->fragment), site->index, site_events(site));
    miss_routine_admit(site);
    lock_release(&engine.lock);
}

static inline int64_t *counters_of(struct thread *t, const struct probe_site *site) {
    uint32_t counter = site->counter_plus_one - 1;
    return has_contexts() ? counters_in_context(t, t->cpu->context, counter)
                          : thread_counters(t) + counter;
}

static void simulate_access(struct thread *t, struct probe_site *site, uint64_t address,
                            int64_t stamp) {
    enum outcome outcome = cache_model_access(t->caches, side_of(site), address, site->size, stamp);
    if (outcome == OUTCOME_HIT)
        return;
    if (!site->counter_plus_one) {
        t->cpu->simulation.site = cache_address(site);
        switch_plainly(t, take_counters);
    }
    /* The caches' events come first, so each is its own column. */
    int64_t *counters = counters_of(t, site), *totals = thread_view_block(t)->totals + site->miss;
    counters[0]++;
    totals[0]++;
    counters[1] += outcome == OUTCOME_LAST_MISS;
    totals[LAST_LEVEL] += outcome == OUTCOME_LAST_MISS;
}

static void simulate_skipped(struct thread *t, const struct probe_site *last, uint64_t address,
                             int64_t stamp) {
    for (struct probe_site *site = cache_pointer(last->skipped); site;
         site = cache_pointer(site->skipped))
        simulate_access(t, site, address + site->address - last->address,
                        stamp + site->stamp - last->stamp);
}

/* ---- Instructions of many accesses ---- */

struct tally {
    struct thread *thread;
    int64_t stamp;
    int64_t costs[EVENT_FIRST_RARE];
};

static void tally_access(struct tally *tally, uint64_t address, uint32_t size, bool is_write) {
    struct thread *t = tally->thread;
    enum outcome outcome = cache_model_access(t->caches, SIDE_DATA, address, size, tally->stamp);
    tally->costs[is_write ? EVENT_D1MW : EVENT_D1MR] += outcome != OUTCOME_HIT;
    tally->costs[is_write ? EVENT_DLMW : EVENT_DLMR] += outcome == OUTCOME_LAST_MISS;
}

static void charge(const struct tally *tally, const struct probe_site *site) {
    int64_t *counter = counters_of(tally->thread, site),
            *totals = thread_view_block(tally->thread)->totals;
    for (uint32_t events = site_events(site); events; events &= events - 1) {
        int event = __builtin_ctz(events);
        *counter++ += tally->costs[event];
        if (tally->costs[event])
            totals[event_column(engine.config.events, event)] += tally->costs[event];
    }
}

/* How many more turns stay in the line that holds all of this one's bytes. */
static uint64_t turns_in_line(uint64_t address, uint32_t size, bool goes_down) {
    uint32_t line = engine.config.d1.line, offset = address & (line - 1);
    return offset + size > line ? 0 : (goes_down ? offset : line - offset - size) / size;
}

static void tally_turn_accesses(struct tally *tally, const struct turns_site *site,
                                uint64_t turns) {
    const struct thread *t = tally->thread;
    const struct access *first = site->accesses.items, *end = first + site->accesses.count;
    bool goes_down = t->flags & FLAG_DIRECTION;
    /* Repeating a turn's lines changes nothing, unless they can evict each other. */
    bool may_skip = engine.config.d1.ways >= site->accesses.count;
    for (const struct access *access = first; access < end; access++)
        tally->costs[access->is_write ? EVENT_DW : EVENT_DR] += (int64_t)turns;
    while (turns) {
        uint64_t repeats = may_skip ? turns - 1 : 0;
        for (const struct access *access = first; access < end; access++) {
            uint64_t address = t->gpr[access->base] + (goes_down ? turns : -turns) * access->size;
            address &= site->has_67 ? UINT32_MAX : UINT64_MAX;
            address += access->segment == PREFIX_FS ? t->cpu->simulation.fs_base : 0;
            tally_access(tally, address, access->size, access->is_write);
            repeats = MIN(repeats, turns_in_line(address, access->size, goes_down));
        }
        turns -= 1 + repeats;
    }
}

static void tally_branch(struct tally *tally, const struct turns_site *site, bool is_taken) {
    tally->costs[EVENT_BCM] += simulation_branch(tally->thread, site->site.address, is_taken);
}

/* Each turn tests the count, and a comparison then tests its result. */
static void tally_turn_branches(struct tally *tally, const struct turns_site *site, uint64_t turns,
                                bool has_ended) {
    bool is_equal = tally->thread->flags & FLAG_ZERO;
    bool has_stopped = has_ended && turns && site->compares && is_equal != site->goes_on_if_equal;
    uint64_t taken = (site->compares ? 2 * turns : turns) - has_stopped;
    tally->costs[EVENT_BC] += (int64_t)taken; /* the last test is the instruction's trait */
    for (uint64_t i = 0; i < MIN(taken, LEARNING_TURNS); i++)
        tally_branch(tally, site, true);
    if (has_ended)
        tally_branch(tally, site, false);
}

static void simulate_turns(struct thread *t, const struct turns_site *site, int64_t stamp,
                           bool has_ended) {
    struct tally tally = {.thread = t, .stamp = stamp};
    uint64_t turns = (t->cpu->rep_count - t->gpr[RCX]) & (site->has_67 ? UINT32_MAX : UINT64_MAX);
    if (engine.config.events & EVENTS_CACHE)
        tally_turn_accesses(&tally, site, turns);
    if (engine.config.events & EVENTS_BRANCHES)
        tally_turn_branches(&tally, site, turns, has_ended);
    charge(&tally, &site->site);
}

void simulate_interrupted_turns(struct thread *t) {
    if (t->cpu->simulation.site && simulates(EVENTS_CACHE | EVENTS_BRANCHES)) {
        const struct turns_site *site = cache_pointer(t->cpu->simulation.site);
        simulate_turns(t, site, stamp_at(SIDE_DATA, t->cpu->clock), false);
    }
}

static uint64_t enabled_lanes(const struct simulation_cpu *cpu, const struct lanes_site *site) {
    uint64_t bits = 0;
    if (site->has_mask_bits)
        memcpy(&bits, cpu->mask, sizeof bits);
    for (uint32_t lane = 0; !site->has_mask_bits && lane < site->count; lane++)
        bits |= (uint64_t)(cpu->mask[(lane + 1) * site->site.size - 1] >> 7) << lane;
    return bits & UINT64_MAX >> (64 - site->count);
}

static uint64_t lane_offset(const struct simulation_cpu *cpu, const struct lanes_site *site,
                            size_t lane) {
    int32_t narrow;
    int64_t wide;
    if (site->lanes != LANES_GATHERED)
        return lane * site->site.size;
    if (site->index_size == sizeof wide) {
        memcpy(&wide, cpu->indices + lane * sizeof wide, sizeof wide);
    } else {
        memcpy(&narrow, cpu->indices + lane * sizeof narrow, sizeof narrow);
        wide = narrow;
    }
    return (uint64_t)wide << site->scale_log2;
}

static void simulate_lanes(struct thread *t, const struct lanes_site *site, int64_t stamp) {
    const struct simulation_cpu *cpu = &t->cpu->simulation;
    struct tally tally = {.thread = t, .stamp = stamp};
    uint64_t address = cpu->address, bits = enabled_lanes(cpu, site);
    uint32_t size = site->site.size;
    bool is_write = site->site.miss == EVENT_D1MW;
    if (!bits)
        return;
    if (site->lanes == LANES_PACKED) {
        tally_access(&tally, address, (uint32_t)__builtin_popcountl(bits) * size, is_write);
    } else if (site->lanes == LANES_SPANNED) {
        uint32_t start = (uint32_t)__builtin_ctzl(bits), end = 64 - (uint32_t)__builtin_clzl(bits);
        tally_access(&tally, address + (uint64_t)start * size, (end - start) * size, is_write);
    } else {
        for (; bits; bits &= bits - 1) {
            uint64_t offset = lane_offset(cpu, site, (size_t)__builtin_ctzl(bits));
            tally_access(&tally, address + offset, size, is_write);
            tally.costs[is_write ? EVENT_DW : EVENT_DR]++;
        }
    }
    charge(&tally, &site->site);
}

static void simulate_many(struct thread *t, uint64_t flags) {
    const struct probe_site *site = current_site(t);
    int64_t stamp = stamp_of(t, site, t->gpr[CLOCK_GPR]);
    if (site->kind == SITE_LANES) {
        simulate_lanes(t, (const struct lanes_site *)site, stamp);
        return;
    }
    t->flags = (flags & ~(uint64_t)FLAG_ZERO) | (t->gpr[RAX] >> 8 & FLAG_ZERO); /* from lahf */
    simulate_turns(t, (const struct turns_site *)site, stamp, true);
}

void simulate_site(struct thread *t, const struct changeable *registers) {
    struct probe_site *site = current_site(t);
    t->cpu->link = site->resume;
    if (site->kind > SITE_HINTED) {
        t->gpr[RAX] = registers->rax;
        t->gpr[RCX] = registers->rcx;
        t->gpr[RSI] = registers->rsi;
        t->gpr[RDI] = registers->rdi;
        t->gpr[R11] = registers->r11;
        switch_plainly(t, simulate_many);
        return;
    }
    uint64_t address = site->kind == SITE_HINTED ? t->cpu->simulation.address : site->address;
    int64_t stamp = stamp_of(t, site, registers->r11);
    simulate_skipped(t, site, address, stamp);
    simulate_access(t, site, address, stamp);
}
