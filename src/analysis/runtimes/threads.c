#include "analysis/owner.h"
#include "analysis/runtimes/steps.h"
#include "analysis/runtimes/teams.h"
#include "base/order/buckets.h"
#include "base/text.h"
#include "model/stacks.h"

enum { MOST_LINES = 3 }; /* in a name */

struct started_thread {
    struct place start; /* as level 0 of a thread_start; with no function if it is no such thread */
    role_set runtime;   /* ROLE_OPENMP or ROLE_MPI if it is theirs */
    int64_t cost;       /* of the row that told its function */
    uint32_t group;     /* from 1 */
};

struct grouper {
    struct profile *p;
    role_set *roles;
    struct started_thread *threads; /* by unit_id */
    func_id *starts;                /* by context_id: the start function at or above it, or 0 */
    bool *is_started;               /* by context_id: its root is where a thread begins */
    struct team_plans plans;        /* by group */
    VEC(func_id) labels;            /* by group */
    struct arena arena;
};

static bool is_mine(const struct profile *p, str_id file, func_id func) {
    const char *path = profile_text(p, file);
    return file_is_known(path) &&
           ownership_covers(
               NULL, path, profile_text(p, profile_object(p, profile_func(p, func)->object)->path));
}

/* By func_id: the user's function that is inlined in one of a thread library, as a lambda is. */
static func_id *find_inlined_starts(struct grouper *g) {
    struct profile *p = g->p;
    size_t count = p->funcs.count;
    func_id *starts = arena_alloc(&g->arena, count, sizeof *starts);
    for (size_t row = 0; row < p->self.count; row++) {
        const struct place *at = table_key(&p->self, row);
        if (!(g->roles[at->func.index] & ROLE_THREAD_LIBRARY) || starts[at->func.index].index)
            continue;
        for (inline_id id = at->frame; id.index; id = profile_inline(p, id)->parent) {
            func_id inlined = profile_inline(p, id)->func;
            if (is_mine(p, profile_func(p, inlined)->file, at->func))
                starts[at->func.index] = inlined;
        }
    }
    return starts;
}

static void find_start_functions(struct grouper *g) {
    const struct profile *p = g->p;
    const func_id *inlined = find_inlined_starts(g);
    for (context_id id = {1}; id.index < p->contexts.count; id.index++) {
        const struct context *c = profile_context(p, id);
        const struct func *func = profile_func(p, c->func);
        role_set roles = g->roles[c->func.index];
        bool is_plumbing =
            roles & (ROLE_THREAD_LIBRARY | ROLE_SUPPORT) || func->flags & FUNC_UNRECORDED;
        /* A stripped C library does not name its clone(). */
        g->is_started[id.index] = c->parent.index
                                      ? g->is_started[c->parent.index]
                                      : roles & ROLE_THREAD_LIBRARY ||
                                            (roles & ROLE_SUPPORT && func->flags & FUNC_UNNAMED);
        func_id above = g->starts[c->parent.index];
        g->starts[id.index] = above.index ? above : is_plumbing ? inlined[c->func.index] : c->func;
    }
    /* Destructors of thread-local data run from the same place, but cost less. */
    for (size_t row = 0; row < p->stack_self.count; row++) {
        const struct self_key *key = table_key(&p->stack_self, row);
        struct started_thread *thread = &g->threads[key->unit.index];
        func_id start = g->starts[key->context.index];
        int64_t cost = *table_values(&p->stack_self, row);
        if (profile_unit(p, key->unit)->thread > 1 && g->is_started[key->context.index] &&
            start.index && cost > thread->cost)
            *thread = (struct started_thread){
                {.func = start}, g->roles[start.index] & (ROLE_OPENMP | ROLE_MPI), cost, 0};
    }
}

static void find_start_lines(struct grouper *g) {
    const struct profile *p = g->p;
    for (size_t row = 0; row < p->thread_starts.count; row++) {
        const struct thread_start *call = profile_thread_start(p, row);
        struct started_thread *thread = &g->threads[call->unit.index];
        struct place at = call->place;
        if (thread->start.line)
            continue;
        thread->runtime |= g->roles[at.func.index] & ROLE_MPI;
        while (at.frame.index && !is_mine(p, at.file, at.func)) {
            const struct inline_frame *frame = profile_inline(p, at.frame);
            at = (struct place){0, at.func, frame->parent, frame->call_file, frame->call_line};
        }
        if (is_mine(p, at.file, at.func)) {
            thread->start.file = at.file;
            thread->start.line = at.line;
        }
    }
}

