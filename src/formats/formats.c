#include "formats/reader.h"

#include "base/buffer.h"

/* Old forms that Google's Java tools and thread dumps have, and that pprof still converts. */
static bool is_unread_pprof_form(const uint8_t *head, size_t size) {
    static const char *const starts[] = {"--- heapz", "--- threadz", "--- contentionz",
                                         "--- symbol"};
    for (size_t i = 0; i < COUNT_OF(starts); i++)
        if (size >= strlen(starts[i]) && memcmp(head, starts[i], strlen(starts[i])) == 0)
            return !pprof_text_probe(head, size);
    return gperftools_java_probe(head, size);
}

static bool refuse_pprof_form(struct input *in, const struct load_options *options,
                              struct profile *p, struct error *err) {
    (void)options, (void)p;
    error_set_cause(err,
                    "%s is in one of pprof's old forms for Java's CPU time, heap or locks, or for "
                    "threads, which arcprof does not read",
                    in->name);
    return error_set_remedy(err, "convert it with 'pprof -proto' or 'go tool pprof -proto'");
}

/* Formats with a magic number come before those that are told by their looks. */
static const struct input_format {
    const char *name;  /* the "format" fact, unless the reader sets a closer one */
    const char *title; /* for the list of known formats; NULL for one that is only refused */
    format_probe *probe;
    format_reader *read;
} readers[] = {
    {"arc", ".arc", arc_probe, arc_read},
    {"gperftools", "gperftools CPU profiles", gperftools_probe, gperftools_read},
    {"perf-data", "perf.data", perf_data_probe, perf_data_read},
    {"pprof-old", NULL, is_unread_pprof_form, refuse_pprof_form},
    {"pprof-text", "text profiles of the heap", pprof_text_probe, pprof_text_read},
    {"callgrind", "Callgrind, Cachegrind", callgrind_probe, callgrind_read},
    {"pprof", "pprof", pprof_probe, pprof_read},
    {"gmon", "gmon.out", gmon_probe, gmon_read},
    {"perf-script", "perf script", perf_script_probe, perf_script_read},
    {"folded", "folded stacks", folded_probe, folded_read},
};

const char *probe_next_line(const uint8_t **head, size_t *size, size_t *length) {
    while (*size) {
        const char *line = (const char *)*head, *newline = memchr(line, '\n', *size);
        const char *end = newline ? newline : line + *size;
        size_t taken = (size_t)(end - line) + (newline != NULL);
        *head += taken;
        *size -= taken;
        if (end - line >= 3 && memcmp(line, "\xef\xbb\xbf", 3) == 0)
            line += 3;
        while (line < end && (*line == ' ' || *line == '\t'))
            line++;
        while (end > line && (end[-1] == '\r' || end[-1] == ' ' || end[-1] == '\t'))
            end--;
        *length = (size_t)(end - line);
        if (*length && *line != '#')
            return line;
    }
    return NULL;
}

static bool refuse_unknown(const struct input *in, const uint8_t *head, size_t size,
                           struct error *err) {
    if (in->cut_short && size < INPUT_PEEK_SIZE) {
        error_set_cause(err, "%s is cut short before its first record", in->name);
        return error_set_remedy(err, "record or copy the profile again");
    }
    if (size == 0) {
        error_set_cause(err, "%s is empty", in->name);
        return error_set_remedy(err, "check that the profiled program ran to its end; with "
                                     "--separate-threads, read the files that end in -01, -02");
    }
    if (size >= 2 && (memcmp(head, "\xff\xfe", 2) == 0 || memcmp(head, "\xfe\xff", 2) == 0)) {
        error_set_cause(err, "%s is UTF-16 text, which no profiler writes", in->name);
        return error_set_remedy(err, "convert it with 'iconv -f UTF-16 -t UTF-8'");
    }
    if (size >= 4 && memcmp(head, "\177ELF", 4) == 0) {
        error_set_cause(err, "%s is a program, not a profile", in->name);
        return error_set_remedy(err, "profile it first, with 'arcprof run' or 'arcprof sample'");
    }
    struct buffer titles = {0};
    for (size_t i = 0; i < COUNT_OF(readers); i++)
        if (readers[i].title)
            buffer_printf(&titles, "%s%s", i ? ", " : "", readers[i].title);
    error_set_cause(err, "%s is not a profile in any known format", in->name);
    error_set_remedy(err, "name a file in one of these, plain, gzip or zstd: %s",
                     buffer_text(&titles));
    buffer_free(&titles);
    return false;
}

static const struct input_format *find_reader(const uint8_t *head, size_t size) {
    for (size_t i = 0; i < COUNT_OF(readers); i++)
        if (readers[i].probe(head, size))
            return &readers[i];
    return NULL;
}

const char *formats_identify(const uint8_t *head, size_t size) {
    const struct input_format *reader = find_reader(head, size);
    return reader ? reader->name : NULL;
}

bool formats_read(struct input *in, const struct load_options *options, struct profile *p,
                  struct error *err) {
    static const struct load_options defaults;
    size_t size;
    const uint8_t *head = input_peek(in, &size);
    if (!input_ok(in, err))
        return false;
    if (memchr(head, '\r', size) && !memchr(head, '\n', size) && !memchr(head, '\0', size)) {
        error_set_cause(err, "%s ends its lines with CR alone, which no profiler does", in->name);
        return error_set_remedy(err, "convert it with \"tr '\\r' '\\n'\"");
    }
    const struct input_format *reader = find_reader(head, size);
    if (!reader)
        return refuse_unknown(in, head, size, err);
    options = options ? options : &defaults;
    if (!reader->read(in, options, p, err))
        return false;
    if (!profile_fact(p, "format"))
        profile_add_fact(p, "format", "%s", reader->name);
    if (!profile_finish(p, in->name, err))
        return false;
    if (!options->keeps_names)
        formats_make_names_readable(p);
    return true;
}

bool formats_load(const char *path, const struct load_options *options, struct profile *p,
                  struct error *err) {
    struct input in;
    if (!input_open(&in, path, err))
        return false;
    in.progress = options ? options->progress : NULL;
    bool ok = formats_read(&in, options, p, err);
    input_close(&in);
    return ok;
}
