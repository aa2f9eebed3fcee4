/* arcprof annotate */
#include "cli/reading.h"

#include "cli/code_store.h"
#include "cli/comparing.h"
#include "render/text/listing.h"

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
     .help = "List your costly files from top to bottom",
     .parse = parse_flag,
     .offset = offsetof(struct annotate_config, whole_files)},
    {.name = "diff",
     .arg = "OLD",
     .help = "Show how each line's cost has changed since the profile OLD",
     .parse = parse_text,
     .offset = offsetof(struct annotate_config, baseline)},
    READING_OPTIONS(struct annotate_config),
};

static void write_machine_code(struct reading *r, const struct annotate_config *config) {
    struct machine_code code = code_store_open(r, config->syntax == SYNTAX_INTEL);
    struct listing_options options = {.chosen = r->chosen,
                                      .top = reading_limits(r, r->chosen ? ALL_ROWS : 3, 1)};
    listing_machine_code(&r->view, &options, &code);
    code_store_close(&code);
}

static void write_source(struct reading *r, const struct annotate_config *config) {
    enum { LEADING_LINES = 3, USUAL_REGIONS = 20 };
    bool is_complete = r->chosen || config->whole_files;
    if (!r->chosen && page_is_for_people(&r->page)) {
        struct view brief = r->view;
        brief.is_brief = true;
        brief.threshold = 1;
        view_my_code(&brief, LEADING_LINES, 0);
        r->view.showed_estimate = brief.showed_estimate;
    }
    size_t top = reading_limits(r, is_complete ? ALL_ROWS : USUAL_REGIONS, 0.5);
    listing_source(&r->view,
                   &(struct listing_options){r->chosen, top, config->context, config->whole_files});
}

static bool write_listing(struct reading *r, struct error *err) {
    const struct annotate_config *config = (const void *)r->config;
    if (config->machine_code && !(r->profile.flags & PROFILE_HAS_ADDRESSES)) {
        error_set_cause(err, "there are no costs by instruction in %s%s", r->origin,
                        config->reading.focus.count || config->reading.ignore.count
                            ? " once it is filtered"
                            : "");
        return error_set_remedy(err,
                                "record with 'arcprof run', or give Callgrind --dump-instr=yes "
                                "--collect-jumps=yes");
    }
    reading_begin(r);
    if (config->machine_code)
        write_machine_code(r, config);
    else
        write_source(r, config);
    view_remarks(&r->view);
    reading_end(r);
    return true;
}

static void write_changes(struct changes *changes, const void *state) {
    const struct annotate_config *config = state;
    changes_lines(changes, config->context);
}

static int run(const struct reading_config *reading, const string_list *files) {
    const struct annotate_config *config = (const void *)reading;
    if (!config->baseline)
        return reading_run(reading, files, write_listing);
    if (config->machine_code || config->whole_files || files->count > 1) {
        struct error err;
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
