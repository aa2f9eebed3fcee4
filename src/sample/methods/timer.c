/* Samples by timer signals inside the program, from a preloaded library (agent/agent.c). It needs
 * no rights at all, but reaches only dynamically linked programs that we start. */
#include "sample/sampler.h"

#include "process/program.h"
#include "sample/agent/mailbox.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum { POLL_NS = 2 * 1000 * 1000 };

struct timer {
    struct mailbox *mailbox;
    int mailbox_fd, agent_fd;
    struct table refreshed; /* by thread id: when its name and its mappings were read */
};

static void timer_free(struct timer *t) {
    if (t->mailbox != MAP_FAILED)
        munmap(t->mailbox, sizeof *t->mailbox);
    close(t->mailbox_fd);
    close(t->agent_fd);
    table_free(&t->refreshed);
    free(t);
}

static void set_variables(struct sampler *s, const struct timer *t, const char *agent) {
    const char *others = getenv("LD_PRELOAD");
    struct buffer *out = &s->environment;
    buffer_printf(out, "LD_PRELOAD=%s%s", others ? others : "", others ? ":" : "");
    if (strpbrk(agent, " :")) /* the loader would split the path there */
        buffer_printf(out, "/proc/%d/fd/%d", getpid(), t->agent_fd);
    else
        buffer_puts(out, agent);
    buffer_append(out, "", 1);
    buffer_printf(out, MAILBOX_VARIABLE "=/proc/%d/fd/%d", getpid(), t->mailbox_fd);
    buffer_append(out, "", 1);
}

static bool timer_open(struct sampler *s, struct error *err) {
    if (s->target != s->child)
        return error_set_cause(err, "timer signals cannot reach a process that is already running");
    char *agent = program_find_own_part("arcprof-timer.so", err);
    if (!agent)
        return false;
    struct timer *t = xmalloc(sizeof *t);
    *t = (struct timer){MAP_FAILED, memfd_create("arcprof-samples", MFD_CLOEXEC),
                        open(agent, O_RDONLY | O_CLOEXEC), table_make(sizeof(pid_t), 1)};
    if (t->mailbox_fd >= 0 && t->agent_fd >= 0 && ftruncate(t->mailbox_fd, sizeof *t->mailbox) == 0)
        t->mailbox =
            mmap(NULL, sizeof *t->mailbox, PROT_READ | PROT_WRITE, MAP_SHARED, t->mailbox_fd, 0);
    bool ok = t->mailbox != MAP_FAILED;
    if (ok) {
        struct timespec tick = {0}; /* timers on CPU time fire no more often */
        clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
        t->mailbox->period_ns = s->period_ns = MAX(s->period_ns, tick.tv_nsec);
        t->mailbox->outer_tracer = proc_status_id(getpid(), "TracerPid");
        set_variables(s, t, agent);
        s->state = t;
    } else {
        error_set_cause(err, "timer signals cannot be set up (%s)", strerror(errno));
        timer_free(t);
    }
    free(agent);
    return ok;
}

static void take_slot(struct sampler *s, const struct mailbox_slot *slot) {
    struct timer *t = s->state;
    struct raw_sample sample = {slot->pid, slot->tid, slot->weight, .is_in_kernel = false};
    memcpy(sample.user.registers, slot->registers, sizeof slot->registers);
    sample.user.stack = (struct stack_view){slot->registers[host_cpu.sp], slot->stack,
                                            .size = MIN(slot->stack_size, MAILBOX_STACK)};
    int64_t *refreshed = table_values(&t->refreshed, table_intern(&t->refreshed, &sample.tid));
    if (slot->is_first) {
        tasks_exec(&s->samples.tasks, sample.pid, NULL);
        *refreshed = 0;
    }
    sampler_refresh_task(s, sample.pid, sample.tid, refreshed);
    samples_add(&s->samples, &sample);
}

static void timer_run(struct sampler *s) {
    struct timer *t = s->state;
    struct mailbox *mailbox = t->mailbox;
    s->samples.misses_mappings = true;
    while (!s->is_over) {
        struct pollfd own;
        sampler_wait(s, &own, 1, POLL_NS);
        sampler_reap(s);
        for (size_t i = 0; i < MAILBOX_SLOTS; i++) {
            if (mailbox->states[i] == SLOT_FULL) {
                take_slot(s, &mailbox->slots[i]);
                mailbox->states[i] = SLOT_FREE;
            }
        }
    }
    mailbox->is_closed = true;
    s->omits_traced = mailbox->traced > 0;
    if (mailbox->timers_refused)
        s->blind_spot =
            "the kernel refused timer_create to some threads, as it does past ulimit -i";
    else if (!mailbox->threads)
        s->blind_spot = "the program did not load the timer's library, as a static one cannot";
    s->samples.lost = mailbox->lost;
    s->samples.tasks.threads_started = MAX(s->samples.tasks.threads_started, mailbox->threads);
    timer_free(t);
}

const struct sample_method timer_method = {
    "timer", timer_open, timer_run,
    "by timer signals in a preloaded library, which come only at the kernel's tick and miss "
    "statically linked programs"};
