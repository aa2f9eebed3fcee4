/* Reads one fragment's instructions and writes their translation. */
#include "engine/translate/writer.h"

#include "engine/runtime/channel.h"
#include "engine/simulate/paths.h"
#include "engine/translate/memory/unload.h"

/* Without counts, only the end of a loop is taken to be. */
static bool is_mostly_taken(const struct writer *w, const struct instruction *in) {
    if (in->kind != KIND_BRANCH || !span_holds(&w->span, in->address))
        return false;
    enum heat heat = heat_at(in->pc);
    return heat == HEAT_UNKNOWN ? in->address <= in->pc : heat == HEAT_JUMPS;
}

/* Stands for an instruction that needs the frames of the folded calls. */
enum { KIND_UNFOLDED = KIND_TRUNCATED + 1 };

/* The last of them may be one that cannot run; it is not counted in. */
static uint32_t read_instructions(const struct writer *w, uint64_t pc, struct instruction *all) {
    if (!w->span.is_executable) {
        all[0].kind = KIND_TRUNCATED;
        return 0;
    }
    const struct fold *fold = w->next == NEXT_CHILD ? w->next_fold : NULL;
    for (uint32_t count = 0;;) {
        struct instruction *in = &all[count];
        arch_decode(in, pc, span_fetchable(&w->span, pc));
        if (fold && !fold->is_whole && !fold_takes(&w->span, in, fold->depth))
            in->kind = KIND_UNFOLDED;
        if (in->kind >= KIND_REFUSED)
            return count;
        pc += in->length;
        all[++count].kind = KIND_PLAIN;
        if (in->kind >= KIND_JUMP || is_mostly_taken(w, in) || pc >= w->span.end ||
            count == MAX_FRAGMENT || (w->span.is_checked && arch_may_store_into_code(in)))
            return count;
    }
}

static uint8_t traits_of(const struct instruction *in) {
    if (instruction_is_branch(in))
        return TRAIT_JUMP | TRAIT_CONDITIONAL;
    return in->kind == KIND_JUMP || in->kind == KIND_JUMP_INDIRECT ? TRAIT_JUMP : 0;
}

static bool starts_folded_call(const struct fragment *fragment, const struct fragment *parent) {
    return fragment->fold && fragment->fold->outer == parent->fold;
}

/* As the fragment starts. A call that has made another has moved the stack pointer. */
static bool may_return_elsewhere(const struct fragment *fragment, const struct fragment *parent) {
    if (starts_folded_call(fragment, parent))
        return !fragment->fold->call.return_pc && parent->may_return_elsewhere;
    return fragment->fold &&
           (parent->may_return_elsewhere || parent->ends_in_call || parent->fold != fragment->fold);
}

static void announce(struct fragment *fragment, const struct fragment *parent, uint32_t executed,
                     const struct instruction *all) {
    uint32_t count = fragment->count, weights = events_count(engine.config.events & EVENTS_WEIGHED);
    struct record_fragment *record =
        channel_begin(RECORD_FRAGMENT, record_fragment_size(count, weights));
    record->pc = fragment->pc;
    record->charged_to = fragment->stub ? fragment->stub->site : 0;
    record->func = fragment->func->id;
    record->parent = parent ? parent->id : 0;
    record->parent_executed = parent ? (uint8_t)executed : 0;
    record->count = (uint8_t)count;
    record->starts_call = starts_folded_call(fragment, parent);
    bool returns = fragment->fold && count && all[count - 1].kind == KIND_RETURN;
    record->ends_calls = returns ? (uint8_t)fold_calls_ended(fragment->fold) : 0;
    for (uint32_t i = 0; i < count; i++)
        record->instructions[i] =
            (struct fragment_instruction){all[i].length, fragment->stub ? 0 : traits_of(&all[i])};
    if (weights || engine.config.dump_every_blocks)
        paths_describe(fragment, parent, executed, all, (uint16_t *)(record->instructions + count));
    channel_commit();
}

