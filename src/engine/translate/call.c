/* Calls. Each arc has code of its own on both sides. The call only fills a frame. A return jumps to
 * the top frame's landing, which checks that it is the return it expects, and then counts the call
 * and its cost. */
#include "engine/translate/writer.h"

#include "engine/count/calls.h"
#include "engine/count/pinned.h"

struct translated_func *emit_choose_func(struct writer *w, struct code_symbol *callee,
                                         uint64_t target) {
    if (callee == w->func->symbol && engine.config.skips_direct_recursion)
        return w->func->general;
    if (callee == w->func->symbol && callee->active_id)
        return symbol_func(callee, MIN(w->func->depth + 1, callee->last_depth));
    struct translated_func *func = pinned_next_func(w->func, callee);
    if (func)
        return func;
    func = calls_next_func(w->thread, callee);
    if (callee->active_id)
        arch_emit_guard(w, func, target);
    return func;
}

/* The arc also counts the path that ends at `fragment`, unless that is NULL. */
static void emit_both_sides(struct writer *w, const struct call *call, uint64_t target,
                            const struct fragment *fragment) {
    struct arc *arc = code_cache_alloc_note(sizeof *arc);
    struct record_arc record = arc_number(arc, call);
    if (counter_is_by_context(arc->counter) && !arc->pinned_entry)
        arc->key.slot = contexts_take_slot(call->caller, call->site);
    uint8_t *opening = arch_emit_open_frame(w, arc, target);
    if (call_is_to_allocator(call) && target == call->callee->symbol->start)
        arch_emit_allocator_entry(w);
    (call->callee->depth || call_is_to_itself(call) ? emit_go_round : emit_goto_root)(
        w, call->callee, target, false);
    record.landing = (uint32_t)(uintptr_t)arch_emit_landing(w, arc, opening);
    record.fragment = fragment ? fragment->id : 0;
    record.executed = w->executed;
    arc_announce(&record);
    if (fragment)
        heat_add_path(fragment, w->executed, target, arc->counter);
}

void emit_call(struct writer *w, struct code_symbol *callee, uint64_t target) {
    arch_emit_mode(w, 0);
    struct call call = fragment_call(w->fragment, w->executed);
    call.callee = pinned_callee(call.caller, call.site, emit_choose_func(w, callee, target));
    arch_emit_clocks(w, callee, target);
    emit_both_sides(w, &call, target, w->fragment);
    if (call.return_pc) /* after a call that never returns, another function may follow */
        emit_goto_root(w, w->func, call.return_pc,
                       is_worth_writing_ahead(w, call.return_pc) &&
                           (w->fragment->stub || span_holds(&w->span, call.return_pc)));
}

void emit_late_call(struct writer *w, const struct call *call, uint64_t target) {
    arch_emit_mode(w, 0);
    struct call late = *call;
    late.callee = pinned_callee(call->caller, call->site, call->callee);
    emit_both_sides(w, &late, target, NULL);
    emit_goto_root(w, call->caller, call->return_pc, false);
}
