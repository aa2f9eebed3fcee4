/* Counters, links to those of the current context, and the clocks. */
#include "engine/arch/x86/emit/emit.h"

#include "engine/count/contexts.h"
#include "engine/count/pinned.h"
#include "engine/simulate/paths.h"

static struct x64_mem words_from(int32_t offset, enum gpr index) {
    struct x64_mem memory = x64_gs(offset);
    memory.index = index;
    memory.scale_log2 = 3;
    return memory;
}

struct x64_mem entry_operand(enum gpr reg) {
    return words_from(entries_offset(), reg);
}

/* The key is in `reg`. */
static void emit_link_routine(struct emitter *e, enum gpr reg, uint32_t width) {
    x64_store(e, CPU(missed_link.key), reg);
    x64_store32_immediate(e, CPU(missed_link.width), width);
    if (reg == CLOCK_GPR) {
        x64_load32(e, reg, NEXT_FRAME(scratch));
        x64_store(e, CPU(link), reg);
    }
    x64_jump_through(e, CPU(follow_link));
}

/* The helper wants the top frame in memory, where it is already if the program has r10. */
void emit_link_routines(struct emitter *e) {
    carried.arch.link_for_call = e->at;
    x64_store(e, CPU(frame), FRAME_GPR);
    emit_link_routine(e, CLOCK_GPR, arc_width());
    carried.arch.link_for_counter[false] = e->at;
    x64_store(e, CPU(frame), FRAME_GPR);
    carried.arch.link_for_counter[true] = e->at;
    emit_link_routine(e, RCX, 1);
}

/* Loads the cell or the link into `reg`. Returns the condition under which it is missing. */
static unsigned emit_try_link(struct emitter *e, enum gpr reg, struct x64_mem from,
                              struct entry_key key) {
    if (key_has_cell(key)) {
        x64_load32(e, reg, from);
        x64_load32(
            e, reg,
            x64_offset(entry_operand(reg), (int32_t)(8 * arc_width() + 4 * (key.slot - 1U))));
        x64_test32(e, reg);
        return IF_EQUAL;
    }
    int32_t column = (int32_t)(link_column(key) * sizeof(struct context_link));
    x64_load16(e, reg, from);
    x64_load(e, reg, words_from(thread_links_offset() + column, reg));
    x64_compare32(e, reg, from);
    return IF_NOT_EQUAL;
}

static void emit_load_key(struct emitter *e, enum gpr reg, struct entry_key key) {
    uint64_t bits;
    memcpy(&bits, &key, sizeof bits);
    x64_move_immediate(e, reg, bits);
}

void emit_call_link(struct writer *w, const struct arc *arc) {
    w->arch.link_retry = w->e->at;
    unsigned if_missing = emit_try_link(w->e, CLOCK_GPR, FRAME(entry), arc->key);
    w->arch.link_miss = x64_short(w->e, SHORT_IF | if_missing, NULL);
    if (key_has_cell(arc->key))
        x64_store32(w->e, NEXT_FRAME(entry), CLOCK_GPR);
    else
        x64_store(w->e, NEXT_FRAME(scratch), CLOCK_GPR);
}

void emit_call_link_miss(struct writer *w, const struct arc *arc) {
    x64_land(w->e, w->arch.link_miss);
    emit_load_key(w->e, CLOCK_GPR, arc->key);
    x64_store32_immediate(w->e, NEXT_FRAME(scratch), (uint32_t)low_address(w->arch.link_retry));
    x64_jump(w->e, carried.arch.link_for_call);
}

