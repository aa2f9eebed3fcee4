#include "cli/reading.h"

#include "analysis/balance.h"
#include "analysis/join.h"
#include "analysis/runtimes/restate.h"
#include "base/text.h"
#include "cli/folders.h"
#include "cli/showing/narrowing.h"
#include "model/runtimes.h"

#include <unistd.h>

enum { COLOUR_AUTO, COLOUR_ALWAYS, COLOUR_NEVER };

bool parse_prefix_map(const struct option_spec *spec, const char *text, void *field,
                      struct error *err) {
    if (strchr(text, '='))
        return parse_list(spec, text, field, err);
    error_set_cause(err, "'%s' is not a value for --%s", text, spec->name);
    return error_set_remedy(err, "give OLD=NEW, such as /build/src=./src");
}

static bool load_one(struct joiner *joiner, const char *path, struct load_options options,
                     bool is_alone, bool restates, struct error *err) {
    struct profile p;
    profile_init(&p);
    bool ok =
        cli_load_with(path, options, &p, err) && (!restates || runtimes_restate(&p, path, err));
    if (!ok)
        profile_free(&p);
    else if (!is_alone && balance_rank_plus_one(&p))
        balance_make_rank(&p, path);
    return ok && joiner_add(joiner, &p, path, err);
}

static bool load_files(struct reading *r, enum side side, const string_list *files,
                       bool is_machine_view, struct subject_side *loaded, struct error *err) {
    const struct reading_config *config = r->config;
    const char *const *paths = files->items;
    size_t count = files->count;
    struct load_options options = {.executable = side == OLD && config->old_executable
                                                     ? config->old_executable
                                                     : config->executable,
                                   .drops_addresses = config->drops_addresses,
                                   /* Several files would each keep other functions. */
                                   .address_limit = count == 1 ? config->address_limit : NULL};
    struct joiner joiner = {0};
    struct profile joined;
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++)
        ok = load_one(&joiner, paths[i], options, count == 1, !is_machine_view, err);
    ok = ok && joiner_finish(&joiner, &joined, err);
    const char *how = joiner.groups.count > 1 ? "joined" : "summed";
    const char *origin = count == 1 ? (strcmp(paths[0], "-") == 0 ? "standard input" : paths[0])
                         : count == 2
                             ? arena_printf(&r->arena, "%s and %s, %s", paths[0], paths[1], how)
                             : arena_printf(&r->arena, "%zu files, %s", count, how);
    joiner_free(&joiner);
    if (!ok)
        return false;
    profile_free(&r->profiles[side]);
    r->profiles[side] = joined;
    if (!joined.event_count)
        return error_set_cause(err, "%s records no events", origin);
    metrics_add_cycles(&r->profiles[side]);
    *loaded =
        (struct subject_side){&r->profiles[side],
                              origin,
                              {config->source_folders.items, config->source_folders.count,
                               config->prefix_maps.items, config->prefix_maps.count, paths[0]}};
    return true;
}

static bool unknown_event(const struct reading *r, const char *name, struct error *err) {
    enum side side =
        subject_is_comparison(&r->subject) && profile_find_event(&r->profiles[OLD], name) < 0 ? OLD
                                                                                              : NEW;
    struct buffer known = {0};
    profile_list_events(&r->profiles[side], &known);
    error_set_cause(err, "there is no event '%s' in %s", name,
                    r->subject.options.sides[side].origin);
    error_set_remedy(err, "choose from %s", buffer_text(&known));
    buffer_free(&known);
    return false;
}

/* CSV and JSON of a profile on its own get every event; but spinning, which the file does not have,
 * would shift CSV's columns from one program to the next. */
static void choose_usual_events(struct reading *r) {
    struct view *v = view_open(&r->subject, &r->query);
    bool takes_all = !page_is_for_people(&r->page) && !subject_is_comparison(&r->subject);
    r->event_count = takes_all ? view_all_events(v, r->events) : view_telling_events(v, r->events);
    while (r->page.format == FORMAT_CSV && r->event_count > 1 &&
           event_is_spinning(r->subject.events.items[r->events[r->event_count - 1]].name))
        r->event_count--;
    view_close(v);
}

