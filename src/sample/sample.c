#include "sample/sample.h"

#include "base/io/descriptors.h"
#include "base/text.h"
#include "process/job.h"
#include "process/program.h"
#include "sample/sampler.h"

#include <elf.h>
#include <errno.h>
#include <inttypes.h>
#include <sys/wait.h>

enum { MS = 1000 * 1000 };

/* From the best to the last resort, as in SAMPLE_METHODS. */
static const struct sample_method *const methods[] = {&perf_method, &ptrace_method, &timer_method};

#define FOREIGN_PROC "/proc is missing, or is that of another pid namespace"

static bool can_open(const struct sample_method *method, struct sampler *s, struct error *err) {
    if (method != &perf_method && !proc_is_ours())
        return error_set_cause(err, "%s is not available (" FOREIGN_PROC ")", method->name);
    return method->open(s, err);
}

static const char *remedy_for(const char *refusals) {
    if (strstr(refusals, FOREIGN_PROC))
        return "mount a /proc of this pid namespace";
    if (strstr(refusals, "ulimit"))
        return "raise that limit, or try another --method";
    return "be the process's owner or root, and set the sysctl kernel.perf_event_paranoid to 2 or "
           "less";
}

static const struct sample_method *open_method(struct sampler *s, int choice, struct profile *p,
                                               struct error *err) {
    struct buffer refusals = {0};
    const struct sample_method *opened = NULL;
    for (int i = 0; i < (int)COUNT_OF(methods) && !opened; i++) {
        if (choice && choice != i + 1)
            continue;
        if (can_open(methods[i], s, err))
            opened = methods[i];
        else
            buffer_printf(&refusals, "%s%s", refusals.count ? " and " : "", err->cause);
    }
    if (!opened) {
        error_set_cause(err, "cannot sample process %d: %s", s->target, buffer_text(&refusals));
        error_set_remedy(err, "%s", remedy_for(err->cause));
    } else if (refusals.count) {
        profile_warn(p, "%s, so time was sampled %s.", buffer_text(&refusals), opened->how);
    }
    buffer_free(&refusals);
    return opened;
}

static bool check_target(pid_t pid, struct error *err) {
    if (!proc_is_ours()) {
        error_set_cause(err, "cannot sample process %d: " FOREIGN_PROC, pid);
        return error_set_remedy(err, "%s", remedy_for(err->cause));
    }
    pid_t leader = proc_status_id(pid, "Tgid");
    if (leader == pid)
        return true;
    if (leader) {
        error_set_cause(err, "%d is a thread, not a process", pid);
        return error_set_remedy(err, "use --pid %d", leader);
    }
    error_set_cause(err, "there is no process %d", pid);
    return error_set_remedy(err, "look up its id with ps or pgrep");
}

static const char *cause_of_unseen_time(const struct sampler *s) {
    if (s->samples.throttles)
        return "the kernel held samples back";
    if (s->omits_traced)
        return "traced processes were left alone, and short-lived threads can end before a sample";
    if (s->blind_spot)
        return s->blind_spot;
    return "short-lived threads can end before a sample, and a busy machine skips some";
}

static void warn_of_unseen_time(const struct sampler *s, struct profile *p) {
    int64_t unseen_ns = s->cpu_ns - (s->samples.taken + s->samples.lost) * s->period_ns;
    if (s->omits_traced)
        profile_warn(p, "Processes that the program traces, or might, were not sampled, since it "
                        "would have noticed; --method perf samples them too.");
    if (unseen_ns > s->cpu_ns / 20 && unseen_ns > MAX(20 * (int64_t)MS, 3 * s->period_ns))
        profile_warn(p, "%s ms of the %s ms of CPU time are in no sample: %s.",
                     text_grouped(unseen_ns / MS).text, text_grouped(s->cpu_ns / MS).text,
                     cause_of_unseen_time(s));
    else if (!s->samples.taken)
        profile_warn(p,
                     "The program used too little CPU time to be sampled; raise --rate, or count "
                     "its instructions with arcprof run.");
}

static void add_facts(const struct sampler *s, const struct sample_request *request,
                      int64_t wall_ns, struct profile *p) {
    const struct tasks *tasks = &s->samples.tasks;
    char *running[] = {tasks->processes.count ? (char *)tasks->processes.items[0].command : NULL,
                       NULL};
    job_add_facts(p, request->pid ? running : request->argv);
    if (!request->pid && WIFSIGNALED(s->wait_status))
        profile_add_fact(p, "exit", "signal %d", WTERMSIG(s->wait_status));
    else if (!request->pid)
        profile_add_fact(p, "exit", "%d", WEXITSTATUS(s->wait_status));
    profile_add_fact(p, "wall_ns", "%" PRId64, wall_ns);
    profile_add_fact(p, "cpu_ns", "%" PRId64, MAX(s->cpu_ns, s->samples.taken * s->period_ns));
    job_add_memory_facts(p, s->memory);
    if (s->kernel_ns)
        profile_add_fact(p, "kernel_ns", "%" PRId64, s->kernel_ns);
    profile_add_fact(p, "threads", "%zu", MAX(tasks->threads_started, 1));
    profile_add_fact(p, "processes", "%zu", MAX(tasks->processes_started, 1));
}

bool sample_record(const struct sample_request *request, struct profile *p,
                   struct sample_result *result, struct error *err) {
    *result = (struct sample_result){0};
    if (host_cpu.elf_machine == EM_NONE) {
        error_set_cause(err, "arcprof cannot sample on this processor");
        return error_set_remedy(err, "record with perf or gprof, and read the result with arcprof");
    }
    if (!descriptors_suffice(err))
        return false;
    struct sampler s = {.profile = p,
                        .has_fallback = !request->method,
                        .period_ns = 1000 * (int64_t)MS / (int64_t)request->rate,
                        .target = request->pid};
    if ((request->pid && !check_target(request->pid, err)) ||
        !sampler_open(&s, request->path, request->argv, err))
        return false;
    samples_init(&s.samples);
    const struct sample_method *method = open_method(&s, request->method, p, err);
    if (method) {
        sampler_release(&s);
        method->run(&s);
        tasks_end_all(&s.samples.tasks);
    }
    int64_t wall_ns = monotonic_ns() - s.start_ns;
    *result = (struct sample_result){s.wait_status, sampler_close(&s)};
    bool ok = method && (!result->exec_errno ||
                         program_explain_failure(request->path, result->exec_errno, err));
    if (ok) {
        add_facts(&s, request, wall_ns, p);
        profile_add_fact(p, "sampler", "%s", method->name);
        samples_to_profile(&s.samples, s.period_ns, p);
        warn_of_unseen_time(&s, p);
        ok = profile_finish(p, "the sampled profile", err);
    }
    samples_free(&s.samples);
    return ok;
}
