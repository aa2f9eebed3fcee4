#include "record/session/recorder.h"

#include "base/text.h"
#include "process/proc.h"
#include "record/control/control.h"
#include "record/session/process.h"
#include "record/session/records.h"

#include <assert.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

enum { BUSY_TICK_MS = 10, IDLE_TICK_MS = 40, TICKS_UNTIL_IDLE = 3, SURVIVORS_NAMED = 3 };
enum { LARGE_ARRAY = 512 << 10, ORPHAN_PATIENCE_NS = 2 * 1000 * 1000 * 1000 };

static_assert(sizeof(pthread_mutex_t) <= sizeof((struct session *)0)->recorder_life, "too small");

/* The kernel marks a robust mutex when its owner dies, however that happens. */
static bool show_life(struct session *session) {
    pthread_mutex_t *mutex = (pthread_mutex_t *)(void *)&session->recorder_life;
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    return pthread_mutex_init(mutex, &attributes) == 0 && pthread_mutex_lock(mutex) == 0;
}

/* The kernel visits each thread to add up their time, so the more there are, the less often. */
static bool is_time_to_read_cpu(struct process *p) {
    enum { NS_FOR_A_THREAD = 10000 };
    int64_t now = monotonic_ns();
    if (now - p->cpu_read_ns < (int64_t)p->threads.count * NS_FOR_A_THREAD)
        return false;
    p->cpu_read_ns = now;
    return true;
}

/* Comes before the rings are read, so that all that a dead process wrote is seen. Returns whether
 * somebody waits at the control socket. */
static bool notice_deaths(struct recorder *r) {
    r->polls.count = 0;
    VEC_PUSH(&r->polls, (struct pollfd){r->control_socket, POLLIN, 0});
    for (size_t i = 0; i < r->processes.count; i++)
        if (r->processes.items[i]->pidfd >= 0) /* poll() takes no more entries than ulimit -n */
            VEC_PUSH(&r->polls, (struct pollfd){r->processes.items[i]->pidfd, POLLIN, 0});
    poll(r->polls.items, r->polls.count, 0);
    const struct pollfd *next = r->polls.items + 1;
    for (size_t i = 0; i < r->processes.count; i++) {
        struct process *p = r->processes.items[i];
        if (p->is_root && !p->has_ended && is_time_to_read_cpu(p))
            process_note_cpu_time(p); /* SIGKILL would leave no other word of it */
        p->is_dead =
            p->pidfd >= 0 ? next++->revents != 0 : p->watched_pid && proc_has_ended(p->watched_pid);
        if (!p->pid && p->orphaned_ns && monotonic_ns() - p->orphaned_ns > ORPHAN_PATIENCE_NS)
            p->state = PROCESS_GONE;
        /* The recording of a root that has left still ends when that process does. */
        if (!(p->is_root && r->recording->ends_with_root))
            p->is_dead |= process_has_left(r, p);
    }
    return r->polls.items[0].revents != 0;
}

/* The engine tells of every ending but SIGKILL, unless the program has wrecked it. */
static void note_untold_exit(struct recorder *r, const struct process *root) {
    int status;
    bool is_seen = process_find_wait_status(root, &status);
    r->exit_is_known = is_seen || !root->damage;
    r->exit_signal = !is_seen ? SIGKILL : WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    r->exit_status = is_seen && WIFEXITED(status) ? WEXITSTATUS(status) : 0;
}

