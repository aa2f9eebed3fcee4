/* Reads one fragment's instructions and writes their translation. */
#include "engine/translate/writer.h"

#include "engine/arch/x86/cpu_features.h"
#include "engine/arch/x86/fixed_cpu.h"
#include "engine/arch/x86/simulate/simulate.h"
#include "engine/count/counters.h"
#include "engine/runtime/channel.h"

static CARRIED uint32_t fragment_count;

static bool is_branch(const struct instruction *in) {
    return in->kind == KIND_BRANCH || in->kind == KIND_LOOP;
}

/* Without counts, only the end of a loop is taken to be. */
static bool is_mostly_taken(const struct writer *w, const struct instruction *in) {
    if (in->kind != KIND_BRANCH || !span_holds(&w->span, in->address))
        return false;
    enum heat heat = heat_at(in->pc);
    return heat == HEAT_UNKNOWN ? in->address <= in->pc : heat == HEAT_JUMPS;
}

static bool may_store_into_code(const struct instruction *in) {
    bool is_string =
        in->map == 0 && in->encoding == ENCODING_LEGACY && in->opcode >= 0xa2 && in->opcode <= 0xab;
    return is_string || ((in->form.flags & FORM_STORES) && in->base != RSP && in->base != RBP);
}

/* The last of them may be one that cannot run; it is not counted in. */
static uint32_t read_instructions(const struct writer *w, uint64_t pc, struct instruction *all) {
    if (!w->span.is_executable) {
        all[0].kind = KIND_TRUNCATED;
        return 0;
    }
    const struct fold *fold = w->next == NEXT_CHILD ? w->next_fold : NULL;
    for (uint32_t count = 0;;) {
        struct instruction *in = &all[count];
        decode(in, pc, span_fetchable(&w->span, pc));
        if ((in->kind == KIND_RANDOM && !engine.config.repeatable) ||
            (in->kind == KIND_XGETBV && !cpu_is_fixed()))
            in->kind = KIND_PLAIN;
        if (in->kind == KIND_XBEGIN && !cpu_features.has_transactions)
            in->kind = KIND_FAULTING;
        if (fold && !fold->is_whole && !fold_takes(&w->span, in)) {
            in->kind = KIND_PLAIN;
            return count;
        }
        if (in->kind >= KIND_REFUSED)
            return count;
        pc += in->length;
        all[++count].kind = KIND_PLAIN;
        if (in->kind >= KIND_JUMP || is_mostly_taken(w, in) || pc >= w->span.end ||
            count == MAX_FRAGMENT || (w->span.is_checked && may_store_into_code(in)))
            return count;
    }
}

static uint8_t traits_of(const struct instruction *in) {
    if (is_branch(in))
        return TRAIT_JUMP | TRAIT_CONDITIONAL;
    return in->kind == KIND_JUMP || in->kind == KIND_JUMP_INDIRECT ? TRAIT_JUMP : 0;
}

struct fragment *fragment_create(const struct writer *w, const struct instruction *all,
                                 uint32_t count) {
    const struct fragment *parent = w->next == NEXT_CHILD ? w->fragment : NULL;
    struct fragment *fragment = code_cache_alloc_note(offsetof(struct fragment, lengths) + count);
    fragment->pc = w->next_pc;
    fragment->func = w->func;
    fragment->root = parent ? parent->root : fragment;
    fragment->id = ++fragment_count;
    fragment->count = (uint8_t)count;
    fragment->mode = (uint8_t)w->mode;
    fragment->is_checked = w->span.is_checked;
    if (parent) {
        fragment->parent = cache_address(parent);
        fragment->stub = w->next_stub;
        fragment->fold = w->next_fold;
        fragment->stub_pushed = parent->stub_pushed;
        fragment->before = parent->before + w->executed;
        fragment->has_set_sp = parent->has_set_sp;
    }

    struct record_fragment *record = channel_begin(
        RECORD_FRAGMENT, offsetof(struct record_fragment, instructions) + 2 * (size_t)count);
    record->pc = fragment->pc;
    record->charged_to = fragment->stub ? fragment->stub->site : 0;
    record->func = w->func->id;
    record->parent = parent ? parent->id : 0;
    record->parent_executed = parent ? (uint16_t)w->executed : 0;
    record->count = (uint16_t)count;
    for (uint32_t i = 0; i < count; i++) {
        fragment->lengths[i] = all[i].length;
        fragment->has_set_sp |= instruction_loads_sp(&all[i]);
        fragment->stub_pushed += fragment->stub && (all[i].form.flags & FORM_PUSHES) ? 8 : 0;
        record->instructions[i] =
            (struct fragment_instruction){all[i].length, fragment->stub ? 0 : traits_of(&all[i])};
    }
    if (simulate_is_on())
        simulate_describe(fragment, w, all, record->instructions);
    channel_commit();
    if (parent && parent->fold != fragment->fold)
        fold_announce(fragment);

    uint8_t last = count ? all[count - 1].kind : KIND_PLAIN;
    fragment->ends_in_call = last == KIND_CALL || last == KIND_CALL_INDIRECT;
    fragment->ends_indirect = last == KIND_JUMP_INDIRECT || last == KIND_CALL_INDIRECT;
    return fragment;
}

