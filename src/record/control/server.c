#include "base/text.h"
#include "process/proc.h"
#include "record/control/control.h"
#include "record/session/tasks.h"
#include "record/session/threads.h"

#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { MAX_FRAMES_SHOWN = 10000, PATIENCE_S = 2, BACKLOG = 16 };

const char *const control_verbs[CONTROL_VERBS] = {"status", "stack", "dump", "zero",
                                                  "on",     "off",   "kill", "list"};

socklen_t control_address(struct sockaddr_un *address, const char *name) {
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    snprintf(address->sun_path + 1, sizeof address->sun_path - 1, "%s", name);
    return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + strlen(address->sun_path + 1));
}

pid_t control_peer(int socket) {
    struct ucred peer;
    socklen_t size = sizeof peer;
    bool is_us =
        getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 && peer.uid == geteuid();
    return is_us ? peer.pid : -1;
}

int control_listen(const struct engine_config *config) {
    const char *tool = !config->is_valgrind    ? "run"
                       : config->is_cachegrind ? "cachegrind"
                                               : "callgrind";
    char name[64];
    /* A pid is unique only within a container, and containers may share these names. */
    snprintf(name, sizeof name, CONTROL_NAME_START "/%d-%" PRId64, geteuid(), tool, getpid(),
             monotonic_ns());
    struct sockaddr_un address;
    socklen_t size = control_address(&address, name);
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0 || (bind(fd, (struct sockaddr *)&address, size) == 0 && listen(fd, BACKLOG) == 0))
        return fd;
    close(fd);
    return -1;
}

static void put_field(struct buffer *out, const char *text) {
    buffer_puts(out, "\t");
    text_append_printable(out, text);
}

static void put_costs(struct buffer *out, const int64_t *costs, size_t count) {
    for (size_t i = 0; i < count; i++)
        buffer_printf(out, "%c%" PRId64, i ? ' ' : '\t', costs[i]);
    buffer_puts(out, "\n");
}

static void put_process(const struct recorder *r, const struct process *p, struct buffer *out) {
    buffer_printf(out, "process\t%d", p->pid);
    put_field(out, p->command);
    buffer_printf(out, "\t%d", p->ring.shared->instrument != INSTRUMENT_OFF);
    for (int event = 0; event < EVENT_KINDS; event++)
        if (r->recording->engine.events >> event & 1)
            buffer_printf(out, "%c%s", event ? ' ' : '\t', event_name(event));
    buffer_puts(out, "\n");
}

static void put_function(struct recorder *r, uint32_t key, struct buffer *out) {
    const struct profile *profile = symbolizer_settle(r->symbolizer);
    func_id id = symbolizer_func(r->symbolizer, key);
    buffer_puts(out, "frame");
    put_field(out, profile_text(profile, profile_func(profile, id)->name));
}

static void put_stack(struct recorder *r, const struct process *p, struct buffer *out) {
    const struct snapshot *s = &r->snapshot;
    size_t clocked = events_count(r->recording->engine.events & EVENTS_CLOCKED), shown = 0;
    uint32_t outermost_site = 0;
    for (size_t i = s->open.count; i-- && shown < MAX_FRAMES_SHOWN;) {
        struct open_call open = s->open.items[i];
        if (!open.call)
            continue;
        struct indexed_arc arc = code_index_arc(&r->index, code_arc(p->code, open.call)->arc);
        put_function(r, arc.callee, out);
        buffer_printf(out, "\t%" PRId64,
                      open.counter == NO_COUNTER ? 0 : MAX(s->counters.items[open.counter], 1));
        put_costs(out, snapshot_cost(s, i), s->thread.is_collecting ? clocked : 0);
        outermost_site = arc.site;
        shown++;
    }
    if (shown == MAX_FRAMES_SHOWN) {
        buffer_puts(out, "frame\t(outer calls left out)\t0\t\n");
    } else if (outermost_site) {
        put_function(r, code_index_instruction_func(&r->index, outermost_site), out);
        buffer_puts(out, "\t0\t\n");
    }
}