static void bury(struct recorder *r, struct process *p) {
    bool has_left = p->state == PROCESS_IN_EXEC && !p->exec_is_followed;
    if (p->is_root && !p->has_ended)
        r->wall_ns = monotonic_ns() - r->start_ns;
    if (p->is_root && p->state == PROCESS_AWAITED) /* the launcher has said what went wrong */
        _exit(0);
    if (!p->has_ended && !has_left && !p->lacks_records && p->state != PROCESS_AWAITED &&
        p->state != PROCESS_GONE)
        process_warn(r, p,
                     "A process (%s) was killed without notice, so the last few instructions of "
                     "each of its threads are not counted.",
                     text_base_name(p->program));
    r->root_is_over |= p->is_root && r->recording->ends_with_root;
    process_conclude(r, p, has_left ? PART_LEFT : PART_LAST);
    if (p->is_root && !p->has_ended && !has_left)
        note_untold_exit(r, p);
    for (size_t i = 0; i < r->processes.count; i++)
        if (!r->processes.items[i]->pid && r->processes.items[i]->parent_pid == p->pid)
            r->processes.items[i]->orphaned_ns = monotonic_ns();
    p->state = PROCESS_GONE;
}

/* Whoever takes a block puts the counter right, but then it has leapt. */
static void check_desk(struct recorder *r) {
    uint64_t next = number_decode(r->file.desk->next_block);
    if (next && next - r->next_block < BLOCKS_AFTER_DAMAGE / 2) {
        r->next_block = next;
        return;
    }
    r->next_block = session_take_block(&r->file);
    bool is_news = r->processes.count && !r->desk_was_damaged;
    r->desk_was_damaged = true;
    if (is_news)
        process_warn(r, r->processes.items[0],
                     "A process wrote over the profiler's memory, probably through a stray "
                     "pointer; no count was there.");
}

bool recorder_serve(struct recorder *r) {
    bool has_caller = notice_deaths(r), was_busy = false;
    for (size_t i = 0; i < r->processes.count; i++)
        was_busy |= records_serve(r, r->processes.items[i]);
    r->file.shared->passes_since_loss += r->has_lost_records;
    check_desk(r);
    for (size_t i = 0; i < r->processes.count; i++)
        if (r->processes.items[i]->is_dead && r->processes.items[i]->state != PROCESS_GONE)
            bury(r, r->processes.items[i]);
    size_t kept = 0;
    for (size_t i = 0; i < r->processes.count; i++) {
        struct process *p = r->processes.items[i];
        if (p->state == PROCESS_GONE)
            process_free(r, p);
        else
            r->processes.items[kept++] = p;
    }
    r->processes.count = kept;
    if (has_caller && !r->root_is_over)
        control_serve(r);
    symbolizer_feed(r->symbolizer);
    return was_busy;
}

static bool has_work(const struct recorder *r) {
    for (size_t i = 0; i < r->processes.count && !r->root_is_over; i++)
        if (r->processes.items[i]->state < PROCESS_OVER)
            return true;
    return false;
}

static void warn_of_survivors(struct recorder *r) {
    struct buffer names = {0};
    struct process *last = NULL;
    size_t count = 0;
    for (size_t i = 0; i < r->processes.count; i++) {
        struct process *p = r->processes.items[i];
        bool is_counting =
            p->state == PROCESS_RUNNING || (p->state == PROCESS_IN_EXEC && p->exec_is_followed);
        if (!is_counting || p->has_ended)
            continue;
        process_note_cpu_time(last = p);
        if (++count <= SURVIVORS_NAMED)
            buffer_printf(&names, "%s%s, pid %d", count > 1 ? "; " : "", text_base_name(p->program),
                          p->pid);
    }
    if (count == 1)
        process_warn(r, last,
                     "One process outlived the command (%s); it runs on, and is counted only up to "
                     "the command's end.",
                     buffer_text(&names));
    else if (count)
        process_warn(r, last,
                     "%zu processes outlived the command (%s%s); they run on, and are counted only "
                     "up to the command's end.",
                     count, buffer_text(&names), count > SURVIVORS_NAMED ? "; ..." : "");
    buffer_free(&names);
}

void recorder_conclude(struct recorder *r) {
    if (r->root_is_over)
        recorder_serve(r); /* what the others wrote before the root ended */
    close(r->control_socket);
    warn_of_survivors(r);
    for (size_t i = 0; i < r->processes.count; i++)
        process_conclude(r, r->processes.items[i], PART_LAST);
    snapshot_free(&r->snapshot);
    if (r->client->finish)
        r->client->finish(r);
}

