/* The text of `perf script`: for each sample a heading, and its stack from the innermost frame out.
 */
#include "formats/reader.h"

#include "base/text.h"
#include "formats/perf/script_line.h"
#include "formats/stack_input.h"
#include "model/script_names.h"
#include "model/stacks.h"

enum { USUAL_DEEPEST_STACK = 127 /* kernel.perf_event_max_stack */ };

struct script_frame {
    uint64_t address;
    str_id name, object, file;
    uint32_t line;
    bool is_inlined;
};

struct script_sample {
    uint64_t line_number; /* 0 if none is open */
    str_id event;
    unit_id unit;
    int64_t period;
    bool has_period, has_stack;
    bool is_certain; /* its heading can be nothing else */
};

struct script_thread {
    uint32_t pid, tid; /* without ids, 0 and the index of the name */
};

struct script_event {
    str_id perf_name;
    bool has_period;
    int64_t samples;
    double sum;
};

struct script_reader {
    struct profile *p;
    struct input *in;
    struct script_sample sample;
    VEC(struct script_frame) frames;
    VEC(struct place) places;

    struct script_event events[PROFILE_MAX_EVENTS]; /* parallel to the profile's */
    VEC(int64_t) samples_by_row;                    /* of `stack_self` */
    struct table threads;                           /* script_thread: its name */
    bool has_pids;
    int64_t samples, with_stack, cut, nameless, lost;
    bool has_too_many_events;
    struct skipped_lines skipped;
};

static str_id intern(struct script_reader *r, struct perf_field field) {
    return strings_intern(&r->p->strings, field.text, field.length);
}

/* perf's name without the modifiers that only say how precise the address is. */
static char *plain_event_name(const char *perf_name, bool *is_tracepoint) {
    char *name = xstrdup(perf_name), *colon = strrchr(name, ':');
    *is_tracepoint = colon && colon[1 + strspn(colon + 1, "ukhpPGHSDIWebR")];
    if (colon && !*is_tracepoint) {
        char *kept = colon + 1;
        for (const char *at = kept; *at; at++)
            if (*at != 'p' && *at != 'P')
                *kept++ = *at;
        *(kept == colon + 1 ? colon : kept) = '\0';
    }
    for (char *comma = name; (comma = strchr(comma, ','));)
        *comma = '/'; /* commas part the names in --events */
    return name;
}

/* Without their periods, the samples of a counter are only samples. */
static int add_event(struct script_reader *r, const struct script_sample *sample) {
    struct profile *p = r->p;
    bool is_tracepoint;
    char *own = plain_event_name(profile_text(p, sample->event), &is_tracepoint);
    bool is_clock = text_starts_with(own, "cpu-clock") || text_starts_with(own, "task-clock");
    bool is_count = !sample->has_period && !is_tracepoint;
    const char *usual = is_count ? "samples" : is_clock ? "cpu_ns" : *own ? own : "period";
    char *name = profile_find_event(p, usual) < 0 ? xstrdup(usual)
                 : is_count                       ? xasprintf("%s_samples", own)
                                                  : xstrdup(profile_text(p, sample->event));
    size_t known = p->event_count;
    int index = profile_add_event(p, name);
    if (p->event_count > known) {
        struct event *event = &p->events[index];
        r->events[index] = (struct script_event){sample->event, .has_period = sample->has_period};
        event->self = event->inclusive = is_tracepoint ? ACCURACY_EXACT : ACCURACY_SAMPLED;
        if (strcmp(name, own) != 0)
            event->description = profile_string(p, is_clock && !is_count ? "CPU time" : own);
    }
    free(name);
    free(own);
    return index;
}

static int event_of(struct script_reader *r, const struct script_sample *sample) {
    for (size_t i = 0; i < r->p->event_count; i++)
        if (r->events[i].perf_name.index == sample->event.index &&
            r->events[i].has_period == sample->has_period)
            return (int)i;
    return add_event(r, sample);
}

/* A thread goes by its last name, so the units are made at the end, in this order. */
static unit_id unit_of(struct script_reader *r, const struct perf_heading *h) {
    if (!h->has_tid && !h->command.length)
        return (unit_id){0};
    str_id name = intern(r, h->command);
    struct script_thread thread = {h->pid, h->has_tid ? h->tid : name.index};
    uint32_t row = table_intern(&r->threads, &thread);
    *table_values(&r->threads, row) = name.index;
    r->has_pids |= h->has_pid;
    return (unit_id){row + 1};
}

