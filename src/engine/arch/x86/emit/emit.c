/* Pieces that translated code is made of: exits, counters, the clock, comparisons. */
#include "engine/translate/writer.h"

#include "engine/arch/x86/cpu_features.h"
#include "engine/arch/x86/simulate/simulate.h"
#include "engine/count/counters.h"

CARRIED struct routines routines;

static struct x64_mem counter_numbered_by(enum gpr reg, size_t offset) {
    struct x64_mem memory = x64_gs((int32_t)(THREAD_COUNTERS + offset));
    memory.index = reg;
    memory.scale_log2 = 3;
    return memory;
}

static struct x64_mem chunk_field(uint32_t chunk) {
    return counter_numbered_by(RCX, offsetof(struct context_node, chunks) + 4 * chunk);
}

/* Gives the current context this chunk, and goes on at cpu->link with its number in rcx. */
static const uint8_t *emit_add_chunk(struct emitter *e, uint32_t chunk) {
    const uint8_t *start = e->at;
    x64_store(e, CPU(saved_rax), RAX);
    x64_load32(e, RAX, CPU(next_counter));
    x64_lea32(e, RCX, x64_at(RAX, CONTEXT_FIRST_CHUNK << chunk));
    x64_store32(e, CPU(next_counter), RCX);
    x64_load32(e, RCX, CPU(context));
    x64_store32(e, chunk_field(chunk), RAX);
    x64_move32(e, RCX, RAX);
    x64_load(e, RAX, CPU(saved_rax));
    x64_jump_through(e, CPU(link));
    return start;
}

void emit_routines(void) {
    struct emitter *e = &main_code;
    struct exit *miss = code_cache_alloc_note(sizeof *miss);
    miss->kind = EXIT_RETURN;

    usually_borrowed =
        simulates(EVENTS_CACHE | EVENTS_BRANCHES | EVENTS_BUS) ? 1 << R8 | 1 << R9 : 0;
    routines.return_miss = e->at; /* the slow landing */
    x64_store_immediate(e, CPU(exit), (int32_t)cache_address(miss));
    routines.enter = e->at;
    x64_jump_through(e, CPU(enter));
    routines.simulate = emit_simulate_routine(e);
    emit_totals_routines(e);
    for (uint32_t chunk = 1; has_contexts() && chunk < CONTEXT_CHUNKS; chunk++)
        routines.add_chunk[chunk] = emit_add_chunk(e, chunk);
}

void emit_mark(struct writer *w, uint32_t index, uint8_t flags) {
    w->mark = code_cache_add_mark((struct mark){cache_address(w->e->at), cache_address(w->fragment),
                                                (uint8_t)index, 0, (uint8_t)w->mode,
                                                flags | w->mark_flags, NO_GPR});
}

static void emit_swap(struct emitter *e, enum gpr reg, bool to_guest, struct x64_mem ours,
                      struct x64_mem guests) {
    x64_store(e, to_guest ? ours : guests, reg);
    x64_load(e, reg, to_guest ? guests : ours);
}

static void emit_borrowing(struct writer *w, unsigned mode) {
    for (unsigned left = registers_of_mode(mode ^ w->mode); left; left &= left - 1) {
        enum gpr reg = __builtin_ctz(left);
        struct x64_mem copy = x64_offset(CPU(simulation.borrowed), 8 * (int32_t)(reg - R8));
        if (!(borrowed_in(mode) >> reg & 1))
            x64_load(w->e, reg, copy);
        else if (!(w->copied >> reg & 1))
            x64_store(w->e, copy, reg);
        w->copied |= 1U << reg;
    }
}

void emit_mode(struct writer *w, unsigned mode) {
    emit_borrowing(w, mode);
    if ((mode ^ w->mode) & MODE_GUEST_R10)
        emit_swap(w->e, FRAME_GPR, mode & MODE_GUEST_R10, CPU(frame), CPU(guest_r10));
    if ((mode ^ w->mode) & MODE_GUEST_R11)
        emit_swap(w->e, CLOCK_GPR, mode & MODE_GUEST_R11, CPU(clock), CPU(guest_r11));
    w->mode = mode;
}

