#include "record/session/process.h"

#include "base/io/descriptors.h"
#include "base/text.h"
#include "process/proc.h"
#include "protocol/newer_linux.h"
#include "record/session/tasks.h"
#include "record/session/threads.h"

#include <malloc.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/ioctl.h>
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

void process_note_damage(struct recorder *r, struct process *p, enum damage damage,
                         const char *part) {
    r->has_damaged_counts |= damage == DAMAGE_COUNTS;
    if (damage <= p->damage)
        return;
    p->damage = damage;
    process_warn(
        r, p, "Process %d (%s) wrote over the profiler's %s, probably through a stray pointer; %s.",
        p->pid, p->program ? text_base_name(p->program) : "starting", part,
        damage == DAMAGE_COUNTS ? "some of its counts are wrong or missing" : "no count was there");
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
    *p = (struct process){.part = 1, .pidfd = -1, .block = block, .ring.shared = shared};
    VEC_PUSH(&r->processes, p);
    return p;
}

static void watch(struct process *p, pid_t pid) {
    if (p->watched_pid || !pid)
        return;
    p->watched_pid = pid;
    p->pidfd = descriptor_keep((int)syscall(NUMBER_PIDFD_OPEN, pid, 0));
}

bool process_is_image(const struct recorder *r, const struct process *p, pid_t pid) {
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
        if (proc_own_pid(pids.items[i]) == p->own_pid && process_is_image(r, p, pids.items[i]))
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

bool process_find_wait_status(const struct process *p, int *wait_status) {
    /* Linux 6.15 keeps it for a pidfd, even once the parent has taken it. */
    enum { PIDFD_HAS_EXIT = 1 << 3 };
    struct {
        uint64_t mask;
        uint32_t others[13];
        int32_t exit_code;
    } info = {.mask = PIDFD_HAS_EXIT};
    if (!process_is_reachable(p))
        return false;
    if (proc_wait_status(p->watched_pid, wait_status))
        return true;
    bool is_kept = ioctl(p->pidfd, _IOWR(0xff, 11, info), &info) == 0 && info.mask & PIDFD_HAS_EXIT;
    *wait_status = info.exit_code;
    return is_kept;
}

bool process_has_left(const struct recorder *r, const struct process *p) {
    if (p->state != PROCESS_IN_EXEC || p->exec_is_followed || p->is_hidden ||
        monotonic_ns() - p->exec_ns < EXEC_PATIENCE_NS)
        return false;
    return !process_is_image(r, p, p->watched_pid); /* also if a set-user-id program shuts us out */
}

void process_note_cpu_time(struct process *p) {
    clockid_t clock;
    int64_t now =
        !p->is_hidden && p->watched_pid && clock_getcpuclockid(p->watched_pid, &clock) == 0
            ? clock_ns(clock)
            : 0;
    p->cpu_ns = MAX(p->cpu_ns, now);
}

static void discard_costs(struct process *p, const struct part *part) {
    for (size_t i = 0; i < p->thread_costs.count; i++)
        if (part_closes(part, &p->thread_costs.items[i]))
            cost_tables_free(&p->thread_costs.items[i].tables);
}

void process_end_part(struct recorder *r, struct process *p, struct part *part,
                      uint64_t thread_block) {
    struct part zeroing = {0}, *ended = part ? part : &zeroing;
    const struct recorded_thread *asker = process_find_thread(p, thread_block);
    ended->thread = asker ? process_thread_number(r, asker) : 0;
    bool goes_on = ended->cause == PART_INTERRUPTED;
    for (size_t i = 0; i < p->threads.count; i++) {
        struct recorded_thread *thread = &p->threads.items[i];
        if (ended->thread && process_thread_number(r, thread) != ended->thread)
            continue;
        process_harvest_thread(r, p, thread, false);
        if (!goes_on)
            memset(thread->totals, 0, sizeof thread->totals);
    }
    process_harvest_heap(r, p, goes_on || ended->cause == PART_DUMPED_LIVE);
    if (part)
        r->client->take_part(r, p, part);
    if (goes_on)
        return;
    discard_costs(p, ended);
    p->part_start_ns = ended->thread ? p->part_start_ns : monotonic_ns();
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
    context_draft_free(&r->harvester.draft);
    malloc_trim(0);
}

void process_conclude(struct recorder *r, struct process *p, enum part_cause cause) {
    if (p->state != PROCESS_RUNNING && p->state != PROCESS_IN_EXEC)
        return;
    /* An exec that took place has ended the threads where they were stopped. */
    p->is_stopped |= p->state == PROCESS_IN_EXEC && (cause == PART_REPLACED || p->is_dead);
    p->sum = r->client->sum_for ? r->client->sum_for(r, p) : NULL;
    for (size_t i = 0; i < p->threads.count; i++)
        process_take_last_counts(r, p, &p->threads.items[i]);
    for (size_t i = 0; i < p->native_execs.count; i++)
        r->client->warn(r, p, p->native_execs.items[i].warning, false);
    if (p->generated)
        generated_names_conclude(p->generated->file->names);
    p->state = PROCESS_OVER;
    process_harvest_heap(r, p, true);
    release_code(r, p);
    r->process_count += !p->predecessor;
    r->cpu_ns += cause == PART_REPLACED ? 0 : p->cpu_ns;
    r->memory.peak_bytes = MAX(r->memory.peak_bytes, p->memory.peak_bytes);
    r->memory.page_faults += p->memory.page_faults;
    r->memory.major_faults += p->memory.major_faults;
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
    process_free_heap(r, p);
    munmap(p->ring.shared, sizeof *p->ring.shared);
    session_punch(&r->file, p->block);
    if (p->pidfd >= 0)
        close(p->pidfd);
    for (size_t i = 0; i < p->native_execs.count; i++)
        free(p->native_execs.items[i].warning);
    VEC_FREE(&p->native_execs);
    code_release(p->code);
    executable_release(p->executable);
    warm_starts_leave(&r->warm_starts, &p->warmth);
    VEC_FREE(&p->threads);
    VEC_FREE(&p->spent_blocks);
    VEC_FREE(&p->thread_costs);
    free(p->command);
    free(p->program);
    free(p->client_data);
    free(p);
}
