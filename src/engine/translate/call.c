/* Calls. Each arc has code of its own on both sides. The call only fills a frame. A return jumps to
 * the top frame's landing, which checks that it is the return it expects, and then counts the call
 * and its cost. */
#include "engine/translate/writer.h"

#include "engine/count/calls.h"
#include "engine/count/pinned.h"

/* The innermost func of this function that the writer is in, or NULL. */
static const struct translated_func *open_on_path(const struct writer *w,
                                                  const struct code_symbol *symbol) {
    const struct translated_func *func = w->func;
    for (const struct fold *fold = w->fragment->fold; fold && func->symbol != symbol;
         fold = fold->outer)
        func = fold->call.caller;
    return func->symbol == symbol ? func : NULL;
}

struct translated_func *emit_choose_func(struct writer *w, struct code_symbol *callee,
                                         uint64_t target) {
    if (callee == w->func->symbol && engine.config.skips_direct_recursion)
        return w->func->general;
    const struct translated_func *open = open_on_path(w, callee);
    if (open && callee->active_id)
        return symbol_func(callee, MIN(open->depth + 1, callee->last_depth));
    struct translated_func *func = pinned_next_func(w->fragment->root->func, callee);
    if (func)
        return func;
    func = calls_next_func(w->thread, callee);
    if (callee->active_id)
        arch_emit_guard(w, func, target);
    return func;
}

/* The arc also counts the path that ends at `fragment`, unless that is NULL. With `onward`, the way
 * into the callee is a jump that is yet to be aimed. */
static void emit_both_sides(struct writer *w, const struct call *call, uint64_t target,
                            const struct fragment *fragment, uint8_t **onward) {
    struct arc *arc = code_cache_alloc_note(sizeof *arc);
    struct record_arc record = arc_number(arc, call);
    if (counter_is_by_context(arc->counter) && !arc->pinned_entry)
        arc->key.slot = contexts_take_slot(call->caller, call->site);
    uint8_t *opening = arch_emit_open_frame(w, arc, target);
    if (call_is_to_allocator(call) && target == call->callee->symbol->start)
        arch_emit_allocator_entry(w);
    if (onward)
        *onward = arch_emit_patchable_jump(w->e, w->e->at);
    else
        (call->callee->depth || call_is_to_itself(call) ? emit_go_round : emit_goto_root)(
            w, call->callee, target, false);
    record.landing = (uint32_t)(uintptr_t)arch_emit_landing(w, arc, opening);
    record.fragment = fragment ? fragment->id : 0;
    record.executed = w->executed;
    arc_announce(&record);
    if (fragment)
        heat_add_path(fragment, w->executed, target, arc->counter);
}

/* The path has been counted, and `outer` is the folded call that made this one, or NULL. Returns
 * the func that it enters. If more calls are to follow, their code comes next. */
static struct translated_func *emit_late_call(struct writer *w, struct call call,
                                              const struct fold *outer, uint64_t target,
                                              bool is_last) {
    if (outer) {
        call.caller = emit_late_call(w, outer->call, outer->outer, target, false);
        arch_emit_late_sp(w, outer->depth);
    }
    call.callee = pinned_callee(call.caller, call.site, call.callee);
    uint8_t *onward = NULL;
    emit_both_sides(w, &call, target, NULL, is_last ? NULL : &onward);
    if (call.return_pc)
        emit_goto_root(w, call.caller, call.return_pc, false);
    if (onward)
        arch_patch(onward, w->e->at);
    return call.callee;
}

void emit_late_calls(struct writer *w, const struct fold *fold, uint64_t target) {
    arch_emit_mode(w, 0);
    emit_late_call(w, fold->call, fold->outer, target, true);
}

void emit_call_to(struct writer *w, struct translated_func *func, uint64_t target) {
    arch_emit_mode(w, 0);
    struct call call = fragment_call(w->fragment, w->executed);
    call.callee = func;
    if (w->fragment->fold) {
        arch_emit_count(w, 0, NULL);
        emit_late_call(w, call, w->fragment->fold, target, true);
        return;
    }
    call.callee = pinned_callee(call.caller, call.site, func);
    arch_emit_clocks(w, func->symbol, target);
    emit_both_sides(w, &call, target, w->fragment, NULL);
    if (call.return_pc) /* after a call that never returns, another function may follow */
        emit_goto_root(w, w->func, call.return_pc,
                       is_worth_writing_ahead(w, call.return_pc) &&
                           (w->fragment->stub || span_holds(&w->span, call.return_pc)));
}

void emit_call(struct writer *w, struct code_symbol *callee, uint64_t target) {
    arch_emit_mode(w, 0);
    emit_call_to(w, emit_choose_func(w, callee, target), target);
}