static void let_engines_go(struct recorder *r) {
    /* Whoever reads our output waits for its end. */
    fflush(NULL);
    close(STDOUT_FILENO);
    close(STDERR_FILENO);
    atomic_store(&r->file.shared->finished, 1);
    for (size_t i = 0; i < r->processes.count; i++)
        futex_signal(&r->processes.items[i]->ring.shared->progress);
}

struct process *recorder_start(struct recorder *r, struct recording *recording,
                               const struct recorder_client *client, struct session_file file,
                               uint64_t root_block) {
    *r = (struct recorder){.recording = recording,
                           .client = client,
                           .columns = events_count(recording->engine.events),
                           .start_ns = monotonic_ns(),
                           .file = file,
                           .heap_calls = table_make(sizeof(struct heap_call_key), 1),
                           .control_socket = -1};
    modules_init(&r->modules, &r->file, &recording->rules);
    warm_starts_init(&r->warm_starts, &r->file);
    code_index_init(&r->index);
    r->symbolizer =
        symbolizer_new(&r->index, recording->rules.shows_symbols, recording->engine.is_valgrind);
    r->harvester = (struct harvester){.config = &recording->engine,
                                      .index = &r->index,
                                      .symbolizer = r->symbolizer,
                                      .modules = &r->modules,
                                      .context_limit = recording->context_limit};
    harvester_start(&r->harvester);
    struct process *root = process_add(r, NULL, root_block);
    if (root)
        root->is_root = true;
    return root;
}

/* That stores what was read from them in the user's cache. */
static void close_binaries(struct recorder *r) {
    symbolizer_free(r->symbolizer);
    modules_free(&r->modules);
    table_free(&r->heap_calls);
}

void recorder_free(struct recorder *r) {
    close_binaries(r);
    for (size_t i = 0; i < r->processes.count; i++)
        process_free(r, r->processes.items[i]);
    VEC_FREE(&r->processes);
    warm_starts_free(&r->warm_starts);
    harvester_free(&r->harvester);
    code_index_free(&r->index);
    VEC_FREE(&r->polls);
    heap_notes_free(&r->heap_notes);
}

void recorder_main(struct recording *recording, const struct recorder_client *client,
                   struct session_file file, uint64_t root_block, pid_t root_pid, int ready) {
    char self[16] = ""; /* not our pid, if /proc is that of an outer pid namespace */
    if (readlink("/proc/self", self, sizeof self - 1) > 0)
        snprintf(file.shared->path, sizeof file.shared->path, "/proc/%s/fd/%d", self, file.fd);
    if (!show_life(file.shared) || write(ready, "", 1) != 1)
        _exit(1);
    close(ready);
    /* Left to itself, malloc would come to grow large arrays by copying, and keep the old copies.
     */
    mallopt(M_MMAP_THRESHOLD, LARGE_ARRAY);
    if (client->prepare)
        client->prepare(client->context);
    struct recorder recorder, *r = &recorder;
    struct process *root = recorder_start(r, recording, client, file, root_block);
    if (!root)
        _exit(1);
    process_set_pid(root, root_pid);
    r->control_socket = control_listen(&recording->engine);

    for (unsigned quiet_ticks = 0;;) {
        uint32_t rings = atomic_load(&file.desk->doorbell);
        quiet_ticks = recorder_serve(r) ? 0 : MIN(quiet_ticks + 1, TICKS_UNTIL_IDLE);
        if (!has_work(r))
            break;
        futex_wait(&file.desk->doorbell, rings,
                   quiet_ticks < TICKS_UNTIL_IDLE ? BUSY_TICK_MS : IDLE_TICK_MS);
    }
    recorder_conclude(r);
    let_engines_go(r);
    close_binaries(r);
    _exit(0);
}
