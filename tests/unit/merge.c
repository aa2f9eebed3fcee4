#include "unit.h"

#include "model/merge.h"

/* One process in which `name` costs `cost` of the first event, and 1 of the second. */
static void make(struct profile *p, const char *first_event, const char *second_event,
                 const char *name, uint32_t pid, int64_t cost) {
    profile_init(p);
    profile_add_event(p, first_event);
    profile_add_event(p, second_event);
    struct self_key key = {.place.func =
                               profile_add_func(p, &(struct func){.name = profile_string(p, name)}),
                           .unit = profile_add_unit(p, &(struct unit){.process = 1, .pid = pid})};
    profile_add_self(p, &key, (int64_t[]){cost, 1});
    profile_add_fact(p, "threads", "2");
    struct error err;
    CHECK(profile_finish(p, "made", &err));
}

static bool add(struct profile *sum, struct profile *part, enum merge_units units) {
    struct error err;
    bool ok = profile_merge(sum, part, units, "part", &err) && profile_finish(sum, "sum", &err);
    profile_free(part);
    return ok;
}

TEST(merge_matches_events_by_name_and_keeps_processes_apart) {
    struct profile sum, part;
    profile_init(&sum);
    make(&part, "Ir", "Dr", "f", 10, 100);
    CHECK(add(&sum, &part, MERGE_KEEP_UNITS));
    make(&part, "Dr", "Ir", "f", 11, 7);
    CHECK(add(&sum, &part, MERGE_KEEP_UNITS));
    CHECK(sum.totals[0] == 101 && sum.totals[1] == 8 && sum.warnings.count == 0);
    CHECK(sum.funcs.count == 2 && profile_unit(&sum, (unit_id){2})->process == 2);
    CHECK(strcmp(profile_fact(&sum, "threads"), "4") == 0);
    profile_free(&sum);
}

TEST(merge_warns_of_unshared_events_and_refuses_disjoint_events_and_overflow) {
    struct profile sum, part;
    profile_init(&sum);
    make(&part, "Ir", "Dr", "f", 10, INT64_MAX - 5);
    CHECK(add(&sum, &part, MERGE_COLLAPSE_UNITS));
    make(&part, "Ir", "Dw", "f", 11, 5);
    CHECK(add(&sum, &part, MERGE_COLLAPSE_UNITS));
    CHECK(sum.self.count == 1 && sum.units.count == 1 && sum.warnings.count == 2);
    make(&part, "A", "B", "f", 12, 1);
    CHECK(!add(&sum, &part, MERGE_COLLAPSE_UNITS));
    make(&part, "Ir", "Dr", "f", 12, 1);
    CHECK(!add(&sum, &part, MERGE_COLLAPSE_UNITS));
    profile_free(&sum);
}
