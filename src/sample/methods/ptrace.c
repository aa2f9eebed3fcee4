/* Samples by stopping, once a period, each thread that is running. A sample is weighed by the CPU
 * time that its thread has used since the last one. */
#include "sample/sampler.h"

#include "base/io/descriptors.h"
#include "sample/address_space.h"
#include "sample/methods/interrupted_calls.h"

#include <errno.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    SYSCALL_STOP = SIGTRAP | 0x80,
    VIEW_SIZE = 16 << 10,
    COMPARED_CODE = 32,
    SHORTEST_SLICE_NS = 100 * 1000,
    PARTING_NS = 100 * 1000 * 1000,
};

enum thread_file { FILE_STATE, FILE_CLOCK, FILE_MEMORY, THREAD_FILES };
static const char *const file_names[THREAD_FILES] = {"stat", "schedstat", "mem"};

struct tracee {
    pid_t pid, tid;
    int fds[THREAD_FILES]; /* -1 where descriptors are scarce: it is then opened for each use */
    bool is_interrupted, is_in_group_stop;
    int64_t charged_ns;   /* of its CPU time */
    int64_t refreshed_ns; /* when its name and its mappings were read */
    int64_t released_ns;  /* when it last left a stop that we had asked for */
    struct resumed_call resumed;
};

struct tracer {
    VEC(struct tracee) tracees;
};

static void close_files(struct tracee *t) {
    for (size_t i = 0; i < THREAD_FILES; i++)
        if (t->fds[i] >= 0)
            close(t->fds[i]);
}

static int open_file(const struct tracee *t, enum thread_file file) {
    char path[64];
    snprintf(path, sizeof path, "task/%d/%s", t->tid, file_names[file]);
    return proc_open(t->tid, path);
}

static size_t read_file(const struct tracee *t, enum thread_file file, uint64_t offset, void *bytes,
                        size_t size) {
    int fd = t->fds[file] >= 0 ? t->fds[file] : open_file(t, file);
    ssize_t got = pread(fd, bytes, size, (off_t)offset);
    if (fd != t->fds[file])
        close(fd);
    return (size_t)MAX(got, 0);
}

/* 0 where the kernel does not say. */
static int64_t cpu_time(const struct tracee *t) {
    char text[64] = {0};
    read_file(t, FILE_CLOCK, 0, text, sizeof text - 1);
    return strtoll(text, NULL, 10);
}

static struct tracee meet(pid_t tid) {
    struct tracee t = {.pid = proc_status_id(tid, "Tgid"), .tid = tid};
    for (size_t i = 0; i < THREAD_FILES; i++)
        t.fds[i] = descriptor_keep(open_file(&t, i));
    t.charged_ns = cpu_time(&t);
    return t;
}

static struct tracee *find_tracee(struct tracer *tracer, pid_t tid) {
    for (size_t i = 0; i < tracer->tracees.count; i++)
        if (tracer->tracees.items[i].tid == tid)
            return &tracer->tracees.items[i];
    return NULL;
}

static void forget(struct tracer *tracer, pid_t tid) {
    struct tracee *t = find_tracee(tracer, tid);
    if (t) {
        close_files(t);
        *t = tracer->tracees.items[--tracer->tracees.count];
    }
}

static bool ptrace_open(struct sampler *s, struct error *err) {
    const long options = PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK |
                         PTRACE_O_TRACEEXEC | PTRACE_O_TRACESYSGOOD;
    pid_t first = proc_living_thread(s->target);
    if (ptrace(PTRACE_SEIZE, first, 0L, options) != 0)
        return error_set_cause(err, "ptrace is not available (%s)", strerror(errno));
    struct tracer *tracer = s->state = xcalloc(1, sizeof *tracer);
    pid_list tids = sampler_threads(s);
    for (size_t i = 0; i < tids.count; i++)
        if (tids.items[i] == first || ptrace(PTRACE_SEIZE, tids.items[i], 0L, options) == 0)
            VEC_PUSH(&tracer->tracees, meet(tids.items[i]));
    VEC_FREE(&tids);
    return true;
}

static void move_view(struct stack_view *view, uint64_t address) {
    view->address = address;
    view->size = read_file(view->source, FILE_MEMORY, address, (void *)view->bytes, VIEW_SIZE);
}

