#include "record/control/control.h"
#include "base/text.h"
#include "cli/cli.h"
#include "render/grid.h"

#include <inttypes.h>

struct control_config {
    const char *label;
    bool all;
};

static const struct option_spec options[] = {
    {.name = "label",
     .arg = "TEXT",
     .help = "Name the dump",
     .parse = parse_text,
     .offset = offsetof(struct control_config, label)},
    {.name = "all",
     .help = "Act on every run, when there are several and none is named",
     .parse = parse_flag,
     .offset = offsetof(struct control_config, all)},
};

/* For the verbs that change a run. */
static const char *const outcomes[CONTROL_VERBS] = {
    [CONTROL_DUMP] = "could not write its dump; see its messages",
    [CONTROL_ZERO] = "counts from zero again",
    [CONTROL_ON] = "is now counted",
    [CONTROL_OFF] = "is no longer counted",
    [CONTROL_KILL] = "is killed; its profile is still written",
};

static void put_costs(struct grid *grid, const struct live_process *p, const int64_t *costs,
                      size_t known, size_t shown) {
    for (size_t i = 0; i < shown; i++)
        grid_put(grid, (struct column){.title = p->events[i], .key = p->events[i]},
                 i < known ? grid_count(grid, costs[i]) : (struct cell){.text = ""});
}

static void put_name(struct grid *grid, const char *title, const char *name) {
    grid_put(grid, (struct column){.title = title, .key = title, .kind = COLUMN_NAME},
             (struct cell){.text = name});
    grid_end_row(grid);
}

static void print_threads(struct page *page, const struct live_process *p) {
    struct grid grid = {.page = page};
    for (const struct live_thread *t = p->threads.items; t < p->threads.items + p->threads.count;
         t++) {
        grid_put(&grid, (struct column){.title = "thread", .key = "thread"},
                 grid_number(&grid, t->number));
        grid_put(&grid, (struct column){.title = "tid", .key = "tid"},
                 (struct cell){.text = grid_printf(&grid, "%" PRId64, t->tid)});
        put_costs(&grid, p, t->costs, p->event_count, p->event_count);
        put_name(&grid, "name", t->name);
    }
    grid_finish(&grid);
}

static void print_stack(struct page *page, const struct live_process *p,
                        const struct live_thread *thread) {
    page_heading(page,
                 "Thread %" PRId64 " (%s): open calls, innermost first, with their cost so far",
                 thread->number, thread->name);
    struct grid grid = {.page = page};
    for (size_t i = 0; i < thread->frames.count; i++) {
        const struct live_frame *frame = &thread->frames.items[i];
        put_costs(&grid, p, frame->costs, frame->cost_count, 1);
        put_name(&grid, "function", frame->function);
    }
    grid_finish(&grid);
}

static void print_process(struct page *page, const struct live_process *p, enum control_verb verb) {
    if (p->file) {
        printf("%" PRId64 " (%s) wrote %s\n", p->pid, p->command, p->file);
    } else if (outcomes[verb]) {
        printf("%" PRId64 " (%s) %s\n", p->pid, p->command, outcomes[verb]);
    } else if (verb == CONTROL_LIST) {
        printf("%-8" PRId64 " %-3s  %s\n", p->pid, p->is_instrumented ? "on" : "off", p->command);
    } else {
        page_heading(page, "Process %" PRId64 "%s: %s", p->pid,
                     p->is_instrumented ? "" : " (counting is off)", p->command);
        print_threads(page, p);
        for (size_t i = 0; verb == CONTROL_STACK && i < p->threads.count; i++)
            print_stack(page, p, &p->threads.items[i]);
    }
}

static bool read_request(const struct control_config *config, const string_list *words,
                         struct control_request *request, struct error *err) {
    *request = (struct control_request){.verb = CONTROL_LIST, .label = config->label};
    if (words->count) {
        for (request->verb = 0; request->verb < CONTROL_VERBS; request->verb++)
            if (strcmp(control_verbs[request->verb], words->items[0]) == 0)
                break;
        request->targets = words->items + 1;
        request->target_count = words->count - 1;
    }
    if (request->verb == CONTROL_VERBS) {
        error_set_cause(err, "'%s' is not an action", words->items[0]);
        return error_set_remedy(err, "give list, status, stack, dump, zero, on, off or kill");
    }
    return !config->label || request->verb == CONTROL_DUMP ||
           error_set_cause(err, "--label goes only with dump");
}

static bool check_only_one_run(struct error *err) {
    struct live_processes running = {0};
    bool ok = control_ask(&(struct control_request){.verb = CONTROL_LIST}, &running, err);
    if (ok && running.run_count > 1) {
        error_set_cause(err, "%zu runs are being profiled", running.run_count);
        ok = error_set_remedy(err, "name one by pid or program, as 'arcprof control' lists them, "
                                   "or add --all");
    }
    control_free(&running);
    return ok;
}

static int control(const struct control_config *config, const string_list *words) {
    struct error err;
    struct control_request request;
    struct live_processes answer = {0};
    bool ok = read_request(config, words, &request, &err);
    bool is_unaimed = ok && outcomes[request.verb] && !request.target_count && !config->all;
    ok = ok && (!is_unaimed || check_only_one_run(&err)) && control_ask(&request, &answer, &err);
    if (ok && !answer.list.count && request.verb == CONTROL_LIST) {
        puts("None of your programs is being profiled.");
    } else if (ok && !answer.list.count) {
        error_set_cause(&err, "none of your programs is being profiled");
        ok = error_set_remedy(&err, "start one with 'arcprof run'");
    }
    int status = ok ? 0 : cli_fail(&err, EXIT_ERROR);
    struct page page = page_for(stdout, FORMAT_TEXT);
    for (size_t i = 0; i < answer.list.count; i++) {
        print_process(&page, &answer.list.items[i], request.verb);
        if (request.verb == CONTROL_DUMP && !answer.list.items[i].file)
            status = EXIT_ERROR;
    }
    control_free(&answer);
    return status;
}

static int control_main(int argc, char **argv) {
    struct control_config config = {0};
    string_list words = {0};
    int status;
    if (cli_parse(&control_command, argc, argv, &config, &words, EXIT_ERROR, &status))
        status = control(&config, &words);
    VEC_FREE(&words);
    return status;
}

const struct command control_command = {
    .name = "control",
    .operands = "[ACTION [PID|PROGRAM...]]",
    .summary = "Look into or steer a program that is being counted",
    .details = "It reaches your own runs of 'arcprof run' and 'arcprof valgrind', also while they "
               "are blocked. The actions are:\n\n"
               "  list     the processes (the default)\n"
               "  status   each thread's counts since the last dump or zero\n"
               "  stack    also each thread's open calls\n"
               "  dump     write those counts to a numbered file, and start a new part\n"
               "  zero     discard those counts\n"
               "  on, off  switch counting and simulation\n"
               "  kill     end the process; its profile is still written",
    .options = options,
    .option_count = COUNT_OF(options),
    .main = control_main,
};
