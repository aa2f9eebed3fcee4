/* arcprof export: a profile for other viewers. */
#include "cli/cli.h"

#include "analysis/runtimes/restate.h"
#include "base/io/output.h"
#include "base/text.h"
#include "cli/loading.h"
#include "export/export.h"
#include "formats/arc.h"
#include "formats/callgrind_writer.h"

#include <stdlib.h>
#include <unistd.h>

/* Percentages, set after parsing so that a threshold which was given can be told from none. */
#define NODE_THRESHOLD "0.5"
#define ARC_THRESHOLD "0.1"

struct export_config {
    int format; /* -1 until chosen */
    const char *output, *executable, *event;
    bool instructions, machine_view;
    struct export_options options;
};

static void write_callgrind(FILE *out, const struct profile *p,
                            const struct export_config *config) {
    struct callgrind_options options = CALLGRIND_DEFAULTS;
    struct arena arena = {0};
    string_list descs = {0};
    for (size_t i = 0; i < p->facts.count; i++) {
        const char *value = profile_text(p, p->facts.items[i].value);
        bool is_desc = strcmp(profile_text(p, p->facts.items[i].key), "desc") == 0;
        if (is_desc && descs.count < 3 && strstr(value, " cache: "))
            VEC_PUSH(&descs, value); /* the others describe one part */
    }
    for (const struct event *event = p->events; event < p->events + p->event_count; event++) {
        const char *name = profile_text(p, event->name);
        if (event->self == ACCURACY_SAMPLED)
            VEC_PUSH(&descs, arena_printf(&arena, CALLGRIND_SAMPLED_DESC "%s", name));
        if (event->inclusive == ACCURACY_ESTIMATED)
            VEC_PUSH(&descs, arena_printf(&arena, CALLGRIND_ESTIMATED_DESC "%s", name));
    }
    for (size_t i = 0; i < p->warnings.count; i++)
        VEC_PUSH(&descs, arena_printf(&arena, CALLGRIND_WARNING_DESC "%s",
                                      profile_text(p, p->warnings.items[i])));
    options.descs = descs.items;
    options.desc_count = descs.count;
    options.pid = p->units.count > 1 ? profile_unit(p, (unit_id){1})->pid : 0;
    options.dump_instr = options.collect_jumps = config->instructions;
    callgrind_write(out, p, &options);
    VEC_FREE(&descs);
    arena_free(&arena);
}

static void write_arc(FILE *out, const struct profile *p, const struct export_config *config) {
    (void)config;
    arc_write_stream(p, out);
}

#define FORMAT_NAMES "callgrind|pprof|folded|dot|arc"

/* In the order of FORMAT_NAMES. Each writes either the profile as it is, or its analysis. */
static const struct format {
    void (*write)(FILE *out, const struct profile *p, const struct export_config *config);
    exporter *export;
    bool is_binary;
} formats[] = {
    {.write = write_callgrind},
    {.export = export_pprof, .is_binary = true},
    {.export = export_folded},
    {.export = export_dot},
    {.write = write_arc, .is_binary = true},
};

static const struct option_spec options[] = {
    {.name = "to",
     .arg = FORMAT_NAMES,
     .help = "The format to write",
     .parse = parse_choice,
     .offset = offsetof(struct export_config, format)},
    {.name = "machine-view",
     .help = MACHINE_VIEW_HELP,
     .parse = parse_flag,
     .offset = offsetof(struct export_config, machine_view)},
    {.name = "output",
     .letter = 'o',
     .arg = "FILE",
     .default_text = "-",
     .help = "Write to FILE; - is standard output",
     .parse = parse_text,
     .offset = offsetof(struct export_config, output)},
    {.name = "event",
     .arg = "NAME",
     .help = "The event of folded and dot, and the one that pprof shows first; else the first",
     .parse = parse_text,
     .offset = offsetof(struct export_config, event)},
    {.name = "instructions",
     .help = "In callgrind, give each instruction's cost and each jump",
     .parse = parse_flag,
     .offset = offsetof(struct export_config, instructions)},
    {.name = "threshold",
     .arg = "PERCENT",
     .help = "In dot, leave out functions with less inclusive cost [" NODE_THRESHOLD "]",
     .parse = parse_percent,
     .offset = offsetof(struct export_config, options.node_threshold)},
    {.name = "arc-threshold",
     .arg = "PERCENT",
     .help = "In dot, leave out arcs with less cost [" ARC_THRESHOLD "]",
     .parse = parse_percent,
     .offset = offsetof(struct export_config, options.edge_threshold)},
    {.name = "exe",
     .arg = "PROGRAM",
     .help = "The program that gives a gmon.out or a gperftools profile its names",
     .parse = parse_text,
     .offset = offsetof(struct export_config, executable)},
};

