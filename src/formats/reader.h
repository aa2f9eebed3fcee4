/* What a file format gives formats_load(): one row of the table in formats.c. */
#pragma once

#include "base/io/input.h"
#include "formats/formats.h"

/* Whether a file that starts with these bytes (at most INPUT_PEEK_SIZE, unpacked) is its kind. */
typedef bool format_probe(const uint8_t *head, size_t size);
/* Fills `p` from the start of `in`, but does not finish it. `options` is never NULL. */
typedef bool format_reader(struct input *in, const struct load_options *options, struct profile *p,
                           struct error *err);

format_probe arc_probe;
format_reader arc_read;
format_probe callgrind_probe;
format_reader callgrind_read;
format_probe folded_probe;
format_reader folded_read;
format_probe gmon_probe;
format_reader gmon_read;
format_probe gperftools_probe;
format_reader gperftools_read;
format_probe gperftools_java_probe;
format_probe perf_data_probe;
format_reader perf_data_read;
format_probe perf_script_probe;
format_reader perf_script_read;
format_probe pprof_probe;
format_reader pprof_read;
format_probe pprof_text_probe;
format_reader pprof_text_read;

/* Demangles what the producer of a finished profile left mangled. Each symbol is kept as well. */
void formats_make_names_readable(struct profile *p);

/* For the probes of text formats: steps `*head` past a byte order mark, blank lines and comments,
 * and past the line after them, which it returns without its line end. NULL if there is none. */
const char *probe_next_line(const uint8_t **head, size_t *size, size_t *length);
