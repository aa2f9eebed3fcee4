/* Valgrind's function wrapping. A wrapper's symbol spells patterns for the library and the function
 * that it stands in for, as _vgw00000ZU_libcZdsoZa_puts does for puts in libc.so*. */
#pragma once

#include "record/session/recorder.h"

/* Adds to the reply the wrappings that the process's newest object has a part in. */
void wrappers_answer(struct recorder *r, struct process *p);
