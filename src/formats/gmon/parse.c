#include "formats/gmon/gmon.h"

#include "base/io/cursor.h"
#include "formats/reader.h"

#include <endian.h>
#include <math.h>

enum { SPROF_VERSION = 0x1ffff };

static const struct gmon_target targets[] = {{.address_size = 8},
                                             {.address_size = 4},
                                             {.address_size = 8, .big_endian = true},
                                             {.address_size = 4, .big_endian = true}};

struct gmon_parser {
    struct gmon *g;
    struct gmon_file file;
    struct cursor c;
    size_t record; /* the offset of the record being read */
    struct error *err;
};

void gmon_init(struct gmon *g, struct gmon_target target) {
    *g = (struct gmon){.target = target,
                       .rate = GMON_USUAL_RATE,
                       .unit = "seconds",
                       .unit_letter = 's',
                       .arcs = table_make(sizeof(struct gmon_arc), 1),
                       .blocks = table_make(sizeof(uint64_t), 1)};
}

void gmon_free(struct gmon *g) {
    for (size_t i = 0; i < g->histograms.count; i++)
        free(g->histograms.items[i].bins);
    VEC_FREE(&g->histograms);
    VEC_FREE(&g->files);
    table_free(&g->arcs);
    table_free(&g->blocks);
}

static bool refuse(const struct gmon_parser *p, const char *fault) {
    error_set_cause(p->err, "%s: offset %zu: %s", p->file.name, p->record, fault);
    return error_set_remedy(p->err, "check that it is a gmon.out of this executable, and was "
                                    "copied as binary data");
}

static bool refuse_truncated(const struct gmon_parser *p, const char *part) {
    error_set_cause(p->err, "%s is truncated: it ends at offset %zu, inside the %s at offset %zu",
                    p->file.name, p->c.size, part, p->record);
    return error_set_remedy(p->err,
                            "copy it again, or run the program again with room on the disk");
}

static bool refuse_mixture(const struct gmon_parser *p, const char *fault) {
    refuse(p, fault);
    return error_set_remedy(p->err, "sum only profiles of one build of one executable");
}

/* cursor_uint() for 1, 2, 4 or 8 bytes, in one load: a file has millions of these. */
static inline uint64_t read_uint(struct gmon_parser *p, size_t size) {
    if (p->c.failed || cursor_left(&p->c) < sizeof(uint64_t))
        return cursor_uint(&p->c, size);
    uint64_t word;
    memcpy(&word, cursor_take(&p->c, size), sizeof word);
    size_t unused = 64 - 8 * size;
    return (p->c.big_endian ? be64toh(word) : le64toh(word) << unused) >> unused;
}

static uint64_t read_address(struct gmon_parser *p) {
    return read_uint(p, p->g->target.address_size);
}

/* No single count can overflow while their total does not. */
static bool add_to_total(const struct gmon_parser *p, int64_t *total, uint64_t count) {
    return !__builtin_add_overflow(*total, count, total) ||
           refuse(p, "the counts add up to more than 63 bits can hold");
}

static double scale_of(const struct gmon_histogram *h) {
    uint64_t pairs = (h->high - h->low) / 2;
    return h->bin_count ? (double)pairs / (double)h->bin_count : 0;
}

struct histogram_header {
    struct gmon_histogram range;
    uint32_t rate; /* 0 if the layout has none */
    char unit[GMON_UNIT_SIZE + 1], unit_letter;
    size_t bin_size;
};

static bool check_histogram(struct gmon_parser *p, const struct histogram_header *h) {
    struct gmon *g = p->g;
    if (h->range.high < h->range.low || (h->range.bin_count && scale_of(&h->range) == 0))
        return refuse(p, "the histogram covers no addresses");
    if (!g->histograms.count) {
        g->rate = h->rate ? h->rate : GMON_USUAL_RATE;
        g->rate_is_guessed = !h->rate;
        g->scale = scale_of(&h->range);
        g->unit_letter = h->unit_letter;
        memcpy(g->unit, h->unit, sizeof g->unit);
    }
    if (h->rate && h->rate != g->rate)
        g->other_rate = h->rate;
    if (strcmp(h->unit, g->unit) != 0 || h->unit_letter != g->unit_letter)
        return refuse_mixture(p, "the histogram has another unit than the one before");
    if (fabs(scale_of(&h->range) - g->scale) > 1e-6)
        return refuse_mixture(p, "the histogram has another bin width than the one before");
    return true;
}

