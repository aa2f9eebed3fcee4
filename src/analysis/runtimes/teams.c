#include "analysis/runtimes/teams.h"

#include "model/runtimes.h"

struct member_key {
    struct team_call_key team;
    uint32_t thread;
};

struct team_tally {
    struct profile *p;
    struct team_plans *plans;
    struct table members; /* member_key: a cost for each event, and then one of its units */
};

static void add_cost(struct team_tally *t, uint32_t team, size_t row) {
    const struct profile *p = t->p;
    unit_id id = ((const struct self_key *)table_key(&p->stack_self, row))->unit;
    const struct unit *unit = profile_unit(p, id);
    struct member_key key = {{team, unit->process}, team ? unit->thread : 0};
    int64_t *values = table_values(&t->members, table_intern(&t->members, &key));
    costs_add(values, table_values(&p->stack_self, row), p->event_count);
    values[p->event_count] = id.index;
}

static void add_up_members(struct team_tally *t) {
    const struct profile *p = t->p;
    struct team_plan *teams = t->plans->teams.items;
    role_set *roles = profile_roles(p);
    struct {
        uint32_t outer, inner;
    } *within = xcalloc(p->contexts.count, sizeof *within);
    for (context_id id = {1}; id.index < p->contexts.count; id.index++) {
        uint32_t head = t->plans->heads[id.index];
        within[id.index] = within[profile_context(p, id)->parent.index];
        if (!within[id.index].outer) {
            within[id.index].outer = head;
        } else if (head && teams[head].kind == TEAM_NESTED) {
            uint32_t outer = within[id.index].outer;
            teams[outer].kind = TEAM_NESTING;
            within[id.index].inner = head == outer ? 0 : head;
        }
    }
    for (size_t row = 0; row < p->stack_self.count; row++) {
        const struct self_key *key = table_key(&p->stack_self, row);
        uint32_t outer = within[key->context.index].outer, inner = within[key->context.index].inner;
        if (!key->unit.index || roles[key->place.func.index] & ROLE_MPI)
            continue;
        if (outer || t->plans->has_serial)
            add_cost(t, outer, row);
        if (inner)
            add_cost(t, inner, row);
    }
    free(within);
    free(roles);
}

static void add_member(int64_t *team, uint32_t thread, int64_t work) {
    bool is_first = !team[TEAM_THREADS];
    team[TEAM_LEAST] = is_first ? work : MIN(team[TEAM_LEAST], work);
    team[TEAM_MOST] = MAX(team[TEAM_MOST], work);
    team[TEAM_SUM] += work;
    /* Thread 0 is the sum of several. */
    team[TEAM_THREADS] = thread && team[TEAM_THREADS] >= 0 ? team[TEAM_THREADS] + 1 : -1;
}

static void add_rows(struct team_tally *t, size_t event) {
    struct profile *p = t->p;
    struct table rows = table_make(sizeof(struct team_call_key), 0);
    size_t first = p->teams.count;
    for (size_t i = 0; i < t->members.count; i++) {
        const struct member_key *member = table_key(&t->members, i);
        const int64_t *values = table_values(&t->members, i);
        size_t row = first + table_intern(&rows, &member->team);
        if (row == p->teams.count) {
            const struct team_plan *plan = &t->plans->teams.items[member->team.team];
            const struct unit *unit = profile_unit(p, (unit_id){(uint32_t)values[p->event_count]});
            uint32_t found;
            table_append(&p->teams,
                         &(struct team_key){unit->rank_plus_one, unit->pid, plan->kind, plan->name,
                                            plan->file, plan->line, p->events[event].name});
            table_values(&p->teams, row)[TEAM_CALLS] =
                table_find(&t->plans->calls, &member->team, &found)
                    ? *table_values(&t->plans->calls, found)
                    : -1;
        }
        add_member(table_values(&p->teams, row), member->thread, MAX(values[event], 0));
    }
    for (size_t row = first; row < p->teams.count; row++)
        table_values(&p->teams, row)[TEAM_THREADS] =
            MAX(table_values(&p->teams, row)[TEAM_THREADS], 0);
    table_free(&rows);
}

void teams_measure(struct profile *p, struct team_plans *plans) {
    struct team_tally t = {p, plans, table_make(sizeof(struct member_key), p->event_count + 1)};
    add_up_members(&t);
    for (size_t event = 0; event < p->event_count; event++)
        if (!event_is_spinning(profile_text(p, p->events[event].name)))
            add_rows(&t, event);
    table_free(&t.members);
}