static int compare_lines(const void *left, const void *right, void *profile) {
    const struct place *a = left, *b = right;
    int order = strcmp(profile_text(profile, a->file), profile_text(profile, b->file));
    return order ? order : COMPARE(a->line, b->line);
}

static func_id make_label(struct grouper *g, const uint32_t *units, size_t count) {
    struct profile *p = g->p;
    const struct started_thread *first = &g->threads[*units];
    struct func label = {
        .object = profile_add_object(p, &(struct object){.path = profile_string(p, "[threads]")})};
    if (first->runtime) {
        label.name = profile_string(p, first->runtime & ROLE_MPI ? MPI_THREADS : OPENMP_WORKERS);
        return profile_add_func(p, &label);
    }
    VEC(struct place) lines = {0};
    for (size_t i = 0; i < count; i++)
        if (g->threads[units[i]].start.line)
            VEC_PUSH(&lines, g->threads[units[i]].start);
    VEC_SORT_WITH(&lines, compare_lines, p);
    struct buffer name = {0};
    buffer_printf(&name, "[%s threads", profile_text(p, profile_func(p, first->start.func)->name));
    for (size_t i = 0, shown = 0; i < lines.count && shown <= MOST_LINES; i++) {
        if (i && !compare_lines(&lines.items[i - 1], &lines.items[i], p))
            continue;
        if (shown++ == MOST_LINES)
            buffer_puts(&name, ", ...");
        else
            buffer_printf(&name, "%s%s:%u", i ? ", " : ", started at ",
                          text_base_name(profile_text(p, lines.items[i].file)),
                          lines.items[i].line);
    }
    buffer_puts(&name, "]");
    label.name = profile_string(p, buffer_text(&name));
    label.flags = lines.count ? FUNC_NAMED_BY_LINE : 0;
    buffer_free(&name);
    VEC_FREE(&lines);
    return profile_add_func(p, &label);
}

static void make_groups(struct grouper *g) {
    struct profile *p = g->p;
    struct table keys = table_make(sizeof(uint64_t), 0);
    for (size_t unit = 1; unit < p->units.count; unit++) {
        struct started_thread *t = &g->threads[unit];
        uint64_t key =
            t->runtime ? (uint64_t)(t->runtime & ROLE_MPI ? 1 : 2) << 32 : t->start.func.index;
        t->group = t->start.func.index ? 1 + table_intern(&keys, &key) : 0;
    }
    struct buckets groups = buckets_make(&g->arena, &g->threads->group, sizeof *g->threads,
                                         p->units.count, keys.count + 1);
    VEC_PUSH(&g->labels, (func_id){0});
    VEC_PUSH(&g->plans.teams, (struct team_plan){0});
    for (size_t group = 1; group <= keys.count; group++) {
        const uint32_t *units = buckets_items(&groups, group);
        const struct place *start = &g->threads[*units].start;
        func_id label = make_label(g, units, buckets_size(&groups, group));
        VEC_PUSH(&g->labels, label);
        VEC_PUSH(&g->plans.teams, (struct team_plan){TEAM_GROUP, profile_func(p, label)->name,
                                                     start->file, start->line});
    }
    table_free(&keys);
}

struct copy {
    uint32_t group;
    context_id context;
};

/* The contexts are copied as they are needed, since threads of several groups may share one. */
struct copier {
    struct table contexts;
    struct copy *firsts; /* by old context: its first copy, which for most is the only one */
    struct table others; /* copy, of an old context: the new one */
    VEC(context_id) missing;
};

/* Group n's root is context n. */
static bool find_copy(struct copier *c, struct copy old, context_id *found) {
    struct copy first = c->firsts[old.context.index];
    uint32_t row;
    *found = old.context.index ? first.context : (context_id){old.group};
    if (!old.context.index || !first.context.index || first.group == old.group)
        return !old.context.index || first.context.index;
    if (!table_find(&c->others, &old, &row))
        return false;
    found->index = (uint32_t)*table_values(&c->others, row);
    return true;
}

