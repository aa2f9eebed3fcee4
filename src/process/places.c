#include "process/places.h"

#include "base/text.h"
#include "model/folded_code.h"
#include "model/runtimes.h"
#include "model/script_names.h"
#include "symbols/functions.h"
#include "symbols/lines.h"

enum { MAX_OBJECTS_NAMED = 3 };

/* Where an object's names come from. */
struct name_source {
    const struct code_file *file;
    struct binary *binary; /* the file's, until it is overwritten */
    bool lacked_names;
    func_id *funcs; /* at depth 0, by range; 0 until needed */
};

struct places {
    struct profile *profile;
    VEC(struct name_source) sources; /* by object_id */
    VEC(object_id) objects;          /* by the file's index; 0 until added */
    struct table known;              /* a file name's or an inlined call's address: its id */
    struct table reused; /* func_id: generated code at whose address other code had been */
    VEC(const struct inlined_call *) chain;
    bool follows_callgrind;

    /* The last answer of places_at(), which holds for [start, end) of the object. */
    struct {
        uint64_t start, end;
        object_id object;
        uint32_t depth;
        struct place place;
    } last;
};

struct places *places_new(struct profile *p) {
    struct places *places = xcalloc(1, sizeof *places);
    places->profile = p;
    places->known = table_make(sizeof(void *), 1);
    places->reused = table_make(sizeof(func_id), 0);
    return places;
}

void places_follow_callgrind(struct places *places) {
    places->follows_callgrind = true;
}

static const char *object_name(const struct profile *p, object_id id) {
    return text_base_name(profile_text(p, profile_object(p, id)->path));
}

/* Start-up alone has much of an event that is rare, such as the misses of the instruction cache. So
 * a count only matters if it is 1% of its own total and a thousandth of the instructions. */
static bool is_costly(const struct profile *p, const double *totals, size_t event, double cost) {
    int instructions = profile_find_event(p, "Ir");
    bool is_time = text_ends_with(profile_text(p, p->events[event].name), "_ns");
    return cost > totals[event] / 100 &&
           (is_time || instructions < 0 || cost > totals[instructions] / 1000);
}

/* By object: whether its nameless functions are costly in some event. The caller frees it. */
static bool *weigh_nameless(const struct profile *p) {
    size_t events = p->event_count;
    double totals[PROFILE_MAX_EVENTS] = {0};
    double *sums = xcalloc(p->objects.count * events, sizeof *sums);
    for (size_t row = 0; row < p->self.count; row++) {
        const struct self_key *key = table_key(&p->self, row);
        const struct func *func = profile_func(p, key->place.func);
        for (size_t event = 0; event < events; event++) {
            double cost = (double)table_values(&p->self, row)[event];
            totals[event] += cost;
            if (func->flags & FUNC_UNNAMED)
                sums[func->object.index * events + event] += cost;
        }
    }
    bool *matters = xcalloc(p->objects.count, sizeof *matters);
    for (size_t object = 0; object < p->objects.count; object++)
        for (size_t event = 0; event < events; event++)
            matters[object] |= is_costly(p, totals, event, sums[object * events + event]);
    free(sums);
    return matters;
}

