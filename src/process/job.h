/* The job that a recording is part of, and what every recording says of itself. */
#pragma once

#include "model/profile.h"

/* This process's rank under an MPI or Slurm launcher, or -1. */
int job_rank(void);

/* Adds the facts command, creator, directory, host and date. `argv` ends with NULL. */
void job_add_facts(struct profile *p, char *const *argv);
