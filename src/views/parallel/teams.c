#include "views/parallel/teams.h"

#include "views/state.h"

struct team_lister {
    const struct profile *p;
    struct team_table table;
    struct table processes, teams; /* keys for the rows of `table` */
};

static int64_t gain_of(const struct team_key *key, const int64_t *values) {
    bool is_telling = (key->kind == TEAM_REGION || key->kind == TEAM_GROUP) && values[TEAM_THREADS];
    return is_telling ? MAX(values[TEAM_MOST] - values[TEAM_SUM] / values[TEAM_THREADS], 0) : -1;
}

static struct process_load *process_of(struct team_lister *l, const struct team_key *key) {
    uint32_t row = table_intern(&l->processes, (uint32_t[]){key->rank_plus_one, key->pid});
    if (row == l->table.processes.count)
        VEC_PUSH(&l->table.processes,
                 (struct process_load){.rank_plus_one = key->rank_plus_one, .pid = key->pid});
    return &l->table.processes.items[row];
}

static void add_to_process(struct team_lister *l, const struct team_key *key,
                           const int64_t *values) {
    if (key->kind == TEAM_GROUP || key->kind == TEAM_NESTED)
        return;
    struct process_load *load = process_of(l, key);
    load->work = saturated_sum(load->work, values[TEAM_SUM]);
    load->serial = saturated_sum(load->serial, key->kind == TEAM_SERIAL ? values[TEAM_SUM] : 0);
    load->length = saturated_sum(load->length, values[TEAM_MOST]);
    load->gain = saturated_sum(load->gain, MAX(gain_of(key, values), 0));
    load->threads = MAX(load->threads, values[TEAM_THREADS]);
}

static void add_to_team(struct team_lister *l, const struct team_key *key, const int64_t *values) {
    if (key->kind == TEAM_SERIAL || (key->kind == TEAM_GROUP && values[TEAM_THREADS] < 2))
        return;
    struct team_key name = {.name = key->name, .file = key->file, .line = key->line};
    uint32_t index = table_intern(&l->teams, &name);
    bool is_new = index == l->table.teams.count;
    if (is_new)
        VEC_PUSH(&l->table.teams, (struct team_row){.calls = -1, .least = INT64_MAX});
    struct team_row *row = &l->table.teams.items[index];
    bool are_apart = values[TEAM_THREADS] && (is_new || row->threads);
    row->threads = are_apart ? saturated_sum(row->threads, values[TEAM_THREADS]) : 0;
    row->calls = MAX(row->calls, values[TEAM_CALLS]);
    row->least = MIN(row->least, values[TEAM_LEAST]);
    row->most = MAX(row->most, values[TEAM_MOST]);
    row->sum = saturated_sum(row->sum, values[TEAM_SUM]);
    row->mean = row->threads ? row->sum / row->threads : 0;
    if (!is_new && gain_of(key, values) <= row->gain)
        return;
    row->key = key;
    row->gain = gain_of(key, values);
    row->gain_percent = row->gain < 0 || key->kind == TEAM_GROUP
                            ? -1
                            : percent_of(row->gain, process_of(l, key)->length);
}

static int compare_teams(const void *left, const void *right, void *profile) {
    const struct team_row *a = left, *b = right;
    int order = COMPARE(MAX(b->gain, 0), MAX(a->gain, 0));
    order = order ? order : COMPARE(b->sum, a->sum);
    return order ? order
                 : strcmp(profile_text(profile, a->key->name), profile_text(profile, b->key->name));
}

static int compare_processes(const void *left, const void *right) {
    const struct process_load *a = left, *b = right;
    int order = COMPARE(b->length, a->length);
    order = order ? order : COMPARE(a->rank_plus_one, b->rank_plus_one);
    return order ? order : COMPARE(a->pid, b->pid);
}

struct team_table view_teams(struct view *v) {
    const struct profile *p = view_analysis(v, NEW)->profile;
    struct team_lister l = {p, .processes = table_make(2 * sizeof(uint32_t), 0),
                            .teams = table_make(sizeof(struct team_key), 0)};
    str_id event = p->events[v->event->index[NEW]].name;
    size_t count = view_analysis(v, NEW) == &v->subject->state->wholes[NEW] ? p->teams.count : 0;
    for (int pass = 0; pass < 2; pass++)
        for (size_t row = 0; row < count; row++)
            if (profile_team(p, row)->event.index == event.index)
                (pass ? add_to_team : add_to_process)(&l, profile_team(p, row),
                                                      table_values(&p->teams, row));
    size_t kept = 0;
    for (size_t i = 0; i < l.table.processes.count; i++)
        if (l.table.processes.items[i].work > l.table.processes.items[i].serial)
            l.table.processes.items[kept++] = l.table.processes.items[i];
    l.table.processes.count = kept;
    VEC_SORT_WITH(&l.table.teams, compare_teams, p);
    VEC_SORT(&l.table.processes, compare_processes);
    table_free(&l.processes);
    table_free(&l.teams);
    return l.table;
}

void team_table_free(struct team_table *table) {
    VEC_FREE(&table->teams);
    VEC_FREE(&table->processes);
}