static void warn_of_missing_names(struct places *places) {
    bool *matters = weigh_nameless(places->profile);
    struct buffer names = {0};
    size_t count = 0;
    for (uint32_t i = 0; i < places->sources.count; i++) {
        const struct name_source *s = &places->sources.items[i];
        /* Reports show these only by the entries that the program calls, which have names. */
        bool is_hidden = runtime_roles("", object_name(places->profile, (object_id){i})) &
                         (ROLE_OPENMP | ROLE_MPI);
        if (!s->lacked_names || !matters[i] || is_hidden)
            continue;
        if (s->file->names &&
            (s->file->names->dump_problem || s->file->names->code.dump_is_damaged))
            profile_warn(places->profile,
                         "Some code was generated at run time and has no names; its jitdump file "
                         "could not be read (%s).",
                         s->file->names->dump_problem ? s->file->names->dump_problem
                                                      : "it is damaged");
        else if (s->file->names && s->file->names->is_stale)
            profile_warn(places->profile,
                         "Some code was generated at run time and has no names; /tmp/perf-%d.map "
                         "is older than its process, so it is another's.",
                         s->file->names->own_pid);
        else if (s->file->names && s->file->names->code.functions.count)
            profile_warn(places->profile,
                         "Some code was generated at run time and has no names; the runtime's "
                         "map leaves it out.");
        else if (s->file->names)
            profile_warn(places->profile,
                         "Some code was generated at run time and has no names; "
                         "have the runtime write /tmp/perf-PID.map or a jitdump to get them.");
        else if (++count <= MAX_OBJECTS_NAMED)
            buffer_printf(&names, "%s%s", count > 1 ? ", " : "",
                          object_name(places->profile, (object_id){i}));
    }
    if (count > MAX_OBJECTS_NAMED)
        buffer_printf(&names, " and %zu more", count - MAX_OBJECTS_NAMED);
    if (count)
        profile_warn(places->profile,
                     "Costly code in %s is stripped; to get names, install its debug symbols.",
                     buffer_text(&names));
    buffer_free(&names);
    free(matters);
}

/* Costs have no times, so they cannot be parted between the functions that shared an address. */
static void warn_of_reuse(struct places *places) {
    struct profile *p = places->profile;
    double total = 0, doubtful = 0;
    for (size_t row = 0; places->reused.count && row < p->self.count; row++) {
        const struct self_key *key = table_key(&p->self, row);
        struct func outermost = *profile_func(p, key->place.func);
        outermost.depth = 0;
        uint32_t id, found;
        double cost = (double)*table_values(&p->self, row);
        total += cost;
        if (table_find(&p->funcs, &outermost, &id) && table_find(&places->reused, &id, &found))
            doubtful += cost;
    }
    if (doubtful > total / 100)
        profile_warn(p,
                     "%.0f%% of the cost is in generated code at addresses that other code had had "
                     "before, and is all shown under the last name.",
                     100 * doubtful / total);
}

void places_finish(struct places *places) {
    warn_of_reuse(places);
    warn_of_missing_names(places);
    profile_warn_of_folded_code(places->profile);
    for (size_t i = 0; i < places->sources.count; i++) {
        const struct binary *b = places->sources.items[i].binary;
        size_t count = 0;
        for (const char *const *next = b ? binary_warnings(b, &count) : NULL; count--; next++)
            profile_warn(places->profile, "%s", *next);
        free(places->sources.items[i].funcs);
    }
    VEC_FREE(&places->sources);
    VEC_FREE(&places->objects);
    VEC_FREE(&places->chain);
    table_free(&places->known);
    table_free(&places->reused);
    free(places);
}

static struct name_source *source_of(struct places *places, object_id id) {
    while (places->sources.count <= id.index)
        VEC_PUSH(&places->sources, (struct name_source){0});
    return &places->sources.items[id.index];
}

static object_id add_object(struct places *places, const char *path, const char *build_id) {
    struct object object = {.path = profile_string(places->profile, path)};
    object.build_id = profile_string(places->profile, build_id);
    return profile_add_object(places->profile, &object);
}

/* Two builds without ids may have had one path during the run, and many processes generate code. */
static object_id add_distinct_object(struct places *places, const struct code_file *file) {
    const char *build_id = file->binary ? binary_info(file->binary)->build_id : "";
    object_id id = add_object(places, file->path, build_id);
    for (unsigned copy = 1; source_of(places, id)->file && !*build_id; copy++) {
        char *path = !file->names ? xasprintf("%s (%u)", file->path, copy + 1)
                     : copy == 1  ? xasprintf("[generated %d]", file->pid)
                                  : xasprintf("[generated %d (%u)]", file->pid, copy);
        id = add_object(places, path, "");
        free(path);
    }
    if (!source_of(places, id)->file)
        *source_of(places, id) = (struct name_source){.file = file, .binary = file->binary};
    return id;
}