static bool choose_events(struct reading *r, struct error *err) {
    event_set shown = 0;
    char *list = r->config->events ? arena_strdup(&r->arena, r->config->events) : NULL;
    if (!list)
        choose_usual_events(r);
    for (const char *name; (name = strsep(&list, ","));) {
        int found = subject_find_event(&r->subject, name);
        if (found < 0 && strcmp(name, "all") != 0)
            return unknown_event(r, name, err);
        for (size_t event = 0; event < r->subject.events.count; event++) {
            if ((found < 0 || (size_t)found == event) && !event_set_has(shown, event)) {
                shown |= (event_set)1 << event;
                r->events[r->event_count++] = event;
            }
        }
    }
    r->query.event = r->events[0];
    return true;
}

/* A pattern without a wildcard stands for any path that has it in it. */
static struct ownership make_ownership(struct reading *r) {
    const string_list *paths = &r->config->my_paths;
    const char **patterns = arena_alloc(&r->arena, paths->count, sizeof *patterns);
    for (size_t i = 0; i < paths->count; i++) {
        const char *path = paths->items[i];
        path += text_starts_with(path, "./") ? 2 : 0;
        patterns[i] = arena_printf(&r->arena, "*%s%s", path, strpbrk(path, "*?") ? "" : "*");
    }
    return (struct ownership){.patterns = patterns, .pattern_count = paths->count};
}

static void set_page(struct reading *r) {
    enum { LEAST_WIDTH = 40, MOST_WIDTH = 10000 };
    const struct reading_config *config = r->config;
    r->page = page_for(stdout, (enum page_format)config->format);
    r->page.full_names = config->full_names;
    r->page.json = &r->json;
    if (config->width)
        r->page.width = MIN(MAX(config->width, LEAST_WIDTH), MOST_WIDTH);
    if (config->colour != COLOUR_AUTO)
        r->page.colour = config->colour == COLOUR_ALWAYS && config->format == FORMAT_TEXT;
}

/* `files[OLD]` is NULL for a profile on its own. */
static bool open_subject(struct reading *r, const string_list *const files[SIDES],
                         bool is_machine_view, struct error *err) {
    struct subject_options options = {.ownership = make_ownership(r)};
    for (enum side side = OLD; side < SIDES; side++)
        if (files[side] &&
            !load_files(r, side, files[side], is_machine_view, &options.sides[side], err))
            return false;
    cli_begin_work("Analysing", &options.sides[NEW]);
    bool ok = subject_open(&r->subject, &options, err);
    cli_end_work();
    return ok;
}

/* A name of something inside OpenMP or MPI can only mean the machine's view. What is inside is
 * known only once every file has been rewritten, and to keep both views would double the memory of
 * each report for the sake of a rare one. So the files are read again. */
static bool reopen_as_it_ran(struct reading *r, const string_list *const files[SIDES],
                             const char *pattern, struct error *err) {
    subject_close(&r->subject);
    if (!open_subject(r, files, true, err)) {
        error_set_cause(err,
                        "'%s' runs inside OpenMP or MPI, and the profile cannot be read a second "
                        "time to show that",
                        pattern);
        return error_set_remedy(err, "add --machine-view");
    }
    subject_warn(&r->subject, "A function that was asked for runs inside OpenMP or MPI, so this is "
                              "the machine's view, as with --machine-view.");
    return true;
}

static bool open_sides(struct reading *r, const string_list *const files[SIDES],
                       struct error *err) {
    if (!open_subject(r, files, r->config->machine_view, err))
        return false;
    const char *hidden = r->config->machine_view ? NULL : narrowing_hidden_pattern(r);
    if (hidden && !reopen_as_it_ran(r, files, hidden, err))
        return false;
    cli_begin_work("Analysing", &r->subject.options.sides[NEW]);
    bool ok = narrowing_choose(r, err) && choose_events(r, err);
    cli_end_work();
    r->query.my_code = r->config->my_code;
    return ok;
}

void reading_init(struct reading *r, const struct reading_config *config) {
    *r = (struct reading){.config = config};
    profile_init(&r->profiles[OLD]);
    profile_init(&r->profiles[NEW]);
    set_page(r);
}

