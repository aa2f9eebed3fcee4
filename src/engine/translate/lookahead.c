#include "engine/translate/lookahead.h"

#include "engine/arch/x86/isa/decode.h"

enum {
    MAX_LOOKAHEAD = 16,
    MAX_EPILOGUE = 12,
    MAX_LEAF_SIZE = 1024,
    MAX_SMALL_COUNT = 24,
    MAX_SMALL_BRANCHES = 4
};

enum dead_flags lookahead_dead_flags(const struct code_span *near, uint64_t pc) {
    struct code_span span = *near;
    enum dead_flags dead = FLAGS_LIVE;
    for (int i = 0; i < MAX_LOOKAHEAD; i++) {
        if (!span_holds(&span, pc))
            span = code_map_locate(pc);
        if (!span.is_executable || span.is_checked)
            break;
        struct instruction in;
        decode(&in, pc, span.fetch_end - pc);
        if (in.kind == KIND_JUMP || in.kind == KIND_CALL) {
            pc = in.address;
            continue;
        }
        if (in.kind != KIND_PLAIN || (in.form.flags & FORM_READS_FLAGS))
            break;
        if (in.form.flags & FORM_KILLS_CARRY)
            return FLAGS_DEAD;
        if (in.form.flags & FORM_KILLS_FLAGS)
            dead = FLAGS_DEAD_BUT_CARRY;
        pc += in.length;
    }
    return dead;
}

enum dead_flags lookahead_dead_flags_in(struct code_symbol *symbol, uint64_t pc) {
    static const struct code_span nowhere;
    if (pc != symbol->start)
        return lookahead_dead_flags(&nowhere, pc);
    uint8_t *known = &symbol->outermost->dead_flags_plus_one;
    if (!*known)
        *known = 1 + lookahead_dead_flags(&nowhere, pc);
    return *known - 1;
}

bool lookahead_returns_soon(const struct code_span *span, uint64_t pc) {
    struct instruction in = {.kind = KIND_PLAIN};
    for (int i = 0;
         i < MAX_EPILOGUE && in.kind == KIND_PLAIN && !span->is_checked && span_holds(span, pc);
         i++, pc += in.length)
        decode(&in, pc, span->fetch_end - pc);
    return in.kind == KIND_RETURN;
}

static bool is_padding(const struct instruction *in) {
    return in->encoding == ENCODING_LEGACY &&
           (in->map ? in->opcode == 0x1f : in->opcode == 0x90 || in->opcode == 0xcc);
}

static bool may_change_return(const struct instruction *in) {
    bool is_string = in->form.memory_size && !in->has_memory;
    return in->kind == KIND_PLAIN && (is_string || (in->named >> RSP & 1) ||
                                      (in->form.flags & (FORM_STORES | FORM_PUSHES | FORM_POPS)));
}

enum symbol_shape lookahead_shape(const struct code_span *span) {
    if (span->is_checked || span->end - span->start > MAX_LEAF_SIZE)
        return SHAPE_ANY;
    enum symbol_shape shape = SHAPE_SMALL_AND_PURE;
    bool runs_off_the_end = true;
    /* Only a jump to where this scan saw an instruction start is known to lead to no surprise. */
    uint64_t starts[MAX_LEAF_SIZE / 64] = {0}, targets[MAX_LEAF_SIZE / 64] = {0};
    int count = 0, branches = 0;
    struct instruction in;
    for (uint64_t pc = span->start; pc < span->end; pc += in.length) {
        decode(&in, pc, span->fetch_end - pc);
        bool is_direct = in.kind == KIND_BRANCH || in.kind == KIND_LOOP || in.kind == KIND_JUMP;
        bool is_simple = in.kind == KIND_PLAIN || in.kind == KIND_RETURN;
        if (in.kind >= KIND_REFUSED)
            return SHAPE_ANY;
        if (is_padding(&in) && !runs_off_the_end)
            continue;
        if (is_direct ? !span_holds(span, in.address)
                      : !is_simple && in.kind != KIND_REP_STRING && in.kind != KIND_SYSCALL &&
                            !is_padding(&in))
            return SHAPE_ANY;
        starts[(pc - span->start) / 64] |= (uint64_t)1 << (pc - span->start) % 64;
        if (is_direct)
            targets[(in.address - span->start) / 64] |= (uint64_t)1
                                                        << (in.address - span->start) % 64;
        branches += is_direct;
        if (++count > MAX_SMALL_COUNT || branches > MAX_SMALL_BRANCHES ||
            (is_direct ? in.address <= pc : !is_simple))
            shape = SHAPE_LEAF;
        else if (may_change_return(&in))
            shape = MIN(shape, SHAPE_SMALL);
        runs_off_the_end = in.kind != KIND_JUMP && in.kind != KIND_RETURN;
    }
    for (size_t i = 0; i < COUNT_OF(starts); i++)
        if (targets[i] & ~starts[i])
            shape = MIN(shape, SHAPE_LEAF);
    return runs_off_the_end ? SHAPE_ANY : shape;
}
