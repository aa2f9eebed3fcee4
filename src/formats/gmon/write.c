#include "formats/gmon/gmon.h"

struct gmon_writer {
    const struct gmon *g;
    struct buffer *out;
};

static void put(const struct gmon_writer *w, uint64_t value, size_t size) {
    uint8_t bytes[8];
    for (size_t i = 0; i < size; i++)
        bytes[w->g->target.big_endian ? size - 1 - i : i] = (uint8_t)(value >> 8 * i);
    buffer_append(w->out, bytes, size);
}

static void put_address(const struct gmon_writer *w, uint64_t address) {
    put(w, address, w->g->target.address_size);
}

static uint64_t largest_of_size(size_t size) {
    return UINT64_MAX >> (64 - 8 * size);
}

/* What record `round` holds of a count that is spread over fields of `size` bytes. */
static uint64_t portion(uint64_t count, uint64_t round, size_t size) {
    uint64_t most = largest_of_size(size);
    return round < count / most ? most : round == count / most ? count % most : 0;
}

static uint64_t rounds_for(uint64_t count, size_t size) {
    return count ? (count - 1) / largest_of_size(size) + 1 : 1;
}

static uint64_t largest_bin(const struct gmon_histogram *h) {
    uint64_t largest = 0;
    for (size_t i = 0; i < h->bin_count; i++)
        largest = MAX(largest, h->bins[i]);
    return largest;
}

static void put_arcs(const struct gmon_writer *w, const struct table *arcs, bool is_tagged) {
    size_t field_size = is_tagged ? 4 : w->g->target.address_size;
    size_t count_size = w->g->target.has_short_counts ? 4 : field_size;
    for (size_t row = 0; row < arcs->count; row++) {
        const struct gmon_arc *arc = table_key(arcs, row);
        uint64_t calls = (uint64_t)*table_values(arcs, row);
        for (uint64_t round = 0; round < rounds_for(calls, count_size); round++) {
            if (is_tagged)
                put(w, GMON_ARC, 1);
            put_address(w, arc->caller);
            put_address(w, arc->callee);
            put(w, portion(calls, round, count_size), count_size);
            put(w, 0, field_size - count_size);
        }
    }
}

static void put_gnu_histogram(const struct gmon_writer *w, const struct gmon_histogram *h) {
    for (uint64_t round = 0, rounds = rounds_for(largest_bin(h), 2); round < rounds; round++) {
        put(w, GMON_HISTOGRAM, 1);
        put_address(w, h->low);
        put_address(w, h->high);
        put(w, h->bin_count, 4);
        put(w, w->g->rate, 4);
        buffer_append(w->out, w->g->unit, GMON_UNIT_SIZE);
        buffer_append(w->out, &w->g->unit_letter, 1);
        for (size_t i = 0; i < h->bin_count; i++)
            put(w, portion(h->bins[i], round, 2), 2);
    }
}

static void put_gnu_blocks(const struct gmon_writer *w, const struct table *blocks) {
    size_t size = w->g->target.address_size;
    uint64_t entries = 0;
    for (size_t row = 0; row < blocks->count; row++)
        entries += rounds_for((uint64_t)*table_values(blocks, row), size);
    put(w, GMON_BLOCKS, 1);
    put(w, entries, 4);
    for (size_t row = 0; row < blocks->count; row++) {
        uint64_t executions = (uint64_t)*table_values(blocks, row);
        for (uint64_t round = 0; round < rounds_for(executions, size); round++) {
            put_address(w, *(const uint64_t *)table_key(blocks, row));
            put(w, portion(executions, round, size), size);
        }
    }
}

static void put_spare(const struct gmon_writer *w, uint32_t first_word) {
    put(w, first_word, 4);
    put(w, 0, GMON_SPARE_SIZE - 4);
}

/* A few bytes of a BSD file can hold counts that take terabytes of GNU records. */
static bool fits_gnu(const struct gmon *g) {
    double bytes = (double)(g->calls >> 32) * 21 + (double)(g->executions >> 32) * 8;
    for (size_t i = 0; i < g->histograms.count; i++) {
        const struct gmon_histogram *h = &g->histograms.items[i];
        bytes += (double)(largest_bin(h) >> 16) * (41 + 2 * (double)h->bin_count);
    }
    return bytes < 1 << 30;
}

static void put_gnu(const struct gmon_writer *w, const struct table *arcs,
                    const struct table *blocks) {
    buffer_puts(w->out, "gmon");
    put(w, GMON_GNU_VERSION, 4);
    put_spare(w, 0);
    for (size_t i = 0; i < w->g->histograms.count; i++)
        put_gnu_histogram(w, &w->g->histograms.items[i]);
    put_arcs(w, arcs, true);
    if (blocks->count)
        put_gnu_blocks(w, blocks);
}

static void put_bsd(const struct gmon_writer *w, const struct table *arcs,
                    enum gmon_layout layout) {
    const struct gmon_histogram *h = w->g->histograms.items;
    size_t address_size = w->g->target.address_size, bin_size = 2;
    for (uint64_t largest = largest_bin(h); largest > largest_of_size(bin_size);)
        bin_size *= 2;
    bool is_old = layout == GMON_OLD_BSD && bin_size == 2 && w->g->rate == GMON_USUAL_RATE;
    /* The old header is padded only if the first file's was: GNU gprof expects no padding. */
    const struct gmon_file *first = w->g->files.items;
    size_t common_size = 2 * address_size + 4;
    size_t header_size = !is_old                         ? common_size + 8 + GMON_SPARE_SIZE
                         : first->layout == GMON_OLD_BSD ? first->header_size
                                                         : common_size;
    put_address(w, h->low);
    put_address(w, h->high);
    put(w, header_size + h->bin_count * bin_size, 4);
    if (is_old) {
        put(w, 0, header_size - common_size);
    } else {
        put(w, GMON_BSD44_VERSION, 4);
        put(w, w->g->rate, 4);
        put_spare(w, bin_size == 2 ? 0 : (uint32_t)bin_size * 8);
    }
    for (size_t i = 0; i < h->bin_count; i++)
        put(w, h->bins[i], bin_size);
    put_arcs(w, arcs, false);
}

bool gmon_write(const struct gmon *g, const struct table *arcs, const struct table *blocks,
                enum gmon_layout layout, struct buffer *out, struct error *err) {
    const struct gmon_writer w = {g, out};
    bool is_gnu = layout == GMON_ANY || layout == GMON_GNU;
    if (is_gnu && !fits_gnu(g)) {
        error_set_cause(err, "the sums would take more than 1 GiB of extra records");
        return error_set_remedy(err, "write the 4.4BSD layout, with 'arcprof bsd-gprof -s'");
    }
    if (!is_gnu && g->histograms.count != 1) {
        error_set_cause(err, "a BSD profile holds one histogram, and the sum has %zu",
                        g->histograms.count);
        return error_set_remedy(err, "write the GNU layout, with 'arcprof gprof -s'");
    }
    if (is_gnu)
        put_gnu(&w, arcs, blocks);
    else
        put_bsd(&w, arcs, layout);
    return true;
}
