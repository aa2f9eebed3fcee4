/* The checks after which a report may trust every id and sum in a profile. */
#include "model/data.h"
#include "model/ranks.h"
#include "model/teams.h"

static bool has_string(const struct profile *p, str_id id) {
    return id.index < p->strings.texts.count;
}

static bool has_place(const struct profile *p, const struct place *place) {
    return place->func.index < p->funcs.count && place->frame.index < p->inlines.count &&
           has_string(p, place->file);
}

static bool object_is_sound(const struct profile *p, const void *key, size_t row) {
    (void)row;
    const struct object *object = key;
    return has_string(p, object->path) && has_string(p, object->build_id);
}

static bool func_is_sound(const struct profile *p, const void *key, size_t row) {
    (void)row;
    const struct func *func = key;
    return has_string(p, func->name) && has_string(p, func->symbol) &&
           has_string(p, func->callers) && has_string(p, func->file) &&
           has_string(p, func->folded_names) && func->object.index < p->objects.count;
}

static bool inline_is_sound(const struct profile *p, const void *key, size_t row) {
    const struct inline_frame *frame = key;
    return frame->parent.index < MAX(row, 1) && frame->func.index < p->funcs.count &&
           has_string(p, frame->call_file);
}

static bool unit_is_sound(const struct profile *p, const void *key, size_t row) {
    (void)row;
    const struct unit *unit = key;
    return has_string(p, unit->command) && has_string(p, unit->thread_name) &&
           has_string(p, unit->trigger);
}

static bool context_is_sound(const struct profile *p, const void *key, size_t row) {
    const struct context *context = key;
    return context->parent.index < MAX(row, 1) && context->func.index < p->funcs.count &&
           has_place(p, &context->site);
}

static bool self_is_sound(const struct profile *p, const void *key, size_t row) {
    (void)row;
    const struct self_key *self = key;
    return has_place(p, &self->place) && self->unit.index < p->units.count &&
           self->context.index < p->contexts.count;
}

static bool arc_is_sound(const struct profile *p, const void *key, size_t row) {
    const struct arc_key *arc = key;
    return has_place(p, &arc->site) && arc->unit.index < p->units.count &&
           arc->callee.index < p->funcs.count && table_values(&p->arcs, row)[ARC_CALLS] >= 0;
}

static bool jump_is_sound(const struct profile *p, const void *key, size_t row) {
    (void)row;
    const struct jump_key *jump = key;
    return has_place(p, &jump->from) && has_place(p, &jump->to) &&
           jump->unit.index < p->units.count;
}

static bool stack_calls_is_sound(const struct profile *p, const void *key, size_t row) {
    (void)row;
    const struct stack_calls_key *calls = key;
    return calls->unit.index < p->units.count && calls->context.index < p->contexts.count;
}

static bool rank_is_sound(const struct profile *p, const void *key, size_t row) {
    (void)row;
    const struct rank *rank = key;
    return has_string(p, rank->origin) && has_string(p, rank->host);
}

static bool rank_cost_is_sound(const struct profile *p, const void *key, size_t row) {
    const struct rank_cost_key *cost = key;
    const int64_t *values = table_values(&p->rank_costs, row);
    return cost->rank < p->ranks.count && has_string(p, cost->event) && values[RANK_IN_MPI] >= 0 &&
           values[RANK_IN_MPI] <= MAX(values[RANK_TOTAL], 0);
}

static bool spread_is_sound(const struct profile *p, const void *key, size_t row) {
    const struct spread_key *spread = key;
    const int64_t *values = table_values(&p->spreads, row);
    return has_string(p, spread->name) && has_string(p, spread->file) &&
           has_string(p, spread->object) && has_string(p, spread->event) &&
           (uint64_t)values[SPREAD_SELF + SPREAD_MAX_RANK] < p->ranks.count &&
           (uint64_t)values[SPREAD_INCLUSIVE + SPREAD_MAX_RANK] < p->ranks.count;
}

static bool thread_start_is_sound(const struct profile *p, const void *key, size_t row) {
    (void)row;
    const struct thread_start *start = key;
    return has_place(p, &start->place) && start->unit.index < p->units.count;
}

static bool team_is_sound(const struct profile *p, const void *key, size_t row) {
    const struct team_key *team = key;
    const int64_t *values = table_values(&p->teams, row);
    return has_string(p, team->name) && has_string(p, team->file) && has_string(p, team->event) &&
           team->kind < TEAM_KINDS && values[TEAM_THREADS] >= 0 && values[TEAM_LEAST] >= 0 &&
           values[TEAM_LEAST] <= values[TEAM_MOST] && values[TEAM_MOST] <= values[TEAM_SUM];
}

static bool datum_is_sound(const struct profile *p, const void *key, size_t row) {
    (void)row;
    const struct datum *datum = key;
    return datum->kind < DATUM_KINDS && has_string(p, datum->name) &&
           datum->object.index < p->objects.count && datum->call.index < p->data_calls.count;
}

static bool data_call_is_sound(const struct profile *p, const void *key, size_t row) {
    const struct data_call *call = key;
    return call->caller.index < MAX(row, 1) && has_place(p, &call->site);
}

