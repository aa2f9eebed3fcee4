/* The code that shows fetches and accesses to the simulated caches. It sees only to a first-level
 * hit in the plain model, as cache_model.h describes it. All else goes to simulate_site(). */
#include "engine/arch/arm64/simulate/probes.h"

#include "engine/runtime/channel.h"

#define WAYS_OFFSET(side, array)                                                                   \
    (TABLE_OFFSET(caches.first) +                                                                  \
     (int64_t)((side) * sizeof(struct hinted_ways) + offsetof(struct hinted_ways, array)))

/* The translator writes one fragment at a time. */
static struct {
    struct fetched known;
    uint64_t used;     /* with EVENTS_USE: the code before this address has had its use noted */
    bool is_in_pair;   /* the instruction being written */
    bool awaits_probe; /* its address has been noted */
} plan;

/* The site is in ADDRESS_GPR. */
void emit_simulate_routine(struct emitter *e) {
    carried.arch.simulate = e->at;
    a64_store_sized(e, SIMULATION(site), ADDRESS_GPR, 4);
    emit_jump_through(e, CPU(simulate));
}

/* ---- Sites ---- */

static void *create_site(const struct writer *w, uint32_t index, enum site_kind kind, size_t size,
                         enum engine_event miss, uint32_t order) {
    struct probe_site *site = code_cache_alloc_note(size);
    site_describe(site, w->fragment, index, kind, miss, order);
    site->has_clock_in_memory = w->mode & MODE_GUEST_CLOCK;
    site->has_frame_in_memory = w->mode & MODE_GUEST_FRAME;
    return site;
}

static void emit_jump_to_helper(struct emitter *e, const struct probe_site *site) {
    a64_move_immediate(e, ADDRESS_GPR, code_cache_offset(site));
    a64_jump(e, carried.arch.simulate);
}

static void emit_visit(struct writer *w, struct probe_site *site) {
    emit_jump_to_helper(w->e, site);
    site->resume = code_cache_offset(w->e->at);
}

/* ---- Hits ---- */

/* Takes the way in SPARE_GPR. Leaves its line there, and that entry's address in ADDRESS_GPR. */
static void emit_load_line(struct emitter *e, enum side side) {
    emit_table_address(e, ADDRESS_GPR, WAYS_OFFSET(side, lines));
    a64_add(e, ADDRESS_GPR, ADDRESS_GPR, SPARE_GPR, 3);
    a64_load(e, SPARE_GPR, (struct a64_mem){ADDRESS_GPR, 0});
}

/* After that: stamps the way if VALUE_GPR is 0, and otherwise leaves for the site. */
static void emit_stamp_if_hit(struct writer *w, struct probe_site *site) {
    struct emitter *e = w->e;
    const uint8_t *stub = stub_code.at;
    emit_jump_to_helper(&stub_code, site);
    emit_far_branch(e, a64_if_not_zero(VALUE_GPR), stub);

    enum gpr clock = CLOCK_GPR;
    if (site->has_clock_in_memory)
        a64_load(e, clock = VALUE_GPR, CPU(clock));
    a64_add(e, VALUE_GPR, XZR, clock, side_of(site) == SIDE_DATA);
    a64_add_immediate(e, VALUE_GPR, VALUE_GPR, site->stamp);
    int64_t to_stamp = WAYS_OFFSET(SIDE_CODE, stamps) - WAYS_OFFSET(SIDE_CODE, lines);
    a64_store(e, a64_reach(e, ADDRESS_GPR, ADDRESS_GPR, to_stamp, 8), VALUE_GPR);
    site->resume = code_cache_offset(e->at);
}

static void emit_fetch_lookup(struct writer *w, struct probe_site *site, uint64_t line) {
    struct emitter *e = w->e;
    int64_t hint =
        WAYS_OFFSET(SIDE_CODE, hints) + 2 * (int64_t)hint_of(line, engine.config.i1.line);
    a64_load_sized(e, SPARE_GPR, emit_reach_in_view(e, hint, 2), 2);
    emit_load_line(e, SIDE_CODE);
    a64_move_address(e, VALUE_GPR, line);
    a64_subtract(e, VALUE_GPR, VALUE_GPR, SPARE_GPR);
    emit_stamp_if_hit(w, site);
}

