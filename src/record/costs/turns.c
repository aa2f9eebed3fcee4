#include "record/costs/turns.h"

#include <inttypes.h>

struct code_address {
    uint64_t address, object;
};

static struct code_address address_of(const struct profile *p, const struct place *place) {
    return (struct code_address){place->address, profile_func(p, place->func)->object.index};
}

/* As the table of functions has it. */
static str_id innermost_name(const struct profile *p, const struct place *place) {
    func_id func = place->frame.index ? profile_inline(p, place->frame)->func : place->func;
    return profile_func(p, func)->name;
}

void turns_add_facts(const struct code_index *index, struct symbolizer *symbolizer) {
    struct profile *p = symbolizer_settle(symbolizer);
    struct table repeating = table_make(sizeof(struct code_address), 0);
    for (size_t row = 0; row < index->repeating.count; row++) {
        struct place place =
            symbolizer_place(symbolizer, *(const uint32_t *)table_key(&index->repeating, row));
        struct code_address key = address_of(p, &place);
        table_intern(&repeating, &key);
    }
    struct table by_name = table_make(sizeof(str_id), 1);
    int64_t all = 0, most = 0;
    str_id leader = {0};
    for (size_t row = 0; repeating.count && row < p->self.count; row++) {
        const struct place *place = table_key(&p->self, row);
        struct code_address key = address_of(p, place);
        uint32_t found;
        if (!table_find(&repeating, &key, &found))
            continue;
        str_id name = innermost_name(p, place);
        int64_t *sum = table_values(&by_name, table_intern(&by_name, &name));
        *sum += *table_values(&p->self, row);
        all += *table_values(&p->self, row);
        leader = *sum > most ? name : leader;
        most = MAX(most, *sum);
    }
    if (all) {
        profile_add_fact(p, "rep_turns", "%" PRId64, all);
        profile_add_fact(p, "rep_function", "%s", profile_text(p, leader));
    }
    table_free(&repeating);
    table_free(&by_name);
}
