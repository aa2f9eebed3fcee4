#include "process/generated.h"

#include "base/io/descriptors.h"
#include "base/text.h"
#include "process/clock.h"
#include "process/proc.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { REST_BETWEEN_READS = 10 }; /* times as long as the last one took */

/* A descriptor keeps a container's /tmp within reach after its last process has gone. */
static int open_folder(pid_t thread) {
    char path[48];
    snprintf(path, sizeof path, "/proc/%d/root/tmp", thread);
    struct stat theirs, ours;
    if (!proc_is_ours() || stat(path, &theirs) != 0 ||
        (stat("/tmp", &ours) == 0 && ours.st_dev == theirs.st_dev && ours.st_ino == theirs.st_ino))
        return AT_FDCWD;
    return descriptor_keep(open(path, O_PATH | O_DIRECTORY | O_CLOEXEC));
}

void generated_names_init(struct generated_names *names, pid_t pid, pid_t own_pid) {
    *names = (struct generated_names){.folder = -1, .dump = -1};
    if (!pid)
        return;
    names->own_pid = own_pid ? own_pid : proc_own_pid(pid);
    names->owner = (uid_t)proc_status_id(pid, "Uid");
    names->started_ns = proc_start_time(pid);
    pid_t thread = proc_living_thread(pid);
    names->folder = open_folder(thread);
    char link[48];
    snprintf(link, sizeof link, "/proc/%d/cwd", thread);
    names->directory = names->folder == AT_FDCWD && proc_is_ours() ? realpath(link, NULL) : NULL;
}

/* Anyone can write to /tmp, so a stranger's map is not taken. */
static bool is_its_users(const struct generated_names *names, const struct stat *status) {
    return S_ISREG(status->st_mode) &&
           (status->st_uid == geteuid() || status->st_uid == names->owner || geteuid() == 0);
}

static bool is_its_map(struct generated_names *names, const struct stat *status) {
    if (!is_its_users(names, status))
        return false;
    names->is_stale = file_is_settled(file_identity_from(status), names->started_ns);
    return !names->is_stale;
}

bool is_jitdump(const struct mapped_file *mapped) {
    char *path = mapped_file_name(mapped);
    bool is = text_matches_wildcard("jit-*.dump", text_base_name(path));
    free(path);
    return is;
}

void generated_names_add_dump(struct generated_names *names, const struct mapped_file *mapped) {
    if (names->dump >= 0)
        return;
    struct mapped_file growing = *mapped;
    growing.mapped_ns = 0; /* it is meant to change */
    struct error err;
    int fd = mapped_file_open(&growing, &err);
    names->dump = descriptor_keep(fd);
    free(names->dump_problem);
    names->dump_problem = names->dump >= 0 ? NULL : xstrdup(fd < 0 ? err.cause : strerror(EMFILE));
}

/* Returns whether the file is not as it was. */
static bool note_change(struct file_identity *known, const struct stat *status) {
    struct file_identity now = file_identity_from(status), before = *known;
    *known = now;
    return memcmp(&now, &before, sizeof now) != 0;
}

/* A runtime that does not map its jitdump leaves it in the working folder or in /tmp. */
static void seek_dump(struct generated_names *names) {
    const char *const folders[] = {names->directory, names->folder == AT_FDCWD ? "/tmp" : "."};
    for (size_t i = 0; i < COUNT_OF(folders) && names->dump < 0 && names->folder != -1; i++) {
        if (!folders[i])
            continue;
        char *path = xasprintf("%s/jit-%d.dump", folders[i], names->own_pid);
        struct stat status;
        if (fstatat(names->folder, path, &status, 0) == 0 && is_its_users(names, &status) &&
            !file_is_settled(file_identity_from(&status), names->started_ns))
            names->dump =
                descriptor_keep(openat(names->folder, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK));
        free(path);
    }
}

static void read_again(struct generated_names *names) {
    seek_dump(names);
    char path[48];
    snprintf(path, sizeof path, "%sperf-%d.map", names->folder == AT_FDCWD ? "/tmp/" : "",
             names->own_pid);
    struct stat status;
    bool has_map = names->folder != -1 && fstatat(names->folder, path, &status, 0) == 0 &&
                   is_its_map(names, &status);
    bool has_changed = has_map && note_change(&names->read, &status);
    has_changed |= names->dump >= 0 && fstat(names->dump, &status) == 0 &&
                   note_change(&names->dump_read, &status);
    if (!has_changed)
        return;
    int fd = has_map ? openat(names->folder, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
    if (fd < 0 && names->dump < 0)
        return;
    int64_t start_ns = monotonic_ns();
    jit_code_free(&names->code);
    jit_code_read(&names->code, fd, names->dump);
    if (fd >= 0)
        close(fd);
    names->next_read_ns = start_ns + REST_BETWEEN_READS * (monotonic_ns() - start_ns);
}

static void close_files(struct generated_names *names) {
    if (names->folder >= 0)
        close(names->folder);
    if (names->dump >= 0)
        close(names->dump);
    names->folder = names->dump = -1;
}

void generated_names_conclude(struct generated_names *names) {
    read_again(names);
    close_files(names);
}

void generated_names_free(struct generated_names *names) {
    close_files(names);
    free(names->dump_problem);
    free(names->directory);
    jit_code_free(&names->code);
}

struct jit_place generated_names_find(struct generated_names *names, uint64_t address) {
    /* A process that runs on adds to its map all the time, so it is read only for what is new. */
    if (!jit_code_find(&names->code, address).name && monotonic_ns() >= names->next_read_ns)
        read_again(names);
    return jit_code_find(&names->code, address);
}
