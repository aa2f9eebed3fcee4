#include "oracle.h"

#include "model/stacks.h"
#include "unit.h"

#include <stdio.h>

enum { LINES = 3, LIBRARY_FROM = 4 };

uint32_t oracle_random(struct oracle *o, uint32_t limit) {
    o->random = hash_mix(o->random, 0x5851f42d4c957f2d);
    return (uint32_t)(o->random >> 33) % limit;
}

bool oracle_is_library(int name) {
    return name < FUNCTIONS ? name >= LIBRARY_FROM : name == NAMES - 1;
}

static str_id file_of(struct oracle *o, int name) {
    char path[40];
    snprintf(path, sizeof path, "%s/f%d.c", oracle_is_library(name) ? "/usr/include" : "/src",
             name);
    return profile_string(&o->p, path);
}

static func_id func_of(struct oracle *o, int name, const char *suffix) {
    char text[40];
    snprintf(text, sizeof text, "f%d%s", name, suffix);
    return profile_add_func(&o->p, &(struct func){.name = profile_string(&o->p, text),
                                                  .file = file_of(o, name),
                                                  .flags = name >= FUNCTIONS ? FUNC_INLINED : 0});
}

/* Picks a line of the function, perhaps within inlined calls. */
static struct place walk_into(struct oracle *o, struct oracle_stack *s, int name, func_id func) {
    struct place place = {
        .func = func, .file = file_of(o, name), .line = 1 + oracle_random(o, LINES)};
    s->steps[s->count++] = (struct oracle_step){name, place.line};
    for (int level = 0; level < 2 && oracle_random(o, 3) == 0; level++) {
        int inlined = FUNCTIONS + (int)oracle_random(o, INLINED);
        place.frame =
            profile_add_inline(&o->p, &(struct inline_frame){place.frame, func_of(o, inlined, ""),
                                                             place.file, place.line});
        place.file = file_of(o, inlined);
        place.line = 1 + oracle_random(o, LINES);
        s->steps[s->count++] = (struct oracle_step){inlined, place.line};
    }
    return place;
}

static void add_one(struct table *table, const void *key, int64_t value) {
    uint32_t row = table_intern(table, key);
    *table_values(table, row) += value;
}

static context_id enter(struct oracle *o, const struct context *context) {
    context_id id = profile_add_context(&o->p, context);
    if (context->parent.index)
        add_one(&o->p.stack_calls, &(struct stack_calls_key){.context = id}, 1);
    return id;
}

static void add_stack(struct oracle *o, struct oracle_stack *s, bool recurses) {
    struct context context = {0};
    int name = 0;
    for (uint32_t depth = 1 + oracle_random(o, MOST_DEPTH); depth && name < FUNCTIONS; depth--) {
        context.func = func_of(o, name, oracle_random(o, 5) ? "" : ".isra.0");
        context.parent = enter(o, &context);
        if (oracle_random(o, 6) == 0) {
            context.site =
                (struct place){.func = context.func, .file = file_of(o, name), .line = 1};
            context.func = func_of(o, name, " [clone .cold]");
            context.parent = enter(o, &context);
        }
        context.site = walk_into(o, s, name, context.func);
        name = recurses ? 1 + (int)oracle_random(o, FUNCTIONS - 1)
                        : name + 1 + (int)oracle_random(o, 2);
    }
    s->cost = 1 + oracle_random(o, 1000);
    s->key = (struct self_key){.place = context.site, .context = context.parent};
    add_one(&o->p.stack_self, &s->key, s->cost);
}

/* Folds direct recursion and drops the lines, as a plain run does. With KNOWS_SOME, a fifth of the
 * contexts are lost too. */
static void record_by_function(struct oracle *o) {
    struct profile *p = &o->p;
    struct table whole = p->contexts;
    func_id unrecorded =
        profile_add_func(p, &(struct func){.name = profile_string(p, "[calls not recorded]"),
                                           .flags = FUNC_UNRECORDED});
    p->contexts = table_make(whole.key_size, whole.width);
    profile_add_context(p, &(struct context){0});
    context_id *now = xcalloc(whole.count, sizeof *now);
    for (size_t id = 1; id < whole.count; id++) {
        struct context c = *(const struct context *)table_key(&whole, id);
        c.parent = now[c.parent.index];
        func_id above = profile_context(p, c.parent)->func;
        bool is_lost = o->knowledge == KNOWS_SOME && c.parent.index &&
                       (hash_bytes(&c, sizeof c) >> 20) % 5 == 0;
        now[id] =
            above.index == unrecorded.index || above.index == c.func.index ? c.parent
            : is_lost
                ? profile_add_context(p, &(struct context){.parent = c.parent, .func = unrecorded})
                : profile_add_context(p, &c);
    }
    struct table calls = p->stack_calls;
    p->stack_calls = table_make(calls.key_size, calls.width);
    table_free(&p->stack_self);
    for (size_t row = 0; row < calls.count; row++) {
        context_id context =
            now[((const struct stack_calls_key *)table_key(&calls, row))->context.index];
        add_one(&p->stack_calls, &(struct stack_calls_key){.context = context},
                *table_values(&calls, row));
    }
    for (const struct oracle_stack *s = o->stacks; s < o->stacks + STACKS; s++) {
        context_id context = now[s->key.context.index];
        add_one(
            &p->stack_self,
            &(struct self_key){.place.func = profile_context(p, context)->func, .context = context},
            s->cost);
    }
    p->flags |= PROFILE_STACKS_BY_FUNCTION;
    table_free(&calls);
    table_free(&whole);
    free(now);
}

/* Sets the recursion depth to 0 in the func at that offset of each key. */
static void forget_depths(struct profile *p, struct table *table, size_t offset) {
    for (size_t row = 0; row < table->count; row++) {
        func_id *id = (func_id *)(void *)(table->keys + row * table->key_size + offset);
        struct func func = *profile_func(p, *id);
        func.depth = 0;
        *id = profile_add_func(p, &func);
    }
}

void oracle_make(struct oracle *o, uint64_t seed, enum knowledge knowledge) {
    *o = (struct oracle){.knowledge = knowledge, .random = seed};
    profile_init(&o->p);
    profile_add_event(&o->p, "Ir");
    for (size_t i = 0; i < STACKS; i++)
        add_stack(o, &o->stacks[i], seed % 2);
    o->p.flags = PROFILE_HAS_CALLS;
    profile_derive_from_stacks(&o->p);
    if (knowledge == KNOWS_FUNCTIONS || knowledge == KNOWS_SOME)
        record_by_function(o);
    if (knowledge >= KNOWS_DEPTHS)
        o->p.flags = PROFILE_HAS_CALLS | (knowledge == KNOWS_DEPTHS ? PROFILE_HAS_DEPTHS : 0);
    if (knowledge == KNOWS_ARCS) {
        forget_depths(&o->p, &o->p.self, offsetof(struct self_key, place.func));
        forget_depths(&o->p, &o->p.arcs, offsetof(struct arc_key, site.func));
        forget_depths(&o->p, &o->p.arcs, offsetof(struct arc_key, callee));
    }
    struct error err;
    CHECK(profile_finish(&o->p, "made", &err));
}