struct exit *exit_create(const struct writer *w, enum exit_kind kind, uint64_t target,
                         size_t size) {
    struct exit *exit = code_cache_alloc_note(size);
    exit->fragment = w->fragment;
    exit->target = target;
    exit->kind = (uint8_t)kind;
    exit->executed = (uint8_t)w->executed;
    exit->mode = (uint8_t)w->mode;
    return exit;
}

static void emit_leave(struct emitter *e, const struct exit *exit) {
    x64_store32_immediate(e, CPU(exit), cache_address(exit));
    x64_jump(e, routines.enter);
}

const uint8_t *exit_stub(const struct exit *exit) {
    const uint8_t *stub = stub_code.at;
    emit_leave(&stub_code, exit);
    return stub;
}

struct exit *emit_exit(struct writer *w, unsigned condition, enum exit_kind kind, uint64_t target) {
    struct exit *exit = exit_create(w, kind, target, sizeof *exit);
    x64_keep_in_line(w->e, condition == ALWAYS ? 1 : 2, 4);
    exit->patch =
        cache_address(condition == ALWAYS ? x64_jump(w->e, exit_stub(exit))
                                          : x64_jump_if(w->e, condition, exit_stub(exit)));
    return exit;
}

void emit_counted_exit(struct writer *w, enum exit_kind kind, uint64_t target) {
    if (w->fragment->before + w->executed > 0)
        emit_count(w, target, FLAGS_LIVE);
    emit_leave(w->e, exit_create(w, kind, target, sizeof(struct exit)));
}

void emit_save_flags(struct emitter *e) {
    x64_store(e, CPU(spill_rax), RAX);
    x64_flags_to_ax(e);
    x64_store(e, CPU(saved_flags), RAX);
}

void emit_restore_flags(struct emitter *e) {
    x64_load(e, RAX, CPU(saved_flags));
    x64_flags_from_ax(e);
    x64_load(e, RAX, CPU(spill_rax));
}

struct x64_mem emit_counter(struct emitter *e, uint32_t counter) {
    if (has_contexts())
        x64_load32(e, RCX, CPU(context));
    return emit_counter_of_rcx(e, counter);
}

struct x64_mem emit_used_counter_of_rcx(struct emitter *e, uint32_t counter) {
    if (!has_contexts())
        return x64_gs((int32_t)(THREAD_COUNTERS + 8 * counter));
    uint32_t chunk = chunk_of_counter(counter);
    if (chunk == 0)
        return counter_numbered_by(RCX, 8 * (CONTEXT_NODE_COUNTERS + counter));
    x64_load32(e, RCX, chunk_field(chunk));
    return counter_numbered_by(RCX, 8 * (counter - chunk_first_counter(chunk)));
}

struct x64_mem emit_counter_of_rcx(struct emitter *e, uint32_t counter) {
    struct x64_mem operand = emit_used_counter_of_rcx(e, counter);
    if (has_contexts() && chunk_of_counter(counter) != 0) {
        x64_short(e, SHORT_IF_RCX_ZERO, e->at + 2 + 3);
        x64_hidden_jump(e, stub_code.at);
        x64_store_immediate(&stub_code, CPU(link), (int32_t)cache_address(e->at));
        x64_jump(&stub_code, routines.add_chunk[chunk_of_counter(counter)]);
    }
    return operand;
}

void emit_add_keeping_flags(struct emitter *e, struct x64_mem sum, int32_t amount,
                            enum gpr scratch) {
    x64_load(e, scratch, sum);
    x64_lea(e, scratch, x64_at(scratch, amount));
    x64_store(e, sum, scratch);
}

