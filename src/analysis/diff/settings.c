/* Whether two profiles can be compared: their events, and how each was recorded. */
#include "analysis/diff/parts.h"

#include "base/heap.h"
#include "base/text.h"

#include <math.h>

enum { MOST_NAMES = 4 };

const char *diff_choose_event(const struct profile *old, const char *old_name,
                              const struct profile *current, const char *new_name,
                              struct error *err) {
    if (profile_find_event(old, "Ir") >= 0 && profile_find_event(current, "Ir") >= 0)
        return "Ir";
    for (size_t i = 0; i < current->event_count; i++)
        if (profile_find_event(old, profile_text(current, current->events[i].name)) >= 0)
            return profile_text(current, current->events[i].name);
    struct buffer lists[SIDES] = {0};
    profile_list_events(old, &lists[OLD]);
    profile_list_events(current, &lists[NEW]);
    error_set_cause(err, "the profiles have no event in common: %s has %s, and %s has %s", old_name,
                    buffer_text(&lists[OLD]), new_name, buffer_text(&lists[NEW]));
    error_set_remedy(err, "record both in the same way, with 'arcprof run' or 'arcprof sample'");
    buffer_free(&lists[OLD]);
    buffer_free(&lists[NEW]);
    return NULL;
}

#define WARN(d, ...) VEC_PUSH(&(d)->warnings, arena_printf(&(d)->arena, __VA_ARGS__))

static const char *fact(const struct diff *d, enum side side, const char *key) {
    return profile_fact(d->analyses[side]->profile, key);
}

static bool facts_differ(const struct diff *d, const char *key) {
    return fact(d, OLD, key) && fact(d, NEW, key) &&
           strcmp(fact(d, OLD, key), fact(d, NEW, key)) != 0;
}

static void compare_machines(struct diff *d) {
    const char *level = fact(d, NEW, "cpu_level");
    if (facts_differ(d, "cpu_level"))
        WARN(d,
             "The CPU level differs (%s, then %s), so libraries may have chosen other routines. "
             "Record both with the same --cpu.",
             fact(d, OLD, "cpu_level"), level);
    else if (facts_differ(d, "cpu") && (!level || text_starts_with(level, "native")))
        WARN(d,
             "The CPU differs (%s, then %s), so libraries may have chosen other routines. "
             "Record both with --cpu x86-64-v2.",
             fact(d, OLD, "cpu"), fact(d, NEW, "cpu"));
    const char *tunables[SIDES];
    for (enum side side = OLD; side < SIDES; side++) {
        tunables[side] = fact(d, side, "tunables");
        tunables[side] = tunables[side] && *tunables[side] ? tunables[side] : "none";
    }
    if (fact(d, OLD, "cpu_level") && level && strcmp(tunables[OLD], tunables[NEW]) != 0)
        WARN(d, "GLIBC_TUNABLES differs (%s, then %s).", tunables[OLD], tunables[NEW]);
    if (facts_differ(d, "exit"))
        WARN(d, "The program ended differently (exit %s, then exit %s).", fact(d, OLD, "exit"),
             fact(d, NEW, "exit"));
}

/* The command from the last part of the program's path on: builds may lie in other folders. */
static const char *without_folder(const char *command) {
    const char *slash = memrchr(command, '/', strcspn(command, " "));
    return slash ? slash + 1 : command;
}

static void compare_commands(struct diff *d) {
    const char *old = fact(d, OLD, "command"), *current = fact(d, NEW, "command");
    if (old && current && strcmp(without_folder(old), without_folder(current)) != 0)
        WARN(d, "The commands differ: '%s', then '%s'.", old, current);
}

/* Adds a name to a list that ends in "and others" once it is long. */
static void add_to_list(struct buffer *list, size_t *count, const char *name, const char *note) {
    if (*count < MOST_NAMES)
        buffer_printf(list, "%s%s%s", *count ? ", " : "", name, note);
    else if (*count == MOST_NAMES)
        buffer_puts(list, " and others");
    ++*count;
}

static bool is_library(const char *path) {
    const char *name = text_base_name(path);
    return text_ends_with(name, ".so") || strstr(name, ".so.");
}

/* By a library's file name, interned in `names`: its object on each side, or 0. */
static struct table pair_libraries(const struct diff *d, struct strings *names) {
    struct table libraries = table_make(sizeof(str_id), SIDES);
    for (enum side side = OLD; side < SIDES; side++) {
        const struct profile *p = d->analyses[side]->profile;
        for (uint32_t i = 1; i < p->objects.count; i++) {
            const char *path = profile_text(p, profile_object(p, (object_id){i})->path);
            if (!is_library(path) || strstr(path, "/vgpreload_"))
                continue;
            str_id name = strings_intern(names, text_base_name(path), strlen(text_base_name(path)));
            uint32_t row = table_intern(&libraries, &name);
            table_values(&libraries, row)[side] = i;
        }
    }
    return libraries;
}

