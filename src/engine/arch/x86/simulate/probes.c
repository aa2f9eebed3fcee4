/* The code that shows one fetch or access to the simulated caches. */
#include "engine/arch/x86/simulate/group.h"

#include "engine/arch/x86/cpu_features.h"

static struct probe_site *turns_site; /* of the instruction being written */

void emit_simulate_routine(struct emitter *e) {
    carried.arch.simulate = e->at;
    x64_jump_through(e, CPU(simulate));
    memset(carried.arch.miss_routines, 0, sizeof carried.arch.miss_routines);
    branch_probes_start();
}

/* ---- Sites and stamps ---- */

struct probe_site *create_site(const struct probe_group *g, enum site_kind kind, size_t size,
                               enum engine_event miss, uint32_t order) {
    /* In one line with its stub, so that a miss waits for the host's memory only once. */
    struct probe_site *site = memset((void *)align_up((uint64_t)stub_code.at, HOST_LINE), 0, size);
    stub_code.at = (uint8_t *)site + size;
    site_describe(site, g->w->fragment, g->index, kind, miss, order);
    site->has_clock_in_memory = g->w->mode & MODE_GUEST_R11;
    site->has_frame_in_memory = g->w->mode & MODE_GUEST_R10;
    return site;
}

void emit_name_site(struct emitter *e, const struct probe_site *site) {
    x64_store32_immediate(e, SIMULATION(site), code_cache_offset(site));
}

const uint8_t *emit_helper_stub(const struct probe_site *site) {
    const uint8_t *stub = stub_code.at;
    emit_name_site(&stub_code, site);
    x64_jump(&stub_code, carried.arch.simulate);
    return stub;
}

static const uint8_t *site_stub(const struct probe_group *g, const struct probe_site *site) {
    const uint8_t *routine =
        side_of(site) == SIDE_CODE && site_notes_use(site)
            ? carried.arch.simulate
            : miss_routine((struct miss_kind){
                  side_of(site), g->first, g->second, site->kind == SITE_CONSTANT,
                  site->is_second_line, site->has_clock_in_memory, site_writes_through(site)});
    const uint8_t *stub = stub_code.at;
    if (site->kind ==
        SITE_CONSTANT) /* so that the search need not wait for the site to be loaded */
        x64_move_immediate(&stub_code, g->first, site->address);
    emit_name_site(&stub_code, site);
    x64_jump(&stub_code, routine);
    return stub;
}

void emit_time(const struct probe_group *g, const struct probe_site *site) {
    enum gpr clock = CLOCK_GPR;
    if (g->w->mode & MODE_GUEST_R11)
        x64_load(g->w->e, clock = g->first, CPU(clock));
    x64_lea(g->w->e, g->first,
            x64_sum(clock, side_of(site) == SIDE_DATA ? clock : NO_GPR, site->stamp));
}

/* For the way in the second register. */
static void emit_stamp(const struct probe_group *g, const struct probe_site *site) {
    emit_time(g, site);
    x64_store(g->w->e, WAYS(side_of(site), stamps, g->second), g->first);
}

/* ---- Probes ---- */

static void emit_visit(struct probe_group *g, struct probe_site *site) {
    group_hold_flags(g);
    emit_name_site(g->w->e, site);
    x64_jump(g->w->e, carried.arch.simulate);
    site->resume = code_cache_offset(g->w->e->at);
}

static void emit_compare_line(const struct probe_group *g, const struct probe_site *site,
                              uint64_t line) {
    struct emitter *e = g->w->e;
    struct x64_mem resident = line_that_hits(site, g->second);
    if (line <= INT32_MAX) {
        x64_compare64_immediate(e, resident, (int32_t)line);
    } else {
        x64_move_immediate(e, g->first, line);
        x64_compare(e, g->first, resident);
    }
}

static void emit_constant_probe(struct probe_group *g, struct probe_site *site, uint64_t line,
                                enum fetch_need need) {
    struct emitter *e = g->w->e;
    enum side side = side_of(site);
    uint32_t size = side == SIDE_CODE ? engine.config.i1.line : engine.config.d1.line;
    int32_t hint_offset = (int32_t)(sizeof(uint16_t) * hint_of(line, size));
    group_borrow(g, g->first);
    group_hold_flags(g);
    x64_load16(e, group_borrow(g, g->second), x64_offset(WAYS(side, hints, NO_GPR), hint_offset));
    emit_compare_line(g, site, line);
    x64_jump_if(e, IF_NOT_EQUAL, site_stub(g, site));
    emit_constant_use(g, site);
    /* Only the order within a set counts, so there the clock at the path's start will do. */
    if (need == FETCH_FIRST_IN_SET && !site->has_clock_in_memory)
        x64_store(e, WAYS(side, stamps, g->second), CLOCK_GPR);
    else if (need != FETCH_NOTHING)
        emit_stamp(g, site);
    site->resume = code_cache_offset(e->at);
}

