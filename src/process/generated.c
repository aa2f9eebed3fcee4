#include "process/generated.h"

#include "base/descriptors.h"
#include "process/clock.h"
#include "process/proc.h"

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
    *names = (struct generated_names){.folder = -1};
    if (!pid)
        return;
    names->own_pid = own_pid ? own_pid : proc_own_pid(pid);
    names->owner = (uid_t)proc_status_id(pid, "Uid");
    names->started_ns = proc_start_time(pid);
    names->folder = open_folder(proc_living_thread(pid));
}

/* Anyone can write to /tmp, so a stranger's map is not taken. */
static bool is_its_map(struct generated_names *names, const struct stat *status) {
    if (!S_ISREG(status->st_mode) ||
        (status->st_uid != geteuid() && status->st_uid != names->owner && geteuid() != 0))
        return false;
    names->is_stale = file_is_settled(file_identity_from(status), names->started_ns);
    return !names->is_stale;
}

static void read_again(struct generated_names *names) {
    char path[48];
    snprintf(path, sizeof path, "%sperf-%d.map", names->folder == AT_FDCWD ? "/tmp/" : "",
             names->own_pid);
    struct stat status;
    if (names->folder == -1 || fstatat(names->folder, path, &status, 0) != 0 ||
        !is_its_map(names, &status))
        return;
    struct file_identity now = file_identity_from(&status);
    if (memcmp(&now, &names->read, sizeof now) == 0)
        return;
    names->read = now;
    int fd = openat(names->folder, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return;
    int64_t start_ns = monotonic_ns();
    jit_code_free(&names->code);
    jit_code_read(&names->code, fd, -1);
    close(fd);
    names->next_read_ns = start_ns + REST_BETWEEN_READS * (monotonic_ns() - start_ns);
}

static void close_folder(struct generated_names *names) {
    if (names->folder >= 0)
        close(names->folder);
    names->folder = -1;
}

void generated_names_conclude(struct generated_names *names) {
    read_again(names);
    close_folder(names);
}

void generated_names_free(struct generated_names *names) {
    close_folder(names);
    jit_code_free(&names->code);
}

struct jit_place generated_names_find(struct generated_names *names, uint64_t address) {
    /* A process that runs on adds to its map all the time, so it is read only for what is new. */
    if (!jit_code_find(&names->code, address).name && monotonic_ns() >= names->next_read_ns)
        read_again(names);
    return jit_code_find(&names->code, address);
}
