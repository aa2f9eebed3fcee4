#include "engine/translate/functions.h"

#include "engine/runtime/channel.h"
#include "engine/translate/lookahead.h"

static CARRIED VECTOR(struct variant *) variants;
static CARRIED struct map nameless; /* (entry, object) to the id of the outermost variant */
static CARRIED uint32_t last_active_id;

static struct variant *add_variant(struct function *function, uint32_t depth) {
    struct variant *variant = heap_alloc(sizeof *variant);
    VECTOR_PUSH(&variants, variant);
    *variant =
        (struct variant){.function = function, .id = (uint32_t)variants.count, .depth = depth};
    struct record_variant *record = channel_begin(RECORD_VARIANT, sizeof *record);
    record->address = function->start;
    record->object = function->object ? function->object->id : 0;
    record->depth = depth;
    channel_commit();
    return variant;
}

static uint32_t take_active_id(void) {
    if (last_active_id + 1 < MAX_ACTIVE_BYTES)
        return ++last_active_id;
    static bool has_warned;
    if (!has_warned)
        channel_warn("The program called over two million functions. Recursion is not followed in "
                     "the later ones, so their inclusive costs may be too high.");
    has_warned = true;
    return 0;
}

static struct function *add_function(const struct spot *spot, uint64_t start) {
    struct function *function = heap_alloc(sizeof *function);
    bool is_named = !(spot->flags & RANGE_FILLER);
    uint32_t depths = is_named ? spot->object->ranges[spot->range].depths : 2;
    *function = (struct function){
        .start = start,
        .end = spot->end,
        .object = spot->object,
        .hooks = spot->flags & RANGE_HOOKS,
        .last_depth = (uint8_t)(MIN(MAX(depths, 2), INT8_MAX) - 1),
        .shape = is_named ? lookahead_shape(spot) : SHAPE_ANY,
    };
    if (function->shape == SHAPE_ANY)
        function->active_id = take_active_id();
    function->outermost = add_variant(function, 0);
    return function;
}

struct function *function_at(const struct spot *spot, uint64_t pc) {
    if (!(spot->flags & RANGE_FILLER)) {
        struct function **known = &spot->object->functions[spot->range];
        return *known ? *known : (*known = add_function(spot, spot->start));
    }
    uint32_t *id = map_at(&nameless, pc, spot->object ? spot->object->id : 0);
    if (!*id)
        *id = add_function(spot, pc)->outermost->id;
    return variant_by_id(*id)->function;
}

struct variant *function_variant(struct function *function, uint32_t depth) {
    struct variant *variant = function->outermost;
    for (; variant->depth < depth; variant = variant->deeper)
        if (!variant->deeper)
            variant->deeper = add_variant(function, variant->depth + 1);
    return variant;
}

struct variant *variant_by_id(uint32_t id) {
    return id ? variants.items[id - 1] : NULL;
}

uint32_t functions_active_bytes(void) {
    return last_active_id + 1;
}

void functions_forget_translations(void) {
    for (size_t i = 0; i < variants.count; i++) {
        variants.items[i]->slots_taken = 0;
        variants.items[i]->dead_flags_plus_one = 0;
        map_free(&variants.items[i]->roots);
    }
}
