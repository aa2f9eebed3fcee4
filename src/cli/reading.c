#include "cli/reading.h"

#include "analysis/balance.h"
#include "analysis/graph/match.h"
#include "analysis/join.h"
#include "analysis/metrics.h"
#include "analysis/stacks/filter.h"
#include "base/text.h"
#include "cli/loading.h"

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
                     bool is_alone, struct error *err) {
    struct profile p;
    profile_init(&p);
    bool ok = cli_load_with(path, options, &p, err);
    if (!ok)
        profile_free(&p);
    else if (!is_alone && balance_rank_plus_one(&p))
        balance_make_rank(&p, path);
    return ok && joiner_add(joiner, &p, path, err);
}

static bool load_files(struct reading *r, const char *const *paths, size_t count,
                       struct error *err) {
    struct joiner joiner = {0};
    struct profile joined;
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++)
        ok = load_one(&joiner, paths[i],
                      (struct load_options){.executable = r->config->executable,
                                            .drops_addresses = r->config->drops_addresses},
                      count == 1, err);
    ok = ok && joiner_finish(&joiner, &joined, err);
    const char *how = joiner.groups.count > 1 ? "joined" : "summed";
    r->origin = count == 1   ? (strcmp(paths[0], "-") == 0 ? "standard input" : paths[0])
                : count == 2 ? arena_printf(&r->arena, "%s and %s, %s", paths[0], paths[1], how)
                             : arena_printf(&r->arena, "%zu files, %s", count, how);
    joiner_free(&joiner);
    if (!ok)
        return false;
    profile_free(&r->profile);
    r->profile = joined;
    if (!r->profile.event_count)
        return error_set_cause(err, "%s records no events", r->origin);
    metrics_add_cycles(&r->profile);
    memcpy(r->whole_totals, r->profile.totals, sizeof r->whole_totals);
    return true;
}

static bool is_number(const char *text, uint32_t number) {
    char *end;
    return number && strtoull(text, &end, 10) == number && !*end;
}

static bool has_process_number(const struct profile *p, const struct unit *unit, const char *text) {
    (void)p;
    return is_number(text, unit->process);
}

static bool has_pid_or_program(const struct profile *p, const struct unit *unit, const char *text) {
    const char *command = profile_text(p, unit->command);
    char *program = xasprintf("%.*s", (int)strcspn(command, " "), command);
    bool fits = is_number(text, unit->pid) || text_matches_wildcard(text, command) ||
                strcmp(text, program) == 0 || strcmp(text, text_base_name(program)) == 0;
    free(program);
    return fits;
}

static bool has_thread(const struct profile *p, const struct unit *unit, const char *text) {
    return is_number(text, unit->thread) ||
           (unit->thread_name.index &&
            text_matches_wildcard(text, profile_text(p, unit->thread_name)));
}

static bool has_part(const struct profile *p, const struct unit *unit, const char *text) {
    (void)p;
    return is_number(text, unit->part);
}

typedef bool unit_test(const struct profile *p, const struct unit *unit, const char *text);

/* Narrows the chosen units to those that pass, unless none does. */
static bool narrow_units(struct reading *r, unit_test *test, const char *text) {
    const struct profile *p = &r->profile;
    bool *passed = arena_alloc(&r->arena, p->units.count, sizeof *passed), any = false;
    for (unit_id id = {1}; id.index < p->units.count; id.index++) {
        passed[id.index] = (!r->units || r->units[id.index]) && test(p, profile_unit(p, id), text);
        any |= passed[id.index];
    }
    r->units = any ? passed : r->units;
    return any;
}

