/* The helper for probes, and instructions of many accesses: strings, gathers and masked moves. */
#include "engine/arch/x86/simulate/probes.h"

enum { LEARNING_TURNS = 16 }; /* after so many the history is full, and its counter saturated */

/* How many more turns stay in the line that holds all of this one's bytes. */
static uint64_t turns_in_line(uint64_t address, uint32_t size, bool goes_down) {
    uint32_t line = engine.config.d1.line, offset = address & (line - 1);
    return offset + size > line ? 0 : (goes_down ? offset : line - offset - size) / size;
}

/* Of the turn that came so many before the present state of the registers. */
static uint64_t turn_address(const struct thread *t, const struct turns_site *site,
                             const struct access *access, uint64_t turns) {
    bool goes_down = t->registers.flags & FLAG_DIRECTION;
    uint64_t address = t->registers.gpr[access->base] + (goes_down ? turns : -turns) * access->size;
    address &= site->has_67 ? UINT32_MAX : UINT64_MAX;
    return address + (access->segment == PREFIX_FS ? t->cpu->arch.fs_base : 0);
}

static void note_turns_data(struct thread *t, const struct turns_site *site,
                            const struct access *access, uint64_t turns) {
    bool goes_down = t->registers.flags & FLAG_DIRECTION;
    uint64_t lowest = turn_address(t, site, access, goes_down ? 1 : turns);
    data_count_accesses(t, lowest, access->size, turns, access->is_write, 1);
    site_share(t, &site->site, lowest, turns * access->size, access->is_write);
}

static void tally_turn_accesses(struct site_tally *tally, const struct turns_site *site,
                                uint64_t turns) {
    const struct thread *t = tally->thread;
    const struct access *first = site->accesses.items, *end = first + site->accesses.count;
    bool goes_down = t->registers.flags & FLAG_DIRECTION;
    /* Repeating a turn's lines changes nothing, unless they can evict each other. */
    bool may_skip = engine.config.d1.ways >= site->accesses.count;
    for (const struct access *access = first; access < end; access++) {
        tally->costs[access->is_write ? EVENT_DW : EVENT_DR] += (int64_t)turns;
        note_turns_data(tally->thread, site, access, turns);
    }
    site_tally_use(tally, SIDE_CODE, site->site.address, 1, turns);
    while (turns) {
        uint64_t repeats = may_skip ? turns - 1 : 0;
        uint64_t addresses[COUNT_OF(site->accesses.items)];
        for (const struct access *access = first; access < end; access++) {
            uint64_t address = turn_address(t, site, access, turns);
            site_tally_access(tally, address, access->size, access->is_write);
            repeats = MIN(repeats, turns_in_line(address, access->size, goes_down));
            addresses[access - first] = address;
        }
        for (const struct access *access = first; t->caches->use && access < end; access++) {
            uint32_t span = (uint32_t)repeats * access->size;
            uint64_t address = addresses[access - first];
            site_tally_use(tally, SIDE_DATA, goes_down ? address - span : address + access->size,
                           span, repeats);
        }
        turns -= 1 + repeats;
    }
}

static void tally_branch(struct site_tally *tally, const struct turns_site *site, bool is_taken) {
    tally->costs[EVENT_BCM] += simulation_branch(tally->thread, site->site.address, is_taken);
}

/* Each turn tests the count, and a comparison then tests its result. */
static void tally_turn_branches(struct site_tally *tally, const struct turns_site *site,
                                uint64_t turns, bool has_ended) {
    bool is_equal = tally->thread->registers.flags & FLAG_ZERO;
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
    struct site_tally tally = {.thread = t, .site = &site->site, .stamp = stamp};
    uint64_t turns =
        (t->cpu->arch.rep_count - t->registers.gpr[RCX]) & (site->has_67 ? UINT32_MAX : UINT64_MAX);
    if (engine.config.events & EVENTS_CACHE)
        tally_turn_accesses(&tally, site, turns);
    if (engine.config.events & EVENTS_BRANCHES)
        tally_turn_branches(&tally, site, turns, has_ended);
    site_charge(&tally);
}

void simulate_interrupted_turns(struct thread *t) {
    if (t->cpu->simulation.site && simulates(EVENTS_CACHE | EVENTS_BRANCHES)) {
        const struct turns_site *site = code_cache_at(t->cpu->simulation.site);
        simulate_turns(t, site, stamp_at(SIDE_DATA, t->cpu->clock), false);
    }
}

static uint64_t enabled_lanes(const struct arch_cpu *cpu, const struct lanes_site *site) {
    uint64_t bits = 0;
    if (site->has_mask_bits)
        memcpy(&bits, cpu->mask, sizeof bits);
    for (uint32_t lane = 0; !site->has_mask_bits && lane < site->count; lane++)
        bits |= (uint64_t)(cpu->mask[(lane + 1) * site->site.size - 1] >> 7) << lane;
    return bits & UINT64_MAX >> (64 - site->count);
}

