#include "cli/comparing.h"

#include <math.h>
#include <unistd.h>

enum { USUAL_ROWS = 10 };

struct comparing {
    const struct comparing_config *config;
    struct reading_config side_configs[SIDES];
    struct reading sides[SIDES];
    string_list events;
    struct diff diff;
    struct gate gate;
    struct changes changes;
};

static bool require_file(const char *path, enum side side, struct error *err) {
    if (strcmp(path, "-") == 0 || access(path, F_OK) == 0)
        return true;
    if (side == NEW) {
        error_set_cause(err, "there is no profile %s", path);
        return error_set_remedy(err, "name two profiles, or make one with 'arcprof run PROGRAM'");
    }
    error_set_cause(err, "there is no baseline: %s does not exist", path);
    return error_set_remedy(err,
                            "profile the old build with 'arcprof run -o FILE PROGRAM'; a second "
                            "plain run keeps the first as " DEFAULT_PROFILE ".old");
}

static bool open_sides(struct comparing *c, const char *paths[SIDES], struct error *err) {
    if (!require_file(paths[NEW], NEW, err) || !require_file(paths[OLD], OLD, err))
        return false;
    for (enum side side = OLD; side < SIDES; side++) {
        struct reading_config *config = &c->side_configs[side];
        *config = *c->config->reading;
        config->functions = (string_list){0}; /* a function may be in one profile alone */
        if (side == OLD && c->config->old_executable)
            config->executable = c->config->old_executable;
        if (config->events && strcmp(config->events, "all") == 0)
            config->events = NULL;
        if (!reading_open(&c->sides[side], config, &(string_list){&paths[side], 1, 1}, err))
            return false;
    }
    return true;
}

static bool choose_events(struct comparing *c, struct error *err) {
    const struct reading *old = &c->sides[OLD], *current = &c->sides[NEW];
    const struct view *v = &current->view;
    const char *first =
        diff_choose_event(&old->profile, old->origin, &current->profile, current->origin, err);
    if (!first)
        return false;
    if (!c->config->reading->events) {
        VEC_PUSH(&c->events, first);
        return true;
    }
    bool takes_all = !current->config->events;
    for (size_t i = 0; i < (takes_all ? current->profile.event_count : v->event_count); i++) {
        const char *name = view_event_name(v, takes_all ? i : v->events[i]);
        if (profile_find_event(&old->profile, name) >= 0)
            VEC_PUSH(&c->events, name);
    }
    return true;
}

static bool choose_named_rows(struct comparing *c, struct error *err) {
    const string_list *patterns = &c->config->reading->functions;
    struct table chosen = table_make(sizeof(uint32_t), 0);
    bool found = true;
    for (size_t p = 0; found && p < patterns->count; p++) {
        found = false;
        for (uint32_t i = 0; i < c->diff.functions.count; i++) {
            if (!diff_function_matches(&c->diff.functions.items[i], patterns->items[p]))
                continue;
            found = true;
            if (table_add_new(&chosen, &i))
                VEC_PUSH(&c->changes.rows, i);
        }
        if (!found)
            error_set_cause(err, "no function of these profiles matches '%s'", patterns->items[p]);
    }
    table_free(&chosen);
    return found ||
           error_set_remedy(err, "give a name that 'arcprof report' lists; * and ? are wildcards");
}

static bool figures_differ(const struct diff_function *f) {
    return f->in[OLD].self != f->in[NEW].self || f->in[OLD].inclusive != f->in[NEW].inclusive ||
           f->in[OLD].calls != f->in[NEW].calls;
}

/* People get the rows that each explain a hundredth of all change; scripts get every difference. */
static void choose_rows(struct comparing *c) {
    const struct reading_config *config = c->config->reading;
    const struct diff *d = &c->diff;
    bool for_people = page_is_for_people(c->changes.page);
    bool is_limited = config->top || config->threshold >= 0;
    c->changes.lists_all = !is_limited && (config->all || !for_people);
    double least = 0;
    for (size_t i = 0; !is_limited && !c->changes.lists_all && i < d->changed.count; i++)
        least += fabs((double)d->functions.items[d->changed.items[i]].change) / 100;
    if (config->threshold >= 0)
        least = config->threshold / 100 * fabs((double)d->totals[OLD]);
    size_t top = config->top                          ? config->top
                 : is_limited || c->changes.lists_all ? SIZE_MAX
                                                      : USUAL_ROWS;
    for (size_t i = 0; i < MIN(top, d->changed.count); i++)
        if (fabs((double)d->functions.items[d->changed.items[i]].change) >= least ||
            (!is_limited && !i))
            VEC_PUSH(&c->changes.rows, d->changed.items[i]);
    for (uint32_t i = 0; c->changes.lists_all && !for_people && i < d->functions.count; i++)
        if (!d->functions.items[i].change &&
            (config->all || figures_differ(&d->functions.items[i])))
            VEC_PUSH(&c->changes.rows, i);
}

static bool compare(struct comparing *c, struct error *err) {
    struct reading *old = &c->sides[OLD], *current = &c->sides[NEW];
    const string_list *functions = &c->config->reading->functions;
    diff_build(&c->diff, &old->analysis, &current->analysis, c->events.items[0],
               &(struct diff_options){c->config->by_self, &current->ownership});
    c->changes = (struct changes){&c->diff,
                                  &current->page,
                                  {&old->view, &current->view},
                                  {old->origin, current->origin},
                                  c->events.items,
                                  c->events.count,
                                  .gate = &c->gate};
    if (!functions->count)
        choose_rows(c);
    struct gate_options gate = {c->config->limits, c->config->limit_count, c->events.items,
                                c->events.count,   functions->items,       functions->count};
    return choose_named_rows(c, err) && gate_check(&c->gate, &c->diff, &gate, err);
}

static void write_changes(struct comparing *c) {
    struct reading *r = &c->sides[NEW];
    r->pager = pager_open(!r->config->no_pager && r->page.format == FORMAT_TEXT);
    r->page.out = r->json.out = r->pager.stream;
    if (r->page.format == FORMAT_JSON) {
        json_begin_object(&r->json, NULL);
        changes_json(&c->changes);
    }
    changes_header(&c->changes);
    c->config->write(&c->changes, c->config->state);
    for (size_t i = 0; r->page.format == FORMAT_CSV && i < c->diff.warnings.count; i++)
        cli_warn(c->diff.warnings.items[i]);
    reading_end(r);
    /* The output is bound for a file, and the job's log should still say why it failed. */
    struct page log = page_for(stderr, FORMAT_TEXT);
    if (c->gate.failures && r->page.format != FORMAT_TEXT)
        changes_gate(&c->changes, &log);
}

int comparing_run(const struct comparing_config *config, const char *old_path,
                  const char *new_path) {
    struct comparing *c = xcalloc(1, sizeof *c);
    c->config = config;
    struct error err;
    bool ok = open_sides(c, (const char *[]){old_path, new_path}, &err) && choose_events(c, &err) &&
              compare(c, &err);
    if (ok)
        write_changes(c);
    int status = !ok ? cli_fail(&err, EXIT_ERROR) : c->gate.failures ? EXIT_GATE : 0;
    VEC_FREE(&c->changes.rows);
    VEC_FREE(&c->gate.checks);
    VEC_FREE(&c->events);
    diff_free(&c->diff);
    reading_free(&c->sides[OLD]);
    reading_free(&c->sides[NEW]);
    free(c);
    return status;
}
