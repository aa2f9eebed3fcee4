#include "record/control/exchange.h"

#include "process/clock.h"
#include "process/proc.h"
#include "record/control/control.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

/* A dump may have to wait for a large program's debug information. */
enum { PATIENCE_S = 60, LOOK_AGAIN_MS = 100 };

bool exchanges_find(struct exchanges *all, const char *tool, struct error *err) {
    FILE *sockets = fopen("/proc/net/unix", "re");
    if (!sockets)
        return error_set_cause(err, "cannot read /proc/net/unix: %s", strerror(errno));
    char *start = xasprintf(" @" CONTROL_NAME_START, geteuid(), tool ? tool : "");
    for (char line[512]; fgets(line, sizeof line, sockets);) {
        const char *name = strstr(line, start);
        if (name && strstr(line, " 00010000 ")) /* the flag of a socket that listens */
            VEC_PUSH(
                &all->list,
                (struct exchange){.name = xasprintf("%.*s", (int)strcspn(name + 2, "\n"), name + 2),
                                  .fd = -1});
    }
    free(start);
    fclose(sockets);
    return true;
}

void exchanges_free(struct exchanges *all) {
    for (size_t i = 0; i < all->list.count; i++) {
        free(all->list.items[i].name);
        buffer_free(&all->list.items[i].reply);
    }
    VEC_FREE(&all->list);
}

static void hang_up(struct exchange *e, bool is_answered) {
    if (e->fd >= 0)
        close(e->fd);
    e->fd = -1;
    e->is_answered = is_answered;
}

static bool has_stopped(struct exchange *e) {
    return e->is_stopped = e->pid > 0 && proc_state(e->pid) == 'T';
}

/* A stopped recorder would act on the request whenever it was continued, so it gets none. */
static void send_request(struct exchange *e, const struct buffer *request) {
    struct sockaddr_un address;
    socklen_t size = control_address(&address, e->name);
    e->fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (connect(e->fd, (struct sockaddr *)&address, size) != 0)
        hang_up(e, errno == ECONNREFUSED); /* otherwise too many callers wait for it already */
    else if ((e->pid = control_peer(e->fd)) >= 0 && has_stopped(e))
        hang_up(e, false);
    else if (e->pid < 0 || send(e->fd, request->items, request->count, MSG_NOSIGNAL) <= 0 ||
             shutdown(e->fd, SHUT_WR) != 0)
        hang_up(e, true);
}

static void receive(struct exchange *e) {
    char piece[1 << 14];
    ssize_t got;
    while ((got = recv(e->fd, piece, sizeof piece, 0)) > 0)
        buffer_append(&e->reply, piece, (size_t)got);
    if (got == 0 || errno != EAGAIN)
        hang_up(e, true);
    else if (has_stopped(e))
        hang_up(e, false);
}

void exchanges_run(struct exchanges *all, const bool *is_wanted, const struct buffer *request,
                   bool (*is_enough)(const struct exchange *exchange, const void *context),
                   const void *context) {
    struct exchange *list = all->list.items;
    for (size_t i = 0; i < all->list.count; i++) {
        list[i].reply.count = 0;
        list[i].is_answered = false;
        if (!is_wanted || is_wanted[i])
            send_request(&list[i], request);
    }
    struct pollfd *waiting = xcalloc(all->list.count + 1, sizeof *waiting);
    for (int64_t limit = monotonic_ns() + PATIENCE_S * (int64_t)NS_PER_SECOND;
         monotonic_ns() < limit;) {
        size_t count = 0;
        bool is_over = false;
        for (struct exchange *e = list; e != list + all->list.count; e++) {
            if (e->fd >= 0)
                receive(e);
            if (e->fd >= 0)
                waiting[count++] = (struct pollfd){e->fd, POLLIN, 0};
            is_over |= e->is_answered && is_enough && is_enough(e, context);
        }
        if (is_over || !count)
            break;
        poll(waiting, count, LOOK_AGAIN_MS);
    }
    for (size_t i = 0; i < all->list.count; i++)
        hang_up(&list[i], list[i].is_answered);
    free(waiting);
}

const struct exchange *exchanges_first_silent(const struct exchanges *all, const bool *is_wanted) {
    for (size_t i = 0; i < all->list.count; i++)
        if ((!is_wanted || is_wanted[i]) && !all->list.items[i].is_answered)
            return &all->list.items[i];
    return NULL;
}

bool exchange_explain_silence(const struct exchange *exchange, struct error *err) {
    if (!exchange->is_stopped)
        return error_set_cause(err, "a recorder (%s) does not answer", exchange->name);
    error_set_cause(err, "the recorder of one of your runs (pid %d) is stopped, and cannot answer",
                    exchange->pid);
    return error_set_remedy(
        err, "continue it with kill -CONT %d, or name a process of another run by its pid",
        exchange->pid);
}
