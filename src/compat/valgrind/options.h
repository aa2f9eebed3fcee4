/* Valgrind's command line, for the tools Callgrind and Cachegrind. */
#pragma once

#include "cli/recording/launching.h"
#include "compat/release.h"

enum system_time { SYSTIME_NO, SYSTIME_YES, SYSTIME_MSEC, SYSTIME_USEC, SYSTIME_NSEC };

struct log_target {
    enum { LOG_TO_FD, LOG_TO_FILE, LOG_TO_SOCKET } kind;
    const char *text;
};

struct valgrind_config {
    const char *tool;
    bool is_cachegrind, is_other_tool, wants_version, command_line_only;
    uint64_t main_stacksize, num_callers;
    int verbosity; /* 0 is the usual */
    struct log_target log;
    bool time_stamp, child_silent_after_fork;
    bool trace_children;
    const char *skipped_programs, *skipped_arguments; /* patterns parted by commas */
    bool demangle, show_below_main, enable_debuginfod;
    const char *extra_debuginfo_path;
    bool cache_sim, branch_sim;
    struct machine_choice machine;

    struct {
        const char *out_file;
        bool dump_line, dump_instr, compress_strings, compress_pos, combine_dumps;
        uint64_t dump_every_bb;
        bool instr_atstart, collect_atstart, collect_jumps, collect_bus;
        int collect_systime;
        bool simulate_wb, simulate_hwpref, cacheuse;
        bool separate_threads, skip_plt, skip_direct_rec;
        struct rules rules;
    } callgrind;
    struct {
        const char *out_file;
        bool instr_at_start;
    } cachegrind;

    char **program; /* its argv, which may be empty */
    struct arena arena;
};

int valgrind_main(int argc, char **argv);

/* Reads ~/.valgrindrc, $VALGRIND_OPTS, ./.valgrindrc and then argv into a zeroed `config`. With
 * an error, `is_other_tool` tells that the command is for Valgrind itself. */
enum parse_result valgrind_parse(int argc, char **argv, struct valgrind_config *config,
                                 struct error *err);
/* The name of the option that gave a rule. */
const char *valgrind_rule_option(const struct rule *rule);
void valgrind_config_free(struct valgrind_config *config);
