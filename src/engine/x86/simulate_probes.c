/* The code that shows an instruction's fetch and accesses to the simulated caches. A probe finds
 * its line among the hints of cache_model.h and stamps it, or else leaves for simulate_sites.c.
 *
 * Probes come before their instruction, and leave the program's registers as they were. So a fault
 * or a signal there needs no undoing: the probes run again, and then hit. */
#include "engine/x86/simulate_sites.h"

#include "engine/slots.h"
#include "engine/x86/switch.h"

/* No instruction uses these without naming them. */
static const uint8_t borrowable[] = {R8, R9, R12, R13, R14, R15};

/* The translator writes one fragment at a time. */
static struct {
    const struct instruction *all;
    uint64_t flags_live; /* a bit for each instruction, before it */
    uint32_t probed;     /* instructions whose probes have been written */
    uint32_t saved;      /* a bit for each register whose copy is up to date */
    uint64_t line;       /* the newest in the instruction cache, or 0 if unknown */
    struct probe_site *turns;
} plan;

/* Probes that run together, before one instruction. */
struct group {
    struct writer *w;
    uint32_t start, index; /* that instruction, and the one being probed */
    int32_t sp_offset;     /* of the second, from the first */
    enum gpr first, second;
    bool holds_flags; /* in ax */
};

const uint8_t *emit_simulate_routine(struct emitter *e) {
    const uint8_t *start = e->at;
    void (**enter)(void) = cache_alloc_data(sizeof *enter);
    *enter = switch_simulate;
    x64_jump_through(e, x64_at(NO_GPR, (int32_t)cache_address(enter)));
    branch_probes_start();
    return start;
}

void probes_start(struct writer *w, const struct instruction *all) {
    uint32_t count = w->fragment->count;
    plan.all = all;
    plan.flags_live = plan.probed = plan.saved = 0;
    plan.line = 0;
    if (engine.config.dump_every_blocks && w->fragment == w->fragment->root)
        emit_block_check(w);
    if (!simulates(EVENTS_CACHE))
        return;
    bool is_live =
        w->fragment->is_checked || lookahead_dead_flags(&w->spot, all[count - 1].pc) != FLAGS_DEAD;
    for (uint32_t i = count; i--;) {
        unsigned flags = all[i].form.flags;
        if (i + 1 < count)
            is_live = all[i].kind != KIND_PLAIN || (flags & FORM_READS_FLAGS) ||
                      (is_live && !(flags & FORM_KILLS_CARRY));
        plan.flags_live |= (uint64_t)is_live << i;
    }
}

/* ---- Registers and flags ---- */

/* A register that the program leaves alone needs saving only once, and its reloads delay nothing.
 */
static enum gpr choose_register(const struct group *g, enum gpr other) {
    enum gpr best = NO_GPR;
    uint32_t best_score = 0;
    for (size_t i = 0; i < COUNT_OF(borrowable); i++) {
        uint32_t reg = borrowable[i], use = g->start;
        while (use < g->w->fragment->count && !(plan.all[use].named >> reg & 1))
            use++;
        uint32_t score = 2 * (use - g->start) + (use > g->start && (plan.saved >> reg & 1));
        if (reg != other && score > best_score) {
            best = reg;
            best_score = score;
        }
    }
    return best;
}

static struct x64_mem copy_of(enum gpr reg) {
    return x64_offset(SIMULATION(borrowed), 8 * (int32_t)(reg - R8));
}

static enum gpr borrow(struct group *g, enum gpr *reg) {
    if (*reg != NO_GPR)
        return *reg;
    *reg = choose_register(g, reg == &g->first ? g->second : g->first);
    if (!(plan.saved >> *reg & 1))
        x64_store(g->w->e, copy_of(*reg), *reg);
    plan.saved |= 1U << *reg;
    return *reg;
}

static void hold_flags(struct group *g) {
    if (g->holds_flags || !(plan.flags_live >> g->start & 1))
        return;
    x64_store(g->w->e, CPU(spill_rax), RAX);
    x64_flags_to_ax(g->w->e);
    g->holds_flags = true;
}

static void release_flags(struct group *g) {
    if (!g->holds_flags)
        return;
    x64_flags_from_ax(g->w->e);
    x64_load(g->w->e, RAX, CPU(spill_rax));
    g->holds_flags = false;
}

