#include "compat/gprof/subject.h"

#include "base/sort.h"
#include "base/text.h"
#include "compat/gprof/symspec.h"

#include <inttypes.h>
#include <libiberty/demangle.h>

void subject_init(struct subject *s, const struct gprof_settings *settings) {
    *s = (struct subject){.settings = settings};
    routines_init(&s->routines);
}

void subject_free(struct subject *s) {
    routines_free(&s->routines);
    call_graph_free(&s->graph);
    free(s->is_in_flat);
    VEC_FREE(&s->blocks);
    VEC_FREE(&s->cuts);
    free(s->order);
    arena_free(&s->arena);
}

void subject_need_positions(struct subject *s) {
    if (!s->has_positions && s->binary && !s->settings->symbol_listing)
        routines_locate(&s->routines, s->binary, false);
    s->has_positions = true;
}

/* As in gprof, samples that the flat profile leaves out are gone from the graph too. */
static void choose_flat(struct subject *s) {
    s->is_in_flat = symspec_select(s, &s->settings->flat.selection, !s->settings->is_bsd);
    for (uint32_t i = 0; i < s->graph.function_count; i++) {
        if (!s->is_in_flat[i]) {
            s->flat_total -= s->graph.nodes[i].self;
            if (!s->graph.is_measured)
                s->graph.nodes[i].self = 0;
        }
    }
}

static void choose_graph(struct subject *s) {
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

static int compare_entries(const void *context, uint32_t left, uint32_t right) {
    const struct subject *s = context;
    const struct call_node *a = &s->graph.nodes[left], *b = &s->graph.nodes[right];
    int order = COMPARE(b->kept_self + b->kept_children, a->kept_self + a->kept_children);
    bool a_is_cycle = left >= s->graph.function_count,
         b_is_cycle = right >= s->graph.function_count;
    if (order || a_is_cycle || b_is_cycle)
        return order ? order : b_is_cycle - a_is_cycle;
    const char *a_name = s->routines.list.items[left].name;
    const char *b_name = s->routines.list.items[right].name;
    order = (*a_name == '_') - (*b_name == '_');
    if (!order)
        order = COMPARE(b->calls, a->calls);
    return order ? order : strcmp(a_name, b_name);
}

void subject_analyze(struct subject *s) {
    struct call_graph *g = &s->graph;
    choose_flat(s);
    choose_graph(s);
    if (s->settings->largest_cycle)
        s->cuts = call_graph_cut_cycles(g, (uint32_t)MIN(s->settings->largest_cycle, UINT32_MAX));
    call_graph_propagate(g);
    s->labels = arena_alloc(&s->arena, (size_t)g->function_count + 1, sizeof *s->labels);
    s->citations = arena_alloc(&s->arena, (size_t)g->function_count + 1, sizeof *s->citations);
    if (!s->has_arcs)
        return;
    uint32_t count = g->function_count + g->cycle_count;
    s->order = sort_range(count, compare_entries, s);
    s->numbers = arena_alloc(&s->arena, (size_t)count + 1, sizeof *s->numbers);
    for (uint32_t place = 0; place < count; place++)
        s->numbers[s->order[place]] = place + 1;
}

const char *subject_printable(struct subject *s, const char *text) {
    const char *at = text;
    while (*at >= ' ' && *at <= '~')
        at++;
    if (!*at)
        return text;
    struct buffer b = {0};
    text_append_printable(&b, text);
    text = arena_strdup(&s->arena, buffer_text(&b));
    buffer_free(&b);
    return text;
}

const char *subject_file(const struct subject *s, uint32_t routine) {
    const char *path = strings_text(&s->routines.files, s->routines.list.items[routine].file);
    return s->settings->shows_paths ? path : text_base_name(path);
}

const char *subject_name(struct subject *s, uint32_t routine) {
    return subject_printable(s, s->routines.list.items[routine].name);
}

/* The dot of a PowerPC entry point and a symbol's version stay around the readable name. */
static const char *demangled(struct subject *s, const char *name) {
    size_t dots = strspn(name, ".");
    if (name[dots] != '_' && (s->settings->demangling & DMGL_GNAT) == 0)
        return name;
    size_t length = strcspn(name + dots, "@");
    char *readable = cplus_demangle(arena_strndup(&s->arena, name + dots, length),
                                    s->settings->demangling | DMGL_ANSI | DMGL_PARAMS);
    if (readable)
        name = arena_printf(&s->arena, "%.*s%s%s", (int)dots, name, readable, name + dots + length);
    free(readable);
    return name;
}

const char *subject_label(struct subject *s, uint32_t routine) {
    if (s->labels[routine])
        return s->labels[routine];
    const struct gprof_settings *settings = s->settings;
    const struct routine *r = &s->routines.list.items[routine];
    const char *label = r->name;
    if (settings->demangling && (!settings->traditional || !s->from_gmon))
        label = demangled(s, label);
    if (settings->shows_file_names)
        subject_need_positions(s);
    if (s->by_line && r->file.index)
        label = arena_printf(&s->arena, "%s (%s:%u @ %" PRIx64 ")", label, subject_file(s, routine),
                             r->line, r->address);
    else if (settings->shows_file_names && r->file.index)
        label = arena_printf(&s->arena, "%s (%s:%u)", label, subject_file(s, routine), r->line);
    return s->labels[routine] = subject_printable(s, label);
}

const char *subject_citation(struct subject *s, uint32_t routine) {
    if (s->citations[routine])
        return s->citations[routine];
    const struct call_node *node = &s->graph.nodes[routine];
    char cycle[24] = "", number[24] = "";
    if (node->cycle)
        snprintf(cycle, sizeof cycle, " <cycle %u>", node->cycle);
    if (s->numbers)
        snprintf(number, sizeof number, node->is_printed ? " [%u]" : " (%u)", s->numbers[routine]);
    return s->citations[routine] =
               arena_printf(&s->arena, "%s%s%s\n", subject_label(s, routine), cycle, number);
}

static size_t first_block(const struct subject *s, uint32_t routine) {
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

struct block_span subject_blocks(const struct subject *s, uint32_t routine) {
    size_t first = first_block(s, routine), count = first_block(s, routine + 1) - first;
    return (struct block_span){count ? s->blocks.items + first : NULL, count};
}
