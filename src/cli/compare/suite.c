#include "cli/compare/suite.h"

#include "analysis/balance.h"
#include "cli/compare/benchmarks.h"
#include "render/text/compare/suite.h"

/* Only one pair of runs is in memory at a time, so that of a failure is read again to explain it.
 */
struct suite_job {
    struct comparing_config config;
    struct benchmark_list files;
    struct suite suite;
    struct comparing pair;
    struct reading output;
    struct error err;
};

/* Call comparing_close() whatever the result. A side of one run is the sum of its files. */
static bool open_runs(struct suite_job *job, const struct benchmark *b, const size_t *runs) {
    const struct benchmark_files *source = b->source;
    string_list files[SIDES] = {source->in[OLD], source->in[NEW]};
    for (enum side side = OLD; side < SIDES; side++)
        if (b->run_counts[side] > 1)
            files[side] =
                (string_list){files[side].items + MIN(runs[side], files[side].count - 1), 1, 1};
    if (comparing_open(&job->pair, &job->config, files, &job->err))
        return true;
    struct error inner = job->err;
    error_set_cause(&job->err, "benchmark %s: %s", b->name, inner.cause);
    return error_set_remedy(&job->err, "%s", inner.remedy);
}

/* The ranks of a job are numbered as runs are, but together make one. */
static bool open_first_runs(struct suite_job *job, struct benchmark *b) {
    const size_t first[SIDES] = {0};
    bool ok = open_runs(job, b, first), has_ranks = false;
    for (enum side side = OLD; ok && side < SIDES; side++) {
        if (b->run_counts[side] > 1 && balance_rank_plus_one(&job->pair.reading.profiles[side])) {
            b->run_counts[side] = 1;
            has_ranks = true;
        }
    }
    if (!has_ranks)
        return ok;
    comparing_close(&job->pair);
    return open_runs(job, b, first);
}

static bool measure(struct suite_job *job, const struct benchmark_files *files) {
    struct suite *s = &job->suite;
    struct comparing *pair = &job->pair;
    struct benchmark *b =
        suite_add(s, files->name, (size_t[]){files->in[OLD].count, files->in[NEW].count});
    b->source = files;
    if (!files->in[OLD].count || !files->in[NEW].count)
        return true;
    bool ok = open_first_runs(job, b);
    size_t count = MAX(b->run_counts[OLD], b->run_counts[NEW]);
    for (size_t run = 1; ok && run <= count; run++) {
        suite_add_run(s, run - 1, pair->changes.view, &pair->gate);
        if (run < count) {
            comparing_close(pair);
            ok = open_runs(job, b, (size_t[]){run, run});
        }
    }
    if (ok)
        suite_judge(s);
    if (ok && b->checks.count && count > 1) {
        comparing_close(pair);
        ok = open_runs(job, b, b->checks.items->runs);
    }
    if (ok && b->checks.count)
        suite_find_chief(s, pair->changes.view, &pair->gate);
    comparing_close(pair);
    return ok;
}

static bool require_name(struct suite_job *job, const char *name) {
    if (!name || suite_has_checked(&job->suite, name))
        return true;
    error_set_cause(&job->err,
                    "'%s' is no function or event of any benchmark that both folders have", name);
    return error_set_remedy(&job->err,
                            "give a name that 'arcprof report' lists; * and ? are wildcards");
}

/* A limit need not apply to every benchmark, but one that applies to none could never fail. */
static bool check_names(struct suite_job *job) {
    const string_list *functions = &job->config.reading->functions;
    bool ok = true, has_checks = false;
    for (size_t i = 0; i < job->suite.benchmarks.count; i++)
        has_checks |= job->suite.benchmarks.items[i].checks.count > 0;
    for (size_t i = 0; ok && i < job->config.limit_count; i++)
        ok = require_name(job, job->config.limits[i].name);
    for (size_t i = 0; ok && i < functions->count; i++)
        ok = require_name(job, functions->items[i]);
    return ok && (has_checks || gate_refuse_per_call(&job->err));
}

