#include "engine/translate/lookahead.h"

#include "engine/translate/writer.h"

enum { MAX_EPILOGUE = 12, MAX_LEAF_SIZE = 1024, MAX_SMALL_COUNT = 24, MAX_SMALL_BRANCHES = 4 };

bool lookahead_returns_soon(const struct located_span *span, uint64_t pc) {
    struct instruction in = {.kind = KIND_PLAIN};
    for (int i = 0;
         i < MAX_EPILOGUE && in.kind == KIND_PLAIN && !span->is_checked && span_holds(span, pc);
         i++, pc += in.length)
        arch_decode(&in, pc, span->fetch_end - pc);
    return in.kind == KIND_RETURN;
}

enum symbol_shape lookahead_shape(const struct located_span *span) {
    if (span->is_checked || span->end - span->start > MAX_LEAF_SIZE)
        return SHAPE_ANY;
    enum symbol_shape shape = SHAPE_SMALL;
    bool runs_off_the_end = true;
    /* Only a jump to where this scan saw an instruction start is known to lead to no surprise. */
    uint64_t starts[MAX_LEAF_SIZE / 64] = {0}, targets[MAX_LEAF_SIZE / 64] = {0};
    int count = 0, branches = 0;
    struct instruction in;
    for (uint64_t pc = span->start; pc < span->end; pc += in.length) {
        arch_decode(&in, pc, span->fetch_end - pc);
        bool is_direct = instruction_is_branch(&in) || in.kind == KIND_JUMP;
        bool is_simple = in.kind == KIND_PLAIN || in.kind == KIND_RETURN;
        if (in.kind >= KIND_REFUSED)
            return SHAPE_ANY;
        if (arch_is_padding(&in) && !runs_off_the_end)
            continue;
        if (is_direct ? !span_holds(span, in.address)
                      : !is_simple && !arch_goes_on(&in) && !arch_is_padding(&in))
            return SHAPE_ANY;
        starts[(pc - span->start) / 64] |= (uint64_t)1 << (pc - span->start) % 64;
        if (is_direct)
            targets[(in.address - span->start) / 64] |= (uint64_t)1
                                                        << (in.address - span->start) % 64;
        branches += is_direct;
        if (++count > MAX_SMALL_COUNT || branches > MAX_SMALL_BRANCHES ||
            (is_direct ? in.address <= pc : !is_simple))
            shape = SHAPE_LEAF;

        runs_off_the_end = in.kind != KIND_JUMP && in.kind != KIND_RETURN;
    }
    for (size_t i = 0; i < COUNT_OF(starts); i++)
        if (targets[i] & ~starts[i])
            shape = MIN(shape, SHAPE_LEAF);
    return runs_off_the_end ? SHAPE_ANY : shape;
}
