/* arcprof report */
#include "cli/reading.h"

#include "analysis/metrics.h"

struct report_config {
    struct reading_config reading;
    bool flat, graph, tree, hot_path, my_code, rates, imbalance;
    int grouping; /* below 0 if not given */
    int sort;
};

#define SECTION(option, field, text)                                                               \
    {                                                                                              \
        .name = (option), .help = (text), .parse = parse_flag,                                     \
        .offset = offsetof(struct report_config, field)                                            \
    }

static const struct option_spec report_options[] = {
    SECTION("my-code", my_code, "Your costliest lines, with the library code that they call"),
    SECTION("flat", flat, "Each function's self cost, inclusive cost and calls"),
    SECTION("hot-path", hot_path, "The costliest way from main down to a line"),
    SECTION("graph", graph, "Each function's callers and callees"),
    READING_OPTION(struct report_config, functions, parse_list, "function", 'f', "NAME",
                   .help = "The callers and callees of this function"),
    SECTION("tree", tree, "The call tree"),
    SECTION("rates", rates, "Each function's miss rates and estimated cycles"),
    SECTION("imbalance", imbalance, "The ranks of a merged profile, and what they share unevenly"),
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
    READING_OPTIONS(struct report_config),
};

static const double USUAL_THRESHOLD = 0.1, TREE_THRESHOLD = 0.5;

static size_t count_sections(const struct report_config *c) {
    return (size_t)c->my_code + (c->flat || c->grouping == BY_FUNCTION) + c->hot_path +
           (c->graph || c->reading.functions.count) + c->tree + c->rates + c->imbalance +
           (c->grouping > BY_FUNCTION);
}

static void write_branches(struct reading *r, bool hot_path, bool is_whole, bool whole_tree) {
    if (!hot_path && !whole_tree)
        return;
    struct call_tree tree;
    size_t event = r->view.events[0];
    /* Well below the 1% at which the hottest path ends. */
    int64_t least = whole_tree ? 0 : r->analysis.totals[event] / 1000;
    call_tree_build_top(&tree, &r->analysis, event, least);
    if (hot_path)
        view_hot_path(&r->view, &tree, is_whole);
    if (whole_tree)
        view_tree(&r->view, &tree, reading_limits(r, ALL_ROWS, TREE_THRESHOLD));
    call_tree_free(&tree);
}

/* Waiting has costliest lines of its own. */
static void write_waiting(struct reading *r) {
    int event = profile_find_event(&r->profile, "wait_ns");
    if (event < 0 || !r->analysis.totals[event] || r->config->events)
        return;
    size_t leading = r->view.events[0];
    r->view.events[0] = (size_t)event;
    view_my_code(&r->view, reading_limits(r, 3, 1), 1);
    r->view.events[0] = leading;
}

/* With no section asked for: the top of each, the most useful first. */
static void write_overview(struct reading *r) {
    struct view *v = &r->view;
    v->is_overview = true;
    /* A short run of a -pg build has call counts and not one sample. */
    if (!r->analysis.totals[v->events[0]] && !r->analysis.with_negatives &&
        r->profile.flags & PROFILE_HAS_CALLS && r->analysis.arcs.count) {
        v->sort = SORT_CALLS;
        view_functions(v, reading_limits(r, 25, 0));
        return;
    }
    bool has_calls =
        event_set_has(r->analysis.with_inclusive, v->events[0]) && r->analysis.arcs.count;
    view_imbalance(v, reading_limits(r, 5, TREE_THRESHOLD), r->config->all);
    view_my_code(v, reading_limits(r, 6, TREE_THRESHOLD), 3);
    write_waiting(r);
    view_functions(v, reading_limits(r, 25, USUAL_THRESHOLD));
    view_rates(v, reading_limits(r, 10, USUAL_THRESHOLD));
    if (view_count_units(v->a, BY_PROCESS) > 1)
        view_groups(v, BY_PROCESS, reading_limits(r, 10, 0));
    if (view_count_units(v->a, BY_PART) > 1)
        view_groups(v, BY_PART, reading_limits(r, 10, 0));
    write_branches(r, has_calls, r->config->all, false);
    if (r->analysis.arcs.count)
        view_graph(v, (struct graph_options){.top = reading_limits(r, 10, USUAL_THRESHOLD),
                                             .arc_top = r->config->all ? ALL_ROWS : 5,
                                             .prefers_mine = !r->config->all});
}

