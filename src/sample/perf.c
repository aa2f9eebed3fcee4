/* Samples by perf_event_open's software clock. Events that children inherit can only be mapped a
 * CPU at a time, so each CPU has a ring, and records are taken from the rings in order of time. */
#include "sample/sampler.h"

#include "base/cursor.h"
#include "sample/address_space.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <time.h>
#include <unistd.h>

enum {
    MAX_RING = 8 << 20,
    MIN_RING = 64 << 10,
    USUAL_RING = 512 << 10, /* what any user may lock for each CPU */
    ALL_RINGS = 64 << 20,
    MAX_STACK = 65528, /* a record's size has 16 bits */
    USUAL_PERIOD_NS = 1000 * 1000,
    IDLE_NS = 20 * 1000 * 1000,
};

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
    uint8_t whole_record[UINT16_MAX + 1]; /* for one that wraps around its ring */
};

enum outcome { OPENED, REFUSED, RING_TOO_LARGE };

static struct perf_event_attr make_attr(const struct sampler *s) {
    struct perf_event_attr attr = {
        .size = sizeof attr,
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_TASK_CLOCK,
        .sample_period = (uint64_t)s->period_ns,
        .sample_type =
            PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
        .disabled = 1,
        .enable_on_exec = s->target == s->child,
        .inherit = 1,
        .exclude_hv = 1,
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
    return attr;
}

/* Gives up, for good, whatever this kernel or this user cannot have. */
static int open_event(struct perf_event_attr *attr, pid_t tid, size_t cpu) {
    for (;;) {
        int fd = (int)syscall(SYS_perf_event_open, attr, tid, (int)cpu, -1, PERF_FLAG_FD_CLOEXEC);
        if (fd < 0 && (errno == EACCES || errno == EPERM) && !attr->exclude_kernel)
            attr->exclude_kernel = 1;
#ifdef PERF_RECORD_MISC_MMAP_BUILD_ID
        else if (fd < 0 && errno == EINVAL && attr->build_id)
            attr->build_id = 0;
#endif
        else
            return fd;
    }
}

static enum outcome watch(struct perf *p, pid_t tid, size_t cpu) {
    int fd = open_event(&p->attr, tid, cpu);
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
    p->attr.wakeup_watermark = (uint32_t)(p->ring_size / 8);
    enum outcome outcome = OPENED;
    for (size_t i = 0; i < tids->count * p->cpu_count && outcome == OPENED; i++)
        outcome = watch(p, tids->items[i / p->cpu_count], i % p->cpu_count);
    return outcome == OPENED && !p->fds.count ? REFUSED : outcome;
}

static bool perf_open(struct sampler *s, struct error *err) {
    struct perf *p = xcalloc(1, sizeof *p);
    p->attr = make_attr(s);
    p->cpu_count = (size_t)MAX(sysconf(_SC_NPROCESSORS_CONF), 1);
    p->page_size = (size_t)sysconf(_SC_PAGESIZE);
    p->rings = xcalloc(p->cpu_count, sizeof *p->rings);
    p->ring_size = s->period_ns < USUAL_PERIOD_NS ? MAX_RING : MAX_RING / 2;
    while (p->ring_size > USUAL_RING && p->ring_size * p->cpu_count > ALL_RINGS)
        p->ring_size /= 2;

    pid_list tids = sampler_threads(s);
    enum outcome outcome;
    while ((outcome = watch_all(p, &tids)) == RING_TOO_LARGE && p->ring_size > MIN_RING) {
        close_events(p);
        p->ring_size /= 2;
    }
    if (outcome != OPENED)
        error_set_cause(err, "perf_event_open is not available (%s)", strerror(errno));
    VEC_FREE(&tids);
    if (outcome != OPENED) {
        perf_free(p);
        return false;
    }
    s->omits_kernel = p->attr.exclude_kernel;
    s->state = p;
    return true;
}

static pid_t read_id(struct cursor *c) {
    return (pid_t)cursor_uint(c, 4);
}

static void read_sample(struct samples *samples, struct cursor *c, uint16_t misc) {
    struct raw_sample sample = {.weight = 1};
    sample.is_in_kernel = (misc & PERF_RECORD_MISC_CPUMODE_MASK) != PERF_RECORD_MISC_USER;
    sample.pid = read_id(c);
    sample.tid = read_id(c);
    cursor_take(c, 8); /* time */
    if (cursor_uint(c, 8) != PERF_SAMPLE_REGS_ABI_NONE)
        for (size_t i = 0; i < host_cpu.register_count; i++)
            sample.user.registers[host_cpu.perf_order[i]] = cursor_uint(c, 8);
    struct stack_view *stack = &sample.user.stack;
    uint64_t room = cursor_uint(c, 8);
    stack->address = sample.user.registers[host_cpu.sp];
    stack->bytes = cursor_take(c, room);
    stack->size = room ? cursor_uint(c, 8) : 0;
    if (!c->failed && stack->size <= room && sample.pid > 0 && sample.tid > 0)
        samples_add(samples, &sample);
}

/* The last field of every record but a sample is its time, on the monotonic clock. */
static uint64_t real_time_of(const struct cursor *c) {
    int64_t time_ns;
    memcpy(&time_ns, c->data + c->size - sizeof time_ns, sizeof time_ns);
    return (uint64_t)(time_ns - monotonic_ns() + clock_ns(CLOCK_REALTIME));
}

static void read_mapping(struct samples *samples, struct cursor *c, uint16_t misc) {
    enum { ID_ROOM = 20, HAS_BUILD_ID = 1 << 14 };
    char build_id[2 * ID_ROOM + 1] = "";
    struct mapped_file mapped = {.mapped_ns = real_time_of(c)};
    struct memory_mapping *m = &mapped.mapping;
    pid_t pid = read_id(c), tid = read_id(c);
    m->start = cursor_uint(c, 8);
    m->end = m->start + cursor_uint(c, 8);
    m->offset = cursor_uint(c, 8);
    struct cursor file = {cursor_take(c, 4 + ID_ROOM), .size = 4 + ID_ROOM};
    cursor_take(c, 8); /* protection and flags */
    if (!(m->path = cursor_string(c)))
        return;
    if (misc & HAS_BUILD_ID) {
        for (size_t i = 0; i < MIN(file.data[0], ID_ROOM); i++)
            snprintf(build_id + 2 * i, 3, "%02x", file.data[4 + i]);
        mapped.build_id = build_id;
    } else {
        unsigned major = cursor_uint(&file, 4), minor = cursor_uint(&file, 4);
        m->device = makedev(major, minor);
        m->inode = cursor_uint(&file, 8);
    }
    struct tasks *tasks = &samples->tasks;
    address_space_map(&tasks->files, tasks_process_of(tasks, tasks_thread(tasks, pid, tid)),
                      &mapped);
}

static void read_name(struct samples *samples, struct cursor *c, uint16_t misc) {
    pid_t pid = read_id(c), tid = read_id(c);
    if (misc & PERF_RECORD_MISC_COMM_EXEC)
        tasks_exec(&samples->tasks, pid, cursor_string(c));
    else
        tasks_name_thread(&samples->tasks, pid, tid, cursor_string(c));
}

static void read_fork(struct samples *samples, struct cursor *c, uint16_t misc) {
    (void)misc;
    pid_t pid = read_id(c), parent_pid = read_id(c), tid = read_id(c), parent_tid = read_id(c);
    tasks_start(&samples->tasks, pid, tid, parent_pid, parent_tid);
}

static void read_exit(struct samples *samples, struct cursor *c, uint16_t misc) {
    (void)misc;
    cursor_take(c, 8); /* its process, and the parent of that */
    tasks_end_thread(&samples->tasks, read_id(c));
}

static void read_loss(struct samples *samples, struct cursor *c, uint16_t misc) {
    (void)misc;
    cursor_take(c, 8); /* id */
    samples->lost += (int64_t)cursor_uint(c, 8);
    samples->misses_mappings = true;
}

static void (*const readers[])(struct samples *, struct cursor *, uint16_t misc) = {
    [PERF_RECORD_SAMPLE] = read_sample, [PERF_RECORD_MMAP2] = read_mapping,
    [PERF_RECORD_COMM] = read_name,     [PERF_RECORD_FORK] = read_fork,
    [PERF_RECORD_LOST] = read_loss,     [PERF_RECORD_EXIT] = read_exit,
};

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
    struct cursor c = {(const uint8_t *)header, header->size, .pos = sizeof *header};
    size_t before_end = p->ring_size - ring->tail % p->ring_size;
    if (c.size > before_end) {
        memcpy(p->whole_record + before_end, ring_at(p, ring, before_end), c.size - before_end);
        c.data = memcpy(p->whole_record, header, before_end);
    }
    if (header->type < COUNT_OF(readers) && readers[header->type])
        readers[header->type](&s->samples, &c, header->misc);
    ring->tail += c.size;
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

static void perf_run(struct sampler *s) {
    struct perf *p = s->state;
    struct pollfd *fds = xcalloc(p->cpu_count + 1, sizeof *fds);
    for (size_t cpu = 0; cpu < p->cpu_count; cpu++)
        fds[cpu + 1] = (struct pollfd){p->rings[cpu].control ? p->rings[cpu].fd : -1, POLLIN, 0};
    if (s->target != s->child) {
        switch_events(p, PERF_EVENT_IOC_ENABLE);
        sampler_meet_tasks(s);
    }
    int64_t timeout_ns = IDLE_NS;
    while (!s->is_over) {
        drain(s);
        sampler_wait(s, fds, p->cpu_count + 1, timeout_ns);
        sampler_reap(s);
        for (size_t i = 1; i <= p->cpu_count; i++) {
            if (fds[i].revents & POLLHUP) { /* its thread has ended, but others may fill the ring */
                fds[i].fd = -1;
                timeout_ns = IDLE_NS / 10;
            }
        }
    }
    switch_events(p, PERF_EVENT_IOC_DISABLE);
    drain(s);
    int64_t counted = counted_ns(p); /* it misses set-user-ID children; rusage misses orphans */
    s->cpu_ns = MAX(s->cpu_ns, counted);
    free(fds);
    perf_free(p);
}

const struct sample_method perf_method = {"perf", perf_open, perf_run, "by perf_event_open"};
