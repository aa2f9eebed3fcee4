/* Gives an atlas's spots and routines their lines and names in a profile. Reading DWARF is slow, so
 * a thread of its own does it while the program runs and the recorder stays free to answer. */
#pragma once

#include "record/naming/code_index.h"

struct namer;

/* With `shows_symbols`, names stay mangled. */
struct namer *namer_new(const struct atlas *atlas, bool shows_symbols);
void namer_free(struct namer *n);

/* Passes the atlas's new spots to the thread, and returns at once. */
void namer_feed(struct namer *n);
/* Waits until every spot has its line. The profile, and the functions below, are then the caller's
 * until the next namer_feed(). */
struct profile *namer_settle(struct namer *n);

func_id namer_func(struct namer *n, uint32_t routine);
/* The function is that of the spot's routine. */
struct place namer_place(struct namer *n, uint32_t spot);
/* Adds the warning on code without names, if there was any. Nothing can be named after it. */
void namer_conclude(struct namer *n);
