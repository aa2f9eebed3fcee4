/* arcprof report */
#include "cli/reading.h"

#include "cli/showing/code_store.h"
#include "views/data/sharing.h"
#include "views/run/findings.h"
#include "views/run/run.h"

struct report_config {
    struct reading_config reading;
    bool flat, graph, tree, bottom_up, hot_path, my_code, rates, mix, imbalance, mpi, sharing,
        findings;
    int grouping; /* below 0 if not given */
    int sort;
    uint64_t depth; /* 0 if not given */
};

#define SECTION(option, field, text)                                                               \
    {                                                                                              \
        .name = (option), .help = (text), .parse = parse_flag,                                     \
        .offset = offsetof(struct report_config, field)                                            \
    }

static const struct option_spec report_options[] = {
    SECTION("my-code", my_code, "Your costliest lines, with the library code that they call"),
    SECTION("findings", findings,
            "Plain reasons why it is slow, as the summary of a run gives them"),
    SECTION("flat", flat, "Each function's self cost, inclusive cost and calls"),
    SECTION("hot-path", hot_path, "The costliest way from main down to a line"),
    SECTION("graph", graph, "Each function's callers and callees"),
    READING_OPTION(struct report_config, functions, parse_list, "function", 'f', "NAME",
                   .help = "The callers and callees of this function"),
    SECTION("tree", tree, "The call tree"),
    SECTION("bottom-up", bottom_up,
            "Each function's self cost, divided among its callers and theirs"),
    SECTION("rates", rates, "Each function's miss rates and estimated cycles"),
    SECTION("mix", mix, "Each function's share in vectors, operations per byte and GFLOP/s"),
    SECTION("imbalance", imbalance, "How unevenly ranks and threads share the work"),
    SECTION("mpi", mpi, "The lines that call MPI, by their cost in it"),
    SECTION("sharing", sharing, "The cache lines that move between threads, from run --sharing"),
    {.name = "by",
     .arg = GROUPING_CHOICES,
     .help = "Cost grouped in this way",
     .parse = parse_choice,
     .offset = offsetof(struct report_config, grouping)},
    {.name = "sort",
     .arg = SORT_CHOICES,
     .default_text = "self",
     .help = "The order of the rows",
     .parse = parse_choice,
     .offset = offsetof(struct report_config, sort)},
    {.name = "depth",
     .arg = "N",
     .help = "Show only N levels of --tree and --bottom-up",
     .parse = parse_count,
     .offset = offsetof(struct report_config, depth)},
    READING_OPTION(struct report_config, my_code, parse_flag, "my-code-only", 0,
                   .help =
                       "In the functions, lines, graph and trees, charge library code to yours"),
    READING_OPTIONS(struct report_config),
};

static const double USUAL_THRESHOLD = 0.1, TREE_THRESHOLD = 0.5;

static size_t count_sections(const struct report_config *c) {
    return (size_t)c->my_code + (c->flat || c->grouping == BY_FUNCTION) + c->hot_path +
           (c->graph || c->reading.functions.count) + c->tree + c->bottom_up + c->rates + c->mix +
           c->findings + c->imbalance + c->mpi + c->sharing + (c->grouping > BY_FUNCTION);
}

/* Waiting has costliest lines of its own. */
static void write_waiting(struct reading *r) {
    int event = subject_find_event(&r->subject, "wait_ns");
    if (event >= 0 && !r->config->events)
        print_my_code(&r->printer, (size_t)event, reading_limits(r, 3, 1), 1);
}

