/* Valgrind's messages: the ==PID== lines, its banner and its closing summary. */
#pragma once

#include "compat/valgrind/options.h"

struct log {
    const struct valgrind_config *config;
    int fd; /* unless it goes to files; -1 for nowhere */
    int64_t start_ns;
    char *first_file; /* the launched process's */
};

/* Expands %p, %q{VAR}, %n and %%. Returns the name, to be freed, or NULL. */
char *expand_file_name(const char *pattern, pid_t pid, unsigned number, struct error *err);

/* Before the launch: opens the log, or empties its file. */
bool log_open(struct log *log, const struct valgrind_config *config, struct launch *launch,
              struct error *err);
/* Writes `text`, whose lines each end in a newline, under the process's prefix. `mark` is '=' for
 * ordinary lines and '-' for warnings. */
void log_write(const struct log *log, const struct process *p, char mark, const char *text);
/* A forked child gets a banner only in a log file of its own. */
void log_banner(const struct log *log, const struct process *p);
/* `totals` are by engine_event. */
void log_summary(const struct log *log, const struct process *p, uint32_t events,
                 const int64_t *totals);
