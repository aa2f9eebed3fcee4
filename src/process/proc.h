/* What /proc says of a process or a thread. A task that has ended has nothing to say. */
#pragma once

#include "base/buffer.h"

#include <sys/types.h>

typedef VEC(pid_t) pid_list;

/* False without /proc, or in a pid namespace that kept the outer one's, where our pids are those of
 * strangers. Nothing is then read from it. */
bool proc_is_ours(void);
/* Opens /proc/PID/NAME for reading, or returns -1. */
int proc_open(pid_t pid, const char *name);
/* Replaces `text` with /proc/PID/NAME, and returns its bytes with a NUL after them. */
char *proc_read(pid_t pid, const char *name, struct buffer *text);
/* A number from /proc/PID/status, such as "Tgid"; 0 if there is none. */
pid_t proc_status_id(pid_t pid, const char *key);
bool proc_catches_signal(pid_t pid, int signal_number);
/* Appends the numbers that name the entries of /proc/PID/FOLDER, "task" or "fd"; with `pid` 0,
 * those of /proc itself. */
void proc_list_numbers(pid_t pid, const char *folder, pid_list *numbers);
/* Appends the process and its descendants, parents first, but for our own. */
void proc_family(pid_t pid, pid_list *pids);

/* Whether all its threads have ended, even if its parent has yet to ask. */
bool proc_has_ended(pid_t pid);
/* A main thread that has left before the others shows no mappings, files or root. This is `pid`, or
 * then another of its threads. */
pid_t proc_living_thread(pid_t pid);
/* The pid by which a process knows itself, in its own pid namespace. */
pid_t proc_own_pid(pid_t pid);
/* When it started, on the real-time clock, in nanoseconds; 0 if unknown. */
uint64_t proc_start_time(pid_t pid);
/* Its letter in ps, such as R, S, T or Z; 0 if unknown. */
char proc_state(pid_t pid);
/* How a process ended whose parent has yet to ask, as wait() would say. */
bool proc_wait_status(pid_t pid, int *wait_status);

/* What a process has used of memory so far. All 0 if it has ended. */
struct memory_use {
    int64_t peak_bytes, page_faults, major_faults;
};

struct memory_use proc_memory_use(pid_t pid);

struct task_name {
    char text[32];
};

/* A thread's name; empty if it has ended. */
struct task_name proc_name(pid_t tid);
