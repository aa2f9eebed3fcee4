/* GNU gprof's command line. */
#include "cli/cli.h"
#include "compat/gprof/binutils.h"
#include "compat/gprof/settings.h"

#include <stddef.h>

struct gnu_config {
    struct gprof_settings settings; /* first, so that an offset of 0 gives a parser all of it */
    bool prints_version, asks_for_trace;
};

static bool ask(const struct option_spec *spec, const char *text, void *field, struct error *err) {
    struct report_request *request = field;
    request->is_asked = true;
    return !text || parse_list(spec, text, &request->selection.included, err);
}

/* With a symspec, this asks for the report without those symbols. */
static bool refuse(const struct option_spec *spec, const char *text, void *field,
                   struct error *err) {
    struct report_request *request = field;
    request->is_asked = text != NULL;
    request->is_refused = true;
    return !text || parse_list(spec, text, &request->selection.excluded, err);
}

static bool choose_graph(const struct option_spec *spec, const char *text, void *field,
                         struct error *err) {
    struct gprof_settings *settings = field;
    bool includes = spec->letter == 'q';
    if (!text || !strchr(text, '/'))
        return (includes ? ask : refuse)(spec, text, &settings->graph, err);
    settings->graph.is_asked = true;
    return parse_list(spec, text, includes ? &settings->arcs.included : &settings->arcs.excluded,
                      err);
}

static bool parse_layout(const struct option_spec *spec, const char *text, void *field,
                         struct error *err) {
    static const char letters[] = {
        [GMON_ANY] = 'a', [GMON_GNU] = 'm', [GMON_BSD44] = '4', [GMON_OLD_BSD] = 'b'};
    const char *found = memchr(letters, *text, sizeof letters);
    if (found) {
        *(enum gmon_layout *)field = (enum gmon_layout)(found - letters);
        return true;
    }
    error_set_cause(err,
                    *text == 'p' ? "the file format '%s' is not supported"
                                 : "the file format '%s' is unknown",
                    text);
    return error_set_remedy(err, "give %s", spec->arg);
}

static bool parse_style(const struct option_spec *spec, const char *text, void *field,
                        struct error *err) {
    if (binutils_find_style(!spec->arg ? "none" : text ? text : "auto", field))
        return true;
    error_set_cause(err, "the demangling style '%s' is unknown", text);
    return error_set_remedy(err, "give auto, gnu-v3, rust, dlang, gnat, java or none");
}

#define FIELD(member) .offset = offsetof(struct gnu_config, settings.member)
#define FLAG(member) .parse = parse_flag, FIELD(member)
#define SYMSPEC .arg = "SYMSPEC", .arg_is_optional = true

