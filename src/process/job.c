#include "process/job.h"

#include "cpu/host.h"

#include "base/text.h"
#include "process/proc.h"

#include <limits.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

enum { MAX_ANCESTORS = 64 };
#define FIRST_SPECIAL_SLURM_STEP 0xfffffff0

/* The more specific come first.  */
static const struct launcher {
    const char *rank;
    const char *sign;  /* without which `rank` means something else; or NULL */
    const char *other; /* which differs from one job to the next, even for rank 0 */
    bool is_also_slurms;
} launchers[] = {
    {"OMPI_COMM_WORLD_RANK", NULL, "PMIX_NAMESPACE", false},
    {"MV2_COMM_WORLD_RANK", NULL, "MV2_COMM_WORLD_SIZE", false},
    {"PMI_RANK", NULL, "PMI_SIZE", true},
    {"PMI_ID", "PMI_PORT", "PMI_PORT", false},
    {"PMIX_RANK", NULL, "PMIX_NAMESPACE", true},
    {"PALS_RANKID", NULL, "PALS_APID", false},
    {"ALPS_APP_PE", NULL, "ALPS_APP_ID", false},
    {"FLUX_TASK_RANK", NULL, "FLUX_JOB_ID", false},
    {"SLURM_PROCID", "SLURM_STEP_ID", "SLURM_STEP_ID", true}, /* a batch script is in no step */
};

/* -1 if the variable holds no number. */
static long long number_in(const char *variable) {
    const char *text = getenv(variable);
    char *end;
    long long number = text && *text ? strtoll(text, &end, 10) : -1;
    return number >= 0 && !*end ? number : -1;
}

static int rank_from(const struct launcher *launcher) {
    long long rank = number_in(launcher->rank);
    return rank < INT_MAX && (!launcher->sign || getenv(launcher->sign)) ? (int)rank : -1;
}

/* Whether another process's environment has the variable as ours does. */
static bool is_shared(const struct buffer *environment, const char *name) {
    const char *ours = getenv(name);
    size_t length = strlen(name);
    for (const char *at = environment->items; at < environment->items + environment->count;
         at += strlen(at) + 1)
        if (text_starts_with(at, name) && at[length] == '=')
            return ours && strcmp(at + length + 1, ours) == 0;
    return !ours;
}

/* Launchers nest, as mpirun does in a shell of srun, and the outer one's variables stay. The inner
 * one is the nearest ancestor that does not have ours itself. NULL if there is no rank. */
static const struct launcher *innermost_launcher(void) {
    const struct launcher *first = NULL, *end = launchers + COUNT_OF(launchers), *found = NULL;
    bool disagree = false;
    for (const struct launcher *l = launchers; l < end; l++) {
        first = first || rank_from(l) < 0 ? first : l;
        disagree |= rank_from(l) >= 0 && rank_from(l) != rank_from(first);
    }
    struct buffer environment = {0};
    pid_t pid = getppid();
    for (int depth = 0; disagree && pid && !found && depth < MAX_ANCESTORS; depth++) {
        proc_read(pid, "environ", &environment);
        for (const struct launcher *l = first; l < end && !found; l++)
            if (rank_from(l) >= 0 &&
                !(is_shared(&environment, l->rank) && is_shared(&environment, l->other)))
                found = l;
        pid = proc_status_id(pid, "PPid");
    }
    buffer_free(&environment);
    return found ? found : first;
}

/* An interactive shell, or a step of one task. */
static bool is_alone_under_slurm(void) {
    long long step = number_in("SLURM_STEP_ID"), tasks = number_in("SLURM_STEP_NUM_TASKS");
    return step >= FIRST_SPECIAL_SLURM_STEP ||
           (step >= 0 &&
            (getenv("SLURM_PTY_PORT") || (tasks < 0 ? number_in("SLURM_NTASKS") : tasks) == 1));
}

int job_rank(void) {
    /* The answer must not change when a recorder has left its ancestors. */
    static bool is_known;
    static int rank;
    if (is_known)
        return rank;
    const struct launcher *launcher = innermost_launcher();
    rank = launcher ? rank_from(launcher) : -1;
    if (rank == 0 && launcher->is_also_slurms && is_alone_under_slurm() &&
        number_in("PMI_SIZE") <= 1)
        rank = -1;
    is_known = true;
    return rank;
}

void job_add_facts(struct profile *p, char *const *argv) {
    struct buffer command = {0};
    for (char *const *word = argv; *word; word++)
        buffer_printf(&command, "%s%s", word == argv ? "" : " ", *word);
    profile_add_fact(p, "command", "%s", buffer_text(&command));
    buffer_free(&command);
    profile_add_fact(p, "creator", "arcprof " ARCPROF_VERSION);
    char *folder = getcwd(NULL, 0);
    if (folder)
        profile_add_fact(p, "directory", "%s", folder);
    free(folder);
    struct utsname system;
    if (uname(&system) == 0)
        profile_add_fact(p, "host", "%s", system.nodename);
    profile_add_fact(p, "date", "%lld", (long long)time(NULL));
    if (cpu_scalable_vector_bytes())
        profile_add_fact(p, "scalable_vector_bits", "%u", 8 * cpu_scalable_vector_bytes());
}

void job_add_memory_facts(struct profile *p, struct memory_use use) {
    if (use.peak_bytes)
        profile_add_fact(p, "peak_bytes", "%lld", (long long)use.peak_bytes);
    if (!use.page_faults)
        return;
    profile_add_fact(p, "page_faults", "%lld", (long long)use.page_faults);
    profile_add_fact(p, "major_faults", "%lld", (long long)use.major_faults);
}
