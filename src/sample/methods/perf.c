/* Samples by perf_event_open's software clock. Events that children inherit can only be mapped a
 * CPU at a time, so each CPU has a ring, and records are taken from the rings in order of time. */
#include "sample/sampler.h"

#include "base/io/descriptors.h"
#include "base/text.h"
#include "sample/methods/perf_records.h"

#include <errno.h>
#include <inttypes.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum {
    MAX_RING = 8 << 20,
    MIN_RING = 64 << 10,
    SMALL_RING = 256 << 10, /* below this, ptrace's whole stacks serve better */
    USUAL_RING = 512 << 10, /* what any user may lock for each CPU */
    ROOMY_RING = 4 << 20,
    ALL_RINGS = 64 << 20,
    MAX_STACK = 65528, /* a record's size has 16 bits */
    USUAL_PERIOD_NS = 1000 * 1000,
    SHORT_WAIT_NS = 20 * 1000 * 1000,
    LONG_WAIT_NS = 160 * 1000 * 1000,
};

/* The first process of a user may take all that the sysctl allows, and leave the others ulimit -l.
 */
#define LOCKED_MEMORY_LIMIT                                                                        \
    "too little memory may be locked: kernel.perf_event_mlock_kb is shared by all of a user's "    \
    "processes, and beyond it ulimit -l applies"

struct perf_ring {
    struct perf_event_mmap_page *control; /* the data follow its page; NULL for an unused CPU */
    int fd;
    uint64_t head, tail;
};

struct perf {
    struct perf_event_attr attr;
    struct perf_ring *rings; /* by CPU */
    size_t cpu_count, page_size, ring_size;
    VEC(int) fds;
    int64_t wait_ns; /* how long records may lie unread, unless samples fill a ring first */
    _Alignas(8) uint8_t whole_record[UINT16_MAX + 1]; /* for one that wraps around its ring */
};

enum outcome { OPENED, REFUSED, RING_TOO_LARGE, TOO_FEW_DESCRIPTORS };

static struct perf_event_attr make_attr(const struct sampler *s, int64_t period_ns) {
    return (struct perf_event_attr){
        .size = sizeof(struct perf_event_attr),
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_TASK_CLOCK,
        .sample_period = (uint64_t)period_ns,
        .sample_type = PERF_SAMPLE_FIELDS,
        .disabled = 1,
        .enable_on_exec = s->target == s->child,
        .inherit = 1,
        .exclude_hv = 1,
        .exclude_callchain_user = 1,
        .mmap = 1,
        .mmap2 = 1,
#ifdef PERF_RECORD_MISC_MMAP_BUILD_ID
        .build_id = 1,
#endif
        .comm = 1,
        .comm_exec = 1,
        .task = 1,
        .sample_id_all = 1,
        .use_clockid = 1,
        .clockid = CLOCK_MONOTONIC,
        .watermark = 1,
        .sample_regs_user = host_cpu.perf_mask,
    };
}

/* Gives up, for good, whatever this kernel or this user cannot have. */
static int open_event(struct perf_event_attr *attr, pid_t tid, size_t cpu) {
    for (;;) {
        int fd = (int)syscall(SYS_perf_event_open, attr, tid, (int)cpu, -1, PERF_FLAG_FD_CLOEXEC);
        if (fd < 0 && (errno == EACCES || errno == EPERM) && !attr->exclude_kernel)
            attr->exclude_kernel = attr->exclude_callchain_kernel = 1;
#ifdef PERF_RECORD_MISC_MMAP_BUILD_ID
        else if (fd < 0 && errno == EINVAL && attr->build_id)
            attr->build_id = 0;
#endif
        else
            return fd;
    }
}

static enum outcome watch(struct perf *p, pid_t tid, size_t cpu) {
    int fd = descriptor_keep(open_event(&p->attr, tid, cpu));
    if (fd < 0 && errno == EMFILE)
        return TOO_FEW_DESCRIPTORS;
    if (fd < 0) /* the CPU may be offline, and the thread may have ended */
        return errno == ENODEV || errno == ESRCH ? OPENED : REFUSED;
    VEC_PUSH(&p->fds, fd);
    struct perf_ring *ring = &p->rings[cpu];
    if (ring->control)
        return ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd) == 0 ? OPENED : REFUSED;
    void *pages =
        mmap(NULL, p->page_size + p->ring_size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (pages == MAP_FAILED)
        return RING_TOO_LARGE;
    *ring = (struct perf_ring){pages, .fd = fd};
    return OPENED;
}

