#include "base/text.h"
#include "record/control/control.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

/* A dump may have to wait for a large program's debug information. */
enum { PATIENCE_S = 60 };

typedef VEC(char *) name_list;

static bool list_sockets(const char *tool, struct arena *arena, name_list *names,
                         struct error *err) {
    FILE *sockets = fopen("/proc/net/unix", "re");
    if (!sockets)
        return error_set_cause(err, "cannot read /proc/net/unix: %s", strerror(errno));
    const char *start = arena_printf(arena, " @" CONTROL_NAME_START, geteuid(), tool ? tool : "");
    for (char line[512]; fgets(line, sizeof line, sockets);) {
        const char *name = strstr(line, start);
        if (name && strstr(line, " 00010000 ")) /* the flag of a socket that listens */
            VEC_PUSH(names, arena_strndup(arena, name + 2, strcspn(name + 2, "\n")));
    }
    fclose(sockets);
    return true;
}

/* A recorder that has just ended gives an empty reply. Returns false if it took too long. */
static bool exchange(const char *name, const struct buffer *request, struct buffer *reply) {
    struct sockaddr_un address;
    socklen_t size = control_address(&address, name);
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    struct timeval patience = {.tv_sec = PATIENCE_S};
    setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
    ssize_t got = 0;
    if (connect(fd, (struct sockaddr *)&address, size) == 0 && control_peer_is_us(fd) &&
        send(fd, request->items, request->count, MSG_NOSIGNAL) > 0 && shutdown(fd, SHUT_WR) == 0)
        for (char piece[1 << 14]; (got = recv(fd, piece, sizeof piece, 0)) > 0;)
            buffer_append(reply, piece, (size_t)got);
    bool timed_out = got < 0 && errno == EAGAIN;
    close(fd);
    return !timed_out;
}

static char *next_text(char **line) {
    static char none[] = "";
    return *line ? strsep(line, "\t") : none;
}

static int64_t next_number(char **line) {
    return strtoll(next_text(line), NULL, 10);
}

static size_t next_costs(char **line, int64_t *costs) {
    size_t count = 0;
    for (char *at = next_text(line); *at && count < EVENT_KINDS;)
        costs[count++] = strtoll(at, &at, 10);
    return count;
}

static void read_process(char *line, struct live_processes *answer) {
    struct live_process p = {.pid = next_number(&line)};
    p.command = next_text(&line);
    p.is_instrumented = next_number(&line);
    for (char *events = next_text(&line); events && p.event_count < EVENT_KINDS;)
        p.events[p.event_count++] = strsep(&events, " ");
    VEC_PUSH(&answer->list, p);
}

static void read_detail(const char *kind, char *line, struct live_process *p) {
    if (strcmp(kind, "file") == 0) {
        p->file = next_text(&line);
    } else if (strcmp(kind, "code") == 0) {
        p->functions = next_number(&line);
        p->fragments = next_number(&line);
        p->call_sites = next_number(&line);
    } else if (strcmp(kind, "thread") == 0) {
        struct live_thread thread = {.number = next_number(&line)};
        thread.tid = next_number(&line);
        thread.name = next_text(&line);
        next_costs(&line, thread.costs);
        VEC_PUSH(&p->threads, thread);
    } else if (strcmp(kind, "frame") == 0 && p->threads.count) {
        struct live_frame frame = {.function = next_text(&line)};
        frame.calls = next_number(&line);
        frame.cost_count = next_costs(&line, frame.costs);
        VEC_PUSH(&p->threads.items[p->threads.count - 1].frames, frame);
    }
}

static void read_reply(struct buffer *reply, struct live_processes *answer) {
    answer->run_count += reply->count > 0;
    char *rest = arena_strdup(&answer->arena, buffer_text(reply));
    for (char *line; (line = strsep(&rest, "\n"));) {
        const char *kind = next_text(&line);
        if (strcmp(kind, "process") == 0)
            read_process(line, answer);
        else if (answer->list.count)
            read_detail(kind, line, &answer->list.items[answer->list.count - 1]);
    }
}

static int compare_pids(const void *a, const void *b) {
    return COMPARE(((const struct live_process *)a)->pid, ((const struct live_process *)b)->pid);
}

static bool ask_all(const struct control_request *request, struct live_processes *answer,
                    struct error *err) {
    struct buffer text = {0}, reply = {0};
    buffer_printf(&text, "%s\t", control_verbs[request->verb]);
    text_append_printable(&text, request->label ? request->label : "");
    for (size_t i = 0; i < request->target_count; i++) {
        buffer_puts(&text, "\t");
        text_append_printable(&text, request->targets[i]);
    }
    buffer_puts(&text, "\n");
    name_list names = {0};
    bool ok =
        text.count < CONTROL_MAX_REQUEST
            ? list_sockets(request->tool, &answer->arena, &names, err)
            : error_set_cause(err, "the label and the names pass %d bytes", CONTROL_MAX_REQUEST);
    for (size_t i = 0; i < names.count; i++) {
        reply.count = 0;
        if (exchange(names.items[i], &text, &reply))
            read_reply(&reply, answer);
        else
            ok = error_set_cause(err, "a recorder (%s) did not answer within %d s", names.items[i],
                                 PATIENCE_S);
    }
    VEC_SORT(&answer->list, compare_pids);
    VEC_FREE(&names);
    buffer_free(&text);
    buffer_free(&reply);
    return ok;
}

bool control_ask(const struct control_request *request, struct live_processes *answer,
                 struct error *err) {
    for (size_t i = 0; i < request->target_count; i++) {
        struct control_request probe = {CONTROL_LIST, NULL, request->tool, &request->targets[i], 1};
        struct live_processes found = {0};
        bool ok = ask_all(&probe, &found, err), is_running = found.list.count > 0;
        control_free(&found);
        if (!ok)
            return false;
        if (!is_running) {
            error_set_cause(err, "no process of yours with the pid or name '%s' is being profiled",
                            request->targets[i]);
            return error_set_remedy(err, "give no argument to list those that are");
        }
    }
    return ask_all(request, answer, err);
}

void control_free(struct live_processes *answer) {
    for (size_t i = 0; i < answer->list.count; i++) {
        struct live_process *p = &answer->list.items[i];
        for (size_t k = 0; k < p->threads.count; k++)
            VEC_FREE(&p->threads.items[k].frames);
        VEC_FREE(&p->threads);
    }
    VEC_FREE(&answer->list);
    arena_free(&answer->arena);
    *answer = (struct live_processes){0};
}
