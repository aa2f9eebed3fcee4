#include "compat/valgrind/dumps.h"

#include "base/io/output.h"
#include "base/text.h"
#include "compat/valgrind/messages.h"
#include "formats/callgrind_writer.h"
#include "record/session/process.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

enum { FILE_MODE = 0600, CACHES = 3 };

/* A process's client_data. */
struct progress {
    int64_t totals[EVENT_KINDS]; /* by engine_event, of the parts that are final */
    off_t combined_size;         /* of those parts under --combine-dumps */
};

static const enum engine_event cachegrind_order[] = {
    EVENT_IR,   EVENT_I1MR, EVENT_ILMR, EVENT_DR,  EVENT_D1MR, EVENT_DLMR, EVENT_DW,
    EVENT_D1MW, EVENT_DLMW, EVENT_BC,   EVENT_BCM, EVENT_BI,   EVENT_BIM};

static struct dumps *dumps_of(const struct recorder *r) {
    return r->client->context;
}

static struct progress *progress_of(struct recorder *r, struct process *p) {
    if (!p->client_data) {
        p->client_data = xcalloc(1, sizeof(struct progress));
        log_banner(&dumps_of(r)->log, p);
    }
    return p->client_data;
}

static void warn(struct recorder *r, struct process *p, const char *sentence, bool is_fatal) {
    if (p && p->command)
        progress_of(r, p);
    char *line = xasprintf("%s: %s\n", is_fatal ? "error" : "warning", sentence);
    log_write(&dumps_of(r)->log, p, '-', line);
    free(line);
}

static void start(struct recorder *r, struct process *p) {
    const struct dumps *d = dumps_of(r);
    progress_of(r, p);
    for (size_t i = 0; p->number == 1 && i < COUNT_OF(d->notes); i++)
        if (d->notes[i])
            warn(r, p, d->notes[i], false);
}

static uint32_t show_message(struct recorder *r, struct process *p,
                             const struct record_message *message) {
    struct dumps *d = dumps_of(r);
    struct buffer text = {0};
    progress_of(r, p);
    if (message->kind == MESSAGE_PRINTF)
        message_format(message, &text);
    else if (message->kind == MESSAGE_BACKTRACE)
        message_name_calls(r, p, message, d->config, &text);
    else if (message->kind == MESSAGE_OUTPUT || d->config->verbosity >= 0)
        buffer_printf(&text, "%.*s%s", (int)message->texts_size, message->texts,
                      message->kind == MESSAGE_NOTE ? "\n" : "");
    static const char marks[] = {
        [MESSAGE_PRINTF] = '*', [MESSAGE_BACKTRACE] = '=', [MESSAGE_NOTE] = '-'};
    uint32_t length = (uint32_t)text.count;
    if (length && message->kind < COUNT_OF(marks))
        log_write(&d->log, p, marks[message->kind], buffer_text(&text));
    buffer_free(&text);
    return length;
}

/* Another process might still load a function that a pattern names. */
static bool is_last_counted(const struct recorder *r, const struct process *p) {
    for (size_t i = 0; i < r->processes.count; i++) {
        const struct process *other = r->processes.items[i];
        bool is_leaving = other->state == PROCESS_IN_EXEC && !other->exec_is_followed;
        if (other != p && other->state < PROCESS_OVER && !is_leaving)
            return false;
    }
    return true;
}

static void warn_of_unmatched(struct recorder *r, struct process *p) {
    const struct rules *rules = &r->recording->rules;
    for (size_t i = 0; i < rules->list.count; i++)
        if (!rules->list.items[i].was_matched)
            process_warn(r, p,
                         "No function matches --%s=%s; it may be inlined, stripped, or need its "
                         "namespace, its parameters or a * in its name.",
                         valgrind_rule_option(&rules->list.items[i]), rules->list.items[i].pattern);
}

static bool matches_any(const char *patterns, const char *text) {
    char *copy = xstrdup(patterns ? patterns : ""), *rest = copy;
    bool found = false;
    for (const char *pattern; !found && (pattern = strsep(&rest, ","));)
        found = *pattern && text_matches_wildcard(pattern, text);
    free(copy);
    return found;
}

static bool follows(struct recorder *r, const char *words, size_t size) {
    const struct valgrind_config *config = dumps_of(r)->config;
    if (!config->trace_children || matches_any(config->skipped_programs, words))
        return false;
    size_t position = 0; /* the path and argv[0] are no arguments */
    for (const char *word = words, *end; (end = memchr(word, 0, size - (size_t)(word - words)));
         word = end + 1)
        if (position++ >= 2 && matches_any(config->skipped_arguments, word))
            return false;
    return true;
}

