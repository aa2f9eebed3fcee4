/* Valgrind's messages: the ==PID== lines, its banner and its closing summary. */
#pragma once

#include "compat/valgrind/options.h"

struct log {
    const struct valgrind_config *config;
    int fd; /* unless it goes to files; -1 for nowhere */
    int64_t start_ns;
    pid_t open_line;  /* the process whose last text did not end its line, or 0 */
    char *first_file; /* the launched process's */
};

/* Expands %p, %q{VAR}, %n and %%. Returns the name, to be freed, or NULL. */
char *expand_file_name(const char *pattern, pid_t pid, unsigned number, struct error *err);

/* Before the launch: opens the log, or empties its file. */
bool log_open(struct log *log, const struct valgrind_config *config, struct launch *launch,
              struct error *err);
/* Writes `text` with the process's prefix before each line. `mark` is '=' for ordinary lines, '-'
 * for warnings, '*' for the program's own, which may stop in the middle of one, and 0 for no
 * prefix. */
void log_write(struct log *log, const struct process *p, char mark, const char *text);
/* A forked child gets a banner only in a log file of its own. */
void log_banner(struct log *log, const struct process *p);
/* `totals` are by engine_event. */
void log_summary(struct log *log, const struct process *p, uint64_t events, const int64_t *totals);
