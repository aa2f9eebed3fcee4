/* What must hold of the engine's state. Only the checked build, arcprof-engine-checked, looks. */
#pragma once

#include "engine/runtime/base/runtime.h"

struct thread;

#ifdef ARCPROF_CHECKED
enum { ENGINE_IS_CHECKED = true };
#else
enum { ENGINE_IS_CHECKED = false };
#endif

#define ENGINE_ASSERT(condition)                                                                   \
    ((ENGINE_IS_CHECKED && !(condition)) ? invariants_fail(#condition, __FILE__, __LINE__)         \
                                         : (void)0)
_Noreturn void invariants_fail(const char *condition, const char *file, int line);

/* The thread holds the engine's lock, and is between two of the program's instructions. */
void invariants_check(const struct thread *t);
