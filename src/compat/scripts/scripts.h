/* What the command lines of Valgrind's scripts share. */
#pragma once

#include "cli/cli.h"
#include "compat/release.h"

/* The statuses of the Python scripts. Those in Perl use EXIT_ERROR. */
enum { EXIT_SCRIPT_FAILED = 1, EXIT_SCRIPT_USAGE = 2 };

#define VERSION_OPTION(config, short_letter)                                                       \
    {                                                                                              \
        .name = "version", .letter = (short_letter), .help = "Show the version",                   \
        .parse = parse_flag, .offset = offsetof(config, wants_version)                             \
    }

#define RENAMING_OPTIONS(config)                                                                   \
    {.name = "mod-filename",                                                                       \
     .arg = "s/OLD/NEW/",                                                                          \
     .help = "Change file names by a regular expression",                                          \
     .parse = parse_substitution,                                                                  \
     .offset = offsetof(config, renaming.file)},                                                   \
    {                                                                                              \
        .name = "mod-funcname", .arg = "s/OLD/NEW/", .help = "Change function names likewise",     \
        .parse = parse_substitution, .offset = offsetof(config, renaming.function)                 \
    }

/* Returns 0. */
static inline int script_print_version(const struct command *command) {
    printf("%s-" VALGRIND_RELEASE "\n", command->name);
    return 0;
}

/* Prints that the command got the wrong number of profiles, and returns the status. */
static inline int script_refuse_operands(const struct command *command, const char *wanted) {
    struct error err;
    error_set_cause(&err, "%s needs %s", command->name, wanted);
    error_set_remedy(&err, "see 'arcprof %s --help'", command->name);
    return cli_fail(&err, EXIT_SCRIPT_USAGE);
}

/* cg_annotate as it was up to Valgrind 3.20. */
int cg_annotate_old_main(int argc, char **argv);
