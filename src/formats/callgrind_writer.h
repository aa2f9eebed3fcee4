/* Writing a finished profile in the Callgrind format, or in Cachegrind's subset of it. Errors stay
 * on the stream, for output_commit() to find. */
#pragma once

#include "model/profile.h"

#include <stdio.h>

/* "desc:" lines that carry what the format has no place for, and that the reader takes back. */
#define CALLGRIND_WARNING_DESC "Warning: "
#define CALLGRIND_SAMPLED_DESC "Sampled: the costs of "
#define CALLGRIND_ESTIMATED_DESC "Estimated: the inclusive costs of "
#define CALLGRIND_UNCOUNTED_DESC "Calls: not counted; each call site says 1"

struct callgrind_options {
    /* What goes into the part. The profile's units are summed. */
    const int *events; /* the columns, as event indexes; NULL takes all */
    size_t event_count;
    bool fold_depths;    /* f'2 joins f, as with --separate-recs=1 */
    bool valgrind_names; /* "(below main)", and 0x0000000000001b3a for code without a name */

    /* A call that was already open when counting began has a cost and no count. Valgrind's
     * callgrind_annotate takes the cost after calls=0 for the caller's own, so this writes 1. */
    bool counts_open_calls;

    /* The header. A number that is 0 is left out, but `part` is at least 1. */
    const char *command; /* NULL takes the profile's */
    uint32_t pid, part, thread;
    const char *const *descs; /* each the text after "desc: " */
    size_t desc_count;

    /* Callgrind's options of these names. Cachegrind's subset has none of them. */
    bool compress_strings, compress_pos, dump_line, dump_instr, collect_jumps;
    bool continues_file; /* a later part under --combine-dumps, which starts at "part:" */
};

/* For a whole profile: lines, with names and positions compressed as Callgrind has them. */
#define CALLGRIND_DEFAULTS                                                                         \
    ((struct callgrind_options){.compress_strings = true,                                          \
                                .compress_pos = true,                                              \
                                .dump_line = true,                                                 \
                                .counts_open_calls = true})

/* Writes one part, from its header to its "totals:" line. */
void callgrind_write(FILE *out, const struct profile *p, const struct callgrind_options *options);
/* Self costs by file, function and line, sorted as Cachegrind sorts them. Depths are folded. */
void cachegrind_write(FILE *out, const struct profile *p, const struct callgrind_options *options);
