#include "engine/translate/writer.h"

/* A copy spares its path a counter and a jump, and costs room in the CPU's instruction cache. */
enum { MAX_COPIES = 2 };

/* A func's map holds, by address and mode, a root's code or else the number of copies so far. */

const uint8_t *roots_find(const struct translated_func *func, uint64_t pc, unsigned mode) {
    uint32_t value = map_get(&func->roots, pc, mode);
    return value > MAX_COPIES ? cache_pointer(value) : NULL;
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
    if (!root->trampoline) {
        x64_keep_in_line(&stub_code, 1, 4);
        root->trampoline = cache_address(x64_jump(&stub_code, routines.enter) - 1);
    }
    struct exit *exit = code_cache_alloc_note(sizeof *exit);
    *exit = (struct exit){.func = root->func,
                          .target = root->pc,
                          .patch = root->trampoline + 1,
                          .kind = EXIT_ENTRY,
                          .mode = root->mode};
    x64_retarget(cache_pointer(exit->patch), exit_stub(exit));
    x64_overwrite_with_jump(cache_pointer(root->code), cache_pointer(root->trampoline));
    *value = root->trampoline;
}
