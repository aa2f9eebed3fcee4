#include "cli/recording/run_output.h"

#include "base/io/output.h"
#include "base/text.h"
#include "cli/cli.h"
#include "cli/recording/summary.h"
#include "process/clock.h"
#include "process/job.h"
#include "record/costs/inlined_allocator.h"
#include "record/costs/turns.h"
#include "record/launch/machine.h"
#include "record/session/process.h"

#include <inttypes.h>
#include <pthread.h>

enum { MAX_WARNINGS = 20, MANY_ROWS = 100 * 1000 };

void run_output_warn(struct run_output *output, const char *sentence) {
    if (output->warnings.texts.count <= MAX_WARNINGS)
        strings_intern(&output->warnings, sentence, strlen(sentence));
    else
        output->unshown_warnings++;
}

static void warn(struct recorder *r, struct process *process, const char *sentence, bool is_fatal) {
    struct run_output *output = r->client->context;
    run_output_warn(output, sentence);
    if (!is_fatal)
        return;
    struct error err;
    error_set_cause(&err, "%s", sentence);
    cli_fail(&err, 0);
    output->engine_failed |= process->is_root;
}

static void add_recycles(struct profile *p, const uint64_t *recycles) {
    static const char *const names[RECYCLE_REASONS] = {
        [RECYCLE_HOT_LAYOUT] = "hot layout",
        [RECYCLE_CODE_CHANGED] = "code changed",
        [RECYCLE_CODE_CACHE_LOW] = "code cache full",
        [RECYCLE_COUNTERS_LOW] = "counters full",
        [RECYCLE_WARM_START_WRONG] = "warm start wrong",
        [RECYCLE_INSTRUMENTATION] = "instrumentation switched",
        [RECYCLE_LONG_RETURNS] = "long returns",
        [RECYCLE_SECOND_THREAD] = "second thread"};
    struct buffer text = {0};
    for (size_t reason = 0; reason < RECYCLE_REASONS; reason++)
        if (recycles[reason])
            buffer_printf(&text, "%s%s %" PRIu64, text.count ? ", " : "", names[reason],
                          recycles[reason]);
    if (text.count)
        profile_add_fact(p, "recycled", "%s", buffer_text(&text));
    buffer_free(&text);
}

static void add_facts(struct profile *p, const struct recorder *r, bool is_over) {
    const struct run_output *output = r->client->context;
    job_add_facts(p, output->argv);
    machine_add_facts(p, &r->recording->engine);
    heap_notes_publish(&r->heap_notes, p);
    if (!is_over)
        return;
    if (r->exit_is_known)
        profile_add_fact(p, "exit", r->exit_signal ? "signal %d" : "%d",
                         r->exit_signal ? r->exit_signal : r->exit_status);
    profile_add_fact(p, "wall_ns", "%" PRId64, r->wall_ns);
    profile_add_fact(p, "cpu_ns", "%" PRId64, r->cpu_ns);
    profile_add_fact(p, "kernel_ns", "%" PRIu64, r->kernel_ns);
    profile_add_fact(p, "threads", "%" PRIu64, r->thread_count);
    profile_add_fact(p, "processes", "%" PRIu64, r->process_count);
    job_add_memory_facts(p, r->memory);
    add_recycles(p, r->recycles);
    if (r->recording->engine.events & EVENTS_TIME)
        profile_add_fact(p, "profiler_ns", "%" PRId64, r->profiler_ns);
}

static struct profile *open_profile(struct recorder *r, bool is_over) {
    const struct run_output *output = r->client->context;
    struct profile *p = recorder_open_profile(r);
    add_facts(p, r, is_over);
    for (uint32_t i = 1; i < output->warnings.texts.count; i++)
        profile_warn(p, "%s", strings_text(&output->warnings, (str_id){i}));
    if (output->unshown_warnings)
        profile_warn(p, "Up to %s more warnings are left out.",
                     text_grouped((int64_t)output->unshown_warnings).text);

    return p;
}

static bool save(struct recorder *r, const struct profile *p, struct destination *destination) {
    struct error err;
    if (recorder_close_profile(r, &err) && destination_save(destination, p, &err))
        return true;
    cli_fail(&err, 0);
    return false;
}

static void save_live_dump(struct recorder *r, struct process *process, const struct part *part) {
    struct run_output *output = r->client->context;
    struct profile *p = open_profile(r, false);
    profile_add_fact(p, "wall_ns", "%" PRId64,
                     monotonic_ns() - MAX(process->part_start_ns, r->start_ns));
    run_costs_publish_part(r, process, part, output->rank);
    free(output->dumped_file);
    output->dumped_file = xasprintf("%s.%u", output->destination.path, ++output->dumps);
    struct destination destination = destination_make(output->dumped_file);
    if (!save(r, p, &destination)) {
        free(output->dumped_file);
        output->dumped_file = NULL;
    }
    free(destination.path);
}

