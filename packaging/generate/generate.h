/* Writers of the files that are made from the commands' option tables at build time. */
#pragma once

#include "cli/cli.h"

/* arcprof(1), which lists the commands, and arcprof-NAME(1). */
void write_main_manual(FILE *out);
void write_command_manual(const struct command *command, FILE *out);

void write_bash_completion(FILE *out);
void write_zsh_completion(FILE *out);
void write_fish_completion(FILE *out);
