#include "model/profile.h"

#include "model/data.h"
#include "model/ranks.h"
#include "model/teams.h"

#include <assert.h>
#include <stdarg.h>
#include <stdio.h>

/* Tables compare keys as bytes, so none may have padding. */
static_assert(sizeof(struct func) == 48, "padding");
static_assert(sizeof(struct place) == 24, "padding");
static_assert(sizeof(struct context) == 32, "padding");
static_assert(sizeof(struct self_key) == 32, "padding");
static_assert(sizeof(struct arc_key) == 32, "padding");
static_assert(sizeof(struct jump_key) == 56, "padding");

const char *const data_event_names[DATA_EVENTS] = {"Dr", "Dw", "D1mr", "D1mw", "DLmr", "DLmw"};

const char *const accuracy_names[] = {
    [ACCURACY_EXACT] = "exact", [ACCURACY_SAMPLED] = "sampled", [ACCURACY_ESTIMATED] = "estimated"};

static struct table make_things(size_t size) {
    static const char unknown[64];
    assert(size <= sizeof unknown);
    struct table table = table_make(size, 0);
    table_intern(&table, unknown);
    return table;
}

void profile_init(struct profile *p) {
    *p = (struct profile){
        .objects = make_things(sizeof(struct object)),
        .funcs = make_things(sizeof(struct func)),
        .inlines = make_things(sizeof(struct inline_frame)),
        .units = make_things(sizeof(struct unit)),
        .contexts = make_things(sizeof(struct context)),
        .self = table_make(sizeof(struct self_key), 0),
        .arcs = table_make(sizeof(struct arc_key), ARC_INCLUSIVE),
        .jumps = table_make(sizeof(struct jump_key), JUMP_WIDTH),
        .stack_self = table_make(sizeof(struct self_key), 0),
        .stack_calls = table_make(sizeof(struct stack_calls_key), 1),
        .data = make_things(sizeof(struct datum)),
        .data_calls = make_things(sizeof(struct data_call)),
        .data_costs = table_make(sizeof(struct data_cost_key), DATA_EVENTS),
        .line_moves = table_make(sizeof(struct line_move_key), MOVE_KINDS),
        .thread_starts = table_make(sizeof(struct thread_start), 0),
        .teams = table_make(sizeof(struct team_key), TEAM_WIDTH),
        .ranks = table_make(sizeof(struct rank), 0),
        .rank_costs = table_make(sizeof(struct rank_cost_key), RANK_WIDTH),
        .spreads = table_make(sizeof(struct spread_key), SPREAD_WIDTH),
    };
    strings_init(&p->strings);
}

void profile_free(struct profile *p) {
    struct table *tables[] = {&p->objects,    &p->funcs,       &p->inlines,       &p->units,
                              &p->contexts,   &p->self,        &p->arcs,          &p->jumps,
                              &p->stack_self, &p->stack_calls, &p->thread_starts, &p->teams,
                              &p->data,       &p->data_calls,  &p->data_costs,    &p->line_moves};
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        table_free(tables[i]);
    ranks_forget(p);
    VEC_FREE(&p->facts);
    VEC_FREE(&p->warnings);
    strings_free(&p->strings);
}

int profile_find_event(const struct profile *p, const char *name) {
    for (size_t i = 0; i < p->event_count; i++)
        if (strcmp(profile_text(p, p->events[i].name), name) == 0)
            return (int)i;
    return -1;
}

void profile_list_events(const struct profile *p, struct buffer *list) {
    for (size_t i = 0; i < p->event_count; i++)
        buffer_printf(list, "%s%s", i ? ", " : "", profile_text(p, p->events[i].name));
}

int profile_add_event(struct profile *p, const char *name) {
    int known = profile_find_event(p, name);
    if (known >= 0 || p->event_count == PROFILE_MAX_EVENTS)
        return known;
    p->events[p->event_count++] = (struct event){.name = profile_string(p, name)};
    table_widen(&p->self, p->event_count);
    table_widen(&p->stack_self, p->event_count);
    table_widen(&p->arcs, ARC_INCLUSIVE + p->event_count);
    return (int)p->event_count - 1;
}

static PRINTF_LIKE(2, 0) str_id
    intern_formatted(struct profile *p, const char *format, va_list arguments) {
    char *text;
    if (vasprintf(&text, format, arguments) < 0)
        return profile_string(p, format);
    str_id id = profile_string(p, text);
    free(text);
    return id;
}

void profile_add_fact(struct profile *p, const char *key, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    str_id value = intern_formatted(p, format, arguments);
    va_end(arguments);
    VEC_PUSH(&p->facts, (struct fact){profile_string(p, key), value});
}

const char *profile_fact(const struct profile *p, const char *key) {
    for (size_t i = 0; i < p->facts.count; i++)
        if (strcmp(profile_text(p, p->facts.items[i].key), key) == 0)
            return profile_text(p, p->facts.items[i].value);
    return NULL;
}

int64_t profile_number_fact(const struct profile *p, const char *key) {
    const char *text = profile_fact(p, key);
    return text ? MAX(strtoll(text, NULL, 10), 0) : 0;
}

void profile_drop_facts(struct profile *p, const char *const *keys, size_t key_count) {
    size_t kept = 0;
    for (size_t i = 0; i < p->facts.count; i++) {
        bool is_dropped = false;
        for (size_t k = 0; k < key_count; k++)
            is_dropped |= strcmp(profile_text(p, p->facts.items[i].key), keys[k]) == 0;
        if (!is_dropped)
            p->facts.items[kept++] = p->facts.items[i];
    }
    p->facts.count = kept;
}

void profile_warn(struct profile *p, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    str_id warning = intern_formatted(p, format, arguments);
    va_end(arguments);
    for (size_t i = 0; i < p->warnings.count; i++)
        if (p->warnings.items[i].index == warning.index)
            return;
    VEC_PUSH(&p->warnings, warning);
}

void profile_add_self(struct profile *p, const struct self_key *key, const int64_t *costs) {
    struct table *table = key->context.index ? &p->stack_self : &p->self;
    profile_add_values(p, table, table_intern(table, key), 0, costs, p->event_count);
}

void profile_add_arc(struct profile *p, const struct arc_key *key, int64_t calls,
                     const int64_t *costs) {
    uint32_t row = table_intern(&p->arcs, key);
    profile_add_values(p, &p->arcs, row, ARC_CALLS, &calls, 1);
    profile_add_values(p, &p->arcs, row, ARC_INCLUSIVE, costs, p->event_count);
}
