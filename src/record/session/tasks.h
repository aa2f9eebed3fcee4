/* What the recorder does to, and keeps for, the kernel's processes and threads of a run. */
#pragma once

#include "record/session/process.h"

/* A program's file, held open while it runs: the engine's /proc/PID/exe leads here. */
struct executable {
    int fd;
    unsigned users;
};

/* NULL on failure, which the other two accept. */
struct executable *executable_open(const struct mapped_file *mapped);
struct executable *executable_share(struct executable *executable);
void executable_release(struct executable *executable);

/* The latest image of the thread that `asker` knows as `tid`, or NULL. */
struct process *tasks_find_image(const struct recorder *r, const struct process *asker, pid_t tid);
/* Has the threads look at the process's block: those that run at once, and those that wait in a
 * system call when it returns, unless `interrupts`. */
void tasks_get_attention(const struct recorder *r, const struct process *p, bool interrupts);
/* Asks an image to go on natively. Returns whether it is worth waiting for that. */
bool tasks_ask_to_leave(const struct recorder *r, struct process *p);
