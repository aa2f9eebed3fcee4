#include "record/launch/detach.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static bool is_kept(const descriptor_list *kept, int fd) {
    for (size_t i = 0; i < kept->count; i++)
        if (kept->items[i] == fd)
            return true;
    return fd == STDERR_FILENO;
}

/* A pipe that the recorder held open would never end for the program's reader. */
static void drop_descriptors(const descriptor_list *kept) {
    DIR *folder = opendir("/proc/self/fd");
    for (struct dirent *entry; folder && (entry = readdir(folder));) {
        int fd = (int)strtol(entry->d_name, NULL, 10);
        if (entry->d_name[0] != '.' && fd != dirfd(folder) && !is_kept(kept, fd))
            close(fd);
    }
    if (folder)
        closedir(folder);
    int filler;
    while ((filler = open("/dev/null", O_RDWR)) >= 0 && filler <= STDERR_FILENO) {
    }
    close(filler);
}

/* Whatever ends the program, such as a signal to its whole job, the recorder must outlive it. */
static void become_recorder(const descriptor_list *kept) {
    static const int ignored[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGTERM, SIGPIPE,
                                  SIGUSR1, SIGUSR2, SIGXFSZ, SIGXCPU, SIGTTOU};
    static const int lifted[] = {RLIMIT_NOFILE, RLIMIT_AS, RLIMIT_DATA, RLIMIT_CPU};
    setsid();
    prctl(PR_SET_NAME, "arcprof-record");
    for (size_t i = 0; i < COUNT_OF(ignored); i++)
        signal(ignored[i], SIG_IGN);
    for (size_t i = 0; i < COUNT_OF(lifted); i++) {
        struct rlimit limit;
        getrlimit(lifted[i], &limit);
        limit.rlim_cur = limit.rlim_max;
        setrlimit(lifted[i], &limit);
    }
    drop_descriptors(kept);
}

/* It forks twice, and the child between them ends without a signal. */
bool detach(const descriptor_list *kept) {
    int adopts_orphans = 0;
    prctl(PR_GET_CHILD_SUBREAPER, &adopts_orphans);
    prctl(PR_SET_CHILD_SUBREAPER, 0L);
    /* A container's first process adopts every orphan, so there the child stays as a parent. A
     * plain wait() does not see a child that has no exit signal. */
    bool is_init = getpid() == 1;
    pid_t child = (pid_t)syscall(SYS_clone, 0L, 0L, 0L, 0L, 0L);
    if (child < 0 && errno == EINVAL) /* qemu-user makes no such child */
        child = fork();
    if (child == 0) {
        pid_t grandchild = fork();
        if (grandchild == 0) {
            become_recorder(kept);
            return true;
        }
        if (is_init && grandchild > 0) {
            become_recorder(&(descriptor_list){0});
            close(STDERR_FILENO);
            waitpid(grandchild, NULL, 0);
        }
        _exit(0);
    }
    while (child > 0 && !is_init && waitpid(child, NULL, __WALL) < 0 && errno == EINTR) {
    }
    prctl(PR_SET_CHILD_SUBREAPER, (long)adopts_orphans);
    return false;
}
