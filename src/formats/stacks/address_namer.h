/* Names the run-time addresses of a profile from the files that were mapped, where this machine has
 * them, and gathers the evidence on whether they are still those files. */
#pragma once

#include "formats/formats.h"
#include "symbols/binary.h"

struct recorded_mapping {
    uint64_t start, end, offset; /* `start` is first, to sort by */
    object_id object;

    struct binary *binary; /* NULL until needed, and if it cannot be used */
    bool was_tried, lacked_names;
    bool is_proven;           /* by its build id */
    uint32_t tested, misfits; /* distinct addresses */
};

/* What the code says of an address, taken as that of a call. */
enum call_fit {
    CALL_UNTESTED,
    CALL_FITS,
    CALL_MISFITS,
    CALL_IS_TRAMPOLINE, /* the kernel or a runtime put it there, and what lies beyond is no call */
};

struct stack_address {
    struct place place;
    uint32_t mapping; /* the position of one whose binary gave `fit` */
    enum call_fit fit;
    bool is_counted;
};

struct address_namer {
    struct profile *p;
    const struct input *in;
    const char *executable; /* read in place of `program`; may be NULL */
    object_id program;
    int64_t made_ns; /* the profile was made by then; 0 if unknown */
    /* A caller's address may be the one to return to, and not one within the call. */
    bool calls_may_be_returns;

    VEC(struct recorded_mapping) mappings;
    VEC(struct stack_address) addresses;
    struct table known;  /* a run-time address; for address_namer_find(), rows match `addresses` */
    VEC(uint32_t) stack; /* the present one, from the executing instruction out: see below */
    VEC(struct place) frames;
};

struct address_namer address_namer_make(struct profile *p, const struct input *in,
                                        const struct load_options *options);
/* Closes the files, warns of code without names and of files in doubt, and frees. */
void address_namer_finish(struct address_namer *namer);

/* Adds the executable mappings in a copy of /proc/PID/maps. The first is the program's. */
void address_namer_read_maps(struct address_namer *namer, const uint8_t *text, size_t size);

/* These return a position in `addresses`. An address that its mapping's file does not name is
 * OBJECT+0xOFFSET. The first always adds one, and `mapping` may be NULL. */
uint32_t address_namer_add(struct address_namer *namer, struct recorded_mapping *mapping,
                           uint64_t address);
uint32_t address_namer_find(struct address_namer *namer, uint64_t address);

/* Counts an address as evidence: it must be that of a call. Those of callers count by themselves.
 */
void address_namer_test_call(struct address_namer *namer, uint32_t position);
/* Adds a sample whose stack is the positions in `stack`, and empties that. */
void address_namer_add_sample(struct address_namer *namer, const int64_t *costs);
