/* Source files with the calls of each function, and the executions of each basic block. */
#include "compat/gprof/reports/reports.h"

#include "base/io/output.h"
#include "base/order/sort.h"
#include "base/text.h"
#include "cli/cli.h"
#include "compat/gprof/symspec.h"

#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MARGIN = 16 };

/* The first routine of a source line, with the calls of all of them. */
struct counted_line {
    uint32_t number, routine;
    bool is_shared;
    uint64_t calls;
};

struct source_annotator {
    struct gprof_subject *s;
    struct printout *printout;
    bool is_first_file;
    uint64_t last_count; /* of the block that code without its own count carries on */

    VEC(struct counted_line) lines; /* of the present file, by number */
    uint64_t calls, executable_lines, executed_lines;
};

static FILE *open_regular(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) ? fopen(path, "re") : NULL;
}

static FILE *open_under(struct gprof_subject *s, const char *name) {
    FILE *file = open_regular(name);
    const string_list *lists = &s->settings->source_paths;
    for (size_t i = 0; *name != '/' && i < lists->count; i++) {
        for (const char *at = lists->items[i]; !file && *at; at += *at == ':') {
            int length = (int)strcspn(at, ":");
            file = open_regular(arena_printf(&s->arena, "%.*s/%s", length, at, name));
            at += length;
        }
    }
    return file;
}

static FILE *open_source(struct gprof_subject *s, const char *path) {
    FILE *file = open_under(s, path);
    return file ? file : open_under(s, text_base_name(path));
}

struct counts {
    struct buffer text;
    uint64_t sum, last;
};

static void add_count(struct counts *counts, uint64_t count) {
    buffer_printf(&counts->text, "%s%" PRIu64, counts->text.count ? "," : "", count);
    counts->last = count;
}

static struct counts count_line(struct source_annotator *a, const struct counted_line *line) {
    const struct gprof_routine *routine = &a->s->routines.list.items[line->routine];
    struct block_span blocks = subject_blocks(a->s, line->routine);
    bool fills_in = a->s->settings->annotates_all_lines;
    struct counts counts = {0};
    if (routine->is_function)
        a->last_count = line->calls;
    bool carries_on =
        !blocks.count || line->is_shared || blocks.items[0].address > routine->address;
    if (routine->is_function || (fills_in && carries_on))
        add_count(&counts, counts.sum = a->last_count);
    for (size_t i = 0; i < blocks.count; i++) {
        counts.sum += a->last_count = blocks.items[i].executions;
        if (!fills_in || !counts.text.count || a->last_count != counts.last)
            add_count(&counts, a->last_count);
    }
    return counts;
}

static void print_margin(struct source_annotator *a, const struct counted_line *line,
                         struct printout *printout) {
    struct counts counts = count_line(a, line);
    a->executable_lines++;
    if (counts.text.count) {
        a->executed_lines++;
        bool is_rare = counts.sum < a->s->settings->least_count;
        printout_printf(printout, "%*s -> ", MARGIN - 4,
                        is_rare ? "#####" : buffer_text(&counts.text));
    } else {
        printout_spaces(printout, MARGIN);
    }
    buffer_free(&counts.text);
}

static void print_lines(struct source_annotator *a, FILE *source, struct printout *printout) {
    bool is_terminal = isatty(fileno(printout->stream));
    char *text = NULL;
    size_t capacity = 0, next = 0;
    ssize_t length;
    for (uint32_t number = 1; (length = getline(&text, &capacity, source)) > 0; number++) {
        if (next < a->lines.count && a->lines.items[next].number == number)
            print_margin(a, &a->lines.items[next++], printout);
        else
            printout_spaces(printout, MARGIN);
        if (is_terminal) /* the text must not act on it */
            text_append_printable_lines(&printout->text, text);
        else
            buffer_append(&printout->text, text, (size_t)length);
    }
    free(text);
}

static int compare_calls(const void *context, uint32_t left, uint32_t right) {
    const struct counted_line *lines = context;
    return COMPARE(lines[right].calls, lines[left].calls);
}