/* The engine measures nanoseconds. Rounding down each line would lose every short call, so the
 * remainders are carried from line to line. */
static void scale_system_time(struct profile *p, size_t column, int64_t unit_ns) {
    int64_t carry = 0;
    for (size_t row = 0; row < p->self.count; row++) {
        int64_t *time = &table_values(&p->self, row)[column];
        carry += *time;
        *time = carry / unit_ns;
        carry %= unit_ns;
    }
    for (size_t row = 0; row < p->arcs.count; row++)
        table_values(&p->arcs, row)[ARC_INCLUSIVE + column] /= unit_ns;
}

static uint64_t shown_events(const struct recorder *r) {
    bool is_nsec = dumps_of(r)->config->callgrind.collect_systime == SYSTIME_NSEC;
    return r->recording->engine.events & ~(is_nsec ? 0 : EVENT_BIT(EVENT_SYS_CPU_NS));
}

static struct profile *make_profile(struct recorder *r, struct thread_costs *costs,
                                    struct error *err) {
    static const struct {
        int64_t ns;
        const char *description;
    } units[] = {[SYSTIME_YES] = {1000000, "sysTime (elapsed ms)"},
                 [SYSTIME_MSEC] = {1000000, "sysTime (elapsed ms)"},
                 [SYSTIME_USEC] = {1000, "sysTime (elapsed us)"},
                 [SYSTIME_NSEC] = {1, "sysTime (elapsed ns)"}};
    struct profile *p = recorder_open_profile(r);
    recorder_publish(r, &costs->tables, (unit_id){0}, false);
    int systime = dumps_of(r)->config->callgrind.collect_systime;
    if (systime != SYSTIME_NO) {
        size_t column = event_column(r->recording->engine.events, EVENT_SYS_TIME_NS);
        scale_system_time(p, column, units[systime].ns);
        p->events[column].description = profile_string(p, units[systime].description);
        p->events[column + 1].description = profile_string(p, "sysCpuTime (system cpu ns)");
    }
    return recorder_close_profile(r, err) ? p : NULL;
}

static void write_part(FILE *out, struct recorder *r, const struct profile *profile,
                       struct callgrind_options options, const char *trigger) {
    const struct valgrind_config *config = dumps_of(r)->config;
    const struct engine_config *engine = &r->recording->engine;
    int columns[EVENT_KINDS];
    for (size_t i = 0; i < (config->is_cachegrind ? COUNT_OF(cachegrind_order) : EVENT_KINDS);
         i++) {
        enum engine_event event = config->is_cachegrind ? cachegrind_order[i] : i;
        if (shown_events(r) >> event & 1)
            columns[options.event_count++] = (int)event_column(engine->events, event);
    }
    options.events = columns;

    const struct cache_geometry caches[CACHES] = {engine->i1, engine->d1, engine->ll};
    char *descs[CACHES + 1];
    bool simulates = engine->events & EVENTS_CACHE;
    for (size_t i = 0; i < CACHES; i++) {
        char *geometry = machine_describe_cache(caches[i]);
        descs[i] = xasprintf("%.2s cache: %s%s", &"I1D1LL"[2 * i],
                             config -> is_cachegrind ? "        " : "", simulates ? geometry : "");
        free(geometry);
    }
    descs[CACHES] = xasprintf("Trigger: %s", trigger);
    options.descs = (const char *const *)descs;
    options.desc_count = !config->is_cachegrind ? CACHES + 1 : simulates ? CACHES : 0;
    (config->is_cachegrind ? cachegrind_write : callgrind_write)(out, profile, &options);
    for (size_t i = 0; i < COUNT_OF(descs); i++)
        free(descs[i]);
}

/* Opens the combined file at `size`, dropping whatever was written before an exec that failed. */
static bool open_to_append(struct output *out, const char *path, off_t size, struct error *err) {
    int fd = open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
    struct stat status;
    bool is_long = fd >= 0 && fstat(fd, &status) == 0 && status.st_size > size;
    if (fd >= 0 && (!is_long || ftruncate(fd, size) == 0)) {
        *out = (struct output){fdopen(fd, "a"), xstrdup(path), NULL};
        return true;
    }
    return error_set_cause(err, "cannot add to %s: %s", path, strerror(errno));
}

