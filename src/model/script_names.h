/* The names that Python, V8 and Java give generated code in a perf map or a jitdump. Each packs a
 * function of a script, and perhaps its file and line, into one string. */
#pragma once

#include "model/profile.h"

/* If the name of this generated function is one of them, unpacks it and sets FUNC_SCRIPT. The
 * interpreted and the compiled forms of a function then have one name. */
void func_unpack_script_name(struct profile *p, struct func *func);
