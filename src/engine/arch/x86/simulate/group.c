/* Decides which probes run together. Every probe needs scratch registers and changes the flags, and
 * the size of that code is most of what simulation costs. So a group reaches ahead, to all the
 * following instructions whose addresses are known by then. */
#include "engine/arch/x86/simulate/group.h"

#include "engine/runtime/channel.h"

enum {
    /* No more than a set's usual ways, so that probes that run again still hit. */
    MAX_GROUP_ACCESSES = 8,
    LOW_REGISTERS = 0xff,
    EXTENSION_ADD = 0,
    EXTENSION_SUB = 5,
    MAX_SP_CHANGE = 1 << 20,
    WORTH_OF_BORROWED = 6, /* in instructions until a register is needed */
};

/* The translator writes one fragment at a time. */
static struct {
    const struct instruction *all;
    uint64_t flags_live; /* a bit for each instruction, before it */
    uint32_t probed;     /* instructions whose accesses have their probes */
    uint32_t fetched;    /* and whose fetches have */
    struct fetched known;
    uint64_t used; /* with EVENTS_USE: the code before this address has had its use noted */
} plan;

static uint64_t live_flags(const struct writer *w, const struct instruction *all) {
    uint32_t last = w->fragment->count - 1U;
    bool is_live = w->fragment->is_checked || dead_flags_at(&w->span, all[last].pc) != FLAGS_DEAD;
    uint64_t live = (uint64_t)is_live << last;
    for (uint32_t i = last; i--;) {
        unsigned flags = all[i].form.flags;
        is_live = all[i].kind != KIND_PLAIN || (flags & FORM_READS_FLAGS) ||
                  (is_live && !(flags & FORM_KILLS_CARRY));
        live |= (uint64_t)is_live << i;
    }
    return live;
}

void arch_emit_block_check(struct writer *w) {
    struct emitter *e = w->e;
    x64_store(e, CPU(arch.spill), RCX);
    x64_load8(e, RCX, x64_offset(SIMULATION(blocks_left), 7)); /* its sign, without the flags */
    uint8_t *is_early = x64_short(e, SHORT_IF_RCX_ZERO, NULL);
    x64_load(e, RCX, CPU(arch.spill));
    emit_counted_exit(w, EXIT_DISPATCH, w->fragment->pc);
    x64_land(e, is_early);
    x64_load(e, RCX, CPU(arch.spill));
    emit_mark(w, 0, 0);
}

void probes_start(struct writer *w, const struct instruction *all) {
    plan.all = all;
    plan.probed = plan.fetched = 0;
    plan.used = 0;
    plan.known = paths_fetched_before(w->fragment);
    plan.flags_live = simulates(EVENTS_CACHE) ? live_flags(w, all) : 0;
}

/* ---- Registers and flags ---- */

/* Those that the program leaves alone the longest, with a liking for those that cost nothing now.
 */
static void choose_registers(struct probe_group *g) {
    uint32_t borrowed = borrowed_in(g->w->mode), best = 0, next_best = 0;
    for (uint32_t left = BORROWABLE & ~plan.all[g->start].named; left; left &= left - 1) {
        uint32_t reg = (uint32_t)__builtin_ctz(left), use = g->start;
        while (use < g->w->fragment->count && !(plan.all[use].named >> reg & 1))
            use++;
        uint32_t score = use - g->start + (carried.arch.usually_borrowed >> reg & 1) +
                         ((borrowed >> reg & 1) ? WORTH_OF_BORROWED : 0);
        score = score << 4 | reg;
        next_best = MAX(next_best, MIN(best, score));
        best = MAX(best, score);
    }
    g->first = best & 15;
    g->second = next_best & 15;
}

enum gpr group_borrow(struct probe_group *g, enum gpr reg) {
    arch_emit_mode(g->w, g->w->mode ^ mode_bits_of(1U << reg & ~borrowed_in(g->w->mode)));
    return reg;
}

void group_hold_flags(struct probe_group *g) {
    if (g->holds_flags || !g->must_keep_flags)
        return;
    emit_hold_flags(g->w->e);
    g->holds_flags = true;
}

void group_release_flags(struct probe_group *g) {
    if (!g->holds_flags)
        return;
    emit_release_flags(g->w->e);
    g->holds_flags = false;
}

/* ---- Reaching ahead ---- */

static bool writes_fs_base(const struct instruction *in) {
    return in->encoding == ENCODING_LEGACY && in->map == 1 && in->opcode == 0xae &&
           in->repeat == REPEAT_F3 && !in->has_memory && (in->reg & 7) == 2;
}