static void add_units(struct script_reader *r) {
    struct table processes = table_make(sizeof(uint32_t), 1); /* a pid: its threads so far */
    for (uint32_t row = 0; row < r->threads.count; row++) {
        const struct script_thread *thread = table_key(&r->threads, row);
        uint32_t process = table_intern(&processes, &thread->pid), main_row = row;
        struct unit unit = {.thread = (uint32_t)++ * table_values(&processes, process)};
        unit.thread_name.index = (uint32_t)*table_values(&r->threads, row);
        if (r->has_pids) {
            if (!table_find(&r->threads, &(struct script_thread){thread->pid, thread->pid},
                            &main_row))
                main_row = row;
            unit.process = process + 1;
            unit.pid = thread->pid;
            unit.command.index = (uint32_t)*table_values(&r->threads, main_row);
        }
        profile_add_unit(r->p, &unit);
    }
    table_free(&processes);
}

static func_id func_of(struct script_reader *r, const struct script_frame *frame, uint32_t flags,
                       object_id object) {
    if (!frame->name.index && object.index)
        return stack_input_nameless(r->p, object, frame->address);
    struct func func = {.name = frame->name, .object = object, .flags = flags};
    func.name = func.name.index ? func.name : profile_string(r->p, "[unknown]");
    const char *file = text_base_name(profile_text(r->p, profile_object(r->p, object)->path));
    if (text_matches_wildcard("perf-*.map", file) || text_matches_wildcard("jitted-*.so", file))
        func_unpack_script_name(r->p, &func);
    return profile_add_func(r->p, &func);
}

/* Inlined calls come before their function, at its address. Where the debug information spells that
 * function's name in another way than its symbol does, perf marks it as inlined too. */
static void make_places(struct script_reader *r) {
    const struct script_frame *frames = r->frames.items;
    size_t at_leaf = 0;
    while (at_leaf < r->frames.count && frames[at_leaf].address == frames->address)
        at_leaf++;
    r->places.count = 0;
    for (size_t i = r->frames.count; i--;) {
        const struct script_frame *frame = &frames[i];
        bool continues = i + 1 < r->frames.count && frame[1].address == frame->address;
        struct place *outer = continues ? &r->places.items[r->places.count - 1] : NULL;
        if (outer && frame->is_inlined && frame->name.index) {
            object_id object = profile_func(r->p, outer->func)->object;
            struct inline_frame call = {outer->frame, func_of(r, frame, FUNC_INLINED, object),
                                        outer->file, outer->line};
            *outer = (struct place){0, outer->func, profile_add_inline(r->p, &call), frame->file,
                                    frame->line};
        } else if (!outer || i >= at_leaf || frame->name.index != frame[1].name.index) {
            /* Else it is an inlined call that perf found no name for, and not recursion. */
            object_id object = profile_add_object(r->p, &(struct object){.path = frame->object});
            func_id func = func_of(r, frame, 0, object);
            str_id file = frame->file.index ? frame->file : profile_func(r->p, func)->file;
            VEC_PUSH(&r->places, (struct place){.func = func, .file = file, .line = frame->line});
        }
    }
}

static void add_sample(struct script_reader *r) {
    const struct script_sample *sample = &r->sample;
    int event = event_of(r, sample);
    r->has_too_many_events |= event < 0;
    if (event < 0)
        return;
    make_places(r);
    uint32_t row = stack_input_row(r->p, r->places.items, r->places.count, sample->unit);
    int64_t cost = sample->has_period ? sample->period : 1;
    profile_add_values(r->p, &r->p->stack_self, row, (size_t)event, &cost, 1);
    if (row == r->samples_by_row.count)
        VEC_PUSH(&r->samples_by_row, 0);
    r->samples_by_row.items[row]++;
    r->events[event].samples++;
    r->events[event].sum += (double)cost;
    r->samples++;
    r->with_stack += sample->has_stack;
    r->cut += r->places.count == USUAL_DEEPEST_STACK;
    r->nameless += r->frames.count && !r->frames.items->name.index;
}

