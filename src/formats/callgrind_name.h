/* Function names as Callgrind spells them: name'DEPTH'caller'grandcaller.
 *
 * The Callgrind reader keeps every name as the file has it. Files and objects are verbatim ("???"
 * and the empty name included), and callgrind_append_name() gives back a function's full name.
 * Each header line becomes a fact, in the file's order and under its own key (creator, pid, part,
 * thread, desc, positions, events, summary, totals, ...), but `cmd` is "command". The "format"
 * fact is "callgrind" or "cachegrind", and "short_lines" is there if some line leaves out its last
 * costs. */
#pragma once

#include "base/buffer.h"
#include "model/profile.h"

/* Sets the name, depth and callers of `func`. Other producers' names may hold quotes of their own,
 * so a suffix of callers is looked for only if `may_have_callers`. */
void callgrind_split_name(struct profile *p, str_id full_name, bool may_have_callers,
                          struct func *func);
void callgrind_append_name(struct buffer *b, const struct profile *p, const struct func *func);
