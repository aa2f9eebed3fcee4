/* Functions and their funcs. Both last as long as the process image. */
#pragma once

#include "engine/translate/memory/code_map.h"

/* A function at one recursion depth. Each has translations, and so counters, of its own. */
struct translated_func {
    struct code_symbol *symbol;
    struct translated_func *deeper;
    /* Of a copy that may be pinned to a context, the func that it is a copy of; otherwise itself.
     */
    struct translated_func *general, *next_copy;
    uint32_t id, depth;
    uint32_t recursion_id; /* as in record_func */
    /* These last until translations are recycled. */
    struct {
        uint32_t context; /* 0 unless it is pinned; see count/pinned.h */
        uint64_t site;
        struct translated_func *caller;
    } pin;
    uint8_t cells_taken, links_taken; /* see count/contexts.h */
    uint8_t arch_note;                /* the CPU's own, and 0 at first */
    struct map roots;                 /* see roots.c */
};

enum symbol_shape {
    SHAPE_ANY,
    SHAPE_LEAF,  /* provably calls nothing, and so cannot recurse */
    SHAPE_SMALL, /* and is short, with no loop */

};

struct code_symbol {
    uint64_t start, end;
    struct mapped_object *object;
    struct translated_func *outermost;
    uint32_t hooks;     /* RANGE_HOOKS */
    uint32_t go_flags;  /* RANGE_GO_FLAGS */
    uint32_t active_id; /* of its byte among a thread's active bytes; 0 if it cannot recurse */
    uint8_t last_depth; /* deeper activations share this depth's func */
    uint8_t shape;
    struct allocator_arguments allocator;
    bool is_named;    /* otherwise it is taken to reach to the end of its range or mapping */
    bool is_one_line; /* RANGE_IS_ONE_LINE */
    bool is_resolver; /* of lazy binding: the jump that leaves it is its caller's call */
};

enum { MAX_ACTIVE_BYTES = 2 * MIB };

/* The function that a call to `pc` enters. */
struct code_symbol *symbol_at(const struct located_span *span, uint64_t pc);
struct translated_func *symbol_func(struct code_symbol *symbol, uint32_t depth);
/* Of a general func or of one of its copies. It is made if it is new. */
struct translated_func *func_next_copy(struct translated_func *func);
struct translated_func *func_by_id(uint32_t id);
/* One past the highest active_id. */
uint32_t functions_active_bytes(void);
void functions_forget_translations(void);

static inline bool symbol_holds(const struct code_symbol *symbol, uint64_t pc) {
    return pc >= symbol->start && pc < symbol->end;
}

/* A thread's active byte holds the depth of the function's next activation. Entering this func
 * raises it by one, and leaving puts it back. */
static inline bool func_raises_depth(const struct translated_func *func) {
    return func->symbol->active_id && func->depth < func->symbol->last_depth;
}