/* It hits if the offsets of its first and last bytes from the way's line are both in a line. */
static void emit_access_lookup(struct writer *w, struct probe_site *site) {
    struct emitter *e = w->e;
    uint32_t line = engine.config.d1.line, line_bits = (uint32_t)__builtin_ctz(line);
    a64_load(e, VALUE_GPR, SIMULATION(address));
    a64_keep_bits(e, SPARE_GPR, VALUE_GPR, line_bits, 32 - line_bits);
    a64_move_immediate(e, ADDRESS_GPR, line_multiplier(line, HINT_BITS));
    a64_multiply_low_words(e, SPARE_GPR, SPARE_GPR, ADDRESS_GPR);
    a64_shift_right(e, SPARE_GPR, SPARE_GPR, 32 - HINT_BITS);
    a64_add(e, ADDRESS_GPR, THREAD_GPR, SPARE_GPR, 1);
    a64_load_sized(
        e, SPARE_GPR,
        a64_reach(e, ADDRESS_GPR, ADDRESS_GPR, VIEW_BIAS + WAYS_OFFSET(SIDE_DATA, hints), 2), 2);
    emit_load_line(e, SIDE_DATA);
    a64_subtract(e, VALUE_GPR, VALUE_GPR, SPARE_GPR);
    a64_add_immediate(e, SPARE_GPR, VALUE_GPR, site->size - 1);
    a64_or(e, VALUE_GPR, VALUE_GPR, SPARE_GPR);
    a64_shift_right(e, VALUE_GPR, VALUE_GPR, line_bits);
    emit_stamp_if_hit(w, site);
}

/* ---- Fetches ---- */

/* One probe for each line notes the use of all that runs in it until the next branch. */
static void emit_fetch_with_use(struct writer *w, const struct instruction *in, uint32_t index) {
    uint64_t size = engine.config.i1.line;
    while (plan.used < instruction_end(in)) {
        uint64_t line = align_down(MAX(plan.used, in->pc), size);
        uint32_t count = 1;
        while (index + count < w->fragment->count && in[count - 1].kind == KIND_PLAIN &&
               in[count].pc < line + size)
            count++;
        emit_take(w, MODES_TO_LEAVE);
        struct fetches_site *site =
            create_site(w, index, SITE_CONSTANT, sizeof *site, EVENT_I1MR, 0);
        site_describe_fetches(site, in, count, line);
        emit_visit(w, &site->site);
        plan.used = MIN(instruction_end(in + count - 1), line + size);
    }
}

static void emit_fetch(struct writer *w, const struct instruction *in, uint32_t index) {
    if (simulates(EVENTS_USE)) {
        emit_fetch_with_use(w, in, index);
        return;
    }
    uint64_t size = engine.config.i1.line, first = align_down(in->pc, size);
    bool is_needed = false;
    for (uint64_t line = first; line < instruction_end(in); line += size)
        is_needed |= fetched_add(&plan.known, line) != FETCH_NOTHING;
    if (!is_needed)
        return;
    emit_take(w, MODES_TO_PROBE);
    struct probe_site *site = create_site(w, index, SITE_CONSTANT, sizeof *site, EVENT_I1MR, 0);
    site->address = in->pc;
    site->size = in->length;
    if (instruction_end(in) <= first + size)
        emit_fetch_lookup(w, site, first);
    else
        emit_visit(w, site);
}

/* ---- Accesses ---- */

static bool is_general(unsigned reg) {
    return reg <= A64_ACCESS_SP;
}

/* Puts the program's value of a base or an index in `to`; 0 unless it is a general register. */
static void emit_operand(struct writer *w, enum gpr to, unsigned reg) {
    enum gpr from = is_general(reg) ? emit_read(w, reg, to) : to;
    if (!is_general(reg))
        a64_move_immediate(w->e, to, 0);
    else if (from != to)
        a64_move(w->e, to, from);
}

static void emit_note_address(struct writer *w, const struct instruction *in,
                              struct a64_access access) {
    static const enum a64_extension extensions[] = {
        [A64_INDEX_WHOLE] = A64_UXTX, [A64_INDEX_UXTW] = A64_UXTW, [A64_INDEX_SXTW] = A64_SXTW};
    struct emitter *e = w->e;
    if (access.base == A64_ACCESS_PC)
        a64_move_address(e, VALUE_GPR, in->pc);
    else
        emit_operand(w, VALUE_GPR, access.base);
    if (is_general(access.index))
        a64_add_extended(e, VALUE_GPR, VALUE_GPR, emit_read(w, access.index, ADDRESS_GPR),
                         extensions[access.extension], access.shift);
    a64_add_immediate(e, VALUE_GPR, VALUE_GPR, access.offset);
    unsigned lowest =
        access.kind == A64_ACCESS_ZERO_BLOCK ? (unsigned)__builtin_ctz(access.size) : 0;
    a64_keep_bits(e, VALUE_GPR, VALUE_GPR, lowest,
                  (access.is_base_signed ? ARCH_ADDRESS_BITS : UNTAGGED_BITS) - lowest);
    a64_store(e, SIMULATION(address), VALUE_GPR);
}

static void emit_note_scalable_operands(struct writer *w, uint32_t index,
                                        struct a64_access access) {
    struct emitter *e = w->e;
    emit_mark(w, index, MARK_UNSAFE); /* where SVE is missing, these stores fault in its place */
    emit_operand(w, VALUE_GPR, access.base);
    a64_store(e, SIMULATION(address), VALUE_GPR);
    emit_operand(w, VALUE_GPR, access.index);
    a64_store(e, CPU(arch.index), VALUE_GPR);
    if (access.kind == A64_ACCESS_PLAIN)
        return;
    a64_add_immediate(e, VALUE_GPR, THREAD_GPR, CPU(arch.predicate).offset);
    a64_store_predicate(e, VALUE_GPR, access.predicate);
    if (access.kind != A64_ACCESS_GATHERED)
        return;
    a64_add_immediate(e, VALUE_GPR, THREAD_GPR, CPU(arch.vector).offset);
    a64_store_vector(e, VALUE_GPR, MAX(access.base, access.index) - A64_ACCESS_Z0);
}

