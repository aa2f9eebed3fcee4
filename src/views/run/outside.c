#include "views/run/outside.h"

#include "model/runtimes.h"
#include "views/state.h"

static int compare_parts(const void *left, const void *right) {
    const struct outside_part *l = left, *r = right;
    return l->cost != r->cost ? COMPARE(r->cost, l->cost) : COMPARE(l->function, r->function);
}

size_t view_outside_parts(struct view *v, struct outside_part *parts, size_t most) {
    const struct table *heads = &view_my_code(v, NEW)->outside_by_head;
    VEC(struct outside_part) all = {0};
    struct strings chores;
    strings_init(&chores);
    struct table rows = table_make(sizeof(str_id[2]), 0); /* a chore, or else a function */
    for (size_t head = 0; head < heads->count; head++) {
        uint32_t function =
            subject_function_of(v->subject, NEW, *(const uint32_t *)table_key(heads, head));
        const struct function_info *f = &v->subject->functions.items[function];
        const char *chore = runtime_says(ROLE_CHORE, f->name, f->object);
        uint32_t key[2] = {chore ? strings_intern(&chores, chore, strlen(chore)).index : 0,
                           chore ? 0 : function};
        uint32_t row = table_intern(&rows, key);
        if (row == all.count)
            VEC_PUSH(&all, (struct outside_part){chore, function, 0});
        all.items[row].cost += *table_values(heads, head);
    }
    VEC_SORT(&all, compare_parts);
    size_t count = MIN(all.count, most);
    for (size_t i = 0; i < count; i++)
        parts[i] = all.items[i];
    VEC_FREE(&all);
    table_free(&rows);
    strings_free(&chores);
    return count;
}
