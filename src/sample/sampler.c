#include "sample/sampler.h"

#include "sample/address_space.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { REFRESH_NS = 100 * 1000 * 1000 };

static const int watched[] = {SIGCHLD, SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGUSR1, SIGUSR2, SIGPIPE};

/* The parent sends variables and then one more NUL. Without that, it has given up. */
static _Noreturn void be_child(const struct sampler *s, int go_fd, int failure_fd, const char *path,
                               char *const *argv) {
    struct buffer text = {0};
    char chunk[256];
    for (ssize_t size; (size = read(go_fd, chunk, sizeof chunk)) > 0;)
        buffer_append(&text, chunk, (size_t)size);
    if (!text.count)
        _exit(1);
    for (char *variable = text.items; *variable; variable += strlen(variable) + 1)
        putenv(variable);
    sigprocmask(SIG_SETMASK, &s->old_mask, NULL);
    execvp(path, argv); /* unlike execv, it hands a script without #! to the shell */
    int number = errno;
    _exit(write(failure_fd, &number, sizeof number) < 0 ? 1 : 127);
}

static bool start_child(struct sampler *s, const char *path, char *const *argv) {
    int go[2], failure[2];
    if (pipe2(go, O_CLOEXEC) != 0 || pipe2(failure, O_CLOEXEC | O_NONBLOCK) != 0 ||
        (s->child = fork()) < 0)
        return false;
    if (s->child == 0) {
        close(go[1]);
        be_child(s, go[0], failure[1], path, argv);
    }
    close(go[0]);
    close(failure[1]);
    s->go_fd = go[1];
    s->failure_fd = failure[0];
    return true;
}

bool sampler_open(struct sampler *s, const char *path, char *const *argv, struct error *err) {
    sigset_t signals;
    sigemptyset(&signals);
    for (size_t i = 0; i < COUNT_OF(watched); i++)
        sigaddset(&signals, watched[i]);
    sigprocmask(SIG_BLOCK, &signals, &s->old_mask);
    s->go_fd = s->failure_fd = -1;
    s->signal_fd = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
    if (s->signal_fd < 0)
        return error_set_cause(err, "cannot wait for signals (signalfd: %s)", strerror(errno));
    if (*argv && !start_child(s, path, argv))
        return error_set_cause(err, "cannot start a process: %s", strerror(errno));
    if (!s->target)
        s->target = s->child;

    /* These come after the fork, so that the program inherits what we were given. */
    signal(SIGCHLD, SIG_DFL);
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
    return true;
}

void sampler_release(struct sampler *s) {
    s->start_ns = monotonic_ns();
    if (s->go_fd < 0)
        return;
    buffer_append(&s->environment, "", 1);
    if (write(s->go_fd, s->environment.items, s->environment.count) < 0)
        s->is_over = true;
    close(s->go_fd);
    s->go_fd = -1;
}

static void take_signals(struct sampler *s) {
    for (struct signalfd_siginfo info; read(s->signal_fd, &info, sizeof info) == sizeof info;) {
        if (info.ssi_signo == SIGCHLD || info.ssi_signo == SIGPIPE)
            continue;
        if (s->target != s->child)
            s->is_over = true;
        /* The terminal's signals, and those that the program sends to its group, reach it anyway.
         */
        else if (info.ssi_code != SI_KERNEL && (pid_t)info.ssi_pid != s->child)
            kill(s->child, (int)info.ssi_signo);
    }
}

void sampler_wait(struct sampler *s, struct pollfd *fds, size_t count, int64_t timeout_ns) {
    fds[0] = (struct pollfd){.fd = s->signal_fd, .events = POLLIN};
    timeout_ns = MAX(timeout_ns, 0);
    ppoll(fds, count, &(struct timespec){timeout_ns / 1000000000, timeout_ns % 1000000000}, NULL);
    if (fds[0].revents)
        take_signals(s);
    if (s->target != s->child && proc_has_ended(s->target))
        s->is_over = true;
}

static int64_t nanoseconds_of(struct timeval time) {
    return time.tv_sec * (int64_t)NS_PER_SECOND + time.tv_usec * 1000;
}

void sampler_note_exit(struct sampler *s, int wait_status, const struct rusage *usage) {
    s->is_over = s->child_has_ended = true;
    s->wait_status = wait_status;
    if (s->target != s->child)
        return;
    s->memory = (struct memory_use){(int64_t)usage->ru_maxrss * 1024,
                                    usage->ru_minflt + usage->ru_majflt, usage->ru_majflt};
    s->kernel_ns = nanoseconds_of(usage->ru_stime);
    s->cpu_ns = s->kernel_ns + nanoseconds_of(usage->ru_utime);
}

void sampler_reap(struct sampler *s) {
    int status;
    struct rusage usage;
    if (s->child && wait4(s->child, &status, WNOHANG, &usage) > 0)
        sampler_note_exit(s, status, &usage);
}

pid_list sampler_threads(const struct sampler *s) {
    pid_list pids = {0}, tids = {0};
    if (s->target == s->child)
        VEC_PUSH(&tids, s->child);
    else
        proc_family(s->target, &pids);
    for (size_t i = 0; i < pids.count; i++)
        proc_list_numbers(pids.items[i], "task", &tids);
    VEC_FREE(&pids);
    return tids;
}

void sampler_meet_tasks(struct sampler *s) {
    pid_list tids = sampler_threads(s);
    for (size_t i = 0; i < tids.count; i++) {
        pid_t pid = proc_status_id(tids.items[i], "Tgid");
        if (pid)
            tasks_thread(&s->samples.tasks, pid, tids.items[i]);
    }
    VEC_FREE(&tids);
}

void sampler_refresh_task(struct sampler *s, pid_t pid, pid_t tid, int64_t *refreshed_ns) {
    struct tasks *tasks = &s->samples.tasks;
    int64_t now = monotonic_ns();
    if (now - *refreshed_ns < REFRESH_NS)
        return;
    *refreshed_ns = now;
    tasks_name_thread(tasks, pid, tid, NULL);
    address_space_read(&tasks->files, tasks_process_of(tasks, tasks_thread(tasks, pid, tid)));
}

int sampler_close(struct sampler *s) {
    int number = 0;
    if (s->failure_fd >= 0 && read(s->failure_fd, &number, sizeof number) != sizeof number)
        number = 0;
    if (s->child > 0 && !s->child_has_ended) /* it never ran, or served only to time a --pid */
        kill(s->child, SIGTERM);
    const int fds[] = {s->go_fd, s->failure_fd, s->signal_fd};
    for (size_t i = 0; i < COUNT_OF(fds); i++)
        if (fds[i] >= 0)
            close(fds[i]);
    buffer_free(&s->environment);
    return number;
}
