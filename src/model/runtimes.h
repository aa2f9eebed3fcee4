/* The one table of what language runtimes and parallel libraries do. A row gives a role to the
 * functions that it matches; whoever acts on a role asks here, and names no symbol itself. */
#pragma once

#include "model/profile.h"

/* A function has the roles of all the rows that match it. */
enum runtime_role {
    ROLE_THREAD_LIBRARY = 1 << 0, /* starts a thread, or is the first thing that one runs */
    ROLE_OPENMP = 1 << 1,         /* part of an OpenMP runtime */
    ROLE_OPENMP_BODY = 1 << 2,    /* code that a compiler outlined from a directive */
    ROLE_MPI = 1 << 3,            /* all that runs below it is MPI's */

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

/* `object` and `file` are paths. Any of the three may be empty. */
role_set runtime_roles(const char *name, const char *object, const char *file);
/* The words of the first matching row that has `role` and any words; or NULL. */
const char *runtime_says(role_set role, const char *name, const char *object);
/* The roles of each of the profile's functions, by func_id. The caller frees the array. */
role_set *profile_roles(const struct profile *p);
