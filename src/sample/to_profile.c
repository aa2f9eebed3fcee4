/* Gives the tree of addresses its names and lines. */
#include "base/text.h"
#include "model/runtimes.h"
#include "model/stacks.h"
#include "process/job.h"
#include "process/places.h"
#include "sample/kernel.h"
#include "sample/samples.h"
#include "sample/tail_calls.h"

#include <inttypes.h>

struct sample_namer {
    const struct samples *samples;
    struct profile *profile;
    struct places *places;
    object_id *objects; /* by file; 0 until needed */
    unit_id *units;     /* by thread; 0 until needed */
    struct table sites; /* struct stack_node without a parent; rows are parallel to `site_places` */
    VEC(struct place) site_places;
    struct kernel_symbols kernel;
    struct tail_calls tail_calls;
    VEC(role_set) roles; /* by func_id */
};

static object_id object_of(struct sample_namer *c, int32_t index) {
    object_id *id = &c->objects[index];
    if (!id->index)
        *id = places_add_file(c->places, c->samples->tasks.files.all.items[index]);
    return *id;
}

static struct place stand_in(struct profile *p, int32_t file) {
    static const char *const names[] = {
        [-FILE_KERNEL] = "[kernel]", [-FILE_CUT] = "[cut stack]", [-FILE_UNKNOWN] = "[unknown]"};
    struct func func = {.name = profile_string(p, names[-file])};
    if (file == FILE_KERNEL)
        func.object = profile_add_object(p, &(struct object){.path = func.name});
    return (struct place){.func = profile_add_func(p, &func)};
}

static struct place place_of(struct sample_namer *c, uint32_t row) {
    struct stack_node site = *(const struct stack_node *)table_key(&c->samples->nodes, row);
    site.parent = 0;
    uint32_t index = table_intern(&c->sites, &site);
    if (index == c->site_places.count)
        VEC_PUSH(&c->site_places,
                 site.file < 0 ? stand_in(c->profile, site.file)
                               : places_at(c->places, object_of(c, site.file), site.address, 0));
    return c->site_places.items[index];
}

static unit_id unit_of(struct sample_namer *c, uint32_t index) {
    const struct sampled_thread *thread = &c->samples->tasks.threads.items[index];
    const struct sampled_process *process = tasks_process_of(&c->samples->tasks, index);
    if (!c->units[index].index) {
        struct unit unit = {.process = thread->process + 1,
                            .pid = (uint32_t)process->pid,
                            .parent_pid = (uint32_t)process->parent_pid,
                            .thread = thread->number,
                            .rank_plus_one = (uint32_t)(job_rank() + 1)};
        unit.command = profile_string(c->profile, process->command);
        unit.thread_name = profile_string(c->profile, thread->name);
        c->units[index] = profile_add_unit(c->profile, &unit);
    }
    return c->units[index];
}

static role_set roles_of(const struct sample_namer *c, func_id id) {
    const struct profile *p = c->profile;
    const struct func *func = profile_func(p, id);
    return runtime_roles(profile_text(p, func->name),
                         profile_text(p, profile_object(p, func->object)->path));
}

/* Puts the function that starts at `start` between a context and its parent. */
static void insert_caller(struct sample_namer *c, struct context *context, int32_t file,
                          uint64_t start) {
    func_id missing = start ? places_func(c->places, object_of(c, file), start, 0) : context->func;
    if (missing.index == context->func.index)
        return;
    context->parent =
        profile_add_context(c->profile, &(struct context){context->site, context->parent, missing});
    context->site =
        (struct place){.func = missing, .file = profile_func(c->profile, missing)->file};
}

static void restore_tail_callers(struct sample_namer *c, uint32_t row, struct context *context) {
    const role_set runtimes = ROLE_OPENMP | ROLE_MPI;
    const struct stack_node *frame = table_key(&c->samples->nodes, row);
    const struct stack_node *caller = table_key(&c->samples->nodes, frame->parent - 1);
    while (c->roles.count < c->profile->funcs.count)
        VEC_PUSH(&c->roles, roles_of(c, (func_id){(uint32_t)c->roles.count}));
    role_set roles = c->roles.items[context->func.index];
    if (!(roles & runtimes) || c->roles.items[context->site.func.index] & runtimes)
        return;
    insert_caller(c, context, caller->file, tail_calls_named_callee(&c->tail_calls, caller));
    if (roles & ROLE_OPENMP && !roles_never_wait(roles))
        insert_caller(c, context, frame->file, tail_calls_working_entry(&c->tail_calls, frame));
}

static context_id *add_contexts(struct sample_namer *c) {
    const struct table *nodes = &c->samples->nodes;
    context_id *contexts = xcalloc(nodes->count + 1, sizeof *contexts);
    for (uint32_t row = 0; row < nodes->count; row++) {
        uint32_t parent = ((const struct stack_node *)table_key(nodes, row))->parent;
        struct context context = {.func = place_of(c, row).func};
        if (parent) {
            context.parent = contexts[parent - 1];
            context.site = place_of(c, parent - 1);
            context.site.address = 0; /* we know where the call ends, not where it starts */
            restore_tail_callers(c, row, &context);
        }
        contexts[row] = profile_add_context(c->profile, &context);
    }
    return contexts;
}