static void end_sample(struct script_reader *r) {
    if (r->sample.is_certain || r->frames.count)
        add_sample(r);
    else if (r->sample.line_number)
        skipped_lines_add(&r->skipped, r->sample.line_number);
    r->sample = (struct script_sample){0};
    r->frames.count = 0;
}

static void push_frame(struct script_reader *r, const struct perf_frame *frame) {
    struct script_frame kept = {frame->address, .is_inlined = frame->is_inlined};
    kept.name = intern(r, frame->symbol);
    kept.object = intern(r, frame->object);
    VEC_PUSH(&r->frames, kept);
}

/* With -F ip,sym a stack has no heading. */
static void add_stack_frame(struct script_reader *r, const struct perf_frame *frame) {
    if (!r->sample.has_stack)
        r->frames.count = 0; /* what the heading ended in was the address of the data */
    r->sample.has_stack = true;
    r->sample.line_number = r->sample.line_number ? r->sample.line_number : r->in->line_number;
    push_frame(r, frame);
}

static void begin_sample(struct script_reader *r, const struct perf_heading *h) {
    end_sample(r);
    r->sample = (struct script_sample){
        r->in->line_number, intern(r, h->event),
        unit_of(r, h),      h->period,
        h->has_period,      .is_certain = h->has_time || (h->has_tid && h->event.length)};
    if (h->has_frame)
        push_frame(r, &h->frame);
}

/* What -F +srcline adds after a frame: "  shop.c:12", "  shop.h:3 (inlined)" or "  shop[1195]". */
static void read_source_line(struct script_reader *r, char *text) {
    struct script_frame *frame = &r->frames.items[r->frames.count - 1];
    frame->is_inlined |= text_ends_with(text, " (inlined)");
    char *colon = strrchr(text, ':');
    uint32_t line = colon ? (uint32_t)strtoul(colon + 1, NULL, 10) : 0;
    if (line) {
        frame->file = strings_intern(&r->p->strings, text, (size_t)(colon - text));
        frame->line = line;
    }
}

/* What --show-mmap-events and its like print. */
static bool is_record(const char *line) {
    const char *record = strstr(line, "PERF_RECORD_");
    return record && *line != '\t' && (record == line || record[-1] == ' ');
}

static void read_record(struct script_reader *r, const char *line) {
    static const char lost[] = "PERF_RECORD_LOST lost ";
    const char *found = strstr(line, lost);
    end_sample(r);
    if (found)
        r->lost = saturated_sum(r->lost, MAX(strtoll(found + strlen(lost), NULL, 10), 0));
}

static void read_line(struct script_reader *r, char *line) {
    struct perf_frame frame;
    size_t indent = strspn(line, " \t");
    if (!line[indent]) {
        end_sample(r);
    } else if (*line == '\t' && perf_parse_frame(line, &frame)) {
        add_stack_frame(r, &frame);
    } else if (is_record(line)) {
        read_record(r, line);
    } else if (*line != '#' && *line != '|' /* source code */) {
        struct perf_heading h = perf_parse_heading(line);
        bool is_open = r->sample.has_stack || (r->sample.line_number && !r->frames.count);
        bool has_heading = h.has_time || h.event.length;
        if (!has_heading && indent && is_open && perf_parse_frame(line, &frame))
            add_stack_frame(r, &frame); /* an editor or a browser has made blanks of the tab */
        else if (!h.has_time && !h.has_frame && indent == 2 && r->frames.count)
            read_source_line(r, line + indent);
        else if (!h.has_time && indent == 1 && *line == ' ' && r->sample.has_stack)
            end_sample(r); /* the instruction or the registers stand in for the empty line */
        else if (*line == '\t' && is_open)
            skipped_lines_add(&r->skipped, r->in->line_number);
        else
            begin_sample(r, &h);
    }
}

static void describe_events(struct script_reader *r) {
    struct profile *p = r->p;
    for (size_t i = 0; i < p->event_count; i++) {
        double mean = r->events[i].sum / (double)MAX(r->events[i].samples, 1);
        if (mean > 1)
            p->events[i].self = p->events[i].inclusive = ACCURACY_SAMPLED;
        if (p->events[i].self == ACCURACY_SAMPLED)
            p->events[i].period = (int64_t)MAX(MIN(mean + 0.5, 0x1p62), 1);
    }
    if (p->event_count != 1 || !r->events->has_period || p->events->self != ACCURACY_SAMPLED ||
        profile_add_event(p, "samples") != 1)
        return;
    p->events[1].self = p->events[1].inclusive = ACCURACY_SAMPLED;
    p->events[1].period = 1;
    for (size_t row = 0; row < r->samples_by_row.count; row++)
        table_values(&p->stack_self, row)[1] = r->samples_by_row.items[row];
}

