#include "base/text.h"
#include "compat/valgrind/options.h"
#include "record/control/control.h"

#include <inttypes.h>

struct control_options {
    bool stat, back, zero, kill, version;
    const char *events, *dump; /* NULL if not asked for; may be empty */
    const char *instr, *ignored;
};

static bool parse_optional(const struct option_spec *spec, const char *text, void *field,
                           struct error *err) {
    return parse_text(spec, text ? text : "", field, err);
}

#define FIELD(name) offsetof(struct control_options, name)
#define FLAG(option, initial, text)                                                                \
    {                                                                                              \
        .name = #option, .letter = (initial), .help = (text), .parse = parse_flag,                 \
        .offset = FIELD(option)                                                                    \
    }

static const struct option_spec options[] = {
    FLAG(stat, 's', "Show statistics"),
    FLAG(back, 'b', "Show each thread's stack"),
    {.letter = 'e',
     .arg = "A,B",
     .arg_is_optional = true,
     .help = "Show the counts of all events, or of these",
     .parse = parse_optional,
     .offset = FIELD(events)},
    {.name = "dump",
     .letter = 'd',
     .arg = "TEXT",
     .arg_is_optional = true,
     .help = "Write a dump, with TEXT as its label",
     .parse = parse_optional,
     .offset = FIELD(dump)},
    FLAG(zero, 'z', "Discard the counts so far"),
    FLAG(kill, 'k', "Kill the process; its profile is still written"),
    {.name = "instr",
     .letter = 'i',
     .arg = "on|off",
     .help = "Switch instrumentation",
     .parse = parse_text,
     .offset = FIELD(instr)},
    FLAG(version, 0, "Print the version"),
    {.name = "vgdb-prefix", .arg = "PREFIX", .parse = parse_text, .offset = FIELD(ignored)},
};

static bool is_listed(const char *list, const char *name) {
    for (size_t length; *list; list += length + (list[length] == ','))
        if ((length = strcspn(list, ",")) == strlen(name) && text_starts_with(list, name))
            return true;
    return false;
}

/* The events to show, and each one's width; 0 for one that is not shown. */
struct cost_columns {
    int widths[EVENT_KINDS];
    size_t count;
};

static struct cost_columns measure(const struct live_process *p, const char *wanted) {
    struct cost_columns c = {.count = wanted ? p->event_count : 0};
    for (size_t i = 0; i < c.count; i++) {
        if (*wanted && !is_listed(wanted, p->events[i]))
            continue;
        c.widths[i] = (int)strlen(p->events[i]);
        for (const struct live_thread *t = p->threads.items;
             t < p->threads.items + p->threads.count; t++) {
            c.widths[i] = MAX(c.widths[i], (int)strlen(text_grouped(t->costs[i]).text));
            for (size_t k = 0; k < t->frames.count; k++)
                c.widths[i] =
                    MAX(c.widths[i], (int)strlen(text_grouped(t->frames.items[k].costs[i]).text));
        }
    }
    return c;
}

static void print_heads(const struct cost_columns *c, const struct live_process *p) {
    for (size_t i = 0; i < c->count; i++)
        if (c->widths[i])
            printf("%*s ", c->widths[i], p->events[i]);
}

static void print_costs(const struct cost_columns *c, const int64_t *costs, size_t known) {
    for (size_t i = 0; i < c->count; i++)
        if (c->widths[i])
            printf("%*s ", c->widths[i], i < known ? text_grouped(costs[i]).text : ".");
}

static void print_statistics(const struct live_process *p) {
    printf("  Number of running threads: %zu, thread IDs:", p->threads.count);
    for (size_t i = 0; i < p->threads.count; i++)
        printf(" %" PRId64, p->threads.items[i].number);
    fputs("\n  Events collected:", stdout);
    for (size_t i = 0; i < p->event_count; i++)
        printf(" %s", p->events[i]);
    printf("\n  Functions: %s\n  Basic blocks: %s (call sites %s)\n",
           text_grouped(p->functions).text, text_grouped(p->fragments).text,
           text_grouped(p->call_sites).text);
}

static void print_backtrace(const struct cost_columns *c, const struct live_process *p,
                            const struct live_thread *thread) {
    fputs("\n  Frame: ", stdout);
    print_heads(c, p);
    printf("Backtrace for Thread %" PRId64 "\n", thread->number);
    for (size_t i = 0; i < thread->frames.count; i++) {
        const struct live_frame *frame = &thread->frames.items[i];
        printf("   [%2zu]  ", i);
        print_costs(c, frame->costs, frame->cost_count);
        fputs(frame->function, stdout);
        if (frame->calls)
            printf(" (%" PRId64 " x)", frame->calls);
        putchar('\n');
    }
}