struct fragment *fragment_create(const struct writer *w, const struct instruction *all,
                                 uint32_t count) {
    const struct fragment *parent = w->next == NEXT_CHILD ? w->fragment : NULL;
    struct fragment *fragment = code_cache_alloc_note(offsetof(struct fragment, lengths) + count);
    fragment->pc = w->next_pc;
    fragment->func = w->func;
    fragment->root = parent ? parent->root : fragment;
    fragment->id = ++carried.fragment_count;
    fragment->count = (uint8_t)count;
    fragment->mode = (uint8_t)w->mode;
    fragment->is_checked = w->span.is_checked;
    if (parent) {
        fragment->parent = code_cache_offset(parent);
        fragment->stub = w->next_stub;
        fragment->fold = w->next_fold;
        fragment->has_folded = parent->has_folded || fragment->fold;
        fragment->stub_pushed = parent->stub_pushed;
        fragment->before = parent->before + w->executed;
        fragment->has_set_sp = parent->has_set_sp;
        fragment->may_return_elsewhere = may_return_elsewhere(fragment, parent);
    }
    for (uint32_t i = 0; i < count; i++) {
        fragment->lengths[i] = all[i].length;
        fragment->has_set_sp |= arch_loads_sp(&all[i]);
        fragment->may_return_elsewhere |= fragment->fold && arch_may_change_return(&all[i]);
        fragment->stub_pushed += fragment->stub ? arch_pushed_bytes(&all[i]) : 0;
    }
    uint8_t last = count ? all[count - 1].kind : KIND_PLAIN;
    fragment->ends_in_call = last == KIND_CALL || last == KIND_CALL_INDIRECT;
    fragment->ends_indirect = last == KIND_JUMP_INDIRECT || last == KIND_CALL_INDIRECT;
    fragment->ends_in_jump = last == KIND_JUMP || last == KIND_JUMP_INDIRECT;
    announce(fragment, parent, w->executed, all);
    return fragment;
}

static void emit_last(struct writer *w, const struct instruction *in) {
    switch (in->kind) {
    case KIND_BRANCH: /* the way in line is the jump */
        w->loop.side_exits++;
        arch_emit_branch(w, in, false);
        emit_edge(w, in->address);
        break;
    case KIND_CALL:
        arch_emit_call_instruction(w, in);
        emit_edge(w, in->address);
        break;
    case KIND_JUMP:
        emit_edge(w, in->address);
        break;
    case KIND_JUMP_INDIRECT:
    case KIND_CALL_INDIRECT:
        emit_indirect(w, in);
        break;
    case KIND_RETURN:
        if (w->fragment->fold)
            fold_return(w, in);
        else
            arch_emit_return(w, in);
        break;
    case KIND_SYSCALL:
        emit_counted_exit(w, EXIT_SYSCALL, instruction_end(in));
        break;
    case KIND_FAULTING:
        arch_emit_instruction(w, in, w->executed - 1);
        emit_counted_exit(w, EXIT_DISPATCH, instruction_end(in));
        break;
    default:
        if (!arch_emit_last(w, in))
            emit_counted_exit(w, EXIT_SPECIAL, instruction_end(in));
    }
}

/* False if the last instruction has seen to what follows. */
static bool emit_body(struct writer *w, const struct instruction *all, uint32_t count) {
    for (uint32_t i = 0; i < count; i++) {
        const struct instruction *in = &all[i];
        arch_begin_instruction(w, in, i);
        w->executed = i + 1;
        if (in->kind >= KIND_JUMP || is_mostly_taken(w, in)) {
            emit_last(w, in);
            return false;
        }
        if (instruction_is_branch(in)) {
            w->loop.side_exits++;
            arch_emit_branch(w, in, true);
            emit_mark(w, w->executed, 0);
        } else {
            arch_emit_instruction(w, in, i);
        }
    }
    return true;
}

void emit_fragment(struct writer *w) {
    struct instruction all[MAX_FRAGMENT + 1];
    if (!span_holds(&w->span, w->next_pc))
        w->span = code_map_locate(w->next_pc);
    uint32_t count = read_instructions(w, w->next_pc, all);
    struct fragment *fragment = fragment_create(w, all, count);
    w->fragment = fragment;
    w->executed = 0;
    w->next = NEXT_NOTHING;
    w->is_live = false;
    w->budget -= (int)count;
    w->mark_flags = fragment->stub ? MARK_UNSAFE : 0; /* a signal would lose the call on its way */
    if (fragment == fragment->root && count) {
        arch_begin_root(w);
        fragment->code = code_cache_offset(w->e->at);
        roots_add(fragment);
        w->loop.root = fragment;
        w->loop.side_exits = w->loop.turn_length = 0;
    }
    emit_mark(w, 0, 0);
    if (w->span.object && !w->span.is_checked)
        unload_note_fragment(w->span.object, fragment, w->e->at);
    if (count)
        arch_begin_fragment(w, all);
    if (count && fragment == fragment->root && engine.config.dump_every_blocks)
        arch_emit_block_check(w);
    if (!emit_body(w, all, count))
        return;
    if (all[count].kind == KIND_UNFOLDED)
        fold_leave(w, fragment_address(fragment, count));
    else if (all[count].kind >= KIND_REFUSED)
        emit_counted_exit(w, EXIT_DISPATCH, fragment_address(fragment, count));
    else
        emit_edge(w, fragment_address(fragment, count));
}
