/* Reading a profile in any format, which is told by content. */
#pragma once

#include "base/io/input.h"
#include "model/addresses.h"

struct load_options {
    const char *executable; /* gives a gmon.out its symbols; may be NULL */
    /* In a Cachegrind file, costs after fl= and before any fn= go to the function of this name,
     * as they do in Valgrind's scripts. With NULL, the last function goes on. */
    const char *unspecified_function;
    bool keeps_names;     /* as the file spells them, mangled or not */
    bool drops_lines;     /* the caller needs no line numbers, so a reader may sum a function's */
    bool drops_addresses; /* the caller needs no costs by instruction, so a reader may sum them */
    /* If it needs only some, a reader may sum the others. It goes before `drops_addresses` in a
     * file that records inlining. May be NULL. */
    const struct address_limit *address_limit;
    /* Called now and then during a long read; `total` is 0 when unknown. May be NULL. */
    void (*progress)(const char *path, uint64_t done, uint64_t total);
};

/* Fills `p`, fresh from profile_init(), from a plain, gzip or zstd file ("-" is standard input),
 * and finishes it. `options` may be NULL. The caller frees `p` on failure too. */
bool formats_load(const char *path, const struct load_options *options, struct profile *p,
                  struct error *err);
/* The same, from an input of which nothing has been consumed. */
bool formats_read(struct input *in, const struct load_options *options, struct profile *p,
                  struct error *err);
/* The name of the format whose files begin as input_peek() shows, or NULL. */
const char *formats_identify(const uint8_t *head, size_t size);
