#include "compat/gprof/reports/reports.h"

#include "base/order/sort.h"
#include "compat/gprof/symspec.h"

#include <inttypes.h>

/* This is gprof's rule. It is no true order, since a routine without a file goes by its address
 * alone, so the result depends on the steps of the sort. */
static int compare_positions(const void *context, uint32_t left, uint32_t right) {
    const struct routine_table *r = context;
    const struct gprof_routine *a = &r->list.items[left], *b = &r->list.items[right];
    if (a->file.index && b->file.index) {
        if (a->file.index != b->file.index)
            return strcmp(strings_text(&r->files, a->file), strings_text(&r->files, b->file));
        if (a->line != b->line)
            return COMPARE(a->line, b->line);
    }
    return COMPARE(a->address, b->address);
}

static void print_count(struct gprof_subject *s, struct printout *printout, uint32_t id,
                        uint64_t address, uint64_t executions) {
    const struct gprof_routine *routine = &s->routines.list.items[id];
    if (!executions && !s->settings->shows_unused)
        return;
    const char *file = strings_text(&s->routines.files, routine->file);
    printout_put(printout, *file ? subject_printable(s, file) : "<unknown>");
    printout_printf(printout, ":%u: (%s:0x%" PRIx64 ") %" PRIu64 " executions\n", routine->line,
                    subject_name(s, id), address, executions);
}

void print_execution_counts(struct gprof_subject *s, struct printout *printout) {
    subject_need_positions(s);
    printout_begin_report(printout);
    bool *is_selected = symspec_select(s, &s->settings->counts.selection, false);
    VEC(uint32_t) ids = {0};
    for (uint32_t i = 0; i < s->graph.function_count; i++)
        if (is_selected[i])
            VEC_PUSH(&ids, i);
    sort_ids(ids.items, ids.count, compare_positions, &s->routines);
    for (size_t i = 0; i < ids.count; i++) {
        uint32_t id = ids.items[i];
        print_count(s, printout, id, s->routines.list.items[id].address, s->graph.nodes[id].calls);
        struct block_span blocks = subject_blocks(s, id);
        for (size_t j = 0; j < blocks.count; j++)
            print_count(s, printout, id, blocks.items[j].address, blocks.items[j].executions);
    }
    VEC_FREE(&ids);
    free(is_selected);
}