/* Whether the thread runs other code than the file has that we take to be mapped there. */
static bool mappings_are_stale(struct tasks *tasks, const struct tracee *t, uint64_t pc) {
    const struct code_mapping *m =
        address_space_find(tasks_process_of(tasks, tasks_thread(tasks, t->pid, t->tid)), pc);
    uint8_t bytes[COMPARED_CODE];
    size_t size = m && m->file->binary ? read_file(t, FILE_MEMORY, pc, bytes, sizeof bytes) : 0;
    return size && !code_file_matches(m->file, pc - m->bias, bytes, size);
}

static void take_sample(struct sampler *s, struct tracee *t, const struct stopped_thread *r) {
    int64_t used_ns = cpu_time(t);
    int64_t weight = used_ns ? (used_ns - t->charged_ns + s->period_ns / 2) / s->period_ns : 1;
    if (weight <= 0)
        return;
    t->charged_ns += weight * s->period_ns;
    if (mappings_are_stale(&s->samples.tasks, t, r->registers[host_cpu.pc]))
        t->refreshed_ns = 0;
    sampler_refresh_task(s, t->pid, t->tid, &t->refreshed_ns);
    uint8_t bytes[VIEW_SIZE];
    struct raw_sample sample = {
        t->pid,
        t->tid,
        weight,
        r->syscall.number >= 0,
        .syscall_plus_one = (uint32_t)(r->syscall.number + 1),
        .user.stack = {.bytes = bytes, .move = move_view, .source = t},
    };
    memcpy(sample.user.registers, r->registers, sizeof r->registers);
    move_view(&sample.user.stack, r->registers[host_cpu.sp]);
    samples_add(&s->samples, &sample);
}

static struct tracee *note_exec(struct sampler *s, pid_t pid) {
    struct tracer *tracer = s->state;
    unsigned long former = 0; /* a thread that execs takes over its leader's id */
    ptrace(PTRACE_GETEVENTMSG, pid, 0L, &former);
    forget(tracer, (pid_t)former);
    forget(tracer, pid);
    tasks_exec(&s->samples.tasks, pid, NULL);
    VEC_PUSH(&tracer->tracees, meet(pid));
    return find_tracee(tracer, pid);
}

static bool calls_ptrace(struct binary *b) {
    size_t count;
    const struct symbol *symbols =
        binary_symbols(b, binary_info(b)->interpreter ? SYMBOLS_DYNAMIC : SYMBOLS_STATIC, &count);
    for (size_t i = 0; i < count; i++)
        if (strcmp(symbols[i].name, "ptrace") == 0)
            return true;
    return false;
}

/* A process can have only one tracer, so the children of a debugger are left to it. */
static bool may_be_a_debugger(struct tasks *tasks, pid_t pid) {
    struct sampled_process *process = tasks_process_of(tasks, tasks_thread(tasks, pid, pid));
    if (!process->executable)
        address_space_read(&tasks->files, process);
    return process->executable && process->executable->binary &&
           calls_ptrace(process->executable->binary);
}

/* NULL if the new task was let go. */
static struct tracee *note_start(struct sampler *s, pid_t tid) {
    struct tracer *tracer = s->state;
    struct tracee t = meet(tid);
    pid_t parent = t.pid == tid ? proc_status_id(tid, "PPid") : t.pid;
    if (t.pid == tid && may_be_a_debugger(&s->samples.tasks, parent)) {
        close_files(&t);
        ptrace(PTRACE_DETACH, tid, 0L, 0L);
        s->omits_traced = true;
        return NULL;
    }
    tasks_start(&s->samples.tasks, t.pid, tid, parent, parent);
    VEC_PUSH(&tracer->tracees, t);
    return find_tracee(tracer, tid);
}

static void handle_stop(struct sampler *s, pid_t tid, int status) {
    int event = status >> 16, signal_number = WSTOPSIG(status);
    struct tracee *t = event == PTRACE_EVENT_EXEC ? note_exec(s, tid) : find_tracee(s->state, tid);
    if (!t && !(t = note_start(s, tid)))
        return;
    t->is_in_group_stop = event == PTRACE_EVENT_STOP && signal_number != SIGTRAP;
    bool is_signal = !event && signal_number != SYSCALL_STOP;
    struct stopped_thread r;
    if (cpu_read_thread(tid, &r)) {
        if (t->resumed.transfer) {
            interrupted_call_follow(tid, &t->resumed, signal_number == SYSCALL_STOP, &r);
        } else if (event == PTRACE_EVENT_STOP && !t->is_in_group_stop && t->is_interrupted) {
            if (!s->is_over)
                take_sample(s, t, &r);
            interrupted_call_mend(tid, &t->resumed, r);
        }
        if (is_signal)
            interrupted_call_signal(tid, &t->resumed, r, signal_number);
    }
    t->released_ns = t->is_interrupted ? monotonic_ns() : t->released_ns;
    t->is_interrupted = false;
    long passed = is_signal ? signal_number : 0;
    if (t->resumed.transfer) {
        ptrace(PTRACE_SYSCALL, tid, 0L, 0L);
    } else if (s->is_over) {
        ptrace(PTRACE_DETACH, tid, 0L, passed);
        forget(s->state, tid);
    } else {
        ptrace(t->is_in_group_stop ? PTRACE_LISTEN : PTRACE_CONT, tid, 0L, passed);
    }
}

