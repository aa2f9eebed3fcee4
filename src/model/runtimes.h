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
};

typedef uint32_t role_set;

/* `object` and `file` are paths. Any of the three may be empty. */
role_set runtime_roles(const char *name, const char *object, const char *file);
/* The roles of each of the profile's functions, by func_id. The caller frees the array. */
role_set *profile_roles(const struct profile *p);
