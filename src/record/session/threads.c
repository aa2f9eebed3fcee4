#include "record/session/threads.h"

/* A string instruction takes the most turns in a nanosecond, and none comes near this. */
enum { MOST_EVENTS_IN_NS = 1024 };

struct recorded_thread *process_find_thread(struct process *p, uint64_t block) {
    for (size_t i = p->threads.count; i--;)
        if (p->threads.items[i].block == block)
            return &p->threads.items[i];
    return NULL;
}

uint32_t process_thread_number(const struct recorder *r, const struct recorded_thread *thread) {
    uint32_t number =
        MAX(thread->number, 1); /* a vfork child's few instructions are the parent's */
    return r->recording->separates_threads && number <= r->recording->engine.separate_threads
               ? number
               : 0;
}

struct thread_costs *process_costs(const struct recorder *r, struct process *p, uint32_t number) {
    size_t at = 0;
    while (at < p->thread_costs.count && p->thread_costs.items[at].thread < number)
        at++;
    if (at == p->thread_costs.count || p->thread_costs.items[at].thread != number) {
        VEC_RESERVE(&p->thread_costs, p->thread_costs.count + 1);
        memmove(p->thread_costs.items + at + 1, p->thread_costs.items + at,
                (p->thread_costs.count++ - at) * sizeof *p->thread_costs.items);
        p->thread_costs.items[at] =
            (struct thread_costs){.thread = number, .tables = cost_tables_make(r->columns)};
    }
    return &p->thread_costs.items[at];
}

void process_note_origin(struct recorder *r, struct process *p,
                         const struct recorded_thread *thread, const uint32_t *arcs) {
    uint32_t number = process_thread_number(r, thread);
    for (size_t i = 0; number && i < ORIGIN_CALLS && arcs[i] && arcs[i] < LAYER_END(p->code->calls);
         i++)
        process_costs(r, p, number)->tables.origin[i] =
            code_index_arc(&r->index, code_arc(p->code, arcs[i])->arc).site;
}

static struct snapshot_source source_of(struct recorder *r, const struct process *p,
                                        struct recorded_thread *thread) {
    return (struct snapshot_source){
        .file = &r->file,
        .block = thread->block,
        .code = p->code,
        .config = &r->recording->engine,
        .flushed = &thread->seen.flushed,
        .is_stopped = p->is_stopped,
        .has_ended = p->is_dead || thread->has_ended,
        .largest_count = (monotonic_ns() - r->start_ns + NS_PER_SECOND) * MOST_EVENTS_IN_NS};
}

static void take_snapshot(struct recorder *r, struct process *p, struct recorded_thread *thread) {
    struct snapshot_source from = source_of(r, p, thread);
    snapshot_take(&r->snapshot, &from);
}

enum harvest_kind { HARVEST_SO_FAR, HARVEST_LAST, HARVEST_FLUSH };

static void harvest_snapshot(struct recorder *r, struct process *p, struct recorded_thread *thread,
                             enum harvest_kind kind) {
    struct snapshot *s = &r->snapshot;
    struct snapshot_source from = source_of(r, p, thread);
    struct thread_costs *costs = process_costs(r, p, process_thread_number(r, thread));
    if (thread->number && costs->thread && s->thread.name[0])
        memcpy(costs->name, s->thread.name, sizeof s->thread.name);
    bool moves_totals =
        kind == HARVEST_FLUSH ? harvest_renames(&r->harvester) : kind != HARVEST_LAST;
    int64_t before[EVENT_KINDS] = {0}, after[EVENT_KINDS] = {0};
    if (moves_totals)
        cost_tables_sum(&costs->tables, before);
    if (kind == HARVEST_FLUSH)
        harvest_flush(&r->harvester, s, &from, &thread->seen, &costs->tables);
    else if (p->sum && !thread->seen.counters.count)
        harvest_lazily(&r->harvester, s, p->code, p->sum);
    else
        harvest(&r->harvester, s, p->code, &thread->seen, kind == HARVEST_LAST, &costs->tables);
    if (moves_totals)
        cost_tables_sum(&costs->tables, after);
    for (size_t i = 0; i < r->columns; i++)
        thread->totals[i] =
            saturated_sum(thread->totals[i], (int64_t)((uint64_t)after[i] - (uint64_t)before[i]));
    if (kind != HARVEST_FLUSH) { /* a harvest is the difference of two snapshots */
        bool is_rough = !s->is_exact || thread->was_rough || s->thread.is_unbalanced;
        costs->tables.is_rough |= is_rough;
        if (p->sum)
            p->sum->tables.is_rough |= is_rough;
        thread->was_rough = !s->is_exact;
    }
    if (s->is_damaged && !p->lacks_records)
        process_note_damage(r, p, DAMAGE_COUNTS, "counters");
}

void process_flush_thread(struct recorder *r, struct process *p, struct recorded_thread *thread,
                          void (*let_go)(struct process *p)) {
    struct snapshot_source from = source_of(r, p, thread);
    snapshot_take_entries(&r->snapshot, &from);
    let_go(p);
    harvest_snapshot(r, p, thread, HARVEST_FLUSH);
}

void process_harvest_thread(struct recorder *r, struct process *p, struct recorded_thread *thread,
                            bool is_last) {
    take_snapshot(r, p, thread);
    harvest_snapshot(r, p, thread, is_last ? HARVEST_LAST : HARVEST_SO_FAR);
    data_costs_harvest(r, p, thread,
                       &process_costs(r, p, process_thread_number(r, thread))->tables.data);
}

void process_recycle(struct recorder *r, struct process *p, void (*let_go)(struct process *p)) {
    for (size_t i = p->threads.count; i--;) {
        take_snapshot(r, p, &p->threads.items[i]);
        if (i == 0)
            let_go(p);
        harvest_snapshot(r, p, &p->threads.items[i], HARVEST_SO_FAR);
        counters_seen_forget(&p->threads.items[i].seen, &r->snapshot);
    }
    p->code = code_recycle(p->code);
}

void process_take_last_counts(struct recorder *r, struct process *p,
                              struct recorded_thread *thread) {
    process_harvest_thread(r, p, thread, true);
    counters_seen_forget(&thread->seen, &r->snapshot);
    data_seen_free(&thread->data_seen);
    const struct thread_block *header = &r->snapshot.thread;
    r->profiler_ns = saturated_sum(r->profiler_ns, (int64_t)header->profiler_ns);
    if (thread->number > (p->predecessor ? 1 : 0))
        r->thread_count += header->lifetimes;
}

void process_close_thread(struct recorder *r, struct process *p, struct recorded_thread *thread) {
    thread->has_ended = true;
    if (p->state < PROCESS_OVER)
        process_take_last_counts(r, p, thread);
    session_punch(&r->file, thread->block);
    VEC_PUSH(&p->spent_blocks, thread->block);
    p->threads.count--;
    memmove(thread, thread + 1,
            (size_t)(p->threads.items + p->threads.count - thread) * sizeof *thread);
}
