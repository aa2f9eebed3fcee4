/* Where a recording's profile goes, and what every recording says of itself. */
#pragma once

#include "model/profile.h"

/* This process's rank under an MPI or Slurm launcher, or -1. */
int job_rank(void);
/* "profile.arc", or "profile.RANK.arc" for a rank; to be freed. */
char *job_default_profile(void);

/* Adds the facts creator, directory, host and date. */
void job_add_facts(struct profile *p);
