/* Arithmetic against memory traffic and time, from the events of `run --mix` in NEW. Library code
 * is never charged here. */
#pragma once

#include "cpu/arithmetic.h"
#include "model/mix.h"
#include "views/source/loops.h"

/* A view's query, in each of the events that the figures come from. */
struct mix_view {
    struct view *events[MIX_EVENTS];
    struct view *time; /* NULL if the profile has none */
};

bool subject_has_mix(const struct subject *s);
/* The subject must have the mix. */
struct mix_view mix_view_open(const struct view *v);
void mix_view_close(struct mix_view *m);

struct mix_row {
    struct figure counts[MIX_EVENTS];
    bool estimated; /* any of those */
    /* Each is NAN where it would divide by 0. */
    double vector_percent, flops_per_byte;
    /* In a second of CPU time, so of one core. NAN too where there are too few samples to say. */
    double gflops, gigabytes;
    int64_t time_ns;
};

struct mix_row mix_of_all(const struct mix_view *m);
/* With the code that was inlined into it, whose loads and arithmetic belong together. */
struct mix_row mix_of_function(const struct mix_view *m, uint32_t function);
/* Without inner loops and calls. */
struct mix_row mix_of_loop(const struct mix_view *m, uint32_t loop);

/* At most `most` of those that do `percent` of the operations, and any at all; the most first. The
 * caller frees the lists with VEC_FREE(). */
index_list mix_functions(const struct mix_view *m, double percent, size_t most);
index_list mix_loops(const struct mix_view *m, double percent, size_t most);

enum { X86_VECTOR_WIDTHS = 4, VECTOR_WIDTHS = 7 };

/* 0 is scalar. */
static inline unsigned vector_width_bits(size_t width) {
    static const uint16_t bits[VECTOR_WIDTHS] = {0, 128, 256, 512, 64, 1024, 2048};
    return bits[width];
}

/* How many of those the profile's processor can have. */
size_t mix_width_count(const struct mix_view *m);

/* What a loop's own instructions are. All count operations, but for the last two. */
struct loop_arithmetic {
    bool is_known; /* its code could be read */
    int64_t by_width[VECTOR_WIDTHS], by_precision[PRECISIONS];
    int64_t divisions, square_roots, masked;
    int64_t gathers, scatters; /* instructions */
};

struct loop_arithmetic loop_arithmetic(const struct view *v, const struct loop_row *loop,
                                       const struct machine_code *machine);
