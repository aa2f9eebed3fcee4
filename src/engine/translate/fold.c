/* A short call is folded into the caller's path: the callee's code follows in line, and then the
 * code after the call. It has no frame and no counter, since its count and its cost follow from the
 * path's. Small leaves always fold. So does a hot call whose usual way through the callee is short
 * and calls nothing; any other way gets the frame late, and goes on in the callee's own code. */
#include "engine/translate/writer.h"

#include "engine/count/calls.h"
#include "engine/runtime/channel.h"

enum { MAX_PATH_BEFORE_FOLD = 200, MAX_FOLDED_PATH = 72, MAX_FOLDED_FRAGMENTS = 10 };

bool fold_takes(const struct located_span *span, const struct instruction *in) {
    bool goes_on = span_holds(span, instruction_end(in));
    switch (in->kind) {
    case KIND_PLAIN:
        return goes_on && !arch_loads_sp(in);
    case KIND_BRANCH: /* one that leaves the function runs twice, which a predictor would notice */
        return goes_on && (span_holds(span, in->address) || !simulates(EVENTS_BRANCHES));
    case KIND_JUMP:
        return span_holds(span, in->address);
    default:
        return in->kind == KIND_RETURN;
    }
}

static bool usually_returns_within(const struct located_span *span, uint64_t pc, int instructions) {
    struct instruction in;
    while (instructions-- > 0 && span_holds(span, pc) && heat_at(pc) != HEAT_UNKNOWN) {
        arch_decode(&in, pc, span->fetch_end - pc);
        if (!fold_takes(span, &in) || in.kind == KIND_RETURN)
            return in.kind == KIND_RETURN;
        bool jumps = in.kind == KIND_JUMP || (in.kind == KIND_BRANCH && heat_at(pc) == HEAT_JUMPS);
        pc = jumps ? in.address : instruction_end(&in);
    }
    return false;
}

static bool is_small(const struct code_symbol *callee, uint64_t target) {
    return callee->shape >= SHAPE_SMALL && target == callee->start;
}

static void go_on(struct writer *w, struct fold *fold, uint64_t target) {
    fold->fragments++;
    follow_in_line(w, target, NULL);
    w->next_fold = fold;
}

bool fold_call(struct writer *w, const struct located_span *span, struct code_symbol *callee,
               uint64_t target) {
    const struct fragment *fragment = w->fragment;
    uint32_t before = fragment->before + w->executed;
    if (engine.config.dump_every_blocks || fragment->is_checked || span->is_checked ||
        before > MAX_PATH_BEFORE_FOLD || is_allocator(callee->allocator))
        return false;
    struct call call = fragment_call(fragment, w->executed);
    if (!is_small(callee, target) &&
        !(heat_is_high(call.site) && usually_returns_within(span, target, MAX_FOLDED_PATH)))
        return false;
    struct located_span after = code_map_locate(call.return_pc);
    if (!after.is_executable || after.is_checked || span_starts_function(&after, call.return_pc))
        return false;
    w->func = call.callee = emit_choose_func(w, callee, target);
    struct fold *fold = code_cache_alloc_note(sizeof *fold);
    *fold = (struct fold){call, before, .is_whole = is_small(callee, target)};
    go_on(w, fold, target);
    return true;
}

void fold_edge(struct writer *w, uint64_t target) {
    const struct fragment *fragment = w->fragment;
    struct fold *fold = fragment->fold;
    int left = MAX_FOLDED_PATH - (int)(fragment->before + w->executed - fold->before);
    if (fold->is_whole || (fold->fragments < MAX_FOLDED_FRAGMENTS &&
                           usually_returns_within(&w->span, target, left))) {
        go_on(w, fold, target);
        return;
    }
    if (!span_holds(&w->span, target)) /* the callee's own code is to take this branch */
        target = fragment_address(fragment, --w->executed);
    arch_emit_count(w, target, NULL);
    emit_late_call(w, &fold->call, target);
}

void fold_return(struct writer *w) {
    const struct fold *fold = w->fragment->fold;
    arch_emit_folded_return(w, fold->call.return_pc, w->fragment->may_return_elsewhere);
    w->func = fold->call.caller;
    follow_in_line(w, fold->call.return_pc, NULL);
}

void fold_announce(const struct fragment *fragment) {
    const struct fold *fold = fragment->fold;
    struct record_fold *record = channel_begin(RECORD_FOLD, sizeof *record);
    record->site = fold ? fold->call.site : 0;
    record->caller = fold ? fold->call.caller->id : 0;
    channel_commit();
}

void translate_unfold(struct thread *t, const struct fragment *fragment) {
    if (fragment->fold) /* the call left the stack pointer in the next frame */
        calls_enter(t, &fragment->fold->call, frame_above(t->cpu->frame)->sp);
}