static const struct option_spec options[] = {
    {"flat-profile", 'p', SYMSPEC, .help = "Print the flat profile", .parse = ask, FIELD(flat)},
    {"no-flat-profile", 'P', SYMSPEC, .help = "Leave out the flat profile, or these symbols",
     .parse = refuse, FIELD(flat)},
    {"graph", 'q', SYMSPEC,
     .help = "Print the call graph, below these symbols or of the arcs FROM/TO",
     .parse = choose_graph},
    {"no-graph", 'Q', SYMSPEC, .help = "Leave out the call graph, or these symbols or arcs",
     .parse = choose_graph},
    {NULL, 'B', .help = "Print the call graph", .parse = ask, FIELD(graph)},
    {"annotated-source", 'A', SYMSPEC, .help = "Print the source with call counts", .parse = ask,
     FIELD(source)},
    {"no-annotated-source", 'J', SYMSPEC, .help = "Leave out the source, or these symbols' counts",
     .parse = refuse, FIELD(source)},
    {"exec-counts", 'C', SYMSPEC, .help = "Print execution counts", .parse = ask, FIELD(counts)},
    {"no-exec-counts", 'Z', SYMSPEC, .help = "Leave out execution counts, or these symbols'",
     .parse = refuse, FIELD(counts)},
    {"file-info", 'i', .help = "Count the records of each profile", FLAG(prints_file_info)},
    {"sum", 's', .help = "Write the sum of the profiles to gmon.sum", FLAG(writes_sum)},
    {"function-ordering", 'r', .help = "Suggest a link order for functions",
     FLAG(orders_functions)},
    {"file-ordering", 'R', .arg = "MAP",
     .help = "Suggest a link order for the object files in nm's MAP", .parse = parse_text,
     FIELD(object_map)},

    {"brief", 'b', .help = "Leave out the explanations", FLAG(brief)},
    {"traditional", 'T', .help = "Print in BSD's layout", FLAG(traditional)},
    {"display-unused-functions", 'z', .help = "List functions without calls or time too",
     FLAG(shows_unused)},
    {"width", 'w', .arg = "N", .default_text = "80", .help = "Width of the index",
     .parse = parse_count, FIELD(index_width)},
    {"print-path", 'L', .help = "Print whole paths of source files", FLAG(shows_paths)},
    {"inline-file-names", .help = "Print the file and line after each name",
     FLAG(shows_file_names)},
    {"demangle", .arg = "STYLE", .arg_is_optional = true, .default_text = "auto",
     .help = "Print readable C++ and Rust names", .parse = parse_style, FIELD(demangling)},
    {"no-demangle", .help = "Print symbols as they are", .parse = parse_style, FIELD(demangling)},

    {"directory-path", 'I', .arg = "DIRS",
     .help = "Look for source files here too, as in GPROF_PATH", .parse = parse_list,
     FIELD(source_paths)},
    {"all-lines", 'x', .help = "Repeat a basic block's count on all of its lines",
     FLAG(annotates_all_lines)},
    {"separate-files", 'y', .help = "Write the annotated source of FILE to FILE-ann",
     FLAG(annotates_into_files)},
    {"table-length", 't', .arg = "N", .default_text = "10",
     .help = "List each file's N busiest lines", .parse = parse_count, FIELD(table_length)},
    {"min-count", 'm', .arg = "N", .default_text = "1",
     .help = "Mark lines that ran fewer than N times", .parse = parse_count, FIELD(least_count)},

    {"no-static", 'a', .help = "Charge static functions to the symbol before them",
     FLAG(rules.drops_statics)},
    {"static-call-graph", 'c', .help = "Add calls that are in the code but were never made",
     FLAG(finds_static_calls)},
    {"ignore-non-functions", 'D', .help = "Ignore local symbols that are not functions",
     FLAG(rules.drops_non_functions)},
    {"line", 'l', .help = "Profile line by line", FLAG(by_line)},
    {NULL, 'k', .arg = "FROM/TO", .help = "Drop the arcs between two symspecs", .parse = parse_list,
     FIELD(arcs.excluded)},
    {"time", 'n', .arg = "SYMSPEC", .help = "Propagate only the time of these symbols and below",
     .parse = parse_list, FIELD(time.included)},
    {"no-time", 'N', .arg = "SYMSPEC", .help = "Do not propagate the time of these symbols",
     .parse = parse_list, FIELD(time.excluded)},
    {NULL, 'e', .arg = "SYMSPEC", .help = "Hide these symbols' entries in the graph",
     .parse = parse_list, FIELD(graph.selection.excluded)},
    {NULL, 'E', .arg = "SYMSPEC", .help = "Both -e and -N", .parse = gprof_parse_timed_choice},
    {NULL, 'f', .arg = "SYMSPEC", .help = "Print the graph only below these symbols",
     .parse = parse_list, FIELD(graph.selection.included)},
    {NULL, 'F', .arg = "SYMSPEC", .help = "Both -f and -n", .parse = gprof_parse_timed_choice},
    {"external-symbol-table", 'S', .arg = "FILE", .help = "Take the symbols from the output of nm",
     .parse = parse_text, FIELD(symbol_listing)},
    {"file-format", 'O', .arg = "auto|magic|bsd|4.4bsd",
     .help = "Layout of the profiles and of gmon.sum", .parse = parse_layout, FIELD(layout)},
    {"event", .arg = "NAME", .help = "The event to show from a profile that is no gmon.out",
     .parse = parse_text, FIELD(event)},
    {"debug", 'd', .arg = "N", .arg_is_optional = true,
     .help = "Accepted; there is no trace to print", .parse = parse_flag,
     .offset = offsetof(struct gnu_config, asks_for_trace)},
    {"version", 'v', .help = "Print the version", .parse = parse_flag,
     .offset = offsetof(struct gnu_config, prints_version)},
};

static int run_parsed(struct gnu_config *config, const string_list *operands) {
    struct gprof_settings *settings = &config->settings;
    if (config->prints_version) {
        /* Scripts look for the first two words, and take the last as the level of features. */
        puts("GNU gprof (replaced by arcprof " ARCPROF_VERSION ") 2.40");
        return 0;
    }
    if (settings->orders_functions && settings->object_map) {
        struct error err;
        error_set_cause(&err, "--function-ordering and --file-ordering exclude each other");
        error_set_remedy(&err, "give one of them");
        return cli_fail(&err, EXIT_ERROR);
    }
    if (config->asks_for_trace)
        cli_warn(GPROF_NO_TRACE);
    const char *more_paths = getenv("GPROF_PATH");
    if (more_paths)
        VEC_PUSH(&settings->source_paths, more_paths);
    return gprof_run(settings, operands);
}

static int gnu_main(int argc, char **argv) {
    struct gnu_config config = {0};
    string_list operands = {0};
    int status;
    char **given = argv;
    binutils_expand_arguments(&argc, &argv);
    if (cli_parse(&gprof_command, argc, argv, &config, &operands, EXIT_ERROR, &status))
        status = run_parsed(&config, &operands);
    gprof_settings_free(&config.settings);
    VEC_FREE(&operands);
    if (argv != given)
        binutils_free_arguments(argv);
    return status;
}

const struct command gprof_command = {
    .name = "gprof",
    .operands = "[PROGRAM [PROFILE...]]",
    .summary = "Report on gmon.out files, or on any profile, as GNU gprof does",
    .details =
        "PROGRAM is a.out and PROFILE is gmon.out unless they are named. Several profiles are\n"
        "summed, - is standard input, and @FILE stands for the options in FILE. A profile of\n"
        "another format, such as profile.arc, needs no PROGRAM.\n\n"
        "A SYMSPEC is a function (main), a file (main.c), or FILE:FUNCTION or FILE:LINE, where\n"
        "either side may be empty. An optional one must touch its letter: -pmain.",
    .options = options,
    .option_count = COUNT_OF(options),
    .link_name = "gprof",
    .accepts_prefixes = true,
    .main = gnu_main,
};
