/* What NEW spent in MPI, by the line that called it. */
#pragma once

#include "views/view.h"

struct mpi_call {
    uint32_t function, callee;
    struct source_line at;
    struct figure cost, calls;
};

struct mpi_table {
    VEC(struct mpi_call) calls; /* the costliest first */
    int64_t cost;               /* of them all */
};

/* The caller frees `calls` with VEC_FREE(). */
struct mpi_table view_mpi_calls(struct view *v);