bool reading_open(struct reading *r, const struct reading_config *config, const string_list *files,
                  struct error *err) {
    reading_init(r, config);
    if (!files->count && access(DEFAULT_PROFILE, F_OK) != 0) {
        error_set_cause(err, "there is no " DEFAULT_PROFILE " in this folder");
        return error_set_remedy(err, "name a profile, or make one with 'arcprof run PROGRAM'");
    }
    string_list found = {0};
    bool ok = true;
    if (!files->count)
        VEC_PUSH(&found, DEFAULT_PROFILE);
    for (size_t i = 0; ok && i < files->count; i++)
        ok = folder_expand(files->items[i], &found, &r->arena, err);
    ok = ok && open_sides(r, (const string_list *[]){NULL, &found}, err);
    VEC_FREE(&found);
    return ok;
}

bool reading_open_sides(struct reading *r, const struct reading_config *config,
                        const string_list files[SIDES], struct error *err) {
    reading_init(r, config);
    return open_sides(r, (const string_list *[]){&files[OLD], &files[NEW]}, err);
}

bool reading_open_pair(struct reading *r, const struct reading_config *config, const char *old_path,
                       const char *new_path, struct error *err) {
    return reading_open_sides(r, config, (string_list[]){{&old_path, 1, 1}, {&new_path, 1, 1}},
                              err);
}

void reading_open_printer(struct reading *r) {
    printer_open(&r->printer, &r->page, &r->subject, &r->query, r->events, r->event_count);
}

void reading_begin_output(struct reading *r) {
    r->pager = pager_open(!r->config->no_pager && r->page.format == FORMAT_TEXT);
    r->page.out = r->json.out = r->pager.stream;
    if (r->page.format == FORMAT_JSON)
        json_begin_object(&r->json, NULL);
}

void reading_begin(struct reading *r) {
    reading_begin_output(r);
    size_t count;
    const char *const *warnings = view_warnings(r->printer.views[0], &count);
    for (size_t i = 0; r->page.format == FORMAT_CSV && i < count; i++)
        cli_warn(warnings[i]);
    if (subject_is_comparison(&r->subject))
        return;
    print_header(&r->printer, r->subject.options.sides[NEW].origin);
    narrowing_describe(r);
    if (r->page.format == FORMAT_JSON)
        print_json_header(&r->printer);
}

void reading_end(struct reading *r) {
    if (r->page.format == FORMAT_JSON)
        json_end_object(&r->json);
    pager_close(&r->pager);
}

size_t reading_limits(struct reading *r, size_t top, double threshold) {
    const struct reading_config *config = r->config;
    bool is_whole = config->all || !page_is_for_people(&r->page);
    bool has_threshold = config->threshold >= 0;
    r->printer.threshold = has_threshold             ? config->threshold
                           : is_whole || config->top ? 0
                                                     : threshold;
    return config->top ? (size_t)config->top : is_whole || has_threshold ? ALL_ROWS : top;
}

void reading_free(struct reading *r) {
    printer_close(&r->printer);
    subject_close(&r->subject);
    VEC_FREE(&r->query.focus);
    VEC_FREE(&r->query.ignore);
    VEC_FREE(&r->chosen);
    profile_free(&r->profiles[OLD]);
    profile_free(&r->profiles[NEW]);
    arena_free(&r->arena);
}

static void free_config(struct reading_config *config) {
    string_list *lists[] = {&config->functions, &config->focus,          &config->ignore,
                            &config->my_paths,  &config->source_folders, &config->prefix_maps};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        VEC_FREE(lists[i]);
}

int reading_run(const struct reading_config *config, const string_list *files,
                bool (*write)(struct reading *r, struct error *err)) {
    struct reading r;
    struct error err;
    bool ok = reading_open(&r, config, files, &err);
    if (ok)
        reading_open_printer(&r);
    ok = ok && write(&r, &err);
    reading_free(&r);
    return ok ? 0 : cli_fail(&err, EXIT_ERROR);
}

int reading_main(const struct command *command, int argc, char **argv,
                 struct reading_config *config,
                 int (*run)(const struct reading_config *config, const string_list *files)) {
    string_list files = {0};
    int status;
    config->threshold = -1;
    if (cli_parse(command, argc, argv, config, &files, EXIT_ERROR, &status))
        status = run(config, &files);
    free_config(config);
    VEC_FREE(&files);
    return status;
}
