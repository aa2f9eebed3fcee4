/* "solve [parallel at heat.c:42]" for what a compiler calls solve._omp_fn.3 or .omp_outlined..7. */
#include "analysis/runtimes/openmp.h"

#include "base/text.h"
#include "model/stacks.h"

size_t openmp_owner_length(const char *name) {
    static const char clone[] = " [clone ";
    const char *mark = strstr(name, "._omp_fn."), *other = strstr(name, ".omp_");
    mark = mark ? mark : other;
    if (!mark)
        return strlen(name);
    size_t length = (size_t)(mark - name), size = strlen(clone);
    return length >= size && memcmp(mark - size, clone, size) == 0 ? length - size : length;
}

struct body_namer {
    struct openmp *o;
    struct profile *p;
    size_t func_count;
    func_id *wrappers; /* by plain func: for a part of a body, that body */
    str_id *owners; /* by plain func: for a body, the name of the function that it was cut from */
};

static func_id plain(const struct body_namer *n, func_id func) {
    func_id id = profile_func_at_depth(n->p, func, 0);
    return id.index < n->func_count ? id : func;
}

static bool is_body(const struct body_namer *n, func_id func) {
    return func.index < n->func_count && n->o->roles[func.index] & ROLE_OPENMP_BODY;
}

static void find_inlined_parts(struct body_namer *n, struct place at) {
    const struct profile *p = n->p;
    for (; is_body(n, at.func) && at.frame.index; at.frame = profile_inline(p, at.frame)->parent) {
        func_id inlined = profile_inline(p, at.frame)->func;
        if (is_body(n, inlined) && profile_func(p, inlined)->flags & FUNC_INLINED)
            n->wrappers[inlined.index] = plain(n, at.func);
    }
}

/* Clang wraps a body in a second function, which calls it or has it inlined. */
static void find_wrappers(struct body_namer *n) {
    struct profile *p = n->p;
    for (context_id id = {1}; id.index < p->contexts.count; id.index++) {
        const struct context *c = profile_context(p, id);
        if (n->o->roles[c->func.index] & ROLE_BODY_PART && is_body(n, c->site.func))
            n->wrappers[c->func.index] = c->site.func;
        find_inlined_parts(n, c->site);
    }
    for (size_t row = 0; row < p->self.count; row++)
        find_inlined_parts(n, *(const struct place *)table_key(&p->self, row));
}

static func_id outermost_wrapper(const struct body_namer *n, func_id func) {
    enum { MOST_WRAPPERS = 3 };
    for (int i = 0; i < MOST_WRAPPERS && n->wrappers[func.index].index; i++)
        func = n->wrappers[func.index];
    return func;
}

/* The function whose code makes the call, unless the call cannot be the directive's. */
static func_id opener_of(const struct body_namer *n, const struct opening *opening) {
    const struct profile *p = n->p;
    const struct func *body = profile_func(p, n->o->bodies.items[opening->body].func);
    struct place site =
        profile_context(p, (context_id){openmp_way_in(n->o, opening->context)})->site;
    bool is_exact = n->o->bodies.items[opening->body].is_region && p->flags & PROFILE_HAS_CALLS;
    /* The sampler gives no line to the frame that it restores for a jump. */
    if (!is_exact && (!body->line || site.file.index != body->file.index ||
                      (site.line && site.line != body->line)))
        return (func_id){0};
    return site.frame.index ? profile_inline(p, site.frame)->func : site.func;
}

static void find_owners(struct body_namer *n) {
    struct profile *p = n->p;
    for (func_id id = {1}; id.index < n->func_count; id.index++) {
        const char *name = profile_text(p, profile_func(p, id)->name);
        if (is_body(n, id))
            n->owners[id.index] = strings_intern(&p->strings, name, openmp_owner_length(name));
    }
    /* An opener may be a body itself, whose owner is found only later. */
    for (bool is_learning = true; is_learning;) {
        is_learning = false;
        for (size_t i = 0; i < n->o->openings.count; i++) {
            const struct opening *opening = &n->o->openings.items[i];
            func_id body = n->o->bodies.items[opening->body].func, opener = opener_of(n, opening);
            if (!is_body(n, body) || n->owners[body.index].index)
                continue;
            n->owners[body.index] = is_body(n, opener)
                                        ? n->owners[outermost_wrapper(n, opener).index]
                                        : profile_func(p, opener)->name;
            is_learning |= n->owners[body.index].index != 0;
        }
    }
}

static str_id name_body(const struct body_namer *n, const struct openmp_body *body) {
    struct profile *p = n->p;
    const struct func *func = profile_func(p, body->func);
    const char *owner = profile_text(p, n->owners[body->func.index]);
    const char *symbol = profile_text(p, func->name), *file = profile_text(p, func->file);
    struct buffer name = {0};
    buffer_printf(&name, "%s%s[%s ", owner, *owner ? " " : "",
                  body->is_region ? "parallel" : "task");
    symbol += openmp_owner_length(symbol);
    symbol += strcspn(symbol, ".");
    if (func->line && file_is_known(file))
        buffer_printf(&name, "at %s:%u]", text_base_name(file), func->line);
    else
        buffer_printf(&name, "%.*s]", (int)strcspn(symbol, "]"), symbol);
    str_id id = profile_string(p, buffer_text(&name));
    buffer_free(&name);
    return id;
}

str_id *openmp_choose_names(struct openmp *o) {
    struct profile *p = o->p;
    size_t count = p->funcs.count;
    struct body_namer n = {o, p, count, arena_alloc(&o->arena, count, sizeof *n.wrappers),
                           arena_alloc(&o->arena, count, sizeof *n.owners)};
    str_id *names = arena_alloc(&o->arena, count, sizeof *names);
    find_wrappers(&n);
    find_owners(&n);
    for (const struct openmp_body *body = o->bodies.items; body < o->bodies.items + o->bodies.count;
         body++)
        if (is_body(&n, body->func))
            names[body->func.index] = name_body(&n, body);
    /* The analysis joins a part to its function, and what is inlined to a function of its name. */
    for (func_id id = {1}; id.index < count; id.index++) {
        str_id name = names[outermost_wrapper(&n, id).index];
        if (!n.wrappers[id.index].index || !name.index)
            continue;
        bool is_inlined = profile_func(p, id)->flags & FUNC_INLINED;
        const char *part = arena_printf(&o->arena, "%s.part.0", profile_text(p, name));
        names[id.index] = is_inlined ? name : profile_string(p, part);
    }
    return names;
}
