/* Whether two profiles can be compared: their events, and how each was recorded. */
#include "analysis/diff/parts.h"

#include "base/order/priority_queue.h"
#include "base/text.h"
#include "model/caches.h"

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

#define WARN(m, ...) VEC_PUSH(&(m)->warnings, arena_printf(&(m)->arena, __VA_ARGS__))

static const char *fact(const struct matching *m, enum side side, const char *key) {
    return profile_fact(m->wholes[side]->profile, key);
}

static bool facts_differ(const struct matching *m, const char *key) {
    return fact(m, OLD, key) && fact(m, NEW, key) &&
           strcmp(fact(m, OLD, key), fact(m, NEW, key)) != 0;
}

static const char *tunables(const struct matching *m, enum side side) {
    const char *text = fact(m, side, "tunables");
    return text && *text ? text : "none";
}

static bool tunables_differ(const struct matching *m) {
    return strcmp(tunables(m, OLD), tunables(m, NEW)) != 0;
}

static bool is_sampled(const struct profile *p) {
    for (size_t event = 0; event < p->event_count; event++)
        if (!p->events[event].period)
            return false;
    return true;
}

/* Only x86-64 has fixed processors to show a program. */
static const char *advice_for_other_cpu(const struct matching *m) {
    return text_starts_with(fact(m, OLD, "cpu"), "AArch64") ||
                   text_starts_with(fact(m, NEW, "cpu"), "AArch64")
               ? "on the same kind of machine"
               : "with --cpu x86-64-v3";
}

static void compare_machines(struct matching *m) {
    const char *level = fact(m, NEW, "cpu_level");
    if (facts_differ(m, "cpu_level"))
        WARN(m,
             "The CPU level differs (%s, then %s), so libraries may have chosen other routines. "
             "Record both with the same --cpu.",
             fact(m, OLD, "cpu_level"), level);
    else if (facts_differ(m, "cpu") && (!level || text_starts_with(level, "native")))
        WARN(m,
             "The CPU differs (%s, then %s), so libraries may have chosen other routines. "
             "Record both %s.",
             fact(m, OLD, "cpu"), fact(m, NEW, "cpu"), advice_for_other_cpu(m));
    if (fact(m, OLD, "cpu_level") && level && tunables_differ(m))
        WARN(m, "GLIBC_TUNABLES differs (%s, then %s).", tunables(m, OLD), tunables(m, NEW));
    if (facts_differ(m, "exit"))
        WARN(m, "The program ended differently (exit %s, then exit %s).", fact(m, OLD, "exit"),
             fact(m, NEW, "exit"));
}

/* The command from the last part of the program's path on: builds may lie in other folders. */
static const char *without_folder(const char *command) {
    const char *slash = memrchr(command, '/', strcspn(command, " "));
    return slash ? slash + 1 : command;
}

static void compare_caches(struct matching *m) {
    char *difference = profile_compare_caches(m->wholes[OLD]->profile, m->wholes[NEW]->profile);
    if (difference)
        WARN(m,
             "The simulated caches differ (%s), so a change in misses need not be the program's. "
             "Record both with the same --I1, --D1 and --LL.",
             difference);
    free(difference);
}

