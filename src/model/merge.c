#include "model/merge.h"

#include "base/buffer.h"
#include "model/caches.h"
#include "model/data.h"
#include "model/ranks.h"
#include "model/runtimes.h"
#include "model/teams.h"

#include <inttypes.h>
#include <stdio.h>

/* The maps take an id of `from` to the id of the same thing in `into`. */
struct merger {
    struct profile *into;
    const struct profile *from;
    int events[PROFILE_MAX_EVENTS];
    str_id *strings; /* filled on demand, so that what is dropped takes no room */
    object_id *objects;
    func_id *funcs;
    inline_id *inlines;
    unit_id *units;
    context_id *contexts;
};

static str_id map_string(struct merger *m, str_id id) {
    if (id.index && !m->strings[id.index].index)
        m->strings[id.index] = profile_string(m->into, profile_text(m->from, id));
    return m->strings[id.index];
}

static void map_place(struct merger *m, struct place *place) {
    place->func = m->funcs[place->func.index];
    place->frame = m->inlines[place->frame.index];
    place->file = map_string(m, place->file);
}

static bool require_common_event(const struct merger *m, const char *origin, struct error *err) {
    for (size_t i = 0; i < m->from->event_count; i++)
        if (profile_find_event(m->into, profile_text(m->from, m->from->events[i].name)) >= 0)
            return true;
    struct buffer ours = {0}, theirs = {0};
    profile_list_events(m->into, &ours);
    profile_list_events(m->from, &theirs);
    error_set_cause(err, "%s has no event in common with the profiles before it: it has %s, not %s",
                    origin, buffer_text(&theirs), buffer_text(&ours));
    buffer_free(&ours);
    buffer_free(&theirs);
    return error_set_remedy(err, "combine profiles that were recorded in the same way");
}

static void warn_of_unshared_events(struct profile *into, const struct profile *has,
                                    const struct profile *lacks) {
    struct buffer names = {0};
    for (size_t i = 0; i < has->event_count; i++) {
        const char *name = profile_text(has, has->events[i].name);
        if (profile_find_event(lacks, name) < 0 && !event_is_spinning(name))
            buffer_printf(&names, "%s%s", names.count ? ", " : "", name);
    }
    if (names.count)
        profile_warn(into,
                     "Only some of the merged profiles have %s, so those figures cover them alone.",
                     buffer_text(&names));
    buffer_free(&names);
}

static bool merge_events(struct merger *m, const char *origin, struct error *err) {
    if (m->into->event_count) {
        if (!require_common_event(m, origin, err))
            return false;
        warn_of_unshared_events(m->into, m->into, m->from);
        warn_of_unshared_events(m->into, m->from, m->into);
    }
    for (size_t i = 0; i < m->from->event_count; i++) {
        const struct event *theirs = &m->from->events[i];
        m->events[i] = profile_add_event(m->into, profile_text(m->from, theirs->name));
        if (m->events[i] < 0) {
            error_set_cause(err, "with %s there are more than %d events", origin,
                            PROFILE_MAX_EVENTS);
            return error_set_remedy(err, "combine profiles that were recorded in the same way");
        }
        struct event *ours = &m->into->events[m->events[i]];
        if (!ours->description.index)
            ours->description = map_string(m, theirs->description);
        if (!ours->formula.index)
            ours->formula = map_string(m, theirs->formula);
        ours->self = MAX(ours->self, theirs->self);
        ours->inclusive = MAX(ours->inclusive, theirs->inclusive);
        ours->period = MAX(ours->period, theirs->period);
    }
    return true;
}

static void merge_flags(struct profile *into, uint32_t flags, bool is_first) {
    uint32_t of_either = (into->flags | flags) & (PROFILE_STACKS_PARTIAL |
                                                  PROFILE_STACKS_BY_FUNCTION | PROFILE_HAS_SHARING);
    into->flags = is_first ? flags : (into->flags & flags) | of_either;
    if (into->flags & PROFILE_HAS_STACKS)
        return;
    into->flags &= ~(uint32_t)(PROFILE_STACKS_PARTIAL | PROFILE_STACKS_BY_FUNCTION);
    table_free(&into->stack_self);
    table_free(&into->stack_calls);
}

static const struct amount {
    const char *key;
    bool takes_largest; /* rather than the sum; whatever follows that number comes along */
} amounts[] = {{"wall_ns", true},    {"cpu_ns", false},      {"profiler_ns", false},
               {"peak_bytes", true}, {"page_faults", false}, {"major_faults", false},
               {"threads", false},   {"processes", false},   {"kernel_ns", false},
               {"rep_turns", false}, {"heap_plot", true}};

