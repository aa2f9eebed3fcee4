#include "base/io/output.h"
#include "compat/valgrind/dumps.h"
#include "compat/valgrind/hand_over.h"

#include <sys/resource.h>
#include <unistd.h>

enum { EXIT_BAD_USAGE = 1, THREADS_APART = 500 };

/* As in Callgrind, cache use rules out the other two. Returns what the user should know, or NULL.
 */
static const char *add_cache_models(const struct valgrind_config *config,
                                    struct engine_config *engine) {
    bool writes_back = config->callgrind.simulate_wb,
         prefetches = config->callgrind.simulate_hwpref;
    if (!config->cache_sim)
        return NULL;
    if (config->callgrind.cacheuse) {
        engine->events |= EVENTS_USE;
        return writes_back || prefetches
                   ? "With --cacheuse, neither write-backs nor prefetches are simulated."
                   : NULL;
    }
    engine->events |= writes_back ? EVENTS_WRITE_BACKS : 0;
    engine->prefetches = prefetches;
    return writes_back && prefetches
               ? "With --simulate-wb, as in Callgrind, prefetched lines take room but never hit. "
                 "Use --simulate-hwpref alone to see the misses that prefetching saves."
               : NULL;
}

static struct recording plan(const struct valgrind_config *config) {
    struct recording recording = {
        .engine = {.events = 1 << EVENT_IR | (config->cache_sim ? EVENTS_CACHE : 0) |
                             (config->branch_sim ? EVENTS_BRANCHES : 0) |
                             (config->callgrind.collect_bus ? EVENTS_BUS : 0) |
                             (config->callgrind.collect_systime ? EVENTS_SYSTEM : 0),
                   .contexts = rules_need_contexts(&config->callgrind.rules) ? CONTEXTS_OF_ALL
                                                                             : CONTEXTS_NONE,
                   .separate_threads = config->callgrind.separate_threads ? THREADS_APART : 1,
                   .dump_every_blocks = config->callgrind.dump_every_bb,
                   .collect_at_start = config->callgrind.collect_atstart,
                   .skips_direct_recursion = config->callgrind.skip_direct_rec,
                   .is_valgrind = true,
                   .is_cachegrind = config->is_cachegrind},
        .rules = config->callgrind.rules,
        .instruments_at_start =
            config->callgrind.instr_atstart && config->cachegrind.instr_at_start,
        .wants_jumps = config->callgrind.collect_jumps,
        .separates_threads = config->callgrind.separate_threads,
    };
    recording.rules.shows_stubs = !config->callgrind.skip_plt;
    recording.rules.shows_symbols = !config->demangle;
    return recording;
}

/* The symbol reader takes these settings from the recorder's environment, not the program's. */
static void prepare_recorder(void *context) {
    const struct valgrind_config *config = ((const struct dumps *)context)->config;
    if (!config->enable_debuginfod)
        unsetenv("DEBUGINFOD_URLS");
    if (config->extra_debuginfo_path)
        setenv("ARCPROF_DEBUG_PATH", config->extra_debuginfo_path, true);
}

static bool check_output(const char *pattern, struct launch *launch, struct error *err) {
    char *path = expand_file_name(pattern, getpid(), 1, err);
    bool ok = path && (strcmp(path, "-") != 0 || error_set_cause(err, "name a file, not '-'")) &&
              output_check(path, err);
    if (ok)
        launch_keep_output(launch, path);
    free(path);
    return ok;
}

static bool allow_stack(uint64_t size, struct error *err) {
    struct rlimit limit;
    if (getrlimit(RLIMIT_STACK, &limit) != 0 || size <= limit.rlim_cur)
        return true;
    limit.rlim_cur = size;
    if (setrlimit(RLIMIT_STACK, &limit) == 0)
        return true;
    error_set_cause(err, "--main-stacksize is above the hard limit on a stack's size");
    return error_set_remedy(err, "raise that limit (ulimit -Hs), or ask for less");
}

/* Returns only on failure. */
static int launch(const struct valgrind_config *config) {
    struct error err;
    struct launch launch = {0};
    struct recording recording = plan(config);
    struct dumps dumps = {.config = config,
                          .pattern = config->is_cachegrind ? config->cachegrind.out_file
                                                           : config->callgrind.out_file};
    dumps.notes[2] = add_cache_models(config, &recording.engine);
    if (!*config->program) {
        error_set_cause(&err, "valgrind: no program specified");
        error_set_remedy(&err, "valgrind --tool=callgrind ./program; --help lists the options");
    } else if (launch_prepare(&launch, *config->program, &err) &&
               allow_stack(config->main_stacksize, &err) &&
               machine_configure(&config->machine, &recording.engine, &err) &&
               check_output(dumps.pattern, &launch, &err) &&
               log_open(&dumps.log, config, &launch, &err)) {
        if (recording.engine.repeatable) {
            dumps.notes[0] = config->verbosity >= 0 ? REPEATABLE_NOTICE : NULL;
            dumps.notes[1] = machine_fix_addresses();
        }
        struct recorder_client client = dumps_client(&dumps);
        client.prepare = prepare_recorder;
        launch_start(&launch, &recording, &client, config->program, &err);
    }
    free(dumps.log.first_file);
    launch_free(&launch);
    return cli_fail(&err, launch_status(&launch, EXIT_BAD_USAGE));
}

int valgrind_main(int argc, char **argv) {
    struct valgrind_config config = {0};
    struct error err;
    int status = 0;
    enum parse_result result = valgrind_parse(argc, argv, &config, &err);
    if (config.is_other_tool)
        hand_over_to_valgrind(argc, argv);
    if (result == PARSE_ERROR)
        status = cli_fail(&err, EXIT_BAD_USAGE);
    else if (result == PARSE_HELP)
        options_print_help(&valgrind_command, stdout);
    else if (config.wants_version)
        printf("valgrind-" VALGRIND_RELEASE "%s\n",
               config.verbosity > 0 ? "-arcprof-" ARCPROF_VERSION : "");
    else
        status = launch(&config);
    valgrind_config_free(&config);
    return status;
}
