#include "compat/gprof/symspec.h"

#include "base/text.h"
#include "cli/cli.h"
#include "symbols/demangle.h"

#include <ctype.h>

/* Whatever is NULL or 0 fits any routine. */
struct pattern {
    const char *file, *name;
    unsigned long line;
};

static struct pattern parse_pattern(struct gprof_subject *s, const char *spec) {
    struct pattern pattern = {0};
    const char *colon = strrchr(spec, ':');
    if (colon) {
        pattern.file = colon > spec ? arena_strndup(&s->arena, spec, (size_t)(colon - spec)) : NULL;
        spec = colon + 1;
    } else if (strchr(spec, '.')) {
        return (struct pattern){.file = spec};
    }
    if (isdigit((unsigned char)*spec))
        pattern.line = strtoul(spec, NULL, 10);
    else if (*spec)
        pattern.name = spec;
    return pattern;
}

static bool file_fits(const char *path, const char *ending) {
    if (!text_ends_with(path, ending))
        return false;
    size_t start = strlen(path) - strlen(ending);
    return start == 0 || path[start - 1] == '/';
}

/* A function's name also stands for those of its clones that GNU gprof cannot name. */
static bool name_fits(const struct gprof_routine *routine, const char *name) {
    size_t length = strlen(name);
    return strncmp(routine->name, name, length) == 0 &&
           (!routine->name[length] || (routine->is_optional && routine->name[length] == '.'));
}

static bool fits(const struct gprof_subject *s, const struct pattern *pattern,
                 const struct gprof_routine *r) {
    return (!pattern->line || pattern->line == r->line) &&
           (!pattern->name || name_fits(r, pattern->name)) &&
           (!pattern->file || file_fits(strings_text(&s->routines.files, r->file), pattern->file));
}

/* A run of fitting routines that ends in a function's own symbol takes in the function's lines, up
 * to the next run. */
static bool mark_pattern(struct gprof_subject *s, const struct pattern *pattern, bool *marks) {
    if (pattern->file || pattern->line)
        subject_need_positions(s);
    bool found = false;
    uint32_t open = NO_ROUTINE;
    for (uint32_t i = 0; i < s->routines.list.count; i++) {
        const struct gprof_routine *routine = &s->routines.list.items[i];
        if (fits(s, pattern, routine)) {
            found = marks[i] = true;
            open = i;
        }
        marks[i] |= routine->owner == open;
    }
    return found;
}

/* gprof cannot do this: the name as the reports print it, with or without its parameters. */
static bool mark_readable_name(const struct gprof_subject *s, const char *name, bool *marks) {
    bool found = false;
    for (uint32_t i = 0; i < s->routines.list.count; i++) {
        const char *symbol = s->routines.list.items[i].name;
        char *readable = demangle(symbol);
        const char *shown = readable ? readable : symbol;
        if (text_starts_with(shown, name)) {
            char next = shown[strlen(name)];
            if (!next || (next == '(' && strstr(name, "::")))
                found = marks[i] = true;
        }
        free(readable);
    }
    return found;
}

static bool mark(struct gprof_subject *s, const char *spec, bool *marks) {
    struct pattern pattern =
        s->settings->is_bsd ? (struct pattern){.name = spec} : parse_pattern(s, spec);
    if (mark_pattern(s, &pattern, marks) || mark_readable_name(s, spec, marks))
        return true;
    cli_warn(arena_printf(&s->arena, "'%s' names no function%s in the profile.", spec,
                          s->settings->is_bsd ? "" : ", file or line"));
    return false;
}

static bool *no_marks(const struct gprof_subject *s) {
    return xcalloc(s->routines.list.count + 1, sizeof(bool));
}

static bool *mark_all(struct gprof_subject *s, const string_list *specs, bool *found) {
    bool *marks = no_marks(s);
    *found = false;
    for (size_t i = 0; i < specs->count; i++)
        *found |= mark(s, specs->items[i], marks);
    return marks;
}

static void mark_profiler(struct gprof_subject *s, bool *marks) {
    static const char *const gnu[] = {
        "mcount", "_mcount", "__mcount", "__mcount_internal", "_gprof_mcount", "__mcleanup", NULL};
    static const char *const bsd[] = {".mcount", "_mcleanup", NULL};
    for (uint32_t i = 0; i < s->routines.list.count; i++) {
        const char *name = s->routines.list.items[s->routines.list.items[i].owner].name;
        for (const char *const *own = s->settings->is_bsd ? bsd : gnu; *own; own++)
            marks[i] |= **own == *name && strcmp(*own, name) == 0;
    }
}

struct choice *symspec_choose(struct gprof_subject *s, const struct gprof_selection *selection,
                              bool excludes_profiler, bool *included_only) {
    bool any_excluded;
    bool *included = mark_all(s, &selection->included, included_only);
    bool *excluded = mark_all(s, &selection->excluded, &any_excluded);
    *included_only |= s->settings->is_bsd && selection->included.count;
    if (excludes_profiler && s->from_gmon)
        mark_profiler(s, excluded);
    struct choice *choices = xcalloc(s->routines.list.count + 1, sizeof *choices);
    for (size_t i = 0; i < s->routines.list.count; i++)
        choices[i] = (struct choice){included[i], excluded[i]};
    free(included);
    free(excluded);
    return choices;
}

bool *symspec_select(struct gprof_subject *s, const struct gprof_selection *selection,
                     bool excludes_profiler) {
    bool included_only, *selected = no_marks(s);
    struct choice *choices = symspec_choose(s, selection, excludes_profiler, &included_only);
    for (size_t i = 0; i < s->routines.list.count; i++)
        selected[i] = included_only ? choices[i].included : !choices[i].excluded;
    free(choices);
    return selected;
}

static void add_rules(struct gprof_subject *s, struct arc_filter *filter, const string_list *specs,
                      bool includes) {
    for (size_t i = 0; i < specs->count; i++) {
        const char *spec = specs->items[i], *slash = strchr(spec, '/');
        if (!slash) {
            cli_warn(arena_printf(&s->arena, "'%s' names no arc: write it as FROM/TO.", spec));
            continue;
        }
        struct arc_rule rule = {no_marks(s), no_marks(s), includes};
        bool found = mark(s, arena_strndup(&s->arena, spec, (size_t)(slash - spec)), rule.callers);
        mark(s, slash + 1, rule.callees);
        filter->included_only |= includes && found;
        VEC_PUSH(&filter->rules, rule);
    }
}

struct arc_filter arc_filter_make(struct gprof_subject *s) {
    struct arc_filter filter = {0};
    const struct arc_names *dropped = &s->settings->dropped_arcs;
    add_rules(s, &filter, &s->settings->arcs.included, true);
    add_rules(s, &filter, &s->settings->arcs.excluded, false);
    if (dropped->callers.count) {
        bool found;
        struct arc_rule rule = {.callers = mark_all(s, &dropped->callers, &found)};
        rule.callees = mark_all(s, &dropped->callees, &found);
        VEC_PUSH(&filter.rules, rule);
    }
    return filter;
}

bool arc_filter_passes(const struct arc_filter *filter, uint32_t caller, uint32_t callee) {
    for (size_t i = 0; i < filter->rules.count; i++) {
        const struct arc_rule *rule = &filter->rules.items[i];
        if (rule->callers[caller] && rule->callees[callee])
            return rule->includes;
    }
    return !filter->included_only;
}

void arc_filter_free(struct arc_filter *filter) {
    for (size_t i = 0; i < filter->rules.count; i++) {
        free(filter->rules.items[i].callers);
        free(filter->rules.items[i].callees);
    }
    VEC_FREE(&filter->rules);
}