static void combine_fact(struct profile *into, struct fact *ours, const char *theirs) {
    for (size_t i = 0; i < COUNT_OF(amounts); i++) {
        if (strcmp(amounts[i].key, profile_text(into, ours->key)) != 0)
            continue;
        uint64_t a = strtoull(profile_text(into, ours->value), NULL, 10);
        uint64_t b = strtoull(theirs, NULL, 10);
        char text[24];
        snprintf(text, sizeof text, "%" PRIu64, a + b);
        if (!amounts[i].takes_largest || b > a)
            ours->value = profile_string(into, amounts[i].takes_largest ? theirs : text);
    }
}

static void warn_of_other_caches(struct merger *m) {
    char *difference = profile_compare_caches(m->into, m->from);
    if (difference)
        profile_warn(
            m->into,
            "The merged profiles simulate different caches (%s), and only the first's are named.",
            difference);
    free(difference);
}

static void merge_facts(struct merger *m) {
    struct table known = table_make(sizeof(str_id), 1); /* a key's first fact */
    for (size_t i = m->into->facts.count; i--;) {
        uint32_t row = table_intern(&known, &m->into->facts.items[i].key);
        *table_values(&known, row) = (int64_t)i;
    }
    for (size_t i = 0; i < m->from->facts.count; i++) {
        struct fact fact = m->from->facts.items[i];
        fact.key = map_string(m, fact.key);
        uint32_t row;
        if (table_find(&known, &fact.key, &row))
            combine_fact(m->into, &m->into->facts.items[*table_values(&known, row)],
                         profile_text(m->from, fact.value));
        else
            VEC_PUSH(&m->into->facts, (struct fact){fact.key, map_string(m, fact.value)});
    }
    table_free(&known);
    for (size_t i = 0; i < m->from->warnings.count; i++)
        profile_warn(m->into, "%s", profile_text(m->from, m->from->warnings.items[i]));
}

static void merge_code(struct merger *m) {
    for (uint32_t i = 1; i < m->from->objects.count; i++) {
        struct object object = *profile_object(m->from, (object_id){i});
        object.path = map_string(m, object.path);
        object.build_id = map_string(m, object.build_id);
        m->objects[i] = profile_add_object(m->into, &object);
    }
    for (uint32_t i = 1; i < m->from->funcs.count; i++) {
        struct func func = *profile_func(m->from, (func_id){i});
        func.name = map_string(m, func.name);
        func.symbol = map_string(m, func.symbol);
        func.folded_names = map_string(m, func.folded_names);
        func.callers = map_string(m, func.callers);
        func.file = map_string(m, func.file);
        func.object = m->objects[func.object.index];
        m->funcs[i] = profile_add_func(m->into, &func);
    }
    for (uint32_t i = 1; i < m->from->inlines.count; i++) {
        struct inline_frame frame = *profile_inline(m->from, (inline_id){i});
        frame.parent = m->inlines[frame.parent.index];
        frame.func = m->funcs[frame.func.index];
        frame.call_file = map_string(m, frame.call_file);
        m->inlines[i] = profile_add_inline(m->into, &frame);
    }
}

/* What tells one process from another across files, such as the files of a process's threads. */
struct process_key {
    uint32_t pid, rank_plus_one;
    str_id command;
};

static void merge_units(struct merger *m) {
    struct table known = table_make(sizeof(struct process_key), 1); /* its number, until claimed */
    int64_t last = 0;
    for (uint32_t i = 1; i < m->into->units.count; i++) {
        const struct unit *unit = profile_unit(m->into, (unit_id){i});
        uint32_t row = table_intern(
            &known, &(struct process_key){unit->pid, unit->rank_plus_one, unit->command});
        *table_values(&known, row) = unit->process;
        last = MAX(last, unit->process);
    }
    struct table numbers = table_make(sizeof(uint32_t), 1); /* their number: ours */
    for (uint32_t i = 1; i < m->from->units.count; i++) {
        struct unit unit = *profile_unit(m->from, (unit_id){i});
        unit.command = map_string(m, unit.command);
        unit.thread_name = map_string(m, unit.thread_name);
        unit.trigger = map_string(m, unit.trigger);
        uint32_t row = table_intern(&numbers, &unit.process);
        int64_t *number = table_values(&numbers, row);
        struct process_key key = {unit.pid, unit.rank_plus_one, unit.command};
        if (unit.process && !*number && unit.pid && table_find(&known, &key, &row)) {
            *number = *table_values(&known, row);
            *table_values(&known, row) = 0;
        }
        if (unit.process && !*number)
            *number = ++last;
        unit.process = (uint32_t)*number;
        m->units[i] = profile_add_unit(m->into, &unit);
    }
    table_free(&known);
    table_free(&numbers);
}