static bool check_usage(const struct export_config *config, size_t file_count, struct error *err) {
    if (config->format < 0) {
        error_set_cause(err, "export needs to know the format to write");
        return error_set_remedy(err, "add --to " FORMAT_NAMES);
    }
    const struct format *format = &formats[config->format];
    if (file_count > 1) {
        error_set_cause(err, "export takes one profile, and was given %zu", file_count);
        return error_set_remedy(err, "join them first with 'arcprof merge -o OUT FILE...'");
    }
    if (config->event && !format->export) {
        error_set_cause(err, "--event does not apply to this format, which holds every event");
        return error_set_remedy(err, "leave it out");
    }
    if (config->instructions && format->write != write_callgrind) {
        error_set_cause(err, "--instructions applies only to --to callgrind");
        return error_set_remedy(err, "leave it out");
    }
    if (format->is_binary && strcmp(config->output, "-") == 0 && isatty(STDOUT_FILENO)) {
        error_set_cause(err, "this format is binary, and standard output is a terminal");
        return error_set_remedy(err, "name a file with -o");
    }
    return strcmp(config->output, "-") == 0 || output_check(config->output, err);
}

static bool check_profile(const struct profile *p, const char *path, struct export_config *config,
                          struct error *err) {
    if (config->instructions && !(p->flags & PROFILE_HAS_ADDRESSES)) {
        error_set_cause(err, "%s does not give costs by instruction", path);
        return error_set_remedy(err, "leave out --instructions, or record with 'arcprof run'");
    }
    int event = config->event ? profile_find_event(p, config->event) : 0;
    config->options.event = (size_t)event;
    if (event >= 0)
        return true;
    struct buffer names = {0};
    profile_list_events(p, &names);
    error_set_cause(err, "%s has no event '%s'", path, config->event);
    error_set_remedy(err, "choose one of: %s", buffer_text(&names));
    buffer_free(&names);
    return false;
}

/* Other formats only warn, since scripts that give them a threshold must go on working. */
static void settle_thresholds(struct export_config *config) {
    struct export_options *given = &config->options;
    bool is_dot = formats[config->format].export == export_dot;
    if (given->node_threshold < 0)
        given->node_threshold = strtod(NODE_THRESHOLD, NULL);
    else if (!is_dot)
        cli_warn("--threshold applies only to --to dot, so no function is left out.");
    if (given->edge_threshold < 0)
        given->edge_threshold = strtod(ARC_THRESHOLD, NULL);
    else if (!is_dot)
        cli_warn("--arc-threshold applies only to --to dot, so no arc is left out.");
}

static void warn_of_stacks(const struct analysis *a, enum stack_accuracy accuracy) {
    if (accuracy == STACKS_INLINING_SHARED)
        cli_warn(INLINING_SHARED_NOTE);
    else if (accuracy == STACKS_ESTIMATED && !a->with_stacks)
        cli_warn(
            a->profile->flags & PROFILE_HAS_STACKS
                ? "The exported stacks are therefore estimates, made from the arcs; totals and "
                  "self costs are kept."
                : "The profile has arcs but no stacks, so the exported stacks are estimates; "
                  "totals and self costs are kept. 'arcprof run --stacks' records true ones.");
}

static bool write_profile(const struct profile *p, struct export_config *config,
                          struct error *err) {
    const struct format *format = &formats[config->format];
    struct output out;
    if (!output_open(&out, config->output, 0666, err))
        return false;
    settle_thresholds(config);
    for (size_t i = 0; i < p->warnings.count; i++)
        cli_warn(profile_text(p, p->warnings.items[i]));
    if (format->write) {
        format->write(out.stream, p, config);
    } else {
        struct analysis a;
        analysis_build(&a, p);
        analysis_add_arcs(&a);
        warn_of_stacks(&a, format->export(out.stream, &a, &config->options));
        analysis_free(&a);
    }
    return output_commit(&out, err);
}

/* An .arc file holds the machine's view, from which its reader can make either. */
static bool choose_view(struct profile *p, const char *path, const struct export_config *config,
                        struct error *err) {
    return config->machine_view || formats[config->format].write == write_arc ||
           runtimes_restate(p, path, err);
}

static int export_main(int argc, char **argv) {
    struct export_config config = {.format = -1,
                                   .options = {.node_threshold = -1, .edge_threshold = -1}};
    string_list files = {0};
    int status;
    if (cli_parse(&export_command, argc, argv, &config, &files, EXIT_ERROR, &status)) {
        const char *path = files.count ? files.items[0] : DEFAULT_PROFILE;
        struct error err;
        struct profile p;
        profile_init(&p);
        if (!check_usage(&config, files.count, &err) ||
            !cli_load(path, config.executable, &p, &err) || !choose_view(&p, path, &config, &err) ||
            !check_profile(&p, path, &config, &err) || !write_profile(&p, &config, &err))
            status = cli_fail(&err, EXIT_ERROR);
        profile_free(&p);
    }
    VEC_FREE(&files);
    return status;
}

const struct command export_command = {
    .name = "export",
    .operands = "[FILE]",
    .summary = "Write a profile for KCachegrind, pprof, a flame graph or Graphviz",
    .details = "FILE is a profile in any format that arcprof reads, " DEFAULT_PROFILE
               " by default. Processes, threads and parts are summed, except in arc.\n\n"
               "pprof and folded hold whole stacks, with inlined functions as frames. If the "
               "profile has only arcs, stacks are made up from them and marked as estimates; the "
               "total and the self cost of every function and line stay as they are.",
    .options = options,
    .option_count = COUNT_OF(options),
    .main = export_main,
};
