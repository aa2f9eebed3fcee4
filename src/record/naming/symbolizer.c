#include "record/naming/symbolizer.h"

#include "base/text.h"
#include "process/places.h"

#include <inttypes.h>
#include <pthread.h>

struct question {
    struct module *module;
    uint64_t address;
};

struct instruction_line {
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
    const struct module *last_module;
    object_id last_object;
    VEC(struct instruction_line) lines;
    VEC(uint32_t) line_of_instruction; /* neighbours often share one */
    VEC(func_id) named_funcs;          /* by func; for generated code, 0 until asked for */
};

/* Asks again at each change of module, and so hears in time of a file that was overwritten. */
object_id symbolizer_object(struct symbolizer *s, const struct module *module) {
    if (module != s->last_module)
        s->last_object = places_add_file(s->places, module->file);
    s->last_module = module;
    return s->last_object;
}

static func_id make_func(struct symbolizer *s, struct func_key key) {
    struct profile *p = &s->profile;
    object_id object = symbolizer_object(s, key.module);
    struct func func = *profile_func(p, places_func(s->places, object, key.address, 0));
    /* Where no function is known to start, each entry that was called is one. */
    if (func.flags & FUNC_UNNAMED && func.address != key.address) {
        const char *path = profile_text(p, profile_object(p, object)->path);
        char *name = xasprintf("%s+0x%" PRIx64, text_base_name(path), key.address);
        func.name = profile_string(p, name);
        func.address = key.address;
        free(name);
    }
    if (s->shows_symbols && func.symbol.index) {
        func.name = func.symbol;
        func.symbol = (str_id){0};
    }
    func.depth = key.depth;
    func.callers = key.callers;
    return profile_add_func(p, &func);
}

/* The names and lines of generated code must wait until its map is whole. */
static bool is_in_file(const struct module *module) {
    return module && !module->file->names;
}

static void add_line(struct symbolizer *s, struct instruction_line line) {
    if (!s->lines.count || memcmp(&s->lines.items[s->lines.count - 1], &line, sizeof line) != 0)
        VEC_PUSH(&s->lines, line);
    VEC_PUSH(&s->line_of_instruction, (uint32_t)s->lines.count - 1);
}

static void answer(struct symbolizer *s, struct batch *batch) {
    s->last_module = NULL;
    for (size_t i = 0; i < batch->funcs.count; i++) {
        struct func_key key = batch->funcs.items[i];
        VEC_PUSH(&s->named_funcs, is_in_file(key.module) ? make_func(s, key) : (func_id){0});
    }
    for (size_t i = 0; i < batch->instructions.count; i++) {
        struct question q = batch->instructions.items[i];
        struct place place = {0};
        if (is_in_file(q.module))
            place = places_at(s->places, symbolizer_object(s, q.module), q.address, 0);
        add_line(s, (struct instruction_line){place.frame, place.file, place.line});
    }
    VEC_FREE(&batch->instructions);
    VEC_FREE(&batch->funcs);
}

static void *work(void *context) {
    struct symbolizer *s = context;
    pthread_mutex_lock(&s->lock);
    while (!s->must_stop) {
        if (!s->waiting.instructions.count) {
            pthread_cond_wait(&s->changed, &s->lock);
            continue;
        }
        struct batch batch = s->waiting;
        s->waiting = (struct batch){0};
        s->is_busy = true;
        pthread_mutex_unlock(&s->lock);
        answer(s, &batch);
        pthread_mutex_lock(&s->lock);
        s->is_busy = false;
        pthread_cond_broadcast(&s->changed);
    }
    pthread_mutex_unlock(&s->lock);
    return NULL;
}

struct symbolizer *symbolizer_new(const struct code_index *index, bool shows_symbols,
                                  bool follows_callgrind) {
    struct symbolizer *s = xcalloc(1, sizeof *s);
    s->index = index;
    s->shows_symbols = shows_symbols;
    profile_init(&s->profile);
    s->places = places_new(&s->profile);
    if (follows_callgrind)
        places_follow_callgrind(s->places);
    pthread_mutex_init(&s->lock, NULL);
    pthread_cond_init(&s->changed, NULL);
    s->has_thread = pthread_create(&s->thread, NULL, work, s) == 0;
    return s;
}

void symbolizer_free(struct symbolizer *s) {
    pthread_mutex_lock(&s->lock);
    s->must_stop = true;
    pthread_cond_broadcast(&s->changed);
    pthread_mutex_unlock(&s->lock);
    if (s->has_thread)
        pthread_join(s->thread, NULL);
    symbolizer_conclude(s);
    profile_free(&s->profile);
    VEC_FREE(&s->waiting.instructions);
    VEC_FREE(&s->waiting.funcs);
    free(s);
}

/* Call it with the lock held. */
static void ask(struct symbolizer *s) {
    const struct code_index *index = s->index;
    for (; s->funcs_fed < index->funcs.count; s->funcs_fed++)
        VEC_PUSH(&s->waiting.funcs, code_index_func(index, s->funcs_fed));
    for (; s->instructions_fed < index->instructions.count; s->instructions_fed++) {
        struct module *module =
            code_index_func(index, code_index_instruction_func(index, s->instructions_fed)).module;
        VEC_PUSH(
            &s->waiting.instructions,
            (struct question){module, code_index_instruction_address(index, s->instructions_fed)});
    }
}

void symbolizer_feed(struct symbolizer *s) {
    if (s->instructions_fed == s->index->instructions.count)
        return;
    pthread_mutex_lock(&s->lock);
    ask(s);
    pthread_cond_broadcast(&s->changed);
    pthread_mutex_unlock(&s->lock);
}

struct profile *symbolizer_settle(struct symbolizer *s) {
    pthread_mutex_lock(&s->lock);
    while (s->is_busy)
        pthread_cond_wait(&s->changed, &s->lock);
    ask(s);
    answer(s, &s->waiting);
    pthread_mutex_unlock(&s->lock);
    return &s->profile;
}

func_id symbolizer_func(struct symbolizer *s, uint32_t func) {
    if (func >= s->named_funcs.count)
        symbolizer_settle(s);
    if (func && !s->named_funcs.items[func].index)
        s->named_funcs.items[func] = make_func(s, code_index_func(s->index, func));
    return s->named_funcs.items[func];
}

struct place symbolizer_place(struct symbolizer *s, uint32_t instruction) {
    struct instruction_line line = s->lines.items[s->line_of_instruction.items[instruction]];
    uint32_t func = code_index_instruction_func(s->index, instruction);
    struct place place = {code_index_instruction_address(s->index, instruction),
                          symbolizer_func(s, func), line.frame, line.file, line.line};
    const struct module *module = code_index_func(s->index, func).module;
    if (module && !is_in_file(module))
        places_locate_generated(s->places, symbolizer_object(s, module), &place);
    return place;
}

void symbolizer_conclude(struct symbolizer *s) {
    if (s->places)
        places_finish(s->places);
    s->places = NULL;
    VEC_FREE(&s->lines);
    VEC_FREE(&s->line_of_instruction);
    VEC_FREE(&s->named_funcs);
}
