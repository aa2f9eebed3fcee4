#include "model/runtimes.h"

#include "base/text.h"

static const char python_advice[] =
    "Python; for your own functions, run Python 3.12 or later with -X perf";
static const char node_advice[] =
    "Node; for your own functions, add --perf-basic-prof --interpreted-frames-native-stack";
static const char java_advice[] =
    "Java; for your own methods, add -XX:+PreserveFramePointer -XX:+UnlockDiagnosticVMOptions "
    "-XX:+DumpPerfMapAtExit";
static const char go_collector[] = "Go's garbage collector", go_scheduler[] = "Go's scheduler";

/* Wildcard patterns, all of which must match; NULL matches anything. */
static const struct runtime_rule {
    role_set roles;
    const char *name;
    const char *object; /* its base name */
    const char *file;   /* the whole path of the source */
    const char *says;   /* for people; the role tells what of */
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

    /* A process's start and end */
    {ROLE_LAUNCHER, .name = "_start"},
    {ROLE_LAUNCHER, .name = "_dl_start_user"},
    {ROLE_LAUNCHER, .name = "(below main)*"},
    {ROLE_LAUNCHER, .name = "__libc_start_*"},
    {ROLE_CHORE, .object = "ld-linux*", .says = "the dynamic loader"},
    {ROLE_CHORE, .name = "exit", .says = "exit handlers"},
    {ROLE_CHORE, .name = "[cut stack]", .says = "in stacks that were cut"},

    /* Go, from 1.17 on. Its linker adds ".abi0" to the names of some functions in assembly. */
    {ROLE_GO_RESUMES, .name = "gogo"},
    {ROLE_GO_RUNTIME | ROLE_GO_SAVES | ROLE_GO_PARKS, .name = "runtime.mcall"},
    {ROLE_GO_SAVES, .name = "runtime.morestack"},
    {ROLE_GO_SAVES, .name = "runtime.morestack.abi0"},
    {ROLE_GO_PARKS, .name = "runtime.goschedImpl"},
    {ROLE_GO_PARKS, .name = "runtime.preemptPark"},
    {ROLE_GO_RUNTIME, .name = "runtime.mallocgc"},
    {ROLE_GO_RUNTIME | ROLE_LAUNCHER, .name = "runtime.goexit"},
    {ROLE_GO_RUNTIME | ROLE_LAUNCHER, .name = "runtime.goexit.abi0"},
    {ROLE_GO_RUNTIME | ROLE_LAUNCHER, .name = "runtime.main"},
    {ROLE_CHORE, .name = "runtime.gcBgMarkWorker*", .says = go_collector},
    {ROLE_CHORE, .name = "runtime.bgsweep", .says = go_collector},
    {ROLE_CHORE, .name = "runtime.bgscavenge", .says = go_collector},
    {ROLE_CHORE, .name = "runtime.schedule", .says = go_scheduler},
    {ROLE_CHORE, .name = "runtime.sysmon", .says = go_scheduler},
    {ROLE_CHORE, .name = "runtime.schedinit", .says = "Go's start-up"},
    {ROLE_CHORE, .name = "runtime.doInit*", .says = "Go's start-up"},

    /* Python */
    {ROLE_INTERPRETER, .name = "_PyEval_EvalFrameDefault", .says = python_advice},
    {ROLE_INTERPRETER | ROLE_TRAMPOLINES, .object = "python"},
    {ROLE_INTERPRETER | ROLE_TRAMPOLINES, .object = "python3*"},
    {ROLE_INTERPRETER | ROLE_TRAMPOLINES, .object = "libpython3*"},
    {ROLE_CHORE, .name = "Py_InitializeFromConfig", .says = "Python's start-up"},
    {ROLE_CHORE, .name = "Py_FinalizeEx", .says = "Python's shutdown"},

    /* Node */
    {ROLE_INTERPRETER, .name = "node::Start(*", .says = node_advice},
    {ROLE_INTERPRETER, .object = "libnode.so*", .says = node_advice},
    {ROLE_INTERPRETER, .name = "Builtins_JSEntry"},
    {ROLE_CHORE, .name = "node::Start(*", .says = "Node's start-up and event loop"},
    {ROLE_CHORE, .name = "node::(anonymous namespace)::PlatformWorkerThread(*",
     .says = "V8's compiler and collector threads"},

    /* Java */
    {ROLE_INTERPRETER, .object = "libjvm.so", .says = java_advice},
    {ROLE_INTERPRETER, .object = "java"},
    {ROLE_SCRIPT_LIBRARY, .name = "java.*"},
    {ROLE_SCRIPT_LIBRARY, .name = "javax.*"},
    {ROLE_SCRIPT_LIBRARY, .name = "jdk.*"},
    {ROLE_SCRIPT_LIBRARY, .name = "sun.*"},
    {ROLE_SCRIPT_LIBRARY, .name = "com.sun.*"},
    {ROLE_SCRIPT_LIBRARY, .name = "kotlin.*"},
    {ROLE_SCRIPT_LIBRARY, .name = "scala.*"},
    {ROLE_CHORE, .name = "CompileBroker::compiler_thread_loop()", .says = "Java's compilers"},
    {ROLE_CHORE, .name = "JNI_CreateJavaVM", .says = "Java's start-up"},

    /* Linux */
    {ROLE_KERNEL_ENTRY, .name = "entry_SYSCALL*", .object = "[kernel]"},
    {ROLE_KERNEL_ENTRY, .name = "do_syscall_*", .object = "[kernel]"},
    {ROLE_KERNEL_ENTRY, .name = "*_sys_call", .object = "[kernel]"},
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

const char *runtime_says(role_set role, const char *name, const char *object) {
    object = text_base_name(object);
    for (const struct runtime_rule *rule = rules; rule < rules + COUNT_OF(rules); rule++)
        if ((rule->roles & role) && rule->says && fits(rule->object, object) &&
            fits(rule->name, name))
            return rule->says;
    return NULL;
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