void fragments_forget(void) {
    fragment_count = 0;
}

/* A return's counter would have to keep the flags. Just before an instruction that overwrites them
 * and cannot fault, a plain increment does. */
static uint32_t place_for_return_counter(const struct instruction *all, uint32_t count) {
    if (all[count - 1].kind != KIND_RETURN)
        return count;
    for (uint32_t i = count - 1; i-- > 0 && all[i].kind == KIND_PLAIN;)
        if ((all[i].form.flags & FORM_KILLS_FLAGS) && !all[i].has_memory &&
            all[i].encoding == ENCODING_LEGACY && all[i].map == 0)
            return i;
    return count;
}

static void emit_branch(struct writer *w, const struct instruction *in) {
    struct emitter *e = w->e;
    w->loop.side_exits++;
    if (in->kind == KIND_BRANCH) {
        emit_exit(w, in->opcode & 15, EXIT_EDGE, in->address);
    } else { /* these reach only 127 bytes */
        if (in->has_67)
            x64_byte(e, 0x67);
        x64_short(e, in->opcode, e->at + 2 + 2);
        uint8_t *not_taken = x64_short(e, SHORT_JUMP, NULL);
        emit_exit(w, ALWAYS, EXIT_EDGE, in->address);
        x64_land(e, not_taken);
    }
    emit_mark(w, w->executed, 0);
}

static void emit_last(struct writer *w, const struct instruction *in) {
    switch (in->kind) {
    case KIND_BRANCH: /* the way in line is the jump */
        w->loop.side_exits++;
        emit_exit(w, (in->opcode & 15) ^ 1, EXIT_EDGE, instruction_end(in));
        emit_edge(w, in->address);
        break;
    case KIND_CALL:
        if (w->mode) {
            emit_mode(w, 0);
            emit_mark(w, w->executed - 1, 0);
        }
        emit_push_return(w, instruction_end(in));
        emit_edge(w, in->address);
        break;
    case KIND_XBEGIN: /* a transaction may always abort */
        x64_move_immediate(w->e, RAX, 0);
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
    case KIND_RETURN_POP:
        if (w->fragment->fold)
            fold_return(w);
        else
            emit_return(w, in);
        break;
    case KIND_FAULTING:
        emit_instruction(w, in, w->executed - 1);
        emit_counted_exit(w, EXIT_DISPATCH, instruction_end(in));
        break;
    default:
        emit_counted_exit(w, in->kind == KIND_SYSCALL ? EXIT_SYSCALL : EXIT_SPECIAL,
                          instruction_end(in));
    }
}

/* False if the last instruction has seen to what follows. */
static bool emit_body(struct writer *w, const struct instruction *all, uint32_t count) {
    uint32_t counter_at =
        count && !w->fragment->fold ? place_for_return_counter(all, count) : count;
    for (uint32_t i = 0; i < count; i++) {
        const struct instruction *in = &all[i];
        if (mode_for(w, in) != w->mode) {
            emit_mode(w, mode_for(w, in));
            emit_mark(w, i, 0);
        }
        if (i == counter_at) {
            emit_increment(w->e, path_counter(w, count, 0), FLAGS_DEAD_BUT_CARRY, RCX_IS_LIVE);
            w->mark_flags |= MARK_COUNTED;
            emit_mark(w, i, 0);
        }
        if (w->fragment->path)
            emit_probes(w, i);
        w->executed = i + 1;
        if (in->kind >= KIND_JUMP || is_mostly_taken(w, in)) {
            emit_last(w, in);
            return false;
        }
        if (is_branch(in))
            emit_branch(w, in);
        else
            emit_instruction(w, in, i);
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
        if (fragment->is_checked)
            x64_keep_in_line(w->e, 0, 8);
        fragment->code = cache_address(w->e->at);
        roots_add(fragment);
        w->copied = 0;
        w->loop.root = fragment;
        w->loop.side_exits = w->loop.turn_length = 0;
    }
    emit_mark(w, 0, 0);
    if (fragment->is_checked && count)
        emit_check(w, all);
    if (fragment->path && count)
        probes_start(w, all);
    if (!emit_body(w, all, count))
        return;
    if (all[count].kind >= KIND_REFUSED)
        emit_counted_exit(w, EXIT_DISPATCH, fragment_address(fragment, count));
    else
        emit_edge(w, fragment_address(fragment, count));
}
