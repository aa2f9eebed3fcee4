/* What /proc says of a process or a thread. A task that has ended has nothing to say. */
#pragma once

#include "base/buffer.h"

#include <sys/types.h>

typedef VEC(pid_t) pid_list;

/* Opens /proc/PID/NAME for reading, or returns -1. */
int proc_open(pid_t pid, const char *name);
/* Replaces `text` with /proc/PID/NAME, and returns its bytes with a NUL after them. */
char *proc_read(pid_t pid, const char *name, struct buffer *text);
/* A number from /proc/PID/status, such as "Tgid"; 0 if there is none. */
pid_t proc_status_id(pid_t pid, const char *key);
/* Appends the process's threads. */
void proc_threads(pid_t pid, pid_list *tids);
/* Appends the process and its descendants, parents first, but for our own. */
void proc_family(pid_t pid, pid_list *pids);
