#include "record/session/process.h"

#include "base/descriptors.h"
#include "process/proc.h"

#include <malloc.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { EXEC_PATIENCE_NS = 30 * 1000 * 1000, MANY_FRAGMENTS = 50 * 1000 };

void process_warn(struct recorder *r, struct process *p, const char *format, ...) {
    char sentence[2 * PROTOCOL_PATH_MAX];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(sentence, sizeof sentence, format, arguments);
    va_end(arguments);
    r->client->warn(r, p, sentence, false);
}

struct process *process_add(struct recorder *r, struct process *parent, uint64_t block) {
    struct process_block *shared = session_map(&r->file, block, sizeof *shared);
    if (!shared) {
        /* Its engine would wait for ever, so let all of them run on unrecorded. */
        process_warn(r, parent, "Recording stopped early, because the recorder ran out of memory.");
        r->root_is_over = true;
        return NULL;
    }
    struct process *p = xmalloc(sizeof *p);
    *p = (struct process){.part = 1, .pidfd = -1, .block = block, .shared = shared};
    VEC_PUSH(&r->processes, p);
    return p;
}

static void watch(struct process *p, pid_t pid) {
    if (p->watched_pid || !pid)
        return;
    p->watched_pid = pid;
    p->pidfd = descriptor_keep((int)syscall(SYS_pidfd_open, pid, 0));
}

/* An image is the one that maps its block. */
static bool is_image(const struct recorder *r, const struct process *p, pid_t pid) {
    struct mapping_list mappings = {0};
    mappings_read(&mappings, pid);
    bool is = false;
    for (size_t i = 0; i < mappings.all.count && !is; i++)
        is = session_is_mapped_by(&r->file, p->block, &mappings.all.items[i]);
    mappings_free(&mappings);
    return is;
}

pid_t process_find_pid(const struct recorder *r, struct process *p) {
    if (process_is_reachable(p))
        return p->watched_pid;
    pid_list pids = {0};
    if (!p->found_pid)
        proc_list_numbers(0, NULL, &pids);
    for (size_t i = pids.count; i-- && !p->found_pid;) /* it is likely to be among the newest */
        if (proc_own_pid(pids.items[i]) == p->own_pid && is_image(r, p, pids.items[i]))
            p->found_pid = pids.items[i];
    VEC_FREE(&pids);
    return p->found_pid;
}

bool process_is_reachable(const struct process *p) {
    return !p->is_hidden && p->watched_pid && p->watched_pid == p->own_pid;
}

void process_note_parent(struct process *p, const struct process *parent) {
    p->parent_pid = parent->pid;
    pid_t own = parent->own_pid;
    p->is_hidden =
        parent->is_hidden || (own != parent->watched_pid && (parent->watched_pid || own == 1));
    if (p->is_hidden)
        watch(p, parent->watched_pid);
}

void process_note_predecessor(struct process *p, const struct process *old) {
    p->predecessor = old->block;
    p->pid = old->pid;
    p->own_pid = old->own_pid;
    p->is_hidden = old->is_hidden;
    watch(p, old->watched_pid);
}

void process_set_pid(struct process *p, pid_t pid) {
    p->pid = p->pid ? p->pid : pid;
    if (!p->is_hidden && (pid != 1 || p->is_root))
        watch(p, pid);
}

bool process_has_left(const struct recorder *r, const struct process *p) {
    if (p->state != PROCESS_IN_EXEC || p->exec_is_followed || p->is_hidden ||
        monotonic_ns() - p->exec_ns < EXEC_PATIENCE_NS)
        return false;
    return !is_image(r, p, p->watched_pid); /* also if a set-user-id program shuts us out */
}

void process_note_cpu_time(struct process *p) {
    clockid_t clock;
    int64_t now =
        !p->is_hidden && p->watched_pid && clock_getcpuclockid(p->watched_pid, &clock) == 0
            ? clock_ns(clock)
            : 0;
    p->cpu_ns = MAX(p->cpu_ns, now);
}

struct recorded_thread *process_find_thread(struct process *p, uint64_t block) {
    for (size_t i = p->threads.count; i--;)
        if (p->threads.items[i].block == block)
            return &p->threads.items[i];
    return NULL;
}

static uint32_t thread_number(const struct recorder *r, const struct thread_block *thread) {
    uint32_t number =
        MAX(thread->number, 1); /* a vfork child's few instructions are the parent's */
    return r->recording->separates_threads && number <= r->recording->engine.separate_threads
               ? number
               : 0;
}

