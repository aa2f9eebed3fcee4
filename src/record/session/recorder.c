#include "record/session/recorder.h"

#include "base/text.h"
#include "process/proc.h"
#include "record/control/control.h"
#include "record/session/process.h"
#include "record/session/ring.h"

#include <assert.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

enum { BUSY_TICK_MS = 10, IDLE_TICK_MS = 40, TICKS_UNTIL_IDLE = 100, SURVIVORS_NAMED = 3 };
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
        if (p->is_root && !p->has_ended)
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

static void bury(struct recorder *r, struct process *p) {
    bool has_left = p->state == PROCESS_IN_EXEC && !p->exec_is_followed;
    if (p->is_root && !p->has_ended) {
        r->wall_ns = monotonic_ns() - r->start_ns;
        r->exit_signal = has_left ? 0 : SIGKILL; /* the engine tells of every other ending */
        r->exit_is_known = !has_left;
    }
    if (p->is_root && p->state == PROCESS_AWAITED) /* the launcher has said what went wrong */
        _exit(0);
    if (!p->has_ended && !has_left && p->state != PROCESS_AWAITED && p->state != PROCESS_GONE)
        process_warn(r, p,
                     "A process (%s) was killed without notice, so the last few instructions of "
                     "each of its threads are not counted.",
                     text_base_name(p->program));
    r->root_is_over |= p->is_root && r->recording->ends_with_root;
    process_conclude(r, p, has_left ? PART_LEFT : PART_LAST);
    for (size_t i = 0; i < r->processes.count; i++)
        if (!r->processes.items[i]->pid && r->processes.items[i]->parent_pid == p->pid)
            r->processes.items[i]->orphaned_ns = monotonic_ns();
    p->state = PROCESS_GONE;
}

static bool serve_once(struct recorder *r) {
    bool has_caller = notice_deaths(r), was_busy = false;
    for (size_t i = 0; i < r->processes.count; i++)
        was_busy |= ring_serve(r, r->processes.items[i]);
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

static void conclude(struct recorder *r) {
    if (r->root_is_over)
        serve_once(r); /* what the others wrote before the root ended */
    close(r->control_socket);
    warn_of_survivors(r);
    for (size_t i = 0; i < r->processes.count; i++)
        process_conclude(r, r->processes.items[i], PART_LAST);
    snapshot_free(&r->snapshot);
    if (r->client->finish)
        r->client->finish(r);
    /* Whoever reads our output waits for its end. */
    fflush(NULL);
    close(STDOUT_FILENO);
    close(STDERR_FILENO);
    atomic_store(&r->file.shared->finished, 1);
    for (size_t i = 0; i < r->processes.count; i++)
        ring_release(r->processes.items[i]);
}

void recorder_main(struct recording *recording, const struct recorder_client *client,
                   struct session_file file, uint64_t root_block, pid_t root_pid, int ready) {
    struct recorder recorder = {.recording = recording,
                                .client = client,
                                .columns = events_count(recording->engine.events),
                                .start_ns = monotonic_ns(),
                                .file = file};
    struct recorder *r = &recorder;
    char self[16] = ""; /* not our pid, if /proc is that of an outer pid namespace */
    if (readlink("/proc/self", self, sizeof self - 1) > 0)
        snprintf(file.shared->path, sizeof file.shared->path, "/proc/%s/fd/%d", self, file.fd);
    struct process *root = process_add(r, NULL, root_block);
    if (!root || !show_life(file.shared) || write(ready, "", 1) != 1)
        _exit(1);
    close(ready);
    root->is_root = true;
    process_set_pid(root, root_pid);
    /* Left to itself, malloc would come to grow large arrays by copying, and keep the old copies.
     */
    mallopt(M_MMAP_THRESHOLD, LARGE_ARRAY);
    if (client->prepare)
        client->prepare(client->context);
    r->control_socket = control_listen(&recording->engine);
    modules_init(&r->modules, &r->file, &recording->rules);
    warm_starts_init(&r->warm_starts, &r->file);
    code_index_init(&r->index);
    r->symbolizer = symbolizer_new(&r->index, recording->rules.shows_symbols);
    r->harvester = (struct harvester){.config = &recording->engine,
                                      .index = &r->index,
                                      .symbolizer = r->symbolizer,
                                      .modules = &r->modules,
                                      .context_limit = recording->context_limit};
    harvester_start(&r->harvester);

    for (unsigned quiet_ticks = 0;;) {
        uint32_t rings = atomic_load(&file.shared->doorbell);
        quiet_ticks = serve_once(r) ? 0 : MIN(quiet_ticks + 1, TICKS_UNTIL_IDLE);
        if (!has_work(r))
            break;
        futex_wait(&file.shared->doorbell, rings,
                   quiet_ticks < TICKS_UNTIL_IDLE ? BUSY_TICK_MS : IDLE_TICK_MS);
    }
    conclude(r);
    symbolizer_free(r->symbolizer);
    modules_free(&r->modules);
    _exit(0);
}
