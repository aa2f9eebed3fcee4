#include "analysis/join.h"

#include "analysis/owner.h"
#include "base/text.h"
#include "model/merge.h"
#include "model/ranks.h"
#include "model/runtimes.h"

struct join_group {
    struct profile sum;
    const char *origin; /* of its first profile */
    size_t count;
};

static const char *event_name(const struct profile *p, size_t event) {
    return profile_text(p, p->events[event].name);
}

/* A process that never spun has no event for it. */
static bool has_events_of(const struct profile *p, const struct profile *other) {
    for (size_t event = 0; event < other->event_count; event++)
        if (profile_find_event(p, event_name(other, event)) < 0 &&
            !event_is_spinning(event_name(other, event)))
            return false;
    return true;
}

static bool same_events(const struct profile *left, const struct profile *right) {
    return has_events_of(left, right) && has_events_of(right, left);
}

struct kinship {
    const char *rebuilt; /* an object that they hold different builds of, or NULL */
    bool are_strangers;  /* each has programs of the user's, and none is in both */
};

static struct kinship compare_objects(const struct profile *left, const struct profile *right) {
    enum { IN_LEFT = 1, HAS_ID = 2 };
    struct kinship kinship = {0};
    struct strings seen; /* base names and build ids */
    VEC(uint8_t) marks = {0};
    bool has_own[2] = {false, false}, shares_own = false;
    strings_init(&seen);
    for (size_t side = 0; side < 2; side++) {
        const struct profile *p = side ? right : left;
        for (object_id id = {1}; id.index < p->objects.count; id.index++) {
            const char *path = profile_text(p, profile_object(p, id)->path);
            const char *build = profile_text(p, profile_object(p, id)->build_id);
            str_id name = strings_intern(&seen, text_base_name(path), strlen(text_base_name(path)));
            str_id build_id = strings_intern(&seen, build, strlen(build));
            while (marks.count < seen.texts.count)
                VEC_PUSH(&marks, 0);
            bool is_own = *path == '/' && ownership_covers(NULL, "", path);
            has_own[side] |= is_own;
            if (!side) {
                marks.items[name.index] |= *build ? IN_LEFT | HAS_ID : IN_LEFT;
                marks.items[build_id.index] |= *build ? IN_LEFT : 0;
                continue;
            }
            shares_own |= is_own && (marks.items[name.index] || marks.items[build_id.index]);
            if (*build && marks.items[name.index] & HAS_ID && !marks.items[build_id.index])
                kinship.rebuilt = path;
        }
    }
    kinship.are_strangers = has_own[0] && has_own[1] && !shares_own;
    strings_free(&seen);
    VEC_FREE(&marks);
    return kinship;
}

static bool add_to_group(struct join_group *group, const struct profile *p, const char *origin,
                         struct error *err) {
    const char *rebuilt = compare_objects(&group->sum, p).rebuilt;
    if (rebuilt)
        profile_warn(&group->sum, "The profiles that are summed hold different builds of %s.",
                     rebuilt);
    group->count++;
    return profile_merge(&group->sum, p, MERGE_KEEP_UNITS, origin, err);
}

bool joiner_add(struct joiner *joiner, struct profile *p, const char *origin, struct error *err) {
    for (size_t i = 0; i < joiner->groups.count; i++) {
        if (!same_events(&joiner->groups.items[i]->sum, p))
            continue;
        bool ok = add_to_group(joiner->groups.items[i], p, origin, err);
        profile_free(p);
        return ok;
    }
    struct join_group *group = xmalloc(sizeof *group);
    *group = (struct join_group){*p, origin, 1};
    VEC_PUSH(&joiner->groups, group);
    return true;
}

static void clear_column(struct table *table, size_t column) {
    for (size_t row = 0; row < table->count; row++)
        table_values(table, row)[column] = 0;
}

static void clear_event(struct profile *p, size_t event) {
    clear_column(&p->self, event);
    clear_column(&p->stack_self, event);
    clear_column(&p->arcs, ARC_INCLUSIVE + event);
    p->events[event] = (struct event){.name = p->events[event].name};
}

