/* The source positions of routines. As in gprof, the last line-table row at an address counts,
 * whether or not it begins a statement. */
#include "symbols/gprof/routines.h"

#include "base/order/sort.h"
#include "symbols/functions.h"
#include "symbols/lines.h"
#include "symbols/sort.h"

struct line_span {
    uint64_t start, end;
    const char *file;
    uint32_t line;
};

struct line_spans {
    VEC(struct line_span) list;
    struct line_table_row last;
};

static void add_row(void *context, const struct line_table_row *row) {
    struct line_spans *spans = context;
    const struct line_table_row *last = &spans->last;
    if (!last->ends_sequence && last->line && last->address < row->address)
        VEC_PUSH(&spans->list,
                 (struct line_span){last->address, row->address, last->file, last->line});
    spans->last = *row;
}

static str_id intern_file(struct routine_table *r, const char *path) {
    return strings_intern(&r->files, path, strlen(path));
}

static int compare_positions(const void *context, uint32_t left, uint32_t right) {
    const struct gprof_routine *list = context;
    return COMPARE(list[left].position, list[right].position);
}

static void locate_symbols(struct routine_table *r, const struct line_spans *spans) {
    const char **paths = xcalloc(r->list.count + 1, sizeof *paths);
    for (size_t i = 0, next = 0; i < r->list.count; i++) {
        struct gprof_routine *routine = &r->list.items[i];
        while (next < spans->list.count && spans->list.items[next].end <= routine->address)
            next++;
        if (next < spans->list.count && spans->list.items[next].start <= routine->address) {
            paths[i] = spans->list.items[next].file;
            routine->line = spans->list.items[next].line;
        }
    }
    uint32_t *order = sort_range(r->list.count, compare_positions, r->list.items);
    for (size_t i = 0; i < r->list.count; i++)
        if (paths[order[i]])
            r->list.items[order[i]].file = intern_file(r, paths[order[i]]);
    free(order);
    free(paths);
}

typedef VEC(struct function_run) run_list;

struct divider {
    struct routine_table *r;
    VEC(struct gprof_routine) list;
    size_t next_symbol;
    uint32_t owner;
    struct binary *b;
    run_list runs; /* by start */
    size_t next_run;
    run_list open;             /* the runs around the present address, the innermost last */
    struct gprof_routine last; /* the line before, even if a symbol took its place */
    const char *last_path;
};

static void copy_symbols_up_to(struct divider *d, uint64_t address) {
    for (; d->next_symbol < d->r->list.count; d->next_symbol++) {
        struct gprof_routine symbol = d->r->list.items[d->next_symbol];
        if (symbol.address > address)
            return;
        /* The last symbol may lie past all code, and gprof then leaves it out of the lines. */
        if (symbol.address == symbol.end && d->next_symbol + 1 == d->r->list.count)
            continue;
        d->owner = symbol.owner = (uint32_t)d->list.count;
        VEC_PUSH(&d->list, symbol);
    }
}

static void add_run(void *context, const struct function_run *run) {
    VEC_PUSH((run_list *)context, *run);
}

/* Without a linkage name, a function goes by the symbol at its entry, if there is one. */
static const char *name_of_run(const struct divider *d, const struct function_run *run) {
    if (run->name_is_symbol)
        return run->name;
    const struct code_range *range = binary_range_at(d->b, run->entry);
    return range && range->start == run->entry && range->symbol ? range->symbol : run->name;
}

/* The innermost function at an address, or NULL. Addresses must ascend. Lowers `*end` to where
 * that may change. */
static const char *function_at(struct divider *d, uint64_t address, uint64_t *end) {
    for (; d->next_run < d->runs.count && d->runs.items[d->next_run].start <= address;
         d->next_run++) {
        struct function_run run = d->runs.items[d->next_run];
        run.name = name_of_run(d, &run);
        VEC_PUSH(&d->open, run);
    }
    while (d->open.count && d->open.items[d->open.count - 1].end <= address)
        d->open.count--;
    if (d->next_run < d->runs.count)
        *end = MIN(*end, d->runs.items[d->next_run].start);
    if (!d->open.count)
        return NULL;
    *end = MIN(*end, d->open.items[d->open.count - 1].end);
    return d->open.items[d->open.count - 1].name;
}

static void add_line(struct divider *d, uint64_t address, const struct line_span *span,
                     const char *name) {
    copy_symbols_up_to(d, address);
    if (!d->list.count)
        return;
    struct gprof_routine *before = &d->list.items[d->list.count - 1];
    if (!name)
        name = d->list.items[d->owner].name;
    str_id file = span->file == d->last_path ? d->last.file : intern_file(d->r, span->file);
    d->last_path = span->file;
    if (d->last.line == span->line && d->last.file.index == file.index &&
        strcmp(d->last.name, name) == 0)
        return;
    d->last = (struct gprof_routine){.address = address,
                                     .end = before->end,
                                     .name = name,
                                     .file = file,
                                     .line = span->line,
                                     .owner = d->owner,
                                     .is_static = before->is_static};
    if (before->address < address && address < before->end) {
        before->end = address;
        VEC_PUSH(&d->list, d->last);
    }
}

static void divide(struct routine_table *r, struct binary *b, const struct line_spans *spans) {
    struct divider d = {.r = r, .b = b};
    binary_walk_functions(b, add_run, &d.runs);
    VEC_SORT_BY_ADDRESS(&d.runs);
    VEC_RESERVE(&d.list, r->list.count + spans->list.count);
    uint64_t address = 0;
    for (size_t i = 0; i < spans->list.count; i++) {
        const struct line_span *span = &spans->list.items[i];
        for (address = MAX(address, span->start); address < span->end;) {
            uint64_t end = span->end;
            add_line(&d, address, span, function_at(&d, address, &end));
            address = end;
        }
    }
    VEC_FREE(&d.runs);
    VEC_FREE(&d.open);
    copy_symbols_up_to(&d, UINT64_MAX);
    free(r->list.items);
    r->list.items = d.list.items;
    r->list.count = d.list.count;
    r->list.capacity = d.list.capacity;
    routines_reindex(r);
}

bool routines_locate(struct routine_table *r, struct binary *b, bool by_line) {
    struct line_spans spans = {0};
    bool has_lines = binary_walk_lines(b, add_row, &spans);
    VEC_SORT_BY_ADDRESS(&spans.list);
    locate_symbols(r, &spans);
    if (by_line)
        divide(r, b, &spans);
    VEC_FREE(&spans.list);
    return has_lines;
}
