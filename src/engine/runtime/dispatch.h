/* Where a thread goes when it leaves translated code, and how it finds its way back. */
#pragma once

#include "engine/runtime/thread.h"

/* These take the engine's lock and release it. The CPU's assembly calls them, and then resumes. */
void dispatch_exit(struct thread *t);
/* A signal's handler has stopped the thread at t->signals.stop. */
void dispatch_interrupted(struct thread *t);
/* The thread is new. */
void dispatch_first(struct thread *t);

/* Takes back the count of the instruction at `pc`, which is to run again, and goes there. */
void dispatch_rewind(struct thread *t, uint64_t pc);