static void print_summary(const struct source_annotator *a, struct printout *printout) {
    uint64_t length = a->s->settings->table_length;
    if (length) {
        printout_printf(printout, "\n\nTop %" PRIu64 " Lines:\n\n     Line      Count\n\n", length);
        uint32_t *order = sort_range(a->lines.count, compare_calls, a->lines.items);
        for (size_t i = 0; i < MIN(length, a->lines.count) && a->lines.items[order[i]].calls; i++)
            printout_printf(printout, "%9u %10" PRIu64 "\n", a->lines.items[order[i]].number,
                            a->lines.items[order[i]].calls);
        free(order);
    }
    double lines = (double)a->executable_lines;
    printout_put(printout, "\nExecution Summary:\n\n");
    printout_printf(printout, "%9" PRIu64 "   Executable lines in this file\n",
                    a->executable_lines);
    printout_printf(printout, "%9" PRIu64 "   Lines executed\n", a->executed_lines);
    printout_printf(printout, "%9.2f   Percent of the file executed\n",
                    lines > 0 ? 100 * (double)a->executed_lines / lines : 100);
    printout_printf(printout, "\n%9" PRIu64 "   Total number of line executions\n", a->calls);
    printout_printf(printout, "%9.2f   Average executions per line\n",
                    lines > 0 ? (double)a->calls / lines : 0);
}

static bool write_own_file(struct source_annotator *a, const char *path, FILE *source,
                           struct error *err) {
    struct output out;
    if (!output_open(&out, arena_printf(&a->s->arena, "%s-ann", text_base_name(path)), 0666, err))
        return false;
    struct printout printout = {.stream = out.stream};
    print_lines(a, source, &printout);
    print_summary(a, &printout);
    printout_flush(&printout);
    return output_commit(&out, err);
}

static bool annotate_file(struct source_annotator *a, const char *path, struct error *err) {
    FILE *source = open_source(a->s, path);
    if (!source) {
        cli_warn(arena_printf(&a->s->arena, "Cannot find %s; name its folder with -I.", path));
        return true;
    }
    bool ok = true;
    a->executable_lines = a->executed_lines = 0;
    if (a->s->settings->annotates_into_files) {
        ok = write_own_file(a, path, source, err);
    } else {
        printout_put(a->printout, a->is_first_file ? "" : "\n");
        a->is_first_file = false;
        printout_begin_report(a->printout);
        printout_printf(a->printout, "*** File %s:\n", subject_printable(a->s, path));
        print_lines(a, source, a->printout);
        print_summary(a, a->printout);
    }
    fclose(source);
    return ok;
}

/* gprof lists first the file that it met last. */
static int compare_positions(const void *context, uint32_t left, uint32_t right) {
    const struct gprof_routine *a = (const struct gprof_routine *)context + left;
    const struct gprof_routine *b = (const struct gprof_routine *)context + right;
    int order = COMPARE(b->file.index, a->file.index);
    return order ? order : COMPARE(a->line, b->line);
}

/* Takes the routines of one file from the front of `ids`, and returns how many they are. */
static size_t gather_lines(struct source_annotator *a, const uint32_t *ids, size_t count) {
    const struct gprof_routine *list = a->s->routines.list.items;
    size_t taken = 0;
    a->lines.count = a->calls = 0;
    for (; taken < count && list[ids[taken]].file.index == list[ids[0]].file.index; taken++) {
        uint32_t id = ids[taken];
        if (taken && list[id].line == list[ids[taken - 1]].line)
            a->lines.items[a->lines.count - 1].is_shared = true;
        else
            VEC_PUSH(&a->lines, (struct counted_line){.number = list[id].line, .routine = id});
        a->lines.items[a->lines.count - 1].calls += a->s->graph.nodes[id].calls;
        a->calls += a->s->graph.nodes[id].calls;
    }
    return taken;
}

bool print_annotated_source(struct gprof_subject *s, struct printout *printout, struct error *err) {
    subject_need_positions(s);
    const struct gprof_routine *list = s->routines.list.items;
    bool *is_selected = symspec_select(s, &s->settings->source.selection, false), ok = true;
    VEC(uint32_t) ids = {0};
    for (uint32_t i = 0; i < s->graph.function_count; i++)
        if (is_selected[i] && list[i].file.index && list[i].line)
            VEC_PUSH(&ids, i);
    if (!ids.count)
        cli_warn("No function has a source line to annotate. Compile with -g.");
    sort_ids(ids.items, ids.count, compare_positions, list);
    struct source_annotator a = {.s = s, .printout = printout, .is_first_file = true};
    for (size_t i = 0; ok && i < ids.count;) {
        const char *path = strings_text(&s->routines.files, list[ids.items[i]].file);
        i += gather_lines(&a, ids.items + i, ids.count - i);
        if (a.calls || s->settings->shows_unused)
            ok = annotate_file(&a, path, err);
    }
    VEC_FREE(&a.lines);
    VEC_FREE(&ids);
    free(is_selected);
    return ok;
}
