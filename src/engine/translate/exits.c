/* Marks, counters and ways out, at the writer's place. */
#include "engine/translate/writer.h"

#include "engine/count/contexts.h"

void emit_mark(struct writer *w, uint32_t index, uint8_t flags) {
    w->mark = code_cache_add_mark((struct position_mark){
        code_cache_offset(w->e->at), code_cache_offset(w->fragment), (uint8_t)index, 0,
        (uint8_t)w->mode, flags | w->mark_flags, NOTHING_SPILLED});
}

counter_id path_counter(const struct writer *w, uint32_t executed, uint64_t target) {
    counter_id counter = counters_add_exit(w->fragment, executed, target);
    heat_add_path(w->fragment, executed, target, counter);
    return counter;
}

struct entry_key path_counter_key(const struct writer *w, counter_id counter) {
    struct entry_key key = entry_key_of(counter);
    key.slot = contexts_take_slot(w->fragment->root->func, w->fragment->pc);
    return key;
}

struct exit *exit_create(const struct writer *w, enum exit_kind kind, uint64_t target,
                         size_t size) {
    struct exit *exit = code_cache_alloc_note(size);
    exit->fragment = code_cache_offset(w->fragment);
    exit->target = target;
    exit->kind = (uint8_t)kind;
    exit->executed = (uint8_t)w->executed;
    exit->mode = (uint8_t)w->mode;
    return exit;
}

struct exit *exit_create_unfold(const struct writer *w) {
    struct exit *exit = exit_create(w, EXIT_UNFOLD, 0, sizeof *exit);
    exit->executed--;
    return exit;
}

const uint8_t *exit_stub(const struct exit *exit) {
    const uint8_t *stub = stub_code.at;
    arch_emit_leave(&stub_code, exit);
    return stub;
}

struct exit *emit_exit(struct writer *w, enum exit_kind kind, uint64_t target) {
    struct exit *exit = exit_create(w, kind, target, sizeof *exit);
    exit->patch = code_cache_offset(arch_emit_patchable_jump(w->e, exit_stub(exit)));
    return exit;
}

void emit_counted_exit(struct writer *w, enum exit_kind kind, uint64_t target) {
    if (w->fragment->before + w->executed > 0)
        arch_emit_count(w, target, NULL);
    arch_emit_leave(w->e, exit_create(w, kind, target, sizeof(struct exit)));
}
