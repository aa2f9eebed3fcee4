/* Samples, unwound as they come and kept as a tree of code addresses. */
#pragma once

#include "model/profile.h"
#include "sample/tasks.h"
#include "symbols/unwind.h"

enum {
    SAMPLES_MAX_FRAMES = 4096,   /* of a stack; the outer ones are cut */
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
};

struct samples {
    struct tasks tasks;
    struct table nodes; /* struct stack_node */
    struct table hits;  /* struct stack_hit: the number of samples */
    int64_t taken, lost, cut, guessed;
    int64_t throttles; /* how often the kernel held samples back */
    bool is_full;
    bool misses_mappings; /* not every mapping is announced, so /proc is asked about strange code */
    VEC(struct stack_node) stack; /* the one being unwound, innermost first */
    VEC(uint32_t) last_path; /* rows of the last stack, outermost first: the next shares most */
};

struct raw_sample {
    pid_t pid, tid;
    int64_t weight; /* how many periods it stands for */
    bool is_in_kernel;
    struct unwinder user; /* all 0 if the thread has no user state */
};

void samples_init(struct samples *s);
void samples_free(struct samples *s);
void samples_add(struct samples *s, struct raw_sample *sample);
/* Fills an empty profile with the event `cpu_ns`, and warns of lost samples and cut stacks. */
void samples_to_profile(struct samples *s, int64_t period_ns, struct profile *p);
