/* gmon.out, in the GNU, 4.4BSD and old BSD layouts: a histogram of sampled addresses, and calls
 * counted by pairs of addresses. No sum wraps. */
#pragma once

#include "base/buffer.h"
#include "base/io/input.h"
#include "base/table.h"

enum gmon_layout { GMON_ANY, GMON_GNU, GMON_BSD44, GMON_OLD_BSD };

enum {
    GMON_GNU_VERSION = 1,
    GMON_BSD44_VERSION = 0x51879,
    GMON_SPARE_SIZE = 12,
    GMON_UNIT_SIZE = 15,
    GMON_USUAL_RATE = 100,
};
enum gmon_tag { GMON_HISTOGRAM, GMON_ARC, GMON_BLOCKS, GMON_TAG_COUNT };

/* What the file does not record about the machine that wrote it. */
struct gmon_target {
    uint8_t address_size; /* 4 or 8; 0 to have the first file's contents decide */
    bool big_endian;
    bool has_short_counts; /* MinGW-w64: a BSD arc's count is 32 bits and then padding */
};

struct gmon_histogram {
    uint64_t low, high;
    size_t bin_count;
    uint64_t *bins;
};

struct gmon_arc {
    uint64_t caller, callee; /* addresses within them */
};

/* What one file held. */
struct gmon_file {
    const char *name;
    enum gmon_layout layout;
    size_t header_size;  /* in a BSD layout */
    int64_t modified_ns; /* 0 if unknown */
    size_t records[GMON_TAG_COUNT];
};

struct gmon {
    struct gmon_target target;
    VEC(struct gmon_file) files;

    VEC(struct gmon_histogram) histograms; /* disjoint, by address */
    uint32_t rate;                         /* samples in a unit */
    bool rate_is_guessed;
    uint32_t other_rate; /* a later histogram's, if it differs; else 0 */
    char unit[GMON_UNIT_SIZE + 1], unit_letter;
    /* The width of a bin. Like gprof, it counts addresses in pairs of bytes. */
    double scale;

    struct table arcs;   /* gmon_arc: calls. A key may repeat. */
    struct table blocks; /* an address: executions */
    int64_t samples, calls, executions;
    uint64_t guessed_shift; /* taken off every address to fit a list of symbols; or 0 */
};

void gmon_init(struct gmon *g, struct gmon_target target);
void gmon_free(struct gmon *g);

/* Adds a file's contents to those of the files before. `name` must outlive `g`, which is good only
 * for freeing after a failure. */
bool gmon_parse(struct gmon *g, const uint8_t *data, size_t size, const char *name,
                enum gmon_layout layout, struct error *err);
bool gmon_parse_input(struct gmon *g, struct input *in, enum gmon_layout layout, struct error *err);

/* Appends a file with the histograms of `g` and the given arcs and blocks. A count that overflows
 * its field is spread over several records, or in a BSD histogram widens the bins. */
bool gmon_write(const struct gmon *g, const struct table *arcs, const struct table *blocks,
                enum gmon_layout layout, struct buffer *out, struct error *err);