/* The histogram of the same range, or a new one. NULL if the range overlaps another. */
static struct gmon_histogram *find_histogram(struct gmon *g, const struct gmon_histogram *range) {
    size_t at = g->histograms.count;
    while (at && g->histograms.items[at - 1].low >= range->low)
        at--;
    VEC_RESERVE(&g->histograms, g->histograms.count + 1);
    struct gmon_histogram *h = &g->histograms.items[at];
    bool is_last = at == g->histograms.count;
    if (!is_last && h->low == range->low && h->high == range->high)
        return h->bin_count == range->bin_count ? h : NULL;
    if ((at && h[-1].high > range->low) || (!is_last && h->low < range->high))
        return NULL;
    memmove(h + 1, h, (g->histograms.count++ - at) * sizeof *h);
    *h = *range;
    h->bins = xcalloc(h->bin_count + 1, sizeof *h->bins);
    return h;
}

static bool read_bins(struct gmon_parser *p, const struct histogram_header *header) {
    enum { MOST_HISTOGRAMS = 4096 };
    if (p->c.failed || header->range.bin_count > cursor_left(&p->c) / header->bin_size)
        return refuse_truncated(p, "histogram");
    if (!check_histogram(p, header))
        return false;
    struct gmon_histogram *h = find_histogram(p->g, &header->range);
    if (!h)
        return refuse_mixture(p, "the histogram overlaps an earlier one of another range");
    if (p->g->histograms.count > MOST_HISTOGRAMS)
        return refuse(p, "there are histograms of more than 4096 ranges");
    for (size_t i = 0; i < h->bin_count; i++) {
        uint64_t samples = read_uint(p, header->bin_size);
        if (!samples)
            continue;
        if (!add_to_total(p, &p->g->samples, samples))
            return false;
        h->bins[i] += samples;
    }
    p->file.records[GMON_HISTOGRAM]++;
    return true;
}

static bool read_arc(struct gmon_parser *p, size_t count_size, size_t padding) {
    struct gmon *g = p->g;
    struct gmon_arc arc;
    arc.caller = read_address(p);
    arc.callee = read_address(p);
    uint64_t calls = read_uint(p, count_size);
    cursor_take(&p->c, padding);
    if (p->c.failed)
        return refuse_truncated(p, "call record");
    if (!add_to_total(p, &g->calls, calls))
        return false;
    /* A file seldom repeats an arc, but a thousand files do. */
    uint32_t row = g->files.count ? table_intern(&g->arcs, &arc) : table_append(&g->arcs, &arc);
    *table_values(&g->arcs, row) += (int64_t)calls;
    p->file.records[GMON_ARC]++;
    return true;
}

static bool read_gnu_histogram(struct gmon_parser *p) {
    struct histogram_header h = {.bin_size = 2};
    h.range.low = read_address(p);
    h.range.high = read_address(p);
    h.range.bin_count = cursor_uint(&p->c, 4);
    h.rate = (uint32_t)cursor_uint(&p->c, 4);
    const uint8_t *unit = cursor_take(&p->c, GMON_UNIT_SIZE + 1);
    for (size_t i = 0; unit && i <= GMON_UNIT_SIZE; i++) {
        bool is_plain = !unit[i] || (unit[i] >= ' ' && unit[i] <= '~');
        *(i < GMON_UNIT_SIZE ? &h.unit[i] : &h.unit_letter) = is_plain ? (char)unit[i] : '?';
    }
    return read_bins(p, &h);
}

static bool read_gnu_arc(struct gmon_parser *p) {
    return read_arc(p, 4, 0);
}

static bool read_gnu_blocks(struct gmon_parser *p) {
    for (uint64_t left = cursor_uint(&p->c, 4); left && !p->c.failed; left--) {
        uint64_t address = read_address(p), executions = read_address(p);
        if (!add_to_total(p, &p->g->executions, executions))
            return false;
        *table_values(&p->g->blocks, table_intern(&p->g->blocks, &address)) += (int64_t)executions;
    }
    p->file.records[GMON_BLOCKS]++;
    return !p->c.failed || refuse_truncated(p, "basic-block record");
}