/* How far rsp moves, if the instruction pushes, pops, or adds a constant to it; otherwise 0. */
static int32_t sp_change(const struct instruction *in) {
    bool is_arithmetic = in->encoding == ENCODING_LEGACY && in->map == 0 && in->w &&
                         (in->opcode | 2) == 0x83 && in->rm == RSP;
    if (!is_arithmetic || ((in->reg & 7) != EXTENSION_ADD && (in->reg & 7) != EXTENSION_SUB))
        return accesses_stack_step(in);
    int32_t amount = instruction_immediate(in);
    if (amount < -MAX_SP_CHANGE || amount > MAX_SP_CHANGE)
        return 0;
    return (in->reg & 7) == EXTENSION_ADD ? amount : -amount;
}

/* By bit; perhaps too many. A known change does not count as writing rsp. */
static uint32_t written_registers(const struct instruction *in) {
    unsigned flags = in->form.flags;
    if (sp_change(in))
        return (flags & FORM_POPS) ? in->named : 0;
    uint32_t written = (flags & FORM_WRITES_REG) ? 1U << in->reg : 0;
    if (in->has_memory)
        written |= (flags & FORM_VVVV_GPR) ? 1U << in->vvvv : 0;
    else
        written |= in->named;
    if (in->encoding == ENCODING_LEGACY && (in->bytes[in->extension_at] & 0xf0) != 0x40)
        written |= written >> 4 & 15; /* these may be ah to bh */
    bool is_implicit = (flags & (FORM_WRITES_UNNAMED | FORM_PUSHES | FORM_POPS)) ||
                       (!in->has_memory && in->form.memory_size); /* a string instruction */
    return written | (is_implicit ? LOW_REGISTERS : 0);
}

static bool goes_straight_on(const struct probe_group *g, uint32_t index) {
    const struct instruction *in = &plan.all[index];
    return index + 1 < g->w->fragment->count && in->kind == KIND_PLAIN && !writes_fs_base(in);
}

/* Keeping the flags is worth it only for probes that would have to anyway. */
static bool may_move_here(const struct probe_group *g, uint32_t index) {
    return !g->must_keep_flags || g->holds_flags || (plan.flags_live >> index & 1);
}

static bool can_probe_early(const struct probe_group *g, const struct instruction *in,
                            const struct accesses *all, uint32_t written) {
    uint32_t changed = written | 1U << g->first | 1U << g->second | borrowed_in(g->w->mode);
    changed |= (~g->w->mode & (MODE_GUEST_R10 | MODE_GUEST_R11)) << R10;
    if (all->lanes || in->kind == KIND_REP_STRING)
        return false;
    for (uint32_t i = 0; i < all->count; i++)
        if (accesses_registers(in, &all->items[i]) & changed)
            return false;
    return true;
}

static bool has_one_operand_access(const struct accesses *all) {
    return all->count == 1 && all->items[0].place == PLACE_OPERAND && !all->items[0].offset;
}

/* Touching the same bytes again, with no other access between, changes nothing in the caches. */
static bool repeats_access(const struct instruction *in, const struct accesses *all,
                           const struct instruction *last) {
    bool matters =
        simulates(EVENTS_USE) || (simulates(EVENTS_WRITE_BACKS) && all->items[0].is_write);
    return last && !matters && has_one_operand_access(all) && in->base == last->base &&
           in->index == last->index && in->scale_log2 == last->scale_log2 &&
           in->displacement == last->displacement && in->segment == last->segment &&
           in->has_67 == last->has_67 && !in->is_rip_relative &&
           all->items[0].size == accesses_of(last).items[0].size &&
           all->items[0].size <= engine.config.d1.size / 2;
}

/* One probe for each line notes the use of all that runs in it until the next branch. */
static void emit_fetch_with_use(struct probe_group *g) {
    const struct instruction *in = &plan.all[g->index];
    uint64_t size = engine.config.i1.line;
    while (plan.used < instruction_end(in)) {
        uint64_t line = align_down(MAX(plan.used, in->pc), size);
        uint32_t count = 1;
        while (goes_straight_on(g, g->index + count - 1) && in[count].pc < line + size)
            count++;
        emit_fetches_probe(g, in, count, line, &plan.known);
        plan.used = MIN(instruction_end(in + count - 1), line + size);
    }
}

static void emit_fetch(struct probe_group *g) {
    if (g->index < plan.fetched)
        return;
    const struct instruction *in = &plan.all[g->index];
    if (((in->pc - 1) ^ (instruction_end(in) - 1)) >= engine.config.i1.line)
        emit_frame_run(g); /* the last level must see their misses in order */
    if (simulates(EVENTS_USE))
        emit_fetch_with_use(g);
    else
        emit_fetch_probes(g, in, &plan.known);
    plan.fetched++;
}

static void emit_accesses(struct probe_group *g, const struct instruction *in,
                          const struct accesses *all) {
    for (uint32_t i = 0; i < all->count; i++) {
        if (frame_run_add(g, in, &all->items[i], i))
            continue;
        emit_frame_run(g);
        emit_access_probe(g, in, &all->items[i], i);
        g->probes++;
    }
}