static void print_state(const struct control_options *config, const struct live_process *p) {
    if (!p->is_instrumented) {
        puts("  No information available as instrumentation is switched off.\n");
        return;
    }
    if (config->stat)
        print_statistics(p);
    struct cost_columns c = measure(p, config->events);
    if (config->events) {
        fputs("\n  Totals:", stdout);
        print_heads(&c, p);
        for (size_t i = 0; i < p->threads.count; i++) {
            printf("\n   Th%2" PRId64 "  ", p->threads.items[i].number);
            print_costs(&c, p->threads.items[i].costs, p->event_count);
        }
        putchar('\n');
    }
    for (size_t i = 0; config->back && i < p->threads.count; i++)
        print_backtrace(&c, p, &p->threads.items[i]);
    putchar('\n');
}

static bool is_event_list(const char *word) {
    for (int event = 0; event < EVENT_KINDS; event++)
        if (is_listed(word, event_name(event)))
            return true;
    return false;
}

/* The values of -e and -d may stand in the next word, unless that is a pid. */
static string_list attach_values(int argc, char **argv, struct arena *arena) {
    string_list words = {0};
    for (int i = 0; i < argc; i++) {
        const char *next = i + 1 < argc ? argv[i + 1] : "";
        bool is_text = *next != '-' && next[strspn(next, "0123456789")];
        bool takes_next = (strcmp(argv[i], "-e") == 0 && is_event_list(next)) ||
                          (strcmp(argv[i], "-d") == 0 && is_text);
        VEC_PUSH(&words, arena_printf(arena, "%s%s", argv[i], takes_next ? next : ""));
        i += takes_next;
    }
    return words;
}

static bool choose_verb(const struct control_options *config, enum control_verb *verb,
                        struct error *err) {
    bool looks = config->stat || config->back || config->events;
    if (looks + config->zero + config->kill + !!config->dump + !!config->instr > 1)
        return error_set_cause(err, "-d, -z, -k and -i each go alone");
    if (config->instr && strcmp(config->instr, "on") != 0 && strcmp(config->instr, "off") != 0)
        return error_set_cause(err, "--instr takes on or off, not '%s'", config->instr);
    *verb = looks ? (config->back ? CONTROL_STACK : CONTROL_STATUS) : CONTROL_LIST;
    *verb = config->zero ? CONTROL_ZERO : config->kill ? CONTROL_KILL : *verb;
    *verb = config->dump ? CONTROL_DUMP : *verb;
    if (config->instr)
        *verb = strcmp(config->instr, "on") == 0 ? CONTROL_ON : CONTROL_OFF;
    return true;
}

static int control(const struct control_options *config, const string_list *targets) {
    struct error err;
    struct control_request request = {CONTROL_LIST, config->dump, "callgrind", targets->items,
                                      targets->count};
    struct live_processes answer = {0};
    int status = choose_verb(config, &request.verb, &err) && control_ask(&request, &answer, &err)
                     ? 0
                     : cli_fail(&err, 1);
    if (!status && !answer.list.count)
        puts("No active callgrind runs detected.");
    for (const struct live_process *p = answer.list.items;
         p < answer.list.items + answer.list.count; p++) {
        printf("PID %" PRId64 ": %s\n", p->pid, p->command);
        bool failed = request.verb == CONTROL_DUMP && !p->file;
        if (request.verb == CONTROL_STATUS || request.verb == CONTROL_STACK)
            print_state(config, p);
        else if (request.verb != CONTROL_LIST)
            puts(failed ? "  The dump could not be written; see the run's log." : "  OK.");
        status |= failed;
    }
    control_free(&answer);
    return status;
}

static int callgrind_control_main(int argc, char **argv) {
    struct control_options config = {0};
    struct arena arena = {0};
    string_list words = attach_values(argc, argv, &arena), targets = {0};
    int status;
    if (cli_parse(&callgrind_control_command, (int)words.count, (char **)words.items, &config,
                  &targets, 1, &status)) {
        if (config.version)
            puts("callgrind_control-" VALGRIND_RELEASE);
        else
            status = control(&config, &targets);
    }
    VEC_FREE(&words);
    VEC_FREE(&targets);
    arena_free(&arena);
    return status;
}

const struct command callgrind_control_command = {
    .name = "callgrind_control",
    .operands = "[PID|PROGRAM...]",
    .summary = "Stand in for callgrind_control",
    .details =
        "It acts on all your runs of 'arcprof valgrind --tool=callgrind', or on those named. "
        "Without an option it lists them.",
    .options = options,
    .option_count = COUNT_OF(options),
    .link_name = "callgrind_control",
    .main = callgrind_control_main,
};
