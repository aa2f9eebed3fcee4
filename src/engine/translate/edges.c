/* Decides what a branch or a call is: a step within the function, a call, a way through a PLT
 * stub, or something that only the engine can follow. */
#include "engine/translate/writer.h"

#include "engine/count/stacks/goroutines.h"
#include "engine/count/stacks/transfer.h"
#include "engine/requests/wrapping.h"
#include "engine/translate/lookahead.h"

enum {
    MAX_PATH = 400, /* instructions between two counters */
    /* Short loops are repeated, so that one update of a counter serves many turns. */
    MAX_UNROLLED_TURN = ARCH_UNROLLED_LENGTH * 5 / 12,
    MAX_UNROLLED_EXITS = ARCH_UNROLLED_LENGTH / 6,
};

void emit_goto_root(struct writer *w, struct translated_func *func, uint64_t pc, bool may_inline) {
    arch_emit_mode(w, w->mode & ARCH_ROOT_MODES);
    const uint8_t *code = roots_find(func, pc, w->mode);
    if (code) {
        arch_emit_jump(w->e, code);
    } else if (may_inline) {
        w->next = NEXT_ROOT;
        w->next_pc = pc;
    } else {
        emit_exit(w, EXIT_ENTRY, pc)->func = func->id;
    }
}

void emit_go_round(struct writer *w, struct translated_func *func, uint64_t pc, bool may_inline) {
    arch_emit_mode(w, w->mode & ARCH_ROOT_MODES);
    const uint8_t *code = roots_find(func, pc, w->mode);
    bool is_foreseen = heat_is_high(pc) && heat_at(w->fragment->pc) != HEAT_UNKNOWN;
    if (code && !is_foreseen && arch_emit_jump_before_layout(w, pc, code))
        arch_emit_leave(w->e, exit_create(w, EXIT_DISPATCH, pc, sizeof(struct exit)));
    else
        emit_goto_root(w, func, pc, may_inline);
}

static bool unrolls(struct writer *w, uint64_t target) {
    const struct fragment *root = w->fragment->root;
    uint32_t length = w->fragment->before + w->executed;
    if (root != w->loop.root || root->pc != target || root->mode != (w->mode & ARCH_ROOT_MODES) ||
        root->is_checked || (w->saves_room && heat_at(target) == HEAT_UNKNOWN))
        return false;
    if (!w->loop.turn_length)
        w->loop.turn_length = length;
    return w->loop.turn_length <= MAX_UNROLLED_TURN && w->loop.side_exits < MAX_UNROLLED_EXITS &&
           length + w->loop.turn_length <= ARCH_UNROLLED_LENGTH;
}

static void emit_local(struct writer *w, const struct located_span *span, uint64_t target) {
    const struct fragment *fragment = w->fragment;
    if (fragment->fold) {
        fold_edge(w, target);
        return;
    }
    if (unrolls(w, target) ||
        (fragment->before < 2 * MAX_PATH && arch_must_follow_in_line(w, target))) {
        follow_in_line(w, target, NULL);
        return;
    }
    bool is_wanted = w->is_live || is_worth_writing_ahead(w, target);
    bool has_root = roots_find(w->func, target, w->mode & ARCH_ROOT_MODES);
    if (!is_wanted && !has_root) {
        emit_exit(w, EXIT_EDGE, target);
        return;
    }
    bool goes_back = target < fragment_address(fragment, w->executed);
    bool may_be_loop = goes_back && !fragment->ends_indirect;
    if (!has_root && !may_be_loop && span->is_checked == fragment->is_checked &&
        fragment->before < MAX_PATH &&
        roots_allow_copy(w->func, target, w->mode & ARCH_ROOT_MODES)) {
        follow_in_line(w, target, NULL);
        return;
    }
    if (!fragment->is_checked && lookahead_returns_soon(span, target)) {
        follow_in_line(w, target, NULL); /* hardly longer than a counter and a jump */
        return;
    }
    arch_emit_count(w, target, span);
    (goes_back ? emit_go_round : emit_goto_root)(w, w->func, target, true);
}

