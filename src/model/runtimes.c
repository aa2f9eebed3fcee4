#include "model/runtimes.h"

#include "base/text.h"

/* Wildcard patterns, all of which must match; NULL matches anything. */
static const struct runtime_rule {
    role_set roles;
    const char *name;
    const char *object; /* its base name */
    const char *file;   /* the whole path of the source */
} rules[] = {
    /* Threads */
    {ROLE_THREAD_LIBRARY, .name = "clone"},
    {ROLE_THREAD_LIBRARY, .name = "clone3"},
    {ROLE_THREAD_LIBRARY, .name = "start_thread"},
    {ROLE_THREAD_LIBRARY, .name = "pthread_create*"},

    /* OpenMP */
    {ROLE_OPENMP, .object = "libgomp*"},
    {ROLE_OPENMP, .object = "libomp.*"},
    {ROLE_OPENMP_BODY, .name = "*._omp_fn.*"},
    {ROLE_OPENMP_BODY, .name = "*.omp_outlined*"},

    /* MPI. The standard reserves these names. A tail call can hide them from a sampled stack, so
     * the library's file counts too. */
    {ROLE_MPI, .name = "MPI_*"},
    {ROLE_MPI, .name = "PMPI_*"},
    {ROLE_MPI, .name = "MPIX_*"},
    {ROLE_MPI, .name = "PMPIX_*"},
    {ROLE_MPI, .name = "mpi_*_"},
    {ROLE_MPI, .name = "pmpi_*_"},
    {ROLE_MPI, .object = "libmpi*"},
};

static bool fits(const char *pattern, const char *text) {
    return !pattern ||
           ((*pattern == *text || *pattern == '*') && text_matches_wildcard(pattern, text));
}

role_set runtime_roles(const char *name, const char *object, const char *file) {
    role_set roles = 0;
    object = text_base_name(object);
    for (const struct runtime_rule *rule = rules; rule < rules + COUNT_OF(rules); rule++)
        if (fits(rule->object, object) && fits(rule->name, name) && fits(rule->file, file))
            roles |= rule->roles;
    return roles;
}

role_set *profile_roles(const struct profile *p) {
    role_set *roles = xcalloc(p->funcs.count, sizeof *roles);
    for (func_id id = {1}; id.index < p->funcs.count; id.index++) {
        const struct func *func = profile_func(p, id);
        roles[id.index] = runtime_roles(profile_text(p, func->name),
                                        profile_text(p, profile_object(p, func->object)->path),
                                        profile_text(p, func->file));
    }
    return roles;
}
