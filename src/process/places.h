/* Turns code addresses into a profile's functions and places. Not thread-safe. */
#pragma once

#include "model/profile.h"
#include "process/code_files.h"

struct places;

/* `p` and every file that is added must outlive the result. */
struct places *places_new(struct profile *p);
/* An intrinsic is an instruction by another name, so it counts at the line that uses it; and an
 * OpenMP body has its directive's line. After this call both stay where Callgrind has them. */
void places_follow_callgrind(struct places *places);
/* Adds the warning on how to get names, if costly code in the profile has none, and frees. */
void places_finish(struct places *places);

/* Addresses in the object are link-time addresses, or for generated code the process's own. Adding
 * a file again gives the same id, and notices if it has been overwritten since. */
object_id places_add_file(struct places *places, const struct code_file *file);

/* The function that holds `address`, at a recursion depth as in struct func. */
func_id places_func(struct places *places, object_id object, uint64_t address, uint32_t depth);
/* The instruction's function, inlined calls, file and line. Fastest when addresses ascend. */
struct place places_at(struct places *places, object_id object, uint64_t address, uint32_t depth);
/* Completes a place in generated code, of which only the address and the function that was called
 * are known. Code that this jumped to and that has another name becomes a call inlined into it. */
void places_locate_generated(struct places *places, object_id object, struct place *place);