static struct probe_site *constant_site(struct probe_group *g, enum engine_event miss,
                                        uint32_t order, uint64_t address, uint32_t size) {
    struct probe_site *site = create_site(g, SITE_CONSTANT, sizeof *site, miss, order);
    site->address = address;
    site->size = (uint16_t)size;
    return site;
}

/* If one of an instruction's lines is absent, its site sees to all, and the others then hit. */
void emit_fetch_probes(struct probe_group *g, const struct instruction *in, struct fetched *known) {
    struct cache_geometry i1 = engine.config.i1;
    uint64_t first = align_down(in->pc, i1.line), end = instruction_end(in);
    bool has_few_sets = i1.size / i1.ways < end - first; /* its own lines would tie */
    for (uint64_t line = first; line < end; line += i1.line) {
        enum fetch_need need = fetched_add(known, line);
        if (need == FETCH_NOTHING || has_few_sets)
            continue;
        struct probe_site *site = constant_site(g, EVENT_I1MR, 0, in->pc, in->length);
        site->is_second_line = line != first;
        emit_constant_probe(g, site, line, need);
    }
    if (has_few_sets)
        emit_visit(g, constant_site(g, EVENT_I1MR, 0, in->pc, in->length));
}

void emit_fetches_probe(struct probe_group *g, const struct instruction *in, uint32_t count,
                        uint64_t line, struct fetched *known) {
    struct fetches_site *site =
        (struct fetches_site *)create_site(g, SITE_CONSTANT, sizeof *site, EVENT_I1MR, 0);
    site_describe_fetches(site, in, count, line);
    emit_constant_probe(g, &site->site, line, fetched_add(known, line));
}

static void emit_bit_offset(struct probe_group *g, const struct instruction *in) {
    struct emitter *e = g->w->e;
    x64_widen_signed(e, group_borrow(g, g->second), in->reg, in->form.memory_size);
    group_hold_flags(g);
    x64_shift_right_signed(e, g->second, 3);
    x64_lea(e, g->first, x64_sum(g->first, g->second, 0));
}

void emit_place(struct probe_group *g, const struct instruction *in, const struct access *access) {
    struct emitter *e = g->w->e;
    enum gpr to = group_borrow(g, g->first);
    uint32_t registers = accesses_registers(in, access);
    int32_t offset = (int32_t)access->offset + ((registers & 1U << RSP) ? g->sp_offset : 0);
    if (registers & 1U << RAX)
        group_release_flags(g);
    if (access->place == PLACE_CONSTANT) {
        x64_move_immediate(e, to, (uint64_t)access->offset);
    } else if (access->place == PLACE_TRANSLATE) {
        x64_widen_al(e, to);
        x64_lea(e, to, x64_sum(RBX, to, 0));
    } else if (access->place == PLACE_REGISTER) {
        if (in->has_67 && access->base >= RSI)
            x64_byte(e, PREFIX_ADDRESS_32);
        x64_lea(e, to, x64_at(access->base, offset));
    } else {
        emit_address(e, in, to);
        if (offset)
            x64_lea(e, to, x64_at(to, offset));
        if (access->place == PLACE_BIT)
            emit_bit_offset(g, in);
    }
    group_hold_flags(g);
    if (access->segment == PREFIX_FS)
        x64_add(e, to, CPU(arch.fs_base));
}

/* What rorx moves to the top, the multiplier's low zeros push out. */
void emit_line_hash(struct emitter *e, enum gpr hash, enum gpr address, uint32_t line,
                    unsigned bits) {
    if (cpu_features.has_rorx) {
        x64_rotate_right32(e, hash, address, (unsigned)__builtin_ctz(line));
        x64_multiply32(e, hash, hash, line_multiplier(line, bits) * line);
    } else {
        x64_move32(e, hash, address);
        x64_and32_immediate(e, hash, -(int32_t)line);
        x64_multiply32(e, hash, hash, line_multiplier(line, bits));
    }
    x64_shift_right32(e, hash, 32 - bits);
}

/* Of the access at the address in the first register. Leaves its offset in the line there, and its
 * way in the second. Goes on if it hits. */
static void emit_lookup(const struct probe_group *g, const struct probe_site *site,
                        const uint8_t *stub) {
    struct emitter *e = g->w->e;
    uint32_t line = engine.config.d1.line;
    emit_line_hash(e, g->second, g->first, line, HINT_BITS);
    x64_load16(e, g->second, WAYS(SIDE_DATA, hints, g->second));
    x64_subtract(e, g->first, line_that_hits(site, g->second));
    x64_compare_immediate(e, g->first, (int32_t)(line - site->size));
    x64_jump_if(e, IF_ABOVE, stub);
}