static void close_group(struct group *g) {
    release_flags(g);
    if (g->first != NO_GPR)
        x64_load(g->w->e, g->first, copy_of(g->first));
    if (g->second != NO_GPR)
        x64_load(g->w->e, g->second, copy_of(g->second));
}

/* ---- Sites and stamps ---- */

static struct probe_site *create_site(const struct group *g, enum site_kind kind, size_t size,
                                      enum engine_event miss, uint32_t order) {
    const struct fragment *fragment = g->w->fragment;
    struct probe_site *site = cache_alloc_note(size);
    site->fragment = cache_address(fragment);
    site->stamp = (uint16_t)(STAMPS_PER_INSTRUCTION * (fragment->before + g->index) + order);
    site->kind = (uint8_t)kind;
    site->index = (uint8_t)g->index;
    site->mode = (uint8_t)g->w->mode;
    site->miss = (uint8_t)miss;
    site->first = g->first;
    site->second = g->second;
    return site;
}

static void emit_name_site(struct emitter *e, const struct probe_site *site) {
    x64_store32_immediate(e, SIMULATION(site), cache_address(site));
}

static const uint8_t *site_stub(const struct probe_site *site) {
    const uint8_t *stub = cache_stubs.at;
    emit_name_site(&cache_stubs, site);
    x64_jump(&cache_stubs, routines.simulate);
    return stub;
}

static void emit_stamp(const struct group *g, const struct probe_site *site, struct x64_mem hint) {
    struct emitter *e = g->w->e;
    enum gpr clock = CLOCK_GPR;
    if (g->w->mode & MODE_GUEST_R11)
        x64_load(e, clock = g->first, CPU(clock));
    x64_lea(e, g->first, x64_sum(clock, clock, site->stamp));
    x64_store(e, x64_offset(hint, offsetof(struct hints, stamps)), g->first);
}

static struct x64_mem first_hint(enum side side) {
    return x64_offset(SIMULATION_TABLE(hints), (int32_t)(side * sizeof(struct hints)));
}

/* ---- Probes ---- */

/* Only one of the lines that the bytes touch, `line`, is not already the newest of its set. */
static void emit_constant_probe(struct group *g, struct probe_site *site, uint64_t line) {
    struct emitter *e = g->w->e;
    bool is_code = site->miss == EVENT_I1MR;
    uint32_t line_size = is_code ? engine.config.i1.line : engine.config.d1.line;
    struct x64_mem hint = x64_offset(first_hint(is_code ? SIDE_CODE : SIDE_DATA),
                                     (int32_t)(8 * hint_of(line, line_size)));
    x64_move_immediate(e, borrow(g, &g->first), line);
    hold_flags(g);
    x64_compare(e, g->first, hint);
    x64_jump_if(e, IF_NOT_EQUAL, site_stub(site));
    emit_stamp(g, site, hint);
    site->resume = cache_address(e->at);
}

static void emit_visit(struct group *g, struct probe_site *site) {
    hold_flags(g);
    emit_name_site(g->w->e, site);
    x64_jump(g->w->e, routines.simulate);
    site->resume = cache_address(g->w->e->at);
}

static struct probe_site *constant_site(struct group *g, enum engine_event miss, uint32_t order,
                                        uint64_t address, uint32_t size) {
    struct probe_site *site = create_site(g, SITE_CONSTANT, sizeof *site, miss, order);
    site->address = address;
    site->size = (uint16_t)size;
    return site;
}

static void emit_fetch(struct group *g, const struct instruction *in) {
    uint64_t size = engine.config.i1.line, known = plan.line;
    uint64_t first = align_down(in->pc, size), last = align_down(instruction_end(in) - 1, size);
    plan.line = last;
    if (first == known && last == known)
        return;
    struct probe_site *site = constant_site(g, EVENT_I1MR, 1, in->pc, in->length);
    if (last - first > size) {
        emit_visit(g, site);
        return;
    }
    if (first != known && first != last) {
        /* If the first line is absent, the engine sees to both, and the second then hits. */
        emit_constant_probe(g, constant_site(g, EVENT_I1MR, 0, in->pc, in->length), first);
    }
    emit_constant_probe(g, site, last);
}

