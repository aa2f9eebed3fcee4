#include "process/job.h"

#include <limits.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

int job_rank(void) {
    /* A batch script has SLURM_PROCID too, but only srun's tasks are in a step. */
    static const struct {
        const char *rank, *sign;
    } launchers[] = {
        {"OMPI_COMM_WORLD_RANK", NULL}, {"PMIX_RANK", NULL},   {"PMI_RANK", NULL},
        {"MV2_COMM_WORLD_RANK", NULL},  {"PALS_RANKID", NULL}, {"SLURM_PROCID", "SLURM_STEP_ID"},
    };
    for (size_t i = 0; i < COUNT_OF(launchers); i++) {
        const char *text = getenv(launchers[i].rank);
        if (!text || !*text || (launchers[i].sign && !getenv(launchers[i].sign)))
            continue;
        char *end;
        long rank = strtol(text, &end, 10);
        if (!*end && rank >= 0 && rank < INT_MAX)
            return (int)rank;
    }
    return -1;
}

char *job_default_profile(void) {
    int rank = job_rank();
    return rank < 0 ? xstrdup("profile.arc") : xasprintf("profile.%d.arc", rank);
}

void job_add_facts(struct profile *p) {
    profile_add_fact(p, "creator", "arcprof " ARCPROF_VERSION);
    char *folder = getcwd(NULL, 0);
    if (folder)
        profile_add_fact(p, "directory", "%s", folder);
    free(folder);
    struct utsname system;
    if (uname(&system) == 0)
        profile_add_fact(p, "host", "%s", system.nodename);
    profile_add_fact(p, "date", "%lld", (long long)time(NULL));
}