/* Leaves to `first` the call counts, the amounts and the events that both have. */
static void defer_to(struct profile *first, struct join_group *later) {
    static const char *const amounts[] = {"wall_ns",     "cpu_ns",       "threads",
                                          "processes",   "profiler_ns",  "peak_bytes",
                                          "page_faults", "major_faults", "kernel_ns"};
    struct profile *p = &later->sum;
    for (size_t event = 0; event < p->event_count; event++) {
        if (profile_find_event(first, event_name(p, event)) < 0)
            continue;
        profile_warn(first, "The %s of %s is left out, since another of the profiles has it too.",
                     event_name(p, event), later->origin);
        clear_event(p, event);
        ranks_forget(p);
    }
    if (first->flags & PROFILE_HAS_CALLS || !(p->flags & PROFILE_HAS_CALLS)) {
        clear_column(&p->arcs, ARC_CALLS);
        table_free(&p->stack_calls);
        table_free(&p->jumps);
    } else {
        clear_column(&first->arcs, ARC_CALLS);
    }
    profile_drop_facts(p, amounts, COUNT_OF(amounts));
}

static bool lend_events(struct profile *to, const struct profile *from, struct error *err) {
    for (size_t event = 0; event < from->event_count; event++)
        if (profile_add_event(to, event_name(from, event)) < 0)
            return error_set_cause(err, "the profiles have more than %d events between them",
                                   PROFILE_MAX_EVENTS);
    return true;
}

static bool join_group(struct profile *joined, const char *first_origin, struct join_group *group,
                       struct error *err) {
    struct profile *p = &group->sum;
    struct kinship kinship = compare_objects(joined, p);
    if (kinship.rebuilt || kinship.are_strangers) {
        error_set_cause(err, "%s and %s cannot be joined: they hold different %s%s", first_origin,
                        group->origin, kinship.rebuilt ? "builds of " : "programs",
                        kinship.rebuilt ? kinship.rebuilt : "");
        return error_set_remedy(err,
                                "record both from one build, or compare them with 'arcprof diff'");
    }
    defer_to(joined, group);
    if (!lend_events(joined, p, err) || !lend_events(p, joined, err))
        return false;
    uint32_t either = (joined->flags | p->flags) & (PROFILE_HAS_CALLS | PROFILE_HAS_STACKS);
    joined->flags |= either;
    p->flags |= either;
    return profile_merge(joined, p, MERGE_COLLAPSE_UNITS, group->origin, err);
}

/* A profile of time alone goes first: its times are the program's own, at native speed. */
static void put_native_first(struct joiner *joiner) {
    for (size_t i = 0; i < joiner->groups.count; i++) {
        struct join_group *group = joiner->groups.items[i];
        if (profile_find_event(&group->sum, "cpu_ns") >= 0 &&
            profile_find_event(&group->sum, "Ir") < 0) {
            memmove(joiner->groups.items + 1, joiner->groups.items, i * sizeof group);
            joiner->groups.items[0] = group;
            return;
        }
    }
}

static bool join_groups(struct joiner *joiner, struct profile *p, struct error *err) {
    put_native_first(joiner);
    struct join_group *first = joiner->groups.items[0];
    if (!profile_merge(p, &first->sum, MERGE_COLLAPSE_UNITS, first->origin, err))
        return false;
    for (size_t i = 1; i < joiner->groups.count; i++) {
        if (!join_group(p, first->origin, joiner->groups.items[i], err))
            return false;
        if (joiner->groups.items[i]->count != first->count)
            profile_warn(p, "The joined events are sums of different numbers of profiles, so "
                            "ratios between them do not hold.");
    }
    return true;
}

bool joiner_finish(struct joiner *joiner, struct profile *p, struct error *err) {
    struct join_group *first = joiner->groups.items[0];
    bool ok = true;
    profile_init(p);
    if (joiner->groups.count > 1) {
        ok = join_groups(joiner, p, err);
    } else {
        struct profile empty = *p;
        *p = first->sum;
        first->sum = empty;
    }
    if (ok && (joiner->groups.count > 1 || first->count > 1))
        ok = profile_finish(p, "the sum of the profiles", err);
    if (!ok)
        profile_free(p);
    return ok;
}

void joiner_free(struct joiner *joiner) {
    for (size_t i = 0; i < joiner->groups.count; i++) {
        profile_free(&joiner->groups.items[i]->sum);
        free(joiner->groups.items[i]);
    }
    VEC_FREE(&joiner->groups);
}
