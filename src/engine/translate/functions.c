#include "engine/translate/functions.h"

#include "engine/runtime/channel.h"
#include "engine/translate/lookahead.h"

/* Once they have run out, stacks are still true, only longer. */
static uint32_t take_recursion_id(const struct code_symbol *symbol) {
    bool is_left = carried.recursive_funcs + 1 < 1U << (RECURSION_ID_BITS - 1);
    return is_left ? 2 * ++carried.recursive_funcs + !symbol->object : 0;
}

static struct translated_func *add_func(struct code_symbol *symbol, uint32_t depth,
                                        uint32_t recursion_id) {
    struct translated_func *func = heap_alloc(sizeof *func);
    VECTOR_PUSH(&carried.funcs, func);
    *func = (struct translated_func){.symbol = symbol,
                                     .id = (uint32_t)carried.funcs.count,
                                     .depth = depth,
                                     .recursion_id = recursion_id};
    func->general = func;
    struct record_func *record = channel_begin(RECORD_FUNC, sizeof *record);
    record->address = symbol->start;
    record->object = symbol->object ? symbol->object->id : 0;
    record->depth = (uint16_t)depth;
    record->recursion_id = (uint16_t)recursion_id;
    channel_commit();
    return func;
}

static uint32_t take_active_id(void) {
    if (carried.last_active_id + 1 < MAX_ACTIVE_BYTES)
        return ++carried.last_active_id;
    static bool has_warned;
    if (!has_warned)
        channel_warn("The program called over two million functions. Recursion is not followed in "
                     "the later ones, so their inclusive costs may be too high.");
    has_warned = true;
    return 0;
}

static struct code_symbol *add_symbol(const struct located_span *span, uint64_t start) {
    struct code_symbol *symbol = heap_alloc(sizeof *symbol);
    bool is_named = !(span->flags & RANGE_FILLER);
    uint32_t depths = is_named ? span->object->ranges[span->range].depths : 2;
    *symbol = (struct code_symbol){
        .start = start,
        .end = span->end,
        .object = span->object,
        .hooks = span->flags & RANGE_HOOKS,
        .go_flags = span->flags & RANGE_GO_FLAGS,
        .is_named = is_named,
        .is_one_line = span->flags & RANGE_IS_ONE_LINE,
        .last_depth = (uint8_t)(MIN(MAX(depths, 2), INT8_MAX) - 1),
        .shape = is_named ? lookahead_shape(span) : SHAPE_ANY,
    };
    if (is_named)
        symbol->allocator = span->object->ranges[span->range].allocator;
    if (symbol->shape == SHAPE_ANY)
        symbol->active_id = take_active_id();
    symbol->outermost = add_func(symbol, 0, 0);
    return symbol;
}

struct code_symbol *symbol_at(const struct located_span *span, uint64_t pc) {
    if (!(span->flags & RANGE_FILLER)) {
        struct code_symbol **known = &span->object->symbols[span->range];
        return *known ? *known : (*known = add_symbol(span, span->start));
    }
    uint32_t *id = map_at(&carried.nameless_symbols, pc, span->object ? span->object->id : 0);
    if (!*id)
        *id = add_symbol(span, pc)->outermost->id;
    return func_by_id(*id)->symbol;
}

struct translated_func *symbol_func(struct code_symbol *symbol, uint32_t depth) {
    struct translated_func *func = symbol->outermost;
    for (; func->depth < depth; func = func->deeper)
        if (!func->deeper)
            func->deeper = add_func(symbol, func->depth + 1, take_recursion_id(symbol));
    return func;
}

struct translated_func *func_next_copy(struct translated_func *func) {
    if (!func->next_copy) {
        func->next_copy = add_func(func->symbol, func->depth, func->recursion_id);
        func->next_copy->general = func->general;
    }
    return func->next_copy;
}

struct translated_func *func_by_id(uint32_t id) {
    return id ? carried.funcs.items[id - 1] : NULL;
}

uint32_t functions_active_bytes(void) {
    return carried.last_active_id + 1;
}

void functions_forget_translations(void) {
    for (size_t i = 0; i < carried.funcs.count; i++) {
        struct translated_func *func = carried.funcs.items[i];
        func->arch_note = func->cells_taken = func->links_taken = 0;
        func->pin.context = 0;
        map_free(&func->roots);
    }
}
