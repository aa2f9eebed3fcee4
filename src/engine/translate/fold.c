/* A short call is folded into the caller's path: the callee's code follows in line, and then the
 * code after the call. It has no frame and no counter, since its count and its cost follow from the
 * path's. Small leaves always fold. So does a hot call whose usual way through the callee is short,
 * together with the calls on that way. Any other way gets the frames late, and goes on in the
 * callee's own code. */
#include "engine/translate/writer.h"

#include "engine/count/stacks/transfer.h"

enum {
    MAX_PATH_BEFORE_FOLD = 200,
    MAX_FOLDED_PATH = 110,
    MAX_SIDE_WAYS = 4,
    MAX_FOLD_DEPTH = 5,
    MAX_STUB = 6, /* instructions */
};

_Static_assert((int)MAX_FOLD_DEPTH <= (int)MOST_FOLDED_CALLS, "the recorder has room for them");

bool fold_takes(const struct located_span *span, const struct instruction *in, unsigned depth) {
    bool goes_on = span_holds(span, instruction_end(in)), may_call = depth < MAX_FOLD_DEPTH;
    if (span->flags & RANGE_STUB)
        return in->kind == KIND_PLAIN || in->kind == KIND_JUMP || in->kind == KIND_JUMP_INDIRECT;
    switch (in->kind) {
    case KIND_PLAIN:
        return goes_on && !arch_loads_sp(in);
    case KIND_BRANCH: /* one that leaves the function runs twice, which a predictor would notice */
        return goes_on && (span_holds(span, in->address) || !simulates(EVENTS_BRANCHES));
    case KIND_JUMP:
        return may_call || span_holds(span, in->address);
    case KIND_JUMP_INDIRECT:
        return may_call;
    case KIND_CALL:
    case KIND_CALL_INDIRECT:
        return may_call && goes_on;
    default:
        return in->kind == KIND_RETURN;
    }
}

/* ---- Looking ahead. Of `left` instructions, these return how many are left when the usual way has
 * returned from a call at this depth; or less than 0. ---- */

static int left_after_call(uint64_t target, unsigned depth, int left);

static uint64_t usual_target(const struct instruction *in) {
    if (in->kind == KIND_JUMP_INDIRECT || in->kind == KIND_CALL_INDIRECT)
        return indirect_usual_target(in);
    bool jumps = in->kind == KIND_BRANCH ? heat_at(in->pc) == HEAT_JUMPS : in->kind != KIND_PLAIN;
    return jumps ? in->address : instruction_end(in);
}

static int left_after_return(const struct located_span *span, uint64_t pc, unsigned depth,
                             int left) {
    struct instruction in;
    while (left-- > 0 && span_holds(span, pc) && heat_at(pc) != HEAT_UNKNOWN) {
        arch_decode(&in, pc, span->fetch_end - pc);
        if (!fold_takes(span, &in, depth))
            return -1;
        if (in.kind == KIND_RETURN)
            return left;
        pc = usual_target(&in);
        if (in.kind == KIND_CALL || in.kind == KIND_CALL_INDIRECT) {
            left = left_after_call(pc, depth + 1, left);
            pc = instruction_end(&in);
        } else if (in.kind != KIND_BRANCH && !span_holds(span, pc)) {
            return left_after_call(pc, depth + 1, left);
        }
    }
    return -1;
}

static uint64_t target_of_stub(const struct located_span *span, uint64_t pc) {
    struct instruction in = {.kind = KIND_PLAIN};
    for (int i = 0; i < MAX_STUB && in.kind == KIND_PLAIN && span_holds(span, pc); i++) {
        arch_decode(&in, pc, span->fetch_end - pc);
        pc += in.length;
    }
    return in.kind == KIND_JUMP_INDIRECT ? indirect_usual_target(&in) : 0;
}

static int left_after_call(uint64_t target, unsigned depth, int left) {
    struct located_span span = code_map_locate(target);
    if (span.is_executable && !span.is_checked && (span.flags & RANGE_STUB))
        span = code_map_locate(target = target_of_stub(&span, target));
    if (!span.is_executable || span.is_checked || !span_starts_function(&span, target))
        return -1;
    return left_after_return(&span, target, depth, left);
}

/* ---- Writing ---- */

static struct fold *outermost(struct fold *fold) {
    while (fold->outer)
        fold = fold->outer;
    return fold;
}

/* For a call at this depth, within `outer` unless that is NULL. */
static bool usually_returns(const struct writer *w, struct fold *outer,
                            const struct located_span *span, uint64_t pc, unsigned depth) {
    uint32_t used = outer ? w->fragment->before + w->executed - outermost(outer)->before : 0;
    return left_after_return(span, pc, depth, MAX_FOLDED_PATH - (int)used) >= 0;
}