static uint64_t lane_offset(const struct arch_cpu *cpu, const struct lanes_site *site,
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

/* Adds `sign` for each enabled lane. */
static void count_lanes(struct site_tally *tally, const struct lanes_site *site, int sign) {
    struct thread *t = tally->thread;
    bool is_write = site->site.miss == EVENT_D1MW;
    for (uint64_t bits = enabled_lanes(&t->cpu->arch, site); bits; bits &= bits - 1) {
        uint64_t offset = lane_offset(&t->cpu->arch, site, (size_t)__builtin_ctzl(bits));
        data_count_accesses(t, t->cpu->simulation.address + offset, site->site.size, 1, is_write,
                            sign);
        tally->costs[is_write ? EVENT_DW : EVENT_DR] += sign;
    }
}

static void simulate_lanes(struct thread *t, const struct lanes_site *site, int64_t stamp) {
    const struct arch_cpu *cpu = &t->cpu->arch;
    struct site_tally tally = {.thread = t, .site = &site->site, .stamp = stamp};
    uint64_t address = t->cpu->simulation.address, bits = enabled_lanes(cpu, site);
    uint32_t size = site->site.size;
    t->cpu->arch.lanes_site = code_cache_offset(site);
    if (!bits)
        return;
    if (site->lanes == LANES_PACKED) {
        site_tally_lanes(&tally, address, (uint32_t)__builtin_popcountl(bits) * size);
    } else if (site->lanes == LANES_SPANNED) {
        uint32_t start = (uint32_t)__builtin_ctzl(bits), end = 64 - (uint32_t)__builtin_clzl(bits);
        site_tally_lanes(&tally, address + (uint64_t)start * size, (end - start) * size);
    } else {
        for (; bits; bits &= bits - 1)
            site_tally_lanes(&tally, address + lane_offset(cpu, site, (size_t)__builtin_ctzl(bits)),
                             size);
        count_lanes(&tally, site, 1);
    }
    site_charge(&tally);
}

/* The engine leaves the vector registers alone, so they are still the program's. */
static void read_mask(struct arch_cpu *cpu, const struct lanes_site *site) {
    uint32_t number = site->mask_register;
    if (site->has_mask_bits)
        __asm__ volatile(".irp n, 1,2,3,4,5,6,7\n cmp $\\n, %1; jne 1f; kmovw %%k\\n, %0; 1:\n.endr"
                         : "+m"(cpu->mask)
                         : "r"(number)
                         : "cc");
    else
        __asm__ volatile(".irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15\n"
                         "cmp $\\n, %1; jne 1f; vmovdqu %%ymm\\n, %0; 1:\n.endr"
                         : "+m"(cpu->mask)
                         : "r"(number)
                         : "cc");
}

/* A gather or a scatter may stop half way, and its mask then has only the lanes that are left.
 * Their misses stand, since they will now hit. */
void undo_lanes_probe(struct thread *t) {
    const struct lanes_site *site = code_cache_at(t->cpu->arch.lanes_site);
    struct site_tally tally = {.thread = t, .site = &site->site};
    read_mask(&t->cpu->arch, site);
    count_lanes(&tally, site, -1);
    site_charge(&tally);
}

static void simulate_many(struct thread *t, uint64_t flags) {
    const struct probe_site *site = code_cache_at(t->cpu->simulation.site);
    int64_t stamp = site_stamp(t, site, (int64_t)t->registers.gpr[CLOCK_GPR]);
    if (site->kind == SITE_LANES) {
        simulate_lanes(t, (const struct lanes_site *)site, stamp);
        return;
    }
    t->registers.flags =
        (flags & ~(uint64_t)FLAG_ZERO) | (t->registers.gpr[RAX] >> 8 & FLAG_ZERO); /* from lahf */
    simulate_turns(t, (const struct turns_site *)site, stamp, true);
}

void simulate_site(struct thread *t, const struct changeable *registers) {
    struct probe_site *site = code_cache_at(t->cpu->simulation.site);
    t->cpu->link = (uint64_t)code_cache_at(site->resume);
    if (!site->has_frame_in_memory) /* it tells the context */
        t->cpu->frame = (struct frame *)registers->r10;
    if (site->kind > SITE_HINTED) {
        t->registers.gpr[RAX] = registers->rax;
        t->registers.gpr[RCX] = registers->rcx;
        t->registers.gpr[RSI] = registers->rsi;
        t->registers.gpr[RDI] = registers->rdi;
        t->registers.gpr[R11] = registers->r11;
        switch_plainly(t, simulate_many);
        return;
    }
    if (t->cpu->simulation.filled_way)
        site_finish_miss(t, site);
    else
        site_simulate(t, site, site_stamp(t, site, (int64_t)registers->r11));
}
