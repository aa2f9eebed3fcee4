/* cg_diff and cg_merge, which write a sheet as a Cachegrind file. */
#include "base/io/output.h"
#include "compat/scripts/scripts.h"
#include "compat/scripts/sheet.h"

#include <inttypes.h>

struct cg_combine_config {
    struct renaming renaming;
    const char *output;
    bool wants_version;
};

static const struct option_spec diff_options[] = {
    RENAMING_OPTIONS(struct cg_combine_config),
    VERSION_OPTION(struct cg_combine_config, 'v'),
};

static const struct option_spec merge_options[] = {
    {.letter = 'o',
     .arg = "FILE",
     .default_text = "-",
     .help = "Write the sum to FILE",
     .parse = parse_text,
     .offset = offsetof(struct cg_combine_config, output)},
    VERSION_OPTION(struct cg_combine_config, 0),
};

/* A newline in a name would end its line. */
static void write_line(FILE *out, const char *key, const char *text) {
    for (fputs(key, out); *text; text++)
        putc(*text == '\n' ? ' ' : *text, out);
    putc('\n', out);
}

static void write_events(FILE *out, const struct sheet *sheet) {
    fputs("events:", out);
    for (size_t i = 0; i < sheet->recorded_count; i++)
        fprintf(out, " %s", sheet->events[i]);
    putc('\n', out);
}

static void write_costs(FILE *out, const struct sheet *sheet, const int64_t *costs) {
    for (size_t i = 0; i < sheet->recorded_count; i++)
        fprintf(out, " %" PRId64, costs[i]);
    putc('\n', out);
}

static int compare_rows(const void *left, const void *right, void *sheet) {
    return sheet_compare_names(sheet, *(const uint32_t *)left, *(const uint32_t *)right);
}

static void write_difference(FILE *out, struct sheet *sheet) {
    const struct sheet_input *inputs = sheet->inputs.items;
    struct arena *arena = &sheet->strings.arena;
    write_line(out, "desc: Files compared:   ",
               arena_printf(arena, "%s; %s", inputs[0].path, inputs[1].path));
    write_line(out, "cmd: ", arena_printf(arena, "%s; %s", inputs[0].command, inputs[1].command));
    write_events(out, sheet);
    uint32_t *rows = arena_alloc(arena, sheet->rows.count + 1, sizeof *rows);
    for (uint32_t row = 0; row < sheet->rows.count; row++)
        rows[row] = row;
    qsort_r(rows, sheet->rows.count, sizeof *rows, compare_rows, sheet);
    for (size_t i = 0; i < sheet->rows.count; i++) {
        write_line(out, "fl=", sheet_text(sheet, sheet_row(sheet, rows[i])->file));
        write_line(out, "fn=", sheet_text(sheet, sheet_row(sheet, rows[i])->function));
        putc('0', out);
        write_costs(out, sheet, table_values(&sheet->rows, rows[i]));
    }
}

static void write_row_lines(FILE *out, const struct sheet *sheet, const struct buckets *by_row,
                            uint32_t row) {
    struct table lines = table_make(sizeof(uint32_t), sheet->event_count);
    for (size_t i = 0; i < buckets_size(by_row, row); i++) {
        uint32_t entry = buckets_items(by_row, row)[i];
        const struct line_key *key = table_key(&sheet->lines, entry);
        uint32_t line = table_intern(&lines, &key->line);
        costs_add(table_values(&lines, line), table_values(&sheet->lines, entry), lines.width);
    }
    for (size_t i = 0; i < lines.count; i++) {
        fprintf(out, "%" PRIu32, line_number_at(&lines, i));
        write_costs(out, sheet, table_values(&lines, i));
    }
    table_free(&lines);
}

/* Files, functions and lines come in the order in which the inputs first name them. */
static void write_sum(FILE *out, struct sheet *sheet) {
    const struct sheet_input *first = &sheet->inputs.items[0];
    for (const char *line = first->description; *line; line = strchr(line, '\n') + 1)
        fprintf(out, "desc: %.*s\n", (int)strcspn(line, "\n"), line);
    write_line(out, "cmd: ", first->command);
    write_events(out, sheet);
    struct buckets by_file =
        buckets_of_table(&sheet->strings.arena, &sheet->rows, offsetof(struct row_key, file),
                         sheet->strings.texts.count);
    struct buckets by_row = buckets_of_table(&sheet->strings.arena, &sheet->lines,
                                             offsetof(struct line_key, row), sheet->rows.count);
    for (size_t i = 0; i < sheet->origins.count; i++) {
        str_id file = ((const struct origin_key *)table_key(&sheet->origins, i))->file;
        write_line(out, "fl=", sheet_text(sheet, file));
        for (size_t r = 0; r < buckets_size(&by_file, file.index); r++) {
            uint32_t row = buckets_items(&by_file, file.index)[r];
            write_line(out, "fn=", sheet_text(sheet, sheet_row(sheet, row)->function));
            write_row_lines(out, sheet, &by_row, row);
        }
    }
}

static int combine(const struct cg_combine_config *config, const string_list *paths, bool is_diff) {
    struct sheet sheet;
    sheet_init(&sheet);
    struct output out;
    struct error err;
    bool ok = sheet_load_all(&sheet, paths, is_diff, &config->renaming, &err) &&
              output_open(&out, is_diff ? "-" : config->output, 0666, &err);
    if (ok) {
        (is_diff ? write_difference : write_sum)(out.stream, &sheet);
        fputs("summary:", out.stream);
        write_costs(out.stream, &sheet, sheet.totals);
        ok = output_commit(&out, &err);
    }
    sheet_free(&sheet);
    return ok ? 0 : cli_fail(&err, EXIT_SCRIPT_FAILED);
}

static int run(const struct command *command, int argc, char **argv) {
    bool is_diff = command == &cg_diff_command;
    struct cg_combine_config config = {0};
    string_list paths = {0};
    int status;
    if (cli_parse(command, argc, argv, &config, &paths, EXIT_SCRIPT_USAGE, &status)) {
        if (config.wants_version)
            status = script_print_version(command);
        else if (is_diff ? paths.count != 2 : !paths.count)
            status = script_refuse_operands(command, is_diff ? "two profiles" : "a profile");
        else
            status = combine(&config, &paths, is_diff);
    }
    VEC_FREE(&paths);
    renaming_free(&config.renaming);
    return status;
}

static int cg_diff_main(int argc, char **argv) {
    return run(&cg_diff_command, argc, argv);
}

static int cg_merge_main(int argc, char **argv) {
    return run(&cg_merge_command, argc, argv);
}

const struct command cg_diff_command = {
    .name = "cg_diff",
    .link_name = "cg_diff",
    .operands = "OLD NEW",
    .summary = "Write one profile less another, as Valgrind's cg_diff does",
    .details = "The result is a Cachegrind file for cg_annotate. 'arcprof diff' says more.",
    .options = diff_options,
    .option_count = COUNT_OF(diff_options),
    .accepts_prefixes = true,
    .main = cg_diff_main,
};

const struct command cg_merge_command = {
    .name = "cg_merge",
    .link_name = "cg_merge",
    .operands = "PROFILE...",
    .summary = "Add profiles line by line, as Valgrind's cg_merge does",
    .details = "The result is a Cachegrind file, without calls. 'arcprof merge' keeps them.",
    .options = merge_options,
    .option_count = COUNT_OF(merge_options),
    .main = cg_merge_main,
};