/* Nothing will hold the root back when it ends as a native program, so the file must be there now.
 */
static void save_early(struct recorder *r, struct process *root, const struct part *part) {
    struct run_output *output = r->client->context;
    struct profile *p = open_profile(r, false);
    run_costs_publish(&output->costs, r, output->rank, false);
    run_costs_publish_part(r, root, part, output->rank);
    for (size_t i = 0; i < root->native_execs.count; i++)
        profile_warn(p, "%s", root->native_execs.items[i].warning);
    save(r, p, &output->destination);
}

static struct counter_sum *sum_for(struct recorder *r, const struct process *process) {
    return run_costs_sum_for(&((struct run_output *)r->client->context)->costs, process);
}

static void take_part(struct recorder *r, struct process *process, const struct part *part) {
    struct run_output *output = r->client->context;
    if (part->cause == PART_DUMPED_LIVE)
        save_live_dump(r, process, part);
    if (part->cause == PART_INTERRUPTED && process->is_root)
        save_early(r, process, part);
    if (process->state != PROCESS_OVER)
        process_drop_heap_levels(process);
    if (part->cause != PART_INTERRUPTED)
        run_costs_add_part(&output->costs, r, process, part);
}

static const char *dumped_file(struct recorder *r) {
    return ((const struct run_output *)r->client->context)->dumped_file;
}

static void warn_of_empty_regions(struct profile *p, const struct recording *recording) {
    bool any_matched = false;
    for (size_t i = 0; i < recording->rules.list.count; i++) {
        const struct rule *rule = &recording->rules.list.items[i];
        any_matched |= rule->was_matched;
        if (!rule->was_matched)
            profile_warn(p,
                         "No function matches --region %s; it may be inlined, stripped, or need "
                         "its namespace or a * in its name.",
                         rule->pattern);
    }
    if (p->self.count)
        return;
    if (!recording->instruments_at_start)
        profile_warn(p, "Nothing was counted, because counting was never switched on.");
    else if (!recording->engine.collect_at_start && (any_matched || !recording->rules.list.count))
        profile_warn(p, "Nothing was counted, because the program entered no region.");
}

struct saving {
    struct destination *destination;
    const struct profile *profile;
    struct error err;
    bool ok;
};

static void *save_final(void *context) {
    struct saving *s = context;
    s->ok = destination_save(s->destination, s->profile, &s->err);
    return NULL;
}

static void save_and_sum_up(struct run_output *output, const struct profile *p) {
    struct saving saving = {.destination = &output->destination, .profile = p};
    bool shows_summary = !output->is_quiet && output->rank <= 0;
    /* For a large profile both take long, and they only read it. */
    pthread_t writer;
    bool overlaps = shows_summary && p->self.count > MANY_ROWS &&
                    output_check(output->destination.path, &saving.err) &&
                    pthread_create(&writer, NULL, save_final, &saving) == 0;
    if (overlaps) {
        summary_print(stderr, p, output->destination.path);
        pthread_join(writer, NULL);
    } else {
        save_final(&saving);
    }
    char *refuge = saving.ok ? NULL : destination_rescue(p, &saving.err);
    if (shows_summary && !overlaps && (saving.ok || refuge))
        summary_print(stderr, p, refuge ? refuge : output->destination.path);
    free(refuge);
}

static void finish(struct recorder *r) {
    struct run_output *output = r->client->context;
    struct profile *p = open_profile(r, true);
    run_costs_publish(&output->costs, r, output->rank, true);
    if (output->engine_failed && !p->self.count)
        return; /* nothing ran, so keep the last profile */
    warn_of_empty_regions(p, r->recording);
    struct error err;
    if (!recorder_close_profile(r, &err)) {
        cli_fail(&err, 0);
        return;
    }
    inlined_allocator_warn(p);
    turns_add_facts(&r->index, r->symbolizer);
    recorder_seal_profile(r);
    save_and_sum_up(output, p);
}

struct recorder_client run_output_client(struct run_output *output) {
    strings_init(&output->warnings);
    run_costs_init(&output->costs);
    return (struct recorder_client){.context = output,
                                    .sum_for = sum_for,
                                    .take_part = take_part,
                                    .dumped_file = dumped_file,
                                    .warn = warn,
                                    .finish = finish};
}
