#include "analysis/runtimes/restate.h"

#include "analysis/runtimes/steps.h"
#include "model/merge.h"

static role_set roles_in(const struct profile *p) {
    role_set *roles = profile_roles(p), all = 0;
    for (size_t i = 0; i < p->funcs.count; i++)
        all |= roles[i];
    free(roles);
    return all;
}

/* A program may load an OpenMP runtime and never use it. */
static const role_set USES_OPENMP = ROLE_OPENS_REGION | ROLE_OPENMP_BODY;

/* Another profiler's stacks need not reach the start of a thread, so they keep their roots. */
static bool has_later_threads(const struct profile *p) {
    bool is_ours = profile_fact(p, "directory");
    for (unit_id id = {1}; is_ours && id.index < p->units.count; id.index++)
        if (profile_unit(p, id)->thread > 1)
            return true;
    return false;
}

bool runtimes_are_in(const struct profile *p) {
    return roles_in(p) & (USES_OPENMP | ROLE_MPI);
}

bool runtimes_restate(struct profile *p, const char *origin, struct error *err) {
    role_set roles = roles_in(p);
    /* In the order in which they are taken. */
    const struct {
        bool is_needed;
        void (*take)(struct profile *p);
    } steps[] = {{has_later_threads(p), threads_restate},
                 {roles & ROLE_MPI, mpi_restate},
                 {roles & USES_OPENMP, openmp_restate}};
    /* Past its limit of contexts, an old run's stacks lost their callers. */
    const uint32_t ruined = PROFILE_STACKS_PARTIAL | PROFILE_HAS_CALLS;
    bool has_stacks =
        p->flags & PROFILE_HAS_STACKS && p->stack_self.count && (p->flags & ruined) != ruined;
    if (!has_stacks && p->arcs.count && roles & USES_OPENMP)
        profile_warn(
            p, "This profile lacks whole stacks, so OpenMP is shown as it ran: the callers of "
               "a region lack its workers' cost, and spinning counts as work.");
    for (size_t i = 0; has_stacks && i < COUNT_OF(steps); i++) {
        if (!steps[i].is_needed)
            continue;
        steps[i].take(p);
        if (!profile_finish(p, origin, err))
            return false;
    }
    return true;
}

bool runtimes_restate_copy(struct profile *copy, const struct profile *p, const char *origin,
                           struct error *err) {
    return profile_merge(copy, p, MERGE_KEEP_UNITS, origin, err) &&
           profile_finish(copy, origin, err) && runtimes_restate(copy, origin, err);
}
