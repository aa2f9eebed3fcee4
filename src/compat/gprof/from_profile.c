/* gprof's view of any other profile. Its arcs have measured costs, which stand in for gprof's
 * estimates. An arc between two cycles or functions is never open twice, so its cost counts each
 * instruction once; arcs within a cycle, whose costs may not, carry none in gprof's layout. */
#include "compat/gprof/subject.h"

#include "cli/cli.h"
#include "compat/gprof/symspec.h"

/* A symbol with its recursion levels and callers folded, or one of its lines. */
struct routine_key {
    uint64_t address;
    str_id name, file;
    object_id object;
    uint32_t line;
};

struct subject_builder {
    struct gprof_subject *s;
    const struct profile *p;
    int event;
    double period;
    struct table keys;
    uint32_t *routine_plus_one; /* by func_id */
};

static uint32_t intern_routine(struct subject_builder *b, const struct func *func,
                               const struct routine_key *key, uint64_t address, uint32_t line) {
    struct routine_table *r = &b->s->routines;
    uint32_t id = table_intern(&b->keys, key);
    if (id < r->list.count)
        return id;
    const char *name = profile_text(b->p, func->symbol.index ? func->symbol : func->name);
    const char *file = profile_text(b->p, key->file);
    VEC_PUSH(&r->list, (struct gprof_routine){.address = address,
                                              .name = *name ? name : "<unknown>",
                                              .file = strings_intern(&r->files, file, strlen(file)),
                                              .line = line,
                                              .owner = id,
                                              .is_function = true,
                                              .is_optional = true});
    return id;
}

static uint32_t routine_of_func(struct subject_builder *b, func_id id) {
    if (!b->routine_plus_one[id.index]) {
        const struct func *func = profile_func(b->p, id);
        struct routine_key key = {func->address, func->name, func->file, func->object, 0};
        b->routine_plus_one[id.index] =
            intern_routine(b, func, &key, func->address, func->line) + 1;
    }
    return b->routine_plus_one[id.index] - 1;
}

static uint32_t routine_of_place(struct subject_builder *b, const struct place *place) {
    if (!b->s->by_line || !place->line)
        return routine_of_func(b, place->func);
    const struct func *func = profile_func(b->p, place->func);
    struct routine_key key = {func->address, func->name, place->file, func->object, place->line};
    uint32_t id = intern_routine(b, func, &key, place->address, place->line);
    struct gprof_routine *line = &b->s->routines.list.items[id];
    line->address = MIN(line->address, place->address);
    return id;
}

static bool choose_event(struct subject_builder *b, struct error *err) {
    const char *name = b->s->settings->event;
    b->event = profile_find_event(b->p, name ? name : "cpu_ns");
    if (b->event < 0 && !name && b->p->event_count)
        b->event = 0;
    if (b->event >= 0)
        return true;
    struct buffer names = {0};
    profile_list_events(b->p, &names);
    error_set_cause(err, "the profile has no event '%s'", name ? name : "Ir");
    error_set_remedy(err, "give --event one of: %s", buffer_text(&names));
    buffer_free(&names);
    return false;
}

static void choose_unit(struct subject_builder *b) {
    enum { USUAL_DIGITS = 4 };
    const struct event *event = &b->p->events[b->event];
    const char *name = subject_printable(b->s, profile_text(b->p, event->name));
    struct cost_unit *unit = &b->s->unit;
    if (strcmp(name, "cpu_ns") == 0 || strcmp(name, "wait_ns") == 0) {
        b->period = event->period > 0 ? (double)event->period : 1;
        *unit = (struct cost_unit){.name = "seconds", .symbol = "s", .rate = 1e9 / b->period};
    } else {
        bool is_instructions = strcmp(name, "Ir") == 0;
        int digits = snprintf(NULL, 0, "%lld", (long long)b->p->totals[b->event]);
        b->period = 1;
        *unit = (struct cost_unit){.name = is_instructions ? "instructions" : name,
                                   .singular = is_instructions ? "instruction" : name,
                                   .symbol = name,
                                   .rate = 1};
        int longest_heading = (int)MAX(strlen(unit->name), strlen(name) + strlen("/call"));
        unit->extra_width = MAX(MAX(digits - USUAL_DIGITS, longest_heading - 8), 0);
    }
    unit->bin_bytes = 1;
}

static void add_routines(struct subject_builder *b) {
    const struct profile *p = b->p;
    for (size_t row = 0; row < p->self.count; row++)
        routine_of_place(b, &((const struct self_key *)table_key(&p->self, row))->place);
    for (size_t row = 0; !b->s->by_line && row < p->arcs.count; row++) {
        const struct arc_key *key = table_key(&p->arcs, row);
        routine_of_func(b, key->site.func);
        routine_of_func(b, key->callee);
    }
}

static void add_self_costs(struct subject_builder *b) {
    const struct table *self = &b->p->self;
    struct call_graph *g = &b->s->graph;
    for (size_t row = 0; row < self->count; row++) {
        const struct self_key *key = table_key(self, row);
        g->nodes[routine_of_place(b, &key->place)].self +=
            (double)table_values(self, row)[b->event];
    }
    for (uint32_t i = 0; i < g->function_count; i++)
        g->nodes[i].self /= b->period;
    b->s->flat_total = (double)b->p->totals[b->event] / b->period;
}

static void add_arcs(struct subject_builder *b) {
    struct gprof_subject *s = b->s;
    const struct table *arcs = &b->p->arcs;
    struct arc_filter filter = arc_filter_make(s);
    bool has_costs = false;
    for (size_t row = 0; row < arcs->count; row++) {
        const struct arc_key *key = table_key(arcs, row);
        const int64_t *values = table_values(arcs, row);
        uint32_t caller = routine_of_func(b, key->site.func);
        uint32_t callee = routine_of_func(b, key->callee);
        uint64_t calls = s->has_call_counts ? (uint64_t)values[ARC_CALLS] : 0;
        has_costs |= values[ARC_INCLUSIVE + b->event] != 0;
        if (arc_filter_passes(&filter, caller, callee))
            call_graph_add_arc(&s->graph, caller, callee, calls,
                               (double)values[ARC_INCLUSIVE + b->event] / b->period);
    }
    arc_filter_free(&filter);
    s->has_arcs = arcs->count > 0;
    /* The costs of a cycle's inner arcs overlap, so they cannot serve once it is cut. */
    s->graph.is_measured = has_costs && !s->settings->largest_cycle;
    if (s->has_arcs && b->p->totals[b->event] &&
        (!s->graph.is_measured || b->p->events[b->event].inclusive == ACCURACY_ESTIMATED))
        cli_warn("The children's costs are estimates: a function's cost is shared among its "
                 "callers, and was not measured for each of them.");
}

bool subject_from_profile(struct gprof_subject *s, const struct profile *p, bool by_line,
                          struct error *err) {
    struct subject_builder b = {.s = s, .p = p};
    if (!choose_event(&b, err))
        return false;
    b.keys = table_make(sizeof(struct routine_key), 0);
    b.routine_plus_one = xcalloc(p->funcs.count + 1, sizeof *b.routine_plus_one);
    s->by_line = by_line;
    s->has_positions = s->has_times = true;
    s->has_call_counts = p->flags & PROFILE_HAS_CALLS;
    choose_unit(&b);
    add_routines(&b);
    s->graph = call_graph_make((uint32_t)s->routines.list.count, by_line ? 0 : p->arcs.count);
    add_self_costs(&b);
    if (!by_line)
        add_arcs(&b);
    table_free(&b.keys);
    free(b.routine_plus_one);
    return true;
}