static context_id copy_context(struct grouper *g, struct copier *c, unit_id unit, context_id id) {
    struct copy old = {g->is_started[id.index] ? g->threads[unit.index].group : 0, id};
    context_id made;
    for (; !find_copy(c, old, &made); old.context = profile_context(g->p, old.context)->parent)
        VEC_PUSH(&c->missing, old.context);
    while (c->missing.count) {
        old.context = c->missing.items[--c->missing.count];
        struct context context = *profile_context(g->p, old.context);
        context.parent = made;
        context.site.func = ((const struct context *)table_key(&c->contexts, made.index))->func;
        made.index = table_append(&c->contexts, &context);
        if (c->firsts[old.context.index].context.index)
            *table_values(&c->others, table_append(&c->others, &old)) = made.index;
        else
            c->firsts[old.context.index] = (struct copy){old.group, made};
    }
    return made;
}

static void add_root_arcs(struct grouper *g) {
    struct profile *p = g->p;
    func_id *roots = arena_alloc(&g->arena, p->contexts.count, sizeof *roots);
    struct table arcs = table_make(sizeof(struct arc_key), p->event_count);
    for (context_id id = {1}; id.index < p->contexts.count; id.index++) {
        const struct context *c = profile_context(p, id);
        roots[id.index] = c->parent.index ? roots[c->parent.index] : c->func;
    }
    for (size_t row = 0; row < p->stack_self.count; row++) {
        const struct self_key *key = table_key(&p->stack_self, row);
        uint32_t group = g->threads[key->unit.index].group;
        struct arc_key arc = {
            {.func = g->labels.items[group]}, key->unit, roots[key->context.index]};
        if (group && g->is_started[key->context.index])
            costs_add(table_values(&arcs, table_intern(&arcs, &arc)),
                      table_values(&p->stack_self, row), p->event_count);
    }
    for (size_t row = 0; row < arcs.count; row++)
        profile_add_values(p, &p->arcs, table_append(&p->arcs, table_key(&arcs, row)),
                           ARC_INCLUSIVE, table_values(&arcs, row), p->event_count);
    table_free(&arcs);
}

static void add_roots(struct grouper *g) {
    struct profile *p = g->p;
    struct copier c = {.contexts = table_make(sizeof(struct context), 0),
                       .firsts = arena_alloc(&g->arena, p->contexts.count, sizeof *c.firsts),
                       .others = table_make(sizeof(struct copy), 1)};
    for (uint32_t group = 0; group < g->labels.count; group++)
        table_append(&c.contexts, &(struct context){.func = g->labels.items[group]});
    for (size_t row = 0; row < p->stack_self.count; row++) {
        struct self_key *key = (struct self_key *)(void *)p->stack_self.keys + row;
        key->context = copy_context(g, &c, key->unit, key->context);
    }
    for (size_t row = 0; row < p->stack_calls.count; row++) {
        struct stack_calls_key *key = (struct stack_calls_key *)(void *)p->stack_calls.keys + row;
        key->context = copy_context(g, &c, key->unit, key->context);
    }
    hash_free(&p->stack_self.index);
    hash_free(&p->stack_calls.index);
    table_free(&p->contexts);
    p->contexts = c.contexts;
    table_free(&c.others);
    VEC_FREE(&c.missing);
}

static void measure_groups(struct grouper *g) {
    struct profile *p = g->p;
    uint32_t *heads = arena_alloc(&g->arena, p->contexts.count, sizeof *heads);
    table_free(&p->thread_starts);
    for (unit_id unit = {1}; unit.index < p->units.count; unit.index++) {
        const struct started_thread *t = &g->threads[unit.index];
        struct place start =
            t->runtime ? (struct place){.func = g->labels.items[t->group]} : t->start;
        if (t->group)
            table_append(&p->thread_starts, &(struct thread_start){start, unit, 0});
        heads[t->group] = t->runtime ? 0 : t->group;
    }
    g->plans.heads = heads;
    teams_measure(p, &g->plans);
}

void threads_restate(struct profile *p) {
    struct grouper g = {.p = p,
                        .roles = profile_roles(p),
                        .plans.calls = table_make(sizeof(struct team_call_key), 1)};
    g.threads = arena_alloc(&g.arena, p->units.count, sizeof *g.threads);
    g.starts = arena_alloc(&g.arena, p->contexts.count, sizeof *g.starts);
    g.is_started = arena_alloc(&g.arena, p->contexts.count, sizeof *g.is_started);
    find_start_functions(&g);
    find_start_lines(&g);
    make_groups(&g);
    if (g.labels.count > 1) {
        add_root_arcs(&g);
        add_roots(&g);
        measure_groups(&g);
    }
    free(g.roles);
    VEC_FREE(&g.labels);
    VEC_FREE(&g.plans.teams);
    table_free(&g.plans.calls);
    arena_free(&g.arena);
}