static void emit_cache_probes(struct probe_group *g) {
    uint32_t written = 0;
    const struct instruction *last = NULL; /* whose operand was the last access, at this rsp */
    for (;; g->index++) {
        const struct instruction *in = &plan.all[g->index];
        struct accesses all = accesses_of(in);
        bool is_early = g->index > g->start;
        if (is_early && (!may_move_here(g, g->index) || g->probes + all.count > MAX_GROUP_ACCESSES))
            return;
        emit_fetch(g);
        if (is_early && !can_probe_early(g, in, &all, written))
            return;
        plan.probed++;
        if (all.lanes) {
            emit_frame_run(g);
            emit_lanes_probe(g, in, &all);
        } else if (in->kind != KIND_REP_STRING && !repeats_access(in, &all, last)) {
            emit_accesses(g, in, &all);
        }
        if (!goes_straight_on(g, g->index))
            return;
        if (all.count || sp_change(in))
            last = has_one_operand_access(&all) && !all.lanes && !sp_change(in) ? in : NULL;
        written |= written_registers(in);
        g->sp_offset += sp_change(in);
    }
}

/* These act on the state just before their instruction, so they never run early. */
static void emit_own_probes(struct probe_group *g, const struct instruction *in) {
    struct accesses all = accesses_of(in);
    g->index = g->start;
    if (names_data())
        emit_data_probes(g, in, &all);
    if (in->kind == KIND_REP_STRING) {
        emit_turns_site(g, in, &all);
    } else if ((all.traits & TRAIT_BC) && simulates(EVENTS_BRANCHES)) {
        group_release_flags(g);
        enum gpr first = group_borrow(g, g->first);
        emit_branch_probe(g->w, in, g->start, first, group_borrow(g, g->second));
    }
}

static void emit_group(struct writer *w, uint32_t index) {
    const struct instruction *in = &plan.all[index];
    bool has_cache_probes = simulates(EVENTS_CACHE) && index == plan.probed;
    bool may_branch = in->kind != KIND_PLAIN || in->has_memory;
    if (!has_cache_probes && !(may_branch && simulates(EVENTS_BRANCHES)) && !names_data())
        return;
    struct probe_group g = {
        .w = w, .start = index, .index = index, .must_keep_flags = plan.flags_live >> index & 1};
    choose_registers(&g);
    if (has_cache_probes)
        emit_cache_probes(&g);
    emit_frame_run(&g);
    emit_own_probes(&g, in);
    group_release_flags(&g);
}

static void warn_of_unlisted(const struct instruction *in) {
    static bool has_warned;
    if (has_warned)
        return;
    has_warned = true;
    char sentence[256];
    text_format(sentence, sizeof sentence,
                "The vector instruction at 0x%lx is newer than the profiler's tables. Each run of "
                "such an instruction counts as one read of 16 bytes, whatever it does to memory.",
                in->pc);
    channel_warn(sentence);
}

void emit_probes(struct writer *w, uint32_t index) {
    const struct instruction *in = &plan.all[index];
    if (simulates(EVENTS_CACHE) && in->has_memory && instruction_is_unlisted(in))
        warn_of_unlisted(in);
    const uint8_t *start = w->e->at;
    emit_group(w, index);
    if (writes_fs_base(in)) {
        x64_store_immediate(w->e, CPU(arch.fs_base), 0);
        x64_op(w->e, in->w, 0x89, in->rm, CPU(arch.fs_base));
    }
    w->arch.copied &= ~written_registers(in);
    if (w->e->at == start)
        return;
    /* A cache's probe may run twice, and then hits. These may not: a signal waits until a branch
     * has been taken, and the others are undone, since their instructions can fault. */
    struct accesses all = accesses_of(in);
    bool has_predicted = simulates(EVENTS_BRANCHES) && (all.traits & TRAIT_BC);
    if (has_predicted && instruction_is_branch(in))
        emit_mark(w, index, MARK_UNSAFE);
    else if (has_predicted && (all.traits & TRAIT_GE))
        emit_mark(w, index, MARK_PREDICTED);
    else if (simulates(EVENTS_CACHE) && counts_each_lane(all.lanes))
        emit_mark(w, index, MARK_LANES);
    else
        emit_mark(w, index, 0);
    if (names_data())
        w->mark->flags |= data_probes_mark(in, &all);
}

void probes_undo(struct thread *t, const struct code_cache_position *stop) {
    if (!stop->is_at_mark)
        return;
    if (stop->flags & MARK_PREDICTED)
        undo_branch_probe(t, stop->fragment, stop->index);
    if (stop->flags & MARK_LANES)
        undo_lanes_probe(t);
    undo_data_probes(t, stop->flags);
}
