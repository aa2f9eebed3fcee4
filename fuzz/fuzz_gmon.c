/* Parses a gmon.out, analyses it over made-up routines, and checks that its sum reads back. */
#include "harness.h"

#include "formats/gmon/resolve.h"
#include "graph/call_graph.h"

#include <assert.h>

enum { ROUTINES = 16, ROUTINE_SIZE = 0x40, FIRST_ADDRESS = 0x1000 };

static void ignore(void *context, const char *sentence) {
    (void)context, (void)sentence;
}

static void analyze(struct gmon *g, uint32_t largest_cycle) {
    struct routine_table r;
    routines_init(&r);
    for (uint32_t i = 0; i < ROUTINES; i++) {
        uint64_t address = FIRST_ADDRESS + i * ROUTINE_SIZE;
        VEC_PUSH(&r.list, (struct gprof_routine){address, address + ROUTINE_SIZE, "f", .owner = i,
                                                 .is_function = i % 5, .is_optional = i % 3});
    }
    gmon_fit_addresses(g, &r, NULL);
    gmon_drop_idle_routines(g, &r, NULL);
    gmon_explain(g, &r, NULL, ignore, NULL);
    double samples[ROUTINES] = {0};
    gmon_share_samples(g, &r, true, samples);
    struct call_graph graph = call_graph_make((uint32_t)r.list.count, g->arcs.count);
    for (size_t i = 0; i < r.list.count; i++)
        graph.nodes[i].self = samples[i];
    for (size_t row = 0; row < g->arcs.count; row++) {
        uint32_t caller, callee;
        if (gmon_resolve_arc(table_key(&g->arcs, row), &r, NULL, &caller, &callee))
            call_graph_add_arc(&graph, caller, callee, (uint64_t)*table_values(&g->arcs, row), 0);
    }
    arc_ids cuts = call_graph_cut_cycles(&graph, largest_cycle);
    call_graph_propagate(&graph);
    for (uint32_t i = 0; i < graph.components.count; i++)
        assert(components_size(&graph.components, i) <= largest_cycle);
    VEC_FREE(&cuts);
    call_graph_free(&graph);
    routines_free(&r);
}

static void write_and_read_back(const struct gmon *g, enum gmon_layout layout) {
    struct buffer bytes = {0};
    struct error err;
    struct gmon again;
    gmon_init(&again, g->target);
    if (gmon_write(g, &g->arcs, &g->blocks, layout, &bytes, &err)) {
        bool is_read = gmon_parse(&again, (uint8_t *)bytes.items, bytes.count, "sum", layout, &err);
        assert(is_read && again.samples == g->samples && again.calls == g->calls);
    }
    gmon_free(&again);
    buffer_free(&bytes);
}

static void try_target(const uint8_t *data, size_t size, struct gmon_target target) {
    struct gmon g;
    struct error err;
    gmon_init(&g, target);
    if (gmon_parse(&g, data, size, "first", GMON_ANY, &err) &&
        gmon_parse(&g, data, size, "second", GMON_ANY, &err)) {
        analyze(&g, 1 + size % ROUTINES);
        /* Larger counts are sound too, but take many records. */
        if (g.samples < 1 << 24 && g.calls < 1LL << 40 && g.executions < 1LL << 40)
            write_and_read_back(&g, size % 2 ? GMON_GNU : GMON_BSD44);
    }
    gmon_free(&g);
}

/* The file does not record its word size or byte order, so they are given, and then guessed. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    gmon_probe(data, size);
    try_target(data, size, (struct gmon_target){.address_size = 8, .has_short_counts = true});
    try_target(data, size, (struct gmon_target){.address_size = 4, .big_endian = true});
    try_target(data, size, (struct gmon_target){0});
    return 0;
}
