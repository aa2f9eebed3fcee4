#include "compat/gprof/reports/reports.h"

enum { COLUMNS = 3 };

static const char *name_of(struct gprof_subject *s, uint32_t id) {
    if (id >= s->graph.function_count)
        return arena_printf(&s->arena, "<cycle %u>", s->graph.nodes[id].cycle);
    if (s->settings->traditional && s->from_gmon)
        return subject_name(s, id);
    const struct gprof_routine *routine = &s->routines.list.items[id];
    if (s->by_line || !routine->is_static)
        return subject_label(s, id);
    subject_need_positions(s);
    if (!routine->file.index)
        return subject_label(s, id);
    return arena_printf(&s->arena, "%s (%s)", subject_label(s, id),
                        subject_printable(s, subject_file(s, id)));
}

/* `used` is the width of the line so far, but for the spaces around numbers. */
static void print_item(struct gprof_subject *s, struct printout *printout, uint32_t id, int start,
                       int *used) {
    char number[16];
    const char *name = name_of(s, id);
    *used += snprintf(number, sizeof number, s->graph.nodes[id].is_printed ? "[%u]" : "(%u)",
                      s->numbers[id]);
    if (s->settings->traditional) {
        printout_printf(printout, s->numbers[id] < 100000 ? "%6.6s %-19.19s" : "%s %-19.19s",
                        number, name);
        return;
    }
    printout_spaces(printout, 1 + MAX(start + 5 - *used, 0));
    printout_put(printout, number);
    printout_spaces(printout, 1);
    printout_put(printout, name);
    *used = MAX(*used, start + 5) + (int)strlen(name);
}

static bool is_listed(const struct gprof_subject *s, uint32_t routine) {
    const struct call_node *node = &s->graph.nodes[routine];
    return s->settings->shows_unused || node->calls || node->self != 0 ||
           (!s->has_call_counts && node->children != 0);
}

void print_index(struct gprof_subject *s, struct printout *printout) {
    enum { WIDEST = 1 << 20 };
    const struct call_graph *g = &s->graph;
    VEC(uint32_t) ids = {0};
    for (uint32_t i = 0; i < g->function_count; i++)
        if (is_listed(s, s->by_name[i]))
            VEC_PUSH(&ids, s->by_name[i]);
    for (uint32_t i = 0; i < g->cycle_count; i++)
        VEC_PUSH(&ids, g->function_count + i);

    printout_put(printout, "\f\nIndex by function name\n\n");
    int column_width = ((int)MAX(MIN(s->settings->index_width, WIDEST), 1) - 1) / COLUMNS;
    size_t rows = (ids.count + COLUMNS - 1) / COLUMNS;
    for (size_t row = 0; row < rows; row++) {
        int used = 0, start = 0;
        for (size_t i = row; i < ids.count; i += rows, start += column_width)
            print_item(s, printout, ids.items[i], start, &used);
        printout_put(printout, "\n");
    }
    VEC_FREE(&ids);
}
