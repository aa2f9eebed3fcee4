#include "compat/valgrind/options.h"

#include "base/text.h"

static bool parse_nothing(const struct option_spec *spec, const char *text, void *field,
                          struct error *err) {
    (void)spec, (void)text, (void)field, (void)err;
    return true;
}

/* For options that would change the numbers, but for the value that changes nothing. */
static bool parse_refused(const struct option_spec *spec, const char *text, void *field,
                          struct error *err) {
    (void)field;
    if (text && strcmp(text, "no") == 0)
        return true;
    error_set_cause(err, "arcprof does not support --%s", spec->name);
    return error_set_remedy(err, "leave the option out, or run Valgrind itself");
}

/* For options that ask Valgrind for something besides the profile. */
static bool parse_unheeded(const struct option_spec *spec, const char *text, void *field,
                           struct error *err) {
    (void)field, (void)err;
    if (text && (strcmp(text, "no") == 0 || strcmp(text, "none") == 0))
        return true;
    char *sentence = xasprintf("--%s has no effect: it is for Valgrind's own reports or its gdb "
                               "server, which arcprof does not have.",
                               spec->name);
    cli_warn(sentence);
    free(sentence);
    return true;
}

static bool parse_only_yes(const struct option_spec *spec, const char *text, void *field,
                           struct error *err) {
    return (text && strcmp(text, "yes") == 0) || parse_refused(spec, NULL, field, err);
}

static bool parse_verbosity(const struct option_spec *spec, const char *text, void *field,
                            struct error *err) {
    (void)text, (void)err;
    *(int *)field += spec->letter == 'v' ? 1 : -1;
    return true;
}

static bool parse_log(const struct option_spec *spec, const char *text, void *field,
                      struct error *err) {
    struct log_target *log = field;
    *log = (struct log_target){text_ends_with(spec->name, "fd")     ? LOG_TO_FD
                               : text_ends_with(spec->name, "file") ? LOG_TO_FILE
                                                                    : LOG_TO_SOCKET,
                               text};
    return log->kind != LOG_TO_FD || strcmp(text, "-1") == 0 ||
           parse_count(spec, text, &(uint64_t){0}, err);
}

static const struct rule_option {
    const char *name;
    enum rule_kind kind;
    unsigned least, most; /* a hook has just one value */
} rule_options[] = {
    {"dump-before", RULE_HOOK, RANGE_DUMP_BEFORE, 0},
    {"dump-after", RULE_HOOK, RANGE_DUMP_AFTER, 0},
    {"zero-before", RULE_HOOK, RANGE_ZERO_BEFORE, 0},
    {"toggle-collect", RULE_HOOK, RANGE_TOGGLE, 0},
    {"separate-recs", RULE_DEPTHS, 1, MAX_DEPTHS},
    {"separate-callers", RULE_CALLERS, 0, MAX_CALLERS},
    {"fn-skip", RULE_SKIP, 0, 0},
};

const char *valgrind_rule_option(const struct rule *rule) {
    const struct rule_option *option = rule_options;
    while (option->kind != rule->kind || (rule->kind == RULE_HOOK && option->least != rule->value))
        option++;
    return option->name;
}

/* The text is a pattern, a number for all functions, or NUMBER=PATTERN from --separate-recsN. */
static bool parse_rule(const struct option_spec *spec, const char *text, void *field,
                       struct error *err) {
    struct rules *rules = field;
    const struct rule_option *option = rule_options;
    while (!text_starts_with(spec->name, option->name))
        option++;
    struct rule rule = {text, option->kind, option->least, false};
    if (option->most) {
        char *end;
        unsigned long number = strtoul(text, &end, 10);
        bool has_pattern = text_ends_with(spec->name, "N");
        if (end == text || *end != (has_pattern ? '=' : '\0') || number < option->least ||
            number > option->most)
            return error_set_cause(err, "--%s takes a number from %u to %u, not '%s'", spec->name,
                                   option->least, option->most, text);
        rule = (struct rule){end + 1, option->kind, number, false};
        if (!has_pattern) {
            *(rule.kind == RULE_DEPTHS ? &rules->usual.depths : &rules->usual.callers) = rule.value;
            return true;
        }
    }
    VEC_PUSH(&rules->list, rule);
    return true;
}

