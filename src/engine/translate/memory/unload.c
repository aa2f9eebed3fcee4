#include "engine/translate/memory/unload.h"

struct fragment_start {
    uint32_t fragment, code; /* offsets in the code cache */
    uint32_t displaced;      /* by the fault */
};

void unload_note_fragment(struct mapped_object *object, struct fragment *fragment,
                          const uint8_t *code) {
    struct fragment_start start = {code_cache_offset(fragment), code_cache_offset(code), 0};
    VECTOR_PUSH(&object->starts, start);
}

void unload_close_fragments(struct mapped_object *object) {
    object->has_closed_fragments = true;
    for (size_t i = 0; i < object->starts.count; i++) {
        struct fragment_start *start = &object->starts.items[i];
        ((struct fragment *)code_cache_at(start->fragment))->is_unloaded = true;
        start->displaced = arch_plant_fault(code_cache_at(start->code));
    }
}

/* Backwards, since a fragment with no code starts where the next one does. */
void unload_open_fragments(struct mapped_object *object) {
    if (!object->has_closed_fragments) /* a warm start would copy every page of its notes */
        return;
    object->has_closed_fragments = false;
    for (size_t i = object->starts.count; i--;) {
        const struct fragment_start *start = &object->starts.items[i];
        struct fragment *fragment = code_cache_at(start->fragment);
        if (fragment->is_unloaded)
            arch_remove_fault(code_cache_at(start->code), start->displaced);
        fragment->is_unloaded = false;
    }
}

void unload_forget_fragments(struct mapped_object *object) {
    VECTOR_FREE(&object->starts);
}
