/* BSD gprof's command line: one letter to an argument, with its values in the next ones. */
#include "cli/cli.h"
#include "compat/gprof/binutils.h"
#include "compat/gprof/settings.h"

#include <stddef.h>

static bool parse_largest_cycle(const struct option_spec *spec, const char *text, void *field,
                                struct error *err) {
    if (parse_count(spec, text, field, err) && *(uint64_t *)field > 0)
        return true;
    error_set_cause(err, "'%s' is not a value for -C", text);
    return error_set_remedy(err, "give the most members that a cycle may keep, 1 or more");
}

static bool refuse_kernel(const struct option_spec *spec, const char *text, void *field,
                          struct error *err) {
    (void)spec, (void)text, (void)field;
    error_set_cause(err, "-K needs a running BSD kernel to take the symbols from");
    return error_set_remedy(err, "name the kernel's ELF file as the program, and leave out -K");
}

static bool ignore_trace(const struct option_spec *spec, const char *text, void *field,
                         struct error *err) {
    (void)spec, (void)text, (void)field, (void)err;
    cli_warn(GPROF_NO_TRACE);
    return true;
}

#define FIELD(member) .offset = offsetof(struct gprof_settings, member)
#define FLAG(member) .parse = parse_flag, FIELD(member)

static const struct option_spec options[] = {
    {NULL, 'a', .help = "Charge static functions to the symbol before them",
     FLAG(rules.drops_statics)},
    {NULL, 'b', .help = "Leave out the explanations", FLAG(brief)},
    {NULL, 'C', .arg = "N", .help = "Cut arcs until no cycle has more than N members",
     .parse = parse_largest_cycle, FIELD(largest_cycle)},
    {NULL, 'd', .arg = "N", .help = "Accepted; there is no trace to print", .parse = ignore_trace},
    {NULL, 'e', .arg = "NAME", .help = "Hide the function's entry in the graph",
     .parse = parse_list, FIELD(graph.selection.excluded)},
    {NULL, 'E', .arg = "NAME", .help = "As -e, and leave its time out of the graph",
     .parse = gprof_parse_timed_choice},
    {NULL, 'f', .arg = "NAME", .help = "Print the graph only below the function",
     .parse = parse_list, FIELD(graph.selection.included)},
    {NULL, 'F', .arg = "NAME", .help = "As -f, and count only that time in the graph",
     .parse = gprof_parse_timed_choice},
    {NULL, 'k', .arg = "FROM TO", .help = "Drop the arcs from every FROM to every TO",
     .parse = parse_list, FIELD(dropped_arcs.callers)},
    {NULL, 'K', .help = "Take the symbols of the running kernel; needs BSD",
     .parse = refuse_kernel},
    {NULL, 'l', .help = "Leave out the call graph", FLAG(graph.is_refused)},
    {NULL, 'L', .help = "Leave out the flat profile", FLAG(flat.is_refused)},
    {NULL, 's', .help = "Also write the sum of the profiles to gmon.sum", FLAG(writes_sum)},
    {NULL, 'u', .help = "Charge symbols with a dot to the symbol before them",
     FLAG(rules.drops_dotted)},
    {NULL, 'z', .help = "List functions without calls or time too", FLAG(shows_unused)},
};

static const struct option_spec *find_option(char letter) {
    for (size_t i = 0; i < COUNT_OF(options); i++)
        if (options[i].letter == letter)
            return &options[i];
    return NULL;
}

static void warn_ignored(const char *word, const char *part) {
    char *sentence = xasprintf(
        "'%s' in %s is ignored: BSD's gprof takes one known letter to an argument.", part, word);
    cli_warn(sentence);
    free(sentence);
}

/* Takes the option at argv[*next] and its values. */
static bool parse_option(int argc, char **argv, int *next, struct gprof_settings *settings,
                         struct error *err) {
    const char *word = argv[(*next)++];
    const struct option_spec *spec = find_option(word[1]);
    if (!spec || word[2])
        warn_ignored(word, word + (spec ? 2 : 1));
    if (!spec)
        return true;
    int value_count = !spec->arg ? 0 : strchr(spec->arg, ' ') ? 2 : 1;
    if (argc - *next < value_count) {
        error_set_cause(err, "-%c needs a value (%s)", spec->letter, spec->arg);
        return error_set_remedy(err, "see 'arcprof bsd-gprof --help'");
    }
    const char *value = value_count ? argv[(*next)++] : NULL;
    if (value_count == 2)
        VEC_PUSH(&settings->dropped_arcs.callees, argv[(*next)++]);
    return spec->parse(spec, value, (char *)settings + spec->offset, err);
}

static enum parse_result parse_arguments(int argc, char **argv, struct gprof_settings *settings,
                                         string_list *operands, struct error *err) {
    for (int next = 1; next < argc;) {
        const char *word = argv[next];
        if (strcmp(word, "--help") == 0)
            return PARSE_HELP;
        if (word[0] != '-' || !word[1])
            VEC_PUSH(operands, argv[next++]);
        else if (!parse_option(argc, argv, &next, settings, err))
            return PARSE_ERROR;
    }
    return PARSE_OK;
}

static int bsd_main(int argc, char **argv) {
    struct gprof_settings settings = {.is_bsd = true, .traditional = true, .rules.is_bsd = true};
    string_list operands = {0};
    struct error err;
    int status = 0;
    binutils_find_style("auto", &settings.demangling); /* for profiles that are no gmon.out */
    enum parse_result result = parse_arguments(argc, argv, &settings, &operands, &err);
    if (result == PARSE_HELP)
        options_print_help(&bsd_gprof_command, stdout);
    else
        status = result == PARSE_OK ? gprof_run(&settings, &operands) : cli_fail(&err, EXIT_ERROR);
    gprof_settings_free(&settings);
    VEC_FREE(&operands);
    return status;
}

const struct command bsd_gprof_command = {
    .name = "bsd-gprof",
    .operands = "[PROGRAM [PROFILE...]]",
    .summary = "Report on gmon.out files as BSD's gprof does",
    .details = "PROGRAM is a.out unless it is named; PROFILE is PROGRAM.gmon, or else gmon.out.\n"
               "Write each option as an argument of its own. Names are exact symbols.",
    .options = options,
    .option_count = COUNT_OF(options),
    .link_name = "bsd-gprof",
    .main = bsd_main,
};
