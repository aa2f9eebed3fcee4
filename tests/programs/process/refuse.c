/* refuse NAME[,NAME...] PROGRAM...: runs a program with these system calls refused, as by a
 * container's seccomp profile or another kernel. */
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
} calls[] = {
    CALL(perf_event_open, EPERM),   CALL(ptrace, EPERM),         CALL(pidfd_open, ENOSYS),
    CALL(memfd_create, ENOSYS),     CALL(fallocate, EOPNOTSUPP), CALL(sendfile, EINVAL),
    CALL(socket, EACCES),           CALL(flock, ENOLCK),         CALL(sched_setattr, EPERM),
    CALL(remap_file_pages, ENOSYS), CALL(signalfd4, ENOSYS),     CALL(set_robust_list, ENOSYS),
    CALL(timer_create, EPERM),      CALL(clone3, ENOSYS),        CALL(madvise, EINVAL)};
enum { CALLS = sizeof calls / sizeof *calls };

int main(int argc, char **argv) {
    struct sock_filter filter[2 * CALLS + 2] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr))};
    unsigned short count = 1;
    for (size_t i = 0; argc > 2 && i < CALLS; i++) {
        if (!strstr(argv[1], calls[i].name))
            continue;
        filter[count++] = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ, calls[i].number, 0, 1);
        filter[count++] = (struct sock_filter)BPF_STMT(BPF_RET, SECCOMP_RET_ERRNO | calls[i].error);
    }
    filter[count++] = (struct sock_filter)BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW);
    if (count > 2 && prctl(PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L) == 0 &&
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){count, filter}) == 0)
        execv(argv[2], argv + 2);
    return 99;
}