object_id places_add_file(struct places *places, const struct code_file *file) {
    while (places->objects.count <= file->index)
        VEC_PUSH(&places->objects, (object_id){0});
    object_id *id = &places->objects.items[file->index];
    if (!id->index) {
        *id = add_distinct_object(places, file);
        if (file->problem)
            profile_warn(places->profile,
                         "The code of %s has no names, because it could not be read (%s).",
                         file->path, file->problem);
    }
    struct name_source *s = source_of(places, *id);
    if (s->binary && binary_was_overwritten(s->binary)) {
        profile_warn(places->profile,
                     "%s was overwritten during the run, so some or all of its code has no names.",
                     file->path);
        s->binary = NULL;
    }
    return *id;
}

static int64_t *known_id(struct places *places, const void *thing) {
    return table_values(&places->known, table_intern(&places->known, &thing));
}

static str_id file_id(struct places *places, const char *file) {
    int64_t *id = known_id(places, file);
    if (!*id)
        *id = profile_string(places->profile, file).index;
    return (str_id){(uint32_t)*id};
}

/* An outlined body is known by its directive's line, which may have no instruction. */
static struct location locate_function(struct binary *b, const struct code_range *range) {
    bool is_body = range->symbol && runtime_roles(range->symbol, "") & ROLE_OPENMP_BODY;
    return is_body ? binary_locate_heading(b, range->start) : binary_locate(b, range->start);
}

static func_id add_symbol(struct places *places, object_id object, const struct code_range *range) {
    struct name_source *s = source_of(places, object);
    struct profile *p = places->profile;
    const char *name = binary_range_name(s->binary, range);
    struct location where = places->follows_callgrind ? binary_locate(s->binary, range->start)
                                                      : locate_function(s->binary, range);
    struct func func = {.address = range->start, .name = profile_string(p, name), .object = object};
    func.file = file_id(places, where.file);
    func.line = where.line;
    /* An OpenMP runtime gives one entry several names on purpose. */
    const char *folded = binary_range_folded_names(s->binary, range);
    bool are_aliases = *folded && runtime_roles(name, object_name(p, object)) & ROLE_OPENMP;
    func_set_folded_names(p, &func, are_aliases ? "" : folded);
    if (!range->symbol) {
        func.flags = FUNC_UNNAMED;
        /* Nothing names stubs, padding or the kernel's vdso. */
        s->lacked_names |= range->kind != RANGE_PLT && *binary_info(s->binary)->path != '[' &&
                           binary_is_stripped(s->binary);
    } else if (!text_starts_with(range->symbol, name)) {
        func.symbol = strings_intern(&p->strings, range->symbol, strcspn(range->symbol, "@"));
    }
    return profile_add_func(p, &func);
}

/* Returns the process's code that has a name for `address`, its own or one that it inherited. */
static const struct code_file *find_generated(const struct code_file *file, uint64_t address,
                                              struct jit_place *jit) {
    for (; file && file->names; file = file->inherited)
        if ((*jit = generated_names_find(file->names, address)).name)
            return file;
    return NULL;
}

/* Code outside any binary's ranges. */
static func_id add_other(struct places *places, object_id object, uint64_t address) {
    struct profile *p = places->profile;
    const struct code_file *file = source_of(places, object)->file;
    struct jit_place jit;
    const struct code_file *from = find_generated(file, address, &jit);
    if (from) {
        struct func func = {
            .address = jit.start, .name = profile_string(p, jit.name), .line = jit.first_line};
        func.file = profile_string(p, jit.first_file);
        func_unpack_script_name(p, &func);
        func.object = places_add_file(places, from);
        func_id id = profile_add_func(p, &func);
        if (jit.is_reused)
            table_intern(&places->reused, &id);
        return id;
    }
    source_of(places, object)->lacked_names |= file->names != NULL;
    struct func func = {
        .name = profile_string(p, object_name(p, object)), .object = object, .flags = FUNC_UNNAMED};
    return profile_add_func(p, &func);
}