static void compare_commands(struct matching *m) {
    const char *old = fact(m, OLD, "command"), *current = fact(m, NEW, "command");
    if (!old || !current || strcmp(without_folder(old), without_folder(current)) == 0)
        return;
    WARN(m, "The commands differ: '%s', then '%s'.", old, current);
    m->command_warning = m->warnings.items[m->warnings.count - 1];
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
static struct table pair_libraries(const struct matching *m, struct strings *names) {
    struct table libraries = table_make(sizeof(str_id), SIDES);
    for (enum side side = OLD; side < SIDES; side++) {
        const struct profile *p = m->wholes[side]->profile;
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
static const char *compare_library(struct matching *m, const int64_t *ids) {
    const char *paths[SIDES], *builds[SIDES];
    for (enum side side = OLD; side < SIDES; side++) {
        const struct profile *p = m->wholes[side]->profile;
        const struct object *object = profile_object(p, (object_id){(uint32_t)ids[side]});
        paths[side] = profile_text(p, object->path);
        builds[side] = profile_text(p, object->build_id);
        /* A sampled profile names only the libraries that a sample fell in. */
        if (!ids[side] && (p->objects.count == 1 || is_sampled(p)))
            return NULL;
    }
    if (!ids[OLD] || !ids[NEW])
        return ids[OLD] ? " (only in the old run)" : " (only in the new run)";
    if (!*builds[OLD] || !*builds[NEW] || strcmp(builds[OLD], builds[NEW]) == 0 ||
        ownership_covers(NULL, "", paths[NEW]))
        return NULL;
    table_intern(&m->changed_libraries, &paths[OLD]);
    table_intern(&m->changed_libraries, &paths[NEW]);
    return " (another build)";
}

static void compare_libraries(struct matching *m) {
    struct strings names;
    strings_init(&names);
    struct table libraries = pair_libraries(m, &names);
    struct buffer list = {0};
    size_t count = 0;
    for (size_t row = 0; row < libraries.count; row++) {
        const char *note = compare_library(m, table_values(&libraries, row));
        if (note)
            add_to_list(&list, &count,
                        strings_text(&names, *(const str_id *)table_key(&libraries, row)), note);
    }
    if (count)
        WARN(m, "The libraries differ: %s.", buffer_text(&list));
    buffer_free(&list);
    table_free(&libraries);
    strings_free(&names);
}

/* The function's costliest node on a side, if that is a CPU variant; else NULL. A routine that was
 * never called may still have run its selector, which has the plain name. */
static const struct node *chief_variant(const struct matching *m, uint32_t function,
                                        enum side side) {
    const struct node *chief = NULL;
    for (size_t i = 0; i < buckets_size(&m->nodes[side], function); i++) {
        const struct node *node =
            &m->wholes[side]->nodes.items[buckets_items(&m->nodes[side], function)[i]];
        chief = !chief || node->cost.self[0] > chief->cost.self[0] ? node : chief;
    }
    return chief && strncmp(chief->name, "__", 2) == 0 && diff_is_cpu_variant(chief->name) ? chief
                                                                                           : NULL;
}

static bool ran_variant(const struct matching *m, uint32_t function, enum side side,
                        const char *name) {
    const uint32_t *nodes = buckets_items(&m->nodes[side], function);
    for (size_t i = 0; i < buckets_size(&m->nodes[side], function); i++)
        if (strcmp(m->wholes[side]->nodes.items[nodes[i]].name, name) == 0)
            return true;
    return false;
}

/* Two runs that were shown the same processor chose the same routines. */
static bool shows_same_cpu(const struct matching *m) {
    const char *level = fact(m, NEW, "cpu_level");
    bool is_fixed = level && !text_starts_with(level, "native");
    return level && fact(m, OLD, "cpu_level") && !facts_differ(m, "cpu_level") &&
           !tunables_differ(m) && (is_fixed || !facts_differ(m, "cpu")) &&
           !m->changed_libraries.count;
}

static void compare_routines(struct matching *m) {
    VEC(struct weighted) routines = {0};
    m->runs_other_routine = arena_alloc(&m->arena, m->names.count, sizeof(bool));
    for (uint32_t i = 0, count = shows_same_cpu(m) ? 0 : (uint32_t)m->names.count; i < count; i++) {
        const struct node *old = chief_variant(m, i, OLD), *current = chief_variant(m, i, NEW);
        /* The library calls some variants by name, so one that both runs have was not chosen. */
        m->runs_other_routine[i] = old && current && !ran_variant(m, i, OLD, current->name) &&
                                   !ran_variant(m, i, NEW, old->name);
        if (m->runs_other_routine[i])
            VEC_PUSH(&routines,
                     (struct weighted){MAX(old->cost.self[0], current->cost.self[0]), i});
    }
    VEC_SORT(&routines, weighted_compare);
    struct buffer list = {0};
    for (size_t count = 0; count < routines.count;)
        add_to_list(&list, &count, m->names.items[routines.items[count].item], "");
    if (routines.count)
        WARN(m,
             "The C library chose other routines for %s, as it does on another CPU. That part "
             "of the change is not the program's.",
             buffer_text(&list));
    buffer_free(&list);
    VEC_FREE(&routines);
}

static bool has_warning(const struct profile *p, const char *sentence) {
    for (size_t i = 0; i < p->warnings.count; i++)
        if (strcmp(profile_text(p, p->warnings.items[i]), sentence) == 0)
            return true;
    return false;
}

static void take_warnings(struct matching *m, enum side side) {
    const struct profile *p = m->wholes[side]->profile;
    for (size_t i = 0; i < p->warnings.count; i++) {
        const char *sentence = profile_text(p, p->warnings.items[i]);
        if (!has_warning(m->wholes[!side]->profile, sentence))
            WARN(m, "%s profile: %s", side == OLD ? "Old" : "New", sentence);
        else if (side == OLD)
            WARN(m, "Both profiles: %s", sentence);
    }
}

void matching_compare_settings(struct matching *m) {
    compare_machines(m);
    compare_caches(m);
    compare_commands(m);
    compare_libraries(m);
    compare_routines(m);
    take_warnings(m, OLD);
    take_warnings(m, NEW);
}

void diff_judge_sampling(struct diff *d) {
    double variance = 0;
    for (enum side side = OLD; side < SIDES; side++)
        variance += fabs((double)d->totals[side]) *
                    (double)d->analyses[side]->profile->events[d->event[side]].period;
    if (variance > 0 && d->totals[OLD])
        d->sampling_warning = arena_printf(
            &d->arena,
            "%s is sampled: chance alone moves the total by up to %.1f%%, and a busy machine by "
            "more. 'arcprof run' counts exactly.",
            d->event_name, 200 * sqrt(variance) / fabs((double)d->totals[OLD]));
}