static void write_sections(struct reading *r, const struct report_config *c) {
    struct view *v = &r->view;
    if (c->my_code && !view_my_code(v, reading_limits(r, ALL_ROWS, USUAL_THRESHOLD), ALL_ROWS))
        page_paragraph(v->page, TONE_PLAIN,
                       "All of the cost is in the system's code. --my-path says what is yours.");
    if ((c->flat || c->grouping == BY_FUNCTION) && v->page->format != FORMAT_JSON)
        view_functions(v, reading_limits(r, ALL_ROWS, v->sort == SORT_CALLS ? 0 : USUAL_THRESHOLD));
    if (c->imbalance && v->page->format != FORMAT_JSON)
        view_imbalance(v, reading_limits(r, ALL_ROWS, USUAL_THRESHOLD), c->reading.all);
    if (c->rates)
        view_rates(v, reading_limits(r, ALL_ROWS, USUAL_THRESHOLD));
    if (c->grouping > BY_FUNCTION)
        view_groups(v, (enum grouping)c->grouping,
                    reading_limits(r, ALL_ROWS, c->grouping >= BY_PROCESS ? 0 : USUAL_THRESHOLD));
    write_branches(r, c->hot_path, true, c->tree);
    if (c->graph || r->chosen)
        view_graph(v,
                   (struct graph_options){.chosen = r->chosen,
                                          .top = reading_limits(r, ALL_ROWS, USUAL_THRESHOLD),
                                          .arc_top = r->chosen || c->reading.all ? ALL_ROWS : 10});
}

static bool check_request(const struct reading *r, const struct report_config *config,
                          struct error *err) {
    struct rate rates[MAX_RATES];
    if (config->rates && !metrics_rates(&r->profile, rates)) {
        error_set_cause(err, "there are no cache or branch events in %s", r->origin);
        return error_set_remedy(err, "record them with 'arcprof run --cache --branches'");
    }
    if (config->imbalance && r->profile.ranks.count < 2) {
        error_set_cause(err, "there are no ranks to compare in %s", r->origin);
        return error_set_remedy(
            err, "sum their files with 'arcprof merge', and report on all of the sum");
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
    if (!check_request(r, config, err))
        return false;
    r->view.sort = (enum view_sort)config->sort;
    reading_begin(r);
    if (r->page.format == FORMAT_JSON)
        view_json_graph(&r->view, reading_limits(r, ALL_ROWS, 0));
    if (count_sections(config))
        write_sections(r, config);
    else if (r->page.format == FORMAT_CSV)
        view_functions(&r->view, reading_limits(r, ALL_ROWS, 0));
    else if (page_is_for_people(&r->page))
        write_overview(r);
    if (r->page.format == FORMAT_JSON && config->grouping != BY_PROCESS &&
        view_count_units(&r->analysis, BY_PROCESS))
        view_groups(&r->view, BY_PROCESS, reading_limits(r, ALL_ROWS, 0));
    if (r->page.format == FORMAT_JSON)
        view_imbalance(&r->view, reading_limits(r, ALL_ROWS, 0), true);
    view_remarks(&r->view);
    reading_end(r);
    return true;
}

static int run(const struct reading_config *config, const string_list *files) {
    return reading_run(config, files, write_report);
}

static int report_main(int argc, char **argv) {
    struct report_config config = {.reading.drops_addresses = true, .grouping = -1};
    return reading_main(&report_command, argc, argv, &config.reading, run);
}

const struct command report_command = {
    .name = "report",
    .operands = "[FILE...]",
    .summary = "Show where the cost is: lines, functions, call graph and tree",
    .details = "FILE is a profile in any format that arcprof reads, or - for standard input; the "
               "default is " DEFAULT_PROFILE ". Files with the same events are summed. Files with "
               "different events, such as the counts and the time of one build, are joined.\n\n"
               "The options from --my-code to --by choose sections. With none, the report shows "
               "the top of the most useful ones. A NAME or PATTERN is a function's name, a part of "
               "it, a wildcard pattern or a regular expression.",
    .options = report_options,
    .option_count = COUNT_OF(report_options),
    .main = report_main,
};