static void close_events(struct perf *p) {
    for (size_t cpu = 0; cpu < p->cpu_count; cpu++) {
        if (p->rings[cpu].control)
            munmap(p->rings[cpu].control, p->page_size + p->ring_size);
        p->rings[cpu].control = NULL;
    }
    for (size_t i = 0; i < p->fds.count; i++)
        close(p->fds.items[i]);
    VEC_FREE(&p->fds);
}

static void perf_free(struct perf *p) {
    close_events(p);
    free(p->rings);
    free(p);
}

static enum outcome watch_all(struct perf *p, const pid_list *tids) {
    p->attr.sample_stack_user = (uint32_t)MIN(MAX_STACK, p->ring_size / 8);
    /* Each wake-up costs as much as many samples, but a small ring has no room to wait. */
    p->attr.wakeup_watermark = (uint32_t)(p->ring_size / 8 * (p->ring_size < ROOMY_RING ? 1 : 3));
    enum outcome outcome = OPENED;
    for (size_t i = 0; i < tids->count * p->cpu_count && outcome == OPENED; i++)
        outcome = watch(p, tids->items[i / p->cpu_count], i % p->cpu_count);
    return outcome == OPENED && !p->fds.count ? REFUSED : outcome;
}

/* 0 if the kernel does not say. */
static int64_t highest_rate(void) {
    FILE *file = fopen("/proc/sys/kernel/perf_event_max_sample_rate", "re");
    char text[32] = "";
    if (file && !fgets(text, sizeof text, file))
        text[0] = '\0';
    if (file)
        fclose(file);
    return strtoll(text, NULL, 10);
}

static void explain_refusal(enum outcome outcome, size_t descriptors, struct error *err) {
    if (outcome == TOO_FEW_DESCRIPTORS)
        error_set_cause(err,
                        "perf_event_open is not available (it needs %zu descriptors, one for each "
                        "thread and CPU, and ulimit -n allows %" PRIu64 " in all)",
                        descriptors, descriptor_limit());
    else if (outcome == RING_TOO_LARGE)
        error_set_cause(err, "perf_event_open is not available (" LOCKED_MEMORY_LIMIT ")");
    else
        error_set_cause(err, "perf_event_open is not available (%s)", strerror(errno));
}

static bool open_rings(struct perf *p, const struct sampler *s, struct error *err) {
    size_t least = MAX(s->has_fallback ? SMALL_RING : MIN_RING, p->page_size);
    pid_list tids = sampler_threads(s);
    enum outcome outcome;
    while ((outcome = watch_all(p, &tids)) == RING_TOO_LARGE && p->ring_size > least) {
        close_events(p);
        p->ring_size /= 2;
    }
    if (outcome != OPENED)
        explain_refusal(outcome, tids.count * p->cpu_count, err);
    VEC_FREE(&tids);
    return outcome == OPENED;
}

static bool perf_open(struct sampler *s, struct error *err) {
    /* The kernel enforces its limit tick by tick, so samples need some room under it. */
    int64_t limit = highest_rate();
    int64_t period_ns = MAX(s->period_ns, limit > 0 ? 2 * (int64_t)NS_PER_SECOND / limit : 0);
    struct perf *p = xcalloc(1, sizeof *p);
    p->attr = make_attr(s, period_ns);
    p->cpu_count = (size_t)MAX(sysconf(_SC_NPROCESSORS_CONF), 1);
    p->page_size = (size_t)sysconf(_SC_PAGESIZE);
    p->rings = xcalloc(p->cpu_count, sizeof *p->rings);
    p->ring_size = period_ns < USUAL_PERIOD_NS ? MAX_RING : MAX_RING / 2;
    while (p->ring_size > USUAL_RING && p->ring_size * p->cpu_count > ALL_RINGS)
        p->ring_size /= 2;
    if (!open_rings(p, s, err)) {
        perf_free(p);
        return false;
    }
    if (period_ns > s->period_ns)
        profile_warn(s->profile,
                     "The rate was lowered to %s samples a second, because the sysctl "
                     "kernel.perf_event_max_sample_rate is %s.",
                     text_grouped(NS_PER_SECOND / period_ns).text, text_grouped(limit).text);
    s->period_ns = period_ns;
    if (p->attr.exclude_kernel)
        s->blind_spot = "this user may not sample the kernel (kernel.perf_event_paranoid is above "
                        "1), and short-lived threads can end before a sample";
    s->state = p;
    return true;
}

/* Records are aligned to 8 bytes, so no word wraps. */
static const void *ring_at(const struct perf *p, const struct perf_ring *ring, size_t offset) {
    return (const uint8_t *)ring->control + p->page_size + (ring->tail + offset) % p->ring_size;
}

