/* Client requests: those of arcprof.h, and of valgrind.h, callgrind.h and cachegrind.h. Each is
 * carried out or reported. */
#pragma once

#include "engine/runtime/thread.h"

/* The thread has just run this instruction, of KIND_CLIENT_REQUEST. */
void requests_serve(struct thread *t, const struct instruction *in);
