#include "cli/showing/narrowing.h"

#include "analysis/patterns/match.h"
#include "analysis/runtimes/restate.h"
#include "base/text.h"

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
static bool narrow_units(struct reading *r, enum side side, unit_test *test, const char *text) {
    const struct profile *p = &r->profiles[side];
    const bool *units = r->query.units[side];
    bool *passed = arena_alloc(&r->arena, p->units.count, sizeof *passed), any = false;
    for (unit_id id = {1}; id.index < p->units.count; id.index++) {
        passed[id.index] = (!units || units[id.index]) && test(p, profile_unit(p, id), text);
        any |= passed[id.index];
    }
    r->query.units[side] = any ? passed : units;
    return any;
}

static const char *origin_of(const struct reading *r, enum side side) {
    return r->subject.options.sides[side].origin;
}

static bool choose_units(struct reading *r, enum side side, struct error *err) {
    const struct {
        const char *noun, *text;
        unit_test *test, *other_test;
    } choices[] = {{"process", r->config->process, has_process_number, has_pid_or_program},
                   {"thread", r->config->thread, has_thread, NULL},
                   {"part", r->config->part, has_part, NULL}};
    for (size_t i = 0; i < COUNT_OF(choices); i++) {
        const char *text = choices[i].text;
        if (!text || narrow_units(r, side, choices[i].test, text) ||
            (choices[i].other_test && narrow_units(r, side, choices[i].other_test, text)))
            continue;
        error_set_cause(err, "there is no %s '%s' in %s", choices[i].noun, text,
                        origin_of(r, side));
        return error_set_remedy(err, "'arcprof report --by %s' lists them", choices[i].noun);
    }
    return true;
}

/* Adds the functions that a pattern names among those that the query leaves so far. */
static bool find_functions(struct reading *r, const char *pattern, index_list *found) {
    struct query query = r->query;
    query.ignore = found == &r->query.ignore ? (index_list){0} : query.ignore;
    query.focus = found == &r->query.focus ? (index_list){0} : query.focus;
    struct view *v = view_open(&r->subject, &query);
    bool any = view_find_functions(v, pattern, found);
    view_close(v);
    return any;
}

static bool find_all(struct reading *r, const string_list *patterns, index_list *found,
                     struct error *err) {
    for (size_t i = 0; i < patterns->count; i++) {
        if (find_functions(r, patterns->items[i], found))
            continue;
        error_set_cause(err, "no function that ran in %s matches '%s'", origin_of(r, NEW),
                        patterns->items[i]);
        return error_set_remedy(err, "'arcprof report --flat --all --full-names' lists them");
    }
    return true;
}

/* The author's view takes the cost from such functions, but leaves their names in the profile. */
static const char *first_hidden(const struct reading *r, const string_list *patterns) {
    const struct profile *p = &r->profiles[NEW];
    for (size_t i = 0; i < patterns->count; i++) {
        index_list found = {0};
        bool is_shown = subject_find_functions(&r->subject, patterns->items[i], &found);
        VEC_FREE(&found);
        if (!is_shown && runtimes_are_in(p) && match_any_func(p, patterns->items[i]))
            return patterns->items[i];
    }
    return NULL;
}

const char *narrowing_hidden_pattern(const struct reading *r) {
    const char *pattern = first_hidden(r, &r->config->focus);
    return pattern || subject_is_comparison(&r->subject) ? pattern
                                                         : first_hidden(r, &r->config->functions);
}

bool narrowing_choose(struct reading *r, struct error *err) {
    const struct reading_config *config = r->config;
    for (enum side side = r->subject.first_side; side < SIDES; side++)
        if (!choose_units(r, side, err))
            return false;
    if (!find_all(r, &config->focus, &r->query.focus, err))
        return false;
    /* What is to be ignored may well not have run, so that is only worth a warning. */
    for (size_t i = 0; i < config->ignore.count; i++)
        if (!find_functions(r, config->ignore.items[i], &r->query.ignore))
            subject_warn(&r->subject, "No function matches '%s', so it drops nothing.",
                         config->ignore.items[i]);
    return subject_is_comparison(&r->subject) || find_all(r, &config->functions, &r->chosen, err);
}

void narrowing_describe(struct reading *r) {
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
    const struct view *v = r->printer.views[0];
    if (text.count)
        page_paragraph(&r->page, TONE_PLAIN,
                       "Narrowed to %s%.2f%% of the profile (%s). Percentages are of what is left.",
                       v->totals[NEW].cost.estimated ? "~" : "", view_percent_left(v, NEW),
                       buffer_text(&text));
    buffer_free(&text);
}