static void emit_bit_offset(struct group *g, const struct instruction *in) {
    struct emitter *e = g->w->e;
    x64_widen_signed(e, borrow(g, &g->second), in->reg, in->form.memory_size);
    hold_flags(g);
    x64_shift_right_signed(e, g->second, 3);
    x64_lea(e, g->first, x64_sum(g->first, g->second, 0));
}

static void emit_place(struct group *g, const struct instruction *in, const struct access *access) {
    struct emitter *e = g->w->e;
    enum gpr to = borrow(g, &g->first);
    if (access->place == PLACE_TRANSLATE || (in->named & 1U << RAX))
        release_flags(g);
    if (access->place == PLACE_CONSTANT) {
        x64_move_immediate(e, to, (uint64_t)access->offset);
    } else if (access->place == PLACE_TRANSLATE) {
        x64_widen_al(e, to);
        x64_lea(e, to, x64_sum(RBX, to, 0));
    } else if (access->place == PLACE_REGISTER) {
        if (in->has_67 && access->base >= RSI)
            x64_byte(e, PREFIX_ADDRESS_32);
        x64_lea(e, to, x64_at(access->base, (int32_t)access->offset + g->sp_offset));
    } else {
        emit_address(e, in, to);
        if (access->offset)
            x64_lea(e, to, x64_at(to, (int32_t)access->offset));
        if (access->place == PLACE_BIT)
            emit_bit_offset(g, in);
    }
    hold_flags(g);
    if (access->segment == PREFIX_FS)
        x64_add(e, to, SIMULATION(fs_base));
}

static enum engine_event miss_of(const struct access *access) {
    return access->is_write ? EVENT_D1MW : EVENT_D1MR;
}

static void emit_access(struct group *g, const struct instruction *in, const struct access *access,
                        uint32_t order) {
    struct emitter *e = g->w->e;
    uint32_t line = engine.config.d1.line;
    if (access->place == PLACE_CONSTANT && !access->segment) {
        uint64_t address = (uint64_t)access->offset;
        struct probe_site *site = constant_site(g, miss_of(access), order, address, access->size);
        if (address % line + access->size <= line)
            emit_constant_probe(g, site, align_down(address, line));
        else
            emit_visit(g, site);
        return;
    }
    emit_place(g, in, access);
    struct x64_mem hint = first_hint(SIDE_DATA);
    hint.index = borrow(g, &g->second);
    hint.scale_log2 = 3;
    struct probe_site *site = create_site(g, SITE_HINTED, sizeof *site, miss_of(access), order);
    site->size = (uint16_t)access->size;

    x64_move32(e, g->second, g->first);
    x64_and32_immediate(e, g->second, -(int32_t)line);
    x64_multiply32(e, g->second, hint_multiplier(line));
    x64_shift_right32(e, g->second, 32 - HINT_BITS);
    x64_subtract(e, g->first, hint);
    if (access->size > line) {
        emit_visit(g, site);
        return;
    }
    x64_compare_immediate(e, g->first, (int32_t)(line - access->size));
    x64_jump_if(e, IF_ABOVE, site_stub(site));
    emit_stamp(g, site, hint);
    site->resume = cache_address(e->at);
}

static void take_slots(const struct group *g, struct probe_site *site) {
    site->slot_plus_one = 1 + slots_add_cost(g->w->fragment, g->index, site_events(site));
}

static void emit_lanes(struct group *g, const struct instruction *in, const struct accesses *all) {
    struct emitter *e = g->w->e;
    bool is_gather = all->lanes == LANES_GATHERED, is_evex = in->encoding == ENCODING_EVEX;
    uint32_t length = accesses_vector_length(in), index_size = in->opcode & 1 ? 8 : 4;
    uint32_t size = is_gather ? in->form.memory_size : in->form.element_size;
    struct instruction scalar = *in;
    scalar.index = is_gather ? NO_GPR : in->index;
    emit_place(g, &scalar, &all->items[0]);

    struct lanes_site *site =
        (struct lanes_site *)create_site(g, SITE_LANES, sizeof *site, miss_of(&all->items[0]), 0);
    site->site.size = (uint16_t)size;
    site->lanes = all->lanes;
    site->count =
        (uint8_t)(is_gather ? length / MAX(size, index_size) : in->form.memory_size / size);
    site->index_size = (uint8_t)index_size;
    site->scale_log2 = in->scale_log2;
    site->has_mask_bits = is_evex;
    take_slots(g, &site->site);

    if (is_evex)
        x64_store_mask(e, SIMULATION(mask), accesses_mask_register(in), site->count > 16);
    else
        x64_store_vector(e, SIMULATION(mask), in->vvvv, length);
    if (is_gather) {
        bool is_upper = is_evex && !(in->bytes[in->extension_at + 3] & 8);
        x64_store_vector(e, SIMULATION(indices), in->index + 16 * is_upper, length);
    }
    emit_visit(g, &site->site);
}

