/* arcprof growth */
#include "render/text/compare/growth.h"

#include "cli/compare/sizes.h"
#include "cli/showing/html_file.h"

#include <math.h>

enum { USUAL_ROWS = 10 };
#define USUAL_PERCENT 1.0

struct exponent_limits {
    VEC(struct exponent_limit) list;
    struct arena names;
};

struct growth_config {
    struct reading_config reading;
    const char *sizes, *keep, *html;
    string_list run_options;
    struct exponent_limits limits;
    bool by_self, quiet, no_source;
    char **arguments_end;
};

static bool parse_exponent_limit(const struct option_spec *spec, const char *text, void *field,
                                 struct error *err) {
    struct exponent_limits *limits = field;
    const char *equals = strrchr(text, '='), *number = equals ? equals + 1 : text;
    char *end;
    struct exponent_limit limit = {.exponent = strtod(number, &end)};
    if (end == number || *end || !isfinite(limit.exponent) || limit.exponent < 0) {
        error_set_cause(err, "'%s' is not a value for --%s", text, spec->name);
        return error_set_remedy(err, "give an exponent such as 1.3, or NAME=2 for one function");
    }
    if (equals)
        limit.name = arena_strndup(&limits->names, text, (size_t)(equals - text));
    VEC_PUSH(&limits->list, limit);
    return true;
}

#define OPTION(field, parser, ...)                                                                 \
    { __VA_ARGS__, .parse = (parser), .offset = offsetof(struct growth_config, field) }

static const struct option_spec growth_options[] = {
    OPTION(sizes, parse_text, "sizes", 0, "A,B,...",
           .help = "Run the program at each of these sizes, which replace {}"),
    OPTION(run_options, parse_list, "run-option", 0, "OPTION",
           .help = "Pass this to 'arcprof run', as in --run-option=--cache"),
    OPTION(keep, parse_text, "keep", 0, "DIR", .help = "Keep the profiles, as DIR/SIZE.arc"),
    OPTION(quiet, parse_flag, "quiet", 'q', .help = "Do not name each run as it starts"),
    OPTION(limits, parse_exponent_limit, "fail-above", 0, "[NAME=]EXPONENT",
           .help = "Exit 1 if any function, or this one, grows faster"),
    OPTION(reading.functions, parse_list, "function", 'f', "NAME",
           .help = "List this function, and apply a limit without a name to it alone"),
    OPTION(by_self, parse_flag, "self", 0,
           .help = "List library functions too, each with its own cost"),
    OPTION(html, parse_text, "html", 0, "OUT.html",
           .help = "Also write the browser view, with a plot"),
    OPTION(no_source, parse_flag, "no-source", 0,
           .help = "Leave source text and machine code out of that page"),
    READING_OPTIONS(struct growth_config),
};

/* It points into itself, so it must not move. */
struct growth_job {
    const struct growth_config *config;
    struct sized_profiles profiles;
    VEC(double) sizes;
    struct reading_config reading_config;
    struct address_limit address_limit;
    struct reading last; /* of the two largest sizes */
    struct growth growth;
    struct growth_report report;
};

static bool open_with_largest(struct growth_job *job, struct reading *r,
                              const struct reading_config *config, size_t size, struct error *err) {
    const struct sized_profile *list = job->profiles.list.items;
    if (!reading_open_pair(r, config, list[size].path, list[job->sizes.count - 1].path, err))
        return false;
    if (config->events && r->event_count > 1) {
        error_set_cause(err, "growth fits one event at a time, and '%s' is several",
                        config->events);
        return error_set_remedy(err, "give --events one; --keep saves the profiles for the next");
    }
    r->event_count = 1;
    reading_open_printer(r);
    return true;
}

/* Only two comparisons are in memory at a time. */
static bool take_all_sizes(struct growth_job *job, bool *agree, struct error *err) {
    size_t count = job->sizes.count;
    if (!open_with_largest(job, &job->last, &job->reading_config, count - 2, err))
        return false;
    growth_begin(&job->growth, job->sizes.items, count, job->last.printer.views[0]);
    struct reading_config config = job->reading_config;
    config.events = job->growth.view->event->name;
    config.address_limit = &(struct address_limit){.keeps_inlining = true};
    bool ok = true;
    *agree = true;
    for (size_t size = count - 2; ok && *agree && size--;) {
        struct reading r;
        ok = open_with_largest(job, &r, &config, size, err);
        *agree = !ok || growth_add(&job->growth, size, r.printer.views[0]);
        reading_free(&r);
    }
    return ok;
}

static bool fit(struct growth_job *job, struct error *err) {
    const struct growth_config *config = job->config;
    for (size_t i = 0; i < job->profiles.list.count; i++)
        VEC_PUSH(&job->sizes, job->profiles.list.items[i].size);
    job->address_limit = (struct address_limit){
        config->html && !config->no_source ? HTML_INSTRUCTION_COSTS : 0, true};
    job->reading_config = config->reading;
    job->reading_config.address_limit = &job->address_limit;
    job->reading_config.my_code = !config->by_self;
    for (bool agree; take_all_sizes(job, &agree, err); job->reading_config.my_code = false) {
        if (agree) {
            growth_finish(&job->growth);
            return true;
        }
        growth_free(&job->growth);
        reading_free(&job->last);
    }
    return false;
}

