#include "compat/valgrind/log.h"

#include "base/text.h"
#include "record/session/process.h"

#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

enum { DEFAULT_PORT = 1500 };

static bool expand_variable(const char **at, struct buffer *name, struct error *err) {
    size_t length = (*at)[1] == '{' ? strcspn(*at + 2, "}") : 0;
    if (!length || !(*at)[2 + length])
        return error_set_cause(err, "%%q in a file's name must be followed by {VARIABLE}");
    char *variable = xasprintf("%.*s", (int)length, *at + 2);
    const char *value = getenv(variable);
    if (value) {
        buffer_puts(name, value);
    } else {
        error_set_cause(err, "the variable %s, which a file's name uses, is not set", variable);
        error_set_remedy(err, "set it, or take %%q{%s} out of the name", variable);
    }
    free(variable);
    *at += 2 + length;
    return value != NULL;
}

char *expand_file_name(const char *pattern, pid_t pid, unsigned number, struct error *err) {
    struct buffer name = {0};
    bool ok = *pattern || error_set_cause(err, "the name of an output file is empty");
    for (const char *at = pattern; ok && *at; at++) {
        if (*at != '%' || *++at == '%')
            buffer_append(&name, at, 1);
        else if (*at == 'p' || *at == 'n')
            buffer_printf(&name, "%u", *at == 'p' ? (unsigned)pid : number);
        else if (*at == 'q')
            ok = expand_variable(&at, &name, err);
        else
            ok = error_set_cause(err, "in the name %s, %% must be followed by p, q, n or %%",
                                 pattern);
    }
    char *text = ok ? xstrdup(buffer_text(&name)) : NULL;
    buffer_free(&name);
    return text;
}

static bool connect_socket(struct log *log, const char *target, struct error *err) {
    char host[INET_ADDRSTRLEN];
    size_t length = strcspn(target, ":");
    snprintf(host, sizeof host, "%.*s", (int)length, target);
    unsigned long port = target[length] ? strtoul(target + length + 1, NULL, 10) : DEFAULT_PORT;
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_port = htons((uint16_t)port)};
    if (!port || port > UINT16_MAX || inet_pton(AF_INET, host, &address.sin_addr) != 1)
        return error_set_cause(err, "--log-socket takes an IPv4 address and a port, not %s",
                               target);
    log->fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (log->fd >= 0 && connect(log->fd, (struct sockaddr *)&address, sizeof address) == 0)
        return true;
    error_set_cause(err, "cannot reach the log socket %s: %s", target, strerror(errno));
    return error_set_remedy(err, "start its listener first");
}

static int open_file(const char *path, int flags) {
    return open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | flags, 0666);
}

bool log_open(struct log *log, const struct valgrind_config *config, struct launch *launch,
              struct error *err) {
    *log = (struct log){.config = config, .start_ns = monotonic_ns()};
    const char *target = config->log.text;
    if (config->log.kind == LOG_TO_FD) {
        log->fd = (int)strtol(target, NULL, 10);
        if (log->fd > STDERR_FILENO && fcntl(log->fd, F_GETFD) < 0)
            return error_set_cause(err, "descriptor %d, given to --log-fd, is not open", log->fd);
    } else if (config->log.kind == LOG_TO_SOCKET) {
        if (!connect_socket(log, target, err))
            return false;
    } else {
        if (!(log->first_file = expand_file_name(target, getpid(), 1, err)))
            return false;
        if ((log->fd = open_file(log->first_file, O_TRUNC)) < 0) {
            error_set_cause(err, "cannot write %s: %s", log->first_file, strerror(errno));
            return error_set_remedy(err, "give --log-file a file that you may write to");
        }
    }
    VEC_PUSH(&launch->kept, log->fd);
    return true;
}

/* The process's own log file, to be freed; NULL if it shares the launched process's log. */
static char *own_file(const struct log *log, const struct process *p) {
    struct error err;
    char *path =
        log->first_file ? expand_file_name(log->config->log.text, p->pid, p->number, &err) : NULL;
    if (path && strcmp(path, log->first_file) != 0)
        return path;
    free(path);
    return NULL;
}

static void put_prefix(const struct log *log, const struct process *p, char mark,
                       struct buffer *out) {
    buffer_printf(out, "%c%c", mark, mark);
    if (log->config->time_stamp) {
        long ms = (long)((monotonic_ns() - log->start_ns) / 1000000), s = ms / 1000;
        buffer_printf(out, "%02ld:%02ld:%02ld:%02ld.%03ld ", s / 86400, s / 3600 % 24, s / 60 % 60,
                      s % 60, ms % 1000);
    }
    buffer_printf(out, "%d%c%c ", p ? p->pid : 0, mark, mark);
}

static void write_lines(struct log *log, const struct process *p, char mark, const char *text,
                        int open_flags) {
    if (p && p->is_forked && log->config->child_silent_after_fork)
        return;
    struct buffer out = {0};
    char *lines = xstrdup(text), *rest = lines;
    bool goes_on = mark == '*' && p && log->open_line == p->pid;
    if (log->open_line && !goes_on && (!log->first_file || (p && log->open_line == p->pid)))
        buffer_puts(&out, "\n");
    for (char *line; (line = strsep(&rest, "\n")) && (rest || *line); goes_on = false) {
        if (mark && !goes_on)
            put_prefix(log, p, mark, &out);
        for (const char *column; (column = strsep(&line, "\t"));) {
            text_append_printable(&out, column);
            buffer_puts(&out, line ? "\t" : rest ? "\n" : "");
        }
    }
    if (out.count)
        log->open_line = p && out.items[out.count - 1] != '\n' ? p->pid : 0;
    char *path = p ? own_file(log, p) : NULL;
    int fd = path ? open_file(path, open_flags) : log->fd;
    ssize_t written = 1;
    for (size_t done = 0; fd >= 0 && done < out.count && written > 0; done += (size_t)written)
        written = write(fd, out.items + done, out.count - done);
    if (path && fd >= 0)
        close(fd);
    free(path);
    free(lines);
    buffer_free(&out);
}

void log_write(struct log *log, const struct process *p, char mark, const char *text) {
    write_lines(log, p, mark, text, 0);
}

void log_banner(struct log *log, const struct process *p) {
    const struct valgrind_config *config = log->config;
    char *path = own_file(log, p);
    bool is_wanted = config->verbosity >= 0 && (path || !p->is_forked);
    free(path);
    if (!is_wanted)
        return;
    struct buffer text = {0};
    buffer_printf(&text,
                  "%s, as provided by arcprof\n"
                  "Copyright (C) the arcprof authors, under the MIT licence\n"
                  "Using Valgrind-" VALGRIND_RELEASE
                  "'s options and formats in arcprof-" ARCPROF_VERSION
                  "; rerun with -h for help\nCommand: ",
                  config->is_cachegrind ? "Cachegrind" : "Callgrind");
    text_append_printable(&text, p->command);
    if (config->log.kind != LOG_TO_FD)
        buffer_printf(&text, "\nParent PID: %d", p->parent_pid);
    buffer_puts(&text, "\n\n");
    if (!config->is_cachegrind)
        buffer_puts(&text, "For interactive control, run 'callgrind_control -h'.\n");
    write_lines(log, p, '=', buffer_text(&text), O_TRUNC);
    buffer_free(&text);
}
