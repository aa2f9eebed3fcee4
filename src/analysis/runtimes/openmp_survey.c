#include "analysis/runtimes/openmp.h"

#include "analysis/owner.h"

static const struct context *context_at(const struct openmp *o, uint32_t id) {
    return profile_context(o->p, (context_id){id});
}

static role_set roles_at(const struct openmp *o, uint32_t context) {
    return o->roles[context_at(o, context)->func.index];
}

static uint32_t parent_of(const struct openmp *o, uint32_t context) {
    return context_at(o, context)->parent.index;
}

bool openmp_entry_waits(const struct openmp *o, uint32_t entry) {
    return !roles_never_wait(roles_at(o, entry));
}

uint32_t openmp_way_in(const struct openmp *o, uint32_t context) {
    return o->contexts[context].is_landing ? o->contexts[parent_of(o, context)].entry : context;
}

struct place openmp_directive(const struct openmp *o, struct place site, uint32_t body) {
    func_id id = o->bodies.items[body].func;
    const struct func *func = profile_func(o->p, id);
    struct place at = site;
    while (at.file.index != func->file.index && at.frame.index) {
        const struct inline_frame *frame = profile_inline(o->p, at.frame);
        at.file = frame->call_file;
        at.frame = frame->parent;
    }
    at.line = func->line;
    bool is_known = o->roles[id.index] & ROLE_OPENMP_BODY && func->line;
    return is_known && at.file.index == func->file.index ? at : site;
}

/* ---- Entries and landings ---- */

/* A stripped body has no name, and in a sampled stack its last call may stand in its place. */
static bool is_landing(const struct openmp *o, const struct context *c) {
    const struct profile *p = o->p;
    const struct func *func = profile_func(p, c->func), *caller = profile_func(p, c->site.func);
    role_set roles = o->roles[c->func.index];
    bool is_sampled = !(p->flags & PROFILE_HAS_CALLS);
    if (roles & ROLE_OPENMP_BODY)
        return true;
    if (!(roles_at(o, c->parent.index) & ROLE_OPENMP) || func->flags & FUNC_UNRECORDED)
        return false;
    if (roles & (ROLE_OPENMP | ROLE_SUPPORT | ROLE_THREAD_LIBRARY))
        return is_sampled && roles & ROLE_FILLS_MEMORY &&
               (roles_at(o, c->parent.index) & ROLE_CALLS_REGION ||
                !(roles_at(o, parent_of(o, c->parent.index)) & ROLE_OPENMP));
    if (func->object.index != caller->object.index)
        return true;
    const char *file = profile_text(p, func->file); /* all is linked statically */
    return is_sampled && file_is_known(file) && ownership_covers(NULL, file, "");
}

/* A task is called from deeper in the runtime than a region is. */
static bool calls_region(const struct openmp *o, uint32_t caller) {
    role_set above = roles_at(o, parent_of(o, caller));
    return roles_at(o, caller) & ROLE_CALLS_REGION ||
           (above & (ROLE_CALLS_REGION | ROLE_OPENS_REGION)) == ROLE_CALLS_REGION ||
           (!o->contexts[caller].is_in_program && !(above & ROLE_OPENMP));
}

/* Threads race to bind an entry, so that too is not the same work in every run. */
static struct table find_entry_sites(const struct openmp *o) {
    struct table sites = table_make(sizeof(struct context), 0);
    for (uint32_t id = 1; id < o->p->contexts.count; id++) {
        const struct context *c = context_at(o, id);
        if (roles_at(o, id) & ROLE_OPENMP && !(roles_at(o, c->parent.index) & ROLE_OPENMP))
            table_intern(&sites, &(struct context){c->site, c->parent, {0}});
    }
    return sites;
}