static void put_status(struct recorder *r, struct process *p, bool with_stacks,
                       struct buffer *out) {
    buffer_printf(out, "code\t%zu\t%zu\t%zu\n", LAYER_END(p->code->funcs) - 1,
                  LAYER_END(p->code->fragments) - 1, LAYER_END(p->code->calls) - 1);
    for (size_t i = 0; i < p->threads.count; i++) {
        process_harvest_thread(r, p, &p->threads.items[i], false);
        const struct thread_block *header = &r->snapshot.thread;
        if (!p->threads.items[i].number || header->state == THREAD_DEAD)
            continue;
        buffer_printf(out, "thread\t%u\t%u", p->threads.items[i].number, header->tid);
        put_field(out, proc_name((pid_t)header->tid).text);
        put_costs(out, p->threads.items[i].totals, r->columns);
        if (with_stacks)
            put_stack(r, p, out);
    }
}

static void act(struct recorder *r, struct process *p, enum control_verb verb, const char *label,
                struct buffer *out) {
    if (verb == CONTROL_STATUS || verb == CONTROL_STACK) {
        put_status(r, p, verb == CONTROL_STACK, out);
    } else if (verb == CONTROL_DUMP) {
        char *trigger = xasprintf("dump%s%s", *label ? " " : "", label);
        process_end_part(r, p, &(struct part){PART_DUMPED_LIVE, trigger, 0}, 0);
        free(trigger);
    } else if (verb == CONTROL_ZERO) {
        process_end_part(r, p, NULL, 0);
    } else if (verb == CONTROL_ON || verb == CONTROL_OFF) {
        atomic_store(&p->ring.shared->instrument,
                     verb == CONTROL_ON ? INSTRUMENT_ON : INSTRUMENT_OFF);
        tasks_get_attention(r, p, false);
    } else if (verb == CONTROL_KILL) {
        kill(p->watched_pid, SIGKILL);
    }
}

/* `targets` are parted by tabs; NULL takes every process. */
static bool is_target(const struct process *p, const char *targets) {
    char pid[16];
    snprintf(pid, sizeof pid, "%d", p->pid);
    const char *const names[] = {pid, p->program, text_base_name(p->program)};
    for (const char *at = targets; at && *at; at += *at == '\t') {
        size_t length = strcspn(at, "\t");
        for (size_t i = 0; i < COUNT_OF(names); i++)
            if (strlen(names[i]) == length && memcmp(names[i], at, length) == 0)
                return true;
        at += length;
    }
    return !targets;
}

static void answer(struct recorder *r, char *request, struct buffer *out) {
    const char *word = strsep(&request, "\t"), *label = strsep(&request, "\t");
    int verb = 0;
    while (verb < CONTROL_VERBS && strcmp(control_verbs[verb], word) != 0)
        verb++;
    for (size_t i = 0; label && verb < CONTROL_VERBS && i < r->processes.count; i++) {
        struct process *p = r->processes.items[i];
        if (p->state != PROCESS_RUNNING || p->has_ended || !process_is_reachable(p) ||
            !is_target(p, request))
            continue;
        put_process(r, p, out);
        act(r, p, verb, label, out);
        const char *file = verb == CONTROL_DUMP ? r->client->dumped_file(r) : NULL;
        if (file) {
            buffer_puts(out, "file");
            put_field(out, file);
            buffer_puts(out, "\n");
        }
    }
}

void control_serve(struct recorder *r) {
    int fd = accept4(r->control_socket, NULL, NULL, SOCK_CLOEXEC);
    if (fd < 0)
        return;
    /* The program waits while we do, so a caller that stalls is dropped. */
    struct timeval patience = {.tv_sec = PATIENCE_S};
    setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
    char request[CONTROL_MAX_REQUEST];
    ssize_t size = control_peer(fd) >= 0 ? recv(fd, request, sizeof request, MSG_WAITALL) : 0;
    struct buffer out = {0};
    if (size > 0 && request[size - 1] == '\n') {
        request[size - 1] = '\0';
        answer(r, request, &out);
    }
    for (size_t sent = 0; sent < out.count && size > 0; sent += (size_t)size)
        size = send(fd, out.items + sent, out.count - sent, MSG_NOSIGNAL);
    buffer_free(&out);
    close(fd);
}
