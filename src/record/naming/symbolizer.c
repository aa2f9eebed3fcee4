#include "record/naming/symbolizer.h"

#include "base/text.h"
#include "process/places.h"

#include <inttypes.h>
#include <pthread.h>

struct question {
    struct module *module;
    uint64_t address;
};

struct source_line {
    inline_id frame;
    str_id file;
    uint32_t line;
};

/* Copies of what is new in the code index, whose arrays move as it grows. */
struct batch {
    VEC(struct question) instructions;
    VEC(struct func_key) funcs;
};

struct symbolizer {
    const struct code_index *index;
    bool shows_symbols;
    uint32_t instructions_fed, funcs_fed;

    pthread_t thread;
    bool has_thread;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    struct batch waiting;
    bool is_busy, must_stop;

    /* The thread's own while it is busy. */
    struct profile profile;
    struct places *places;
    VEC(struct source_line) lines;
    VEC(uint32_t) line_of_instruction; /* neighbours often share one */
    VEC(func_id) named_funcs;          /* by func; for generated code, 0 until asked for */
};

static object_id object_of(struct symbolizer *n, struct module *module) {
    if (!module->object.index)
        module->object = module->binary ? places_add_binary(n->places, module->binary)
                                        : places_add_generated(n->places, module->pid);
    return module->object;
}

static func_id make_func(struct symbolizer *n, struct func_key key) {
    struct profile *p = &n->profile;
    object_id object = object_of(n, key.module);
    struct func func = *profile_func(p, places_func(n->places, object, key.address, 0));
    /* Where no function is known to start, each entry that was called is one. */
    if (func.flags & FUNC_UNNAMED && func.address != key.address) {
        const char *path = profile_text(p, profile_object(p, object)->path);
        char *name = xasprintf("%s+0x%" PRIx64, text_base_name(path), key.address);
        func.name = profile_string(p, name);
        func.address = key.address;
        free(name);
    }
    if (n->shows_symbols && func.symbol.index) {
        func.name = func.symbol;
        func.symbol = (str_id){0};
    }
    func.depth = key.depth;
    func.callers = key.callers;
    return profile_add_func(p, &func);
}

/* Generated code has no lines, and its names must wait until its map is whole. */
static bool is_in_file(const struct module *module) {
    return module && module->binary;
}

static void add_line(struct symbolizer *n, struct source_line line) {
    if (!n->lines.count || memcmp(&n->lines.items[n->lines.count - 1], &line, sizeof line) != 0)
        VEC_PUSH(&n->lines, line);
    VEC_PUSH(&n->line_of_instruction, (uint32_t)n->lines.count - 1);
}

static void answer(struct symbolizer *n, struct batch *batch) {
    for (size_t i = 0; i < batch->funcs.count; i++) {
        struct func_key key = batch->funcs.items[i];
        VEC_PUSH(&n->named_funcs, is_in_file(key.module) ? make_func(n, key) : (func_id){0});
    }
    for (size_t i = 0; i < batch->instructions.count; i++) {
        struct question q = batch->instructions.items[i];
        struct place place = {0};
        if (is_in_file(q.module))
            place = places_at(n->places, object_of(n, q.module), q.address, 0);
        add_line(n, (struct source_line){place.frame, place.file, place.line});
    }
    VEC_FREE(&batch->instructions);
    VEC_FREE(&batch->funcs);
}

static void *work(void *context) {
    struct symbolizer *n = context;
    pthread_mutex_lock(&n->lock);
    while (!n->must_stop) {
        if (!n->waiting.instructions.count) {
            pthread_cond_wait(&n->changed, &n->lock);
            continue;
        }
        struct batch batch = n->waiting;
        n->waiting = (struct batch){0};
        n->is_busy = true;
        pthread_mutex_unlock(&n->lock);
        answer(n, &batch);
        pthread_mutex_lock(&n->lock);
        n->is_busy = false;
        pthread_cond_broadcast(&n->changed);
    }
    pthread_mutex_unlock(&n->lock);
    return NULL;
}

struct symbolizer *symbolizer_new(const struct code_index *index, bool shows_symbols) {
    struct symbolizer *n = xcalloc(1, sizeof *n);
    n->index = index;
    n->shows_symbols = shows_symbols;
    profile_init(&n->profile);
    n->places = places_new(&n->profile);
    pthread_mutex_init(&n->lock, NULL);
    pthread_cond_init(&n->changed, NULL);
    n->has_thread = pthread_create(&n->thread, NULL, work, n) == 0;
    return n;
}

void symbolizer_free(struct symbolizer *n) {
    pthread_mutex_lock(&n->lock);
    n->must_stop = true;
    pthread_cond_broadcast(&n->changed);
    pthread_mutex_unlock(&n->lock);
    if (n->has_thread)
        pthread_join(n->thread, NULL);
    symbolizer_conclude(n);
    profile_free(&n->profile);
    VEC_FREE(&n->waiting.instructions);
    VEC_FREE(&n->waiting.funcs);
    free(n);
}

/* Call it with the lock held. */
static void ask(struct symbolizer *n) {
    const struct code_index *a = n->index;
    for (; n->funcs_fed < a->funcs.count; n->funcs_fed++)
        VEC_PUSH(&n->waiting.funcs, code_index_func(a, n->funcs_fed));
    for (; n->instructions_fed < a->instructions.count; n->instructions_fed++) {
        struct module *module =
            code_index_func(a, code_index_instruction_func(a, n->instructions_fed)).module;
        VEC_PUSH(&n->waiting.instructions,
                 (struct question){module, code_index_instruction_address(a, n->instructions_fed)});
    }
}

void symbolizer_feed(struct symbolizer *n) {
    if (n->instructions_fed == n->index->instructions.count)
        return;
    pthread_mutex_lock(&n->lock);
    ask(n);
    pthread_cond_broadcast(&n->changed);
    pthread_mutex_unlock(&n->lock);
}

struct profile *symbolizer_settle(struct symbolizer *n) {
    pthread_mutex_lock(&n->lock);
    while (n->is_busy)
        pthread_cond_wait(&n->changed, &n->lock);
    ask(n);
    answer(n, &n->waiting);
    pthread_mutex_unlock(&n->lock);
    return &n->profile;
}

func_id symbolizer_func(struct symbolizer *n, uint32_t key) {
    if (key >= n->named_funcs.count)
        symbolizer_settle(n);
    if (key && !n->named_funcs.items[key].index)
        n->named_funcs.items[key] = make_func(n, code_index_func(n->index, key));
    return n->named_funcs.items[key];
}

struct place symbolizer_place(struct symbolizer *n, uint32_t instruction) {
    struct source_line line = n->lines.items[n->line_of_instruction.items[instruction]];
    return (struct place){code_index_instruction_address(n->index, instruction),
                          symbolizer_func(n, code_index_instruction_func(n->index, instruction)),
                          line.frame, line.file, line.line};
}

void symbolizer_conclude(struct symbolizer *n) {
    if (n->places)
        places_finish(n->places);
    n->places = NULL;
    VEC_FREE(&n->lines);
    VEC_FREE(&n->line_of_instruction);
    VEC_FREE(&n->named_funcs);
}
