/* Functions and their variants. Both last as long as the process image. */
#pragma once

#include "engine/translate/code_map.h"

/* A function at one recursion depth. Each has translations, and so counters, of its own. */
struct variant {
    struct function *function;
    struct variant *deeper;
    uint32_t id, depth;
    /* These last until translations are recycled. */
    uint32_t slots_taken;        /* with contexts */
    uint8_t dead_flags_plus_one; /* of the outermost: lookahead's answer at the start, or 0 */
    struct map roots;            /* see x86/roots.c */
};

enum function_shape {
    SHAPE_ANY,
    SHAPE_LEAF,           /* provably calls nothing, and so cannot recurse */
    SHAPE_SMALL,          /* and is short, with no loop */
    SHAPE_SMALL_AND_PURE, /* and neither stores nor moves the stack pointer */
};

struct function {
    uint64_t start, end;
    struct object *object;
    struct variant *outermost;
    uint32_t hooks;     /* RANGE_HOOKS */
    uint32_t active_id; /* of its byte among a thread's active bytes; 0 if it cannot recurse */
    uint8_t last_depth; /* deeper activations share this depth's variant */
    uint8_t shape;
    bool is_resolver; /* of lazy binding: the jump that leaves it is its caller's call */
};

enum { MAX_ACTIVE_BYTES = 2 * MIB };

/* The function that a call to `pc` enters. */
struct function *function_at(const struct spot *spot, uint64_t pc);
struct variant *function_variant(struct function *function, uint32_t depth);
struct variant *variant_by_id(uint32_t id);
/* One past the highest active_id. */
uint32_t functions_active_bytes(void);
void functions_forget_translations(void);

static inline bool function_holds(const struct function *function, uint64_t pc) {
    return pc >= function->start && pc < function->end;
}

/* A thread's active byte holds the depth of the function's next activation. Entering this variant
 * raises it by one, and leaving puts it back. */
static inline bool variant_raises_depth(const struct variant *variant) {
    return variant->function->active_id && variant->depth < variant->function->last_depth;
}