static bool explain_failure(struct suite_job *job, const struct benchmark *b, struct page *page) {
    struct comparing *pair = &job->pair;
    bool ok = open_runs(job, b, b->checks.items->runs);
    if (ok) {
        const struct subject_side *sides = pair->reading.subject.options.sides;
        suite_impose_verdicts(b, pair->changes.view, &pair->gate);
        print_benchmark_failure(b, page);
        page_paragraph(page, TONE_DIM, "From %s to %s.", sides[OLD].origin, sides[NEW].origin);
        comparing_explain(pair, page);
    }
    comparing_close(pair);
    return ok;
}

static bool write_suite_json(struct suite_job *job, const struct suite_report *report) {
    struct json *json = report->page->json;
    bool ok = true;
    print_suite_json(report);
    json_begin_array(json, "benchmarks");
    for (size_t i = 0; ok && i < job->suite.benchmarks.count; i++) {
        const struct benchmark *b = &job->suite.benchmarks.items[i];
        json_begin_object(json, NULL);
        print_benchmark_json(b, json);
        if (b->verdict == VERDICT_FAILED) {
            json_begin_object(json, "diff");
            ok = explain_failure(job, b, report->page);
            json_end_object(json);
        }
        json_end_object(json);
    }
    json_end_array(json);
    return ok;
}

static const char *describe_skipped(struct benchmark_list *files) {
    const string_list *skipped = &files->skipped;
    return !skipped->count ? NULL
           : skipped->count == 1
               ? arena_printf(&files->arena, "%s is no profile, and was left out.", *skipped->items)
               : arena_printf(&files->arena,
                              "%zu files, such as %s, are no profiles and were left out.",
                              skipped->count, *skipped->items);
}

static bool write_suite(struct suite_job *job, const char *const folders[SIDES]) {
    struct page *page = &job->output.page, log = page_for(stderr, FORMAT_TEXT);
    const struct benchmark *failures = job->suite.benchmarks.items;
    size_t count = job->suite.counts[VERDICT_FAILED];
    struct suite_report report = {page,
                                  &job->suite,
                                  {folders[OLD], folders[NEW]},
                                  describe_skipped(&job->files),
                                  job->config.limit_count > 0,
                                  job->config.reading->all};
    bool ok = true;
    reading_begin_output(&job->output);
    if (page->format == FORMAT_JSON)
        ok = write_suite_json(job, &report);
    else
        print_suite(&report);
    for (size_t i = 0; ok && page_is_for_people(page) && i < count; i++)
        ok = explain_failure(job, &failures[i], page);
    reading_end(&job->output);
    if (page->format == FORMAT_CSV)
        print_suite_warnings(&report, &log);
    for (size_t i = 0; page->format != FORMAT_TEXT && i < count; i++)
        print_benchmark_failure(&failures[i], &log);
    return ok;
}

int suite_run(struct comparing_config config, const char *const folders[SIDES]) {
    struct suite_job *job = xcalloc(1, sizeof *job);
    job->config = config;
    job->config.is_in_suite = true;
    suite_init(&job->suite);
    reading_init(&job->output, config.reading);
    bool ok = benchmarks_find(&job->files, folders, &job->err);
    for (size_t i = 0; ok && i < job->files.list.count; i++)
        ok = measure(job, &job->files.list.items[i]);
    suite_finish(&job->suite);
    ok = ok && check_names(job) && write_suite(job, folders);
    int status = !ok                                 ? cli_fail(&job->err, EXIT_ERROR)
                 : job->suite.counts[VERDICT_FAILED] ? EXIT_GATE
                                                     : 0;
    reading_free(&job->output);
    suite_free(&job->suite);
    benchmarks_free(&job->files);
    free(job);
    return status;
}
