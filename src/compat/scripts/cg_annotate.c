/* cg_annotate: the choice of layout, and the options and header of the current one. */
#include "base/text.h"
#include "compat/scripts/modern.h"
#include "compat/scripts/scripts.h"

#include <sys/auxv.h>

enum { MAX_THRESHOLD = 20 };

struct cg_annotate_config {
    bool is_diff, annotate, wants_version;
    struct renaming renaming;
    const char *show, *sort;
    struct modern modern;
};

static bool parse_no(const struct option_spec *spec, const char *text, void *field,
                     struct error *err) {
    (void)text;
    return parse_yes_no(spec, "no", field, err);
}

static bool parse_threshold(const struct option_spec *spec, const char *text, void *field,
                            struct error *err) {
    if (parse_percent(spec, text, field, err) && *(double *)field <= MAX_THRESHOLD)
        return true;
    error_set_cause(err, "'%s' is not a value for --threshold", text);
    return error_set_remedy(err, "give a percentage from 0 to %d", MAX_THRESHOLD);
}

static const struct option_spec options[] = {
    {.name = "diff",
     .help = "Show the second of two profiles less the first",
     .parse = parse_flag,
     .offset = offsetof(struct cg_annotate_config, is_diff)},
    RENAMING_OPTIONS(struct cg_annotate_config),
    {.name = "show",
     .arg = "A,B,C",
     .help = "Show only these events",
     .parse = parse_text,
     .offset = offsetof(struct cg_annotate_config, show)},
    {.name = "sort",
     .arg = "A,B,C",
     .help = "Sort by these events",
     .parse = parse_text,
     .offset = offsetof(struct cg_annotate_config, sort)},
    {.name = "threshold",
     .arg = "PERCENT",
     .default_text = "0.1",
     .help = "List files and functions with at least this share",
     .parse = parse_threshold,
     .offset = offsetof(struct cg_annotate_config, modern.threshold)},
    {.name = "show-percs",
     .arg = "yes|no",
     .arg_is_optional = true,
     .default_text = "yes",
     .help = "Show a percentage beside each count",
     .parse = parse_yes_no,
     .offset = offsetof(struct cg_annotate_config, modern.show_percs)},
    {.name = "no-show-percs",
     .help = "Show counts alone",
     .parse = parse_no,
     .offset = offsetof(struct cg_annotate_config, modern.show_percs)},
    {.name = "annotate",
     .help = "Annotate the listed source files",
     .parse = parse_flag,
     .offset = offsetof(struct cg_annotate_config, annotate)},
    {.name = "no-annotate",
     .help = "Leave the source files out",
     .parse = parse_no,
     .offset = offsetof(struct cg_annotate_config, annotate)},
    {.name = "auto",
     .arg = "yes|no",
     .default_text = "yes",
     .help = "The same as --annotate or --no-annotate",
     .parse = parse_yes_no,
     .offset = offsetof(struct cg_annotate_config, annotate)},
    {.name = "context",
     .arg = "N",
     .default_text = "8",
     .help = "Show N lines around each annotated line",
     .parse = parse_count,
     .offset = offsetof(struct cg_annotate_config, modern.context)},
    VERSION_OPTION(struct cg_annotate_config, 0),
};

/* A script knows the path that it was found at; a program has to ask the kernel. */
static void print_invocation(int argc, char **argv) {
    const char *path = (const char *)getauxval(AT_EXECFN); /* NOLINT(performance-no-int-to-ptr) */
    bool is_link = path && strcmp(text_base_name(path), text_base_name(argv[0])) == 0;
    layout_format("Invocation:       %s", is_link ? path : argv[0]);
    for (int i = 1; i < argc; i++)
        layout_format(" %s", argv[i]);
    putchar('\n');
}

