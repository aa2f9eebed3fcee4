/* Code that can change with no system call to announce it is compared with its translation's
 * original each time, just before it runs. A program need not issue `ic` after such a change, so
 * nothing else would tell. */
#include "engine/arch/arm64/emit/emit.h"

#include "engine/arch/arm64/isa/pairs.h"

enum { MAX_COMPARED = 256 };

struct compared_words {
    struct {
        uint64_t address, value;
        unsigned size; /* 4 or 8 */
    } items[MAX_COMPARED];
    size_t count;
};

static void add_instruction(struct compared_words *words, const struct instruction *in) {
    for (unsigned at = 0; at < in->length && in->kind != KIND_MISALIGNED; at += 4) {
        uint32_t word;
        memcpy(&word, in->bytes + at, sizeof word);
        __typeof__(*words->items) *next = words->items + words->count;
        if (words->count && next[-1].size == 4 && next[-1].address + 4 == in->pc + at) {
            next[-1].value |= (uint64_t)word << 32;
            next[-1].size = 8;
        } else if (words->count < MAX_COMPARED) {
            *next = (__typeof__(*next)){in->pc + at, word, 4};
            words->count++;
        }
    }
}

/* With them go the instructions of other fragments that will run inside an exclusive pair. */
static void list_words(struct compared_words *words, const struct instruction *first,
                       const struct instruction *end) {
    words->count = 0;
    for (const struct instruction *in = first; in < end; in++)
        add_instruction(words, in);
    for (const struct instruction *in = first; in < end; in++) {
        struct instruction members[MAX_IN_PAIR];
        size_t count =
            in->kind == KIND_LOAD_EXCLUSIVE ? pair_from(instruction_end(in), members).count : 0;
        for (size_t i = 0; i < count; i++)
            if (members[i].pc < first->pc || members[i].pc > end[-1].pc)
                add_instruction(words, &members[i]);
    }
}

/* The original is loaded just before the branch that tests it, but for two instructions. */
enum { LOAD_TO_BRANCH = 12 };

static void emit_comparisons(struct emitter *e, const struct compared_words *words,
                             const uint8_t *literals, const uint8_t *stale) {
    uint64_t base = 0;
    for (size_t i = 0; i < words->count; i++) {
        if (!i || words->items[i].address - base > INT8_MAX)
            a64_move_address(e, ADDRESS_GPR, base = words->items[i].address);
        a64_load_sized(e, VALUE_GPR,
                       (struct a64_mem){ADDRESS_GPR, (int32_t)(words->items[i].address - base)},
                       words->items[i].size);
        a64_load_literal(e, SPARE_GPR, literals + 8 * i);
        a64_subtract(e, VALUE_GPR, VALUE_GPR, SPARE_GPR);
        a64_branch(e, a64_if_not_zero(VALUE_GPR), stale);
    }
}

void emit_check(struct writer *w, const struct instruction *all, uint32_t index) {
    struct emitter *e = w->e;
    const struct fragment *fragment = w->fragment;
    struct compared_words words;
    list_words(&words, all + index, all + fragment->count);
    emit_take(w, MODES_TO_COUNT | MODE_GUEST_SPARE);

    uint8_t *over = a64_jump(e, e->at);
    const uint8_t *stale = e->at;
    a64_jump(e, exit_stub(exit_create(w, EXIT_STALE, all[index].pc, sizeof(struct exit))));
    const uint8_t *literals = e->at;
    for (size_t i = 0; i < words.count; i++)
        a64_literal(e, words.items[i].value);
    a64_land(e, over);

    uint64_t end = fragment_address(fragment, fragment->count);
    for (uint64_t page = align_down(all[index].pc, page_size); page < end; page += page_size) {
        uint64_t token = (uint64_t)code_map_page_token(page);
        a64_move_address(e, ADDRESS_GPR, align_down(token, 4096));
        a64_load_sized(e, VALUE_GPR, (struct a64_mem){ADDRESS_GPR, (int32_t)(token % 4096)}, 1);
        a64_branch(e, a64_if_not_zero(VALUE_GPR), stale);
    }
    emit_mark(w, index, MARK_UNSAFE | MARK_COMPARING);
    emit_comparisons(e, &words, literals, stale);
    emit_mark(w, index, 0);
}

bool arch_check_has_faulted(struct machine_context *context,
                            const struct code_cache_position *position) {
    if (!(position->flags & MARK_COMPARING))
        return false;
    context->pc += LOAD_TO_BRANCH;
    context->gpr[VALUE_GPR] = 1;
    return true;
}