void emit_access_probe(struct probe_group *g, const struct instruction *in,
                       const struct access *access, uint32_t order) {
    struct emitter *e = g->w->e;
    uint32_t line = engine.config.d1.line;
    if (access->place == PLACE_CONSTANT && !access->segment) {
        uint64_t address = (uint64_t)access->offset;
        struct probe_site *site = constant_site(g, miss_of(access), order, address, access->size);
        if (address % line + access->size <= line)
            emit_constant_probe(g, site, align_down(address, line), FETCH_LATER_IN_SET);
        else
            emit_visit(g, site);
        return;
    }
    emit_place(g, in, access);
    group_borrow(g, g->second);
    struct probe_site *site = create_site(g, SITE_HINTED, sizeof *site, miss_of(access), order);
    site->size = (uint16_t)access->size;
    site->is_on_stack = accesses_is_on_stack(in, access);

    if (!can_probe_size(access->size)) {
        x64_store(e, SIMULATION(address), g->first);
        emit_visit(g, site);
        return;
    }
    emit_lookup(g, site, site_stub(g, site));
    emit_use_at_offset(g, site);
    emit_stamp(g, site);
    site->resume = code_cache_offset(e->at);
}

/* The C library's string functions are full of masked moves. One that hits needs only the lines of
 * its first and its last enabled lanes. */
static void emit_span_probe(struct probe_group *g, struct lanes_site *site) {
    struct emitter *e = g->w->e;
    const uint8_t *stub = emit_helper_stub(&site->site);
    group_borrow(g, g->second);
    for (int is_last = 0; is_last < 2; is_last++) {
        if (is_last)
            x64_load(e, g->first, SIMULATION(address));
        (site->count > 32   ? x64_load
         : site->count > 16 ? x64_load32
                            : x64_load16)(e, g->second, CPU(arch.mask));
        if (site->count < 16)
            x64_and32_immediate(e, g->second, (1 << site->count) - 1);
        x64_find_bit(e, g->second, is_last);
        if (!is_last)
            x64_jump_if(e, IF_EQUAL, stub);
        x64_lea(
            e, g->first,
            (struct x64_mem){0, g->first, g->second, (uint8_t)__builtin_ctz(site->site.size), 0});
        emit_lookup(g, &site->site, stub);
        emit_stamp(g, &site->site);
    }
    site->site.resume = code_cache_offset(e->at);
}

static bool can_probe_span(const struct lanes_site *site) {
    struct cache_geometry d1 = engine.config.d1;
    return site->lanes == LANES_SPANNED && !has_further_models() && !names_data() &&
           site->site.size <= 8 && site->count * site->site.size <= d1.line &&
           d1.size / d1.ways > d1.line;
}

void emit_lanes_probe(struct probe_group *g, const struct instruction *in,
                      const struct accesses *all) {
    struct emitter *e = g->w->e;
    bool is_gather = all->lanes == LANES_GATHERED, is_evex = in->encoding == ENCODING_EVEX;
    uint32_t length = accesses_vector_length(in), index_size = in->opcode & 1 ? 8 : 4;
    uint32_t size = is_gather ? in->form.memory_size : in->form.element_size;
    struct instruction scalar = *in;
    scalar.index = is_gather ? NO_GPR : in->index;
    emit_place(g, &scalar, &all->items[0]);
    x64_store(e, SIMULATION(address), g->first);

    struct lanes_site *site =
        (struct lanes_site *)create_site(g, SITE_LANES, sizeof *site, miss_of(&all->items[0]), 0);
    site->site.size = (uint16_t)size;
    site->lanes = all->lanes;
    site->count = (uint8_t)(is_gather ? accesses_gathered_lanes(in) : in->form.memory_size / size);
    site->index_size = (uint8_t)index_size;
    site->scale_log2 = in->scale_log2;
    site->has_mask_bits = is_evex;
    site->mask_register = is_evex ? (uint8_t)accesses_mask_register(in) : in->vvvv;
    site_take_counters(&site->site);

    if (is_evex)
        x64_store_mask(e, CPU(arch.mask), site->mask_register, site->count > 16);
    else
        x64_store_vector(e, CPU(arch.mask), site->mask_register, length);
    if (is_gather) {
        bool is_upper = is_evex && !(in->bytes[in->extension_at + 3] & 8);
        x64_store_vector(e, CPU(arch.indices), in->index + 16 * is_upper, length);
    }
    if (can_probe_span(site))
        emit_span_probe(g, site);
    else
        emit_visit(g, &site->site);
}

/* The site is named beforehand, for a signal that interrupts the instruction. */
void emit_turns_site(struct probe_group *g, const struct instruction *in,
                     const struct accesses *all) {
    struct turns_site *site = (struct turns_site *)create_site(g, SITE_TURNS, sizeof *site, 0, 0);
    site->site.address = in->pc;
    site->accesses = *all;
    site->has_67 = in->has_67;
    site->compares = (in->opcode & 6) == 6;
    site->goes_on_if_equal = in->repeat == REPEAT_F3;
    site_take_counters(&site->site);
    emit_name_site(g->w->e, turns_site = &site->site);
}

void emit_turns_probe(struct writer *w) {
    if (!simulates(EVENTS_CACHE | EVENTS_BRANCHES))
        return;
    x64_jump(w->e, carried.arch.simulate);
    turns_site->resume = code_cache_offset(w->e->at);
    x64_flags_from_ax(w->e);
}