/* With no section asked for: the top of each, the most useful first. */
static void write_overview(struct reading *r) {
    struct printer *p = &r->printer;
    const struct view *v = p->views[0];
    bool has_arcs = r->profiles[NEW].arcs.count;
    p->is_overview = true;
    /* A short run of a -pg build has call counts and not one sample. */
    if (!v->totals[NEW].whole && r->profiles[NEW].flags & PROFILE_HAS_CALLS && has_arcs) {
        p->sort = SORT_CALLS;
        print_functions(p, reading_limits(r, 25, 0));
        return;
    }
    print_imbalance(p, reading_limits(r, 5, TREE_THRESHOLD), r->config->all);
    print_teams(p, reading_limits(r, 5, TREE_THRESHOLD), r->config->all);
    bool is_of_heap = printer_leads_with_heap(p) && !r->config->events;
    if (is_of_heap)
        print_heap(p, reading_limits(r, 5, TREE_THRESHOLD));
    else
        print_my_code(p, v->query.event, reading_limits(r, 6, TREE_THRESHOLD), 3);
    write_waiting(r);
    print_mpi_calls(p, reading_limits(r, 6, USUAL_THRESHOLD));
    print_data(p, reading_limits(r, 8, TREE_THRESHOLD));
    print_sharing(p, reading_limits(r, 3, TREE_THRESHOLD));
    print_functions(p, reading_limits(r, is_of_heap ? 10 : 25, USUAL_THRESHOLD));
    print_rates(p, reading_limits(r, 10, USUAL_THRESHOLD));
    print_mix(p, reading_limits(r, 10, USUAL_THRESHOLD));
    if (view_count_units(v, BY_PROCESS) > 1)
        print_groups(p, BY_PROCESS, reading_limits(r, 10, 0));
    if (view_count_units(v, BY_PART) > 1)
        print_groups(p, BY_PART, reading_limits(r, 10, 0));
    if (has_arcs && v->totals[NEW].has_inclusive)
        print_hot_path(p, r->config->all);
    if (has_arcs || r->profiles[NEW].inlines.count > 1)
        print_graph(p, (struct graph_options){.top = reading_limits(r, 10, USUAL_THRESHOLD),
                                              .arc_top = r->config->all ? ALL_ROWS : 5,
                                              .prefers_mine = !r->config->all});
}

static void write_tree(struct reading *r, const struct report_config *c, bool is_bottom_up) {
    print_tree(&r->printer, (struct tree_section){reading_limits(r, ALL_ROWS, TREE_THRESHOLD),
                                                  c->depth, is_bottom_up});
}

static bool has_ranks(struct reading *r) {
    struct balance b = view_balance(r->printer.views[0]);
    bool has_several = b.ranks.count > 1;
    balance_free(&b);
    return has_several;
}

/* A CSV file has room for one table. */
static void write_imbalance(struct reading *r) {
    struct printer *p = &r->printer;
    size_t top = reading_limits(r, ALL_ROWS, USUAL_THRESHOLD);
    print_imbalance(p, top, r->config->all);
    if (page_is_for_people(p->page) || !has_ranks(r))
        print_teams(p, top, r->config->all);
}

static void write_findings(struct reading *r) {
    struct machine_code code = code_store_open(&r->subject, false);
    struct finding findings[MAX_FINDINGS];
    print_findings(&r->printer, findings, view_findings(r->printer.views[0], &code, findings));
    code_store_close(&code);
}

static void write_loops(struct reading *r) {
    struct machine_code code = code_store_open(&r->subject, false);
    print_loops(&r->printer, reading_limits(r, ALL_ROWS, USUAL_THRESHOLD), &code);
    code_store_close(&code);
}

