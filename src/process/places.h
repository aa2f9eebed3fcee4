/* Turns code addresses into a profile's functions and places. Not thread-safe. */
#pragma once

#include "model/profile.h"
#include "symbols/binary.h"

#include <sys/types.h>

struct places;

/* `p` and every binary that is added must outlive the result. */
struct places *places_new(struct profile *p);
/* Adds the warning on how to get names, if costly code in the profile has none, and frees. */
void places_finish(struct places *places);

/* Addresses in the object are link-time addresses. Adding a binary again gives the same id. */
object_id places_add_binary(struct places *places, struct binary *b);
/* The code of process `pid` that lies in no file; addresses are the process's own. It is named
 * from /tmp/perf-PID.map as that file is when a name is first needed. */
object_id places_add_generated(struct places *places, pid_t pid);
/* A file that could not be read, with a warning that gives `reason`. Its code is one function. */
object_id places_add_unreadable(struct places *places, const char *path, const char *reason);

/* The function that holds `address`, at a recursion depth as in struct func. */
func_id places_func(struct places *places, object_id object, uint64_t address, uint32_t depth);
/* The instruction's function, inlined calls, file and line. Fastest when addresses ascend. */
struct place places_at(struct places *places, object_id object, uint64_t address, uint32_t depth);