static void handle_stops(struct sampler *s) {
    struct tracer *tracer = s->state;
    int status;
    struct rusage usage;
    for (pid_t tid; (tid = wait4(-1, &status, WNOHANG | __WALL, &usage)) > 0;) {
        if (WIFSTOPPED(status)) {
            handle_stop(s, tid, status);
            continue;
        }
        forget(tracer, tid);
        tasks_end_thread(&s->samples.tasks, tid);
        if (tid == s->child)
            sampler_note_exit(s, status, &usage);
    }
}

static bool is_running(const struct tracee *t) {
    char text[128] = {0};
    read_file(t, FILE_STATE, 0, text, sizeof text - 1);
    const char *name_end = strrchr(text, ')');
    return name_end && name_end[2] == 'R';
}

/* Where a stop takes longer than a period, a thread must still get to run between two. */
static void interrupt_running(struct tracer *tracer, int64_t released_by_ns) {
    for (size_t i = 0; i < tracer->tracees.count; i++) {
        struct tracee *t = &tracer->tracees.items[i];
        if (!t->is_interrupted && !t->resumed.transfer && !t->is_in_group_stop &&
            t->released_ns <= released_by_ns && is_running(t))
            t->is_interrupted = ptrace(PTRACE_INTERRUPT, t->tid, 0L, 0L) == 0;
    }
}

/* Our exit lets the threads go without disturbing them, but none may be left in a stop of our
 * making, or with our values in its registers. */
static bool any_is_disturbed(const struct tracer *tracer) {
    bool found = false;
    for (const struct tracee *t = tracer->tracees.items;
         t && t < tracer->tracees.items + tracer->tracees.count; t++) {
        if (t->resumed.transfer == TRANSFER_RUNNING)
            ptrace(PTRACE_INTERRUPT, t->tid, 0L, 0L);
        found |= t->resumed.transfer || t->is_interrupted;
    }
    return found;
}

/* Every thread that we stop waits for us. A short time slice lets us in ahead of busy threads. */
static void ask_for_prompt_wakeups(void) {
    struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t slice_ns, deadline_ns, period_ns;
    } attributes = {0};
    if (syscall(SYS_sched_getattr, 0, &attributes, sizeof attributes, 0) == 0) {
        attributes.slice_ns = SHORTEST_SLICE_NS;
        syscall(SYS_sched_setattr, 0, &attributes, 0);
    }
    prctl(PR_SET_TIMERSLACK, 1L);
}

static void ptrace_run(struct sampler *s) {
    struct tracer *tracer = s->state;
    struct pollfd own;
    s->samples.misses_mappings = true;
    ask_for_prompt_wakeups();
    if (s->target != s->child)
        sampler_meet_tasks(s);
    for (int64_t next_ns = monotonic_ns() + s->period_ns; !s->is_over;) {
        sampler_wait(s, &own, 1, next_ns - monotonic_ns());
        handle_stops(s);
        int64_t now = monotonic_ns();
        if (now >= next_ns && !s->is_over) {
            interrupt_running(tracer, now - s->period_ns / 2);
            next_ns = MAX(next_ns, now - s->period_ns / 2) + s->period_ns;
        }
    }
    for (int64_t limit = monotonic_ns() + PARTING_NS;
         any_is_disturbed(tracer) && monotonic_ns() < limit;) {
        sampler_wait(s, &own, 1, PARTING_NS / 100);
        handle_stops(s);
    }
    for (size_t i = 0; i < tracer->tracees.count; i++)
        close_files(&tracer->tracees.items[i]);
    VEC_FREE(&tracer->tracees);
    free(tracer);
}

const struct sample_method ptrace_method = {
    "ptrace", ptrace_open, ptrace_run,
    "by stopping running threads with ptrace, which slows the program more"};
