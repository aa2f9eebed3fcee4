/* From settings and operands to reports, for both gprofs. */
#include "cli/cli.h"
#include "compat/gprof/inputs.h"
#include "compat/gprof/reports/reports.h"

struct report_plan {
    bool flat, graph, counts, source;
};

struct gprof_run {
    const struct gprof_settings *settings;
    struct inputs inputs;
    struct object_map map;
    struct gprof_subject subject;
    struct gprof_subject lines; /* of a profile that is no gmon.out, for the flat profile of -l */
    struct report_plan plan;
    struct printout printout;
    struct error err;
};

static bool check_options_fit_profile(struct gprof_run *x) {
    const struct gprof_settings *s = x->settings;
    const struct {
        bool is_given;
        char letter;
    } options[] = {{s->rules.drops_statics, 'a'},    {s->finds_static_calls, 'c'},
                   {s->prints_file_info, 'i'},       {s->layout != GMON_ANY, 'O'},
                   {s->object_map != NULL, 'R'},     {s->writes_sum, 's'},
                   {s->symbol_listing != NULL, 'S'}, {s->rules.drops_dotted, 'u'}};
    for (size_t i = 0; i < COUNT_OF(options); i++) {
        if (options[i].is_given) {
            error_set_cause(&x->err, "-%c works only on gmon.out files", options[i].letter);
            return error_set_remedy(&x->err, options[i].letter == 's'
                                                 ? "sum other profiles with 'arcprof merge'"
                                                 : "leave it out");
        }
    }
    return true;
}

static bool load_profile(struct gprof_run *x) {
    const struct profile *p = &x->inputs.profile;
    struct gprof_subject *s = &x->subject;
    if (!check_options_fit_profile(x) || !subject_from_profile(s, p, false, &x->err) ||
        (x->settings->by_line && !subject_from_profile(&x->lines, p, true, &x->err)))
        return false;
    for (size_t i = 0; i < p->warnings.count; i++)
        cli_warn(profile_text(p, p->warnings.items[i]));
    if (s->unit.singular)
        cli_warn(arena_printf(&s->arena,
                              "The costs are counts of %s, not times. For seconds, "
                              "record with 'arcprof run --time'.",
                              s->unit.name));
    if (!s->has_call_counts)
        cli_warn("The profile has no call counts, so their columns are blank. 'arcprof run' counts "
                 "calls.");
    return true;
}

static bool load_gmon(struct gprof_run *x) {
    const struct gprof_settings *settings = x->settings;
    if (settings->event) {
        error_set_cause(&x->err, "a gmon.out has no events for --event to choose from");
        return error_set_remedy(&x->err, "leave it out");
    }
    x->subject.binary = x->inputs.binary;
    if (settings->object_map && !object_map_read(&x->map, settings->object_map, &x->err))
        return false;
    return subject_from_gmon(&x->subject, &x->inputs.gmon, settings->object_map ? &x->map : NULL,
                             &x->err);
}

/* With no report asked for, those that the profile has data for, less the refused ones. */
static struct report_plan make_plan(const struct gprof_settings *s,
                                    const struct gprof_subject *subject) {
    struct report_plan plan = {s->flat.is_asked, s->graph.is_asked, s->counts.is_asked,
                               s->source.is_asked};
    bool has_other_output = s->prints_file_info || (s->writes_sum && !s->is_bsd) ||
                            s->orders_functions || s->object_map;
    if (plan.flat || plan.graph || plan.counts || plan.source || has_other_output)
        return plan;
    plan.flat = subject->has_times && !s->flat.is_refused;
    plan.graph = subject->has_arcs && !s->graph.is_refused;
    plan.counts = !subject->has_times && !subject->has_arcs && !s->counts.is_refused;
    return plan;
}

static bool check_plan(struct gprof_run *x) {
    const struct gprof_subject *s = &x->subject;
    if (x->plan.flat && !s->has_times) {
        error_set_cause(&x->err, "the profile has no histogram, so there is no flat profile");
        return error_set_remedy(&x->err, "ask for the call graph (-q) or the call counts (-C)");
    }
    if (x->plan.graph && !s->has_arcs) {
        error_set_cause(&x->err, "the profile has no call-graph data");
        return error_set_remedy(
            &x->err, s->from_gmon ? "use -pg both to compile and to link, or use 'arcprof run'"
                                  : "record it with 'arcprof run'");
    }
    if ((x->plan.counts || x->plan.source || x->settings->orders_functions) &&
        !s->has_call_counts) {
        error_set_cause(&x->err, "-A, -C and -r need call counts, and the profile has none");
        return error_set_remedy(&x->err, "record it with 'arcprof run'");
    }
    return true;
}

static void print_file_info(struct gprof_run *x) {
    static const char *const kinds[GMON_TAG_COUNT] = {"histogram", "call-graph",
                                                      "basic-block count"};
    for (size_t i = 0; i < x->inputs.gmon.files.count; i++) {
        const struct gmon_file *file = &x->inputs.gmon.files.items[i];
        printout_printf(&x->printout, "File `%s' (version %d) contains:\n",
                        subject_printable(&x->subject, file->name),
                        file->layout == GMON_GNU ? GMON_GNU_VERSION : 0);
        for (int tag = 0; tag < GMON_TAG_COUNT; tag++)
            printout_printf(&x->printout, "\t%zu %s record%s\n", file->records[tag], kinds[tag],
                            file->records[tag] == 1 ? "" : "s");
    }
    x->printout.has_report = true;
}

static bool print_reports(struct gprof_run *x) {
    const struct gprof_settings *settings = x->settings;
    struct gprof_subject *s = &x->subject;
    struct printout *printout = &x->printout;
    if (settings->prints_file_info)
        print_file_info(x);
    if (settings->is_bsd)
        print_cuts(s, printout);
    if (x->plan.graph && settings->traditional)
        print_call_graph(s, printout);
    if (x->plan.flat && x->lines.by_line)
        subject_analyze(&x->lines);
    if (x->plan.flat)
        print_flat_profile(x->lines.by_line ? &x->lines : s, printout);
    if (x->plan.graph && !settings->traditional)
        print_call_graph(s, printout);
    if (x->plan.graph || (settings->is_bsd && s->has_arcs))
        print_index(s, printout);
    if (x->plan.counts)
        print_execution_counts(s, printout);
    if (x->plan.source && !print_annotated_source(s, printout, &x->err))
        return false;
    if (settings->orders_functions)
        print_function_order(s, printout);
    if (settings->object_map)
        print_file_order(s, &x->map, printout);
    return true;
}

static bool run(struct gprof_run *x, const string_list *operands) {
    if (!inputs_read(&x->inputs, x->settings, operands, &x->err) ||
        !(x->inputs.profile_count ? load_profile(x) : load_gmon(x)))
        return false;
    x->plan = make_plan(x->settings, &x->subject);
    subject_analyze(&x->subject);
    if (x->settings->writes_sum && !subject_write_sum(&x->subject, &x->inputs.gmon, &x->err))
        return false;
    return check_plan(x) && print_reports(x);
}

int gprof_run(const struct gprof_settings *settings, const string_list *operands) {
    struct gprof_run x = {.settings = settings, .printout.stream = stdout};
    subject_init(&x.subject, settings);
    subject_init(&x.lines, settings);
    bool ok = run(&x, operands);
    printout_flush(&x.printout);
    subject_free(&x.subject);
    subject_free(&x.lines);
    if (settings->object_map)
        object_map_free(&x.map);
    inputs_free(&x.inputs);
    return ok ? 0 : cli_fail(&x.err, EXIT_ERROR);
}
