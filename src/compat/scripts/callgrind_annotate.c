/* callgrind_annotate: its options, its header, and its table of functions with their calls. */
#include "base/text.h"
#include "compat/scripts/classic.h"
#include "compat/scripts/scripts.h"

#include <errno.h>
#include <glob.h>
#include <unistd.h>

enum tree { TREE_NONE = 0, TREE_CALLERS = 1, TREE_CALLEES = 2, TREE_BOTH = 3 };

struct callgrind_annotate_config {
    struct classic_options classic; /* first, for CLASSIC_OPTIONS */
    bool inclusive, wants_version;
    enum tree tree;
};

static const struct option_spec options[] = {
    CLASSIC_OPTIONS(struct classic_options, "99", "List functions until they make up this share"),
    {.name = "inclusive",
     .arg = "yes|no",
     .default_text = "no",
     .help = "Add the cost of callees to each function",
     .parse = parse_yes_no,
     .offset = offsetof(struct callgrind_annotate_config, inclusive)},
    {.name = "tree",
     .arg = "none|caller|calling|both",
     .default_text = "none",
     .help = "List each function's callers, callees or both",
     .parse = parse_choice,
     .offset = offsetof(struct callgrind_annotate_config, tree)},
    VERSION_OPTION(struct callgrind_annotate_config, 0),
};

struct annotator {
    const struct callgrind_annotate_config *config;
    struct sheet sheet;
    struct sheet_source source;
    struct calls calls;
    struct classic classic;
    struct widths widths;
    int64_t summary[PROFILE_MAX_EVENTS];
    bool showed_recursion;
};

/* The value of a fact that the profile has once, or in every part alike; else NULL. */
static const char *sole_fact(const struct profile *p, const char *key, size_t *count) {
    const char *first = profile_fact(p, key);
    bool all_alike = true;
    *count = 0;
    for (size_t i = 0; i < p->facts.count; i++) {
        if (strcmp(profile_text(p, p->facts.items[i].key), key) == 0) {
            all_alike &= profile_text(p, p->facts.items[i].value) == first;
            ++*count;
        }
    }
    return all_alike ? first : NULL;
}

/* Whether the file states a figure for the whole of its only part, other than 0. */
static bool read_summary(struct annotator *a, const char *key) {
    size_t count;
    const char *text = sole_fact(&a->source.profile, key, &count);
    bool has_costs = false;
    memcpy(a->summary, a->sheet.totals, sizeof a->summary);
    for (size_t i = 0; count == 1 && i < a->sheet.recorded_count; i++) {
        char *end;
        errno = 0;
        a->summary[i] = strtoll(text, &end, 10);
        has_costs |= a->summary[i] != 0;
        if (errno)
            return false;
        text = end;
    }
    return has_costs;
}

/* Sets the totals, and returns what to say of them. */
static const char *choose_totals(struct annotator *a) {
    const struct profile *p = &a->source.profile;
    bool is_text = text_ends_with(profile_fact(p, "format"), "grind");
    size_t parts;
    sole_fact(p, "events", &parts);
    a->classic.dots_end_rows = !is_text || profile_fact(p, "short_lines");
    a->classic.totals = a->summary;
    if (is_text && parts == 1 && (read_summary(a, "summary") || read_summary(a, "totals")))
        return "";
    a->classic.totals = p->self.count ? a->sheet.totals : NULL;
    return is_text && parts == 1 ? " (calculated)" : "";
}

static void print_header(const struct annotator *a) {
    const struct profile *p = &a->source.profile;
    const struct sheet_input *input = &a->sheet.inputs.items[0];
    const char *creator = profile_fact(p, "creator");
    layout_rule();
    layout_format("Profile data file '%s'", input->path);
    if (creator && *creator)
        layout_format(" (creator: %s)", creator);
    putchar('\n');
    layout_rule();
    for (const char *line = input->description; *line; line = strchr(line, '\n') + 1)
        if (!text_starts_with(line, "Option:"))
            layout_format("%.*s\n", (int)strcspn(line, "\n"), line);
    layout_format("Profiled target:  %s", *input->command ? input->command : "(unknown)");
    size_t count;
    const char *pid = sole_fact(p, "pid", &count), *part = sole_fact(p, "part", &count);
    const char *thread = sole_fact(p, "thread", &count);
    if (pid)
        layout_format(" (PID %s%s%s%s%s)", pid, part ? ", part " : "", part ? part : "",
                      thread ? ", thread " : "", thread ? thread : "");
    putchar('\n');
}