static bool has_no_negatives(const struct table *table, size_t row) {
    int64_t all = 0;
    for (size_t i = 0; i < table->width; i++)
        all |= table_values(table, row)[i];
    return all >= 0;
}

static bool data_cost_is_sound(const struct profile *p, const void *key, size_t row) {
    const struct data_cost_key *cost = key;
    return has_place(p, &cost->place) && cost->unit.index < p->units.count &&
           cost->datum.index < p->data.count && has_no_negatives(&p->data_costs, row);
}

static bool line_move_is_sound(const struct profile *p, const void *key, size_t row) {
    const struct line_move_key *move = key;
    return has_place(p, &move->place) && move->unit.index < p->units.count &&
           move->datum.index < p->data.count && move->size <= MOVED_LINE_SIZE &&
           has_no_negatives(&p->line_moves, row);
}

/* Each table has a loop of its own, so that the test of a row is inlined. */
#define FIND_UNSOUND(kind)                                                                         \
    static size_t first_unsound_##kind(const struct profile *p, const struct table *table) {       \
        size_t row = 0;                                                                            \
        while (row < table->count && kind##_is_sound(p, table_key(table, row), row))               \
            row++;                                                                                 \
        return row;                                                                                \
    }
FIND_UNSOUND(object)
FIND_UNSOUND(func)
FIND_UNSOUND(inline)
FIND_UNSOUND(unit)
FIND_UNSOUND(context)
FIND_UNSOUND(self)
FIND_UNSOUND(arc)
FIND_UNSOUND(jump)
FIND_UNSOUND(stack_calls)
FIND_UNSOUND(rank)
FIND_UNSOUND(rank_cost)
FIND_UNSOUND(spread)
FIND_UNSOUND(thread_start)
FIND_UNSOUND(team)
FIND_UNSOUND(datum)
FIND_UNSOUND(data_call)
FIND_UNSOUND(data_cost)
FIND_UNSOUND(line_move)

static const struct table_check {
    const char *noun;
    size_t offset;
    size_t (*first_unsound)(const struct profile *p, const struct table *table);
} checks[] = {
    {"object", offsetof(struct profile, objects), first_unsound_object},
    {"function", offsetof(struct profile, funcs), first_unsound_func},
    {"inlined call", offsetof(struct profile, inlines), first_unsound_inline},
    {"unit", offsetof(struct profile, units), first_unsound_unit},
    {"context", offsetof(struct profile, contexts), first_unsound_context},
    {"cost", offsetof(struct profile, self), first_unsound_self},
    {"arc", offsetof(struct profile, arcs), first_unsound_arc},
    {"jump", offsetof(struct profile, jumps), first_unsound_jump},
    {"stack cost", offsetof(struct profile, stack_self), first_unsound_self},
    {"stack call count", offsetof(struct profile, stack_calls), first_unsound_stack_calls},
    {"rank", offsetof(struct profile, ranks), first_unsound_rank},
    {"rank's cost", offsetof(struct profile, rank_costs), first_unsound_rank_cost},
    {"spread over ranks", offsetof(struct profile, spreads), first_unsound_spread},
    {"start of a thread", offsetof(struct profile, thread_starts), first_unsound_thread_start},
    {"team of threads", offsetof(struct profile, teams), first_unsound_team},
    {"datum", offsetof(struct profile, data), first_unsound_datum},
    {"allocating call", offsetof(struct profile, data_calls), first_unsound_data_call},
    {"datum's cost", offsetof(struct profile, data_costs), first_unsound_data_cost},
    {"move of a cache line", offsetof(struct profile, line_moves), first_unsound_line_move},
};

/* Bounds the sum of each column's magnitudes, so that no report's sum of some rows can wrap. */
static bool sums_fit(const struct table *table) {
    uint64_t sums[ARC_INCLUSIVE + PROFILE_MAX_EVENTS] = {0}, all = 0;
    for (size_t row = 0; row < table->count; row++) {
        const int64_t *values = table_values(table, row);
        for (size_t i = 0; i < table->width; i++)
            all |= sums[i] += values[i] < 0 ? -(uint64_t)values[i] : (uint64_t)values[i];
    }
    return all <= INT64_MAX;
}

bool profile_finish(struct profile *p, const char *origin, struct error *err) {
    for (size_t i = 0; i < COUNT_OF(checks); i++) {
        const struct table *table = (const void *)((const char *)p + checks[i].offset);
        size_t row = checks[i].first_unsound(p, table);
        if (row < table->count) {
            error_set_cause(err, "%s is damaged: %s %zu refers to something that is not there",
                            origin, checks[i].noun, row);
            return error_set_remedy(err, "record or copy the profile again");
        }
        /* Nothing adds up the spreads, whose columns hold every event. */
        p->overflowed |= table != &p->spreads && table != &p->rank_costs && !sums_fit(table);
    }
    if (p->overflowed) {
        error_set_cause(err, "the costs in %s add up to more than 64 bits hold (2^63 - 1)", origin);
        return error_set_remedy(err, "sum fewer profiles, or record a shorter run");
    }
    memset(p->totals, 0, sizeof p->totals);
    for (size_t row = 0; row < p->self.count; row++)
        costs_add(p->totals, table_values(&p->self, row), p->event_count);
    return true;
}
