/* The steps of runtimes_restate(). Each takes a finished profile that has stacks. */
#pragma once

#include "model/runtimes.h"

/* Gives the threads of each start function one root, which is named for it and for the lines that
 * started them. A runtime's own threads get a root that has the runtime's role. */
void threads_restate(struct profile *p);
/* Makes all that runs below a call to MPI the self cost of that call. */
void mpi_restate(struct profile *p);
/* Puts regions and tasks below the lines that opened them, names them, and sets waiting apart. */
void openmp_restate(struct profile *p);