static void print_inputs(const struct sheet *sheet) {
    const struct sheet_input *inputs = sheet->inputs.items;
    size_t count = sheet->inputs.count;
    bool same_descriptions = true;
    for (size_t i = 1; i < count; i++) {
        same_descriptions &= strcmp(inputs[i].description, inputs[0].description) == 0;
    }
    if (same_descriptions)
        layout_text(inputs[0].description);
    for (size_t i = 0; !same_descriptions && i < count; i++)
        layout_format("Description %zu:\n%s", i + 1, inputs[i].description);
    if (count == 1)
        layout_format("Command:          %s\n", inputs[0].command);
    for (size_t i = 0; count > 1 && i < count; i++) {
        int width = printf("Command %zu:", i + 1);
        printf("%*s", MAX(18 - width, 1), "");
        if (i && strcmp(inputs[i].command, inputs[i - 1].command) == 0)
            printf("(same as Command %zu)\n", i);
        else
            layout_format("%s\n", inputs[i].command);
    }
}

/* As Python prints a float. */
static void print_threshold(double value) {
    char text[32];
    for (int digits = 2; digits <= 17; digits++) {
        snprintf(text, sizeof text, "%.*g", digits, value);
        if (strtod(text, NULL) == value)
            break;
    }
    printf("Threshold:        %s%s%%\n", text, strpbrk(text, ".e") ? "" : ".0");
}

static void print_report(const struct cg_annotate_config *config, int argc, char **argv) {
    const struct modern *m = &config->modern;
    layout_heading("-- Metadata");
    print_invocation(argc, argv);
    print_inputs(m->sheet);
    layout_event_settings(m->sheet, &m->shown, &m->sorted);
    print_threshold(m->threshold);
    printf("Annotation:       %s\n\n", config->annotate ? "on" : "off");
    name_list files = modern_print_tables(m);
    if (config->annotate)
        modern_print_sources(m, &files);
    VEC_FREE(&files);
}

static int run(struct cg_annotate_config *config, const string_list *paths, int argc, char **argv) {
    if (config->wants_version)
        return script_print_version(&cg_annotate_command);
    if (config->is_diff && paths->count != 2)
        return script_refuse_operands(&cg_annotate_command, "exactly two profiles for --diff");
    if (!paths->count)
        return script_refuse_operands(&cg_annotate_command, "a profile");
    struct sheet sheet;
    sheet_init(&sheet);
    struct modern *m = &config->modern;
    m->sheet = &sheet;
    struct error err;
    bool ok = sheet_load_all(&sheet, paths, config->is_diff, &config->renaming, &err) &&
              event_list_parse(&m->shown, &sheet, "show", config->show, false, &err) &&
              event_list_parse(&m->sorted, &sheet, "sort", config->sort, false, &err);
    if (ok)
        print_report(config, argc, argv);
    sheet_free(&sheet);
    m->sheet = NULL;
    return ok ? 0 : cli_fail(&err, EXIT_SCRIPT_FAILED);
}

static int cg_annotate_main(int argc, char **argv) {
    const char *layout = getenv("ARCPROF_CG_LAYOUT");
    if (layout && strcmp(layout, "old") == 0)
        return cg_annotate_old_main(argc, argv);
    if (layout && *layout && strcmp(layout, "new") != 0) {
        struct error err;
        error_set_cause(&err, "'%s' is not a value for ARCPROF_CG_LAYOUT", layout);
        error_set_remedy(&err, "give old (up to Valgrind 3.20) or new");
        return cli_fail(&err, EXIT_SCRIPT_USAGE);
    }
    struct cg_annotate_config config = {0};
    string_list paths = {0};
    int status;
    if (cli_parse(&cg_annotate_command, argc, argv, &config, &paths, EXIT_SCRIPT_USAGE, &status))
        status = run(&config, &paths, argc, argv);
    VEC_FREE(&paths);
    renaming_free(&config.renaming);
    return status;
}

const struct command cg_annotate_command = {
    .name = "cg_annotate",
    .link_name = "cg_annotate",
    .operands = "PROFILE...",
    .summary = "Print profiles as Valgrind's cg_annotate does",
    .details = "The profiles are summed, and may be in any format that arcprof reads.\n"
               "ARCPROF_CG_LAYOUT=old gives the layout and the options of Valgrind 3.20 and\n"
               "earlier.",
    .options = options,
    .option_count = COUNT_OF(options),
    .accepts_prefixes = true,
    .main = cg_annotate_main,
};