static void emit_into_stub(struct writer *w, const struct call *call, uint64_t target) {
    struct stub *stub = code_cache_alloc_note(sizeof *stub);
    *stub = (struct stub){call->site, call->return_pc};
    if (!call->return_pc && !w->fragment->stub)
        arch_emit_tail_sp(w);
    follow_in_line(w, target, stub);
}

static void emit_call_edge(struct writer *w, const struct located_span *span, uint64_t target,
                           bool is_jump) {
    const struct fragment *fragment = w->fragment;
    struct code_symbol *callee = symbol_at(span, target);
    callee->is_resolver |= fragment->stub && fragment->stub_pushed;
    if (callee->hooks || goroutines_watch(callee) || callee->is_resolver ||
        wrapping_covers(target) ||
        (fragment->has_set_sp && !transfer_stack_is_unchanged(w->thread))) {
        emit_counted_exit(w, EXIT_TRANSFER, target);
        return;
    }
    if (is_jump)
        arch_emit_tail_sp(w);
    if (!fold_call(w, span, callee, target))
        emit_call(w, callee, target);
}

/* A call within a function, as for its own address or in a retpoline, only pushes. */
static bool is_local_call(const struct writer *w, const struct call *call, uint64_t target) {
    if (w->span.flags & RANGE_FILLER)
        return target == call->return_pc;
    return span_holds(&w->span, target) && target != w->span.start;
}

/* A jump out of the range. Only the thread's stack tells a tail call from a longjmp. */
static void emit_far_jump(struct writer *w, const struct located_span *span, uint64_t target) {
    const struct code_symbol *owner = w->func->symbol;
    bool is_start = span_starts_function(span, target);
    bool is_plain_tail_call = is_start && !w->fragment->ends_indirect && !w->fragment->has_set_sp;
    if (!w->is_live && !is_plain_tail_call)
        emit_exit(w, EXIT_EDGE, target);
    else if (owner->is_resolver ||
             (!is_plain_tail_call &&
              (!transfer_stack_is_unchanged(w->thread) || fold_is_left_by(w, target))) ||
             (!is_start && transfer_is_jump_back(w->thread, target)))
        emit_counted_exit(w, EXIT_TRANSFER, target);
    else if (symbol_holds(owner, target) || (!is_start && span->object == owner->object))
        emit_local(w, span, target);
    else
        emit_call_edge(w, span, target, true);
}

void emit_edge(struct writer *w, uint64_t target) {
    const struct fragment *fragment = w->fragment;
    bool is_near = span_holds(&w->span, target);
    bool is_call = fragment->ends_in_call && w->executed == fragment->count;
    bool is_jump = fragment->ends_in_jump && w->executed == fragment->count;
    if (fragment->fold && !is_near && !is_call && !is_jump && !fragment->stub) {
        /* The callee's own code is to take this branch. */
        fold_leave(w, fragment_address(fragment, --w->executed));
        return;
    }
    if (is_near && !is_call && !fragment->stub) {
        emit_local(w, &w->span, target);
        return;
    }
    struct located_span span = is_near ? w->span : code_map_locate(target);
    struct call call = fragment_call(fragment, w->executed);
    bool needs_stack = fragment->has_set_sp || !span.is_executable;
    if (!w->is_live && (needs_stack || (fragment->stub && !is_worth_writing_ahead(w, target))))
        emit_exit(w, EXIT_EDGE, target);
    else if (!span.is_executable)
        emit_counted_exit(w, EXIT_TRANSFER, target);
    else if ((span.flags & RANGE_STUB) && !fragment->is_checked)
        emit_into_stub(w, &call, target);
    else if (is_call && !fragment->stub && is_local_call(w, &call, target))
        emit_local(w, &span, target);
    else if (is_call || fragment->stub)
        emit_call_edge(w, &span, target, false);
    else
        emit_far_jump(w, &span, target);
}
