/* refuse NAME[,NAME...] PROGRAM...: runs a program with these system calls refused, as by a
 * container's seccomp profile or another kernel. It fails if a name is not in its table. */
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define CALL(name, error)                                                                          \
    { #name, SYS_##name, error }

static const struct {
    const char *name;
    unsigned number, error;
} calls[] = {CALL(perf_event_open, EPERM), CALL(ptrace, EPERM),
             CALL(pidfd_open, ENOSYS),     CALL(memfd_create, ENOSYS),
             CALL(fallocate, EOPNOTSUPP),  CALL(sendfile, EINVAL),
             CALL(socket, EACCES),         CALL(flock, ENOLCK),
             CALL(sched_setattr, EPERM),   CALL(remap_file_pages, ENOSYS),
             CALL(signalfd4, ENOSYS),      CALL(set_robust_list, ENOSYS),
             CALL(timer_create, EPERM),    CALL(clone3, ENOSYS),
             CALL(madvise, EINVAL),        CALL(process_vm_readv, EPERM),
             CALL(pidfd_getfd, EPERM),     CALL(personality, EPERM),
             CALL(unshare, EPERM)};
enum { CALLS = sizeof calls / sizeof *calls, FAILED = 99 };

int main(int argc, char **argv) {
    struct sock_filter filter[2 * CALLS + 2] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr))};
    unsigned short count = 1;
    if (argc < 3)
        return FAILED;
    for (char *name = strtok(argv[1], ","); name; name = strtok(NULL, ",")) {
        size_t i = 0;
        while (i < CALLS && strcmp(name, calls[i].name) != 0)
            i++;
        if (i == CALLS || count > 2 * CALLS)
            return FAILED;
        filter[count++] = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ, calls[i].number, 0, 1);
        filter[count++] = (struct sock_filter)BPF_STMT(BPF_RET, SECCOMP_RET_ERRNO | calls[i].error);
    }
    filter[count++] = (struct sock_filter)BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW);
    if (prctl(PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L) == 0 &&
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){count, filter}) == 0)
        execv(argv[2], argv + 2);
    return FAILED;
}
