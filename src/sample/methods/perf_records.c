#include "sample/methods/perf_records.h"

#include "base/io/cursor.h"
#include "process/clock.h"
#include "sample/address_space.h"

#include <stdio.h>
#include <sys/sysmacros.h>

static pid_t read_id(struct cursor *c) {
    return (pid_t)cursor_uint(c, 4);
}

static void read_sample(struct samples *samples, struct cursor *c, uint16_t misc) {
    struct raw_sample sample = {.weight = 1};
    sample.is_in_kernel = (misc & PERF_RECORD_MISC_CPUMODE_MASK) != PERF_RECORD_MISC_USER;
    sample.pid = read_id(c);
    sample.tid = read_id(c);
    cursor_take(c, 8); /* time */
    uint64_t kernel_frames[SAMPLES_MAX_KERNEL_FRAMES];
    sample.kernel_frames = kernel_frames;
    for (uint64_t left = cursor_uint(c, 8); left && !c->failed; left--) {
        uint64_t address = cursor_uint(c, 8);
        if (address < PERF_CONTEXT_MAX && sample.kernel_frame_count < COUNT_OF(kernel_frames))
            kernel_frames[sample.kernel_frame_count++] = address;
    }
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
    uint64_t time_ns;
    memcpy(&time_ns, c->data + c->size - sizeof time_ns, sizeof time_ns);
    return time_ns + (uint64_t)(clock_ns(CLOCK_REALTIME) - monotonic_ns());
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

/* The kernel takes no more samples until its next tick. */
static void read_throttle(struct samples *samples, struct cursor *c, uint16_t misc) {
    (void)c, (void)misc;
    samples->throttles++;
}

static void (*const readers[])(struct samples *, struct cursor *, uint16_t misc) = {
    [PERF_RECORD_SAMPLE] = read_sample,     [PERF_RECORD_MMAP2] = read_mapping,
    [PERF_RECORD_COMM] = read_name,         [PERF_RECORD_FORK] = read_fork,
    [PERF_RECORD_LOST] = read_loss,         [PERF_RECORD_EXIT] = read_exit,
    [PERF_RECORD_THROTTLE] = read_throttle,
};

void perf_read_record(struct samples *samples, const struct perf_event_header *header) {
    struct cursor c = {(const uint8_t *)header, header->size, .pos = sizeof *header};
    if (header->type < COUNT_OF(readers) && readers[header->type])
        readers[header->type](samples, &c, header->misc);
}