static bool read_gnu(struct gmon_parser *p) {
    static bool (*const readers[GMON_TAG_COUNT])(struct gmon_parser *) = {
        read_gnu_histogram, read_gnu_arc, read_gnu_blocks};
    cursor_take(&p->c, 4);
    uint64_t version = cursor_uint(&p->c, 4);
    if (!cursor_take(&p->c, GMON_SPARE_SIZE))
        return refuse_truncated(p, "header");
    p->record = 4;
    if (version == SPROF_VERSION) {
        refuse(p, "this is an LD_PROFILE file, which only sprof reads");
        return error_set_remedy(p->err, "profile shared libraries with 'arcprof run'");
    }
    if (version > GMON_GNU_VERSION)
        return refuse(p, "the version of the layout is unknown");
    while (cursor_left(&p->c)) {
        p->record = p->c.pos;
        uint64_t tag = cursor_uint(&p->c, 1);
        if (tag >= GMON_TAG_COUNT)
            return refuse(p, "the record's tag is unknown");
        if (!readers[tag](p))
            return false;
    }
    return true;
}

/* Best is as many bins as glibc makes for the range; next, bins that divide it evenly. */
static int likelihood(const struct gmon_histogram *range, uint64_t bin_count) {
    uint64_t bytes = range->high - range->low;
    return bin_count == (bytes / 2 + 7) / 8 * 4 ? 2 : bin_count && bytes % bin_count == 0;
}

/* Hosts with 64-bit addresses differ on padding the old header, and the file does not say. */
static bool old_header_is_padded(const struct gmon_histogram *range, uint64_t size,
                                 uint64_t padding) {
    if (size < 24)
        return false;
    int padded = likelihood(range, (size - 24) / 2), unpadded = likelihood(range, (size - 20) / 2);
    return padded != unpadded ? padded > unpadded : !padding;
}

/* Leaves the cursor at the bins. False if this is no BSD header. */
static bool read_bsd_header(struct cursor *c, size_t address_size, enum gmon_layout *layout,
                            struct histogram_header *h) {
    *h = (struct histogram_header){.unit = "seconds", .unit_letter = 's', .bin_size = 2};
    h->range.low = cursor_uint(c, address_size);
    h->range.high = cursor_uint(c, address_size);
    uint64_t size = cursor_uint(c, 4);
    struct cursor ahead = *c;
    uint64_t next_word = cursor_uint(&ahead, 4);
    if (next_word == GMON_BSD44_VERSION) {
        *c = ahead;
        *layout = GMON_BSD44;
        h->rate = (uint32_t)cursor_uint(c, 4);
        int64_t bits = llabs((int32_t)cursor_uint(c, 4)); /* FreeBSD's; negative if signed */
        if (bits == 8 || bits == 32 || bits == 64)
            h->bin_size = (size_t)bits / 8;
        cursor_take(c, GMON_SPARE_SIZE - 4);
    } else {
        *layout = GMON_OLD_BSD;
        if (address_size == 8 && old_header_is_padded(&h->range, size, next_word))
            cursor_take(c, 4);
    }
    h->range.bin_count = (size - c->pos) / h->bin_size;
    if (c->failed || size < c->pos || size > INT32_MAX || (size - c->pos) % h->bin_size ||
        h->range.low > h->range.high)
        return false;
    /* Without a version word, only a likely bin width tells a profile from any other file. */
    uint64_t width = h->range.bin_count ? (h->range.high - h->range.low) / h->range.bin_count : 0;
    return *layout == GMON_BSD44 || (width >= 1 && width <= 4096 && size < 1 << 29);
}

static bool read_bsd(struct gmon_parser *p, enum gmon_layout wanted) {
    const struct gmon_target *target = &p->g->target;
    struct histogram_header h;
    if (!read_bsd_header(&p->c, target->address_size, &p->file.layout, &h))
        return p->c.failed ? refuse_truncated(p, "header")
                           : refuse(p, "this is not the header of a gmon.out file");
    p->file.header_size = p->c.pos;
    if (wanted == GMON_BSD44 && p->file.layout != wanted)
        return refuse(p, "the header is not in the 4.4BSD layout that was asked for");
    if (!read_bins(p, &h))
        return false;
    size_t count_size = target->has_short_counts ? 4 : target->address_size;
    while (cursor_left(&p->c)) {
        p->record = p->c.pos;
        if (!read_arc(p, count_size, target->address_size - count_size))
            return false;
    }
    return true;
}

