#include "harness.h"

#include "export/export.h"
#include "formats/arc.h"
#include "formats/callgrind_writer.h"

#include <sys/mman.h>
#include <unistd.h>

struct binary *(*fuzz_open_binary)(const char *path, struct error *err);

/* A profile names files to take symbols from, and made-up names must not lead to real files. */
struct binary *__wrap_binary_open(const char *path, struct error *err);
struct binary *__wrap_binary_open(const char *path, struct error *err) {
    error_set_cause(err, "%s is not opened while fuzzing", path);
    return fuzz_open_binary ? fuzz_open_binary(path, err) : NULL;
}

/* Made-up build ids must reach neither a server nor the user's cache. */
__attribute__((constructor)) static void keep_to_ourselves(void) {
    unsetenv("DEBUGINFOD_URLS");
    setenv("ARCPROF_NO_CACHE", "1", true);
}

static void require(bool holds, const char *what) {
    if (holds)
        return;
    fprintf(stderr, "fuzz: %s\n", what);
    abort();
}

const char *fuzz_file(const void *data, size_t size) {
    static int fd;
    static char path[32];
    if (!fd) {
        fd = memfd_create("fuzz", 0);
        snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    }
    require(ftruncate(fd, (off_t)size) == 0 && pwrite(fd, data, size, 0) == (ssize_t)size,
            "cannot store the input");
    return path;
}

enum writer { ARC, CALLGRIND, CALLGRIND_PLAIN, CACHEGRIND, PPROF, FOLDED, DOT, WRITER_COUNT };

static void write_as(enum writer writer, FILE *out, const struct profile *p) {
    struct callgrind_options options = {.dump_line = true};
    if (writer == CALLGRIND)
        options.compress_pos = options.compress_strings = options.dump_instr =
            options.collect_jumps = true;
    if (writer == ARC) {
        arc_write_stream(p, out);
    } else if (writer < PPROF) {
        (writer == CACHEGRIND ? cachegrind_write : callgrind_write)(out, p, &options);
    } else {
        exporter *const exporters[] = {export_pprof, export_folded, export_dot};
        struct analysis a;
        analysis_build(&a, p);
        analysis_add_arcs(&a);
        exporters[writer - PPROF](out, &a, &(struct export_options){0});
        analysis_free(&a);
    }
}

static void write_and_read_back(enum writer writer, const struct profile *p) {
    char *bytes;
    size_t size;
    FILE *out = open_memstream(&bytes, &size);
    write_as(writer, out, p);
    fclose(out);
    struct profile again;
    struct error err;
    profile_init(&again);
    /* Arcs derived from stacks can pass 64 bits where the first profile's did not. */
    bool is_read = formats_load(fuzz_file(bytes, size), NULL, &again, &err);
    require(is_read || writer > CALLGRIND_PLAIN, err.cause);
    if (is_read && writer < FOLDED)
        require(again.totals[0] == p->totals[0], "the total changed on the way");
    profile_free(&again);
    free(bytes);
}

void fuzz_format(format_probe *probe, format_reader *read, const void *data, size_t size) {
    struct input in;
    struct error err;
    if (!input_open(&in, fuzz_file(data, size), &err))
        return;
    struct profile p;
    profile_init(&p);
    size_t head_size;
    const uint8_t *head = input_peek(&in, &head_size);
    bool ok = probe(head, head_size) && read(&in, &(struct load_options){0}, &p, &err) &&
              profile_finish(&p, in.name, &err);
    input_close(&in);
    if (ok)
        formats_make_names_readable(&p);
    /* One writer an input keeps most of the time for the reader. */
    if (ok)
        write_and_read_back((enum writer)(size % WRITER_COUNT), &p);
    profile_free(&p);
}