static struct thread_costs *costs_of(const struct recorder *r, struct process *p, uint32_t number) {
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

static struct snapshot_source source_of(struct recorder *r, const struct process *p,
                                        struct recorded_thread *thread) {
    return (struct snapshot_source){&r->file, thread->block, p->code, &r->recording->engine,
                                    &thread->seen.flushed};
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
    struct thread_costs *costs = costs_of(r, p, thread_number(r, &s->thread));
    if (s->thread.number && costs->thread && s->thread.name[0])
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
        thread->totals[i] += after[i] - before[i];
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

static void take_last_counts(struct recorder *r, struct process *p,
                             struct recorded_thread *thread) {
    process_harvest_thread(r, p, thread, true);
    counters_seen_forget(&thread->seen, &r->snapshot);
    const struct thread_block *header = &r->snapshot.thread;
    r->profiler_ns += (int64_t)header->profiler_ns;
    if (header->number > (p->predecessor ? 1 : 0))
        r->thread_count += MAX(header->lifetimes, 1);
}

void process_close_thread(struct recorder *r, struct process *p, struct recorded_thread *thread) {
    if (p->state < PROCESS_OVER)
        take_last_counts(r, p, thread);
    session_punch(&r->file, thread->block);
    VEC_PUSH(&p->spent_blocks, thread->block);
    p->threads.count--;
    memmove(thread, thread + 1,
            (size_t)(p->threads.items + p->threads.count - thread) * sizeof *thread);
}

static void discard_costs(struct process *p, const struct part *part) {
    for (size_t i = 0; i < p->thread_costs.count; i++)
        if (part_closes(part, &p->thread_costs.items[i]))
            cost_tables_free(&p->thread_costs.items[i].tables);
}

static uint32_t thread_number_of_block(const struct recorder *r, uint64_t block) {
    struct thread_block header;
    session_read(&r->file, block, 0, &header, sizeof header);
    return thread_number(r, &header);
}

void process_end_part(struct recorder *r, struct process *p, struct part *part,
                      uint64_t thread_block) {
    struct part zeroing = {0}, *ended = part ? part : &zeroing;
    ended->thread = thread_block ? thread_number_of_block(r, thread_block) : 0;
    bool goes_on = ended->cause == PART_INTERRUPTED;
    for (size_t i = 0; i < p->threads.count; i++) {
        struct recorded_thread *thread = &p->threads.items[i];
        if (ended->thread && thread_number_of_block(r, thread->block) != ended->thread)
            continue;
        process_harvest_thread(r, p, thread, false);
        if (!goes_on)
            memset(thread->totals, 0, sizeof thread->totals);
    }
    if (part)
        r->client->take_part(r, p, part);
    if (goes_on)
        return;
    discard_costs(p, ended);
    p->part += part != NULL;
    p->was_zeroed |= part == NULL;
}

/* A profile is about to be made, and the memory of a large program's records makes room for it. */
static void release_code(struct recorder *r, struct process *p) {
    bool is_large = p->code->fragments.count > MANY_FRAGMENTS;
    code_release(p->code);
    p->code = NULL;
    if (!is_large)
        return;
    snapshot_free(&r->snapshot);
    VEC_FREE(&r->harvester.runs);
    malloc_trim(0);
}

void process_conclude(struct recorder *r, struct process *p, enum part_cause cause) {
    if (p->state != PROCESS_RUNNING && p->state != PROCESS_IN_EXEC)
        return;
    p->sum = r->client->sum_for ? r->client->sum_for(r, p) : NULL;
    for (size_t i = 0; i < p->threads.count; i++)
        take_last_counts(r, p, &p->threads.items[i]);
    for (size_t i = 0; i < p->native_execs.count; i++)
        r->client->warn(r, p, p->native_execs.items[i].warning, false);
    if (p->generated)
        generated_names_conclude(p->generated->file->names);
    p->state = PROCESS_OVER;
    release_code(r, p);
    r->process_count += !p->predecessor;
    r->cpu_ns += cause == PART_REPLACED ? 0 : p->cpu_ns;
    struct part part = {cause, "Program termination", 0};
    r->client->take_part(r, p, &part);
    p->sum = NULL;
    discard_costs(p, &part);
}

void process_free(struct recorder *r, struct process *p) {
    for (size_t i = 0; i < p->threads.count; i++)
        session_punch(&r->file, p->threads.items[i].block);
    for (size_t i = 0; i < p->spent_blocks.count; i++)
        session_punch(&r->file, p->spent_blocks.items[i]);
    munmap(p->shared, sizeof *p->shared);
    session_punch(&r->file, p->block);
    if (p->pidfd >= 0)
        close(p->pidfd);
    for (size_t i = 0; i < p->native_execs.count; i++)
        free(p->native_execs.items[i].warning);
    VEC_FREE(&p->native_execs);
    code_release(p->code);
    warm_starts_leave(&r->warm_starts, &p->warmth);
    VEC_FREE(&p->threads);
    VEC_FREE(&p->spent_blocks);
    VEC_FREE(&p->thread_costs);
    free(p->command);
    free(p->program);
    free(p->client_data);
    free(p);
}