static void end_row(const char *object) {
    if (object)
        layout_format(" [%s]", object);
    putchar('\n');
}

static int compare_edges(const void *left, const void *right, void *state) {
    const struct annotator *a = state;
    uint32_t x = *(const uint32_t *)left, y = *(const uint32_t *)right;
    int order = classic_compare(&a->classic, table_values(&a->calls.edges, x) + ARC_INCLUSIVE,
                                table_values(&a->calls.edges, y) + ARC_INCLUSIVE);
    return order ? order : COMPARE(x, y);
}

static void print_edges(struct annotator *a, uint32_t row, enum tree side) {
    if (!(a->config->tree & side))
        return;
    const struct buckets *groups = side == TREE_CALLERS ? &a->calls.by_callee : &a->calls.by_caller;
    uint32_t *edges = buckets_items(groups, row);
    qsort_r(edges, buckets_size(groups, row), sizeof *edges, compare_edges, a);
    for (size_t i = 0; i < buckets_size(groups, row); i++) {
        const struct edge_key *edge = calls_edge(&a->calls, edges[i]);
        const int64_t *values = table_values(&a->calls.edges, edges[i]);
        classic_print_costs(&a->classic, &a->widths, values + ARC_INCLUSIVE);
        if (side == TREE_CALLERS) {
            fputs(" < ", stdout);
            classic_print_row_name(&a->classic, edge->caller);
            printf(" (%sx)", text_grouped(values[ARC_CALLS]).text);
            end_row(a->calls.rows.items[edge->caller].object);
        } else {
            fputs(" >   ", stdout);
            classic_print_callee(&a->classic, edges[i], values);
            end_row(edge->full_path.index ? NULL : a->calls.rows.items[edge->callee].object);
        }
    }
}

static void print_row(struct annotator *a, uint32_t row) {
    const struct row_facts *facts = &a->calls.rows.items[row];
    if (a->config->tree)
        putchar('\n');
    print_edges(a, row, TREE_CALLERS);
    classic_print_costs(&a->classic, &a->widths, classic_row_costs(&a->classic, row));
    fputs(a->config->tree ? " *  " : " ", stdout);
    classic_print_row_name(&a->classic, row);
    end_row(facts->object && *facts->object ? facts->object : NULL);
    print_edges(a, row, TREE_CALLEES);
    VEC_PUSH(&a->classic.files, sheet_row(&a->sheet, row)->file);
    a->showed_recursion |= a->calls.rows.items[facts->home].is_bounded;
}

static bool thresholds_are_met(const struct classic *c, const double *covered) {
    for (size_t i = 0; i < c->sorted.count; i++) {
        int64_t total = c->totals ? c->totals[c->sorted.events[i]] : 0;
        if (covered[i] * 100 / (total > 0 ? (double)total : 1) < c->thresholds[i])
            return false;
    }
    return true;
}

static void print_functions(struct annotator *a) {
    const struct classic *c = &a->classic;
    row_list rows = classic_begin_table(c, &a->widths);
    double covered[PROFILE_MAX_EVENTS] = {0};
    bool lists_all = c->sorted.thresholds[0] == c->options->threshold && c->thresholds[0] >= 100;
    for (size_t r = 0; r < rows.count && (lists_all || !thresholds_are_met(c, covered)); r++) {
        sheet_prefetch_rows(&a->sheet, rows.items + r, rows.count - r);
        print_row(a, rows.items[r]);
        const int64_t *costs = classic_row_costs(c, rows.items[r]);
        for (size_t i = 0; i < c->sorted.count; i++) {
            size_t event = c->sorted.events[i];
            if (event >= classic_written_count(c, costs))
                continue;
            /* Inclusive costs overlap: the list ends when a row leaves little enough uncovered. */
            if (a->config->inclusive)
                covered[i] = (c->totals ? (double)c->totals[event] : 0) - (double)costs[event];
            else
                covered[i] += (double)costs[event];
        }
    }
    putchar('\n');
    VEC_FREE(&rows);
}