static void emit_scalable_probe(struct writer *w, const struct instruction *in, uint32_t index,
                                struct a64_access access) {
    struct scalable_site *site =
        create_site(w, index, SITE_LANES, sizeof *site, access.writes ? EVENT_D1MW : EVENT_D1MR, 0);
    site->word = in->word;
    site->site.is_on_stack = access.base == A64_ACCESS_SP && access.kind != A64_ACCESS_GATHERED;
    site_take_counters(&site->site);
    emit_visit(w, &site->site);
}

/* An atomic change is a read and then a write. */
static void emit_access_probes(struct writer *w, const struct instruction *in, uint32_t index) {
    struct a64_access access = access_of(in);
    emit_take(w, MODES_TO_PROBE);
    if (in->operation == OPERATION_SCALABLE) {
        emit_scalable_probe(w, in, index, access);
        return;
    }
    for (uint32_t is_write = !access.reads; is_write <= access.writes; is_write++) {
        struct probe_site *site = create_site(w, index, SITE_HINTED, sizeof *site,
                                              is_write ? EVENT_D1MW : EVENT_D1MR, is_write);
        site->size = access.size;
        site->is_on_stack = access.base == A64_ACCESS_SP;
        if (site_notes_use(site) || site_writes_through(site) || names_data())
            emit_visit(w, site);
        else
            emit_access_lookup(w, site);
    }
}

/* ---- Instructions ---- */

/* Loads and stores of SME's matrices, and of several vectors at once. */
static bool is_matrix_access(const struct instruction *in) {
    return in->word >> 25 == 0x70 || in->word >> 25 == 0x50;
}

static void warn_of_unfollowed(const struct instruction *in, bool is_copy) {
    static bool has_warned[2];
    if (has_warned[is_copy])
        return;
    has_warned[is_copy] = true;
    char sentence[256];
    text_format(
        sentence, sizeof sentence,
        "The instruction at 0x%lx %s. The accesses of such instructions are neither counted "
        "nor shown to the caches.",
        in->pc, is_copy ? "copies or fills memory (MOPS)" : "is a load or a store of SME");
    channel_warn(sentence);
}

static uint8_t emit_cache_probes_before(struct writer *w, const struct instruction *in,
                                        uint32_t index) {
    struct a64_access access = access_of(in);
    if (!stage_of(in)) /* nothing should come between the stages of a copy */
        emit_fetch(w, in, index);
    if (access.kind == A64_ACCESS_OPEN_ENDED || is_matrix_access(in))
        warn_of_unfollowed(in, access.kind == A64_ACCESS_OPEN_ENDED);
    if (access.kind == A64_ACCESS_NONE || access.kind == A64_ACCESS_OPEN_ENDED)
        return 0;
    emit_take(w, MODES_TO_COUNT);
    if (in->operation == OPERATION_SCALABLE)
        emit_note_scalable_operands(w, index, access);
    else
        emit_note_address(w, in, access);
    plan.awaits_probe = in->kind != KIND_LOAD_EXCLUSIVE;
    if (plan.awaits_probe)
        return 0;
    emit_access_probes(w, in, index);
    return access.base == A64_ACCESS_SP ? 0 : MARK_COUNTED_DATUM;
}

void probes_start(const struct writer *w) {
    plan.used = 0;
    plan.known = paths_fetched_before(w->fragment);
    if (w->mode & MODE_EXCLUSIVE) /* the pair's fetches have had no probes */
        plan.known = (struct fetched){0};
}

uint8_t emit_probes_before(struct writer *w, const struct instruction *in, uint32_t index) {
    plan.is_in_pair = arch_must_follow_in_line(w, in->pc);
    plan.awaits_probe = false;
    if (plan.is_in_pair)
        return 0;
    uint8_t flags = simulates(EVENTS_CACHE) ? emit_cache_probes_before(w, in, index) : 0;
    if (!instruction_is_branch(in) || !simulates(EVENTS_BRANCHES))
        return flags;
    emit_branch_probe(w, in, index);
    return MARK_UNSAFE; /* it must not be predicted twice */
}

bool probes_come_after(const struct instruction *in) {
    return plan.awaits_probe || (plan.is_in_pair && in->operation == OPERATION_STORE_EXCLUSIVE &&
                                 simulates(EVENTS_CACHE));
}

void emit_probes_after(struct writer *w, const struct instruction *in, uint32_t index) {
    if (plan.is_in_pair) {
        emit_fetch(w, in, index);
        emit_take(w, MODES_TO_COUNT);
        emit_note_address(w, in, access_of(in)); /* its result cannot be in its base */
    }
    emit_access_probes(w, in, index);
}
