#include "views/mix.h"

#include "base/text.h"
#include "views/state.h"

#include <math.h>

bool subject_has_mix(const struct subject *s) {
    for (int event = 0; event < MIX_EVENTS; event++)
        if (subject_find_event(s, mix_event_name(event)) < 0)
            return false;
    return !subject_is_comparison(s);
}

static struct view *open_named(const struct view *v, const char *name) {
    int event = subject_find_event(v->subject, name);
    struct query query = v->query;
    query.event = (size_t)event;
    query.my_code = false;
    return event < 0 ? NULL : view_open(v->subject, &query);
}

struct mix_view mix_view_open(const struct view *v) {
    struct mix_view m = {.time = open_named(v, "cpu_ns")};
    for (int event = 0; event < MIX_EVENTS; event++)
        m.events[event] = open_named(v, mix_event_name(event));
    return m;
}

void mix_view_close(struct mix_view *m) {
    for (int event = 0; event < MIX_EVENTS; event++)
        view_close(m->events[event]);
    if (m->time)
        view_close(m->time);
}

static double ratio(double part, double whole) {
    return whole > 0 ? part / whole : NAN;
}

typedef struct figure cost_finder(struct view *v, uint32_t id);

static struct mix_row make_row(const struct mix_view *m, cost_finder *cost_of, uint32_t id) {
    struct mix_row row = {.time_ns = m->time ? cost_of(m->time, id).value : 0};
    for (int event = 0; event < MIX_EVENTS; event++) {
        row.counts[event] = cost_of(m->events[event], id);
        row.estimated |= row.counts[event].estimated;
    }
    double flops = (double)row.counts[MIX_FLOPS].value;
    double bytes =
        (double)row.counts[MIX_BYTES_READ].value + (double)row.counts[MIX_BYTES_WRITTEN].value;
    bool is_timed = m->time && metrics_tells_speed(view_analysis(m->time, NEW)->profile,
                                                   m->time->event->index[NEW], row.time_ns);
    row.vector_percent = ratio(100 * (double)row.counts[MIX_VECTOR_FLOPS].value, flops);
    row.flops_per_byte = ratio(flops, bytes);
    row.gflops = is_timed ? ratio(flops, (double)row.time_ns) : NAN;
    row.gigabytes = is_timed ? ratio(bytes, (double)row.time_ns) : NAN;
    return row;
}

static struct figure cost_of_all(struct view *v, uint32_t id) {
    (void)id;
    return v->totals[NEW].cost;
}

static struct figure cost_of_loop(struct view *v, uint32_t id) {
    return view_loop_costs(v, id).self;
}

struct mix_row mix_of_all(const struct mix_view *m) {
    return make_row(m, cost_of_all, 0);
}

struct mix_row mix_of_function(const struct mix_view *m, uint32_t function) {
    return make_row(m, view_self_with_inlined, function);
}

struct mix_row mix_of_loop(const struct mix_view *m, uint32_t loop) {
    return make_row(m, cost_of_loop, loop);
}

struct ranking {
    struct view *v;
    cost_finder *cost_of;
};

static int by_operations(const void *left, const void *right, void *context) {
    const struct ranking *r = context;
    uint32_t ids[] = {*(const uint32_t *)left, *(const uint32_t *)right};
    int order = COMPARE(r->cost_of(r->v, ids[1]).value, r->cost_of(r->v, ids[0]).value);
    return order ? order : COMPARE(ids[0], ids[1]);
}

static index_list keep_busiest(struct ranking r, index_list list, double percent, size_t most) {
    size_t kept = 0;
    for (size_t i = 0; i < list.count; i++) {
        int64_t flops = r.cost_of(r.v, list.items[i]).value;
        if (flops > 0 && view_reaches(r.v, NEW, flops, percent))
            list.items[kept++] = list.items[i];
    }
    list.count = kept;
    VEC_SORT_WITH(&list, by_operations, &r);
    list.count = MIN(kept, most);
    return list;
}

index_list mix_functions(const struct mix_view *m, double percent, size_t most) {
    struct view *v = m->events[MIX_FLOPS];
    const index_list *ran = view_functions_that_ran(v);
    index_list symbols = {0};
    for (size_t i = 0; i < ran->count; i++)
        if (!v->subject->functions.items[ran->items[i]].inlined)
            VEC_PUSH(&symbols, ran->items[i]);
    return keep_busiest((struct ranking){v, view_self_with_inlined}, symbols, percent, most);
}

index_list mix_loops(const struct mix_view *m, double percent, size_t most) {
    struct view *v = m->events[MIX_FLOPS];
    index_list held = {0}, symbols = mix_functions(m, percent, SIZE_MAX);
    for (size_t i = 0; i < symbols.count; i++) {
        index_list loops = view_loops_held_by(v, symbols.items[i]);
        for (size_t k = 0; k < loops.count; k++)
            VEC_PUSH(&held, loops.items[k]);
        VEC_FREE(&loops);
    }
    VEC_FREE(&symbols);
    return keep_busiest((struct ranking){v, cost_of_loop}, held, percent, most);
}

size_t mix_width_count(const struct mix_view *m) {
    const char *cpu = profile_fact(view_analysis(m->events[MIX_FLOPS], NEW)->profile, "cpu");
    return cpu && text_starts_with(cpu, "AArch64") ? VECTOR_WIDTHS : X86_VECTOR_WIDTHS;
}

static void add_if(int64_t *sum, bool holds, int64_t amount) {
    *sum = saturated_sum(*sum, holds ? amount : 0);
}

struct loop_arithmetic loop_arithmetic(const struct view *v, const struct loop_row *loop,
                                       const struct machine_code *machine) {
    struct loop_arithmetic sum = {.is_known = true};
    for (const struct loop_instruction *at = loop->instructions;
         at < loop->instructions + loop->instruction_count; at++) {
        object_id object = profile_func(view_analysis(v, NEW)->profile, at->place->func)->object;
        struct arithmetic work =
            instruction_arithmetic(machine->read(machine->context, object, at->place->address));
        int64_t operations;
        if (!work.length || __builtin_mul_overflow(at->count, work.operations, &operations))
            return (struct loop_arithmetic){0};
        for (size_t width = 0; width < VECTOR_WIDTHS; width++)
            add_if(&sum.by_width[width], work.vector_bits == vector_width_bits(width), operations);
        add_if(&sum.by_precision[work.precision], true, operations);
        add_if(&sum.divisions, work.kind == OPERATION_DIVISION, operations);
        add_if(&sum.square_roots, work.kind == OPERATION_SQUARE_ROOT, operations);
        add_if(&sum.masked, work.is_masked, operations);
        add_if(&sum.gathers, work.is_gather, at->count);
        add_if(&sum.scatters, work.is_scatter, at->count);
    }
    return sum;
}
