/* Seccomp. A filter that the program sets is about its own system calls: the engine's pass it, and
 * it hears of those of the program's that the engine answers by itself. */
#include "engine/linux/syscalls.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>

#define LOAD(offset) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offset)
#define HIGH_HALF(argument) (offsetof(struct seccomp_data, args[argument]) + 4)

/* Goes in front of each filter; see OWN_CALL_MARK. */
static const struct sock_filter preamble[] = {
    LOAD(offsetof(struct seccomp_data, nr)),
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_mmap, 0, 2),
    LOAD(HIGH_HALF(4)),
    BPF_STMT(BPF_JMP | BPF_JA, 1),
    LOAD(HIGH_HALF(5)),
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, OWN_CALL_HALF, 0, 1),
    BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    BPF_STMT(BPF_LD | BPF_IMM, 0),
};

static long add_filter(struct thread *t) {
    struct syscall call = syscall_of(t);
    struct sock_fprog given;
    if (!guest_read(&given, call.arguments[2], sizeof given) || !given.len ||
        given.len + COUNT_OF(preamble) > BPF_MAXINSNS)
        return syscall_run(t, &call);
    size_t size = given.len * sizeof *preamble;
    struct sock_filter *whole = heap_alloc(sizeof preamble + size);
    memcpy(whole, preamble, sizeof preamble);
    struct sock_fprog program = {(uint16_t)(given.len + COUNT_OF(preamble)), whole};
    if (guest_read(whole + COUNT_OF(preamble), (uint64_t)given.filter, size))
        call.arguments[2] = (uint64_t)&program;
    long result = syscall_run(t, &call);
    t->settings->has_filter |= !is_error(result);
    heap_free(whole, sizeof preamble + size);
    return result;
}

long sys_seccomp(struct thread *t) {
    struct syscall call = syscall_of(t);
    bool is_prctl = call.number == SYS_prctl;
    uint64_t mode = is_prctl ? call.arguments[1] : (uint32_t)call.arguments[0];
    if (mode == (is_prctl ? SECCOMP_MODE_FILTER : SECCOMP_SET_MODE_FILTER))
        return add_filter(t);
    bool is_strict =
        is_prctl ? mode == SECCOMP_MODE_STRICT
                 : mode == SECCOMP_SET_MODE_STRICT && !call.arguments[1] && !call.arguments[2];
    if (!is_strict || SYS(prctl, PR_GET_SECCOMP) != 0) /* the kernel refuses it under a filter */
        return syscall_run(t, &call);
    t->is_strict = true;
    return 0;
}

void filters_enforce_strict_mode(struct thread *t, uint32_t number) {
    if (number == SYS_read || number == SYS_write || number == SYS_exit ||
        number == SYS_rt_sigreturn)
        return;
    process_end(t, 0, SIGKILL);
    SYS(kill, t->pid, SIGKILL);
    SYS(exit_group, 128 + SIGKILL); /* a container's first process survives that */
}

long filters_consult(struct thread *t, int argument, uint64_t invalid) {
    if (!t->settings->has_filter)
        return -EINVAL;
    struct syscall call = syscall_of(t);
    call.arguments[argument] = invalid;
    return syscall_run(t, &call);
}