static int64_t next_time(const struct perf *p, const struct perf_ring *ring) {
    const struct perf_event_header *header = ring_at(p, ring, 0);
    return *(const int64_t *)ring_at(p, ring,
                                     header->type == PERF_RECORD_SAMPLE ? 16 : header->size - 8U);
}

static void take_record(struct sampler *s, struct perf_ring *ring) {
    struct perf *p = s->state;
    const struct perf_event_header *header = ring_at(p, ring, 0);
    size_t size = header->size, before_end = p->ring_size - ring->tail % p->ring_size;
    if (size > before_end) {
        memcpy(p->whole_record + before_end, ring_at(p, ring, before_end), size - before_end);
        header = memcpy(p->whole_record, header, before_end);
    }
    perf_read_record(&s->samples, header);
    if (header->type != PERF_RECORD_SAMPLE)
        p->wait_ns = 0;
    ring->tail += size;
    __atomic_store_n(&ring->control->data_tail, ring->tail, __ATOMIC_RELEASE);
}

/* Takes the records made before now. Whatever caused one of them is already in its own ring. */
static void drain(struct sampler *s) {
    struct perf *p = s->state;
    int64_t now = monotonic_ns();
    for (struct perf_ring *ring = p->rings; ring < p->rings + p->cpu_count; ring++)
        if (ring->control)
            ring->head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
    for (;;) {
        struct perf_ring *first = NULL;
        int64_t earliest = s->is_over ? INT64_MAX : now;
        for (struct perf_ring *ring = p->rings; ring < p->rings + p->cpu_count; ring++) {
            if (ring->tail < ring->head && next_time(p, ring) <= earliest) {
                earliest = next_time(p, ring);
                first = ring;
            }
        }
        if (!first)
            return;
        take_record(s, first);
    }
}

static void switch_events(const struct perf *p, unsigned long request) {
    for (size_t i = 0; i < p->fds.count; i++)
        ioctl(p->fds.items[i], request, 0);
}

/* The clock runs on in the kernel, and between samples, so it tells what the samples missed. */
static int64_t counted_ns(const struct perf *p) {
    int64_t sum = 0, count;
    for (size_t i = 0; i < p->fds.count; i++)
        if (read(p->fds.items[i], &count, sizeof count) == sizeof count)
            sum += count;
    return sum;
}

static void warn_of_small_rings(const struct sampler *s) {
    const struct perf *p = s->state;
    if (p->ring_size < USUAL_RING && (s->samples.cut || s->samples.lost))
        profile_warn(s->profile,
                     "Samples had a buffer of only %zu kB and saw only %u kB of a stack, "
                     "because " LOCKED_MEMORY_LIMIT ". Raise either, or use --method ptrace.",
                     p->ring_size >> 10, p->attr.sample_stack_user >> 10);
}

static void perf_run(struct sampler *s) {
    struct perf *p = s->state;
    struct pollfd *fds = xcalloc(p->cpu_count + 1, sizeof *fds);
    for (size_t cpu = 0; cpu < p->cpu_count; cpu++)
        fds[cpu + 1] = (struct pollfd){p->rings[cpu].control ? p->rings[cpu].fd : -1, POLLIN, 0};
    if (s->target != s->child) {
        switch_events(p, PERF_EVENT_IOC_ENABLE);
        sampler_meet_tasks(s);
    }
    for (int64_t longest_ns = LONG_WAIT_NS; !s->is_over;) {
        drain(s);
        /* Files and command lines must be read while they are there, and come in bursts. */
        p->wait_ns = MIN(p->wait_ns + SHORT_WAIT_NS, longest_ns);
        sampler_wait(s, fds, p->cpu_count + 1, p->wait_ns);
        if (fds[0].revents) /* a signal, such as SIGCHLD */
            sampler_reap(s);
        for (size_t i = 1; i <= p->cpu_count; i++) {
            if (fds[i].revents & POLLHUP) { /* its thread has ended, but others may fill the ring */
                fds[i].fd = -1;
                longest_ns = SHORT_WAIT_NS / 10;
            }
        }
    }
    switch_events(p, PERF_EVENT_IOC_DISABLE);
    drain(s);
    int64_t counted = counted_ns(p); /* it misses set-user-ID children; rusage misses orphans */
    s->cpu_ns = MAX(s->cpu_ns, counted);
    warn_of_small_rings(s);
    free(fds);
    perf_free(p);
}

const struct sample_method perf_method = {"perf", perf_open, perf_run, "by perf_event_open"};