struct x64_mem emit_counter(struct writer *w, counter_id counter) {
    if (!counter_is_by_context(counter))
        return x64_gs((int32_t)(THREAD_COUNTERS + 8 * (uint64_t)counter.bits));
    struct emitter *e = w->e;
    bool lacks_frame = w->mode & MODE_GUEST_R10;
    struct x64_mem from = FRAME(entry);
    if (lacks_frame) {
        x64_load(e, RCX, CPU(frame));
        x64_load32(e, RCX, x64_at(RCX, offsetof(struct frame, entry)));
        x64_store32(e, from = CPU(arch.saved_rdx), RCX);
    }
    const uint8_t *retry = e->at;
    struct entry_key key = path_counter_key(w, counter);
    x64_jump_if(e, emit_try_link(e, RCX, from, key), stub_code.at);
    emit_load_key(&stub_code, RCX, key);
    x64_store_immediate(&stub_code, CPU(link), low_address(retry));
    x64_jump(&stub_code, carried.arch.link_for_counter[lacks_frame]);
    if (!key_has_cell(key))
        x64_shift_right(e, RCX, 32);
    return entry_operand(RCX);
}

void emit_add_keeping_flags(struct emitter *e, struct x64_mem sum, int32_t amount,
                            enum gpr scratch) {
    x64_load(e, scratch, sum);
    x64_lea(e, scratch, x64_at(scratch, amount));
    x64_store(e, sum, scratch);
}

void emit_increment(struct writer *w, counter_id counter, enum dead_flags dead,
                    enum scratch scratch) {
    struct emitter *e = w->e;
    counter = pinned_add_counter(w->fragment->root->func, counter);
    bool has_link = counter_is_by_context(counter), holds_flags = has_link && dead != FLAGS_DEAD;
    bool spills_rcx = scratch == RCX_IS_LIVE && (has_link || dead == FLAGS_LIVE);
    if (spills_rcx)
        x64_store(e, CPU(arch.spill),
                  RCX); /* not push: the program may have data in its red zone */
    if (holds_flags)
        emit_hold_flags(e);
    if (has_link || dead != FLAGS_LIVE)
        x64_increment(e, emit_counter(w, counter));
    else
        emit_add_keeping_flags(e, emit_counter(w, counter), 1, RCX);
    if (holds_flags)
        emit_release_flags(e);
    if (spills_rcx)
        x64_load(e, RCX, CPU(arch.spill));
}

static void emit_path_totals(struct writer *w, enum dead_flags dead) {
    struct emitter *e = w->e;
    struct total_change changes[EVENT_KINDS];
    size_t count = paths_list_changes(w->fragment, w->executed, changes);
    unsigned borrowed = borrowed_in(w->mode);
    bool spills = count && dead != FLAGS_DEAD && !borrowed;
    if (spills)
        x64_store(e, CPU(arch.borrowed[R11 - R8]), R11);
    for (const struct total_change *change = changes; change < changes + count; change++) {
        if (dead == FLAGS_DEAD)
            x64_add_immediate(e, x64_gs(change->offset), change->amount);
        else
            emit_add_keeping_flags(e, x64_gs(change->offset), change->amount,
                                   borrowed ? __builtin_ctz(borrowed) : R11);
    }
    if (spills)
        x64_load(e, R11, CPU(arch.borrowed[R11 - R8]));
}

void emit_clocks(struct writer *w, enum dead_flags dead) {
    int32_t length = (int32_t)(w->fragment->before + w->executed);
    if (w->fragment->path)
        emit_path_totals(w, dead);
    if (!(w->mode & MODE_GUEST_R11)) {
        x64_lea(w->e, CLOCK_GPR, x64_at(CLOCK_GPR, length));
    } else if (dead == FLAGS_DEAD) {
        x64_add_immediate(w->e, CPU(clock), length);
    } else {
        x64_store(w->e, CPU(arch.guest_r11), CLOCK_GPR);
        emit_add_keeping_flags(w->e, CPU(clock), length, CLOCK_GPR);
        x64_load(w->e, CLOCK_GPR, CPU(arch.guest_r11));
    }
}

void arch_emit_count(struct writer *w, uint64_t target, const struct located_span *span) {
    enum dead_flags dead = span ? dead_flags_at(span, target) : FLAGS_LIVE;
    emit_increment(w, path_counter(w, w->executed, target), dead, RCX_IS_LIVE);
    emit_clocks(w, dead);
}

void arch_emit_clocks(struct writer *w, struct code_symbol *callee, uint64_t target) {
    emit_clocks(w, w->fragment->path ? dead_flags_in(callee, target) : FLAGS_LIVE);
}