static void warn_of_gaps(struct script_reader *r) {
    struct profile *p = r->p;
    const char *name = r->in->name;
    struct number_text all = text_grouped(r->samples);
    skipped_lines_warn(&r->skipped, p, name, "part of a sample");
    if (!r->with_stack)
        profile_warn(p,
                     "%s has no stacks, so no function's inclusive cost has that of its calls. "
                     "'perf record -g' records them.",
                     name);
    if (r->lost)
        profile_warn(p, "perf lost %s records beside the %s samples of %s, as they came too fast.",
                     text_grouped(r->lost).text, all.text, name);
    if (r->cut) {
        p->flags |= PROFILE_STACKS_PARTIAL;
        profile_warn(
            p,
            "%s of %s stacks have %d frames, which is where perf cuts them, so their outer "
            "callers lack that cost.",
            text_grouped(r->cut).text, all.text, USUAL_DEEPEST_STACK);
    }
    if (r->nameless && r->nameless >= r->samples / 100)
        profile_warn(p,
                     "perf had no name for the code of %s of %s samples: it is stripped, rebuilt, "
                     "generated, or a kernel that hides its symbols.",
                     text_grouped(r->nameless).text, all.text);
}

static bool read_samples(struct script_reader *r, struct error *err) {
    struct input *in = r->in;
    size_t length;
    for (char *line; (line = input_line(in, &length));)
        read_line(r, line);
    if (in->cut_short) {
        r->sample = (struct script_sample){0};
        r->frames.count = 0;
    }
    if (in->cut_short || in->line_is_open)
        profile_warn(r->p,
                     in->cut_short ? "%s is cut short: the figures cover only its whole samples."
                                   : "%s does not end with a newline, so it may be cut short.",
                     in->name);
    end_sample(r);
    if (!input_ok(in, err))
        return false;
    if (r->has_too_many_events) {
        error_set_cause(err, "%s has more than the limit of %d events", in->name,
                        PROFILE_MAX_EVENTS);
        return error_set_remedy(err, "part them with 'perf script --per-event-dump'");
    }
    if (r->samples)
        return true;
    error_set_cause(err, "%s holds no samples", in->name);
    return error_set_remedy(err, "record a longer run, or an event that occurs in it");
}

bool perf_script_read(struct input *in, const struct load_options *options, struct profile *p,
                      struct error *err) {
    (void)options;
    struct script_reader r = {p, in, .threads = table_make(sizeof(struct script_thread), 1)};
    bool ok = read_samples(&r, err);
    if (ok) {
        add_units(&r);
        describe_events(&r);
        warn_of_gaps(&r);
        profile_derive_from_stacks(p);
    }
    VEC_FREE(&r.frames);
    VEC_FREE(&r.places);
    VEC_FREE(&r.samples_by_row);
    table_free(&r.threads);
    return ok;
}

/* Among the first lines is a heading with a task and a time, or an address as perf pads it. */
bool perf_script_probe(const uint8_t *head, size_t size) {
    enum { LINES_TRIED = 3, LONGEST_START = 512 };
    const uint8_t *start = head;
    size_t length, tried = 0;
    if (memchr(head, '\0', size))
        return false;
    for (const char *text;
         tried < LINES_TRIED && (text = probe_next_line(&head, &size, &length));) {
        const char *line = text;
        while (line > (const char *)start && (line[-1] == ' ' || line[-1] == '\t'))
            line--;
        char copy[LONGEST_START];
        snprintf(copy, sizeof copy, "%.*s", (int)MIN(length + (size_t)(text - line), sizeof copy),
                 line);
        struct perf_heading h = perf_parse_heading(copy);
        bool is_stack = strchr(copy, ';') && !strstr(copy, " (/");
        if (!is_stack && ((h.has_time && h.has_tid) || h.has_frame || is_record(copy)))
            return true;
        tried++;
    }
    return false;
}
