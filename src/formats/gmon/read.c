/* A gmon.out as a profile. The file has no inclusive times, so gprof's estimate stands in. */
#include "formats/gmon/resolve.h"
#include "formats/reader.h"
#include "graph/call_graph.h"
#include "model/folded_code.h"
#include "symbols/functions.h"

#include <math.h>

struct gmon_converter {
    const struct gmon *g;
    const struct routine_table *r; /* by line */
    struct binary *b;
    struct profile *p;
    object_id object;
    func_id *funcs;          /* by routine; 0 until the function is needed */
    struct call_graph graph; /* a node for each routine, of which only the symbols are used */
};

static str_id file_of(const struct gmon_converter *c, const struct gprof_routine *routine) {
    return profile_string(c->p, strings_text(&c->r->files, routine->file));
}

static func_id func_of(const struct gmon_converter *c, uint32_t routine) {
    uint32_t owner = c->r->list.items[routine].owner;
    const struct gprof_routine *symbol = &c->r->list.items[owner];
    if (c->funcs[owner].index)
        return c->funcs[owner];
    const char *name = symbol->name + (symbol->is_function && symbol->name[0] == '.');
    const char *readable = binary_demangle(c->b, name);
    struct func func = {.address = symbol->address,
                        .name = profile_string(c->p, readable),
                        .symbol = profile_string(c->p, readable != name ? name : ""),
                        .object = c->object,
                        .file = file_of(c, symbol),
                        .line = symbol->line};
    struct buffer folded = {0};
    gmon_list_folded(c->b, symbol, "\n", &folded);
    func_set_folded_names(c->p, &func, buffer_text(&folded));
    buffer_free(&folded);
    return c->funcs[owner] = profile_add_func(c->p, &func);
}

static struct place place_of(const struct gmon_converter *c, uint32_t routine) {
    const struct gprof_routine *line = &c->r->list.items[routine];
    return (struct place){
        .func = func_of(c, routine), .file = file_of(c, line), .line = line->line};
}

static int64_t whole_cost(const struct gmon_converter *c, double cost) {
    c->p->overflowed |= cost >= 0x1p63;
    return c->p->overflowed ? 0 : llround(cost);
}

static void add_event(const struct gmon_converter *c) {
    bool is_time = strcmp(c->g->unit, "seconds") == 0;
    struct event *event = &c->p->events[profile_add_event(c->p, is_time ? "cpu_ns" : "samples")];
    event->self = gmon_guessed_share(c->g, c->r) ? ACCURACY_ESTIMATED : ACCURACY_SAMPLED;
    event->inclusive = ACCURACY_ESTIMATED;
    event->period = is_time ? MAX(llround(1e9 / c->g->rate), 1) : 1;
    event->description = profile_string(c->p, is_time ? "CPU time in the executable" : c->g->unit);
}

static void add_samples(struct gmon_converter *c) {
    double *samples = xcalloc(c->r->list.count + 1, sizeof *samples);
    double period = (double)c->p->events[0].period;
    /* Rounding the running sum keeps the total exact. */
    double sum = gmon_share_samples(c->g, c->r, false, samples);
    int64_t given = whole_cost(c, sum * period);
    if (given)
        profile_add_self(c->p, &(struct self_key){0}, &given);
    for (uint32_t i = 0; i < c->r->list.count; i++) {
        if (samples[i] == 0)
            continue;
        sum += samples[i];
        int64_t cost = whole_cost(c, sum * period) - given;
        given += cost;
        profile_add_self(c->p, &(struct self_key){.place = place_of(c, i)}, &cost);
        c->graph.nodes[c->r->list.items[i].owner].self += (double)cost;
    }
    free(samples);
}

struct resolved_arc {
    uint32_t site, callee;
    int64_t calls;
};

static void add_arcs(struct gmon_converter *c) {
    VEC(struct resolved_arc) arcs = {0};
    for (size_t row = 0; row < c->g->arcs.count; row++) {
        struct resolved_arc arc = {.calls = *table_values(&c->g->arcs, row)};
        if (!gmon_resolve_arc(table_key(&c->g->arcs, row), c->r, c->b, &arc.site, &arc.callee))
            continue;
        call_graph_add_arc(&c->graph, c->r->list.items[arc.site].owner, arc.callee,
                           (uint64_t)arc.calls, 0);
        VEC_PUSH(&arcs, arc);
    }
    call_graph_propagate(&c->graph);
    for (size_t i = 0; i < arcs.count; i++) {
        const struct resolved_arc *arc = &arcs.items[i];
        const struct call_node *whole = call_graph_whole(&c->graph, arc->callee);
        int64_t cost = 0;
        if (whole->calls && whole != call_graph_whole(&c->graph, c->r->list.items[arc->site].owner))
            cost = whole_cost(c, (whole->self + whole->children) *
                                     ((double)arc->calls / (double)whole->calls));
        struct arc_key key = {.site = place_of(c, arc->site), .callee = func_of(c, arc->callee)};
        profile_add_arc(c->p, &key, arc->calls, &cost);
    }
    VEC_FREE(&arcs);
}

static void add_warning(void *profile, const char *sentence) {
    profile_warn(profile, "%s", sentence);
}

static void convert(const struct gmon *g, const struct routine_table *r, struct binary *b,
                    struct profile *p) {
    const struct binary_info *info = binary_info(b);
    struct object object = {profile_string(p, info->path), profile_string(p, info->build_id)};
    struct gmon_converter c = {.g = g,
                               .r = r,
                               .b = b,
                               .p = p,
                               .object = profile_add_object(p, &object),
                               .funcs = xcalloc(r->list.count + 1, sizeof *c.funcs),
                               .graph = call_graph_make((uint32_t)r->list.count, g->arcs.count)};
    profile_add_fact(p, "command", "%s", info->path);
    if (g->arcs.count)
        p->flags |= PROFILE_HAS_CALLS;
    add_event(&c);
    add_samples(&c);
    add_arcs(&c);
    gmon_explain(g, r, b, add_warning, p);
    if (g->arcs.count && g->samples)
        profile_warn(p, "Inclusive times are estimates: a gmon.out has no stacks, so a function's "
                        "time is shared among its callers as if every call cost the same. "
                        "'arcprof run' measures them.");
    if (c.graph.cycle_count && g->samples)
        profile_warn(
            p, "A gmon.out cannot tell how time passes between functions that call each other in a "
               "cycle, so those calls show no time. 'arcprof gprof' shows each cycle as a whole.");
    if (g->blocks.count)
        profile_warn(p, "The basic-block counts are left out; 'arcprof gprof -l -A' shows them.");
    call_graph_free(&c.graph);
    free(c.funcs);
}

bool gmon_read(struct input *in, const struct load_options *options, struct profile *p,
               struct error *err) {
    if (!options->executable) {
        error_set_cause(err, "%s is a gmon.out file, which holds addresses but no names", in->name);
        return error_set_remedy(err,
                                "name the program that wrote it: "
                                "arcprof report --exe PROGRAM %s",
                                in->name);
    }
    struct binary *b = binary_open(options->executable, err);
    if (!b)
        return false;
    struct gmon g;
    struct routine_table r;
    gmon_init(&g, gmon_target_of(b));
    routines_init(&r);
    bool ok = gmon_parse_input(&g, in, GMON_ANY, err) &&
              routines_read_elf(&r, b, &(struct routine_rules){.names_sections = true}, err);
    if (ok) {
        gmon_fit_addresses(&g, &r, b);
        routines_locate(&r, b, true);
        convert(&g, &r, b, p);
    }
    routines_free(&r);
    gmon_free(&g);
    binary_close(b);
    return ok;
}