/* Adds a row whose first `fixed` values are not costs. */
static void add_row(struct merger *m, struct table *table, const void *key, const int64_t *values,
                    size_t fixed) {
    uint32_t row = table_intern(table, key);
    profile_add_values(m->into, table, row, 0, values, fixed);
    for (size_t i = 0; table->width > fixed && i < m->from->event_count; i++)
        profile_add_values(m->into, table, row, fixed + (size_t)m->events[i], &values[fixed + i],
                           1);
}

static void merge_self(struct merger *m, struct table *into, const struct table *from) {
    for (size_t row = 0; row < from->count; row++) {
        struct self_key key = *(const struct self_key *)table_key(from, row);
        map_place(m, &key.place);
        key.unit = m->units[key.unit.index];
        key.context = m->contexts[key.context.index];
        add_row(m, into, &key, table_values(from, row), 0);
    }
}

static void merge_arcs_and_jumps(struct merger *m) {
    const struct table *arcs = &m->from->arcs, *jumps = &m->from->jumps;
    for (size_t row = 0; row < arcs->count; row++) {
        struct arc_key key = *(const struct arc_key *)table_key(arcs, row);
        map_place(m, &key.site);
        key.unit = m->units[key.unit.index];
        key.callee = m->funcs[key.callee.index];
        add_row(m, &m->into->arcs, &key, table_values(arcs, row), ARC_INCLUSIVE);
    }
    for (size_t row = 0; row < jumps->count; row++) {
        struct jump_key key = *(const struct jump_key *)table_key(jumps, row);
        map_place(m, &key.from);
        map_place(m, &key.to);
        key.unit = m->units[key.unit.index];
        add_row(m, &m->into->jumps, &key, table_values(jumps, row), JUMP_WIDTH);
    }
}

static void merge_stacks(struct merger *m) {
    for (uint32_t i = 1; i < m->from->contexts.count; i++) {
        struct context context = *profile_context(m->from, (context_id){i});
        map_place(m, &context.site);
        context.parent = m->contexts[context.parent.index];
        context.func = m->funcs[context.func.index];
        m->contexts[i] = profile_add_context(m->into, &context);
    }
    merge_self(m, &m->into->stack_self, &m->from->stack_self);
    const struct table *calls = &m->from->stack_calls;
    for (size_t row = 0; row < calls->count; row++) {
        struct stack_calls_key key = *(const struct stack_calls_key *)table_key(calls, row);
        key.unit = m->units[key.unit.index];
        key.context = m->contexts[key.context.index];
        add_row(m, &m->into->stack_calls, &key, table_values(calls, row), 1);
    }
}

static void merge_ranks(struct merger *m) {
    const struct profile *from = m->from;
    uint32_t first = (uint32_t)m->into->ranks.count;
    for (size_t row = 0; row < from->ranks.count; row++) {
        const struct rank *rank = profile_rank(from, row);
        table_append(&m->into->ranks,
                     &(struct rank){rank->number_plus_one, map_string(m, rank->origin),
                                    map_string(m, rank->host)});
    }
    for (size_t row = 0; row < from->rank_costs.count; row++) {
        const struct rank_cost_key *key = table_key(&from->rank_costs, row);
        uint32_t added =
            table_append(&m->into->rank_costs,
                         &(struct rank_cost_key){first + key->rank, map_string(m, key->event)});
        profile_add_values(m->into, &m->into->rank_costs, added, 0,
                           table_values(&from->rank_costs, row), RANK_WIDTH);
    }
    for (size_t row = 0; row < from->spreads.count; row++) {
        const struct spread_key *theirs = table_key(&from->spreads, row);
        struct spread_key key = {map_string(m, theirs->name), map_string(m, theirs->file),
                                 map_string(m, theirs->object), map_string(m, theirs->event),
                                 theirs->inlined};
        int64_t values[SPREAD_WIDTH];
        memcpy(values, table_values(&from->spreads, row), sizeof values);
        values[SPREAD_SELF + SPREAD_MAX_RANK] += first;
        values[SPREAD_INCLUSIVE + SPREAD_MAX_RANK] += first;
        ranks_add_spread(m->into, &key, values);
    }
}

static void merge_thread_starts(struct merger *m) {
    for (size_t row = 0; row < m->from->thread_starts.count; row++) {
        struct thread_start start = *profile_thread_start(m->from, row);
        map_place(m, &start.place);
        start.unit = m->units[start.unit.index];
        table_append(&m->into->thread_starts, &start);
    }
}