static void write_sections(struct reading *r, const struct report_config *c) {
    struct printer *p = &r->printer;
    bool is_json = r->page.format == FORMAT_JSON;
    if (c->findings)
        write_findings(r);
    if (c->my_code &&
        !print_my_code(p, r->query.event, reading_limits(r, ALL_ROWS, USUAL_THRESHOLD), ALL_ROWS))
        page_paragraph(
            p->page, TONE_PLAIN,
            p->views[0]->totals[NEW].whole
                ? "All of the cost is in the system's code. --my-path says what is yours."
                : "Nothing has a cost in this event.");
    if ((c->flat || c->grouping == BY_FUNCTION) && !is_json)
        print_functions(p,
                        reading_limits(r, ALL_ROWS, p->sort == SORT_CALLS ? 0 : USUAL_THRESHOLD));
    if (c->imbalance && !is_json)
        write_imbalance(r);
    if (c->mpi && !print_mpi_calls(p, reading_limits(r, ALL_ROWS, USUAL_THRESHOLD)))
        page_paragraph(p->page, TONE_PLAIN, "This profile has no calls to MPI.");
    if (c->mix)
        print_mix(p, reading_limits(r, ALL_ROWS, USUAL_THRESHOLD));
    if (c->rates)
        print_rates(p, reading_limits(r, ALL_ROWS, USUAL_THRESHOLD));
    if (c->sharing)
        print_sharing(p, reading_limits(r, ALL_ROWS, USUAL_THRESHOLD));
    if (c->grouping == BY_DATA)
        print_data(p, reading_limits(r, ALL_ROWS, USUAL_THRESHOLD));
    else if (c->grouping == BY_LOOP)
        write_loops(r);
    else if (c->grouping > BY_FUNCTION)
        print_groups(p, (enum grouping)c->grouping,
                     reading_limits(r, ALL_ROWS, c->grouping >= BY_PROCESS ? 0 : USUAL_THRESHOLD));
    if (c->hot_path)
        print_hot_path(p, true);
    if (c->tree)
        write_tree(r, c, false);
    if (c->bottom_up)
        write_tree(r, c, true);
    if (c->graph || r->chosen.count)
        print_graph(p, (struct graph_options){
                           .chosen = r->chosen.count ? &r->chosen : NULL,
                           .top = reading_limits(r, ALL_ROWS, USUAL_THRESHOLD),
                           .arc_top = r->chosen.count || c->reading.all ? ALL_ROWS : 10,
                           .keeps_namesakes = c->reading.all || !page_is_for_people(p->page)});
}

static bool check_data_request(struct reading *r, const struct report_config *config,
                               struct error *err) {
    const char *origin = r->subject.options.sides[NEW].origin;
    if (config->grouping == BY_DATA && !subject_has_data(&r->subject)) {
        error_set_cause(err, "there are no costs by datum in %s", origin);
        return error_set_remedy(err, "record them with 'arcprof run --data'");
    }
    if (config->sharing && !subject_has_sharing(&r->subject)) {
        error_set_cause(err, "sharing was not looked for in %s", origin);
        return error_set_remedy(err, "record it with 'arcprof run --sharing'");
    }
    if ((config->grouping == BY_DATA || config->sharing) &&
        (r->query.focus.count || r->query.ignore.count || config->reading.my_code)) {
        error_set_cause(err, "data and sharing have no calling contexts, so --focus, --ignore and "
                             "--my-code-only cannot apply");
        return error_set_remedy(err, "record only that code, with 'arcprof run --region FUNCTION'");
    }
    return true;
}

