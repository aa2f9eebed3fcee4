#include "engine/translate/writer.h"

#include "engine/count/calls.h"
#include "engine/runtime/world.h"

/* Instructions to translate ahead of need. What follows in line saves a jump and a trip to the
 * engine if it runs, and wastes time and room if it does not. */
enum { BUDGET = 24 };
/* Beyond this many bytes, code runs at the speed at which the processor can fetch it. */
enum { LARGE_CODE = 2 * MIB };

void translate_forget(void) {
    code_cache_clear();
    functions_forget_translations();
    carried.fragment_count = 0;
    map_free(&carried.lone_instructions);
    arch_emit_routines();
    code_cache_flush();
}

static struct writer start_run(struct thread *t, struct translated_func *func, unsigned mode) {
    code_cache_check_room();
    bool is_large = code_cache_code_size() > LARGE_CODE;
    return (struct writer){.e = &main_code,
                           .thread = t,
                           .func = func,
                           .mode = mode,
                           .is_live = true,
                           .saves_room = is_large,
                           .budget = is_large ? 0 : BUDGET};
}

static void finish_run(struct writer *w) {
    while (w->next != NEXT_NOTHING)
        emit_fragment(w);
    code_cache_end_run();
}

static const uint8_t *live_root(const struct translated_func *func, uint64_t pc, unsigned mode) {
    const uint8_t *code = roots_find(func, pc, mode);
    return code && !code_cache_is_stub(code) ? code : NULL;
}

static const uint8_t *emit_root(struct thread *t, struct translated_func *func, uint64_t pc,
                                unsigned mode) {
    struct writer w = start_run(t, func, mode);
    const uint8_t *code = w.e->at;
    w.next = NEXT_ROOT;
    w.next_pc = pc;
    finish_run(&w);
    return code;
}

const uint8_t *translate_entry(struct thread *t, struct translated_func *func, uint64_t pc) {
    const uint8_t *code = pc != UINT64_MAX ? live_root(func, pc, 0) : NULL;
    if (code)
        return code;
    struct located_span span = code_map_locate(pc);
    if (!span.is_executable)
        return NULL;
    struct instruction in;
    arch_decode(&in, pc, span_fetchable(&span, pc));
    return in.kind < KIND_REFUSED ? emit_root(t, func, pc, 0) : NULL;
}

bool translate_take_back_jump(uint8_t *jump) {
    bool can = arch_jump_ends_at(jump, main_code.at) && world_is_alone(arch_current_thread());
    if (can)
        code_cache_take_back(jump);
    return can;
}

static struct writer resume_run(struct thread *t, const struct exit *exit) {
    struct writer w = start_run(t, exit_fragment(exit)->func, exit->mode);
    w.fragment = exit_fragment(exit);
    w.executed = exit->executed;
    w.span = code_map_locate(exit_fragment(exit)->pc);
    return w;
}

static const uint8_t *link_indirect(struct thread *t, struct exit *exit) {
    struct writer w = resume_run(t, exit);
    struct indirect_link link = {0};
    const uint8_t *code = indirect_add_target(&w, exit, &link);
    finish_run(&w);
    indirect_publish(&link);
    return code;
}

static void emit_missing_code(struct thread *t, const struct exit *exit) {
    if (exit->kind == EXIT_ENTRY) {
        emit_root(t, func_by_id(exit->func), exit->target, exit->mode);
        return;
    }
    struct writer w = resume_run(t, exit);
    struct located_span span =
        exit->kind == EXIT_GUARD ? code_map_locate(exit->target) : (struct located_span){0};
    if (span.is_executable)
        emit_call(&w, symbol_at(&span, exit->target), exit->target);
    else
        emit_edge(&w, exit->target);
    finish_run(&w);
}

const uint8_t *translate_link(struct thread *t, struct exit *exit) {
    if (exit->kind == EXIT_INDIRECT)
        return link_indirect(t, exit);
    if (exit->linked) /* by another thread, meanwhile */
        return code_cache_at(exit->linked);
    uint8_t *patch = code_cache_at(exit->patch);
    const uint8_t *code = exit->kind == EXIT_ENTRY
                              ? live_root(func_by_id(exit->func), exit->target, exit->mode)
                              : NULL;
    bool is_in_line = !code && translate_take_back_jump(patch);
    if (!code) {
        code = main_code.at;
        emit_missing_code(t, exit);
    }
    if (!is_in_line)
        arch_patch(patch, code);
    exit->linked = code_cache_offset(code);
    return code;
}

const struct fragment *translate_lone_instruction(struct thread *t, uint64_t pc) {
    struct translated_func *func = calls_current_func(t);
    if (!func)
        return NULL;
    uint32_t *known = map_at(&carried.lone_instructions, pc, func->id);
    if (!*known) {
        struct writer w = start_run(t, func, 0);
        w.next_pc = pc;
        struct instruction in = {.length = 1} /* plain, and with no weights */;
        *known = code_cache_offset(fragment_create(&w, &in, 1));
    }
    return code_cache_at(*known);
}