static void merge_teams(struct merger *m) {
    for (size_t row = 0; row < m->from->teams.count; row++) {
        struct team_key key = *profile_team(m->from, row);
        key.name = map_string(m, key.name);
        key.file = map_string(m, key.file);
        key.event = map_string(m, key.event);
        profile_add_values(m->into, &m->into->teams, table_append(&m->into->teams, &key), 0,
                           table_values(&m->from->teams, row), TEAM_WIDTH);
    }
}

/* Returns the ids in `into` of the data of `from`, for the caller to free. */
static datum_id *merge_data(struct merger *m) {
    data_call_id *calls = xcalloc(m->from->data_calls.count, sizeof *calls);
    datum_id *data = xcalloc(m->from->data.count, sizeof *data);
    for (uint32_t i = 1; i < m->from->data_calls.count; i++) {
        struct data_call call = *profile_data_call(m->from, (data_call_id){i});
        map_place(m, &call.site);
        call.caller = calls[call.caller.index];
        calls[i] = profile_add_data_call(m->into, &call);
    }
    for (uint32_t i = 1; i < m->from->data.count; i++) {
        struct datum datum = *profile_datum(m->from, (datum_id){i});
        datum.name = map_string(m, datum.name);
        datum.object = m->objects[datum.object.index];
        datum.call = calls[datum.call.index];
        data[i] = profile_add_datum(m->into, &datum);
    }
    free(calls);
    return data;
}

static void merge_data_costs(struct merger *m) {
    datum_id *data = merge_data(m);
    const struct table *costs = &m->from->data_costs, *moves = &m->from->line_moves;
    for (size_t row = 0; row < costs->count; row++) {
        struct data_cost_key key = *profile_data_cost(m->from, row);
        map_place(m, &key.place);
        key.unit = m->units[key.unit.index];
        key.datum = data[key.datum.index];
        add_row(m, &m->into->data_costs, &key, table_values(costs, row), DATA_EVENTS);
    }
    for (size_t row = 0; row < moves->count; row++) {
        struct line_move_key key = *profile_line_move(m->from, row);
        map_place(m, &key.place);
        key.unit = m->units[key.unit.index];
        key.datum = data[key.datum.index];
        add_row(m, &m->into->line_moves, &key, table_values(moves, row), MOVE_KINDS);
    }
    free(data);
}

static bool merge_all(struct merger *m, enum merge_units units, const char *origin,
                      struct error *err) {
    bool is_first = m->into->event_count == 0;
    if (!merge_events(m, origin, err))
        return false;
    merge_flags(m->into, m->from->flags, is_first);
    warn_of_other_caches(m);
    merge_facts(m);
    merge_code(m);
    if (units == MERGE_KEEP_UNITS) {
        merge_units(m);
        merge_thread_starts(m);
    }
    merge_teams(m);
    merge_self(m, &m->into->self, &m->from->self);
    merge_arcs_and_jumps(m);
    merge_data_costs(m);
    if (m->into->flags & PROFILE_HAS_STACKS)
        merge_stacks(m);
    if (m->from->ranks.count && (is_first || m->into->ranks.count))
        merge_ranks(m);
    else
        ranks_forget(m->into);
    if (!m->into->overflowed)
        return true;
    error_set_cause(err, "with %s the costs add up to more than 64 bits hold (2^63 - 1)", origin);
    return error_set_remedy(err, "sum fewer profiles");
}

void profile_copy_balance(struct profile *into, const struct profile *from) {
    struct merger m = {into, from,
                       .strings = xcalloc(from->strings.texts.count, sizeof *m.strings)};
    merge_ranks(&m);
    merge_teams(&m);
    free(m.strings);
}

bool profile_merge(struct profile *into, const struct profile *from, enum merge_units units,
                   const char *origin, struct error *err) {
    struct arena arena = {0};
    struct merger m = {
        .into = into,
        .from = from,
        .strings = arena_alloc(&arena, from->strings.texts.count, sizeof *m.strings),
        .objects = arena_alloc(&arena, from->objects.count, sizeof *m.objects),
        .funcs = arena_alloc(&arena, from->funcs.count, sizeof *m.funcs),
        .inlines = arena_alloc(&arena, from->inlines.count, sizeof *m.inlines),
        .units = arena_alloc(&arena, from->units.count, sizeof *m.units),
        .contexts = arena_alloc(&arena, from->contexts.count, sizeof *m.contexts),
    };
    bool ok = merge_all(&m, units, origin, err);
    arena_free(&arena);
    return ok;
}