/* Moves a sample's key down into a function of the kernel. */
static void enter_kernel(struct profile *p, struct self_key *key, const char *name) {
    struct func func = {.name = profile_string(p, name),
                        .object = profile_func(p, key->place.func)->object};
    struct context context = {key->place, key->context, profile_add_func(p, &func)};
    key->context = profile_add_context(p, &context);
    key->place = (struct place){.func = context.func};
}

/* Below [kernel] comes the system call, in place of the functions that lead to it. */
static void add_kernel_frames(struct sample_namer *c, const struct stack_hit *hit,
                              struct self_key *key) {
    const char *names[SAMPLES_MAX_KERNEL_FRAMES], *call = NULL;
    size_t count = 0;
    for (uint32_t node = hit->kernel_node; node && !call;) {
        const struct stack_node *frame = table_key(&c->samples->kernel_nodes, node - 1);
        const char *name = kernel_function_at(&c->kernel, frame->address);
        call = name ? kernel_syscall_of_function(name) : NULL;
        if (name && !call && !(runtime_roles(name, "[kernel]") & ROLE_KERNEL_ENTRY))
            names[count++] = name;
        node = frame->parent;
    }
    const char *numbered = kernel_syscall_name((long)hit->syscall_plus_one - 1);
    if (call || numbered) {
        char *name = xasprintf("sys_%s", numbered ? numbered : call);
        enter_kernel(c->profile, key, name);
        free(name);
    }
    while (count--)
        enter_kernel(c->profile, key, names[count]);
}

static void read_kernel_symbols(const struct samples *s, struct kernel_symbols *kernel) {
    enum { WORTH_NAMING = 20 }; /* samples; the kernel is slow to list its symbols */
    if (!s->kernel_nodes.count || s->in_kernel < MAX(WORTH_NAMING, s->taken / 100))
        return;
    uint64_t lowest = UINT64_MAX, highest = 0;
    for (size_t row = 0; row < s->kernel_nodes.count; row++) {
        const struct stack_node *frame = table_key(&s->kernel_nodes, row);
        lowest = MIN(lowest, frame->address);
        highest = MAX(highest, frame->address);
    }
    kernel_symbols_read(kernel, lowest, highest);
}

static void warn_of_gaps(const struct samples *s, struct profile *p) {
    struct number_text taken = text_grouped(s->taken);
    if (s->lost)
        profile_warn(p,
                     "%s of %s samples were lost because they came faster than they could be read; "
                     "a lower --rate avoids that.",
                     text_grouped(s->lost).text, text_grouped(s->lost + s->taken).text);
    if (s->throttles)
        profile_warn(p,
                     "The kernel held samples back %s times, because they came faster than "
                     "kernel.perf_event_max_sample_rate allows, so times are too low; a lower "
                     "--rate avoids that.",
                     text_grouped(s->throttles).text);
    if (s->cut)
        profile_warn(p,
                     "%s of %s stacks do not reach the start of their thread and are shown under "
                     "[cut stack], so their outer callers lack that time.",
                     text_grouped(s->cut).text, taken.text);
    if (s->guessed > 1 && s->guessed * 100 >= s->taken) /* start-up code always has a little */
        profile_warn(p,
                     "%s of %s stacks pass through code without unwind tables, whose callers were "
                     "guessed and may skip a function.",
                     text_grouped(s->guessed).text, taken.text);
    if (s->is_full) {
        p->flags |= PROFILE_STACKS_PARTIAL;
        profile_warn(p,
                     "The tree of stacks reached %s frames, after which new stacks were cut short.",
                     text_grouped(SAMPLES_MAX_NODES).text);
    }
    profile_add_fact(p, "samples", "%" PRId64, s->taken);
    profile_add_fact(p, "lost_samples", "%" PRId64, s->lost);
    profile_add_fact(p, "cut_stacks", "%" PRId64, s->cut);
}

void samples_to_profile(struct samples *s, int64_t period_ns, struct profile *p) {
    struct event *event = &p->events[profile_add_event(p, "cpu_ns")];
    event->description = profile_string(p, "CPU time");
    event->self = event->inclusive = ACCURACY_SAMPLED;
    event->period = period_ns;
    p->flags |= PROFILE_HAS_ADDRESSES;

    struct sample_namer c = {
        .samples = s,
        .profile = p,
        .places = places_new(p),
        .tail_calls = tail_calls_make(&s->tasks.files),
        .objects = xcalloc(s->tasks.files.all.count + 1, sizeof *c.objects),
        .units = xcalloc(s->tasks.threads.count + 1, sizeof *c.units),
        .sites = table_make(sizeof(struct stack_node), 0),
    };
    read_kernel_symbols(s, &c.kernel);
    context_id *contexts = add_contexts(&c);
    for (size_t row = 0; row < s->hits.count; row++) {
        const struct stack_hit *hit = table_key(&s->hits, row);
        struct self_key key = {place_of(&c, hit->node), unit_of(&c, hit->thread),
                               contexts[hit->node]};
        if (hit->kernel_node || hit->syscall_plus_one)
            add_kernel_frames(&c, hit, &key);
        *table_values(&p->stack_self, table_append(&p->stack_self, &key)) =
            *table_values(&s->hits, row) * period_ns;
    }
    profile_derive_from_stacks(p);
    warn_of_gaps(s, p);
    places_finish(c.places);
    kernel_symbols_free(&c.kernel);
    free(contexts);
    free(c.objects);
    free(c.units);
    table_free(&c.sites);
    VEC_FREE(&c.site_places);
    VEC_FREE(&c.roles);
    tail_calls_free(&c.tail_calls);
}