static void go_on(struct writer *w, struct fold *fold, uint64_t target) {
    follow_in_line(w, target, NULL);
    w->next_fold = fold;
}

static bool can_return_to(uint64_t return_pc) {
    if (!return_pc)
        return true;
    struct located_span after = code_map_locate(return_pc);
    return after.is_executable && !after.is_checked && !span_starts_function(&after, return_pc);
}

bool fold_call(struct writer *w, const struct located_span *span, struct code_symbol *callee,
               uint64_t target) {
    const struct fragment *fragment = w->fragment;
    struct fold *outer = fragment->fold;
    uint32_t before = fragment->before + w->executed, depth = outer ? outer->depth + 1U : 1;
    if (engine.config.dump_every_blocks || fragment->is_checked || span->is_checked ||
        (!outer && before > MAX_PATH_BEFORE_FOLD) || is_allocator(callee->allocator))
        return false;
    struct call call = fragment_call(fragment, w->executed);
    bool is_small = callee->shape >= SHAPE_SMALL && target == callee->start;
    bool is_hot = outer || heat_is_high(call.site);
    bool pays = is_small ? is_hot || call.return_pc
                         : is_hot && usually_returns(w, outer, span, target, depth);
    if (!pays || !can_return_to(call.return_pc))
        return false;
    call.callee = emit_choose_func(w, callee, target);
    if (outer && outer->call.callee->recursion_id && call.callee->recursion_id) {
        emit_call_to(w, call.callee, target); /* only the engine could tell its context */
        return true;
    }
    struct fold *fold = code_cache_alloc_note(sizeof *fold);
    *fold = (struct fold){.call = call,
                          .outer = outer,
                          .return_pc = call.return_pc || !outer ? call.return_pc : outer->return_pc,
                          .before = before,
                          .depth = (uint8_t)depth,
                          .is_whole = is_small};
    w->func = call.callee;
    go_on(w, fold, target);
    return true;
}

static void leave(struct writer *w, const struct fold *fold, uint64_t target) {
    arch_emit_count(w, target, &w->span);
    emit_late_calls(w, fold, target);
}

void fold_leave(struct writer *w, uint64_t target) {
    leave(w, w->fragment->fold, target);
}

static void follow(struct writer *w, struct fold *fold, const struct located_span *span,
                   uint64_t target) {
    struct fold *first = outermost(fold);
    bool is_allowed = !w->is_live || first->side_ways < MAX_SIDE_WAYS;
    if (fold->is_whole || (is_allowed && usually_returns(w, fold, span, target, fold->depth))) {
        first->side_ways += w->is_live && !fold->is_whole;
        go_on(w, fold, target);
    } else {
        leave(w, fold, target);
    }
}

void fold_edge(struct writer *w, uint64_t target) {
    follow(w, w->fragment->fold, &w->span, target);
}

uint32_t fold_calls_ended(const struct fold *fold) {
    uint32_t count = 1;
    for (; !fold->call.return_pc && fold->outer; fold = fold->outer)
        count++;
    return count;
}

void fold_return(struct writer *w, const struct instruction *in) {
    const struct fold *fold = w->fragment->fold;
    if (!fold->return_pc) {
        arch_emit_return(w, in);
        return;
    }
    arch_emit_folded_return(w, fold->return_pc, w->fragment->may_return_elsewhere);
    while (!fold->call.return_pc)
        fold = fold->outer;
    w->func = fold->call.caller;
    if (fold->outer) {
        struct located_span span = code_map_locate(fold->return_pc);
        follow(w, fold->outer, &span, fold->return_pc);
    } else {
        go_on(w, NULL, fold->return_pc);
    }
}

/* ---- In the engine ---- */

/* Once the call has returned. */
static uint64_t sp_of(const struct thread *t, const struct fold *fold) {
    return fold->outer ? t->cpu->folded_sp[fold->outer->depth - 1] + ARCH_CALL_PUSHES
                       : frame_above(t->cpu->frame)->sp;
}

bool fold_is_left_by(const struct writer *w, uint64_t target) {
    const struct fold *fold = w->fragment->fold;
    if (fold && thread_sp(w->thread) + ARCH_CALL_PUSHES > sp_of(w->thread, fold))
        return true;
    for (; fold && !fold->call.return_pc; fold = fold->outer)
        if (symbol_holds(fold->call.caller->symbol, target))
            return true;
    return fold && transfer_target_decides(thread_sp(w->thread), sp_of(w->thread, fold)) &&
           symbol_holds(fold->call.caller->symbol, target);
}

static void unfold(struct thread *t, const struct fold *fold) {
    if (!fold)
        return;
    unfold(t, fold->outer);
    calls_enter(t, &fold->call, sp_of(t, fold));
}

void translate_unfold(struct thread *t, const struct fragment *fragment) {
    unfold(t, fragment->fold);
}
