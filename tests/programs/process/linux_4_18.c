/* linux_4_18 PROGRAM...: runs a program with the system calls and flags that came after Linux 4.18
 * failing as they do there. */
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { FIRST_NEWER_CALL = 335 }; /* on x86-64; other CPUs have none from here up to 424 */

/* The values of one argument that the kernel did not know. */
static const struct {
    unsigned number, argument, first, last;
    int error;
} newer[] = {
    {SYS_madvise, 2, 20, 0xffff, EINVAL},           /* MADV_COLD */
    {SYS_prctl, 0, 54, 0xffff, EINVAL},             /* PR_PAC_RESET_KEYS */
    {SYS_mremap, 3, 4, 0xffff, EINVAL},             /* MREMAP_DONTUNMAP */
    {SYS_memfd_create, 1, 8, 0xffff, EINVAL},       /* MFD_NOEXEC_SEAL */
    {SYS_waitid, 0, 3, 0xffff, EINVAL},             /* P_PIDFD */
    {SYS_membarrier, 0, 128, 0xffff, EINVAL},       /* MEMBARRIER_CMD_PRIVATE_EXPEDITED_RSEQ */
    {SYS_getrandom, 2, 4, 0xffff, EINVAL},          /* GRND_INSECURE */
    {SYS_ptrace, 0, 0x420e, 0xffff, EIO},           /* PTRACE_GET_SYSCALL_INFO */
    {SYS_seccomp, 0, 3, 0xffff, EINVAL},            /* SECCOMP_GET_NOTIF_SIZES */
    {SYS_ioctl, 1, 0xc0686611, 0xc0686611, ENOTTY}, /* PROCMAP_QUERY */
};
enum { NEWER = sizeof newer / sizeof *newer };

#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define FAIL(error) BPF_STMT(BPF_RET, SECCOMP_RET_ERRNO | (error))

int main(int argc, char **argv) {
    struct sock_filter filter[6 * NEWER + 4] = {
        LOAD(nr), BPF_JUMP(BPF_JMP | BPF_JGE, FIRST_NEWER_CALL, 0, 1), FAIL(ENOSYS)};
    unsigned short count = 3;
    for (size_t i = 0; i < NEWER; i++) {
        struct sock_filter rule[] = {LOAD(nr),
                                     BPF_JUMP(BPF_JMP | BPF_JEQ, newer[i].number, 0, 4),
                                     LOAD(args[newer[i].argument]),
                                     BPF_JUMP(BPF_JMP | BPF_JGE, newer[i].first, 0, 2),
                                     BPF_JUMP(BPF_JMP | BPF_JGT, newer[i].last, 1, 0),
                                     FAIL(newer[i].error)};
        for (size_t step = 0; step < sizeof rule / sizeof *rule; step++)
            filter[count++] = rule[step];
    }
    filter[count++] = (struct sock_filter)BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW);
    if (argc > 1 && prctl(PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L) == 0 &&
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){count, filter}) == 0 &&
        syscall(SYS_madvise, 0, 0, 20) < 0)
        execv(argv[1], argv + 1);
    return 99;
}
