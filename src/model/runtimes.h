/* The one table of what language runtimes and parallel libraries do. A row gives a role to the
 * functions that it matches; whoever acts on a role asks here, and names no symbol itself. */
#pragma once

#include "model/profile.h"

/* A function has the roles of all the rows that match it. */
enum runtime_role {
    ROLE_THREAD_LIBRARY = 1 << 0, /* starts a thread, or is the first thing that one runs */
    ROLE_SUPPORT = 1 << 1,        /* what a runtime calls for its own ends, such as the C library */
    ROLE_FILLS_MEMORY = 1 << 2,   /* a compiler may turn a whole loop into a jump to it */
    ROLE_OPENMP = 1 << 3,         /* part of an OpenMP runtime */
    ROLE_OPENS_REGION = 1 << 4,   /* starts a team of threads, and joins it */
    ROLE_CALLS_REGION = 1 << 5,   /* what it calls is the body of a region, and not of a task */
    ROLE_MAKES_TASK = 1 << 6,     /* hands a task to the runtime */
    ROLE_NEVER_WAITS = 1 << 7,    /* an entry to the OpenMP runtime whose cost is work */
    ROLE_OPENMP_BODY = 1 << 8,    /* code that a compiler outlined from a directive */
    ROLE_BODY_PART = 1 << 9,      /* carries on the body that enters it */
    ROLE_TAKES_TURNS = 1 << 10,   /* an ordered loop, where even asking for work can wait */
    ROLE_BINDS_LAZILY = 1 << 11,  /* the loader's, on the first call of a library's function */
    ROLE_MPI = 1 << 12,           /* all that runs below it is MPI's */
    ROLE_MPI_TRANSPORT = 1 << 13, /* is MPI's in an MPI program, unless the program calls it */
    ROLE_ALLOCATOR = 1 << 14,     /* makes or frees a block of the heap; its name is its symbol */
    ROLE_ALLOCATOR_PREFIX = 1 << 15, /* its name may stand before an allocator's */

    ROLE_GO_RUNTIME = 1 << 16,  /* its object is a Go program */
    ROLE_GO_RESUMES = 1 << 17,  /* its last jump leads into a goroutine */
    ROLE_GO_SAVES = 1 << 18,    /* a goroutine calls it to be resumed later */
    ROLE_GO_PARKS = 1 << 19,    /* from here on, another thread may resume the goroutine */
    ROLE_INTERPRETER = 1 << 20, /* its object runs scripts; it says how to get their names */
    ROLE_TRAMPOLINES = 1 << 21, /* calls generated stubs that only give a script function a frame */
    ROLE_SCRIPT_LIBRARY = 1 << 22, /* as a script function, it is of the standard library */
    ROLE_LAUNCHER = 1 << 23,       /* at the root of a stack, it only leads to the real work */
    ROLE_CHORE = 1 << 24,          /* it says what runs below it, if no user's code called it */
    ROLE_KERNEL_ENTRY = 1 << 25,   /* the kernel's way to any system call */
};

typedef uint32_t role_set;

static inline bool roles_never_wait(role_set roles) {
    return (roles & (ROLE_NEVER_WAITS | ROLE_TAKES_TURNS)) == ROLE_NEVER_WAITS;
}

/* Names that stand for no real function. The table gives them roles too. */
#define OPENMP_WORKERS "[OpenMP workers]"
#define OPENMP_WAITING "[OpenMP waiting]"
#define MPI_LIBRARIES "[MPI's libraries]"
#define MPI_THREADS "[MPI's threads]"

/* The events that hold what a runtime spent waiting for other threads. The description of each is
 * the name of the event that lost this cost: Ir, cpu_ns, or else the profile's first. */
#define SPIN_EVENT "spin"
#define SPIN_TIME_EVENT "spin_ns"

static inline bool event_is_spinning(const char *name) {
    return strcmp(name, SPIN_EVENT) == 0 || strcmp(name, SPIN_TIME_EVENT) == 0;
}

/* `object` is a path. It and the name may be empty. */
role_set runtime_roles(const char *name, const char *object);
/* The same, but quicker, for those of the roles that are `wanted`. */
role_set runtime_roles_among(role_set wanted, const char *name, const char *object);
/* The words of the first matching row that has `role` and any words; or NULL. */
const char *runtime_says(role_set role, const char *name, const char *object);
/* If the symbol is an allocator's, a letter for each argument: s for the size of a new block, n
 * for a count that multiplies it, b for the block to free, r for where to store the new one, and a
 * dot for any other. Otherwise NULL. */
const char *runtime_allocator_arguments(const char *symbol);
/* The roles of each of the profile's functions, by func_id. The caller frees the array. */
role_set *profile_roles(const struct profile *p);