static bool has_magic(const uint8_t *data, size_t size) {
    return size && memcmp(data, "gmon", MIN(size, 4)) == 0;
}

bool gmon_probe(const uint8_t *head, size_t size) {
    if (has_magic(head, size))
        return size < 8 || memchr(head, 0, 8);
    for (size_t i = 0; i < COUNT_OF(targets); i++) {
        struct cursor c = {.data = head, .size = size, .big_endian = targets[i].big_endian};
        struct histogram_header h;
        enum gmon_layout layout;
        if (read_bsd_header(&c, targets[i].address_size, &layout, &h) && memchr(head, 0, c.pos))
            return true;
    }
    return false;
}

static bool parse_file(struct gmon_parser *p, enum gmon_layout wanted) {
    p->c.big_endian = p->g->target.big_endian;
    if (wanted == GMON_ANY ? !has_magic(p->c.data, p->c.size) : wanted != GMON_GNU)
        return read_bsd(p, wanted);
    p->file.layout = GMON_GNU;
    return has_magic(p->c.data, p->c.size) ? read_gnu(p)
                                           : refuse(p, "the magic number 'gmon' is missing");
}

/* The kind of machine for which all of the file makes sense, or NULL. */
static const struct gmon_target *guess_target(const struct gmon_parser *model,
                                              enum gmon_layout wanted) {
    for (size_t i = 0; i < COUNT_OF(targets); i++) {
        struct gmon trial;
        struct error ignored;
        gmon_init(&trial, targets[i]);
        trial.target.has_short_counts = model->g->target.has_short_counts;
        struct gmon_parser p = {.g = &trial,
                                .file.name = model->file.name,
                                .c = {.data = model->c.data, .size = model->c.size},
                                .err = &ignored};
        bool fits = parse_file(&p, wanted);
        gmon_free(&trial);
        if (fits)
            return &targets[i];
    }
    return NULL;
}

static const char *order_name(const struct gmon_target *target) {
    return target->big_endian ? "big-endian" : "little-endian";
}

bool gmon_parse(struct gmon *g, const uint8_t *data, size_t size, const char *name,
                enum gmon_layout layout, struct error *err) {
    struct gmon_parser p = {
        .g = g, .file.name = name, .c = {.data = data, .size = size}, .err = err};
    if (!size) {
        error_set_cause(err, "%s is empty: it ends at offset 0", name);
        return error_set_remedy(err,
                                "run the program again to its normal exit, with room on the disk");
    }
    if (!g->target.address_size) {
        const struct gmon_target *guess = guess_target(&p, layout);
        g->target.address_size = guess ? guess->address_size : 8;
        g->target.big_endian = guess && guess->big_endian;
    }
    if (parse_file(&p, layout)) {
        VEC_PUSH(&g->files, p.file);
        return true;
    }
    const struct gmon_target *fitting = guess_target(&p, layout);
    if (!fitting || (fitting->address_size == g->target.address_size &&
                     fitting->big_endian == g->target.big_endian))
        return false;
    return error_set_remedy(err,
                            "it reads as the profile of a %d-bit %s program, not of a %d-bit "
                            "%s one: name the executable that wrote it",
                            fitting->address_size * 8, order_name(fitting),
                            g->target.address_size * 8, order_name(&g->target));
}

bool gmon_parse_input(struct gmon *g, struct input *in, enum gmon_layout layout,
                      struct error *err) {
    const uint8_t *data;
    size_t size;
    if (!input_read_all(in, &data, &size, err))
        return false;
    /* The layouts have no end mark, so a cut between two records would pass unseen. */
    if (in->cut_short) {
        error_set_cause(err,
                        "%s is truncated: its compressed data ends at offset %zu of the "
                        "profile",
                        in->name, size);
        return error_set_remedy(err, "copy or compress it again");
    }
    if (!gmon_parse(g, data, size, in->name, layout, err))
        return false;
    g->files.items[g->files.count - 1].modified_ns = in->modified_ns;
    return true;
}
