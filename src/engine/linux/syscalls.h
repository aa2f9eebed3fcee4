/* The program's system calls. Most go straight to the kernel; syscalls.c lists those that do not.
 */
#pragma once

#include "engine/runtime/thread.h"

#include <linux/sched.h>

/* Besides a result or SYSCALL_INTERRUPTED (it has not happened, and is to start again), a handler
 * may return this: it has set the registers itself. */
enum { SYSCALL_NO_RESULT = -513 };

/* The thread has just counted the syscall instruction at `pc`. */
void syscalls_handle(struct thread *t, uint64_t pc);

static inline uint64_t syscall_argument(const struct thread *t, int index) {
    return arch_syscall_argument(&t->registers, index);
}

struct syscall {
    long number;
    uint64_t arguments[6];
};

struct syscall syscall_of(const struct thread *t);
/* Lets go of the engine's lock while the kernel works. */
long syscall_run(struct thread *t, const struct syscall *call);
long syscall_run_locked(struct thread *t, const struct syscall *call);
/* Runs the thread's system call as it is. */
long syscall_pass_on(struct thread *t);

/* memory.c */
long sys_mmap(struct thread *t);
long sys_munmap(struct thread *t);
long sys_mprotect(struct thread *t);
long sys_mremap(struct thread *t);
long sys_shmat(struct thread *t);
long sys_shmdt(struct thread *t);
long sys_mlockall(struct thread *t);

/* process.c */
long sys_clone(struct thread *t); /* also clone3, fork and vfork */
long sys_exit(struct thread *t);
long sys_exit_group(struct thread *t);
long sys_ptrace(struct thread *t);
/* Before the address space goes: a child made by vfork needs the engine until it has called exec.
 */
void process_wait_for_borrowers(struct thread *t);
/* Finishes the profile. The caller must then end the process, without the engine's help. */
void process_end(struct thread *t, int status, int signal);

/* exec.c */
long sys_execve(struct thread *t); /* also execveat */
/* At the very start: if the program is a script, starts the engine again on its interpreter. */
void exec_interpreter_if_script(int fd, int session_fd, uint64_t block, uint64_t argv,
                                uint64_t envp);

/* identity.c */
long sys_readlink(struct thread *t); /* also readlinkat */
/* Whether the path at this address is /proc/self/exe, however spelled. */
bool is_own_executable_link(uint64_t path_address);
