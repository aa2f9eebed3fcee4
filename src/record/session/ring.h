/* Reading a process's records, and answering its requests. */
#pragma once

#include "record/session/recorder.h"

/* Acts on what has been written so far, and returns whether there was anything. When the root's end
 * is the end of the recording, that request is left for ring_release() to answer. */
bool ring_serve(struct recorder *r, struct process *p);
/* Lets a process go on, whatever it waits for. */
void ring_release(struct process *p);
