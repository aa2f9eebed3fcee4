/* Acting on a process's records, and answering its requests. */
#pragma once

#include "record/session/recorder.h"

/* Acts on what has been written so far, and returns whether there was anything. When the root's end
 * is the end of the recording, that request gets no answer: it waits until the session is finished.
 */
bool records_serve(struct recorder *r, struct process *p);
