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
    const char *says;   /* for people, but for an allocator's; the role tells what of */
} rules[] = {
    /* Threads */
    {ROLE_THREAD_LIBRARY, .name = "clone"},
    {ROLE_THREAD_LIBRARY, .name = "clone3"},
    {ROLE_THREAD_LIBRARY, .name = "__clone*"},
    {ROLE_THREAD_LIBRARY, .name = "start_thread"},
    {ROLE_THREAD_LIBRARY, .name = "pthread_create*"},
    {ROLE_THREAD_LIBRARY, .name = "execute_native_thread_routine"},
    {ROLE_THREAD_LIBRARY, .name = "std::thread::_State_impl<*"},
    {ROLE_THREAD_LIBRARY, .name = "std::__future_base::*"},
    {ROLE_THREAD_LIBRARY, .name = "std::once_flag::_Prepare_execution::*"},
    {ROLE_THREAD_LIBRARY, .name = "std::_Function_handler<std::unique_ptr<std::__future_base::*"},
    {ROLE_THREAD_LIBRARY, .name = "void* std::__1::__thread_proxy*"},
    {ROLE_THREAD_LIBRARY, .name = "std::sys*::thread_start*"},
    {ROLE_THREAD_LIBRARY, .name = "std::sys*::__rust_begin_short_backtrace*"},
    {ROLE_THREAD_LIBRARY, .name = "core::ops::function::FnOnce::call_once*"},

    /* What runtimes stand on. An allocator may lie in any object. */
    {ROLE_SUPPORT, .object = "libc.so*"},
    {ROLE_SUPPORT, .object = "libc-2.*"},
    {ROLE_SUPPORT, .object = "ld-*.so*"},
    {ROLE_SUPPORT, .object = "libpthread*"},
    {ROLE_SUPPORT, .object = "libdl*"},
    {ROLE_SUPPORT, .object = "librt.so*"},
    {ROLE_SUPPORT, .object = "libstdc++*"},
    {ROLE_SUPPORT, .object = "libgcc_s*"},
    {ROLE_SUPPORT, .object = "libhwloc*"},
    {ROLE_SUPPORT, .object = "libnuma*"},
    {ROLE_SUPPORT, .object = "[*]"},
    {ROLE_SUPPORT, .name = "[cut stack]"},
    {ROLE_SUPPORT, .name = "[unknown]"},
    {ROLE_SUPPORT, .name = "malloc"},
    {ROLE_SUPPORT, .name = "calloc"},
    {ROLE_SUPPORT, .name = "realloc"},
    {ROLE_SUPPORT, .name = "free"},
    {ROLE_SUPPORT, .name = "memalign"},
    {ROLE_SUPPORT, .name = "posix_memalign"},
    {ROLE_SUPPORT, .name = "aligned_alloc"},
    {ROLE_SUPPORT, .name = "operator new*"},
    {ROLE_SUPPORT, .name = "operator delete*"},
    {ROLE_BINDS_LAZILY, .name = "_dl_runtime_resolve*"},
    {ROLE_FILLS_MEMORY, .name = "__memset_*"},
    {ROLE_FILLS_MEMORY, .name = "__memcpy_*"},
    {ROLE_FILLS_MEMORY, .name = "__memmove_*"},

    /* Allocators. Their `says` has a letter for each argument: see runtime_allocator_arguments().
       Fortran's allocate calls malloc. */
    {ROLE_ALLOCATOR_PREFIX, .name = "__libc_"},
    {ROLE_ALLOCATOR_PREFIX, .name = "je_"},
    {ROLE_ALLOCATOR_PREFIX, .name = "_rjem_"},
    {ROLE_ALLOCATOR_PREFIX, .name = "tc_"},
    {ROLE_ALLOCATOR_PREFIX, .name = "mi_"},
    {ROLE_ALLOCATOR_PREFIX, .name = "scalable_"},
    /* C, and the names that other allocators have after their prefixes */
    {ROLE_ALLOCATOR, .name = "malloc", .says = "s"},
    {ROLE_ALLOCATOR, .name = "calloc", .says = "ns"},
    {ROLE_ALLOCATOR, .name = "realloc", .says = "bs"},
    {ROLE_ALLOCATOR, .name = "reallocarray", .says = "bns"},
    {ROLE_ALLOCATOR, .name = "memalign", .says = ".s"},
    {ROLE_ALLOCATOR, .name = "aligned_alloc", .says = ".s"},
    {ROLE_ALLOCATOR, .name = "posix_memalign", .says = "r.s"},
    {ROLE_ALLOCATOR, .name = "valloc", .says = "s"},
    {ROLE_ALLOCATOR, .name = "pvalloc", .says = "s"},
    {ROLE_ALLOCATOR, .name = "free", .says = "b"},
    {ROLE_ALLOCATOR, .name = "cfree", .says = "b"},
    {ROLE_ALLOCATOR, .name = "free_sized", .says = "b"},
    {ROLE_ALLOCATOR, .name = "free_aligned_sized", .says = "b"},
    /* jemalloc's own */
    {ROLE_ALLOCATOR, .name = "mallocx", .says = "s"},
    {ROLE_ALLOCATOR, .name = "rallocx", .says = "bs"},
    {ROLE_ALLOCATOR, .name = "dallocx", .says = "b"},
    {ROLE_ALLOCATOR, .name = "sdallocx", .says = "b"},
    /* tcmalloc's own */
    {ROLE_ALLOCATOR, .name = "tc_new", .says = "s"},
    {ROLE_ALLOCATOR, .name = "tc_new_*", .says = "s"},
    {ROLE_ALLOCATOR, .name = "tc_newarray*", .says = "s"},
    {ROLE_ALLOCATOR, .name = "tc_malloc_skip_new_handler", .says = "s"},
    {ROLE_ALLOCATOR, .name = "tc_delete*", .says = "b"},
    /* mimalloc's own */
    {ROLE_ALLOCATOR, .name = "mi_malloc_small", .says = "s"},
    {ROLE_ALLOCATOR, .name = "mi_malloc_aligned*", .says = "s"},
    {ROLE_ALLOCATOR, .name = "mi_zalloc*", .says = "s"},
    {ROLE_ALLOCATOR, .name = "mi_new", .says = "s"},
    {ROLE_ALLOCATOR, .name = "mi_new_nothrow", .says = "s"},
    {ROLE_ALLOCATOR, .name = "mi_new_aligned*", .says = "s"},
    {ROLE_ALLOCATOR, .name = "mi_mallocn", .says = "ns"},
    {ROLE_ALLOCATOR, .name = "mi_new_n", .says = "ns"},
    {ROLE_ALLOCATOR, .name = "mi_calloc_aligned*", .says = "ns"},
    {ROLE_ALLOCATOR, .name = "mi_realloc_aligned*", .says = "bs"},
    {ROLE_ALLOCATOR, .name = "mi_rezalloc*", .says = "bs"},
    {ROLE_ALLOCATOR, .name = "mi_reallocn", .says = "bns"},
    {ROLE_ALLOCATOR, .name = "mi_recalloc*", .says = "bns"},
    {ROLE_ALLOCATOR, .name = "mi_heap_malloc", .says = ".s"},
    {ROLE_ALLOCATOR, .name = "mi_heap_malloc_*", .says = ".s"},
    {ROLE_ALLOCATOR, .name = "mi_heap_zalloc*", .says = ".s"},
    {ROLE_ALLOCATOR, .name = "mi_heap_calloc*", .says = ".ns"},
    {ROLE_ALLOCATOR, .name = "mi_heap_realloc", .says = ".bs"},
    {ROLE_ALLOCATOR, .name = "mi_free_size*", .says = "b"},
    {ROLE_ALLOCATOR, .name = "mi_free_aligned", .says = "b"},
    /* C++'s new and delete, but for their placement forms */
    {ROLE_ALLOCATOR, .name = "_Zn?m", .says = "s"},
    {ROLE_ALLOCATOR, .name = "_Zn?mRKSt9nothrow_t*", .says = "s"},
    {ROLE_ALLOCATOR, .name = "_Zn?mSt11align_val_t*", .says = "s"},
    {ROLE_ALLOCATOR, .name = "_Zd?Pv", .says = "b"},
    {ROLE_ALLOCATOR, .name = "_Zd?Pvm", .says = "b"},
    {ROLE_ALLOCATOR, .name = "_Zd?PvRKSt9nothrow_t", .says = "b"},
    {ROLE_ALLOCATOR, .name = "_Zd?PvSt11align_val_t*", .says = "b"},
    {ROLE_ALLOCATOR, .name = "_Zd?PvmSt11align_val_t", .says = "b"},
    /* Rust's global allocator. Later versions mangle these names */
    {ROLE_ALLOCATOR, .name = "__rust_alloc", .says = "s"},
    {ROLE_ALLOCATOR, .name = "__rust_alloc_zeroed", .says = "s"},
    {ROLE_ALLOCATOR, .name = "__rust_realloc", .says = "b..s"},
    {ROLE_ALLOCATOR, .name = "__rust_dealloc", .says = "b"},
    {ROLE_ALLOCATOR, .name = "_R*___rust_alloc", .says = "s"},
    {ROLE_ALLOCATOR, .name = "_R*___rust_alloc_zeroed", .says = "s"},
    {ROLE_ALLOCATOR, .name = "_R*___rust_realloc", .says = "b..s"},
    {ROLE_ALLOCATOR, .name = "_R*___rust_dealloc", .says = "b"},

    /* OpenMP. A stripped runtime still names its entries. The names also find a static one. */
    {ROLE_OPENMP, .object = "libgomp*"},
    {ROLE_OPENMP, .object = "libomp.*"},
    {ROLE_OPENMP, .object = "libomp-*"},
    {ROLE_OPENMP, .object = "libomp5*"},
    {ROLE_OPENMP, .object = "libiomp5*"},
    {ROLE_OPENMP, .name = "GOMP_*"},
    {ROLE_OPENMP, .name = "gomp_*"},
    {ROLE_OPENMP, .name = "__kmp*"},
    {ROLE_OPENMP, .name = "omp_set_*lock*"},
    {ROLE_OPENMP, .name = "omp_unset_*lock*"},
    {ROLE_OPENMP | ROLE_CHORE, .name = OPENMP_WAITING, .says = "waiting in OpenMP"},
    {ROLE_THREAD_LIBRARY, .name = OPENMP_WORKERS},
    {ROLE_OPENS_REGION | ROLE_CALLS_REGION, .name = "GOMP_parallel*"},
    {ROLE_OPENS_REGION | ROLE_CALLS_REGION, .name = "GOMP_teams_reg"},
    {ROLE_OPENS_REGION, .name = "__kmpc_fork_*"},
    {ROLE_CALLS_REGION, .name = "__kmp_invoke_microtask"},
    {ROLE_MAKES_TASK | ROLE_NEVER_WAITS, .name = "GOMP_task"},
    {ROLE_MAKES_TASK | ROLE_NEVER_WAITS, .name = "__kmpc_omp_task"},
    {ROLE_MAKES_TASK | ROLE_NEVER_WAITS, .name = "__kmpc_omp_task_with_deps"},
    {ROLE_MAKES_TASK, .name = "GOMP_taskloop*"},
    {ROLE_MAKES_TASK, .name = "__kmpc_taskloop*"},
    {ROLE_NEVER_WAITS, .name = "omp_get_*"},
    {ROLE_NEVER_WAITS, .name = "omp_in_*"},
    {ROLE_NEVER_WAITS, .name = "omp_set_num_*"},
    {ROLE_NEVER_WAITS, .name = "omp_*alloc*"},
    {ROLE_NEVER_WAITS, .name = "omp_free*"},
    {ROLE_NEVER_WAITS, .name = "GOMP_loop_*dynamic_next"},
    {ROLE_NEVER_WAITS, .name = "GOMP_loop_*guided_next"},
    {ROLE_NEVER_WAITS, .name = "GOMP_loop_*runtime_next"},
    {ROLE_NEVER_WAITS, .name = "__kmpc_dispatch_next_*"},
    {ROLE_NEVER_WAITS, .name = "__kmpc_for_static_*"},
    {ROLE_NEVER_WAITS, .name = "__kmpc_omp_task_alloc"},
    {ROLE_NEVER_WAITS, .name = "__kmpc_threadprivate*"},
    {ROLE_TAKES_TURNS, .name = "GOMP_loop_*ordered*"},
    {ROLE_OPENMP_BODY, .name = "*._omp_fn.*"},
    {ROLE_OPENMP_BODY, .name = "*.omp_outlined*"},
    {ROLE_OPENMP_BODY, .name = ".omp_task_entry.*"},
    {ROLE_BODY_PART, .name = "*._omp_fn.*.cold*"},
    {ROLE_BODY_PART, .name = "*.omp_outlined*_debug__*"},

    /* MPI. The standard reserves these names. A tail call can hide them from a sampled stack, so
     * the library's files count too. */
    {ROLE_MPI, .name = "MPI_*"},
    {ROLE_MPI, .name = "PMPI_*"},
    {ROLE_MPI, .name = "MPIX_*"},
    {ROLE_MPI, .name = "PMPIX_*"},
    {ROLE_MPI, .name = "mpi_*_"},
    {ROLE_MPI, .name = "pmpi_*_"},
    {ROLE_MPI | ROLE_CHORE, .name = MPI_THREADS, .says = "MPI's threads"},
    {ROLE_MPI, .name = MPI_LIBRARIES},
    {ROLE_MPI, .object = "libmpi.*"},
    {ROLE_MPI, .object = "libmpi_*"},
    {ROLE_MPI, .object = "libmpich*"},
    {ROLE_MPI, .object = "libmpifort*"},
    {ROLE_MPI, .object = "libmpicxx*"},
    {ROLE_MPI, .object = "libopen-pal*"},
    {ROLE_MPI, .object = "libopen-rte*"},
    {ROLE_MPI, .object = "libpmix*"},
    {ROLE_MPI, .object = "mca_*_*.so"},
    {ROLE_MPI, .object = "libmca_common_*"},
    {ROLE_MPI_TRANSPORT, .object = "libuc?.so*"},
    {ROLE_MPI_TRANSPORT, .object = "libfabric.so*"},
    {ROLE_MPI_TRANSPORT, .object = "libpsm*"},
    {ROLE_MPI_TRANSPORT, .object = "libinfinipath*"},

    /* A process's start and end */
    {ROLE_LAUNCHER, .name = "_start"},
    {ROLE_LAUNCHER, .name = "_dl_start_user"},
    {ROLE_LAUNCHER, .name = "(below main)*"},
    {ROLE_LAUNCHER, .name = "__libc_start_*"},
    {ROLE_CHORE, .name = "_dl_init", .says = "the libraries' constructors"},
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
    {ROLE_CHORE, .name = "runtime.rt0_go*", .says = "Go's start-up"},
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
    {ROLE_LAUNCHER, .name = "ThreadJavaMain"},
    {ROLE_LAUNCHER, .name = "thread_native_entry(*"},
    {ROLE_LAUNCHER, .name = "Thread::call_run()"},
    {ROLE_CHORE, .name = "JavaMain", .says = "Java's start-up"},
    {ROLE_CHORE, .name = "JNI_CreateJavaVM", .says = "Java's start-up"},

    /* Linux */
    {ROLE_KERNEL_ENTRY, .name = "entry_SYSCALL*", .object = "[kernel]"},
    {ROLE_KERNEL_ENTRY, .name = "do_syscall_*", .object = "[kernel]"},
    {ROLE_KERNEL_ENTRY, .name = "*_sys_call", .object = "[kernel]"},
    {ROLE_KERNEL_ENTRY, .name = "el0t_64_sync*", .object = "[kernel]"},
    {ROLE_KERNEL_ENTRY, .name = "el0_svc*", .object = "[kernel]"},
    {ROLE_KERNEL_ENTRY, .name = "do_el0_svc", .object = "[kernel]"},
    {ROLE_KERNEL_ENTRY, .name = "invoke_syscall*", .object = "[kernel]"},
};

