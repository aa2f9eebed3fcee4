#include "record/naming/symbolizer.h"

#include "base/text.h"
#include "record/naming/places.h"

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

/* Copies of what is new in the atlas, whose arrays move as it grows. */
struct batch {
    VEC(struct question) spots;
    VEC(struct routine) routines;
};

struct namer {
    const struct atlas *atlas;
    bool shows_symbols;
    uint32_t spots_fed, routines_fed;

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
    VEC(uint32_t) line_of_spot; /* neighbours often share one */
    VEC(func_id) funcs;         /* by routine; for generated code, 0 until asked for */
};

static object_id object_of(struct namer *n, struct module *module) {
    if (!module->object.index)
        module->object = module->binary ? places_add_binary(n->places, module->binary)
                                        : places_add_generated(n->places, module->pid);
    return module->object;
}

static func_id make_func(struct namer *n, struct routine routine) {
    struct profile *p = &n->profile;
    object_id object = object_of(n, routine.module);
    struct func func = *profile_func(p, places_func(n->places, object, routine.address, 0));
    /* Where no function is known to start, each entry that was called is one. */
    if (func.flags & FUNC_UNNAMED && func.address != routine.address) {
        const char *path = profile_text(p, profile_object(p, object)->path);
        char *name = xasprintf("%s+0x%" PRIx64, text_base_name(path), routine.address);
        func.name = profile_string(p, name);
        func.address = routine.address;
        free(name);
    }
    if (n->shows_symbols && func.symbol.index) {
        func.name = func.symbol;
        func.symbol = (str_id){0};
    }
    func.depth = routine.depth;
    func.callers = routine.callers;
    return profile_add_func(p, &func);
}

/* Generated code has no lines, and its names must wait until its map is whole. */
static bool is_in_file(const struct module *module) {
    return module && module->binary;
}

static void add_line(struct namer *n, struct source_line line) {
    if (!n->lines.count || memcmp(&n->lines.items[n->lines.count - 1], &line, sizeof line) != 0)
        VEC_PUSH(&n->lines, line);
    VEC_PUSH(&n->line_of_spot, (uint32_t)n->lines.count - 1);
}

static void answer(struct namer *n, struct batch *batch) {
    for (size_t i = 0; i < batch->routines.count; i++) {
        struct routine routine = batch->routines.items[i];
        VEC_PUSH(&n->funcs, is_in_file(routine.module) ? make_func(n, routine) : (func_id){0});
    }
    for (size_t i = 0; i < batch->spots.count; i++) {
        struct question q = batch->spots.items[i];
        struct place place = {0};
        if (is_in_file(q.module))
            place = places_at(n->places, object_of(n, q.module), q.address, 0);
        add_line(n, (struct source_line){place.frame, place.file, place.line});
    }
    VEC_FREE(&batch->spots);
    VEC_FREE(&batch->routines);
}

static void *work(void *context) {
    struct namer *n = context;
    pthread_mutex_lock(&n->lock);
    while (!n->must_stop) {
        if (!n->waiting.spots.count) {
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

struct namer *namer_new(const struct atlas *atlas, bool shows_symbols) {
    struct namer *n = xcalloc(1, sizeof *n);
    n->atlas = atlas;
    n->shows_symbols = shows_symbols;
    profile_init(&n->profile);
    n->places = places_new(&n->profile);
    pthread_mutex_init(&n->lock, NULL);
    pthread_cond_init(&n->changed, NULL);
    n->has_thread = pthread_create(&n->thread, NULL, work, n) == 0;
    return n;
}

void namer_free(struct namer *n) {
    pthread_mutex_lock(&n->lock);
    n->must_stop = true;
    pthread_cond_broadcast(&n->changed);
    pthread_mutex_unlock(&n->lock);
    if (n->has_thread)
        pthread_join(n->thread, NULL);
    namer_conclude(n);
    profile_free(&n->profile);
    VEC_FREE(&n->waiting.spots);
    VEC_FREE(&n->waiting.routines);
    free(n);
}

/* Call it with the lock held. */
static void ask(struct namer *n) {
    const struct atlas *a = n->atlas;
    for (; n->routines_fed < a->routines.count; n->routines_fed++)
        VEC_PUSH(&n->waiting.routines, atlas_routine(a, n->routines_fed));
    for (; n->spots_fed < a->spots.count; n->spots_fed++) {
        struct module *module = atlas_routine(a, atlas_spot_routine(a, n->spots_fed)).module;
        VEC_PUSH(&n->waiting.spots, (struct question){module, atlas_spot_address(a, n->spots_fed)});
    }
}

void namer_feed(struct namer *n) {
    if (n->spots_fed == n->atlas->spots.count)
        return;
    pthread_mutex_lock(&n->lock);
    ask(n);
    pthread_cond_broadcast(&n->changed);
    pthread_mutex_unlock(&n->lock);
}

struct profile *namer_settle(struct namer *n) {
    pthread_mutex_lock(&n->lock);
    while (n->is_busy)
        pthread_cond_wait(&n->changed, &n->lock);
    ask(n);
    answer(n, &n->waiting);
    pthread_mutex_unlock(&n->lock);
    return &n->profile;
}

func_id namer_func(struct namer *n, uint32_t routine) {
    if (routine >= n->funcs.count)
        namer_settle(n);
    if (routine && !n->funcs.items[routine].index)
        n->funcs.items[routine] = make_func(n, atlas_routine(n->atlas, routine));
    return n->funcs.items[routine];
}

struct place namer_place(struct namer *n, uint32_t spot) {
    struct source_line line = n->lines.items[n->line_of_spot.items[spot]];
    return (struct place){atlas_spot_address(n->atlas, spot),
                          namer_func(n, atlas_spot_routine(n->atlas, spot)), line.frame, line.file,
                          line.line};
}

void namer_conclude(struct namer *n) {
    if (n->places)
        places_finish(n->places);
    n->places = NULL;
    VEC_FREE(&n->lines);
    VEC_FREE(&n->line_of_spot);
    VEC_FREE(&n->funcs);
}
