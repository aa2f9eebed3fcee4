/* What an instruction's accesses count as, and the helper for those that emitted code leaves. */
#include "engine/arch/arm64/simulate/probes.h"

#include "engine/arch/arm64/vectors.h"

struct a64_access access_of(const struct instruction *in) {
    return a64_access_of(in->word, vectors_sizes(in));
}

void accesses_weigh(const struct instruction *in, uint16_t weights[EVENT_KINDS]) {
    struct a64_access access = access_of(in);
    if (access.kind == A64_ACCESS_GATHERED || access.kind == A64_ACCESS_OPEN_ENDED)
        return;
    weights[EVENT_DR] = access.reads;
    weights[EVENT_DW] = access.writes;
    weights[EVENT_GE] =
        access.kind == A64_ACCESS_ATOMIC || in->operation == OPERATION_STORE_EXCLUSIVE;
}

static void count_by_datum(struct thread *t, const struct probe_site *site, uint64_t address) {
    if (!site->is_on_stack)
        data_count_accesses(t, address, 1, 1, site->miss == EVENT_D1MW, 1);
}

static bool is_enabled(const struct arch_cpu *cpu, const struct a64_access *access, uint32_t lane) {
    uint32_t bit = lane * access->lane_width;
    return cpu->predicate[bit / 8] >> bit % 8 & 1;
}

static uint64_t lane_address(const struct cpu *cpu, const struct a64_access *access,
                             uint32_t lane) {
    uint64_t base = cpu->simulation.address, index = cpu->arch.index, element = 0;
    if (access->kind == A64_ACCESS_GATHERED) {
        memcpy(&element, cpu->arch.vector + (size_t)lane * access->lane_width, access->lane_width);
        *(access->base >= A64_ACCESS_Z0 ? &base : &index) = element;
    } else if (lane) {
        base += (uint64_t)lane * (access->size / access->lanes);
    }
    if (access->extension != A64_INDEX_WHOLE)
        index = access->extension == A64_INDEX_SXTW ? (uint64_t)(int32_t)index : (uint32_t)index;
    uint64_t address = base + (index << access->shift) + (uint64_t)access->offset;
    return address & (((uint64_t)1 << UNTAGGED_BITS) - 1);
}

/* Each enabled lane is an access. */
static void tally_gathered(struct site_tally *tally, const struct a64_access *access) {
    struct thread *t = tally->thread;
    for (uint32_t lane = 0; lane < access->lanes; lane++) {
        if (!is_enabled(&t->cpu->arch, access, lane))
            continue;
        uint64_t address = lane_address(t->cpu, access, lane);
        site_tally_lanes(tally, address, access->size / access->lanes);
        count_by_datum(t, tally->site, address);
        tally->costs[access->writes ? EVENT_DW : EVENT_DR]++;
    }
}

/* One access, from the first enabled lane to the last. */
static void tally_consecutive(struct site_tally *tally, const struct a64_access *access) {
    const struct cpu *cpu = tally->thread->cpu;
    uint32_t first = 0, size = access->size;
    count_by_datum(tally->thread, tally->site, lane_address(cpu, access, 0));
    if (access->kind == A64_ACCESS_PREDICATED) {
        uint32_t end = access->lanes;
        while (end && !is_enabled(&cpu->arch, access, end - 1))
            end--;
        while (first < end && !is_enabled(&cpu->arch, access, first))
            first++;
        size = (end - first) * (access->size / access->lanes);
    }
    if (size)
        site_tally_lanes(tally, lane_address(cpu, access, first), size);
}

static void simulate_scalable(struct thread *t, const struct scalable_site *site, int64_t stamp) {
    struct a64_access access =
        access_of(&(struct instruction){.word = site->word, .operation = OPERATION_SCALABLE});
    struct site_tally tally = {.thread = t, .site = &site->site, .stamp = stamp};
    (access.kind == A64_ACCESS_GATHERED ? tally_gathered : tally_consecutive)(&tally, &access);
    site_charge(&tally);
}

void simulate_site(struct thread *t, const struct pushed_registers *pushed) {
    struct probe_site *site = code_cache_at(t->cpu->simulation.site);
    int64_t stamp = site_stamp(t, site, (int64_t)pushed->gpr[CLOCK_GPR]);
    t->cpu->link = (uint64_t)code_cache_at(site->resume);
    if (!site->has_frame_in_memory) /* it tells the context */
        t->cpu->frame = (struct frame *)pushed->gpr[FRAME_GPR];
    if (site->kind == SITE_LANES) {
        simulate_scalable(t, (const struct scalable_site *)site, stamp);
        return;
    }
    if (site->kind == SITE_HINTED && names_data()) {
        count_by_datum(t, site, t->cpu->simulation.address);
        site_share(t, site, t->cpu->simulation.address, site->size, site->miss == EVENT_D1MW);
    }
    site_simulate(t, site, stamp);
}

void probes_undo(struct thread *t, const struct code_cache_position *stop) {
    if (stop->is_at_mark && (stop->flags & MARK_COUNTED_DATUM))
        data_count_accesses(t, t->cpu->simulation.address, 1, 1, false, -1);
}
