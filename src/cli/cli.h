/* What all commands share: the list of them, exit statuses, and how errors are printed. */
#pragma once

#include "cli/options.h"

enum {
    EXIT_GATE = 1, /* a limit such as --fail-above was passed */
    EXIT_ERROR = 2,
    /* Commands that run a program keep clear of its statuses, as env does. */
    EXIT_RUN_FAILED = 125,
    EXIT_CANNOT_EXECUTE = 126,
    EXIT_NOT_FOUND = 127,
};

#define DEFAULT_PROFILE "profile.arc"

#define COMMAND(name) extern const struct command name##_command;
#include "cli/commands.def"
#undef COMMAND

/* Ends with NULL. */
extern const struct command *const commands[];

/* TMPDIR, or else /tmp. */
const char *cli_temporary_folder(void);

/* Prints the cause and the remedy on stderr, and returns `status`. */
int cli_fail(const struct error *err, int status);
/* Prints a sentence on stderr as a warning. */
void cli_warn(const char *sentence);

/* options_parse() for a command's main(). Returns false when the command is over, with the help or
 * an error printed, and `*status` set to 0 or to `error_status`. */
bool cli_parse(const struct command *command, int argc, char **argv, void *config,
               string_list *operands, int error_status, int *status);
