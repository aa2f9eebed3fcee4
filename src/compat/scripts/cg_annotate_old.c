/* cg_annotate as it was up to Valgrind 3.20, whose layout scripts such as SQLite's parse. */
#include "compat/scripts/classic.h"
#include "compat/scripts/scripts.h"

#include <math.h>

struct cg_annotate_old_config {
    struct classic_options classic; /* first, for CLASSIC_OPTIONS */
    bool wants_version;
};

static const struct option_spec options[] = {
    CLASSIC_OPTIONS(struct classic_options, "0.1", "List functions with at least this share"),
    VERSION_OPTION(struct cg_annotate_old_config, 0),
};

static const struct command old_command = {
    .name = "cg_annotate",
    .operands = "PROFILE [SOURCE...]",
    .summary = "Print a profile as cg_annotate did up to Valgrind 3.20",
    .details = "This layout was chosen by ARCPROF_CG_LAYOUT=old.",
    .options = options,
    .option_count = COUNT_OF(options),
};

static bool passes_a_threshold(const struct classic *c, const int64_t *costs) {
    for (size_t i = 0; i < c->sorted.count; i++) {
        size_t event = c->sorted.events[i];
        double total = (double)c->totals[event];
        if ((total ? fabs((double)costs[event] * 100 / total) : 0) >= c->thresholds[i])
            return true;
    }
    return false;
}

static void print_report(struct classic *c) {
    const struct sheet_input *input = &c->sheet->inputs.items[0];
    layout_rule();
    layout_format("%sCommand:          %s\nData file:        %s\n", input->description,
                  input->command, input->path);
    classic_print_settings_and_totals(c, "");
    struct widths widths;
    row_list rows = classic_begin_table(c, &widths);
    for (size_t i = 0; i < rows.count; i++) {
        const int64_t *costs = classic_row_costs(c, rows.items[i]);
        if (!passes_a_threshold(c, costs))
            break;
        classic_print_costs(c, &widths, costs);
        putchar(' ');
        classic_print_row_name(c, rows.items[i]);
        putchar('\n');
        VEC_PUSH(&c->files, sheet_row(c->sheet, rows.items[i])->file);
    }
    putchar('\n');
    VEC_FREE(&rows);
    classic_print_sources(c);
}

static int run(const struct cg_annotate_old_config *config, const string_list *operands) {
    if (!operands->count)
        return script_refuse_operands(&old_command, "a profile");
    struct sheet sheet;
    sheet_init(&sheet);
    struct classic c = {&config->classic, &sheet, .user_files = operands->items + 1,
                        .user_file_count = operands->count - 1, .totals = sheet.totals};
    struct error err;
    bool ok = sheet_load_all(&sheet, &(string_list){.items = operands->items, .count = 1}, false,
                             &(struct renaming){0}, &err) &&
              classic_prepare(&c, 20, "100", &err);
    if (ok)
        print_report(&c);
    classic_free(&c);
    sheet_free(&sheet);
    return ok ? 0 : cli_fail(&err, EXIT_ERROR);
}

int cg_annotate_old_main(int argc, char **argv) {
    struct cg_annotate_old_config config = {0};
    string_list operands = {0};
    int status;
    if (cli_parse(&old_command, argc, argv, &config, &operands, EXIT_ERROR, &status))
        status =
            config.wants_version ? script_print_version(&old_command) : run(&config, &operands);
    VEC_FREE(&operands);
    VEC_FREE(&config.classic.includes);
    return status;
}
