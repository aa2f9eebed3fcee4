#include "model/addresses.h"

#include "base/order/priority_queue.h"

static const struct place *place_of(const struct table *table, size_t row) {
    return table_key(table, row); /* the keys of self costs and of jumps start with one */
}

/* NULL in a profile that profile_finish() will refuse. */
static const struct func *func_at(const struct profile *p, const struct place *place) {
    const struct func *func =
        place->func.index < p->funcs.count ? profile_func(p, place->func) : NULL;
    return func && func->name.index < p->strings.texts.count &&
                   func->object.index < p->objects.count
               ? func
               : NULL;
}

/* Functions go by name, so that the recursion levels of one share a fate. */
struct name_tally {
    int64_t cost;
    size_t rows;
    bool is_kept;
};

struct address_choice {
    struct name_tally *names; /* by str_id */
    bool *funcs;              /* by func_id: it is kept whatever it costs */
};

bool *profile_choose_addresses(const struct profile *p, struct address_limit limit) {
    bool *funcs = xcalloc(p->funcs.count, sizeof *funcs);
    bool *objects = xcalloc(p->objects.count, sizeof *objects);
    for (inline_id id = {1}; limit.keeps_inlining && id.index < p->inlines.count; id.index++) {
        const struct func *func = func_at(p, &(struct place){.func = profile_inline(p, id)->func});
        if (func)
            objects[func->object.index] = true;
    }
    for (func_id id = {0}; id.index < p->funcs.count; id.index++) {
        const struct func *func = func_at(p, &(struct place){.func = id});
        funcs[id.index] = !func || objects[func->object.index];
    }
    free(objects);
    return funcs;
}

static void tally(const struct profile *p, struct address_choice *choice) {
    for (size_t row = 0; row < p->self.count; row++) {
        const struct func *func = func_at(p, place_of(&p->self, row));
        if (!func)
            continue;
        struct name_tally *name = &choice->names[func->name.index];
        name->cost = saturated_sum(name->cost, *table_values(&p->self, row));
        name->rows++;
    }
}

static void keep_costliest(struct name_tally *names, size_t count, size_t most_rows) {
    struct priority_queue costliest = {0};
    for (uint32_t name = 0; name < count; name++)
        if (names[name].rows)
            priority_queue_push(&costliest, names[name].cost, name);
    for (size_t rows = 0; costliest.count && rows < most_rows;) {
        struct name_tally *name = &names[priority_queue_pop(&costliest).item];
        name->is_kept = true;
        rows += name->rows;
    }
    VEC_FREE(&costliest);
}

static bool is_kept(const struct profile *p, const struct address_choice *choice,
                    const struct place *place) {
    const struct func *func = func_at(p, place);
    return !func || choice->names[func->name.index].is_kept || choice->funcs[place->func.index];
}

static void move_row(struct table *table, size_t to, const void *key, size_t from) {
    memmove(table->keys + to * table->key_size, key, table->key_size);
    memmove(table_values(table, to), table_values(table, from), table->width * sizeof(int64_t));
}

/* The instructions of a line lie together as a rule, and rows may repeat where they do not. */
static void sum_by_line(struct profile *p, const struct address_choice *choice) {
    struct table *self = &p->self;
    size_t count = 0;
    for (size_t row = 0; row < self->count; row++) {
        struct self_key key = *(const struct self_key *)table_key(self, row);
        if (!is_kept(p, choice, &key.place))
            key.place.address = 0;
        if (count && memcmp(&key, table_key(self, count - 1), sizeof key) == 0)
            profile_add_values(p, self, (uint32_t)count - 1, 0, table_values(self, row),
                               self->width);
        else
            move_row(self, count++, &key, row);
    }
    table_truncate(self, count);
}

static void drop_jumps(struct profile *p, const struct address_choice *choice) {
    size_t count = 0;
    for (size_t row = 0; row < p->jumps.count; row++)
        if (is_kept(p, choice, place_of(&p->jumps, row)))
            move_row(&p->jumps, count++, table_key(&p->jumps, row), row);
    table_truncate(&p->jumps, count);
}

void profile_limit_addresses(struct profile *p, struct address_limit limit) {
    if (!(p->flags & PROFILE_HAS_ADDRESSES) || p->self.count <= limit.rows)
        return;
    struct address_choice choice = {xcalloc(p->strings.texts.count, sizeof *choice.names),
                                    profile_choose_addresses(p, limit)};
    tally(p, &choice);
    keep_costliest(choice.names, p->strings.texts.count, limit.rows);
    sum_by_line(p, &choice);
    drop_jumps(p, &choice);
    free(choice.names);
    free(choice.funcs);
}
