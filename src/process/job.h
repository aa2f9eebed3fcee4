/* The job that a recording is part of, and what every recording says of itself. */
#pragma once

#include "process/proc.h"

#include "model/profile.h"

/* This process's rank under an MPI or Slurm launcher, or -1. */
int job_rank(void);

/* Adds the facts command, creator, directory, host and date. `argv` ends with NULL. */
void job_add_facts(struct profile *p, char *const *argv);
/* Adds the facts of memory, as far as they are known. */
void job_add_memory_facts(struct profile *p, struct memory_use use);