static bool check_request(struct reading *r, const struct report_config *config,
                          struct error *err) {
    const char *origin = r->subject.options.sides[NEW].origin;
    struct rate_row rates[MAX_RATES];
    if (config->rates && !view_rates(r->printer.views[0], NEW, NO_FUNCTION, rates)) {
        error_set_cause(err, "there are no cache or branch events in %s", origin);
        return error_set_remedy(err, "record them with 'arcprof run --cache --branches'");
    }
    if (config->mix && !subject_has_mix(&r->subject)) {
        error_set_cause(err, "there are no counts of operations and bytes in %s", origin);
        return error_set_remedy(err, "record them with 'arcprof run --mix'");
    }
    if (config->imbalance && !has_ranks(r) && !has_teams(&r->printer)) {
        error_set_cause(err, "there are no ranks to compare in %s, and no teams of threads",
                        origin);
        return error_set_remedy(
            err, "give the files of all the ranks, or their sum from 'arcprof merge'; "
                 "use no filter, and no --machine-view");
    }
    if (config->grouping == BY_LOOP && !view_has_loops(r->printer.views[0])) {
        error_set_cause(err, "loops are found from counts of jumps, and there are none in %s",
                        origin);
        return error_set_remedy(err,
                                "record with 'arcprof run', or give Callgrind --dump-instr=yes "
                                "--collect-jumps=yes");
    }
    if (config->findings && !view_has_findings(r->printer.views[0])) {
        error_set_cause(
            err, "findings need exact counts of instructions and jumps, which %s does not give",
            origin);
        return error_set_remedy(err, "record with 'arcprof run', and use no --focus or --ignore");
    }
    if (config->depth && !config->tree && !config->bottom_up) {
        error_set_cause(err, "--depth limits a tree, and none was asked for");
        return error_set_remedy(err, "add --tree or --bottom-up");
    }
    if (config->reading.my_code &&
        (config->grouping > BY_LINE || config->hot_path || config->rates || config->mix ||
         config->imbalance || config->mpi)) {
        error_set_cause(err, "--my-code-only applies to functions, lines, the graph and the trees");
        return error_set_remedy(err, "ask for the other sections without it");
    }
    if (r->page.format == FORMAT_CSV && count_sections(config) > 1) {
        error_set_cause(err, "a CSV file holds one table, and %zu were asked for",
                        count_sections(config));
        return error_set_remedy(err, "ask for one at a time, or use --format json");
    }
    return true;
}

static bool write_report(struct reading *r, struct error *err) {
    const struct report_config *config = (const void *)r->config;
    struct printer *p = &r->printer;
    if (!check_data_request(r, config, err) || !check_request(r, config, err))
        return false;
    p->sort = (enum row_order)config->sort;
    reading_begin(r);
    if (r->page.format == FORMAT_JSON)
        print_json_graph(p, reading_limits(r, ALL_ROWS, 0));
    if (count_sections(config))
        write_sections(r, config);
    else if (r->page.format == FORMAT_CSV)
        print_functions(p, reading_limits(r, ALL_ROWS, 0));
    else if (page_is_for_people(&r->page))
        write_overview(r);
    if (r->page.format == FORMAT_JSON && config->grouping != BY_PROCESS &&
        view_count_units(p->views[0], BY_PROCESS))
        print_groups(p, BY_PROCESS, reading_limits(r, ALL_ROWS, 0));
    if (r->page.format == FORMAT_JSON) {
        print_imbalance(p, reading_limits(r, ALL_ROWS, 0), true);
        print_teams(p, reading_limits(r, ALL_ROWS, 0), true);
    }
    print_remarks(p);
    reading_end(r);
    return true;
}

static int run(const struct reading_config *config, const string_list *files) {
    /* Only these show the entries of inlined functions, which the instructions tell. */
    static const struct address_limit inlining = {.keeps_inlining = true};
    struct report_config own = *(const struct report_config *)(const void *)config;
    if (own.grouping == BY_LOOP || own.findings)
        own.reading.drops_addresses = false;
    else if (config->functions.count || config->format == FORMAT_JSON)
        own.reading.address_limit = &inlining;
    return reading_run(&own.reading, files, write_report);
}

static int report_main(int argc, char **argv) {
    struct report_config config = {.reading.drops_addresses = true, .grouping = -1};
    return reading_main(&report_command, argc, argv, &config.reading, run);
}

const struct command report_command = {
    .name = "report",
    .operands = "[FILE...]",
    .summary = "Show where the cost is: lines, functions, call graph and tree",
    .details = "FILE is a profile in any format that arcprof reads, a folder of them, or - for "
               "standard input; the "
               "default is " DEFAULT_PROFILE ". Files with the same events are summed. Files with "
               "different events, such as the counts and the time of one build, are joined.\n\n"
               "The options from --my-code to --by choose sections. With none, the report shows "
               "the top of the most useful ones. A NAME or PATTERN is a function's name, a part of "
               "it, a wildcard pattern or a regular expression.",
    .options = report_options,
    .option_count = COUNT_OF(report_options),
    .main = report_main,
};
