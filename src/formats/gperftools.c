/* The binary CPU profile of gperftools: words of the profiled machine's size and byte order. A
 * header, then samples (count, depth, addresses), a closing sample, and /proc/self/maps. */
#include "formats/reader.h"

#include "base/cursor.h"
#include "base/text.h"
#include "formats/stack_input.h"
#include "model/stacks.h"
#include "symbols/sort.h"

#include <stdio.h>

enum { HEADER_WORDS = 5, MAX_MAPS_LINE = 4096 + 128 };

struct cpu_sample {
    uint64_t count, depth;
    struct cursor addresses; /* from the executing instruction out */
};

struct gperftools_reader {
    struct profile *p;
    const char *executable;
    size_t word;
    VEC(struct recorded_mapping) mappings;
    object_id program;
    struct table addresses; /* rows match `places` */
    VEC(struct place) places, frames;
};

/* Returns the size of a word, or 0. Leaves `c` after the header, in the file's byte order. */
static size_t read_header(struct cursor *c, uint64_t *period_us) {
    for (int layout = 0; layout < 4; layout++) {
        size_t word = layout & 1 ? 4 : 8;
        uint64_t header[HEADER_WORDS];
        *c = (struct cursor){.data = c->data, .size = c->size, .big_endian = layout & 2};
        for (size_t i = 0; i < HEADER_WORDS; i++)
            header[i] = cursor_uint(c, word);
        *period_us = header[3];
        if (!c->failed && !header[0] && header[1] == 3 && !header[2] && header[3] &&
            header[3] <= UINT32_MAX && !header[4])
            return word;
    }
    return 0;
}

bool gperftools_probe(const uint8_t *head, size_t size) {
    uint64_t period_us;
    return read_header(&(struct cursor){.data = head, .size = size}, &period_us);
}

/* False at the closing sample, and with `c->failed` set if the file ends before it. */
static bool next_sample(const struct gperftools_reader *r, struct cursor *c,
                        struct cpu_sample *sample) {
    sample->count = cursor_uint(c, r->word);
    sample->depth = cursor_uint(c, r->word);
    c->failed |= sample->depth > cursor_left(c) / r->word;
    sample->addresses = *c;
    cursor_take(c, sample->depth * r->word);
    return !c->failed && (sample->count || sample->depth != 1);
}

static void read_maps_line(struct gperftools_reader *r, const char *line) {
    unsigned long long start, end, offset;
    char rights[5];
    int path_at = 0;
    /* NOLINTNEXTLINE(cert-err34-c) */
    if (sscanf(line, "%16llx-%16llx %4s %16llx %*s %*s %n", &start, &end, rights, &offset,
               &path_at) < 4 ||
        !path_at || !strchr(rights, 'x'))
        return;
    struct object object = {.path = profile_string(r->p, line + path_at)};
    struct recorded_mapping mapping = {.start = start, .end = end, .offset = offset};
    mapping.object = profile_add_object(r->p, &object);
    if (!r->program.index && line[path_at] != '[' && !strstr(text_base_name(line + path_at), ".so"))
        r->program = mapping.object;
    VEC_PUSH(&r->mappings, mapping);
}

static void read_maps(struct gperftools_reader *r, const uint8_t *text, size_t size) {
    size_t length;
    for (const char *line; (line = probe_next_line(&text, &size, &length));) {
        char copy[MAX_MAPS_LINE];
        snprintf(copy, sizeof copy, "%.*s", (int)MIN(length, sizeof copy - 1), line);
        read_maps_line(r, copy);
    }
    VEC_SORT_BY_ADDRESS(&r->mappings);
}

static struct recorded_mapping *mapping_at(struct gperftools_reader *r, uint64_t address) {
    size_t before = VEC_COUNT_UP_TO(&r->mappings, address);
    struct recorded_mapping *m = before ? &r->mappings.items[before - 1] : NULL;
    return m && address < m->end ? m : NULL;
}

