#include "symbols/jit/jit_code.h"

#include "symbols/demangle.h"
#include "symbols/sort.h"

#include <fcntl.h>
#include <unistd.h>

str_id jit_code_name(struct jit_code *code, const char *symbol) {
    char *readable = demangle(symbol);
    const char *name = readable ? readable : symbol;
    str_id id = strings_intern(&code->strings, name, strlen(name));
    free(readable);
    return id;
}

void jit_code_add(struct jit_code *code, struct jit_function function) {
    if (function.start < function.end && function.name.index)
        VEC_PUSH(&code->functions, function);
}

/* Lines of "START SIZE NAME", in hexadecimal. */
static void perf_map_read(struct jit_code *code, FILE *file) {
    char *line = NULL, *at;
    for (size_t capacity = 0; getline(&line, &capacity, file) > 0;) {
        line[strcspn(line, "\r\n")] = '\0';
        uint64_t start = strtoull(line, &at, 16), size = strtoull(at, &at, 16);
        size_t blanks = strspn(at, " \t");
        if (blanks)
            jit_code_add(code, (struct jit_function){start, start + size,
                                                     .name = jit_code_name(code, at + blanks)});
    }
    free(line);
}

static void read_file(struct jit_code *code, int fd, void (*read)(struct jit_code *, FILE *)) {
    int copy = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    FILE *file = copy >= 0 ? fdopen(copy, "r") : NULL;
    if (!file) {
        if (copy >= 0)
            close(copy);
        return;
    }
    if (fseek(file, 0, SEEK_SET) == 0)
        read(code, file);
    fclose(file);
}

/* The dump, which has lines, goes over the map either way. */
static span_list make_spans(const struct jit_code *code, size_t map_count, bool is_reversed) {
    size_t count = code->functions.count;
    struct labelled_range *ranges = xcalloc(count + 1, sizeof *ranges);
    for (size_t i = 0; i < count; i++) {
        size_t at = !is_reversed    ? i
                    : i < map_count ? map_count - 1 - i
                                    : count - 1 - (i - map_count);
        const struct jit_function *function = &code->functions.items[at];
        ranges[i] = (struct labelled_range){function->start, function->end, (uint32_t)at + 1};
    }
    span_list spans = spans_make(ranges, count);
    free(ranges);
    return spans;
}

void jit_code_read(struct jit_code *code, int map_fd, int dump_fd) {
    *code = (struct jit_code){0};
    strings_init(&code->strings);
    read_file(code, map_fd, perf_map_read);
    size_t map_count = code->functions.count;
    read_file(code, dump_fd, jitdump_read);
    code->latest = make_spans(code, map_count, false);
    code->earliest = make_spans(code, map_count, true);
}

void jit_code_free(struct jit_code *code) {
    strings_free(&code->strings);
    VEC_FREE(&code->functions);
    VEC_FREE(&code->lines);
    VEC_FREE(&code->latest);
    VEC_FREE(&code->earliest);
}

struct jit_place jit_code_find(const struct jit_code *code, uint64_t address) {
    size_t span = VEC_COUNT_UP_TO(&code->latest, address);
    if (!span-- || !code->latest.items[span].label)
        return (struct jit_place){.file = "", .first_file = ""};
    const struct jit_function *last = &code->functions.items[code->latest.items[span].label - 1];
    const struct jit_function *first = &code->functions.items[code->earliest.items[span].label - 1];
    struct jit_place place = {strings_text(&code->strings, last->name), last->start, "", "",
                              .is_reused = first->name.index != last->name.index};
    if (last->line_count) {
        const struct jit_line *lines = &code->lines.items[last->first_line];
        size_t before = count_up_to(lines, last->line_count, sizeof *lines, address - last->start);
        const struct jit_line *line = &lines[before ? before - 1 : 0]; /* a prologue has no row */
        place.file = strings_text(&code->strings, line->file);
        place.line = line->line;
        place.first_file = strings_text(&code->strings, lines->file);
        place.first_line = lines->line;
    }
    return place;
}
