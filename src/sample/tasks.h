/* The sampled processes, their threads, and the code that each has mapped. */
#pragma once

#include "process/code_files.h"

struct code_mapping {
    uint64_t start, end;
    uint64_t bias; /* a run-time address less its link-time address */
    struct code_file *file;
    uint64_t inode;      /* as the kernel told of it */
    uint64_t changed_ns; /* of the file at its path, when /proc was read; or 0 */
    /* For memory that is no file's, but lies where a file's code belongs: that file and its bias,
     * until the first sample shows whether this is a copy of it. */
    struct code_file *original;
    uint64_t original_bias;
};

/* One program in one process: an exec starts another. */
struct sampled_process {
    pid_t pid, parent_pid;
    const char *command;
    uint32_t thread_count, threads_alive;
    struct code_file *generated;       /* NULL until it maps code that is in no file */
    struct code_file *executable;      /* the first file that it mapped */
    VEC(struct code_mapping) mappings; /* executable ones; sorted and disjoint */
};

struct sampled_thread {
    uint32_t process; /* an index into tasks.processes */
    uint32_t number;  /* from 1 in its process */
    const char *name;
};

struct tasks {
    struct code_files files;
    VEC(struct sampled_process) processes;
    VEC(struct sampled_thread) threads;
    size_t threads_started, processes_started; /* an exec is neither */
    struct table by_tid;                       /* the thread's index, plus one */
    struct strings strings;
};

void tasks_init(struct tasks *t);
void tasks_free(struct tasks *t);

/* Returns the thread's index. One that was not announced is looked up in /proc. */
uint32_t tasks_thread(struct tasks *t, pid_t pid, pid_t tid);
/* A new thread, or a new process if `pid` equals `tid`. */
void tasks_start(struct tasks *t, pid_t pid, pid_t tid, pid_t parent_pid, pid_t parent_tid);
/* The process now runs another program. `name` is the kernel's short name for it, or NULL. */
void tasks_exec(struct tasks *t, pid_t pid, const char *name);
void tasks_end_thread(struct tasks *t, pid_t tid);
/* Sampling is over, so later names are of no use. */
void tasks_end_all(struct tasks *t);
/* With NULL, asks /proc. */
void tasks_name_thread(struct tasks *t, pid_t pid, pid_t tid, const char *name);

static inline struct sampled_process *tasks_process_of(const struct tasks *t, uint32_t thread) {
    return &t->processes.items[t->threads.items[thread].process];
}