/* One letter rules out nearly every text, which matters in a program of a million functions. */
static bool fits(const char *pattern, const char *text) {
    return !pattern || ((*pattern == '*' ? strchr(text, pattern[1]) != NULL : *pattern == *text) &&
                        text_matches_wildcard(pattern, text));
}

role_set runtime_roles_among(role_set wanted, const char *name, const char *object) {
    role_set roles = 0;
    object = text_base_name(object);
    for (const struct runtime_rule *rule = rules; rule < rules + COUNT_OF(rules); rule++)
        if ((rule->roles & wanted) && fits(rule->object, object) && fits(rule->name, name))
            roles |= rule->roles & wanted;
    return roles;
}

role_set runtime_roles(const char *name, const char *object) {
    return runtime_roles_among(~(role_set)0, name, object);
}

const char *runtime_says(role_set role, const char *name, const char *object) {
    object = text_base_name(object);
    for (const struct runtime_rule *rule = rules; rule < rules + COUNT_OF(rules); rule++)
        if ((rule->roles & role) && rule->says && fits(rule->object, object) &&
            fits(rule->name, name))
            return rule->says;
    return NULL;
}

const char *runtime_allocator_arguments(const char *symbol) {
    char name[128];
    size_t length = strcspn(symbol, "@");
    if (length >= sizeof name)
        return NULL;
    *(char *)mempcpy(name, symbol, length) = '\0';
    const char *letters = runtime_says(ROLE_ALLOCATOR, name, "");
    for (const struct runtime_rule *rule = rules; !letters && rule < rules + COUNT_OF(rules);
         rule++)
        if ((rule->roles & ROLE_ALLOCATOR_PREFIX) && text_starts_with(name, rule->name))
            letters = runtime_says(ROLE_ALLOCATOR, name + strlen(rule->name), "");
    return letters;
}

role_set *profile_roles(const struct profile *p) {
    role_set *roles = xcalloc(p->funcs.count, sizeof *roles);
    for (func_id id = {1}; id.index < p->funcs.count; id.index++) {
        const struct func *func = profile_func(p, id);
        roles[id.index] = runtime_roles(profile_text(p, func->name),
                                        profile_text(p, profile_object(p, func->object)->path));
    }
    return roles;
}