static char *name_file(const struct dumps *d, const struct process *p, const struct part *part,
                       uint32_t thread) {
    struct error err;
    struct buffer name = {0};
    char *base = expand_file_name(d->pattern, p->pid, p->number, &err);
    buffer_puts(&name, base);
    free(base);
    struct stat status;
    bool is_device = stat(buffer_text(&name), &status) == 0 && !S_ISREG(status.st_mode);
    if (d->config->callgrind.combine_dumps || is_device)
        return name.items;
    if (part_is_dump(part))
        buffer_printf(&name, ".%u", p->part);
    else if (thread) /* scripts expect the plain name to exist, empty */
        close(creat(buffer_text(&name), FILE_MODE));
    if (thread)
        buffer_printf(&name, "-%02u", thread);
    buffer_text(&name);
    return name.items;
}

static bool write_thread(struct recorder *r, struct process *p, const struct part *part,
                         struct thread_costs *costs, struct progress *progress, struct error *err) {
    struct dumps *d = dumps_of(r);
    const struct valgrind_config *config = d->config;
    uint32_t thread = costs->thread;
    if (config->callgrind.separate_threads && !thread)
        thread = r->recording->engine.separate_threads + 1;
    free(d->last_file);
    d->last_file = name_file(d, p, part, thread);
    const struct profile *profile = make_profile(r, costs, err);
    struct output out;
    off_t size = progress->combined_size;
    if (!profile || !(size ? open_to_append(&out, d->last_file, size, err)
                           : output_open(&out, d->last_file, FILE_MODE, err)))
        return false;
    /* Callgrind counts a call from before a fork, or made while collection was off. One that is
     * open across a dump or a zero it counts in the earlier part alone. */
    bool is_from_start = p->part == 1 && !p->was_zeroed;
    write_part(out.stream, r, profile,
               (struct callgrind_options){.valgrind_names = !config->show_below_main,
                                          .counts_open_calls = is_from_start,
                                          .command = p->command,
                                          .pid = (uint32_t)p->pid,
                                          .part = p->part,
                                          .thread = thread,
                                          .compress_strings = config->callgrind.compress_strings,
                                          .compress_pos = config->callgrind.compress_pos,
                                          .dump_line = config->callgrind.dump_line,
                                          .dump_instr = config->callgrind.dump_instr,
                                          .collect_jumps = config->callgrind.collect_jumps,
                                          .continues_file = size > 0},
               part->trigger);
    if (config->callgrind.combine_dumps && fflush(out.stream) == 0)
        progress->combined_size = MAX(ftello(out.stream), 1);
    for (size_t event = 0, column = 0; event < EVENT_KINDS; event++)
        if (r->recording->engine.events >> event & 1)
            progress->totals[event] += profile->totals[column++];
    for (size_t i = 0; i < profile->warnings.count; i++)
        warn(r, p, profile_text(profile, profile->warnings.items[i]), false);
    return output_commit(&out, err);
}

static void write_threads(struct recorder *r, struct process *p, const struct part *part,
                          struct progress *progress) {
    struct dumps *d = dumps_of(r);
    for (size_t i = 0; i < p->thread_costs.count; i++) {
        struct thread_costs *costs = &p->thread_costs.items[i];
        struct error err;
        if (!part_closes(part, costs))
            continue;
        if (!write_thread(r, p, part, costs, progress, &err)) {
            warn(r, p, err.cause, true);
            free(d->last_file);
            d->last_file = NULL;
        } else if (d->config->verbosity > 0) {
            char *line = xasprintf("Wrote %s\n", d->last_file);
            log_write(&d->log, p, '-', line);
            free(line);
        }
    }
}

static void take_part(struct recorder *r, struct process *p, const struct part *part) {
    struct dumps *d = dumps_of(r);
    bool is_provisional = part->cause == PART_INTERRUPTED;
    /* As in Valgrind, an exec that is followed hands the file on to the new program. A child on its
     * way to an exec must not overwrite a file that it shares with its parent. */
    if (part->cause == PART_REPLACED || part->cause == PART_LEFT ||
        (is_provisional && p->is_forked && !strstr(d->pattern, "%p") && !strstr(d->pattern, "%n")))
        return;
    struct progress *progress = progress_of(r, p), trial = *progress;

    write_threads(r, p, part, is_provisional ? &trial : progress);
    if (part->cause == PART_LAST && is_last_counted(r, p))
        warn_of_unmatched(r, p);
    if (part->cause == PART_LAST && d->config->verbosity >= 0)
        log_summary(&d->log, p, shown_events(r), progress->totals);
}

static const char *dumped_file(struct recorder *r) {
    return dumps_of(r)->last_file;
}

struct recorder_client dumps_client(struct dumps *dumps) {
    return (struct recorder_client){.context = dumps,
                                    .start = start,
                                    .follows = follows,
                                    .take_part = take_part,
                                    .dumped_file = dumped_file,
                                    .show_message = show_message,
                                    .warn = warn};
}
