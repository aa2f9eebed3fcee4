/* Gives a code index's instructions and funcs their lines and names in a profile. Reading DWARF is
 * slow, so a thread of its own does it while the program runs and the recorder stays free to
 * answer. */
#pragma once

#include "record/naming/code_index.h"

struct symbolizer;

/* With `shows_symbols`, names stay mangled. See places_follow_callgrind() for the other. */
struct symbolizer *symbolizer_new(const struct code_index *index, bool shows_symbols,
                                  bool follows_callgrind);
void symbolizer_free(struct symbolizer *s);

/* Passes the code index's new instructions to the thread, and returns at once. */
void symbolizer_feed(struct symbolizer *s);
/* Waits until every instruction has its line. The profile, and the functions below, are then the
 * caller's until the next symbolizer_feed(). */
struct profile *symbolizer_settle(struct symbolizer *s);

object_id symbolizer_object(struct symbolizer *s, const struct module *module);
func_id symbolizer_func(struct symbolizer *s, uint32_t func);
/* The function is that of the instruction's func. */
struct place symbolizer_place(struct symbolizer *s, uint32_t instruction);
/* Adds the warning on code without names, if there was any. Nothing can be named after it. */
void symbolizer_conclude(struct symbolizer *s);
