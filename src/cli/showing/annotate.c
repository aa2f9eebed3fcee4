/* arcprof annotate */
#include "cli/reading.h"

#include "cli/compare/comparing.h"
#include "cli/showing/code_store.h"
#include "render/text/listing.h"
#include "views/source/code.h"

enum syntax { SYNTAX_ATT, SYNTAX_INTEL };

struct annotate_config {
    struct reading_config reading;
    bool machine_code, whole_files;
    int syntax;
    uint64_t context;
    const char *baseline;
};

static const struct option_spec annotate_options[] = {
    READING_OPTION(struct annotate_config, functions, parse_list, "function", 'f', "NAME",
                   .help = "List all of this function, and nothing else"),
    {.name = "asm",
     .help = "List machine code, with how often each branch was taken",
     .parse = parse_flag,
     .offset = offsetof(struct annotate_config, machine_code)},
    {.name = "syntax",
     .arg = "att|intel",
     .default_text = "att",
     .help = "How machine code is written",
     .parse = parse_choice,
     .offset = offsetof(struct annotate_config, syntax)},
    {.name = "context",
     .letter = 'C',
     .arg = "N",
     .default_text = "2",
     .help = "Show N lines around each costly one",
     .parse = parse_count,
     .offset = offsetof(struct annotate_config, context)},
    {.name = "whole-files",
     .help = "List your costly files, or with --asm functions, from top to bottom",
     .parse = parse_flag,
     .offset = offsetof(struct annotate_config, whole_files)},
    {.name = "diff",
     .arg = "OLD",
     .help = "Show how each line's cost has changed since the profile OLD",
     .parse = parse_text,
     .offset = offsetof(struct annotate_config, baseline)},
    READING_OPTION(struct annotate_config, my_code, parse_flag, "my-code-only", 0,
                   .help = "With --diff, charge library code to the lines that call it"),
    READING_OPTIONS(struct annotate_config),
};

static const index_list *chosen_of(const struct reading *r) {
    return r->chosen.count ? &r->chosen : NULL;
}

static void write_machine_code(struct reading *r, const struct annotate_config *config) {
    struct machine_code code = code_store_open(&r->subject, config->syntax == SYNTAX_INTEL);
    struct listing_options options = {
        chosen_of(r), reading_limits(r, chosen_of(r) ? ALL_ROWS : 3, 1), config->context,
        chosen_of(r) || config->whole_files || config->reading.all};
    print_machine_code(&r->printer, &options, &code);
    code_store_close(&code);
}

static void write_source(struct reading *r, const struct annotate_config *config) {
    enum { LEADING_LINES = 3, USUAL_REGIONS = 20 };
    struct printer *p = &r->printer;
    bool is_complete = chosen_of(r) || config->whole_files;
    if (!chosen_of(r) && page_is_for_people(&r->page)) {
        p->is_brief = true;
        p->threshold = 1;
        print_my_code(p, r->query.event, LEADING_LINES, 0);
        p->is_brief = false;
    }
    size_t top = reading_limits(r, is_complete ? ALL_ROWS : USUAL_REGIONS, 0.5);
    print_source(
        p, &(struct listing_options){chosen_of(r), top, config->context, config->whole_files});
}

static bool write_listing(struct reading *r, struct error *err) {
    const struct annotate_config *config = (const void *)r->config;
    if (config->machine_code && !view_has_code(r->printer.views[0])) {
        error_set_cause(err, "there are no costs by instruction in %s",
                        r->subject.options.sides[NEW].origin);
        return error_set_remedy(err,
                                "record with 'arcprof run', or give Callgrind --dump-instr=yes "
                                "--collect-jumps=yes");
    }
    reading_begin(r);
    if (config->machine_code)
        write_machine_code(r, config);
    else
        write_source(r, config);
    print_remarks(&r->printer);
    reading_end(r);
    return true;
}

static void write_changes(struct change_report *changes, const void *state) {
    const struct annotate_config *config = state;
    changes->charges_lines = config->reading.my_code;
    changes_lines(changes, config->context);
}

static int run(const struct reading_config *reading, const string_list *files) {
    const struct annotate_config *config = (const void *)reading;
    struct error err;
    if (!config->baseline && reading->my_code) {
        error_set_cause(&err, "annotate takes --my-code-only with --diff alone");
        error_set_remedy(&err,
                         "'arcprof report --my-code' lists your lines with their library code");
        return cli_fail(&err, EXIT_ERROR);
    }
    if (!config->baseline)
        return reading_run(reading, files, write_listing);
    if (config->machine_code || config->whole_files || files->count > 1) {
        error_set_cause(
            &err, "--diff lists the source lines of the functions that changed, from two profiles");
        error_set_remedy(&err, "leave out --asm, --whole-files and any further files");
        return cli_fail(&err, EXIT_ERROR);
    }
    return comparing_run(
        &(struct comparing_config){reading, .write = write_changes, .state = config},
        config->baseline, files->count ? files->items[0] : DEFAULT_PROFILE);
}

static int annotate_main(int argc, char **argv) {
    struct annotate_config config = {0};
    return reading_main(&annotate_command, argc, argv, &config.reading, run);
}

const struct command annotate_command = {
    .name = "annotate",
    .operands = "[FILE...]",
    .summary = "Show costs beside source lines or machine code",
    .details = "Your own files come first, and in each the costliest regions. A line's inclusive "
               "cost takes in the functions that it calls, inlined ones too. FILE is read as by "
               "'arcprof report'; the default is " DEFAULT_PROFILE ".",
    .options = annotate_options,
    .option_count = COUNT_OF(annotate_options),
    .main = annotate_main,
};
