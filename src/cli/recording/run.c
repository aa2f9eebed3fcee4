#include "base/io/output.h"
#include "cli/recording/launching.h"
#include "cli/recording/run_output.h"
#include "process/job.h"
#include "protocol/data.h"

#include <unistd.h>

enum { SAMPLE_PERIOD_NS = 1000 * 1000, MOST_CONTEXTS = 4 * 1000 * 1000 };
enum start { START_ON, START_IN_REGIONS, START_OFF };

struct run_config {
    const char *output;
    bool quiet, stacks, time, cache, cacheuse, data, sharing, branches, heap, mix;
    uint64_t max_contexts;
    string_list regions;
    int start;
    struct machine_choice machine;
};

#define FIELD(name) offsetof(struct run_config, name)
#define FLAG(option, text)                                                                         \
    { .name = #option, .help = (text), .parse = parse_flag, .offset = FIELD(option) }

static bool refuse_pid(const struct option_spec *spec, const char *text, void *field,
                       struct error *err) {
    (void)spec;
    (void)field;
    error_set_cause(err,
                    "run counts a program from its start, so it cannot join one that is running");
    return error_set_remedy(err, "'arcprof sample --pid %s' samples its time", text);
}

static const struct option_spec options[] = {
    RECORDING_OPTIONS(FIELD(output), FIELD(quiet)),
    FLAG(stacks, "Also keep each line and inlined call apart in each calling context"),
    {.name = "max-contexts",
     .arg = "N",
     .default_text = "1500000",
     .help = "Keep the N costliest calling contexts of a thread; 0 records arcs alone",
     .parse = parse_count,
     .offset = FIELD(max_contexts)},
    FLAG(time, "Also sample CPU time, and measure waiting"),
    FLAG(cache, "Simulate the caches"),
    FLAG(cacheuse, "Also find how much of each fetched data line is wasted; implies --cache"),
    FLAG(data, "Also count reads, writes and misses by global, heap block and stack"),
    FLAG(sharing, "Also find the cache lines that move between threads"),
    FLAG(branches, "Simulate branch prediction"),
    FLAG(heap, "Also count allocations, and the bytes held at the peak and left at the end"),
    FLAG(mix, "Also count floating-point operations, and bytes read and written"),
    {.name = "region",
     .arg = "FUNCTION",
     .help = "Count only while FUNCTION runs, in all threads; it may repeat and hold * or ?",
     .parse = parse_list,
     .offset = FIELD(regions)},
    {.name = "start",
     .arg = "on|regions|off",
     .default_text = "on",
     .help = "Count from the start, in the regions of arcprof.h, or after 'arcprof control on'",
     .parse = parse_choice,
     .offset = FIELD(start)},
    MACHINE_OPTIONS(FIELD(machine)),
    {.name = "pid",
     .letter = 'p',
     .arg = "PID",
     .help = "Not for run: 'arcprof sample --pid' joins a running process",
     .parse = refuse_pid},
};

/* The name of an option that does, or NULL. */
static const char *needs_contexts(const struct run_config *config) {
    return config->stacks     ? "stacks"
           : config->heap     ? "heap"
           : config->cacheuse ? "cacheuse"
           : config->mix      ? "mix"
           : config->data     ? "data"
           : config->sharing  ? "sharing"
                              : NULL;
}

static bool check_request(const struct run_config *config, char *const *argv, const char *output,
                          struct error *err) {
    if (!*argv) {
        error_set_cause(err, "run needs a program");
        return error_set_remedy(err, "arcprof run ./program; see 'arcprof run --help'");
    }
    if (strcmp(output, "-") == 0) {
        error_set_cause(err, "standard output is the program's, so the profile cannot go there");
        return error_set_remedy(err, "name a file after -o");
    }
    if (config->max_contexts > MOST_CONTEXTS)
        return error_set_cause(err, "--max-contexts takes a number from 0 to %d", MOST_CONTEXTS);

    if (!config->max_contexts && needs_contexts(config)) {
        error_set_cause(err, "--%s needs calling contexts, and --max-contexts 0 records none",
                        needs_contexts(config));
        return error_set_remedy(err, "leave out one of the two");
    }
    return true;
}

/* A whole OpenMP team must fit, or its imbalance cannot be told; and a few helpers besides. */
static uint32_t threads_apart(void) {
    enum { LEAST = 32, HELPERS = 8, MOST = 1024 };
    const char *asked = getenv("OMP_NUM_THREADS");
    long team = asked ? strtol(asked, NULL, 10) : sysconf(_SC_NPROCESSORS_ONLN);
    _Static_assert(FIRST_STACK_ID + MOST + HELPERS < FIRST_GLOBAL_ID,
                   "each has a stack of its own");
    return (uint32_t)MAX(MIN(team, MOST) + HELPERS, LEAST);
}

static struct recording plan(const struct run_config *config) {
    const struct machine_choice *machine = &config->machine;
    bool cache = config->cache || config->cacheuse || config->data || config->sharing ||
                 machine->i1.size || machine->d1.size || machine->ll.size;
    struct recording recording = {
        .engine = {.events = 1 << EVENT_IR | (cache ? EVENTS_CACHE : 0) |
                             (config->cacheuse ? EVENTS_WASTE : 0) |
                             (config->branches ? EVENTS_BRANCHES : 0) |
                             (config->mix ? EVENTS_MIX : 0) | (config->time ? EVENTS_TIME : 0),
                   .contexts = config->stacks         ? CONTEXTS_OF_ALL
                               : config->mix          ? CONTEXTS_OF_PATHS
                               : config->max_contexts ? CONTEXTS_OF_CALLS
                                                      : CONTEXTS_NONE,
                   .counts_data = config->data,
                   .finds_sharing = config->sharing,
                   .separate_threads = threads_apart(),
                   .sample_period_ns = config->time ? SAMPLE_PERIOD_NS : 0,
                   .tracks_heap = config->heap || config->data || config->sharing,
                   .collect_at_start = config->start != START_IN_REGIONS && !config->regions.count},
        .rules = {.usual.depths = 2, .is_lenient = true},
        .instruments_at_start = config->start != START_OFF,
        .context_limit = config->max_contexts,
        .wants_jumps = true,
        .shows_heap = config->heap,
        .separates_threads = true,
        .ends_with_root = true,
    };
    for (size_t i = 0; i < config->regions.count; i++)
        VEC_PUSH(&recording.rules.list,
                 (struct rule){config->regions.items[i], RULE_HOOK, RANGE_REGION, false});
    return recording;
}

static void make_repeatable(struct run_output *output) {
    const char *obstacle = machine_fix_addresses();
    if (obstacle)
        run_output_warn(output, obstacle);
    if (output->rank <= 0 && !output->is_quiet)
        fputs("arcprof: " REPEATABLE_NOTICE "\n", stderr);
}

/* Returns only on failure. */
static int launch(const struct run_config *config, char *const *argv) {
    struct destination destination = destination_make(config->output);
    const char *path = destination.path;
    struct error err;
    struct launch launch = {0};
    struct recording recording = plan(config);
    if (check_request(config, argv, path, &err) && launch_prepare(&launch, *argv, &err) &&
        machine_configure(&config->machine, &recording.engine, &err) && output_check(path, &err)) {
        struct run_output output = {.destination = destination,
                                    .argv = argv,
                                    .is_quiet = config->quiet,
                                    .rank = job_rank()};
        struct recorder_client client = run_output_client(&output);
        if (recording.engine.repeatable)
            make_repeatable(&output);
        launch_keep_output(&launch, path);
        launch_start(&launch, &recording, &client, argv, &err);
    }
    VEC_FREE(&recording.rules.list);
    launch_free(&launch);
    free(destination.path);
    return cli_fail(&err, launch_status(&launch, EXIT_RUN_FAILED));
}

static int run_main(int argc, char **argv) {
    struct run_config config = {.machine.cpu = CPU_UNCHOSEN};
    string_list words = {0};
    int status;
    if (cli_parse(&run_command, argc, argv, &config, &words, EXIT_RUN_FAILED, &status)) {
        VEC_PUSH(&words, NULL);
        status = launch(&config, (char *const *)words.items);
    }
    VEC_FREE(&config.regions);
    VEC_FREE(&words);
    return status;
}

const struct command run_command = {
    .name = "run",
    .operands = "[--] PROGRAM [ARGUMENT...]",
    .summary = "Count a program's instructions and calls exactly",
    .details = "The program needs no rebuild; with -g it also gets costs by line. All its threads, "
               "libraries and child processes go into one profile, and the profile before it is "
               "kept as " DEFAULT_PROFILE ".old for 'arcprof diff'. Under an MPI or Slurm launcher "
               "each rank writes profile.RANK.arc.\n\n"
               "A summary goes to standard error, and the exit status is the program's. 125 means "
               "that arcprof failed, 126 that the program cannot run, and 127 that it was not "
               "found.",
    .options = options,
    .option_count = COUNT_OF(options),
    .operand_ends_options = true,
    .main = run_main,
};
