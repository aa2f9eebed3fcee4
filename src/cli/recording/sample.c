#include "sample/sample.h"
#include "base/io/output.h"
#include "cli/recording/destination.h"
#include "cli/recording/launching.h"
#include "cli/recording/summary.h"
#include "process/job.h"
#include "process/program.h"

#include <errno.h>
#include <limits.h>

enum { MAX_RATE = 10000 };

struct sample_config {
    const char *output;
    bool quiet;
    uint64_t rate, pid;
    int method;
};

static bool parse_up_to(const struct option_spec *spec, const char *text, uint64_t *field, int most,
                        struct error *err) {
    if (!parse_count(spec, text, field, err))
        return false;
    return (*field >= 1 && *field <= (uint64_t)most) ||
           error_set_cause(err, "--%s takes a number from 1 to %d, not %s", spec->name, most, text);
}

static bool parse_rate(const struct option_spec *spec, const char *text, void *field,
                       struct error *err) {
    return parse_up_to(spec, text, field, MAX_RATE, err);
}

static bool parse_pid(const struct option_spec *spec, const char *text, void *field,
                      struct error *err) {
    return parse_up_to(spec, text, field, INT_MAX, err);
}

#define FIELD(name) offsetof(struct sample_config, name)

static const struct option_spec options[] = {
    RECORDING_OPTIONS(FIELD(output), FIELD(quiet)),
    {.name = "rate",
     .arg = "HZ",
     .default_text = "1000",
     .help = "Take HZ samples for each second of a thread's CPU time",
     .parse = parse_rate,
     .offset = FIELD(rate)},
    {.name = "pid",
     .arg = "PID",
     .help = "Sample a process that is already running",
     .parse = parse_pid,
     .offset = FIELD(pid)},
    {.name = "method",
     .arg = SAMPLE_METHODS,
     .default_text = "auto",
     .help = "How to take samples; auto takes the first that is allowed",
     .parse = parse_choice,
     .offset = FIELD(method)},
};

static int status_of_errno(int number) {
    return !number ? EXIT_RUN_FAILED : number == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_EXECUTE;
}

static bool check_request(const struct sample_config *config, char *const *argv, const char *output,
                          struct error *err) {
    if (!*argv && !config->pid) {
        error_set_cause(err, "sample needs a program to run, or --pid");
        return error_set_remedy(err, "arcprof sample ./program, or arcprof sample --pid 1234");
    }
    if (strcmp(output, "-") == 0 && !config->pid) {
        error_set_cause(err, "the profile cannot go to standard output, which is the program's");
        return error_set_remedy(err, "name a file after -o");
    }
    return output_check(output, err);
}

static bool save_and_sum_up(const struct sample_config *config, struct destination *destination,
                            const struct profile *p) {
    struct error err;
    if (!destination_save(destination, p, &err)) {
        free(destination_rescue(p, &err));
        return false;
    }
    if (!config->quiet && job_rank() <= 0)
        summary_print(stderr, p, destination->path);
    return true;
}

/* Returns 0 and sets `*wait_status`, or returns the status of our own failure. */
static int record(const struct sample_config *config, char *const *argv,
                  struct destination *destination, int *wait_status) {
    struct error err;
    struct sample_result result = {0};
    char *path = NULL;
    if (!check_request(config, argv, destination->path, &err) ||
        (*argv && !(path = program_find(*argv, &result.exec_errno, &err))))
        return cli_fail(&err, status_of_errno(result.exec_errno));
    if (!*argv && !config->quiet)
        fprintf(stderr, "Sampling process %d until it ends or you press Ctrl-C.\n",
                (int)config->pid);

    struct sample_request request = {config->rate, config->method, (pid_t)config->pid, path, argv};
    struct profile p;
    profile_init(&p);
    int status = 0;
    if (!sample_record(&request, &p, &result, &err))
        status = cli_fail(&err, status_of_errno(result.exec_errno));
    else if (!save_and_sum_up(config, destination, &p))
        status = EXIT_RUN_FAILED;
    profile_free(&p);
    free(path);
    *wait_status = result.wait_status;
    return status;
}

static int sample_main(int argc, char **argv) {
    struct sample_config config = {0};
    string_list words = {0};
    int status, wait_status = 0;
    if (cli_parse(&sample_command, argc, argv, &config, &words, EXIT_RUN_FAILED, &status)) {
        VEC_PUSH(&words, NULL);
        struct destination destination = destination_make(config.output);
        status = record(&config, (char *const *)words.items, &destination, &wait_status);
        free(destination.path);
    }
    VEC_FREE(&words);
    if (status == 0)
        program_exit_alike(wait_status);
    return status;
}

const struct command sample_command = {
    .name = "sample",
    .operands = "[--] PROGRAM [ARGUMENT...]",
    .summary = "Sample a program's CPU time at native speed, with whole stacks",
    .details =
        "All threads, child processes and libraries are sampled, and the program needs no "
        "frame pointers. A summary goes to standard error, and the exit status is the "
        "program's.\n\n"
        "With --pid, sampling goes on until that process ends or you press Ctrl-C. A PROGRAM "
        "then only sets the time, as in: arcprof sample --pid 1234 sleep 10",
    .options = options,
    .option_count = COUNT_OF(options),
    .operand_ends_options = true,
    .main = sample_main,
};
