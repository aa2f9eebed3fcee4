/* Counters, links to those of the current context, and the clocks. */
#include "engine/arch/arm64/emit/emit.h"

#include "engine/count/contexts.h"
#include "engine/count/pinned.h"
#include "engine/simulate/paths.h"

struct a64_mem emit_entry_operand(struct emitter *e, enum gpr entry) {
    a64_load(e, ADDRESS_GPR, CPU(arch.entries));
    a64_add(e, ADDRESS_GPR, ADDRESS_GPR, entry, 3);
    return (struct a64_mem){ADDRESS_GPR, 0};
}

struct a64_mem emit_fixed_entry_operand(struct emitter *e, uint32_t entry) {
    if (entry >= 1 << 21)
        return a64_reach_words(e, ADDRESS_GPR, THREAD_GPR,
                               VIEW_BIAS + entries_offset() + 8 * (int64_t)entry);
    a64_load(e, ADDRESS_GPR, CPU(arch.entries));
    return a64_reach_words(e, ADDRESS_GPR, ADDRESS_GPR, 8 * (int64_t)entry);
}

/* The key is in VALUE_GPR, and ADDRESS_GPR tells where to try again. The helper wants the top frame
 * in memory, where it is already if the program has its register. */
static const uint8_t *emit_link_routine(struct emitter *e, uint32_t width, bool lacks_frame) {
    const uint8_t *routine = e->at;
    if (!lacks_frame)
        a64_store(e, CPU(frame), FRAME_GPR);
    a64_store(e, CPU(link), ADDRESS_GPR);
    a64_store(e, CPU(missed_link.key), VALUE_GPR);
    a64_move_immediate(e, VALUE_GPR, width);
    a64_store_sized(e, CPU(missed_link.width), VALUE_GPR, 4);
    emit_jump_through(e, CPU(follow_link));
    return routine;
}

void emit_link_routines(struct emitter *e) {
    carried.arch.link_for_call = emit_link_routine(e, arc_width(), false);
    for (int lacks_frame = 0; lacks_frame < 2; lacks_frame++)
        carried.arch.link_for_counter[lacks_frame] = emit_link_routine(e, 1, lacks_frame);
}

static void emit_load_top_entry(struct writer *w) {
    struct a64_mem entry = FRAME(entry);
    if (w->mode & MODE_GUEST_FRAME)
        a64_load(w->e, entry.base = VALUE_GPR, CPU(frame));
    a64_load_sized(w->e, VALUE_GPR, entry, 4);
}

/* Goes from the top frame's entry to the key's, which it leaves in VALUE_GPR. */
static void emit_follow_link(struct writer *w, struct entry_key key, const uint8_t *routine) {
    struct emitter *e = w->e;
    const uint8_t *miss = stub_code.at;
    uint64_t bits;
    memcpy(&bits, &key, sizeof bits);
    a64_move_immediate(&stub_code, VALUE_GPR, bits);
    a64_move_immediate(&stub_code, ADDRESS_GPR, (uint64_t)e->at);
    a64_jump(&stub_code, routine);

    emit_load_top_entry(w);
    if (key_has_cell(key)) {
        int32_t cell = (int32_t)(8 * arc_width() + 4 * (key.slot - 1U));
        a64_load_sized(e, VALUE_GPR, a64_offset(emit_entry_operand(e, VALUE_GPR), cell), 4);
        emit_far_branch(e, a64_if_zero(VALUE_GPR), miss);
        return;
    }
    _Static_assert(LINK_ROWS == 1 << 16, "a row is the low half of an entry");
    a64_load(e, ADDRESS_GPR, CPU(arch.links));
    a64_add_low_half(e, ADDRESS_GPR, ADDRESS_GPR, VALUE_GPR, 3);
    a64_load(e, ADDRESS_GPR,
             a64_reach_words(e, ADDRESS_GPR, ADDRESS_GPR,
                             link_column(key) * (int64_t)sizeof(struct context_link)));
    a64_subtract(e, VALUE_GPR, ADDRESS_GPR, VALUE_GPR);
    emit_far_branch(e, a64_if_low_word_not_zero(VALUE_GPR), miss);
    a64_shift_right(e, VALUE_GPR, ADDRESS_GPR, 32);
}

void emit_call_link(struct writer *w, const struct arc *arc) {
    emit_follow_link(w, arc->key, carried.arch.link_for_call);
}

struct a64_mem emit_counter(struct writer *w, counter_id counter) {
    if (counter_is_by_context(counter)) {
        struct entry_key key = path_counter_key(w, counter);
        emit_follow_link(w, key, carried.arch.link_for_counter[(w->mode & MODE_GUEST_FRAME) != 0]);
        return emit_entry_operand(w->e, VALUE_GPR);
    }
    if (counter.bits >= engine.room.counters)
        return emit_fixed_entry_operand(w->e, counter.bits - (uint32_t)engine.room.counters);
    return a64_reach_words(w->e, ADDRESS_GPR, THREAD_GPR,
                           VIEW_BIAS + (int64_t)THREAD_COUNTERS + 8 * (int64_t)counter.bits);
}

void emit_add(struct emitter *e, struct a64_mem sum, int32_t amount) {
    a64_load(e, VALUE_GPR, sum);
    a64_add_immediate(e, VALUE_GPR, VALUE_GPR, amount);
    a64_store(e, sum, VALUE_GPR);
}

void emit_increment(struct writer *w, counter_id counter) {
    emit_add(w->e, emit_counter(w, pinned_add_counter(w->fragment->root->func, counter)), 1);
}

void emit_clocks(struct writer *w) {
    struct total_change changes[EVENT_KINDS];
    size_t count = w->fragment->path ? paths_list_changes(w->fragment, w->executed, changes) : 0;
    for (const struct total_change *change = changes; change < changes + count; change++)
        emit_add(w->e, VIEW(change->offset), change->amount);
    int32_t length = (int32_t)(w->fragment->before + w->executed);
    if (w->mode & MODE_GUEST_CLOCK)
        emit_add(w->e, CPU(clock), length);
    else
        a64_add_immediate(w->e, CLOCK_GPR, CLOCK_GPR, length);
}

void arch_emit_count(struct writer *w, uint64_t target, const struct located_span *span) {
    (void)span;
    emit_take(w, MODES_TO_COUNT | MODE_EXCLUSIVE);
    emit_increment(w, path_counter(w, w->executed, target));
    emit_clocks(w);
}

void arch_emit_clocks(struct writer *w, struct code_symbol *callee, uint64_t target) {
    (void)callee, (void)target;
    emit_clocks(w);
}
