#include "compat/gprof/subject.h"

#include "base/order/sort.h"
#include "compat/gprof/symspec.h"
#include "symbols/sort.h"

void subject_init(struct gprof_subject *s, const struct gprof_settings *settings) {
    *s = (struct gprof_subject){.settings = settings};
    routines_init(&s->routines);
}

void subject_free(struct gprof_subject *s) {
    routines_free(&s->routines);
    call_graph_free(&s->graph);
    free(s->is_in_flat);
    VEC_FREE(&s->blocks);
    VEC_FREE(&s->cuts);
    free(s->by_name);
    buffer_free(&s->scratch.text);
    arena_free(&s->arena);
}

void subject_need_positions(struct gprof_subject *s) {
    if (!s->has_positions && s->binary && !s->settings->symbol_listing)
        routines_locate(&s->routines, s->binary, false);
    s->has_positions = true;
}

/* As in gprof, samples that the flat profile leaves out are gone from the graph too. */
static void choose_flat(struct gprof_subject *s) {
    s->is_in_flat = symspec_select(s, &s->settings->flat.selection, !s->settings->is_bsd);
    for (uint32_t i = 0; i < s->graph.function_count; i++) {
        if (!s->is_in_flat[i]) {
            s->flat_total -= s->graph.nodes[i].self;
            if (!s->graph.is_measured)
                s->graph.nodes[i].self = 0;
        }
    }
}

static void choose_graph(struct gprof_subject *s) {
    struct call_graph *g = &s->graph;
    struct choice *printed =
        symspec_choose(s, &s->settings->graph.selection, true, &g->prints_included_only);
    struct choice *timed = symspec_choose(s, &s->settings->time, true, &g->times_included_only);
    for (uint32_t i = 0; i < g->function_count; i++) {
        g->nodes[i].print_choice = printed[i];
        g->nodes[i].time_choice = timed[i];
    }
    free(printed);
    free(timed);
}

void subject_sort(const struct gprof_subject *s, uint32_t *nodes, size_t count, node_key *key) {
    struct {
        uint64_t key, node;
    } *items = xcalloc(count + 1, sizeof *items);
    for (size_t i = 0; i < count; i++) {
        items[i].key = ~key(s, nodes[i]);
        items[i].node = nodes[i];
    }
    sort_by_address(items, count, sizeof *items);
    for (size_t i = 0; i < count; i++)
        nodes[i] = (uint32_t)items[i].node;
    free(items);
}

uint64_t cost_key(double cost) {
    uint64_t bits;
    memcpy(&bits, &cost, sizeof bits);
    return cost < 0 ? ~bits : bits | (uint64_t)1 << 63;
}

static int compare_names(const void *context, uint32_t left, uint32_t right) {
    const char *const *names = context;
    return names[left] == names[right] ? 0 : strcmp(names[left], names[right]);
}

static void order_names(struct gprof_subject *s) {
    const char **names = xcalloc(s->routines.list.count + 1, sizeof *names);
    for (size_t i = 0; i < s->routines.list.count; i++)
        names[i] = s->routines.list.items[i].name;
    s->by_name = sort_range(s->routines.list.count, compare_names, names);
    free(names);
}

/* Cycles come first, then names without a leading underscore, then the most called. */
static uint64_t entry_rank(const struct gprof_subject *s, uint32_t node) {
    if (node >= s->graph.function_count)
        return UINT64_MAX;
    return (uint64_t)(*s->routines.list.items[node].name != '_') << 63 | s->graph.nodes[node].calls;
}

static uint64_t entry_cost(const struct gprof_subject *s, uint32_t node) {
    return cost_key(s->graph.nodes[node].kept_self + s->graph.nodes[node].kept_children);
}

static void number_entries(struct gprof_subject *s) {
    const struct call_graph *g = &s->graph;
    uint32_t count = g->function_count + g->cycle_count;
    s->order = arena_alloc(&s->arena, (size_t)count + 1, sizeof *s->order);
    s->numbers = arena_alloc(&s->arena, (size_t)count + 1, sizeof *s->numbers);
    for (uint32_t i = 0; i < count; i++)
        s->order[i] = i < g->function_count ? s->by_name[i] : i;
    subject_sort(s, s->order, count, entry_rank);
    subject_sort(s, s->order, count, entry_cost);
    for (uint32_t place = 0; place < count; place++)
        s->numbers[s->order[place]] = place + 1;
}

void subject_analyze(struct gprof_subject *s) {
    struct call_graph *g = &s->graph;
    choose_flat(s);
    choose_graph(s);
    if (s->settings->largest_cycle)
        s->cuts = call_graph_cut_cycles(g, (uint32_t)MIN(s->settings->largest_cycle, UINT32_MAX));
    call_graph_propagate(g);
    s->labels = arena_alloc(&s->arena, (size_t)g->function_count + 1, sizeof *s->labels);
    s->citations = arena_alloc(&s->arena, (size_t)g->function_count + 1, sizeof *s->citations);
    order_names(s);
    if (s->has_arcs)
        number_entries(s);
}

static size_t first_block(const struct gprof_subject *s, uint32_t routine) {
    size_t low = 0;
    for (size_t high = s->blocks.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (s->blocks.items[middle].routine < routine)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct block_span subject_blocks(const struct gprof_subject *s, uint32_t routine) {
    size_t first = first_block(s, routine), count = first_block(s, routine + 1) - first;
    return (struct block_span){count ? s->blocks.items + first : NULL, count};
}