static bool choose_growth_rows(struct growth_job *job, struct error *err) {
    const string_list *names = &job->config->reading.functions;
    struct growth_report *report = &job->report;
    *report = (struct growth_report){&job->last.printer, .growth = &job->growth};
    if (!names->count) {
        size_t most = reading_limits(&job->last, USUAL_ROWS, USUAL_PERCENT);
        report->rows = growth_leading_rows(&job->growth, job->last.printer.threshold, most);
    }
    for (size_t i = 0; i < names->count; i++)
        if (!growth_find_rows(&job->growth, names->items[i], &report->rows, err))
            return false;
    return true;
}

/* Without "--", an option of the program's could be taken for one of ours. */
static bool follows_dashes(const struct growth_config *config, const string_list *words) {
    return !words->count || strcmp(*(config->arguments_end - words->count - 1), "--") == 0;
}

static bool gather_profiles(struct growth_job *job, const string_list *operands,
                            struct error *err) {
    const struct growth_config *config = job->config;
    if (config->sizes ? !sizes_from_list(&job->profiles, config->sizes, err)
                      : !sizes_from_operands(&job->profiles, operands, err))
        return false;
    if (!config->sizes && (config->keep || config->run_options.count)) {
        error_set_cause(err, "--keep and --run-option are for runs, and SIZE=FILE makes none");
        return error_set_remedy(err, "leave them out, or give --sizes and a command");
    }
    if (config->sizes && !follows_dashes(config, operands)) {
        error_set_cause(err, "with --sizes, the command must come last, after --");
        return error_set_remedy(err, "arcprof growth --sizes %s -- ./program {}", config->sizes);
    }
    if (config->html && strcmp(config->html, "-") == 0) {
        error_set_cause(err, "standard output is the report's, so the page cannot go there");
        return error_set_remedy(err, "name a file after --html");
    }
    string_list inputs = {0};
    for (size_t i = 0; !config->sizes && i < job->profiles.list.count; i++)
        VEC_PUSH(&inputs, job->profiles.list.items[i].path);
    bool ok = !config->html || html_file_check(config->html, &inputs, err);
    VEC_FREE(&inputs);
    struct sized_command command = {operands, &config->run_options, config->keep, config->quiet};
    return ok && (!config->sizes || sizes_record(&job->profiles, &command, err));
}

static void write_growth(struct growth_job *job) {
    struct reading *r = &job->last;
    for (size_t i = 0; r->page.format == FORMAT_CSV && i < job->growth.warnings.count; i++)
        cli_warn(job->growth.warnings.items[i]);
    reading_begin_output(r);
    if (r->page.format == FORMAT_JSON)
        print_growth_json(&job->report);
    else
        print_growth(&job->report);
    reading_end(r);
    struct page log = page_for(stderr, FORMAT_TEXT);
    if (job->growth.failures && r->page.format != FORMAT_TEXT)
        print_growth_gate(&job->growth, &log);
}

static int run(const struct reading_config *reading, const string_list *operands) {
    const struct growth_config *config = (const void *)reading;
    struct growth_job *job = xcalloc(1, sizeof *job);
    struct error err;
    job->config = config;
    bool ok = gather_profiles(job, operands, &err) && fit(job, &err);
    sizes_discard_files(&job->profiles);
    ok = ok &&
         growth_check_limits(&job->growth, config->limits.list.items, config->limits.list.count,
                             reading->functions.items, reading->functions.count, &err) &&
         choose_growth_rows(job, &err);
    struct html_options page = {.with_source = !config->no_source,
                                .growth = &job->growth,
                                .growth_rows = &job->report.rows};
    ok = ok && (!config->html || html_file_write(&job->last, config->html, page, &err));
    if (ok)
        write_growth(job);
    int status = !ok ? cli_fail(&err, EXIT_ERROR) : job->growth.failures ? EXIT_GATE : 0;
    VEC_FREE(&job->report.rows);
    growth_free(&job->growth);
    reading_free(&job->last);
    VEC_FREE(&job->sizes);
    sizes_free(&job->profiles);
    free(job);
    return status;
}

static int growth_main(int argc, char **argv) {
    struct growth_config config = {.arguments_end = argv + argc};
    int status = reading_main(&growth_command, argc, argv, &config.reading, run);
    VEC_FREE(&config.run_options);
    VEC_FREE(&config.limits.list);
    arena_free(&config.limits.names);
    return status;
}

const struct command growth_command = {
    .name = "growth",
    .operands = "{--sizes A,B,... -- PROGRAM [ARGUMENT...] | SIZE=FILE...}",
    .summary = "Say how each function's cost grows with the size of the input",
    .details =
        "With --sizes the program runs once at each size, with the size in place of every {}. It "
        "gets no input, and its standard output is dropped. SIZE=FILE takes profiles that you "
        "have, in any format. Give three or more sizes, each about twice the last.\n\n"
        "A function's cost, with the library code that it calls, is fitted to a power of the size: "
        "1 is linear and 2 quadratic. --fail-above may repeat. With a NAME it limits that "
        "function with all that it calls, and frees it from a limit without one. The exit status "
        "is 1 if a limit was passed, and 2 for an error or a run that failed.",
    .options = growth_options,
    .option_count = COUNT_OF(growth_options),
    .main = growth_main,
};