static bool choose_units(struct reading *r, struct error *err) {
    const struct {
        const char *noun, *text;
        unit_test *test, *other_test;
    } choices[] = {{"process", r->config->process, has_process_number, has_pid_or_program},
                   {"thread", r->config->thread, has_thread, NULL},
                   {"part", r->config->part, has_part, NULL}};
    for (size_t i = 0; i < COUNT_OF(choices); i++) {
        const char *text = choices[i].text;
        if (!text || narrow_units(r, choices[i].test, text) ||
            (choices[i].other_test && narrow_units(r, choices[i].other_test, text)))
            continue;
        error_set_cause(err, "there is no %s '%s' in %s", choices[i].noun, text, r->origin);
        return error_set_remedy(err, "'arcprof report --by %s' lists them", choices[i].noun);
    }
    return true;
}

static void analyse(struct reading *r) {
    analysis_build(&r->analysis, &r->profile, &(struct analysis_options){.units = r->units});
}

/* The nodes that any of the patterns names; NULL with an error if one names none. */
static bool *match_all(struct reading *r, const string_list *patterns, struct error *err) {
    bool *matched = arena_alloc(&r->arena, r->analysis.nodes.count, sizeof *matched);
    for (size_t i = 0; i < patterns->count; i++) {
        if (match_nodes(&r->analysis, patterns->items[i], matched))
            continue;
        error_set_cause(err, "no function that ran in %s matches '%s'", r->origin,
                        patterns->items[i]);
        error_set_remedy(err, "'arcprof report --flat --all --full-names' lists them");
        return NULL;
    }
    return matched;
}

static bool apply_filter(struct reading *r, const bool *matched, enum filter_mode mode,
                         struct error *err) {
    filter_profile(&r->profile, &r->analysis, matched, mode);
    if (!profile_finish(&r->profile, r->origin, err))
        return false;
    analyse(r);
    return true;
}

/* What is to be ignored may well not have run, so that is only worth a warning. */
static bool apply_filters(struct reading *r, struct error *err) {
    const struct reading_config *config = r->config;
    if (config->focus.count) {
        const bool *matched = match_all(r, &config->focus, err);
        if (!matched || !apply_filter(r, matched, FILTER_FOCUS, err))
            return false;
    }
    bool *matched = arena_alloc(&r->arena, r->analysis.nodes.count, sizeof *matched), any = false;
    for (size_t i = 0; i < config->ignore.count; i++) {
        if (match_nodes(&r->analysis, config->ignore.items[i], matched))
            any = true;
        else
            profile_warn(&r->profile, "No function matches '%s', so it drops nothing.",
                         config->ignore.items[i]);
    }
    return !any || apply_filter(r, matched, FILTER_IGNORE, err);
}

static bool unknown_event(const struct reading *r, const char *name, struct error *err) {
    struct buffer known = {0};
    profile_list_events(&r->profile, &known);
    error_set_cause(err, "there is no event '%s' in %s", name, r->origin);
    error_set_remedy(err, "choose from %s", buffer_text(&known));
    buffer_free(&known);
    return false;
}

static bool choose_events(struct reading *r, struct error *err) {
    struct view *v = &r->view;
    if (!r->config->events) {
        view_choose_events(v);
        return true;
    }
    event_set shown = 0;
    char *list = arena_strdup(&r->arena, r->config->events);
    for (const char *name; (name = strsep(&list, ","));) {
        int found = profile_find_event(&r->profile, name);
        if (found < 0 && strcmp(name, "all") != 0)
            return unknown_event(r, name, err);
        for (size_t event = 0; event < r->profile.event_count; event++) {
            if ((found < 0 || (size_t)found == event) && !event_set_has(shown, event)) {
                shown |= (event_set)1 << event;
                v->events[v->event_count++] = event;
            }
        }
    }
    return true;
}