static func_id func_of(struct places *places, object_id object, const struct code_range *range,
                       uint64_t address, uint32_t depth) {
    func_id id;
    if (range) {
        struct name_source *s = source_of(places, object);
        size_t count;
        size_t index = (size_t)(range - binary_ranges(s->binary, &count));
        if (!s->funcs)
            s->funcs = xcalloc(count, sizeof *s->funcs);
        if (!s->funcs[index].index)
            s->funcs[index] = add_symbol(places, object, range);
        id = s->funcs[index];
    } else {
        id = add_other(places, object, address);
    }
    if (!depth)
        return id;
    struct func deeper = *profile_func(places->profile, id);
    deeper.depth = depth;
    return profile_add_func(places->profile, &deeper);
}

static const struct code_range *range_at(struct places *places, object_id object,
                                         uint64_t address) {
    struct binary *b = source_of(places, object)->binary;
    return b ? binary_range_at(b, address) : NULL;
}

func_id places_func(struct places *places, object_id object, uint64_t address, uint32_t depth) {
    return func_of(places, object, range_at(places, object, address), address, depth);
}

static inline_id add_frame(struct places *places, object_id object, inline_id parent,
                           const struct inlined_call *call) {
    struct profile *p = places->profile;
    struct func func = {.object = object, .line = call->decl_line, .flags = FUNC_INLINED};
    func.name = profile_string(p, call->name);
    func.symbol = profile_string(p, call->symbol);
    func.file = file_id(places, call->decl_file);
    struct inline_frame frame = {parent, profile_add_func(p, &func),
                                 file_id(places, call->call_file), call->call_line};
    return profile_add_inline(p, &frame);
}

static inline_id frame_id(struct places *places, object_id object,
                          const struct inlined_call *call) {
    inline_id id = {0};
    for (; call && !(id.index = (uint32_t)*known_id(places, call)); call = call->parent)
        VEC_PUSH(&places->chain, call);
    while (places->chain.count) {
        call = places->chain.items[--places->chain.count];
        id = add_frame(places, object, id, call);
        *known_id(places, call) = id.index;
    }
    return id;
}

static bool is_intrinsic(const struct inlined_call *call) {
    return call->call_line && text_ends_with(call->decl_file, "intrin.h");
}

static struct location locate(struct places *places, object_id object, uint64_t address) {
    struct location where = binary_locate(source_of(places, object)->binary, address);
    while (!places->follows_callgrind && where.inlined && is_intrinsic(where.inlined)) {
        where.file = where.inlined->call_file;
        where.line = where.inlined->call_line;
        where.inlined = where.inlined->parent;
    }
    return where;
}

struct place places_at(struct places *places, object_id object, uint64_t address, uint32_t depth) {
    struct place *place = &places->last.place;
    if (address < places->last.start || address >= places->last.end ||
        object.index != places->last.object.index || depth != places->last.depth) {
        const struct code_range *range = range_at(places, object, address);
        *place = (struct place){.func = func_of(places, object, range, address, depth)};
        places->last.end = 0;
        struct jit_place jit;
        if (range) {
            struct location where = locate(places, object, address);
            place->frame = frame_id(places, object, where.inlined);
            place->file = file_id(places, where.file);
            place->line = where.line;
            places->last.start = MAX(where.start, range->start);
            places->last.end = MIN(where.end, range->end);
            places->last.object = object;
            places->last.depth = depth;
        } else if (find_generated(source_of(places, object)->file, address, &jit)) {
            place->file = *jit.file ? profile_string(places->profile, jit.file)
                                    : profile_func(places->profile, place->func)->file;
            place->line = jit.line;
        }
    }
    place->address = address;
    return *place;
}

void places_locate_generated(struct places *places, object_id object, struct place *place) {
    struct profile *p = places->profile;
    struct place own = places_at(places, object, place->address, 0);
    struct func reached = *profile_func(p, own.func);
    place->file = own.file;
    place->line = own.line;
    if (reached.flags & FUNC_UNNAMED ||
        reached.name.index == profile_func(p, place->func)->name.index)
        return;
    reached.flags |= FUNC_INLINED;
    reached.address = 0;
    place->frame =
        profile_add_inline(p, &(struct inline_frame){.func = profile_add_func(p, &reached)});
}
