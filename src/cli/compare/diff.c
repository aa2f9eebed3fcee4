/* arcprof diff */
#include "cli/compare/suite.h"
#include "cli/folders.h"

struct limits {
    VEC(struct limit) list;
    struct arena names;
};

struct diff_config {
    struct reading_config reading;
    bool by_self, per_call;
    struct limits limits;
};

static bool parse_limit(const struct option_spec *spec, const char *text, void *field,
                        struct error *err) {
    struct limits *limits = field;
    const char *equals = strrchr(text, '=');
    struct limit limit = {0};
    if (!parse_percent(spec, equals ? equals + 1 : text, &limit.percent, err))
        return error_set_remedy(
            err, "give a percentage such as 1%%, or NAME=1%% for one function or event");
    if (equals)
        limit.name = arena_strndup(&limits->names, text, (size_t)(equals - text));
    VEC_PUSH(&limits->list, limit);
    return true;
}

static const struct option_spec diff_options[] = {
    {.name = "fail-above",
     .arg = "[NAME=]PERCENT",
     .help = "Exit 1 if the total, or this function or event, grew by more",
     .parse = parse_limit,
     .offset = offsetof(struct diff_config, limits)},
    READING_OPTION(struct diff_config, functions, parse_list, "function", 'f', "NAME",
                   .help = "List this function, and apply a limit without a name to it"),
    {.name = "per-call",
     .help = "Compare and limit the cost of one call, however many there were",
     .parse = parse_flag,
     .offset = offsetof(struct diff_config, per_call)},
    {.name = "self",
     .help = "List library functions too, each with its own cost",
     .parse = parse_flag,
     .offset = offsetof(struct diff_config, by_self)},
    {.name = "old-exe",
     .arg = "PROGRAM",
     .help = "The program that wrote OLD, if that is a gmon.out",
     .parse = parse_text,
     .offset = offsetof(struct diff_config, reading.old_executable)},
    READING_OPTIONS(struct diff_config),
};

static void write_functions(struct change_report *changes, const void *state) {
    (void)state;
    if (changes->page->format != FORMAT_JSON)
        changes_functions(changes);
}

static int run(const struct reading_config *reading, const string_list *files) {
    const struct diff_config *config = (const void *)reading;
    struct error err;
    if (files->count > 2) {
        error_set_cause(&err, "diff compares two profiles, and %zu were given", files->count);
        error_set_remedy(&err, "sum each side first with 'arcprof merge'");
        return cli_fail(&err, EXIT_ERROR);
    }
    if (config->per_call && reading->focus.count) {
        error_set_cause(&err, "--per-call takes whole calls, and --focus keeps parts of them");
        error_set_remedy(&err, "name the function with --function");
        return cli_fail(&err, EXIT_ERROR);
    }
    struct comparing_config comparing = {reading,
                                         config->by_self,
                                         config->limits.list.items,
                                         config->limits.list.count,
                                         config->per_call,
                                         .explains_limits = true,
                                         .write = write_functions};
    const char *paths[SIDES] = {files->count ? files->items[0] : DEFAULT_PROFILE ".old",
                                files->count == 2 ? files->items[1] : DEFAULT_PROFILE};
    return is_folder(paths[OLD]) || is_folder(paths[NEW])
               ? suite_run(comparing, paths)
               : comparing_run(&comparing, paths[OLD], paths[NEW]);
}

static int diff_main(int argc, char **argv) {
    struct diff_config config = {.reading.address_limit =
                                     &(struct address_limit){.keeps_inlining = true}};
    int status = reading_main(&diff_command, argc, argv, &config.reading, run);
    VEC_FREE(&config.limits.list);
    arena_free(&config.limits.names);

    return status;
}

const struct command diff_command = {
    .name = "diff",
    .operands = "[OLD [NEW] | OLD_FOLDER NEW_FOLDER]",
    .summary = "Say what changed between two profiles or suites, and why",
    .details =
        "OLD and NEW are profiles in any format that share an event; the defaults "
        "are " DEFAULT_PROFILE ".old and " DEFAULT_PROFILE
        ". 'arcprof annotate --diff OLD' shows the change by line.\n\n"
        "Two folders are suites of benchmarks, which are paired by name. NAME.1.arc, NAME.2.arc, "
        "... are runs of one benchmark, and a rise within their spread passes.\n\n"
        "--per-call is for a benchmark that chooses how often it runs. Unless functions are named, "
        "it takes the outermost ones that are called repeatedly.\n\n"
        "--fail-above may repeat. NAME is an event, for its total, or a function, for its "
        "inclusive cost; * and ? are wildcards. The exit status is 1 if a limit was passed, "
        "and 2 for an error.",
    .options = diff_options,
    .option_count = COUNT_OF(diff_options),
    .main = diff_main,
};