/* How the library differs, or NULL. One that the user built is expected to. */
static const char *compare_library(struct diff *d, const int64_t *ids) {
    const char *paths[SIDES], *builds[SIDES];
    for (enum side side = OLD; side < SIDES; side++) {
        const struct profile *p = d->analyses[side]->profile;
        const struct object *object = profile_object(p, (object_id){(uint32_t)ids[side]});
        paths[side] = profile_text(p, object->path);
        builds[side] = profile_text(p, object->build_id);
        /* A sampled profile names only the libraries that a sample fell in. */
        if (!ids[side] && (p->objects.count == 1 || p->events[d->event[side]].period))
            return NULL;
    }
    if (!ids[OLD] || !ids[NEW])
        return ids[OLD] ? " (only in the old run)" : " (only in the new run)";
    if (!*builds[OLD] || !*builds[NEW] || strcmp(builds[OLD], builds[NEW]) == 0 ||
        ownership_covers(NULL, "", paths[NEW]))
        return NULL;
    table_intern(&d->changed_libraries, &paths[OLD]);
    table_intern(&d->changed_libraries, &paths[NEW]);
    return " (another build)";
}

bool diff_is_in_changed_library(struct diff *d, const struct node *node) {
    uint32_t unused;
    return table_find(&d->changed_libraries, &node->object, &unused);
}

static void compare_libraries(struct diff *d) {
    struct strings names;
    strings_init(&names);
    struct table libraries = pair_libraries(d, &names);
    struct buffer list = {0};
    size_t count = 0;
    for (size_t row = 0; row < libraries.count; row++) {
        const char *note = compare_library(d, table_values(&libraries, row));
        if (note)
            add_to_list(&list, &count,
                        strings_text(&names, *(const str_id *)table_key(&libraries, row)), note);
    }
    if (count)
        WARN(d, "The libraries differ: %s.", buffer_text(&list));
    buffer_free(&list);
    table_free(&libraries);
    strings_free(&names);
}

static void compare_routines(struct diff *d) {
    VEC(struct weighted) routines = {0};
    for (uint32_t i = 0; i < d->functions.count; i++) {
        const struct diff_function *f = &d->functions.items[i];
        if (f->cause == CAUSE_OTHER_ROUTINE)
            VEC_PUSH(&routines, (struct weighted){MAX(f->in[OLD].self, f->in[NEW].self), i});
    }
    VEC_SORT(&routines, weighted_compare);
    struct buffer list = {0};
    for (size_t count = 0; count < routines.count;)
        add_to_list(&list, &count, d->functions.items[routines.items[count].item].name, "");
    if (routines.count)
        WARN(d,
             "The C library chose other routines for %s, as it does on another CPU. That part "
             "of the change is not the program's.",
             buffer_text(&list));
    buffer_free(&list);
    VEC_FREE(&routines);
}

static void judge_sampling(struct diff *d) {
    double variance = 0;
    for (enum side side = OLD; side < SIDES; side++)
        variance += fabs((double)d->totals[side]) *
                    (double)d->analyses[side]->profile->events[d->event[side]].period;
    if (variance > 0 && d->totals[OLD])
        WARN(d,
             "%s is sampled: chance alone moves the total by up to %.1f%%, and a busy machine by "
             "more. 'arcprof run' counts exactly.",
             d->event_name, 200 * sqrt(variance) / fabs((double)d->totals[OLD]));
}

static bool has_warning(const struct profile *p, const char *sentence) {
    for (size_t i = 0; i < p->warnings.count; i++)
        if (strcmp(profile_text(p, p->warnings.items[i]), sentence) == 0)
            return true;
    return false;
}

static void take_warnings(struct diff *d, enum side side) {
    const struct profile *p = d->analyses[side]->profile;
    for (size_t i = 0; i < p->warnings.count; i++) {
        const char *sentence = profile_text(p, p->warnings.items[i]);
        if (!has_warning(d->analyses[!side]->profile, sentence))
            WARN(d, "%s profile: %s", side == OLD ? "Old" : "New", sentence);
        else if (side == OLD)
            WARN(d, "Both profiles: %s", sentence);
    }
}

void diff_compare_settings(struct diff *d) {

    compare_machines(d);
    compare_commands(d);
    compare_libraries(d);
    compare_routines(d);
    judge_sampling(d);
    take_warnings(d, OLD);
    take_warnings(d, NEW);
}
