#include "engine/translate/writer.h"

/* A copy spares its path a counter and a jump, and costs room in the CPU's instruction cache. */
enum { MAX_COPIES = 2 };

/* A func's map holds, by address and mode, the offset of a root's code or else the number of copies
 * so far. */

const uint8_t *roots_find(const struct translated_func *func, uint64_t pc, unsigned mode) {
    uint32_t value = map_get(&func->roots, pc, mode);
    return value > MAX_COPIES ? code_cache_at(value) : NULL;
}

bool roots_allow_copy(struct translated_func *func, uint64_t pc, unsigned mode) {
    uint32_t *value = map_at(&func->roots, pc, mode);
    if (*value >= MAX_COPIES)
        return false;
    ++*value;
    return true;
}

void roots_add(struct fragment *root) {
    uint32_t *value = map_at(&root->func->roots, root->pc, root->mode);
    if (*value > MAX_COPIES)
        root->trampoline = *value;
    *value = root->code;
}

/* Every discarded version of a root jumps to one trampoline, so that code that links to an old one
 * is never more than two jumps from the newest. */
void translate_discard(const struct fragment *fragment) {
    struct fragment *root = fragment->root;
    uint32_t *value = map_at(&root->func->roots, root->pc, root->mode);
    if (*value != root->code)
        return;
    if (!root->trampoline)
        root->trampoline = code_cache_offset(arch_emit_patchable_jump(&stub_code, stub_code.at));
    struct exit *exit = code_cache_alloc_note(sizeof *exit);
    *exit = (struct exit){.func = root->func->id,
                          .target = root->pc,
                          .patch = root->trampoline,
                          .kind = EXIT_ENTRY,
                          .mode = root->mode};
    const uint8_t *stub = exit_stub(exit);
    code_cache_flush();
    arch_patch(code_cache_at(exit->patch), stub);
    arch_overwrite_with_jump(code_cache_at(root->code), code_cache_at(root->trampoline));
    *value = root->trampoline;
}
