#include "process/proc.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

int proc_open(pid_t pid, const char *name) {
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

pid_t proc_status_id(pid_t pid, const char *key) {
    struct buffer text = {0};
    char *label = xasprintf("\n%s:", key);
    const char *line = strstr(proc_read(pid, "status", &text), label);
    pid_t id = line ? (pid_t)strtol(line + strlen(label), NULL, 10) : 0;
    free(label);
    buffer_free(&text);
    return id;
}

void proc_threads(pid_t pid, pid_list *tids) {
    int fd = proc_open(pid, "task");
    DIR *listing = fd >= 0 ? fdopendir(fd) : NULL;
    if (!listing)
        return;
    for (struct dirent *entry; (entry = readdir(listing));)
        if (entry->d_name[0] != '.')
            VEC_PUSH(tids, (pid_t)strtol(entry->d_name, NULL, 10));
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
    DIR *listing = opendir("/proc");
    for (struct dirent *entry; listing && (entry = readdir(listing));) {
        pid_t other = (pid_t)strtol(entry->d_name, NULL, 10);
        if (other > 0 && other != getpid() && other != pid)
            VEC_PUSH(&all, (struct kin){proc_status_id(other, "PPid"), other});
    }
    if (listing)
        closedir(listing);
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
