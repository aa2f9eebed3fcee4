/* Calls to small leaf functions are folded into the caller's path: the callee's code follows in
 * line, and then the code after the call. Such a call has no frame and no counter, since its count
 * and its cost follow from the path's. A thread that stops inside one gets its frame then. */
#include "engine/x86/writer.h"

#include "engine/calls.h"
#include "engine/channel.h"

enum { MAX_PATH_BEFORE_FOLD = 200 };

bool fold_call(struct writer *w, struct function *callee, uint64_t target) {
    const struct fragment *fragment = w->fragment;
    uint32_t before = fragment->before + w->executed;
    if (callee->shape < SHAPE_SMALL || target != callee->start || has_contexts() ||
        fragment->path || fragment->is_checked || before > MAX_PATH_BEFORE_FOLD)
        return false;
    struct call call = fragment_call(fragment, w->executed);
    call.callee = callee->outermost;
    /* The callee's code may have been replaced since its shape was taken. */
    struct spot after = code_map_locate(call.return_pc);
    if (!after.is_executable || after.is_checked || code_map_locate(target).is_checked ||
        spot_starts_function(&after, call.return_pc))
        return false;
    struct fold *fold = cache_alloc_note(sizeof *fold);
    *fold = (struct fold){call, before};
    w->variant = call.callee;
    follow_in_line(w, target, NULL);
    w->next_fold = fold;
    return true;
}

static void emit_check_return_address(struct writer *w, uint64_t return_pc) {
    struct emitter *e = w->e;
    w->mark->spilled = RCX;
    x64_store(e, CPU(spill), RCX);
    x64_load(e, RCX, x64_at(RSP, 0));
    emit_rcx_less(e, return_pc);
    emit_jump_unless_match(e, cache_stubs.at);
    x64_load(e, RCX, CPU(spill));

    struct exit *exit = exit_create(w, EXIT_UNFOLD, 0, sizeof *exit);
    exit->executed--;
    x64_load(&cache_stubs, RCX, CPU(spill));
    exit_stub(exit);
}

void fold_return(struct writer *w) {
    const struct call *call = &w->fragment->fold->call;
    if (call->callee->function->shape != SHAPE_SMALL_AND_PURE)
        emit_check_return_address(w, call->return_pc);
    x64_lea(w->e, RSP, x64_at(RSP, 8));
    w->variant = call->caller;
    follow_in_line(w, call->return_pc, NULL);
}

void fold_announce(const struct fold *fold, const struct fragment *after) {
    struct record_folded_call *record = channel_begin(RECORD_FOLDED_CALL, sizeof *record);
    record->site = fold->call.site;
    record->fragment = after->id;
    record->callee = fold->call.callee->id;
    record->cost = after->before - fold->before;
    channel_commit();
}

void translate_unfold(struct thread *t, const struct fragment *fragment, uint32_t executed) {
    const struct fold *fold = fragment->fold;
    calls_enter(t, &fold->call, frame_above(t->cpu->frame)->sp); /* the call left that there */
    t->cpu->frame->start[0] -= fragment->before + executed - fold->before;
}
