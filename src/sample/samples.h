/* Samples, unwound as they come and kept as a tree of code addresses. */
#pragma once

#include "model/profile.h"
#include "sample/tasks.h"
#include "symbols/frames/unwind.h"

enum {
    SAMPLES_MAX_FRAMES = 4096, /* of a stack; the outer ones are cut */
    SAMPLES_MAX_KERNEL_FRAMES = 128,
    SAMPLES_MAX_NODES = 2 << 20, /* past this, a new stack keeps only its innermost frames */
};

/* Stand-ins for stack_node.file. */
enum { FILE_KERNEL = -1, FILE_CUT = -2, FILE_UNKNOWN = -3 };

/* Parents come before their children. */
struct stack_node {
    uint64_t address; /* link-time; in a caller, within the call instruction */
    int32_t file;     /* an index into tasks.files, or a stand-in */
    uint32_t parent;  /* counting from 1; 0 for a root */
};

struct stack_hit {
    uint32_t node, thread;
    /* If the node is FILE_KERNEL, and these are known: */
    uint32_t syscall_plus_one;
    uint32_t kernel_node; /* the innermost, counting from 1 */
};

struct samples {
    struct tasks tasks;
    struct table nodes;        /* struct stack_node */
    struct table hits;         /* struct stack_hit: the number of samples */
    struct table kernel_nodes; /* struct stack_node, without a file: a tree of the kernel's own */
    struct table syscalls; /* struct stack_node, without a parent: the call made there, plus 1 */
    int64_t in_kernel;
    int64_t taken, lost, cut, guessed;
    int64_t throttles; /* how often the kernel held samples back */
    bool is_full;
    bool misses_mappings; /* not every mapping is announced, so /proc is asked about strange code */
    VEC(uint32_t) object_roles;   /* by file, as far as they were needed: see model/runtimes.h */
    VEC(struct stack_node) stack; /* the one being unwound, innermost first */
    VEC(uint32_t) last_path; /* rows of the last stack, outermost first: the next shares most */
};

struct raw_sample {
    pid_t pid, tid;
    int64_t weight; /* how many periods it stands for */
    bool is_in_kernel;
    uint32_t syscall_plus_one;     /* 0 if the method cannot tell */
    const uint64_t *kernel_frames; /* the innermost first */
    size_t kernel_frame_count;
    struct unwinder user; /* all 0 if the thread has no user state */
};

void samples_init(struct samples *s);
void samples_free(struct samples *s);
void samples_add(struct samples *s, struct raw_sample *sample);
/* Fills an empty profile with the event `cpu_ns`, and warns of lost samples and cut stacks. */
void samples_to_profile(struct samples *s, int64_t period_ns, struct profile *p);