/* Most of a large profile is in files that are not at hand, whose lines are not worth sorting. */
static void add_lines_to_annotate(struct annotator *a) {
    const struct classic *c = &a->classic;
    size_t count = a->sheet.strings.texts.count;
    bool *tried = arena_alloc(&a->sheet.strings.arena, count, sizeof *tried);
    bool *wanted = arena_alloc(&a->sheet.strings.arena, count, sizeof *wanted);
    for (size_t i = 0; i < c->files.count; i++) {
        str_id file = c->files.items[i];
        if (!tried[file.index] && (c->options->annotate || i < c->user_file_count))
            wanted[file.index] = classic_has_source(c, sheet_text(&a->sheet, file));
        tried[file.index] = true;
    }
    sheet_source_add_lines(&a->source, wanted);
}

static void print_notes(const struct annotator *a) {
    fflush(stdout);
    if (a->showed_recursion)
        cli_warn("A recursive function has one row, which counts an instruction once. Calls within "
                 "a recursion, and functions whose recursion levels were not recorded, show upper "
                 "bounds.");
    if (a->classic.left_calls_out)
        cli_warn("Where functions or recursion levels share a source line, its '=>' lines are the "
                 "calls of one of them, as in Valgrind's script. 'arcprof annotate' shows all.");
}

static bool annotate(struct annotator *a, const char *path, struct error *err) {
    if (!sheet_source_load(&a->source, path, err))
        return false;
    const char *totals_note = choose_totals(a);
    calls_build(&a->calls, &a->source, a->config->inclusive);
    if (!classic_prepare(&a->classic, 100, "0", err))
        return false;
    print_header(a);
    classic_print_settings_and_totals(&a->classic, totals_note);
    print_functions(a);
    add_lines_to_annotate(a);
    classic_print_sources(&a->classic);
    print_notes(a);
    return true;
}

static const char *default_profile(struct arena *arena, struct error *err) {
    static const char *const patterns[] = {"callgrind.out*", "cachegrind.out*", DEFAULT_PROFILE};
    const char *path = NULL;
    for (size_t i = 0; !path && i < COUNT_OF(patterns); i++) {
        glob_t found = {0};
        if (glob(patterns[i], 0, NULL, &found) == 0)
            path = arena_strdup(arena, found.gl_pathv[0]);
        globfree(&found);
    }
    if (path) {
        layout_format("Reading data from '%s'...\n", path);
        return path;
    }
    error_set_cause(err, "there is no callgrind.out*, cachegrind.out* or %s here", DEFAULT_PROFILE);
    error_set_remedy(err, "name the profile: callgrind_annotate FILE");
    return NULL;
}

static int run(const struct callgrind_annotate_config *config, const string_list *operands) {
    struct annotator a = {.config = config};
    sheet_init(&a.sheet);
    struct renaming renaming = {0};
    char *folder = getcwd(NULL, 0);
    if (folder)
        renaming.folder = arena_printf(&a.sheet.strings.arena, "%s/", folder);
    free(folder);
    a.source =
        (struct sheet_source){&a.sheet, .renaming = &renaming, .keeps_levels = true,
                              .needs_no_lines = !config->classic.annotate && operands->count < 2};
    a.classic = (struct classic){&config->classic, &a.sheet, .calls = &a.calls};
    if (operands->count) {
        a.classic.user_files = operands->items + 1;
        a.classic.user_file_count = operands->count - 1;
    }
    struct error err;
    const char *path =
        operands->count ? operands->items[0] : default_profile(&a.sheet.strings.arena, &err);
    bool ok = path && annotate(&a, path, &err);
    classic_free(&a.classic);
    calls_free(&a.calls);
    sheet_source_close(&a.source);
    sheet_free(&a.sheet);
    return ok ? 0 : cli_fail(&err, EXIT_ERROR);
}

static int callgrind_annotate_main(int argc, char **argv) {
    const struct command *command = &callgrind_annotate_command;
    struct callgrind_annotate_config config = {0};
    string_list operands = {0};
    int status;
    if (cli_parse(command, argc, argv, &config, &operands, EXIT_ERROR, &status))
        status = config.wants_version ? script_print_version(command) : run(&config, &operands);
    VEC_FREE(&operands);
    VEC_FREE(&config.classic.includes);
    return status;
}

const struct command callgrind_annotate_command = {
    .name = "callgrind_annotate",
    .link_name = "callgrind_annotate",
    .operands = "[PROFILE [SOURCE...]]",
    .summary = "Print a profile as Valgrind's callgrind_annotate does",
    .details = "PROFILE may be in any format that arcprof reads. Without it, the first\n"
               "callgrind.out*, cachegrind.out* or profile.arc in this folder is read.",
    .options = options,
    .option_count = COUNT_OF(options),
    .main = callgrind_annotate_main,
};
