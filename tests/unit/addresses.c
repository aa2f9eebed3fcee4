#include "unit.h"

#include "model/addresses.h"

/* Four instructions on one line, each with a jump. */
static void add_func(struct profile *p, const char *name, int64_t cost, bool has_inlining) {
    struct func func = {.name = profile_string(p, name)};
    func.object = profile_add_object(p, &(struct object){.path = func.name});
    struct place place = {.func = profile_add_func(p, &func), .line = 1};
    if (has_inlining)
        place.frame = profile_add_inline(p, &(struct inline_frame){.func = place.func});
    for (place.address = 1; place.address <= 4; place.address++) {
        profile_add_self(p, &(struct self_key){.place = place}, &cost);
        table_append(&p->jumps, &(struct jump_key){.from = place, .to = place});
    }
}

static void check_limit(struct address_limit limit, size_t whole_funcs) {
    struct profile p;
    struct error err;
    profile_init(&p);
    p.flags = PROFILE_HAS_ADDRESSES;
    profile_add_event(&p, "Ir");
    add_func(&p, "cheap", 1, false);
    add_func(&p, "inlines", 10, true);
    add_func(&p, "costly", 100, false);
    profile_limit_addresses(&p, limit);
    CHECK(profile_finish(&p, "made", &err) && p.totals[0] == 444);
    CHECK(p.self.count == 3 + 3 * whole_funcs && p.jumps.count == 4 * whole_funcs);
    CHECK(*table_values(&p.self, p.self.count - 1) == (limit.rows ? 100 : 400));
    bool *chosen = profile_choose_addresses(&p, limit);
    CHECK(!chosen[1] && chosen[2] == limit.keeps_inlining && !chosen[3]);
    free(chosen);
    profile_free(&p);
}

TEST(a_limit_on_addresses_keeps_the_costliest_functions_and_all_cost) {
    check_limit((struct address_limit){0}, 0);
    check_limit((struct address_limit){.rows = 3}, 1);
    check_limit((struct address_limit){.keeps_inlining = true}, 1);
    check_limit((struct address_limit){.rows = 4, .keeps_inlining = true}, 2);
    check_limit((struct address_limit){.rows = 12}, 3);
}
