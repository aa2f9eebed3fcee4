/* The sampled processes, their threads, and the code that each has mapped. */
#pragma once

#include "base/alloc.h"
#include "base/intern.h"
#include "base/table.h"
#include "symbols/binary.h"

#include <sys/types.h>

/* A file, or a process's generated code. */
struct code_file {
    struct binary *binary;      /* NULL unless it is a readable file */
    const char *path, *problem; /* of a file; why it could not be read */
    pid_t generated_by;
};

struct mapping {
    uint64_t start, end;
    uint64_t bias; /* a run-time address less its link-time address */
    uint32_t file; /* an index into tasks.files */
};

/* One program in one process: an exec starts another. */
struct process {
    pid_t pid, parent_pid;
    const char *command;
    uint32_t thread_count;
    VEC(struct mapping) mappings; /* executable ones; sorted and disjoint */
};

struct thread {
    uint32_t process; /* an index into tasks.processes */
    uint32_t number;  /* from 1 in its process */
    const char *name;
};

struct tasks {
    VEC(struct code_file) files;
    VEC(struct process) processes;
    VEC(struct thread) threads;
    size_t threads_started, processes_started; /* an exec is neither */
    struct table by_tid;                       /* the thread's index, plus one */
    struct table by_identity;                  /* rows are parallel to `files` */
    struct strings strings;
};

/* An executable mapping, as the kernel tells of it. */
struct mapping_event {
    uint64_t start, end, offset;
    uint64_t inode;       /* or 0 */
    const char *build_id; /* in hex; or empty */
    const char *path;
};

void tasks_init(struct tasks *t);
void tasks_free(struct tasks *t);

/* Returns the thread's index. One that was not announced is looked up in /proc. */
uint32_t tasks_thread(struct tasks *t, pid_t pid, pid_t tid);
/* A new thread, or a new process if `pid` equals `tid`. */
void tasks_start(struct tasks *t, pid_t pid, pid_t tid, pid_t parent_pid, pid_t parent_tid);
/* The process now runs another program. `name` is the kernel's short name for it, or NULL. */
void tasks_exec(struct tasks *t, pid_t pid, const char *name);
/* With NULL, asks /proc. */
void tasks_name_thread(struct tasks *t, pid_t pid, pid_t tid, const char *name);

void tasks_map(struct tasks *t, struct process *process, const struct mapping_event *event);
/* Adds what /proc says is mapped now. */
void tasks_read_mappings(struct tasks *t, struct process *process);
/* NULL if no code is mapped there. */
const struct mapping *process_mapping(const struct process *process, uint64_t address);

static inline struct process *tasks_process_of(const struct tasks *t, uint32_t thread) {
    return &t->processes.items[t->threads.items[thread].process];
}
