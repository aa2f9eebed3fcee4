#include "process/proc.h"

#include "process/clock.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

bool proc_is_ours(void) {
    static _Thread_local enum { UNKNOWN, OURS, FOREIGN } answer;
    char self[16] = "";
    if (answer == UNKNOWN)
        answer =
            readlink("/proc/self", self, sizeof self - 1) > 0 && strtol(self, NULL, 10) == getpid()
                ? OURS
                : FOREIGN;
    return answer == OURS;
}

int proc_open(pid_t pid, const char *name) {
    if (!proc_is_ours())
        return -1;
    char *path = xasprintf("/proc/%d/%s", pid, name);
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    free(path);
    return fd;
}

char *proc_read(pid_t pid, const char *name, struct buffer *text) {
    text->count = 0;
    int fd = proc_open(pid, name);
    if (fd >= 0) {
        char chunk[4096];
        for (ssize_t size; (size = read(fd, chunk, sizeof chunk)) > 0;)
            buffer_append(text, chunk, (size_t)size);
        close(fd);
    }
    buffer_text(text);
    return text->items;
}

static uint64_t status_number(pid_t pid, const char *key, int base) {
    struct buffer text = {0};
    char *label = xasprintf("\n%s:", key);
    const char *line = strstr(proc_read(pid, "status", &text), label);
    uint64_t number = line ? strtoull(line + strlen(label), NULL, base) : 0;
    free(label);
    buffer_free(&text);
    return number;
}

pid_t proc_status_id(pid_t pid, const char *key) {
    return (pid_t)status_number(pid, key, 10);
}

bool proc_catches_signal(pid_t pid, int signal_number) {
    return status_number(pid, "SigCgt", 16) >> (signal_number - 1) & 1;
}

void proc_list_numbers(pid_t pid, const char *folder, pid_list *numbers) {
    char path[64] = "/proc";
    if (pid)
        snprintf(path, sizeof path, "/proc/%d/%s", pid, folder);
    DIR *listing = proc_is_ours() ? opendir(path) : NULL;
    if (!listing)
        return;
    for (struct dirent *entry; (entry = readdir(listing));)
        if (entry->d_name[0] >= '0' && entry->d_name[0] <= '9')
            VEC_PUSH(numbers, (pid_t)strtol(entry->d_name, NULL, 10));
    closedir(listing);
}

struct kin {
    pid_t parent, pid;
};

static int compare_parents(const void *a, const void *b) {
    return COMPARE(((const struct kin *)a)->parent, ((const struct kin *)b)->parent);
}

/* Not every kernel has /proc/PID/task/TID/children, so this asks every process for its parent. */
void proc_family(pid_t pid, pid_list *pids) {
    VEC(struct kin) all = {0};
    pid_list others = {0};
    proc_list_numbers(0, NULL, &others);
    for (size_t i = 0; i < others.count; i++)
        if (others.items[i] != getpid() && others.items[i] != pid)
            VEC_PUSH(&all, (struct kin){proc_status_id(others.items[i], "PPid"), others.items[i]});
    VEC_FREE(&others);
    VEC_SORT(&all, compare_parents);
    size_t next = pids->count;
    VEC_PUSH(pids, pid);
    for (; next < pids->count && all.count; next++) {
        struct kin key = {.parent = pids->items[next]};
        const struct kin *child = bsearch(&key, all.items, all.count, sizeof key, compare_parents);
        while (child && child > all.items && child[-1].parent == key.parent)
            child--;
        for (; child && child < all.items + all.count && child->parent == key.parent; child++)
            VEC_PUSH(pids, child->pid);
    }
    VEC_FREE(&all);
}

/* Fields of /proc/PID/stat, numbered as in proc(5). */
enum stat_field {
    STAT_STATE = 3,
    STAT_MINOR_FAULTS = 10,
    STAT_MAJOR_FAULTS = 12,
    STAT_THREADS = 20,
    STAT_START = 22,
    STAT_EXIT_CODE = 52
};

/* The text from that field on; empty if there is none. The name before them may hold anything. */
static const char *stat_field(const char *text, enum stat_field field) {
    const char *at = strrchr(text, ')');
    for (unsigned i = STAT_STATE; at && i <= field; i++)
        at = strchr(at + 1, ' ');
    return at ? at + 1 : "";
}

struct task_status {
    char state;
    long threads, exit_code; /* the code is -1 where the kernel does not say */
    uint64_t start_ticks;
};

static struct task_status read_status(pid_t pid) {
    struct buffer buffer = {0};
    const char *text = proc_read(pid, "stat", &buffer), *code = stat_field(text, STAT_EXIT_CODE);
    struct task_status status = {
        *stat_field(text, STAT_STATE), strtol(stat_field(text, STAT_THREADS), NULL, 10),
        *code ? strtol(code, NULL, 10) : -1, strtoull(stat_field(text, STAT_START), NULL, 10)};
    buffer_free(&buffer);
    return status;
}

struct memory_use proc_memory_use(pid_t pid) {
    struct buffer buffer = {0};
    const char *text = proc_read(pid, "stat", &buffer);
    int64_t major = strtoll(stat_field(text, STAT_MAJOR_FAULTS), NULL, 10);
    int64_t all = strtoll(stat_field(text, STAT_MINOR_FAULTS), NULL, 10) + major;
    buffer_free(&buffer);
    return (struct memory_use){(int64_t)proc_status_id(pid, "VmHWM") * 1024, all, major};
}

char proc_state(pid_t pid) {
    return read_status(pid).state;
}

bool proc_has_ended(pid_t pid) {
    if (kill(pid, 0) != 0 && errno == ESRCH)
        return true;
    struct task_status status = read_status(pid);
    return status.state == 'Z' && status.threads <= 1;
}

bool proc_wait_status(pid_t pid, int *wait_status) {
    struct task_status status = read_status(pid);
    *wait_status = (int)status.exit_code;
    return status.state == 'Z' && status.exit_code > 0; /* those who may not ask are told 0 */
}

pid_t proc_living_thread(pid_t pid) {
    if (proc_state(pid) != 'Z')
        return pid;
    pid_list tids = {0};
    proc_list_numbers(pid, "task", &tids);
    pid_t living = pid;
    for (size_t i = 0; i < tids.count && living == pid; i++) {
        char state = proc_state(tids.items[i]);
        living = state && state != 'Z' ? tids.items[i] : pid;
    }
    VEC_FREE(&tids);
    return living;
}

pid_t proc_own_pid(pid_t pid) {
    struct buffer text = {0};
    const char *line = strstr(proc_read(pid, "status", &text), "\nNSpid:");
    const char *last = line ? memrchr(line, '\t', 1 + strcspn(line + 1, "\n")) : NULL;
    pid_t own = last ? (pid_t)strtol(last, NULL, 10) : pid;
    buffer_free(&text);
    return own;
}

uint64_t proc_start_time(pid_t pid) {
    uint64_t ticks = read_status(pid).start_ticks;
    int64_t boot_ns = clock_ns(CLOCK_REALTIME) - clock_ns(CLOCK_BOOTTIME);
    return ticks ? (uint64_t)boot_ns + ticks * (1000000000 / (uint64_t)sysconf(_SC_CLK_TCK)) : 0;
}

struct task_name proc_name(pid_t tid) {
    struct buffer text = {0};
    struct task_name name;
    const char *line = proc_read(tid, "comm", &text);
    snprintf(name.text, sizeof name.text, "%.*s", (int)strcspn(line, "\n"), line);
    buffer_free(&text);
    return name;
}
