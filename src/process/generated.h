/* The names that one process gives the code it generates, in /tmp/perf-PID.map or in a jitdump.
 * Both the folder and the pid are the process's own, which in a container are not ours. */
#pragma once

#include "process/mapped_file.h"
#include "symbols/jit/jit_code.h"

struct generated_names {
    pid_t own_pid;
    uid_t owner;         /* of the process */
    uint64_t started_ns; /* of the process, on the real-time clock; 0 if unknown */
    int folder;          /* its /tmp; AT_FDCWD if that is ours; -1 if there is no more to read */
    struct file_identity read; /* of the map, when it was last read */
    bool is_stale;             /* there is a map, but an earlier process with this pid left it */
    int64_t next_read_ns;      /* on the monotonic clock */
    int dump;                  /* the open jitdump, or -1 */
    struct file_identity dump_read; /* of that, when it was last read */
    char *dump_problem;             /* why it could not be opened; or NULL */
    char *directory;                /* where the process began, in which one may lie; or NULL */
    struct jit_code code;
};

/* Call it while the process lives, if possible. `pid` is 0 for one that is out of our sight, and
 * `own_pid` 0 if /proc is to be asked. */
void generated_names_init(struct generated_names *names, pid_t pid, pid_t own_pid);
/* A runtime makes its jit-PID.dump known by mapping it as code. */
bool is_jitdump(const struct mapped_file *mapped);
void generated_names_add_dump(struct generated_names *names, const struct mapped_file *mapped);
/* The process has ended: reads the map for the last time, before another can take its place. */
void generated_names_conclude(struct generated_names *names);
void generated_names_free(struct generated_names *names);

/* What the map, as it is now, says of an address. Its texts last until the next call. */
struct jit_place generated_names_find(struct generated_names *names, uint64_t address);
