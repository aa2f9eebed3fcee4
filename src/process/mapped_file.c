#include "process/mapped_file.h"

#include "base/io/descriptors.h"
#include "base/text.h"
#include "process/proc.h"
#include "symbols/binary.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdarg.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define DELETED " (deleted)"

struct file_search {
    const struct mapped_file *wanted;
    struct mapping_list mappings;        /* of the process; read only if the usual ways fail */
    const struct memory_mapping *living; /* in those: the mapping, if it is still there */
    int found, refusal;                  /* a descriptor, or -1; an errno, or 0 */
    bool has_met_another;
};

/* On Btrfs and overlayfs, stat() gives other numbers than the kernel does for a mapping. */
static bool is_mapped_as(int fd, const struct memory_mapping *wanted) {
    void *page = mmap(NULL, 1, PROT_READ, MAP_PRIVATE, fd, 0);
    if (page == MAP_FAILED)
        return false;
    struct mapping_list own = {0};
    mappings_read(&own, getpid());
    const struct memory_mapping *m = mappings_find(&own, (uintptr_t)page);
    bool is_same = m && m->device == wanted->device && m->inode == wanted->inode;
    mappings_free(&own);
    munmap(page, 1);
    return is_same;
}

static bool has_build_id(int fd, const char *build_id) {
    struct error ignored;
    struct binary *b = binary_open_fd(fcntl(fd, F_DUPFD_CLOEXEC, 0), "", &ignored);
    bool has = b && strcmp(binary_info(b)->build_id, build_id) == 0;
    binary_close(b);
    return has;
}

static bool is_wanted(const struct file_search *s, int fd) {
    const struct mapped_file *wanted = s->wanted;
    if (wanted->build_id)
        return has_build_id(fd, wanted->build_id);
    struct stat status;
    if (fstat(fd, &status) != 0)
        return false;
    struct file_identity is = file_identity_from(&status);
    /* Once a file is no longer mapped, it can be rewritten, or its number go to another. */
    if (wanted->mapped_ns && is.changed_ns > wanted->mapped_ns && !s->living)
        return false;
    return (is.device == wanted->mapping.device && is.inode == wanted->mapping.inode) ||
           (wanted->fd < 0 && is_mapped_as(fd, &wanted->mapping));
}

/* Returns whether the search is over. */
static PRINTF_LIKE(2, 3) bool try_path(struct file_search *s, const char *format, ...) {
    char path[PATH_MAX + 64];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(path, sizeof path, format, arguments);
    va_end(arguments);
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode)) /* opening a device can act on it */
        return false;
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0) {
        s->refusal = errno;
    } else if (is_wanted(s, fd)) {
        s->found = fd;
    } else {
        s->has_met_another = true;
        close(fd);
    }
    return s->found >= 0;
}

static bool try_name(struct file_search *s, pid_t thread, const char *path) {
    pid_t parent = s->wanted->parent_pid;
    return try_path(s, "%s", path) || (thread && try_path(s, "/proc/%d/root%s", thread, path)) ||
           (parent && try_path(s, "/proc/%d/root%s", proc_living_thread(parent), path));
}

/* Tries a link in the thread's /proc folder, if it reads as `path`. */
static bool try_link(struct file_search *s, pid_t thread, const char *name, const char *path) {
    char link[64], target[PATH_MAX + sizeof DELETED] = {0};
    snprintf(link, sizeof link, "/proc/%d/%s", thread, name);
    return readlink(link, target, sizeof target - 1) > 0 && strcmp(target, path) == 0 &&
           try_path(s, "%s", link);
}

static bool try_descriptors(struct file_search *s, pid_t thread, const char *path) {
    pid_list fds = {0};
    proc_list_numbers(thread, "fd", &fds);
    for (size_t i = 0; i < fds.count && s->found < 0; i++) {
        char name[32];
        snprintf(name, sizeof name, "fd/%d", fds.items[i]);
        try_link(s, thread, name, path);
    }
    VEC_FREE(&fds);
    return s->found >= 0;
}

/* The list of mappings follows a file when it is renamed. Only root may open `map_files`. */
static bool try_living_mapping(struct file_search *s, pid_t thread) {
    const struct memory_mapping *wanted = &s->wanted->mapping;
    mappings_read(&s->mappings, thread);
    const struct memory_mapping *m = mappings_find(&s->mappings, wanted->start);
    if (!m || !m->inode || (!s->wanted->build_id && m->inode != wanted->inode))
        return false;
    s->living = m;
    return try_link(s, thread, "exe", m->path) ||
           try_path(s, "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, thread, m->start, m->end) ||
           try_name(s, thread, m->path) || try_descriptors(s, thread, m->path);
}

static void explain(const struct file_search *s, struct error *err) {
    const char *path = s->living ? s->living->path : s->wanted->mapping.path;
    if (s->refusal == EMFILE)
        error_set_cause(err, "ulimit -n allows only %" PRIu64 " open files", descriptor_limit());
    else if (text_ends_with(path, DELETED))
        error_set_cause(err, "it was deleted, and this user may not open it through /proc");
    else if (s->refusal)
        error_set_cause(err, "%s", strerror(s->refusal));
    else if (s->has_met_another)
        error_set_cause(err, "the file now at that path is not the one that ran");
    else
        error_set_cause(err, "there is no longer a file at that path that arcprof can reach");
}

int mapped_file_open(const struct mapped_file *file, struct error *err) {
    struct file_search s = {.wanted = file, .found = -1};
    pid_t thread = file->pid ? proc_living_thread(file->pid) : 0;
    bool is_found = (thread && file->fd >= 0 && try_path(&s, "/proc/%d/fd/%d", thread, file->fd)) ||
                    try_name(&s, thread, file->mapping.path) ||
                    (thread && try_living_mapping(&s, thread));
    if (!is_found)
        explain(&s, err);
    mappings_free(&s.mappings);
    return s.found;
}

char *mapped_file_name(const struct mapped_file *file) {
    const char *path = file->mapping.path;
    size_t length = strlen(path) - (text_ends_with(path, DELETED) ? strlen(DELETED) : 0);
    return xasprintf("%.*s", (int)length, path);
}