/* The site is named beforehand, for a signal that interrupts the instruction. */
static void emit_turns_site(struct group *g, const struct instruction *in,
                            const struct accesses *all) {
    struct turns_site *site = (struct turns_site *)create_site(g, SITE_TURNS, sizeof *site, 0, 0);
    site->site.address = in->pc;
    site->accesses = *all;
    site->has_67 = in->has_67;
    site->compares = (in->opcode & 6) == 6;
    site->goes_on_if_equal = in->repeat == REPEAT_F3;
    take_slots(g, &site->site);
    emit_name_site(g->w->e, plan.turns = &site->site);
}

void emit_turns_probe(struct writer *w) {
    if (!simulates(EVENTS_CACHE | EVENTS_BRANCHES))
        return;
    x64_jump(w->e, routines.simulate);
    plan.turns->resume = cache_address(w->e->at);
    x64_flags_from_ax(w->e);
}

static void emit_instruction_probes(struct group *g, const struct instruction *in) {
    struct accesses all = accesses_of(in);
    bool has_caches = simulates(EVENTS_CACHE);
    if (has_caches)
        emit_fetch(g, in);
    if (in->kind == KIND_REP_STRING) {
        emit_turns_site(g, in, &all);
        return;
    }
    if (has_caches && all.lanes)
        emit_lanes(g, in, &all);
    for (uint32_t i = 0; has_caches && !all.lanes && i < all.count; i++)
        emit_access(g, in, &all.items[i], i);
    if ((all.traits & TRAIT_BC) && simulates(EVENTS_BRANCHES)) {
        release_flags(g);
        enum gpr first = borrow(g, &g->first);
        emit_branch_probe(g->w, in, g->index, first, borrow(g, &g->second));
    }
}

static bool writes_fs_base(const struct instruction *in) {
    return in->encoding == ENCODING_LEGACY && in->map == 1 && in->opcode == 0xae &&
           in->repeat == REPEAT_F3 && !in->has_memory && (in->reg & 7) == 2;
}

/* A run of pushes or pops, with a call or a return after it, has known addresses from its start.
 * One group then serves it all, which matters most where the flags are live. */
static void emit_group(struct writer *w, uint32_t index) {
    struct group g = {.w = w, .start = index, .index = index, .first = NO_GPR, .second = NO_GPR};
    const struct instruction *in = &plan.all[index];
    if (writes_fs_base(in)) {
        x64_store_immediate(w->e, SIMULATION(fs_base), 0);
        x64_op(w->e, in->w, 0x89, in->rm, SIMULATION(fs_base));
    }
    emit_instruction_probes(&g, in);
    for (int32_t step, next_step; ++g.index < w->fragment->count; in++) {
        if (!accesses_is_stack_step(in, &step) || !accesses_is_stack_step(in + 1, &next_step))
            break;
        g.sp_offset += step;
        emit_instruction_probes(&g, in + 1);
    }
    plan.probed = g.index;
    close_group(&g);
}

void emit_probes(struct writer *w, const struct instruction *all, uint32_t index) {
    const uint8_t *start = w->e->at;
    if (index >= plan.probed && simulates(EVENTS_CACHE | EVENTS_BRANCHES))
        emit_group(w, index);
    plan.saved &= ~(uint32_t)all[index].named;
    /* Unlike a cache's, a predictor's probe must not run twice. */
    bool has_predicted = simulates(EVENTS_BRANCHES) &&
                         (all[index].kind == KIND_BRANCH || all[index].kind == KIND_LOOP);
    if (w->e->at != start)
        emit_mark(w, index, has_predicted ? MARK_UNSAFE : 0);
}
