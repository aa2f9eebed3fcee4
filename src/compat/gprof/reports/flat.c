#include "compat/gprof/reports/reports.h"

#include <math.h>

struct call_unit {
    const char *prefix;
    double scale;
};

struct flat {
    struct gprof_subject *s;
    struct printout *printout;
    struct call_unit per_call;
    int time_decimals, call_decimals;
    double total, sum;
};

static const struct call_unit call_units[] = {{"T", 1e-12}, {"G", 1e-9}, {"M", 1e-6}, {"K", 1e-3},
                                              {" ", 1},     {"m", 1e3},  {"u", 1e6},  {"n", 1e9},
                                              {"p", 1e12},  {"f", 1e15}, {"a", 1e18}};

/* The unit that puts the largest total per call between 1 and 1000. */
static struct call_unit fitting_unit(const struct gprof_subject *s) {
    double largest = 0;
    for (uint32_t i = 0; i < s->graph.function_count; i++) {
        const struct call_node *node = &s->graph.nodes[i];
        if (node->calls)
            largest = fmax(largest, (node->self + node->children) / (double)node->calls);
    }
    if (largest == 0)
        return s->from_gmon ? call_units[0] : (struct call_unit){" ", 1};
    size_t i = 0;
    while (i + 1 < COUNT_OF(call_units) && call_units[i].scale * (largest / s->unit.rate) < 1)
        i++;
    return call_units[i];
}

static void choose_units(struct flat *f) {
    const struct gprof_subject *s = f->s;
    f->time_decimals = f->call_decimals = 2;
    if (s->unit.singular) {
        f->per_call = (struct call_unit){"", 1};
    } else if (s->settings->is_bsd && s->unit.rate >= 1e4) {
        f->per_call =
            s->unit.rate >= 1e7 ? (struct call_unit){"n", 1e9} : (struct call_unit){"u", 1e6};
        f->time_decimals = 3;
        f->call_decimals = 0;
    } else {
        f->per_call = s->settings->traditional ? (struct call_unit){"m", 1e3} : fitting_unit(s);
    }
}

void print_granularity(const struct gprof_subject *s, double total, struct printout *printout) {
    const struct cost_unit *unit = &s->unit;
    printout_put(printout, "\ngranularity: each sample hit covers ");
    if (s->settings->is_bsd || !s->from_gmon)
        printout_printf(printout, "%g byte(s)", unit->bin_bytes);
    else
        printout_printf(printout, "%.0f byte(s)", 2 * floor(unit->bin_bytes / 2));
    if (total > 0)
        printout_printf(printout, " for %.2f%% of %.2f %s\n\n", 100 / total, total / unit->rate,
                        unit->name);
}

static void print_heading(struct flat *f) {
    const struct cost_unit *unit = &f->s->unit;
    if (f->s->settings->traditional)
        print_granularity(f->s, f->total, f->printout);
    else
        printout_printf(f->printout, "\nEach sample counts as %g %s.\n", 1 / unit->rate,
                        unit->singular ? unit->singular : unit->name);
    if (f->total <= 0) {
        printout_put(f->printout, " no time accumulated\n\n");
        f->total = 1;
    }
    int wide = 10 + unit->extra_width, narrow = 8 + unit->extra_width;
    const char *per_call =
        arena_printf(&f->s->arena, "%s%s/call", f->per_call.prefix, unit->symbol);
    printout_printf(f->printout, "  %%   %*s %*s          %*s %*s          \n", wide, "cumulative",
                    narrow, "self  ", narrow, "self  ", narrow, "total ");
    printout_printf(f->printout, " time %*.*s  %*.*s    calls %*s %*s  name    \n", wide - 1,
                    wide - 1, unit->name, narrow, narrow, unit->name, narrow, per_call, narrow,
                    per_call);
}

static void put_column(const struct flat *f, int width, int decimals, double value) {
    printout_spaces(f->printout, 1);
    printout_fixed(f->printout, width + f->s->unit.extra_width, decimals, value);
}

static void print_calls(const struct flat *f, const struct call_node *node) {
    double rate = f->s->unit.rate, total = node->self + node->children;
    int column = 9 + f->s->unit.extra_width;
    if (node->calls) {
        double calls = (double)node->calls;
        printout_spaces(f->printout, 1);
        printout_count(f->printout, 8, node->calls);
        put_column(f, 8, f->call_decimals, f->per_call.scale * node->self / rate / calls);
        put_column(f, 8, f->call_decimals, f->per_call.scale * total / rate / calls);
    } else if (f->s->settings->is_bsd && f->s->has_call_counts && total != 0) {
        printout_put(f->printout, "        0");
        put_column(f, 7, 2, 100 * node->self / total);
        printout_put(f->printout, "%");
        printout_spaces(f->printout, column);
    } else {
        printout_spaces(f->printout, 9 + 2 * column);
    }
    printout_spaces(f->printout, 2);
}

static void print_row(struct flat *f, uint32_t routine) {
    struct gprof_subject *s = f->s;
    const struct call_node *node = &s->graph.nodes[routine];
    bool traditional = s->settings->traditional;
    f->sum += node->self;
    printout_fixed(f->printout, traditional ? 5 : 6, traditional ? 1 : 2,
                   100 * node->self / f->total);
    put_column(f, traditional ? 10 : 9, f->time_decimals, f->sum / s->unit.rate);
    put_column(f, 8, f->time_decimals, node->self / s->unit.rate);
    print_calls(f, node);
    printout_put(f->printout,
                 traditional ? subject_citation(s, routine)->text : subject_label(s, routine));
    if (!traditional)
        printout_put(f->printout, "\n");
}

static uint64_t calls_of(const struct gprof_subject *s, uint32_t routine) {
    return s->graph.nodes[routine].calls;
}

static uint64_t self_of(const struct gprof_subject *s, uint32_t routine) {
    return cost_key(s->graph.nodes[routine].self);
}

static bool has_row(const struct gprof_subject *s, uint32_t routine) {
    const struct call_node *node = &s->graph.nodes[routine];
    return s->is_in_flat[routine] && (s->settings->shows_unused || node->calls || node->self != 0 ||
                                      (s->settings->is_bsd && node->children != 0));
}

void print_flat_profile(struct gprof_subject *s, struct printout *printout) {
    const struct gprof_settings *settings = s->settings;
    struct flat f = {.s = s, .printout = printout, .total = s->flat_total};
    printout->has_report |= settings->is_bsd;
    printout_begin_report(printout);
    if (!settings->traditional) {
        printout_put(printout, "Flat profile:\n");
    } else if (!settings->brief) {
        printout_put(printout, "\n\n\nflat profile:\n");
        print_flat_legend(s, printout);
    }
    choose_units(&f);
    print_heading(&f);
    VEC(uint32_t) rows = {0};
    for (uint32_t i = 0; i < s->graph.function_count; i++)
        if (has_row(s, s->by_name[i]))
            VEC_PUSH(&rows, s->by_name[i]);
    subject_sort(s, rows.items, rows.count, calls_of);
    subject_sort(s, rows.items, rows.count, self_of);
    for (size_t i = 0; i < rows.count; i++)
        print_row(&f, rows.items[i]);
    VEC_FREE(&rows);
    if (!settings->brief && !settings->traditional)
        print_flat_legend(s, printout);
}