#define FIELD(name) offsetof(struct valgrind_config, name)
#define OPTION(option, value, standard, parser, field, text)                                       \
    {                                                                                              \
        .name = (option), .arg = (value), .default_text = (standard), .help = (text),              \
        .parse = (parser), .offset = FIELD(field)                                                  \
    }
#define SWITCH(option, standard, field, text)                                                      \
    OPTION(option, "yes|no", standard, parse_yes_no, field, text)
#define RULE(option, value, standard, text)                                                        \
    OPTION(option, value, standard, parse_rule, callgrind.rules, text)
#define UNLISTED(option, parser)                                                                   \
    { .name = (option), .arg = "VALUE", .arg_is_optional = true, .parse = (parser) }
#define REFUSED(option) UNLISTED(option, parse_refused)
#define UNHEEDED(option) UNLISTED(option, parse_unheeded)
#define HARMLESS(option) UNLISTED(option, parse_nothing)

static const struct option_spec options[] = {
    OPTION("tool", "callgrind|cachegrind", NULL, parse_text, tool, "The tool to stand in for"),
    OPTION("version", NULL, NULL, parse_flag, wants_version,
           "Print the Valgrind release we follow"),
    {.name = "quiet",
     .letter = 'q',
     .help = "Print no banner and no summary",
     .parse = parse_verbosity,
     .offset = FIELD(verbosity)},
    {.name = "verbose",
     .letter = 'v',
     .help = "Also name each file that is written",
     .parse = parse_verbosity,
     .offset = FIELD(verbosity)},
    SWITCH("command-line-only", "no", command_line_only, "Pass over .valgrindrc and VALGRIND_OPTS"),
    OPTION("main-stacksize", "BYTES", NULL, parse_count, main_stacksize,
           "Let the first thread's stack grow at least this far"),
    OPTION("num-callers", "N", "12", parse_count, num_callers,
           "Show this many calls in a backtrace that the program prints"),
    OPTION("log-fd", "N", "2", parse_log, log, "Write messages to this descriptor"),
    OPTION("log-file", "FILE", NULL, parse_log, log, "Write messages to FILE"),
    OPTION("log-socket", "ADDRESS:PORT", NULL, parse_log, log, "Send messages to this socket"),
    SWITCH("time-stamp", "no", time_stamp, "Put the time since the start in each message"),
    SWITCH("child-silent-after-fork", "no", child_silent_after_fork, "Silence forked children"),
    SWITCH("trace-children", "no", trace_children, "Follow exec"),
    OPTION("trace-children-skip", "PATTERN,...", NULL, parse_text, skipped_programs,
           "Do not follow exec into these programs"),
    OPTION("trace-children-skip-by-arg", "PATTERN,...", NULL, parse_text, skipped_arguments,
           "Do not follow an exec that has such an argument"),
    SWITCH("demangle", "yes", demangle, "Demangle C++ and Rust names"),
    SWITCH("show-below-main", "no", show_below_main, "Name the functions that call main"),
    OPTION("extra-debuginfo-path", "FOLDER", NULL, parse_text, extra_debuginfo_path,
           "Also look for debug files here"),
    SWITCH("enable-debuginfod", "yes", enable_debuginfod, "Ask the servers in DEBUGINFOD_URLS"),
    SWITCH("cache-sim", "no", cache_sim, "Simulate the caches"),
    SWITCH("branch-sim", "no", branch_sim, "Simulate branch prediction"),
    MACHINE_OPTIONS(FIELD(machine)),

    OPTION("callgrind-out-file", "FILE", "callgrind.out.%p", parse_text, callgrind.out_file,
           "Callgrind's output"),
    SWITCH("dump-line", "yes", callgrind.dump_line, "Give costs by line"),
    SWITCH("dump-instr", "no", callgrind.dump_instr, "Give costs by instruction"),
    SWITCH("compress-strings", "yes", callgrind.compress_strings, "Write each name only once"),
    SWITCH("compress-pos", "yes", callgrind.compress_pos, "Write positions as differences"),
    SWITCH("combine-dumps", "no", callgrind.combine_dumps, "Put all dumps in one file"),
    OPTION("dump-every-bb", "N", "0", parse_count, callgrind.dump_every_bb,
           "Dump after every N basic blocks; 0 is never"),
    RULE("dump-before", "FUNCTION", NULL, "Dump on entering FUNCTION"),
    RULE("dump-after", "FUNCTION", NULL, "Dump on leaving FUNCTION"),
    RULE("zero-before", "FUNCTION", NULL, "Discard the counts on entering FUNCTION"),
    SWITCH("instr-atstart", "yes", callgrind.instr_atstart, "Start with instrumentation on"),
    SWITCH("collect-atstart", "yes", callgrind.collect_atstart, "Start with collection on"),
    RULE("toggle-collect", "FUNCTION", NULL, "Flip collection on entering and leaving FUNCTION"),
    SWITCH("collect-jumps", "no", callgrind.collect_jumps, "Count jumps"),
    SWITCH("collect-bus", "no", callgrind.collect_bus, "Count locked instructions"),
    OPTION("collect-systime", "no|yes|msec|usec|nsec", "no", parse_choice,
           callgrind.collect_systime, "Count and time system calls"),
    SWITCH("simulate-wb", "no", callgrind.simulate_wb, "Count misses that write a dirty line back"),
    SWITCH("simulate-hwpref", "no", callgrind.simulate_hwpref,
           "Prefetch streams into the last level"),
    SWITCH("cacheuse", "no", callgrind.cacheuse,
           "Count how well the lines that were loaded are used"),
    SWITCH("separate-threads", "no", callgrind.separate_threads, "Write a file for each thread"),
    RULE("separate-callers", "N", "0", "Tell functions apart by their last N callers"),
    RULE("separate-callersN", "FUNCTION", NULL, "The same for FUNCTION alone; N is a number"),
    RULE("separate-recs", "N", "2", "Tell N levels of recursion apart"),
    RULE("separate-recsN", "FUNCTION", NULL, "The same for FUNCTION alone; N is a number"),
    SWITCH("skip-plt", "yes", callgrind.skip_plt, "Charge PLT stubs to their callers"),
    SWITCH("skip-direct-rec", "no", callgrind.skip_direct_rec,
           "Count no new level when a function calls itself"),
    RULE("fn-skip", "FUNCTION", NULL, "Charge FUNCTION and its calls to its callers"),

    OPTION("cachegrind-out-file", "FILE", "cachegrind.out.%p", parse_text, cachegrind.out_file,
           "Cachegrind's output"),
    SWITCH("instr-at-start", "yes", cachegrind.instr_at_start, "Start Cachegrind switched on"),

    /* Older names. */
    SWITCH("simulate-cache", NULL, cache_sim, NULL),
    SWITCH("trace-jump", NULL, callgrind.collect_jumps, NULL),
    OPTION("L2", "SIZE,WAYS,LINE", NULL, parse_geometry, machine.ll, NULL),

    // clang-format off
    REFUSED("simulate-sectors"), REFUSED("pop-on-jump"),
    REFUSED("fn-groupN"), REFUSED("collect-alloc"), REFUSED("dump-bb"), REFUSED("dump-bbs"),
    REFUSED("compress-mangled"), REFUSED("obj-skip"), REFUSED("xml"), REFUSED("debuginfo-server"),
    REFUSED("modify-fds"), REFUSED("require-text-symbol"), UNLISTED("mangle-names", parse_only_yes),

    /* These ask for Valgrind's own reports, or for its gdb server. */
    UNHEEDED("track-fds"), UNHEEDED("stats"), UNHEEDED("vgdb-error"), UNHEEDED("vgdb-stop-at"),
    UNHEEDED("wait-for-gdb"), UNHEEDED("progress-interval"), UNHEEDED("ct-verbose"),
    UNHEEDED("ct-vstart"), UNHEEDED("debug-dump"), UNHEEDED("dump-error"),
    UNHEEDED("profile-flags"), UNHEEDED("profile-heap"), UNHEEDED("profile-interval"),
    UNHEEDED("trace-cfi"), UNHEEDED("trace-flags"), UNHEEDED("trace-malloc"),
    UNHEEDED("trace-notabove"), UNHEEDED("trace-notbelow"), UNHEEDED("trace-redir"),
    UNHEEDED("trace-sched"), UNHEEDED("trace-signals"), UNHEEDED("trace-symtab"),
    UNHEEDED("trace-symtab-patt"), UNHEEDED("trace-syscalls"), UNHEEDED("xtree-memory"),

    /* These tune Valgrind's core, or reports of errors, which a profiler does not find. */
    HARMLESS("error-exitcode"), HARMLESS("error-limit"), HARMLESS("error-markers"),
    HARMLESS("exit-on-first-error"), HARMLESS("show-error-list"),
    HARMLESS("suppressions"), HARMLESS("default-suppressions"), HARMLESS("gen-suppressions"),
    HARMLESS("input-fd"), HARMLESS("fullpath-after"), HARMLESS("fair-sched"),
    HARMLESS("scheduling-quantum"), HARMLESS("smc-check"), HARMLESS("max-stackframe"),
    HARMLESS("max-threads"), HARMLESS("valgrind-stacksize"), HARMLESS("sim-hints"),
    HARMLESS("kernel-variant"), HARMLESS("run-libc-freeres"), HARMLESS("run-cxx-freeres"),
    HARMLESS("keep-debuginfo"), HARMLESS("read-inline-info"), HARMLESS("read-var-info"),
    HARMLESS("dsymutil"), HARMLESS("allow-mismatched-debuginfo"),
    HARMLESS("merge-recursive-frames"), HARMLESS("num-transtab-sectors"),
    HARMLESS("avg-transtab-entry-size"), HARMLESS("aspace-minaddr"), HARMLESS("show-emwarns"),
    HARMLESS("sigill-diagnostics"), HARMLESS("soname-synonyms"), HARMLESS("vgdb"),
    HARMLESS("vgdb-prefix"), HARMLESS("vgdb-poll"), HARMLESS("vgdb-shadow-registers"),
    HARMLESS("vex-iropt-register-updates"), HARMLESS("vex-iropt-level"),
    HARMLESS("vex-iropt-fold-expr"), HARMLESS("vex-iropt-unroll-thresh"),
    HARMLESS("vex-iropt-verbosity"), HARMLESS("vex-regalloc-version"), HARMLESS("vex-guest-chase"),
    HARMLESS("vex-guest-max-insns"), HARMLESS("px-default"), HARMLESS("px-file-backed"),
    HARMLESS("alignment"), HARMLESS("redzone-size"), HARMLESS("core-redzone-size"),
    HARMLESS("realloc-zero-bytes-frees"), HARMLESS("max-guard-pages"), HARMLESS("resync-filter"),
    HARMLESS("sanity-level"), HARMLESS("sym-offsets"), HARMLESS("unw-stack-scan-frames"),
    HARMLESS("unw-stack-scan-thresh"), HARMLESS("xml-fd"), HARMLESS("xml-file"),
    HARMLESS("xml-socket"), HARMLESS("xml-user-comment"), HARMLESS("xtree-compress-strings"),
    HARMLESS("xtree-memory-file"),
    {.letter = 's', .parse = parse_nothing}, {.letter = 'd', .parse = parse_nothing},
    // clang-format on
};

const struct command valgrind_command = {
    .name = "valgrind",
    .operands = "PROGRAM [ARGUMENT...]",
    .summary = "Stand in for Valgrind's Callgrind and Cachegrind",
    .details = "Options are read from ~/.valgrindrc, VALGRIND_OPTS, ./.valgrindrc and the command "
               "line, and a value must follow its option after '='. In a file's name, %p is the "
               "process id, %q{VAR} a variable and %n the process's number. FUNCTION is a "
               "demangled name, in which * and ? are wildcards.\n\n"
               "Valgrind's other options are accepted where they cannot change the numbers, and "
               "refused by name where they would. --cpu and --repeatable are arcprof's own: "
               "Valgrind always shows the program one fixed processor, and arcprof shows the real "
               "one unless asked.",
    .options = options,
    .option_count = COUNT_OF(options),
    .link_name = "valgrind",
    .operand_ends_options = true,
    .main = valgrind_main,
};
