/* The program's system calls. Most go straight to the kernel; syscalls.c lists those that do not.
 */
#pragma once

#include "engine/runtime/thread.h"
#include "protocol/newer_linux.h"

#include <linux/sched.h>

/* Besides a result or SYSCALL_INTERRUPTED (it has not happened, and is to start again), a handler
 * may return this: it has set the registers itself. */
enum { SYSCALL_NO_RESULT = -513 };

/* The thread has just counted the syscall instruction at `pc`. */
void syscalls_handle(struct thread *t, uint64_t pc, syscall_handler *carry_out);
/* The handler of all of them. */
long syscalls_carry_out(struct thread *t);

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
long sys_brk(struct thread *t);

/* filters.c */
long sys_seccomp(struct thread *t); /* also PR_SET_SECCOMP */
/* Ends the process unless strict mode allows this call. */
void filters_enforce_strict_mode(struct thread *t, uint32_t number);
/* Before the engine answers a call by itself: shows it to the program's filters, with one argument
 * so changed that the kernel refuses it. Any result but -EINVAL is the call's. */
long filters_consult(struct thread *t, int argument, uint64_t invalid);

/* settings.c */
enum { PRCTL_SET_MDWE = 65, PRCTL_GET_MDWE = 66, RULE_REFUSES_GAIN = 1, RULE_NOT_INHERITED = 2 };
long sys_write_execute_rule(struct thread *t); /* those two */
long sys_prlimit(struct thread *t);            /* also getrlimit and setrlimit */
long sys_mlockall(struct thread *t);
long sys_munlockall(struct thread *t);
/* Locks new memory of the program's if it has asked for that. False if it is over the limit. */
bool settings_lock_new(uint64_t start, uint64_t end);
/* Why the engine could not start in this process after an exec, or NULL. */
const char *settings_obstacle(void);
/* For a program that goes on natively: gives the kernel those that are not limits, for good. */
void settings_hand_over(const struct thread *t);

/* tracing.c */
long sys_ptrace(struct thread *t);
/* Whether the thread is to leave the engine before its next instruction. */
bool tracing_is_due(const struct thread *t);
/* Returns only if something else must come first. */
void tracing_leave_engine(struct thread *t);

/* process.c */
long sys_clone(struct thread *t); /* also clone3, fork and vfork */
long sys_exit(struct thread *t);
long sys_exit_group(struct thread *t);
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
/* At the start: the program's file is open. */
void identity_start(int fd);
long sys_readlink(struct thread *t); /* also readlinkat */
enum { STAND_IN_SIZE = PROTOCOL_PATH_MAX };
/* If the path at this address is a /proc/PID/exe that leads to the engine, however it is spelled,
 * gives a path that leads to that process's program instead. */
bool identity_redirect(int folder, uint64_t path_address, char stand_in[STAND_IN_SIZE]);
