/* The binary CPU profile of gperftools: words of the profiled machine's size and byte order. A
 * header, then samples (count, depth, addresses), a closing sample, and /proc/self/maps. */
#include "formats/reader.h"

#include "base/io/cursor.h"
#include "formats/stacks/address_namer.h"
#include "model/stacks.h"

enum { HEADER_WORDS = 5 };

struct cpu_sample {
    uint64_t count, depth;
    struct cursor addresses; /* from the executing instruction out */
};

struct gperftools_reader {
    struct profile *p;
    struct address_namer namer;
    size_t word;
};

/* Returns the size of a word, or 0. Java's form, which ends in a list of names, has version 1.
 * Leaves `c` after the header, in the file's byte order. */
static size_t read_header(struct cursor *c, uint64_t version, uint64_t *period_us) {
    for (int layout = 0; layout < 4; layout++) {
        size_t word = layout & 1 ? 4 : 8;
        uint64_t header[HEADER_WORDS];
        *c = (struct cursor){.data = c->data, .size = c->size, .big_endian = layout & 2};
        for (size_t i = 0; i < HEADER_WORDS; i++)
            header[i] = cursor_uint(c, word);
        *period_us = header[3];
        if (!c->failed && !header[0] && header[1] == 3 && header[2] == version && header[3] &&
            header[3] <= UINT32_MAX && !header[4])
            return word;
    }
    return 0;
}

bool gperftools_probe(const uint8_t *head, size_t size) {
    uint64_t period_us;
    return read_header(&(struct cursor){.data = head, .size = size}, 0, &period_us);
}

bool gperftools_java_probe(const uint8_t *head, size_t size) {
    uint64_t period_us;
    return read_header(&(struct cursor){.data = head, .size = size}, 1, &period_us);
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
    uint32_t at = address_namer_find(&r->namer, common);
    const struct func *func = profile_func(r->p, r->namer.addresses.items[at].place.func);
    bool is_nameless = func->flags & FUNC_UNNAMED && func->object.index != r->namer.program.index;
    return is_nameless || strcmp(profile_text(r->p, func->name), "__restore_rt") == 0 ? common : 0;
}

static void add_sample(struct gperftools_reader *r, struct cpu_sample *sample,
                       uint64_t signal_frame) {
    uint64_t executing = 0;
    for (size_t i = 0; i < sample->depth; i++) {
        uint64_t address = cursor_uint(&sample->addresses, r->word);
        if (i == 0)
            executing = address;
        else if (r->namer.stack.count == 1 && (address == signal_frame || address == executing))
            continue; /* the unwinder's view of the signal, not a call */
        /* A return address may already belong to the next line, or the next function. */
        VEC_PUSH(&r->namer.stack, address_namer_find(&r->namer, address - (i > 0)));
    }
    int64_t costs[2] = {(int64_t)sample->count};
    r->p->overflowed |= __builtin_mul_overflow(sample->count, r->p->events[1].period, &costs[1]);
    address_namer_add_sample(&r->namer, costs);
}

bool gperftools_read(struct input *in, const struct load_options *options, struct profile *p,
                     struct error *err) {
    struct cursor samples = {0};
    if (!input_read_all(in, &samples.data, &samples.size, err))
        return false;
    uint64_t period_us;
    struct gperftools_reader r = {p, address_namer_make(p, in, options),
                                  read_header(&samples, 0, &period_us)};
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
        address_namer_read_maps(&r.namer, rest.data + rest.pos, cursor_left(&rest));
    uint64_t signal_frame = find_signal_frame(&r, samples);
    while (next_sample(&r, &samples, &sample))
        add_sample(&r, &sample, signal_frame);
    profile_derive_from_stacks(p);
    address_namer_finish(&r.namer);
    return true;
}