static void find_landings(struct openmp *o) {
    struct table entry_sites = find_entry_sites(o);
    uint32_t *body_plus_one = xcalloc(o->p->funcs.count, sizeof *body_plus_one), unused;
    o->contexts[0].body = NO_BODY;
    for (uint32_t id = 1; id < o->p->contexts.count; id++) {
        const struct context *c = context_at(o, id);
        const struct openmp_context *above = &o->contexts[c->parent.index];
        struct openmp_context *at = &o->contexts[id];
        role_set roles = roles_at(o, id);
        bool enters =
            roles & ROLE_OPENMP ||
            (roles & ROLE_BINDS_LAZILY &&
             table_find(&entry_sites, &(struct context){c->site, c->parent, {0}}, &unused));
        at->is_landing = above->entry && is_landing(o, c);
        at->entry = at->is_landing ? 0 : above->entry ? above->entry : enters ? id : 0;
        at->is_in_program = above->is_in_program || at->is_landing ||
                            (!at->entry && !(roles & (ROLE_SUPPORT | ROLE_THREAD_LIBRARY)));
        at->body = NO_BODY;
        if (!at->is_landing && (roles & (ROLE_OPENMP_BODY | ROLE_BODY_PART)) != ROLE_OPENMP_BODY)
            continue;
        if (!body_plus_one[c->func.index]) {
            VEC_PUSH(&o->bodies, (struct openmp_body){.func = c->func});
            body_plus_one[c->func.index] = (uint32_t)o->bodies.count;
        }
        at->body = body_plus_one[c->func.index] - 1;
        o->bodies.items[at->body].is_region |= at->is_landing && calls_region(o, c->parent.index);
    }
    free(body_plus_one);
    table_free(&entry_sites);
}

/* ---- Openings ---- */

static bool has_owner(const struct profile *p, func_id func, const char *owner, size_t length) {
    const char *name = profile_text(p, profile_func(p, func)->name);
    return length && openmp_owner_length(name) == length && memcmp(name, owner, length) == 0;
}

/* How badly a call to the runtime fits as the one that handed it a body; INT64_MAX if not at all.
 */
static int64_t misfit(const struct openmp *o, const struct place *site, uint32_t body,
                      bool takes_any) {
    const struct profile *p = o->p;
    const struct func *func = profile_func(p, o->bodies.items[body].func);
    const char *name = profile_text(p, func->name);
    size_t length = openmp_owner_length(name);
    if (profile_func(p, site->func)->object.index != func->object.index)
        return INT64_MAX;
    bool is_in_owner = has_owner(p, site->func, name, length);
    for (inline_id id = site->frame; id.index; id = profile_inline(p, id)->parent)
        is_in_owner |= has_owner(p, profile_inline(p, id)->func, name, length);
    if (func->line && site->line == func->line && site->file.index == func->file.index)
        return !is_in_owner;
    if (is_in_owner)
        return 2 + llabs((int64_t)site->line - func->line);
    /* Without a name or a line it could be any, but a run has seen them all. */
    return takes_any && p->flags & PROFILE_HAS_CALLS ? INT64_MAX - 1 : INT64_MAX;
}

/* The entries that hand bodies to the runtime. */
struct makers {
    struct table sites; /* place: their roles */
    struct buckets contexts;
};

static struct makers find_makers(struct openmp *o) {
    struct makers m = {.sites = table_make(sizeof(struct place), 1)};
    uint32_t *site_of = xcalloc(o->p->contexts.count, sizeof *site_of);
    for (uint32_t id = 0; id < o->p->contexts.count; id++) {
        role_set roles = roles_at(o, id) & (ROLE_OPENS_REGION | ROLE_MAKES_TASK);
        site_of[id] = roles && o->contexts[id].entry == id && parent_of(o, id)
                          ? table_intern(&m.sites, &context_at(o, id)->site)
                          : UINT32_MAX;
        if (site_of[id] != UINT32_MAX)
            *table_values(&m.sites, site_of[id]) |= roles;
    }
    m.contexts =
        buckets_make(&o->arena, site_of, sizeof *site_of, o->p->contexts.count, m.sites.count);
    free(site_of);
    return m;
}

static void add_makers(struct openmp *o, const struct makers *m, uint32_t body, bool takes_any) {
    role_set role = o->bodies.items[body].is_region ? ROLE_OPENS_REGION : ROLE_MAKES_TASK;
    size_t first = o->openings.count;
    int64_t best = INT64_MAX - 1;
    for (size_t site = 0; site < m->sites.count; site++) {
        int64_t fit = *table_values(&m->sites, site) & role
                          ? misfit(o, table_key(&m->sites, site), body, takes_any)
                          : INT64_MAX;
        if (fit > best)
            continue;
        o->openings.count = fit < best ? first : o->openings.count;
        best = fit;
        for (size_t i = 0; i < buckets_size(&m->contexts, site); i++)
            if (roles_at(o, buckets_items(&m->contexts, site)[i]) & role)
                VEC_PUSH(&o->openings,
                         (struct opening){body, buckets_items(&m->contexts, site)[i]});
    }
    o->bodies.items[body].has_makers = o->openings.count > first;
}

