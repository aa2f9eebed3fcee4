#include "record/costs/run_costs.h"

#include "base/text.h"

#define OTHER_PROGRAMS "(other programs)"

static struct unit_costs describe(const struct process *p, const struct thread_costs *costs,
                                  const struct part *part) {
    bool has_parts = p->part > 1 || part_is_dump(part);
    struct unit_costs v = {.unit = {p->number, (uint32_t)p->pid, (uint32_t)p->parent_pid,
                                    costs->thread, .part = has_parts ? p->part : 0},
                           .command = xstrdup(p->command),
                           .trigger = xstrdup(has_parts ? part->trigger : "")};
    memcpy(v.thread_name, costs->name, sizeof v.thread_name);
    return v;
}

static struct unit_costs *find_sum(const struct run_costs *a, const char *program) {
    for (size_t i = 0; i < a->units.count; i++)
        if (a->units.items[i].is_sum && strcmp(a->units.items[i].command, program) == 0)
            return &a->units.items[i];
    return NULL;
}

static struct unit_costs *unit_for(struct run_costs *a, const struct recorder *r,
                                   const struct process *p, const char *program) {
    if (!find_sum(a, program)) {
        a->sums++;
        VEC_PUSH(&a->units, (struct unit_costs){.unit.process = p->number,
                                                .command = xstrdup(program),
                                                .trigger = xstrdup(""),
                                                .is_sum = true,
                                                .tables = cost_tables_make(r->columns),
                                                .sum.tables = cost_tables_make(r->columns)});
    }
    return find_sum(a, program);
}

void run_costs_init(struct run_costs *a) {
    *a = (struct run_costs){0};
    strings_init(&a->programs);
}

/* The name under which a process is summed. */
static const char *meet_program(struct run_costs *a, const struct process *p, bool *is_first) {
    const char *name = text_base_name(p->program);
    size_t known = a->programs.texts.count;
    for (uint32_t i = 0; i < known; i++)
        if (strcmp(strings_text(&a->programs, (str_id){i}), name) == 0)
            return name;
    if (known > RUN_COSTS_MAX_PROGRAMS)
        return OTHER_PROGRAMS;
    strings_intern(&a->programs, name, strlen(name));
    *is_first = true;
    return name;
}

struct counter_sum *run_costs_sum_for(const struct run_costs *a, const struct process *p) {
    struct unit_costs *sum = p->is_root ? NULL : find_sum(a, text_base_name(p->program));
    return sum ? &sum->sum : NULL;
}

void run_costs_add_part(struct run_costs *a, struct recorder *r, struct process *p,
                        const struct part *part) {
    size_t rows = 0;
    for (size_t i = 0; i < p->thread_costs.count; i++)
        rows += cost_tables_rows(&p->thread_costs.items[i].tables);
    bool is_dump = part_is_dump(part);
    bool has_room =
        a->units.count - a->sums < RUN_COSTS_MAX_UNITS && a->rows + rows <= RUN_COSTS_MAX_ROWS;
    /* A program's first process costs no more apart than as the start of a sum. */
    bool is_first = false;
    const char *program = meet_program(a, p, &is_first);
    bool is_apart = !p->sum && (has_room || is_first || (p->is_root && part->cause == PART_LAST));
    a->rows += is_apart ? rows : 0;
    a->summed_parts += !is_apart && is_dump;
    a->summed_processes += !is_apart && !is_dump;
    for (size_t i = 0; i < p->thread_costs.count; i++) {
        struct thread_costs *costs = &p->thread_costs.items[i];
        a->has_summed_threads |= !costs->thread;
        if (is_apart) {
            VEC_PUSH(&a->units, describe(p, costs, part));
            a->units.items[a->units.count - 1].tables = cost_tables_make(r->columns);
        }
        struct unit_costs *v =
            is_apart ? &a->units.items[a->units.count - 1] : unit_for(a, r, p, program);
        cost_tables_move(p->sum ? &p->sum->tables : &v->tables, &costs->tables, &r->harvester.rows,
                         r->recording->context_limit);
    }
}

static unit_id add_unit(struct profile *p, const struct unit_costs *v, int rank) {
    struct unit unit = v->unit;
    unit.rank_plus_one = (uint32_t)(rank + 1);
    unit.command = profile_string(p, v->command);
    unit.trigger = profile_string(p, v->trigger);
    unit.thread_name =
        profile_string(p, unit.thread || v->is_sum ? v->thread_name : "(later threads)");
    return profile_add_unit(p, &unit);
}

void run_costs_publish_part(struct recorder *r, struct process *p, const struct part *part,
                            int rank) {
    for (size_t i = 0; i < p->thread_costs.count; i++) {
        struct unit_costs v = describe(p, &p->thread_costs.items[i], part);
        recorder_publish(r, &p->thread_costs.items[i].tables,
                         add_unit(symbolizer_settle(r->symbolizer), &v, rank), false);
        free(v.command);
        free(v.trigger);
    }
}

void run_costs_publish(struct run_costs *a, struct recorder *r, int rank, bool empties) {
    struct profile *p = symbolizer_settle(r->symbolizer);
    /* A very large tree goes last, since the contexts that come before a tree must be indexed. */
    enum { MANY_CONTEXTS = 1 << 16 };
    struct cost_tables *last = NULL;
    unit_id last_unit = {0};
    for (size_t i = 0; i < a->units.count; i++) {
        struct unit_costs *v = &a->units.items[i];
        if (v->is_sum)
            harvest_sum(&r->harvester, &v->sum, &v->tables);
        unit_id unit = add_unit(p, v, rank);
        if (v->tables.contexts.nodes.count <= (last ? last->contexts.nodes.count : MANY_CONTEXTS)) {
            recorder_publish(r, &v->tables, unit, empties);
            continue;
        }
        if (last)
            recorder_publish(r, last, last_unit, empties);
        last = &v->tables;
        last_unit = unit;
    }
    if (last)
        recorder_publish(r, last, last_unit, empties);
    if (a->summed_processes)
        profile_warn(p,
                     "%s later processes are summed by program and not listed one by one; all "
                     "their cost is counted.",
                     text_grouped((int64_t)a->summed_processes).text);
    if (a->summed_parts)
        profile_warn(p,
                     "%s later dumps are summed and not listed one by one; all their cost is "
                     "counted.",
                     text_grouped((int64_t)a->summed_parts).text);
    if (a->has_summed_threads)
        profile_warn(p,
                     "Threads after a process's first %u are summed and not listed one by one; all "
                     "their cost is counted.",
                     r->recording->engine.separate_threads);
}