/* A pattern without a wildcard stands for any path that has it in it. */
static void set_ownership(struct reading *r) {
    const string_list *paths = &r->config->my_paths;
    const char **patterns = arena_alloc(&r->arena, paths->count, sizeof *patterns);
    for (size_t i = 0; i < paths->count; i++) {
        const char *path = paths->items[i];
        path += text_starts_with(path, "./") ? 2 : 0;
        patterns[i] = arena_printf(&r->arena, "*%s%s", path, strpbrk(path, "*?") ? "" : "*");
    }
    r->ownership = (struct ownership){.patterns = patterns, .pattern_count = paths->count};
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

bool reading_open(struct reading *r, const struct reading_config *config, const string_list *files,
                  struct error *err) {
    static const char *const default_files[] = {DEFAULT_PROFILE};
    *r = (struct reading){.config = config};
    profile_init(&r->profile);
    if (!files->count && access(DEFAULT_PROFILE, F_OK) != 0) {
        error_set_cause(err, "there is no " DEFAULT_PROFILE " in this folder");
        return error_set_remedy(err, "name a profile, or make one with 'arcprof run PROGRAM'");
    }
    const char *const *paths = files->count ? files->items : default_files;
    if (!load_files(r, paths, MAX(files->count, 1), err) || !choose_units(r, err))
        return false;
    if (r->units || config->focus.count || config->ignore.count)
        ranks_forget(&r->profile); /* they tell of the whole, and cannot be narrowed */
    analyse(r);
    if (!apply_filters(r, err))
        return false;
    if (config->functions.count && !(r->chosen = match_all(r, &config->functions, err)))
        return false;
    sources_init(&r->sources, &r->profile,
                 &(struct source_options){config->source_folders.items,
                                          config->source_folders.count, config->prefix_maps.items,
                                          config->prefix_maps.count, paths[0]});
    set_ownership(r);
    set_page(r);
    r->view = (struct view){
        .page = &r->page, .a = &r->analysis, .sources = &r->sources, .ownership = &r->ownership};
    return choose_events(r, err);
}

static void describe_narrowing(struct reading *r) {
    const struct reading_config *config = r->config;
    const struct {
        const char *words;
        const char *const *texts;
        size_t count;
    } choices[] = {{"process", &config->process, config->process != NULL},
                   {"thread", &config->thread, config->thread != NULL},
                   {"part", &config->part, config->part != NULL},
                   {"in and below", config->focus.items, config->focus.count},
                   {"without", config->ignore.items, config->ignore.count}};
    struct buffer text = {0};
    for (size_t i = 0; i < COUNT_OF(choices); i++)
        for (size_t n = 0; n < choices[i].count; n++)
            buffer_printf(&text, "%s%s %s", text.count ? ", " : "", choices[i].words,
                          choices[i].texts[n]);
    size_t event = r->view.events[0];
    double whole = (double)r->whole_totals[event];
    if (text.count)
        page_paragraph(&r->page, TONE_PLAIN,
                       "Narrowed to %.2f%% of the profile (%s). Percentages are of what is left.",
                       whole ? 100 * (double)r->analysis.totals[event] / whole : 0,
                       buffer_text(&text));
    buffer_free(&text);
}

void reading_begin(struct reading *r) {
    r->pager = pager_open(!r->config->no_pager && r->page.format == FORMAT_TEXT);
    r->page.out = r->json.out = r->pager.stream;
    view_header(&r->view, r->origin);
    describe_narrowing(r);
    if (r->page.format == FORMAT_JSON) {
        json_begin_object(&r->json, NULL);
        view_json_header(&r->view);
    }
    for (size_t i = 0; r->page.format == FORMAT_CSV && i < r->profile.warnings.count; i++)
        cli_warn(profile_text(&r->profile, r->profile.warnings.items[i]));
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
    r->view.threshold = has_threshold ? config->threshold : is_whole || config->top ? 0 : threshold;
    return config->top ? (size_t)config->top : is_whole || has_threshold ? ALL_ROWS : top;
}

void reading_free(struct reading *r) {
    sources_free(&r->sources);
    analysis_free(&r->analysis);
    profile_free(&r->profile);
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
    bool ok = reading_open(&r, config, files, &err) && write(&r, &err);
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