static bool is_below_program(const struct openmp *o, uint32_t context) {
    return o->contexts[context].body != NO_BODY && o->contexts[parent_of(o, context)].is_in_program;
}

/* The thread that opens a region runs it too, right there, though it may be in no sample. A task
 * runs wherever a thread happens to wait. */
static void find_openings(struct openmp *o) {
    struct makers makers = find_makers(o);
    bool *ran_in_place = arena_alloc(&o->arena, o->bodies.count, sizeof *ran_in_place);
    for (uint32_t id = 1; id < o->p->contexts.count; id++)
        if (is_below_program(o, id))
            ran_in_place[o->contexts[id].body] = true;
    for (uint32_t body = 0; body < o->bodies.count; body++)
        if (!ran_in_place[body] || (o->roles[o->bodies.items[body].func.index] & ROLE_OPENMP_BODY &&
                                    !o->bodies.items[body].is_region))
            add_makers(o, &makers, body, !ran_in_place[body]);
    for (uint32_t id = 1; id < o->p->contexts.count; id++)
        if (is_below_program(o, id) && !o->bodies.items[o->contexts[id].body].has_makers)
            VEC_PUSH(&o->openings, (struct opening){o->contexts[id].body, id});
    o->openings_by_body =
        buckets_make(&o->arena, o->openings.count ? &o->openings.items->body : NULL,
                     sizeof(struct opening), o->openings.count, o->bodies.count);
    table_free(&makers.sites);
}

static void find_pieces(struct openmp *o) {
    struct table homes = table_make(sizeof(struct opening), 0); /* the callers of the openings */
    for (size_t i = 0; i < o->openings.count; i++) {
        struct opening opening = o->openings.items[i];
        opening.context = parent_of(o, openmp_way_in(o, opening.context));
        table_intern(&homes, &opening);
    }
    o->contexts[0].piece = NO_BODY;
    for (uint32_t id = 1, unused; id < o->p->contexts.count; id++) {
        struct openmp_context *at = &o->contexts[id];
        struct opening home = {at->body, parent_of(o, openmp_way_in(o, id))};
        at->is_adrift = at->is_landing && !table_find(&homes, &home, &unused);
        at->piece = at->is_adrift ? at->body : o->contexts[parent_of(o, id)].piece;
        if (at->is_adrift)
            o->bodies.items[at->body].is_shared = true;
    }
    table_free(&homes);
}

static void weigh(struct openmp *o) {
    const struct profile *p = o->p;
    for (size_t row = 0; row < p->stack_self.count; row++) {
        const struct self_key *key = table_key(&p->stack_self, row);
        o->contexts[key->context.index].self += (double)MAX(*table_values(&p->stack_self, row), 0);
    }
    for (size_t row = 0; row < p->stack_calls.count; row++) {
        const struct stack_calls_key *key = table_key(&p->stack_calls, row);
        o->contexts[key->context.index].calls +=
            (double)MAX(*table_values(&p->stack_calls, row), 0);
    }
    for (uint32_t id = (uint32_t)p->contexts.count - 1; id > 0; id--) {
        struct openmp_context *at = &o->contexts[id];
        at->self = at->entry && openmp_entry_waits(o, at->entry) ? 0 : at->self;
        at->work += at->self;
        o->contexts[parent_of(o, openmp_way_in(o, id))].work += at->is_adrift ? 0 : at->work;
    }
}

void openmp_survey(struct openmp *o, struct profile *p) {
    *o = (struct openmp){.p = p, .roles = profile_roles(p)};
    o->contexts = arena_alloc(&o->arena, p->contexts.count, sizeof *o->contexts);
    find_landings(o);
    find_openings(o);
    find_pieces(o);
    weigh(o);
}

void openmp_free(struct openmp *o) {
    free(o->roles);
    VEC_FREE(&o->bodies);
    VEC_FREE(&o->openings);
    arena_free(&o->arena);
}