static struct place place_at(struct gperftools_reader *r, uint64_t address) {
    uint32_t row = table_intern(&r->addresses, &address);
    if (row == r->places.count) {
        struct recorded_mapping *m = mapping_at(r, address);
        bool is_program = m && m->object.index == r->program.index;
        VEC_PUSH(&r->places, mapping_place(r->p, m, is_program ? r->executable : NULL, address));
    }
    return r->places.items[row];
}

/* Some releases leave the signal handler's return address second in every stack. A real caller can
 * be there every time too, but then it has a name, or lies in the program. Returns it, or 0. */
static uint64_t find_signal_frame(struct gperftools_reader *r, struct cursor samples) {
    uint64_t common = 0;
    for (struct cpu_sample sample; next_sample(r, &samples, &sample);) {
        cursor_uint(&sample.addresses, r->word);
        uint64_t second = cursor_uint(&sample.addresses, r->word);
        if (sample.depth < 2)
            continue;
        if (common && second != common)
            return 0;
        common = second;
    }
    if (!common)
        return 0;
    const struct func *func = profile_func(r->p, place_at(r, common).func);
    bool is_nameless = func->flags & FUNC_UNNAMED && func->object.index != r->program.index;
    return is_nameless || strcmp(profile_text(r->p, func->name), "__restore_rt") == 0 ? common : 0;
}

static void add_sample(struct gperftools_reader *r, struct cpu_sample *sample,
                       uint64_t signal_frame) {
    uint64_t executing = 0;
    size_t first = sample->depth;
    VEC_RESERVE(&r->frames, sample->depth + 1);
    for (size_t i = 0; i < sample->depth; i++) {
        uint64_t address = cursor_uint(&sample->addresses, r->word);
        if (i == 0)
            executing = address;
        else if (first == sample->depth - 1 && (address == signal_frame || address == executing))
            continue; /* the unwinder's view of the signal, not a call */
        /* A return address may already belong to the next line, or the next function. */
        r->frames.items[--first] = place_at(r, address - (i > 0));
    }
    int64_t costs[2] = {(int64_t)sample->count};
    r->p->overflowed |= __builtin_mul_overflow(sample->count, r->p->events[1].period, &costs[1]);
    stack_input_add(r->p, r->frames.items + first, sample->depth - first, costs);
}

bool gperftools_read(struct input *in, const struct load_options *options, struct profile *p,
                     struct error *err) {
    struct cursor samples = {0};
    if (!input_read_all(in, &samples.data, &samples.size, err))
        return false;
    uint64_t period_us;
    struct gperftools_reader r = {.p = p,
                                  .executable = options->executable,
                                  .word = read_header(&samples, &period_us),
                                  .addresses = table_make(sizeof(uint64_t), 0)};
    for (size_t i = 0; i < 2; i++) { /* as pprof names them */
        profile_add_event(p, i ? "cpu" : "samples");
        p->events[i].self = p->events[i].inclusive = ACCURACY_SAMPLED;
        p->events[i].period = i ? (int64_t)period_us * 1000 : 1;
    }
    p->events[1].description = profile_string(p, "cpu in nanoseconds");

    struct cursor rest = samples;
    struct cpu_sample sample;
    while (next_sample(&r, &rest, &sample))
        continue;
    if (rest.failed || in->cut_short)
        profile_warn(p, "%s is cut short: samples and names may be missing.", in->name);
    if (!rest.failed)
        read_maps(&r, rest.data + rest.pos, cursor_left(&rest));
    uint64_t signal_frame = find_signal_frame(&r, samples);
    while (next_sample(&r, &samples, &sample))
        add_sample(&r, &sample, signal_frame);
    mappings_finish(p, r.mappings.items, r.mappings.count);
    profile_derive_from_stacks(p);
    VEC_FREE(&r.mappings);
    VEC_FREE(&r.places);
    VEC_FREE(&r.frames);
    table_free(&r.addresses);
    return true;
}