void emit_increment(struct emitter *e, uint32_t counter, enum dead_flags dead,
                    enum scratch scratch) {
    bool spills_rcx = scratch == RCX_IS_LIVE && (has_contexts() || dead == FLAGS_LIVE);
    if (spills_rcx)
        x64_store(e, CPU(spill), RCX); /* not push: the program may have data in its red zone */
    struct x64_mem operand = emit_counter(e, counter);
    if (dead != FLAGS_LIVE) {
        x64_increment(e, operand);
    } else if (!has_contexts()) {
        emit_add_keeping_flags(e, operand, 1, RCX);
    } else {
        x64_store(e, CPU(saved_rdx), RDX); /* not rax: at a return, the caller is waiting for it */
        emit_add_keeping_flags(e, operand, 1, RDX);
        x64_load(e, RDX, CPU(saved_rdx));
    }
    if (spills_rcx)
        x64_load(e, RCX, CPU(spill));
}

void emit_clock(struct writer *w, enum dead_flags dead) {
    int32_t length = (int32_t)(w->fragment->before + w->executed);
    if (w->fragment->path)
        emit_path_totals(w, dead);
    if (!(w->mode & MODE_GUEST_R11)) {
        x64_lea(w->e, CLOCK_GPR, x64_at(CLOCK_GPR, length));
    } else if (dead == FLAGS_DEAD) {
        x64_add_immediate(w->e, CPU(clock), length);
    } else {
        x64_store(w->e, CPU(guest_r11), CLOCK_GPR);
        emit_add_keeping_flags(w->e, CPU(clock), length, CLOCK_GPR);
        x64_load(w->e, CLOCK_GPR, CPU(guest_r11));
    }
}

uint32_t path_counter(const struct writer *w, uint32_t executed, uint64_t target) {
    uint32_t counter = counters_add_exit(w->fragment, executed, target);
    heat_add_leaf(w->fragment, executed, target, counter);
    return counter;
}

void emit_count(struct writer *w, uint64_t target, enum dead_flags dead) {
    emit_increment(w->e, path_counter(w, w->executed, target), dead, RCX_IS_LIVE);
    emit_clock(w, dead);
}

static void emit_rcx_add(struct emitter *e, int64_t amount) {
    do {
        int32_t step = (int32_t)MAX(MIN(amount, INT32_MAX), INT32_MIN);
        x64_lea(e, RCX, x64_at(RCX, step));
        amount -= step;
    } while (amount);
}

/* `loop` falls through on a match, which saves a taken branch, but only AMD's is quick. */
int emit_rcx_match(void) {
    return cpu_features.has_quick_loop;
}

/* lea takes 32 bits at a time, so bswap brings the upper half down. */
static int64_t upper_part(uint64_t value) {
    return (int64_t)__builtin_bswap64(value - (uint64_t)(int32_t)value);
}

void emit_rcx_less(struct emitter *e, uint64_t value) {
    if (upper_part(value)) {
        emit_rcx_add(e, -(int64_t)(int32_t)value);
        x64_swap_bytes(e, RCX);
    }
    emit_rcx_add(e, emit_rcx_match() - (upper_part(value) ? upper_part(value) : (int32_t)value));
}

void emit_rcx_plus(struct emitter *e, uint64_t value) {
    if (upper_part(value)) {
        emit_rcx_add(e, upper_part(value));
        x64_swap_bytes(e, RCX);
    }
    emit_rcx_add(e, (int32_t)value);
}

void emit_short_unless_match(struct emitter *e, const uint8_t *near) {
    if (!cpu_features.has_quick_loop)
        x64_short(e, SHORT_IF_RCX_ZERO, e->at + 2 + 2);
    x64_short(e, cpu_features.has_quick_loop ? SHORT_LOOP : SHORT_JUMP, near);
}

void emit_jump_unless_match(struct emitter *e, const uint8_t *far) {
    if (cpu_features.has_quick_loop) {
        x64_short(e, SHORT_LOOP, e->at + 2 + 3);
        x64_hidden_jump(e, far);
    } else {
        x64_short(e, SHORT_IF_RCX_ZERO, e->at + 2 + 5);
        x64_jump(e, far);
    }
}
